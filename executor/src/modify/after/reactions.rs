//! Which reactions a table has, and which of its changes call for them.

use std::sync::Arc;

use catalog::{Deferral, ReferentialAction, Table, TriggerEvent, TriggerTiming};
use smallvec::SmallVec;
use storage::Tid;
use types::{Batch, Oid, Result};

use super::{Event, Session, Task, Versions};
use crate::Statement;
use crate::modify::foreign_key::{ChildSide, NewKeys, ParentSide};
use crate::modify::trigger::{Armed, Effects};
use crate::modify::unique::DeferredUniqueness;

/// Triggers fire in the order of their names, and foreign keys where PostgreSQL's triggers for them would.
const FOREIGN_KEYS_PLACE: &str = "RI_ConstraintTrigger";

pub(in crate::modify) enum Reaction {
    /// New keys must have a parent.
    Child(ChildSide),
    /// Old keys have gone, and may have children.
    Parent(ParentSide),
    Unique(DeferredUniqueness),
    Trigger(Armed),
}

/// A table's, for each kind of change, in the order in which they run.
pub(in crate::modify) struct Reactions {
    table: Arc<Table>,
    on_insert: Vec<Arc<Reaction>>,
    on_update: Vec<Arc<Reaction>>,
    on_delete: Vec<Arc<Reaction>>,
    /// By index, for the deferrable ones.
    unique: Vec<(Oid, Arc<Reaction>)>,
    /// The table that the statement names.
    named: Oid,
    /// The same, if it has triggers with transition tables.
    collector: Option<Arc<Table>>,
}

/// Whole rows and their places, before and after a change.
#[derive(Clone, Copy, Default)]
pub(in crate::modify) struct Change<'a> {
    /// Deleted rows have values only if [`Reactions::test_deleted_rows`] or they move.
    pub old: Option<(&'a Batch, &'a [Tid])>,
    pub new: Option<(&'a Batch, &'a [Tid])>,
    /// The columns that an update names.
    pub assigned: &'a [usize],
    /// An update takes the rows out of one partition and puts them in another. There they are these.
    pub moved: Option<&'a Batch>,
}

impl Reactions {
    pub fn new(table: &Arc<Table>) -> Self {
        let unique = table.constraints.iter().filter_map(|constraint| {
            let index = table.index(constraint.index()?).filter(|index| index.deferrable)?;
            Some((index.oid, Arc::new(Reaction::Unique(DeferredUniqueness::new(table, constraint, index)))))
        });
        let [on_insert, on_update, on_delete] =
            [TriggerEvent::Insert, TriggerEvent::Update, TriggerEvent::Delete].map(|event| for_event(table, event));
        let (unique, named) = (unique.collect(), table.oid);
        let mut all = Self { table: table.clone(), on_insert, on_update, on_delete, unique, named, collector: None };
        all.collect_for(table);
        all
    }

    /// For a member of a family that is changed through this table.
    pub fn collect_for(&mut self, table: &Arc<Table>) {
        self.named = table.oid;
        self.collector = table.triggers.iter().any(|trigger| trigger.has_transition_table()).then(|| table.clone());
    }

    /// Whether an update that writes these columns could call for any.
    pub fn watch(&self, written: &[usize]) -> bool {
        self.collects()
            || self.on_update.iter().any(|reaction| match &**reaction {
                Reaction::Trigger(armed) => armed.watches(written),
                _ => reaction.key_columns().iter().any(|column| written.contains(column)),
            })
    }

    fn collects(&self) -> bool {
        self.collector.is_some()
    }

    pub fn watch_deletes(&self) -> bool {
        !self.on_delete.is_empty() || self.collects()
    }

    pub fn test_deleted_rows(&self) -> bool {
        self.on_delete.iter().any(|it| matches!(&**it, Reaction::Trigger(armed) if armed.trigger.condition.is_some()))
    }

    #[inline]
    pub fn queue(&self, statement: &Statement, change: Change<'_>) -> Result<()> {
        let (event, reactions) = match change {
            Change { old: None, .. } => (TriggerEvent::Insert, &self.on_insert),
            Change { new: None, .. } => (TriggerEvent::Delete, &self.on_delete),
            _ => (TriggerEvent::Update, &self.on_update),
        };
        if reactions.is_empty() && !self.collects() {
            Ok(())
        } else {
            self.queue_for(statement, event, reactions, change)
        }
    }

