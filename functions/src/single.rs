//! The commonest built-ins for one row of plain values, which spares a routine's expressions the vectors.
//!
//! Each gives None for whatever is unusual or wrong, and the function's own body then decides.

use std::sync::Arc;

use smallvec::SmallVec;
use types::array::{ArrayView, offset_of};
use types::numeric::{DECIMAL_NAN, Small};
use types::{Type, Value, Vector, character};

use crate::Function;

/// No argument is NULL.
pub type OnValues = fn(&[&Value]) -> Option<Value>;

pub fn on_values(function: &Function, args: &[Type], returns: Type) -> Option<OnValues> {
    let is_text = |ty: &Type| ty.is(Type::TEXT) || ty.is(Type::VARCHAR);
    let are_plain = args.iter().all(|ty| is_text(ty) || ty.is_integer());
    Some(match (function.name, args) {
        ("textcat" | "textanycat" | "anytextcat", _) if are_plain => joined,
        ("text_cast", _) if are_plain && is_text(&returns) => joined,
        ("length" | "char_length", [ty]) if is_text(ty) => {
            |args| Some(Value::I32(character::count(args[0].as_bytes()?) as i32))
        }
        ("numeric", [ty]) if ty.is_integer() && returns == Type::NUMERIC => {
            |args| decimal(Small { units: args[0].as_i64()?.into(), scale: 0 })
        }
        ("numeric_add", _) => |args| arithmetic(args, Small::plus),
        ("numeric_sub", _) => |args| arithmetic(args, Small::minus),
        ("numeric_mul", _) => |args| arithmetic(args, Small::times),
        ("numeric_div", _) => |args| arithmetic(args, Small::divided_by),
        ("array_element", [_, _]) => element,
        _ => return None,
    })
}

fn joined(parts: &[&Value]) -> Option<Value> {
    let mut text = SmallVec::<[u8; 128]>::new();
    for part in parts {
        match part {
            Value::Bytes(bytes) => text.extend_from_slice(bytes),
            number => text.extend_from_slice(itoa::Buffer::new().format(number.as_i64()?).as_bytes()),
        }
    }
    character::check_size(text.len()).ok().map(|()| Value::Bytes(Arc::from(&text[..])))
}

#[inline(always)]
fn arithmetic(args: &[&Value], combine: impl Fn(Small, Small) -> Option<Small>) -> Option<Value> {
    decimal(combine(Small::of(args[0])?, Small::of(args[1])?)?)
}

#[inline(always)]
fn decimal(Small { units, scale }: Small) -> Option<Value> {
    let units = i64::try_from(units).ok().filter(|&units| units != DECIMAL_NAN && scale <= 18)?;
    Some(Value::Decimal(units, scale as u8))
}

fn element(args: &[&Value]) -> Option<Value> {
    let array = ArrayView::new(args[0].as_bytes()?);
    let offset = offset_of(&array.dimensions, &[args[1].as_i64()? as i32])?;
    let mut found = Vector::with_capacity(array.element.physical(), 1);
    array.push_element(offset, &mut found);
    Some(found.value(0))
}
