//! Turns rows with their keys into keys with their rows.
//!
//! Most keys of a search index repeat, so each is looked up in a hash table and only the distinct ones are sorted.

use std::hash::BuildHasher;

use catalog::Index;
use functions::index::{Datum, Keys};
use hashbrown::HashTable;
use types::order::{KeyColumn, SortKeys};
use types::{Column, Result, SortOrder};

use super::{JOINT, LONGEST_KEY, escape, joint_column};

/// A key this short fits in a tag, beside its column and its length.
const SHORT_KEY: usize = 6;
const LONG: u64 = 0xff << 48;

#[derive(Default)]
pub(crate) struct Inverter {
    table: HashTable<Known>,
    hasher: foldhash::fast::RandomState,
    /// The distinct keys as they were given, and as entries.
    given: SortKeys,
    entries: SortKeys,
    /// The numbers of each row's keys, one row after another.
    numbers: Vec<u32>,
    row_ends: Vec<u32>,
    scratch: Vec<u8>,
}

struct Known {
    /// The column, and then the key itself or its hash.
    tag: u64,
    number: u32,
    last_row: u32,
}

/// Takes one value's keys.
struct Value<'a> {
    inverter: &'a mut Inverter,
    column: u8,
    /// The sort keys that start the row's joint entries, if this column gives those.
    joint: Option<&'a [u8]>,
}

impl Keys for Value<'_> {
    #[inline]
    fn add(&mut self, key: &[u8]) {
        let key = &key[..key.len().min(LONGEST_KEY)];
        self.inverter.add(self.column, key, end_escaped);
        if let Some(ordered) = self.joint {
            let mut whole = ordered.to_vec();
            end_escaped(key, &mut whole);
            self.inverter.add(JOINT, &whole, verbatim);
        }
    }
}

fn end_escaped(key: &[u8], entry: &mut Vec<u8>) {
    escape(key, entry);
    entry.push(0);
}

fn verbatim(key: &[u8], entry: &mut Vec<u8>) {
    entry.extend_from_slice(key);
}

impl Inverter {
    /// Rows are numbered from 0, in the order in which they are added.
    pub fn add_rows(&mut self, index: &Index, values: &[Column], rows: usize) -> Result<()> {
        let column =
            |at: usize| KeyColumn { ty: index.keys[at].expr.ty, order: SortOrder::ASCENDING, vector: &values[at] };
        let (mut ordered, mut classed) = (Vec::new(), Vec::new());
        for position in 0..values.len() {
            match index.search_class(position) {
                Some(class) => classed.push((position, class)),
                None => ordered.push((position, SortKeys::encode(&[column(position)], rows))),
            }
        }
        let joint = joint_column(index).map(|position| {
            (position, SortKeys::encode(&ordered.iter().map(|(at, _)| column(*at)).collect::<Vec<_>>(), rows))
        });
        for row in 0..rows {
            ordered.iter().for_each(|(position, keys)| self.add(*position as u8, keys.get(row), verbatim));
            for &(position, class) in classed.iter().filter(|(position, _)| !values[*position].is_null(row)) {
                let joint = joint.as_ref().filter(|(at, _)| *at == position).map(|(_, keys)| keys.get(row));
                let value = Datum { ty: index.keys[position].expr.ty, vector: &values[position], row };
                (class.keys)(value, &mut Value { inverter: self, column: position as u8, joint })?;
            }
            self.row_ends.push(self.numbers.len() as u32);
            if row % 64 == 63 {
                runtime::check_interrupt()?;
            }
        }
        Ok(())
    }

    #[inline]
    fn add(&mut self, column: u8, key: &[u8], write: impl Fn(&[u8], &mut Vec<u8>)) {
        let Self { table, hasher, given, entries, numbers, row_ends, scratch } = self;
        let (row, is_short) = (row_ends.len() as u32, key.len() <= SHORT_KEY);
        let tag = u64::from(column) << 56
            | match is_short {
                true => (key.len() as u64) << 48 | key.iter().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
                false => LONG | hasher.hash_one(key) >> 16,
            };
        let hash = hasher.hash_one(tag);
        match table.find_mut(hash, |known| known.tag == tag && (is_short || given.get(known.number as usize) == key)) {
            Some(known) if known.last_row == row => {}
            Some(known) => {
                known.last_row = row;
                numbers.push(known.number);
            }
            None => {
                let number = given.len() as u32;
                table.insert_unique(hash, Known { tag, number, last_row: row }, |known| hasher.hash_one(known.tag));
                numbers.push(number);
                given.push(key);
                scratch.clear();
                scratch.push(column);
                write(key, scratch);
                entries.push(scratch);
            }
        }
    }

    pub fn distinct_keys(&self) -> usize {
        self.entries.len()
    }

    /// With what [`Self::drain`] will need.
    pub fn memory(&self) -> usize {
        let tables = 3 * self.table.len() * size_of::<Known>() + self.given.memory() + self.entries.memory();
        tables + 2 * size_of_val(&*self.numbers) + size_of_val(&*self.row_ends)
    }

    /// Gives each entry's key in order, with its rows in order, and forgets them.
    pub fn drain(&mut self, mut each: impl FnMut(&[u8], &[u32]) -> Result<()>) -> Result<()> {
        let (order, mut places) = (self.entries.sorted_rows(), vec![0u32; self.entries.len()]);
        self.numbers.iter().for_each(|&number| places[number as usize] += 1);
        let mut total = 0;
        for &number in &order {
            total += std::mem::replace(&mut places[number as usize], total);
        }
        let (mut rows, mut start) = (vec![0; self.numbers.len()], 0);
        for (&end, row) in self.row_ends.iter().zip(0..) {
            for &number in &self.numbers[start..end as usize] {
                let place = &mut places[number as usize];
                rows[*place as usize] = row;
                *place += 1;
            }
            start = end as usize;
        }
        start = 0;
        for number in order {
            let end = places[number as usize] as usize;
            each(self.entries.get(number as usize), &rows[start..end])?;
            start = end;
        }
        self.table.clear();
        self.given.clear();
        self.entries.clear();
        self.numbers.clear();
        self.row_ends.clear();
        Ok(())
    }
}
