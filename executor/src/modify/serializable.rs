//! Telling a serializable transaction which index keys its changes touch.

use catalog::{Persistence, Table};
use expr::ColumnId;
use storage::Tid;
use storage::am::{self, ScanColumn};
use types::{Error, Result, SqlState};

use super::index_keys::IndexKeys;
use crate::Statement;

/// Call after writing or ending these versions, and adding their index entries.
#[inline]
pub(super) fn note_changes(
    statement: &Statement,
    table: &Table,
    heap: &dyn am::Table,
    versions: &[&[Tid]],
) -> Result<()> {
    if !statement.transaction().is_serializable()
        || table.persistence == Persistence::Temporary
        || versions.iter().all(|tids| tids.is_empty())
    {
        return Ok(());
    }
    statement.transaction().note_write(table.oid, &mut |index| {
        let Some(index) = table.index(index) else { return Ok(None) };
        let layout: Vec<ColumnId> = index.columns().map(|position| ColumnId(position as u32)).collect();
        let columns: Vec<_> = index.columns().map(ScanColumn::Stored).collect();
        let rows = heap.read(&versions.concat(), &columns)?;
        Ok(Some(IndexKeys::new(table, index, &layout).compute(statement, &rows)?.keys))
    })
}

/// A transaction that found a key free and then cannot have it must try again, and is told so.
#[cold]
pub(super) fn explain_duplicate(error: Error, note: impl FnOnce() -> Result<()>) -> Error {
    let failure = (error.state == SqlState::UNIQUE_VIOLATION).then(note).and_then(Result::err);
    failure.filter(|failure| failure.state == SqlState::SERIALIZATION_FAILURE).unwrap_or(error)
}
