//! Index scans. The index yields TIDs, and the table AM reads their pages ahead through the prefetcher.

use std::sync::Arc;

use expr::{ColumnId, Expr, Needs};
use planner::plan::{self, Attribute, IndexAccess};
use storage::am::{Fetch, FetchMode, ScanColumn, ScanKey};
use storage::index::{AllVisible, Direction, IndexAm, IndexScan, IndexScanOptions};
use types::order::SortKeys;
use types::{BATCH_ROWS, Batch, Result};

use super::index_only::Decoder;
use super::keys::KeyTemplate;
use super::ranges::RangeMaker;
use super::scout::{Patrol, Scout};
use super::{Origin, ScanSpec};
use crate::Context;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

struct Spec {
    scan: ScanSpec,
    access: IndexAccess,
    ranges: RangeMaker,
    /// Whether each row is told apart by the outer row that it was found for.
    for_outer_rows: bool,
    /// For an index-only scan.
    decoder: Option<Decoder>,
}

/// Finds the rows for one batch of outer rows at a time, so that the misses of all their probes are in flight together.
pub(crate) struct IndexReader {
    spec: Arc<Spec>,
    handles: Option<Handles>,
    keys: Option<Vec<ScanKey>>,
    runtime_keys: Vec<ScanKey>,
    scratch: SortKeys,
    /// The outer row of each range, and of each TID from number `first_tid` on.
    range_owners: Vec<u32>,
    tid_owners: Vec<u32>,
    first_tid: usize,
    /// Since the start: the entries drawn, and under a limit for each outer row, how many were that row's.
    drawn: usize,
    drawn_by_row: Vec<usize>,
}

struct Handles {
    origin: Origin,
    index: Arc<dyn IndexAm>,
    prefetch: bool,
    entries: Box<dyn IndexScan>,
    rows: Box<dyn Fetch>,
    scout: Scout,
}

/// How far a scan will be read.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    All,
    /// Probably only this many rows.
    Rows(usize),
    /// Only this many entries of each range.
    EntriesOfEach(usize),
}

impl IndexReader {
    /// With `outer`, the index conditions may use those columns.
    pub fn new(
        mut spec: ScanSpec,
        scan: &plan::Scan,
        access: &IndexAccess,
        outer: Option<&[ColumnId]>,
    ) -> Result<Self> {
        let position =
            |id| if let Some(Attribute::User(position)) = scan.attribute(id) { Some(position) } else { None };
        let tested = || scan.pushed.iter().flat_map(Expr::columns).filter_map(position).collect::<Vec<_>>();
        let decoder = access.index_only.then(|| Decoder::new(&scan.table, &access.index, &spec.columns, &tested()));
        spec.columns.extend((outer.is_some() || access.index_only).then_some(ScanColumn::Position));
        Ok(Self::with_spec(Arc::new(Spec {
            scan: spec,
            access: access.clone(),
            ranges: RangeMaker::new(access, outer.unwrap_or_default())?,
            for_outer_rows: outer.is_some(),
            decoder: decoder.transpose()?,
        })))
    }

    fn with_spec(spec: Arc<Spec>) -> Self {
        let (range_owners, tid_owners, scratch, drawn_by_row) = Default::default();
        Self {
            spec,
            handles: None,
            keys: None,
            runtime_keys: Vec::new(),
            scratch,
            range_owners,
            tid_owners,
            first_tid: 0,
            drawn: 0,
            drawn_by_row,
        }
    }

    pub fn needs(&self) -> &Needs {
        &self.spec.ranges.needs
    }

    /// Another reader with the same scan keys, for a worker.
    pub fn share(&mut self, cx: &mut Context) -> Result<Self> {
        self.evaluate_keys(cx)?;
        let mut other = Self::with_spec(self.spec.clone());
        other.keys = self.keys.clone();
        Ok(other)
    }

    /// Forgets the scan keys, whose values may have changed.
    pub fn reset(&mut self) {
        self.keys = None;
        self.runtime_keys.clear();
    }

