//! Exclusion constraints, and keys WITHOUT OVERLAPS.
//!
//! A row is checked once its own entries are in the index, so of two writers at least one finds the other.

use std::sync::Arc;

use catalog::{Index, Table};
use expr::{ColumnId, Expr, Op, Predicate};
use functions::index::IndexMethod;
use hashbrown::HashMap;
use planner::plan::{IndexAccess, IndexCondition};
use storage::Tid;
use storage::am::{self, Liveness, ScanColumn};
use storage::index::IndexAm;
use types::{Batch, CompareOp, Error, Result, error};

use super::constraints::{about_table, may_show_key};
use super::host;
use super::index_keys::{IndexKeys, Keys};
use crate::Statement;
use crate::scan::{Places, Searcher};

pub(super) struct Exclusion {
    /// Over `columns`.
    keys: IndexKeys,
    pub columns: Vec<ScanColumn>,
    searcher: Result<Searcher>,
    /// Over a found row's keys and then the new row's.
    tests: Predicate,
}

/// What a check reads.
#[derive(Clone, Copy)]
pub(super) struct Checking<'a> {
    pub statement: &'a Statement,
    pub table: &'a Table,
    pub heap: &'a dyn am::Table,
    pub index: &'a Arc<dyn IndexAm>,
    /// If not, a row whose writer is undecided counts as a conflict.
    pub waits: bool,
}

pub(super) struct Conflict {
    /// The other row's live version, or else its root.
    pub tid: Tid,
    keys: Keys,
}

impl Exclusion {
    pub fn of(table: &Table, index: &Arc<Index>) -> Option<Self> {
        if index.exclusion.is_empty() {
            return None;
        }
        let count = index.keys.len() as u32;
        let mut tests: Vec<Expr> = index.exclusion.iter().map(|operator| operator.test.clone()).collect();
        for (position, test) in (0..).zip(&mut tests) {
            test.rewrite(&mut |node| {
                if let Op::Column(side) = &mut node.op {
                    *side = ColumnId(side.0 * count + position);
                }
            });
        }
        let conditions = tests.iter().enumerate().map(|(position, test)| IndexCondition::new(position, test.clone()));
        let is_searchable = |each: &IndexCondition| match index.search_class(each.position) {
            Some(class) => each.symbol().is_some_and(|symbol| class.search_for(symbol, false).is_some()),
            None => each.condition.op == Op::Compare(CompareOp::Eq) && index.method != IndexMethod::Brin,
        };
        let conditions = conditions.filter(is_searchable).collect();
        let access = IndexAccess { index: index.clone(), backward: false, index_only: false, conditions };
        let both: Vec<_> = (0..2 * count).map(ColumnId).collect();
        let layout: Vec<_> = index.columns().map(|position| ColumnId(position as u32)).collect();
        Some(Self {
            keys: IndexKeys::new(table, index, &layout),
            columns: index.columns().map(ScanColumn::Stored).collect(),
            searcher: Searcher::new(&access, &both[count as usize..], Default::default()),
            tests: Predicate::compile(&tests, &both),
        })
    }

    /// For rows that have been read with [`Self::columns`].
    pub fn keys_of(&self, statement: &Statement, rows: &Batch) -> Result<Keys> {
        self.keys.evaluate(statement, rows)
    }

