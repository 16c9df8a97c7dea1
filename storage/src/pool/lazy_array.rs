//! An array indexed by `u32` whose elements never move.

use std::sync::OnceLock;

const FIRST_CHUNK_BITS: u32 = 4;

/// Each chunk is twice the size of the one before, and is allocated when first touched. A lookup is one bit scan and
/// one load, with no atomic write.
pub(crate) struct LazyArray<T> {
    chunks: [OnceLock<Box<[T]>>; (u32::BITS + 1 - FIRST_CHUNK_BITS) as usize],
}

impl<T> Default for LazyArray<T> {
    fn default() -> Self {
        Self { chunks: std::array::from_fn(|_| OnceLock::new()) }
    }
}

impl<T: Default> LazyArray<T> {
    #[inline]
    pub fn get(&self, index: u32) -> &T {
        let shifted = u64::from(index) + (1 << FIRST_CHUNK_BITS);
        let bits = shifted.ilog2();
        let chunk = self.chunks[(bits - FIRST_CHUNK_BITS) as usize]
            .get_or_init(|| std::iter::repeat_with(T::default).take(1 << bits).collect());
        &chunk[(shifted - (1 << bits)) as usize]
    }

    /// The elements of the chunks that have been touched, in order.
    pub fn touched(&self) -> impl Iterator<Item = (u32, &T)> {
        self.chunks.iter().filter_map(OnceLock::get).flat_map(|chunk| {
            let first = (chunk.len() - (1 << FIRST_CHUNK_BITS)) as u32;
            (first..=u32::MAX).zip(chunk.iter())
        })
    }
}
