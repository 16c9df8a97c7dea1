//! The functions that PostgreSQL's own aggregates are made of, for `CREATE AGGREGATE` to name.

use types::array::Array;
use types::named::*;
use types::numeric::Numeric;
use types::{Error, Result, Type, Value, Vector, error};

use crate::{Call, FunctionRef, Registry};

/// A state of type `internal` is no value, so these parts do not run alone. An aggregate that has a transition function
/// and a final function from one row runs as the built-in that the row ends with.
const WHOLES: [(&str, &str, &str, &[Type]); 7] = [
    ("numeric_avg_accum", "numeric_avg", "avg", &[NUMERIC]),
    ("numeric_avg_accum", "numeric_sum", "sum", &[NUMERIC]),
    ("array_agg_transfn", "array_agg_finalfn", "array_agg", &[ANYNONARRAY]),
    ("string_agg_transfn", "string_agg_finalfn", "string_agg", &[TEXT, TEXT]),
    ("ordered_set_transition", "percentile_disc_final", "percentile_disc", &[FLOAT8, ANYELEMENT]),
    ("ordered_set_transition_multi", "rank_final", "rank", &[ANY]),
    ("ordered_set_transition_multi", "dense_rank_final", "dense_rank", &[ANY]),
];

const INTERNAL_PARTS: [(&str, &[Type], Type); 15] = [
    ("numeric_avg_accum", &[INTERNAL, NUMERIC], INTERNAL),
    ("numeric_avg_combine", &[INTERNAL, INTERNAL], INTERNAL),
    ("numeric_avg_serialize", &[INTERNAL], BYTEA),
    ("numeric_avg_deserialize", &[BYTEA, INTERNAL], INTERNAL),
    ("numeric_avg", &[INTERNAL], NUMERIC),
    ("numeric_sum", &[INTERNAL], NUMERIC),
    ("array_agg_transfn", &[INTERNAL, ANYNONARRAY], INTERNAL),
    ("array_agg_finalfn", &[INTERNAL, ANYNONARRAY], ANYARRAY),
    ("string_agg_transfn", &[INTERNAL, TEXT, TEXT], INTERNAL),
    ("string_agg_finalfn", &[INTERNAL], TEXT),
    ("ordered_set_transition", &[INTERNAL, ANY], INTERNAL),
    ("ordered_set_transition_multi", &[INTERNAL, ANY], INTERNAL),
    ("percentile_disc_final", &[INTERNAL, FLOAT8, ANYELEMENT], ANYELEMENT),
    ("rank_final", &[INTERNAL, ANY], INT8),
    ("dense_rank_final", &[INTERNAL, ANY], INT8),
];

pub(crate) fn register(registry: &mut Registry) {
    for (name, args, returns) in INTERNAL_PARTS {
        registry
            .scalar(name, args, returns)
            .batch(move |_: &Call<'_>| Err(Error::unsupported(format_args!("calling {name} alone"))));
    }
    registry.scalar("booland_statefunc", [BOOL, BOOL], BOOL).rows(|left: bool, right: bool| left && right);
    registry.scalar("boolor_statefunc", [BOOL, BOOL], BOOL).rows(|left: bool, right: bool| left || right);
    registry.scalar("int8inc", [INT8], INT8).rows(|count: i64| add(count, 1));
    registry.scalar("int8dec", [INT8], INT8).rows(|count: i64| add(count, -1));
    registry.scalar("int8inc_any", [INT8, ANY], INT8).rows(|count: i64, _: Value| add(count, 1));
    registry.scalar("int8dec_any", [INT8, ANY], INT8).rows(|count: i64, _: Value| add(count, -1));
    registry.scalar("int4_sum", [INT8, INT4], INT8).rows(|sum: Option<i64>, value: Option<i32>| match (sum, value) {
        (Some(sum), Some(value)) => Some(add(sum, value.into())),
        _ => sum.or(value.map(i64::from)).map(Ok),
    });
    registry.scalar("int4_avg_accum", [INT8_ARRAY, INT4], INT8_ARRAY).rows(
        |state: Array, value: i32| -> Result<Array> {
            let (count, sum) = count_and_sum(&state)?;
            Ok(Array::list(INT8, Vector::from(vec![add(count, 1)?, add(sum, value.into())?])))
        },
    );
    registry.scalar("int8_avg", [INT8_ARRAY], NUMERIC).rows(|state: Array| {
        let (count, sum) = count_and_sum(&state)?;
        (count != 0).then(|| Numeric::from(sum).divided_by(&count.into())).transpose()
    });
}

fn add(left: i64, right: i64) -> Result<i64> {
    left.checked_add(right).ok_or_else(|| error!(NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range"))
}

fn count_and_sum(state: &Array) -> Result<(i64, i64)> {
    match *state.values.values() {
        [count, sum] if !state.values.has_nulls() => Ok((count, sum)),
        _ => Err(error!(INVALID_PARAMETER_VALUE, "expected 2-element int8 array")),
    }
}

impl Registry {
    /// The built-in aggregate that has these parts, whose state is of type `internal`.
    pub fn aggregate_made_of(&self, transition: FunctionRef, finish: FunctionRef) -> Result<FunctionRef> {
        let whole = WHOLES.iter().find(|(first, last, ..)| (*first, *last) == (transition.name, finish.name));
        let found = whole.and_then(|(.., name, args)| self.by_signature(name, args));
        found.ok_or_else(|| {
            Error::unsupported(format_args!("an aggregate made of {} and {}", transition.name, finish.name))
        })
    }
}