    fn queue_for(
        &self,
        statement: &Statement,
        event: TriggerEvent,
        reactions: &[Arc<Reaction>],
        change: Change<'_>,
    ) -> Result<()> {
        let [old, new] = [change.old, change.new].map(|side| side.map_or(&[][..], |(_, tids)| tids));
        if old.is_empty() && new.is_empty() {
            return Ok(());
        }
        let effects =
            self.collect(statement, if change.moved.is_some() { TriggerEvent::Update } else { event }, old, new);
        let moved = change.moved.filter(|_| event == TriggerEvent::Delete);
        if moved.is_some() {
            self.check_may_leave(statement)?;
        }
        let as_update = self.on_update.iter().filter(|reaction| moved.is_some() && reaction.follows_moves());
        let mut tasks = Vec::new();
        for reaction in as_update.chain(reactions.iter().filter(|it| moved.is_none() || !it.follows_moves())) {
            tasks.push(Task { reaction: reaction.clone(), rows: self.rows_for(statement, reaction, change)? });
        }
        if tasks.iter().any(|task| !task.rows.is_empty()) {
            let has_trigger = tasks.iter().any(|task| matches!(*task.reaction, Reaction::Trigger(_)));
            let versions = Versions {
                table: self.table.clone(),
                role: if has_trigger {
                    statement.after.role.or(Some(statement.relations.session()?.role()))
                } else {
                    None
                },
                old: old.to_vec(),
                new: new.to_vec(),
                moved: moved.cloned(),
                effects,
            };
            statement.after.push(Event { versions, tasks });
        }
        Ok(())
    }

    /// A foreign key to a table between this one and the named one could not tell whether a row has left that table.
    fn check_may_leave(&self, statement: &Statement) -> Result<()> {
        let database = statement.relations.database()?;
        let mut between = database.partition_ancestors(&self.table).take_while(|table| table.oid != self.named);
        let referenced =
            between.find(|table| table.references().any(|(_, it, key)| it.enforced && key.derivation.is_none()));
        let Some((ancestor, root)) = referenced.zip(database.table(self.named)) else { return Ok(()) };
        Err(types::error!(
            FEATURE_NOT_SUPPORTED,
            "cannot move tuple across partitions when a non-root ancestor of the source partition is directly referenced in a foreign key"
        )
        .detail(format!("A foreign key points to ancestor \"{}\" but not the root ancestor \"{}\".", ancestor.name, root.name))
        .hint(format!("Consider defining the foreign key on table \"{}\".", root.name)))
    }

    fn collect(&self, statement: &Statement, event: TriggerEvent, old: &[Tid], new: &[Tid]) -> Option<Arc<Effects>> {
        let table = self.collector.as_ref()?;
        let wanted = table.triggers.iter().any(|trigger| trigger.has_transition_table() && trigger.events == [event]);
        wanted.then(|| statement.effects(table, event)).inspect(|effects| effects.add(&self.table, old, new))
    }

    /// For new versions that may break a deferrable unique constraint.
    pub fn queue_suspects(&self, statement: &Statement, index: Oid, new: Vec<Tid>) {
        if let Some((_, reaction)) = self.unique.iter().find(|(oid, _)| *oid == index && !new.is_empty()) {
            let tasks = vec![Task { reaction: reaction.clone(), rows: (0..new.len() as u32).collect() }];
            let versions =
                Versions { table: self.table.clone(), old: Vec::new(), new, moved: None, effects: None, role: None };
            statement.after.push(Event { versions, tasks });
        }
    }

    fn rows_for(&self, statement: &Statement, reaction: &Reaction, change: Change<'_>) -> Result<Vec<u32>> {
        let len = change.old.or(change.new).map_or(0, |(_, tids)| tids.len());
        let [old, new] = [change.old, change.new].map(|side| side.map(|(rows, _)| rows));
        let (columns, mut rows) = (reaction.key_columns(), (0..len as u32).collect::<Vec<_>>());
        match reaction {
            Reaction::Trigger(armed) if !armed.watches(change.assigned) => return Ok(Vec::new()),
            Reaction::Trigger(armed) => return Ok(armed.select(statement, old, new)?.unwrap_or(rows)),
            _ => {}
        }
        if let (Some(old), Some(new)) = (old, new.or(change.moved.filter(|_| reaction.follows_moves()))) {
            let mut changed = vec![false; len];
            for &column in columns.iter().filter(|&&column| !Arc::ptr_eq(&old.columns[column], &new.columns[column])) {
                // Values are compared as they are stored, so that a cascade passes on a change from -0 to 0.
                let physical = self.table.columns[column].ty.physical();
                let (old, new) = (old.columns[column].conform(physical)?, new.columns[column].conform(physical)?);
                (0..len).for_each(|row| changed[row] |= old.value(row) != new.value(row));
            }
            rows.retain(|&row| changed[row as usize]);
        }
        if let (Reaction::Child(_), Some(new)) = (reaction, new) {
            rows.retain(|&row| columns.iter().any(|&column| !new.columns[column].is_null(row as usize)));
        }
        Ok(rows)
    }
}

