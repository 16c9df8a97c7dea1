//! Bounds of a wider type than the column that they are compared with.
//!
//! A bound is moved to the nearest value of the column's type, and the operator is adjusted so that the same rows pass.
//! Casting the bound instead would round it, or fail.

use types::array::Array;
use types::datetime::{DATE_INFINITY, DATE_NEG_INFINITY, TIMESTAMP_INFINITY, TIMESTAMP_NEG_INFINITY};
use types::interval::MICROS_PER_DAY;
use types::numeric::{DECIMAL_NAN, Numeric, Rounding};
use types::{CompareOp, Physical, Result, Type, Value, Vector, oid};

/// What `column op bound` comes to.
pub enum Clamped {
    Never,
    NotNull,
    Compare(CompareOp, Value),
}

/// Where a bound lies among the values that a column can hold.
enum Place {
    Below,
    At(Value),
    /// Above this value and below the next.
    After(Value),
}

pub fn clamp(column: Type, op: CompareOp, bound: Value, bound_type: Type) -> Result<Clamped> {
    use CompareOp::{Eq, Ge, Gt, Le, Lt, Ne};
    if bound.is_null() {
        return Ok(Clamped::Never);
    }
    Ok(match (place(column, bound, bound_type)?, op) {
        (Place::At(value), _) => Clamped::Compare(op, value),
        (Place::Below, Eq | Lt | Le) | (Place::After(_), Eq) => Clamped::Never,
        (Place::Below, _) | (Place::After(_), Ne) => Clamped::NotNull,
        (Place::After(value), Lt | Le) => Clamped::Compare(Le, value),
        (Place::After(value), Gt | Ge) => Clamped::Compare(Gt, value),
    })
}

/// The elements that the column could hold, and the NULLs.
pub fn clamp_elements(column: Type, array: Array) -> Result<Vector> {
    if is_exact(column, &array.values, array.element) {
        return Ok(array.values);
    }
    let mut values = Vector::new(column.physical());
    for row in 0..array.values.len() {
        if array.values.is_null(row) {
            values.push_null();
        } else if let Place::At(value) = place(column, array.values.value(row), array.element)? {
            values.push(&value);
        }
    }
    Ok(values)
}

/// Whether these bounds are values of the column as they stand.
pub fn is_exact(column: Type, bounds: &Vector, bound_type: Type) -> bool {
    bounds.physical() == column.physical() && column.is(Type::NUMERIC) == bound_type.is(Type::NUMERIC)
}

fn place(column: Type, bound: Value, bound_type: Type) -> Result<Place> {
    let physical = column.physical();
    if bound.physical() == Some(physical) {
        return Ok(Place::At(bound));
    }
    if let Some(number) = Numeric::from_value(&bound).filter(|_| bound_type.is(Type::NUMERIC)) {
        return place_numeric(physical, number);
    }
    Ok(match bound {
        Value::F64(wide) if wide.is_nan() && physical != Physical::F32 => place_integer(physical, i64::MAX, false),
        Value::F64(wide) if physical != Physical::F32 => {
            place_integer(physical, wide.floor() as i64, wide.fract() == 0.0)
        }
        Value::F64(wide) => match wide as f32 {
            narrow if f64::from(narrow) > wide => Place::After(narrow.next_down().into()),
            narrow if f64::from(narrow) < wide => Place::After(narrow.into()),
            narrow => Place::At(narrow.into()),
        },
        Value::I64(micros) if column.oid() == oid::DATE => match micros {
            TIMESTAMP_INFINITY => Place::At(DATE_INFINITY.into()),
            TIMESTAMP_NEG_INFINITY => Place::At(DATE_NEG_INFINITY.into()),
            _ => place_integer(physical, micros.div_euclid(MICROS_PER_DAY), micros.rem_euclid(MICROS_PER_DAY) == 0),
        },
        _ => bound.as_i64().map_or(Place::At(bound), |integer| place_integer(physical, integer, true)),
    })
}

fn place_numeric(physical: Physical, number: Numeric) -> Result<Place> {
    let scale = match physical {
        Physical::Bytes => {
            let mut bytes = Vec::new();
            number.encode(&mut bytes);
            return Ok(Place::At(bytes.into()));
        }
        Physical::Decimal(scale) if number.is_nan() => return Ok(Place::At(Value::Decimal(DECIMAL_NAN, scale))),
        Physical::Decimal(scale) => scale,
        _ => 0,
    };
    let floor = number.round(scale.into(), Rounding::Floor)?;
    Ok(match floor.parts().and_then(|(units, _)| i64::try_from(units).ok()) {
        Some(units) => place_integer(physical, units, floor.compare(&number).is_eq()),
        None if number.compare(&Numeric::from(0)).is_lt() => Place::Below,
        None => place_integer(physical, i64::MAX, false),
    })
}

fn place_integer(physical: Physical, floor: i64, exact: bool) -> Place {
    let (least, most) = match physical {
        Physical::I16 => (i16::MIN.into(), i16::MAX.into()),
        Physical::I32 => (i32::MIN.into(), i32::MAX.into()),
        Physical::Decimal(_) => (i64::MIN, DECIMAL_NAN - 1),
        _ => (i64::MIN, i64::MAX),
    };
    let value = match (physical, floor.min(most)) {
        _ if floor < least => return Place::Below,
        (Physical::I16, units) => Value::I16(units as i16),
        (Physical::I32, units) => Value::I32(units as i32),
        (Physical::Decimal(scale), units) => Value::Decimal(units, scale),
        (_, units) => Value::I64(units),
    };
    if exact && floor <= most { Place::At(value) } else { Place::After(value) }
}
