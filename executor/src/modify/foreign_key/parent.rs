//! Dealing with the children of keys that have been deleted or changed.

use std::sync::Arc;

use catalog::{Constraint, ForeignKey, ReferentialAction, Table};
use parking_lot::Mutex;
use storage::{LockMode, Tid};
use types::{Batch, Error, Oid, Result, error};

use super::action::Orphans;
use super::child::{lock_match, lock_parents};
use super::finder::{Finder, KeyReader, Keys};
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

struct ChildSearch {
    parent: Finder,
    child: Finder,
}

impl ParentSide {
    pub fn new(child: Oid, constraint: &Constraint, key: &ForeignKey, action: ReferentialAction) -> Self {
        Self { child, constraint: constraint.clone(), key: key.clone(), action, kept: Mutex::default() }
    }

    /// `new` is empty if the rows were deleted.
    pub fn act(
        &self,
        statement: &Statement,
        session: &Arc<dyn Session>,
        parent: &Arc<Table>,
        old: &[Tid],
        new: &[Tid],
    ) -> Result<()> {
        let mode = if self.action.changes_rows() { LockMode::RowExclusive } else { LockMode::RowShare };
        let database = session.lock_table(self.child, mode)?;
        let is_in_force =
            |child: &&Arc<Table>| child.constraints.iter().any(|it| it.oid == self.constraint.oid && it.enforced);
        let Some(child) = database.table(self.child).filter(is_in_force) else { return Ok(()) };
        let kept = self.kept.lock().take().filter(|kept| Arc::ptr_eq(&kept.child.reader.table, child));
        let mut search = match kept {
            Some(kept) => kept,
            None => {
                let types = key_types(child, parent, &self.key)?;
                let finder = |table, columns| KeyReader::new(&**session, table, columns, &types).map(Finder::new);
                ChildSearch {
                    parent: finder(parent, &self.key.parent_columns)?,
                    child: finder(child, &self.key.columns)?,
                }
            }
        };
        let stored = search.parent.reader.read(old)?;
        let keys = search.parent.reader.keys(statement, &stored)?;
        if self.action.changes_rows() {
            let mut matches = Vec::new();
            search.child.find(statement, &**session, &statement.snapshot.latest(), &keys, &mut |_, found| {
                matches.extend_from_slice(found);
                Ok(())
            })?;
            let new_keys = (!new.is_empty()).then(|| search.parent.reader.read(new)).transpose()?;
            let (parent, child) = (&search.parent.reader, &search.child.reader);
            Orphans { side: self, parent, child, keys: &keys, new_keys, matches }.change(statement, session)?;
            statement.transaction().next_command();
        }
        // A default may be the very key that has gone.
        if !matches!(self.action, ReferentialAction::Cascade | ReferentialAction::SetNull) {
            self.refuse_children(statement, &**session, &mut search, &stored, &keys)?;
        }
        *self.kept.lock() = Some(search);
        Ok(())
    }

    fn refuse_children(
        &self,
        statement: &Statement,
        session: &dyn Session,
        search: &mut ChildSearch,
        stored: &Batch,
        keys: &Keys,
    ) -> Result<()> {
        let ChildSearch { parent, child } = search;
        // Under NO ACTION another row may have taken over a key. That is asked only once some key has a child.
        let mut replaced = (self.action == ReferentialAction::Restrict).then(|| vec![false; keys.len()]);
        child.find(statement, session, &statement.snapshot.latest(), keys, &mut |child, matches| {
            let replaced = match &mut replaced {
                Some(known) => known,
                unknown => unknown.insert(lock_parents(statement, session, parent, keys)?),
            };
            let mut unclaimed: Vec<_> = matches.iter().filter(|found| !replaced[found.key as usize]).collect();
            unclaimed.sort_by_key(|found| keys.row(found.key));
            for &found in unclaimed {
                if lock_match(statement, child, keys, found)? {
                    return Err(self.violation(
                        statement,
                        &parent.reader.table,
                        &child.table,
                        stored,
                        keys.row(found.key),
                    ));
                }
            }
            Ok(())
        })
    }

    #[cold]
    fn violation(&self, statement: &Statement, parent: &Table, child: &Table, stored: &Batch, row: usize) -> Error {
        let key = describe_key(statement, parent, &self.key.parent_columns, stored, row);
        let (name, from) = (&self.constraint.name, &child.name);
        let subject = format!("update or delete on table \"{}\" violates", parent.name);
        let object = format!("foreign key constraint \"{name}\" on table \"{from}\"");
        let error = match self.action {
            ReferentialAction::Restrict => error!(RESTRICT_VIOLATION, "{subject} RESTRICT setting of {object}")
                .detail(format!("{key} is referenced from table \"{from}\".")),
            _ => error!(FOREIGN_KEY_VIOLATION, "{subject} {object}")
                .detail(format!("{key} is still referenced from table \"{from}\".")),
        };
        about_table(error.constraint(name), statement, child)
    }
}
