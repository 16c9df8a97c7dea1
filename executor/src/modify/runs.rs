//! Sorted runs of byte records, which spill past an allowance, and their merge. No record is a prefix of another.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use runtime::TempFile;
use runtime::memory::Reservation;
use types::Result;

pub const BLOCK_BYTES: usize = 64 << 10;
/// Runs are written and read once, in order, so the kernel's cache serves the rest about as fast.
const MOST_HELD_BYTES: usize = 64 << 20;
const MOST_RUNS_MERGED: usize = 128;
/// How much is merged at a time.
const MERGED_BYTES: usize = 2 << 20;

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
    record: Range<usize>,
    block: Vec<u8>,
    rest: std::vec::IntoIter<Block>,
    _memory: Reservation,
}

/// The head of a run that has ended. It loses to every record, by its head or else by [`Reader::precedes`].
const ENDED: u128 = u128::MAX;

impl Reader {
    /// Returns the record's first bytes, which settle nearly every comparison.
    #[inline]
    fn advance(&mut self) -> Result<u128> {
        let mut at = self.record.end;
        if at == self.block.len() {
            at = 0;
            match self.rest.next() {
                None => {
                    self.record = 0..0;
                    return Ok(ENDED);
                }
                Some(Block::Held(block)) => self.block = block,
                Some(Block::Spilled(file, offset, length)) => {
                    self.block.resize(length, 0);
                    file.read_at(offset, &mut self.block)?;
                }
            }
        }
        self.record = record_at(&self.block, at);
        // What follows a short record does no harm: two records differ within their own bytes.
        let bytes = &self.block[self.record.start..];
        Ok(u128::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        })))
    }

    fn has_ended(&self) -> bool {
        self.record.end == 0
    }

    fn precedes(&self, other: &Self) -> bool {
        !self.has_ended() && (other.has_ended() || self.block[self.record.clone()] < other.block[other.record.clone()])
    }
}

#[inline]
fn record_at(block: &[u8], at: usize) -> Range<usize> {
    at + 2..at + 2 + usize::from(u16::from_le_bytes([block[at], block[at + 1]]))
}

/// A reader's head and its number.
type Player = (u128, usize);

/// A tree of losers: the next record takes one comparison for each level, and none of them needs a branch.
struct Tournament {
    readers: Vec<Reader>,
    /// The winner, and then each match's loser. Reader `n` is the leaf `readers.len() + n`.
    players: Vec<Player>,
}

impl Tournament {
    fn new(runs: Vec<Run>) -> Result<Self> {
        let reader = |Run { blocks, memory }| Reader {
            record: 0..0,
            block: Vec::new(),
            rest: blocks.into_iter(),
            _memory: memory,
        };
        let mut this = Self { players: vec![(ENDED, 0); runs.len()], readers: runs.into_iter().map(reader).collect() };
        this.players[0] = this.play(1)?;
        Ok(this)
    }

    /// The winner below `node`.
    fn play(&mut self, node: usize) -> Result<Player> {
        if let Some(number) = node.checked_sub(self.readers.len()) {
            return Ok((self.readers[number].advance()?, number));
        }
        let (left, right) = (self.play(2 * node)?, self.play(2 * node + 1)?);
        self.players[node] = left;
        Ok(self.challenge(node, right))
    }

    /// Leaves the loser at `node`, and returns the winner.
    #[inline]
    fn challenge(&mut self, node: usize, challenger: Player) -> Player {
        let holder = self.players[node];
        let holder_wins = match holder.0 == challenger.0 {
            true => self.readers[holder.1].precedes(&self.readers[challenger.1]),
            false => holder.0 < challenger.0,
        };
        self.players[node] = select_unpredictable(holder_wins, challenger, holder);
        select_unpredictable(holder_wins, holder, challenger)
    }

    /// Replaces `block` with the next records. It is empty after the last.
    fn fill(&mut self, block: &mut Vec<u8>) -> Result<()> {
        runtime::check_interrupt()?;
        block.clear();
        let mut winner = self.players[0];
        while block.len() < MERGED_BYTES && !self.readers[winner.1].has_ended() {
            let reader = &mut self.readers[winner.1];
            block.extend_from_slice(&reader.block[reader.record.start - 2..reader.record.end]);
            winner.0 = reader.advance()?;
            let mut node = (self.readers.len() + winner.1) / 2;
            while node > 0 {
                winner = self.challenge(node, winner);
                node /= 2;
            }
        }
        self.players[0] = winner;
        Ok(())
    }
}

/// Gives every record of the runs, in order. With several `workers`, another one merges ahead while `each` runs.
pub fn merge(mut runs: Vec<Run>, workers: usize, each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    while runs.len() > MOST_RUNS_MERGED {
        let mut writer = RunWriter::new(0);
        merge_once(runs.drain(..MOST_RUNS_MERGED).collect(), workers, |record| {
            writer.push(record.len(), |out| out.extend_from_slice(record))
        })?;
        runs.extend(writer.finish_run()?);
    }
    if runs.is_empty() { Ok(()) } else { merge_once(runs, workers, each) }
}

fn merge_once(runs: Vec<Run>, workers: usize, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut tournament, mut ready, mut next) = (Tournament::new(runs)?, Vec::new(), Vec::new());
    tournament.fill(&mut ready)?;
    while !ready.is_empty() {
        let mut give = || {
            let mut at = 0;
            while at < ready.len() {
                let record = record_at(&ready, at);
                at = record.end;
                each(&ready[record])?;
            }
            Ok(())
        };
        if workers > 1 && ready.len() >= MERGED_BYTES {
            runtime::parallel_beside(give, vec![(&mut tournament, &mut next)], |(from, block)| from.fill(block))?;
        } else {
            give()?;
            tournament.fill(&mut next)?;
        }
        std::mem::swap(&mut ready, &mut next);
    }
    Ok(())
}
