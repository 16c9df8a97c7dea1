//! Telling a serializable transaction which index keys its changes touch.

use std::sync::Arc;

use catalog::{Index, Persistence, Table};
use expr::ColumnId;
use storage::am::{self, ScanColumn};
use storage::{ChangedKeys, Tid, WriteId};
use types::{Error, Result, SqlState};

use super::index_keys::IndexKeys;
use crate::Statement;

/// Call after ending the `old` versions and writing the `new` ones with their index entries. In an update the two
/// correspond, and otherwise one is empty.
#[inline]
pub(super) fn note_changes(
    statement: &Statement,
    table: &Table,
    heap: &dyn am::Table,
    old: &[Tid],
    new: &[Tid],
) -> Result<()> {
    if !statement.transaction().is_serializable()
        || table.persistence == Persistence::Temporary
        || old.is_empty() && new.is_empty()
    {
        return Ok(());
    }
    statement.transaction().note_write(table.oid, &mut |index| {
        table.index(index).map(|index| changed_keys(statement, table, heap, index, old, new)).transpose()
    })
}

fn changed_keys(
    statement: &Statement,
    table: &Table,
    heap: &dyn am::Table,
    index: &Arc<Index>,
    old: &[Tid],
    new: &[Tid],
) -> Result<ChangedKeys> {
    let layout: Vec<ColumnId> = index.columns().map(|position| ColumnId(position as u32)).collect();
    let columns: Vec<_> = index.columns().map(ScanColumn::Stored).chain([ScanColumn::Inserter]).collect();
    let mut rows = heap.read(&[old, new].concat(), &columns)?;
    let inserters = rows.columns.pop().expect("the inserter was read");
    let keys = IndexKeys::new(table, index, &layout).compute(statement, &rows)?;
    let (mut changed, mut old_keys) = (ChangedKeys::default(), vec![None; old.len()]);
    for (number, key) in keys.keys.iter().enumerate() {
        let row = keys.row(number);
        if row < old.len() {
            changed.add_ended(key, WriteId(inserters.values::<i64>()[row] as u64));
            old_keys[row] = Some(key);
        } else if old_keys.get(row - old.len()) != Some(&Some(key)) {
            changed.add_new(key);
        }
    }
    Ok(changed)
}

/// A transaction that found a key free and then cannot have it must try again, and is told so.
#[cold]
pub(super) fn explain_duplicate(error: Error, note: impl FnOnce() -> Result<()>) -> Error {
    let failure = (error.state == SqlState::UNIQUE_VIOLATION).then(note).and_then(Result::err);
    failure.filter(|failure| failure.state == SqlState::SERIALIZATION_FAILURE).unwrap_or(error)
}
