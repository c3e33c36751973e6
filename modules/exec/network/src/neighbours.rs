//! The hosts on the same link that the kernel remembers.

use pinch_sdk::prelude::*;

use crate::tables::{number, printed, table, word_after};

const COMPLETE: u32 = 0x2;

/// Returns the IPv4 address of each hardware address in the ARP table.
#[function(example = "network.arp")]
pub fn arp() -> Result<Map> {
    let entries = table("/proc/net/arp", |columns| {
        let [ip, _, flags, hardware, ..] = *columns else { return None };
        let is_complete = number(flags.strip_prefix("0x")?)? & COMPLETE != 0;
        Some(map! { if is_complete { hardware } else { "<incomplete>" } => ip })
    })?;
    Ok(entries.into_iter().flatten().collect())
}

fn neighbours(sys: &Inspect, family: &str) -> Result<Map> {
    let entries = printed(sys, Command::new("ip").args([family, "neigh", "show"]), |words| {
        Some(map! { word_after(words, "lladdr")? => *words.first()? })
    })?;
    Ok(entries.into_iter().flatten().collect())
}

/// Returns the IPv4 address of each neighbour, by its hardware address.
#[function(example = "network.ip_neighs")]
pub fn ip_neighs(sys: &Inspect) -> Result<Map> {
    neighbours(sys, "-4")
}

/// Returns the IPv6 address of each neighbour, by its hardware address.
#[function(example = "network.ip_neighs6")]
pub fn ip_neighs6(sys: &Inspect) -> Result<Map> {
    neighbours(sys, "-6")
}

/// Another name for `network.ip_neighs`.
#[function(example = "network.ipneighs")]
pub fn ipneighs(sys: &Inspect) -> Result<Map> {
    ip_neighs(sys)
}

/// Another name for `network.ip_neighs6`.
#[function(example = "network.ipneighs6")]
pub fn ipneighs6(sys: &Inspect) -> Result<Map> {
    ip_neighs6(sys)
}
