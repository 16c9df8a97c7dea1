//! The stored form of `jsonb`.
//!
//! A value ends in a tag, and its length is known from outside. A string or a number (in the form of `numeric`) comes
//! before its tag. An array is its elements, then where each ends, then their count. An object is the same with keys
//! and values in turn, in the order of the keys' lengths and then of their bytes. Those numbers are little-endian and
//! take 1, 2 or 4 bytes, as the tag says.
//!
//! So any part of a value is a whole value as it stands, an element is found at once and a key by binary search.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::Kind;
use crate::numeric::Numeric;

pub(super) const NULL: u8 = 0;
pub(super) const FALSE: u8 = 1;
pub(super) const TRUE: u8 = 2;
pub(super) const STRING: u8 = 3;
pub(super) const NUMBER: u8 = 4;
/// Plus the width of its numbers, as is `OBJECT`.
pub(super) const ARRAY: u8 = 0x10;
pub(super) const OBJECT: u8 = 0x20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jsonb<'a>(pub &'a [u8]);

/// A value, as far as it is a scalar.
#[derive(Clone, Debug)]
pub enum Item<'a> {
    Null,
    Boolean(bool),
    String(&'a [u8]),
    Number(Numeric),
    Container,
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// An array or an object, whose parts follow.
    Begin(Jsonb<'a>),
    End(Kind),
    Key(&'a [u8]),
    Scalar(Jsonb<'a>),
}

#[derive(Clone, Copy, Default)]
struct Parts<'a> {
    data: &'a [u8],
    ends: &'a [u8],
    width: usize,
    count: usize,
}

#[inline(always)]
fn number_at(bytes: &[u8], width: usize, position: usize) -> usize {
    match width {
        1 => bytes[position].into(),
        2 => u16::from_le_bytes(bytes.as_chunks().0[position]).into(),
        _ => u32::from_le_bytes(bytes.as_chunks().0[position]) as usize,
    }
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn get(self, position: usize) -> &'a [u8] {
        let start = position.checked_sub(1).map_or(0, |before| number_at(self.ends, self.width, before));
        &self.data[start..number_at(self.ends, self.width, position)]
    }
}

#[inline]
pub(super) fn compare_keys(left: &[u8], right: &[u8]) -> Ordering {
    left.len().cmp(&right.len()).then_with(|| left.cmp(right))
}

impl<'a> Jsonb<'a> {
    pub const NULL: Jsonb<'static> = Jsonb(&[NULL]);
    pub const EMPTY_ARRAY: Jsonb<'static> = Jsonb(&[0, ARRAY + 1]);
    pub const EMPTY_OBJECT: Jsonb<'static> = Jsonb(&[0, OBJECT + 1]);

    pub fn boolean(value: bool) -> Self {
        Self(if value { &[TRUE] } else { &[FALSE] })
    }

    #[inline(always)]
    fn split(self) -> (u8, &'a [u8]) {
        self.0.split_last().map_or((NULL, &[]), |(tag, body)| (*tag, body))
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self.split().0 {
            NULL => Kind::Null,
            FALSE | TRUE => Kind::Boolean,
            STRING => Kind::String,
            NUMBER => Kind::Number,
            tag if tag < OBJECT => Kind::Array,
            _ => Kind::Object,
        }
    }

    #[inline]
    pub fn item(self) -> Item<'a> {
        match self.split() {
            (NULL, _) => Item::Null,
            (tag @ (FALSE | TRUE), _) => Item::Boolean(tag == TRUE),
            (STRING, string) => Item::String(string),
            (NUMBER, number) => Item::Number(Numeric::decode(number)),
            _ => Item::Container,
        }
    }

    #[inline]
    pub fn string(self) -> Option<&'a [u8]> {
        self.0.strip_suffix(&[STRING])
    }

    pub fn number(self) -> Option<Numeric> {
        self.0.strip_suffix(&[NUMBER]).map(Numeric::decode)
    }

    /// None unless it is of this kind.
    #[inline(always)]
    fn parts(self, kind: u8) -> Parts<'a> {
        let (tag, body) = self.split();
        if tag & kind == 0 {
            return Parts::default();
        }
        let width = usize::from(tag & 7);
        let (rest, count) = body.split_at(body.len() - width);
        let count = number_at(count, width, 0);
        let (data, ends) = rest.split_at(rest.len() - count * width);
        Parts { data, ends, width, count }
    }

    /// How many elements or members it has.
    pub fn count(self) -> usize {
        self.parts(ARRAY).count + self.parts(OBJECT).count / 2
    }

    #[inline]
    pub fn element(self, index: usize) -> Option<Self> {
        Some(self.parts(ARRAY)).filter(|parts| index < parts.count).map(|parts| Self(parts.get(index)))
    }

    /// None unless it is an array.
    pub fn elements(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        let parts = self.parts(ARRAY);
        (0..parts.count).map(move |position| Self(parts.get(position)))
    }

    /// None unless it is an object.
    pub fn members(self) -> impl ExactSizeIterator<Item = (&'a [u8], Self)> + Clone {
        let parts = self.parts(OBJECT);
        (0..parts.count / 2).map(move |member| (parts.get(2 * member), Self(parts.get(2 * member + 1))))
    }

    #[inline]
    pub fn member(self, key: &[u8]) -> Option<Self> {
        let parts = self.parts(OBJECT);
        let (mut low, mut high) = (0, parts.count / 2);
        while low < high {
            let middle = low.midpoint(high);
            match compare_keys(parts.get(2 * middle), key) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return Some(Self(parts.get(2 * middle + 1))),
            }
        }
        None
    }

    /// Of scalars. Numbers are equal whatever their scales.
    #[inline]
    pub fn equals(self, other: Self) -> bool {
        // A number starts with its kind and its scale, and has one form at each scale.
        let may_differ_in_scale = || self.0.get(..3) != other.0.get(..3);
        self == other
            || may_differ_in_scale() && self.number().zip(other.number()).is_some_and(|(a, b)| a.compare(&b).is_eq())
    }

    /// Everything in it, in the order of its text.
    pub fn walk(self) -> impl Iterator<Item = Step<'a>> {
        let (mut first, mut open) = (Some(self), SmallVec::<[(Kind, Parts<'a>, usize); 4]>::new());
        std::iter::from_fn(move || {
            let value = match (first.take(), open.last_mut()) {
                (Some(value), _) => value,
                (None, None) => return None,
                (None, Some((_, parts, next))) if *next == parts.count => {
                    return open.pop().map(|(kind, ..)| Step::End(kind));
                }
                (None, Some((kind, parts, next))) => {
                    let part = parts.get(*next);
                    *next += 1;
                    if *kind == Kind::Object && *next % 2 == 1 {
                        return Some(Step::Key(part));
                    }
                    Self(part)
                }
            };
            if value.kind().is_scalar() {
                return Some(Step::Scalar(value));
            }
            open.push((value.kind(), value.parts(ARRAY | OBJECT), 0));
            Some(Step::Begin(value))
        })
    }
}
