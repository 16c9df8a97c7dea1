//! Sorted runs of byte records, which spill past an allowance, and their merge. No record is a prefix of another.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use runtime::TempFile;
use runtime::memory::Reservation;
use types::Result;

pub const BLOCK_BYTES: usize = 64 << 10;
/// Runs are written and read once, in order, so the kernel's cache serves the rest about as fast.
const MOST_HELD_BYTES: usize = 64 << 20;
const MOST_RUNS_MERGED: usize = 128;

/// Sorted records, each after its 16-bit length, in blocks.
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
pub struct RunWriter {
    run: Run,
    block: Vec<u8>,
    allowance: usize,
    file: Option<Arc<TempFile>>,
}

impl RunWriter {
    pub fn new(allowance: usize) -> Self {
        Self { run: Run::default(), block: Vec::new(), allowance: allowance.min(MOST_HELD_BYTES), file: None }
    }

    /// `write` appends `length` bytes.
    #[inline]
    pub fn push(&mut self, length: usize, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if self.block.len() + 2 + length > BLOCK_BYTES {
            self.finish_block()?;
            self.block.reserve_exact(BLOCK_BYTES);
        }
        self.block.extend_from_slice(&(length as u16).to_le_bytes());
        write(&mut self.block);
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

    /// None if it has no records.
    pub fn finish_run(&mut self) -> Result<Option<Run>> {
        if !self.block.is_empty() {
            self.finish_block()?;
        }
        Ok(Some(std::mem::take(&mut self.run)).filter(|run| !run.blocks.is_empty()))
    }
}

/// A run's next record.
struct Reader {
    /// The record's first bytes, which settle nearly every comparison.
    head: u128,
    record: Range<usize>,
    block: Vec<u8>,
    rest: std::vec::IntoIter<Block>,
    _memory: Reservation,
}

impl Reader {
    /// False at the end of the run.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        let mut at = self.record.end;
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
        self.record = at + 2..at + 2 + length;
        // What follows a short record does no harm: two records differ within their own bytes.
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
        &self.block[self.record.clone()]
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

/// Gives every record of the runs, in order.
pub fn merge(mut runs: Vec<Run>, each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    while runs.len() > MOST_RUNS_MERGED {
        let mut writer = RunWriter::new(0);
        merge_once(runs.drain(..MOST_RUNS_MERGED).collect(), |record| {
            writer.push(record.len(), |out| out.extend_from_slice(record))
        })?;
        runs.extend(writer.finish_run()?);
    }
    merge_once(runs, each)
}

fn merge_once(runs: Vec<Run>, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut readers = BinaryHeap::new();
    for Run { blocks, memory } in runs {
        let mut reader = Reader { head: 0, record: 0..0, block: Vec::new(), rest: blocks.into_iter(), _memory: memory };
        if reader.advance()? {
            readers.push(Box::new(reader));
        }
    }
    while let Some(mut least) = readers.peek_mut() {
        each(least.bytes())?;
        if !least.advance()? {
            PeekMut::pop(least);
        }
    }
    Ok(())
}
