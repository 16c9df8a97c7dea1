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

/// Starts to load a value that is needed soon.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and the hint neither reads nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
