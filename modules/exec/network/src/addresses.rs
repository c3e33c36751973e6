//! Arithmetic on addresses.

use std::net::IpAddr;

use pinch_sdk::prelude::*;

use crate::net::{self, Net, address};

/// Returns whether an address, or any of a list, is in a network.
#[function(example = "network.ip_in_subnet 10.0.3.7 10.0.0.0/16")]
pub fn ip_in_subnet(sys: &Inspect, ip_addr: OneOrMany<String>, cidr: String) -> Result<bool> {
    let Some(net) = Net::strict(sys, &cidr) else { return Ok(false) };
    let ips = ip_addr.iter().map(|ip| address(ip)).collect::<Result<Vec<_>>>()?;
    Ok(ips.into_iter().any(|ip| net.contains(ip)))
}

/// Returns the network that an address is in.
#[function(example = "network.calc_net 10.0.3.7 255.255.0.0")]
pub fn calc_net(ip_addr: String, netmask: Option<String>) -> Result<String> {
    let text = netmask.map_or(ip_addr.clone(), |netmask| format!("{ip_addr}/{netmask}"));
    Ok(Net::parse(&text)?.to_string())
}

/// Returns the address, netmask and broadcast address of a network.
#[function(example = "network.convert_cidr 10.0.0.0/16")]
pub fn convert_cidr(cidr: String) -> Result<Map> {
    let net = Net::parse(&cidr)?;
    Ok(map! {
        "network" => net.first.to_string(),
        "netmask" => net.netmask().to_string(),
        "broadcast" => net.last().to_string(),
    })
}

/// Returns the name under which DNS keeps an address's PTR record.
#[function(example = "network.reverse_ip 10.0.3.7")]
pub fn reverse_ip(ip_addr: String) -> Result<String> {
    Ok(match address(&ip_addr)? {
        IpAddr::V4(ip) => {
            let [a, b, c, d] = ip.octets();
            format!("{d}.{c}.{b}.{a}.in-addr.arpa")
        }
        IpAddr::V6(ip) => {
            let digits = format!("{:032x}", ip.to_bits());
            digits.chars().rev().flat_map(|digit| [digit, '.']).collect::<String>() + "ip6.arpa"
        }
    })
}

/// Returns an IPv4 address as eight hexadecimal digits.
#[function(example = "network.iphexval 10.0.3.7")]
pub fn iphexval(ip: String) -> Result<String> {
    match address(&ip)? {
        IpAddr::V4(ip) => Ok(format!("{:08X}", ip.to_bits())),
        IpAddr::V6(_) => Err(Error::invalid(format!("'{ip}' is not an IPv4 address"))),
    }
}

/// Returns whether an address is one that the internet does not route.
#[function(example = "network.is_private 10.0.3.7")]
pub fn is_private(ip_addr: String) -> Result<bool> {
    address(&ip_addr).map(net::is_private)
}

/// Returns whether an address is a loopback address.
#[function(example = "network.is_loopback 127.0.0.1")]
pub fn is_loopback(ip_addr: String) -> Result<bool> {
    Ok(address(&ip_addr)?.to_canonical().is_loopback())
}
