//! Converting, changing and comparing rows.

use std::cmp::Ordering;

use types::array::Array;
use types::format::Format;
use types::named::*;
use types::record::{self, DROPPED, Field, Record, RecordWriter};
use types::{CompareOp, Error, Oid, Result, Strings, Type, Value, Vector, bail, error};

use crate::cast::convert;
use crate::kernel::write_rows;
use crate::{Call, CastContext, Registry};

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("record_cast", [RECORD], ANY).hidden().writes(to_composite);
    registry.scalar("name_fields", [RECORD, BYTEA], RECORD).hidden().infallible().writes(
        |row: &[u8], names: &[u8], out: &mut Vec<u8>| {
            Record::decode(row).write_named(names, out);
            Ok(())
        },
    );
    registry.scalar("expect_fields", [RECORD, INT4], RECORD).hidden().writes(
        |format: &Format, row: &[u8], count: i32, out: &mut Vec<u8>| {
            let found = Record::decode(row).named_fields(format).count();
            if found != count as usize {
                let noun = if found == 1 { "attribute" } else { "attributes" };
                return Err(error!(
                    DATATYPE_MISMATCH,
                    "function return row and query-specified return row do not match"
                )
                .detail(format!("Returned row contains {found} {noun}, but query expects {count}.")));
            }
            out.extend_from_slice(row);
            Ok(())
        },
    );
    registry.scalar("assign_field", [ANY, ANY, INT4], ANY).hidden().batch(assign_field);
    registry.scalar("erase_attribute", [ANY, OID, INT4], ANY).hidden().writes(
        |call: &Call, value: &[u8], row_type: Oid, position: i32, out: &mut Vec<u8>| {
            erase(call.returns, value, (row_type, position as usize), out)
        },
    );
    registry.scalar("row_is_null", [RECORD, BOOL], BOOL).hidden().rows(is_null);
    for (symbol, name, op) in [
        ("*=", "record_image_eq", CompareOp::Eq),
        ("*<>", "record_image_ne", CompareOp::Ne),
        ("*<", "record_image_lt", CompareOp::Lt),
        ("*<=", "record_image_le", CompareOp::Le),
        ("*>", "record_image_gt", CompareOp::Gt),
        ("*>=", "record_image_ge", CompareOp::Ge),
    ] {
        registry.operator(symbol, name, [RECORD; 2], BOOL).rows(move |format: &Format, left: &[u8], right: &[u8]| {
            compare_images(format, left, right).map(|ordering| op.holds(ordering))
        });
    }
}

/// Why a row cannot be cast to a composite.
pub fn cast_error(to: Type, detail: impl Into<String>) -> Error {
    error!(CANNOT_COERCE, "cannot cast type record to {to}").detail(detail)
}

/// For a row whose fields were not known when the query was bound.
fn to_composite(call: &Call<'_>, format: &Format<'_>, row: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (to, mut fields) = (call.returns, Record::decode(row).named_fields(format).map(|(_, field)| field));
    record::build(to, format, out, |position, _, ty, value| {
        let field = fields.next().ok_or_else(|| cast_error(to, "Input has too few columns."))?;
        let converted = convert(field.to_vector(), field.ty, ty, CastContext::Assignment, call.environment)?;
        let unfit = || cast_error(to, format!("Cannot cast type {} to {ty} in column {}.", field.ty, position + 1));
        converted.ok_or_else(unfit).map(|converted| *value = converted)
    })?;
    fields.next().map_or(Ok(()), |_| Err(cast_error(to, "Input has too many columns.")))
}

/// A NULL row becomes one of NULLs.
fn assign_field(call: &Call<'_>) -> Result<Vector> {
    write_rows(call, |row, out| {
        let (old, (values, at), target) = (row.take::<&[u8]>(), row.slot(), row.take::<i32>()? as usize);
        let old: Vec<_> = old.into_iter().flat_map(|old| Record::decode(old).stored_fields()).collect();
        Some(record::build(call.returns, row.format(), out, |position, _, _, value| {
            match old.get(position) {
                _ if position == target => value.append_range(values, at..at + 1),
                Some(field) => field.value.push_to(value),
                None => value.push_null(),
            }
            Ok(())
        }))
    })
}

/// Marks one attribute as dropped in each row of one type that lies anywhere inside a value.
fn erase(ty: Type, bytes: &[u8], attribute: (Oid, usize), out: &mut Vec<u8>) -> Result<()> {
    runtime::check_stack()?;
    if ty.is_row() {
        let row = Record::decode(bytes);
        let mut writer = RecordWriter::new(row.ty, out);
        for (position, field) in row.stored_fields().enumerate() {
            match field.value.as_bytes().filter(|_| !field.ty.is_built_in()) {
                _ if (row.ty.oid(), position) == attribute => writer.push_field(Field::null(DROPPED))?,
                Some(inner) => {
                    let mut erased = Vec::new();
                    erase(field.ty, inner, attribute, &mut erased)?;
                    writer.push_value(field.ty, &erased.into())?;
                }
                None => writer.push_field(field)?,
            }
        }
    } else if ty.element().is_some_and(|element| !element.base().is_built_in()) {
        let (mut array, mut erased) = (Array::decode(bytes), Strings::default());
        for (row, value) in array.values.strings().iter().enumerate() {
            let is_null = array.values.is_null(row);
            erased
                .writer()
                .push_with(|out| if is_null { Ok(()) } else { erase(array.element, value, attribute, out) })?;
        }
        array.values.data = types::Data::Bytes(erased);
        array.encode(out);
    } else {
        out.extend_from_slice(bytes);
    }
    Ok(())
}

/// `IS NULL` holds if every field is NULL, and `IS NOT NULL` if none is.
fn is_null(format: &Format<'_>, row: Option<&[u8]>, negated: bool) -> bool {
    let all = |row| Record::decode(row).named_fields(format).all(|(_, field)| field.value.is_null() != negated);
    row.map_or(!negated, all)
}

/// Refuses to compare rows whose fields have these types.
pub fn check_alike(left: &[Type], right: &[Type]) -> Result<()> {
    if let Some(((left, right), column)) = left.iter().zip(right).zip(1..).find(|((left, right), _)| !left.is(**right))
    {
        bail!(DATATYPE_MISMATCH, "cannot compare dissimilar column types {left} and {right} at record column {column}");
    }
    if left.len() != right.len() {
        bail!(DATATYPE_MISMATCH, "cannot compare record types with different numbers of columns");
    }
    Ok(())
}

/// By representation, so that `1.0` differs from `1.00`.
fn compare_images(format: &Format<'_>, left: &[u8], right: &[u8]) -> Result<Ordering> {
    let fields = |row| Record::decode(row).named_fields(format).map(|(_, it)| (it.ty, image(it, format))).unzip();
    let ((left_types, left), (right_types, right)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
        (fields(left), fields(right));
    check_alike(&left_types, &right_types).map(|()| left.cmp(&right))
}

/// NULL sorts last, and integers as if they had no sign.
fn image(field: Field<'_>, format: &Format<'_>) -> (bool, Vec<u8>) {
    let mut bytes = Vec::new();
    if field.value.to_value() != Value::Null {
        types::format::Writer::binary(field.ty).write(&field.to_vector(), 0, format, &mut bytes);
    }
    (field.value.is_null(), bytes)
}
