//! Hashing rows by their keys.

mod dense;
mod key_table;
mod packed;
mod partition;

use std::borrow::Cow;

use types::{Data, Vector};

pub(crate) use dense::DenseTable;
pub(crate) use key_table::KeyTable;
pub(crate) use packed::{KeyLayout, PackedKeys};
pub(crate) use partition::{PARTITIONS, Partitioner, partition_of};

/// The values of a vector of integers, leaving out NULLs' flags.
pub(crate) fn integers(vector: &Vector) -> Option<Cow<'_, [i64]>> {
    match &vector.data {
        Data::I16(values) => Some(values.iter().map(|&value| i64::from(value)).collect()),
        Data::I32(values) => Some(values.iter().map(|&value| i64::from(value)).collect()),
        Data::I64(values) => Some(Cow::Borrowed(values)),
        _ => None,
    }
}
