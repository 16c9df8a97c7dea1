//! Which rows are in each row's frame.

use std::ops::Range;

use expr::{ColumnId, Program};
use planner::plan::{Frame, FrameBound, FrameExclusion, FrameUnit};
use types::order::{comparable_pair, compare_rows, compare_values};
use types::{Result, SortOrder, Value, Vector, bail};

use super::{Chunk, Cut};
use crate::Context;

pub(super) struct FrameSpec {
    unit: FrameUnit,
    start: Edge,
    end: Edge,
    exclusion: FrameExclusion,
    order: SortOrder,
}

enum Edge {
    Unbounded,
    CurrentRow,
    Offset { follows: bool, distance: Program, range: Option<(Program, Program)> },
}

pub(super) struct Frames<'a> {
    chunk: &'a Chunk,
    starts: Vec<u32>,
    ends: Vec<u32>,
    exclusion: FrameExclusion,
}

impl FrameSpec {
    pub fn new(frame: &Frame, order: SortOrder, layout: &[ColumnId]) -> Self {
        let compile = |expr| Program::compile(expr, layout);
        let edge = |bound| match bound {
            &FrameBound::Unbounded => Edge::Unbounded,
            &FrameBound::CurrentRow => Edge::CurrentRow,
            FrameBound::Preceding(offset) | FrameBound::Following(offset) => Edge::Offset {
                follows: matches!(bound, FrameBound::Following(_)),
                distance: compile(&offset.distance),
                range: offset.range.as_ref().map(|(key, moved)| (compile(key), compile(moved))),
            },
        };
        Self { unit: frame.unit, start: edge(&frame.start), end: edge(&frame.end), exclusion: frame.exclusion, order }
    }

    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        let offsets = [&self.start, &self.end].into_iter().filter_map(|edge| match edge {
            Edge::Offset { distance, range, .. } => Some((distance, range)),
            Edge::Unbounded | Edge::CurrentRow => None,
        });
        offsets.flat_map(|(distance, range)| range.iter().flat_map(|(key, moved)| [key, moved]).chain([distance]))
    }

    /// Whether every frame is all the rows from its partition's first to some row.
    pub fn is_prefix(&self) -> bool {
        matches!(self.start, Edge::Unbounded) && self.exclusion == FrameExclusion::None
    }

    pub fn cut(&self) -> Cut {
        match self.end {
            Edge::CurrentRow if self.is_prefix() && self.unit == FrameUnit::Rows => Cut::Rows,
            Edge::CurrentRow if self.is_prefix() => Cut::Peers,
            _ => Cut::Partitions,
        }
    }

    pub fn frames<'a>(&self, chunk: &'a Chunk, cx: &mut Context) -> Result<Frames<'a>> {
        let (starts, ends) = (self.edges(&self.start, false, chunk, cx)?, self.edges(&self.end, true, chunk, cx)?);
        Ok(Frames { chunk, starts, ends, exclusion: self.exclusion })
    }

    /// For each row, its frame's first row, or the row after its last.
    fn edges(&self, edge: &Edge, is_end: bool, chunk: &Chunk, cx: &mut Context) -> Result<Vec<u32>> {
        let side = |run: Range<usize>| if is_end { run.end } else { run.start };
        let (follows, distance, range) = match edge {
            Edge::Unbounded => return each(chunk, |row| side(chunk.partitions.around(row))),
            Edge::CurrentRow if self.unit == FrameUnit::Rows => return each(chunk, |row| row + usize::from(is_end)),
            Edge::CurrentRow => return each(chunk, |row| side(chunk.peers.around(row))),
            Edge::Offset { follows, distance, range } => (*follows, distance, range),
        };
        let steps = self.check_distance(distance, is_end, cx)?;
        let moved = |from: usize, within: Range<usize>| {
            let to = (from as i128 + if follows { steps } else { -steps }) + i128::from(is_end);
            to.clamp(within.start as i128, within.end as i128) as usize
        };
        match range {
            Some((key, moved)) => {
                let (keys, bounds) = (key.evaluate(&chunk.rows, cx)?, moved.evaluate(&chunk.rows, cx)?);
                let (keys, bounds) = comparable_pair(key.ty(), &keys, &bounds);
                each(chunk, |row| {
                    if keys.is_null(row) {
                        side(chunk.peers.around(row))
                    } else {
                        self.search(&keys, &bounds, row, is_end, chunk)
                    }
                })
            }
            None if self.unit == FrameUnit::Rows => each(chunk, |row| moved(row, chunk.partitions.around(row))),
            None => each(chunk, |row| {
                let (group, partition) = (|row: usize| chunk.peers.of_row[row] as usize, chunk.partitions.around(row));
                chunk.peers.starts[moved(group(row), group(partition.start)..group(partition.end - 1) + 1)] as usize
            }),
        }
    }

    fn check_distance(&self, distance: &Program, is_end: bool, cx: &mut Context) -> Result<i128> {
        let (value, which) = (distance.evaluate_once(cx)?, if is_end { "ending" } else { "starting" });
        if value.is_null() {
            bail!(NULL_VALUE_NOT_ALLOWED, "frame {which} offset must not be null");
        }
        let mut zero = Vector::new(if distance.ty().is(types::Type::NUMERIC) {
            types::Physical::Decimal(0)
        } else {
            distance.ty().physical()
        });
        zero.data.resize(1);
        let is_nan = match value {
            Value::F32(value) => value.is_nan(),
            Value::F64(value) => value.is_nan(),
            _ => {
                distance.ty().is(types::Type::NUMERIC)
                    && types::numeric::Numeric::from_value(&value).is_some_and(|value| value.is_nan())
            }
        };
        if is_nan || compare_values(distance.ty(), &value, &zero.value(0)).is_lt() {
            match self.unit {
                FrameUnit::Range => {
                    bail!(INVALID_PRECEDING_OR_FOLLOWING_SIZE, "invalid preceding or following size in window function")
                }
                _ => bail!(INVALID_PRECEDING_OR_FOLLOWING_SIZE, "frame {which} offset must not be negative"),
            }
        }
        Ok(value.as_i64().unwrap_or(0).into())
    }

    /// The partition's first row whose key is past this row's bound, or for a start, not before it.
    fn search(&self, keys: &Vector, bounds: &Vector, row: usize, is_end: bool, chunk: &Chunk) -> usize {
        let Range { start: mut low, end: mut high } = chunk.partitions.around(row);
        while low < high {
            let middle = (low + high) / 2;
            let ordering = compare_rows(keys, middle, bounds, row);
            let ordering = if self.order.descending { ordering.reverse() } else { ordering };
            let is_before = if keys.is_null(middle) {
                self.order.nulls_first
            } else {
                ordering.is_lt() || (is_end && ordering.is_eq())
            };
            if is_before { low = middle + 1 } else { high = middle }
        }
        low
    }
}

fn each(chunk: &Chunk, edge: impl Fn(usize) -> usize) -> Result<Vec<u32>> {
    chunk.map(|row| edge(row) as u32)
}

impl Frames<'_> {
    /// The rows of all frames together, counting those that are excluded.
    pub fn total_rows(&self) -> usize {
        self.starts.iter().zip(&self.ends).map(|(start, end)| end.saturating_sub(*start) as usize).sum()
    }

    /// The frame in order, as up to three runs. Any may be empty.
    #[inline]
    pub fn of(&self, row: usize) -> [Range<usize>; 3] {
        let (start, end) = (self.starts[row] as usize, self.ends[row] as usize);
        let within = |run: Range<usize>| run.start.max(start)..run.end.min(end);
        let hole = match self.exclusion {
            FrameExclusion::None => return [start..end, 0..0, 0..0],
            FrameExclusion::CurrentRow => row..row + 1,
            FrameExclusion::Group | FrameExclusion::Ties => self.chunk.peers.around(row),
        };
        let itself = if self.exclusion == FrameExclusion::Ties { row..row + 1 } else { 0..0 };
        [within(0..hole.start), within(itself), within(hole.end..usize::MAX)]
    }
}
