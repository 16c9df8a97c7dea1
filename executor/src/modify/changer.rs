//! Inserting, updating and deleting input rows, for every kind of statement that does so.

use std::ops::Range;
use std::sync::Arc;

use expr::{ColumnId, Expr, Program};
use planner::plan::{Assignment, Attribute};
use storage::am::{self, InsertMode, Outcome, Update, Updated, WaitPolicy};
use storage::{RowLockMode, Tid};
use types::{Batch, Error, Result, Vector};

use super::TableWriter;
use super::after::Change;
use super::found::{Found, moved_away, serialization_failure};
use super::generated::GeneratedColumns;
use super::returning::{Deed, Returning, Rows};
use super::serializable::{explain_duplicate, note_changes};
use super::writer::{Refusal, Uniqueness};
use crate::Context;
use crate::build::{compile_all, evaluate_all};

pub(super) struct Changer {
    pub writer: TableWriter,
    pub found: Found,
    pub returning: Returning,
    /// For a member of a family: the new rows that it leaves to be routed from the top.
    pub outbox: Option<Vec<Departure>>,
}

pub(super) struct Departure {
    pub rows: Rows,
    /// Whole rows, one for each of `rows`.
    pub new: Batch,
    pub deed: Deed,
}

/// Expressions that are evaluated side by side.
pub(super) struct Values(Vec<Program>);

impl Values {
    pub fn compile<'a>(values: impl IntoIterator<Item = &'a Expr>, layout: &[ColumnId]) -> Self {
        Self(compile_all(values, layout))
    }

    pub fn evaluate(&self, cx: &mut Context, input: &Batch) -> Result<Batch> {
        Ok(Batch::new(evaluate_all(&self.0, input, cx)?, input.len))
    }
}

/// A SET list.
pub(super) struct Assignments {
    /// Those in the list, and then the generated ones that depend on them.
    columns: Vec<usize>,
    generated: GeneratedColumns,
    values: Values,
    /// Where each column of the new row comes from.
    origins: Vec<Origin>,
    /// For each index.
    uniqueness: Vec<Uniqueness>,
    pub lock: RowLockMode,
    /// Whether the table's reactions care about any of these columns.
    is_watched: bool,
}

enum Origin {
    Assigned(usize),
    Input(usize),
    /// A dropped or a virtual column.
    Null(types::Physical),
}

impl Assignments {
    pub fn compile(list: &[Assignment], layout: &[ColumnId], writer: &TableWriter, found: &Found) -> Result<Self> {
        let mut columns: Vec<usize> = list.iter().map(|assignment| assignment.position).collect();
        let origins = writer.table.columns.iter().enumerate().map(|(position, column)| {
            match columns.iter().position(|&assigned| assigned == position) {
                Some(assigned) => Ok(Origin::Assigned(assigned)),
                None if column.dropped || column.generated == Some(catalog::Generated::Virtual) => {
                    Ok(Origin::Null(column.ty.physical()))
                }
                None => found.position(Attribute::User(position)).map(Origin::Input),
            }
        });
        let origins = origins.collect::<Result<_>>()?;
        let generated = GeneratedColumns::depending_on(&writer.table, &columns);
        columns.extend(generated.positions());
        let uniqueness = writer.indexes.iter().map(|keys| {
            let may_change = keys.index.unique && keys.index.columns().any(|column| columns.contains(&column));
            if may_change { Uniqueness::Enforced } else { Uniqueness::Unchanged }
        });
        let changes_key = writer.key_columns.iter().any(|column| columns.contains(column));
        Ok(Self {
            values: Values::compile(list.iter().map(|assignment| &assignment.value), layout),
            origins,
            generated,
            uniqueness: uniqueness.collect(),
            lock: if changes_key { RowLockMode::Update } else { RowLockMode::NoKeyUpdate },
            is_watched: writer.reactions.watch(&columns),
            columns,
        })
    }

    pub fn may_change_unique_key(&self) -> bool {
        self.uniqueness.contains(&Uniqueness::Enforced)
    }

    fn new_rows(&self, cx: &mut Context, input: &Batch) -> Result<Batch> {
        let values = self.values.evaluate(cx, input)?;
        let columns = self.origins.iter().map(|origin| match *origin {
            Origin::Assigned(position) => values.columns[position].clone(),
            Origin::Input(position) => input.columns[position].clone(),
            Origin::Null(physical) => Arc::new(Vector::all_null(physical, input.len)),
        });
        self.generated.fill(cx.statement(), Batch::new(columns.collect(), input.len))
    }
}

/// Why a row was not changed.
#[derive(Clone, Copy)]
pub(super) enum Miss {
    /// By this very statement.
    AlreadyChanged,
    Superseded(Tid),
    Deleted,
}

