//! Sorting index entries. Each worker makes sorted runs, spilling past its budget, and one merge reads them all.
//!
//! Entries carry no columns, and most fit in one 128-bit number, so they skip the machinery that sorts rows.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use runtime::TempFile;
use runtime::memory::Reservation;
use storage::Tid;
use types::Result;
use types::order::SortKeys;

const BLOCK_BYTES: usize = 64 << 10;
/// Runs are written and read once, in order, so the kernel's cache serves the rest about as fast.
const MOST_HELD_BYTES: usize = 64 << 20;
const MOST_RUNS_MERGED: usize = 128;
/// Bounds the time that one sort takes without noticing a cancellation.
const MOST_ENTRIES_SORTED: usize = 1 << 20;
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
}

/// Sorted entries, each after its 16-bit length, in blocks.
#[derive(Default)]
pub struct Run {
    blocks: Vec<Block>,
    memory: Reservation,
}

enum Block {
    Held(Vec<u8>),
    Spilled(Arc<TempFile>, u64, usize),
}

/// Keeps blocks in memory while they fit in its allowance.
struct RunWriter {
    run: Run,
    block: Vec<u8>,
    allowance: usize,
    file: Option<Arc<TempFile>>,
}

impl RunWriter {
    fn new(allowance: usize) -> Self {
        Self { run: Run::default(), block: Vec::new(), allowance, file: None }
    }

    #[inline]
    fn push(&mut self, entry: Entry<'_>) -> Result<()> {
        let length = entry.key.len() + TRAILER;
        if self.block.len() + 2 + length > BLOCK_BYTES {
            self.finish_block()?;
            self.block.reserve_exact(BLOCK_BYTES);
        }
        self.block.extend_from_slice(&(length as u16).to_le_bytes());
        entry.encode(&mut self.block);
        Ok(())
    }

    fn finish_block(&mut self) -> Result<()> {
        let size = self.block.capacity();
        if size <= self.allowance && self.run.memory.try_grow(size) {
            self.allowance -= size;
            self.run.blocks.push(Block::Held(std::mem::take(&mut self.block)));
        } else {
            let file = match &self.file {
                Some(file) => file,
                None => self.file.insert(Arc::new(TempFile::new()?)),
            };
            self.run.blocks.push(Block::Spilled(file.clone(), file.append(&self.block)?, self.block.len()));
            self.block.clear();
        }
        runtime::check_interrupt()
    }

    fn finish_run(&mut self) -> Result<Run> {
        if !self.block.is_empty() {
            self.finish_block()?;
        }
        Ok(std::mem::take(&mut self.run))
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
            writer: RunWriter::new((budget / 2).min(MOST_HELD_BYTES)),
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
        if bytes > self.unsorted_limit || count >= MOST_ENTRIES_SORTED || !self.memory.try_grow(growth) {
            self.make_runs()?;
        }
        Ok(())
    }

    fn make_runs(&mut self) -> Result<()> {
        self.short.sort_unstable();
        for packed in self.short.drain(..) {
            let length = usize::from(packed as u8 >> 1);
            self.writer.push(Entry::from_parts(&packed.to_be_bytes()[..length], packed as u64))?;
        }
        self.runs.push(self.writer.finish_run()?);
        for row in self.long.sorted_rows() {
            self.writer.push(Entry::decode(self.long.get(row as usize)))?;
        }
        self.long.clear();
        self.runs.push(self.writer.finish_run()?);
        self.runs.retain(|run| !run.blocks.is_empty());
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Run>> {
        self.make_runs()?;
        Ok(self.runs)
    }
}

/// A run's next entry.
struct Reader {
    /// The entry's first bytes, which settle nearly every comparison.
    head: u128,
    entry: Range<usize>,
    block: Vec<u8>,
    rest: std::vec::IntoIter<Block>,
    _memory: Reservation,
}

impl Reader {
    /// False at the end of the run.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        let mut at = self.entry.end;
        if at == self.block.len() {
            at = 0;
            runtime::check_interrupt()?;
            match self.rest.next() {
                None => return Ok(false),
                Some(Block::Held(block)) => self.block = block,
                Some(Block::Spilled(file, offset, length)) => {
                    self.block.resize(length, 0);
                    file.read_at(offset, &mut self.block)?;
                }
            }
        }
        let length = usize::from(u16::from_le_bytes([self.block[at], self.block[at + 1]]));
        self.entry = at + 2..at + 2 + length;
        // What follows a short entry does no harm: two entries differ within their own bytes.
        let bytes = &self.block[at + 2..];
        self.head = u128::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        }));
        Ok(true)
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        &self.block[self.entry.clone()]
    }
}

/// Reversed, so that a heap gives the least first.
impl Ord for Reader {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.head.cmp(&self.head).then_with(|| other.bytes().cmp(self.bytes()))
    }
}

impl PartialOrd for Reader {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Reader {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Reader {}

/// Gives every entry of the runs, in the order of key and then TID.
pub fn merge(mut runs: Vec<Run>, each: impl FnMut(Entry<'_>) -> Result<()>) -> Result<()> {
    while runs.len() > MOST_RUNS_MERGED {
        let mut writer = RunWriter::new(0);
        merge_once(runs.drain(..MOST_RUNS_MERGED).collect(), |entry| writer.push(entry))?;
        runs.push(writer.finish_run()?);
    }
    merge_once(runs, each)
}

fn merge_once(runs: Vec<Run>, mut each: impl FnMut(Entry<'_>) -> Result<()>) -> Result<()> {
    let mut readers = BinaryHeap::new();
    for Run { blocks, memory } in runs {
        let mut reader = Reader { head: 0, entry: 0..0, block: Vec::new(), rest: blocks.into_iter(), _memory: memory };
        if reader.advance()? {
            readers.push(Box::new(reader));
        }
    }
    while let Some(mut least) = readers.peek_mut() {
        each(Entry::decode(least.bytes()))?;
        if !least.advance()? {
            PeekMut::pop(least);
        }
    }
    Ok(())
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
        merge(runs, |entry| {
            found.push((entry.key.to_vec(), entry.tid, entry.has_null));
            Ok(())
        })
        .unwrap();
        expected.sort();
        assert!(found == expected);
    }
}
