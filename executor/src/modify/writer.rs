//! Writing whole rows to a table and its indexes.

use std::sync::{Arc, OnceLock};

use catalog::{Index, Table, TriggerEvent};
use storage::Tid;
use storage::am::{self, InsertMode};
use storage::index::UniqueCheck;
use types::{Batch, Result};

use super::after::{Change, Reactions};
use super::constraints::{Constraints, about_table};
use super::exclusion::{Checking, Exclusion};
use super::generated::GeneratedColumns;
use super::index_keys::IndexKeys;
use super::routing::{Bounds, Partitioned};
use super::serializable::{explain_duplicate, note_changes};
use super::trigger::{Fired, RowTriggers, in_runs};
use super::unique::{Judge, Suspects, violation};
use super::{RowError, row_layout};
use crate::Statement;

/// Holds only compiled expressions, so it lasts as long as the table's definition, and threads may share it.
pub struct TableWriter {
    pub(super) table: Arc<Table>,
    pub(super) generated: GeneratedColumns,
    pub(super) constraints: Constraints,
    pub(super) indexes: Vec<IndexKeys>,
    exclusions: Vec<(types::Oid, Exclusion)>,
    /// The columns that any index uses, and those of them that a foreign key could refer to.
    pub(super) indexed: Vec<usize>,
    pub(super) key_columns: Vec<usize>,
    pub(super) triggers: RowTriggers,
    pub(super) reactions: Reactions,
    /// New rows come from the router of a table above, so they are within this partition's bounds.
    pub(super) rows_are_routed: bool,
    bounds: OnceLock<Bounds>,
    partitions: OnceLock<Box<Partitioned>>,
}

/// How a unique index treats new entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Uniqueness {
    Enforced,
    /// An update left the key as it was.
    Unchanged,
    /// For ON CONFLICT: a clash is no error, and is not waited for.
    Speculative,
}

/// The first row that did not get all its index entries. Those before it did.
pub(super) enum Refusal {
    Failed(RowError),
    Clashed(usize),
}

impl TableWriter {
    pub fn new(table: &Arc<Table>) -> Self {
        let layout = row_layout(table);
        let columns_of = |wanted: fn(&Index) -> bool, columns: fn(&Index) -> Vec<usize>| {
            let mut all: Vec<usize> =
                table.all_indexes().filter(|index| wanted(index)).flat_map(|index| columns(index)).collect();
            all.sort_unstable();
            all.dedup();
            all
        };
        Self {
            table: table.clone(),
            generated: GeneratedColumns::all(table),
            constraints: Constraints::new(table),
            triggers: RowTriggers::new(table),
            reactions: Reactions::new(table),
            rows_are_routed: false,
            bounds: OnceLock::new(),
            partitions: OnceLock::new(),
            indexes: table
                .all_indexes()
                .filter(|index| index.state != catalog::IndexState::Declared)
                .map(|index| IndexKeys::new(table, index, &layout))
                .collect(),
            exclusions: table
                .indexes
                .iter()
                .filter_map(|index| Some((index.oid, Exclusion::of(table, index)?)))
                .collect(),
            indexed: columns_of(|_| true, |index| index.columns().collect()),
            key_columns: columns_of(
                |index| {
                    index.unique && index.predicate.is_none() && index.keys.iter().all(|key| key.column().is_some())
                },
                |index| index.keys.iter().filter_map(|key| key.column()).collect(),
            ),
        }
    }

    /// None unless the table is a partition.
    pub(super) fn bounds(&self, statement: &Statement) -> Result<Option<&Bounds>> {
        if self.table.bound.is_some() && self.bounds.get().is_none() {
            _ = self.bounds.set(Bounds::new(&*statement.relations.database()?, &self.table)?);
        }
        Ok(self.bounds.get())
    }

    /// For new rows.
    pub(super) fn check_bounds(&self, statement: &Statement, rows: &Batch) -> Result<(), RowError> {
        let bounds = if self.rows_are_routed { None } else { self.bounds(statement)? };
        bounds.map_or(Ok(()), |bounds| bounds.check(statement, rows))
    }

    pub(super) fn exclusion(&self, index: &Index) -> Option<&Exclusion> {
        self.exclusions.iter().find(|(oid, _)| *oid == index.oid).map(|(_, exclusion)| exclusion)
    }

