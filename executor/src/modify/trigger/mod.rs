//! Firing triggers.
//!
//! A table with BEFORE or INSTEAD OF triggers for rows is changed one row at a time, since each call may look at what
//! the last did. AFTER triggers leave the batches alone: they join the statement's queue (see [`super::after`]).

mod instead;
mod statement;

use std::sync::{Arc, OnceLock};

use catalog::{Firing, RowPart, Table, Trigger, TriggerColumn, TriggerEvent, TriggerTiming};
use expr::{Expr, Op, Predicate};
use storage::am::{self, ScanColumn};
use storage::{LockMode, Tid};
use types::{Batch, Result, Type, Value, Vector};

pub use self::statement::StatementTriggers;
pub(super) use self::statement::{Closing, Effects};
use super::after::Session;
use super::host;
use crate::{Spool, Statement};

/// Rows have a value for each of the table's columns, dropped ones included.
pub struct TriggerCall<'a> {
    pub trigger: &'a Trigger,
    pub event: TriggerEvent,
    pub table: &'a Arc<Table>,
    pub old: Option<&'a [Value]>,
    pub new: Option<&'a [Value]>,
    pub transitions: &'a [(String, Arc<Spool>)],
    /// If it is not to run as the current role.
    pub role: Option<types::Oid>,
}

/// A trigger, ready to fire for one kind of change.
pub(super) struct Armed {
    pub trigger: Arc<Trigger>,
    event: TriggerEvent,
    table: Arc<Table>,
    /// Over the columns of the old row and then the new, of those that this kind of change has.
    condition: Predicate,
    heap: OnceLock<Arc<dyn am::Table>>,
}

impl Armed {
    /// In the order of their names.
    pub fn all(table: &Arc<Table>, timing: TriggerTiming, event: TriggerEvent, for_each_row: bool) -> Vec<Self> {
        let wanted =
            |trigger: &&Arc<Trigger>| trigger.firing != Firing::Disabled && trigger.is_for(timing, event, for_each_row);
        table.triggers.iter().filter(wanted).map(|trigger| Self::new(table, trigger, event)).collect()
    }

    fn new(table: &Arc<Table>, trigger: &Arc<Trigger>, event: TriggerEvent) -> Self {
        let id = |is_old, position| TriggerColumn { is_old, part: RowPart::Column(position) }.id();
        let sides = [(true, event != TriggerEvent::Insert), (false, event != TriggerEvent::Delete)];
        let sides = sides.into_iter().filter(|(_, is_there)| *is_there);
        let layout: Vec<_> =
            sides.flat_map(|(is_old, _)| (0..table.columns.len()).map(move |at| id(is_old, at))).collect();
        let mut condition = trigger.condition.clone();
        condition.iter_mut().for_each(|condition| {
            condition.rewrite(&mut |node| match node.as_column().and_then(TriggerColumn::of) {
                Some(TriggerColumn { is_old, part: RowPart::Whole }) => {
                    let fields = table.columns.iter().enumerate().map(|(at, column)| match column.dropped {
                        true => Expr::null(types::record::DROPPED),
                        false => Expr::column(id(is_old, at), column.ty),
                    });
                    *node = Expr::new(Op::Row, fields.collect(), node.ty);
                }
                Some(TriggerColumn { part: RowPart::TableOid, .. }) => *node = Expr::constant(table.oid, Type::OID),
                _ => {}
            });
        });
        let condition = Predicate::compile(&condition, &layout);
        Self { trigger: trigger.clone(), event, table: table.clone(), condition, heap: OnceLock::new() }
    }

    /// Whether an update of these columns concerns it.
    pub fn watches(&self, assigned: &[usize]) -> bool {
        let columns = &self.trigger.columns;
        self.event != TriggerEvent::Update
            || columns.is_empty()
            || columns.iter().any(|column| assigned.contains(column))
    }

    /// The rows that pass its condition, or `None` if all do.
    pub fn select(&self, statement: &Statement, old: Option<&Batch>, new: Option<&Batch>) -> Result<Option<Vec<u32>>> {
        if self.condition.is_empty() {
            return Ok(None);
        }
        let columns = [old, new].into_iter().flatten().flat_map(|rows| rows.columns.clone()).collect();
        self.condition.select(&Batch::new(columns, old.or(new).map_or(1, |rows| rows.len)), &mut host(statement))
    }

    fn is_due(
        &self,
        statement: &Statement,
        session: &dyn Session,
        assigned: &[usize],
        rows: [Option<&Batch>; 2],
    ) -> Result<bool> {
        Ok(self.trigger.firing.applies(session.is_replica())
            && self.watches(assigned)
            && self.select(statement, rows[0], rows[1])?.is_none_or(|passed| !passed.is_empty()))
    }

