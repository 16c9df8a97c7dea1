//! Window functions.
//!
//! The input comes sorted. Whole partitions are collected, many at a time if they are small, and each function is
//! computed for all their rows at once. Each core takes one such chunk.

mod aggregate;
mod frame;
mod functions;

use std::collections::VecDeque;
use std::ops::Range;

use ::functions::{Body, FunctionRef};
use expr::{Needs, Predicate, Program};
use planner::plan;
use types::{BATCH_ROWS, Batch, Result, Type, Vector};

use self::frame::FrameSpec;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::operator::{BoxedOperator, Operator};
use crate::profile::Probe;
use crate::rows::RowBuffer;
use crate::sort::KeyChanges;
use crate::{Budget, Context};

/// A chunk of this many rows is worth sending to another core, and still fits its cache.
const CHUNK_ROWS: usize = 16 << 10;
const CHUNKS_FOR_EACH_WORKER: usize = 4;
/// What computing takes for each row, beside the row itself.
const ROW_OVERHEAD: usize = 48;

struct Window {
    input: BoxedOperator,
    spec: Spec,
    probe: Probe,
    /// The first rows of the next chunk.
    rest: Option<Batch>,
    budget: Budget,
    ready: VecDeque<Batch>,
}

struct Spec {
    partitions: KeyChanges,
    peers: KeyChanges,
    calls: Vec<WindowCall>,
    needs: Needs,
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
    starts: Vec<u32>,
    /// Each row's run.
    of_row: Vec<u32>,
}

impl Runs {
    fn new(is_start: &[bool]) -> Self {
        let mut starts = types::positions_of(is_start, true);
        starts.push(is_start.len() as u32);
        let mut run = u32::MAX;
        let of_row = is_start.iter().map(|&is_start| {
            run = run.wrapping_add(is_start.into());
            run
        });
        Self { starts, of_row: of_row.collect() }
    }

    #[inline]
    fn around(&self, row: usize) -> Range<usize> {
        let run = self.of_row[row] as usize;
        self.starts[run] as usize..self.starts[run + 1] as usize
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
    let calls: Vec<_> = node.calls.iter().map(call).collect();
    let programs =
        calls.iter().flat_map(|call| call.args.iter().chain(&call.filter.conditions).chain(call.frame.programs()));
    let spec = Spec {
        partitions: KeyChanges::new(builder, &node.partition, layout)?,
        peers: KeyChanges::new(builder, &order, layout)?,
        needs: Needs::of(programs),
        calls,
    };
    let (input, probe) = (builder.build(&node.input)?, probe.clone());
    Ok(Box::new(Window { input, spec, probe, rest: None, budget: Budget::default(), ready: VecDeque::new() }))
}

impl Window {
    /// Whole partitions, of at least `rows` rows if there are so many. `memory` grows by what they take.
    fn next_chunk(&mut self, rows: usize, memory: &mut usize, cx: &mut Context) -> Result<Vec<Batch>> {
        let (mut batches, mut count, mut partitions) = (Vec::<Batch>::new(), 0, self.spec.partitions.clone());
        loop {
            runtime::check_interrupt()?;
            let batch = self.rest.take().map_or_else(|| self.input.next(cx, BATCH_ROWS), |rest| Ok(Some(rest)))?;
            let Some(batch) = batch else { return Ok(batches) };
            *memory += batch.memory() + ROW_OVERHEAD * batch.len;
            self.budget.require(*memory)?;
            count += batch.len;
            if count > rows {
                let starts = match batches.last() {
                    Some(last) => {
                        partitions.of(&last.slice(last.len - 1..last.len));
                        partitions.of(&batch)
                    }
                    None => [&[false], &partitions.of(&batch)[1..]].concat(),
                };
                if let Some(end) = starts.iter().rposition(|&starts| starts) {
                    batches.extend((end > 0).then(|| batch.slice(0..end)));
                    self.rest = Some(batch.slice(end..batch.len));
                    return Ok(batches);
                }
            }
            batches.push(batch);
        }
    }

    fn run_round(&mut self, wanted: usize, cx: &mut Context) -> Result<()> {
        let is_shared = wanted >= BATCH_ROWS && cx.workers() > 1 && cx.prepare_workers(&self.spec.needs);
        let (count, rows) = if is_shared { (cx.workers() * CHUNKS_FOR_EACH_WORKER, CHUNK_ROWS) } else { (1, 0) };
        let (mut chunks, mut memory) = (Vec::new(), 0);
        while chunks.len() < count && (chunks.len() < cx.workers() || memory < cx.budget().limit()) {
            match self.next_chunk(rows, &mut memory, cx)? {
                batches if batches.is_empty() => break,
                batches => chunks.push(batches),
            }
        }
        self.probe.record_memory(memory);
        let results = if chunks.len() > 1 {
            let tasks = chunks.into_iter().map(|chunk| (chunk, cx.for_worker())).collect();
            runtime::parallel(tasks, |(chunk, mut cx)| self.spec.compute(chunk, &mut cx))
        } else {
            chunks.into_iter().map(|chunk| self.spec.compute(chunk, cx)).collect()
        };
        self.ready.extend(results?.into_iter().flatten());
        Ok(())
    }
}

impl Spec {
    /// The same batches, with a column for each call.
    fn compute(&self, mut batches: Vec<Batch>, cx: &mut Context) -> Result<Vec<Batch>> {
        let (mut partitions, mut peers) = (self.partitions.clone(), self.peers.clone());
        let (mut rows, mut starts_partition, mut starts_peers) = (RowBuffer::default(), Vec::new(), Vec::new());
        for batch in &batches {
            runtime::check_interrupt()?;
            rows.append(batch);
            starts_partition.extend(partitions.of(batch));
            starts_peers.extend(peers.of(batch));
        }
        starts_peers.iter_mut().zip(&starts_partition).for_each(|(peers, partition)| *peers |= partition);
        let chunk =
            Chunk { rows: rows.take(), partitions: Runs::new(&starts_partition), peers: Runs::new(&starts_peers) };
        for call in &self.calls {
            let (results, mut start) = (call.compute(&chunk, cx)?, 0);
            for batch in &mut batches {
                batch.columns.push(results.slice(start..start + batch.len).into());
                start += batch.len;
            }
        }
        Ok(batches)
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
        (self.rest, self.ready) = Default::default();
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        if self.ready.is_empty() {
            self.run_round(wanted, cx)?;
        }
        Ok(self.ready.pop_front())
    }

    fn close(&mut self) {
        (self.rest, self.ready, self.budget) = Default::default();
        self.input.close();
    }
}
