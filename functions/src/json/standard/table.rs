//! `JSON_TABLE`. The rows of a nested path are joined to their parent's, and those of sibling paths follow each other.

use std::sync::Arc;

use types::json::Jsonb;
use types::jsonpath::Path;
use types::named::ANY;
use types::{Batch, Result, Vector};

use super::query::{Behavior, Column, Context, Operation};
use crate::kernel::Operands;
use crate::row_source::Table;
use crate::{Body, Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    let body = Body::SetReturning(Box::new(|call| rows(call).map(Table::boxed)));
    registry.set_returning("json_table", [ANY], ANY).variadic().hidden().stable().body(false, body);
}

struct Part<'a> {
    column: Column<'a>,
    path: Option<Arc<Path>>,
    /// The values so far. Those of a path that had no part in some rows are padded when it next has.
    values: Vector,
}

impl Part<'_> {
    fn pad(&mut self, rows: usize) {
        (self.values.len()..rows).for_each(|_| self.values.push_null());
    }
}

fn rows(call: &Call<'_>) -> Result<Batch> {
    let operands = Operands::new(call);
    let mut row = operands.row(0);
    let Some(root) = row.take::<&[u8]>() else { return Ok(Batch::default()) };
    let (context, mut parts, mut len) = (Context::read(&mut row, call.environment)?, Vec::new(), 0);
    while row.has_more() {
        let column = Column::read(&mut row);
        parts.push(Part {
            path: column.path.map(crate::json::path::parsed).transpose()?,
            values: Vector::new(column.ty.physical()),
            column,
        });
    }
    expand(&context, &mut parts, Jsonb(root), &mut len)?;
    parts.retain(|part| part.column.entry.operation != Operation::Rows);
    parts.iter_mut().for_each(|part| part.pad(len));
    Ok(Batch::from_vectors(parts.into_iter().map(|part| part.values), len))
}

/// `parts` is a row path, its own columns, and then its nested paths. `len` counts the finished rows.
fn expand(context: &Context<'_>, parts: &mut [Part<'_>], parent: Jsonb<'_>, len: &mut usize) -> Result<()> {
    runtime::check_stack()?;
    let [Part { column: rows, path: Some(path), .. }, rest @ ..] = parts else { return Ok(()) };
    let items = match context.run(path, parent, |run| run.query(path))? {
        (_, Some(error)) if rows.entry.on_error == Behavior::Error => return Err(error),
        (_, Some(_)) => return Ok(()),
        (items, None) => items,
    };
    let is_child = |part: &Part<'_>| {
        part.column.entry.operation == Operation::Rows && part.column.entry.depth == rows.entry.depth + 1
    };
    let (own, nested) = rest.split_at_mut(rest.iter().position(is_child).unwrap_or(rest.len()));
    for (item, ordinal) in items.iter().zip(1..) {
        runtime::check_interrupt()?;
        let (item, first) = (item.to_jsonb(), *len);
        for child in nested.chunk_by_mut(|_, next| !is_child(next)) {
            expand(context, child, Jsonb(&item), len)?;
        }
        *len = (*len).max(first + 1);
        for part in own.iter_mut() {
            part.pad(first);
            match &part.path {
                Some(path) => part.column.evaluate(context, path, Jsonb(&item), &mut part.values)?,
                None => part.values.push(&types::Value::I32(ordinal)),
            }
            if *len > first + 1 {
                part.values.append(&part.values.repeat(first, *len - first - 1));
            }
        }
    }
    Ok(())
}
