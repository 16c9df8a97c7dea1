//! Casts among the number types.

use types::format::float;
use types::named::*;
use types::numeric::Numeric;
use types::{Result, Vector};

use super::{decimal, float_overflow, float_underflow, out_of_range};
use crate::CastContext::{Assignment, Explicit, Implicit};
use crate::kernel::{apply, map_rows};
use crate::{Call, Registry};

macro_rules! integer_casts {
    ($registry:ident, $ty:ident, $native:ty, [$($wider:ident: $wide:ty),*]) => {
        $(
            $registry.conversion($ty, $wider, Implicit).map(|value: $native| <$wide>::from(value));
            $registry.conversion($wider, $ty, Assignment).checked(
                |value: $wide| (value as $native, <$native>::try_from(value).is_err()),
                |_| out_of_range($ty),
            );
        )*
        $registry.conversion($ty, FLOAT4, Implicit).map(|value: $native| value as f32);
        $registry.conversion($ty, FLOAT8, Implicit).map(|value: $native| value as f64);
        let round = |value: f64| {
            let (rounded, min) = (value.round_ties_even(), <$native>::MIN as f64);
            (rounded as $native, !(min..-min).contains(&rounded))
        };
        $registry.conversion(FLOAT8, $ty, Assignment).checked(round, |_| out_of_range($ty));
        $registry.conversion(FLOAT4, $ty, Assignment).checked(move |value: f32| round(value.into()), |_| out_of_range($ty));
        $registry.conversion($ty, NUMERIC, Implicit).infallible().strict_batch(|call| {
            decimal::from_integers(call, apply(call.args[0].values(), |value: $native| (i64::from(value), false)).0)
        });
        $registry.conversion(NUMERIC, $ty, Assignment).rows(|value: Numeric| value.to_integer::<$native>($ty));
    };
}

pub(super) fn register(registry: &mut Registry) {
    integer_casts!(registry, INT2, i16, [INT4: i32, INT8: i64]);
    integer_casts!(registry, INT4, i32, [INT8: i64]);
    integer_casts!(registry, INT8, i64, []);

    registry.conversion(INT4, BOOL, Explicit).map(|value: i32| value != 0);
    registry.conversion(BOOL, INT4, Explicit).map(|value: bool| i32::from(value));

    registry.conversion(FLOAT4, FLOAT8, Implicit).map(|value: f32| f64::from(value));
    registry.conversion(FLOAT8, FLOAT4, Assignment).checked(
        |value: f64| {
            let narrow = value as f32;
            (narrow, narrow.is_infinite() & value.is_finite() | (narrow == 0.0) & (value != 0.0))
        },
        |value| if value as f32 == 0.0 { float_underflow() } else { float_overflow() },
    );
    registry
        .conversion(FLOAT4, NUMERIC, Assignment)
        .rows(|it: f32| Numeric::from_float(it.into(), f32::DIGITS as usize));
    registry.conversion(FLOAT8, NUMERIC, Assignment).rows(|it: f64| Numeric::from_float(it, f64::DIGITS as usize));
    registry.conversion(NUMERIC, FLOAT4, Implicit).rows(|value: Numeric| float::parse::<f32>(&value.to_string()));
    registry.conversion(NUMERIC, FLOAT8, Implicit).strict_batch(numeric_to_double);
}

fn numeric_to_double(call: &Call<'_>) -> Result<Vector> {
    let convert = |value: Numeric| match value.to_f64() {
        ordinary if ordinary.is_normal() => Ok(ordinary),
        _ => float::parse(&value.to_string()),
    };
    decimal::to_floats(call).map_or_else(|| map_rows(call, |row| Some(convert(row.take::<Numeric>()?))), Ok)
}
