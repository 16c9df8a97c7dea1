//! Adding a batch of entries, and checking that keys are unique.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;
use types::Result;
use types::order::SortKeys;

use super::look_ahead::{Span, Upcoming};
use super::node::{Node, Point, append_tids, step_past, value_bytes};
use super::record::Record;
use super::walk::{Start, Walker};
use super::{BTree, entries, structure};
use crate::index::{Direction, FEWEST_DEAD, IndexAm, IndexScanOptions, UniqueCheck, Verdict};
use crate::{Access, PAGE_SIZE, PinnedPage, Prefetcher, ReadGuard, Tid, WriteGuard, WriteId};

pub struct Inserter<'a> {
    walker: Walker,
    queue: Queue<'a>,
    start: Start,
    /// The entries with the current row's key that were judged free, sorted.
    cleared: SmallVec<[u64; 4]>,
    /// The tree's count of sweeps before any of those was read.
    sweeps: u64,
    /// The place in the queue up to which the judge has been told of the rivals.
    foreseen: usize,
}

/// For how many rows at once the table is asked to read the rivals' pages.
const FORESEEN_ROWS: usize = 256;

/// A batch's rows in key order.
struct Queue<'a> {
    keys: &'a SortKeys,
    /// Empty if the keys came in order.
    order: Vec<u32>,
    done: usize,
}

/// The entries that share a row's unique bytes.
struct Rivals<'a> {
    prefix: &'a [u8],
    past: Option<SmallVec<[u8; 40]>>,
}

type Tids = SmallVec<[u64; 4]>;

/// Why the current row is not inserted yet.
enum Obstacle {
    OtherLeaf,
    Full,
    Unjudged(Tids),
    /// Its rivals may lie on several leaves.
    Spanning,
}

impl Queue<'_> {
    #[inline]
    fn row(&self, ahead: usize) -> Option<usize> {
        let position = self.done + ahead;
        (position < self.keys.len()).then(|| self.order.get(position).map_or(position, |&row| row as usize))
    }
}

impl Upcoming for Queue<'_> {
    fn span(&self, ahead: usize) -> Option<Span<'_>> {
        // New rows tend to have the highest TIDs.
        let low = Point { key: self.keys.get(self.row(ahead)?), tid: u64::MAX >> 16 };
        Some(Span { low, high: low.after() })
    }
}

impl<'a> Rivals<'a> {
    #[inline]
    fn of(unique: &dyn UniqueCheck, row: usize, key: &'a [u8]) -> Option<Self> {
        let prefix = &key[..unique.unique_bytes(row, key)?];
        let mut past = SmallVec::from_slice(prefix);
        let length = step_past(&mut past);
        past.truncate(length.unwrap_or(0));
        Some(Self { prefix, past: length.map(|_| past) })
    }

    #[inline]
    fn span(&self) -> Span<'_> {
        Span { low: Point::before(self.prefix), high: self.past.as_deref().map_or(Point::MAX, Point::before) }
    }

    /// Adds those on this leaf that are not cleared. None of them lies before slot `from`.
    #[inline]
    fn collect(&self, node: &Node<'_>, from: usize, cleared: &[u64], found: &mut Tids) {
        let span = self.span();
        let first = node.seek_from(span.low, from).slot;
        if first == node.end().slot {
            return;
        }
        for slot in first..node.seek_from(span.high, first).slot {
            let values = node.values(slot);
            found.extend(
                (0..values.len).map(|index| values.tid(index)).filter(|tid| cleared.binary_search(tid).is_err()),
            );
        }
    }
}

impl<'a> Inserter<'a> {
    pub fn new(tree: &BTree, prefetcher: &Arc<Prefetcher>, keys: &'a SortKeys) -> Self {
        let order = if keys.iter().is_sorted() { Vec::new() } else { keys.sorted_rows() };
        Self {
            walker: Walker::new(tree, prefetcher, if keys.len() > 1 { Access::Random } else { Access::OnDemand }),
            queue: Queue { keys, order, done: 0 },
            start: Start::Root,
            cleared: SmallVec::new(),
            sweeps: tree.shared.sweeps.load(Ordering::SeqCst),
            foreseen: 0,
        }
    }

    pub fn insert(mut self, tids: &[Tid], mut unique: Option<&mut dyn UniqueCheck>) -> Result<Option<usize>> {
        let mut refused = None;
        if !self.queue.keys.is_empty() {
            structure::ensure_root(&self.walker.tree)?;
        }
        while let Some(row) = self.queue.row(0) {
            if refused.is_some_and(|refused| row >= refused) {
                self.advance();
                continue;
            }
            if self.start != Start::Root {
                runtime::check_interrupt()?;
            }
            self.walker.tree.relation.prepare_change()?;
            let leaf = self.walker.leaf(self.entry(row, tids).after(), self.start, &self.queue)?;
            let mut obstacle = self.fill_leaf(leaf, tids, unique.as_deref());
            if let (Obstacle::Spanning, Some(unique)) = (&obstacle, &unique) {
                obstacle = self.insert_among_leaves(tids, &**unique)?;
            }
            let Some(row) = self.queue.row(0) else { break };
            match (obstacle, &mut unique) {
                (Obstacle::Full, _) => {
                    let entry = self.entry(row, tids);
                    structure::split(&mut self.walker, entry, 0)?;
                    self.start = Start::Parent;
                }
                (Obstacle::Unjudged(rivals), Some(unique)) => {
                    if self.judge(row, &rivals, &mut **unique)? == Verdict::Taken {
                        refused = Some(refused.map_or(row, |refused: usize| refused.min(row)));
                    }
                }
                _ => self.start = Start::Parent,
            }
        }
        Ok(refused)
    }

