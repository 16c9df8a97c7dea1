//! The methods of a path's items, but for those that read dates and times.

use types::format::{Format, parse_bool, parse_text};
use types::json::{Builder, Item as Scalar, Jsonb, Kind};
use types::jsonpath::Method;
use types::numeric::{Numeric, Rounding};
use types::{Type, Value};

use super::access::{Out, Scope};
use super::{Flow, Item, Run, Stop, emit, unfit};

/// `keyvalue()` numbers an object by its place in the document, and others from here on.
const OTHER_OBJECTS: i64 = 10_000_000_000;

fn only_for(method: Method, what: &str) -> String {
    format!("jsonpath item method .{}() can only be applied to {what}", method.name())
}

/// An argument of a method, which is an integer.
pub(super) fn small_argument(method: Method, what: &str, argument: &[u8]) -> Flow<i32> {
    Jsonb(argument).number().and_then(|number| number.to_integer(Type::INT4).ok()).ok_or_else(|| {
        let name = method.name();
        unfit!(NON_NUMERIC_SQL_JSON_ITEM, "{what} of jsonpath item method .{name}() is out of range for type integer")
    })
}

impl Run<'_> {
    pub(super) fn method(
        &self,
        method: Method,
        arguments: &[Vec<u8>],
        item: Item<'_>,
        scope: Scope<'_>,
        out: Out<'_>,
    ) -> Flow {
        match (method, item) {
            (Method::Type, Item::Json(value)) => emit(out, |builder| builder.string(value.kind().name().as_bytes())),
            (Method::Type, Item::Moment(moment)) => {
                emit(out, |builder| builder.string(moment.ty.info().display.as_bytes()))
            }
            (Method::Size, _) => match item.of_kind(Kind::Array) {
                None if self.strict && scope.forgiving => Ok(()),
                None if self.strict => Err(unfit!(SQL_JSON_ARRAY_NOT_FOUND, "{}", only_for(method, "an array"))),
                array => emit(out, |builder| builder.number(&(array.map_or(1, Jsonb::count) as i64).into())),
            },
            _ => self.unwrapped(item, &mut |item| self.apply(method, arguments, item, out)),
        }
    }

    fn apply(&self, method: Method, arguments: &[Vec<u8>], item: Item<'_>, out: Out<'_>) -> Flow {
        let scalar = item.json().map_or(Scalar::Container, Jsonb::item);
        let refuse = |what| Err(unfit!(NON_NUMERIC_SQL_JSON_ITEM, "{}", only_for(method, what)));
        let number = match (method, &scalar, item) {
            (Method::KeyValue, ..) => return self.key_values(item, out),
            (Method::Abs, Scalar::Number(number), _) => number.abs(),
            (Method::Floor, Scalar::Number(number), _) => number.round(0, Rounding::Floor)?,
            (Method::Ceiling, Scalar::Number(number), _) => number.round(0, Rounding::Ceiling)?,
            (Method::Abs | Method::Floor | Method::Ceiling, ..) => return refuse("a numeric value"),
            (Method::String, Scalar::String(_), _) | (Method::Boolean, Scalar::Boolean(_), _) => return out(item),
            (Method::String, Scalar::Number(_) | Scalar::Boolean(_), _) => {
                return emit(out, |it| it.string(text_of(item).as_bytes()));
            }
            (Method::String, _, Item::Moment(moment)) => return emit(out, |builder| builder.string(&moment.text())),
            (Method::String, ..) => return refuse("a boolean, string, numeric, or datetime value"),
            (Method::Boolean, Scalar::Number(_) | Scalar::String(_), _) => {
                let text = text_of(item);
                let is_number = matches!(scalar, Scalar::Number(_));
                let truth =
                    if is_number { text.parse::<i32>().ok().map(|number| number != 0) } else { parse_bool(&text) };
                return out(Item::Json(Jsonb::boolean(truth.ok_or_else(|| invalid_for(method, item, Type::BOOL))?)));
            }
            (Method::Boolean, ..) => return refuse("a boolean, string, or numeric value"),
            (Method::Double | Method::Bigint | Method::Integer | Method::Number | Method::Decimal, ..) => {
                match scalar {
                    Scalar::Number(number) => to_number(method, arguments, item, Some(number))?,
                    Scalar::String(_) => to_number(method, arguments, item, None)?,
                    _ => return refuse("a string or numeric value"),
                }
            }
            (_, Scalar::String(_), _) => {
                return out(Item::Moment(self.moment(method, arguments.first(), &text_of(item))?));
            }
            _ => {
                return Err(unfit!(
                    INVALID_ARGUMENT_FOR_SQL_JSON_DATETIME_FUNCTION,
                    "{}",
                    only_for(method, "a string")
                ));
            }
        };
        emit(out, |builder| builder.number(&number))
    }

    fn key_values(&self, item: Item<'_>, out: Out<'_>) -> Flow {
        let Some(object) = item.of_kind(Kind::Object) else {
            return Err(unfit!(SQL_JSON_OBJECT_NOT_FOUND, "{}", only_for(Method::KeyValue, "an object")));
        };
        let places = self.places.get_or_init(|| super::places::Places::of(self.root)).as_ref().map_err(Clone::clone)?;
        let other = || (self.other_objects.replace(self.other_objects.get() + 1) + 1).saturating_mul(OTHER_OBJECTS);
        let id = places.get(object).unwrap_or_else(other);
        object.members().try_for_each(|(key, value)| {
            let pair = Builder::collect(|builder| {
                builder.begin();
                builder.key(b"id");
                builder.number(&id.into());
                builder.key(b"key");
                builder.string(key);
                builder.key(b"value");
                builder.value(value);
                builder.end(Kind::Object)
            })?;
            out(Item::Json(Jsonb(&pair)))
        })
    }
}

