//! CASCADE, SET NULL and SET DEFAULT. Each is an ordinary DELETE or UPDATE, whose input is the rows that were found.

use std::collections::VecDeque;
use std::sync::Arc;

use catalog::{ColumnMap, ReferentialAction, Table};
use expr::{ColumnId, Expr};
use planner::bind::{assignment_cast, column_default};
use planner::plan::{Action, Assignment, Attribute, Modify, Plan, Query, Target};
use storage::am::{self, ScanColumn};
use storage::{LockMode, Tid, WriteId};
use types::{BATCH_ROWS, Batch, CompareOp, Error, Result};

use super::ParentSide;
use super::finder::{KeyReader, Keys};
use super::search::Search;
use crate::modify::Modifier;
use crate::modify::after::Session;
use crate::modify::found::{repeated, serialization_failure};
use crate::operator::Operator;
use crate::{Context, Statement};

/// What is to become of the children of keys that have gone.
pub(super) struct Orphans<'a> {
    pub side: &'a ParentSide,
    pub parent: &'a KeyReader,
    pub keys: &'a Keys,
    /// For an update, what each row of `keys` has become.
    pub new_keys: Option<Batch>,
}

/// The children in one partition, or in the table itself.
struct Children {
    table: Arc<Table>,
    heap: Arc<dyn am::Table>,
    /// Each with its parent's row among the keys.
    rows: VecDeque<(Tid, u32)>,
}

impl Orphans<'_> {
    pub fn change(self, statement: &Statement, session: &Arc<dyn Session>, child: &mut Search) -> Result<()> {
        let mut found = VecDeque::<Children>::new();
        child.find(statement, &**session, &statement.snapshot.latest(), self.keys, &mut |reader, matches| {
            let rows = matches.iter().map(|found| (found.tid, self.keys.row(found.key) as u32));
            match found.back_mut().filter(|last| last.table.oid == reader.table.oid) {
                Some(last) => last.rows.extend(rows),
                None => found.push_back(Children {
                    table: reader.table.clone(),
                    heap: reader.heap.clone(),
                    rows: rows.collect(),
                }),
            }
            Ok(())
        })?;
        if found.is_empty() && child.reader().table.triggers.is_empty() {
            return Ok(());
        }
        found.iter_mut().for_each(|children| children.rows.make_contiguous().sort_by_key(|(_, parent)| *parent));
        let node = self.plan(&*session.database()?, child)?;
        if let (Some(family), Action::Update(_)) = (&child.family, &node.action) {
            family.descendants().try_for_each(|to| session.lock_table(to.oid, LockMode::RowExclusive).map(drop))?;
        }
        let mut of_parent = self.keys.values.clone();
        of_parent.columns.extend(self.new_keys.iter().flat_map(|new| new.columns.clone()));
        let input = OrphanRows { target: node.target.clone(), of_parent, found };
        let mut modifier = Modifier::new(Box::new(input), &node, &[], &Query::default())?;
        let mut cx = Context::default();
        cx.start(statement.for_reaction(session, node.target.table.owner), &[]);
        modifier.open(&mut cx)?;
        while modifier.next(&mut cx, BATCH_ROWS)?.is_some() {}
        Ok(())
    }

    /// Its input has the child's columns under their positions, its `ctid` and `tableoid`, the old key, and any new key.
    fn plan(&self, database: &catalog::Database, child: &Search) -> Result<Modify> {
        let (table, key) = (&child.reader().table, &self.side.key);
        let (ctid, parts) = (table.columns.len(), key.columns.len());
        let (old_key, id) = (ctid + 2, |position: usize| ColumnId(position as u32));
        let is_delete = self.new_keys.is_none() && self.side.action == ReferentialAction::Cascade;
        let read =
            table.live_columns().map(|(position, _)| position).filter(|it| !is_delete || key.columns.contains(it));
        let place = [(id(ctid), Attribute::Ctid), (id(ctid + 1), Attribute::TableOid)];
        let old: Vec<_> = read.map(|it| (id(it), Attribute::User(it))).chain(place).collect();
        let of_parent = (old_key..old_key + parts * (1 + usize::from(self.new_keys.is_some()))).map(id);
        let output = old.iter().map(|(id, _)| *id).chain(of_parent).collect();
        let still_refers = child.reader().casts.iter().zip(old_key..).map(|(cast, position)| {
            Expr::compare(CompareOp::Eq, cast.clone(), Expr::column(id(position), cast.ty.plain()))
        });
        let (family, alias) = (child.family.clone(), table.name.clone());
        let target = Target { table: table.clone(), family, alias, old, recheck: still_refers.collect() };

        let is_set =
            |position| self.new_keys.is_some() || key.delete_sets.is_empty() || key.delete_sets.contains(position);
        let assignments =
            key.columns.iter().enumerate().filter(|(_, position)| is_set(position)).map(|(part, &position)| {
                let (column, from) = (&table.columns[position], self.parent.table.columns[key.parent_columns[part]].ty);
                let value = match self.side.action {
                    ReferentialAction::SetDefault => Some(column_default(database, column)?),
                    ReferentialAction::SetNull => assignment_cast(Expr::null(column.ty.plain()), column.ty),
                    _ => assignment_cast(Expr::column(id(old_key + parts + part), from), column.ty),
                };
                Ok(Assignment {
                    position,
                    value: value.ok_or_else(|| Error::internal("a parent's key cannot be assigned"))?,
                })
            });
        let action = if is_delete { Action::Delete } else { Action::Update(assignments.collect::<Result<_>>()?) };
        Ok(Modify { input: Plan { output, ..Plan::default() }, target, action, new: Vec::new(), guard: None })
    }
}

struct OrphanRows {
    target: Target,
    of_parent: Batch,
    found: VecDeque<Children>,
}

impl Operator for OrphanRows {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        let Some(Children { table, heap, rows }) = self.found.front_mut() else { return Ok(None) };
        let (tids, parents): (Vec<Tid>, Vec<u32>) = rows.drain(..rows.len().min(BATCH_ROWS)).unzip();
        let positions = ColumnMap::between(&self.target.table, table);
        let columns = self.target.old.iter().map(|(_, attribute)| match attribute {
            Attribute::User(position) => ScanColumn::Stored(positions.position(*position)),
            Attribute::Ctid => ScanColumn::Tid,
            _ => ScanColumn::Inserter,
        });
        let mut batch = heap.read(&tids, &columns.collect::<Vec<_>>())?;
        let inserters = batch.columns.pop().expect("the inserter was read in the place of tableoid");
        // Under REPEATABLE READ the search has also found children that the transaction cannot see.
        if !inserters.values::<i64>().iter().all(|&inserter| cx.statement().snapshot.sees(WriteId(inserter as u64))) {
            return Err(serialization_failure("update"));
        }
        batch.columns.push(repeated(table.oid.0.into(), tids.len()));
        batch.columns.extend(self.of_parent.gather(&parents).columns);
        if rows.is_empty() {
            self.found.pop_front();
        }
        Ok(Some(batch))
    }

    fn close(&mut self) {}
}
