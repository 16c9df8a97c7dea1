//! Aggregates over frames, put together from partial states so that no row is added to many frames one by one.

use std::ops::Range;

use functions::{Accumulator, Body, Call, Groups};
use types::{BATCH_ROWS, Result, Vector};

use super::frame::Frames;
use super::{Chunk, WindowCall};
use crate::Context;
use crate::build::evaluate_all;

/// Adding this many rows to a frame is quicker than combining states for it.
const SHORT_FRAME: usize = 24;

type State = Option<Box<dyn Accumulator>>;

pub(super) fn compute(call: &WindowCall, chunk: &Chunk, earlier: &mut State, cx: &mut Context) -> Result<Vector> {
    let frames = call.frame.frames(chunk, cx)?;
    if !call.function.can_merge() {
        unmerged(call, chunk, &frames, cx)
    } else if call.frame.is_prefix() {
        running(call, chunk, &frames, earlier, cx)
    } else if call.filter.is_empty() && frames.total_rows() <= SHORT_FRAME * chunk.rows.len {
        one_by_one(call, chunk, &frames, cx)
    } else {
        sliding(call, chunk, &frames, cx)
    }
}

fn start(call: &WindowCall, groups: usize) -> Box<dyn Accumulator> {
    let Body::Aggregate { start, .. } = &call.function.body else { unreachable!("the binder checks the kind") };
    let mut accumulator = start(&call.args.iter().map(expr::Program::ty).collect::<Vec<_>>(), call.returns);
    accumulator.resize(groups);
    accumulator
}

/// Adds each row that passes FILTER to its group.
fn fill(
    call: &WindowCall,
    chunk: &Chunk,
    states: &mut dyn Accumulator,
    group_of: impl Fn(usize) -> u32,
    cx: &mut Context,
) -> Result<()> {
    let passed = call.filter.select(&chunk.rows, cx)?.unwrap_or_else(|| (0..chunk.rows.len as u32).collect());
    let arg_types: Vec<_> = call.args.iter().map(expr::Program::ty).collect();
    for rows in passed.chunks(BATCH_ROWS) {
        runtime::check_interrupt()?;
        let args =
            call.args.iter().map(|arg| arg.evaluate_rows(&chunk.rows, Some(rows), cx)).collect::<Result<Vec<_>>>()?;
        let args: Vec<&Vector> = args.iter().map(|arg| &**arg).collect();
        let groups: Vec<u32> = rows.iter().map(|&row| group_of(row as usize)).collect();
        let environment = &*cx.statement().environment;
        states.update(
            Groups::Each(&groups),
            &Call { args: &args, arg_types: &arg_types, returns: call.returns, len: rows.len(), environment },
        )?;
    }
    Ok(())
}

/// Cuts the rows wherever a frame ends, and gives each piece the state of those before it in its partition.
fn running(
    call: &WindowCall,
    chunk: &Chunk,
    frames: &Frames<'_>,
    earlier: &mut State,
    cx: &mut Context,
) -> Result<Vector> {
    let len = chunk.rows.len;
    let mut cuts = vec![false; len + 1];
    (0..len).for_each(|row| cuts[frames.of(row)[0].end] = true);
    chunk.partitions.starts.iter().for_each(|&start| cuts[start as usize] = true);
    let pieces = super::Runs::new(&cuts[..len])?;
    // One more state stays empty, for the frames that are.
    let empty = pieces.starts.len() - 1;
    let mut states = start(call, empty + 1);
    earlier.iter().try_for_each(|earlier| states.merge(&**earlier, &[0], &[0]))?;
    fill(call, chunk, &mut *states, |row| pieces.of_row[row], cx)?;
    let continues = |&piece: &u32| {
        let first = pieces.starts[piece as usize] as usize;
        chunk.partitions.around(first).start < first
    };
    let later: Vec<u32> = (1..empty as u32).filter(continues).collect();
    for later in later.chunks(BATCH_ROWS) {
        runtime::check_interrupt()?;
        states.prepend(&later.iter().map(|piece| piece - 1).collect::<Vec<_>>(), later)?;
    }
    earlier.insert(start(call, 1)).merge(&*states, &[empty as u32 - 1], &[0])?;
    let mut results = Vector::new(call.returns.physical());
    for first in (0..=empty).step_by(BATCH_ROWS) {
        runtime::check_interrupt()?;
        results.append(&states.finish(first..(first + BATCH_ROWS).min(empty + 1), &*cx.statement().environment)?);
    }
    let last_piece = |row| frames.of(row)[0].clone().next_back().map_or(empty as u32, |last| pieces.of_row[last]);
    Ok(results.gather(&chunk.map(last_piece)?))
}

