//! Chooses the indexes of a bitmap scan: one for each arm of an OR, and several for an AND while each pays its way.

use expr::{Expr, Op};
use types::Result;

use super::access::Source;
use super::cost::{penalty, whole_rows};
use crate::optimize::Optimizer;
use crate::optimize::conditions::conjuncts;
use crate::plan::{Access, Bitmap, BitmapAccess, BitmapNode, Estimate, IndexAccess, Plan};

/// Each arm is matched against every index, beside all the other conditions.
const MOST_ARMS: usize = 1000;
/// From this many rows on, the table is read on all cores.
const PARALLEL_ROWS: f64 = 1024.0;

/// A way to find the rows that may pass some of a list of conditions.
#[derive(Clone)]
pub(super) struct BitmapPath {
    /// Its estimate has the rows found, and the cost of finding them.
    pub bitmap: Bitmap,
    /// Places in the list: the conditions that narrow it, and those of them that it stands for in full.
    pub used: Vec<usize>,
    pub answered: Vec<usize>,
    /// How far the rows that it finds lie together, from 0 to 1.
    pub in_order: f64,
}

impl BitmapPath {
    pub fn leaf(access: IndexAccess, rows: f64, cost: f64) -> Self {
        let bitmap = Bitmap { node: BitmapNode::Index(access), estimate: gathered(rows, cost) };
        Self { bitmap, used: Vec::new(), answered: Vec::new(), in_order: 0.0 }
    }

    fn and(&self, other: &Self, table_rows: f64) -> Self {
        let (own, others) = (self.bitmap.estimate, other.bitmap.estimate);
        let mut parts = match &self.bitmap.node {
            BitmapNode::And(parts) => parts.clone(),
            _ => vec![self.bitmap.clone()],
        };
        parts.push(other.bitmap.clone());
        let estimate = gathered(own.rows * others.rows / table_rows.max(1.0), own.total_cost + others.total_cost);
        Self {
            bitmap: Bitmap { node: BitmapNode::And(parts), estimate },
            used: [&self.used[..], &other.used].concat(),
            answered: [&self.answered[..], &other.answered].concat(),
            in_order: self.in_order.min(other.in_order),
        }
    }
}

fn gathered(rows: f64, cost: f64) -> Estimate {
    Estimate { rows: whole_rows(rows), width: 0.0, startup_cost: 0.0, total_cost: cost }
}

