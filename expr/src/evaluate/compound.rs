//! Values made of several operands: arrays, rows, GREATEST and LEAST.

use std::sync::Arc;

use types::array::Array;
use types::order::compare;
use types::record::{Record, RecordWriter};
use types::{Column, CompareOp, Result, Strings, Type, Vector, bail};

use super::{full_length, longest, place};
use crate::program::Node;

/// NULL operands are ignored.
pub(super) fn extreme(ty: Type, wins: CompareOp, args: &[Column]) -> Vector {
    let len = longest(args);
    let mut best = Arc::unwrap_or_clone(full_length(args[0].clone(), len));
    for rival in &args[1..] {
        let better = compare(ty, wins, rival, &best);
        let winner = |row: usize| {
            let at = place(rival, row);
            (if !rival.is_null(at) && (better[row] || best.is_null(row)) { len + at } else { row }) as u32
        };
        let winners: Vec<u32> = (0..len).map(winner).collect();
        best.append(rival);
        best = best.gather(&winners);
    }
    best
}

pub(super) fn array(node: &Node, args: &[Column]) -> Result<Vector> {
    let element = node.ty.element().expect("ARRAY[] has an array type");
    let nested = node.args.first().is_some_and(|arg| arg.ty.is(node.ty));
    let mut arrays = Strings::default();
    let mut writer = arrays.writer();
    for row in 0..longest(args) {
        let mut values = Vector::with_capacity(element.physical(), args.len());
        args.iter().for_each(|arg| values.append_rows(arg, &[place(arg, row) as u32]));
        let array = if nested { Array::stack(element, &values)? } else { Array::list(element, values) };
        writer.push_with(|out| array.encode(out));
    }
    Ok(arrays.into())
}

pub(super) fn row(node: &Node, args: &[Column]) -> Result<Vector> {
    let mut records = Strings::default();
    let mut writer = records.writer();
    for row in 0..longest(args) {
        writer.push_with(|out| {
            let mut record = RecordWriter::new(node.ty, out);
            node.args.iter().zip(args).try_for_each(|(field, values)| record.push(field.ty, values, place(values, row)))
        })?;
    }
    Ok(records.into())
}

/// A composite's fields are counted with its dropped attributes, and a `record`'s without.
pub(super) fn field(node: &Node, index: usize, records: &Vector) -> Result<Vector> {
    let (ty, is_composite) = (node.ty, node.args[0].ty.is_composite());
    let mut values = Vector::with_capacity(ty.physical(), records.len());
    for row in 0..records.len() {
        let record = (!records.is_null(row)).then(|| Record::decode(records.strings().get(row)));
        match record.and_then(|it| if is_composite { it.stored_fields().nth(index) } else { it.fields().nth(index) }) {
            Some(field) if field.ty.is(ty) => field.value.push_to(&mut values),
            Some(field) if field.value.is_null() => values.push_null(),
            None if record.is_none_or(|record| record.ty.is_composite()) => values.push_null(),
            _ => bail!(DATATYPE_MISMATCH, "attribute {} of the record is not of type {ty}", index + 1),
        }
    }
    Ok(values)
}
