//! Reading ranges of entries.

use std::ops::{Bound, Range};
use std::sync::Arc;

use types::Result;

use super::BTree;
use super::look_ahead::{LookAhead, Span, Upcoming};
use super::node::{Node, OwnedPoint, Point, Position, step_past};
use super::walk::{Start, Walker};
use crate::index::{Direction, IndexBatch, IndexScan, IndexScanOptions, IndexScanStats};
use crate::{Access, Prefetcher, ReadGuard, Tid};

pub struct Scan {
    walker: Walker,
    cursor: Cursor,
    output: Output,
    /// Where to look for the cursor's leaf.
    start: Start,
    searches: u64,
}

/// The ranges, and how far they have been read.
#[derive(Default)]
struct Cursor {
    bounds: Vec<u8>,
    /// Each is a low and a high gap, as keys in `bounds`. `None` is past every key.
    ranges: Vec<[Option<Range<usize>>; 2]>,
    /// No range starts below the one before.
    ascending: bool,
    direction: Direction,
    finished: usize,
    /// Whether the current range was read up to `gap`, or not at all.
    within: bool,
    gap: OwnedPoint,
    wanted: usize,
}

struct Output {
    options: IndexScanOptions,
    batch: IndexBatch,
    key: Vec<u8>,
}

impl Cursor {
    /// The number of the range that comes this far after the current one.
    #[inline]
    fn number(&self, ahead: usize) -> Option<usize> {
        let later = self.ranges.len().checked_sub(self.finished + ahead + 1)?;
        Some(if self.direction == Direction::Forward { self.finished + ahead } else { later })
    }

    #[inline]
    fn gap_at(&self, key: &Option<Range<usize>>) -> Point<'_> {
        key.clone().map_or(Point::MAX, |key| Point::before(&self.bounds[key]))
    }

    #[inline]
    fn remainder(&self, ahead: usize) -> Option<Span<'_>> {
        let [low, high] = &self.ranges[self.number(ahead)?];
        let mut span = Span { low: self.gap_at(low), high: self.gap_at(high) };
        if self.within && ahead == 0 {
            *if self.direction == Direction::Forward { &mut span.low } else { &mut span.high } = self.gap.get();
        }
        Some(span)
    }

    /// Skips the ranges that cannot hold anything. False at the end.
    #[inline]
    fn settle(&mut self) -> bool {
        while let Some(span) = self.remainder(0) {
            if span.low < span.high {
                return true;
            }
            self.finish_range();
        }
        false
    }

    fn finish_range(&mut self) {
        self.finished += 1;
        self.within = false;
    }

    fn current(&self) -> Span<'_> {
        self.remainder(0).expect("the cursor has settled on a range")
    }

    /// The gap that the next leaf to read must cover.
    #[inline]
    fn target(&self) -> Point<'_> {
        if self.direction == Direction::Forward { self.current().low.after() } else { self.current().high }
    }

    fn push_bound(&mut self, prefix: &[u8], past: bool) -> Option<Range<usize>> {
        let start = self.bounds.len();
        self.bounds.extend_from_slice(prefix);
        let length = if past { step_past(&mut self.bounds[start..])? } else { prefix.len() };
        Some(start..start + length)
    }
}

impl Upcoming for Cursor {
    fn span(&self, ahead: usize) -> Option<Span<'_>> {
        self.remainder(ahead).filter(|_| ahead < self.wanted)
    }

    fn direction(&self) -> Direction {
        self.direction
    }
}

impl Scan {
    pub fn new(tree: &BTree, prefetcher: &Arc<Prefetcher>, options: IndexScanOptions) -> Self {
        Self {
            walker: Walker::new(tree, prefetcher, if options.on_demand { Access::OnDemand } else { Access::Random }),
            cursor: Cursor::default(),
            output: Output { options, batch: IndexBatch::default(), key: Vec::new() },
            start: Start::Root,
            searches: 0,
        }
    }

    /// Reads on for as long as the ranges stay on this leaf, and returns where to look next.
    fn read_leaf(&mut self, leaf: &ReadGuard) -> Start {
        let node = Node::new(leaf);
        let (cursor, output) = (&mut self.cursor, &mut self.output);
        let forward = cursor.direction == Direction::Forward;
        loop {
            let span = cursor.current();
            let first = node.seek(span.low);
            let entries = first..node.seek_from(span.high, first.slot);
            let room = cursor.wanted - output.batch.tids.len();
            let stopped_at = output.take(&node, entries, forward, room);
            let number = cursor.number(0).expect("the cursor is on a range") as u32;
            output.batch.ranges.resize(output.batch.tids.len(), number);

            if let Some(last) = stopped_at {
                cursor.gap.key.clear();
                node.append_key(last.slot, &mut cursor.gap.key);
                cursor.gap.tid = node.values(last.slot).tid(last.index) + u64::from(forward);
                cursor.within = true;
                return Start::Page(leaf.number());
            }
            let beyond = match node.right() {
                Some((high, sibling)) if forward && high < span.high => Some((high, Start::Page(sibling))),
                _ if !forward && span.low < node.low() => Some((node.low(), Start::Parent)),
                _ => None,
            };
            if let Some((fence, start)) = beyond {
                cursor.gap.set(fence);
                cursor.within = true;
                return start;
            }
            cursor.finish_range();
            if output.batch.tids.len() == cursor.wanted || !cursor.settle() || !node.covers(cursor.target()) {
                return if cursor.ascending { Start::Parent } else { Start::Root };
            }
        }
    }
}

