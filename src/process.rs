//! What only libc offers: the allocator's settings, a peer's user, and the way out.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};

/// Call before any thread starts. With an arena for each thread, glibc keeps what a burst of jobs
/// took; with a threshold that grows, it keeps large blocks too.
pub fn tune_allocator() {
    // SAFETY: these only set parameters of the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Gives freed memory back to the system.
pub fn trim_heap() {
    // SAFETY: it takes the allocator's own lock, and touches only free blocks.
    unsafe { libc::malloc_trim(0) };
}

/// The user at the other end of a Unix socket. `rustix` cannot give it for a peer outside this
/// process's namespace, whose process id reads as 0.
pub fn user_of_peer(socket: impl AsFd) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let (socket, mut length) = (socket.as_fd().as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    // SAFETY: the kernel writes no more than `length` bytes to `peer`.
    let status = unsafe {
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut length,
        )
    };
    if status == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

/// Has the kernel end the process after this time, unless this is called again before.
pub fn die_after(time: std::time::Duration) {
    // SAFETY: it only sets a timer, which children do not inherit.
    unsafe { libc::alarm(time.as_secs().clamp(1, i32::MAX as u64) as u32) };
}

/// Ends the process without running modules' finalisers, which would free the memory of any
/// thread that is still inside one.
pub fn exit(status: i32) -> ! {
    let _ = std::io::stdout().flush();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
