//! Constants, written so that they read back with their types.

use functions::Environment;
use types::format::to_text;
use types::{Type, Value, oid};

pub(super) fn labelled(value: &Value, ty: Type, environment: &dyn Environment) -> String {
    match literal(value, ty, environment) {
        (text, true) => text,
        (text, false) => format!("{text}::{}", environment.format().type_name(ty)),
    }
}

/// The literal, and whether it has the type without a cast.
pub fn literal(value: &Value, ty: Type, environment: &dyn Environment) -> (String, bool) {
    let Some(text) = to_text(ty, value, &environment.format()) else {
        return ("NULL".into(), ty.is(Type::UNKNOWN));
    };
    let unsigned = text.starts_with(|first: char| first.is_ascii_digit());
    match ty.oid() {
        oid::BOOL => ((text == "t").to_string(), true),
        oid::INT4 if unsigned => (text, true),
        oid::NUMERIC if unsigned && text.contains('.') => (text, ty.typmod() < 0),
        _ => (format!("'{}'", text.replace('\'', "''")), ty.is(Type::UNKNOWN)),
    }
}
