//! Merging sorted runs.

use types::{Batch, Result, Strings};

use super::Sorter;
use super::sorter::Run;
use crate::rows::RowBuffer;
use crate::spool::Keeper;

struct Cursor {
    rest: Run,
    batch: Batch,
    row: usize,
}

impl Cursor {
    fn keys(&self) -> &Strings {
        self.batch.columns.last().expect("a run has keys").strings()
    }

    fn advance(&mut self) -> Result<bool> {
        let Some(stored) = self.rest.pop_front() else { return Ok(false) };
        (self.batch, self.row) = (stored.read()?, 0);
        Ok(true)
    }
}

/// Returns the rows of several sorters in key order, with the key as a last column.
#[derive(Default)]
pub(crate) struct Merger {
    cursors: Vec<Cursor>,
    _memory: Vec<Keeper>,
}

impl Merger {
    pub fn new(sorters: Vec<Sorter>) -> Result<Self> {
        let mut merger = Self::default();
        for mut sorter in sorters {
            sorter.end_run()?;
            for rest in sorter.runs {
                let mut cursor = Cursor { rest, batch: Batch::default(), row: 0 };
                if cursor.advance()? {
                    merger.cursors.push(cursor);
                }
            }
            merger._memory.push(sorter.keeper);
        }
        Ok(merger)
    }

    pub fn next(&mut self) -> Result<Option<Batch>> {
        runtime::check_interrupt()?;
        let (batch, exhausted) = match &self.cursors[..] {
            [] => return Ok(None),
            [only] => (only.batch.slice(only.row..only.batch.len), 0),
            _ => self.merge_until_a_batch_ends(),
        };
        if !self.cursors[exhausted].advance()? {
            self.cursors.remove(exhausted);
        }
        Ok(Some(batch))
    }

    fn merge_until_a_batch_ends(&mut self) -> (Batch, usize) {
        let keys: Vec<&Strings> = self.cursors.iter().map(Cursor::keys).collect();
        let mut rows: Vec<usize> = self.cursors.iter().map(|cursor| cursor.row).collect();
        let mut tournament = Tournament::new(keys.iter().zip(&rows).map(|(keys, &row)| keys.get(row)).collect());
        let mut picked: Vec<u32> = Vec::new();
        let exhausted = loop {
            let winner = tournament.winner();
            picked.push(winner as u32);
            rows[winner] += 1;
            if rows[winner] == keys[winner].len() {
                break winner;
            }
            tournament.replace_winner(keys[winner].get(rows[winner]));
        };
        let mut merged = RowBuffer::default();
        let mut next_place = Vec::with_capacity(rows.len());
        for (cursor, end) in self.cursors.iter_mut().zip(rows) {
            next_place.push(merged.len() as u32);
            merged.append_range(&cursor.batch, cursor.row..end);
            cursor.row = end;
        }
        for pick in &mut picked {
            let place = &mut next_place[*pick as usize];
            *pick = *place;
            *place += 1;
        }
        (merged.take().gather(&picked), exhausted)
    }
}

/// A tree of losers. The earlier run wins a tie.
struct Tournament<'a> {
    keys: Vec<&'a [u8]>,
    /// The first 16 bytes of each key, which settle most matches.
    heads: Vec<u128>,
    /// Node 0 holds the winner.
    losers: Vec<usize>,
}

impl<'a> Tournament<'a> {
    fn new(keys: Vec<&'a [u8]>) -> Self {
        let count = keys.len();
        let mut tree = Self { heads: keys.iter().map(|key| head(key)).collect(), keys, losers: vec![0; count] };
        let mut winners: Vec<usize> = (0..2 * count).map(|node| node.saturating_sub(count)).collect();
        for node in (1..count).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], tree.losers[node]) = if tree.beats(left, right) { (left, right) } else { (right, left) };
        }
        tree.losers[0] = winners[1];
        tree
    }

    #[inline]
    fn beats(&self, a: usize, b: usize) -> bool {
        if self.heads[a] == self.heads[b] {
            (self.keys[a], a) < (self.keys[b], b)
        } else {
            self.heads[a] < self.heads[b]
        }
    }

    fn winner(&self) -> usize {
        self.losers[0]
    }

    #[inline]
    fn replace_winner(&mut self, key: &'a [u8]) {
        let mut winner = self.winner();
        (self.keys[winner], self.heads[winner]) = (key, head(key));
        let mut node = (winner + self.keys.len()) / 2;
        while node > 0 {
            let rival = self.losers[node];
            (winner, self.losers[node]) = if self.beats(rival, winner) { (rival, winner) } else { (winner, rival) };
            node /= 2;
        }
        self.losers[0] = winner;
    }
}

#[inline]
fn head(key: &[u8]) -> u128 {
    let padded = || std::array::from_fn(|index| key.get(index).copied().unwrap_or(0));
    u128::from_be_bytes(key.first_chunk().copied().unwrap_or_else(padded))
}
