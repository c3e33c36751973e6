//! The device's names, as far as the kernel and `/etc/hosts` tell them.

use std::net::{IpAddr, Ipv4Addr};

use pinch_collect::text;
use pinch_netif::distinct_addresses;
use pinch_sdk::prelude::*;

fn node_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The host name, as the kernel has it.
#[collector(provides = "localhost nodename")]
pub fn host_name() -> Map {
    let name = node_name();
    map! { "localhost" => &name, "nodename" => name }
}

/// What the `resolver` collector will say if `/etc/hosts` has the whole answer, as it mostly does.
/// Pillar then need not be fetched a second time.
#[collector(provides = "fqdn host domain fqdn_ip4 fqdn_ip6 fqdns")]
pub fn provisional() -> Map {
    let (hosts, node) = (text("/etc/hosts").unwrap_or_default(), node_name());
    let fqdn = lines_naming(&hosts, &node).next().map_or(node.as_str(), |(_, first)| first);
    let (host, domain) = fqdn.split_once('.').unwrap_or((fqdn, ""));
    let own = distinct_addresses(&pinch_netif::interfaces().unwrap_or_default());
    let addresses = |in_family: fn(IpAddr) -> Option<IpAddr>| -> Value {
        let listed = lines_naming(&hosts, fqdn).filter_map(|(ip, _)| in_family(ip));
        let in_use = |ip: &IpAddr| own.iter().any(|own| own.is_ipv4() == ip.is_ipv4());
        let mut ips: Vec<_> = listed.filter(in_use).collect();
        ips.sort_unstable();
        ips.dedup();
        ips.iter().map(ToString::to_string).collect()
    };
    map! {
        "fqdn" => fqdn,
        "host" => host,
        "domain" => domain,
        "fqdn_ip4" => addresses(as_ipv4),
        "fqdn_ip6" => addresses(|ip| ip.is_ipv6().then_some(ip)),
        "fqdns" => list![],
    }
}

/// The address and first name of each line that has this name.
fn lines_naming<'a>(hosts: &'a str, name: &'a str) -> impl Iterator<Item = (IpAddr, &'a str)> {
    hosts.lines().filter_map(move |line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let (ip, first) = (words.next()?, words.clone().next()?);
        words.any(|word| word.eq_ignore_ascii_case(name)).then_some((ip.parse().ok()?, first))
    })
}

/// glibc answers a question about IPv4 from a line for `::1` too.
fn as_ipv4(ip: IpAddr) -> Option<IpAddr> {
    match ip.to_canonical() {
        IpAddr::V6(ip) => ip.is_loopback().then_some(Ipv4Addr::LOCALHOST.into()),
        ip => Some(ip),
    }
}
