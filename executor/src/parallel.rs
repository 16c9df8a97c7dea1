//! Running one operator tree on several cores.
//!
//! There are no parallel plans. An operator that needs all of its input, in any order, asks the input to split, and
//! the request travels down to a scan, which agrees if enough pages remain.

use std::collections::VecDeque;

use expr::Needs;
use planner::plan::{Node, Plan};
use types::{BATCH_ROWS, Batch, Result};

use crate::Context;
use crate::operator::{BoxedOperator, Operator};

/// One worker's part of an input.
pub(crate) struct Part<'a> {
    pub input: &'a mut dyn Operator,
    pub cx: &'a mut Context,
    /// How many parts there are.
    pub count: usize,
}

impl Part<'_> {
    pub fn next(&mut self) -> Result<Option<Batch>> {
        runtime::check_interrupt()?;
        self.input.next(self.cx, BATCH_ROWS)
    }
}

/// Runs `work`, which must drain its part, once for each part of `input`. `needs` are those of the programs in `work`.
pub(crate) fn for_each_part<R: Send>(
    input: &mut dyn Operator,
    cx: &mut Context,
    needs: &Needs,
    work: impl Fn(Part<'_>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let workers = cx.workers();
    let parts = if workers > 1 && cx.prepare_workers(needs) { input.split(cx, workers)? } else { None };
    let Some(parts) = parts else { return Ok(vec![work(Part { input, cx, count: 1 })?]) };
    let count = parts.len();
    let tasks = parts.into_iter().map(|part| (part, cx.for_worker())).collect();
    runtime::parallel(tasks, |(mut input, mut cx)| work(Part { input: &mut *input, cx: &mut cx, count }))
}

/// Lets a query's last, streaming operators use all cores too. The parts run in rounds, so a slow reader holds them up.
pub(crate) struct Gather {
    input: BoxedOperator,
    /// `None` until the first row is asked for, and empty if the input stayed whole.
    parts: Option<Vec<(BoxedOperator, Context)>>,
    is_split: bool,
    ready: VecDeque<Batch>,
}

const BATCHES_PER_ROUND: usize = 16;

impl Gather {
    /// A plain scan is left alone: sending its rows costs more than reading them, and users like their order kept.
    pub fn if_useful(input: BoxedOperator, plan: &Plan) -> BoxedOperator {
        let drops_rows = |plan: &Plan| match &plan.node {
            Node::Scan(scan) => !scan.pushed.is_empty() || !scan.filter.is_empty(),
            node => matches!(node, Node::Filter { .. } | Node::Join(_) | Node::Aggregate(_)),
        };
        if !plan.nodes().any(drops_rows) {
            return input;
        }
        Box::new(Self { input, parts: None, is_split: false, ready: VecDeque::new() })
    }

    fn run_round(&mut self) -> Result<()> {
        let parts = self.parts.get_or_insert_default();
        let rounds = runtime::parallel(std::mem::take(parts), |(mut input, mut cx)| {
            let mut batches = Vec::new();
            while batches.len() < BATCHES_PER_ROUND {
                match (Part { input: &mut *input, cx: &mut cx, count: 1 }).next()? {
                    Some(batch) => batches.push(batch),
                    None => return Ok((batches, None)),
                }
            }
            Ok((batches, Some((input, cx))))
        })?;
        for (batches, unfinished) in rounds {
            self.ready.extend(batches);
            parts.extend(unfinished);
        }
        Ok(())
    }
}

impl Operator for Gather {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.parts, self.is_split) = (None, false);
        self.ready.clear();
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        if self.parts.is_none() {
            let workers = cx.workers();
            let parts = if workers > 1 && wanted >= BATCH_ROWS { self.input.split(cx, workers)? } else { None };
            self.is_split = parts.is_some();
            self.parts = Some(parts.into_iter().flatten().map(|part| (part, cx.for_worker())).collect());
        }
        if !self.is_split {
            return self.input.next(cx, wanted);
        }
        if self.ready.is_empty() {
            self.run_round()?;
        }
        Ok(self.ready.pop_front())
    }

    fn close(&mut self) {
        self.parts = None;
        self.ready.clear();
        self.input.close();
    }
}
