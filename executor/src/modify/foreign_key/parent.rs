//! Dealing with the children of keys that have been deleted or changed.

use std::sync::Arc;

use catalog::{Constraint, ForeignKey, ReferentialAction, Table};
use parking_lot::Mutex;
use storage::{LockMode, Tid};
use types::{Batch, Error, Oid, Result, error};

use super::action::Orphans;
use super::child::{lock_match, lock_parents};
use super::finder::Keys;
use super::search::Search;
use super::{describe_key, key_types};
use crate::Statement;
use crate::modify::after::Session;
use crate::modify::constraints::about_table;

pub(in crate::modify) struct ParentSide {
    pub child: Oid,
    pub constraint: Constraint,
    pub key: ForeignKey,
    pub action: ReferentialAction,
    /// From the last time, for as long as the child's definition stays the same.
    kept: Mutex<Option<ChildSearch>>,
}

/// What the rows that had the keys have now.
pub(in crate::modify) enum NewKeys<'a> {
    /// They were deleted.
    None,
    At(&'a [Tid]),
    /// They are in other partitions, with these keys.
    Moved(Batch),
}

struct ChildSearch {
    parent: Search,
    child: Search,
}

impl ParentSide {
    pub fn new(child: Oid, constraint: &Constraint, key: &ForeignKey, action: ReferentialAction) -> Self {
        Self { child, constraint: constraint.clone(), key: key.clone(), action, kept: Mutex::default() }
    }

    pub fn act(
        &self,
        statement: &Statement,
        session: &Arc<dyn Session>,
        parent: &Arc<Table>,
        old: &[Tid],
        new: &NewKeys<'_>,
    ) -> Result<()> {
        let mode = if self.action.changes_rows() { LockMode::RowExclusive } else { LockMode::RowShare };
        let database = session.lock_table(self.child, mode)?;
        let is_in_force = database.constraint(self.constraint.oid).is_some_and(|(_, now)| now.enforced);
        let Some(child) = database.table(self.child).filter(|_| is_in_force) else { return Ok(()) };
        let kept = self.kept.lock().take().filter(|kept| kept.child.is_for(&database, child));
        let mut search = match kept {
            Some(kept) => kept,
            None => {
                let types = key_types(child, parent, &self.key)?;
                let search = |table, columns| Search::new(&**session, &database, table, (columns, &types), mode);
                ChildSearch {
                    parent: search(parent, &self.key.parent_columns)?,
                    child: search(child, &self.key.columns)?,
                }
            }
        };
        let reader = search.parent.reader();
        let stored = reader.read(old)?;
        let keys = reader.keys(statement, &stored)?;
        if self.action.changes_rows() {
            let new_keys = match new {
                NewKeys::None => None,
                NewKeys::At(tids) => Some(reader.read(tids)?),
                NewKeys::Moved(keys) => Some(keys.clone()),
            };
            Orphans { side: self, parent: reader, keys: &keys, new_keys }.change(
                statement,
                session,
                &mut search.child,
            )?;
            statement.transaction().next_command();
        }
        // A default may be the very key that has gone.
        if !matches!(self.action, ReferentialAction::Cascade | ReferentialAction::SetNull)
            && let Some(row) = self.find_referenced(statement, &**session, &mut search, &keys)?
        {
            // A row that moves has been updated in the table at the top.
            let top = database.root_constraint(&self.constraint).filter(|_| matches!(new, NewKeys::Moved(_)));
            let top = top.and_then(|root| Some((root, database.table(root.foreign_key()?.parent)?)));
            let (constraint, table) = top.unwrap_or((&self.constraint, parent));
            let key = describe_key(statement, parent, &self.key.parent_columns, &stored, row);
            return Err(about_table(
                self.violation(&constraint.name, &table.name, &child.name, &key),
                statement,
                child,
            ));
        }
        *self.kept.lock() = Some(search);
        Ok(())
    }

    /// A row whose key still has a child.
    fn find_referenced(
        &self,
        statement: &Statement,
        session: &dyn Session,
        search: &mut ChildSearch,
        keys: &Keys,
    ) -> Result<Option<usize>> {
        let (ChildSearch { parent, child }, mut first) = (search, None);
        // Under NO ACTION another row may have taken over a key. That is asked only once some key has a child.
        let mut replaced = (self.action == ReferentialAction::Restrict).then(|| vec![false; keys.len()]);
        child.find(statement, session, &statement.snapshot.latest(), keys, &mut |child, matches| {
            let replaced = match &mut replaced {
                Some(known) => known,
                unknown => unknown.insert(lock_parents(statement, session, parent, keys)?),
            };
            for &found in matches.iter().filter(|found| !replaced[found.key as usize]) {
                let row = keys.row(found.key);
                if first.is_none_or(|first| row < first) && lock_match(statement, child, keys, found)? {
                    first = Some(row);
                }
            }
            Ok(())
        })?;
        Ok(first)
    }

    #[cold]
    fn violation(&self, name: &str, parent: &str, child: &str, key: &str) -> Error {
        let subject = format!("update or delete on table \"{parent}\" violates");
        let object = format!("foreign key constraint \"{name}\" on table \"{child}\"");
        let error = match self.action {
            ReferentialAction::Restrict => error!(RESTRICT_VIOLATION, "{subject} RESTRICT setting of {object}")
                .detail(format!("{key} is referenced from table \"{child}\".")),
            _ => error!(FOREIGN_KEY_VIOLATION, "{subject} {object}")
                .detail(format!("{key} is still referenced from table \"{child}\".")),
        };
        error.constraint(name)
    }
}
