//! This device's names and addresses, as the resolver gives them. The answer may take as long as
//! the resolver's timeouts, and overrides the provisional one of the `network` collector.

use std::collections::BTreeSet;
use std::net::IpAddr;

use pinch_resolve::{Family, forward, qualified, reverse};
use pinch_sdk::prelude::*;

pinch_sdk::module! { grains "core": [names] }

/// The fully qualified name, what it resolves to, and the names of the device's addresses.
#[collector(slow, provides = "fqdn host domain fqdn_ip4 fqdn_ip6 fqdns")]
fn names(sys: &Inspect) -> Result<Map> {
    let interfaces = pinch_netif::interfaces().context("cannot list the network interfaces")?;
    let (fqdn, own) = (fqdn(), pinch_netif::distinct_addresses(&interfaces));
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    // A family in which the device has no address is not asked about.
    let resolved = |family, in_family: fn(&IpAddr) -> bool| -> Value {
        let answer = own.iter().any(in_family).then(|| forward(&fqdn, family)).flatten();
        let ips: BTreeSet<_> = answer.into_iter().flat_map(|answer| answer.addresses).collect();
        ips.iter().map(ToString::to_string).collect()
    };
    Ok(map! {
        "fqdn" => &fqdn,
        "host" => host,
        "domain" => domain,
        "fqdn_ip4" => resolved(Family::Ipv4, IpAddr::is_ipv4),
        "fqdn_ip6" => resolved(Family::Ipv6, IpAddr::is_ipv6),
        "fqdns" => names_of(if sys.option("enable_fqdns_grains")? { &own } else { &[] }),
    })
}

fn names_of(addresses: &[IpAddr]) -> Value {
    let outward = addresses.iter().filter(|ip| !ip.is_loopback());
    let names = outward.filter_map(|ip| reverse(*ip).into_iter().next()).map(qualified);
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

fn fqdn() -> String {
    let node = rustix::system::uname().nodename().to_string_lossy().into_owned();
    forward(&node, Family::Any).and_then(|answer| answer.canonical_name).unwrap_or(node)
}