    pub fn probe(mut self, unique: &mut dyn UniqueCheck) -> Result<Vec<usize>> {
        let mut taken = Vec::new();
        while let Some(row) = self.queue.row(0).filter(|_| self.walker.tree.has_root()) {
            let verdict = match Rivals::of(unique, row, self.queue.keys.get(row)) {
                Some(rivals) => {
                    let found = self.find_rivals(&rivals)?;
                    self.judge(row, &found, unique)?
                }
                None => Verdict::Free,
            };
            match verdict {
                Verdict::Retry => continue,
                Verdict::Taken => taken.push(row),
                Verdict::Free => {}
            }
            self.advance();
        }
        taken.sort_unstable();
        Ok(taken)
    }

    #[inline]
    fn entry(&self, row: usize, tids: &[Tid]) -> Point<'a> {
        Point { key: self.queue.keys.get(row), tid: tids[row].to_u64() }
    }

    #[inline]
    fn advance(&mut self) {
        self.queue.done += 1;
        self.cleared.clear();
    }

    /// Forgets the verdicts if a sweep may have let their TIDs pass to other rows. Returns whether it did.
    fn notice_sweep(&mut self) -> bool {
        let sweeps = self.walker.tree.shared.sweeps.load(Ordering::SeqCst);
        let swept = std::mem::replace(&mut self.sweeps, sweeps) != sweeps;
        if swept {
            self.cleared.clear();
        }
        swept
    }

    /// Inserts rows for as long as they belong on this leaf, which covers the first.
    fn fill_leaf(&mut self, mut leaf: WriteGuard, tids: &[Tid], unique: Option<&dyn UniqueCheck>) -> Obstacle {
        self.notice_sweep();
        self.start = Start::Page(leaf.number());
        let (mut record, mut previous, mut slot) = (Record::default(), &[][..], 0);
        let obstacle = loop {
            let Some(row) = self.queue.row(0) else { break Obstacle::OtherLeaf };
            let entry = self.entry(row, tids);
            let node = Node::new(&leaf);
            // Keys ascend, but the TIDs of one key need not.
            if !node.reaches(entry.after()) || (slot == 0 && entry < node.low()) {
                break Obstacle::OtherLeaf;
            }
            if let Some(rivals) = unique.and_then(|unique| Rivals::of(unique, row, entry.key)) {
                let span = rivals.span();
                if span.low < node.low() || !node.reaches(span.high) {
                    break Obstacle::Spanning;
                }
                let mut found = Tids::new();
                let from = if rivals.prefix.len() == entry.key.len() { slot } else { 0 };
                rivals.collect(&node, from, &self.cleared, &mut found);
                if !found.is_empty() {
                    break Obstacle::Unjudged(found);
                }
            }
            let Some(placed) = entries::add(&mut leaf, entry, 0, slot) else { break Obstacle::Full };
            record.add(entry, previous);
            (previous, slot) = (entry.key, placed);
            self.advance();
            if unique.is_none() && self.queue.row(0).is_some_and(|next| self.queue.keys.get(next) == entry.key) {
                self.append_repeats(&mut leaf, slot, entry.key, tids, &mut record);
            }
        };
        if !record.is_empty() {
            leaf.log(WriteId::NONE, record.change());
        }
        obstacle
    }

    /// Adds, in one move of the page's bytes, the coming rows that have this slot's key and follow its TIDs.
    fn append_repeats(&mut self, leaf: &mut WriteGuard, slot: usize, key: &[u8], tids: &[Tid], record: &mut Record) {
        let node = Node::new(leaf);
        let (values, room) = (node.values(slot), (PAGE_SIZE - node.used_bytes()) / value_bytes(0));
        let past = node.tids_end(key);
        let (mut last, mut repeats) = (values.tid(values.len - 1), SmallVec::<[u64; 32]>::new());
        while let Some(entry) = self.queue.row(0).map(|row| self.entry(row, tids))
            && repeats.len() < room
            && (last + 1..past).contains(&entry.tid)
            && entry.key == key
        {
            record.add(entry, key);
            repeats.push(entry.tid);
            last = entry.tid;
            self.queue.done += 1;
        }
        if !repeats.is_empty() {
            append_tids(leaf, slot, &repeats);
        }
    }

    /// Inserts the current row under the structure lock, which keeps out every other inserter of a key that spans leaves.
    #[cold]
    fn insert_among_leaves(&mut self, tids: &[Tid], unique: &dyn UniqueCheck) -> Result<Obstacle> {
        let row = self.queue.row(0).expect("a row met the obstacle");
        let entry = self.entry(row, tids);
        let rivals = Rivals::of(unique, row, entry.key).expect("only a unique key spans leaves");
        let span = rivals.span();
        let tree = self.walker.tree.clone();
        let mut pins: Vec<PinnedPage> = self.walker.pin_at(span.low.after(), 0)?.into_iter().collect();
        'look: loop {
            let structure = tree.shared.structure.lock();
            let (mut found, mut home, mut page) = (Tids::new(), None, pins[0].clone());
            // One leaf may have come to cover the span, and its other inserters do not take the lock.
            let first = page.clone().read();
            let node = Node::new(&first);
            if node.is_free(first.number())
                || node.level() > 0
                || !node.covers(span.low.after())
                || node.reaches(span.high)
            {
                return Ok(Obstacle::OtherLeaf);
            }
            drop(first);
            loop {
                let leaf = page.clone().read();
                let node = Node::new(&leaf);
                rivals.collect(&node, 0, &self.cleared, &mut found);
                if node.covers(entry.after()) {
                    home = Some(page);
                }
                let Some((_, sibling)) = node.right().filter(|_| !node.reaches(span.high)) else { break };
                drop(leaf);
                let Some(pinned) = tree.relation.try_pin(sibling) else {
                    drop(structure);
                    pins.push(tree.relation.pin(sibling)?);
                    continue 'look;
                };
                page = pinned;
            }
            if self.notice_sweep() {
                continue;
            }
            if !found.is_empty() {
                return Ok(Obstacle::Unjudged(found));
            }
            let mut leaf = home.expect("the entry lies within the span").write();
            if entries::add(&mut leaf, entry, 0, 0).is_none() {
                return Ok(Obstacle::Full);
            }
            let mut record = Record::default();
            record.add(entry, &[]);
            leaf.log(WriteId::NONE, record.change());
            self.advance();
            return Ok(Obstacle::OtherLeaf);
        }
    }

    fn find_rivals(&mut self, rivals: &Rivals<'_>) -> Result<Tids> {
        let span = rivals.span();
        let mut found = Tids::new();
        let mut leaf: ReadGuard = self.walker.leaf(span.low.after(), self.start, &self.queue)?;
        self.start = Start::Parent;
        loop {
            let node = Node::new(&leaf);
            rivals.collect(&node, 0, &self.cleared, &mut found);
            let Some((high, sibling)) = node.right().filter(|_| !node.reaches(span.high)) else { return Ok(found) };
            let (key, tid) = (high.key.to_vec(), high.tid);
            drop(leaf);
            leaf = self.walker.leaf(Point { key: &key, tid }.after(), Start::Page(sibling), &self.queue)?;
        }
    }

    #[cold]
    fn foresee_rivals(&mut self, unique: &mut dyn UniqueCheck) -> Result<()> {
        let (done, start, mut tids) = (self.queue.done, self.start, Vec::new());
        self.foreseen = done + FORESEEN_ROWS.min(self.walker.tree.relation.pool_pages() / 8);
        while let Some(row) = self.queue.row(0).filter(|_| self.queue.done < self.foreseen) {
            if let Some(rivals) = Rivals::of(unique, row, self.queue.keys.get(row)) {
                tids.extend(self.find_rivals(&rivals)?.into_iter().map(Tid::from_u64));
            }
            self.queue.done += 1;
        }
        (self.queue.done, self.start) = (done, start);
        unique.foresee(self.walker.stream.prefetcher(), &tids)
    }

    /// A key that comes and goes would otherwise have one more rival to judge each time.
    #[cold]
    fn discard_dead_rivals(&self, row: usize, unique: &dyn UniqueCheck) -> Result<()> {
        let Some(Rivals { prefix, .. }) = Rivals::of(unique, row, self.queue.keys.get(row)) else { return Ok(()) };
        let options = IndexScanOptions { on_demand: true, ..IndexScanOptions::default() };
        let mut scan = self.walker.tree.begin_scan(self.walker.stream.prefetcher(), options);
        scan.rescan(Direction::Forward);
        scan.add_range(Bound::Included(prefix), Bound::Included(prefix));
        let dead = unique.dead_among(&scan.next(types::BATCH_ROWS)?.tids);
        scan.discard(dead)
    }

    fn judge(&mut self, row: usize, rivals: &[u64], unique: &mut dyn UniqueCheck) -> Result<Verdict> {
        let may_foresee = self.queue.done >= self.foreseen && self.queue.row(1).is_some();
        if may_foresee && rivals.iter().any(|&tid| unique.is_cold(Tid::from_u64(tid))) {
            self.foresee_rivals(unique)?;
        }
        let mut verdict = Verdict::Free;
        // The newest version is the likeliest to be alive.
        for &tid in rivals.iter().rev() {
            verdict = unique.judge(row, Tid::from_u64(tid))?;
            if verdict != Verdict::Free {
                break;
            }
            self.cleared.push(tid);
        }
        self.cleared.sort_unstable();
        if rivals.len() >= FEWEST_DEAD {
            self.discard_dead_rivals(row, unique)?;
        }
        Ok(if self.notice_sweep() { Verdict::Retry } else { verdict })
    }
}
