//! Between `hstore` and rows.

use types::format::{Format, read_text_column, to_text};
use types::named::*;
use types::record::{self, Record};
use types::scalar::Hstore;
use types::{Result, Type, Value, bail};

use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("hstore", [RECORD], HSTORE).rows(from_row);
    registry.operator("#=", "populate_record", [ANYELEMENT, HSTORE], ANYELEMENT).rows(populate);
}

/// A NULL row has the keys of its type.
fn from_row(call: &Call, format: &Format, row: Option<&[u8]>) -> Result<Hstore> {
    let nulls;
    let row = match row {
        Some(row) => row,
        None if call.arg_types[0].is_composite() => {
            nulls = filled(call.arg_types[0], None, &Hstore::new([]), format)?;
            &nulls
        }
        None => return Ok(Hstore::new([])),
    };
    let fields = Record::decode(row).named_fields(format);
    Ok(Hstore::new(fields.map(|(name, field)| (name.into(), to_text(field.ty, &field.value.to_value(), format)))))
}

fn populate(call: &Call, format: &Format, base: Option<Value>, pairs: Option<Hstore>) -> Result<Value> {
    if !call.returns.is_composite() {
        bail!(DATATYPE_MISMATCH, "first argument must be a rowtype");
    }
    let base = base.unwrap_or_default();
    pairs.map_or(Ok(base.clone()), |pairs| filled(call.returns, base.as_bytes(), &pairs, format).map(Value::from))
}

/// `base` gives the fields that have no key.
fn filled(ty: Type, base: Option<&[u8]>, pairs: &Hstore, format: &Format<'_>) -> Result<Vec<u8>> {
    let (mut row, kept) =
        (Vec::new(), Vec::from_iter(base.into_iter().flat_map(|it| Record::decode(it).stored_fields())));
    record::build(ty, format, &mut row, |position, name, ty, out| match (pairs.get(name), kept.get(position)) {
        (None, Some(field)) => {
            field.value.push_to(out);
            Ok(())
        }
        (text, _) => read_text_column(ty, &[text.flatten()], format, out),
    })?;
    Ok(row)
}
