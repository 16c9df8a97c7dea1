//! A SET list, and what writing its columns involves.

use std::sync::Arc;

use expr::{ColumnId, Expr, Op};
use planner::plan::{Assignment, Attribute};
use storage::RowLockMode;
use types::{Batch, Result, Vector};

use super::TableWriter;
use super::changer::Values;
use super::found::Found;
use super::generated::GeneratedColumns;
use super::writer::Uniqueness;
use crate::Context;

pub(super) struct Assignments {
    /// The subqueries of `SET (a, b) = (SELECT …)`. Each runs once for a row, so that its fields belong together.
    rows: Values,
    /// Over the input's columns, and then `rows`.
    values: Values,
    input_width: usize,
    /// Where each column of the new row comes from.
    origins: Vec<Origin>,
    pub written: Written,
    pub lock: RowLockMode,
}

enum Origin {
    Assigned(usize),
    Input(usize),
    /// A dropped or a virtual column.
    Null(types::Physical),
}

/// The columns that an update writes.
pub(super) struct Written {
    /// Those that were given, and then the generated ones that depend on them.
    pub columns: Vec<usize>,
    pub generated: GeneratedColumns,
    /// For each index.
    pub uniqueness: Vec<Uniqueness>,
    /// Whether the table's reactions care about any of them.
    pub is_watched: bool,
}

impl Written {
    pub fn new(mut columns: Vec<usize>, writer: &TableWriter) -> Self {
        let generated = GeneratedColumns::depending_on(&writer.table, &columns);
        columns.extend(generated.positions());
        let uniqueness = writer.indexes.iter().map(|keys| {
            let may_change = keys.index.unique && keys.index.columns().any(|column| columns.contains(&column));
            if may_change { Uniqueness::Enforced } else { Uniqueness::Unchanged }
        });
        Self { generated, uniqueness: uniqueness.collect(), is_watched: writer.reactions.watch(&columns), columns }
    }

    /// With those that a trigger has changed too, if there are any more.
    pub fn widened(&self, before: &Batch, after: &Batch, writer: &TableWriter) -> Option<Self> {
        let is_changed = |column: &usize| !Arc::ptr_eq(&before.columns[*column], &after.columns[*column]);
        let mut columns: Vec<_> =
            (0..after.columns.len()).filter(|it| is_changed(it) && !self.columns.contains(it)).collect();
        if columns.is_empty() {
            return None;
        }
        columns.extend(self.columns.iter().filter(|&&column| writer.table.columns[column].generated.is_none()));
        Some(Self::new(columns, writer))
    }
}

/// No query has so many columns of its own.
fn row_column(number: usize) -> ColumnId {
    ColumnId(u32::MAX - number as u32)
}

/// If the value is a field of a subquery's row, perhaps cast or put into an array, makes that row a column.
fn extract_row(value: &mut Expr, rows: &mut Vec<Expr>) {
    match (&value.op, &mut value.args[..]) {
        (Op::Field(_), [row]) if matches!(row.op, Op::Subquery(_)) => {
            let number = rows.iter().position(|known| known == row).unwrap_or(rows.len());
            let call = std::mem::replace(row, Expr::column(row_column(number), row.ty));
            rows.extend((number == rows.len()).then_some(call));
        }
        (Op::Call(..) | Op::Relabel(_), args) => args.iter_mut().for_each(|arg| extract_row(arg, rows)),
        _ => {}
    }
}

impl Assignments {
    pub fn compile(list: &[Assignment], layout: &[ColumnId], writer: &TableWriter, found: &Found) -> Result<Self> {
        let columns: Vec<usize> = list.iter().map(|assignment| assignment.position).collect();
        let origins = writer.table.columns.iter().enumerate().map(|(position, column)| {
            match columns.iter().position(|&assigned| assigned == position) {
                Some(assigned) => Ok(Origin::Assigned(assigned)),
                None if column.dropped || column.generated == Some(catalog::Generated::Virtual) => {
                    Ok(Origin::Null(column.ty.physical()))
                }
                None => found.position(Attribute::User(position)).map(Origin::Input),
            }
        });
        let origins = origins.collect::<Result<_>>()?;
        let written = Written::new(columns, writer);
        let changes_key = writer.key_columns.iter().any(|column| written.columns.contains(column));
        let mut values: Vec<_> = list.iter().map(|assignment| assignment.value.clone()).collect();
        let (mut rows, mut extended) = (Vec::new(), layout.to_vec());
        values.iter_mut().for_each(|value| extract_row(value, &mut rows));
        extended.extend((0..rows.len()).map(row_column));
        Ok(Self {
            rows: Values::compile(&rows, layout),
            values: Values::compile(&values, &extended),
            input_width: layout.len(),
            origins,
            written,
            lock: if changes_key { RowLockMode::Update } else { RowLockMode::NoKeyUpdate },
        })
    }

    pub fn may_change_unique_key(&self) -> bool {
        self.written.uniqueness.contains(&Uniqueness::Enforced)
    }

    /// Whole rows, in which the generated columns are still as they were.
    pub fn new_rows(&self, cx: &mut Context, input: &Batch) -> Result<Batch> {
        let rows = self.rows.evaluate(cx, input)?.columns;
        let extended =
            (!rows.is_empty()).then(|| Batch::new([&input.columns[..self.input_width], &rows].concat(), input.len));
        let values = self.values.evaluate(cx, extended.as_ref().unwrap_or(input))?;
        let columns = self.origins.iter().map(|origin| match *origin {
            Origin::Assigned(position) => values.columns[position].clone(),
            Origin::Input(position) => input.columns[position].clone(),
            Origin::Null(physical) => Arc::new(Vector::all_null(physical, input.len)),
        });
        Ok(Batch::new(columns.collect(), input.len))
    }
}
