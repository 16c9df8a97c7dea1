//! The operator classes by which search indexes find ranges.

use types::named::{ANYMULTIRANGE, ANYRANGE};
use types::range::{Bound, RangeType, decode};

use super::extent;
use crate::Registry;
use crate::index::intervals::{self, ANYWHERE};
use crate::index::{Datum, IndexMethod, Search};

const EMPTY: [u8; 1] = [0xff];

pub(super) fn register(registry: &mut Registry) {
    for (method, name, ty) in [
        (IndexMethod::Gist, "range_ops", ANYRANGE),
        (IndexMethod::SpGist, "range_ops", ANYRANGE),
        (IndexMethod::Gist, "multirange_ops", ANYMULTIRANGE),
    ] {
        let class = registry.operator_class(method, name, ty, |value, keys| {
            match ends(value) {
                Some((low, high)) => keys.add(&intervals::key(low, high)),
                None => keys.add(&EMPTY),
            }
            Ok(())
        });
        class.by_default();
        let searches: [(_, _, crate::index::MakeSearch); 7] = [
            ("&&", "&&", |it| Ok(search(it, Search::NOTHING, intervals::overlapping))),
            ("@>", "<@", |it| Ok(containing(it))),
            ("<@", "@>", |it| Ok(Search::Or(vec![Search::key(EMPTY), search(it, Search::NOTHING, intervals::within)]))),
            ("=", "=", |it| Ok(search(it, Search::key(EMPTY), |low, high| Search::key(intervals::key(low, high))))),
            ("-|-", "-|-", |it| {
                let beside = |low, high| {
                    [(ANYWHERE, low..=low), (high..=high, ANYWHERE)].map(|(a, b)| intervals::with_ends(a, b))
                };
                Ok(search(it, Search::NOTHING, |low, high| Search::Or(beside(low, high).into())))
            }),
            ("<<", ">>", |it| Ok(search(it, Search::NOTHING, |low, _| intervals::with_ends(0..=low, 0..=low)))),
            (">>", "<<", |it| {
                Ok(search(it, Search::NOTHING, |_, high| intervals::with_ends(high..=u64::MAX, ANYWHERE)))
            }),
        ];
        for (symbol, commutator, search) in searches {
            class.operator(symbol, search).commuted(commutator, search);
        }
    }
}

/// The positions of a range's ends. None if it is empty.
fn ends(range: Datum<'_>) -> Option<(u64, u64)> {
    let (ty, span) = (RangeType::of(range.ty).subtype, extent(&decode(range.bytes()))?);
    let position = |bound: &Bound, unbounded| match bound.value.is_null() {
        true => unbounded,
        false => intervals::position(ty, &bound.value),
    };
    Some((position(&span.lower, 0), position(&span.upper, u64::MAX)))
}

fn search(range: Datum<'_>, if_empty: Search, between: impl Fn(u64, u64) -> Search) -> Search {
    ends(range).map_or(if_empty, |(low, high)| between(low, high))
}

/// The operand may be an element, even if it is a range: one range can be the subtype of another.
fn containing(operand: Datum<'_>) -> Search {
    let position = intervals::position(operand.ty, &operand.value());
    let as_element = intervals::containing(position, position);
    if operand.ty.subtype().is_none() {
        return as_element;
    }
    Search::Or(vec![search(operand, Search::All, intervals::containing), as_element])
}
