//! Conditions on the later columns of a key, for skip scans.
//!
//! A sieve says of any bytes how far on the next key that it could accept lies. Within a leaf that skips entries. Applied
//! to a fence it skips leaves, and applied to a parent's separators it tells which leaves are worth reading ahead.

use std::ops::Range;

use types::order::KeyPart;

use super::node::step_past;
use crate::index::Direction;

/// For each of the key's first columns, the encoded values that pass, as ascending and disjoint ranges.
#[derive(Clone, Debug, Default)]
pub struct Sieve(pub Vec<(KeyPart, Vec<Range<Vec<u8>>>)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Skip {
    /// A whole key passes. Of a shortened one, nothing can be said.
    Nothing,
    /// No key passes between this one and the gap before the target.
    ToTarget,
    Everything,
}

impl Sieve {
    /// Going backward, the key stands for the keys below it.
    #[inline]
    pub(super) fn skip(&self, key: &[u8], direction: Direction, target: &mut Vec<u8>) -> Skip {
        let mut start = 0;
        for (part, allowed) in &self.0 {
            let length = part.length(&key[start..]);
            let (prefix, value) = (&key[..start], &key[start..length.map_or(key.len(), |length| start + length)]);
            let next = allowed.partition_point(|range| *range.end <= *value);
            if allowed.get(next).is_some_and(|range| *range.start <= *value) {
                let Some(length) = length else { break };
                start += length;
                continue;
            }
            target.clear();
            target.extend_from_slice(prefix);
            match direction {
                Direction::Backward => target.extend(allowed[..next].last().into_iter().flat_map(|range| &range.end)),
                Direction::Forward if next < allowed.len() => target.extend_from_slice(&allowed[next].start),
                Direction::Forward => match step_past(target) {
                    Some(length) => target.truncate(length),
                    None => return Skip::Everything,
                },
            }
            return Skip::ToTarget;
        }
        Skip::Nothing
    }

    /// Moves the key on for as long as that skips anything.
    pub(super) fn skip_from(&self, key: &mut Vec<u8>, direction: Direction) -> Skip {
        let (mut target, mut skipped) = (Vec::new(), Skip::Nothing);
        loop {
            match self.skip(key, direction, &mut target) {
                Skip::Nothing => return skipped,
                Skip::ToTarget if target == *key => return skipped,
                Skip::Everything => return Skip::Everything,
                Skip::ToTarget => std::mem::swap(key, &mut target),
            }
            skipped = Skip::ToTarget;
        }
    }
}
