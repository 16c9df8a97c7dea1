//! Union, intersection and difference.

use types::named::*;
use types::range::{RangeType, Span, Spans, decode, encode};
use types::{Result, bail};

use super::extent;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    type Operation = fn(RangeType, &Spans, &Spans) -> Spans;
    let operations: [(_, _, _, Operation); 3] = [
        ("+", ["range_union", "multirange_union"], "union", |ty, a, b| ty.union(a.iter().chain(b).cloned().collect())),
        ("*", ["range_intersect", "multirange_intersect"], "intersection", intersection),
        ("-", ["range_minus", "multirange_minus"], "difference", difference),
    ];
    for (symbol, names, noun, operation) in operations {
        for (name, ty) in names.into_iter().zip([ANYRANGE, ANYMULTIRANGE]) {
            let body = move |call: &Call, left: &[u8], right: &[u8], out: &mut Vec<u8>| {
                let spans = operation(RangeType::of(call.returns), &decode(left), &decode(right));
                if ty == ANYRANGE && spans.len() > 1 {
                    bail!(DATA_EXCEPTION, "result of range {noun} would not be contiguous");
                }
                encode(&spans, out);
                Ok(())
            };
            registry.operator(symbol, name, [ty; 2], ty).writes(body);
        }
    }
    registry.scalar("range_merge", [ANYRANGE; 2], ANYRANGE).writes(merge);
    registry.scalar("range_merge", [ANYMULTIRANGE], ANYRANGE).writes(merge);
}

fn merge(call: &Call<'_>, ranges: Vec<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
    encode(&extent(&RangeType::of(call.returns).union(ranges.into_iter().flat_map(decode).collect())), out);
    Ok(())
}

pub(crate) fn intersection(ty: RangeType, left: &Spans, right: &Spans) -> Spans {
    let (mut left, mut right, mut common) = (&left[..], &right[..], Spans::new());
    while let ([a, ..], [b, ..]) = (left, right) {
        let lower = if ty.compare(&a.lower, &b.lower).is_ge() { &a.lower } else { &b.lower };
        let (upper, ended) =
            if ty.compare(&a.upper, &b.upper).is_le() { (&a.upper, &mut left) } else { (&b.upper, &mut right) };
        common.extend(ty.between(lower, upper));
        ended.split_off_first();
    }
    common
}

fn difference(ty: RangeType, left: &Spans, right: &Spans) -> Spans {
    let (mut gaps, mut start) = (Spans::new(), Some(types::range::Bound::lower(types::Value::Null, false)));
    for Span { lower, upper } in right {
        gaps.extend(
            start.filter(|_| !lower.value.is_null()).map(|start| Span { lower: start, upper: lower.complement() }),
        );
        start = (!upper.value.is_null()).then(|| upper.complement());
    }
    gaps.extend(start.map(|lower| Span { lower, upper: types::range::Bound::upper(types::Value::Null, false) }));
    intersection(ty, left, &gaps)
}
