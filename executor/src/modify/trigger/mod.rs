//! Firing triggers.
//!
//! A table with BEFORE or INSTEAD OF triggers for rows is changed one row at a time, since each call may look at what
//! the last did, unless they are self-contained: they only compute their row, so they can run ahead of the writing.
//! AFTER triggers leave the batches alone: they join the statement's queue (see [`super::after`]).

mod instead;
mod rows;
mod statement;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use catalog::{Firing, RowPart, Table, Trigger, TriggerColumn, TriggerEvent, TriggerTiming};
use expr::{Expr, Op, Predicate};
use functions::Volatility;
use storage::am::{self, ScanColumn};
use storage::{LockMode, Tid};
use types::{BATCH_ROWS, Batch, Error, Result, Type, Vector};

use self::rows::{Changed, Proposed};
pub use self::rows::{TriggerRow, TriggerRows};
pub use self::statement::StatementTriggers;
pub(super) use self::statement::{Closing, Effects};
use super::after::Session;
use super::host;
use crate::{Spool, Statement};

/// An AFTER trigger's rows are read this many at a time.
const READ_AHEAD: usize = 128;

pub struct TriggerCall<'a> {
    pub trigger: &'a Trigger,
    pub event: TriggerEvent,
    pub table: &'a Arc<Table>,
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

    fn applies(&self, session: &dyn Session, assigned: &[usize]) -> bool {
        self.trigger.firing.applies(session.is_replica()) && self.watches(assigned)
    }

    /// For a statement's trigger.
    fn is_due(&self, statement: &Statement, session: &dyn Session, assigned: &[usize]) -> Result<bool> {
        Ok(self.applies(session, assigned)
            && self.select(statement, None, None)?.is_none_or(|passed| !passed.is_empty()))
    }

    fn described(&self, role: Option<types::Oid>) -> TriggerCall<'_> {
        TriggerCall { trigger: &self.trigger, event: self.event, table: &self.table, transitions: &[], role }
    }

    fn call(
        &self,
        session: &dyn Session,
        rows: &mut dyn TriggerRows,
        effects: Option<&Effects>,
        role: Option<types::Oid>,
    ) -> Result<()> {
        let transitions = match effects.filter(|_| self.trigger.has_transition_table()) {
            Some(effects) => effects.transition_tables(session, &self.trigger)?,
            None => Vec::new(),
        };
        session.call_trigger(&TriggerCall { transitions: &transitions, ..self.described(role) }, rows)
    }

    fn call_once(&self, session: &dyn Session, effects: Option<&Effects>, role: Option<types::Oid>) -> Result<()> {
        self.call(session, &mut Some(TriggerRow { old: None, new: None }), effects, role)
    }

    /// As an AFTER trigger, for each row in turn.
    pub fn fire(
        &self,
        statement: &Statement,
        session: &dyn Session,
        [old, new]: [&[Tid]; 2],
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
        let len = old.len().max(new.len());
        for part in (0..len).step_by(READ_AHEAD).map(|start| start..len.min(start + READ_AHEAD)) {
            let read = |tids: &[Tid]| tids.get(part.clone()).map(|tids| whole_rows(&**heap, tids)).transpose();
            let (old, new) = (read(old)?, read(new)?);
            let (sides, transaction) = ([old.as_ref(), new.as_ref()], statement.transaction());
            self.call(session, &mut Changed { sides, rows: 0..part.len(), transaction }, effects, role)?;
        }
        Ok(())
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

    /// Whether those for this event may be fired for many rows before any is written, and for one row twice.
    pub fn are_self_contained(&self, statement: &Statement, event: TriggerEvent) -> Result<bool> {
        let session = statement.relations.session()?;
        Ok(self.0[event as usize].iter().all(|armed| {
            let mut condition = armed.trigger.condition.iter().flat_map(Expr::nodes);
            armed.table.bound.is_none()
                && !armed.table.stands_for_view()
                && condition.all(|node| node.routine().is_none() && node.volatility() != Volatility::Volatile)
                && session.is_self_contained(&armed.described(statement.after.role))
        }))
    }

    /// For one row. Gives the row to go on with, which for a deletion is the old one, or `None` to skip it.
    pub fn fire(
        &self,
        statement: &Statement,
        assigned: &[usize],
        old: Option<&Batch>,
        new: Option<Batch>,
    ) -> Result<Option<Batch>> {
        let Fired { rows, passed, failure } = self.fire_ahead(statement, assigned, old, new)?;
        failure.map_or(Ok((passed > 0).then_some(rows)), Err)
    }

    /// For several rows, up to the first that is skipped or fails.
    pub fn fire_ahead(
        &self,
        statement: &Statement,
        assigned: &[usize],
        old: Option<&Batch>,
        given: Option<Batch>,
    ) -> Result<Fired> {
        let (event, len) = match (old, &given) {
            (Some(old), None) => (TriggerEvent::Delete, old.len),
            (Some(old), Some(_)) => (TriggerEvent::Update, old.len),
            (None, new) => (TriggerEvent::Insert, new.as_ref().map_or(0, |new| new.len)),
        };
        let (session, all) = (statement.relations.session()?, &self.0[event as usize]);
        // Generated columns are computed afterwards.
        let columns = all.first().into_iter().flat_map(|armed| armed.table.live_columns());
        let generated: Vec<_> = columns.filter(|(_, column)| column.generated.is_some()).collect();
        let mut new = given.clone();
        let (mut passed, mut failure) = (len, None);
        for (turn, armed) in all.iter().filter(|armed| armed.applies(&*session, assigned)).enumerate() {
            // In an insertion, PostgreSQL shows a trigger what the one before it assigned.
            if let Some(new) = new.as_mut().filter(|_| turn == 0 || old.is_some()) {
                for (position, column) in &generated {
                    new.columns[*position] = Arc::new(Vector::all_null(column.ty.physical(), len));
                }
            }
            let mut due = match armed.select(statement, old, new.as_ref()) {
                Ok(due) => due.unwrap_or_else(|| (0..len as u32).collect()),
                Err(error) => return Ok(Fired { rows: Batch::default(), passed: 0, failure: Some(error) }),
            };
            due.retain(|&row| (row as usize) < passed);
            let mut proposed = Proposed::new([old, new.as_ref()], &due);
            let result = armed.call(&*session, &mut proposed, None, statement.after.role);
            match (proposed.unfinished, result) {
                (_, Err(error)) if error.state.code().starts_with("57") => return Err(error),
                (Some(row), result) => (passed, failure) = (row, result.err()),
                (None, result) => result?,
            }
            new = proposed.into_rows(&armed.table);
            if passed == 0 {
                break;
            }
        }
        if let Some((new, given)) = new.as_mut().zip(given) {
            generated.iter().for_each(|(position, _)| new.columns[*position] = given.columns[*position].clone());
        }
        Ok(Fired { rows: new.or_else(|| old.cloned()).unwrap_or_default(), passed, failure })
    }
}

pub(super) struct Fired {
    /// As many as were given. Columns that no trigger changed are shared with those.
    pub rows: Batch,
    /// How many of the first are to be written.
    pub passed: usize,
    /// That of the next row.
    pub failure: Option<Error>,
}

/// Gives `run` the rows of a table whose triggers are self-contained, and it says how many it has dealt with. The row
/// that stopped it is then given alone, and must be dealt with.
pub(super) fn in_runs<E>(len: usize, mut run: impl FnMut(Range<usize>) -> Result<usize, E>) -> Result<(), E> {
    let (mut start, mut size) = (0, BATCH_ROWS);
    while start < len {
        let rows = start..len.min(start + size);
        let done = run(rows.clone())?;
        size = if done < rows.len() { 1 } else { BATCH_ROWS.min(size * 2) };
        start += done;
    }
    Ok(())
}
