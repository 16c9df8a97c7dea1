//! The operator for INSERT, UPDATE, DELETE and MERGE.

use expr::ColumnId;
use planner::plan::{Action, Modify, Query};
use storage::RowLockMode;
use types::{BATCH_ROWS, Batch, Physical, Result};

use super::TableWriter;
use super::changer::{Assignments, Changer, Miss, Values};
use super::family::Members;
use super::found::Found;
use super::merge::Merge;
use super::returning::{Deed, Returning, Rows};
use super::upsert::Upsert;
use crate::Context;
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;

/// A large INSERT gathers its input up to these sizes. The heap then writes whole pages, and each index gets long
/// sorted runs.
const BULK_ROWS: usize = 32 * BATCH_ROWS;
const BULK_BYTES: usize = 1 << 20;

pub(crate) struct Modifier {
    input: BoxedOperator,
    task: Task,
    /// If the target has descendants, they do the work, and the task only collects what they return.
    members: Option<Box<Members>>,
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
    pub fn new(node: &Modify, output: &[(ColumnId, Physical)]) -> Result<Self> {
        let writer = TableWriter::new(&node.target.table);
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
        let changer = Changer { writer, found, returning: Returning::new(node, &layout, output), outbox: None };
        Ok(Self { changer, work })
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
        Ok(Self { input, task: Task::new(node, &output)?, members: members.transpose()?, at_end: false })
    }

    fn next_input(&mut self, cx: &mut Context) -> Result<Option<Batch>> {
        if self.at_end {
            return Ok(None);
        }
        let first = self.input.next(cx, BATCH_ROWS)?;
        let is_bulk = |batch: &&Batch| {
            matches!(self.task.work, Work::Insert(_)) && batch.len > 1 && batch.memory() < BULK_BYTES / 2
        };
        let Some(batch) = first.as_ref().filter(is_bulk) else { return Ok(first) };
        let mut rows = RowBuffer::default();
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
        let Miss::Superseded(newer) = miss else { return Ok(()) };
        let mut row = rows.pick(&[row]);
        let lock = set.map_or(RowLockMode::Update, |set| set.lock);
        if changer.follow(cx, &mut row, newer, lock)?.is_none() && changer.found.still_matches(cx, &row.batch)? {
            change(changer, cx, &row, set)?;
        }
        Ok(())
    };
    match set {
        Some(set) => changer.update(cx, rows, set, Deed::Update, on_miss),
        None => changer.delete(cx, rows, on_miss),
    }
}

impl Operator for Modifier {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.at_end = false;
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, _wanted: usize) -> Result<Option<Batch>> {
        while let Some(batch) = self.next_input(cx)? {
            match &mut self.members {
                Some(members) => members.run(cx, Rows::new(batch), &mut self.task.changer.returning)?,
                None => self.task.run(cx, Rows::new(batch))?,
            }
            let changed = self.task.changer.returning.take();
            if changed.len > 0 {
                cx.rows_changed += changed.len as u64;
                return Ok(Some(changed));
            }
            runtime::check_interrupt()?;
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.task.changer.returning.take();
        self.input.close();
    }
}
