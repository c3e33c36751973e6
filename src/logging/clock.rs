//! Local time, which the standard library does not know.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::mem::MaybeUninit;

/// Formats seconds since the epoch with `strftime`. A result beyond 127 bytes is empty.
pub fn local_time(format: &str, seconds: u64) -> String {
    let format = CString::new(format).unwrap_or_default();
    let seconds = libc::time_t::try_from(seconds).unwrap_or(libc::time_t::MAX);
    let (mut parts, mut text) = (MaybeUninit::uninit(), [0u8; 128]);
    // SAFETY: `parts` is read only once `localtime_r` has filled it, `format` is a C string, and
    // `strftime` writes no more than the length that it is given.
    let length = unsafe {
        if libc::localtime_r(&seconds, parts.as_mut_ptr()).is_null() {
            return String::new();
        }
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), parts.as_ptr())
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}
