//! ORDER BY.

mod changes;
mod merger;
mod ordering;
mod sorter;
mod top;

use std::sync::Arc;

use expr::{Expr, Needs, Program};
use planner::plan::{Plan, SortKey};
use types::{Batch, Result};

pub(crate) use changes::KeyChanges;
pub(crate) use merger::Merger;
pub(crate) use ordering::Ordering;
pub(crate) use sorter::Sorter;

use crate::Context;
use crate::build::{Builder, positions};
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::parallel::{Part, for_each_part};
use crate::profile::Probe;

/// Beyond this many first rows, keeping only those saves too little.
const MOST_TOP_ROWS: usize = 1 << 16;

struct Sort {
    input: BoxedOperator,
    ordering: Arc<Ordering>,
    limit: Option<Program>,
    probe: Probe,
    sorted: Option<Merger>,
}

pub(crate) fn build(
    builder: &mut Builder<'_>,
    input: &Plan,
    keys: &[SortKey],
    limit: Option<&Expr>,
    probe: &Probe,
) -> Result<BoxedOperator> {
    let columns: Vec<_> = keys.iter().map(|key| key.column).collect();
    let placed = positions(&columns, &input.output)?.into_iter().zip(keys);
    Ok(Box::new(Sort {
        ordering: Arc::new(Ordering(
            placed.map(|(position, key)| (position, builder.query.type_of(key.column), key.order)).collect(),
        )),
        input: builder.build(input)?,
        limit: limit.map(|limit| Program::compile(limit, &[])),
        probe: probe.clone(),
        sorted: None,
    }))
}

impl Sort {
    fn sort(&mut self, cx: &mut Context) -> Result<Merger> {
        let limit = self.limit.as_ref().map(|limit| limit.evaluate_once(cx)).transpose()?;
        let limit = limit.and_then(|limit| usize::try_from(limit.as_i64()?).ok());
        let limit = limit.filter(|limit| (1..=MOST_TOP_ROWS).contains(limit) && !self.ordering.0.is_empty());
        let ordering = &self.ordering;
        let sorters = for_each_part(&mut *self.input, cx, &Needs::default(), |mut part: Part<'_>| {
            let mut sorter = Sorter::new(ordering.clone(), part.cx.budget().limit() / part.count);
            if let Some(limit) = limit {
                sorter.push(&top::first_rows(&mut part, ordering, limit)?)?;
            }
            while let Some(batch) = part.next()? {
                sorter.push(&batch)?;
            }
            sorter.end_run()?;
            Ok(sorter)
        })?;
        self.probe.record_memory(sorters.iter().map(Sorter::memory).sum());
        self.probe.record(|node| {
            node.spilled_bytes += sorters.iter().map(Sorter::spilled_bytes).sum::<u64>();
            node.top_n = limit.is_some();
        });
        Merger::new(sorters, cx.workers())
    }
}

impl Operator for Sort {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.sorted = None;
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        match &mut self.sorted {
            Some(sorted) => sorted.next(),
            None => self.sort(cx).and_then(|sorted| self.sorted.insert(sorted).next()),
        }
    }

    fn close(&mut self) {
        self.sorted = None;
        self.input.close();
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if self.limit.is_none() {
            self.input.narrow(column, filter);
        }
    }
}
