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

/// PostgreSQL's `wait_event_type` and `wait_event` for each, and what is awaited. The first is for an idle connection.
pub const EVENTS: [(&str, &str, &str); 12] = [
    ("Client", "ClientRead", "the client's next request"),
    ("Client", "ClientWrite", "the client to take rows"),
    ("IO", "DataFileRead", "a page to be read"),
    ("IO", "DataFileWrite", "a dirty page to be written, to make room"),
    ("IO", "WalWrite", "a commit to reach the disk"),
    ("LWLock", "WALWrite", "room in the log, which a slow disk or too small a max_wal_size denies"),
    ("IPC", "CheckpointDone", "a checkpoint to end"),
    ("Timeout", "PgSleep", "pg_sleep to end"),
    ("Lock", "relation", "a lock on a relation"),
    ("Lock", "transactionid", "a transaction that has locked or written a row"),
    ("Lock", "advisory", "an advisory lock"),
    ("Lock", "object", "a lock on a name, or on an object that is no relation"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    TempFiles,
    TempBytes,
    /// The rest are the progress of one long command.
    Rows,
    RowsExcluded,
    RowsSkipped,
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
        let wait = usize::from(self.wait.load(Relaxed));
        (wait > 0).then(|| (EVENTS[wait].0, EVENTS[wait].1))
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
