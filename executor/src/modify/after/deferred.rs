//! The reactions that wait for the end of the transaction, and `SET CONSTRAINTS`.
//!
//! Whatever happens here is marked with the write id that did it, so a rollback to a savepoint has nothing to undo.

use std::sync::Arc;

use catalog::Deferral;
use storage::{Transaction, WriteId, WriteStatus};
use types::{Oid, Result};

use super::{Task, Versions};
use crate::Statement;

/// One transaction's.
#[derive(Default)]
pub struct DeferredEvents {
    waiting: Vec<Waiting>,
    /// Later ones override earlier ones.
    modes: Vec<Mode>,
}

struct Waiting {
    versions: Arc<Versions>,
    task: Task,
    queued_by: WriteId,
    fired_by: WriteId,
}

struct Mode {
    /// `None` for all.
    constraint: Option<Oid>,
    deferred: bool,
    set_by: WriteId,
}

fn stands(transaction: &Transaction, id: WriteId) -> bool {
    transaction.status(id) == WriteStatus::Own
}

impl Waiting {
    fn is_pending(&self, transaction: &Transaction) -> bool {
        stands(transaction, self.queued_by) && !stands(transaction, self.fired_by)
    }
}

impl DeferredEvents {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// No constraint stands for all.
    pub fn set_mode(&mut self, transaction: &Transaction, constraint: Option<Oid>, deferred: bool) {
        self.modes.push(Mode { constraint, deferred, set_by: transaction.write_id() });
    }

    /// Whether some reaction still needs the table's rows to stay where they are.
    pub fn involve(&self, transaction: &Transaction, table: Oid) -> bool {
        self.waiting.iter().any(|waiting| waiting.versions.table.oid == table && waiting.is_pending(transaction))
    }

    fn is_deferred(&self, transaction: &Transaction, task: &Task) -> bool {
        let Some((constraint, deferral)) = task.reaction.deferrable() else { return false };
        let applies =
            |mode: &&Mode| mode.constraint.is_none_or(|oid| oid == constraint) && stands(transaction, mode.set_by);
        self.modes.iter().rev().find(applies).map_or(deferral == Deferral::InitiallyDeferred, |mode| mode.deferred)
    }

    /// Takes over those of the tasks that must wait.
    pub(super) fn take_deferred(&mut self, transaction: &Transaction, versions: &Arc<Versions>, tasks: &mut Vec<Task>) {
        let deferred: Vec<_> = tasks.extract_if(.., |task| self.is_deferred(transaction, task)).collect();
        self.waiting.extend(deferred.into_iter().map(|task| Waiting {
            versions: versions.clone(),
            task,
            queued_by: transaction.write_id(),
            fired_by: WriteId::NONE,
        }));
    }

    /// The next event that is due, at or after `position`, which is moved past it.
    fn next_due(&mut self, txn: &Transaction, position: &mut usize, all: bool) -> Option<(Arc<Versions>, Vec<Task>)> {
        let mut due: Option<(Arc<Versions>, Vec<Task>)> = None;
        while let Some(waiting) = self.waiting.get(*position) {
            if due.as_ref().is_some_and(|(versions, _)| !Arc::ptr_eq(versions, &waiting.versions)) {
                break;
            }
            if waiting.is_pending(txn) && (all || !self.is_deferred(txn, &waiting.task)) {
                due.get_or_insert_with(|| (waiting.versions.clone(), Vec::new())).1.push(waiting.task.clone());
                self.waiting[*position].fired_by = txn.write_id();
            }
            *position += 1;
        }
        due
    }
}

/// Runs `all` that wait, as before a commit, or else those whose constraints have become immediate.
pub fn fire_deferred_events(statement: &Statement, all: bool) -> Result<()> {
    let (session, mut position) = (statement.relations.session()?, 0);
    loop {
        let due = session.deferred_events().lock().next_due(statement.transaction(), &mut position, all);
        let Some((versions, tasks)) = due else { return Ok(()) };
        statement.react(&session, &versions, &tasks)?;
        statement.fire_after_events()?;
    }
}
