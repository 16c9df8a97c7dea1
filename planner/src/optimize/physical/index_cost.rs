//! What a scan of a B-tree costs.

use catalog::Index;
use expr::{ColumnId, Expr, Op};

use super::access::Source;
use super::cost::{penalty, whole_rows};
use super::index_match::IndexMatch;
use crate::optimize::{IndexFacts, Optimizer};
use crate::plan::{Attribute, Estimate};

/// For one run of an index scan.
#[derive(Clone, Copy)]
pub(super) struct IndexWork {
    pub index_only: bool,
    /// That pass the index's conditions, and the rows that pass them all.
    pub entries: f64,
    rows: f64,
    /// How far the entries follow the table's order, from 0 to 1.
    pub in_order: f64,
    startup: f64,
    /// In the index alone, and in all.
    searching: f64,
    computing: f64,
    index: Reading,
    table: Reading,
}

#[derive(Clone, Copy)]
struct Reading {
    visits: f64,
    pages: f64,
    uncached: f64,
    /// The share of reads that follow one another, and so are merged.
    merged: f64,
}

impl IndexWork {
    /// For a scan of another kind, whose cost is known.
    pub fn costing(rows: f64, cost: f64) -> Self {
        let (index, table) = (Reading::new(0.0, 0, 0, 0.0), Reading::new(0.0, 0, 0, 0.0));
        Self {
            index_only: false,
            entries: rows,
            rows,
            in_order: 0.0,
            startup: 0.0,
            searching: cost,
            computing: cost,
            index,
            table,
        }
    }

    /// Of this many such scans in a row, with a fixed cost added.
    pub fn repeated(self, times: f64, overhead: f64) -> Self {
        let reading = |one: Reading| Reading { visits: one.visits * times, pages: one.pages * times, ..one };
        let (rows, computing) = (self.rows * times, self.computing * times + overhead);
        Self { rows, computing, index: reading(self.index), table: reading(self.table), ..self }
    }
}

impl Reading {
    fn new(visits: f64, pages: u64, cached_pages: u64, merged: f64) -> Self {
        let pages = pages.max(1) as f64;
        Self { visits, pages, uncached: 1.0 - (cached_pages as f64 / pages).min(1.0), merged }
    }

    /// A page is read once, however often it is visited. Returns the merged and the single pages.
    fn reads(&self, runs: f64) -> [f64; 2] {
        let scattered = -self.pages * (-runs * self.visits / self.pages).exp_m1();
        [self.merged * scattered.max(self.visits.min(self.pages)), (1.0 - self.merged) * scattered]
            .map(|pages| pages * self.uncached)
    }
}

