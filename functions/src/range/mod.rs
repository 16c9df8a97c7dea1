//! Ranges and multiranges. Both are runs of spans, so each operation is written once.

mod index;
mod relations;
mod sets;

use types::named::*;
use types::range::{Bound, RangeType, Span, Spans, decode, encode};
use types::{Batch, Result, Strings, Type, Value, bail, error};

pub(crate) use sets::intersection;

use crate::array::one_column;
use crate::kernel::{arguments, write_rows};
use crate::{Call, Registry};

pub(crate) fn register(registry: &mut Registry) {
    constructors(registry);
    for ty in [ANYRANGE, ANYMULTIRANGE] {
        accessors(registry, ty);
    }
    relations::register(registry);
    sets::register(registry);
    index::register(registry);
    registry.set_returning("unnest", [ANYMULTIRANGE], ANYRANGE).table(unnest);
}

fn constructors(registry: &mut Registry) {
    for range in Type::all().filter(|ty| ty.is_range()) {
        let (subtype, multirange) = (RangeType::of(range).subtype, range.multirange().unwrap_or(range));
        for count in [2, 3] {
            registry.scalar(range.info().name, &[subtype, subtype, TEXT][..count], range).batch(make_range);
        }
        registry.scalar(multirange.info().name, [], multirange).writes(make_multirange);
        registry.scalar(multirange.info().name, [range], multirange).variadic().writes(make_multirange);
    }
    registry.scalar("make_range", [ANY], ANY).variadic().hidden().batch(make_range);
    registry.scalar("make_multirange", [ANY], ANY).variadic().hidden().writes(make_multirange);
    registry.scalar("multirange", [ANYRANGE], ANYMULTIRANGE).rows(|range: &[u8]| range.to_vec());
}

fn make_range(call: &Call<'_>) -> Result<types::Vector> {
    let ty = RangeType::of(call.returns);
    let make = |lower: Option<Value>, upper: Option<Value>, flags: Option<&[u8]>| match flags {
        Some(&[open @ (b'[' | b'('), close @ (b']' | b')')]) => ty.span(
            Bound::lower(lower.unwrap_or_default(), open == b'['),
            Bound::upper(upper.unwrap_or_default(), close == b']'),
        ),
        Some(_) => Err(error!(SYNTAX_ERROR, "invalid range bound flags")
            .hint("Valid values are \"[]\", \"[)\", \"(]\", and \"()\".")),
        None => bail!(DATA_EXCEPTION, "range constructor flags argument must not be null"),
    };
    write_rows(call, |row, out| {
        Some(make(row.take::<Value>(), row.take::<Value>(), row.take_or::<&[u8]>(b"[)")).map(|span| encode(&span, out)))
    })
}

fn make_multirange(call: &Call<'_>, ranges: Vec<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
    encode(&RangeType::of(call.returns).union(ranges.into_iter().flat_map(decode).collect()), out);
    Ok(())
}

fn accessors(registry: &mut Registry, ty: Type) {
    type End = fn(&[u8]) -> Option<Bound>;
    let ends: [(_, End); 2] = [
        (["lower", "lower_inc", "lower_inf"], |bytes| decode(bytes).into_iter().next().map(|span| span.lower)),
        (["upper", "upper_inc", "upper_inf"], |bytes| decode(bytes).pop().map(|span| span.upper)),
    ];
    for ([value, inclusive, infinite], end) in ends {
        registry.scalar(value, [ty], ANYELEMENT).rows(move |it: &[u8]| end(it).map(|bound| bound.value));
        registry.scalar(inclusive, [ty], BOOL).rows(move |it: &[u8]| end(it).is_some_and(|bound| bound.inclusive));
        registry.scalar(infinite, [ty], BOOL).rows(move |it: &[u8]| end(it).is_some_and(|bound| bound.value.is_null()));
    }
    registry.scalar("isempty", [ty], BOOL).rows(|it: &[u8]| it.is_empty());
}

fn unnest(call: &Call<'_>) -> Result<Batch> {
    let (spans, mut ranges) = (arguments(call, |row| row.take::<&[u8]>().map(decode)), Strings::default());
    spans.iter().for_each(|span| ranges.writer().push_with(|out| encode([span], out)));
    Ok(one_column(ranges.into()))
}

/// The least span that covers them all.
fn extent(spans: &Spans) -> Option<Span> {
    Some(Span { lower: spans.first()?.lower.clone(), upper: spans.last()?.upper.clone() })
}
