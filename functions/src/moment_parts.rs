//! The parts of the aggregates over `double precision`, for `CREATE AGGREGATE` to name.
//!
//! A state is the count, then each variable's sum and sum of squared deviations, and for two variables the sum of the
//! products of their deviations.

use types::array::Array;
use types::named::*;
use types::{Result, Vector, bail};

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    const STATE: types::Type = FLOAT8_ARRAY;
    registry
        .scalar("float8_accum", [STATE, FLOAT8], STATE)
        .rows(|state: Array, x: f64| combine(&state, &[1.0, x, 0.0]));
    registry
        .scalar("float8_regr_accum", [STATE, FLOAT8, FLOAT8], STATE)
        .rows(|state: Array, y: f64, x: f64| combine(&state, &[1.0, x, 0.0, y, 0.0, 0.0]));
    for (name, length) in [("float8_combine", 3), ("float8_regr_combine", 6)] {
        registry.scalar(name, [STATE, STATE], STATE).rows(move |a: Array, b: Array| combine(&a, parts(&b, length)?));
    }
    registry
        .scalar("float8_avg", [STATE], FLOAT8)
        .rows(|state: Array| parts(&state, 3).map(|state| (state[0] != 0.0).then(|| state[1] / state[0])));
}

fn parts(state: &Array, length: usize) -> Result<&[f64]> {
    if state.dimensions.len() != 1 || state.values.len() != length || state.values.has_nulls() {
        bail!(INVALID_PARAMETER_VALUE, "expected {length}-element float8 array");
    }
    Ok(state.values.values())
}

fn combine(state: &Array, other: &[f64]) -> Result<Array> {
    let own = parts(state, other.len())?;
    let mut sums: Vec<f64> = own.iter().zip(other).map(|(a, b)| a + b).collect();
    if own[0] != 0.0 && other[0] != 0.0 {
        let gap = |sum: usize| own[sum] / own[0] - other[sum] / other[0];
        for (product, first, second) in [(2, 1, 1), (4, 3, 3), (5, 1, 3)].into_iter().filter(|it| it.0 < own.len()) {
            sums[product] += own[0] * other[0] * gap(first) * gap(second) / sums[0];
        }
    }
    Ok(Array::list(FLOAT8, Vector::from(sums)))
}
