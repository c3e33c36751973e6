//! The C library's resolver, for what `std` does not ask it: canonical names and aliases.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{MaybeUninit, zeroed};
use std::net::IpAddr;
use std::ptr::{null, null_mut};

/// Room for the names of one address. An address with more counts as having none.
const NAME_BYTES: usize = 16 << 10;

unsafe extern "C" {
    fn gethostbyaddr_r(
        address: *const c_void,
        length: libc::socklen_t,
        family: c_int,
        entry: *mut libc::hostent,
        buffer: *mut c_char,
        buffer_length: usize,
        result: *mut *mut libc::hostent,
        error: *mut c_int,
    ) -> c_int;
}

pub enum Family {
    Any,
    Ipv4,
    Ipv6,
}

#[derive(Default)]
pub struct Answer {
    pub canonical_name: Option<String>,
    pub addresses: Vec<IpAddr>,
}

pub fn forward(name: &str, family: Family) -> Option<Answer> {
    let name = CString::new(name).ok()?;
    // SAFETY: the struct holds only numbers and pointers, for which zero is valid.
    let mut hints: libc::addrinfo = unsafe { zeroed() };
    hints.ai_flags = libc::AI_CANONNAME;
    hints.ai_socktype = libc::SOCK_STREAM;
    hints.ai_family = match family {
        Family::Any => libc::AF_UNSPEC,
        Family::Ipv4 => libc::AF_INET,
        Family::Ipv6 => libc::AF_INET6,
    };
    let mut list = null_mut();
    // SAFETY: the name is a C string, a service is optional, and `list` can be written.
    if unsafe { libc::getaddrinfo(name.as_ptr(), null(), &hints, &mut list) } != 0 {
        return None;
    }
    let mut answer = Answer::default();
    // SAFETY: the list is as getaddrinfo made it, and is freed once, after everything is copied.
    unsafe {
        let mut next = list;
        while let Some(entry) = next.as_ref() {
            answer.canonical_name = answer.canonical_name.or(copy(entry.ai_canonname));
            answer.addresses.extend(address_of(entry));
            next = entry.ai_next;
        }
        libc::freeaddrinfo(list);
    }
    Some(answer)
}

/// Python's `getfqdn`: of the names of this name's address, the first that has a dot.
pub fn qualified(name: String) -> String {
    let ip = forward(&name, Family::Any).and_then(|found| found.addresses.first().copied());
    let names = ip.map(reverse).unwrap_or_default();
    names.iter().find(|name| name.contains('.')).or(names.first()).cloned().unwrap_or(name)
}

/// The official name of an address, then its aliases.
pub fn reverse(ip: IpAddr) -> Vec<String> {
    let (family, octets) = match ip {
        IpAddr::V4(ip) => (libc::AF_INET, ip.octets().to_vec()),
        IpAddr::V6(ip) => (libc::AF_INET6, ip.octets().to_vec()),
    };
    let (mut entry, mut buffer) = (MaybeUninit::uninit(), vec![0; NAME_BYTES]);
    let (mut result, mut error) = (null_mut(), 0);
    // SAFETY: each pointer is good for the length given with it. On success `result` points to
    // `entry`, whose strings and null-terminated list of aliases lie in `buffer`.
    unsafe {
        gethostbyaddr_r(
            octets.as_ptr().cast(),
            octets.len() as libc::socklen_t,
            family,
            entry.as_mut_ptr(),
            buffer.as_mut_ptr(),
            buffer.len(),
            &mut result,
            &mut error,
        );
        let Some(host) = result.as_ref() else { return Vec::new() };
        let aliases = (0..).map_while(|index| copy(*host.h_aliases.add(index).as_ref()?));
        copy(host.h_name).into_iter().chain(aliases).collect()
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
/// `entry` must come from getaddrinfo.
unsafe fn address_of(entry: &libc::addrinfo) -> Option<IpAddr> {
    // SAFETY: the family says which kind of socket address the entry points to.
    unsafe {
        match entry.ai_family {
            libc::AF_INET => {
                let address = entry.ai_addr.cast::<libc::sockaddr_in>().read_unaligned();
                Some(address.sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => {
                let address = entry.ai_addr.cast::<libc::sockaddr_in6>().read_unaligned();
                Some(address.sin6_addr.s6_addr.into())
            }
            _ => None,
        }
    }
}
