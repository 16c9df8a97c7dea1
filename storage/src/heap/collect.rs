//! Gathering rows from page after page into batches.

use std::ops::Range;

use multiversion::multiversion;
use types::{Batch, Data, Physical, Result, Vector};

use super::mask::Mask;
use super::page::{HeapPage, MAX_SLOTS, State, Unlatched};
use super::store::Store;
use super::stored::{Rows, StoredColumn};
use super::toast::Pointer;
use crate::am::ScanColumn;
use crate::{Page, PageNo, Tid};

/// A batch ends early once its text, or the large values that it points to, take this much.
const BATCH_BYTES: usize = 8 << 20;
/// Runs of rows at least this long on average are copied whole.
const LONG_RUN: usize = 24;
/// With fewer rows than this from a page, most of a column's cache lines are not read.
pub const SCATTERED_ROWS: usize = 16;

pub struct Collector {
    outputs: Vec<Output>,
    len: usize,
    /// Rows before this have been handed out. Only a batch with large values goes out in parts.
    taken: usize,
    /// Whether any output comes from the row headers.
    wants_headers: bool,
    runs: Vec<Range<usize>>,
    slots: Option<Box<[u16; MAX_SLOTS + 8]>>,
    /// A page whose rows are counted but not yet copied, with how many of `slots` they are.
    deferred: Option<(Unlatched, usize)>,
}

struct Output {
    source: ScanColumn,
    values: StoredColumn<'static>,
    /// By slot, what the present page's row headers said.
    captured: Vec<i64>,
}

impl Collector {
    pub fn new(store: &Store, columns: impl IntoIterator<Item = ScanColumn>) -> Self {
        let output = |source| {
            let physical =
                if let ScanColumn::Stored(index) = source { store.columns[index].ty.physical() } else { Physical::I64 };
            Output { source, values: StoredColumn::with_capacity(physical, 0), captured: Vec::new() }
        };
        let outputs: Vec<_> = columns.into_iter().map(output).collect();
        let wants_headers = outputs.iter().any(|output| is_in_header(output.source));
        Self { outputs, len: 0, taken: 0, wants_headers, runs: Vec::new(), slots: None, deferred: None }
    }

    pub fn sources(&self) -> impl ExactSizeIterator<Item = ScanColumn> {
        self.outputs.iter().map(|output| output.source)
    }

    pub fn rows(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_full(&self, wanted_rows: usize) -> bool {
        self.len >= wanted_rows || self.taken > 0
    }

    /// Whether it holds so much text that the batch should end, however few its rows.
    pub fn is_heavy(&self) -> bool {
        self.outputs.iter().map(|output| output.values.vector.memory()).sum::<usize>() > BATCH_BYTES
    }

    pub fn clear(&mut self) {
        if self.len > 0 {
            self.outputs.iter_mut().for_each(|output| drop(output.take()));
        }
        (self.len, self.taken) = (0, 0);
    }

    /// Makes room for a batch that is expected to have this many rows.
    pub fn reserve(&mut self, rows: usize) {
        for output in self.outputs.iter_mut().filter(|_| self.len == 0) {
            output.values = StoredColumn::with_capacity(output.values.vector.physical(), rows);
        }
    }

    /// For a scan that wants no columns.
    pub fn add_count(&mut self, rows: usize) {
        self.len += rows;
    }

    /// Notes, under the latch, what the row headers say of the slots that may be added.
    #[inline]
    pub fn capture(&mut self, page: &HeapPage<&Page>, number: PageNo, slots: &Mask) {
        if self.wants_headers {
            self.outputs.iter_mut().for_each(|output| output.capture(page, number, slots));
        }
    }

    /// Adds the `count` rows of `mask`, in slot order.
    ///
    /// A few scattered values are each a cache miss, so they are asked for now and copied after the next page has been
    /// filtered. The page stays pinned until then, or until [`Self::settle`].
    pub fn add_masked(&mut self, store: &Store, page: Unlatched, mask: &Mask, count: usize) {
        self.len += count;
        if self.outputs.is_empty() {
            return;
        }
        self.settle(store);
        let rows = to_rows(mask, count, &mut self.runs, self.slots.get_or_insert_with(|| Box::new([0; _])));
        match rows {
            Rows::Slots(slots) if count < SCATTERED_ROWS && !self.wants_headers => {
                prefetch(&self.outputs, &page, slots);
                self.deferred = Some((page, count));
            }
            _ => self.outputs.iter_mut().for_each(|output| output.add(store, &page, rows, count)),
        }
    }

    pub fn holds_pin(&self) -> bool {
        self.deferred.is_some()
    }

    /// Copies the rows that were put off. Call it before anything that may wait, and before taking a batch.
    #[inline]
    pub fn settle(&mut self, store: &Store) {
        if let Some((page, count)) = self.deferred.take()
            && let Some(slots) = &self.slots
        {
            self.outputs.iter_mut().for_each(|output| output.add(store, &page, Rows::Slots(&slots[..count]), count));
        }
    }

    pub fn add_slots(&mut self, store: &Store, page: &Unlatched, slots: &[u16]) {
        if self.outputs.len() > 1 && slots.len() < SCATTERED_ROWS {
            prefetch(&self.outputs, page, slots);
        }
        self.outputs.iter_mut().for_each(|output| output.add(store, page, Rows::Slots(slots), slots.len()));
        self.len += slots.len();
    }

    /// Goes with [`Self::add_slots`].
    pub fn add_positions(&mut self, positions: &[i64]) {
        for output in self.outputs.iter_mut().filter(|output| output.source == ScanColumn::Position) {
            integers(&mut output.values).extend_from_slice(positions);
        }
    }

    /// The rows so far, or the first of them if their large values would take too much memory together.
    pub fn take_batch(&mut self, store: &Store, most_rows: usize) -> Result<Option<Batch>> {
        let rows = self.taken..self.end_of_part().min(self.taken.saturating_add(most_rows));
        if rows.len() == self.len {
            return if rows.is_empty() { Ok(None) } else { self.take_all(store).map(Some) };
        }
        let part: Vec<u32> = (rows.start as u32..rows.end as u32).collect();
        let vectors = self.outputs.iter().map(|output| finish(store, output.values.gather(&part)));
        let batch = Batch::from_vectors(vectors.collect::<Result<Vec<_>>>()?, rows.len());
        self.taken = rows.end;
        if self.taken == self.len {
            self.clear();
        }
        Ok(Some(batch))
    }

    pub fn take_all(&mut self, store: &Store) -> Result<Batch> {
        let columns = self.outputs.iter_mut().map(|output| finish(store, output.take()).map(Into::into));
        Ok(Batch::new(columns.collect::<Result<_>>()?, std::mem::take(&mut self.len)))
    }

    pub fn into_stored(self) -> Vec<StoredColumn<'static>> {
        self.outputs.into_iter().map(|output| output.values).collect()
    }

