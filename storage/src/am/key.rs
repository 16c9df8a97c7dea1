//! Scan keys, and their plain evaluation on vectors.

use std::sync::Arc;

use types::like::Pattern;
use types::order::{ValueSet, compare, widened};
use types::{Batch, CompareOp, Type, Value, Vector};

use super::{JoinFilter, TableColumn};

/// A test that cannot fail, and that a row passes only if SQL would say true.
///
/// Columns are positions in [`super::Table::columns`]. Values are of the column's type, in its physical form.
#[derive(Clone, Debug)]
pub enum ScanKey {
    False,
    Compare {
        column: usize,
        op: CompareOp,
        value: Value,
    },
    /// The columns have one type, though their modifiers may differ.
    CompareColumns {
        left: usize,
        op: CompareOp,
        right: usize,
    },
    /// `= ANY`, or `<> ALL` if negated, with SQL's rules for an empty set and for a NULL in it.
    In {
        column: usize,
        set: Arc<ValueSet>,
        negated: bool,
    },
    IsNull {
        column: usize,
        negated: bool,
    },
    Like {
        column: usize,
        pattern: Arc<Pattern>,
        negated: bool,
    },
    And(Vec<ScanKey>),
    Or(Vec<ScanKey>),
    /// On a column held as an integer. The one inexact key: rows that are not in the filter may pass too.
    Join {
        column: usize,
        filter: Arc<JoinFilter>,
    },
}

impl ScanKey {
    pub fn for_each_column(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Self::False => {}
            Self::CompareColumns { left, right, .. } => [*left, *right].into_iter().for_each(visit),
            Self::And(keys) | Self::Or(keys) => keys.iter().for_each(|key| key.for_each_column(visit)),
            Self::Compare { column, .. }
            | Self::In { column, .. }
            | Self::IsNull { column, .. }
            | Self::Like { column, .. }
            | Self::Join { column, .. } => visit(*column),
        }
    }

    /// Which of `rows` rows pass. `column` gives the type and the values of each column that the key uses.
    pub fn evaluate<'a>(&self, rows: usize, column: &impl Fn(usize) -> (Type, &'a Vector)) -> Vec<bool> {
        match self {
            Self::False | Self::Compare { value: Value::Null, .. } => vec![false; rows],
            Self::Compare { column: position, op, value } => {
                let (ty, vector) = column(*position);
                without_nulls(compare(ty, *op, vector, &Vector::single(ty.physical(), value)), vector)
            }
            Self::CompareColumns { left, op, right } => {
                let ((ty, left), (_, right)) = (column(*left), column(*right));
                without_nulls(without_nulls(compare(ty, *op, left, right), left), right)
            }
            Self::In { set, negated, .. } if set.is_empty() => vec![*negated; rows],
            Self::In { set, negated: true, .. } if set.has_null() => vec![false; rows],
            Self::In { column: position, set, negated } => {
                let (_, vector) = column(*position);
                without_nulls(set.contains_each(vector).into_iter().map(|found| found != *negated).collect(), vector)
            }
            Self::IsNull { column: position, negated } => {
                let (_, vector) = column(*position);
                (0..rows).map(|row| vector.is_null(row) != *negated).collect()
            }
            Self::Like { column: position, pattern, negated } => {
                let (_, vector) = column(*position);
                let passes = |row| !vector.is_null(row) && pattern.matches(vector.strings().get(row)) != *negated;
                (0..rows).map(passes).collect()
            }
            Self::And(keys) | Self::Or(keys) => {
                let all = matches!(self, Self::And(_));
                let mut passed = vec![all; rows];
                for key in keys {
                    for (passed, this) in passed.iter_mut().zip(key.evaluate(rows, column)) {
                        *passed = if all { *passed & this } else { *passed | this };
                    }
                }
                passed
            }
            Self::Join { column: position, filter } => {
                let (_, vector) = column(*position);
                let passed = match widened(&vector.data) {
                    Some(values) => values.iter().map(|&value| filter.may_contain(value)).collect(),
                    None => vec![true; rows],
                };
                without_nulls(passed, vector)
            }
        }
    }
}

/// The rows of `batch` that pass every key. It holds all of the table's `columns`.
pub fn filter_batch(keys: &[ScanKey], columns: &[TableColumn], batch: &Batch) -> Batch {
    let mut rows: Vec<u32> = (0..batch.len as u32).collect();
    for key in keys {
        let passed = key.evaluate(batch.len, &|column| (columns[column].ty, &*batch.columns[column]));
        rows.retain(|&row| passed[row as usize]);
    }
    if rows.len() == batch.len { batch.clone() } else { batch.gather(&rows) }
}

fn without_nulls(mut passed: Vec<bool>, vector: &Vector) -> Vec<bool> {
    passed.iter_mut().zip(vector.nulls.iter().flatten()).for_each(|(passed, null)| *passed &= !null);
    passed
}
