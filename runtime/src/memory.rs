//! The server-wide budget for queries' working memory.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use types::{Result, error};

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
static USED: AtomicUsize = AtomicUsize::new(0);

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
        if self.try_grow(bytes) {
            return Ok(());
        }
        Err(error!(OUT_OF_MEMORY, "out of memory").detail(format!(
            "Failed on a request of {bytes} bytes, with {} of the server's {} bytes for queries in use.",
            used(),
            limit()
        )))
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
