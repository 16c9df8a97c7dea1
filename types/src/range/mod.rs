//! Ranges and multiranges.
//!
//! Both are stored as a run of spans, in order and with gaps between them. A range has at most one, and the empty range
//! none, so whatever works for a multirange works for a range.

pub(crate) mod binary;
pub(crate) mod text;

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::datum::{Datum, encode_value};
use crate::order::{compare_values, compares_as_stored};
use crate::{Result, Type, Value, bail, datetime, error, oid};

#[derive(Clone, Debug)]
pub struct Bound {
    /// NULL for no bound.
    pub value: Value,
    pub inclusive: bool,
    pub is_lower: bool,
}

/// A range that is not empty.
#[derive(Clone, Debug)]
pub struct Span {
    pub lower: Bound,
    pub upper: Bound,
}

pub type Spans = SmallVec<[Span; 1]>;

impl Bound {
    pub fn lower(value: Value, inclusive: bool) -> Self {
        Self { inclusive: inclusive && !value.is_null(), value, is_lower: true }
    }

    pub fn upper(value: Value, inclusive: bool) -> Self {
        Self { is_lower: false, ..Self::lower(value, inclusive) }
    }

    /// The bound of what lies on its other side.
    #[must_use]
    pub fn complement(&self) -> Self {
        Self { value: self.value.clone(), inclusive: !self.inclusive, is_lower: !self.is_lower }
    }

    /// -1 just below its value, 0 at it, or 1 just above. Without a value, which end it is.
    fn offset(&self) -> i8 {
        let inward = if self.is_lower { 1 } else { -1 };
        if self.value.is_null() { -inward } else { inward * i8::from(!self.inclusive) }
    }
}

impl Span {
    pub fn point(value: Value) -> Self {
        Self { lower: Bound::lower(value.clone(), true), upper: Bound::upper(value, true) }
    }
}

pub fn decode(mut bytes: &[u8]) -> Spans {
    let mut spans = Spans::new();
    while let Some(flags) = bytes.split_off_first() {
        let lower = Bound::lower(Datum::take(&mut bytes).to_value(), flags & 1 != 0);
        spans.push(Span { lower, upper: Bound::upper(Datum::take(&mut bytes).to_value(), flags & 2 != 0) });
    }
    spans
}

pub fn encode<'a>(spans: impl IntoIterator<Item = &'a Span>, out: &mut Vec<u8>) {
    for Span { lower, upper } in spans {
        out.push(u8::from(lower.inclusive) | u8::from(upper.inclusive) << 1);
        encode_value(&lower.value, out);
        encode_value(&upper.value, out);
    }
}

/// How the bounds of one range type compare and are normalised.
#[derive(Clone, Copy)]
pub struct RangeType {
    pub subtype: Type,
    /// Its ranges are kept as `[a,b)`.
    is_discrete: bool,
    compares_as_stored: bool,
}

impl RangeType {
    /// `ty` is a range or a multirange.
    pub fn of(ty: Type) -> Self {
        let subtype = ty.subtype().expect("a range has a subtype");
        let is_discrete = ty.base().is_built_in() && matches!(subtype.oid(), oid::INT4 | oid::INT8 | oid::DATE);
        Self { subtype, is_discrete, compares_as_stored: compares_as_stored(subtype.plain()) }
    }

    #[inline]
    fn compare_values(self, left: &Value, right: &Value) -> Ordering {
        match (left, right) {
            (Value::I32(left), Value::I32(right)) if self.compares_as_stored => left.cmp(right),
            (Value::I64(left), Value::I64(right)) if self.compares_as_stored => left.cmp(right),
            (Value::Decimal(left, scale), Value::Decimal(right, other)) if scale == other => left.cmp(right),
            _ => compare_values(self.subtype, left, right),
        }
    }

    /// By their places on the line.
    #[inline]
    pub fn compare(self, left: &Bound, right: &Bound) -> Ordering {
        match (left.value.is_null(), right.value.is_null()) {
            (true, false) => left.offset().cmp(&0),
            (false, true) => 0.cmp(&right.offset()),
            (true, true) => left.offset().cmp(&right.offset()),
            (false, false) => self.compare_values(&left.value, &right.value).then(left.offset().cmp(&right.offset())),
        }
    }

    /// Whether one span ends just where the other starts.
    pub fn meet(self, upper: &Bound, lower: &Bound) -> bool {
        let are_finite = !upper.value.is_null() && !lower.value.is_null();
        are_finite && upper.inclusive != lower.inclusive && self.compare_values(&upper.value, &lower.value).is_eq()
    }

    /// From bounds that a user gave. None if nothing lies between them.
    pub fn span(self, mut lower: Bound, mut upper: Bound) -> Result<Option<Span>> {
        if !lower.value.is_null() && !upper.value.is_null() && self.compare_values(&lower.value, &upper.value).is_gt() {
            bail!(DATA_EXCEPTION, "range lower bound must be less than or equal to range upper bound");
        }
        if self.is_discrete && self.compare(&lower, &upper).is_le() {
            for bound in [&mut lower, &mut upper].into_iter().filter(|bound| bound.inclusive != bound.is_lower) {
                if let Some(next) = self.successor(&bound.value)? {
                    (bound.value, bound.inclusive) = (next, bound.is_lower);
                }
            }
        }
        Ok(self.between(&lower, &upper))
    }

    /// From bounds that are already normalised.
    pub fn between(self, lower: &Bound, upper: &Bound) -> Option<Span> {
        self.compare(lower, upper).is_le().then(|| Span { lower: lower.clone(), upper: upper.clone() })
    }

    fn successor(self, value: &Value) -> Result<Option<Value>> {
        let overflow = || error!(NUMERIC_VALUE_OUT_OF_RANGE, "{} out of range", self.subtype);
        Ok(match *value {
            Value::I32(date) if self.subtype.is(Type::DATE) => match datetime::is_finite_date(date) {
                true => Some(datetime::checked_date(i64::from(date) + 1)?.into()),
                false => None,
            },
            Value::I32(number) => Some(number.checked_add(1).ok_or_else(overflow)?.into()),
            Value::I64(number) => Some(number.checked_add(1).ok_or_else(overflow)?.into()),
            _ => None,
        })
    }

    /// Puts spans in order, and joins those that touch.
    pub fn union(self, mut spans: Spans) -> Spans {
        spans.sort_by(|a, b| self.compare(&a.lower, &b.lower).then_with(|| self.compare(&a.upper, &b.upper)));
        spans.dedup_by(|next, kept| {
            let touches = self.compare(&next.lower, &kept.upper).is_le() || self.meet(&kept.upper, &next.lower);
            if touches && self.compare(&next.upper, &kept.upper).is_ge() {
                kept.upper = next.upper.clone();
            }
            touches
        });
        spans
    }
}