    pub fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if self.keys.is_none() {
            self.runtime_keys.extend(self.spec.scan.runtime_key(column, filter));
        }
    }

    fn evaluate_keys(&mut self, cx: &mut Context) -> Result<()> {
        if self.keys.is_none() {
            let mut keys = KeyTemplate::evaluate_all(&self.spec.scan.keys, &self.spec.scan.table, cx)?;
            keys.append(&mut self.runtime_keys);
            self.keys = Some(keys);
        }
        Ok(())
    }

    pub fn start(&mut self, outer: &Batch, extent: Extent, cx: &mut Context) -> Result<()> {
        self.evaluate_keys(cx)?;
        let (spec, statement, keys) = (&self.spec, cx.statement(), self.keys.as_deref().unwrap_or_default());
        let (origin, index) = (Origin::of(&spec.scan, cx)?, statement.relations.index(&spec.access.index)?);
        let prefetch = statement.limits.index_prefetch;
        let handles = match &mut self.handles {
            Some(kept) if kept.origin.is(&origin) && Arc::ptr_eq(&kept.index, &index) && kept.prefetch == prefetch => {
                kept.rows.rescan(&statement.snapshot, keys)?;
                kept
            }
            slot => {
                let all_visible = spec.decoder.as_ref().map(|_| {
                    let table = origin.table.clone();
                    Arc::new(move |page| table.is_all_visible(page)) as AllVisible
                });
                let needs_keys = spec.decoder.as_ref().is_some_and(Decoder::needs_keys);
                let options = IndexScanOptions { on_demand: !prefetch, all_visible, keys: needs_keys };
                let entries = index.begin_scan(&statement.prefetcher, options);
                let rows =
                    origin.table.begin_fetch(spec.scan.request(keys, cx), FetchMode { from_index: true, prefetch })?;
                slot.insert(Handles { origin, index, prefetch, entries, rows, scout: Scout::default() })
            }
        };
        if prefetch && !spec.for_outer_rows && !cx.outer_rows.is_empty() {
            let reads = handles.entries.stats().io.reads_issued + handles.rows.stats().io.reads_issued;
            // Where keys remove rows, the last run says more than the limit does.
            let entries_per_row = if let Extent::Rows(rows) = extent { Some(rows.max(self.drawn)) } else { None };
            let table = spec.decoder.is_none().then_some(&mut *handles.rows as &mut dyn Fetch);
            let patrol = Patrol { access: &spec.access, index: &*handles.index, table, reads, entries_per_row };
            handles.scout.look_ahead(patrol, cx)?;
        }
        // Going backward would also take the outer rows last to first.
        let backward = spec.access.backward && !spec.for_outer_rows;
        handles.entries.rescan(if backward { Direction::Backward } else { Direction::Forward });
        self.drawn_by_row.clear();
        match extent {
            Extent::All => {}
            Extent::Rows(rows) => handles.rows.set_limit(rows),
            Extent::EntriesOfEach(entries) => {
                handles.entries.limit_ranges(entries);
                self.drawn_by_row.resize(outer.len, 0);
            }
        }
        self.range_owners.clear();
        self.tid_owners.clear();
        (self.first_tid, self.drawn) = (0, 0);
        let serializable = cx.statement().transaction().is_serializable().then(|| cx.statement().clone());
        spec.ranges.make(outer, &mut self.scratch, cx, &mut |row, range| {
            serializable.iter().for_each(|statement| range.note_read(statement, &spec.access.index));
            self.range_owners.push(row);
            range.add_to(&mut *handles.entries);
        })
    }

    /// After a start with [`Extent::EntriesOfEach`], how many entries each outer row has had.
    pub fn entries_by_row(&self) -> &[usize] {
        &self.drawn_by_row
    }

    /// With outer rows, `owners` gets the one that each row was found for.
    pub fn next(&mut self, wanted: usize, owners: &mut Vec<u32>) -> Result<Option<Batch>> {
        if self.spec.decoder.is_some() {
            return self.next_from_entries(wanted, owners);
        }
        let Handles { entries, rows, .. } = self.handles.as_mut().expect("a started scan");
        let batch = rows.next(wanted, &mut |tids, count| {
            let found = entries.next(count)?;
            tids.extend_from_slice(&found.tids);
            self.drawn += found.tids.len();
            if self.spec.for_outer_rows {
                self.tid_owners.extend(found.ranges.iter().map(|&range| self.range_owners[range as usize]));
                count_by_row(&found.ranges, &self.range_owners, &mut self.drawn_by_row);
            }
            Ok(())
        })?;
        discard_dead(&mut **rows, &mut **entries)?;
        let Some(mut batch) = batch else { return Ok(None) };
        if self.spec.for_outer_rows {
            let positions = batch.columns.pop().expect("the last column is the position");
            let positions = positions.values::<i64>();
            owners.extend(positions.iter().map(|&position| self.tid_owners[position as usize - self.first_tid]));
            let used = positions.last().map_or(self.first_tid, |&last| last as usize);
            self.tid_owners.drain(..used - self.first_tid);
            self.first_tid = used;
        }
        Ok(Some(batch))
    }

    fn next_from_entries(&mut self, wanted: usize, owners: &mut Vec<u32>) -> Result<Option<Batch>> {
        let Handles { entries, rows, .. } = self.handles.as_mut().expect("a started scan");
        let (decoder, keys) = (self.spec.decoder.as_ref().expect("an index-only scan"), self.keys.as_deref());
        let mut count = wanted.clamp(1, BATCH_ROWS);
        loop {
            let found = entries.next(count)?;
            if found.tids.is_empty() {
                return Ok(None);
            }
            count_by_row(&found.ranges, &self.range_owners, &mut self.drawn_by_row);
            let decoded = decoder.decode(found, keys.unwrap_or_default(), &mut **rows, self.first_tid)?;
            self.first_tid += decoded.heap_fetches;
            self.spec.scan.probe.record(|node| {
                node.heap_fetches += decoded.heap_fetches as u64;
                node.rows_pushed_out += decoded.rows_removed as u64;
            });
            if self.spec.for_outer_rows {
                let owner = |&entry: &u32| self.range_owners[found.ranges[entry as usize] as usize];
                owners.extend(decoded.entries.iter().map(owner));
            }
            discard_dead(&mut **rows, &mut **entries)?;
            if decoded.rows.len > 0 {
                return Ok(Some(decoded.rows));
            }
            runtime::check_interrupt()?;
            count = (count * 2).min(BATCH_ROWS);
        }
    }

    pub fn close(&mut self) {
        self.reset();
        if self.spec.scan.probe.is_on()
            && let Some(handles) = self.handles.take()
        {
            self.spec.scan.record(|| handles.rows.stats());
            // What the scout read, the scan then found cached.
            let (mut index, scouted) = (handles.entries.stats(), handles.scout.stats().io);
            index.io.hits = index.io.hits.saturating_sub(scouted.pages_read);
            index.io += storage::IoStats { hits: 0, forward_steps: 0, backward_steps: 0, runs: 0, ..scouted };
            self.spec.scan.probe.record(|node| node.index.add(index, 0));
        }
        self.handles.iter_mut().for_each(|handles| handles.rows.release());
    }
}

