//! The operator for INSERT, UPDATE, DELETE and MERGE.

use expr::{ColumnId, Program};
use planner::plan::{Action, Modify, Query};
use storage::RowLockMode;
use types::{BATCH_ROWS, Batch, Physical, Result};

use super::TableWriter;
use super::assignments::Assignments;
use super::changer::{Changer, Miss, Values, changed_within};
use super::family::Members;
use super::found::Found;
use super::merge::Merge;
use super::returning::{Deed, Returning, Rows};
use super::trigger::StatementTriggers;
use super::upsert::Upsert;
use crate::Context;
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;

/// A large INSERT gathers its input up to these sizes. The heap then writes whole pages, and each index gets long
/// sorted runs.
const BULK_ROWS: usize = 32 * BATCH_ROWS;
const BULK_BYTES: usize = 1 << 20;
/// Only a statement with this many rows asks whether its triggers are self-contained.
const ROWS_ALONE: usize = 4;

pub(crate) struct Modifier {
    input: BoxedOperator,
    task: Task,
    /// If the target has descendants, they do the work, and the task only collects what they return.
    members: Option<Box<Members>>,
    triggers: StatementTriggers,
    /// Triggers would show it if rows were changed together.
    goes_row_by_row: bool,
    /// The event of the BEFORE triggers that are the only reason for that, and whether they have proved to be none.
    may_run_ahead: Option<catalog::TriggerEvent>,
    runs_ahead: bool,
    rows_alone: usize,
    has_begun: bool,
    has_ended: bool,
    at_end: bool,
}

/// A statement's action on one table.
pub(super) struct Task {
    pub changer: Changer,
    work: Work,
}

enum Work {
    Insert(Values),
    Upsert(Upsert),
    Update(Assignments),
    Delete,
    Merge(Merge),
}

impl Task {
    /// `named` is the table that the statement names, whose transition tables get the rows.
    pub fn new(node: &Modify, output: &[(ColumnId, Physical)], named: &std::sync::Arc<catalog::Table>) -> Result<Self> {
        let mut writer = TableWriter::new(&node.target.table);
        writer.reactions.collect_for(named);
        let mut layout = node.input.output.clone();
        let mut found = Found::new(&node.target, &layout);
        let work = match &node.action {
            Action::Insert { values, on_conflict: None } => {
                let values = Values::compile(values, &layout);
                layout.extend(node.target.old.iter().map(|(id, _)| *id));
                Work::Insert(values)
            }
            Action::Insert { values, on_conflict: Some(on_conflict) } => {
                let upsert;
                (upsert, found) = Upsert::compile(values, on_conflict, &node.target, &mut layout, &writer)?;
                Work::Upsert(upsert)
            }
            Action::Update(list) => Work::Update(Assignments::compile(list, &layout, &writer, &found)?),
            Action::Delete => Work::Delete,
            Action::Merge { clauses, has_source, .. } => {
                Work::Merge(Merge::compile(clauses, *has_source, &layout, &writer, &found)?)
            }
        };
        let guard =
            node.guard.as_ref().map(|it| [&it.inserted, &it.updated].map(|check| Program::compile(check, &it.row)));
        let changer = Changer { writer, found, guard, returning: Returning::new(node, &layout, output), outbox: None };
        Ok(Self { changer, work })
    }

    fn has_before_triggers(&self) -> bool {
        self.changer.writer.triggers.has(match self.work {
            Work::Update(_) => catalog::TriggerEvent::Update,
            Work::Delete => catalog::TriggerEvent::Delete,
            _ => catalog::TriggerEvent::Insert,
        })
    }

    pub fn run(&mut self, cx: &mut Context, rows: Rows) -> Result<()> {
        let changer = &mut self.changer;
        match &self.work {
            Work::Insert(values) => changer.insert(cx, &rows, values),
            Work::Upsert(upsert) => upsert.run(changer, cx, rows),
            Work::Update(set) => change(changer, cx, &rows, Some(set)),
            Work::Delete => change(changer, cx, &rows, None),
            Work::Merge(merge) => merge.run(changer, cx, &rows),
        }
    }
}

