//! The keys of a hash join's build side, for the scan of its probe side to test.

use types::order::Bitmap;

#[derive(Debug)]
pub struct JoinFilter {
    min: i64,
    max: i64,
    members: Members,
}

#[derive(Debug)]
pub(crate) enum Members {
    Exact(Bitmap),
    Approximate(Bloom),
}

impl JoinFilter {
    pub fn new(keys: &[i64]) -> Self {
        Self::from_parts(&[keys])
    }

    pub fn from_parts(parts: &[&[i64]]) -> Self {
        let keys = || parts.iter().flat_map(|part| part.iter().copied());
        let count = parts.iter().map(|part| part.len()).sum();
        let (min, max) = keys().fold((i64::MAX, i64::MIN), |(min, max), key| (min.min(key), max.max(key)));
        let members = match Bitmap::new(min, max, count, keys()) {
            Some(bitmap) => Members::Exact(bitmap),
            None => Members::Approximate(Bloom::new(count, keys())),
        };
        Self { min, max, members }
    }

    #[inline]
    pub fn may_contain(&self, key: i64) -> bool {
        match &self.members {
            Members::Exact(bitmap) => bitmap.contains(key),
            Members::Approximate(bloom) => bloom.may_contain(key),
        }
    }

    /// Every key lies within it.
    pub fn span(&self) -> std::ops::RangeInclusive<i64> {
        self.min..=self.max
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.members, Members::Exact(_))
    }

    pub fn memory(&self) -> usize {
        match &self.members {
            Members::Exact(bitmap) => bitmap.memory(),
            Members::Approximate(bloom) => size_of_val(&*bloom.words),
        }
    }

    pub(crate) fn members(&self) -> &Members {
        &self.members
    }

    /// False only if no key lies from `low` to `high`.
    pub(crate) fn may_intersect(&self, low: i64, high: i64) -> bool {
        let (low, high) = (low.max(self.min), high.min(self.max));
        match &self.members {
            Members::Exact(bitmap) => low <= high && bitmap.may_intersect(low, high),
            Members::Approximate(_) => low <= high,
        }
    }
}

/// Each key sets three bits of one word, so a test is one load.
#[derive(Debug)]
pub(crate) struct Bloom {
    /// A power of two of them.
    words: Vec<u64>,
}

impl Bloom {
    const KEYS_FOR_EACH_WORD: usize = 4;

    fn new(count: usize, keys: impl Iterator<Item = i64>) -> Self {
        let words = (count / Self::KEYS_FOR_EACH_WORD).clamp(1 << 9, 1 << 22).next_power_of_two();
        let mut bloom = Self { words: vec![0; words] };
        for key in keys {
            let (word, bits) = bloom.place(key);
            bloom.words[word] |= bits;
        }
        bloom
    }

    #[inline(always)]
    fn place(&self, key: i64) -> (usize, u64) {
        let product = u128::from(key as u64) * 0x9e37_79b9_7f4a_7c15;
        let hash = product as u64 ^ (product >> 64) as u64;
        let bits = 1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63);
        ((hash >> 24) as usize & (self.words.len() - 1), bits)
    }

    #[inline(always)]
    pub fn may_contain(&self, key: i64) -> bool {
        let (word, bits) = self.place(key);
        self.words[word] & bits == bits
    }
}
