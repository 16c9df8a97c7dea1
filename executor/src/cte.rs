//! Common table expressions, plain and recursive.

use expr::ColumnId;
use hashbrown::HashMap;
use planner::plan::{CteId, Node, Plan};
use types::{BATCH_ROWS, Batch, Error, Result};

use crate::build::Builder;
use crate::hash::{KeyLayout, KeyTable};
use crate::operator::{BoxedOperator, Operator};
use crate::spool::StoredRows;
use crate::{Budget, Context, Spool};

/// The rows of each definition and working table, as far as they have been produced.
#[derive(Default)]
pub(crate) struct Ctes {
    slots: HashMap<CteId, Slot>,
    /// The definitions that change tables, in order.
    changing: Vec<CteId>,
    /// Grows whenever some rows are replaced, which outdates the results of subqueries that read them.
    pub generation: u64,
}

#[derive(Default)]
struct Slot {
    /// Absent for a working table, and while it runs.
    definition: Option<BoxedOperator>,
    rows: Spool,
    is_complete: bool,
    /// When its rows were last replaced.
    generation: u64,
}

impl Ctes {
    fn slot(&mut self, id: CteId) -> Result<&mut Slot> {
        self.slots.get_mut(&id).ok_or_else(|| Error::internal("a WITH query is read outside its scope"))
    }

    fn replace_rows(&mut self, id: CteId, rows: Spool) -> Result<()> {
        self.generation += 1;
        let generation = self.generation;
        let slot = self.slot(id)?;
        (slot.rows, slot.is_complete, slot.generation) = (rows, false, generation);
        Ok(())
    }

    pub fn generation_of(&self, id: CteId) -> u64 {
        self.slots.get(&id).map_or(0, |slot| slot.generation)
    }

    /// Runs the definition, which may itself read others. What it changes does not count for the command tag.
    fn with_definition<T>(
        cx: &mut Context,
        id: CteId,
        run: impl FnOnce(&mut dyn Operator, &mut Context) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(mut definition) = cx.ctes.slot(id)?.definition.take() else { return Ok(None) };
        let rows_changed = cx.rows_changed;
        let result = run(&mut *definition, cx);
        cx.rows_changed = rows_changed;
        cx.ctes.slot(id)?.definition = Some(definition);
        result.map(Some)
    }

    /// Adds more rows to those that are kept, and returns them.
    fn produce(cx: &mut Context, id: CteId, wanted: usize) -> Result<Option<Batch>> {
        if cx.ctes.slot(id)?.is_complete {
            return Ok(None);
        }
        runtime::check_interrupt()?;
        let batch = Self::with_definition(cx, id, |definition, cx| definition.next(cx, wanted))?.flatten();
        let slot = cx.ctes.slot(id)?;
        slot.is_complete = batch.is_none();
        batch.iter().try_for_each(|batch| slot.rows.push(batch.clone()))?;
        Ok(batch)
    }

    pub fn complete_changes(cx: &mut Context) -> Result<()> {
        for id in cx.ctes.changing.clone() {
            while Self::produce(cx, id, BATCH_ROWS)?.is_some() {}
        }
        Ok(())
    }

    pub fn close(&mut self) {
        for slot in self.slots.values_mut() {
            (slot.rows, slot.is_complete) = (Spool::default(), true);
            slot.definition.iter_mut().for_each(|definition| definition.close());
        }
    }
}

struct With {
    id: CteId,
    input: BoxedOperator,
}

pub(crate) fn build_with(
    builder: &mut Builder<'_>,
    id: CteId,
    definition: &Plan,
    input: &Plan,
) -> Result<BoxedOperator> {
    let slot = Slot { definition: Some(builder.build(definition)?), is_complete: true, ..Slot::default() };
    builder.ctes.slots.insert(id, slot);
    if definition.nodes().any(|plan| matches!(plan.node, Node::Modify(_))) {
        builder.ctes.changing.push(id);
    }
    Ok(Box::new(With { id, input: builder.build(input)? }))
}