impl Optimizer<'_> {
    pub(super) fn index_work(
        &self,
        source: &Source,
        conditions: &[Expr],
        index: &Index,
        facts: IndexFacts,
        matched: &IndexMatch,
    ) -> IndexWork {
        let (costs, table, of) = (&self.costs, &source.facts, source.filtered());
        let tests = |keys: usize| {
            let within =
                matched.conditions.iter().filter(move |each| each.position < keys && !each.is_row_bound(index));
            within.map(|each| &each.condition)
        };
        let others =
            || conditions.iter().enumerate().filter(|(at, _)| !matched.answered.contains(at)).map(|(_, each)| each);
        let is_single = index.unique && matched.equalities == index.keys.len();
        let predicate = index.predicate.as_ref().and_then(|predicate| self.index_expression(predicate, &source.scan));
        let passing = |keys| match is_single {
            true => 1.0,
            false => whole_rows(of.rows * self.selectivity(tests(keys).chain(&predicate), of)),
        };
        let entries = passing(usize::MAX);
        let rows = if is_single { 1.0 } else { whole_rows(of.rows * self.selectivity(conditions, of)).min(entries) };
        let lists = tests(usize::MAX).filter(|test| matches!(test.op, Op::Quantified { .. }));
        let mut searches = lists.map(|list| self.element_count(&list.args[1])).product::<f64>().max(1.0);

        // A skip scan searches once for each value that it skips over, but never does worse than reading them all.
        let indexed = if predicate.is_some() { passing(0) } else { of.rows.max(1.0) };
        let leaves_for = |entries: f64| (entries / indexed).min(1.0) * facts.pages as f64;
        let last = matched.conditions.last().map_or(0, |last| last.position + 1);
        let (mut searching, mut leaves) = (searches * costs.index_search, searches + leaves_for(entries));
        if last > matched.bounding {
            let spanned = passing(matched.bounding);
            let is_set =
                |position| matched.conditions.iter().any(|each| each.position == position && each.sets_value());
            let skipped = (0..last - 1).filter(|&position| !is_set(position));
            let groups = skipped.map(|position| distinct_keys(source, index, position)).product::<f64>();
            searches *= groups.min(spanned);
            searching = (2.0 * searches * costs.index_search).min(searching + spanned * costs.index_entry);
            leaves = (2.0 * searches + leaves_for(entries)).min(1.0 + leaves_for(spanned));
        }
        searching += entries * costs.index_entry / 2.0;

        let leading =
            index.keys[0].column().and_then(|position| table.statistics.as_ref()?.columns.get(position)?.as_ref());
        let in_order = leading.map_or(0.5, |known| known.correlation.powi(2));
        let neighbours = (searches + (entries / of.rows.max(1.0)).min(1.0) * table.pages as f64).min(entries);
        let index_only = self.context.settings.enable_indexonlyscan && is_covered(source, index, others());
        let all_visible = (table.all_visible_pages as f64 / table.pages.max(1) as f64).min(1.0);
        let visits = if index_only { 1.0 - all_visible } else { 1.0 } * (entries + in_order * (neighbours - entries));

        let (once, filter) = self.evaluation_cost(others());
        let columns = source.scan.columns.len() as f64;
        let per_visit = costs.page_visit + columns * costs.sparse_value;
        let per_entry = costs.index_entry / 2.0 + columns * costs.row + filter;
        let merged = if searches > 1.0 || neighbours < 4.0 { 0.0 } else { in_order };
        IndexWork {
            index_only,
            entries,
            rows,
            in_order,
            startup: once + self.evaluation_cost(tests(usize::MAX)).0 + penalty(self.context.settings.enable_indexscan),
            searching,
            computing: searching + entries * per_entry + visits * per_visit,
            index: Reading::new(
                leaves,
                facts.pages,
                facts.cached_pages,
                if leaves > 4.0 * searches { 0.8 } else { 0.0 },
            ),
            table: Reading::new(visits, table.pages, table.cached_pages, merged),
        }
    }

    fn reading_cost(&self, readings: &[Reading], runs: f64) -> f64 {
        let sum = |kind: usize| readings.iter().map(|reading| reading.reads(runs)[kind]).sum::<f64>();
        sum(0) * self.costs.sequential_read + self.costs.random_reads(sum(1))
    }

    /// Of all `runs` together.
    pub(super) fn index_estimate(&self, work: &IndexWork, runs: f64) -> Estimate {
        Estimate {
            rows: runs * work.rows,
            width: 0.0,
            startup_cost: work.startup + self.costs.index_search.min(work.computing),
            total_cost: work.startup + runs * work.computing + self.reading_cost(&[work.index, work.table], runs),
        }
    }

    /// Of reading the entries and sorting them by their place in the table.
    pub(super) fn gathering_cost(&self, work: &IndexWork) -> f64 {
        let sorting = work.entries * self.costs.operator * (1.0 + (1.0 - work.in_order) * work.entries.log2());
        self.costs.scan_start + work.searching + sorting + self.reading_cost(&[work.index], 1.0)
    }
}

fn distinct_keys(source: &Source, index: &Index, position: usize) -> f64 {
    let rows = source.facts.rows.max(1) as f64;
    let known = index.keys[position]
        .column()
        .and_then(|column| source.facts.statistics.as_ref()?.columns.get(column)?.as_ref());
    known.map_or(rows, |known| if known.distinct < 0.0 { -known.distinct * rows } else { known.distinct.max(1.0) })
}

/// Whether the index has every column that the scan gives or that these conditions test.
fn is_covered<'e>(source: &Source, index: &Index, conditions: impl Iterator<Item = &'e Expr> + Clone) -> bool {
    let is_read = |id: ColumnId| {
        source.output.as_ref().is_none_or(|output| output.contains(id))
            || conditions.clone().flat_map(Expr::columns).any(|tested| tested == id)
    };
    let is_stored = |position| {
        index.columns().any(|column| column == position)
            && index.entry_parts(&source.scan.table).any(|(_, column)| column == Some(position))
    };
    source.scan.columns.iter().filter(|(id, _)| is_read(*id)).all(|(_, attribute)| match *attribute {
        Attribute::User(position) => is_stored(position),
        other => other == Attribute::TableOid,
    })
}
