//! Filters on IP and MAC addresses.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Arg, Args, Builtin, unary};
use crate::error::{Error, Result, fail};
use crate::value::{Object, Operator, Value, Yield};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "filter_by_networks" => {
            |_, addresses, args| filter_by_networks(addresses, &args.one("networks")?)
        }
        "ip_host" => |_, value, args| {
            describe(value, args, |address| {
                Ok(Address { prefix: Some(address.length()), ..address }.to_string().into())
            })
        },
        "ipaddr" => |_, value, args| keep(value, args, &[32, 128]),
        "ipv4" => |_, value, args| keep(value, args, &[32]),
        "ipv6" => |_, value, args| keep(value, args, &[128]),
        "ipwrap" => unary!(|value| match value.as_sequence() {
            Some(_) => value.map_items(&mut |item| bracketed(&item))?.into(),
            None => bracketed(value)?,
        }),
        "is_ip" => |_, value, args| is_address(value, args, &[32, 128]),
        "is_ipv4" => |_, value, args| is_address(value, args, &[32]),
        "is_ipv6" => |_, value, args| is_address(value, args, &[128]),
        "mac_str_to_bytes" => unary!(|mac| mac_bytes(mac.need_str()?)?.as_slice()),
        "network_hosts" => |_, value, args| describe(value, args, hosts),
        "network_size" => |_, value, args| {
            describe(value, args, |address| {
                Operator::Power.apply(&Value::Int(2), &i64::from(address.host_bits()).into())
            })
        },
        _ => return None,
    })
}

/// An address, or with a prefix what Python calls an interface.
#[derive(Clone, Copy)]
struct Address {
    bits: u128,
    /// 32 or 128.
    width: u32,
    prefix: Option<u32>,
}

/// Python's lists of what is not reachable from everywhere, and of what is set aside.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 \
    192.0.0.170/31 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
    240.0.0.0/4 ::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
const RESERVED: &str =
    "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";

impl Address {
    fn parse(text: &str) -> Option<Self> {
        let (address, suffix) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        let (bits, width) = match address.parse().ok()? {
            IpAddr::V4(address) => (address.to_bits().into(), 32),
            IpAddr::V6(address) => (address.to_bits(), 128),
        };
        let from_mask =
            |mask: u32| (mask.leading_ones() == mask.count_ones()).then_some(mask.count_ones());
        let prefix = match suffix {
            None => None,
            Some(mask) if width == 32 && mask.contains('.') => {
                let mask = mask.parse::<Ipv4Addr>().ok()?.to_bits();
                Some(from_mask(mask).or(from_mask(!mask))?)
            }
            Some(length) => Some(length.parse().ok().filter(|length| *length <= width)?),
        };
        Some(Self { bits, width, prefix })
    }

    fn of(value: &Value) -> Option<Self> {
        let Some(number) = value.as_int() else { return Self::parse(value.as_str()?) };
        let width = if number >> 32 == 0 { 32 } else { 128 };
        Some(Self { bits: number.try_into().ok()?, width, prefix: None })
    }

    fn need(value: &Value) -> Result<Self> {
        Self::of(value).ok_or_else(|| Error::runtime("expected an IPv4 or IPv6 address or network"))
    }

    fn length(self) -> u32 {
        self.prefix.unwrap_or(self.width)
    }

    fn host_bits(self) -> u32 {
        self.width - self.length()
    }

    fn host_mask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.host_bits()).unwrap_or(0)
    }

    fn contains(self, other: Self) -> bool {
        self.width == other.width && (self.bits ^ other.bits) & !self.host_mask() == 0
    }

    fn is_among(self, networks: &str) -> bool {
        networks.split(' ').filter_map(Self::parse).any(|network| network.contains(self))
    }

    /// Whether it is all that a list such as `private, multicast` asks for.
    fn meets(self, options: &str) -> bool {
        options.split(',').all(|option| match option.trim() {
            "global" | "public" => !self.is_among(PRIVATE),
            "link-local" | "link_local" | "linklocal" | "ll" => {
                self.is_among("169.254.0.0/16 fe80::/10")
            }
            "loopback" | "lo" => self.is_among("127.0.0.0/8 ::1"),
            "multicast" => self.is_among("224.0.0.0/4 ff00::/8"),
            "private" => self.is_among(PRIVATE),
            "reserved" => self.is_among(RESERVED),
            "site-local" | "site_local" | "sl" => self.is_among("fec0::/10"),
            "unspecified" => self.bits == 0,
            _ => true,
        })
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.width, self.bits) {
            (32, bits) => Ipv4Addr::from_bits(bits as u32).fmt(f),
            // Rust would write the last part of these as an IPv4 address.
            (_, bits) if bits >> 32 == 0xffff => {
                write!(f, "::ffff:{:x}:{:x}", (bits >> 16) as u16, bits as u16)
            }
            (_, bits) => Ipv6Addr::from_bits(bits).fmt(f),
        }?;
        self.prefix.map_or(Ok(()), |prefix| write!(f, "/{prefix}"))
    }
}

