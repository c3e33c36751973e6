//! Functions that send something to another host.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use pinch_sdk::prelude::*;
use pinch_sdk::process::Ending;

use crate::tables::rows;

const TRACE_LIMIT: Duration = Duration::from_secs(120);

/// A name or an address that no program takes for an option.
pub struct Host(String);

impl FromValue for Host {
    fn from_value(value: Value) -> Result<Self> {
        let host: String = value.parse()?;
        let allowed = |c: char| c.is_ascii_alphanumeric() || ".-_:%".contains(c);
        if host.is_empty() || host.starts_with('-') || !host.chars().all(allowed) {
            return Err(Error::invalid(format!("'{host}' is not a host name or an address")));
        }
        Ok(Self(host))
    }
}

/// Sends four pings to a host and returns what `ping` printed.
#[function(example = "network.ping gateway timeout=3 return_boolean=True")]
pub fn ping(
    sys: &Inspect,
    host: Host,
    /// Seconds to wait for an answer.
    #[arg(default = false)]
    timeout: Value,
    /// Returns only whether the host answered.
    #[arg(default = false)]
    return_boolean: bool,
) -> Result<Value> {
    let mut command = Command::new("ping").merge_stderr();
    if timeout.is_truthy() {
        command = command.arg("-W").arg(timeout.parse::<f64>().context("timeout")?.to_string());
    }
    let output = sys.probe(command.args(["-c", "4", &host.0]))?;
    sys.set_retcode(output.retcode);
    Ok(if return_boolean { output.success().into() } else { output.stdout.text().into() })
}

/// Returns all that the program `dig` prints for a host.
#[function(example = "network.dig example.com")]
pub fn dig(sys: &Inspect, host: Host) -> Result<String> {
    let output = sys.probe(Command::new("dig").arg(host.0).merge_stderr())?;
    sys.set_retcode(output.retcode);
    Ok(output.stdout.text())
}

/// Lists the hops to a host that `traceroute` finds within two minutes.
#[function(example = "network.traceroute gateway")]
pub fn traceroute(sys: &Inspect, host: Host) -> Result<Vec<Map>> {
    let mut output = sys.probe(Command::new("traceroute").arg(host.0).timeout(TRACE_LIMIT))?;
    match output.ending {
        Ending::TimedOut(_) => sys.warn("traceroute was stopped before it reached the host"),
        _ => output = output.checked()?,
    }
    Ok(rows(&output.stdout.text(), hop))
}

/// Of several routers that answer for one hop, the first is named.
fn hop(words: &[&str]) -> Option<Map> {
    let (count, rest) = words.split_first()?;
    let name = rest.iter().copied().find(|word| *word != "*");
    let mut hop = map! { "count" => count.parse::<u32>().ok()?, "hostname" => name.unwrap_or("*") };
    let ip = rest.iter().find_map(|word| word.strip_prefix('(')?.strip_suffix(')'));
    hop.extend(ip.or(name).map(|ip| ("ip", ip)));
    let times = rest.iter().filter_map(|word| word.trim_end_matches("ms").parse::<f64>().ok());
    hop.extend(times.zip(1..).map(|(time, place)| (format!("ms{place}"), time)));
    Some(hop)
}

/// Tries a port at the first address of a host, and returns `result` and `comment`.
#[function(example = "network.connect gateway 22 timeout=3")]
pub fn connect(
    sys: &Inspect,
    host: String,
    /// A number, or a name from `/etc/services`.
    port: Option<String>,
    /// `tcp`, or `udp` to send a datagram and wait for one in return.
    #[arg(keyword, default = "tcp")]
    proto: String,
    /// In seconds. A job that is killed meanwhile ends only then.
    #[arg(keyword, default = 5)]
    timeout: Duration,
    /// `ipv4` or `ipv6`.
    #[arg(keyword)]
    family: Option<String>,
) -> Result<Map> {
    let answer =
        |result: bool, comment: String| Ok(map! { "result" => result, "comment" => comment });
    let port = port.filter(|port| !port.is_empty() && port != "0");
    let Some(port) = port.filter(|_| !host.is_empty()) else {
        let missing = if host.is_empty() { "host" } else { "port" };
        return answer(false, format!("Required argument, {missing}, is missing."));
    };
    let in_family: fn(&SocketAddr) -> bool = match family.as_deref() {
        None => |_| true,
        Some("ipv4") => SocketAddr::is_ipv4,
        Some("ipv6") => SocketAddr::is_ipv6,
        Some(_) => return Err(Error::invalid("family must be ipv4 or ipv6")),
    };
    let reach: fn(&SocketAddr, Duration) -> io::Result<()> = match proto.as_str() {
        "tcp" => |address, timeout| TcpStream::connect_timeout(address, timeout).map(drop),
        "udp" => exchange_datagrams,
        _ => return Err(Error::invalid("proto must be tcp or udp")),
    };
    let number = port.parse().ok().or_else(|| service_port(&port, &proto));
    let addresses = number.and_then(|number| (host.as_str(), number).to_socket_addrs().ok());
    let Some(address) = addresses.and_then(|mut addresses| addresses.find(in_family)) else {
        return answer(false, format!("Unable to resolve host {host} on {proto} port {port}"));
    };
    let target = format!("{host} ({}) on {proto} port {port}", address.ip());
    match reach(&address, timeout) {
        Ok(()) => answer(true, format!("Successfully connected to {target}")),
        Err(error) => {
            sys.warn(format!("No connection to {target}: {error}"));
            answer(false, format!("Unable to connect to {target}"))
        }
    }
}

fn service_port(name: &str, proto: &str) -> Option<u16> {
    std::fs::read_to_string("/etc/services").ok()?.lines().find_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let (official, (port, its_proto)) = (words.next()?, words.next()?.split_once('/')?);
        let fits = its_proto == proto && (official == name || words.any(|alias| alias == name));
        port.parse().ok().filter(|_| fits)
    })
}

fn exchange_datagrams(address: &SocketAddr, timeout: Duration) -> io::Result<()> {
    let any =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind(SocketAddr::new(any, 0))?;
    socket.set_read_timeout(Some(timeout))?;
    socket.connect(address)?;
    socket.send(b"\n")?;
    socket.recv(&mut [0]).map(drop)
}

/// Wakes a host by sending it a Wake-on-LAN packet.
#[function(example = "network.wol 08:00:27:13:69:77 10.0.255.255")]
pub fn wol(
    _sys: &Modify,
    /// Twelve hexadecimal digits, bare or in pairs.
    mac: String,
    /// The IPv4 address to send it to.
    #[arg(default = "255.255.255.255")]
    bcast: String,
    #[arg(default = 9)] destport: u16,
) -> Result<bool> {
    let digits: String = mac.chars().filter(char::is_ascii_hexdigit).collect();
    let (Ok(number), 12, 12 | 17) = (u64::from_str_radix(&digits, 16), digits.len(), mac.len())
    else {
        return Err(Error::invalid(format!("Invalid MAC address '{mac}'")));
    };
    let packet = [vec![0xff; 6], number.to_be_bytes()[2..].repeat(16)].concat();
    let send = || {
        let target = (bcast.as_str(), destport).to_socket_addrs()?.find(SocketAddr::is_ipv4);
        let socket = UdpSocket::bind(SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), 0))?;
        socket.set_broadcast(true)?;
        socket.send_to(&packet, target.ok_or_else(|| io::Error::other("it has no IPv4 address"))?)
    };
    send().map(|_| true).with_context(|| format!("cannot send to {bcast}"))
}
