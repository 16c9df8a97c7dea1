//! Numbers integer keys that lie close together by their places in an array, with no hashing or comparing.

use std::borrow::Cow;

use multiversion::multiversion;
use types::{Data, NO_ROW, Type, Vector};

const PAGE_BITS: u32 = 10;
const PAGE_SLOTS: usize = 1 << PAGE_BITS;
/// While few keys are known, slots may be this many times the rows seen, up to an array that the cache holds.
const SLOTS_FOR_EACH_ROW: usize = 256;
const SMALL_SLOTS: usize = 1 << 20;
/// A hash table would take about as much.
const SLOTS_FOR_EACH_KEY: usize = 16;

/// The array is made a page at a time, so keys may come in clusters that are far apart.
pub(crate) struct DenseTable {
    ty: Type,
    first_page: i64,
    /// Where each page's slots start. The first slots are never written, and stand for the pages that have none.
    pages: Vec<u32>,
    /// A key's number, or [`NO_ROW`].
    slots: Vec<u32>,
    null: u32,
    len: u32,
    rows_seen: usize,
}

impl DenseTable {
    /// `None` unless the keys are one column of integers.
    pub fn new(types: &[Type]) -> Option<Self> {
        let &[ty] = types else { return None };
        let form = Data::with_capacity(ty.physical(), 0);
        let suits = matches!(form, Data::I16(_) | Data::I32(_) | Data::I64(_) | Data::Decimal(..));
        (suits && types::order::compares_as_stored(ty)).then(|| Self {
            ty,
            first_page: 0,
            pages: Vec::new(),
            slots: Vec::new(),
            null: NO_ROW,
            len: 0,
            rows_seen: 0,
        })
    }

    pub fn memory(&self) -> usize {
        4 * (self.pages.len() + self.slots.len())
    }

    /// Each row's key number, and the rows that brought new keys. `None` if the keys are too sparse.
    pub fn insert(&mut self, keys: &Vector) -> Option<(Vec<u32>, Vec<u32>)> {
        let keys = types::order::comparable(self.ty, keys);
        let (values, nulls) = (widened(&keys), keys.nulls.as_deref().filter(|_| keys.has_nulls()));
        self.rows_seen += values.len();
        let (least, most) = match nulls {
            None => bounds(&values),
            Some(nulls) => bounds(
                &values.iter().zip(nulls).filter(|(_, null)| !**null).map(|(value, _)| *value).collect::<Vec<_>>(),
            ),
        };
        if least <= most {
            self.cover(least >> PAGE_BITS, most >> PAGE_BITS, values.len())?;
        }
        let (mut numbers, mut new_rows) = (vec![0; values.len()], vec![0; values.len() + 1]);
        let (known, mut len) = (self.len, self.len);
        for (row, (number, &value)) in numbers.iter_mut().zip(&*values).enumerate() {
            let slot = if nulls.is_some_and(|nulls| nulls[row]) { &mut self.null } else { self.slot(value) };
            // No branch: whether a key is new is hard to predict.
            let is_new = *slot == NO_ROW;
            *number = len.min(*slot);
            *slot = *number;
            new_rows[(len - known) as usize] = row as u32;
            len += u32::from(is_new);
        }
        self.len = len;
        new_rows.truncate((len - known) as usize);
        Some((numbers, new_rows))
    }

    #[inline(always)]
    fn slot(&mut self, key: i64) -> &mut u32 {
        let page = &mut self.pages[((key >> PAGE_BITS) - self.first_page) as usize];
        if *page == 0 {
            *page = self.slots.len() as u32;
            self.slots.resize(self.slots.len() + PAGE_SLOTS, NO_ROW);
        }
        &mut self.slots[*page as usize + key as usize % PAGE_SLOTS]
    }

    /// Makes room for `rows` keys on these pages, if that is cheap enough.
    fn cover(&mut self, first: i64, last: i64, rows: usize) -> Option<()> {
        let old = if self.pages.is_empty() {
            first..first
        } else {
            self.first_page..self.first_page + self.pages.len() as i64
        };
        let new = old.start.min(first)..old.end.max(last + 1);
        let span = new.end.abs_diff(new.start) as usize;
        let used = span.min(self.slots.len() / PAGE_SLOTS + rows.min(last.abs_diff(first) as usize + 1));
        let allowed =
            (SLOTS_FOR_EACH_ROW * self.rows_seen).min(SMALL_SLOTS).max(SLOTS_FOR_EACH_KEY * self.len as usize);
        if used * PAGE_SLOTS + span > allowed.min(u32::MAX as usize / 2) {
            return None;
        }
        self.slots.resize(self.slots.len().max(PAGE_SLOTS), NO_ROW);
        if new.start < old.start {
            self.pages.splice(0..0, std::iter::repeat_n(0, (old.start - new.start) as usize));
        }
        self.pages.resize(span, 0);
        self.first_page = new.start;
        Some(())
    }

    /// Each row's key number, or [`NO_ROW`].
    pub fn find(&self, keys: &Vector) -> Vec<u32> {
        let keys = types::order::comparable(self.ty, keys);
        let number = |&key: &i64| {
            let page = self.pages.get(((key >> PAGE_BITS) - self.first_page) as usize);
            page.map_or(NO_ROW, |&page| self.slots[page as usize + key as usize % PAGE_SLOTS])
        };
        let mut numbers: Vec<u32> = widened(&keys).iter().map(number).collect();
        numbers
            .iter_mut()
            .zip(keys.nulls.iter().flatten())
            .filter(|(_, null)| **null)
            .for_each(|(number, _)| *number = self.null);
        numbers
    }
}

fn widened(keys: &Vector) -> Cow<'_, [i64]> {
    super::integers(keys).unwrap_or_else(|| Cow::Borrowed(keys.values()))
}

#[multiversion(targets("x86_64+avx2"))]
fn bounds(values: &[i64]) -> (i64, i64) {
    let (mut least, mut most) = (i64::MAX, i64::MIN);
    for &value in values {
        (least, most) = (least.min(value), most.max(value));
    }
    (least, most)
}
