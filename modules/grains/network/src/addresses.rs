//! Interfaces and gateways.

use std::net::IpAddr;

use pinch_netif::{Address, Interface, distinct_addresses};
use pinch_sdk::prelude::*;

/// Every address, and the addresses of each interface.
#[collector(provides = "ipv4 ipv6 ip_interfaces ip4_interfaces ip6_interfaces hwaddr_interfaces")]
pub fn interfaces() -> Result<Map> {
    let interfaces = pinch_netif::interfaces().context("cannot list the network interfaces")?;
    let all = distinct_addresses(&interfaces);
    let overall = |wanted: fn(&IpAddr) -> bool| -> Value {
        all.iter().filter(|ip| wanted(ip)).map(ToString::to_string).collect()
    };
    let each = |wanted: fn(&IpAddr) -> bool| -> Map {
        interfaces.iter().map(|interface| (&interface.name, listed(interface, wanted))).collect()
    };
    let hardware = interfaces.iter().filter_map(|link| Some((&link.name, link.hwaddr.as_ref()?)));
    Ok(map! {
        "ipv4" => overall(IpAddr::is_ipv4),
        "ipv6" => overall(IpAddr::is_ipv6),
        "ip_interfaces" => each(|_| true),
        "ip4_interfaces" => each(IpAddr::is_ipv4),
        "ip6_interfaces" => each(IpAddr::is_ipv6),
        "hwaddr_interfaces" => hardware.collect::<Map>(),
    })
}

/// Salt puts secondary addresses last, even after those of IPv6.
fn listed(interface: &Interface, wanted: fn(&IpAddr) -> bool) -> Value {
    let (secondary, primary): (Vec<&Address>, Vec<_>) =
        interface.addresses.iter().partition(|address| address.secondary);
    let ips = primary.into_iter().chain(secondary).map(|address| address.ip);
    ips.filter(wanted).map(|ip| ip.to_string()).collect()
}

/// The default gateways: an address, `True` for a route without one, or `False` for no route.
#[collector(provides = "ip_gw ip4_gw ip6_gw")]
pub fn gateways() -> Result<Map> {
    let routes = pinch_netif::default_routes().context("cannot list the routes")?;
    let gateway = |ipv6| match routes.iter().find(|route| route.ipv6 == ipv6) {
        Some(route) => route.gateway.map_or(Value::Bool(true), |ip| ip.to_string().into()),
        None => Value::Bool(false),
    };
    Ok(
        map! { "ip_gw" => !routes.is_empty(), "ip4_gw" => gateway(false), "ip6_gw" => gateway(true) },
    )
}
