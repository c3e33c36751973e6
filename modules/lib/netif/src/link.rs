//! Interfaces.

use std::io;
use std::net::IpAddr;

use crate::address::{Address, ip_from};
use crate::netlink::{self, Row, u16_at, u32_at};

const IFLA_ADDRESS: u16 = 1;
const IFLA_IFNAME: u16 = 3;
const IFLA_LINK: u16 = 5;
const IFLA_LINK_NETNSID: u16 = 37;
const IFF_UP: u32 = 1;
/// The link types whose address is an IP address: ipip, ip6tnl, sit, gre and ip6gre.
const TUNNELS: [u16; 5] = [768, 769, 776, 778, 823];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interface {
    pub index: u32,
    pub name: String,
    /// It has been brought up, with or without a carrier.
    pub up: bool,
    pub hwaddr: Option<String>,
    /// What `ip` writes after the `@`: a name, `if7` for one in another namespace, or `NONE`.
    pub parent: Option<String>,
    pub addresses: Vec<Address>,
}

/// Every interface, whether up or down.
pub fn interfaces() -> io::Result<Vec<Interface>> {
    let links = netlink::dump(netlink::LINKS, parse)?;
    let addresses = netlink::dump(netlink::ADDRESSES, Address::parse)?;
    let complete = |(link, parent_index): &(Interface, Option<u32>)| {
        let parent = links.iter().find(|(other, _)| Some(other.index) == *parent_index);
        let own = addresses.iter().filter(|(index, _)| *index == link.index);
        Interface {
            parent: parent.map(|(parent, _)| parent.name.clone()).or_else(|| link.parent.clone()),
            addresses: own.map(|(_, address)| address.clone()).collect(),
            ..link.clone()
        }
    };
    Ok(links.iter().map(complete).collect())
}

/// The addresses of these interfaces in numeric order, IPv4 first, each once.
pub fn distinct_addresses<'a>(interfaces: impl IntoIterator<Item = &'a Interface>) -> Vec<IpAddr> {
    let addresses = interfaces.into_iter().flat_map(|interface| &interface.addresses);
    let mut ips: Vec<_> = addresses.map(|address| address.ip).collect();
    ips.sort_unstable();
    ips.dedup();
    ips
}

/// Returns it with the index of its parent, if that is in this namespace.
fn parse(row: &Row) -> Option<(Interface, Option<u32>)> {
    let kind = u16_at(row.fixed, 2)?;
    let parent = row.number(IFLA_LINK);
    let interface = Interface {
        index: u32_at(row.fixed, 4)?,
        name: row.text(IFLA_IFNAME)?,
        up: u32_at(row.fixed, 8)? & IFF_UP != 0,
        hwaddr: row.attribute(IFLA_ADDRESS).map(|address| hardware_address(kind, address)),
        parent: parent.map(|index| if index == 0 { "NONE".into() } else { format!("if{index}") }),
        addresses: Vec::new(),
    };
    Some((interface, parent.filter(|_| row.attribute(IFLA_LINK_NETNSID).is_none())))
}

pub fn hardware_address(kind: u16, bytes: &[u8]) -> String {
    match ip_from(bytes) {
        Some(ip) if TUNNELS.contains(&kind) => ip.to_string(),
        _ => bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"),
    }
}
