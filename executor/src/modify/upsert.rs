//! INSERT … ON CONFLICT.
//!
//! The arbiter indexes are probed first, which waits for undecided rivals. Rows with no rival are then inserted without
//! waiting, and one that meets a rival after all is withdrawn and starts again. Rows go through together for as long as
//! none of them can affect another.

use std::collections::VecDeque;
use std::ops::Bound::Included;
use std::ops::Range;

use expr::{ColumnId, Expr, Predicate};
use hashbrown::HashSet;
use planner::plan::{Attribute, ConflictAction, OnConflict, Target};
use storage::am::{InsertMode, Outcome, ScanColumn, WaitPolicy};
use storage::{RowLockMode, Tid, WriteId, WriteStatus};
use types::{Batch, Result, error};

use super::TableWriter;
use super::after::Change;
use super::assignments::Assignments;
use super::changer::{Changer, Miss, Values};
use super::exclusion::Checking;
use super::found::{Found, serialization_failure};
use super::returning::{Deed, Rows};
use super::serializable::note_changes;
use super::unique::Judge;
use super::writer::{Refusal, Uniqueness};
use crate::Context;

/// Stands in a layout for a column that no expression names.
const UNNAMED: ColumnId = ColumnId(u32::MAX);

/// Its rows are the input's columns, then the proposed row, and then, once there is one, the row that conflicts.
pub(super) struct Upsert {
    values: Values,
    proposed: Range<usize>,
    /// Among the writer's indexes.
    arbiters: Vec<usize>,
    update: Option<(Assignments, Predicate)>,
}

