//! What this executor's work costs. The unit is a microsecond, which is near enough PostgreSQL's in size.

use expr::{Expr, Op};

use crate::optimize::{Optimizer, Settings};
use crate::plan::Estimate;

/// Added for a method that a setting turns off, which is still used when there is no other.
const DISABLED: f64 = 1e10;
const NANOSECOND: f64 = 1e-3;

/// Each is for one row, page or call.
pub(in crate::optimize) struct Costs {
    /// The share of its work that a parallel operator takes in time.
    pub parallel: f64,
    pub scan_start: f64,
    pub scan_page: f64,
    pub scan_key: f64,
    /// One column of a row, next to others that are read, and on its own.
    pub dense_value: f64,
    pub sparse_value: f64,
    pub sequential_read: f64,
    pub random_read: f64,
    /// Of a read that nothing overlaps.
    pub read_latency: f64,
    pub reads_in_flight: f64,
    pub index_search: f64,
    pub index_entry: f64,
    pub page_visit: f64,
    pub operator: f64,
    pub row: f64,
    pub hash_start: f64,
    pub hash_insert: f64,
    pub byte: f64,
    pub subplan_call: f64,
    pub row_change: f64,
}

impl Costs {
    pub fn new(settings: &Settings) -> Self {
        let default = &Settings::DEFAULT;
        let tuple = NANOSECOND * settings.cpu_tuple_cost / default.cpu_tuple_cost;
        let operator = NANOSECOND * settings.cpu_operator_cost / default.cpu_operator_cost;
        let index = NANOSECOND * settings.cpu_index_tuple_cost / default.cpu_index_tuple_cost;
        let random = settings.random_page_cost / default.random_page_cost;
        let in_flight = if settings.enable_indexscan_prefetch { settings.effective_io_concurrency.max(1) } else { 1 };
        Self {
            parallel: (settings.workers.max(1) as f64).powf(-0.75),
            scan_start: 1000.0 * tuple,
            scan_page: 100.0 * tuple,
            scan_key: 0.7 * operator,
            dense_value: tuple,
            sparse_value: 15.0 * tuple,
            sequential_read: 4.0 * settings.seq_page_cost / default.seq_page_cost,
            random_read: 8.0 * random,
            read_latency: 100.0 * random,
            reads_in_flight: in_flight as f64,
            index_search: 300.0 * index,
            index_entry: 20.0 * index,
            page_visit: 100.0 * tuple,
            operator: 1.5 * operator,
            row: 2.0 * tuple,
            hash_start: 1000.0 * tuple,
            hash_insert: 15.0 * tuple,
            byte: 0.25 * tuple,
            subplan_call: 1000.0 * tuple,
            row_change: 500.0 * tuple,
        }
    }

    /// It grows as the table outgrows the processor's caches.
    pub fn hash_probe(&self, entries: f64) -> f64 {
        self.row * (entries.max(1.0).log10() - 3.0).mul_add(1.3, 1.0).clamp(1.0, 8.0)
    }

    /// `kept` is how many of the first rows are wanted.
    pub fn sort(&self, rows: f64, kept: f64, width: f64) -> f64 {
        let kept = kept.clamp(1.0, rows.max(1.0));
        self.hash_start
            + rows * self.row * 2.0
            + kept * (2.0 * self.row * (kept + 1.0).log2() + 2.0 * width * self.byte)
    }

    pub fn random_reads(&self, pages: f64) -> f64 {
        pages * self.random_read.max(self.read_latency / self.reads_in_flight.min(pages).max(1.0))
    }
}

pub(super) fn penalty(enabled: bool) -> f64 {
    if enabled { 0.0 } else { DISABLED }
}

/// A count of rows that later arithmetic can rely on.
pub(super) fn whole_rows(rows: f64) -> f64 {
    if rows.is_nan() { 1.0 } else { rows.round().clamp(1.0, 1e100) }
}

/// The cost of the first `wanted` rows.
pub(super) fn cost_of_first(estimate: &Estimate, wanted: Option<f64>) -> f64 {
    let share = wanted.map_or(1.0, |wanted| (wanted / estimate.rows.max(1.0)).min(1.0));
    estimate.startup_cost + share * (estimate.total_cost - estimate.startup_cost)
}

impl Optimizer<'_> {
    /// What the expressions cost once, and for each row.
    pub(super) fn evaluation_cost<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> (f64, f64) {
        let (mut once, mut each) = (0.0, 0.0);
        for node in exprs.into_iter().flat_map(Expr::nodes) {
            match node.op {
                Op::Const(_) | Op::Column(_) | Op::Parameter(_) | Op::Relabel(_) => {}
                Op::Subquery(id) => {
                    let subquery = self.query.subquery(id);
                    let parameters =
                        subquery.parameters.iter().copied().collect::<crate::optimize::column_set::ColumnSet>();
                    let cost = subquery.plan.estimate.total_cost;
                    if !node.args.is_empty() && subquery.plan.expressions().any(|expr| parameters.meets(expr)) {
                        each += self.costs.subplan_call + cost;
                    } else {
                        once += cost;
                    }
                }
                Op::Call(..) if node.args.iter().any(|arg| arg.ty.info().length < 0) => {
                    each += 6.0 * self.costs.operator
                }
                _ => each += self.costs.operator,
            }
        }
        (once, each)
    }
}
