//! The frames' bytes.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

use super::slot::Frame;
use super::{PAGE_SIZE, Page};

const HUGE_PAGE: usize = 2 << 20;
pub(super) const FRAMES_IN_HUGE_PAGE: Frame = (HUGE_PAGE / PAGE_SIZE) as Frame;

/// One mapping, which takes memory only as its frames are first used.
pub(super) struct Memory {
    mapping: *mut libc::c_void,
    mapped_bytes: usize,
    first: NonNull<Page>,
    frames: usize,
}

// SAFETY: it only hands out pointers. Pins and latches decide who may use them.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(frames: usize) -> io::Result<Self> {
        let mapped_bytes = frames * PAGE_SIZE + HUGE_PAGE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping overlaps nothing, and the advice and the offset stay inside it.
        unsafe {
            let mapping = libc::mmap(ptr::null_mut(), mapped_bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if mapping == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let first = mapping.byte_add(mapping.addr().next_multiple_of(HUGE_PAGE) - mapping.addr());
            libc::madvise(first, frames * PAGE_SIZE, libc::MADV_HUGEPAGE);
            libc::madvise(mapping, mapped_bytes, libc::MADV_DONTDUMP);
            Ok(Self { mapping, mapped_bytes, first: NonNull::new_unchecked(first.cast()), frames })
        }
    }

    pub fn frames(&self) -> usize {
        self.frames
    }

    /// Has the kernel provide these frames' memory, if it can. Their bytes do not change.
    pub fn populate(&self, frames: Range<Frame>) {
        // SAFETY: `page` checks that both ends are inside the mapping.
        unsafe {
            let (start, end) = (self.page(frames.start), self.page(frames.end - 1).add(1));
            libc::madvise(start.as_ptr().cast(), end.byte_offset_from_unsigned(start), libc::MADV_POPULATE_WRITE);
        }
    }

    #[inline]
    pub fn page(&self, frame: Frame) -> NonNull<Page> {
        let index = (frame as usize).wrapping_sub(1);
        assert!(index < self.frames);
        // SAFETY: the index is inside the mapping.
        unsafe { self.first.add(index) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: every pin and every read in flight keeps the pool alive, so nothing points here.
        unsafe { libc::munmap(self.mapping, self.mapped_bytes) };
    }
}