impl Output {
    /// Takes up to `room` of the entries, from one end. If some are left, returns the last one taken.
    #[inline]
    fn take(&mut self, node: &Node<'_>, entries: Range<Position>, forward: bool, mut room: usize) -> Option<Position> {
        let Range { start, end } = entries;
        let mut slots = start.slot..end.slot + usize::from(end.index > 0);
        while let Some(slot) = if forward { slots.next() } else { slots.next_back() } {
            let values = node.values(slot);
            let from = if slot == start.slot { start.index } else { 0 };
            let to = if slot == end.slot { end.index } else { values.len };
            let count = room.min(to - from);
            let index = |nth: usize| if forward { from + nth } else { to - 1 - nth };
            for nth in 0..count {
                self.batch.tids.push(Tid::from_u64(values.tid(index(nth))));
            }
            if self.options.keys {
                self.key.clear();
                node.append_key(slot, &mut self.key);
                (0..count).for_each(|_| self.batch.keys.push(&self.key));
            }
            room -= count;
            if room == 0 && (count < to - from || !slots.is_empty()) {
                return Some(Position { slot, index: index(count - 1) });
            }
        }
        None
    }

    /// A sweep needs the leaf's latch before a dead row's page can become all-visible, so this runs under it.
    fn note_visibility(&mut self) {
        let Some(all_visible) = &self.options.all_visible else { return };
        let noted = self.batch.all_visible.len();
        for same_page in self.batch.tids[noted..].chunk_by(|a, b| a.page == b.page) {
            self.batch.all_visible.extend(std::iter::repeat_n(all_visible(same_page[0].page), same_page.len()));
        }
    }
}

impl IndexScan for Scan {
    fn rescan(&mut self, direction: Direction) {
        let cursor = &mut self.cursor;
        cursor.bounds.clear();
        cursor.ranges.clear();
        (cursor.ascending, cursor.direction, cursor.finished, cursor.within) = (true, direction, 0, false);
        self.start = Start::Root;
        if let Some(look_ahead) = &mut self.walker.look_ahead {
            *look_ahead = LookAhead::default();
        }
    }

    fn add_range(&mut self, low: Bound<&[u8]>, high: Bound<&[u8]>) {
        let cursor = &mut self.cursor;
        let low = match low {
            Bound::Included(prefix) => cursor.push_bound(prefix, false),
            Bound::Excluded(prefix) => cursor.push_bound(prefix, true),
            Bound::Unbounded => Some(0..0),
        };
        let high = match high {
            Bound::Included(prefix) => cursor.push_bound(prefix, true),
            Bound::Excluded(prefix) => cursor.push_bound(prefix, false),
            Bound::Unbounded => None,
        };
        cursor.ascending = cursor.ascending
            && cursor.ranges.last().is_none_or(|[previous, _]| cursor.gap_at(previous) <= cursor.gap_at(&low));
        cursor.ranges.push([low, high]);
    }

    fn next(&mut self, wanted: usize) -> Result<&IndexBatch> {
        let batch = &mut self.output.batch;
        batch.tids.clear();
        batch.ranges.clear();
        batch.keys.clear();
        batch.all_visible.clear();
        self.cursor.wanted = wanted;
        while self.output.batch.tids.len() < wanted && self.cursor.settle() {
            self.searches += u64::from(!self.cursor.within);
            if !self.walker.tree.has_root() {
                (self.cursor.finished, self.cursor.within) = (self.cursor.ranges.len(), false);
                break;
            }
            if self.start != Start::Root {
                runtime::check_interrupt()?;
            }
            let leaf: ReadGuard = self.walker.leaf(self.cursor.target(), self.start, &self.cursor)?;
            self.start = self.read_leaf(&leaf);
            self.output.note_visibility();
        }
        Ok(&self.output.batch)
    }

    fn batch(&self) -> &IndexBatch {
        &self.output.batch
    }

    fn reverse(&mut self) {
        let cursor = &mut self.cursor;
        cursor.finished = cursor.ranges.len() - cursor.finished - usize::from(cursor.within);
        cursor.direction = match cursor.direction {
            Direction::Forward => Direction::Backward,
            Direction::Backward => Direction::Forward,
        };
    }

    fn take_stats(&mut self) -> IndexScanStats {
        IndexScanStats { searches: std::mem::take(&mut self.searches), io: self.walker.stream.take_stats() }
    }
}
