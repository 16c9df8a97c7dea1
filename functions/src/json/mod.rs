//! Functions and operators on `json` and `jsonb`.

mod access;
mod construct;
mod contain;
mod document;
mod edit;
pub(crate) mod encode;
mod index;
mod path;
mod populate;
pub mod standard;

use types::json::{Builder, Item, Jsonb};
use types::named::*;
use types::{Result, Vector, bail};

pub use path::path_pattern;
pub use populate::takes_column_list;

use crate::kernel::map_rows;
use crate::{Call, CastContext, Registry, convert};

pub(crate) fn register(registry: &mut Registry) {
    access::register(registry);
    construct::register(registry);
    contain::register(registry);
    edit::register(registry);
    index::register(registry);
    path::register(registry);
    populate::register(registry);
    standard::register(registry);

    registry
        .conversion(JSON, JSONB, CastContext::Assignment)
        .writes(|text: &[u8], out: &mut Vec<u8>| Builder::new(out).parse(text));
    registry.conversion(JSONB, JSON, CastContext::Assignment).writes(|value: &[u8], out: &mut Vec<u8>| {
        Jsonb(value).write_text(out);
        Ok(())
    });
    for ty in [BOOL, INT2, INT4, INT8, FLOAT4, FLOAT8, NUMERIC] {
        registry.conversion(JSONB, ty, CastContext::Explicit).strict_batch(to_scalar);
    }
}

/// JSON's null becomes NULL.
fn to_scalar(call: &Call<'_>) -> Result<Vector> {
    let (to, from) = (call.returns.plain(), if call.returns.is(BOOL) { BOOL } else { NUMERIC });
    let scalar = |value: Jsonb<'_>| match value.item() {
        Item::Null => Ok(types::Value::Null),
        Item::Boolean(value) if from == BOOL => Ok(value.into()),
        Item::Number(number) if from == NUMERIC => Ok(number.to_value()),
        Item::Number(_) => bail!(INVALID_PARAMETER_VALUE, "cannot cast jsonb numeric to type {to}"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot cast jsonb {} to type {to}", value.kind().name()),
    };
    let values = map_rows(&Call { returns: from, ..*call }, |row| row.take::<&[u8]>().map(Jsonb).map(scalar))?;
    Ok(convert(values, from, to, CastContext::Explicit, call.environment)?.expect("numeric casts to every number"))
}

/// The name of a function that both types have, such as `json_each` and `jsonb_each`.
pub(crate) fn name(ty: types::Type, rest: &str) -> &'static str {
    format!("{ty}_{rest}").leak()
}