    fn end_of_part(&self) -> usize {
        let large = || self.outputs.iter().map(|output| &output.values).filter(|values| !values.external.is_empty());
        if large().next().is_none() {
            return self.len;
        }
        let mut bytes = 0;
        let is_last = |&row: &usize| {
            bytes +=
                large().filter_map(|values| Pointer::of(values.cell(row))).map(|to| to.len as usize).sum::<usize>();
            bytes > BATCH_BYTES
        };
        (self.taken..self.len).find(is_last).map_or(self.len, |last| last + 1)
    }
}

impl Output {
    fn take(&mut self) -> StoredColumn<'static> {
        let empty = StoredColumn::with_capacity(self.values.vector.physical(), 0);
        std::mem::replace(&mut self.values, empty)
    }

    fn capture(&mut self, page: &HeapPage<&Page>, number: PageNo, slots: &Mask) {
        if !is_in_header(self.source) {
            return;
        }
        self.captured.resize(self.captured.len().max(page.slots()), 0);
        for slot in slots.iter() {
            self.captured[slot] = match self.source {
                ScanColumn::Xmin => page.inserter(slot).xid() as i64,
                ScanColumn::Inserter => page.inserter(slot).0 as i64,
                ScanColumn::Xmax => page.deleter(slot).map_or(0, |deleter| deleter.xid() as i64),
                _ => tid_value(number, slot),
            };
        }
        if self.source == ScanColumn::RootTid && (page.has_holes() || page.ended_count() > 0) {
            for root in page.slots_where(|state| (state == State::REDIRECT) | state.has(State::CHAINED)).iter() {
                page.chain(root).for_each(|slot| self.captured[slot] = tid_value(number, root));
            }
        }
    }

    #[inline]
    fn add(&mut self, store: &Store, page: &Unlatched, rows: Rows<'_>, count: usize) {
        match self.source {
            ScanColumn::Stored(index) => {
                self.values.append(&page.columns().get(index), rows, count, &store.columns[index].missing)
            }
            ScanColumn::Tid => rows.extend(integers(&mut self.values), |slot| tid_value(page.number(), slot)),
            ScanColumn::Position => {}
            _ => rows.extend(integers(&mut self.values), |slot| self.captured[slot]),
        }
    }
}

#[inline]
fn prefetch(outputs: &[Output], page: &Unlatched, slots: &[u16]) {
    for output in outputs {
        if let ScanColumn::Stored(index) = output.source {
            page.columns().get(index).for_each_place(slots, |place| page.prefetch(place));
        }
    }
}

fn is_in_header(source: ScanColumn) -> bool {
    matches!(source, ScanColumn::RootTid | ScanColumn::Xmin | ScanColumn::Xmax | ScanColumn::Inserter)
}

fn tid_value(page: PageNo, slot: usize) -> i64 {
    Tid::new(page, slot as u16).to_u64() as i64
}

fn integers<'a>(column: &'a mut StoredColumn<'_>) -> &'a mut Vec<i64> {
    let Data::I64(values) = &mut column.vector.to_mut().data else { unreachable!("system columns are integers") };
    values
}

fn finish(store: &Store, column: StoredColumn<'_>) -> Result<Vector> {
    let mut vector = store.expand(column)?;
    if !vector.has_nulls() {
        vector.nulls = None;
    }
    Ok(vector)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn to_rows<'a>(
    mask: &Mask,
    count: usize,
    runs: &'a mut Vec<Range<usize>>,
    slots: &'a mut [u16; MAX_SLOTS + 8],
) -> Rows<'a> {
    if count < LONG_RUN || mask.count_runs() * LONG_RUN > count {
        return Rows::Slots(mask.list(slots));
    }
    runs.clear();
    mask.runs(runs);
    Rows::Runs(runs)
}
