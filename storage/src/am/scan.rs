//! Reading a table: in page order, or by the TIDs that an index gives.

use std::ops::AddAssign;
use std::sync::Arc;

use types::{Batch, Result};

use super::ScanKey;
use crate::{IoStats, Prefetcher, Snapshot, Tid};

/// All but `Stored` come as `I64` vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScanColumn {
    /// By position in [`super::Table::columns`].
    Stored(usize),
    /// This version's place, as [`Tid::to_u64`].
    Tid,
    /// The place that indexes know the row by. An index is built from these, under a fresh snapshot.
    RootTid,
    Xmin,
    Xmax,
    /// The whole [`crate::WriteId`] of which `Xmin` is part.
    Inserter,
    /// In a [`Fetch`], how many TIDs came before this row's since the last rescan.
    Position,
}

#[derive(Clone, Copy)]
pub struct ScanRequest<'a> {
    pub snapshot: &'a Snapshot,
    pub prefetcher: &'a Arc<Prefetcher>,
    /// Keys may use columns that are not among these.
    pub columns: &'a [ScanColumn],
    /// A row must pass all of them.
    pub keys: &'a [ScanKey],
}

/// Each page is read with probability `fraction`. One seed always picks the same pages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub fraction: f64,
    pub seed: u64,
}

/// Totals over all rescans.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanStats {
    /// Visible rows that failed a key, those on skipped pages too.
    pub rows_removed: u64,
    /// Pages that summaries answered for.
    pub pages_skipped: u64,
    pub io: IoStats,
}

impl AddAssign for ScanStats {
    fn add_assign(&mut self, other: Self) {
        self.rows_removed += other.rows_removed;
        self.pages_skipped += other.pages_skipped;
        self.io += other.io;
    }
}

/// Holds no pin between calls, and neither do its batches.
pub trait Scan: Send {
    /// About `wanted_rows` rows, and never none. It may run on to the end of a page, and further if there are no columns.
    fn next(&mut self, wanted_rows: usize) -> Result<Option<Batch>>;

    /// Starts again on the whole table, with only these keys.
    fn rescan(&mut self, snapshot: &Snapshot, keys: &[ScanKey]) -> Result<()>;

    /// Lets go of the snapshot, the keys and all queued work. Only a rescan may follow.
    fn release(&mut self) {}

    /// Applies to the pages not yet read.
    fn add_key(&mut self, key: ScanKey);

    /// Like [`Self::add_key`], for a key that implies the bound set before it, which may then be forgotten.
    fn set_bound(&mut self, key: ScanKey) {
        self.add_key(key);
    }

    /// Call before the first row. It lasts over rescans. A table without pages returns every row.
    fn set_sample(&mut self, _sample: Sample) {}

    /// Call before the first row. Until a rescan, only the pages whose bits are set need be read, lowest bit first.
    fn confine(&mut self, _pages: Arc<[u32]>) {}

    /// Hands the remaining pages to `parts` scans, which share them as they go, and ends this one.
    /// `None`, and no change, if too few remain for that to pay.
    fn split(&mut self, _parts: usize) -> Option<Vec<Box<dyn Scan>>> {
        None
    }

    fn stats(&self) -> ScanStats;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FetchMode {
    /// The TIDs come from an index, and stand for whichever version of the row is visible.
    /// Otherwise each names one version, and may be any number at all.
    pub from_index: bool,
    pub prefetch: bool,
}

/// Appends about as many TIDs as are asked for. Appending none says that there are no more for now.
pub type TidSource<'a> = dyn FnMut(&mut Vec<Tid>, usize) -> Result<()> + 'a;

/// Turns TIDs into the visible rows that pass the keys, in the same order. Holds no pin between calls.
pub trait Fetch: Send {
    /// Between one and `wanted_rows` rows. It draws on `source` as far ahead as the prefetcher wants, and keeps the
    /// surplus for the next call. `None` once all that was drawn is used and `source` gives no more; a later call asks
    /// it again.
    fn next(&mut self, wanted_rows: usize, source: &mut TidSource<'_>) -> Result<Option<Batch>>;

    /// Forgets the TIDs drawn and the limit.
    fn rescan(&mut self, snapshot: &Snapshot, keys: &[ScanKey]) -> Result<()>;

    /// Lets go of the snapshot, the keys and all queued work. Only a rescan may follow.
    fn release(&mut self);

    /// Says that probably only this many more rows will be asked for, which bounds reading ahead.
    fn set_limit(&mut self, rows: usize);

    /// Starts reading the pages of rows that are sure to be asked for, in this run or a later one.
    fn foresee(&mut self, tids: &[Tid]) -> Result<()>;

    /// TIDs from an index that no snapshot has a row for, if so many were met since the last call that the index
    /// should drop them.
    fn take_dead(&mut self) -> Vec<Tid>;

    fn stats(&self) -> ScanStats;
}
