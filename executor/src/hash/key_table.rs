//! Numbers distinct keys from 0, in the order that they first come.

use runtime::prefetch_line;
use types::{NO_ROW, Physical, Vector};

use super::PackedKeys;

/// How many rows ahead a slot is prefetched.
const LOOK_AHEAD: usize = 16;
/// A table this small stays in the processor's cache.
const CACHED_BYTES: usize = 256 << 10;

/// Open addressing. A slot is the hash's upper half with the key's number plus one, and then the key's words.
pub(crate) struct KeyTable {
    slots: Vec<u64>,
    width: usize,
    /// There are 2^`bits` slots, chosen by the hash's top bits.
    bits: u32,
    len: usize,
    /// By key number, to tell long strings apart.
    strings: Vec<Vector>,
}

/// Runs `$body` with the width as a constant where it is small, so that comparing and copying keys are unrolled.
macro_rules! with_width {
    ($width:expr, $name:ident => $body:expr) => {
        match $width {
            1 => with_width!(@ $name = 1, $body),
            2 => with_width!(@ $name = 2, $body),
            3 => with_width!(@ $name = 3, $body),
            other => with_width!(@ $name = other, $body),
        }
    };
    (@ $name:ident = $value:expr, $body:expr) => {{
        let $name: usize = $value;
        $body
    }};
}

impl KeyTable {
    pub fn new(width: usize) -> Self {
        Self { slots: vec![0; (width + 1) << 4], width, bits: 4, len: 0, strings: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory(&self) -> usize {
        8 * self.slots.len() + self.strings.iter().map(Vector::memory).sum::<usize>()
    }

    /// Each row's key number, and the rows that brought new keys.
    pub fn insert(&mut self, keys: &PackedKeys) -> (Vec<u32>, Vec<u32>) {
        let mut numbers = vec![0; keys.hashes.len()];
        let mut new_rows = Vec::new();
        self.strings.resize_with(keys.strings.len(), || Vector::new(Physical::Bytes));
        let mut row = 0;
        while row < numbers.len() {
            self.reserve(self.len + 1);
            row =
                with_width!(self.width, width => self.insert_while_room(keys, width, row, &mut numbers, &mut new_rows));
        }
        self.strings.iter_mut().zip(&keys.strings).for_each(|(ours, theirs)| ours.append_rows(theirs, &new_rows));
        (numbers, new_rows)
    }

    #[inline(always)]
    fn insert_while_room(
        &mut self,
        keys: &PackedKeys,
        width: usize,
        start: usize,
        numbers: &mut [u32],
        new_rows: &mut Vec<u32>,
    ) -> usize {
        let (known, room) = (self.len - new_rows.len(), self.room());
        for (row, number) in numbers.iter_mut().enumerate().skip(start) {
            let same_strings = |number: usize| match number.checked_sub(known) {
                None => keys.same_strings(row, &self.strings, number),
                Some(new) => keys.same_strings(row, keys.strings.iter().map(|each| &**each), new_rows[new] as usize),
            };
            *number = match self.search(keys, width, row, same_strings) {
                Ok(number) => number,
                Err(_) if self.len == room => return row,
                Err(free) => {
                    self.len += 1;
                    self.slots[free] = keys.hashes[row] & !0xffff_ffff | self.len as u64;
                    self.slots[free + 1..][..width].copy_from_slice(&keys.words[row * width..][..width]);
                    new_rows.push(row as u32);
                    self.len as u32 - 1
                }
            };
        }
        numbers.len()
    }

    /// Each row's key number, or [`NO_ROW`].
    pub fn find(&self, keys: &PackedKeys) -> Vec<u32> {
        let mut numbers = vec![0; keys.hashes.len()];
        with_width!(self.width, width => for (row, number) in numbers.iter_mut().enumerate() {
            let same_strings = |number| keys.same_strings(row, &self.strings, number);
            *number = self.search(keys, width, row, same_strings).unwrap_or(NO_ROW);
        });
        numbers
    }

    /// The key's number, or else where its slot would start.
    #[inline(always)]
    fn search(
        &self,
        keys: &PackedKeys,
        width: usize,
        row: usize,
        same_strings: impl Fn(usize) -> bool,
    ) -> Result<u32, usize> {
        let place = |hash: u64| (hash >> (64 - self.bits)) as usize * (width + 1);
        if 8 * self.slots.len() > CACHED_BYTES
            && let Some(&hash) = keys.hashes.get(row + LOOK_AHEAD)
        {
            prefetch_line(&self.slots[place(hash)]);
        }
        let key = &keys.words[row * width..][..width];
        let mut at = place(keys.hashes[row]);
        loop {
            let slot = &self.slots[at..][..width + 1];
            let Some(number) = (slot[0] as u32).checked_sub(1) else { return Err(at) };
            let differing = slot[1..].iter().zip(key).fold(0, |bits, (ours, theirs)| bits | (ours ^ theirs));
            if differing == 0 && (!keys.has_long_strings || same_strings(number as usize)) {
                return Ok(number);
            }
            at += width + 1;
            if at == self.slots.len() {
                at = 0;
            }
        }
    }

    /// A small table is kept sparse, since a collision costs more there than the memory does.
    fn room(&self) -> usize {
        if self.bits <= 10 { 1 << (self.bits - 3) } else { 5 << (self.bits - 3) }
    }

    pub fn reserve(&mut self, keys: usize) {
        if keys <= self.room() {
            return;
        }
        while keys > self.room() {
            self.bits += 1;
        }
        // Slots are in the order of their hashes, so this reads and writes nearly in sequence.
        let stride = self.width + 1;
        let old = std::mem::replace(&mut self.slots, vec![0; stride << self.bits]);
        with_width!(self.width, width => for slot in old.chunks_exact(width + 1).filter(|slot| slot[0] != 0) {
            let mut at = (slot[0] >> (64 - self.bits)) as usize * stride;
            while self.slots[at] != 0 {
                at = if at + stride == self.slots.len() { 0 } else { at + stride };
            }
            self.slots[at..][..width + 1].copy_from_slice(slot);
        });
    }
}
