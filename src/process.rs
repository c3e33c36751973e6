//! Process-wide settings, made once: the allocator, and the way out.
#![allow(unsafe_code)]

use std::io::Write;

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
