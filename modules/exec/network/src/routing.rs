//! The kernel's routes.

use std::net::{Ipv4Addr, Ipv6Addr};

use pinch_sdk::prelude::*;

use crate::net::Net;
use crate::tables::{number, table, word_after};

const FLAGS: [(u32, char); 5] = [(0x1, 'U'), (0x2, 'G'), (0x4, 'H'), (0x10, 'D'), (0x20, 'M')];
const GATEWAY: u32 = 0x2;
const REJECT: u32 = 0x200;
const ANYCAST: u32 = 0x10_0000;

/// Lists the routes.
#[function(example = "network.routes inet")]
pub fn routes(
    /// `inet` or `inet6`.
    family: Option<String>,
) -> Result<Vec<Map>> {
    let ipv4 = || table("/proc/net/route", ipv4_route);
    let ipv6 = || table("/proc/net/ipv6_route", ipv6_route);
    match family.as_deref() {
        Some("inet") => ipv4(),
        Some("inet6") => ipv6(),
        Some(other) => bail!("Invalid address family {other}"),
        None => Ok([ipv4()?, ipv6()?].concat()),
    }
}

/// Lists the default routes.
#[function(example = "network.default_route inet")]
pub fn default_route(family: Option<String>) -> Result<Vec<Map>> {
    let mut routes = routes(family)?;
    routes.retain(|route| matches!(route.get_str("destination"), Some("0.0.0.0" | "::/0")));
    Ok(routes)
}

/// Returns the `gateway`, `interface` and `source` that packets to an address would take.
#[function(example = "network.get_route 10.0.3.7")]
pub fn get_route(sys: &Inspect, ip: String) -> Result<Map> {
    Net::parse(&ip)?;
    let route = sys.probe(Command::new("ip").args(["route", "get", &ip]))?.checked()?.stdout.text();
    // A gateway of the other family reads `via inet6 ADDRESS`.
    let words: Vec<_> = route.split_whitespace().filter(|word| *word != "inet6").collect();
    Ok(map! {
        "destination" => &ip,
        "gateway" => word_after(&words, "via"),
        "interface" => word_after(&words, "dev"),
        "source" => word_after(&words, "src"),
    })
}

fn ipv4_route(columns: &[&str]) -> Option<Map> {
    let [interface, destination, gateway, flags, _, _, _, netmask, ..] = *columns else {
        return None;
    };
    let ip = |hex| Some(Ipv4Addr::from(number(hex)?.to_ne_bytes()).to_string());
    let flags = number(flags).filter(|flags| flags & REJECT == 0)?;
    let letters = FLAGS.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, letter)| letter);
    Some(map! {
        "addr_family" => "inet",
        "destination" => ip(destination)?,
        "gateway" => ip(gateway)?,
        "netmask" => ip(netmask)?,
        "flags" => letters.collect::<String>(),
        "interface" => interface,
    })
}

fn ipv6_route(columns: &[&str]) -> Option<Map> {
    let [destination, prefix, _, _, gateway, _, _, _, flags, interface] = *columns else {
        return None;
    };
    let ip = |hex| u128::from_str_radix(hex, 16).ok().map(Ipv6Addr::from_bits);
    let destination = ip(destination).filter(|ip| !ip.is_multicast())?;
    let flags = number(flags).filter(|flags| flags & (REJECT | ANYCAST) == 0)?;
    Some(map! {
        "addr_family" => "inet6",
        "destination" => format!("{destination}/{}", number(prefix)?),
        "gateway" => ip(gateway)?.to_string(),
        "netmask" => "",
        "flags" => if flags & GATEWAY == 0 { "U" } else { "UG" },
        "interface" => interface,
    })
}
