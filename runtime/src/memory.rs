//! The server-wide budget for queries' working memory.
//!
//! Operators reserve what they hold. Nobody can reserve for a function's results, so the allocator also reports its large
//! blocks, and a statement that goes on taking them far beyond all reservations is stopped.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use types::{Error, Result, error};

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
static USED: AtomicUsize = AtomicUsize::new(0);

/// Larger than a batch's usual vectors, which so cost nothing to count.
pub const LARGE_BLOCK: usize = 64 << 10;
/// For the large blocks that are not a query's, such as the log's buffers.
const OTHER_BLOCKS: usize = 256 << 20;
/// A statement with less is not the one to blame.
const NOTABLE_SHARE: isize = 64 << 20;

static IN_LARGE_BLOCKS: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    /// What this thread has added to that since a statement last answered for it.
    static UNCLAIMED: Cell<isize> = const { Cell::new(0) };
}

/// For the allocator: the bytes in large blocks have changed by this much.
pub fn count_large_blocks(change: isize) {
    IN_LARGE_BLOCKS.fetch_add(change, Relaxed);
    UNCLAIMED.set(UNCLAIMED.get() + change);
}

/// Adds this thread's latest blocks to the running statement's `share`, and fails if those were too many.
pub(crate) fn claim_large_blocks(share: &AtomicIsize) -> Result<()> {
    let change = UNCLAIMED.take();
    let own = share.fetch_add(change, Relaxed) + change;
    let most = limit().saturating_add(used() + OTHER_BLOCKS);
    if change > 0 && own > NOTABLE_SHARE && IN_LARGE_BLOCKS.load(Relaxed) as usize > most {
        return Err(exhausted(change as usize, own as usize));
    }
    Ok(())
}

fn exhausted(request: usize, in_use: usize) -> Error {
    error!(OUT_OF_MEMORY, "out of memory").detail(format!(
        "Failed on a request of {request} bytes, with {in_use} of the server's {} bytes for queries in use.",
        limit()
    ))
}

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

pub fn used() -> usize {
    USED.load(Relaxed)
}

/// The machine's memory, or the tightest limit of the control groups around this process.
pub fn machine_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit_of = |group| fs::read_to_string(Path::new(root).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(limit_of).min()
    });
    limits.fold(physical, usize::min)
}

/// A share of the budget, given back when dropped.
#[derive(Debug, Default)]
pub struct Reservation {
    bytes: usize,
}

impl Reservation {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let within_limit = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit());
        let granted = bytes == 0 || USED.fetch_update(Relaxed, Relaxed, within_limit).is_ok();
        if granted {
            self.bytes += bytes;
        }
        granted
    }

    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        if self.try_grow(bytes) { Ok(()) } else { Err(exhausted(bytes, used())) }
    }

    pub fn shrink(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        if bytes > 0 {
            self.bytes -= bytes;
            USED.fetch_sub(bytes, Relaxed);
        }
    }

    pub fn clear(&mut self) {
        self.shrink(self.bytes);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.clear();
    }
}
