//! INTERSECT and EXCEPT.

use expr::ColumnId;
use planner::plan::Plan;
use types::{Batch, NO_ROW, Result};

use crate::build::Builder;
use crate::hash::{KeyLayout, KeyTable};
use crate::operator::{BoxedOperator, Operator};
use crate::profile::Probe;
use crate::{Budget, Context};

/// Counts the right side's rows by value, and then decides on each left row as it comes.
struct SetOp {
    left: BoxedOperator,
    right: BoxedOperator,
    except: bool,
    all: bool,
    layout: KeyLayout,
    probe: Probe,
    counted: Option<Counted>,
}

struct Counted {
    table: KeyTable,
    counts: Vec<u64>,
    budget: Budget,
}

pub(crate) fn build(
    builder: &mut Builder<'_>,
    [left, right]: [&Plan; 2],
    except: bool,
    all: bool,
    columns: &[ColumnId],
    probe: &Probe,
) -> Result<BoxedOperator> {
    let layout = KeyLayout::new(&builder.types(columns), true);
    let (left, right) = (builder.build(left)?, builder.build(right)?);
    Ok(Box::new(SetOp { left, right, except, all, layout, probe: probe.clone(), counted: None }))
}

impl Counted {
    fn insert(&mut self, layout: &KeyLayout, batch: &Batch) -> Result<(Vec<u32>, Vec<u32>)> {
        runtime::check_interrupt()?;
        let inserted = self.table.insert(&layout.pack(&batch.columns, batch.len));
        self.budget.require(self.table.memory() + 8 * self.counts.len())?;
        Ok(inserted)
    }
}

impl Operator for SetOp {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.counted = None;
        self.left.open(cx)?;
        self.right.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        if self.counted.is_none() {
            let mut counted =
                Counted { table: KeyTable::new(self.layout.width()), counts: Vec::new(), budget: cx.budget() };
            while let Some(batch) = self.right.next(cx, types::BATCH_ROWS)? {
                let (numbers, _) = counted.insert(&self.layout, &batch)?;
                counted.counts.resize(counted.table.len(), 0);
                numbers.into_iter().for_each(|number| counted.counts[number as usize] += 1);
            }
            self.probe.record_memory(counted.table.memory());
            self.counted = Some(counted);
        }
        let counted = self.counted.as_mut().expect("just made");
        while let Some(batch) = self.left.next(cx, wanted)? {
            let kept = if self.except && !self.all {
                counted.insert(&self.layout, &batch)?.1
            } else {
                runtime::check_interrupt()?;
                let numbers = counted.table.find(&self.layout.pack(&batch.columns, batch.len));
                let mut uses_a_match = |number: u32| {
                    let count = counted.counts.get_mut(number as usize).filter(|count| number != NO_ROW && **count > 0);
                    count.map(|count| *count = if self.all { *count - 1 } else { 0 }).is_some()
                };
                (0..)
                    .zip(numbers)
                    .filter(|&(_, number)| uses_a_match(number) != self.except)
                    .map(|(row, _)| row)
                    .collect()
            };
            if !kept.is_empty() {
                return Ok(Some(batch.gather(&kept)));
            }
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.counted = None;
        self.left.close();
        self.right.close();
    }
}
