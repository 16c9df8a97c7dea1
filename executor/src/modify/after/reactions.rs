//! Which reactions a table has, and which of its changes call for them.

use std::sync::Arc;

use catalog::{Deferral, Table};
use smallvec::SmallVec;
use storage::Tid;
use types::{Batch, Oid, Result};

use super::{Event, Session, Task, Versions};
use crate::Statement;
use crate::modify::foreign_key::{ChildSide, ParentSide};
use crate::modify::unique::DeferredUniqueness;

pub(in crate::modify) enum Reaction {
    /// New keys must have a parent.
    Child(ChildSide),
    /// Old keys have gone, and may have children.
    Parent(ParentSide),
    Unique(DeferredUniqueness),
}

/// A table's, for each kind of change, in the order in which they run.
pub(in crate::modify) struct Reactions {
    table: Arc<Table>,
    on_insert: Vec<Arc<Reaction>>,
    on_update: Vec<Arc<Reaction>>,
    on_delete: Vec<Arc<Reaction>>,
    /// By index, for the deferrable ones.
    unique: Vec<(Oid, Arc<Reaction>)>,
}

/// Whole rows and their places, before and after a change. Old rows have their values only in an update.
#[derive(Clone, Copy, Default)]
pub(in crate::modify) struct Change<'a> {
    pub old: Option<(&'a Batch, &'a [Tid])>,
    pub new: Option<(&'a Batch, &'a [Tid])>,
}

impl Reactions {
    pub fn new(table: &Arc<Table>) -> Self {
        let unique = table.constraints.iter().filter_map(|constraint| {
            let index = table.index(constraint.index()?).filter(|index| index.deferrable)?;
            Some((index.oid, Arc::new(Reaction::Unique(DeferredUniqueness::new(table, constraint, index)))))
        });
        let (on_insert, on_update, on_delete) = Default::default();
        let mut all = Self { table: table.clone(), on_insert, on_update, on_delete, unique: unique.collect() };
        if table.foreign_keys_disabled {
            return all;
        }
        for (child, constraint, key) in table.references().filter(|(_, constraint, _)| constraint.enforced) {
            let side = |action| Arc::new(Reaction::Parent(ParentSide::new(child, constraint, key, action)));
            all.on_update.push(side(key.on_update));
            all.on_delete.push(side(key.on_delete));
        }
        for (constraint, key) in table.foreign_keys().filter(|(constraint, _)| constraint.enforced) {
            let side = || Arc::new(Reaction::Child(ChildSide::new(constraint, key)));
            all.on_insert.push(side());
            all.on_update.push(side());
        }
        all
    }

    /// Whether an update of these columns could call for any.
    pub fn watch(&self, assigned: &[usize]) -> bool {
        self.on_update.iter().any(|reaction| reaction.key_columns().iter().any(|column| assigned.contains(column)))
    }

    pub fn watch_deletes(&self) -> bool {
        !self.on_delete.is_empty()
    }

    #[inline]
    pub fn queue(&self, statement: &Statement, change: Change<'_>) {
        let reactions = match change {
            Change { old: None, .. } => &self.on_insert,
            Change { new: None, .. } => &self.on_delete,
            _ => &self.on_update,
        };
        if reactions.is_empty() {
            return;
        }
        let task =
            |reaction: &Arc<Reaction>| Task { reaction: reaction.clone(), rows: self.rows_for(reaction, change) };
        let tasks: Vec<_> = reactions.iter().map(task).collect();
        if tasks.iter().any(|task| !task.rows.is_empty()) {
            let places = |side: Option<(_, &[Tid])>| side.map(|(_, tids)| tids.to_vec()).unwrap_or_default();
            let versions = Versions { table: self.table.clone(), old: places(change.old), new: places(change.new) };
            statement.after.push(Event { versions, tasks });
        }
    }

    /// For new versions that may break a deferrable unique constraint.
    pub fn queue_suspects(&self, statement: &Statement, index: Oid, new: Vec<Tid>) {
        if let Some((_, reaction)) = self.unique.iter().find(|(oid, _)| *oid == index && !new.is_empty()) {
            let tasks = vec![Task { reaction: reaction.clone(), rows: (0..new.len() as u32).collect() }];
            statement.after.push(Event { versions: Versions { table: self.table.clone(), old: vec![], new }, tasks });
        }
    }

    fn rows_for(&self, reaction: &Reaction, change: Change<'_>) -> Vec<u32> {
        let len = change.old.or(change.new).map_or(0, |(_, tids)| tids.len());
        let (columns, mut rows) = (reaction.key_columns(), (0..len as u32).collect::<Vec<_>>());
        if let (Some((old, _)), Some((new, _))) = (change.old, change.new) {
            let mut changed = vec![false; len];
            for &column in columns.iter().filter(|&&column| !Arc::ptr_eq(&old.columns[column], &new.columns[column])) {
                // Values are compared as they are stored, so that a cascade passes on a change from -0 to 0.
                let physical = self.table.columns[column].ty.physical();
                match (old.columns[column].conform(physical), new.columns[column].conform(physical)) {
                    (Ok(old), Ok(new)) => (0..len).for_each(|row| changed[row] |= old.value(row) != new.value(row)),
                    _ => changed.fill(true),
                }
            }
            rows.retain(|&row| changed[row as usize]);
        }
        if let (Reaction::Child(_), Some((new, _))) = (reaction, change.new) {
            rows.retain(|&row| columns.iter().any(|&column| !new.columns[column].is_null(row as usize)));
        }
        rows
    }
}

impl Reaction {
    fn key_columns(&self) -> &[usize] {
        match self {
            Self::Child(side) => &side.key.columns,
            Self::Parent(side) => &side.key.parent_columns,
            Self::Unique(_) => &[],
        }
    }

    pub(super) fn applies(&self, session: &dyn Session) -> bool {
        matches!(self, Self::Unique(_)) || !session.is_replica()
    }

    /// Its constraint, if that lets it wait.
    pub(super) fn deferrable(&self) -> Option<(Oid, Deferral)> {
        let constraint = match self {
            Self::Child(side) => &side.constraint,
            Self::Parent(side) if side.action == catalog::ReferentialAction::NoAction => &side.constraint,
            Self::Parent(_) => return None,
            Self::Unique(check) => &check.constraint,
        };
        constraint.deferral.is_deferrable().then_some((constraint.oid, constraint.deferral))
    }

    /// Whether running it for one row could change what earlier reactions find for the next. `checked` collects the
    /// tables that those search.
    pub(super) fn depends_on_order(&self, checked: &mut SmallVec<[Oid; 4]>) -> bool {
        match self {
            Self::Parent(side) if side.action.changes_rows() => return checked.contains(&side.child),
            Self::Parent(side) => checked.push(side.child),
            Self::Child(_) | Self::Unique(_) => {}
        }
        false
    }

    pub(super) fn run(
        &self,
        statement: &Statement,
        session: &Arc<dyn Session>,
        versions: &Versions,
        rows: &[u32],
    ) -> Result<()> {
        let pick = |tids: &[Tid]| match tids {
            [] => SmallVec::<[Tid; 4]>::new(),
            _ => rows.iter().map(|&row| tids[row as usize]).collect(),
        };
        let (table, old, new) = (&versions.table, pick(&versions.old), pick(&versions.new));
        match self {
            Self::Child(side) => side.check(statement, session, table, &new),
            Self::Parent(side) => side.act(statement, session, table, &old, &new),
            Self::Unique(check) => check.run(statement, &**session, table, &new),
        }
    }
}
