//! The finer settings of interfaces, under the kernel's names for them, and their neighbours.

use std::io;
use std::net::IpAddr;

use crate::address::ip_from;
use crate::link::hardware_address;
use crate::netlink::{self, Row, u16_at, u32_at};

const NUMBERS: [(&str, u16); 8] = [
    ("mtu", 4),
    ("master", 10),
    ("txqlen", 13),
    ("group", 27),
    ("promiscuity", 30),
    ("num_tx_queues", 31),
    ("num_rx_queues", 32),
    ("carrier_changes", 35),
];
const BYTES: [(&str, u16); 2] = [("linkmode", 17), ("carrier", 33)];
const TEXTS: [(&str, u16); 2] = [("ifname", 3), ("qdisc", 6)];
const HARDWARE_ADDRESSES: [(&str, u16); 2] = [("address", 1), ("broadcast", 2)];
const IFLA_OPERSTATE: u16 = 16;
const IFLA_LINKINFO: u16 = 18;
const IFLA_INFO_KIND: u16 = 1;
const NDA_DST: u16 = 1;
const STATES: [&str; 7] =
    ["UNKNOWN", "NOTPRESENT", "DOWN", "LOWERLAYERDOWN", "TESTING", "DORMANT", "UP"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Setting {
    Number(u32),
    Text(String),
}

pub type Settings = Vec<(&'static str, Setting)>;

/// For each interface, the settings that it has.
pub fn settings() -> io::Result<Vec<Settings>> {
    netlink::dump(netlink::LINKS, parse)
}

/// Each with the index of its interface.
pub fn neighbours() -> io::Result<Vec<(u32, IpAddr)>> {
    let parse = |row: &Row| Some((u32_at(row.fixed, 4)?, ip_from(row.attribute(NDA_DST)?)?));
    netlink::dump(netlink::NEIGHBOURS, parse)
}

fn parse(row: &Row) -> Option<Settings> {
    let kind = u16_at(row.fixed, 2)?;
    let byte = |attribute| row.attribute(attribute)?.first().copied();
    let fixed = [
        ("family", row.fixed.first().copied().map(u32::from)),
        ("ifi_type", Some(kind.into())),
        ("index", u32_at(row.fixed, 4)),
        ("flags", u32_at(row.fixed, 8)),
    ];
    let numbers = (fixed.into_iter())
        .chain(NUMBERS.map(|(name, attribute)| (name, row.number(attribute))))
        .chain(BYTES.map(|(name, attribute)| (name, byte(attribute).map(u32::from))));
    let state = byte(IFLA_OPERSTATE).and_then(|state| STATES.get(usize::from(state)));
    let address = |attribute| row.attribute(attribute).map(|bytes| hardware_address(kind, bytes));
    let texts = [
        ("operstate", state.map(|state| (*state).to_owned())),
        ("kind", row.nested(IFLA_LINKINFO).and_then(|info| info.text(IFLA_INFO_KIND))),
    ];
    let texts = (texts.into_iter())
        .chain(TEXTS.map(|(name, attribute)| (name, row.text(attribute))))
        .chain(HARDWARE_ADDRESSES.map(|(name, attribute)| (name, address(attribute))));
    let numbers = numbers.filter_map(|(name, number)| Some((name, Setting::Number(number?))));
    Some(
        numbers
            .chain(texts.filter_map(|(name, text)| Some((name, Setting::Text(text?)))))
            .collect(),
    )
}
