//! What a serializable transaction has read: whole tables, and ranges of index keys.
//!
//! Ranges are of keys and not of pages, so they do not depend on where entries lie, and nothing moves when a page
//! splits. When there are too many, or their keys are long, they are widened, which can only add conflicts.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use hashbrown::HashMap;
use smallvec::SmallVec;

/// For one index. Past this, neighbours are joined.
const MAX_RANGES: usize = 2048;
const MAX_KEY_BYTES: usize = 96;

type Key = SmallVec<[u8; 24]>;

#[derive(Default)]
pub(super) struct Reads {
    pub tables: HashMap<u32, TableReads>,
}

pub(super) enum TableReads {
    Whole,
    ByIndex(SmallVec<[(u32, Ranges); 1]>),
}

/// The first key that is not in a range.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    At(Key),
    Never,
}

/// By their first keys. No two touch.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<Key, End>);

impl Reads {
    pub fn add_table(&mut self, table: u32) {
        self.tables.insert(table, TableReads::Whole);
    }

    pub fn add_range(&mut self, table: u32, index: u32, low: Bound<&[u8]>, high: Bound<&[u8]>) {
        let TableReads::ByIndex(indexes) = self.tables.entry(table).or_insert(TableReads::ByIndex(SmallVec::new()))
        else {
            return;
        };
        let place = indexes.iter().position(|(known, _)| *known == index).unwrap_or_else(|| {
            indexes.push((index, Ranges::default()));
            indexes.len() - 1
        });
        indexes[place].1.add(low, high);
    }

    /// Roughly in proportion to its memory.
    pub fn weight(&self) -> usize {
        let of_table = |reads: &TableReads| match reads {
            TableReads::Whole => 1,
            TableReads::ByIndex(indexes) => indexes.iter().map(|(_, ranges)| ranges.0.len()).sum(),
        };
        self.tables.values().map(of_table).sum()
    }
}

impl End {
    /// Just after every key that starts with `prefix`.
    fn after(prefix: &[u8]) -> Self {
        let Some(last) = prefix.iter().rposition(|&byte| byte != u8::MAX) else { return Self::Never };
        let mut key = Key::from_slice(&prefix[..=last]);
        key[last] += 1;
        Self::At(key)
    }

    fn is_after(&self, key: &[u8]) -> bool {
        !matches!(self, Self::At(end) if end[..] <= *key)
    }

    fn reaches(&self, key: &[u8]) -> bool {
        !matches!(self, Self::At(end) if end[..] < *key)
    }
}

impl Ranges {
    /// A bound includes or excludes all the keys that start with it.
    fn add(&mut self, low: Bound<&[u8]>, high: Bound<&[u8]>) {
        let mut start = match low {
            Unbounded => Key::new(),
            Excluded(key) if key.len() <= MAX_KEY_BYTES => match End::after(key) {
                End::At(key) => key,
                End::Never => return,
            },
            Included(key) | Excluded(key) => Key::from_slice(&key[..key.len().min(MAX_KEY_BYTES)]),
        };
        let mut end = match high {
            Unbounded => End::Never,
            Excluded(key) if key.len() <= MAX_KEY_BYTES => End::At(key.into()),
            Included(key) | Excluded(key) => End::after(&key[..key.len().min(MAX_KEY_BYTES)]),
        };
        if !end.is_after(&start) {
            return;
        }
        if let Some((before, _)) = self.starting_by(&start).filter(|(_, its_end)| its_end.reaches(&start)) {
            start = before.clone();
        }
        while let Some(next) =
            self.0.range(start.clone()..).next().map(|(key, _)| key.clone()).filter(|key| end.reaches(key))
        {
            end = end.max(self.0.remove(&next).expect("it was just found"));
        }
        self.0.insert(start, end);
        if self.0.len() > MAX_RANGES {
            self.coarsen();
        }
    }

    fn coarsen(&mut self) {
        let mut ranges = std::mem::take(&mut self.0).into_iter();
        while let Some((start, end)) = ranges.next() {
            self.0.insert(start, ranges.next().map_or(end, |(_, next_end)| next_end));
        }
    }

    /// The last range that starts at or before the key.
    fn starting_by(&self, key: &[u8]) -> Option<(&Key, &End)> {
        self.0.range::<[u8], _>((Unbounded, Included(key))).next_back()
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.starting_by(key).is_some_and(|(_, end)| end.is_after(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_within(key: &[u8], low: Bound<&[u8]>, high: Bound<&[u8]>) -> bool {
        let passes = |bound: Bound<&[u8]>, side| match bound {
            Unbounded => true,
            Included(bound) => key.starts_with(bound) || key.cmp(bound) == side,
            Excluded(bound) => !key.starts_with(bound) && key.cmp(bound) == side,
        };
        passes(low, std::cmp::Ordering::Greater) && passes(high, std::cmp::Ordering::Less)
    }

    #[test]
    fn ranges_hold_exactly_the_keys_that_were_read() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let mut bytes = |len: usize| (0..len).map(|_| [0, 1, 2, 254, 255][random.usize(..5)]).collect::<Vec<u8>>();
            let mut bound = || match bytes(2)[..] {
                [0, 0] => Unbounded,
                [kind, len] if kind < 2 => Excluded(bytes(1 + usize::from(len % 3))),
                [_, len, ..] => Included(bytes(1 + usize::from(len % 3))),
                _ => unreachable!(),
            };
            let added: Vec<_> = (0..4).map(|_| (bound(), bound())).collect();
            let added: Vec<_> =
                added.iter().map(|(low, high)| [low, high].map(|it| it.as_ref().map(Vec::as_slice))).collect();
            let mut ranges = Ranges::default();
            added.iter().for_each(|&[low, high]| ranges.add(low, high));
            for key in (0..100).map(|_| bytes(3)) {
                assert_eq!(
                    ranges.contains(&key),
                    added.iter().any(|&[low, high]| is_within(&key, low, high)),
                    "{key:?}"
                );
            }
        }
    }

    #[test]
    fn many_ranges_are_joined_and_none_is_lost() {
        let key = |number: u32| [&(number * 7919 % 100_003 * 2).to_be_bytes()[..], &[b'x'; 200]].concat();
        let mut ranges = Ranges::default();
        (0..20_000).map(key).for_each(|key| ranges.add(Included(&key), Included(&key)));
        assert!(ranges.0.len() <= MAX_RANGES);
        assert!((0..20_000).all(|number| ranges.contains(&key(number))));
    }
}
