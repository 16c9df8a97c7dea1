//! `btree_gist`: the distances between values. GiST itself takes any type that sorts, once a database has this.

use types::interval::Interval;
use types::named::*;
use types::{Result, Type};

use crate::Registry;
use crate::number::out_of_range;

fn distance<T: TryFrom<u64>>(a: impl Into<i64>, b: impl Into<i64>, ty: Type) -> Result<T> {
    T::try_from(a.into().abs_diff(b.into())).map_err(|_| out_of_range(ty))
}

fn length(span: Interval) -> Result<Interval> {
    if span.span() < 0 { span.negated() } else { Ok(span) }
}

pub(super) fn register(registry: &mut Registry) {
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
