//! The addresses of an interface.

use std::net::{IpAddr, Ipv4Addr};

use crate::netlink::{Row, u32_at};

pub const AF_INET: u8 = 2;
pub const AF_INET6: u8 = 10;

const IFA_ADDRESS: u16 = 1;
const IFA_LOCAL: u16 = 2;
const IFA_LABEL: u16 = 3;
const IFA_BROADCAST: u16 = 4;
const IFA_F_SECONDARY: u8 = 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub ip: IpAddr,
    pub prefix_length: u8,
    /// IPv4 only.
    pub broadcast: Option<IpAddr>,
    /// IPv4 only: the interface's name, or an alias such as `eth0:1`.
    pub label: Option<String>,
    /// `global`, `site`, `link`, `host`, `nowhere` or a number.
    pub scope: String,
    /// IPv4 only: an earlier address of the interface is in the same network.
    pub secondary: bool,
}

impl Address {
    /// The prefix length as a mask, for IPv4.
    pub fn netmask(&self) -> Option<Ipv4Addr> {
        let host_bits = u32::MAX.checked_shr(self.prefix_length.into()).unwrap_or(0);
        self.ip.is_ipv4().then(|| Ipv4Addr::from_bits(!host_bits))
    }

    /// Returns it with the index of its interface.
    pub(crate) fn parse(row: &Row) -> Option<(u32, Self)> {
        let [family @ (AF_INET | AF_INET6), length, flags, scope, ..] = *row.fixed else {
            return None;
        };
        // On a point-to-point link IFA_ADDRESS is the far end, and the prefix is that end's.
        let remote = row.attribute(IFA_ADDRESS).and_then(ip_from);
        let ip = row.attribute(IFA_LOCAL).and_then(ip_from).or(remote)?;
        let whole = if family == AF_INET { 32 } else { 128 };
        let address = Self {
            ip,
            prefix_length: if remote.is_some_and(|remote| remote != ip) { whole } else { length },
            broadcast: row.attribute(IFA_BROADCAST).and_then(ip_from),
            label: row.text(IFA_LABEL),
            scope: scope_name(scope),
            // For IPv6 the same bit means "temporary".
            secondary: family == AF_INET && flags & IFA_F_SECONDARY != 0,
        };
        Some((u32_at(row.fixed, 4)?, address))
    }
}

pub fn ip_from(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

fn scope_name(scope: u8) -> String {
    match scope {
        0 => "global".into(),
        200 => "site".into(),
        253 => "link".into(),
        254 => "host".into(),
        255 => "nowhere".into(),
        other => other.to_string(),
    }
}