impl Upsert {
    /// Extends `layout`, and also returns where in it the conflicting row lies.
    pub fn compile(
        values: &[Expr],
        on_conflict: &OnConflict,
        target: &Target,
        layout: &mut Vec<ColumnId>,
        writer: &TableWriter,
    ) -> Result<(Self, Found)> {
        let proposed = layout.len()..layout.len() + values.len();
        let values = Values::compile(values, layout);
        if let ConflictAction::Update { excluded, .. } = &on_conflict.action {
            layout.extend(excluded);
        }
        layout.resize(proposed.end, UNNAMED);

        let mut old = target.old.clone();
        for needed in
            target.table.live_columns().map(|(position, _)| Attribute::User(position)).chain([Attribute::Ctid])
        {
            if !old.iter().any(|(_, attribute)| *attribute == needed) {
                old.push((UNNAMED, needed));
            }
        }
        layout.extend(old.iter().map(|(id, _)| *id));
        let found = Found::appended(&target.table, proposed.end, old.iter().map(|(_, attribute)| *attribute));

        let update = match &on_conflict.action {
            ConflictAction::Nothing => None,
            ConflictAction::Update { assignments, condition, .. } => Some((
                Assignments::compile(assignments, layout, writer, &found)?,
                Predicate::compile(condition, layout),
            )),
        };
        let arbiters = (0..writer.indexes.len()).filter(|&number| {
            let (index, named) = (&writer.indexes[number].index, &on_conflict.arbiters);
            index.is_constraining() && (named.is_empty() || named.iter().any(|arbiter| arbiter.oid == index.oid))
        });
        let arbiters: Vec<usize> = arbiters.collect();
        if arbiters.iter().any(|&arbiter| writer.indexes[arbiter].index.deferrable) {
            types::bail!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters"
            );
        }
        if update.is_some() && arbiters.iter().any(|&arbiter| !writer.indexes[arbiter].index.unique) {
            types::bail!(WRONG_OBJECT_TYPE, "ON CONFLICT DO UPDATE not supported with exclusion constraints");
        }
        Ok((Self { values, proposed, arbiters, update }, found))
    }

    pub fn run(&self, changer: &mut Changer, cx: &mut Context, mut rows: Rows) -> Result<()> {
        let proposed = self.values.evaluate(cx, &rows.batch)?;
        if changer.writer.table.stands_for_view() {
            return changer.insert_rows(cx, &rows, proposed, Deed::Insert);
        }
        let Some(proposed) = changer.writer.complete(cx.statement(), proposed)? else { return Ok(()) };
        changer.check_policies(cx, &proposed, Deed::Insert)?;
        changer.writer.constraints.check(cx.statement(), &proposed)?;
        changer.writer.check_bounds(cx.statement(), &proposed)?;
        let mut groups = self.independent_groups(changer, cx, &proposed)?;
        rows.batch.columns.extend(proposed.columns);
        while let Some(group) = groups.pop_front() {
            runtime::check_interrupt()?;
            let again = self.attempt(changer, cx, &rows.pick(&group))?;
            if !again.is_empty() {
                groups.push_front(again.into_iter().map(|row| group[row as usize]).collect());
            }
        }
        Ok(())
    }

    /// Cuts the rows before each that repeats a key of its group.
    fn independent_groups(&self, changer: &Changer, cx: &Context, proposed: &Batch) -> Result<VecDeque<Vec<u32>>> {
        let all = 0..proposed.len as u32;
        let excludes = self.arbiters.iter().any(|&arbiter| !changer.writer.indexes[arbiter].index.unique);
        if proposed.len == 1 || excludes || self.update.as_ref().is_some_and(|(set, _)| set.may_change_unique_key()) {
            return Ok(all.map(|row| vec![row]).collect());
        }
        let keys =
            self.arbiters.iter().map(|&arbiter| changer.writer.indexes[arbiter].compute(cx.statement(), proposed));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let mut next_keys = vec![0; keys.len()];
        let (mut groups, mut group, mut seen) = (VecDeque::new(), Vec::new(), HashSet::new());
        let mut own = Vec::new();
        for row in all {
            for (arbiter, (keys, key)) in keys.iter().zip(&mut next_keys).enumerate() {
                if *key < keys.keys.len() && keys.row(*key) == row as usize {
                    own.extend((!keys.is_always_distinct(*key)).then(|| (arbiter, keys.keys.get(*key))));
                    *key += 1;
                }
            }
            if own.iter().any(|key| seen.contains(key)) {
                groups.push_back(std::mem::take(&mut group));
                seen.clear();
            }
            seen.extend(own.drain(..));
            group.push(row);
        }
        groups.push_back(group);
        Ok(groups)
    }

    /// Returns the rows that lost a race and must start again, in order.
    fn attempt(&self, changer: &mut Changer, cx: &mut Context, rows: &Rows) -> Result<Vec<u32>> {
        let rivals = self.find_rivals(changer, cx, &self.proposed_in(rows))?;
        let (taken, free): (Vec<u32>, Vec<u32>) =
            (0..rivals.len() as u32).partition(|&row| rivals[row as usize].is_some());
        let mut again = Vec::new();
        if !taken.is_empty() {
            let rivals: Vec<Tid> = rivals.into_iter().flatten().collect();
            let missed = self.resolve(changer, cx, rows.pick(&taken), &rivals)?;
            again.extend(missed.into_iter().map(|row| taken[row as usize]));
        }
        if !free.is_empty() {
            again.extend(&free[self.insert(changer, cx, &rows.pick(&free))?..]);
        }
        again.sort_unstable();
        Ok(again)
    }

    fn proposed_in(&self, rows: &Rows) -> Batch {
        Batch::new(rows.batch.columns[self.proposed.clone()].to_vec(), rows.batch.len)
    }

    /// For each row, the live version that holds one of its arbiter keys.
    fn find_rivals(&self, changer: &Changer, cx: &Context, proposed: &Batch) -> Result<Vec<Option<Tid>>> {
        let (statement, heap) = (cx.statement(), changer.heap(cx)?);
        let mut rivals = vec![None; proposed.len];
        for index in self.arbiters.iter().map(|&arbiter| &changer.writer.indexes[arbiter]) {
            if let Some(exclusion) = changer.writer.exclusion(&index.index) {
                let (keys, tree) = (index.evaluate(statement, proposed)?, statement.relations.index(&index.index)?);
                let at = Checking { statement, table: &changer.writer.table, heap: &*heap, index: &tree, waits: true };
                for key in 0..keys.evaluated() {
                    let rival = &mut rivals[keys.row(key)];
                    *rival = rival.or(exclusion.find(at, &keys, key, &|_| false)?.map(|conflict| conflict.tid));
                }
                continue;
            }
            let keys = index.compute(statement, proposed)?;
            let mut judge = Judge::new(statement.transaction(), &*heap, &keys, true, &[]);
            let taken =
                statement.relations.index(&index.index)?.probe(&statement.prefetcher, &keys.keys, &mut judge)?;
            for (key, holder) in judge.holders.into_iter().rev().filter(|(key, _)| taken.binary_search(key).is_ok()) {
                rivals[keys.row(key)].get_or_insert(holder);
                let key = Included(keys.keys.get(key));
                statement.snapshot.note_range_read(index.index.table, index.index.oid, key, key);
            }
        }
        Ok(rivals)
    }

    /// Returns how many of the first rows are in.
    fn insert(&self, changer: &mut Changer, cx: &Context, rows: &Rows) -> Result<usize> {
        let (statement, heap, new) = (cx.statement(), changer.heap(cx)?, self.proposed_in(rows));
        let tids = heap.insert(statement.transaction(), &new, InsertMode::Normal)?;
        let uniqueness =
            |index| if self.arbiters.contains(&index) { Uniqueness::Speculative } else { Uniqueness::Enforced };
        let kept = match changer.writer.add_entries(statement, &*heap, &new, &tids, &[], uniqueness) {
            None => tids.len(),
            Some(Refusal::Failed(failure)) => return Err(failure.into()),
            Some(Refusal::Clashed(row)) => {
                heap.delete(statement.transaction(), &tids[row..])?;
                row
            }
        };
        let rows = rows.pick(&(0..kept as u32).collect::<Vec<_>>());
        note_changes(statement, &changer.writer.table, &*heap, &[], &tids[..kept])?;
        let new = Some((&new.slice(0..kept), &tids[..kept]));
        changer.writer.reactions.queue(statement, Change { new, ..Change::default() })?;
        changer.returning.add(statement, Deed::Insert, &rows, new);
        Ok(kept)
    }

    /// Acts on the rows that conflict. Returns those whose rival has changed since it was found.
    fn resolve(&self, changer: &mut Changer, cx: &mut Context, mut rows: Rows, rivals: &[Tid]) -> Result<Vec<u32>> {
        let heap = changer.heap(cx)?;
        if self.update.is_some() || cx.statement().repeatable_read {
            let inserters = heap.read(rivals, &[ScanColumn::Inserter])?;
            inserters.columns[0]
                .values::<i64>()
                .iter()
                .try_for_each(|&inserter| self.check_rival(cx, WriteId(inserter as u64)))?;
        }
        let mut again = Vec::new();
        let Some((set, condition)) = &self.update else { return Ok(again) };
        changer.found.read_into(&mut rows.batch, &*heap, rivals)?;
        let mut note_miss = |row, miss| match miss {
            // A WITH clause changed it while the new values were computed. Any earlier change is caught above.
            Miss::AlreadyChanged => Ok(()),
            Miss::ChangedWithin => Err(super::changer::changed_within("updated")),
            Miss::Superseded(_) | Miss::Deleted => {
                again.push(row);
                Ok(())
            }
        };

        // A row is locked even if the condition leaves it unchanged. The update's own lock will not do if it could turn
        // out weaker, or if the row could move to another partition meanwhile.
        let locks_all = set.lock == RowLockMode::Update || changer.writer.table.bound.is_some();
        let chosen = condition.select(&rows.batch, cx)?;
        let mut passed = Vec::with_capacity(rivals.len());
        for (row, &rival) in (0..).zip(rivals) {
            let passes = chosen.as_ref().is_none_or(|chosen| chosen.binary_search(&row).is_ok());
            if locks_all || !passes {
                let miss = match heap.lock(cx.statement().transaction(), rival, set.lock, WaitPolicy::Wait)? {
                    Outcome::Moved if !cx.statement().repeatable_read => Some(Miss::Deleted),
                    outcome => Miss::of(cx, &outcome)?,
                };
                if let Some(miss) = miss {
                    note_miss(row, miss)?;
                    continue;
                }
            }
            passed.extend(passes.then_some(row));
        }
        if !passed.is_empty() {
            changer.update(cx, &rows.pick(&passed), set, Deed::Upsert, &mut |_, _, row, miss| {
                note_miss(passed[row as usize], miss)
            })?;
        }
        Ok(again)
    }

    fn check_rival(&self, cx: &Context, inserter: WriteId) -> Result<()> {
        let statement = cx.statement();
        if statement.snapshot.sees(inserter) {
            return Ok(());
        }
        match statement.transaction().status(inserter) {
            WriteStatus::Own if self.update.is_some() => Err(affected_twice()),
            WriteStatus::Committed if statement.repeatable_read => Err(serialization_failure("update")),
            _ => Ok(()),
        }
    }
}

#[cold]
fn affected_twice() -> types::Error {
    error!(CARDINALITY_VIOLATION, "ON CONFLICT DO UPDATE command cannot affect row a second time")
        .hint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}
