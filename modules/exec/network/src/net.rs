//! Addresses and networks, by the rules of Python's `ipaddress`.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use pinch_sdk::prelude::*;

/// Drops a zone such as `%eth0`.
pub fn address(text: &str) -> Result<IpAddr> {
    let bare = text.split_once('%').filter(|_| text.contains(':')).map_or(text, |(bare, _)| bare);
    bare.parse().map_err(|_| {
        Error::invalid(format!("'{text}' does not appear to be an IPv4 or IPv6 address"))
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Net {
    pub first: IpAddr,
    pub prefix: u32,
}

impl Net {
    /// The network that `ip` is in.
    pub fn around(ip: IpAddr, prefix: u32) -> Self {
        let unmasked = Self { first: ip, prefix };
        Self { first: unmasked.address_of(bits(ip) & !unmasked.host_bits()), prefix }
    }

    /// Takes a length, a netmask or a host mask after the slash. Host bits may be set.
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (ip, mask) =
                text.split_once('/').map_or((text, None), |(ip, mask)| (ip, Some(mask)));
            let ip = address(ip).ok()?;
            let prefix = match mask {
                None => width(ip),
                Some(mask) if mask.bytes().all(|byte| byte.is_ascii_digit()) => {
                    mask.parse().ok()?
                }
                Some(mask) => prefix_of_mask(mask.parse().ok().filter(|_| ip.is_ipv4())?)?,
            };
            (prefix <= width(ip)).then(|| Self::around(ip, prefix))
        };
        parse().ok_or_else(|| {
            Error::invalid(format!("'{text}' does not appear to be an IPv4 or IPv6 network"))
        })
    }

    /// As [`Net::parse`], but what is malformed or has host bits set is `None`, with a warning.
    pub fn strict(sys: &Inspect, text: &str) -> Option<Self> {
        let written = text.split('/').next().and_then(|ip| address(ip).ok());
        let net = Self::parse(text).ok().filter(|net| Some(net.first) == written);
        if net.is_none() {
            sys.warn(format!("Invalid CIDR '{text}'"));
        }
        net
    }

    pub fn contains(self, ip: IpAddr) -> bool {
        ip.is_ipv4() == self.first.is_ipv4() && Self::around(ip, self.prefix) == self
    }

    pub fn netmask(self) -> IpAddr {
        self.address_of(!self.host_bits())
    }

    pub fn last(self) -> IpAddr {
        self.address_of(bits(self.first) | self.host_bits())
    }

    /// As a number, or as its digits if it has more than 63 bits.
    pub fn size(self) -> Value {
        match self.host_bits().checked_add(1) {
            Some(size) => i64::try_from(size).map_or_else(|_| size.to_string().into(), Value::Int),
            None => "340282366920938463463374607431768211456".into(),
        }
    }

    fn host_bits(self) -> u128 {
        !u128::MAX.unbounded_shl(width(self.first) - self.prefix)
    }

    fn address_of(self, bits: u128) -> IpAddr {
        match self.first {
            IpAddr::V4(_) => Ipv4Addr::from_bits(bits as u32).into(),
            IpAddr::V6(_) => Ipv6Addr::from_bits(bits).into(),
        }
    }
}

impl Display for Net {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.first, self.prefix)
    }
}

fn width(ip: IpAddr) -> u32 {
    if ip.is_ipv4() { 32 } else { 128 }
}

fn bits(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_bits().into(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

fn prefix_of_mask(mask: Ipv4Addr) -> Option<u32> {
    let contiguous = |bits: &u32| bits.leading_ones() == bits.count_ones();
    [mask.to_bits(), !mask.to_bits()].into_iter().find(contiguous).map(u32::count_ones)
}

/// Whether IANA's registries of special addresses list it as not reachable from everywhere.
pub fn is_private(ip: IpAddr) -> bool {
    const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
        192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
        240.0.0.0/4 ::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 \
        fc00::/7 fe80::/10";
    const EXCEPTIONS: &str = "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 \
        2001:4:112::/48 2001:20::/28 2001:30::/28";
    let is_among = |nets: &str| {
        nets.split(' ').flat_map(Net::parse).any(|net| net.contains(ip.to_canonical()))
    };
    is_among(PRIVATE) && !is_among(EXCEPTIONS)
}
