//! Window functions.
//!
//! The input comes sorted. Whole partitions are collected, many at a time if they are small, and each function is
//! computed for all their rows at once. Each core takes one such chunk. If every function looks only backward, as
//! ranks and running totals do, a large partition is cut too, and each of its chunks goes on from the one before.

mod aggregate;
mod frame;
mod functions;

use std::collections::VecDeque;
use std::ops::Range;

use ::functions::{Accumulator, Body, FunctionRef, Volatility, WindowFunction};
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
    /// If those rows are in the middle of a partition.
    progress: Option<Progress>,
    budget: Budget,
    ready: VecDeque<Batch>,
}

struct Spec {
    partitions: KeyChanges,
    peers: KeyChanges,
    calls: Vec<WindowCall>,
    needs: Needs,
    cut: Cut,
}

/// What a chunk must hold whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Rows,
    Peers,
    Partitions,
}

/// What the earlier chunks held of a partition.
#[derive(Default)]
struct Progress {
    rows: usize,
    peer_groups: usize,
    /// For each call, if it is an aggregate.
    states: Vec<Option<Box<dyn Accumulator>>>,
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
    fn new(is_start: &[bool]) -> Result<Self> {
        runtime::check_interrupt()?;
        let mut starts = types::positions_of(is_start, true);
        starts.push(is_start.len() as u32);
        let mut run = u32::MAX;
        let of_row = is_start.iter().map(|&is_start| {
            run = run.wrapping_add(is_start.into());
            run
        });
        Ok(Self { starts, of_row: of_row.collect() })
    }

    #[inline]
    fn around(&self, row: usize) -> Range<usize> {
        let run = self.of_row[row] as usize;
        self.starts[run] as usize..self.starts[run + 1] as usize
    }
}

/// Some whole partitions, but for the first's earlier rows and the last's later ones.
struct Chunk {
    rows: Batch,
    partitions: Runs,
    peers: Runs,
    earlier_rows: usize,
    earlier_peer_groups: usize,
}

pub(crate) fn build(builder: &mut Builder<'_>, node: &plan::Window, probe: &Probe) -> Result<BoxedOperator> {
    let layout = &node.input.output;
    let order: Vec<_> = node.order.iter().map(|key| key.column).collect();
    let call = |call: &plan::WindowCall| WindowCall {
        function: if can_retract(call) { call.function.for_moving_frame() } else { call.function },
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
        cut: calls.iter().map(WindowCall::cut).max().unwrap_or(Cut::Rows),
        calls,
    };
    let (input, probe) = (builder.build(&node.input)?, probe.clone());
    Ok(Box::new(Window {
        input,
        spec,
        probe,
        rest: None,
        progress: None,
        budget: Budget::default(),
        ready: VecDeque::new(),
    }))
}

/// Whether rows leave the call's frame, and have the same values then as when they came.
fn can_retract(call: &plan::WindowCall) -> bool {
    let is_steady = |expr: &expr::Expr| expr.volatility() < Volatility::Volatile && !expr.has_subquery();
    call.frame.start != plan::FrameBound::Unbounded && call.args.iter().chain(&call.filter).all(is_steady)
}

impl Window {
    /// At least `rows` rows if there are so many, and whether their last partition goes on. `memory` grows by them.
    fn next_chunk(&mut self, rows: usize, memory: &mut usize, cx: &mut Context) -> Result<(Vec<Batch>, bool)> {
        let (mut batches, mut count) = (Vec::<Batch>::new(), 0);
        loop {
            runtime::check_interrupt()?;
            let batch = self.rest.take().map_or_else(|| self.input.next(cx, BATCH_ROWS), |rest| Ok(Some(rest)))?;
            let Some(batch) = batch else { return Ok((batches, false)) };
            *memory += 2 * batch.memory() + ROW_OVERHEAD * batch.len;
            self.budget.require(*memory)?;
            count += batch.len;
            if count > rows
                && let Some((end, goes_on)) = self.spec.find_cut(batches.last(), &batch, count > 2 * rows)
            {
                batches.extend((end > 0).then(|| batch.slice(0..end)));
                self.rest = Some(batch.slice(end..batch.len));
                return Ok((batches, goes_on));
            }
            batches.push(batch);
        }
    }

    fn run_round(&mut self, wanted: usize, cx: &mut Context) -> Result<()> {
        let is_shared = wanted >= BATCH_ROWS && cx.workers() > 1 && cx.prepare_workers(&self.spec.needs);
        let (count, rows) =
            if is_shared { (cx.workers() * CHUNKS_FOR_EACH_WORKER, self.spec.chunk_rows()) } else { (1, 0) };
        let (mut chunks, mut memory, mut goes_on) = (Vec::new(), 0, false);
        while !goes_on && chunks.len() < count && (chunks.len() < cx.workers() || memory < cx.budget().limit()) {
            let batches;
            (batches, goes_on) = self.next_chunk(rows, &mut memory, cx)?;
            if batches.is_empty() {
                break;
            }
            chunks.push((batches, self.progress.take().unwrap_or_default()));
        }
        self.probe.record_memory(memory);
        let results = if chunks.len() > 1 {
            let tasks = chunks.into_iter().map(|chunk| (chunk, cx.for_worker())).collect();
            runtime::parallel(tasks, |((batches, progress), mut cx)| self.spec.compute(batches, progress, &mut cx))
        } else {
            chunks.into_iter().map(|(batches, progress)| self.spec.compute(batches, progress, cx)).collect()
        };
        for (batches, progress) in results? {
            self.ready.extend(batches);
            self.progress = goes_on.then_some(progress);
        }
        Ok(())
    }
}

