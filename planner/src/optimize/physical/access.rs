//! Chooses between reading a whole table and reading it through an index.

use std::mem::take;
use std::sync::Arc;

use catalog::Index;
use expr::{ColumnId, Expr, Op};
use functions::index::IndexMethod;
use types::{CompareOp, Physical, Result};

use super::bitmap::BitmapPath;
use super::cost::{cost_of_first, penalty, whole_rows};
pub(super) use super::index_cost::IndexWork;
use super::index_match::IndexMatch;
use super::profile::Filterable;
use super::selectivity::Filtered;
use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::{as_bound, has_subplan, key_column};
use crate::optimize::properties::scan_columns;
use crate::optimize::{Optimizer, TableFacts};
use crate::plan::{Access, Estimate, IndexAccess, KeyShape, Node, Plan, Scan};

/// Page summaries cover about this many pages each, so a scan that skips still reads as many.
const SUMMARY_PAGES: f64 = 32.0;
/// A scan that costs less gains too little from a bitmap to pay for planning one.
const WORTH_A_BITMAP: f64 = 5.0;

/// A scan whose access is being chosen. All its conditions are in `filter`.
#[derive(Clone)]
pub(super) struct Source {
    pub scan: Box<Scan>,
    pub facts: TableFacts,
    pub columns: ColumnSet,
    /// The columns that are read beyond the conditions, if that is known.
    pub output: Option<ColumnSet>,
    /// For a family: those that may hold its rows, each with its place. They have no conditions yet.
    pub members: Vec<(usize, Source)>,
}

pub(super) struct IndexPath {
    pub index: Arc<Index>,
    pub matched: IndexMatch,
    pub backward: bool,
    pub work: IndexWork,
}

impl Source {
    pub fn new(scan: Box<Scan>, facts: TableFacts) -> Self {
        Self { columns: scan_columns(&scan), scan, facts, output: None, members: Vec::new() }
    }

    #[must_use]
    pub fn giving(self, output: &[ColumnId]) -> Self {
        Self { output: Some(ColumnSet::of(output)), ..self }
    }

    pub fn filtered(&self) -> Filtered<'_> {
        Filtered { columns: &self.columns, rows: self.facts.rows as f64 }
    }
}

impl IndexPath {
    fn finds_one_row(&self) -> bool {
        self.index.is_always_unique() && self.matched.equalities == self.index.keys.len()
    }
}

