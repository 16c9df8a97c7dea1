//! Window functions.
//!
//! The input comes sorted. Whole partitions are collected, many at a time if they are small, and each function is
//! computed for all their rows at once.

mod aggregate;
mod frame;
mod functions;

use std::ops::Range;

use ::functions::{Body, FunctionRef};
use expr::{Predicate, Program};
use planner::plan;
use types::{BATCH_ROWS, Batch, Result, Type, Vector};

use self::frame::FrameSpec;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::operator::{BoxedOperator, Operator};
use crate::profile::Probe;
use crate::rows::RowBuffer;
use crate::sort::KeyChanges;
use crate::surplus::Surplus;
use crate::{Budget, Context};

struct Window {
    input: BoxedOperator,
    partitions: KeyChanges,
    peers: KeyChanges,
    calls: Vec<WindowCall>,
    probe: Probe,
    rows: RowBuffer,
    /// For each row in `rows`, whether it starts a partition, and a group of peers.
    starts: Vec<(bool, bool)>,
    budget: Budget,
    ready: Surplus,
}

struct WindowCall {
    function: FunctionRef,
    args: Vec<Program>,
    filter: Predicate,
    frame: FrameSpec,
    returns: Type,
}

/// Consecutive rows, divided into runs.
struct Runs {
    /// Where each run starts, and then where the last one ends.
    starts: Vec<usize>,
    /// Each row's run.
    of_row: Vec<u32>,
}

impl Runs {
    fn new(is_start: impl Iterator<Item = bool>) -> Self {
        let mut runs = Self { starts: Vec::new(), of_row: Vec::new() };
        for (row, is_start) in is_start.enumerate() {
            runs.starts.extend(is_start.then_some(row));
            runs.of_row.push(runs.starts.len() as u32 - 1);
        }
        runs.starts.push(runs.of_row.len());
        runs
    }

    fn around(&self, row: usize) -> Range<usize> {
        let run = self.of_row[row] as usize;
        self.starts[run]..self.starts[run + 1]
    }
}

/// Some whole partitions.
struct Chunk {
    rows: Batch,
    partitions: Runs,
    peers: Runs,
}

pub(crate) fn build(builder: &mut Builder<'_>, node: &plan::Window, probe: &Probe) -> Result<BoxedOperator> {
    let layout = &node.input.output;
    let order: Vec<_> = node.order.iter().map(|key| key.column).collect();
    let call = |call: &plan::WindowCall| WindowCall {
        function: call.function,
        args: compile_all(&call.args, layout),
        filter: Predicate::compile(&call.filter, layout),
        frame: FrameSpec::new(&call.frame, node.order.first().map(|key| key.order).unwrap_or_default(), layout),
        returns: builder.query.type_of(call.column),
    };
    Ok(Box::new(Window {
        calls: node.calls.iter().map(call).collect(),
        partitions: KeyChanges::new(builder, &node.partition, layout)?,
        peers: KeyChanges::new(builder, &order, layout)?,
        input: builder.build(&node.input)?,
        probe: probe.clone(),
        rows: RowBuffer::default(),
        starts: Vec::new(),
        budget: Budget::default(),
        ready: Surplus::default(),
    }))
}

impl Window {
    fn next_chunk(&mut self, cx: &mut Context) -> Result<Option<Chunk>> {
        let end = loop {
            runtime::check_interrupt()?;
            let Some(batch) = self.input.next(cx, BATCH_ROWS)? else { break self.rows.len() };
            let (before, partitions) = (self.rows.len(), self.partitions.of(&batch));
            self.starts.extend(
                partitions.iter().zip(self.peers.of(&batch)).map(|(&partition, peer)| (partition, partition || peer)),
            );
            self.rows.append(&batch);
            self.budget.require(self.rows.memory() + 48 * self.rows.len())?;
            if let Some(last) = partitions.iter().rposition(|&starts| starts).filter(|last| before + last > 0) {
                break before + last;
            }
        };
        self.probe.record_memory(self.rows.memory());
        let (all, rest) = (self.rows.take(), self.starts.split_off(end));
        let starts = std::mem::replace(&mut self.starts, rest);
        self.rows.append_range(&all, end..all.len);
        let (partitions, peers) = (starts.iter().map(|starts| starts.0), starts.iter().map(|starts| starts.1));
        Ok((end > 0).then(|| Chunk {
            rows: all.slice(0..end),
            partitions: Runs::new(partitions),
            peers: Runs::new(peers),
        }))
    }
}

impl WindowCall {
    fn compute(&self, chunk: &Chunk, cx: &mut Context) -> Result<Vector> {
        runtime::check_interrupt()?;
        match self.function.body {
            Body::Window(function) => {
                functions::compute(function, self, &evaluate_all(&self.args, &chunk.rows, cx)?, chunk, cx)
            }
            _ => aggregate::compute(self, chunk, cx),
        }
    }
}

impl Operator for Window {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.rows, self.starts, self.ready) = Default::default();
        self.partitions.reset();
        self.peers.reset();
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        if self.ready.is_empty()
            && let Some(chunk) = self.next_chunk(cx)?
        {
            let mut batch = chunk.rows.clone();
            for call in &self.calls {
                batch.columns.push(call.compute(&chunk, cx)?.into());
            }
            self.ready.put(batch);
        }
        Ok(self.ready.take(BATCH_ROWS))
    }

    fn close(&mut self) {
        (self.rows, self.starts, self.ready, self.budget) = Default::default();
        self.input.close();
    }
}
