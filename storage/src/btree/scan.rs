//! Reading ranges of entries.

use std::ops::{Bound, Range};
use std::sync::Arc;

use types::Result;

use super::BTree;
use super::look_ahead::{LookAhead, Span, Upcoming};
use super::node::{Node, OwnedPoint, Point, Position, step_past};
use super::sieve::{Sieve, Skip};
use super::sweep::Trail;
use super::walk::{Start, Walker};
use crate::index::{Direction, IndexBatch, IndexScan, IndexScanOptions, IndexScanStats};
use crate::{Access, Prefetcher, ReadGuard, Tid, Use};

/// A sieve that refuses this many keys in a row is followed by a search, and not by a step to the next key.
const STEPS_BEFORE_SEARCH: usize = 4;
/// About the fewest entries that a leaf holds.
const ENTRIES_PER_LEAF: usize = 128;

pub struct Scan {
    walker: Walker,
    cursor: Cursor,
    output: Output,
    /// Where to look for the cursor's leaf.
    start: Start,
    searches: u64,
    trail: Trail,
}

/// The ranges, and how far they have been read.
#[derive(Default)]
struct Cursor {
    bounds: Vec<u8>,
    /// Each is a low and a high gap, as keys in `bounds`. `None` is past every key.
    ranges: Vec<[Option<Range<usize>>; 2]>,
    /// By range, as far as any has one.
    sieves: Vec<Option<Arc<Sieve>>>,
    /// How many entries a range may give, and how many the current one has given.
    range_limit: usize,
    taken: usize,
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
    target: Vec<u8>,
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
        (self.within, self.taken) = (false, 0);
    }

    /// Moves the gap over the keys that the range's sieve rules out.
    #[inline]
    fn skip(&mut self) -> Skip {
        let sieve = self.number(0).and_then(|number| self.sieves.get(number)?.as_ref());
        let skip = sieve.map_or(Skip::Nothing, |sieve| sieve.skip_from(&mut self.gap.key, self.direction));
        if skip == Skip::ToTarget {
            self.gap.tid = 0;
        }
        skip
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

    #[inline]
    fn sieve(&self, ahead: usize) -> Option<&Sieve> {
        self.sieves.get(self.number(ahead)?)?.as_deref()
    }

    fn most_leaves(&self) -> usize {
        self.range_limit.div_ceil(ENTRIES_PER_LEAF)
    }
}

