//! Inserting, updating and deleting input rows, for every kind of statement that does so.

use std::ops::Range;
use std::sync::Arc;

use catalog::TriggerEvent;
use expr::{ColumnId, Expr, Program};
use storage::am::{self, InsertMode, Outcome, Update, Updated, WaitPolicy};
use storage::{RowLockMode, Tid};
use types::{Batch, Error, Result, error};

use super::TableWriter;
use super::after::Change;
use super::assignments::{Assignments, Written};
use super::found::{Found, moved_away, serialization_failure};
use super::returning::{Deed, Returning, Rows};
use super::serializable::{explain_duplicate, note_changes};
use super::trigger::{Fired, in_runs, whole_rows};
use super::writer::Refusal;
use crate::Context;
use crate::build::{compile_all, evaluate_all};

pub(super) struct Changer {
    pub writer: TableWriter,
    pub found: Found,
    /// The policies' checks of inserted and of updated rows.
    pub guard: Option<[Program; 2]>,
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

/// Why a row was not changed.
#[derive(Clone, Copy)]
pub(super) enum Miss {
    /// By this very statement.
    AlreadyChanged,
    /// By a trigger or a function that this statement called.
    ChangedWithin,
    Superseded(Tid),
    Deleted,
}

impl Miss {
    /// Under REPEATABLE READ, another transaction's change is an error.
    pub fn of<T>(cx: &Context, outcome: &Outcome<T>) -> Result<Option<Self>> {
        let repeatable_read = cx.statement().repeatable_read;
        match outcome {
            Outcome::Done(_) => Ok(None),
            Outcome::AlreadyChanged(by) if cx.writes.binary_search(by).is_ok() => Ok(Some(Self::AlreadyChanged)),
            Outcome::AlreadyChanged(_) => Ok(Some(Self::ChangedWithin)),
            Outcome::Superseded(_) | Outcome::Moved if repeatable_read => Err(serialization_failure("update")),
            Outcome::Deleted if repeatable_read => Err(serialization_failure("delete")),
            Outcome::Superseded(newer) => Ok(Some(Self::Superseded(*newer))),
            Outcome::Deleted => Ok(Some(Self::Deleted)),
            Outcome::Moved => Err(moved_away()),
            Outcome::Busy => Err(Error::internal("a writer gave up waiting")),
        }
    }
}

/// The error for [`Miss::ChangedWithin`]. To go on would lose either that change or this one.
#[cold]
pub(super) fn changed_within(fate: &str) -> Error {
    error!(
        TRIGGERED_DATA_CHANGE_VIOLATION,
        "tuple to be {fate} was already modified by an operation triggered by the current command"
    )
    .hint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}

/// Decides what to do about one row of the batch, given by its number, before any later row is touched.
pub(super) type OnMiss<'a> = &'a mut dyn FnMut(&mut Changer, &mut Context, u32, Miss) -> Result<()>;

impl Changer {
    pub fn heap(&self, cx: &Context) -> Result<Arc<dyn am::Table>> {
        cx.statement().relations.table(&self.writer.table)
    }

    /// For whole rows, once triggers have had their say.
    pub fn check_policies(&self, cx: &mut Context, new: &Batch, deed: Deed) -> Result<()> {
        let Some([inserted, updated]) = &self.guard else { return Ok(()) };
        let check = if deed == Deed::Insert { inserted } else { updated };
        check.evaluate(new, cx).map(drop)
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
        if self.writer.table.stands_for_view() {
            return self.change_view(cx, rows, Some(new), deed);
        }
        if new.len > 1 && self.writer.triggers.has(TriggerEvent::Insert) {
            return in_runs(new.len, |run| {
                let pick = |len: usize| rows.pick(&(run.start as u32..).take(len).collect::<Vec<_>>());
                // The writer knows nothing of policies.
                if run.len() == 1 || self.guard.is_some() {
                    return self.insert_rows(cx, &pick(1), new.slice(run.start..run.start + 1), deed).map(|()| 1);
                }
                let (written, tids) =
                    self.writer.insert_ahead(cx.statement(), new.slice(run.clone()), InsertMode::Normal)?;
                if written.len > 0 {
                    self.returning.add(cx.statement(), deed, &pick(written.len), Some((&written, &tids)));
                }
                Ok(written.len)
            });
        }
        let Some(new) = self.writer.complete(cx.statement(), new)? else { return Ok(()) };
        self.check_policies(cx, &new, deed)?;
        let tids = self.writer.insert_complete(cx.statement(), &new, InsertMode::Normal, deed == Deed::Update)?;
        self.returning.add(cx.statement(), deed, rows, Some((&new, &tids)));
        Ok(())
    }

