//! A set of integers that lie close together.

/// One bit for each integer from `min` to `min + span`, and then a clear one that stands for all others.
#[derive(Debug)]
pub struct Bitmap {
    min: i64,
    span: u64,
    words: Vec<u64>,
}

impl Bitmap {
    /// Fits the first-level cache, so it beats hashing however few bits are set.
    const SMALL_SPAN: u64 = 1 << 18;
    const MAX_BITS_FOR_EACH_MEMBER: u64 = 256;
    const MAX_SPAN: u64 = 1 << 28;

    /// `None` if `count` members from `min` to `max` are too sparse.
    pub fn new(min: i64, max: i64, count: usize, members: impl Iterator<Item = i64>) -> Option<Self> {
        let span = if count == 0 { 0 } else { max.abs_diff(min) };
        if span > (count as u64 * Self::MAX_BITS_FOR_EACH_MEMBER).clamp(Self::SMALL_SPAN, Self::MAX_SPAN) {
            return None;
        }
        let mut words = vec![0; (span as usize + 2).div_ceil(64)];
        members.map(|member| member.abs_diff(min)).for_each(|bit| words[bit as usize / 64] |= 1 << (bit % 64));
        Some(Self { min, span, words })
    }

    #[inline(always)]
    pub fn contains(&self, value: i64) -> bool {
        let bit = (value.wrapping_sub(self.min) as u64).min(self.span + 1);
        // SAFETY: `new` made room for bit `span + 1`.
        unsafe { self.words.get_unchecked(bit as usize / 64) >> (bit % 64) & 1 != 0 }
    }

    /// False only if no member lies from `low` to `high`, which are within the bitmap's range.
    pub fn may_intersect(&self, low: i64, high: i64) -> bool {
        const WORTH_LOOKING: usize = 1024;
        let word = |value: i64| value.abs_diff(self.min) as usize / 64;
        let words = &self.words[word(low)..=word(high)];
        words.len() > WORTH_LOOKING || words.iter().any(|&word| word != 0)
    }

    pub fn memory(&self) -> usize {
        size_of_val(&*self.words)
    }
}
