//! Sorting index entries. Each worker makes sorted runs, spilling past its budget, and one merge reads them all.
//!
//! Entries carry no columns, and most fit in one 128-bit number, so they skip the machinery that sorts rows.

use runtime::memory::Reservation;
use storage::Tid;
use types::Result;
use types::order::SortKeys;

use super::runs::{self, BLOCK_BYTES, Run, RunWriter};

/// Bounds the time that one sort takes without noticing a cancellation.
const MOST_ENTRIES_SORTED: usize = 1 << 20;
/// The first runs are small enough to be sorted within the processor's cache. Later ones grow, so that they stay few.
const FIRST_RUN_BYTES: usize = 8 << 20;
/// The longest key that is packed into a number, along with its TID and its length.
const SHORT_KEY: usize = 9;
/// After a key come its TID, most significant byte first, and a byte that says whether it has a NULL.
const TRAILER: usize = 7;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub tid: Tid,
    pub has_null: bool,
}

impl<'a> Entry<'a> {
    #[inline]
    fn trailer(&self) -> u64 {
        self.tid.to_u64() << 8 | u64::from(self.has_null)
    }

    #[inline]
    fn from_parts(key: &'a [u8], trailer: u64) -> Self {
        Self { key, tid: Tid::from_u64(trailer >> 8 & (u64::MAX >> 16)), has_null: trailer & 1 == 1 }
    }

    #[inline]
    fn decode(bytes: &'a [u8]) -> Self {
        // No key is empty, so there are eight bytes to read.
        let trailer = u64::from_be_bytes(*bytes.last_chunk().expect("an entry has a key and a trailer"));
        Self::from_parts(&bytes[..bytes.len() - TRAILER], trailer)
    }

    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.key);
        out.extend_from_slice(&self.trailer().to_be_bytes()[1..]);
    }

    #[inline]
    fn write(&self, writer: &mut RunWriter) -> Result<()> {
        writer.push(self.key.len() + TRAILER, |out| self.encode(out))
    }
}

pub struct EntrySorter {
    short: Vec<u128>,
    long: SortKeys,
    scratch: Vec<u8>,
    /// Of the budget, half is for unsorted entries and half for runs.
    unsorted_limit: usize,
    memory: Reservation,
    writer: RunWriter,
    runs: Vec<Run>,
}

impl EntrySorter {
    pub fn new(budget: usize) -> Self {
        Self {
            short: Vec::new(),
            long: SortKeys::default(),
            scratch: Vec::new(),
            unsorted_limit: (budget / 2).max(8 * BLOCK_BYTES),
            memory: Reservation::new(),
            writer: RunWriter::new(budget / 2),
            runs: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry<'_>) {
        if entry.key.len() <= SHORT_KEY {
            let key = entry.key.iter().fold(0, |key, &byte| key << 8 | u128::from(byte));
            let last = entry.trailer() | (entry.key.len() as u64) << 1;
            self.short.push(key << (8 * (16 - entry.key.len())) | u128::from(last));
        } else {
            self.scratch.clear();
            entry.encode(&mut self.scratch);
            self.long.push(&self.scratch);
        }
    }

    /// Call after each batch of entries.
    pub fn keep_within_budget(&mut self) -> Result<()> {
        let count = self.short.len() + self.long.len();
        let bytes = count * size_of::<u128>() + self.long.memory();
        let growth = bytes.saturating_sub(self.memory.bytes());
        let limit = self.unsorted_limit.min(FIRST_RUN_BYTES * (1 + self.runs.len() / 16));
        if bytes > limit || count >= MOST_ENTRIES_SORTED || !self.memory.try_grow(growth) {
            self.make_runs()?;
        }
        Ok(())
    }

    fn make_runs(&mut self) -> Result<()> {
        self.short.sort_unstable();
        for packed in self.short.drain(..) {
            let length = usize::from(packed as u8 >> 1);
            Entry::from_parts(&packed.to_be_bytes()[..length], packed as u64).write(&mut self.writer)?;
        }
        self.runs.extend(self.writer.finish_run()?);
        for row in self.long.sorted_rows() {
            Entry::decode(self.long.get(row as usize)).write(&mut self.writer)?;
        }
        self.long.clear();
        self.runs.extend(self.writer.finish_run()?);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Run>> {
        self.make_runs()?;
        Ok(self.runs)
    }
}

/// Gives every entry of the runs, in the order of key and then TID.
pub fn merge(runs: Vec<Run>, workers: usize, mut each: impl FnMut(Entry<'_>) -> Result<()>) -> Result<()> {
    runs::merge(runs, workers, |record| each(Entry::decode(record)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_keys_come_out_sorted_through_many_spilled_runs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut expected = Vec::new();
        let mut runs = Vec::new();
        for worker in 0..100 {
            let mut sorter = EntrySorter::new(if worker % 2 == 0 { 0 } else { 1 << 20 });
            for _ in 0..if worker == 0 { 30_000 } else { 100 } {
                let key: Vec<u8> = (0..rng.usize(..24)).map(|_| rng.u8(1..3)).chain([0]).collect();
                let (tid, has_null) = (Tid::from_u64(rng.u64(..1 << 48)), rng.bool());
                sorter.push(Entry { key: &key, tid, has_null });
                sorter.keep_within_budget().unwrap();
                expected.push((key, tid, has_null));
            }
            runs.extend(sorter.finish().unwrap());
        }
        let mut found = Vec::new();
        merge(runs, 2, |entry| {
            found.push((entry.key.to_vec(), entry.tid, entry.has_null));
            Ok(())
        })
        .unwrap();
        expected.sort();
        assert!(found == expected);
    }
}
