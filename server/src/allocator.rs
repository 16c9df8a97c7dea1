//! The memory allocator.

use std::alloc::{GlobalAlloc, Layout};
use std::time::Duration;

use mimalloc::{option_set, sys};
use runtime::Runtime;
use runtime::memory::{LARGE_BLOCK, count_large_blocks};

use crate::recent_blocks::{self, RecentBlocks};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Reports its large blocks to the memory limit.
struct Counting;

#[inline(always)]
fn count(size: usize, sign: isize) {
    if size >= LARGE_BLOCK {
        count_large_blocks(sign * size as isize);
    }
}

// SAFETY: every call is passed on unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { RecentBlocks.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { RecentBlocks.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), -1);
        count(size, 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { RecentBlocks.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size(), -1);
        // SAFETY: the caller keeps the same contract.
        unsafe { RecentBlocks.dealloc(block, layout) }
    }
}

/// By default the largest blocks go straight back to the kernel, which then spends up to half of the next large query
/// clearing them. This keeps them for the few seconds that other free memory is kept.
pub fn keep_large_blocks() {
    const MOST_KIB: std::ffi::c_long = 1 << 20;
    option_set(sys::mi_option_arena_purge_immediate_size, MOST_KIB);
    option_set(sys::mi_option_remap_threshold, MOST_KIB);
}

/// The allocator gives free memory back only while it is being used, so an idle worker prompts it.
pub fn release_when_idle(workers: &Runtime) {
    for worker in 0..workers.workers() {
        workers.spawn_on(worker, || async {
            recent_blocks::keep_on_this_thread();
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                mimalloc::collect(false);
            }
        });
    }
}