impl Miss {
    /// Under REPEATABLE READ, another transaction's change is an error.
    pub fn of<T>(cx: &Context, outcome: &Outcome<T>) -> Result<Option<Self>> {
        let repeatable_read = cx.statement().repeatable_read;
        match outcome {
            Outcome::Done(_) => Ok(None),
            Outcome::AlreadyChanged => Ok(Some(Self::AlreadyChanged)),
            Outcome::Superseded(_) | Outcome::Moved if repeatable_read => Err(serialization_failure("update")),
            Outcome::Deleted if repeatable_read => Err(serialization_failure("delete")),
            Outcome::Superseded(newer) => Ok(Some(Self::Superseded(*newer))),
            Outcome::Deleted => Ok(Some(Self::Deleted)),
            Outcome::Moved => Err(moved_away()),
            Outcome::Busy => Err(Error::internal("a writer gave up waiting")),
        }
    }
}

/// Decides what to do about one row of the batch, given by its number, before any later row is touched.
pub(super) type OnMiss<'a> = &'a mut dyn FnMut(&mut Changer, &mut Context, u32, Miss) -> Result<()>;

impl Changer {
    pub fn heap(&self, cx: &Context) -> Result<Arc<dyn am::Table>> {
        cx.statement().relations.table(&self.writer.table)
    }

    /// The whole rows that an insert would write.
    pub fn proposed(&self, cx: &mut Context, rows: &Rows, values: &Values) -> Result<Batch> {
        let new = values.evaluate(cx, &rows.batch)?;
        self.writer.generated.fill(cx.statement(), new)
    }

    pub fn insert(&mut self, cx: &mut Context, rows: &Rows, values: &Values) -> Result<()> {
        let new = values.evaluate(cx, &rows.batch)?;
        match &mut self.outbox {
            Some(outbox) => outbox.push(Departure { rows: rows.clone(), new, deed: Deed::Insert }),
            None => self.insert_rows(cx, rows, new, Deed::Insert)?,
        }
        Ok(())
    }

    /// `new` has a whole row for each of `rows`, but for the generated columns.
    pub fn insert_rows(&mut self, cx: &mut Context, rows: &Rows, new: Batch, deed: Deed) -> Result<()> {
        let new = self.writer.generated.fill(cx.statement(), new)?;
        let tids = self.writer.insert_complete(cx.statement(), &new, InsertMode::Normal)?;
        self.returning.add(cx.statement(), deed, rows, Some((&new, &tids)));
        Ok(())
    }

    pub fn delete(&mut self, cx: &mut Context, rows: &Rows, on_miss: OnMiss<'_>) -> Result<()> {
        self.remove(cx, rows, None, on_miss)
    }

    /// Deletes rows. Those that are `moving` to another partition have their new values there.
    fn remove(&mut self, cx: &mut Context, rows: &Rows, moving: Option<&Batch>, on_miss: OnMiss<'_>) -> Result<()> {
        let (heap, tids) = (self.heap(cx)?, self.found.tids(&rows.batch)?);
        self.in_steps(cx, tids.len(), on_miss, |changer, cx, step| {
            let (transaction, part) = (cx.statement().transaction(), &tids[step.clone()]);
            let outcomes =
                if moving.is_some() { heap.move_out(transaction, part) } else { heap.delete(transaction, part) }?;
            let done = done_rows(step.start, &outcomes);
            if changer.writer.reactions.watch_deletes() || cx.statement().transaction().is_serializable() {
                let deleted: Vec<Tid> = done.iter().map(|&row| tids[row as usize]).collect();
                note_changes(cx.statement(), &changer.writer.table, &*heap, &deleted, &[])?;
                let change = Change { old: Some((&Batch::default(), &deleted)), new: None };
                changer.writer.reactions.queue(cx.statement(), change);
            }
            let rows = rows.pick(&done);
            match moving.zip(changer.outbox.as_mut()) {
                Some((new, outbox)) => outbox.push(Departure { rows, new: new.gather(&done), deed: Deed::Update }),
                None => changer.returning.add(cx.statement(), Deed::Delete, &rows, None),
            }
            Ok(outcomes)
        })
    }

    pub fn update(
        &mut self,
        cx: &mut Context,
        rows: &Rows,
        set: &Assignments,
        deed: Deed,
        on_miss: OnMiss<'_>,
    ) -> Result<()> {
        let new = set.new_rows(cx, &rows.batch)?;
        let bounds = self.writer.bounds(cx.statement())?;
        let bounds = bounds.filter(|bounds| bounds.columns().iter().any(|column| set.columns.contains(column)));
        let leaving = bounds.map_or(Ok(Vec::new()), |bounds| bounds.misfits(cx.statement(), &new))?;
        let Some((bounds, &first)) = bounds.zip(leaving.first()) else {
            return self.replace(cx, rows, &new, set, deed, on_miss);
        };
        if deed == Deed::Upsert && self.writer.rows_are_routed {
            return Err(types::error!(FEATURE_NOT_SUPPORTED, "invalid ON UPDATE specification")
                .detail("The result tuple would appear in a different partition than the original tuple."));
        }
        if self.outbox.is_none() {
            return Err(bounds.violation(cx.statement(), &new, first as usize));
        }
        let staying: Vec<u32> = (0..new.len as u32).filter(|row| leaving.binary_search(row).is_err()).collect();
        self.replace(cx, &rows.pick(&staying), &new.gather(&staying), set, deed, &mut |changer, cx, row, miss| {
            on_miss(changer, cx, staying[row as usize], miss)
        })?;
        self.remove(cx, &rows.pick(&leaving), Some(&new.gather(&leaving)), &mut |changer, cx, row, miss| {
            on_miss(changer, cx, leaving[row as usize], miss)
        })
    }

