//! Whether a master is within reach.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use pinch_procfs::sockets;
use pinch_resolve::{Family, forward};
use pinch_sdk::prelude::*;

const USUAL_PUBLISH_PORT: u16 = 4505;
const ESTABLISHED: usize = 1;
const GREETING_BYTES: usize = 64;
/// ZMTP 3.0 without security. Zeros fill it up.
const GREETING: &[u8] = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL";
const READY: &[u8] = b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ";
/// An empty frame, then `{enc: clear, load: {cmd: ping}}` in MessagePack.
const PING: &[u8] = b"\x01\0\0\x1a\x82\xa3enc\xa5clear\xa4load\x81\xa3cmd\xa4ping";

fn addresses(host: &str) -> Vec<IpAddr> {
    forward(host, Family::Any).unwrap_or_default().addresses
}

/// Returns whether this device has a connection to a master's publish port.
///
/// It is `None` if the name has no address.
#[function(example = "status.master salt.example.org")]
pub fn master(
    sys: &Inspect,
    master: Option<String>,
    /// What the caller expects. It has no effect: the agent watches its own link.
    #[arg(default = true)]
    connected: bool,
) -> Result<Option<bool>> {
    if !connected {
        sys.warn("status.master ignores 'connected': the agent reconnects by itself");
    }
    let addresses = master.as_deref().map(addresses).unwrap_or_default();
    let port = sys.option::<Option<u16>>("publish_port")?.unwrap_or(USUAL_PUBLISH_PORT);
    let is_connected = sockets("tcp").iter().chain(&sockets("tcp6")).any(|socket| {
        let (address, theirs) = socket.remote;
        socket.state == ESTABLISHED && theirs == port && addresses.contains(&address.to_canonical())
    });
    Ok((!addresses.is_empty()).then_some(is_connected))
}

/// Returns whether a master answers a ping within `auth_timeout`.
#[function(example = "status.ping_master salt.example.org")]
pub fn ping_master(
    sys: &Inspect,
    /// A host, or `host:port`.
    master: Option<String>,
) -> Result<bool> {
    let Some(master) = master.filter(|master| !master.is_empty()) else { return Ok(false) };
    let (host, port) = match master.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            (host, port.parse().with_context(|| format!("the port of '{master}'"))?)
        }
        _ => (master.as_str(), sys.option("master_port")?),
    };
    let timeout = sys.option("auth_timeout")?;
    for address in addresses(host.trim_matches(['[', ']'])) {
        sys.check_cancelled()?;
        if ping(SocketAddr::new(address, port), timeout).is_ok() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn ping(address: SocketAddr, timeout: Duration) -> io::Result<()> {
    let mut stream = TcpStream::connect_timeout(&address, timeout)?;
    stream.set_read_timeout(Some(timeout))?;
    let mut buffer = [0; 256];
    buffer[..GREETING.len()].copy_from_slice(GREETING);
    stream.write_all(&buffer[..GREETING_BYTES])?;
    stream.read_exact(&mut buffer[..GREETING_BYTES])?;
    if buffer[0] != GREETING[0] {
        return Err(io::ErrorKind::InvalidData.into());
    }
    stream.write_all(READY)?;
    stream.read_exact(&mut buffer[..2])?;
    let their_ready = usize::from(buffer[1]);
    stream.read_exact(&mut buffer[..their_ready])?;
    stream.write_all(PING)?;
    stream.read_exact(&mut buffer[..1])
}
