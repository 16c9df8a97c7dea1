//! What each node did, for EXPLAIN ANALYZE.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use planner::plan::Plan;
use storage::IoStats;
use types::{Batch, Result};

use crate::Context;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

/// Totals over all loops and workers. Times include the node's inputs; nothing else does.
#[derive(Clone, Debug, Default)]
pub struct NodeProfile {
    /// Zero if it never ran.
    pub loops: u64,
    pub rows: u64,
    pub startup_time: Duration,
    pub total_time: Duration,
    /// The most cores that shared it, if it was split.
    pub workers: usize,
    /// By a scan's or a filter's conditions, or by a join's.
    pub rows_filtered: u64,
    /// By keys inside the table AM.
    pub rows_pushed_out: u64,
    pub runtime_filters: u64,
    pub pages_skipped: u64,
    pub table_io: IoStats,
    pub index: IndexProfile,
    /// A bitmap scan's, in the order of the plan.
    pub indexes: Vec<IndexProfile>,
    pub heap_fetches: u64,
    /// The pages that a bitmap scan read for certain rows, and those that it read whole.
    pub heap_pages: [u64; 2],
    pub rows_rechecked_out: u64,
    pub peak_memory: usize,
    pub spilled_bytes: u64,
    pub top_n: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexProfile {
    pub searches: u64,
    pub entries: u64,
    pub io: IoStats,
}

impl IndexProfile {
    pub(crate) fn add(&mut self, stats: storage::index::IndexScanStats, entries: usize) {
        self.searches += stats.searches;
        self.entries += entries as u64;
        self.io += stats.io;
    }
}

#[derive(Default)]
pub struct Profile {
    /// By the node's address, which the query's `Arc` keeps fixed.
    nodes: HashMap<usize, Arc<Mutex<NodeProfile>>>,
}

impl Profile {
    pub fn node(&self, plan: &Plan) -> NodeProfile {
        self.nodes.get(&std::ptr::from_ref(plan).addr()).map(|node| node.lock().clone()).unwrap_or_default()
    }

    pub(crate) fn probe(&mut self, plan: &Plan) -> Probe {
        Probe(Some(self.nodes.entry(std::ptr::from_ref(plan).addr()).or_default().clone()))
    }
}

/// An operator's way to its node's profile. It does nothing unless the plan is being measured.
#[derive(Clone, Default)]
pub(crate) struct Probe(Option<Arc<Mutex<NodeProfile>>>);

impl Probe {
    #[inline]
    pub fn record(&self, change: impl FnOnce(&mut NodeProfile)) {
        if let Some(node) = &self.0 {
            change(&mut node.lock());
        }
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn record_memory(&self, bytes: usize) {
        self.record(|node| node.peak_memory = node.peak_memory.max(bytes));
    }

    /// Adds the counting of rows and time.
    pub fn measure(&self, operator: BoxedOperator) -> BoxedOperator {
        match self.0 {
            None => operator,
            Some(_) => Box::new(Measured { operator, probe: self.clone(), sharers: 1, started: false }),
        }
    }
}

struct Measured {
    operator: BoxedOperator,
    probe: Probe,
    /// Parts run side by side, so each adds only its share of its time.
    sharers: u32,
    started: bool,
}

impl Measured {
    fn timed<T>(&mut self, action: impl FnOnce(&mut dyn Operator) -> T) -> T {
        let start = Instant::now();
        let result = action(&mut *self.operator);
        let elapsed = start.elapsed() / self.sharers;
        self.probe.record(|node| {
            node.total_time += elapsed;
            if !self.started {
                node.startup_time += elapsed;
            }
        });
        result
    }
}

impl Operator for Measured {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.started = false;
        self.probe.record(|node| node.loops += 1);
        self.timed(|operator| operator.open(cx))
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let batch = self.timed(|operator| operator.next(cx, wanted))?;
        self.started = true;
        self.probe.record(|node| node.rows += batch.as_ref().map_or(0, |batch| batch.len as u64));
        Ok(batch)
    }

    fn close(&mut self) {
        self.operator.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        let Some(parts) = self.timed(|operator| operator.split(cx, parts))? else { return Ok(None) };
        let sharers = parts.len();
        self.probe.record(|node| node.workers = node.workers.max(sharers));
        let measured = |operator| -> BoxedOperator {
            Box::new(Self { operator, probe: self.probe.clone(), sharers: sharers as u32, started: self.started })
        };
        Ok(Some(parts.into_iter().map(measured).collect()))
    }

    fn expect(&mut self, rows: usize) {
        self.operator.expect(rows);
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        self.operator.narrow(column, filter);
    }
}
