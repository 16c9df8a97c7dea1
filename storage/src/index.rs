//! The index access method: a set of (key, TID) entries.
//!
//! A key is bytes that sort as the indexed values do (see [`SortKeys`]), and none is a prefix of another. An index
//! knows nothing of types or of visibility: the table decides which of the TIDs a reader sees.

use std::ops::Bound;
use std::sync::Arc;

use types::Result;
use types::order::SortKeys;

pub use crate::btree::Sieve;
use crate::{IoStats, PageNo, Prefetcher, Tid};

/// Fewer entries of dead rows than this are not worth a write to the index.
pub const FEWEST_DEAD: usize = 32;

pub trait IndexAm: Send + Sync {
    /// A scan that finds nothing until it is given ranges.
    fn begin_scan(&self, prefetcher: &Arc<Prefetcher>, options: IndexScanOptions) -> Box<dyn IndexScan>;

    /// Fails, with an error that names the index, if the key is too large to be stored.
    fn check_key(&self, key: &[u8], index_name: &str) -> Result<()>;

    /// Adds an entry for each key. Returns the first row that `unique` refused, if any. The rows before that one are
    /// then in the index, and those after it may be.
    fn insert(
        &self,
        prefetcher: &Arc<Prefetcher>,
        keys: &SortKeys,
        tids: &[Tid],
        unique: Option<&mut dyn UniqueCheck>,
    ) -> Result<Option<usize>>;

    /// The rows that [`Self::insert`] would refuse now, in order. It changes nothing.
    fn probe(&self, prefetcher: &Arc<Prefetcher>, keys: &SortKeys, unique: &mut dyn UniqueCheck) -> Result<Vec<usize>>;

    /// Fills an index that is empty and that nobody else uses yet. `fillfactor` is a percentage.
    fn begin_build(&self, fillfactor: u8) -> Result<Box<dyn IndexBuild>>;

    /// Removes every entry whose TID is dead. `is_dead` runs under a latch, so it must not wait. The table may reuse
    /// those TIDs only once this has returned.
    fn sweep(&self, prefetcher: &Arc<Prefetcher>, is_dead: &dyn Fn(Tid) -> bool) -> Result<Swept>;
}

/// Whether every row of a table page is visible to everybody. It runs under a latch, so it must not wait.
pub type AllVisible = Arc<dyn Fn(PageNo) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct IndexScanOptions {
    /// Fill [`IndexBatch::keys`].
    pub keys: bool,
    /// Fill [`IndexBatch::all_visible`], for an index-only scan.
    pub all_visible: Option<AllVisible>,
    /// Never read an index page before it is needed.
    pub on_demand: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forward,
    Backward,
}

/// Holds no pin or latch between calls, and allocates nothing once its buffers have grown.
pub trait IndexScan: Send {
    /// Starts again, with no ranges. Going forward, ranges are read in the order that they are added, and each in the
    /// order of key and then TID. Going backward gives the exact reverse.
    fn rescan(&mut self, direction: Direction);

    /// Call between `rescan` and the first `next`. A bound includes or excludes all the keys that start with it.
    /// Ranges are numbered from 0, and may be empty, overlap, repeat and come in any order.
    fn add_range(&mut self, low: Bound<&[u8]>, high: Bound<&[u8]>);

    /// Of the range added last, only the keys that pass are returned, and stretches with none are not read.
    fn sift(&mut self, sieve: Arc<Sieve>);

    /// Until the next rescan, each range gives only its first entries.
    fn limit_ranges(&mut self, entries: usize);

    /// Starts reading where the first ranges begin, for a reader that has several scans to get going.
    fn foresee(&mut self) -> Result<()>;

    /// The next `wanted` entries, or fewer if there are no more.
    fn next(&mut self, wanted: usize) -> Result<&IndexBatch>;

    /// Keeps those of the ascending TIDs, as [`Tid::to_u64`] gives them, that have an entry with this key. It ends the
    /// reading of the ranges.
    fn keep_present(&mut self, key: &[u8], tids: &mut Vec<u64>) -> Result<()>;

    /// May remove the entries of these rows, which were returned since the rescan and are dead to every snapshot.
    fn discard(&mut self, _dead: Vec<Tid>) -> Result<()> {
        Ok(())
    }

    /// What `next` last returned.
    fn batch(&self) -> &IndexBatch;

    /// Turns round, so that the entry returned last comes next.
    fn reverse(&mut self);

    /// Totals over all rescans.
    fn stats(&self) -> IndexScanStats;
}

#[derive(Debug, Default)]
pub struct IndexBatch {
    pub tids: Vec<Tid>,
    /// For each TID, the number of its range.
    pub ranges: Vec<u32>,
    pub keys: SortKeys,
    pub all_visible: Vec<bool>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexScanStats {
    /// Descents to the start of a range.
    pub searches: u64,
    pub io: IoStats,
}

/// Tells an index which of its entries stand in the way of a new one.
pub trait UniqueCheck {
    /// How many leading bytes of this row's key must be unique, or `None` if the row is exempt, as one with a NULL is.
    fn unique_bytes(&self, row: usize, key: &[u8]) -> Option<usize>;

    /// Judges an entry that has the same key as `row`. No latch is held, so this may read the table and wait.
    fn judge(&mut self, row: usize, existing: Tid) -> Result<Verdict>;

    /// As [`crate::am::Table::dead_among`].
    fn dead_among(&self, _existing: &[Tid]) -> Vec<Tid> {
        Vec::new()
    }

    /// Whether judging this entry would wait for the disk. If so, [`Self::foresee`] is told of the entries to come.
    fn is_cold(&self, _existing: Tid) -> bool {
        false
    }

    fn foresee(&mut self, _prefetcher: &Arc<Prefetcher>, _existing: &[Tid]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The entry's row is gone, and stays so unless the inserter itself rolls back.
    Free,
    Taken,
    /// The judge has waited for another transaction, so the entries must be read again.
    Retry,
}

pub trait IndexBuild: Send {
    /// Entries come in the order of key and then TID. Returns whether the key is the same as the last one.
    fn push(&mut self, key: &[u8], tid: Tid) -> Result<bool>;

    /// Entries with one key. The TIDs are as [`Tid::to_u64`] gives them.
    fn push_all(&mut self, key: &[u8], tids: &[u64]) -> Result<()> {
        tids.iter().try_for_each(|&tid| self.push(key, Tid::from_u64(tid)).map(drop))
    }

    fn finish(self: Box<Self>) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swept {
    pub removed: u64,
    pub remaining: u64,
    /// Pages that are ready for reuse.
    pub free_pages: u64,
}
