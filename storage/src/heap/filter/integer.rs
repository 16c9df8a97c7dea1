//! Kernels for fixed-width columns. They run at the width that the page stores, so a narrow column is faster.

use std::cmp::Ordering;
use std::sync::Arc;

use multiversion::multiversion;
use smallvec::SmallVec;
use types::order::{Members, ValueSet};
use types::{CompareOp, Type};

use super::Verdict;
use crate::am::{JoinFilter, JoinMembers, ScanKey};
use crate::heap::lane::{Lane, with_lane};
use crate::heap::mask::Mask;
use crate::heap::rank::{Ranking, rank_of_value};

/// Up to this many members, comparing with each in vector code beats looking one value up at a time.
pub const SHORT_LIST: usize = 8;

#[derive(Clone)]
pub enum IntegerTest {
    /// Of ranks, with both ends included.
    Range {
        ranking: Ranking,
        low: i64,
        high: i64,
        negated: bool,
    },
    Set {
        set: Arc<ValueSet>,
        negated: bool,
    },
    Join(Arc<JoinFilter>),
}

impl IntegerTest {
    pub fn new(key: &ScanKey, ty: Type) -> Option<Self> {
        const EMPTY: (i64, i64) = (i64::MAX, i64::MIN);
        let ranking = Ranking::of(ty)?;
        match key {
            ScanKey::Compare { op, value, .. } if value.physical() == Some(ty.physical()) => {
                let rank = rank_of_value(value)?;
                let (low, high) = match op {
                    CompareOp::Eq | CompareOp::Ne => (rank, rank),
                    CompareOp::Lt => rank.checked_sub(1).map_or(EMPTY, |high| (i64::MIN, high)),
                    CompareOp::Le => (i64::MIN, rank),
                    CompareOp::Gt => rank.checked_add(1).map_or(EMPTY, |low| (low, i64::MAX)),
                    CompareOp::Ge => (rank, i64::MAX),
                };
                Some(Self::Range { ranking, low, high, negated: *op == CompareOp::Ne })
            }
            _ if ranking != Ranking::Integer => None,
            ScanKey::In { set, negated, .. } if !set.integers().is_empty() => {
                Some(Self::Set { set: set.clone(), negated: *negated })
            }
            ScanKey::Join { filter, .. } => Some(Self::Join(filter.clone())),
            _ => None,
        }
    }

    /// Intersects two ranges.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let Self::Range { low, high, negated: false, .. } = self else { return false };
        let Self::Range { low: other_low, high: other_high, negated: false, .. } = *other else { return false };
        (*low, *high) = (other_low.max(*low), other_high.min(*high));
        true
    }

    pub fn cost(&self) -> f32 {
        match self {
            Self::Range { ranking: Ranking::Integer, .. } => 1.0,
            Self::Range { .. } => 3.0,
            Self::Set { set, .. } if set.integers().len() <= SHORT_LIST => 1.5,
            Self::Join(filter) if !filter.is_exact() => 10.0,
            Self::Set { .. } | Self::Join(_) => 6.0,
        }
    }

    /// For values whose ranks lie from `min` to `max`.
    pub fn judge(&self, min: i64, max: i64) -> Verdict {
        let (none, all, negated) = match self {
            &Self::Range { low, high, negated, .. } => {
                (low.max(min) > high.min(max), low <= min && max <= high, negated)
            }
            Self::Set { set, negated } => {
                let members = between(set.integers(), min, max).len() as u64;
                (members == 0, members > max.abs_diff(min), *negated)
            }
            Self::Join(filter) => (!filter.may_intersect(min, max), false, false),
        };
        let verdict = match (none, all) {
            (true, _) => Verdict::None,
            (_, true) => Verdict::All,
            _ => Verdict::Some,
        };
        if negated { !verdict } else { verdict }
    }

    #[inline]
    pub fn apply(&self, values: &[u8], width: u8, mask: &mut Mask) {
        match *self {
            Self::Range { ranking: Ranking::Integer, low, high, negated } => {
                with_lane!(width, T => in_range::<T>(values, low, high, negated, mask));
            }
            Self::Range { ranking, low, high, negated } => {
                with_lane!(width, T => float_in_range::<T>(values, ranking, low, high, negated, mask));
            }
            Self::Set { ref set, negated } => with_lane!(width, T => in_set::<T>(values, set, negated, mask)),
            Self::Join(ref filter) => with_lane!(width, T => in_join::<T>(values, filter, mask)),
        }
    }
}

