//! Joining elements into a string, and splitting one.

use types::array::Array;
use types::format::{Format, Writer};
use types::named::*;
use types::{Batch, Data, Result, Strings, Vector};

use super::one_column;
use crate::kernel::{Row, arguments, map_rows, write_rows};
use crate::row_source::Table;
use crate::{Body, Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    for count in [2, 3] {
        registry.scalar("array_to_string", &[ANYARRAY, TEXT, TEXT][..count], TEXT).stable().batch(|call| {
            write_rows(call, |row, out| {
                let (array, delimiter) = (row.take::<Array>()?, row.take::<&[u8]>()?);
                Some(join(&array, delimiter, row.take_or::<Option<&[u8]>>(None)?, row.format(), out))
            })
        });
        registry
            .scalar("string_to_array", &[TEXT; 3][..count], TEXT_ARRAY)
            .batch(|call| map_rows(call, |row| Some(Array::list(TEXT, split(row)?))));
        let rows = |call: &Call<'_>| {
            Ok(Table::boxed(arguments(call, |row| Some(split(row))).map_or_else(Batch::default, one_column)))
        };
        registry
            .set_returning("string_to_table", &[TEXT; 3][..count], TEXT)
            .body(false, Body::SetReturning(Box::new(rows)));
    }
}

/// NULLs are left out unless there is a text for them.
fn join(array: &Array, delimiter: &[u8], null: Option<&[u8]>, format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    let (writer, start) = (Writer::text(array.element), out.len());
    let shown = (0..array.values.len()).filter(|&row| null.is_some() || !array.values.is_null(row));
    for (position, row) in shown.enumerate() {
        out.extend_from_slice(if position > 0 { delimiter } else { &[] });
        match null.filter(|_| array.values.is_null(row)) {
            Some(null) => out.extend_from_slice(null),
            None => writer.write(&array.values, row, format, out),
        }
        types::character::check_size(out.len() - start)?;
    }
    Ok(())
}

/// Without a delimiter, into characters.
fn split(row: &mut Row<'_>) -> Option<Vector> {
    let (text, delimiter, null) = (row.take::<&str>()?, row.take::<&str>(), row.take_or::<Option<&str>>(None)?);
    let parts: Strings = match delimiter {
        _ if text.is_empty() => Strings::default(),
        None => text.split_inclusive(|_| true).collect(),
        Some("") => [text].into_iter().collect(),
        Some(delimiter) => text.split(delimiter).collect(),
    };
    let nulls = null.map(|null| parts.iter().map(|part| part == null.as_bytes()).collect());
    Some(Vector { data: Data::Bytes(parts), nulls })
}