/// Of a scalar.
fn text_of(item: Item<'_>) -> String {
    let mut text = Vec::new();
    Jsonb(&item.to_jsonb()).write_unquoted(&mut text);
    String::from_utf8_lossy(&text).into_owned()
}

fn invalid_for(method: Method, item: Item<'_>, ty: Type) -> Stop {
    let (text, name) = (text_of(item), method.name());
    unfit!(NON_NUMERIC_SQL_JSON_ITEM, "argument \"{text}\" of jsonpath item method .{name}() is invalid for type {ty}")
}

/// `number` is the item's, unless that is a string.
fn to_number(method: Method, arguments: &[Vec<u8>], item: Item<'_>, number: Option<Numeric>) -> Flow<Numeric> {
    let ty = match method {
        Method::Double => Type::FLOAT8,
        Method::Bigint => Type::INT8,
        Method::Integer => Type::INT4,
        _ => Type::NUMERIC,
    };
    let invalid = |_| invalid_for(method, item, ty);
    let converted = match number {
        Some(number) if ty == Type::INT8 => number.to_integer::<i64>(ty).map_err(invalid)?.into(),
        Some(number) if ty == Type::INT4 => i64::from(number.to_integer::<i32>(ty).map_err(invalid)?).into(),
        Some(number) if ty == Type::NUMERIC => number,
        number => match (parse_text(ty, &text_of(item), &Format::default()).map_err(invalid)?, number) {
            (_, Some(number)) => number,
            (Value::F64(value), _) => Numeric::from_float(value, 15),
            (value, _) => {
                value.as_i64().map(Numeric::from).or_else(|| Numeric::from_value(&value)).unwrap_or(Numeric::NaN)
            }
        },
    };
    if converted.scale().is_none() {
        return Err(unfit!(
            NON_NUMERIC_SQL_JSON_ITEM,
            "NaN or Infinity is not allowed for jsonpath item method .{}()",
            method.name()
        ));
    }
    let modifiers =
        ["precision", "scale"].into_iter().zip(arguments).map(|(what, it)| small_argument(method, what, it));
    converted.fit(Type::NUMERIC.with_modifiers(&modifiers.collect::<Flow<Vec<_>>>()?)?).map_err(invalid)
}