fn between(sorted: &[i64], min: i64, max: i64) -> &[i64] {
    &sorted[sorted.partition_point(|&value| value < min)..sorted.partition_point(|&value| value <= max)]
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn in_range<T: Lane>(values: &[u8], low: i64, high: i64, negated: bool, mask: &mut Mask) {
    let (low, high) = (T::MIN.wide().max(low.into()), T::MAX.wide().min(high.into()));
    let (is_empty, low, high) = (low > high, T::cut(low), T::cut(high));
    match negated {
        true if is_empty => {}
        false if is_empty => mask.clear(),
        true => mask.retain_lanes(values, |value: T| (value < low) | (high < value)),
        false if low == high => mask.retain_lanes(values, |value: T| value == low),
        false => mask.retain_lanes(values, |value: T| (low <= value) & (value <= high)),
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn float_in_range<T: Lane>(values: &[u8], ranking: Ranking, low: i64, high: i64, negated: bool, mask: &mut Mask) {
    let passes = |rank| ((low <= rank) & (rank <= high)) != negated;
    match ranking {
        Ranking::F32 => mask.retain_lanes(values, |value: T| passes(Ranking::F32.of_stored(value.long()))),
        _ => mask.retain_lanes(values, |value: T| passes(Ranking::F64.of_stored(value.long()))),
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn in_set<T: Lane>(values: &[u8], set: &ValueSet, negated: bool, mask: &mut Mask) {
    match set.members() {
        _ if set.integers().len() <= SHORT_LIST => {
            let fits = |&member: &i64| Some(T::cut(member.into())).filter(|cut| cut.long() == member);
            let members: SmallVec<[T; SHORT_LIST]> = set.integers().iter().filter_map(fits).collect();
            in_list(values, &members, negated, mask);
        }
        Members::Dense { bitmap, .. } => {
            mask.retain_lookups(values, |value: T| bitmap.contains(value.long()) != negated)
        }
        Members::Sparse { table, .. } => {
            mask.retain_lookups(values, |value: T| table.contains(&value.long()) != negated)
        }
        Members::Wide(_) | Members::Bytes(_) => unreachable!("the set has integers"),
    }
}

/// For at most [`SHORT_LIST`] members.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub fn in_list<T: Lane>(values: &[u8], members: &[T], negated: bool, mask: &mut Mask) {
    #[inline(always)]
    fn among<T: Lane, const N: usize>(values: &[u8], members: &[T], mask: &mut Mask) {
        let padded: [T; N] = std::array::from_fn(|index| members[index.min(members.len() - 1)]);
        mask.retain_lanes(values, |value: T| padded.iter().fold(false, |found, &member| found | (value == member)));
    }
    let mut found = *mask;
    match members.len() {
        0 => found.clear(),
        1..=2 => among::<T, 2>(values, members, &mut found),
        3..=4 => among::<T, 4>(values, members, &mut found),
        _ => among::<T, SHORT_LIST>(values, members, &mut found),
    }
    if negated { mask.remove(&found) } else { *mask = found }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn in_join<T: Lane>(values: &[u8], filter: &JoinFilter, mask: &mut Mask) {
    match filter.members() {
        JoinMembers::Exact(bitmap) => mask.retain_lookups(values, |value: T| bitmap.contains(value.long())),
        JoinMembers::Approximate(bloom) => mask.retain_lookups(values, |value: T| bloom.may_contain(value.long())),
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub fn compare_columns(left: &[u8], left_width: u8, op: CompareOp, right: &[u8], right_width: u8, mask: &mut Mask) {
    if left_width == right_width {
        let [less, equal, greater] = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| op.holds(order));
        with_lane!(left_width, T => {
            mask.retain_pairs(left, right, |a: T, b: T| less & (a < b) | equal & (a == b) | greater & (a > b));
        });
    } else {
        let read = |values, width, slot| with_lane!(width, T => T::read(values, slot).long());
        mask.retain(|slot| op.holds(read(left, left_width, slot).cmp(&read(right, right_width, slot))));
    }
}