impl Operator for With {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        let rows = Spool::new(cx.budget());
        cx.ctes.replace_rows(self.id, rows)?;
        Ctes::with_definition(cx, self.id, |definition, cx| definition.open(cx))?;
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        self.input.next(cx, wanted)
    }

    fn close(&mut self) {
        self.input.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        self.input.split(cx, parts)
    }
}

struct CteScan {
    id: CteId,
    next_row: u64,
}

pub(crate) fn build_scan(id: CteId) -> BoxedOperator {
    Box::new(CteScan { id, next_row: 0 })
}

impl Operator for CteScan {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.next_row = 0;
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let batch = match cx.ctes.slot(self.id)?.rows.batch_at(self.next_row)? {
            Some((batch, first)) if first == self.next_row => Some(batch),
            Some((batch, first)) => Some(batch.slice((self.next_row - first) as usize..batch.len)),
            None => Ctes::produce(cx, self.id, wanted)?,
        };
        self.next_row += batch.as_ref().map_or(0, |batch| batch.len as u64);
        Ok(batch)
    }

    fn close(&mut self) {}

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        const LEAST_ROWS: u64 = 1 << 16;
        let slot = cx.ctes.slot(self.id)?;
        if !slot.is_complete || self.next_row > 0 || slot.rows.rows() < LEAST_ROWS {
            return Ok(None);
        }
        let rows = StoredRows::new(slot.rows.stored().collect());
        self.next_row = slot.rows.rows();
        Ok(Some((0..parts).map(|_| Box::new(rows.clone()) as BoxedOperator).collect()))
    }
}

struct Recursion {
    id: CteId,
    seed: BoxedOperator,
    step: BoxedOperator,
    /// For UNION without ALL.
    distinct: Option<KeyLayout>,
    seen: Option<(KeyTable, Budget)>,
    /// What this round has returned, which the next one reads.
    returned: Spool,
    in_seed: bool,
}

pub(crate) fn build_recursion(
    builder: &mut Builder<'_>,
    id: CteId,
    seed: &Plan,
    step: &Plan,
    all: bool,
    columns: &[ColumnId],
) -> Result<BoxedOperator> {
    builder.ctes.slots.entry(id).or_default();
    let distinct = (!all).then(|| KeyLayout::new(&builder.types(columns), true));
    let (seed, step) = (builder.build(seed)?, builder.build(step)?);
    Ok(Box::new(Recursion { id, seed, step, distinct, seen: None, returned: Spool::default(), in_seed: true }))
}

impl Operator for Recursion {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.seen = self.distinct.as_ref().map(|layout| (KeyTable::new(layout.width()), cx.budget()));
        (self.returned, self.in_seed) = (Spool::new(cx.budget()), true);
        self.seed.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        loop {
            runtime::check_interrupt()?;
            let input = if self.in_seed { &mut self.seed } else { &mut self.step };
            let Some(mut batch) = input.next(cx, wanted)? else {
                if self.returned.rows() == 0 {
                    return Ok(None);
                }
                let working_table = std::mem::replace(&mut self.returned, Spool::new(cx.budget()));
                cx.ctes.replace_rows(self.id, working_table)?;
                self.in_seed = false;
                self.step.open(cx)?;
                continue;
            };
            if let (Some(layout), Some((seen, budget))) = (&self.distinct, &mut self.seen) {
                batch = batch.gather(&seen.insert(&layout.pack(&batch.columns, batch.len)).1);
                budget.require(seen.memory())?;
            }
            if batch.len > 0 {
                self.returned.push(batch.clone())?;
                return Ok(Some(batch));
            }
        }
    }

    fn close(&mut self) {
        (self.seen, self.returned) = (None, Spool::default());
        self.seed.close();
        self.step.close();
    }
}
