//! Aggregates and window functions.

mod any_value;
mod collect;
mod containers;
mod extreme;
mod fold;
mod hypothetical;
mod moments;
mod ordered;
mod scalar;
mod simple;
mod statistics;
mod sum;

pub(crate) use extreme::extremes;
pub use hypothetical::directions_text;
use types::named::*;

use crate::{Body, Registry, WindowFunction};

pub(crate) fn register(registry: &mut Registry) {
    simple::register(registry);
    scalar::register(registry);
    sum::register(registry);
    extreme::register(registry);
    any_value::register(registry);
    collect::register(registry);
    containers::register(registry);
    statistics::register(registry);
    moments::register(registry);
    ordered::register(registry);
    hypothetical::register(registry);
    windows(registry);
}

fn windows(registry: &mut Registry) {
    use WindowFunction::*;
    let mut declare = |name, args: &[_], returns, function| {
        registry.scalar(name, args, returns).body(false, Body::Window(function));
    };
    declare("row_number", &[], INT8, RowNumber);
    declare("rank", &[], INT8, Rank);
    declare("dense_rank", &[], INT8, DenseRank);
    declare("percent_rank", &[], FLOAT8, PercentRank);
    declare("cume_dist", &[], FLOAT8, CumeDist);
    declare("ntile", &[INT4], INT4, Ntile);
    for (name, function) in [("lag", Lag), ("lead", Lead)] {
        declare(name, &[ANYELEMENT], ANYELEMENT, function);
        declare(name, &[ANYELEMENT, INT4], ANYELEMENT, function);
        declare(name, &[ANYCOMPATIBLE, INT4, ANYCOMPATIBLE], ANYCOMPATIBLE, function);
    }
    declare("first_value", &[ANYELEMENT], ANYELEMENT, FirstValue);
    declare("last_value", &[ANYELEMENT], ANYELEMENT, LastValue);
    declare("nth_value", &[ANYELEMENT, INT4], ANYELEMENT, NthValue);
}
