//! A set of one page's slots, and the vector loops that narrow it.

use std::ops::Range;

use super::lane::Lane;
use super::page::MAX_SLOTS;

const WORDS: usize = MAX_SLOTS / 64;
/// With no more rows than this left among 64, testing only those beats testing all.
const FEW: u32 = 3;

#[derive(Clone, Copy)]
pub struct Mask {
    words: [u64; WORDS],
    used: usize,
}

impl Mask {
    #[inline]
    pub fn none(slots: usize) -> Self {
        Self { words: [0; _], used: slots.div_ceil(64) }
    }

    #[inline]
    pub fn all(slots: usize) -> Self {
        // A window on a table, since patching one word would stall whoever next copies the mask whole.
        static EDGES: [[u64; 2 * WORDS + 1]; 64] = {
            let (mut edges, mut place) = ([[0; _]; _], 0);
            while place < 64 * (WORDS + 1) {
                let (bit, word) = (place % 64, place / 64);
                edges[bit][word] = if word < WORDS { u64::MAX } else { (1 << bit) - 1 };
                place += 1;
            }
            edges
        };
        let words = *EDGES[slots % 64][WORDS - slots / 64..].first_chunk().expect("the table is twice as long");
        Self { words, used: slots.div_ceil(64) }
    }

    #[inline(always)]
    fn words(&self) -> &[u64] {
        &self.words[..self.used]
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words[..self.used]
    }

    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.words[slot / 64] |= 1 << (slot % 64);
    }

    #[inline]
    pub fn delete(&mut self, slot: usize) {
        self.words[slot / 64] &= !(1 << (slot % 64));
    }

    /// From the first slot to the last.
    pub fn span(&self) -> Option<Range<usize>> {
        let last = self.words().iter().rposition(|&word| word != 0)?;
        Some(self.iter().next()?..(last + 1) * 64 - self.words[last].leading_zeros() as usize)
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.words[slot / 64] >> (slot % 64) & 1 != 0
    }

    #[inline]
    pub fn clear(&mut self) {
        self.words = [0; _];
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.words().iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words().iter().all(|&word| word == 0)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.words_mut().iter_mut().zip(other.words).for_each(|(word, other)| *word |= other);
    }

    #[inline]
    pub fn remove(&mut self, other: &Self) {
        self.words_mut().iter_mut().zip(other.words).for_each(|(word, other)| *word &= !other);
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.words().iter().enumerate().flat_map(|(index, &word)| bits(word).map(move |bit| index * 64 + bit))
    }

    /// Lists the slots in `buffer`.
    #[inline(always)]
    pub fn list<'a>(&self, buffer: &'a mut [u16; MAX_SLOTS + 8]) -> &'a [u16] {
        let mut len = 0;
        for (index, &word) in self.words().iter().enumerate() {
            // Eight at a time, overshooting, so that the loop's exit is easy to predict.
            let (mut rest, mut at) = (word, len);
            while rest != 0 {
                for out in &mut buffer[at..at + 8] {
                    *out = (index * 64) as u16 + rest.trailing_zeros() as u16;
                    rest &= rest.wrapping_sub(1);
                }
                at += 8;
            }
            len += word.count_ones() as usize;
        }
        &buffer[..len]
    }

    /// The slots at which the mask changes between absent and present.
    #[inline(always)]
    fn edges(&self) -> impl Iterator<Item = u64> {
        let mut carry = 0;
        self.words().iter().chain(&[0]).map(move |&word| word ^ (word << 1 | std::mem::replace(&mut carry, word >> 63)))
    }

    #[inline(always)]
    pub fn count_runs(&self) -> usize {
        self.edges().map(|word| word.count_ones() as usize).sum::<usize>() / 2
    }

    /// Appends the runs of consecutive slots.
    #[inline(always)]
    pub fn runs(&self, out: &mut Vec<Range<usize>>) {
        let mut start = None;
        for (index, word) in self.edges().enumerate() {
            for edge in bits(word).map(|bit| index * 64 + bit) {
                match start.take() {
                    Some(start) => out.push(start..edge),
                    None => start = Some(edge),
                }
            }
        }
    }

    /// Calls `test` for the slots in the mask alone, in order.
    #[inline(always)]
    pub fn retain(&mut self, mut test: impl FnMut(usize) -> bool) {
        for (index, word) in self.words_mut().iter_mut().enumerate() {
            *word = retain_bits(*word, |bit| test(index * 64 + bit));
        }
    }

    /// Keeps the slots whose bit is `wanted`.
    #[inline]
    pub fn retain_flagged(&mut self, bitmap: &[u8], wanted: bool) {
        for (word, chunk) in self.words_mut().iter_mut().zip(bitmap.chunks(8)) {
            let flags = match chunk.first_chunk() {
                Some(&whole) => u64::from_le_bytes(whole),
                None => chunk.iter().rev().fold(0, |flags, &byte| flags << 8 | u64::from(byte)),
            };
            *word &= if wanted { flags } else { !flags };
        }
    }

    /// For a `test` that the compiler can turn into vector code. It also sees values that lie past the mask's.
    #[inline(always)]
    pub fn retain_lanes<T: Lane>(&mut self, values: &[u8], test: impl Fn(T) -> bool) {
        self.retain_pairs(values, values, |value: T, _| test(value));
    }

    /// Like [`Self::retain_lanes`], over two columns.
    #[inline(always)]
    pub fn retain_pairs<T: Lane>(&mut self, left: &[u8], right: &[u8], test: impl Fn(T, T) -> bool) {
        for (index, word) in self.words_mut().iter_mut().enumerate() {
            let block = index * 64 * T::WIDTH..(index + 1) * 64 * T::WIDTH;
            *word = match (left.get(block.clone()), right.get(block)) {
                (Some(left), Some(right)) if word.count_ones() > FEW => {
                    *word & pack_each(|lane| test(T::read(left, lane), T::read(right, lane)))
                }
                _ => retain_bits(*word, |bit| test(T::read(left, index * 64 + bit), T::read(right, index * 64 + bit))),
            };
        }
    }

    /// For a `test` that looks each value up in memory.
    #[inline(always)]
    pub fn retain_lookups<T: Lane>(&mut self, values: &[u8], test: impl Fn(T) -> bool) {
        for (index, word) in self.words_mut().iter_mut().enumerate() {
            *word = match values.get(index * 64 * T::WIDTH..(index + 1) * 64 * T::WIDTH) {
                Some(block) if word.count_ones() > 40 => *word & pack_each(|lane| test(T::read(block, lane))),
                _ => retain_bits(*word, |bit| test(T::read(values, index * 64 + bit))),
            };
        }
    }
}