impl Optimizer<'_> {
    pub(super) fn measure(&mut self, scan: Box<Scan>) -> Result<Source> {
        if let Some(family) = scan.family.clone() {
            return self.measure_family(scan, &family);
        }
        let facts = self.context.measurements.table(&scan.table)?;
        self.profiles.read_scan(&scan, &facts);
        let mut source = Source::new(scan, facts);
        let implied =
            source.scan.filter.iter().flat_map(|each| super::local_time::implied_bounds(each, &source.columns));
        let implied: Vec<_> = implied.filter(|bound| !source.scan.filter.contains(bound)).collect();
        source.scan.filter.extend(implied);
        Ok(source)
    }

    pub(super) fn plan_scan(&mut self, scan: Box<Scan>, output: &[ColumnId], wanted: Option<f64>) -> Result<Plan> {
        let source = self.measure(scan)?;
        self.plan_source(source, output, wanted)
    }

    pub(super) fn plan_source(&mut self, source: Source, output: &[ColumnId], wanted: Option<f64>) -> Result<Plan> {
        if source.scan.family.is_some() {
            return self.plan_family(&source, output, wanted);
        }
        let (source, guessed) = (source.giving(output), self.guessed_parameter.get());
        let path = self.best_index(&source, &source.scan.filter, wanted)?;
        let settings = self.context.settings;
        if path.as_ref().is_some_and(|path| path.finds_one_row() && settings.enable_indexscan) {
            self.guessed_parameter.set(guessed);
            return Ok(self.index_scan(source, path.expect("just tested")));
        }
        self.had_choice |= !source.scan.table.indexes.is_empty();
        let (sequential, filterable) = self.sequential_estimate(&source, output.len());
        let by_index =
            path.as_ref().map_or(f64::INFINITY, |path| cost_of_first(&self.index_estimate(&path.work, 1.0), wanted));
        let best = by_index.min(cost_of_first(&sequential, wanted));
        let conditions = &source.scan.filter;
        let bitmap = match best > WORTH_A_BITMAP && !source.scan.table.indexes.is_empty() {
            true => self.best_bitmap(&source, conditions, conditions.len())?,
            false => None,
        };
        self.note_narrowing(&source);
        if let Some(bitmap) = bitmap {
            let estimate = self.bitmap_estimate(&source, &bitmap, sequential.rows);
            if cost_of_first(&estimate, wanted) < best {
                return Ok(self.bitmap_scan(source, bitmap, estimate));
            }
        }
        if let Some(path) = path.filter(|_| by_index <= best) {
            return Ok(self.index_scan(source, path));
        }
        for &id in output.iter().filter(|_| settings.enable_quals_push_down && source.facts.push_down) {
            let integer = matches!(self.query.type_of(id).physical(), Physical::I16 | Physical::I32 | Physical::I64);
            if let Some(profile) = self.profiles.get_mut(id).filter(|_| integer) {
                profile.filterable = Some(filterable);
            }
        }
        Ok(self.finish_scan(source, sequential))
    }

    /// Each index that may be used, with what it answers.
    pub(super) fn index_matches(
        &self,
        source: &Source,
        conditions: &[Expr],
    ) -> impl Iterator<Item = (Arc<Index>, IndexMatch)> {
        let scan = &source.scan;
        let indexes =
            scan.table.indexes.iter().filter(|_| matches!(scan.access, Access::Sequential) && scan.family.is_none());
        indexes
            .filter_map(move |index| Some((index.clone(), self.match_index(index, scan, &source.columns, conditions)?)))
    }

    /// The cheapest among the indexes that narrow the search.
    pub(super) fn best_index(
        &self,
        source: &Source,
        conditions: &[Expr],
        wanted: Option<f64>,
    ) -> Result<Option<IndexPath>> {
        let mut best: Option<(f64, IndexPath)> = None;
        for (index, matched) in self.index_matches(source, conditions) {
            let narrows = !matched.conditions.is_empty() || index.predicate.is_some();
            if !narrows && self.context.settings.enable_seqscan {
                continue;
            }
            let path = self.index_path(source, conditions, index, matched)?;
            let Some(path) = path.filter(|path| narrows || path.work.index_only) else { continue };
            if path.finds_one_row() {
                return Ok(Some(path));
            }
            let cost = cost_of_first(&self.index_estimate(&path.work, 1.0), wanted);
            if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                best = Some((cost, path));
            }
        }
        Ok(best.map(|(_, path)| path))
    }

    /// One for each index that narrows the search.
    pub(super) fn index_bitmaps(&self, source: &Source, conditions: &[Expr]) -> Result<Vec<BitmapPath>> {
        let mut bitmaps = Vec::new();
        for (index, matched) in self.index_matches(source, conditions) {
            if !matches!(index.method, IndexMethod::BTree | IndexMethod::Hash) {
                bitmaps.extend(self.search_bitmap(source, index, matched)?);
            } else if (!matched.conditions.is_empty() || index.predicate.is_some())
                && let Some(IndexPath { index, matched, work, .. }) =
                    self.index_path(source, conditions, index, matched)?
            {
                let access = IndexAccess { index, backward: false, index_only: false, conditions: matched.conditions };
                let used = matched.used.iter().chain(&matched.answered).copied().collect();
                let path = BitmapPath::leaf(access, work.entries, self.gathering_cost(&work));
                bitmaps.push(BitmapPath { used, answered: matched.answered.to_vec(), in_order: work.in_order, ..path });
            }
        }
        Ok(bitmaps)
    }

    pub(super) fn index_path(
        &self,
        source: &Source,
        conditions: &[Expr],
        index: Arc<Index>,
        matched: IndexMatch,
    ) -> Result<Option<IndexPath>> {
        // A hash index lacks the NULLs, and the others give only bitmaps.
        if !index.is_btree() && (index.method != IndexMethod::Hash || matched.conditions.is_empty()) {
            return Ok(None);
        }
        let Some(facts) = self.context.measurements.index(&index)? else { return Ok(None) };
        let work = self.index_work(source, conditions, &index, facts, &matched);
        Ok(Some(IndexPath { index, matched, backward: false, work }))
    }

    fn takes_as_key(&self, source: &Source, condition: &Expr) -> bool {
        self.context.settings.enable_quals_push_down
            && source.facts.push_down
            && KeyShape::of(condition, &source.scan).is_some()
            && !self.is_volatile(condition)
    }

    fn sequential_estimate(&self, source: &Source, output_columns: usize) -> (Estimate, Filterable) {
        let (costs, table, of) = (&self.costs, &source.facts, source.filtered());
        let (keys, others): (Vec<&Expr>, Vec<&Expr>) =
            source.scan.filter.iter().partition(|each| self.takes_as_key(source, each));
        let sampled = match &source.scan.access {
            Access::Sample(sample) => match self.peek(&sample.percent) {
                Some(types::Value::F64(percent)) => (percent / 100.0).clamp(0.0, 1.0),
                _ => 0.1,
            },
            _ => 1.0,
        };
        let passing = of.rows * sampled * self.selectivity(keys.iter().copied(), of);
        let rows = passing * self.selectivity(others.iter().copied(), of);

        let unskipped = self.unskipped_share(source, &keys);
        let (pages, tested) = (table.pages as f64 * unskipped, of.rows * unskipped);
        let reads = pages * (1.0 - table.cached_pages as f64 / table.pages.max(1) as f64).max(0.0);
        let key_weight = |key: &&Expr| if matches!(key.op, Op::Call(..)) { 10.0 } else { 1.0 };
        let testing = pages * costs.scan_page + tested * costs.scan_key * keys.iter().map(key_weight).sum::<f64>();
        let columns = (output_columns + others.len()).min(source.scan.columns.len()) as f64;
        let copying = columns * (tested * costs.dense_value).min(passing * costs.sparse_value);
        let (once, filter) = self.evaluation_cost(others.iter().copied());

        let enabled = self.context.settings.enable_seqscan || source.scan.table.kind != catalog::TableKind::Heap;
        let startup_cost = costs.scan_start + once + self.evaluation_cost(keys.iter().copied()).0 + penalty(enabled);
        let floor = startup_cost
            + reads * costs.sequential_read
            + reads.min(1.0) * costs.read_latency
            + testing * costs.parallel;
        let total_cost = floor + (copying + passing * filter) * costs.parallel;
        (Estimate { rows: whole_rows(rows), width: 0.0, startup_cost, total_cost }, Filterable { rows: passing, floor })
    }

    /// The share of pages that summaries do not rule out. They help where a column is stored nearly in order.
    fn unskipped_share(&self, source: &Source, keys: &[&Expr]) -> f64 {
        let bounded =
            |key: &Expr| key_column(as_bound(key, &source.columns).filter(|(_, op, _)| *op != CompareOp::Ne)?.0);
        let in_order = |id| {
            self.profiles.get(id).and_then(|each| each.statistics()).is_some_and(|known| known.correlation.abs() > 0.99)
        };
        let skipping = keys.iter().copied().filter(|key| bounded(key).is_some_and(in_order));
        let pages = source.facts.pages.max(1) as f64;
        let kept = (self.selectivity(skipping, source.filtered()) + SUMMARY_PAGES / pages + 0.002).min(1.0);
        1.0 - (1.0 - kept) * (source.facts.all_visible_pages as f64 / pages).min(1.0)
    }

    /// Conditions on a column leave fewer of its values for a join or a grouping to meet.
    fn note_narrowing(&mut self, source: &Source) {
        let only_column = |condition: &Expr| {
            let mut local = condition.columns().filter(|&id| source.columns.contains(id));
            local.next().filter(|&id| local.all(|other| other == id))
        };
        let mut done = ColumnSet::default();
        for id in source.scan.filter.iter().filter_map(only_column).filter(|&id| done.insert(id)) {
            let own = source.scan.filter.iter().filter(|condition| only_column(condition) == Some(id));
            let share = self.selectivity(own, source.filtered());
            if let Some(profile) = self.profiles.get_mut(id) {
                profile.narrowed = share;
            }
        }
    }

    /// `path` must have been matched against the scan's conditions, and perhaps more after those.
    pub(super) fn index_scan(&self, mut source: Source, path: IndexPath) -> Plan {
        let mut places = 0..;
        source.scan.filter.retain(|_| places.next().is_some_and(|at| !path.matched.answered.contains(&at)));
        let access = IndexAccess {
            index: path.index,
            backward: path.backward,
            index_only: path.work.index_only,
            conditions: path.matched.conditions,
        };
        source.scan.access = Access::Index(access);
        self.finish_scan(source, self.index_estimate(&path.work, 1.0))
    }

    pub(super) fn finish_scan(&self, mut source: Source, estimate: Estimate) -> Plan {
        let (pushed, mut filter): (_, Vec<_>) =
            take(&mut source.scan.filter).into_iter().partition(|each| self.takes_as_key(&source, each));
        filter.sort_by_key(has_subplan);
        (source.scan.pushed, source.scan.filter) = (pushed, filter);
        Plan { estimate, ..Plan::new(Node::Scan(source.scan)) }
    }
}
