//! The aggregates of WITHIN GROUP, whose rows arrive sorted.

use types::array::Array;
use types::interval::Interval;
use types::named::*;
use types::order::{comparable, compare_rows};
use types::{Result, Type, Value, Vector, bail};

use super::collect::Values;
use super::fold::{State, by_row};
use crate::Registry;
use crate::kernel::Row;

type Pick = fn(&Vector, f64) -> Result<Value>;

pub(super) fn register(registry: &mut Registry) {
    let percentiles: [(&str, Type, Type, Pick); 3] = [
        ("percentile_disc", ANYELEMENT, ANYARRAY, discrete),
        ("percentile_cont", FLOAT8, FLOAT8_ARRAY, between_floats),
        ("percentile_cont", INTERVAL, INTERVAL_ARRAY, between_intervals),
    ];
    for (name, ty, array, pick) in percentiles {
        registry.aggregate(name, [FLOAT8, ty], ty).fold_as(true, by_row(Sorted::add), move |sorted, _| {
            let Value::F64(fraction) = sorted.direct else { return None };
            check(fraction).err().map(Err).or_else(|| Some(pick(sorted.values.0.as_ref()?, fraction)))
        });
        registry.aggregate(name, [FLOAT8_ARRAY, ty], array).fold_as(
            true,
            by_row(Sorted::add),
            move |sorted, returns| {
                Some(each_percentile(
                    sorted.values.0.as_ref()?,
                    &Array::decode(sorted.direct.as_bytes()?),
                    returns.element()?,
                    pick,
                ))
            },
        );
    }
    registry.aggregate("mode", [ANYELEMENT], ANYELEMENT).fold_as(true, by_row(Sorted::add), |sorted, ty| {
        let values = sorted.values.0.as_ref()?;
        let (keys, rows) = (comparable(ty, values), Vec::from_iter(0..values.len()));
        let runs = rows.chunk_by(|&a, &b| compare_rows(&keys, a, &keys, b).is_eq());
        Some(values.value(runs.rev().max_by_key(|run| run.len())?[0]))
    });
}

#[derive(Clone, Default)]
struct Sorted {
    direct: Value,
    values: Values,
}

impl Sorted {
    fn add(&mut self, row: &mut Row<'_>) -> Option<Result<()>> {
        let mut last = row.slot();
        if row.has_more() {
            if self.values.0.is_none() {
                self.direct = last.0.value(last.1);
            }
            last = row.slot();
        }
        (!last.0.is_null(last.1)).then(|| self.values.push(last.0, last.1)).map(Ok)
    }
}

impl State for Sorted {
    fn merge(&mut self, later: &Self) -> Result<()> {
        if self.values.0.is_none() {
            self.direct = later.direct.clone();
        }
        self.values.merge(&later.values)
    }

    fn heap(&self) -> usize {
        self.values.heap()
    }
}

fn check(fraction: f64) -> Result<()> {
    if !(0.0..=1.0).contains(&fraction) {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "percentile value {fraction} is not between 0 and 1");
    }
    Ok(())
}

fn each_percentile(values: &Vector, fractions: &Array, element: Type, pick: Pick) -> Result<Array> {
    let mut picked = Vector::new(element.physical());
    for row in 0..fractions.values.len() {
        match fractions.values.value(row) {
            Value::F64(fraction) => picked.push(&check(fraction).and_then(|()| pick(values, fraction))?),
            _ => picked.push_null(),
        }
    }
    Ok(Array::shaped(element, &fractions.dimensions, picked))
}

fn discrete(values: &Vector, fraction: f64) -> Result<Value> {
    Ok(values.value(((fraction * values.len() as f64).ceil() as usize).max(1) - 1))
}

/// The values on either side, and how far along between them the fraction lies.
fn neighbours<T: Copy>(values: &[T], fraction: f64) -> (T, T, f64) {
    let place = fraction * (values.len() - 1) as f64;
    (values[place.floor() as usize], values[place.ceil() as usize], place.fract())
}

fn between_floats(values: &Vector, fraction: f64) -> Result<Value> {
    let (low, high, part) = neighbours(values.values::<f64>(), fraction);
    Ok(Value::F64(if part == 0.0 { low } else { low + part * (high - low) }))
}

fn between_intervals(values: &Vector, fraction: f64) -> Result<Value> {
    let (low, high, part) = neighbours(values.values::<i128>(), fraction);
    let (low, high) = (Interval::from_bits(low), Interval::from_bits(high));
    Ok(if part == 0.0 { low } else { high.minus(low)?.times(part)?.plus(low)? }.to_bits().into())
}
