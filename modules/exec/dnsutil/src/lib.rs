//! Names and their records in DNS. All but addresses take the program `dig`.
#![forbid(unsafe_code)]

mod dig;
mod senders;

use std::net::IpAddr;

use pinch_resolve::Family;
use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use dig::{a, aaaa, cname, mx, ns, ptr, txt};
use senders::spf;

pinch_sdk::module! {
    functions "dnsutil": [ipv4, ipv6, ns, mx, spf, check_ip],
    functions "dig": [a, aaaa, cname, ptr, txt, ns, mx, spf, check_ip],
}

/// Lists the IPv4 addresses of a host. Without `dig`, the system's resolver answers.
#[function(name = "A", example = "dnsutil.A pump.example.com")]
fn ipv4(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Value> {
    if nameserver.is_some() || which("dig").is_some() {
        return a(sys, host, nameserver).map(Value::from);
    }
    Ok(resolve(&host, Family::Ipv4))
}

/// Lists the IPv6 addresses of a host. Without `dig`, the system's resolver answers.
#[function(name = "AAAA", example = "dnsutil.AAAA pump.example.com")]
fn ipv6(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Value> {
    if nameserver.is_some() || which("dig").is_some() {
        return aaaa(sys, host, nameserver).map(Value::from);
    }
    Ok(resolve(&host, Family::Ipv6))
}

/// Trees test for this text, so it is no error.
fn resolve(host: &str, family: Family) -> Value {
    match pinch_resolve::forward(host, family) {
        Some(answer) => answer.addresses.iter().map(IpAddr::to_string).collect::<Vec<_>>().into(),
        None => format!("Unable to resolve {host}").into(),
    }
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
