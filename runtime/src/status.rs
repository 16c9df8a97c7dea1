//! What a connection is waiting for, and counts of its work, which others may look at.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use crate::interrupt::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Client = 1,
    Read,
    Frame,
    LogWrite,
    LogRoom,
    Checkpoint,
    Sleep,
    RelationLock,
    RowLock,
    AdvisoryLock,
    ObjectLock,
}

/// PostgreSQL's `wait_event_type` and `wait_event` for each.
const EVENTS: [(&str, &str); 11] = [
    ("Client", "ClientWrite"),
    ("IO", "DataFileRead"),
    ("IO", "DataFileWrite"),
    ("IO", "WalWrite"),
    ("LWLock", "WALWrite"),
    ("IPC", "CheckpointDone"),
    ("Timeout", "PgSleep"),
    ("Lock", "relation"),
    ("Lock", "transactionid"),
    ("Lock", "advisory"),
    ("Lock", "object"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    TempFiles,
    TempBytes,
    /// The rest are the progress of one long command.
    Rows,
    Bytes,
    Pages,
    PagesFreed,
    Sweeps,
}

#[derive(Default)]
pub struct Status {
    wait: AtomicU8,
    counts: [AtomicU64; Count::Sweeps as usize + 1],
}

impl Status {
    pub fn wait_event(&self) -> Option<(&'static str, &'static str)> {
        Some(EVENTS[usize::from(self.wait.load(Relaxed).checked_sub(1)?)])
    }

    pub fn get(&self, count: Count) -> u64 {
        self.counts[count as usize].load(Relaxed)
    }

    pub fn reset_progress(&self) {
        self.counts[Count::Rows as usize..].iter().for_each(|count| count.store(0, Relaxed));
    }
}

/// Shows `wait` for as long as `work` takes.
pub fn waiting<R>(wait: Wait, work: impl FnOnce() -> R) -> R {
    let show =
        |wait| Scope::with_current(|scope| _ = scope.map(|scope| scope.interrupt.status.wait.store(wait, Relaxed)));
    show(wait as u8);
    let result = work();
    show(0);
    result
}

pub fn count(count: Count, more: usize) {
    Scope::with_current(|scope| {
        scope.map(|scope| scope.interrupt.status.counts[count as usize].fetch_add(more as u64, Relaxed))
    });
}

/// A small number of this thread's own, for choosing among counters so that cores do not share them.
#[inline]
pub fn thread_number() -> u32 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: std::cell::Cell<u32> = const { std::cell::Cell::new(u32::MAX) });
    if NUMBER.get() == u32::MAX {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) as u32);
    }
    NUMBER.get()
}
