//! Joining elements into a string, and splitting one.

use types::array::Array;
use types::format::{Format, Writer};
use types::named::*;
use types::order::compare;
use types::{Batch, CompareOp, Result, Strings, Vector};

use super::one_column;
use crate::kernel::{Row, arguments, map_rows, write_rows};
use crate::row_source::Table;
use crate::text::search::{collation_of, each_piece};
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
            .batch(|call| map_rows(call, |row| Some(split(call, row)?.map(|parts| Array::list(TEXT, parts)))));
        let rows = |call: &Call<'_>| {
            let parts = arguments(call, |row| Some(split(call, row))).transpose()?;
            Ok(Table::boxed(parts.map_or_else(Batch::default, one_column)))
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
fn split(call: &Call<'_>, row: &mut Row<'_>) -> Option<Result<Vector>> {
    let (text, delimiter, null) = (row.take::<&str>()?, row.take::<&[u8]>(), row.take_or::<Option<&[u8]>>(None)?);
    let mut parts = Strings::default();
    let mut writer = parts.writer();
    let mut keep = |part| {
        writer.push(part);
        true
    };
    let done = match delimiter {
        _ if text.is_empty() => Ok(()),
        None => {
            text.split_inclusive(|_| true).map(str::as_bytes).all(keep);
            Ok(())
        }
        Some(delimiter) => each_piece(collation_of(call), text.as_bytes(), delimiter, &mut keep),
    };
    let mut parts = Vector::from(parts);
    let ty = TEXT.with_collation(collation_of(call));
    parts.nulls = null.map(|null| compare(ty, CompareOp::Eq, &parts, &Strings::from_iter([null]).into()));
    Some(done.map(|()| parts))
}
