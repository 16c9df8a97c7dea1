//! Which of a scan's conditions a GIN, GiST, SP-GiST or BRIN index can answer, and at what cost.

use std::sync::Arc;

use catalog::Index;
use expr::{Expr, Op, Test};
use functions::index::{Datum, IndexMethod, OperatorClass, Search};
use types::{Result, SortOrder, Vector};

use super::access::Source;
use super::bitmap::BitmapPath;
use super::cost::{penalty, whole_rows};
use super::index_match::{IndexMatch, is_key};
use super::order::Order;
use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::plan::{Access, Estimate, IndexAccess, IndexCondition, Nearest, Plan};

/// How many entries a search reads for each row that it finds, and how many stretches if its operand is not known.
const ENTRIES_PER_ROW: f64 = 4.0;
const GUESSED_STRETCHES: f64 = 4.0;
/// A nearest-first scan reads this many rows for each that is wanted, in about this many searches.
const NEAREST_ROWS: f64 = 8.0;
const NEAREST_SEARCHES: f64 = 100.0;

impl Optimizer<'_> {
    /// Adds the conditions on one column that its class has searches for.
    pub(super) fn match_class(
        &self,
        class: &OperatorClass,
        (position, key): (usize, &Expr),
        local: &ColumnSet,
        conditions: &[Expr],
        found: &mut IndexMatch,
    ) {
        for (at, condition) in conditions.iter().enumerate() {
            let [left, right] = &condition.args[..] else { continue };
            let commuted = !is_key(left, key) && !matches!(condition.op, Op::Quantified { .. });
            let (column, operand) = if commuted { (right, left) } else { (left, right) };
            let usable = IndexCondition { position, condition: condition.clone(), commuted };
            // The first operand has the operator's collation.
            let collations = [left.ty.collation(), key.ty.collation()];
            if is_key(column, key)
                && (collations[0] == collations[1] || collations.iter().all(|each| each.is_deterministic()))
                && !local.meets(operand)
                && !self.is_volatile(operand)
                && usable.symbol().is_some_and(|symbol| class.search_for(symbol, commuted).is_some())
                && !self.known_search(class, &usable).is_some_and(|search| search.is_everything())
            {
                found.conditions.push(usable);
                found.answered.push(at);
                found.used.push(at);
            }
        }
    }

    fn known_search(&self, class: &OperatorClass, usable: &IndexCondition) -> Option<Search> {
        if matches!(usable.condition.op, Op::Quantified { test: Test::Call(_) | Test::Compare(_), .. }) {
            return None;
        }
        let operand = &usable.condition.args[usize::from(!usable.commuted)];
        let value = self.peek(operand).filter(|value| !value.is_null())?;
        let vector = &Vector::single(operand.ty.physical(), &value);
        class.search_for(usable.symbol()?, usable.commuted)?(Datum { ty: operand.ty, vector, row: 0 }).ok()
    }

    pub(super) fn search_bitmap(
        &self,
        source: &Source,
        index: Arc<Index>,
        matched: IndexMatch,
    ) -> Result<Option<BitmapPath>> {
        let facts = self.context.measurements.index(&index)?;
        let Some(facts) = facts.filter(|_| !matched.conditions.is_empty()) else { return Ok(None) };
        let (costs, of) = (&self.costs, source.filtered());
        let predicate = index.predicate.as_ref().and_then(|predicate| self.index_expression(predicate, &source.scan));
        let share = self.selectivity(matched.conditions.iter().map(|each| &each.condition).chain(&predicate), of);
        let (mut rows, mut in_order) = (whole_rows(of.rows * share), 0.0);
        let stretches = |each: &IndexCondition| match index.search_class(each.position) {
            Some(class) => self.known_search(class, each).map_or(GUESSED_STRETCHES, |search| stretches_of(&search)),
            None => 1.0,
        };
        let searches: f64 = matched.conditions.iter().map(stretches).sum();
        let (mut entries, mut leaves) = (ENTRIES_PER_ROW * rows, searches + share * facts.pages as f64 / 8.0);
        if index.method == IndexMethod::Brin {
            let correlation = |each: &IndexCondition| {
                let known = source.facts.statistics.as_ref()?.columns.get(index.keys[each.position].column()?)?;
                Some(known.as_ref()?.correlation.powi(2))
            };
            let together = matched.conditions.iter().map(|each| correlation(each).unwrap_or(0.9)).fold(0.0, f64::max);
            let zones = (source.facts.pages as f64 / f64::from(index.pages_per_range())).max(1.0);
            rows = of.rows * (share + 1.0 / zones + (1.0 - together).sqrt() * (rows / zones).min(1.0)).min(1.0);
            (entries, leaves, in_order) = (2.0 * zones, facts.pages as f64, 1.0);
        }
        let reads =
            leaves.min(facts.pages as f64) * (1.0 - facts.cached_pages as f64 / facts.pages.max(1) as f64).max(0.0);
        let cost = costs.scan_start
            + searches * costs.index_search
            + entries * costs.index_entry / 4.0
            + costs.random_reads(reads);
        let access = IndexAccess { index, backward: false, index_only: false, conditions: matched.conditions };
        let used = matched.used.iter().chain(&matched.answered).copied().collect();
        Ok(Some(BitmapPath {
            used,
            answered: matched.answered.to_vec(),
            in_order,
            ..BitmapPath::leaf(access, rows, cost)
        }))
    }

    /// A scan in the order of `column <-> operand`, if an index has that.
    pub(super) fn nearest_scan(&self, source: &Source, order: &Order) -> Result<Option<Plan>> {
        let [(distance, SortOrder::ASCENDING)] = order else { return Ok(None) };
        let (Op::Call(function, _), [left, right]) = (&distance.op, &distance.args[..]) else { return Ok(None) };
        let Some(symbol) = function.symbol.filter(|_| !self.is_volatile(distance)) else { return Ok(None) };
        let commuted = !source.columns.meets(left);
        let (column, operand) = if commuted { (right, left) } else { (left, right) };
        for (index, _) in self.index_matches(source, &source.scan.filter).filter(|_| !source.columns.meets(operand)) {
            let measures = |&position: &usize| {
                index.ring(position, symbol, operand.ty, commuted).is_some()
                    && self
                        .index_expression(&index.keys[position].expr, &source.scan)
                        .is_some_and(|key| is_key(column, &key))
            };
            let Some(position) = (0..index.keys.len()).find(measures) else { continue };
            if self.context.measurements.index(&index)?.is_none() {
                continue;
            }
            let (costs, table, of) = (&self.costs, &source.facts, source.filtered());
            let uncached = (1.0 - table.cached_pages as f64 / table.pages.max(1) as f64).max(0.0);
            let per_row = costs.page_visit + costs.index_entry + uncached * costs.random_read;
            let startup_cost = NEAREST_SEARCHES * costs.index_search + penalty(self.context.settings.enable_indexscan);
            let rows = whole_rows(of.rows * self.selectivity(&source.scan.filter, of));
            let total_cost = startup_cost + NEAREST_ROWS * of.rows * per_row;
            let mut source = source.clone();
            let distance = IndexCondition { position, condition: distance.clone(), commuted };
            source.scan.access = Access::Nearest(Nearest { index, distance });
            return Ok(Some(self.finish_scan(source, Estimate { rows, width: 0.0, startup_cost, total_cost })));
        }
        Ok(None)
    }
}

fn stretches_of(search: &Search) -> f64 {
    match search {
        Search::All => 0.0,
        Search::Deferred(_) => 4.0 * GUESSED_STRETCHES,
        // Most of the size classes of intervals are empty, and are passed on one leaf.
        Search::Keys(ranges, Some(_)) => (ranges.len() as f64).sqrt(),
        Search::Keys(ranges, None) => ranges.len() as f64,
        Search::And(parts) | Search::Or(parts) | Search::AtLeast(_, parts) => parts.iter().map(stretches_of).sum(),
        Search::Exact(search) => stretches_of(search),
    }
}
