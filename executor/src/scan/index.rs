//! Index scans. The index yields TIDs, and the table AM reads their pages ahead through the prefetcher.

use std::sync::Arc;

use expr::{ColumnId, Needs};
use planner::plan::IndexAccess;
use storage::am::{Fetch, FetchMode, ScanColumn, ScanKey};
use storage::index::{AllVisible, Direction, IndexAm, IndexScan, IndexScanOptions};
use types::order::SortKeys;
use types::{Batch, Result};

use super::keys::KeyTemplate;
use super::ranges::RangeMaker;
use super::{Origin, ScanSpec};
use crate::Context;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

struct Spec {
    scan: ScanSpec,
    index: Arc<catalog::Index>,
    direction: Direction,
    ranges: RangeMaker,
    /// Whether each row is told apart by the outer row that it was found for.
    for_outer_rows: bool,
    index_only: bool,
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
    /// Rows that an index-only scan has found without the table, and not yet returned.
    seen_by_all: usize,
}

struct Handles {
    origin: Origin,
    index: Arc<dyn IndexAm>,
    prefetch: bool,
    entries: Box<dyn IndexScan>,
    rows: Box<dyn Fetch>,
}

impl IndexReader {
    /// With `outer`, the index conditions may use those columns.
    pub fn new(mut scan: ScanSpec, access: &IndexAccess, outer: Option<&[ColumnId]>) -> Result<Self> {
        scan.columns.extend(outer.map(|_| ScanColumn::Position));
        Ok(Self::with_spec(Arc::new(Spec {
            scan,
            index: access.index.clone(),
            direction: if access.backward { Direction::Backward } else { Direction::Forward },
            ranges: RangeMaker::new(access, outer.unwrap_or_default())?,
            for_outer_rows: outer.is_some(),
            index_only: access.index_only,
        })))
    }

    fn with_spec(spec: Arc<Spec>) -> Self {
        let (range_owners, tid_owners, scratch) = Default::default();
        Self {
            spec,
            handles: None,
            keys: None,
            runtime_keys: Vec::new(),
            scratch,
            range_owners,
            tid_owners,
            first_tid: 0,
            seen_by_all: 0,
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

    pub fn start(&mut self, outer: &Batch, limit: Option<usize>, cx: &mut Context) -> Result<()> {
        self.evaluate_keys(cx)?;
        let (spec, statement, keys) = (&self.spec, cx.statement(), self.keys.as_deref().unwrap_or_default());
        let (origin, index) = (Origin::of(&spec.scan, cx)?, statement.relations.index(&spec.index)?);
        let prefetch = statement.limits.index_prefetch;
        let handles = match &mut self.handles {
            Some(kept) if kept.origin.is(&origin) && Arc::ptr_eq(&kept.index, &index) && kept.prefetch == prefetch => {
                kept.rows.rescan(&statement.snapshot, keys)?;
                kept
            }
            slot => {
                let all_visible = spec.index_only.then(|| {
                    let table = origin.table.clone();
                    Arc::new(move |page| table.is_all_visible(page)) as AllVisible
                });
                let options = IndexScanOptions { on_demand: !prefetch, all_visible, ..IndexScanOptions::default() };
                let entries = index.begin_scan(&statement.prefetcher, options);
                let rows =
                    origin.table.begin_fetch(spec.scan.request(keys, cx), FetchMode { from_index: true, prefetch })?;
                slot.insert(Handles { origin, index, prefetch, entries, rows })
            }
        };
        limit.into_iter().for_each(|rows| handles.rows.set_limit(rows));
        // Going backward would also take the outer rows last to first.
        handles.entries.rescan(if spec.for_outer_rows { Direction::Forward } else { spec.direction });
        self.range_owners.clear();
        self.tid_owners.clear();
        (self.first_tid, self.seen_by_all) = (0, 0);
        spec.ranges.make(outer, &mut self.scratch, cx, &mut |row, low, high| {
            self.range_owners.push(row);
            handles.entries.add_range(low, high);
        })
    }

    /// With outer rows, `owners` gets the one that each row was found for.
    pub fn next(&mut self, wanted: usize, owners: &mut Vec<u32>) -> Result<Option<Batch>> {
        let Handles { entries, rows, .. } = self.handles.as_mut().expect("a started scan");
        let batch = rows.next(wanted, &mut |tids, count| {
            let found = entries.next(count)?;
            if self.spec.index_only {
                let before = tids.len();
                tids.extend(found.tids.iter().zip(&found.all_visible).filter(|(_, seen)| !**seen).map(|(tid, _)| *tid));
                self.seen_by_all += found.tids.len() - (tids.len() - before);
            } else {
                tids.extend_from_slice(&found.tids);
            }
            if self.spec.for_outer_rows {
                self.tid_owners.extend(found.ranges.iter().map(|&range| self.range_owners[range as usize]));
            }
            Ok(())
        })?;
        let Some(mut batch) = batch else {
            let rows = self.seen_by_all.min(wanted);
            self.seen_by_all -= rows;
            return Ok((rows > 0).then(|| Batch::new(Vec::new(), rows)));
        };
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

    pub fn close(&mut self) {
        self.reset();
        if self.spec.scan.probe.is_on()
            && let Some(mut handles) = self.handles.take()
        {
            let index = handles.entries.take_stats();
            self.spec.scan.record(|| handles.rows.stats(), index.io, index.searches);
        }
        self.handles.iter_mut().for_each(|handles| handles.rows.release());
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
    limit: Option<usize>,
}

pub(super) fn build(spec: ScanSpec, access: &IndexAccess) -> Result<BoxedOperator> {
    Ok(Box::new(IndexScanOperator { reader: IndexReader::new(spec, access, None)?, started: false, limit: None }))
}

impl Operator for IndexScanOperator {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        (self.started, self.limit) = (false, None);
        self.reader.reset();
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        if !self.started {
            self.reader.start(&Batch::unit(), self.limit, cx)?;
            self.started = true;
        }
        self.reader.next(wanted, &mut Vec::new())
    }

    fn close(&mut self) {
        self.reader.close();
    }

    fn expect(&mut self, rows: usize) {
        self.limit = Some(rows);
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        self.reader.narrow(column, filter);
    }
}
