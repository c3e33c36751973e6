//! Asks the system's resolver for the host's full name, as Python's `socket.getfqdn` does.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::net::{IpAddr, ToSocketAddrs};
use std::time::Duration;

unsafe extern "C" {
    // Unlike `getnameinfo`, this gives the aliases too.
    fn gethostbyaddr_r(
        address: *const c_void,
        length: libc::socklen_t,
        family: c_int,
        entry: *mut libc::hostent,
        buffer: *mut c_char,
        buffer_length: usize,
        found: *mut *mut libc::hostent,
        error: *mut c_int,
    ) -> c_int;
}

/// The first name of the host's address that has a dot. `None` if no answer comes in time.
pub fn full_name(host: &str, wait: Duration) -> Option<String> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let host = host.to_owned();
    let look_up = move || {
        let address = (host.as_str(), 0).to_socket_addrs().ok().and_then(|mut all| all.next());
        let names = address.map(|address| names_of(address.ip())).unwrap_or_default();
        let best = names.iter().find(|name| name.contains('.')).or(names.first());
        // Fails only if the wait is over.
        let _ = sender.send(best.cloned().unwrap_or(host));
    };
    std::thread::Builder::new().name("resolve-id".into()).spawn(look_up).ok()?;
    receiver.recv_timeout(wait).ok()
}

fn names_of(address: IpAddr) -> Vec<String> {
    let (family, octets) = match address {
        IpAddr::V4(address) => (libc::AF_INET, address.octets().to_vec()),
        IpAddr::V6(address) => (libc::AF_INET6, address.octets().to_vec()),
    };
    let mut buffer = vec![0u8; 16 << 10];
    let (mut entry, mut found, mut error) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: each pointer is valid for the length given with it. If `found` is set, it points at
    // `entry`, whose name and null-terminated list of aliases are C strings inside `buffer`.
    unsafe {
        gethostbyaddr_r(
            octets.as_ptr().cast(),
            octets.len() as libc::socklen_t,
            family,
            entry.as_mut_ptr(),
            buffer.as_mut_ptr().cast(),
            buffer.len(),
            &mut found,
            &mut error,
        );
        let Some(entry) = found.as_ref() else { return Vec::new() };
        let aliases = (0..).map(|index| *entry.h_aliases.add(index));
        let names = std::iter::once(entry.h_name).chain(aliases).take_while(|name| !name.is_null());
        names.map(|name| CStr::from_ptr(name).to_string_lossy().into_owned()).collect()
    }
}