impl Spec {
    /// An aggregate such as `string_agg` may give far more for each row than the row holds.
    fn chunk_rows(&self) -> usize {
        let collects = |call: &WindowCall| {
            matches!(call.function.body, Body::Aggregate { .. })
                && call.returns.physical() == types::Physical::Bytes
                && !call.returns.is(Type::NUMERIC)
        };
        if self.calls.iter().any(collects) { CHUNK_ROWS / 16 } else { CHUNK_ROWS }
    }

    /// The last row of `batch` that may start a chunk, and whether it is in the middle of a partition.
    fn find_cut(&self, before: Option<&Batch>, batch: &Batch, is_urgent: bool) -> Option<(usize, bool)> {
        let first = usize::from(before.is_none());
        let last_change = |keys: &KeyChanges| {
            let mut keys = keys.clone();
            before.into_iter().for_each(|before| drop(keys.of(&before.slice(before.len - 1..before.len))));
            keys.of(batch).iter().rposition(|&changes| changes).filter(|&row| row >= first)
        };
        let within = || match self.cut {
            Cut::Rows if is_urgent => Some(batch.len - 1).filter(|&row| row >= first),
            Cut::Peers if is_urgent => last_change(&self.peers),
            _ => None,
        };
        last_change(&self.partitions).map(|row| (row, false)).or_else(|| Some((within()?, true)))
    }

    /// The same batches, with a column for each call.
    fn compute(
        &self,
        mut batches: Vec<Batch>,
        mut progress: Progress,
        cx: &mut Context,
    ) -> Result<(Vec<Batch>, Progress)> {
        let (mut partitions, mut peers) = (self.partitions.clone(), self.peers.clone());
        let (mut rows, mut starts_partition, mut starts_peers) = (RowBuffer::default(), Vec::new(), Vec::new());
        for batch in &batches {
            runtime::check_interrupt()?;
            rows.append(batch);
            starts_partition.extend(partitions.of(batch));
            starts_peers.extend(peers.of(batch));
        }
        starts_peers.iter_mut().zip(&starts_partition).for_each(|(peers, partition)| *peers |= partition);
        let (partitions, peers) = (Runs::new(&starts_partition)?, Runs::new(&starts_peers)?);
        let (earlier_rows, earlier_peer_groups) = (progress.rows, progress.peer_groups);
        let chunk = Chunk { rows: rows.take(), partitions, peers, earlier_rows, earlier_peer_groups };
        progress.states.resize_with(self.calls.len(), || None);
        for (call, state) in self.calls.iter().zip(&mut progress.states) {
            let (results, mut start) = (call.compute(&chunk, state, cx)?, 0);
            for batch in &mut batches {
                runtime::check_interrupt()?;
                batch.columns.push(results.slice(start..start + batch.len).into());
                start += batch.len;
            }
        }
        let last = chunk.rows.len - 1;
        (progress.rows, progress.peer_groups) = (chunk.rows_before(last) + 1, chunk.peer_groups_before(last) + 1);
        Ok((batches, progress))
    }
}

impl Chunk {
    /// Within the row's partition.
    #[inline]
    fn rows_before(&self, row: usize) -> usize {
        let start = self.partitions.around(row).start;
        row - start + if start == 0 { self.earlier_rows } else { 0 }
    }

    #[inline]
    fn peer_groups_before(&self, row: usize) -> usize {
        let start = self.partitions.around(row).start;
        (self.peers.of_row[row] - self.peers.of_row[start]) as usize
            + if start == 0 { self.earlier_peer_groups } else { 0 }
    }

    /// `value` of each row.
    fn map<T>(&self, value: impl Fn(usize) -> T) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(self.rows.len);
        for start in (0..self.rows.len).step_by(CHUNK_ROWS) {
            runtime::check_interrupt()?;
            values.extend((start..self.rows.len.min(start + CHUNK_ROWS)).map(&value));
        }
        Ok(values)
    }
}

impl WindowCall {
    fn cut(&self) -> Cut {
        match self.function.body {
            Body::Window(WindowFunction::RowNumber) => Cut::Rows,
            Body::Window(WindowFunction::Rank | WindowFunction::DenseRank) => Cut::Peers,
            Body::Window(_) => Cut::Partitions,
            _ if self.function.can_merge() => self.frame.cut(),
            _ => Cut::Partitions,
        }
    }

    /// `state` is an aggregate's for the first partition's earlier rows, and becomes that for the last's.
    fn compute(&self, chunk: &Chunk, state: &mut Option<Box<dyn Accumulator>>, cx: &mut Context) -> Result<Vector> {
        runtime::check_interrupt()?;
        match self.function.body {
            Body::Window(function) => {
                functions::compute(function, self, &evaluate_all(&self.args, &chunk.rows, cx)?, chunk, cx)
            }
            _ => aggregate::compute(self, chunk, state, cx),
        }
    }
}

impl Operator for Window {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.rest, self.progress, self.ready) = Default::default();
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        if self.ready.is_empty() {
            self.run_round(wanted, cx)?;
        }
        Ok(self.ready.pop_front())
    }

    fn close(&mut self) {
        (self.rest, self.progress, self.ready, self.budget) = Default::default();
        self.input.close();
    }
}