    pub fn delete(&mut self, cx: &mut Context, rows: &Rows, on_miss: OnMiss<'_>) -> Result<()> {
        if self.writer.table.stands_for_view() {
            return self.change_view(cx, rows, None, Deed::Delete);
        }
        self.remove(cx, rows, None, on_miss)
    }

    /// Locks the one row that BEFORE triggers are about to be given, so that they see the version that will be changed.
    fn lock_for_triggers(
        &mut self,
        cx: &mut Context,
        row: &Rows,
        mode: RowLockMode,
        on_miss: OnMiss<'_>,
    ) -> Result<bool> {
        let tid = self.found.tids(&row.batch)?[0];
        let outcome = self.heap(cx)?.lock(cx.statement().transaction(), tid, mode, WaitPolicy::Wait)?;
        match Miss::of(cx, &outcome)? {
            Some(Miss::ChangedWithin) => Err(changed_within("updated")),
            Some(miss) => on_miss(self, cx, 0, miss).map(|()| false),
            None => Ok(true),
        }
    }

    /// Deletes rows. Those that are `moving` to another partition have their new values there.
    fn remove(&mut self, cx: &mut Context, rows: &Rows, moving: Option<&Batch>, on_miss: OnMiss<'_>) -> Result<()> {
        let (heap, tids) = (self.heap(cx)?, self.found.tids(&rows.batch)?);
        if self.writer.triggers.has(TriggerEvent::Delete)
            && (!self.lock_for_triggers(cx, rows, RowLockMode::Update, on_miss)?
                || self.writer.triggers.fire(cx.statement(), &[], Some(&whole_rows(&*heap, &tids)?), None)?.is_none())
        {
            return Ok(());
        }
        self.in_steps(cx, tids.len(), on_miss, |changer, cx, step| {
            let (transaction, part) = (cx.statement().transaction(), &tids[step.clone()]);
            let outcomes =
                if moving.is_some() { heap.move_out(transaction, part) } else { heap.delete(transaction, part) }?;
            let done = done_rows(step.start, &outcomes);
            if changer.writer.reactions.watch_deletes() || cx.statement().transaction().is_serializable() {
                let deleted: Vec<Tid> = done.iter().map(|&row| tids[row as usize]).collect();
                note_changes(cx.statement(), &changer.writer.table, &*heap, &deleted, &[])?;
                let (reactions, moved) = (&changer.writer.reactions, moving.map(|new| new.gather(&done)));
                let needs_values = !deleted.is_empty() && (moved.is_some() || reactions.test_deleted_rows());
                let old = if needs_values { whole_rows(&*heap, &deleted)? } else { Batch::default() };
                reactions.queue(
                    cx.statement(),
                    Change { old: Some((&old, &deleted)), moved: moved.as_ref(), ..Change::default() },
                )?;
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
        let assigned = &set.written.columns;
        if !self.writer.triggers.has(TriggerEvent::Update) {
            let new = set.new_rows(cx, &rows.batch)?;
            return self.write(cx, rows, new, (&set.written, assigned), deed, on_miss);
        }
        if self.writer.table.stands_for_view() {
            let new = set.new_rows(cx, &rows.batch)?;
            return self.change_view(cx, rows, Some(new), deed);
        }
        if rows.batch.len > 1 {
            return in_runs(rows.batch.len, |run| {
                let part = rows.pick(&(run.start as u32..run.end as u32).collect::<Vec<_>>());
                let on_miss = &mut |changer: &mut Self, cx: &mut Context, row, miss| {
                    on_miss(changer, cx, run.start as u32 + row, miss)
                };
                match run.len() {
                    1 => self.update(cx, &part, set, deed, on_miss).map(|()| 1),
                    _ => self.update_ahead(cx, &part, set, deed, on_miss),
                }
            });
        }
        if !self.lock_for_triggers(cx, rows, set.lock, on_miss)? {
            return Ok(());
        }
        let (old, proposed) = (self.found.whole_rows(&rows.batch), set.new_rows(cx, &rows.batch)?);
        let Some(new) = self.writer.triggers.fire(cx.statement(), assigned, Some(&old), Some(proposed.clone()))? else {
            return Ok(());
        };
        let widened = set.written.widened(&proposed, &new, &self.writer);
        self.write(cx, rows, new, (widened.as_ref().unwrap_or(&set.written), assigned), deed, on_miss)
    }

    /// Updates rows up to the first that a self-contained trigger skips or fails on, and counts them. They need no
    /// locks beforehand: one that turns out to have a newer version goes through the triggers again.
    fn update_ahead(
        &mut self,
        cx: &mut Context,
        rows: &Rows,
        set: &Assignments,
        deed: Deed,
        on_miss: OnMiss<'_>,
    ) -> Result<usize> {
        let assigned = &set.written.columns;
        let (old, proposed) = (self.found.whole_rows(&rows.batch), set.new_rows(cx, &rows.batch)?);
        let Fired { rows: new, passed, .. } =
            self.writer.triggers.fire_ahead(cx.statement(), assigned, Some(&old), Some(proposed.clone()))?;
        if passed > 0 {
            let widened = set.written.widened(&proposed, &new, &self.writer);
            let (rows, written) = (rows.pick(&(0..passed as u32).collect::<Vec<_>>()), widened.as_ref());
            self.write(cx, &rows, new.slice(0..passed), (written.unwrap_or(&set.written), assigned), deed, on_miss)?;
        }
        Ok(passed)
    }

    /// Gives rows their new values, here or in another partition. `set` also has the columns that the statement named.
    fn write(
        &mut self,
        cx: &mut Context,
        rows: &Rows,
        new: Batch,
        set: (&Written, &[usize]),
        deed: Deed,
        on_miss: OnMiss<'_>,
    ) -> Result<()> {
        let new = set.0.generated.fill(cx.statement(), new)?;
        let bounds = self.writer.bounds(cx.statement())?;
        let bounds = bounds.filter(|bounds| bounds.columns().iter().any(|column| set.0.columns.contains(column)));
        let leaving = bounds.map_or(Ok(Vec::new()), |bounds| bounds.misfits(cx.statement(), &new))?;
        // A row that moves is checked where it arrives, after that partition's triggers.
        if leaving.is_empty() || self.outbox.is_none() || deed == Deed::Upsert {
            self.check_policies(cx, &new, deed)?;
        }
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
        let kept = new.gather(&staying);
        self.check_policies(cx, &kept, deed)?;
        self.replace(cx, &rows.pick(&staying), &kept, set, deed, &mut |changer, cx, row, miss| {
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
        (set, assigned): (&Written, &[usize]),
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
                    writer.reactions.queue(statement, Change { old, new, assigned, moved: None })?;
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
            let command = cx.statement().transaction().write_id();
            if cx.writes.last() != Some(&command) {
                cx.writes.push(command);
            }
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
        match Miss::of(cx, &outcome)? {
            Some(Miss::AlreadyChanged) if was_changed_again(cx, &*heap, newer)? => Ok(Some(Miss::ChangedWithin)),
            miss => Ok(miss),
        }
    }
}

/// Whether what this statement made of a row has since been replaced by something that the statement called.
fn was_changed_again(cx: &Context, heap: &dyn am::Table, tid: Tid) -> Result<bool> {
    let Some(last) = heap.current_version(cx.statement().transaction(), tid)? else { return Ok(false) };
    let inserter = heap.read(&[last], &[am::ScanColumn::Inserter])?.columns[0].values::<i64>()[0];
    Ok(cx.writes.binary_search(&storage::WriteId(inserter as u64)).is_err())
}

fn done_rows<T>(start: usize, outcomes: &[Outcome<T>]) -> smallvec::SmallVec<[u32; 4]> {
    (start as u32..)
        .zip(outcomes)
        .filter(|(_, outcome)| matches!(outcome, Outcome::Done(_)))
        .map(|(row, _)| row)
        .collect()
}
