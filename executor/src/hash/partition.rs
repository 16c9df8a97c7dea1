//! Dividing rows by their keys' hashes, so that each part can be worked on alone.

use types::{Batch, Result};

use crate::Budget;
use crate::rows::RowBuffer;
use crate::spool::{Keeper, Stored};

const BITS: u32 = 5;
pub(crate) const PARTITIONS: usize = 1 << BITS;
/// Rows or bytes that a partition gathers before they are put away.
const CHUNK_ROWS: usize = 1024;
const CHUNK_BYTES: usize = 128 << 10;

/// Each level of repartitioning uses other bits, and none uses the top ones, which choose a table's slot.
#[inline]
pub(crate) fn partition_of(hash: u64, level: u32) -> usize {
    ((hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(BITS * (level + 1))) as usize % PARTITIONS
}

pub(crate) struct Partitioner {
    level: u32,
    keeper: Keeper,
    filling: Vec<RowBuffer>,
    full: Vec<Vec<Stored>>,
}

impl Partitioner {
    /// Rows beyond `budget` go to disk.
    pub fn new(level: u32, budget: Budget) -> Self {
        let filling = (0..PARTITIONS).map(|_| RowBuffer::default()).collect();
        Self { level, keeper: Keeper::new(budget), filling, full: vec![Vec::new(); PARTITIONS] }
    }

    pub fn add(&mut self, batch: &Batch, hashes: &[u64], rows: impl Iterator<Item = u32>) -> Result<()> {
        let mut lists: [Vec<u32>; PARTITIONS] = Default::default();
        rows.for_each(|row| lists[partition_of(hashes[row as usize], self.level)].push(row));
        for ((rows, filling), full) in lists.iter().zip(&mut self.filling).zip(&mut self.full) {
            filling.append_rows(batch, rows);
            if filling.len() >= CHUNK_ROWS || filling.memory() >= CHUNK_BYTES {
                full.push(self.keeper.keep(filling.take())?);
            }
        }
        Ok(())
    }

    /// Each partition's batches, and what accounts for their memory.
    pub fn finish(mut self) -> Result<(Vec<Vec<Stored>>, Keeper)> {
        for (filling, full) in self.filling.iter_mut().zip(&mut self.full).filter(|(filling, _)| filling.len() > 0) {
            full.push(self.keeper.keep(filling.take())?);
        }
        Ok((self.full, self.keeper))
    }
}
