//! Interfaces and their addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use pinch_netif::{Address, Interface, distinct_addresses};
use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::net::{Net, is_private};

fn all() -> Result<Vec<Interface>> {
    pinch_netif::interfaces().context("cannot list the network interfaces")
}

/// Returns every interface with its state and addresses.
#[function(example = "network.interfaces")]
pub fn interfaces() -> Result<Map> {
    Ok(all()?.iter().map(|interface| (&interface.name, describe(interface))).collect())
}

fn describe(interface: &Interface) -> Map {
    let mut described = map! { "up" => interface.up };
    described.extend(interface.parent.as_ref().map(|parent| ("parent", parent)));
    described.extend(interface.hwaddr.as_ref().map(|hwaddr| ("hwaddr", hwaddr)));
    for address in &interface.addresses {
        let family = if address.ip.is_ipv4() { "inet" } else { "inet6" };
        let (group, mut entry) = match address.secondary {
            true => ("secondary", map! { "type" => family }),
            false => (family, Map::new()),
        };
        entry.extend(describe_address(address));
        if let Value::List(entries) = described.get_or_insert(group, list![]) {
            entries.push(entry.into());
        }
    }
    described
}

fn describe_address(address: &Address) -> Map {
    match address.netmask() {
        Some(netmask) => map! {
            "address" => address.ip.to_string(),
            "netmask" => netmask.to_string(),
            "broadcast" => address.broadcast.map(|ip| ip.to_string()),
            "label" => address.label.as_ref(),
        },
        None => map! {
            "address" => address.ip.to_string(),
            "prefixlen" => address.prefix_length.to_string(),
            "scope" => &address.scope,
        },
    }
}

/// What is at a path in one interface, or empty text. As in Salt, an unknown interface is not an
/// error: the complaint is the result.
fn detail(name: &str, path: &[&str]) -> Result<Value> {
    let interfaces = interfaces()?;
    let Some(interface) = interfaces.get(name) else {
        let known = interfaces.keys().map(Value::to_string).collect::<Vec<_>>().join("\", \"");
        return Ok(format!("Interface \"{name}\" not in available interfaces: \"{known}\"").into());
    };
    Ok(interface.traverse(path).cloned().unwrap_or_else(|| "".into()))
}

/// Returns the IPv4 addresses of an interface, each with its netmask.
#[function(example = "network.interface eth0")]
pub fn interface(iface: String) -> Result<Value> {
    detail(&iface, &["inet"])
}

/// Returns the first IPv4 address of an interface.
#[function(example = "network.interface_ip eth0")]
pub fn interface_ip(iface: String) -> Result<Value> {
    detail(&iface, &["inet", "0", "address"])
}

/// Returns the hardware address of an interface.
#[function(example = "network.hw_addr eth0")]
pub fn hw_addr(iface: String) -> Result<Value> {
    detail(&iface, &["hwaddr"])
}

/// Another name for `network.hw_addr`.
#[function(example = "network.hwaddr eth0")]
pub fn hwaddr(iface: String) -> Result<Value> {
    hw_addr(iface)
}

#[derive(ArgumentGroup)]
pub struct Selection {
    /// Globs, in a list or with commas between them.
    interface: Option<OneOrMany<String>>,
    #[arg(default = false)]
    include_loopback: bool,
    /// The network that the addresses must be in.
    cidr: Option<String>,
}

impl Selection {
    fn addresses(&self, sys: &Inspect) -> Result<Vec<IpAddr>> {
        let is_named = |interface: &&Interface| {
            self.interface.as_ref().is_none_or(|globs| {
                let mut globs = globs.iter().flat_map(|joined| joined.split(','));
                globs.any(|pattern| glob::matches(pattern.trim(), &interface.name))
            })
        };
        let mut ips = distinct_addresses(all()?.iter().filter(is_named));
        ips.retain(|ip| self.include_loopback || !ip.is_loopback());
        if let Some(cidr) = self.cidr.as_ref().filter(|cidr| !cidr.is_empty()) {
            let net = Net::strict(sys, cidr);
            ips.retain(|ip| net.is_some_and(|net| net.contains(*ip)));
        }
        Ok(ips)
    }
}

/// Lists this device's IPv4 addresses.
#[function(example = "network.ip_addrs 'eth*' type=private")]
pub fn ip_addrs(
    sys: &Inspect,
    #[arg(group)] selection: Selection,
    /// `public` or `private`.
    #[arg(name = "type")]
    kind: Option<String>,
) -> Result<Value> {
    let private = match kind.as_deref() {
        None => None,
        Some("private") => Some(true),
        Some("public") => Some(false),
        Some(_) => return Err(Error::invalid("type must be public or private")),
    };
    let wanted = |ip: &&IpAddr| ip.is_ipv4() && private.is_none_or(|kind| is_private(**ip) == kind);
    Ok(selection.addresses(sys)?.iter().filter(wanted).map(ToString::to_string).collect())
}

/// Lists this device's IPv6 addresses.
#[function(example = "network.ip_addrs6 eth0")]
pub fn ip_addrs6(sys: &Inspect, #[arg(group)] selection: Selection) -> Result<Value> {
    let ips = selection.addresses(sys)?;
    Ok(ips.iter().filter(|ip| ip.is_ipv6()).map(ToString::to_string).collect())
}

/// Returns whether this device has an address in a network. Loopback does not count.
#[function(example = "network.in_subnet 10.0.0.0/16")]
pub fn in_subnet(sys: &Inspect, cidr: String) -> Result<bool> {
    let Some(net) = Net::strict(sys, &cidr) else { return Ok(false) };
    Ok(distinct_addresses(&all()?).into_iter().any(|ip| !ip.is_loopback() && net.contains(ip)))
}

/// Lists the IPv4 networks that this device is in.
#[function(example = "network.subnets eth0")]
pub fn subnets(interfaces: Option<OneOrMany<String>>) -> Result<Value> {
    networks(interfaces.as_deref(), IpAddr::is_ipv4)
}

/// Lists the IPv6 networks that this device is in.
#[function(example = "network.subnets6")]
pub fn subnets6() -> Result<Value> {
    networks(None, IpAddr::is_ipv6)
}

fn networks(names: Option<&[String]>, in_family: fn(&IpAddr) -> bool) -> Result<Value> {
    let mut interfaces = all()?;
    interfaces.retain(|interface| names.is_none_or(|names| names.contains(&interface.name)));
    let addresses = interfaces.iter().flat_map(|interface| &interface.addresses);
    let outward = addresses.filter(|address| in_family(&address.ip) && !address.ip.is_loopback());
    let nets = outward.map(|address| Net::around(address.ip, address.prefix_length.into()));
    Ok(nets.collect::<BTreeSet<_>>().iter().map(ToString::to_string).collect())
}
