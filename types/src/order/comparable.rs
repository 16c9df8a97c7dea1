//! Maps each type to values whose plain order is the type's order.

use std::borrow::Cow;

use super::sort_key::write_value;
use crate::array::Array;
use crate::character::{to_lower, trim_padding};
use crate::collation::Collation;
use crate::interval::Interval;
use crate::json::{self, Jsonb};
use crate::numeric::Numeric;
use crate::record::Record;
use crate::scalar::{Bits, Scalar};
use crate::search::{Document, TsQuery};
use crate::{Category, Data, Physical, Strings, Type, Vector, oid, range};

/// Whether the type has equality and an order at all.
pub fn is_comparable(ty: Type) -> bool {
    !matches!(ty.oid(), oid::JSON | oid::JSONPATH | oid::VOID)
        && ty.info().category != Category::Geometric
        && !matches!(ty.oid(), oid::PG_SNAPSHOT | oid::TXID_SNAPSHOT)
        && ty.element().is_none_or(is_comparable)
}

/// Whether stored values are already comparable, so that equal values are also identical.
pub fn compares_as_stored(ty: Type) -> bool {
    match ty.oid() {
        oid::FLOAT4 | oid::FLOAT8 | oid::INTERVAL | oid::BPCHAR | oid::JSONB | oid::RECORD => false,
        oid::XID8 | oid::BIT | oid::VARBIT | oid::TSVECTOR | oid::TSQUERY | oid::CITEXT => false,
        _ if !ty.collation().orders_by_bytes() => false,
        oid::NUMERIC => ty.physical() != Physical::Bytes,
        _ => ty.element().is_none() && !matches!(ty.info().category, Category::Composite | Category::Range),
    }
}

/// An integer in the floats' SQL order: the zeros are equal, and NaN equals itself and sorts last.
#[inline(always)]
pub fn float_rank(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits() as i64;
    if value.is_nan() { i64::MAX } else { bits ^ ((bits >> 63) & i64::MAX) }
}

/// A vector of booleans, integers or bytes that compare plainly as `vector`'s values do in SQL.
///
/// The form of the result depends on `ty` alone, modifier included, so results for one type can be mixed.
pub fn comparable(ty: Type, vector: &Vector) -> Cow<'_, Vector> {
    keys(ty, vector, |collation| collation)
}

/// Like [`comparable`], but only for equality, which most collations have no say in.
pub fn equatable(ty: Type, vector: &Vector) -> Cow<'_, Vector> {
    keys(ty, vector, Collation::for_equality)
}

/// Gives the collation to use in place of a string's own.
type Heeded = fn(Collation) -> Collation;

fn keys(ty: Type, vector: &Vector, heeded: Heeded) -> Cow<'_, Vector> {
    let ty = ty.with_collation(heeded(ty.collation()));
    let data = match ty.oid() {
        oid::FLOAT4 => Data::I64(vector.values::<f32>().iter().map(|&value| float_rank(value.into())).collect()),
        oid::FLOAT8 => Data::I64(vector.values::<f64>().iter().map(|&value| float_rank(value)).collect()),
        oid::INTERVAL => Data::I128(vector.values().iter().map(|&bits| Interval::from_bits(bits).span()).collect()),
        oid::NUMERIC if ty.physical() != Physical::Bytes => {
            return vector.conform(ty.physical()).expect("a value fits its type's modifier");
        }
        oid::NUMERIC => each_row(vector, |row, out| Numeric::at(vector, row).write_comparable(out)),
        oid::XID8 => Data::I64(vector.values::<i64>().iter().map(|value| value ^ i64::MIN).collect()),
        oid::BIT | oid::VARBIT => {
            each_row(vector, |row, out| out.extend(Bits::at(vector, row).iter().map(|bit| b'0' + u8::from(bit))))
        }
        oid::TSVECTOR => each_row(vector, |row, out| Document::new(vector.strings().get(row)).write_comparable(out)),
        oid::TSQUERY => each_row(vector, |row, out| TsQuery::at(vector, row).write_comparable(out)),
        oid::CITEXT => each_row(vector, |row, out| match vector.strings().get(row) {
            text if text.is_ascii() && ty.collation().orders_by_bytes() => {
                out.extend(text.iter().map(u8::to_ascii_lowercase))
            }
            text => ty
                .collation()
                .write_key(String::from_iter(String::from_utf8_lossy(text).chars().map(to_lower)).as_bytes(), out),
        }),
        own if !ty.collation().orders_by_bytes() && ty.element().is_none() => each_row(vector, |row, out| {
            let text = vector.strings().get(row);
            ty.collation().write_key(if own == oid::BPCHAR { trim_padding(text) } else { text }, out);
        }),
        oid::BPCHAR if is_padded(vector.strings()) => Data::Bytes(vector.strings().iter().map(trim_padding).collect()),
        oid::JSONB => each_row(vector, |row, out| json::write_comparable(Jsonb(vector.strings().get(row)), out)),
        _ if ty.is_row() => {
            each_row(vector, |row, out| write_record(Record::decode(vector.strings().get(row)), heeded, out))
        }
        _ if ty.info().category == Category::Range => {
            let subtype = range::RangeType::of(ty).subtype;
            each_row(vector, |row, out| write_spans(subtype, &range::decode(vector.strings().get(row)), out))
        }
        _ if ty.element().is_some() => each_row(vector, |row, out| {
            write_array(&Array::decode(vector.strings().get(row)), ty.collation(), heeded, out)
        }),
        _ => return Cow::Borrowed(vector),
    };
    Cow::Owned(Vector { data, nulls: vector.nulls.clone() })
}