impl Modifier {
    pub fn new(input: BoxedOperator, node: &Modify, output: &[ColumnId], query: &Query) -> Result<Self> {
        let output: Vec<_> = output.iter().map(|&id| (id, query.type_of(id).physical())).collect();
        let members = node.target.family.as_ref().map(|family| Members::new(node, family, &output).map(Box::new));
        let (task, members) = (Task::new(node, &output, &node.target.table)?, members.transpose()?);
        let has_row_triggers = |table: &catalog::Table| table.triggers.iter().any(|trigger| trigger.for_each_row);
        let goes_row_by_row = match &node.target.family {
            Some(family) => family.members.iter().any(|member| has_row_triggers(&member.table)),
            None if matches!(task.work, Work::Merge(_) | Work::Upsert(_)) => has_row_triggers(&node.target.table),
            None => task.has_before_triggers(),
        };
        let triggers = StatementTriggers::for_action(&node.target.table, &node.action);
        let may_run_ahead = match task.work {
            _ if !goes_row_by_row || members.is_some() => None,
            Work::Insert(_) => Some(catalog::TriggerEvent::Insert),
            Work::Update(_) => Some(catalog::TriggerEvent::Update),
            _ => None,
        };
        let (runs_ahead, rows_alone, has_begun, has_ended, at_end) = Default::default();
        Ok(Self {
            input,
            task,
            members,
            triggers,
            goes_row_by_row,
            may_run_ahead,
            runs_ahead,
            rows_alone,
            has_begun,
            has_ended,
            at_end,
        })
    }

    fn run(&mut self, cx: &mut Context, rows: Rows) -> Result<()> {
        match &mut self.members {
            Some(members) => members.run(cx, rows, &mut self.task.changer.returning),
            None => self.task.run(cx, rows),
        }
    }

    fn next_input(&mut self, cx: &mut Context) -> Result<Option<Batch>> {
        if self.at_end {
            return Ok(None);
        }
        if self.goes_row_by_row && !self.runs_ahead {
            self.rows_alone += 1;
            if let Some(event) = self.may_run_ahead.filter(|_| self.rows_alone == ROWS_ALONE) {
                self.runs_ahead = self.task.changer.writer.triggers.are_self_contained(cx.statement(), event)?;
            }
            return self.input.next(cx, 1);
        }
        let first = self.input.next(cx, BATCH_ROWS)?;
        let is_bulk = |batch: &&Batch| {
            matches!(self.task.work, Work::Insert(_)) && batch.len > 1 && batch.memory() < BULK_BYTES / 2
        };
        let Some(batch) = first.as_ref().filter(is_bulk) else { return Ok(first) };
        let batches = if batch.len < BATCH_ROWS { 1 } else { BULK_BYTES.div_ceil(batch.memory().max(1)) };
        let mut rows = RowBuffer::with_capacity((batches * batch.len).min(BULK_ROWS));
        rows.append(batch);
        while rows.len() < BULK_ROWS && rows.memory() < BULK_BYTES && !self.at_end {
            runtime::check_interrupt()?;
            match self.input.next(cx, BATCH_ROWS)? {
                Some(batch) => rows.append(&batch),
                None => self.at_end = true,
            }
        }
        Ok(Some(rows.take()))
    }
}

/// Updates the rows, or with no assignments deletes them. A row that the input gives twice is changed once.
fn change(changer: &mut Changer, cx: &mut Context, rows: &Rows, set: Option<&Assignments>) -> Result<()> {
    let on_miss = &mut |changer: &mut Changer, cx: &mut Context, row, miss| {
        let give_up = |miss| match miss {
            Miss::ChangedWithin => Err(changed_within(if set.is_some() { "updated" } else { "deleted" })),
            _ => Ok(()),
        };
        let Miss::Superseded(newer) = miss else { return give_up(miss) };
        let mut row = rows.pick(&[row]);
        let lock = set.map_or(RowLockMode::Update, |set| set.lock);
        match changer.follow(cx, &mut row, newer, lock)? {
            Some(miss) => give_up(miss),
            None if changer.found.still_matches(cx, &row.batch)? => change(changer, cx, &row, set),
            None => Ok(()),
        }
    };
    match set {
        Some(set) => changer.update(cx, rows, set, Deed::Update, on_miss),
        None => changer.delete(cx, rows, on_miss),
    }
}

impl Operator for Modifier {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.has_begun, self.has_ended, self.at_end) = (false, false, false);
        (self.runs_ahead, self.rows_alone) = (false, 0);
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, _wanted: usize) -> Result<Option<Batch>> {
        if self.has_ended {
            return Ok(None);
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.triggers.begin(cx.statement())?;
        }
        while let Some(batch) = self.next_input(cx)? {
            let rows = Rows::new(batch);
            if self.goes_row_by_row && !self.runs_ahead {
                (0..rows.batch.len as u32).try_for_each(|row| self.run(cx, rows.pick(&[row])))?;
            } else {
                self.run(cx, rows)?;
            }
            let changed = self.task.changer.returning.take();
            if changed.len > 0 {
                cx.rows_changed += changed.len as u64;
                return Ok(Some(changed));
            }
            runtime::check_interrupt()?;
        }
        self.has_ended = true;
        self.triggers.end(cx.statement()).map(|()| None)
    }

    fn close(&mut self) {
        self.task.changer.returning.take();
        self.input.close();
    }
}
