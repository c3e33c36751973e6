//! The resolver's configuration.

use std::net::{IpAddr, Ipv4Addr};

use pinch_collect::text;
use pinch_sdk::prelude::*;

/// Name servers and search domains. Behind systemd-resolved these are the real ones, not its stub.
#[collector(provides = "dns")]
pub fn dns() -> Map {
    let file = text("/run/systemd/resolve/resolv.conf").or_else(|| text("/etc/resolv.conf"));
    file.map(|file| map! { "dns" => parse(&file) }).unwrap_or_default()
}

fn parse(file: &str) -> Map {
    let (mut servers, mut sortlist, mut options) = (Vec::new(), Vec::new(), Vec::new());
    let (mut domain, mut search) = ("", Vec::new());
    for line in file.lines() {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with(['#', ';']));
        match words.next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "nameserver" => add_new(&mut servers, words.next().and_then(server)),
            "domain" => domain = words.next().unwrap_or(domain),
            "search" => search = words.collect(),
            "sortlist" => words.for_each(|word| add_new(&mut sortlist, network(word))),
            // Salt keeps only the first option of a line.
            "options" => add_new(&mut options, words.next()),
            _ => {}
        }
    }
    let family = |ipv6| servers.iter().filter(|ip| ip.contains(':') == ipv6).collect::<Value>();
    map! {
        "nameservers" => servers.clone(),
        "ip4_nameservers" => family(false),
        "ip6_nameservers" => family(true),
        "sortlist" => sortlist,
        "domain" => domain,
        "search" => search,
        "options" => options,
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, item: Option<T>) {
    list.extend(item.filter(|item| !list.contains(item)));
}

/// An address in its usual spelling. A link-local one keeps its `%eth0`.
fn server(word: &str) -> Option<String> {
    let (ip, zone) = word.split_at(word.find('%').unwrap_or(word.len()));
    Some(format!("{}{zone}", ip.parse::<IpAddr>().ok()?))
}

/// `address/mask`. Without a mask or a length, the address's class gives one.
fn network(word: &str) -> Option<String> {
    let (ip, mask) = word.split_once('/').map_or((word, None), |(ip, mask)| (ip, Some(mask)));
    let ip: Ipv4Addr = ip.parse().ok()?;
    let of_length = |length| Ipv4Addr::from_bits(!u32::MAX.checked_shr(length).unwrap_or(0));
    let mask = match mask {
        Some(mask) => mask.parse().or_else(|_| mask.parse().map(of_length)).ok()?,
        None => of_length(8 + 8 * ip.to_bits().leading_ones().min(2)),
    };
    Some(format!("{}/{mask}", ip & mask))
}
