//! Checking that new keys have parents.

use std::sync::Arc;

use catalog::{Constraint, Database, ForeignKey, Table};
use parking_lot::Mutex;
use storage::am::{Outcome, WaitPolicy};
use storage::{LockMode, RowLockMode, Tid};
use types::{Batch, Error, Result, error};

use super::finder::{KeyReader, Keys, Match};
use super::search::Search;
use super::{describe_key, key_types};
use crate::Statement;
use crate::modify::after::Session;
use crate::modify::constraints::about_table;
use crate::modify::found::serialization_failure;

pub(in crate::modify) struct ChildSide {
    pub constraint: Constraint,
    pub key: ForeignKey,
    /// From the last check, for as long as the parent's definition stays the same.
    kept: Mutex<Option<ParentSearch>>,
}

/// From a child's keys to its parent's rows.
pub(super) struct ParentSearch {
    pub child: KeyReader,
    pub parent: Search,
}

impl ChildSide {
    pub fn new(constraint: &Constraint, key: &ForeignKey) -> Self {
        Self { constraint: constraint.clone(), key: key.clone(), kept: Mutex::default() }
    }

    pub fn check(
        &self,
        statement: &Statement,
        session: &Arc<dyn Session>,
        child: &Arc<Table>,
        rows: &[Tid],
    ) -> Result<()> {
        let database = session.lock_table(self.key.parent, LockMode::RowShare)?;
        // A constraint may have been dropped, with its parent, since the check was deferred.
        let Some(parent) =
            database.table(self.key.parent).filter(|it| it.referenced_by.contains_key(&self.constraint.oid))
        else {
            return Ok(());
        };
        let kept = self.kept.lock().take().filter(|kept| kept.parent.is_for(&database, parent));
        let mut search = kept.map_or_else(|| ParentSearch::new(&**session, &database, child, parent, &self.key), Ok)?;
        let stored = search.child.read(rows)?;
        let keys = search.child.keys(statement, &stored)?;
        let found = lock_parents(statement, &**session, &mut search.parent, &keys)?;
        for row in orphans(&self.key, &keys, &found) {
            // The transaction may have deleted the row since, or given it another key, which has a check of its own.
            if let Some(current) = search.child.heap.current_version(statement.transaction(), rows[row])?
                && search.child.has_key(statement, current, &keys, row)?
            {
                return Err(search.violation(statement, &self.constraint, &stored, row));
            }
        }
        *self.kept.lock() = Some(search);
        Ok(())
    }
}

impl ParentSearch {
    pub fn new(
        session: &dyn Session,
        database: &Database,
        child: &Arc<Table>,
        parent: &Arc<Table>,
        key: &ForeignKey,
    ) -> Result<Self> {
        let types = key_types(child, parent, key)?;
        Ok(Self {
            child: KeyReader::new(session, child, &key.columns, &types)?,
            parent: Search::new(session, database, parent, (&key.parent_columns, &types), LockMode::RowShare)?,
        })
    }

    #[cold]
    pub fn violation(&self, statement: &Statement, constraint: &Constraint, stored: &Batch, row: usize) -> Error {
        let (child, name) = (&self.child.table, &constraint.name);
        let detail = if stored.columns.iter().any(|column| column.is_null(row)) {
            "MATCH FULL does not allow mixing of null and nonnull key values.".into()
        } else {
            let key = describe_key(statement, child, &self.child.columns, stored, row);
            format!("{key} is not present in table \"{}\".", self.parent.reader().table.name)
        };
        let error = error!(
            FOREIGN_KEY_VIOLATION,
            "insert or update on table \"{}\" violates foreign key constraint \"{name}\"", child.name
        );
        about_table(error.detail(detail).constraint(name), statement, child)
    }
}

/// The rows that break the constraint, given which of the keys have a parent.
pub(super) fn orphans<'a>(key: &ForeignKey, keys: &'a Keys, found: &'a [bool]) -> impl Iterator<Item = usize> + 'a {
    let (match_full, columns) = (key.match_full, &keys.values.columns);
    let any = found.contains(&false) || match_full && columns.iter().any(|column| column.has_nulls());
    (0..if any { keys.values.len } else { 0 }).filter(move |&row| match keys.key_of(row) {
        Some(key) => !found[key as usize],
        None => match_full && columns.iter().any(|column| !column.is_null(row)),
    })
}

/// Which of the keys have a row in the parent. Those rows keep their keys until the transaction ends.
pub(super) fn lock_parents(
    statement: &Statement,
    session: &dyn Session,
    parent: &mut Search,
    keys: &Keys,
) -> Result<Vec<bool>> {
    let mut found = vec![false; keys.len()];
    // As in PostgreSQL, REPEATABLE READ accepts a partitioned table's rows that are newer than its snapshot.
    let snapshot = match parent.family.is_some() && !statement.transaction().is_serializable() {
        true => statement.snapshot.latest(),
        false => statement.current_snapshot(),
    };
    parent.find(statement, session, &snapshot, keys, &mut |reader, matches| {
        for &each in matches {
            found[each.key as usize] |= lock_match(statement, reader, keys, each)?;
        }
        Ok(())
    })?;
    Ok(found)
}

/// Locks a row FOR KEY SHARE. False if it has gone, or no longer has the key.
pub(super) fn lock_match(statement: &Statement, reader: &KeyReader, keys: &Keys, found: Match) -> Result<bool> {
    let (transaction, mode) = (statement.transaction(), RowLockMode::KeyShare);
    let outcome = match statement.repeatable_read {
        true => reader.heap.lock(transaction, found.tid, mode, WaitPolicy::Wait)?.map(|()| found.tid),
        false => reader.heap.lock_newest(transaction, found.tid, mode, WaitPolicy::Wait)?,
    };
    match outcome {
        Outcome::Done(newest) => {
            Ok(newest == found.tid || reader.has_key(statement, newest, keys, keys.row(found.key))?)
        }
        Outcome::AlreadyChanged(_) => Ok(false),
        Outcome::Moved if !statement.repeatable_read => Err(crate::modify::found::moved_away()),
        _ if statement.repeatable_read => Err(serialization_failure("update")),
        _ => Ok(false),
    }
}
