//! What the pool holds and has done, for `pg_buffercache` and `pg_stat_io`.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::slot::{DIRTY, Frame};
use super::{Evicted, Pool};
use crate::{FileId, PageNo};

/// A thread reports its pins this many at a time, so that they share no cache line.
const PINS_PER_REPORT: u32 = 256;

/// Since the server started.
#[derive(Clone, Copy, Debug, Default)]
pub struct IoTotals<T = u64> {
    /// Of cached pages, those that had just been read too.
    pub pins: T,
    pub reads: T,
    pub pages_read: T,
    pub writes: T,
    pub pages_written: T,
    pub pages_added: T,
    pub evictions: T,
    pub syncs: T,
}

/// A frame that holds a page.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub file: FileId,
    pub fork: u8,
    pub page: PageNo,
    pub is_dirty: bool,
    pub uses: u8,
    pub pins: u32,
}

impl IoTotals<AtomicU64> {
    #[inline]
    pub(super) fn count_pin(&self) {
        thread_local!(static PINS: Cell<u32> = const { Cell::new(0) });
        if PINS.replace(PINS.get().wrapping_add(1)) % PINS_PER_REPORT == PINS_PER_REPORT - 1 {
            self.pins.fetch_add(PINS_PER_REPORT.into(), Relaxed);
        }
    }
}

impl Pool {
    pub fn totals(&self) -> IoTotals {
        let IoTotals { pins, reads, pages_read, writes, pages_written, pages_added, evictions, syncs } = &self.totals;
        let [pins, reads, pages_read, writes, pages_written, pages_added, evictions, syncs] =
            [pins, reads, pages_read, writes, pages_written, pages_added, evictions, syncs]
                .map(|count| count.load(Relaxed));
        IoTotals { pins, reads, pages_read, writes, pages_written, pages_added, evictions, syncs }
    }

    /// Frames count from 1.
    pub fn buffer(&self, frame: Frame) -> Option<Buffer> {
        if frame == 0 || frame > self.supply.lock().touched {
            return None;
        }
        let (relation, page) = self.owners.get(frame).lock().clone()?;
        let state = relation.slot(page).load();
        (state.frame() == frame && !relation.is_dropped()).then(|| Buffer {
            file: relation.file(),
            fork: relation.fork(),
            page,
            is_dirty: state.has(DIRTY),
            uses: state.uses(),
            pins: state.pins(),
        })
    }

    /// Blocks the thread.
    pub fn evict_buffer(&self, frame: Frame) -> types::Result<Evicted> {
        let mut counts = Evicted::default();
        if let Some((relation, page)) = self.buffer(frame).and_then(|_| self.owners.get(frame).lock().clone()) {
            relation.evict_pages(page..page + 1, &mut counts)?;
        }
        Ok(counts)
    }
}