impl Scan {
    pub fn new(tree: &BTree, prefetcher: &Arc<Prefetcher>, options: IndexScanOptions) -> Self {
        Self {
            walker: Walker::new(tree, prefetcher, if options.on_demand { Access::OnDemand } else { Access::Random }),
            cursor: Cursor { range_limit: usize::MAX, ..Cursor::default() },
            output: Output { options, batch: IndexBatch::default(), key: Vec::new(), target: Vec::new() },
            start: Start::Root,
            searches: 0,
            trail: Trail::default(),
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
            let before = output.batch.tids.len();
            let room = (cursor.wanted - before).min(cursor.range_limit - cursor.taken);
            let stopped_at = match cursor.sieve(0) {
                None => output.take(&node, entries, forward, room),
                Some(sieve) => output.sift(&node, entries, cursor.direction, room, sieve),
            };
            let taken = cursor.taken + output.batch.tids.len() - before;
            let is_cut = taken == cursor.range_limit;
            let number = cursor.number(0).expect("the cursor is on a range") as u32;
            output.batch.ranges.resize(output.batch.tids.len(), number);

            if let Some(last) = stopped_at.filter(|_| !is_cut) {
                cursor.gap.key.clear();
                node.append_key(last.slot, &mut cursor.gap.key);
                cursor.gap.tid = node.values(last.slot).tid(last.index) + u64::from(forward);
                (cursor.within, cursor.taken) = (true, taken);
                return Start::Page(leaf.number());
            }
            let beyond = match node.right() {
                Some((high, sibling)) if forward && high < span.high => Some((high, Start::Page(sibling))),
                _ if !forward && span.low < node.low() => Some((node.low(), Start::Parent)),
                _ => None,
            };
            if let Some((fence, start)) = beyond.filter(|_| !is_cut) {
                cursor.gap.set(fence);
                (cursor.within, cursor.taken) = (true, taken);
                match cursor.skip() {
                    Skip::Nothing => return start,
                    Skip::ToTarget => {
                        self.searches += 1;
                        return Start::Parent;
                    }
                    Skip::Everything => {}
                }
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
            self.batch.tids.extend((0..count).map(|nth| Tid::from_u64(values.tid(index(nth)))));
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

    /// Like [`Self::take`], for the entries that pass the sieve.
    fn sift(
        &mut self,
        node: &Node<'_>,
        entries: Range<Position>,
        direction: Direction,
        room: usize,
        sieve: &Sieve,
    ) -> Option<Position> {
        let (Range { start, end }, forward) = (entries, direction == Direction::Forward);
        let mut slots = start.slot..end.slot + usize::from(end.index > 0);
        let (goal, mut refused) = (self.batch.tids.len() + room, 0);
        while let Some(slot) = if forward { slots.next() } else { slots.next_back() } {
            self.key.clear();
            node.append_key(slot, &mut self.key);
            let skip = sieve.skip(&self.key, direction, &mut self.target);
            refused = if skip == Skip::Nothing { 0 } else { refused + 1 };
            match skip {
                Skip::Everything => break,
                Skip::ToTarget if refused < STEPS_BEFORE_SEARCH => {}
                Skip::ToTarget if forward => slots.start = node.seek_from(Point::before(&self.target), slot + 1).slot,
                Skip::ToTarget => slots.end = node.seek(Point::before(&self.target)).slot,
                Skip::Nothing => {
                    let from = if slot == start.slot { start.index } else { 0 };
                    let to = if slot == end.slot { end.index } else { node.values(slot).len };
                    let same_key = Position { slot, index: from }..Position { slot, index: to };
                    let stopped_at = self.take(node, same_key, forward, goal - self.batch.tids.len());
                    if self.batch.tids.len() == goal {
                        return stopped_at.or(Some(Position { slot, index: if forward { to - 1 } else { from } }));
                    }
                }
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
        cursor.sieves.clear();
        (cursor.range_limit, cursor.taken) = (usize::MAX, 0);
        (cursor.ascending, cursor.direction, cursor.finished, cursor.within) = (true, direction, 0, false);
        self.start = Start::Root;
        self.trail.restart(&self.walker.tree);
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
        self.walker.tree.relation.usage.add(Use::Scans, 1);
    }

    fn sift(&mut self, sieve: Arc<Sieve>) {
        self.cursor.sieves.resize(self.cursor.ranges.len() - 1, None);
        self.cursor.sieves.push(Some(sieve));
    }

    fn limit_ranges(&mut self, entries: usize) {
        self.cursor.range_limit = entries.max(1);
    }

    fn foresee(&mut self) -> Result<()> {
        let Walker { tree, stream, look_ahead, .. } = &mut self.walker;
        self.cursor.wanted = usize::MAX;
        match look_ahead {
            Some(look_ahead) if tree.relation.cached_pages() < tree.relation.page_count() => {
                look_ahead.run(&tree.relation, stream, &self.cursor)
            }
            _ => Ok(()),
        }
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
            self.trail.note(leaf.number());
            self.start = self.read_leaf(&leaf);
            self.output.note_visibility();
        }
        self.walker.tree.relation.usage.add(Use::Scanned, self.output.batch.tids.len());
        Ok(&self.output.batch)
    }

    fn keep_present(&mut self, key: &[u8], tids: &mut Vec<u64>) -> Result<()> {
        self.rescan(Direction::Forward);
        super::intersect::keep_present(&mut self.walker, key, tids)
    }

    fn discard(&mut self, dead: Vec<Tid>) -> Result<()> {
        self.trail.discard(&self.walker, dead)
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

    fn stats(&self) -> IndexScanStats {
        IndexScanStats { searches: self.searches, io: self.walker.stream.stats() }
    }
}
