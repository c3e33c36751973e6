//! The device's TCP and UDP sockets.

use std::net::IpAddr;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::tables::{ParseRow, number, printed, table};

const ESTABLISHED: &str = "01";

/// Returns the established TCP connections, numbered from 0.
#[function(example = "network.active_tcp")]
pub fn active_tcp() -> Result<Map> {
    let all = [table("/proc/net/tcp", connection)?, table("/proc/net/tcp6", connection)?];
    Ok(all.into_iter().flatten().enumerate().collect())
}

fn connection(columns: &[&str]) -> Option<Map> {
    let [_, local, remote, ESTABLISHED, ..] = *columns else { return None };
    let (local, remote) = (endpoint(local)?, endpoint(remote)?);
    Some(map! {
        "local_addr" => local.0,
        "local_port" => local.1,
        "remote_addr" => remote.0,
        "remote_port" => remote.1,
    })
}

/// The kernel prints an address as 32-bit words in the machine's own byte order.
fn endpoint(text: &str) -> Option<(String, u32)> {
    let (hex, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..hex.len()).step_by(8) {
        bytes.extend(number(hex.get(start..start + 8)?)?.to_ne_bytes());
    }
    let v4 = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let ip = v4.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some((ip.to_canonical().to_string(), number(port)?))
}

/// Lists the TCP and UDP sockets, with the programs that have them.
///
/// As in Salt, the wording is that of `netstat` where it is installed, and otherwise that of `ss`.
#[function(example = "network.netstat")]
pub fn netstat(sys: &Inspect) -> Result<Vec<Map>> {
    let (program, parse): (_, ParseRow) =
        if which("netstat").is_some() { ("netstat", from_netstat) } else { ("ss", from_ss) };
    printed(sys, Command::new(program).arg("-tulpnea"), parse)
}

fn socket([proto, received, sent, local, remote]: [&str; 5], state: &str) -> Option<Map> {
    let mut socket = map! {
        "proto" => proto,
        "recv-q" => received,
        "send-q" => sent,
        "local-address" => local,
        "remote-address" => remote,
    };
    match proto.get(..3)? {
        "tcp" => drop(socket.insert("state", state)),
        "udp" => {}
        _ => return None,
    }
    Some(socket)
}

fn from_netstat(columns: &[&str]) -> Option<Map> {
    let (first, rest) = columns.split_first_chunk()?;
    // A UDP socket has a state only when it is connected.
    let has_state = rest.first()?.starts_with(char::is_alphabetic);
    let [user, inode, program, ..] = rest[has_state.into()..] else { return None };
    let mut socket = socket(*first, rest[0])?;
    socket.extend([("user", user), ("inode", inode), ("program", program)]);
    Some(socket)
}

fn from_ss(columns: &[&str]) -> Option<Map> {
    let [proto, state, received, sent, local, remote, ref details @ ..] = *columns else {
        return None;
    };
    let detail = |label| details.iter().find_map(|word| word.strip_prefix(label));
    let or_zero = |label| detail(label).map_or(Value::Int(0), Value::from);
    let program = detail("users:").and_then(|users| users.split('"').nth(1)).unwrap_or_default();
    let state = if state == "ESTAB" { "ESTABLISHED" } else { state };
    let mut socket = socket([proto, received, sent, local, remote], state)?;
    socket.extend(
        map! { "user" => or_zero("uid:"), "inode" => or_zero("ino:"), "program" => program },
    );
    Some(socket)
}
