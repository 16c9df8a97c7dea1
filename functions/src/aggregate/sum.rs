//! `sum` and `avg`.
//!
//! Integers and numerics add up in 128 bits, which no count of 64-bit values can overflow. The size of a batch's values
//! is measured first, so that the loops over its rows can use 64 bits and need no test.

use multiversion::multiversion;
use types::interval::Interval;
use types::named::*;
use types::numeric::{DECIMAL_NAN, Numeric, Small};
use types::{BATCH_ROWS, Data, Native, Result, Type, Vector};

use super::fold::{FEW_GROUPS, State, States, by_row, by_value, each_result};
use crate::kernel::{Output, magnitude_bits};
use crate::number::{float_overflow, out_of_range};
use crate::{Call, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    let narrow =
        |total: &Total, _| (total.count() > 0).then(|| i64::try_from(total.units()).map_err(|_| out_of_range(INT8)));
    registry.aggregate("sum", [INT2], INT8).fold(add_integers::<i16>, narrow);
    registry.aggregate("sum", [INT4], INT8).fold(add_integers::<i32>, narrow);
    registry.aggregate("sum", [INT8], NUMERIC).fold_whole(false, add_integers::<i64>, Total::sums);
    registry.aggregate("sum", [NUMERIC], NUMERIC).fold_whole(false, add_numerics, Total::sums);
    registry.aggregate("avg", [INT2], NUMERIC).fold(add_integers::<i16>, Total::average);
    registry.aggregate("avg", [INT4], NUMERIC).fold(add_integers::<i32>, Total::average);
    registry.aggregate("avg", [INT8], NUMERIC).fold(add_integers::<i64>, Total::average);
    registry.aggregate("avg", [NUMERIC], NUMERIC).fold(add_numerics, Total::average);

    let single = |total: &mut FloatTotal, value: f32| {
        total.add(value);
        total.sum = (total.sum as f32).into();
    };
    let as_single =
        |total: &FloatTotal, _| total.result(f64::from(total.sum as f32)).map(|sum| sum.map(|sum| sum as f32));
    registry.aggregate("sum", [FLOAT4], FLOAT4).fold(by_value(single), as_single);
    registry
        .aggregate("sum", [FLOAT8], FLOAT8)
        .fold(by_value(FloatTotal::add::<f64>), |total, _| total.result(total.sum));
    registry.aggregate("avg", [FLOAT4], FLOAT8).fold(by_value(FloatTotal::add::<f32>), FloatTotal::average);
    registry.aggregate("avg", [FLOAT8], FLOAT8).fold(by_value(FloatTotal::add::<f64>), FloatTotal::average);

    let add = |total: &mut IntervalTotal, row: &mut crate::kernel::Row<'_>| {
        Some(total.merge(&IntervalTotal { sum: row.take::<Interval>()?, count: 1 }))
    };
    registry
        .aggregate("sum", [INTERVAL], INTERVAL)
        .fold(by_row(add), |total, _| (total.count > 0).then_some(total.sum));
    let average = |total: &IntervalTotal, _| (total.count > 0).then(|| total.sum.divided_by(total.count as f64));
    registry.aggregate("avg", [INTERVAL], INTERVAL).fold(by_row(add), average);
}

/// The sum is `units` at `scale`, plus `rest`.
#[derive(Clone, Default)]
#[repr(align(32))]
struct Total {
    /// The halves of an `i128`, which would pad the state.
    units: (u64, i64),
    /// The count of values, above their scale, so that the state is half a cache line.
    tally: u64,
    /// What does not fit the units.
    rest: Option<Box<Numeric>>,
}

impl Total {
    #[inline(always)]
    fn units(&self) -> i128 {
        i128::from(self.units.1) << 64 | i128::from(self.units.0)
    }

    #[inline(always)]
    fn count(&self) -> i64 {
        (self.tally >> u16::BITS) as i64
    }

    #[inline(always)]
    fn add_count(&mut self, count: i64) {
        self.tally += (count as u64) << u16::BITS;
    }

    #[inline(always)]
    fn scale(&self) -> u16 {
        self.tally as u16
    }

    #[inline(always)]
    fn set_scale(&mut self, scale: u16) {
        self.tally = self.tally & !u64::from(u16::MAX) | u64::from(scale);
    }

    fn small(&self) -> Small {
        Small { units: self.units(), scale: self.scale() }
    }