fn is_list(value: &Value) -> bool {
    value.as_sequence().is_some() || matches!(value.as_object(), Some(Object::Generator { .. }))
}

/// The addresses that meet the options, a width at a time.
fn matching(candidates: &[Value], options: Arg, widths: &[u32]) -> Result<Vec<Address>> {
    let options = options.text_or("")?;
    let of_width = |width: &u32| {
        let addresses = candidates.iter().filter_map(Address::of);
        addresses
            .filter(|address| address.width == *width && address.meets(&options))
            .collect::<Vec<_>>()
    };
    Ok(widths.iter().flat_map(of_width).collect())
}

fn candidates(value: &Value) -> Result<Vec<Value>> {
    if is_list(value) {
        value.to_vec()
    } else {
        Ok(value.as_str().map(Value::from).into_iter().collect())
    }
}

fn is_address(value: &Value, args: Args, widths: &[u32]) -> Result<Value> {
    value.check_strict()?;
    Ok((!matching(std::slice::from_ref(value), args.optional("options")?, widths)?.is_empty())
        .into())
}

fn keep(value: &Value, args: Args, widths: &[u32]) -> Result<Value> {
    let addresses = matching(&candidates(value)?, args.optional("options")?, widths)?;
    let mut texts = addresses.iter().map(|address| Value::from(address.to_string()));
    Ok(if is_list(value) { texts.collect::<Vec<_>>().into() } else { texts.next().into() })
}

/// Something about an address, or about each in a list. Without any address it is `None`.
fn describe(value: &Value, args: Args, describe: fn(Address) -> Result<Value>) -> Result<Value> {
    let [options, version] = args.bind(["options", "version"])?;
    let widths: &[u32] = match version.int_or(0)? {
        0 => &[32, 128],
        4 => &[32],
        6 => &[128],
        _ => &[],
    };
    let addresses = matching(&candidates(value)?, options, widths)?;
    let mut results = addresses.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
    Ok(if is_list(value) && !results.is_empty() { results.into() } else { results.pop().into() })
}

fn hosts(network: Address) -> Result<Value> {
    let (mut first, mut last) =
        (network.bits & !network.host_mask(), network.bits | network.host_mask());
    if network.host_bits() > 1 {
        first += 1;
        last -= u128::from(network.width == 32);
    }
    let mut out = Yield::default();
    (first..=last)
        .try_for_each(|bits| out.push(Address { bits, prefix: None, ..network }.to_string()))?;
    Ok(out.into_list())
}

fn bracketed(value: &Value) -> Result<Value> {
    match Address::of(value) {
        Some(address @ Address { width: 128, prefix: None, .. }) => {
            Ok(format!("[{address}]").into())
        }
        Some(Address { width: 128, .. }) => fail!("an IPv6 network cannot be put in brackets"),
        _ => Ok(value.clone()),
    }
}

fn filter_by_networks(addresses: &Value, networks: &Value) -> Result<Value> {
    if networks.is_none() {
        return Ok(addresses.clone());
    }
    let networks = Value::from(networks.to_vec()?);
    let within = |addresses: &Value| {
        let mut kept = Yield::default();
        for address in addresses.to_vec()? {
            for network in networks.iter()? {
                if Address::need(&network?)?.contains(Address::need(&address)?) {
                    kept.push(address.clone())?;
                }
            }
        }
        Ok(kept.into_list())
    };
    let Value::Dict(by_interface) = addresses else { return within(addresses) };
    let pairs =
        by_interface.pairs().into_iter().map(|(name, addresses)| Ok((name, within(&addresses)?)));
    Value::dict(pairs.collect::<Result<_>>()?)
}

fn mac_bytes(mac: &str) -> Result<Vec<u8>> {
    let stride = match mac.len() {
        12 => 2,
        17 => 3,
        _ => fail!("Invalid MAC address"),
    };
    let bytes = (0..6)
        .map(|index| u8::from_str_radix(mac.get(index * stride..index * stride + 2)?, 16).ok());
    bytes.collect::<Option<_>>().ok_or_else(|| Error::runtime("Invalid MAC address"))
}
