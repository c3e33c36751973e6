//! `ipcidr` targets: an address or a network, against the `ipv4` or `ipv6` grain.

use std::net::{IpAddr, Ipv4Addr};

use pinch_sdk::message::Tree;
use pinch_sdk::{Error, Result};

use super::Subject;

pub fn matches(expression: &str, subject: &dyn Subject) -> Result<bool> {
    let network = Network::parse(expression)
        .map_err(|why| Error::invalid(format!("bad IP/CIDR target '{expression}': {why}")))?;
    let grain = if network.address.is_ipv4() { "ipv4" } else { "ipv6" };
    let grains = subject.tree(Tree::Grains, Some(grain))?;
    let Some(addresses) = grains.get(grain) else { return Ok(false) };
    let addresses = addresses.as_list().unwrap_or(std::slice::from_ref(addresses));
    let without_zone = |text: &str| text.split('%').next()?.parse().ok();
    let mut addresses = addresses.iter().filter_map(|address| without_zone(address.as_str()?));
    Ok(addresses.any(|address| network.contains(address)))
}

struct Network {
    address: IpAddr,
    prefix: u32,
}

impl Network {
    /// By the rules of Python's `ipaddress.ip_network`.
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (address, mask) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        let address: IpAddr = address.parse().map_err(|_| "not an address")?;
        let width = if address.is_ipv4() { 32 } else { 128 };
        let prefix = match mask {
            None => Some(width),
            Some(mask) if mask.bytes().all(|byte| byte.is_ascii_digit()) => mask.parse().ok(),
            Some(mask) if address.is_ipv4() => mask.parse().ok().and_then(prefix_of_mask),
            Some(_) => None,
        };
        let prefix = prefix.filter(|prefix| *prefix <= width).ok_or("not a valid netmask")?;
        if leading_bits(address).unbounded_shl(prefix) != 0 {
            return Err("it has host bits set");
        }
        Ok(Self { address, prefix })
    }

    fn contains(&self, address: IpAddr) -> bool {
        let difference = leading_bits(address) ^ leading_bits(self.address);
        address.is_ipv4() == self.address.is_ipv4() && difference.leading_zeros() >= self.prefix
    }
}

/// The address at the high end of 128 bits, so that both families share one arithmetic.
fn leading_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// `255.255.0.0`, or the host mask `0.0.255.255`.
fn prefix_of_mask(mask: Ipv4Addr) -> Option<u32> {
    let contiguous = |bits: &u32| bits.leading_ones() == bits.count_ones();
    [mask.to_bits(), !mask.to_bits()].into_iter().find(contiguous).map(u32::count_ones)
}
