//! Calendar time, which the standard library does not know.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::time::{Duration, SystemTime};

type Split = unsafe extern "C" fn(*const libc::time_t, *mut libc::tm) -> *mut libc::tm;

/// The time since the epoch.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Formats seconds since the epoch with `strftime`. A result beyond 127 bytes is empty.
pub fn local_time(format: &str, seconds: impl TryInto<libc::time_t>) -> String {
    strftime(libc::localtime_r, format, seconds)
}

/// As [`local_time`], in UTC.
pub fn utc_time(format: &str, seconds: impl TryInto<libc::time_t>) -> String {
    strftime(libc::gmtime_r, format, seconds)
}

/// A job id as Salt makes them: the present in UTC, to the microsecond.
pub fn new_jid() -> String {
    let now = now();
    format!("{}{:06}", utc_time("%Y%m%d%H%M%S", now.as_secs()), now.subsec_micros())
}

fn strftime(split: Split, format: &str, seconds: impl TryInto<libc::time_t>) -> String {
    let format = CString::new(format).unwrap_or_default();
    let seconds = seconds.try_into().unwrap_or(libc::time_t::MAX);
    let (mut parts, mut text) = (MaybeUninit::uninit(), [0u8; 128]);
    // SAFETY: `parts` is read only once `split` has filled it, `format` is a C string, and
    // `strftime` writes no more than the length that it is given.
    let length = unsafe {
        if split(&seconds, parts.as_mut_ptr()).is_null() {
            return String::new();
        }
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), parts.as_ptr())
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}