fn for_event(table: &Arc<Table>, event: TriggerEvent) -> Vec<Arc<Reaction>> {
    let mut triggers = Armed::all(table, TriggerTiming::After, event, true);
    let later = triggers.split_off(triggers.partition_point(|armed| armed.trigger.name.as_str() < FOREIGN_KEYS_PLACE));
    let is_on = |constraint: &catalog::Constraint| constraint.enforced && !table.foreign_keys_disabled;
    let references =
        table.references().filter(|(_, it, key)| event != TriggerEvent::Insert && is_on(it) && key.guards_parent());
    let as_parent = references.map(|(child, constraint, key)| {
        let action = if event == TriggerEvent::Update { key.on_update } else { key.on_delete };
        Reaction::Parent(ParentSide::new(child, constraint, key, action))
    });
    let own = table.foreign_keys().filter(|(it, key)| event != TriggerEvent::Delete && is_on(it) && key.checks_child());
    let as_child = own.map(|(constraint, key)| Reaction::Child(ChildSide::new(constraint, key)));
    let [first, last] = [triggers, later].map(|triggers| triggers.into_iter().map(Reaction::Trigger));
    first.chain(as_parent).chain(as_child).chain(last).map(Arc::new).collect()
}

impl Reaction {
    fn key_columns(&self) -> &[usize] {
        match self {
            Self::Child(side) => &side.key.columns,
            Self::Parent(side) => &side.key.parent_columns,
            Self::Unique(_) | Self::Trigger(_) => &[],
        }
    }

    /// Whether to it a row that leaves for another partition has been updated, and not deleted.
    fn follows_moves(&self) -> bool {
        matches!(self, Self::Parent(side) if side.key.derivation.is_some())
    }

    pub(super) fn applies(&self, session: &dyn Session) -> bool {
        match self {
            Self::Child(_) | Self::Parent(_) => !session.is_replica(),
            Self::Unique(_) => true,
            Self::Trigger(armed) => armed.trigger.firing.applies(session.is_replica()),
        }
    }

    /// Its constraint, if that lets it wait.
    pub(super) fn deferrable(&self) -> Option<(Oid, Deferral)> {
        let of = |constraint: &catalog::Constraint| Some((constraint.oid, constraint.deferral));
        let constraint = match self {
            Self::Child(side) => of(&side.constraint),
            Self::Parent(side) => of(&side.constraint).filter(|_| side.action == ReferentialAction::NoAction),
            Self::Unique(check) => of(&check.constraint),
            Self::Trigger(armed) => armed.trigger.constraint.map(|constraint| (constraint.oid, constraint.deferral)),
        };
        constraint.filter(|(_, deferral)| deferral.is_deferrable())
    }

    /// Whether running it for one row could change what earlier reactions find for the next. `checked` collects the
    /// tables that those search.
    pub(super) fn depends_on_order(&self, checked: &mut SmallVec<[Oid; 4]>) -> bool {
        match self {
            Self::Trigger(_) => return true,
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
            Self::Parent(side) => {
                let new = match versions.moved.as_ref().filter(|_| self.follows_moves()) {
                    Some(moved) => NewKeys::Moved(moved.project(&side.key.parent_columns).gather(rows)),
                    None if new.is_empty() => NewKeys::None,
                    None => NewKeys::At(&new),
                };
                side.act(statement, session, table, &old, &new)
            }
            Self::Unique(check) => check.run(statement, &**session, table, &new),
            Self::Trigger(armed) => {
                armed.fire(statement, &**session, [&old, &new], versions.effects.as_deref(), versions.role)
            }
        }
    }
}
