//! The system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::io;

fn sysconf(name: libc::c_int) -> u64 {
    // SAFETY: it takes and returns plain numbers.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

pub fn page_bytes() -> u64 {
    sysconf(libc::_SC_PAGESIZE)
}

pub fn processors() -> u64 {
    sysconf(libc::_SC_NPROCESSORS_ONLN)
}

pub fn seconds(ticks: u64) -> f64 {
    ticks as f64 / sysconf(libc::_SC_CLK_TCK) as f64
}

/// The class, and the level within it.
pub fn io_priority(pid: i32) -> Option<(u32, u32)> {
    const OF_PROCESS: libc::c_int = 1;
    const LEVEL_BITS: u32 = 13;
    // SAFETY: it takes and returns plain numbers.
    let both =
        u32::try_from(unsafe { libc::syscall(libc::SYS_ioprio_get, OF_PROCESS, pid) }).ok()?;
    Some((both >> LEVEL_BITS, both & ((1 << LEVEL_BITS) - 1)))
}

/// Returns whether there was such a process. `pid` is above 0, or it would mean a group.
pub fn send_signal(pid: i32, signal: i32) -> io::Result<bool> {
    // SAFETY: it takes and returns plain numbers.
    if unsafe { libc::kill(pid, signal) } == 0 {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    if error.raw_os_error() == Some(libc::ESRCH) { Ok(false) } else { Err(error) }
}
