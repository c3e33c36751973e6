//! Dumps of the kernel's tables over rtnetlink(7).

use std::io;

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

const HEADER_BYTES: usize = 16;
const REQUEST_DUMP: u16 = 0x301;
const DUMP_INTERRUPTED: u16 = 0x10;
const ERROR: u16 = 2;
const DONE: u16 = 3;
/// The kernel fills no more than this at a time.
const DATAGRAM_BYTES: usize = 32 << 10;
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy)]
pub struct Table {
    request: u16,
    /// The size of the struct that stands before a row's attributes.
    fixed_bytes: usize,
}

pub const LINKS: Table = Table { request: 18, fixed_bytes: 16 };
pub const ADDRESSES: Table = Table { request: 22, fixed_bytes: 8 };
pub const ROUTES: Table = Table { request: 26, fixed_bytes: 12 };
pub const NEIGHBOURS: Table = Table { request: 30, fixed_bytes: 12 };

pub struct Row<'a> {
    /// The table's `ifinfomsg`, `ifaddrmsg` or `rtmsg`, whole.
    pub fixed: &'a [u8],
    attributes: &'a [u8],
}

impl<'a> Row<'a> {
    pub fn attribute(&self, wanted: u16) -> Option<&'a [u8]> {
        let mut rest = self.attributes;
        loop {
            let length = usize::from(u16_at(rest, 0)?);
            let value = rest.get(4..length)?;
            if u16_at(rest, 2)? == wanted {
                return Some(value);
            }
            rest = rest.get(length.next_multiple_of(4)..)?;
        }
    }

    /// The attributes within an attribute.
    pub fn nested(&self, attribute: u16) -> Option<Self> {
        Some(Self { fixed: &[], attributes: self.attribute(attribute)? })
    }

    pub fn text(&self, attribute: u16) -> Option<String> {
        Some(String::from_utf8_lossy(self.attribute(attribute)?).trim_end_matches('\0').to_owned())
    }

    pub fn number(&self, attribute: u16) -> Option<u32> {
        u32_at(self.attribute(attribute)?, 0)
    }
}

pub fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The rows that `parse` keeps. A table that changes while it is read is read again.
pub fn dump<T>(table: Table, parse: impl Fn(&Row) -> Option<T>) -> io::Result<Vec<T>> {
    let mut kept = Vec::new();
    for _ in 0..ATTEMPTS {
        kept.clear();
        if read_table(table, &mut |row| kept.extend(parse(row)))? {
            break;
        }
    }
    Ok(kept)
}

/// Returns whether the table stood still meanwhile.
fn read_table(table: Table, visit: &mut dyn FnMut(&Row)) -> io::Result<bool> {
    let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
    let socket = rustix::net::socket_with(family, SocketType::RAW, flags, None)?;
    rustix::net::send(&socket, &request(table), SendFlags::empty())?;
    let mut buffer = vec![0; DATAGRAM_BYTES];
    let mut consistent = true;
    loop {
        let (length, _) =
            retry_on_intr(|| rustix::net::recv(&socket, &mut buffer[..], RecvFlags::empty()))?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let (kind, flags, body) = next_message(&mut rest).ok_or(Errno::BADMSG)?;
            consistent &= flags & DUMP_INTERRUPTED == 0;
            if kind == DONE || kind == ERROR {
                return match u32_at(body, 0).unwrap_or(0).cast_signed() {
                    0 => Ok(consistent),
                    negated => Err(io::Error::from_raw_os_error(negated.wrapping_neg())),
                };
            }
            if let Some((fixed, attributes)) = body.split_at_checked(table.fixed_bytes) {
                visit(&Row { fixed, attributes });
            }
        }
    }
}

/// The zeroes after the header ask for every address family.
fn request(table: Table) -> Vec<u8> {
    let length = HEADER_BYTES + table.fixed_bytes;
    let mut message = (length as u32).to_ne_bytes().to_vec();
    message.extend(table.request.to_ne_bytes());
    message.extend(REQUEST_DUMP.to_ne_bytes());
    message.resize(length, 0);
    message
}

/// Takes off the first message, and returns its type, flags and body.
fn next_message<'a>(rest: &mut &'a [u8]) -> Option<(u16, u16, &'a [u8])> {
    let length = u32_at(rest, 0)? as usize;
    let message = (u16_at(rest, 4)?, u16_at(rest, 6)?, rest.get(HEADER_BYTES..length)?);
    *rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
    Some(message)
}