    /// Writes new versions, which belong in this table.
    fn replace(
        &mut self,
        cx: &mut Context,
        rows: &Rows,
        new: &Batch,
        set: &Assignments,
        deed: Deed,
        on_miss: OnMiss<'_>,
    ) -> Result<()> {
        let (heap, tids) = (self.heap(cx)?, self.found.tids(&rows.batch)?);
        let values = new.project(&set.columns);
        self.writer.constraints.check(cx.statement(), new)?;
        self.in_steps(cx, tids.len(), on_miss, |changer, cx, step| {
            let (statement, writer) = (cx.statement(), &changer.writer);
            let part = (step.len() < values.len).then(|| values.slice(step.clone()));
            let outcomes = heap.update(
                statement.transaction(),
                Update {
                    tids: &tids[step.clone()],
                    columns: &set.columns,
                    values: part.as_ref().unwrap_or(&values),
                    indexed: &writer.indexed,
                    keys: &writer.key_columns,
                },
            )?;
            let updated = || {
                let numbered = (step.start as u32..).zip(&outcomes);
                numbered.filter_map(
                    |(row, outcome)| if let Outcome::Done(updated) = outcome { Some((row, *updated)) } else { None },
                )
            };
            let gather = |rows: &[u32]| if rows.len() == new.len { new.clone() } else { new.gather(rows) };

            let moved = updated()
                .filter(|(_, updated): &(_, Updated)| updated.needs_index_entries && !writer.indexes.is_empty());
            let (moved, moved_to): (Vec<u32>, Vec<Tid>) = moved.map(|(row, updated)| (row, updated.tid)).unzip();
            if !moved.is_empty() {
                let replaced: Vec<Tid> = moved.iter().map(|&row| tids[row as usize]).collect();
                let refusal = writer.add_entries(statement, &*heap, &gather(&moved), &moved_to, &replaced, |index| {
                    set.uniqueness[index]
                });
                if let Some(Refusal::Failed(failure)) = refusal {
                    let note = || note_changes(statement, &writer.table, &*heap, &[], &moved_to);
                    return Err(explain_duplicate(failure.error, note));
                }
            }
            let is_watched = set.is_watched || statement.transaction().is_serializable();
            if changer.returning.only_counts() && !is_watched {
                changer.returning.count(updated().count());
            } else {
                let (done, new_tids): (Vec<u32>, Vec<Tid>) = updated().map(|(row, updated)| (row, updated.tid)).unzip();
                let (rows, new) = (rows.pick(&done), Some((&gather(&done), &new_tids[..])));
                if is_watched {
                    let old_tids: Vec<Tid> = done.iter().map(|&row| tids[row as usize]).collect();
                    note_changes(statement, &writer.table, &*heap, &old_tids, &new_tids)?;
                    let old = Some((&changer.found.whole_rows(&rows.batch), &old_tids[..]));
                    writer.reactions.queue(statement, Change { old, new });
                }
                changer.returning.add(statement, deed, &rows, new);
            }
            Ok(outcomes)
        })
    }

    /// The table stops at a row that has a newer version. Steps then start small, so that many such rows cost no more
    /// than their number.
    fn in_steps<T>(
        &mut self,
        cx: &mut Context,
        len: usize,
        on_miss: OnMiss<'_>,
        mut change: impl FnMut(&mut Self, &Context, Range<usize>) -> Result<Vec<Outcome<T>>>,
    ) -> Result<()> {
        let (mut start, mut size) = (0, len);
        while start < len {
            let step = start..len.min(start + size);
            let outcomes = change(self, cx, step.clone())?;
            for (row, outcome) in (start as u32..).zip(&outcomes) {
                if let Some(miss) = Miss::of(cx, outcome)? {
                    on_miss(self, cx, row, miss)?;
                }
            }
            size = if outcomes.len() < step.len() { 1 } else { size * 2 };
            start += outcomes.len();
        }
        Ok(())
    }

    /// Locks the newest version of a superseded row and puts it in the input row. If there is none, says why.
    pub fn follow(&self, cx: &Context, row: &mut Rows, newer: Tid, lock: RowLockMode) -> Result<Option<Miss>> {
        let heap = self.heap(cx)?;
        let outcome = heap.lock_newest(cx.statement().transaction(), newer, lock, WaitPolicy::Wait)?;
        if let Outcome::Done(newest) = outcome {
            self.found.read_into(&mut row.batch, &*heap, &[newest])?;
        }
        Miss::of(cx, &outcome)
    }
}

fn done_rows<T>(start: usize, outcomes: &[Outcome<T>]) -> smallvec::SmallVec<[u32; 4]> {
    (start as u32..)
        .zip(outcomes)
        .filter(|(_, outcome)| matches!(outcome, Outcome::Done(_)))
        .map(|(row, _)| row)
        .collect()
}
