//! The dead rows that a vacuum asks each index entry about.

use crate::{PageNo, Tid};

const WORD: usize = u64::BITS as usize;

/// A bitmap of slots for each page, as long as its highest slot needs.
#[derive(Default)]
pub struct TidSet {
    first_page: PageNo,
    /// For each page from the first on, where its words start.
    starts: Vec<u32>,
    words: Vec<u64>,
}

impl TidSet {
    /// TIDs must come in order.
    pub fn push(&mut self, tid: Tid) {
        if self.is_empty() {
            self.first_page = tid.page;
        }
        let (page, slot) = ((tid.page - self.first_page) as usize, usize::from(tid.slot));
        self.starts.resize(page + 1, self.words.len() as u32);
        let word = self.starts[page] as usize + slot / WORD;
        self.words.resize(word + 1, 0);
        self.words[word] |= 1 << (slot % WORD);
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn memory(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.words)
    }

    #[inline]
    pub fn contains(&self, tid: Tid) -> bool {
        let slot = usize::from(tid.slot);
        self.words_of(tid.page).get(slot / WORD).is_some_and(|word| word >> (slot % WORD) & 1 == 1)
    }

    /// Those that have any, in order.
    pub fn pages(&self) -> impl Iterator<Item = PageNo> {
        (self.first_page..).take(self.starts.len()).filter(|&page| !self.words_of(page).is_empty())
    }

    #[inline]
    fn words_of(&self, page: PageNo) -> &[u64] {
        match *self.starts.get(page.wrapping_sub(self.first_page) as usize..).unwrap_or_default() {
            [] => &[],
            [start] => &self.words[start as usize..],
            [start, end, ..] => &self.words[start as usize..end as usize],
        }
    }
}
