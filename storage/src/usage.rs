//! Counts of what is done with a relation, for monitoring.

use std::ops::{AddAssign, Index};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::pool::LazyArray;

const SHARDS: u32 = 240;

#[derive(Clone, Copy, Debug)]
pub enum Use {
    Scans,
    /// Rows that a sequential scan looked at, or an index's entries.
    Scanned,
    Fetched,
    Inserted,
    Updated,
    UpdatedInPlace,
    Deleted,
    Pins,
    Reads,
}

const USES: usize = Use::Reads as usize + 1;

#[derive(Default)]
#[repr(align(128))]
struct Shard([AtomicU64; USES]);

/// Each thread adds to a cache line of its own, with no atomic step. Two that share one may rarely lose a count.
#[derive(Default)]
pub struct Usage(LazyArray<Shard>);

#[derive(Clone, Copy, Debug, Default)]
pub struct Used([u64; USES]);

impl Usage {
    #[inline]
    pub fn add(&self, what: Use, more: usize) {
        let count = &self.0.get(runtime::status::thread_number() % SHARDS).0[what as usize];
        count.store(count.load(Relaxed) + more as u64, Relaxed);
    }

    pub fn total(&self) -> Used {
        Used(std::array::from_fn(|what| self.0.touched().map(|(_, shard)| shard.0[what].load(Relaxed)).sum()))
    }

    pub fn reset(&self) {
        self.0.touched().flat_map(|(_, shard)| &shard.0).for_each(|count| count.store(0, Relaxed));
    }
}

impl Used {
    /// Pins that needed no read.
    pub fn hits(&self) -> u64 {
        self[Use::Pins].saturating_sub(self[Use::Reads])
    }
}

impl Index<Use> for Used {
    type Output = u64;

    fn index(&self, what: Use) -> &u64 {
        &self.0[what as usize]
    }
}

impl AddAssign for Used {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}
