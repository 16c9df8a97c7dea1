//! What the syntax of SQL/JSON calls. Its options arrive as constant arguments.

mod query;
mod table;

use types::array::Array;
use types::format::check_utf8;
use types::json::{JsonText, Jsonb, Kind, first_duplicate_key, validate};
use types::named::*;
use types::record::Record;
use types::{Result, SqlState, Vector, bail};

pub use query::{Behavior, ENTRY_ARGUMENTS, Entry, Operation, Wrapper};

use super::construct::{Rules, build, to_json};
use super::encode::{Encoder, Sink, Spacing};
use crate::kernel::spread;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    // After whether NULLs are absent and whether keys must be unique.
    for (name, kind) in [("sql_json_array", Kind::Array), ("sql_json_object", Kind::Object)] {
        let body = move |call: &Call<'_>| {
            let [absent_on_null, unique_keys] = [0, 1].map(|position| call.args[position].values::<bool>()[0]);
            build(call, 2, kind, Rules { absent_on_null, unique_keys })
        };
        registry.scalar(name, [ANY], ANY).variadic().hidden().batch(body);
        registry.scalar(format!("stable_{name}").leak(), [ANY], ANY).variadic().hidden().stable().batch(body);
    }
    registry.scalar("sql_json_array_of_rows", [RECORD_ARRAY], ANY).hidden().stable().rows(array_of_rows);
    registry.scalar("sql_json_scalar", [ANY], JSON).hidden().stable().strict_batch(to_json);
    registry
        .scalar("sql_json_decode", [BYTEA], TEXT)
        .hidden()
        .rows(|bytes: &[u8]| check_utf8(bytes).map(str::to_owned));
    registry.scalar("sql_json_encode", [TEXT], BYTEA).hidden().strict_batch(|call| Ok(spread(call, 0).into_owned()));
    registry.scalar("sql_json_unique", [TEXT], JSON).hidden().writes(|text: &[u8], out: &mut Vec<u8>| {
        if first_duplicate_key(text)?.is_some() {
            bail!(DUPLICATE_JSON_OBJECT_KEY_VALUE, "duplicate JSON object key value");
        }
        out.extend_from_slice(text);
        Ok(())
    });
    registry.scalar("sql_is_json", [ANY, TEXT, BOOL], BOOL).hidden().rows(is_json);
    query::register(registry);
    table::register(registry);
}

/// `wanted` is `value`, `scalar`, `array` or `object`.
fn is_json(call: &Call<'_>, value: &[u8], wanted: &str, unique_keys: bool) -> Result<bool> {
    let is_valid = || {
        if unique_keys { first_duplicate_key(value).map(|key| key.is_none()) } else { validate(value).map(|()| true) }
    };
    let kind = match call.arg_types[0].is(JSONB) {
        true => Jsonb(value).kind(),
        false => match is_valid() {
            Ok(true) => JsonText::new(value).kind(),
            Err(error) if error.state == SqlState::STATEMENT_TOO_COMPLEX => return Err(error),
            _ => return Ok(false),
        },
    };
    Ok(wanted == "value" || wanted == if kind.is_scalar() { "scalar" } else { kind.name() })
}

/// `JSON_ARRAY(query)`, given the query's rows. Like an aggregate, it is NULL without any.
fn array_of_rows(call: &Call<'_>, rows: Array) -> Result<Option<Vec<u8>>> {
    let fields = rows.values.strings().iter().flat_map(|row| Record::decode(row).fields());
    let values: Vec<(_, Vector)> = fields.filter(|it| !it.value.is_null()).map(|it| (it.ty, it.to_vector())).collect();
    let is_structured = values.first().is_some_and(|(ty, _)| ty.is_row() || ty.element().is_some());
    let (format, mut out) = (call.environment.format(), Vec::new());
    let spacing = Spacing { comma: if is_structured { ", \n " } else { ", " }, ..Spacing::TIGHT };
    let (mut encoder, mut sink) = (Encoder::new(&format), Sink::new(call.returns, spacing, &mut out));
    sink.begin(Kind::Array);
    values.iter().try_for_each(|(ty, value)| encoder.value(*ty, value, 0, &mut sink))?;
    sink.end(Kind::Array)?;
    drop(sink);
    Ok((!rows.values.is_empty()).then_some(out))
}
