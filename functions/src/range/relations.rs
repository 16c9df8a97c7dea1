//! How ranges lie to each other.

use types::named::*;
use types::range::{RangeType, Span, Spans, decode};
use types::{Type, Value};

use super::extent;
use crate::Registry;
use crate::kernel::{Row, map_rows};

type Relation = fn(RangeType, &Spans, &Spans) -> bool;

pub(super) fn register(registry: &mut Registry) {
    let relations: [(_, _, Relation); 8] = [
        ("@>", "contains", contains),
        ("<@", "contained_by", |ty, a, b| contains(ty, b, a)),
        ("&&", "overlaps", overlaps),
        ("<<", "before", |ty, a, b| extents(a, b).is_some_and(|(a, b)| ty.compare(&a.upper, &b.lower).is_lt())),
        (">>", "after", |ty, a, b| extents(a, b).is_some_and(|(a, b)| ty.compare(&a.lower, &b.upper).is_gt())),
        ("&<", "overleft", |ty, a, b| extents(a, b).is_some_and(|(a, b)| ty.compare(&a.upper, &b.upper).is_le())),
        ("&>", "overright", |ty, a, b| extents(a, b).is_some_and(|(a, b)| ty.compare(&a.lower, &b.lower).is_ge())),
        ("-|-", "adjacent", |ty, a, b| {
            extents(a, b).is_some_and(|(a, b)| ty.meet(&a.upper, &b.lower) || ty.meet(&b.upper, &a.lower))
        }),
    ];
    let kinds = [("range", ANYRANGE), ("multirange", ANYMULTIRANGE)];
    for (left, left_type) in kinds {
        for ((right, right_type), (symbol, verb, holds)) in
            kinds.into_iter().flat_map(|kind| relations.map(|it| (kind, it)))
        {
            let name =
                if [left, right] == ["range"; 2] { format!("range_{verb}") } else { format!("{left}_{verb}_{right}") };
            declare(registry, symbol, name, [left_type, right_type], holds);
        }
        declare(registry, "@>", format!("{left}_contains_elem"), [left_type, ANYELEMENT], contains);
        declare(registry, "<@", format!("elem_contained_by_{left}"), [ANYELEMENT, left_type], relations[1].2);
    }
}

fn declare(registry: &mut Registry, symbol: &'static str, name: String, args: [Type; 2], holds: Relation) {
    let take = move |row: &mut Row<'_>, side: usize| match args[side] {
        ANYELEMENT => row.take::<Value>().map(|value| Spans::from([Span::point(value)])),
        _ => row.take::<&[u8]>().map(decode),
    };
    registry.operator(symbol, name.leak(), args, BOOL).infallible().strict_batch(move |call| {
        let ty = RangeType::of(call.arg_types[usize::from(args[0] == ANYELEMENT)]);
        map_rows(call, |row| Some(holds(ty, &take(row, 0)?, &take(row, 1)?)))
    });
}

fn extents(left: &Spans, right: &Spans) -> Option<(Span, Span)> {
    extent(left).zip(extent(right))
}

/// The first span that does not end before `other` starts.
fn reaching<'a>(ty: RangeType, spans: &'a Spans, other: &Span) -> Option<&'a Span> {
    spans.get(spans.partition_point(|span| ty.compare(&span.upper, &other.lower).is_lt()))
}

fn contains(ty: RangeType, outer: &Spans, inner: &Spans) -> bool {
    inner.iter().all(|inner| {
        let covers =
            |it: &Span| ty.compare(&it.lower, &inner.lower).is_le() && ty.compare(&it.upper, &inner.upper).is_ge();
        reaching(ty, outer, inner).is_some_and(covers)
    })
}

fn overlaps(ty: RangeType, left: &Spans, right: &Spans) -> bool {
    right.iter().any(|other| reaching(ty, left, other).is_some_and(|it| ty.compare(&it.lower, &other.upper).is_le()))
}