/// The positions of the set bits.
#[inline(always)]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

#[inline(always)]
fn retain_bits(word: u64, mut test: impl FnMut(usize) -> bool) -> u64 {
    let mut kept = 0;
    for bit in bits(word) {
        kept |= u64::from(test(bit)) << bit;
    }
    kept
}

/// A bit for each of 64 lanes.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "an iterator may not be inlined into a function with target features")]
pub fn pack_each(test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0; 64];
    for lane in 0..64 {
        flags[lane] = if test(lane) { 0xff } else { 0 };
    }
    pack(&flags)
}

/// The top bit of each byte.
#[inline(always)]
fn pack(flags: &[u8; 64]) -> u64 {
    let mut packed = 0;
    #[cfg(target_arch = "x86_64")]
    for (index, chunk) in flags.as_chunks::<16>().0.iter().enumerate() {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
        // SAFETY: every x86-64 processor has SSE2, and the chunk has the 16 bytes that are loaded.
        packed |= (unsafe { _mm_movemask_epi8(_mm_loadu_si128(chunk.as_ptr().cast())) } as u64) << (16 * index);
    }
    #[cfg(not(target_arch = "x86_64"))]
    for (index, &chunk) in flags.as_chunks::<8>().0.iter().enumerate() {
        let tops = u64::from_le_bytes(chunk) & 0x8080_8080_8080_8080;
        packed |= tops.wrapping_mul(0x0002_0408_1020_4081) >> 56 << (8 * index);
    }
    packed
}
