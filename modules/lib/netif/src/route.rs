//! Default routes.

use std::io;
use std::net::IpAddr;

use crate::address::{AF_INET, AF_INET6, ip_from};
use crate::netlink::{self, Row, u32_at};

const RTA_GATEWAY: u16 = 5;
const RT_TABLE_MAIN: u8 = 254;
const RTN_UNICAST: u8 = 1;
const RTM_F_CLONED: u32 = 0x200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DefaultRoute {
    pub ipv6: bool,
    /// `None` for a route that names only an interface, or several next hops.
    pub gateway: Option<IpAddr>,
}

/// The default routes of the main table. Within a family, the preferred one comes first.
pub fn default_routes() -> io::Result<Vec<DefaultRoute>> {
    netlink::dump(netlink::ROUTES, parse)
}

fn parse(row: &Row) -> Option<DefaultRoute> {
    let [family @ (AF_INET | AF_INET6), prefix_length, _, _, table, _, _, kind, ..] = *row.fixed
    else {
        return None;
    };
    let cached = u32_at(row.fixed, 8)? & RTM_F_CLONED != 0;
    let is_default = prefix_length == 0 && table == RT_TABLE_MAIN && kind == RTN_UNICAST && !cached;
    is_default.then(|| DefaultRoute {
        ipv6: family == AF_INET6,
        gateway: row.attribute(RTA_GATEWAY).and_then(ip_from),
    })
}
