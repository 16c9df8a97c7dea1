//! The entries of the indexes that are not B-trees, all of which are stored in one.
//!
//! | Method | Entries of a row |
//! |---|---|
//! | Hash | The hash of its key |
//! | GIN, GiST, SP-GiST, BRIN | For each column, the column's number and then its sort key or each key of its class |
//! | GiST with both kinds of column | Also [`JOINT`], the sort keys, and each key of the first column that has a class |
//!
//! The joint entries make `room = 5 AND during && …` one short search, which exclusion constraints need for every row.

mod inverter;

use catalog::Index;
use functions::index::IndexMethod;
use types::order::{KeyColumn, SortKeys};
use types::{Column, Result, SortOrder};

pub(crate) use inverter::Inverter;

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
    let key = &key[..key.len().min(LONGEST_KEY)];
    let mut end = out.len();
    out.resize(end + 2 * key.len(), 0);
    // With no branch, since the small bytes of numbers come at random.
    for &byte in key {
        out[end..end + 2].copy_from_slice(&[byte.max(1), byte.wrapping_add(1)]);
        end += 1 + usize::from(byte < 2);
    }
    out.truncate(end);
}

pub(crate) fn unescape(escaped: &[u8], out: &mut Vec<u8>) {
    let mut bytes = escaped.iter().copied().take_while(|&byte| byte != 0);
    while let Some(byte) = bytes.next() {
        out.push(if byte == 1 { bytes.next().map_or(0, |next| next - 1) } else { byte });
    }
}

/// Whether its entries come from an [`Inverter`].
pub(crate) fn is_inverted(index: &Index) -> bool {
    matches!(index.method, IndexMethod::Gin | IndexMethod::Gist | IndexMethod::SpGist)
}

/// The entries for these values of the index's columns, and the row of each.
pub(crate) fn entries(index: &Index, values: &[Column], rows: usize) -> Result<(SortKeys, Vec<u32>)> {
    let (mut entries, mut owners) = (SortKeys::default(), Vec::new());
    let mut add = |row: u32, entry: &[u8]| {
        entries.push(entry);
        owners.push(row);
    };
    if is_inverted(index) {
        let mut inverter = Inverter::default();
        inverter.add_rows(index, values, rows)?;
        inverter.drain(|entry, rows| {
            rows.iter().for_each(|&row| add(row, entry));
            Ok(())
        })?;
        return Ok((entries, owners));
    }
    let mut entry = Vec::new();
    for (position, vector) in values.iter().enumerate() {
        let column = KeyColumn { ty: index.keys[position].expr.ty, order: SortOrder::ASCENDING, vector };
        for (key, row) in SortKeys::encode(&[column], rows).iter().zip(0..) {
            if index.method == IndexMethod::Brin {
                entry.clear();
                entry.push(position as u8);
                entry.extend_from_slice(key);
                add(row, &entry);
            } else if !vector.is_null(row as usize) {
                add(row, &hashed(key));
            }
        }
    }
    Ok((entries, owners))
}
