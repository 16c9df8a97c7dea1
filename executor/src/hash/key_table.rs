//! Numbers distinct keys from 0.
//!
//! A batch is looked up in steps, each a short loop whose cache misses overlap: slots by the hashes alone, then the
//! keys' words, then their long strings. The rare row whose hash matched another key's is searched for again.

use runtime::prefetch_line;
use types::{NO_ROW, Physical, Vector};

use super::PackedKeys;

/// How many rows ahead a slot is prefetched.
const LOOK_AHEAD: usize = 24;
/// A table this small stays in the processor's cache.
const CACHED_SLOTS: usize = 32 << 10;
const TAG: u64 = !0xffff_ffff;

pub(crate) struct KeyTable {
    /// Open addressing, by the hash's top bits. A slot is the hash's upper half, and the key's number plus one.
    slots: Vec<u64>,
    width: usize,
    /// By key number.
    words: Vec<u64>,
    strings: Vec<Vector>,
}

impl KeyTable {
    pub fn new(width: usize) -> Self {
        Self { slots: Vec::new(), width, words: Vec::new(), strings: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn memory(&self) -> usize {
        8 * (self.slots.len() + self.words.len()) + self.strings.iter().map(Vector::memory).sum::<usize>()
    }

    /// Like [`PackedKeys::strings`], by key number.
    pub fn strings(&self) -> &[Vector] {
        &self.strings
    }

    /// Keeps only the strings.
    pub fn stop_finding(&mut self) {
        (self.slots, self.words) = Default::default();
    }

    /// Each row's key number, and in the order of their numbers, the rows that brought new keys.
    pub fn insert(&mut self, keys: &PackedKeys) -> (Vec<u32>, Vec<u32>) {
        self.reserve(self.len() + keys.hashes.len());
        self.strings.resize_with(keys.strings.len(), || Vector::new(Physical::Bytes));
        let (mut numbers, mut new_rows, known) = (vec![0; keys.hashes.len()], Vec::new(), self.len() as u32);
        let slots = &mut self.slots[..];
        for (row, (number, &hash)) in numbers.iter_mut().zip(&keys.hashes).enumerate() {
            look_ahead(slots, keys, row);
            *number = search(slots, hash, |_| true).unwrap_or_else(|free| {
                new_rows.push(row as u32);
                let number = known + new_rows.len() as u32 - 1;
                slots[free] = hash & TAG | u64::from(number + 1);
                number
            });
        }
        self.keep(keys, &new_rows);
        for row in self.mistaken_rows(keys, &numbers) {
            numbers[row] = self.search_exactly(keys, row).unwrap_or_else(|free| {
                self.keep(keys, &[row as u32]);
                new_rows.push(row as u32);
                self.slots[free] = keys.hashes[row] & TAG | self.len() as u64;
                self.len() as u32 - 1
            });
        }
        (numbers, new_rows)
    }

    /// Each row's key number, or [`NO_ROW`].
    pub fn find(&self, keys: &PackedKeys) -> Vec<u32> {
        let mut numbers = vec![NO_ROW; keys.hashes.len()];
        if self.words.is_empty() {
            return numbers;
        }
        for (row, (number, &hash)) in numbers.iter_mut().zip(&keys.hashes).enumerate() {
            look_ahead(&self.slots, keys, row);
            *number = search(&self.slots, hash, |_| true).unwrap_or(NO_ROW);
        }
        for row in self.mistaken_rows(keys, &numbers) {
            numbers[row] = self.search_exactly(keys, row).unwrap_or(NO_ROW);
        }
        numbers
    }

    fn keep(&mut self, keys: &PackedKeys, rows: &[u32]) {
        self.words.reserve(rows.len() * self.width);
        rows.iter().for_each(|&row| self.words.extend(keys.row(row as usize).iter().copied()));
        self.strings.iter_mut().zip(&keys.strings).for_each(|(ours, theirs)| ours.append_rows(theirs, rows));
    }

    /// The rows whose number is that of a different key.
    fn mistaken_rows(&self, keys: &PackedKeys, numbers: &[u32]) -> Vec<usize> {
        #[inline(always)]
        fn by_words(ours: &[u64], theirs: &[u64], width: usize, numbers: &[u32]) -> Vec<usize> {
            let mut rows = Vec::new();
            for (row, (key, &number)) in theirs.chunks_exact(width).zip(numbers).enumerate() {
                let start = number as usize * width;
                let known = ours.get(start..start + width).unwrap_or(key);
                if known.iter().zip(key).fold(0, |bits, (known, word)| bits | (known ^ word)) != 0 {
                    rows.push(row);
                }
            }
            rows
        }
        // With a constant width the comparison is unrolled.
        let mut rows = match self.width {
            1 => by_words(&self.words, &keys.words, 1, numbers),
            2 => by_words(&self.words, &keys.words, 2, numbers),
            3 => by_words(&self.words, &keys.words, 3, numbers),
            width => by_words(&self.words, &keys.words, width, numbers),
        };
        for (known, column) in self.strings.iter().zip(&keys.strings).filter(|_| keys.has_long_strings) {
            let (known, values) = (known.strings(), column.strings());
            for (row, &number) in numbers.iter().enumerate() {
                if number != NO_ROW && !values.equals(row, known, number as usize) && !column.is_null(row) {
                    rows.push(row);
                }
            }
        }
        rows
    }

    fn search_exactly(&self, keys: &PackedKeys, row: usize) -> Result<u32, usize> {
        search(&self.slots, keys.hashes[row], |number| {
            self.words[number * self.width..][..self.width] == *keys.row(row)
                && keys.same_strings(row, &self.strings, number)
        })
    }

    pub fn reserve(&mut self, keys: usize) {
        if 8 * keys < 5 * self.slots.len() {
            return;
        }
        let count = (8 * keys / 5 + 1).next_power_of_two().max(2);
        // Slots are in the order of their hashes, so this reads and writes nearly in sequence.
        for slot in std::mem::replace(&mut self.slots, vec![0; count]).into_iter().filter(|&slot| slot != 0) {
            let free = search(&self.slots, slot, |_| false).unwrap_err();
            self.slots[free] = slot;
        }
    }
}

#[inline(always)]
fn home(slots: &[u64], hash: u64) -> usize {
    (((hash >> 32) * slots.len() as u64) >> 32) as usize
}

#[inline(always)]
fn look_ahead(slots: &[u64], keys: &PackedKeys, row: usize) {
    if let Some(&hash) = keys.hashes.get(row + LOOK_AHEAD).filter(|_| slots.len() > CACHED_SLOTS) {
        prefetch_line(slots.as_ptr().wrapping_add(home(slots, hash)));
    }
}

/// The number of the first key with this hash that `suits`, or else the free slot where the search ended.
#[inline(always)]
fn search(slots: &[u64], hash: u64, suits: impl Fn(usize) -> bool) -> Result<u32, usize> {
    let mut at = home(slots, hash);
    loop {
        let Some(number) = (slots[at] as u32).checked_sub(1) else { return Err(at) };
        if (slots[at] ^ hash) & TAG == 0 && suits(number as usize) {
            return Ok(number);
        }
        at = (at + 1) & (slots.len() - 1);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use types::{Strings, Type};

    use super::*;
    use crate::hash::KeyLayout;

    #[test]
    fn keys_whose_hashes_collide_keep_their_own_numbers() {
        let (mut rng, layout) = (fastrand::Rng::with_seed(1), KeyLayout::new(&[Type::TEXT], true));
        let (mut table, mut model) = (KeyTable::new(layout.width()), HashMap::new());
        for _ in 0..30 {
            let texts: Vec<_> =
                (0..100).map(|_| format!("{}{}", "x".repeat(rng.usize(..2) * 20), rng.u32(..400))).collect();
            let mut keys = layout.pack(&[Vector::from(texts.iter().collect::<Strings>()).into()], texts.len());
            keys.hashes.iter_mut().for_each(|hash| *hash &= 0xf << 60);
            keys.words.chunks_mut(2).for_each(|words| words[1] &= 3);
            let before: Vec<_> = texts.iter().map(|text| model.get(text).copied().unwrap_or(NO_ROW)).collect();
            assert_eq!(table.find(&keys), before);
            let (numbers, new_rows) = table.insert(&keys);
            for row in new_rows {
                assert_eq!(model.insert(texts[row as usize].clone(), model.len() as u32), None);
            }
            assert_eq!(numbers, texts.iter().map(|text| model[text]).collect::<Vec<_>>());
        }
    }
}
