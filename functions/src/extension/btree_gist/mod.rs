//! `btree_gist`: the distances between values. GiST itself takes any type that sorts, once a database has this.

use types::interval::Interval;
use types::named::*;
use types::{Result, Type, Value, Vector};

use crate::Registry;
use crate::index::{Datum, KeyRange, Search};
use crate::number::out_of_range;

fn distance<T: TryFrom<u64>>(a: impl Into<i64>, b: impl Into<i64>, ty: Type) -> Result<T> {
    T::try_from(a.into().abs_diff(b.into())).map_err(|_| out_of_range(ty))
}

fn length(span: Interval) -> Result<Interval> {
    if span.span() < 0 { span.negated() } else { Ok(span) }
}

/// Doubles its radius at each step, from one unit or from a small float.
fn ring(center: Datum<'_>, step: u32) -> Result<Option<(f64, Search)>> {
    const LAST_STEP: u32 = 61;
    const FIRST_FLOAT: f64 = 1.0 / 65536.0;
    if step > LAST_STEP {
        return Ok(None);
    }
    let units = 1i64 << step;
    let (whole, fraction) = (units as f64, units as f64 * FIRST_FLOAT);
    let integers = |at: i64, least: i64, most: i64| [-units, units].map(|by| at.saturating_add(by).clamp(least, most));
    // Twice as far, since a distance is rounded.
    let floats = |at: f64| [at - 2.0 * fraction, at + 2.0 * fraction];
    let (radius, ends) = match center.value() {
        Value::I16(at) => {
            (whole, integers(at.into(), i16::MIN.into(), i16::MAX.into()).map(|end| Value::I16(end as i16)))
        }
        Value::I32(at) => {
            (whole, integers(at.into(), i32::MIN.into(), i32::MAX.into()).map(|end| Value::I32(end as i32)))
        }
        Value::I64(at) => (whole, integers(at, i64::MIN, i64::MAX).map(Value::I64)),
        Value::F32(at) if at.is_finite() => (fraction, floats(at.into()).map(|end| Value::F32(end as f32))),
        Value::F64(at) if at.is_finite() => (fraction, floats(at).map(Value::F64)),
        _ => return Ok(None),
    };
    let [low, high] =
        ends.map(|end| Datum { vector: &Vector::single(center.ty.physical(), &end), row: 0, ..center }.sort_key());
    Ok(Some((radius, Search::Keys(vec![KeyRange::Between(low, high)], None))))
}

pub(super) fn register(registry: &mut Registry) {
    for ty in [INT2, INT4, INT8, FLOAT4, FLOAT8, MONEY, OID, DATE, TIME, TIMESTAMP, TIMESTAMPTZ] {
        registry.ordered_distance(ty, ring);
    }
    registry.operator("<->", "int2_dist", [INT2; 2], INT2).rows(|a: i16, b: i16| distance::<i16>(a, b, INT2));
    for (name, ty) in [("int4_dist", INT4), ("date_dist", DATE)] {
        registry.operator("<->", name, [ty; 2], INT4).rows(|a: i32, b: i32| distance::<i32>(a, b, INT4));
    }
    for (name, ty) in [("int8_dist", INT8), ("cash_dist", MONEY), ("oid_dist", OID)] {
        registry.operator("<->", name, [ty; 2], ty).rows(move |a: i64, b: i64| distance::<i64>(a, b, ty));
    }
    registry.operator("<->", "float4_dist", [FLOAT4; 2], FLOAT4).map2(|a: f32, b: f32| (a - b).abs());
    registry.operator("<->", "float8_dist", [FLOAT8; 2], FLOAT8).map2(|a: f64, b: f64| (a - b).abs());
    for (name, ty) in [("time_dist", TIME), ("ts_dist", TIMESTAMP), ("tstz_dist", TIMESTAMPTZ)] {
        registry
            .operator("<->", name, [ty; 2], INTERVAL)
            .rows(|a: i64, b: i64| length(crate::datetime::difference(a, b)?));
    }
    registry
        .operator("<->", "interval_dist", [INTERVAL; 2], INTERVAL)
        .rows(|a: Interval, b: Interval| length(a.minus(b)?));
}
