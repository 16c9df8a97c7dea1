//! Keys for intervals of a line, such as ranges.
//!
//! A key is the interval's size class, then its ends. Lengths in one class are within a factor of four, so a condition
//! on either end confines the low ends of each class to one short run of keys.
//!
//! Ends are positions: any mapping to `u64` that never reverses the order of two values. Use 0 and `u64::MAX` for
//! unbounded ends, and treat all ends as inclusive. A class may add keys of its own that start with 0xFF.

use std::ops::RangeInclusive;
use std::sync::Arc;

use types::order::compares_as_stored;
use types::{Type, Value, Vector};

use super::{Datum, KeyRange, Search};

pub const ANYWHERE: RangeInclusive<u64> = 0..=u64::MAX;

/// A position for a value of any type that sorts.
#[inline]
pub fn position(ty: Type, value: &Value) -> u64 {
    if let Some(number) = value.as_i64().filter(|_| compares_as_stored(ty)) {
        return (number ^ i64::MIN) as u64;
    }
    let (key, mut bytes) = (Datum { ty, vector: &Vector::single(ty.physical(), value), row: 0 }.sort_key(), [0; 8]);
    bytes.iter_mut().zip(key).for_each(|(byte, from)| *byte = from);
    u64::from_be_bytes(bytes)
}

pub fn key(low: u64, high: u64) -> [u8; 17] {
    let mut key = [size_class(high.saturating_sub(low)); 17];
    key[1..9].copy_from_slice(&low.to_be_bytes());
    key[9..].copy_from_slice(&high.max(low).to_be_bytes());
    key
}

/// The intervals whose low end is in `lows` and whose high end is in `highs`.
pub fn with_ends(lows: RangeInclusive<u64>, highs: RangeInclusive<u64>) -> Search {
    let run = |class: u8| {
        let shortest = class.checked_sub(1).map_or(0, |below| longest_of(below) + 1);
        let first = highs.start().saturating_sub(longest_of(class)).max(*lows.start());
        let last = highs.end().checked_sub(shortest)?.min(*lows.end());
        let start = |low: u64| [&[class][..], &low.to_be_bytes()].concat();
        (first <= last).then(|| KeyRange::Between(start(first), start(last)))
    };
    let ranges = (0..=size_class(u64::MAX)).filter_map(run).collect();
    let ends_there = move |key: &[u8]| key.last_chunk().is_some_and(|high| highs.contains(&u64::from_be_bytes(*high)));
    Search::Keys(ranges, Some(Arc::new(ends_there)))
}

pub fn overlapping(low: u64, high: u64) -> Search {
    with_ends(0..=high, low..=u64::MAX)
}

pub fn containing(low: u64, high: u64) -> Search {
    with_ends(0..=low, high..=u64::MAX)
}

pub fn within(low: u64, high: u64) -> Search {
    with_ends(low..=high, low..=high)
}

pub(super) fn size_class(length: u64) -> u8 {
    (u64::BITS - length.leading_zeros()).div_ceil(2) as u8
}

pub(super) fn longest_of(class: u8) -> u64 {
    1u64.checked_shl(2 * u32::from(class)).map_or(u64::MAX, |past| past - 1)
}
