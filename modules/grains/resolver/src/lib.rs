//! This device's names and addresses, as the resolver gives them. Each answer may take as long as
//! the resolver's timeouts, and overrides the provisional one of the `network` collector.

mod lookup;

use std::collections::BTreeSet;
use std::net::IpAddr;

use lookup::Family;
use pinch_sdk::prelude::*;

pinch_sdk::module! { grains "core": [names, addresses, fqdns] }

/// The fully qualified name and its halves.
#[collector(slow, provides = "fqdn host domain")]
fn names() -> Map {
    let fqdn = fqdn();
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    map! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

/// What the fully qualified name resolves to, in each family that the device has an address of.
#[collector(slow, provides = "fqdn_ip4 fqdn_ip6")]
fn addresses() -> Result<Map> {
    let (fqdn, own) = (fqdn(), own_addresses()?);
    let resolved = |family, in_family: fn(&IpAddr) -> bool| -> Value {
        let answer = own.iter().any(in_family).then(|| lookup::forward(&fqdn, family)).flatten();
        let ips: BTreeSet<_> = answer.into_iter().flat_map(|answer| answer.addresses).collect();
        ips.iter().map(ToString::to_string).collect()
    };
    Ok(map! {
        "fqdn_ip4" => resolved(Family::Ipv4, IpAddr::is_ipv4),
        "fqdn_ip6" => resolved(Family::Ipv6, IpAddr::is_ipv6),
    })
}

/// The names of the device's addresses, if `enable_fqdns_grains` is set.
#[collector(slow, provides = "fqdns")]
fn fqdns(sys: &Inspect) -> Result<Map> {
    let mut names = BTreeSet::new();
    if sys.option("enable_fqdns_grains")? {
        for ip in own_addresses()?.into_iter().filter(|ip| !ip.is_loopback()) {
            sys.check_cancelled()?;
            names.extend(lookup::reverse(ip).into_iter().next().map(qualified));
        }
    }
    Ok(map! { "fqdns" => names.into_iter().collect::<Value>() })
}

fn own_addresses() -> Result<Vec<IpAddr>> {
    let interfaces = pinch_netif::interfaces().context("cannot list the network interfaces")?;
    Ok(pinch_netif::distinct_addresses(&interfaces))
}

fn fqdn() -> String {
    let node = rustix::system::uname().nodename().to_string_lossy().into_owned();
    lookup::forward(&node, Family::Any).and_then(|answer| answer.canonical_name).unwrap_or(node)
}

/// Python's `getfqdn`: of the names of this name's address, the first that has a dot.
fn qualified(name: String) -> String {
    let ip = lookup::forward(&name, Family::Any).and_then(|found| found.addresses.first().copied());
    let names = ip.map(lookup::reverse).unwrap_or_default();
    names.iter().find(|name| name.contains('.')).or(names.first()).cloned().unwrap_or(name)
}
