//! Changing and locking rows, and keeping a table's constraints and indexes.
//!
//! Rows are changed a batch at a time, yet the error that a statement reports is that of its first failing row, and it
//! takes row locks in the order of its input.
//!
//! Under READ COMMITTED, a row that another transaction changed after the snapshot is locked at its newest version.
//! That version replaces the old one in the input row, and then the conditions and the new values are computed again.

mod after;
mod assignments;
mod build_index;
mod changer;
mod complete_index;
mod constraints;
mod entry_sort;
mod exclusion;
mod family;
mod foreign_key;
mod found;
mod generated;
mod index_keys;
mod lock_rows;
mod merge;
mod operator;
mod postings;
mod returning;
mod routing;
mod runs;
mod serializable;
mod trigger;
mod unique;
mod upsert;
mod writer;

use expr::{ColumnId, Standalone};
use storage::Tid;
use types::{Batch, Error, Result};

pub use after::{AfterEvents, DeferredEvents, Session, fire_deferred_events};
pub use build_index::build_index;
pub use complete_index::complete_index;
pub use foreign_key::{check_unreferenced, validate_foreign_key};
pub(crate) use lock_rows::RowLocker;
pub(crate) use operator::Modifier;
pub use routing::Bounds;
pub use trigger::{StatementTriggers, TriggerCall, TriggerRow, TriggerRows};
pub use writer::TableWriter;

use crate::Statement;

/// An error, and the row of the batch that caused it if one did.
#[derive(Debug)]
pub struct RowError {
    pub row: Option<usize>,
    pub error: Error,
}

impl RowError {
    fn at(row: usize, error: Error) -> Self {
        Self { row: Some(row), error }
    }

    /// For work on a whole batch that failed: finds the row to blame by trying each alone.
    #[cold]
    fn locate<T>(error: Error, rows: &Batch, work: impl Fn(&Batch) -> Result<T>) -> Self {
        let failure = (0..rows.len).find_map(|row| Some(Self::at(row, work(&rows.slice(row..row + 1)).err()?)));
        failure.unwrap_or_else(|| error.into())
    }
}

impl From<Error> for RowError {
    fn from(error: Error) -> Self {
        Self { row: None, error }
    }
}

impl From<RowError> for Error {
    fn from(failure: RowError) -> Self {
        failure.error
    }
}

/// The host of the expressions that the catalog stores with a table.
fn host(statement: &Statement) -> Standalone<'_> {
    Standalone { environment: &*statement.environment, parameters: &[] }
}

/// The layout of a whole row, for those expressions.
fn row_layout(table: &catalog::Table) -> Vec<ColumnId> {
    (0..table.columns.len() as u32).map(ColumnId).collect()
}

fn tid_at(column: &types::Vector, row: usize) -> Tid {
    Tid::from_u64(column.values::<i64>()[row] as u64)
}
