//! The hash of hash partitioning. It is PostgreSQL's, bit for bit, because a dump names the partition of each row.

use types::hash::hash_column;
use types::{Batch, Type};

pub const SEED: u64 = 0x7a5b_2236_7996_dcfd;

/// For each row of a key's [inputs](super::PartitionKey::inputs). NULLs are left out.
pub fn hash_rows(types: &[Type], has_classes: &[bool], keys: &Batch) -> Vec<u64> {
    let (mut hashes, mut by_classes) = (vec![0u64; keys.len], keys.columns.iter().skip(types.len()));
    for ((&ty, &has_class), column) in types.iter().zip(has_classes).zip(&keys.columns) {
        let own = match has_class.then(|| by_classes.next()).flatten() {
            Some(given) => given.values::<i64>().iter().map(|hash| hash.cast_unsigned()).collect(),
            None => hash_column(ty, column, SEED),
        };
        for (row, (hash, own)) in hashes.iter_mut().zip(own).enumerate() {
            if !column.is_null(row) {
                *hash ^= own.wrapping_add(0x49a0_f4dd_15e5_a8e3).wrapping_add(*hash << 54).wrapping_add(*hash >> 7);
            }
        }
    }
    hashes
}
