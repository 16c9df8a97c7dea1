//! The set of rows that a bitmap scan will read.

use storage::{PageNo, Tid};

const WORD: usize = u32::BITS as usize;

pub(crate) struct Matches {
    pub places: Places,
    /// Every visible row in it passes the conditions that it was gathered for.
    pub is_exact: bool,
}

pub(crate) enum Places {
    /// As [`Tid::to_u64`]. Ascending and distinct, but for a set that is still being added to.
    Rows(Vec<u64>),
    /// A bit for each page, from the lowest bit up.
    Pages(Vec<u32>),
    Everywhere,
}

fn page_of(row: u64) -> PageNo {
    Tid::from_u64(row).page
}

fn set(pages: &mut Vec<u32>, page: PageNo) {
    let word = page as usize / WORD;
    pages.resize(pages.len().max(word + 1), 0);
    pages[word] |= 1 << (page as usize % WORD);
}

fn has(pages: &[u32], page: PageNo) -> bool {
    pages.get(page as usize / WORD).is_some_and(|word| word >> (page as usize % WORD) & 1 == 1)
}

impl Matches {
    pub const NONE: Self = Self { places: Places::Rows(Vec::new()), is_exact: true };
    pub const ALL: Self = Self { places: Places::Everywhere, is_exact: false };

    pub fn of_pages(pages: impl IntoIterator<Item = PageNo>) -> Self {
        let mut bits = Vec::new();
        pages.into_iter().for_each(|page| set(&mut bits, page));
        Self { places: Places::Pages(bits), is_exact: false }
    }

    /// `None` unless it lists rows.
    pub fn count(&self) -> Option<usize> {
        if let Places::Rows(rows) = &self.places { Some(rows.len()) } else { None }
    }

    /// Past `most` rows it keeps only their pages. [`Self::settle`] must follow.
    pub fn add(&mut self, more: impl Iterator<Item = u64>, most: usize) {
        match &mut self.places {
            Places::Rows(rows) => {
                rows.extend(more);
                if rows.len() > most {
                    *self = Self::of_pages(rows.iter().copied().map(page_of));
                }
            }
            Places::Pages(pages) => more.for_each(|row| set(pages, page_of(row))),
            Places::Everywhere => {}
        }
    }

    /// [`Self::settle`] must follow.
    pub fn add_all(&mut self, mut other: Self, most: usize) {
        if self.count().is_some() && other.count().is_none() {
            std::mem::swap(self, &mut other);
        }
        self.is_exact &= other.is_exact;
        match (&mut self.places, other.places) {
            (_, Places::Rows(rows)) => self.add(rows.into_iter(), most),
            (Places::Pages(pages), Places::Pages(others)) => {
                pages.resize(pages.len().max(others.len()), 0);
                pages.iter_mut().zip(others).for_each(|(word, other)| *word |= other);
            }
            _ => *self = Self::ALL,
        }
    }

    #[must_use]
    pub fn settle(mut self) -> Self {
        if let Places::Rows(rows) = &mut self.places {
            // The stable sort merges the ascending runs that come from each key.
            rows.sort();
            rows.dedup();
        }
        self
    }

    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        let places = match (self.places, other.places) {
            (Places::Everywhere, places) | (places, Places::Everywhere) => places,
            (Places::Rows(mut rows), Places::Rows(others)) => {
                let mut others = others.into_iter().peekable();
                rows.retain(|&row| {
                    while others.next_if(|&other| other < row).is_some() {}
                    others.peek() == Some(&row)
                });
                Places::Rows(rows)
            }
            (Places::Rows(mut rows), Places::Pages(pages)) | (Places::Pages(pages), Places::Rows(mut rows)) => {
                rows.retain(|&row| has(&pages, page_of(row)));
                Places::Rows(rows)
            }
            (Places::Pages(pages), Places::Pages(others)) => {
                Places::Pages(pages.into_iter().zip(others).map(|(word, other)| word & other).collect())
            }
        };
        Self { places, is_exact: self.is_exact && other.is_exact }
    }

    /// The rows that are listed at least this many times among `rows`.
    pub fn repeated(mut rows: Vec<u64>, times: usize) -> Self {
        rows.sort();
        let often = rows.chunk_by(PartialEq::eq).filter(|same| same.len() >= times);
        Self { places: Places::Rows(often.map(|same| same[0]).collect()), is_exact: true }
    }
}
