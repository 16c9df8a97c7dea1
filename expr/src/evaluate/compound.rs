//! Values made of several operands: arrays, rows, GREATEST and LEAST.

use std::sync::Arc;

use types::array::Array;
use types::order::compare;
use types::{Column, CompareOp, Result, Strings, Type, Vector, error, record};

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

pub(super) fn row(node: &Node, args: &[Column]) -> Vector {
    let mut records = Strings::default();
    let mut writer = records.writer();
    for row in 0..longest(args) {
        writer.push_with(|out| {
            for (field, values) in node.args.iter().zip(args) {
                record::encode_field(field.ty, values, place(values, row), out);
            }
        });
    }
    records.into()
}

pub(super) fn field(ty: Type, index: usize, records: &Vector) -> Result<Vector> {
    let mut values = Vector::with_capacity(ty.physical(), records.len());
    for row in 0..records.len() {
        if records.is_null(row) {
            values.push_null();
            continue;
        }
        let found = record::fields(records.strings().get(row)).nth(index).filter(|(found, _)| found.is(ty));
        let mismatch = || error!(DATATYPE_MISMATCH, "attribute {} of the record is not of type {ty}", index + 1);
        values.append(&found.ok_or_else(mismatch)?.1);
    }
    Ok(values)
}
