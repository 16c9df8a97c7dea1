//! The functions of `information_schema`, which put types' modifiers in the standard's terms.

use functions::signature::*;
use functions::{Call, Registry};
use types::array::Array;
use types::{Batch, Oid, Result, Type, Vector, oid};

use super::environment;

/// In UTF-8.
const LONGEST_CHARACTER: i32 = 4;
const LONGEST_STRING: i32 = 1 << 30;

pub(super) fn register(registry: &mut Registry) {
    type Fact = fn(Type) -> Option<i32>;
    let facts: [(&str, Fact); 6] = [
        ("_pg_char_max_length", length),
        ("_pg_char_octet_length", octets),
        ("_pg_numeric_precision", precision),
        ("_pg_numeric_precision_radix", radix),
        ("_pg_numeric_scale", scale),
        ("_pg_datetime_precision", fractional_digits),
    ];
    for (name, fact) in facts {
        let of_type = move |oid: Oid, typmod: i32| fact(built_in(oid)?.with_typmod(typmod));
        registry.scalar(name, [OID, INT4], INT4).rows(of_type);
    }
    registry.scalar("_pg_interval_type", [OID, INT4], TEXT).rows(interval_fields);
    registry.scalar("_pg_index_position", [OID, INT2], INT4).stable().rows(index_position);
    registry
        .set_returning("_pg_expandarray", [ANYARRAY], RECORD)
        .columns([("x", ANYELEMENT), ("n", INT4)])
        .table(expand);
}

fn built_in(oid: Oid) -> Option<Type> {
    Type::from_oid(oid).filter(|_| oid < Oid::FIRST_USER)
}

fn length(ty: Type) -> Option<i32> {
    match ty.oid() {
        oid::BIT | oid::VARBIT => Some(ty.typmod()).filter(|bits| *bits >= 0),
        _ => ty.max_characters().map(|count| count as i32),
    }
}

fn octets(ty: Type) -> Option<i32> {
    matches!(ty.oid(), oid::TEXT | oid::VARCHAR | oid::BPCHAR)
        .then(|| length(ty).map_or(LONGEST_STRING, |count| count.saturating_mul(LONGEST_CHARACTER)))
}

fn precision(ty: Type) -> Option<i32> {
    match ty.oid() {
        oid::INT2 | oid::INT4 | oid::INT8 => Some(8 * i32::from(ty.info().length)),
        oid::FLOAT4 => Some(f32::MANTISSA_DIGITS as i32),
        oid::FLOAT8 => Some(f64::MANTISSA_DIGITS as i32),
        _ => ty.precision_and_scale().map(|(precision, _)| precision),
    }
}

fn radix(ty: Type) -> Option<i32> {
    if ty.is(NUMERIC) { Some(10) } else { precision(ty).map(|_| 2) }
}

fn scale(ty: Type) -> Option<i32> {
    if ty.is_integer() { Some(0) } else { ty.precision_and_scale().map(|(_, scale)| scale) }
}

fn fractional_digits(ty: Type) -> Option<i32> {
    match ty.oid() {
        oid::DATE => Some(0),
        // An interval keeps its fields in the upper half, and an absent precision is all ones.
        oid::TIME | oid::TIMETZ | oid::TIMESTAMP | oid::TIMESTAMPTZ | oid::INTERVAL => {
            Some((ty.typmod() & 0xffff).min(6))
        }
        _ => None,
    }
}

fn interval_fields(oid: Oid, typmod: i32) -> Option<String> {
    let name = (oid == oid::INTERVAL).then(|| INTERVAL.with_typmod(typmod).sql_name())?;
    Some(name.strip_prefix("interval ")?.to_uppercase())
}

/// The place in an index of a table's column. Both count from 1.
fn index_position(call: &Call, index: Oid, column: i16) -> Result<Option<i32>> {
    let keys = environment(call)?.catalog().index(index).into_iter().flat_map(|index| &index.keys);
    let mut numbers = keys.map(|key| key.named_column().map_or(0, |position| position as i16 + 1));
    Ok(numbers.position(|number| number == column).map(|place| place as i32 + 1))
}

fn expand(call: &Call) -> Result<Batch> {
    let values = Array::decode(call.args[0].strings().get(0)).values;
    let (len, numbers) = (values.len(), Vector::from((1..=values.len() as i32).collect::<Vec<_>>()));
    Ok(Batch::from_vectors([values, numbers], len))
}
