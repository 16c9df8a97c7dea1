//! CASCADE, SET NULL and SET DEFAULT. Each is an ordinary DELETE or UPDATE, whose input is the rows that were found.

use std::sync::Arc;

use catalog::ReferentialAction;
use expr::{ColumnId, Expr};
use planner::bind::{assignment_cast, column_default};
use planner::plan::{Action, Assignment, Attribute, Modify, Plan, Query, Target};
use storage::am::{self, ScanColumn};
use storage::{Tid, WriteId};
use types::{BATCH_ROWS, Batch, CompareOp, Error, Result};

use super::ParentSide;
use super::finder::{KeyReader, Keys, Match};
use crate::modify::Modifier;
use crate::modify::after::Session;
use crate::modify::found::serialization_failure;
use crate::operator::Operator;
use crate::{Context, Statement};

/// The children of keys that have gone.
pub(super) struct Orphans<'a> {
    pub side: &'a ParentSide,
    pub parent: &'a KeyReader,
    pub child: &'a KeyReader,
    pub keys: &'a Keys,
    /// For an update, what each row of `keys` has become.
    pub new_keys: Option<Batch>,
    pub matches: Vec<Match>,
}

impl Orphans<'_> {
    pub fn change(mut self, statement: &Statement, session: &Arc<dyn Session>) -> Result<()> {
        if self.matches.is_empty() {
            return Ok(());
        }
        self.matches.sort_by_key(|found| self.keys.row(found.key));
        let node = self.plan(&*session.lock_table(self.child.table.oid, storage::LockMode::RowExclusive)?)?;
        let mut of_parent = self.keys.values.clone();
        of_parent.columns.extend(self.new_keys.iter().flat_map(|new| new.columns.clone()));
        let columns = node.target.old.iter().map(|(_, attribute)| match attribute {
            Attribute::User(position) => ScanColumn::Stored(*position),
            _ => ScanColumn::Tid,
        });
        let input = OrphanRows {
            heap: self.child.heap.clone(),
            columns: columns.chain([ScanColumn::Inserter]).collect(),
            of_parent,
            rows: self.matches.iter().map(|found| (found.tid, self.keys.row(found.key) as u32)).collect(),
            used: 0,
        };
        let mut modifier = Modifier::new(Box::new(input), &node, &[], &Query::default())?;
        let mut cx = Context::default();
        cx.start(statement.for_reaction(session), &[]);
        modifier.open(&mut cx)?;
        while modifier.next(&mut cx, BATCH_ROWS)?.is_some() {}
        Ok(())
    }

    /// Its input has the child's columns under their positions, then its `ctid`, the old key, and any new key.
    fn plan(&self, database: &catalog::Database) -> Result<Modify> {
        let (table, key) = (&self.child.table, &self.side.key);
        let (ctid, parts) = (table.columns.len(), key.columns.len());
        let id = |position: usize| ColumnId(position as u32);
        let is_delete = self.new_keys.is_none() && self.side.action == ReferentialAction::Cascade;
        let read =
            table.live_columns().map(|(position, _)| position).filter(|it| !is_delete || key.columns.contains(it));
        let old: Vec<_> = read.map(|it| (id(it), Attribute::User(it))).chain([(id(ctid), Attribute::Ctid)]).collect();
        let of_parent = (1..=parts * (1 + usize::from(self.new_keys.is_some()))).map(|offset| id(ctid + offset));
        let output = old.iter().map(|(id, _)| *id).chain(of_parent).collect();
        let still_refers = self.child.casts.iter().zip(ctid + 1..).map(|(cast, position)| {
            Expr::compare(CompareOp::Eq, cast.clone(), Expr::column(id(position), cast.ty.plain()))
        });
        let target = Target {
            family: None,
            table: table.clone(),
            alias: table.name.clone(),
            old,
            recheck: still_refers.collect(),
        };

        let is_set =
            |position| self.new_keys.is_some() || key.delete_sets.is_empty() || key.delete_sets.contains(position);
        let assignments =
            key.columns.iter().enumerate().filter(|(_, position)| is_set(position)).map(|(part, &position)| {
                let (column, from) = (&table.columns[position], self.parent.table.columns[key.parent_columns[part]].ty);
                let value = match self.side.action {
                    ReferentialAction::SetDefault => Some(column_default(database, column)?),
                    ReferentialAction::SetNull => assignment_cast(Expr::null(column.ty.plain()), column.ty),
                    _ => assignment_cast(Expr::column(id(ctid + 1 + parts + part), from), column.ty),
                };
                Ok(Assignment {
                    position,
                    value: value.ok_or_else(|| Error::internal("a parent's key cannot be assigned"))?,
                })
            });
        let action = if is_delete { Action::Delete } else { Action::Update(assignments.collect::<Result<_>>()?) };
        Ok(Modify { input: Plan { output, ..Plan::default() }, target, action, new: Vec::new() })
    }
}

struct OrphanRows {
    heap: Arc<dyn am::Table>,
    /// The last is the inserter, which is not returned.
    columns: Vec<ScanColumn>,
    of_parent: Batch,
    /// Each child, with its row of `of_parent`.
    rows: Vec<(Tid, u32)>,
    used: usize,
}

impl Operator for OrphanRows {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.used = 0;
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        let (tids, parents): (Vec<Tid>, Vec<u32>) = self.rows[self.used..].iter().take(BATCH_ROWS).copied().unzip();
        if tids.is_empty() {
            return Ok(None);
        }
        self.used += tids.len();
        let mut batch = self.heap.read(&tids, &self.columns)?;
        let inserters = batch.columns.pop().expect("the inserter was read");
        // Under REPEATABLE READ the search has also found children that the transaction cannot see.
        if !inserters.values::<i64>().iter().all(|&inserter| cx.statement().snapshot.sees(WriteId(inserter as u64))) {
            return Err(serialization_failure("update"));
        }
        batch.columns.extend(self.of_parent.gather(&parents).columns);
        Ok(Some(batch))
    }

    fn close(&mut self) {}
}