fn discard_dead(rows: &mut dyn Fetch, entries: &mut dyn IndexScan) -> Result<()> {
    let dead = rows.take_dead();
    if dead.is_empty() { Ok(()) } else { entries.discard(dead) }
}

fn count_by_row(ranges: &[u32], range_owners: &[u32], counts: &mut [usize]) {
    if !counts.is_empty() {
        ranges.iter().for_each(|&range| counts[range_owners[range as usize] as usize] += 1);
    }
}

impl Drop for IndexReader {
    fn drop(&mut self) {
        self.close();
    }
}

struct IndexScanOperator {
    reader: IndexReader,
    started: bool,
    extent: Extent,
}

pub(super) fn build(spec: ScanSpec, scan: &plan::Scan, access: &IndexAccess) -> Result<BoxedOperator> {
    let reader = IndexReader::new(spec, scan, access, None)?;
    Ok(Box::new(IndexScanOperator { reader, started: false, extent: Extent::All }))
}

impl Operator for IndexScanOperator {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        (self.started, self.extent) = (false, Extent::All);
        self.reader.reset();
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        if !self.started {
            self.reader.start(&Batch::unit(), self.extent, cx)?;
            self.started = true;
        }
        self.reader.next(wanted, &mut Vec::new())
    }

    fn close(&mut self) {
        self.reader.close();
    }

    fn expect(&mut self, rows: usize) {
        self.extent = Extent::Rows(rows);
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        self.reader.narrow(column, filter);
    }
}