/// Like [`comparable`] for two vectors that meet only each other, which lets most numerics stay integers.
pub fn comparable_pair<'a>(ty: Type, left: &'a Vector, right: &'a Vector) -> (Cow<'a, Vector>, Cow<'a, Vector>) {
    if let (Physical::Decimal(left_scale), Physical::Decimal(right_scale)) = (left.physical(), right.physical()) {
        let scale = left_scale.max(right_scale);
        if let (Some(left), Some(right)) = (scale_up(left, scale - left_scale), scale_up(right, scale - right_scale)) {
            return (left, right);
        }
    }
    let ty = ty.with_typmod(-1);
    (comparable(ty, left), comparable(ty, right))
}

fn scale_up(vector: &Vector, digits: u8) -> Option<Cow<'_, Vector>> {
    if digits == 0 {
        return Some(Cow::Borrowed(vector));
    }
    let factor = 10i64.checked_pow(digits.into())?;
    let units = vector.values::<i64>().iter().map(|units| units.checked_mul(factor)).collect::<Option<_>>()?;
    Some(Cow::Owned(Vector { data: Data::I64(units), nulls: vector.nulls.clone() }))
}

fn each_row(vector: &Vector, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Data {
    let mut strings = Strings::with_capacity(vector.len());
    let mut writer = strings.writer();
    for row in 0..vector.len() {
        if vector.is_null(row) { writer.push(&[]) } else { writer.push_with(|out| write(row, out)) }
    }
    Data::Bytes(strings)
}

fn is_padded(strings: &Strings) -> bool {
    // Looking for any space in the views is a vector loop, and settles it for the usual short codes.
    let has_space = || memchr::memchr(b' ', bytemuck::cast_slice(strings.views())).is_some();
    (!strings.all_inline() || has_space()) && strings.iter().any(|value| value.last() == Some(&b' '))
}

/// Elements first, then the shape, as PostgreSQL orders arrays.
fn write_array(array: &Array, collation: Collation, heeded: Heeded, out: &mut Vec<u8>) {
    let elements = keys(array.element.with_collation(collation), &array.values, heeded);
    (0..elements.len()).for_each(|row| write_value(&elements, row, out));
    out.extend([0, array.dimensions.len() as u8]);
    let (lens, lowers) = (array.dimensions.iter().map(|d| d.len), array.dimensions.iter().map(|d| d.lower));
    out.extend(lens.chain(lowers).flat_map(|bound| (bound ^ i32::MIN).to_be_bytes()));
}

/// NULLs at the end are left out, so that a row keeps its key when its type gains an attribute.
fn write_record(record: Record<'_>, heeded: Heeded, out: &mut Vec<u8>) {
    let mut end = out.len();
    for field in record.fields() {
        write_value(&keys(field.ty, &field.to_vector(), heeded), 0, out);
        if !field.value.is_null() {
            end = out.len();
        }
    }
    out.truncate(end);
    out.push(u8::MAX);
}

/// No lower bound sorts before every value, and no upper bound after.
fn write_spans(subtype: Type, spans: &range::Spans, out: &mut Vec<u8>) {
    for bound in spans.iter().flat_map(|span| [&span.lower, &span.upper]) {
        if bound.value.is_null() {
            out.push(if bound.is_lower { 0 } else { u8::MAX });
        } else {
            write_value(&comparable(subtype, &Vector::single(subtype.physical(), &bound.value)), 0, out);
            out.push(u8::from(bound.inclusive != bound.is_lower));
        }
    }
}