impl Optimizer<'_> {
    /// The cheapest that uses one of the first `required` conditions.
    pub(super) fn best_bitmap(
        &self,
        source: &Source,
        conditions: &[Expr],
        required: usize,
    ) -> Result<Option<BitmapPath>> {
        runtime::check_stack()?;
        let mut paths = self.index_bitmaps(source, conditions)?;
        for at in (0..required).filter(|&at| conditions[at].op == Op::Or) {
            paths.extend(self.bitmap_of_arms(source, conditions, at)?);
        }
        let cost = |path: &BitmapPath| self.bitmap_cost(source, conditions, path);
        let mut paths: Vec<_> = paths.into_iter().map(|path| (cost(&path), path)).collect();
        paths.sort_by(|a, b| a.0.total_cmp(&b.0));
        let is_wanted = |path: &BitmapPath| required == conditions.len() || path.used.iter().any(|&at| at < required);
        let Some(first) = paths.iter().position(|(_, path)| is_wanted(path)) else { return Ok(None) };
        let (mut least, mut best) = paths.remove(first);
        for (_, path) in paths {
            if !path.used.is_empty() && path.used.iter().all(|at| !best.used.contains(at)) {
                let both = best.and(&path, source.facts.rows as f64);
                if cost(&both) < least {
                    (least, best) = (cost(&both), both);
                }
            }
        }
        Ok(Some(best))
    }

    fn bitmap_of_arms(&self, source: &Source, conditions: &[Expr], at: usize) -> Result<Option<BitmapPath>> {
        let or = &conditions[at];
        if or.args.len() > MOST_ARMS || self.is_volatile(or) {
            return Ok(None);
        }
        let others: Vec<usize> = (0..conditions.len()).filter(|&other| conditions[other].op != Op::Or).collect();
        let (mut parts, mut used, mut is_whole, mut in_order) = (Vec::new(), vec![at], true, 1.0f64);
        for arm in or.args.iter().map(conjuncts) {
            let all: Vec<Expr> = arm.iter().chain(others.iter().map(|&other| &conditions[other])).cloned().collect();
            let Some(path) = self.best_bitmap(source, &all, arm.len())? else { return Ok(None) };
            if !path.used.iter().any(|&place| place < arm.len()) {
                return Ok(None);
            }
            is_whole &= (0..arm.len()).all(|place| path.answered.contains(&place));
            used.extend(path.used.iter().filter_map(|place| Some(others[place.checked_sub(arm.len())?])));
            in_order = in_order.min(path.in_order);
            parts.push(path.bitmap);
        }
        let sum = |figure: fn(&Estimate) -> f64| parts.iter().map(|part| figure(&part.estimate)).sum::<f64>();
        let estimate = gathered(sum(|part| part.rows).min(source.facts.rows as f64), sum(|part| part.total_cost));
        let bitmap = Bitmap { node: BitmapNode::Or(parts), estimate };
        Ok(Some(BitmapPath { bitmap, used, answered: Vec::from_iter(is_whole.then_some(at)), in_order }))
    }

    pub(super) fn bitmap_cost(&self, source: &Source, conditions: &[Expr], path: &BitmapPath) -> f64 {
        let (costs, table, found) = (&self.costs, &source.facts, path.bitmap.estimate);
        let all_pages = table.pages.max(1) as f64;
        let scattered = -all_pages * (-found.rows / all_pages).exp_m1();
        let together = (1.0 + all_pages * found.rows / table.rows.max(1) as f64).min(scattered);
        let pages = scattered + path.in_order * (together - scattered);
        let reads = pages * (1.0 - table.cached_pages as f64 / all_pages).max(0.0);
        let merged = (pages / all_pages).max(if pages < 4.0 { 0.0 } else { path.in_order });
        let reading = reads * merged * costs.sequential_read + costs.random_reads(reads * (1.0 - merged));

        let others = conditions.iter().enumerate().filter(|(at, _)| !path.answered.contains(at));
        let (once, filter) = self.evaluation_cost(others.map(|(_, condition)| condition));
        let columns = source.scan.columns.len() as f64;
        let computing = pages * (costs.page_visit + columns * costs.sparse_value)
            + found.rows * (costs.index_entry / 2.0 + columns * costs.row + filter);
        let share = if found.rows < PARALLEL_ROWS { 1.0 } else { costs.parallel };
        self.bitmap_startup(path) + once + reading + computing * share
    }

    fn bitmap_startup(&self, path: &BitmapPath) -> f64 {
        path.bitmap.estimate.total_cost + self.costs.scan_start + penalty(self.context.settings.enable_bitmapscan)
    }

    pub(super) fn bitmap_estimate(&self, source: &Source, path: &BitmapPath, rows: f64) -> Estimate {
        let total_cost = self.bitmap_cost(source, &source.scan.filter, path);
        Estimate { rows, width: 0.0, startup_cost: self.bitmap_startup(path), total_cost }
    }

    pub(super) fn bitmap_scan(&self, mut source: Source, path: BitmapPath, estimate: Estimate) -> Plan {
        let mut places = 0..;
        let is_answered = |_: &mut Expr| places.next().is_some_and(|at| path.answered.contains(&at));
        let recheck = source.scan.filter.extract_if(.., is_answered).collect();
        source.scan.access = Access::Bitmap(BitmapAccess { source: path.bitmap, recheck });
        self.finish_scan(source, estimate)
    }
}
