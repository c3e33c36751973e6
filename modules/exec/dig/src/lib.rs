//! Names and their records in DNS, through the program `dig`.
#![forbid(unsafe_code)]

mod lower_case;
mod records;
mod senders;

use std::net::IpAddr;

use pinch_sdk::prelude::*;
use records::{a, aaaa, cname, mx, ns, ptr, txt};
use senders::spf;

pinch_sdk::module! {
    functions "dig": [
        a, aaaa, cname, ptr, txt, ns, mx, spf, check_ip,
        lower_case::a, lower_case::aaaa, lower_case::cname, lower_case::ptr, lower_case::ns,
        lower_case::mx, lower_case::spf,
    ],
}

/// Returns whether something is an address, or a network with the length of its prefix.
#[function(example = "dig.check_ip 10.0.3.0/24")]
fn check_ip(addr: Value) -> bool {
    addr.as_str().is_some_and(is_address)
}

fn is_address(text: &str) -> bool {
    let (address, prefix) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
    let lengths = match address.parse() {
        Ok(IpAddr::V4(_)) => 1..=32,
        Ok(IpAddr::V6(_)) => 8..=128,
        Err(_) => return false,
    };
    prefix.is_none_or(|prefix| prefix.parse().is_ok_and(|length: u8| lengths.contains(&length)))
}