    /// `rows` has every column of the table, dropped and generated ones too. After an error the statement must be
    /// rolled back. Gives the number of rows that no trigger skipped.
    pub fn insert(&self, statement: &Statement, rows: &Batch, mode: InsertMode) -> Result<usize, RowError> {
        if self.table.is_partitioned() && self.partitions.get().is_none() {
            _ = self.partitions.set(Box::new(Partitioned::new(&*statement.relations.database()?, &self.table)?));
        }
        if let Some(partitions) = self.partitions.get() {
            return partitions.insert(statement, rows, mode);
        }
        if !self.triggers.has(TriggerEvent::Insert) {
            return self.insert_fired(statement, rows, mode).map(|(_, tids)| tids.len());
        }
        let runs_ahead = rows.len > 1 && self.triggers.are_self_contained(statement, TriggerEvent::Insert)?;
        let mut inserted = 0;
        in_runs(rows.len, |run| {
            let start = run.start;
            if !runs_ahead || run.len() == 1 {
                let is_inserted = self.insert_through_triggers(statement, rows.slice(start..start + 1), mode);
                inserted += usize::from(is_inserted.map_err(|error| RowError::at(start, error))?);
                return Ok(1);
            }
            let placed = |failure: RowError| RowError { row: failure.row.map(|row| start + row), ..failure };
            let (written, _) = self.insert_ahead(statement, rows.slice(run), mode).map_err(placed)?;
            inserted += written.len;
            Ok::<_, RowError>(written.len)
        })?;
        Ok(inserted)
    }

    /// Inserts rows up to the first that a self-contained trigger skips or fails on. Gives them as they were written.
    pub(super) fn insert_ahead(
        &self,
        statement: &Statement,
        rows: Batch,
        mode: InsertMode,
    ) -> Result<(Batch, Vec<Tid>), RowError> {
        match self.triggers.fire_ahead(statement, &[], None, Some(rows))? {
            Fired { passed: 0, .. } => Ok(Default::default()),
            Fired { rows, passed, .. } => self.insert_fired(statement, &rows.slice(0..passed), mode),
        }
    }

    /// For rows that any BEFORE triggers have seen.
    fn insert_fired(
        &self,
        statement: &Statement,
        rows: &Batch,
        mode: InsertMode,
    ) -> Result<(Batch, Vec<Tid>), RowError> {
        let generate = |rows: &Batch| self.generated.fill(statement, rows.clone());
        let complete = generate(rows).map_err(|error| RowError::locate(error, rows, generate))?;
        self.insert_complete(statement, &complete, mode, false).map(|tids| (complete, tids))
    }

    fn insert_through_triggers(&self, statement: &Statement, row: Batch, mode: InsertMode) -> Result<bool> {
        runtime::check_interrupt()?;
        if self.table.stands_for_view() {
            return Ok(self.triggers.fire(statement, &[], None, Some(row))?.is_some());
        }
        let Some(row) = self.complete(statement, row)? else { return Ok(false) };
        Ok(self.insert_complete(statement, &row, mode, false).map(|_| true)?)
    }

    /// Passes new rows through the BEFORE triggers, one alone if there are any, and fills in the generated columns.
    pub(super) fn complete(&self, statement: &Statement, mut rows: Batch) -> Result<Option<Batch>> {
        if self.triggers.has(TriggerEvent::Insert) {
            let fit_before = self.rows_are_routed || self.check_bounds(statement, &rows).is_ok();
            let Some(row) = self.triggers.fire(statement, &[], None, Some(rows))? else { return Ok(None) };
            if let Some(bounds) = self.bounds(statement)?.filter(|_| fit_before)
                && !bounds.misfits(statement, &row)?.is_empty()
            {
                return Err(match self.triggers.inherits(TriggerEvent::Insert) {
                    true => types::Error::unsupported(
                        "moving row to another partition during a BEFORE FOR EACH ROW trigger",
                    ),
                    false => bounds.violation(statement, &row, 0),
                });
            }
            rows = row;
        }
        self.generated.fill(statement, rows).map(Some)
    }

    /// For rows whose generated columns are filled in. They `have_moved` if an update took them from another partition.
    pub(super) fn insert_complete(
        &self,
        statement: &Statement,
        rows: &Batch,
        mode: InsertMode,
        have_moved: bool,
    ) -> Result<Vec<Tid>, RowError> {
        debug_assert!(!self.table.is_partitioned());
        if let Err(failure) = self.constraints.check(statement, rows).and_then(|()| self.check_bounds(statement, rows))
        {
            // An earlier row may be a duplicate.
            if let Some(row @ 1..) =
                failure.row.filter(|_| self.indexes.iter().any(|keys| keys.index.is_constraining()))
            {
                self.insert_complete(statement, &rows.slice(0..row), mode, have_moved)?;
            }
            return Err(failure);
        }
        let heap = statement.relations.table(&self.table)?;
        let tids = heap.insert(statement.transaction(), rows, mode)?;
        let note = || note_changes(statement, &self.table, &*heap, &[], &tids);
        match self.add_entries(statement, &*heap, rows, &tids, &[], |_| Uniqueness::Enforced) {
            Some(Refusal::Failed(RowError { row, error })) => {
                Err(RowError { row, error: explain_duplicate(error, note) })
            }
            _ => {
                note()?;
                self.reactions.queue(
                    statement,
                    Change { new: Some((rows, &tids)), moved: have_moved.then_some(rows), ..Change::default() },
                )?;
                Ok(tids)
            }
        }
    }

