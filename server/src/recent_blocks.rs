//! Hands out again the small blocks that a worker has just freed.
//!
//! mimalloc goes through a whole page of blocks before it returns to those that were freed. A short query allocates in
//! a dozen sizes, so most of its allocations would miss the processor's cache.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr;

use mimalloc::MiMalloc;

/// Sizes are rounded up to a multiple of this, which is also their alignment.
const STEP: usize = 16;
const SIZES: usize = 64;
const KEPT_OF_EACH_SIZE: usize = 32;

/// mimalloc, behind a stack of blocks for each small size.
pub struct RecentBlocks;

/// Each block starts with a pointer to the next.
struct Stack {
    top: Cell<*mut u8>,
    room: Cell<usize>,
}

thread_local! {
    static STACKS: [Stack; SIZES] =
        const { [const { Stack { top: Cell::new(ptr::null_mut()), room: Cell::new(0) } }; SIZES] };
}

/// Call once, on a thread that lasts as long as the process: the blocks that it keeps are never given back.
pub fn keep_on_this_thread() {
    STACKS.with(|stacks| stacks.iter().for_each(|stack| stack.room.set(KEPT_OF_EACH_SIZE)));
}

#[inline(always)]
fn class_of(layout: Layout) -> Option<usize> {
    let class = layout.size().wrapping_sub(1) / STEP;
    (class < SIZES && layout.align() <= STEP).then_some(class)
}

#[inline(always)]
fn rounded(layout: Layout) -> Layout {
    class_of(layout).and_then(|class| Layout::from_size_align((class + 1) * STEP, STEP).ok()).unwrap_or(layout)
}

// SAFETY: mimalloc sees only rounded layouts, so the blocks of one class can stand in for each other on any thread.
unsafe impl GlobalAlloc for RecentBlocks {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let pop = |stack: &Stack| {
            let block = Some(stack.top.get()).filter(|block| !block.is_null())?;
            // SAFETY: `dealloc` wrote the pointer, and nobody has had the block since.
            stack.top.set(unsafe { block.cast::<*mut u8>().read() });
            stack.room.set(stack.room.get() + 1);
            Some(block)
        };
        let recent = class_of(layout).and_then(|class| STACKS.with(|stacks| pop(&stacks[class])));
        // SAFETY: rounding leaves the size above zero.
        recent.unwrap_or_else(|| unsafe { MiMalloc.alloc(rounded(layout)) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract, and a block that is not null has this size.
        unsafe {
            if class_of(layout).is_none() {
                return MiMalloc.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and for the new size. Both blocks hold the bytes that are copied.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (class_of(old), class_of(new)) {
                (None, None) => MiMalloc.realloc(block, old, size),
                (from, to) if from == to => block,
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(old.size()));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let push = |stack: &Stack| {
            stack.room.set(stack.room.get().checked_sub(1)?);
            // SAFETY: the block is ours again, and its size and alignment are at least a pointer's.
            unsafe { block.cast::<*mut u8>().write(stack.top.replace(block)) };
            Some(())
        };
        if class_of(layout).and_then(|class| STACKS.with(|stacks| push(&stacks[class]))).is_none() {
            // SAFETY: it came from mimalloc with this layout.
            unsafe { MiMalloc.dealloc(block, rounded(layout)) }
        }
    }
}
