//! The entries of the indexes that are not B-trees, all of which are stored in one.
//!
//! | Method | Entries of a row |
//! |---|---|
//! | Hash | The hash of its key |
//! | GIN, GiST, SP-GiST, BRIN | For each column, the column's number and then its sort key or each key of its class |
//! | GiST with both kinds of column | Also [`JOINT`], the sort keys, and each key of the first column that has a class |
//!
//! The joint entries make `room = 5 AND during && …` one short search, which exclusion constraints need for every row.

use std::ops::Range;

use catalog::Index;
use functions::index::{self, Datum, IndexMethod};
use types::order::{KeyColumn, SortKeys};
use types::{Column, Result, SortOrder};

pub(crate) const JOINT: u8 = u8::MAX;
/// A class's keys are cut to this length.
pub(crate) const LONGEST_KEY: usize = 1000;

/// Like a sort key, it starts with a marker.
pub(crate) fn hashed(sort_key: &[u8]) -> [u8; 9] {
    let mut key = [SortKeys::VALUES_START; 9];
    key[1..].copy_from_slice(&xxhash_rust::xxh3::xxh3_64(sort_key).to_be_bytes());
    key
}

/// The column whose keys the joint entries have, if there are any.
pub(crate) fn joint_column(index: &Index) -> Option<usize> {
    let has_class = |position: &usize| index.search_class(*position).is_some();
    let positions = || 0..index.keys.len();
    (index.method == IndexMethod::Gist && !positions().all(|at| has_class(&at))).then(|| positions().find(has_class))?
}

/// Appends a class's key so that it keeps its order and, once a zero ends it, is a prefix of no other.
pub(crate) fn escape(key: &[u8], out: &mut Vec<u8>) {
    for &byte in &key[..key.len().min(LONGEST_KEY)] {
        if byte < 2 { out.extend([1, byte + 1]) } else { out.push(byte) }
    }
}

pub(crate) fn unescape(escaped: &[u8], out: &mut Vec<u8>) {
    let mut bytes = escaped.iter().copied().take_while(|&byte| byte != 0);
    while let Some(byte) = bytes.next() {
        out.push(if byte == 1 { bytes.next().map_or(0, |next| next - 1) } else { byte });
    }
}

/// One value's keys, escaped and ended.
#[derive(Default)]
struct ValueKeys {
    bytes: Vec<u8>,
    /// With their first bytes as a number, which settles most comparisons.
    keys: Vec<(u64, Range<usize>)>,
}

impl index::Keys for ValueKeys {
    fn add(&mut self, key: &[u8]) {
        let start = self.bytes.len();
        escape(key, &mut self.bytes);
        self.bytes.push(0);
        let mut head = [0; 8];
        head.iter_mut().zip(&self.bytes[start..]).for_each(|(byte, &from)| *byte = from);
        self.keys.push((u64::from_be_bytes(head), start..self.bytes.len()));
    }
}

impl ValueKeys {
    fn fill(&mut self, make: index::MakeKeys, value: Datum<'_>) -> Result<()> {
        self.bytes.clear();
        self.keys.clear();
        make(value, self)?;
        let whole = |(head, range): &(u64, Range<usize>)| (*head, &self.bytes[range.clone()]);
        self.keys.sort_unstable_by(|a, b| whole(a).cmp(&whole(b)));
        self.keys.dedup_by(|a, b| whole(a) == whole(b));
        Ok(())
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.iter().map(|(_, range)| &self.bytes[range.clone()])
    }
}

/// The entries for these values of the index's columns, and the row of each.
pub(crate) fn entries(index: &Index, values: &[Column], rows: usize) -> Result<(SortKeys, Vec<u32>)> {
    let column = |at: usize| KeyColumn { ty: index.keys[at].expr.ty, order: SortOrder::ASCENDING, vector: &values[at] };
    let (mut entries, mut owners, mut entry) = (SortKeys::default(), Vec::new(), Vec::new());
    let mut add = |row: usize, parts: &[&[u8]]| {
        entry.clear();
        parts.iter().for_each(|part| entry.extend_from_slice(part));
        entries.push(&entry);
        owners.push(row as u32);
    };
    let mut keys = ValueKeys::default();
    for (position, vector) in values.iter().enumerate() {
        let (number, present) = ([position as u8], (0..rows).filter(|&row| !vector.is_null(row)));
        let Some(class) = index.search_class(position) else {
            let sorted = SortKeys::encode(&[column(position)], rows);
            match index.method {
                IndexMethod::Hash => present.for_each(|row| add(row, &[&hashed(sorted.get(row))])),
                _ => (0..rows).for_each(|row| add(row, &[&number, sorted.get(row)])),
            }
            continue;
        };
        let joint = (joint_column(index) == Some(position)).then(|| {
            let ordered = (0..values.len()).filter(|&at| index.search_class(at).is_none());
            SortKeys::encode(&ordered.map(column).collect::<Vec<_>>(), rows)
        });
        for row in present {
            keys.fill(class.keys, Datum { ty: index.keys[position].expr.ty, vector, row })?;
            for key in keys.iter() {
                add(row, &[&number, key]);
                joint.iter().for_each(|ordered| add(row, &[&[JOINT], ordered.get(row), key]));
            }
            if row % 64 == 63 {
                runtime::check_interrupt()?;
            }
        }
    }
    Ok((entries, owners))
}