fn one_by_one(call: &WindowCall, chunk: &Chunk, frames: &Frames<'_>, cx: &mut Context) -> Result<Vector> {
    let values = evaluate_all(&call.args, &chunk.rows, cx)?;
    let arg_types: Vec<_> = call.args.iter().map(expr::Program::ty).collect();
    let environment = &*cx.statement().environment;
    let (mut results, mut rows, mut owners) = (Vector::new(call.returns.physical()), Vec::new(), Vec::new());
    let mut next = 0;
    while next < chunk.rows.len {
        runtime::check_interrupt()?;
        let mut count = 0;
        while next + count < chunk.rows.len && rows.len().max(count) < 2 * BATCH_ROWS {
            frames.of(next + count).into_iter().for_each(|run| rows.extend(run.start as u32..run.end as u32));
            owners.resize(rows.len(), count as u32);
            count += 1;
        }
        let mut states = start(call, count);
        if !rows.is_empty() {
            let args: Vec<_> = values.iter().map(|values| values.gather(&rows)).collect();
            let (args, arg_types) = (&args.iter().collect::<Vec<_>>(), &arg_types);
            let rows = Call { args, arg_types, returns: call.returns, len: rows.len(), environment };
            states.update(Groups::Each(&owners), &rows)?;
        }
        results.append(&states.finish(0..count, environment)?);
        next += count;
        rows.clear();
        owners.clear();
    }
    Ok(results)
}

/// For states that cannot be combined. One goes on for as long as it can follow the frame from the row before.
fn unmerged(call: &WindowCall, chunk: &Chunk, frames: &Frames<'_>, cx: &mut Context) -> Result<Vector> {
    let passed = call.filter.select(&chunk.rows, cx)?.unwrap_or_else(|| (0..chunk.rows.len as u32).collect());
    let values =
        call.args.iter().map(|arg| arg.evaluate_rows(&chunk.rows, Some(&passed), cx)).collect::<Result<Vec<_>>>()?;
    let arg_types = &call.args.iter().map(expr::Program::ty).collect::<Vec<_>>();
    let environment = &*cx.statement().environment;
    let (mut results, mut state, mut held) = (Vector::new(call.returns.physical()), start(call, 1), Some(0..0));
    for row in 0..chunk.rows.len {
        runtime::check_interrupt()?;
        let mut runs: Vec<_> = frames.of(row).into_iter().filter(|run| !run.is_empty()).collect();
        let whole = if let [only] = &runs[..] { Some(only.clone()) } else { None };
        let with_rows = |state: &mut dyn Accumulator, run: Range<usize>, is_leaving: bool| {
            let [first, end] = [run.start, run.end].map(|edge| passed.partition_point(|&row| (row as usize) < edge));
            let args: Vec<_> = values.iter().map(|values| values.slice(first..end)).collect();
            let args = &args.iter().collect::<Vec<_>>();
            let rows = Call { args, arg_types, returns: call.returns, len: end - first, environment };
            match is_leaving {
                true => Ok(first == end || state.retract(&rows)?),
                false => state.update(Groups::All(0), &rows).map(|()| true),
            }
        };
        match (std::mem::replace(&mut held, whole), &mut runs[..]) {
            (Some(before), [only])
                if before.contains(&only.start)
                    && before.end <= only.end
                    && with_rows(&mut *state, before.start..only.start, true)? =>
            {
                only.start = before.end;
            }
            _ => state = start(call, 1),
        }
        for run in runs {
            with_rows(&mut *state, run, false)?;
        }
        results.append(&state.finish(0..1, environment)?);
    }
    Ok(results)
}

/// A segment tree: node `len + row` is one row, and node `n` is nodes `2n` and `2n + 1`.
fn sliding(call: &WindowCall, chunk: &Chunk, frames: &Frames<'_>, cx: &mut Context) -> Result<Vector> {
    let len = chunk.rows.len;
    let mut tree = start(call, 2 * len);
    fill(call, chunk, &mut *tree, |row| (len + row) as u32, cx)?;
    let children: Vec<u32> = (2..2 * len as u32).rev().collect();
    for children in children.chunks(BATCH_ROWS) {
        runtime::check_interrupt()?;
        tree.prepend(children, &children.iter().map(|child| child / 2).collect::<Vec<_>>())?;
    }
    let mut results = Vector::new(call.returns.physical());
    for first in (0..len).step_by(BATCH_ROWS) {
        runtime::check_interrupt()?;
        let count = BATCH_ROWS.min(len - first);
        let (mut nodes, mut owners, mut right_nodes) = (Vec::new(), Vec::new(), Vec::new());
        for place in 0..count {
            for run in frames.of(first + place) {
                let (mut low, mut high) = ((len + run.start) as u32, (len + run.end) as u32);
                while low < high {
                    nodes.extend((low % 2 == 1).then_some(low));
                    right_nodes.extend((high % 2 == 1).then(|| high - 1));
                    (low, high) = (low.div_ceil(2), high / 2);
                }
                nodes.extend(right_nodes.drain(..).rev());
            }
            owners.resize(nodes.len(), place as u32);
        }
        let mut states = start(call, count);
        states.merge(&*tree, &nodes, &owners)?;
        results.append(&states.finish(0..count, &*cx.statement().environment)?);
    }
    Ok(results)
}