    #[inline(always)]
    fn set_units(&mut self, units: i128) {
        self.units = (units as u64, (units >> 64) as i64);
    }

    /// `units` is the sum of `count` 64-bit values.
    #[inline(always)]
    fn add(&mut self, units: i128, count: i64, scale: u16) {
        if (self.scale() == scale) | (self.count() == 0) {
            self.set_units(self.units() + units);
            self.set_scale(scale);
        } else {
            self.add_small(Small { units, scale });
        }
        self.add_count(count);
    }

    #[inline(never)]
    fn add_small(&mut self, value: Small) {
        // The margin is room for `add`, which does not check.
        match self.small().plus(value).filter(|sum| sum.units.unsigned_abs() < 1 << 120) {
            Some(sum) => {
                self.set_units(sum.units);
                self.set_scale(sum.scale);
            }
            None => self.add_large(&value.into()),
        }
    }

    fn add_large(&mut self, value: &Numeric) {
        let rest = self.rest.get_or_insert_with(|| Box::new(Numeric::ZERO));
        **rest = rest.plus_unbounded(value);
    }

    fn exact(&self) -> Result<Numeric> {
        let units = Numeric::from(self.small());
        self.rest.as_ref().map_or_else(|| Ok(self.small().into()), |rest| rest.plus(&units))
    }

    fn sum(&self, _: Type) -> Option<Answer> {
        (self.count() > 0)
            .then(|| if self.rest.is_none() { Answer::Small(self.small()) } else { Answer::Any(self.exact()) })
    }

    fn sums(totals: &[Self], returns: Type) -> Result<Vector> {
        let scale = totals.first().map_or(0, |first| first.scale());
        let is_plain = |total: &Self| {
            (total.count() > 0)
                & (total.scale() == scale)
                & total.rest.is_none()
                & (total.units().unsigned_abs() < 1 << 62)
        };
        if scale <= 18 && totals.iter().all(is_plain) {
            return Ok(Data::Decimal(totals.iter().map(|total| total.units() as i64).collect(), scale as u8).into());
        }
        each_result(totals, returns, Self::sum)
    }

    fn average(&self, _: Type) -> Option<Answer> {
        let count = Small { units: self.count().into(), scale: 0 };
        (self.count() > 0).then(|| match self.small().divided_by(count) {
            Some(quotient) if self.rest.is_none() => Answer::Small(quotient),
            _ => Answer::Any(self.exact().and_then(|sum| sum.divided_by(&count.into()))),
        })
    }
}

enum Answer {
    Small(Small),
    Any(Result<Numeric>),
}

impl Output for Answer {
    #[inline]
    fn push(self, out: &mut Vector) -> Result<()> {
        match self {
            Self::Small(small) => small.push(out),
            Self::Any(any) => any.push(out),
        }
    }
}

impl State for Total {
    #[inline]
    fn merge(&mut self, later: &Self) -> Result<()> {
        if later.units().unsigned_abs() < 1 << 80 && later.count() > 0 {
            self.add(later.units(), later.count(), later.scale());
        } else if later.count() > 0 {
            self.add_small(later.small());
            self.add_count(later.count());
        }
        if let Some(rest) = &later.rest {
            self.add_large(rest);
        }
        Ok(())
    }
}

fn add_integers<T: Native + Into<i64>>(states: &mut States<Total>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
    let vector = call.args[0];
    let bits = if size_of::<T>() < 8 { 8 * size_of::<T>() as u32 } else { magnitude_bits(vector.values::<T>()) };
    add_units::<T>(states, groups, vector, 0, bits);
    Ok(())
}

fn add_numerics(states: &mut States<Total>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
    let vector = call.args[0];
    if let Data::Decimal(units, scale) = &vector.data {
        let bits = magnitude_bits(units);
        if bits < 63 || !units.contains(&DECIMAL_NAN) {
            add_units::<i64>(states, groups, vector, (*scale).into(), bits);
            return Ok(());
        }
    }
    for row in (0..call.len).filter(|&row| !vector.is_null(row)) {
        let total = &mut states.each[groups.of(row) as usize];
        match Small::at(vector, row) {
            Some(small) if i64::try_from(small.units).is_ok() => {
                total.add(small.units, 1, small.scale);
                continue;
            }
            Some(small) => total.add_small(small),
            None => total.add_large(&Numeric::at(vector, row)),
        }
        total.add_count(1);
    }
    Ok(())
}

