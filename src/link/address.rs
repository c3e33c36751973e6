//! Where a master is: its entry in the configuration, and the addresses behind that.

use std::fmt;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use pinch_sdk::{Context, Error, Result, bail};

/// Enough for `getaddrinfo` and the NSS modules behind it.
const RESOLVER_STACK: usize = 512 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Master {
    pub host: String,
    pub port: u16,
}

impl Master {
    /// Reads `host`, `host:port`, an IPv6 address, `[address]` or `[address]:port`.
    pub fn parse(entry: &str, default_port: u16) -> Result<Self> {
        let malformed = || Error::invalid(format!("'{entry}' is not a host or host:port"));
        let text = entry.trim();
        let (host, port) = match text.strip_prefix('[') {
            Some(rest) => match rest.split_once(']').ok_or_else(malformed)? {
                (host, "") => (host, None),
                (host, port) => (host, Some(port.strip_prefix(':').ok_or_else(malformed)?)),
            },
            None => match text.split_once(':') {
                Some((host, port)) if !port.contains(':') => (host, Some(port)),
                _ => (text, None),
            },
        };
        let port = port.map_or(Some(default_port), |port| port.parse().ok());
        match port {
            Some(port @ 1..) if !host.is_empty() && !host.contains(char::is_whitespace) => {
                Ok(Self { host: host.to_owned(), port })
            }
            _ => Err(malformed()),
        }
    }
}

impl fmt::Display for Master {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Finds at least one address. `ipv6` is Salt's option: true prefers IPv6, false rules it out.
pub async fn resolve(host: &str, port: u16, ipv6: Option<bool>) -> Result<Vec<SocketAddr>> {
    if let Ok(literal) = host.parse::<IpAddr>() {
        return Ok(vec![SocketAddr::new(literal, port)]);
    }
    // A thread of its own, since a pooled one would outlive the look-up.
    let (sender, receiver) = smol::channel::bounded(1);
    let query = (host.to_owned(), port);
    std::thread::Builder::new()
        .name("resolver".into())
        .stack_size(RESOLVER_STACK)
        .spawn(move || drop(sender.try_send(query.to_socket_addrs())))
        .context("cannot start the resolver")?;
    let found = receiver.recv().await.context("the resolver failed")?;
    let mut addresses: Vec<_> = found.with_context(|| format!("cannot resolve {host}"))?.collect();
    match ipv6 {
        Some(true) => addresses.sort_by_key(SocketAddr::is_ipv4),
        Some(false) => addresses.retain(SocketAddr::is_ipv4),
        None => {}
    }
    if addresses.is_empty() {
        bail!("{host} has no IPv4 address, and ipv6 is False");
    }
    Ok(addresses)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_is_read() {
        for (entry, expected) in [
            ("salt.example", "salt.example:4506"),
            (" 192.0.2.1:99 ", "192.0.2.1:99"),
            ("2001:db8::1", "[2001:db8::1]:4506"),
            ("[::1]", "[::1]:4506"),
            ("[::1]:99", "[::1]:99"),
        ] {
            assert_eq!(Master::parse(entry, 4506).unwrap().to_string(), expected);
        }
        for entry in ["", ":99", "host:", "host:0", "host:70000", "[::1", "[::1]99", "a b"] {
            assert!(Master::parse(entry, 4506).is_err(), "{entry}");
        }
    }
}
