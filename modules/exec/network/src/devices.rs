//! Interfaces and their addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use pinch_netif::{Address, Interface, distinct_addresses};
use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::net::{Net, is_private};

pub fn all() -> Result<Vec<Interface>> {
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

/// Lists the interfaces, by their labels, that have an IPv4 address starting with some text.
#[function(example = "network.ifacestartswith 10.0")]
pub fn ifacestartswith(cidr: String) -> Result<Value> {
    let interfaces = all()?;
    let addresses = interfaces.iter().flat_map(|interface| &interface.addresses);
    let primary = addresses.filter(|address| address.ip.is_ipv4() && !address.secondary);
    let fitting = primary.filter(|address| address.ip.to_string().starts_with(&cidr));
    Ok(fitting.map(|address| address.label.as_ref()).collect())
}

#[derive(ArgumentGroup)]
pub struct Scope {
    /// Globs, in a list or with commas between them.
    interface: Option<OneOrMany<String>>,
    #[arg(default = false)]
    include_loopback: bool,
}

impl Scope {
    fn interfaces(&self) -> Result<Vec<Interface>> {
        let mut interfaces = all()?;
        interfaces.retain(|interface| {
            self.interface.as_ref().is_none_or(|globs| {
                let mut globs = globs.iter().flat_map(|joined| joined.split(','));
                globs.any(|pattern| glob::matches(pattern.trim(), &interface.name))
            })
        });
        Ok(interfaces)
    }

    fn networks(&self, in_family: fn(&IpAddr) -> bool, verbose: bool) -> Result<Value> {
        let nets = networks_of(&self.interfaces()?, in_family, self.include_loopback);
        let describe = |net: &Net| {
            let details = map! {
                "address" => net.first.to_string(),
                "netmask" => net.netmask().to_string(),
                "num_addresses" => net.size(),
                "prefixlen" => net.prefix,
            };
            (net.to_string(), details)
        };
        Ok(match verbose {
            true => Value::Map(nets.iter().map(describe).collect()),
            false => nets.iter().map(ToString::to_string).collect(),
        })
    }
}

#[derive(ArgumentGroup)]
pub struct Selection {
    #[arg(group)]
    scope: Scope,
    /// The network that the addresses must be in.
    cidr: Option<String>,
}

impl Selection {
    fn addresses(&self, sys: &Inspect) -> Result<Vec<IpAddr>> {
        let mut ips = distinct_addresses(&self.scope.interfaces()?);
        ips.retain(|ip| self.scope.include_loopback || !ip.is_loopback());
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

/// Another name for `network.ip_addrs`.
#[function(example = "network.ipaddrs eth0")]
pub fn ipaddrs(
    sys: &Inspect,
    #[arg(group)] selection: Selection,
    #[arg(name = "type")] kind: Option<String>,
) -> Result<Value> {
    ip_addrs(sys, selection, kind)
}

/// Another name for `network.ip_addrs6`.
#[function(example = "network.ipaddrs6 eth0")]
pub fn ipaddrs6(sys: &Inspect, #[arg(group)] selection: Selection) -> Result<Value> {
    ip_addrs6(sys, selection)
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
    Ok(networks_of(&interfaces, in_family, false).iter().map(ToString::to_string).collect())
}

/// Lists the IPv4 networks of some interfaces.
#[function(example = "network.ip_networks 'eth*' verbose=True")]
pub fn ip_networks(
    #[arg(group)] scope: Scope,
    /// Maps each to its `address`, `netmask`, `prefixlen` and `num_addresses`.
    #[arg(default = false)]
    verbose: bool,
) -> Result<Value> {
    scope.networks(IpAddr::is_ipv4, verbose)
}

/// Lists the IPv6 networks of some interfaces.
#[function(example = "network.ip_networks6 eth0")]
pub fn ip_networks6(
    #[arg(group)] scope: Scope,
    #[arg(default = false)] verbose: bool,
) -> Result<Value> {
    scope.networks(IpAddr::is_ipv6, verbose)
}

fn networks_of(
    interfaces: &[Interface],
    in_family: fn(&IpAddr) -> bool,
    with_loopback: bool,
) -> BTreeSet<Net> {
    let addresses = interfaces.iter().flat_map(|interface| &interface.addresses);
    let wanted = |ip: &IpAddr| in_family(ip) && (with_loopback || !ip.is_loopback());
    let addresses = addresses.filter(|address| wanted(&address.ip));
    addresses.map(|address| Net::around(address.ip, address.prefix_length.into())).collect()
}
