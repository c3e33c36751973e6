//! The addresses of a network. The `network` module reads its notation.
#![forbid(unsafe_code)]

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "netaddress": [list_cidr_ips, list_cidr_ips_ipv6, cidr_netmask, cidr_broadcast],
}

const MAX_ADDRESSES: u128 = 1 << 16;

/// Lists every address of a network, the first and the last too.
#[function(example = "netaddress.list_cidr_ips 10.0.3.0/28")]
fn list_cidr_ips(sys: &Inspect, cidr: String) -> Result<Vec<String>> {
    Ok(addresses(sys, &cidr)?.iter().map(IpAddr::to_string).collect())
}

/// Lists every address of a network, with those of IPv4 mapped into IPv6.
#[function(example = "netaddress.list_cidr_ips_ipv6 10.0.3.0/28")]
fn list_cidr_ips_ipv6(sys: &Inspect, cidr: String) -> Result<Vec<String>> {
    let mapped = |ip| match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped().to_string(),
        IpAddr::V6(ip) => ip.to_string(),
    };
    Ok(addresses(sys, &cidr)?.into_iter().map(mapped).collect())
}

/// Returns the netmask of a network.
#[function(example = "netaddress.cidr_netmask 10.0.3.0/28")]
fn cidr_netmask(sys: &Inspect, cidr: String) -> Result<String> {
    Ok(Network::of(sys, &cidr)?.netmask.to_string())
}

/// Returns the broadcast address of a network, or the text `None` if it is too small to have one.
#[function(example = "netaddress.cidr_broadcast 10.0.3.0/28")]
fn cidr_broadcast(sys: &Inspect, cidr: String) -> Result<String> {
    let network = Network::of(sys, &cidr)?;
    let has_none = bits(network.last) - bits(network.first) < 2;
    Ok(if has_none { "None".into() } else { network.last.to_string() })
}

struct Network {
    first: IpAddr,
    last: IpAddr,
    netmask: IpAddr,
}

impl Network {
    fn of(sys: &Inspect, cidr: &str) -> Result<Self> {
        let parts: Map = sys.query("network.convert_cidr", list![cidr])?.parse()?;
        let part = |name| parts.get_str(name).unwrap_or_default().parse().context(name);
        Ok(Self { first: part("network")?, last: part("broadcast")?, netmask: part("netmask")? })
    }
}

fn bits(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_bits().into(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

fn addresses(sys: &Inspect, cidr: &str) -> Result<Vec<IpAddr>> {
    let Network { first, last, .. } = Network::of(sys, cidr)?;
    if bits(last) - bits(first) >= MAX_ADDRESSES {
        bail!("{cidr} has more than {MAX_ADDRESSES} addresses");
    }
    let address = |bits: u128| match first {
        IpAddr::V4(_) => Ipv4Addr::from_bits(bits as u32).into(),
        IpAddr::V6(_) => Ipv6Addr::from_bits(bits).into(),
    };
    Ok((bits(first)..=bits(last)).map(address).collect())
}
