//! One call of the commonest built-ins whose own bodies take whole vectors, for a routine's expressions.
//!
//! Each gives None for whatever is unusual or wrong, and the function's own body then decides.

use std::sync::Arc;

use smallvec::SmallVec;
use types::array::{ArrayView, offset_of};
use types::like::Pattern;
use types::numeric::{POWERS_OF_TEN, Small};
use types::{Type, Value, Vector, character};

use crate::Function;

/// No argument is NULL. It fills a NULL with the result, and says whether it could.
pub type Shortcut = Box<dyn Fn(&[&Value], &mut Value) -> bool>;

pub fn boxed(body: impl Fn(&[&Value]) -> Option<Value> + 'static) -> Shortcut {
    Box::new(move |args, out| body(args).map(|value| out.fill(value)).is_some())
}

/// `last` is the last argument, if that is a constant.
pub fn shortcut(function: &Function, args: &[Type], returns: Type, last: Option<&Value>) -> Option<Shortcut> {
    let is_text = |ty: &Type| ty.is(Type::TEXT) || ty.is(Type::VARCHAR);
    let are_plain = args.iter().all(|ty| is_text(ty) || ty.is_integer());
    Some(match (function.name, args) {
        ("textcat" | "textanycat" | "anytextcat", _) if are_plain => boxed(joined),
        ("text_cast", _) if are_plain && is_text(&returns) => boxed(joined),
        ("text_cast", [ty]) if is_text(ty) && returns == Type::INT4 => {
            boxed(|args| Some(Value::I32(args[0].as_str()?.parse().ok()?)))
        }
        ("textlike" | "textnlike", [ty, _]) if ty.collation().is_deterministic() => {
            let (pattern, negated) = (Pattern::new(last?.as_str()?, false).ok()?, function.name == "textnlike");
            boxed(move |args| Some((pattern.matches(args[0].as_bytes()?) != negated).into()))
        }
        ("numeric", [ty]) if ty.is_integer() && returns == Type::NUMERIC => {
            boxed(|args| Some(Small { units: args[0].as_i64()?.into(), scale: 0 }.to_value()))
        }
        ("numeric_add", _) => boxed(|args| arithmetic(args, Small::plus)),
        ("numeric_sub", _) => boxed(|args| arithmetic(args, Small::minus)),
        ("numeric_mul", _) => boxed(|args| arithmetic(args, Small::times)),
        ("numeric_div", _) => boxed(|args| arithmetic(args, Small::divided_by)),
        ("round", [ty, ..]) if ty.is(Type::NUMERIC) => boxed(|args| {
            let scale = args.get(1).map_or(Some(0), |digits| digits.as_i64()?.try_into().ok())?;
            Some(Small::of(args[0])?.rounded(scale)?.to_value())
        }),
        ("numeric", [ty]) if ty.is(Type::NUMERIC) => {
            let (precision, scale) = returns.precision_and_scale()?;
            let (limit, scale) = (POWERS_OF_TEN.get(precision as usize)?.unsigned_abs(), scale.try_into().ok()?);
            boxed(move |args| {
                Small::of(args[0])?.rounded(scale).filter(|it| it.units.unsigned_abs() < limit).map(Small::to_value)
            })
        }
        ("array_element", [_, _]) => boxed(element),
        _ => return None,
    })
}

#[inline]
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
    combine(Small::of(args[0])?, Small::of(args[1])?).map(Small::to_value)
}

fn element(args: &[&Value]) -> Option<Value> {
    let array = ArrayView::new(args[0].as_bytes()?);
    let offset = offset_of(&array.dimensions, &[args[1].as_i64()? as i32])?;
    let mut found = Vector::with_capacity(array.element.physical(), 1);
    array.push_element(offset, &mut found);
    Some(found.value(0))
}
