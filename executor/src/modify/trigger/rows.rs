//! The rows that a trigger is fired for, one after another.

use std::sync::Arc;

use catalog::Table;
use storage::Transaction;
use types::{Batch, Result, Value, Vector};

/// Each has a value for each of the table's columns, dropped ones included. A statement's trigger has neither.
pub struct TriggerRow {
    pub old: Option<Vec<Value>>,
    pub new: Option<Vec<Value>>,
}

pub trait TriggerRows {
    fn next(&mut self) -> Result<Option<TriggerRow>>;

    /// What the function returned for the last row, or `None` for NULL.
    fn returned(&mut self, _row: Option<Vec<Value>>) {}
}

impl TriggerRows for Option<TriggerRow> {
    fn next(&mut self) -> Result<Option<TriggerRow>> {
        Ok(self.take())
    }
}

fn row_at([old, new]: [Option<&Batch>; 2], row: usize) -> Result<Option<TriggerRow>> {
    runtime::check_interrupt()?;
    Ok(Some(TriggerRow { old: old.map(|rows| rows.row(row)), new: new.map(|rows| rows.row(row)) }))
}

/// For an AFTER trigger, each of whose calls sees what the last did.
pub(super) struct Changed<'a> {
    pub sides: [Option<&'a Batch>; 2],
    pub rows: std::ops::Range<usize>,
    pub transaction: &'a Transaction,
}

impl TriggerRows for Changed<'_> {
    fn next(&mut self) -> Result<Option<TriggerRow>> {
        self.transaction.next_command();
        self.rows.next().map_or(Ok(None), |row| row_at(self.sides, row))
    }
}

/// For a trigger that may change its rows. It stops at the first that is skipped.
pub(super) struct Proposed<'a> {
    sides: [Option<&'a Batch>; 2],
    due: std::slice::Iter<'a, u32>,
    /// The row that has been given out and has not come back.
    pub unfinished: Option<usize>,
    /// All the values of each column in which the trigger has changed any.
    changed: Vec<Option<Vec<Value>>>,
}

impl<'a> Proposed<'a> {
    pub fn new(sides: [Option<&'a Batch>; 2], due: &'a [u32]) -> Self {
        let changed = vec![None; sides[1].map_or(0, |new| new.columns.len())];
        Self { sides, due: due.iter(), unfinished: None, changed }
    }

    /// The new rows. Columns that have not changed are shared with those given.
    pub fn into_rows(self, table: &Table) -> Option<Batch> {
        let mut rows = self.sides[1]?.clone();
        for (position, column) in table.live_columns() {
            if let Some(values) = &self.changed[position] {
                rows.columns[position] = Arc::new(Vector::from_values(column.ty.physical(), values));
            }
        }
        Some(rows)
    }
}

impl TriggerRows for Proposed<'_> {
    fn next(&mut self) -> Result<Option<TriggerRow>> {
        if self.unfinished.is_some() {
            return Ok(None);
        }
        self.unfinished = self.due.next().map(|&row| row as usize);
        self.unfinished.map_or(Ok(None), |row| row_at(self.sides, row))
    }

    fn returned(&mut self, returned: Option<Vec<Value>>) {
        let Some(returned) = returned else { return };
        let (Some(row), Some(given)) = (self.unfinished.take(), self.sides[1]) else { return };
        for ((value, given), changed) in returned.into_iter().zip(&given.columns).zip(&mut self.changed) {
            let is_same = match &value {
                Value::Bytes(bytes) if let types::Data::Bytes(strings) = &given.data => {
                    !given.is_null(row) && strings.get(row) == &bytes[..]
                }
                _ => given.value(row) == value,
            };
            if !is_same {
                changed.get_or_insert_with(|| (0..given.len()).map(|row| given.value(row)).collect())[row] = value;
            }
        }
    }
}