    /// A row that conflicts with this one. `is_exempt` gets a row's root, and then its live version if that differs.
    pub fn find(
        &self,
        at: Checking<'_>,
        keys: &Keys,
        key: usize,
        is_exempt: &dyn Fn(Tid) -> bool,
    ) -> Result<Option<Conflict>> {
        let (statement, new) = (at.statement, keys.values_of(key));
        if new.columns.iter().any(|column| column.is_null(0)) {
            return Ok(None);
        }
        self.check_period(at, &new)?;
        let searcher = self.searcher.as_ref().map_err(Error::clone)?;
        let opener = searcher.opener(at.index.clone(), statement);
        'search: loop {
            let mut matches = searcher.begin(&opener, &new, &mut host(statement))?.finish(usize::MAX)?;
            if matches.count().is_none() {
                matches = opener.everything()?.finish(usize::MAX)?;
            }
            let Places::Rows(roots) = matches.places else { unreachable!("no limit was set on the rows") };
            for root in roots.into_iter().map(Tid::from_u64).filter(|&root| !is_exempt(root)) {
                runtime::check_interrupt()?;
                let (tid, writer) = match at.heap.liveness(statement.transaction(), root)? {
                    Liveness::Live(version) if !is_exempt(version) => (version, None),
                    Liveness::Wait(writer) => (root, Some(writer)),
                    _ => continue,
                };
                // Versions from before the index was built may share the root and have other keys.
                let row = match writer {
                    None => Some(at.heap.read(&[tid], &self.columns)?),
                    Some(_) => at.heap.read_indexed(root, &self.columns)?,
                };
                let Some(row) = row else { continue };
                let keys = self.keys_of(statement, &row)?;
                if keys.evaluated() == 0 || !self.holds(statement, &keys.values_of(0), &new)? {
                    continue;
                }
                let Some(writer) = writer.filter(|_| at.waits) else { return Ok(Some(Conflict { tid, keys })) };
                statement.transaction().wait_for(writer)?;
                continue 'search;
            }
            return Ok(None);
        }
    }

    /// Each of a batch of new rows is checked against the table and the rows before it. Calls `on_conflict` with its
    /// key's number, for as long as that returns true.
    pub fn check_new(
        &self,
        at: Checking<'_>,
        keys: &Keys,
        tids: &[Tid],
        mut on_conflict: impl FnMut(usize, Conflict) -> bool,
    ) -> Result<()> {
        let rows: HashMap<Tid, usize> = tids.iter().copied().zip(0..).collect();
        for key in 0..keys.evaluated() {
            let is_not_earlier = |tid| rows.get(&tid).is_some_and(|&row| row >= keys.row(key));
            if self.find(at, keys, key, &is_not_earlier)?.is_some_and(|conflict| !on_conflict(key, conflict)) {
                break;
            }
        }
        Ok(())
    }

    fn holds(&self, statement: &Statement, found: &Batch, new: &Batch) -> Result<bool> {
        let pair = Batch::new([&found.columns[..], &new.columns].concat(), 1);
        Ok(self.tests.select(&pair, &mut host(statement))?.is_none_or(|rows| !rows.is_empty()))
    }

    /// Only an empty period does not overlap itself, and any number of rows could share it.
    fn check_period(&self, at: Checking<'_>, new: &Batch) -> Result<()> {
        let index = &self.keys.index;
        let Some(position) = index.keys.last().and_then(|key| key.column()).filter(|_| index.without_overlaps) else {
            return Ok(());
        };
        if self.holds(at.statement, new, new)? {
            return Ok(());
        }
        let (column, table) = (&at.table.columns[position].name, &at.table.name);
        Err(error!(
            CHECK_VIOLATION,
            "empty WITHOUT OVERLAPS value found in column \"{column}\" in relation \"{table}\""
        ))
    }

    /// `is_new` says that the constraint is being added.
    #[cold]
    pub fn violation(
        &self,
        at: Checking<'_>,
        keys: &Keys,
        key: usize,
        conflict: &Conflict,
        is_new: bool,
    ) -> Result<Error> {
        let name = &self.keys.index.name;
        let describe = |keys, key| match may_show_key(at.statement, at.table, &self.keys.index) {
            true => self.keys.describe(at.statement, at.table, keys, key),
            false => Ok("Key".into()),
        };
        let (own, other) = (describe(keys, key)?, describe(&conflict.keys, 0)?.replacen("Key", "key", 1));
        let error = match is_new {
            true => error!(EXCLUSION_VIOLATION, "could not create exclusion constraint \"{name}\"")
                .detail(format!("{own} conflicts with {other}.")),
            false => error!(EXCLUSION_VIOLATION, "conflicting key value violates exclusion constraint \"{name}\"")
                .detail(format!("{own} conflicts with existing {other}.")),
        };
        Ok(about_table(error.constraint(name), at.statement, at.table))
    }

    /// For rows that are in the index already, each with its root or its live version.
    pub fn check_entered(&self, at: Checking<'_>, rows: &Batch, tids: &[Tid], is_new: bool) -> Result<()> {
        let keys = self.keys_of(at.statement, rows)?;
        for key in 0..keys.evaluated() {
            if let Some(conflict) = self.find(at, &keys, key, &|tid| tid == tids[keys.row(key)])? {
                return Err(self.violation(at, &keys, key, &conflict, is_new)?);
            }
        }
        Ok(())
    }
}
