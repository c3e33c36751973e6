//! A module's allocator: the system's, with every live block on a list so that unloading can free
//! what statics still hold.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Stands at the start of each block, before any padding and the caller's bytes.
struct Header {
    previous: *mut Header,
    next: *mut Header,
}

struct List {
    first: *mut Header,
}

// SAFETY: the headers are only reached through the mutex.
unsafe impl Send for List {}

static LIVE: Mutex<List> = Mutex::new(List { first: null_mut() });

#[inline(always)]
fn live() -> MutexGuard<'static, List> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl List {
    /// # Safety
    /// `block` must be writable, aligned for a header, and not on the list.
    unsafe fn push(&mut self, block: *mut Header) {
        // SAFETY: the caller vouches for `block`, and every listed block is live.
        unsafe {
            block.write(Header { previous: null_mut(), next: self.first });
            if let Some(first) = self.first.as_mut() {
                first.previous = block;
            }
        }
        self.first = block;
    }

    /// # Safety
    /// `block` must be on the list.
    unsafe fn remove(&mut self, block: *mut Header) {
        // SAFETY: every listed block is live.
        unsafe {
            let Header { previous, next } = block.read();
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => self.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        }
    }
}

/// The layout of a block with its header, and where the caller's bytes start in it.
#[inline(always)]
fn with_header(size: usize, align: usize) -> Option<(Layout, usize)> {
    let (offset, align) = (align.max(size_of::<Header>()), align.max(align_of::<Header>()));
    let whole = size.checked_add(offset).filter(|whole| *whole <= isize::MAX as usize - align)?;
    // SAFETY: both alignments are powers of two, and the size is in range when rounded up.
    Some((unsafe { Layout::from_size_align_unchecked(whole, align) }, offset))
}

pub struct Tracked;

// SAFETY: blocks come from `System` with room for a header before the caller's bytes, whose offset
// depends on the alignment alone and so is the same in every call for one block.
unsafe impl GlobalAlloc for Tracked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((whole, offset)) = with_header(layout.size(), layout.align()) else {
            return null_mut();
        };
        // SAFETY: `whole` is not empty, and a new block is on no list.
        unsafe {
            let block = System.alloc(whole);
            if block.is_null() {
                return block;
            }
            live().push(block.cast());
            block.add(offset)
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let Some((whole, offset)) = with_header(layout.size(), layout.align()) else { return };
        // SAFETY: `pointer` came from this allocator with this layout.
        unsafe {
            let block = pointer.sub(offset);
            live().remove(block.cast());
            System.dealloc(block, whole);
        }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (Some((whole, offset)), Some((resized, _))) =
            (with_header(layout.size(), layout.align()), with_header(new_size, layout.align()))
        else {
            return null_mut();
        };
        // SAFETY: as in `dealloc`. The block is off the list while it may move, and a failed
        // `realloc` leaves the old one live.
        unsafe {
            let old = pointer.sub(offset);
            let mut live = live();
            live.remove(old.cast());
            let new = System.realloc(old, whole, resized.size());
            live.push(if new.is_null() { old } else { new }.cast());
            if new.is_null() { new } else { new.add(offset) }
        }
    }
}

/// # Safety
/// No code of this object may run afterwards.
pub unsafe fn free_all() {
    let mut live = live();
    while !live.first.is_null() {
        let block = live.first;
        // SAFETY: the block is listed, and on Linux `System` hands out what `free` takes back.
        unsafe {
            live.remove(block);
            libc::free(block.cast());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_alignment_and_content_and_leave_the_list() {
        let layouts = [1, 16, 4096].map(|align| Layout::from_size_align(24, align).unwrap());
        // SAFETY: each block is used within its size and released once, with its layout.
        unsafe {
            let blocks = layouts.map(|layout| Tracked.alloc(layout));
            for index in [1, 0, 2] {
                let layout = layouts[index];
                blocks[index].write(7);
                let grown = Tracked.realloc(blocks[index], layout, 1 << 20);
                assert_eq!((grown.addr() % layout.align(), grown.read()), (0, 7));
                assert!(!live().first.is_null());
                Tracked.dealloc(grown, Layout::from_size_align(1 << 20, layout.align()).unwrap());
            }
        }
        assert!(live().first.is_null());
    }
}
