//! SELECT … FOR UPDATE and its kin.

use std::sync::Arc;

use expr::ColumnId;
use planner::plan::{LockRows, LockStrength, LockWait};
use storage::RowLockMode;
use storage::am::{self, Outcome, WaitPolicy};
use types::{Batch, Result, bail};

use super::found::{Found, moved_away, serialization_failure};
use super::tid_at;
use crate::Context;
use crate::build::positions;
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;

/// Locks only as many rows as are asked for, however many its input has given.
pub(crate) struct RowLocker {
    input: BoxedOperator,
    tables: Vec<Locked>,
    output: Vec<usize>,
    batch: Batch,
    used: usize,
}

struct Locked {
    found: Found,
    family: Option<Arc<catalog::Family>>,
    mode: RowLockMode,
    wait: LockWait,
}

enum Fate {
    Skipped,
    AsFound,
    /// The input row, with newer versions in it.
    Renewed(Batch),
}

impl RowLocker {
    pub fn new(input: BoxedOperator, node: &LockRows, output: &[ColumnId]) -> Result<Self> {
        let layout = &node.input.output;
        let tables = node.tables.iter().map(|table| Locked {
            found: Found::new(&table.target, layout),
            family: table.target.family.clone(),
            mode: match table.strength {
                LockStrength::KeyShare => RowLockMode::KeyShare,
                LockStrength::Share => RowLockMode::Share,
                LockStrength::NoKeyUpdate => RowLockMode::NoKeyUpdate,
                LockStrength::Update => RowLockMode::Update,
            },
            wait: table.wait,
        });
        let output = positions(output, layout)?;
        Ok(Self { input, tables: tables.collect(), output, batch: Batch::default(), used: 0 })
    }

    fn lock(&self, cx: &mut Context, heaps: &[Arc<dyn am::Table>], row: usize) -> Result<Fate> {
        let mut renewed = None;
        for (table, heap) in self.tables.iter().zip(heaps) {
            let (statement, ctids) = (cx.statement(), table.found.ctids(&self.batch)?);
            if ctids.is_null(row) {
                continue;
            }
            let tid = tid_at(ctids, row);
            let member =
                table.family.as_ref().map(|family| table.found.in_member(family, &self.batch, row)).transpose()?;
            let member_heap = member.as_ref().map(|member| statement.relations.table(&member.table)).transpose()?;
            let (found, heap) = (member.as_ref().unwrap_or(&table.found), member_heap.as_ref().unwrap_or(heap));
            let wait = if table.wait == LockWait::Wait { WaitPolicy::Wait } else { WaitPolicy::GiveUp };
            let outcome = match statement.repeatable_read {
                true => heap.lock(statement.transaction(), tid, table.mode, wait)?.map(|()| tid),
                false => heap.lock_newest(statement.transaction(), tid, table.mode, wait)?,
            };
            match outcome {
                Outcome::Done(newest) if newest == tid => {}
                Outcome::Done(newest) => {
                    let renewed = renewed.get_or_insert_with(|| self.batch.slice(row..row + 1));
                    found.read_into(renewed, &**heap, &[newest])?;
                }
                Outcome::Busy if table.wait == LockWait::NoWait => {
                    bail!(LOCK_NOT_AVAILABLE, "could not obtain lock on row in relation \"{}\"", found.table.name)
                }
                Outcome::Moved => return Err(moved_away()),
                Outcome::Superseded(_) | Outcome::Deleted if statement.repeatable_read => {
                    return Err(serialization_failure("update"));
                }
                _ => return Ok(Fate::Skipped),
            }
        }
        let Some(renewed) = renewed else { return Ok(Fate::AsFound) };
        for table in &self.tables {
            if !table.found.still_matches(cx, &renewed)? {
                return Ok(Fate::Skipped);
            }
        }
        Ok(Fate::Renewed(renewed))
    }
}

impl Operator for RowLocker {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.batch, self.used) = (Batch::default(), 0);
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let heaps = self.tables.iter().map(|table| cx.statement().relations.table(&table.found.table));
        let heaps = heaps.collect::<Result<smallvec::SmallVec<[_; 2]>>>()?;
        let mut locked = RowBuffer::default();
        while locked.len() == 0 {
            runtime::check_interrupt()?;
            if self.used == self.batch.len {
                let Some(batch) = self.input.next(cx, wanted)? else { return Ok(None) };
                (self.batch, self.used) = (batch, 0);
            }
            let returned = self.batch.project(&self.output);
            while self.used < self.batch.len && locked.len() < wanted.max(1) {
                match self.lock(cx, &heaps, self.used)? {
                    Fate::Skipped => {}
                    Fate::AsFound => locked.append_range(&returned, self.used..self.used + 1),
                    Fate::Renewed(row) => locked.append(&row.project(&self.output)),
                }
                self.used += 1;
            }
        }
        Ok(Some(locked.take()))
    }

    fn close(&mut self) {
        (self.batch, self.used) = (Batch::default(), 0);
        self.input.close();
    }
}