    fn call(
        &self,
        session: &dyn Session,
        old: Option<&[Value]>,
        new: Option<&[Value]>,
        effects: Option<&Effects>,
        role: Option<types::Oid>,
    ) -> Result<Option<Vec<Value>>> {
        let transitions = match effects.filter(|_| self.trigger.has_transition_table()) {
            Some(effects) => effects.transition_tables(session, &self.trigger)?,
            None => Vec::new(),
        };
        let (trigger, event, table) = (&*self.trigger, self.event, &self.table);
        session.call_trigger(&TriggerCall { trigger, event, table, old, new, transitions: &transitions, role })
    }

    /// As an AFTER trigger, for one row.
    pub fn fire(
        &self,
        session: &dyn Session,
        old: Option<Tid>,
        new: Option<Tid>,
        effects: Option<&Effects>,
        role: Option<types::Oid>,
    ) -> Result<()> {
        // A deferred one may have been dropped since.
        if self.trigger.constraint.is_some()
            && session.lock_table(self.table.oid, LockMode::RowExclusive)?.trigger(self.trigger.oid).is_none()
        {
            return Ok(());
        }
        let heap = match self.heap.get() {
            Some(heap) => heap,
            None => session.table(&self.table).map(|heap| self.heap.get_or_init(|| heap))?,
        };
        let read = |tid: Option<Tid>| tid.map(|tid| Ok(whole_rows(&**heap, &[tid])?.row(0))).transpose();
        let rows: [Result<_>; 2] = [old, new].map(read);
        let [old, new] = rows;
        self.call(session, old?.as_deref(), new?.as_deref(), effects, role).map(drop)
    }
}

/// Every column of these versions.
pub(super) fn whole_rows(heap: &dyn am::Table, tids: &[Tid]) -> Result<Batch> {
    heap.read(tids, &(0..heap.columns().len()).map(ScanColumn::Stored).collect::<Vec<_>>())
}

/// The triggers that may change or skip a row: a table's BEFORE triggers, or a view's INSTEAD OF triggers.
pub(super) struct RowTriggers([Vec<Armed>; 3]);

impl RowTriggers {
    pub fn new(table: &Arc<Table>) -> Self {
        let timing = if table.stands_for_view() { TriggerTiming::InsteadOf } else { TriggerTiming::Before };
        Self(
            [TriggerEvent::Insert, TriggerEvent::Delete, TriggerEvent::Update]
                .map(|event| Armed::all(table, timing, event, true)),
        )
    }

    #[inline]
    pub fn has(&self, event: TriggerEvent) -> bool {
        !self.0[event as usize].is_empty()
    }

    /// Whether a partition has any for this event from the table above.
    pub fn inherits(&self, event: TriggerEvent) -> bool {
        self.0[event as usize].iter().any(|armed| armed.trigger.parent.is_some())
    }

    /// For one row. Gives the row to go on with, which for a deletion is the old one, or `None` to skip it.
    pub fn fire(
        &self,
        statement: &Statement,
        assigned: &[usize],
        old: Option<&Batch>,
        mut new: Option<Batch>,
    ) -> Result<Option<Batch>> {
        let event = match (old, &new) {
            (None, _) => TriggerEvent::Insert,
            (_, None) => TriggerEvent::Delete,
            _ => TriggerEvent::Update,
        };
        let (session, old_values) = (statement.relations.session()?, old.map(|row| row.row(0)));
        for armed in &self.0[event as usize] {
            if !armed.is_due(statement, &*session, assigned, [old, new.as_ref()])? {
                continue;
            }
            let mut given = new.as_ref().map(|row| row.row(0));
            // Generated columns are computed afterwards.
            let values = given.iter_mut().flatten().zip(&armed.table.columns);
            values.filter(|(_, column)| column.generated.is_some()).for_each(|(value, _)| *value = Value::Null);
            let Some(returned) = armed.call(&*session, old_values.as_deref(), given.as_deref(), None, None)? else {
                return Ok(None);
            };
            if let (Some(row), Some(given)) = (&mut new, given) {
                let changed = armed
                    .table
                    .live_columns()
                    .filter(|(at, column)| returned[*at] != given[*at] && column.generated.is_none());
                for (position, column) in changed {
                    row.columns[position] = Arc::new(Vector::single(column.ty.physical(), &returned[position]));
                }
            }
        }
        Ok(new.or_else(|| old.cloned()))
    }
}