    /// Enters new versions in every index. `replaced` has their predecessors, for an update.
    pub(super) fn add_entries(
        &self,
        statement: &Statement,
        heap: &dyn am::Table,
        rows: &Batch,
        tids: &[Tid],
        replaced: &[Tid],
        uniqueness: impl Fn(usize) -> Uniqueness,
    ) -> Option<Refusal> {
        let mut refusal = None;
        let mut earlier: Option<Batch> = None;
        // A row that clashes must be withdrawn before another index can make an error of it.
        for speculative in [true, false] {
            for (number, keys) in self.indexes.iter().enumerate() {
                let uniqueness = uniqueness(number);
                if (uniqueness == Uniqueness::Speculative) != speculative {
                    continue;
                }
                let entries = Entries { writer: self, statement, heap, index: keys, tids, replaced, uniqueness };
                let Err(refused) = entries.add(earlier.as_ref().unwrap_or(rows)) else { continue };
                match refused {
                    Refusal::Clashed(row) | Refusal::Failed(RowError { row: Some(row), .. }) if row > 0 => {
                        earlier = Some(rows.slice(0..row));
                        refusal = Some(refused);
                    }
                    _ => return Some(refused),
                }
            }
        }
        refusal
    }
}

/// The work of adding a batch to one index.
struct Entries<'a> {
    writer: &'a TableWriter,
    statement: &'a Statement,
    heap: &'a dyn am::Table,
    index: &'a IndexKeys,
    tids: &'a [Tid],
    replaced: &'a [Tid],
    uniqueness: Uniqueness,
}

impl From<types::Error> for Refusal {
    fn from(error: types::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Entries<'_> {
    fn exclude(
        &self,
        exclusion: &Exclusion,
        tree: &Arc<dyn storage::index::IndexAm>,
        rows: &Batch,
    ) -> Result<(), Refusal> {
        let (statement, index) = (self.statement, &self.index.index);
        let is_final = self.uniqueness != Uniqueness::Speculative && !index.deferrable;
        let at = Checking { statement, table: &self.writer.table, heap: self.heap, index: tree, waits: is_final };
        let (keys, mut conflicts) = (self.index.evaluate(statement, rows)?, Vec::new());
        exclusion.check_new(at, &keys, self.tids, |key, conflict| {
            conflicts.push((key, conflict));
            index.deferrable
        })?;
        match conflicts.first() {
            None => Ok(()),
            Some(_) if index.deferrable => {
                let suspects = conflicts.iter().map(|(key, _)| self.tids[keys.row(*key)]).collect();
                self.writer.reactions.queue_suspects(statement, index.oid, suspects);
                Ok(())
            }
            Some((key, conflict)) if is_final => Err(Refusal::Failed(RowError::at(
                keys.row(*key),
                exclusion.violation(at, &keys, *key, conflict, false)?,
            ))),
            Some((key, _)) => Err(Refusal::Clashed(keys.row(*key))),
        }
    }

    fn add(&self, rows: &Batch) -> Result<(), Refusal> {
        let (statement, index) = (self.statement, &self.index.index);
        let tree = statement.relations.index(index)?;
        let compute = |rows: &Batch| {
            let keys = self.index.compute(statement, rows)?;
            let too_large = keys.entries().iter().find_map(|key| tree.check_key(key, &index.name).err());
            too_large.map_or(Ok(keys), |error| Err(about_table(error, statement, &self.writer.table)))
        };
        let keys = compute(rows).map_err(|error| Refusal::Failed(RowError::locate(error, rows, compute)))?;

        if let Some(exclusion) = self.writer.exclusion(index) {
            tree.insert(&statement.prefetcher, keys.entries(), &keys.pick(self.tids), None)?;
            return self.exclude(exclusion, &tree, rows);
        }
        if index.deferrable && self.uniqueness != Uniqueness::Unchanged {
            let mut suspects = Suspects::new(statement.transaction(), self.heap, &keys);
            tree.insert(&statement.prefetcher, keys.entries(), &keys.pick(self.tids), Some(&mut suspects))?;
            self.writer.reactions.queue_suspects(statement, index.oid, suspects.among(self.tids));
            return Ok(());
        }
        let waits = self.uniqueness != Uniqueness::Speculative;
        let mut judge = Judge::new(statement.transaction(), self.heap, &keys, waits, self.replaced);
        let judge = (index.unique && (self.uniqueness != Uniqueness::Unchanged || !index.is_valid()))
            .then_some(&mut judge as &mut dyn UniqueCheck);
        match tree.insert(&statement.prefetcher, keys.entries(), &keys.pick(self.tids), judge)? {
            None => Ok(()),
            Some(key) if self.uniqueness == Uniqueness::Speculative => Err(Refusal::Clashed(keys.row(key))),
            Some(key) => {
                let error = violation(statement, &self.writer.table, self.index, &keys, key)?;
                Err(Refusal::Failed(RowError::at(keys.row(key), error)))
            }
        }
    }
}