/// Enough to count the rows of a batch, which a scan may overfill by a page.
const COUNT_BITS: u32 = BATCH_ROWS.ilog2() + 4;
/// Enough to count the rows that are added up together with their count.
const PART_BITS: u32 = 11;
const PART_ROWS: usize = (1 << PART_BITS) - 4;

/// No value needs more than `bits`.
fn add_units<T: Native + Into<i64>>(
    states: &mut States<Total>,
    groups: Groups<'_>,
    vector: &Vector,
    scale: u16,
    bits: u32,
) {
    let values = vector.values::<T>();
    let dense = vector.nulls.is_none() && values.len() >= 16 && values.len() < 1 << COUNT_BITS;
    match groups {
        Groups::All(group) if dense && bits + COUNT_BITS < 64 => {
            states.each[group as usize].add(plain_sum(values).into(), values.len() as i64, scale);
        }
        Groups::Each(groups) if dense && states.each.len() <= FEW_GROUPS && bits + 2 * PART_BITS < 64 => {
            for (values, groups) in values.chunks(PART_ROWS).zip(groups.chunks(PART_ROWS)) {
                let sums = states.each.iter_mut().zip(packed_sums(values, groups));
                for (total, packed) in sums.filter(|&(_, packed)| packed != 0) {
                    total.add((packed >> PART_BITS).into(), packed & ((1 << PART_BITS) - 1), scale);
                }
            }
        }
        _ => states.add_values(groups, vector, |total, value: T| total.add(Into::<i64>::into(value).into(), 1, scale)),
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn plain_sum<T: Copy + Into<i64>>(values: &[T]) -> i64 {
    let mut sum = 0;
    for &value in values {
        sum += value.into();
    }
    sum
}

/// For each of a few groups, the sum above the count, so that a row costs one addition.
///
/// Neighbouring rows often share a group. They go to different lanes, or each would wait for the store before it.
fn packed_sums<T: Copy + Into<i64>>(values: &[T], groups: &[u32]) -> [i64; FEW_GROUPS] {
    const LANES: usize = 4;
    let mut lanes = [[0i64; FEW_GROUPS]; LANES];
    let mut add =
        |lane: usize, group: u32, value: T| lanes[lane][group as usize % FEW_GROUPS] += value.into() << PART_BITS | 1;
    let ((values, last_values), (groups, last_groups)) = (values.as_chunks::<LANES>(), groups.as_chunks::<LANES>());
    for chunk in 0..values.len().min(groups.len()) {
        for lane in 0..LANES {
            add(lane, groups[chunk][lane], values[chunk][lane]);
        }
    }
    last_groups.iter().zip(last_values).for_each(|(&group, &value)| add(0, group, value));
    std::array::from_fn(|group| lanes.iter().map(|lane| lane[group]).sum())
}

#[derive(Clone)]
struct FloatTotal {
    sum: f64,
    count: i64,
    /// Otherwise an infinite sum has overflowed.
    saw_infinity: bool,
}

impl Default for FloatTotal {
    fn default() -> Self {
        // Adding anything to negative zero leaves it as it is.
        Self { sum: -0.0, count: 0, saw_infinity: false }
    }
}

impl FloatTotal {
    #[inline(always)]
    fn add<T: Into<f64>>(&mut self, value: T) {
        let value = value.into();
        *self = Self {
            sum: self.sum + value,
            count: self.count + 1,
            saw_infinity: self.saw_infinity | value.is_infinite(),
        };
    }

    fn result(&self, value: f64) -> Option<Result<f64>> {
        (self.count > 0)
            .then(|| if value.is_infinite() && !self.saw_infinity { Err(float_overflow()) } else { Ok(value) })
    }

    fn average(&self, _: Type) -> Option<Result<f64>> {
        self.result(self.sum / self.count as f64 + 0.0)
    }
}

impl State for FloatTotal {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.sum += later.sum;
        self.count += later.count;
        self.saw_infinity |= later.saw_infinity;
        Ok(())
    }
}

#[derive(Clone, Default)]
struct IntervalTotal {
    sum: Interval,
    count: i64,
}

impl State for IntervalTotal {
    fn merge(&mut self, later: &Self) -> Result<()> {
        *self = Self { sum: self.sum.plus(later.sum)?, count: self.count + later.count };
        Ok(())
    }
}
