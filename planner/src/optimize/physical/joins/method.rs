//! The rows of one join, and the cost of each way to run it.

use expr::Expr;
use smallvec::SmallVec;
use types::Result;

use super::graph::{Graph, Key, Link, Operand, Set};
use super::search::{Search, Step, Tree};
use crate::optimize::Optimizer;
use crate::optimize::physical::access::{IndexPath, IndexWork, Source};
use crate::optimize::physical::cost::{penalty, whole_rows};
use crate::optimize::physical::profile::Filterable;
use crate::plan::{JoinKind, JoinMethod};

/// An anti join is never trusted to remove more than the rest.
const LEAST_UNMATCHED: f64 = 0.02;

/// One join, with its sides in one of their two orders.
#[derive(Clone)]
struct Pairing<'a> {
    left: usize,
    right: usize,
    kind: JoinKind,
    link: Link<'a>,
    /// The pairs whose keys are equal, the rows of the join, and those that pass the filters after it.
    pairs: f64,
    joined: f64,
    rows: f64,
}

impl<'a> Search<'a> {
    /// `rows` is an earlier estimate for the same relations, kept so that costs compare fairly.
    pub(super) fn best_join(&mut self, left: usize, right: usize, share: f64, rows: Option<f64>) -> Result<Tree> {
        let mut pairing = self.pairing(left, right);
        pairing.rows = rows.unwrap_or(pairing.rows);
        let mut best = self.nested_loop(&pairing);
        let mut consider =
            |tree: Option<Tree>| best = tree.filter(|tree| tree.cost(share) < best.cost(share)).unwrap_or(best);
        consider(self.hash(&pairing));
        consider(self.merge(&pairing));
        consider(self.lookup(&pairing, false)?);
        if let Some(mirror) = mirrored(&pairing) {
            consider(self.hash(&mirror));
            if mirror.kind == JoinKind::Inner {
                consider(Some(self.nested_loop(&mirror)));
                consider(self.lookup(&mirror, false)?);
            } else if mirror.kind == JoinKind::RightSemi && mirror.link.conditions.is_empty() {
                consider(self.lookup(&mirror, true)?);
            }
        }
        Ok(best)
    }

    pub(super) fn lookup_only(&mut self, left: usize, right: usize) -> Result<Option<Tree>> {
        let pairing = self.pairing(left, right);
        self.lookup(&pairing, false)
    }

    fn pairing(&self, left: usize, right: usize) -> Pairing<'a> {
        let (graph, a, b) = (self.graph, &self.trees[left], &self.trees[right]);
        let kind = graph.dependent(b.set).map_or(JoinKind::Inner, |(_, dependent)| dependent.kind);
        let link = graph.link(a.set, b.set, 0);
        let selectivity = |places: &[usize]| places.iter().map(|&at| graph.predicates[at].selectivity).product::<f64>();
        let of_key = |key: &Key<'_>| {
            let (left, right) = (&key.left.profile, &key.right.profile);
            (1.0 - left.null_share()) * (1.0 - right.null_share())
                / self.domain(key, a.set).max(self.domain(&key.flipped(), b.set))
        };
        let spanning = graph
            .composite_keys
            .iter()
            .filter(|(pair, _)| pair & a.set != 0 && pair & b.set != 0 && pair & !(a.set | b.set) == 0);
        let equal =
            link.keys.iter().map(of_key).product::<f64>() * spanning.map(|(_, factor)| *factor).fold(1.0, f64::max);
        let pairs = a.rows * b.rows * equal.min(1.0);
        let passing = selectivity(&link.conditions);
        let matched = || {
            let with_key = link.keys.iter().map(|key| self.key_share(key, b)).product::<f64>().min(pairs / a.rows);
            with_key * (1.0 - (1.0 - passing).powf((pairs / (a.rows * with_key).max(f64::MIN_POSITIVE)).max(1.0)))
        };
        let joined = match kind {
            JoinKind::Semi => a.rows * matched(),
            JoinKind::Anti => a.rows * (1.0 - matched()).max(LEAST_UNMATCHED),
            JoinKind::Single | JoinKind::Mark(_) => a.rows,
            JoinKind::Left => (pairs * passing).max(a.rows),
            JoinKind::Full => (pairs * passing).max(a.rows).max(b.rows),
            _ => pairs * passing,
        };
        let rows = whole_rows(joined * selectivity(&link.filters));
        Pairing { left, right, kind, link, pairs, joined: whole_rows(joined), rows }
    }

    /// The values that a key's left operand can have in this set: no more than any equal of it there can.
    fn domain(&self, key: &Key<'_>, set: Set) -> f64 {
        let equals = self.graph.classes.get(key.id).into_iter().flat_map(|class| &class.members);
        equals
            .filter(|each| each.relations & set != 0)
            .map(|each| each.profile.domain())
            .fold(key.left.profile.domain(), f64::min)
    }

    /// The share of the left's values that the right side has.
    fn key_share(&self, key: &Key<'_>, right: &Tree) -> f64 {
        let present = key.right.distinct.min(key.right.profile.distinct_in(right.rows));
        present / key.left.profile.domain().max(key.right.profile.domain())
    }

    /// `startup` and `total` lack only the work on the pairs and on the result.
    fn tree(&self, pairing: &Pairing<'_>, method: JoinMethod, tested: f64, startup: f64, total: f64) -> Tree {
        let (left, right, costs) = (&self.trees[pairing.left], &self.trees[pairing.right], &self.optimizer.costs);
        let kind = pairing.kind;
        let width = left.width * f64::from(kind.returns_left()) + right.width * f64::from(kind.returns_right());
        let cost = |places: &[usize]| places.iter().map(|&at| self.graph.predicates[at].cost + costs.row).sum::<f64>();
        let per_row = costs.row + width * costs.byte + cost(&pairing.link.filters);
        let work = (tested * cost(&pairing.link.conditions) + pairing.joined * per_row) * costs.parallel;
        let step =
            Step { left: pairing.left, right: pairing.right, kind, method, distinct: false, rows: pairing.joined };
        let driver = left.driver.filter(|_| !kind.tracks_right());
        Tree {
            set: left.set | right.set,
            rows: pairing.rows,
            width,
            startup,
            total: total + work,
            driver,
            step: Some(step),
        }
    }

    fn nested_loop(&self, pairing: &Pairing<'_>) -> Tree {
        let (left, right, costs) = (&self.trees[pairing.left], &self.trees[pairing.right], &self.optimizer.costs);
        let keys = pairing.link.keys.len() as f64;
        // With keys it could only win on an estimate of very few rows, and would be ruinous if that were wrong.
        let avoided = penalty(self.optimizer.context.settings.enable_nestloop) + penalty(keys == 0.0) / 2.0;
        let held = right.total + right.rows * (costs.row + right.width * costs.byte) + avoided;
        let pairs = left.rows * right.rows;
        let total = left.total + held + pairs * keys * costs.operator;
        with_floor_raised(self.tree(pairing, JoinMethod::NestedLoop, pairs, left.startup + held, total), held)
    }

    fn hash(&self, pairing: &Pairing<'_>) -> Option<Tree> {
        let (probe, build, costs) = (&self.trees[pairing.left], &self.trees[pairing.right], &self.optimizer.costs);
        let keys = &pairing.link.keys;
        // Otherwise a full join would compare all pairs.
        if keys.is_empty() || !(self.optimizer.context.settings.enable_hashjoin || pairing.kind == JoinKind::Full) {
            return None;
        }
        let extra_keys = (keys.len() - 1) as f64 * costs.row;
        let building = build.rows * (costs.hash_insert + extra_keys + build.width * costs.byte);
        let mut fixed = build.total + costs.hash_start + building * costs.parallel;
        let startup = probe.startup + fixed;

        // The build's keys thin the rows in the probe side's scan, and so all the work between that and here.
        let (mut passing, mut probe_cost) = (1.0, probe.total);
        if let Some((driver, filterable)) = probe.driver.filter(|_| !pairing.kind.keeps_unmatched_left()) {
            let filters = keys.iter().filter_map(|key| Some(Key { left: self.equal_in(key, driver)?, ..*key }));
            passing = filters.map(|key| self.key_share(&key, build)).product::<f64>();
            passing = passing.max((pairing.pairs / probe.rows).min(1.0) * passing.sqrt());
            if passing < 1.0 {
                probe_cost = filterable.floor + (probe.total - filterable.floor).max(0.0) * passing;
                fixed += filterable.rows * costs.scan_key * costs.parallel * (1.0 - passing);
            }
        }
        let probing = probe.rows * passing * (costs.hash_probe(build.rows) + extra_keys) * costs.parallel;
        let mut tree = self.tree(pairing, JoinMethod::Hash, pairing.pairs, startup, probe_cost + fixed + probing);
        if let Some((_, filterable)) = &mut tree.driver {
            filterable.rows *= passing;
        }
        if !pairing.kind.returns_left() {
            tree.startup = tree.total;
        }
        tree.startup = tree.startup.min(tree.total);
        Some(with_floor_raised(tree, fixed))
    }

    /// The key's left operand, or an equal of it, that the scan of this relation can be filtered by.
    fn equal_in(&self, key: &Key<'a>, relation: Set) -> Option<&'a Operand> {
        let equals = self.graph.classes.get(key.id).into_iter().flat_map(|class| &class.members);
        equals.chain([key.left]).find(|each| each.relations == relation && each.profile.filterable.is_some())
    }

    fn merge(&self, pairing: &Pairing<'a>) -> Option<Tree> {
        let (settings, costs) = (self.optimizer.context.settings, &self.optimizer.costs);
        let (left, right) = (&self.trees[pairing.left], &self.trees[pairing.right]);
        if pairing.link.keys.is_empty()
            || pairing.kind.tracks_right()
            || !settings.enable_mergejoin
            || settings.enable_hashjoin
        {
            return None;
        }
        // The cost of the first row, and of all.
        let sorted = |at: usize, key: fn(&Key<'a>) -> &'a Operand| {
            let side = &self.trees[at];
            let sort = side.total + costs.sort(side.rows, side.rows, side.width) + penalty(settings.enable_sort);
            let keys = pairing.link.keys.iter().map(|each| &key(each).expr);
            let in_order = self
                .optimizer
                .merge_input(self.graph, at, keys)
                .map(|(_, path)| self.optimizer.index_estimate(&path.work, 1.0));
            in_order
                .filter(|scan| scan.total_cost < sort)
                .map_or((sort, sort), |scan| (scan.startup_cost, scan.total_cost))
        };
        let (first, second) = (sorted(pairing.left, |key| key.left), sorted(pairing.right, |key| key.right));
        let startup = first.0 + second.0;
        let tree = self.tree(
            pairing,
            JoinMethod::Merge,
            pairing.pairs,
            startup,
            first.1 + second.1 + (left.rows + right.rows) * costs.hash_insert,
        );
        Some(Tree { driver: None, ..tree })
    }

    fn lookup(&mut self, pairing: &Pairing<'_>, distinct: bool) -> Result<Option<Tree>> {
        let (optimizer, left, right) = (self.optimizer, self.trees[pairing.left], pairing.right);
        let Some(source) = self.graph.relations.get(right).and_then(|relation| relation.source.as_ref()) else {
            return Ok(None);
        };
        if pairing.kind.tracks_right() && !distinct {
            return Ok(None);
        }
        let offered = pairing.link.keys.iter().map(|key| key.id);
        let offered: SmallVec<_> =
            offered.chain(pairing.link.conditions.iter().map(|at| at + self.graph.classes.len())).collect();
        let work: Option<IndexWork> = match self.lookups.entry((right, offered)) {
            hashbrown::hash_map::Entry::Occupied(known) => *known.get(),
            hashbrown::hash_map::Entry::Vacant(slot) => {
                *slot.insert(optimizer.lookup_work(source, &lookup_conditions(self.graph, &pairing.link))?)
            }
        };
        let Some(work) = work else { return Ok(None) };

        let costs = &optimizer.costs;
        let (mut probes, mut startup, mut before) = (left.rows, left.startup, left.total);
        if distinct {
            probes = pairing.link.keys.iter().map(|key| key.left.distinct).product::<f64>().min(left.rows);
            before += costs.hash_start + left.rows * costs.hash_insert;
            startup = before;
        }
        let estimate = optimizer.index_estimate(&work, probes);
        // The index's own estimate takes the keys to be independent.
        let matches = if pairing.link.keys.is_empty() { 0.0 } else { pairing.pairs };
        let unforeseen = (matches - estimate.rows).max(0.0) * costs.page_visit;
        let fixed = penalty(optimizer.context.settings.enable_nestloop) + costs.scan_start / 2.0;
        let total = before + fixed + estimate.total_cost + unforeseen;
        let mut tree =
            self.tree(pairing, JoinMethod::IndexLookup, estimate.rows, startup + fixed + estimate.startup_cost, total);
        tree.step = tree.step.map(|step| Step { distinct, ..step });
        Ok(Some(with_floor_raised(tree, fixed + estimate.startup_cost)))
    }
}

impl Optimizer<'_> {
    /// An index that gives one table of a merge join in the order of its keys.
    pub(super) fn merge_input<'g, 'e>(
        &self,
        graph: &'g Graph,
        tree: usize,
        keys: impl Iterator<Item = &'e Expr>,
    ) -> Option<(&'g Source, IndexPath)> {
        let source = graph.relations.get(tree)?.source.as_ref()?;
        let order: Vec<_> = keys.map(|key| (key.clone(), types::SortOrder::ASCENDING)).collect();
        Some((source, self.ordered_path(source, &order, None).ok()??))
    }

    fn lookup_work(&self, source: &Source, offered: &[Expr]) -> Result<Option<IndexWork>> {
        if source.scan.family.is_some() {
            return self.family_lookup(source, offered);
        }
        if let Some(path) = self.lookup_path(source, offered)? {
            return Ok(Some(path.work));
        }
        let is_btree = |index: &std::sync::Arc<catalog::Index>| index.is_btree();
        if offered.iter().all(|each| each.op != expr::Op::Or) && source.scan.table.indexes.iter().all(is_btree) {
            return Ok(None);
        }
        let conditions = [offered, &source.scan.filter].concat();
        let path = self.best_bitmap(source, &conditions, offered.len())?;
        Ok(path.filter(|path| path.used.iter().any(|&at| at < offered.len())).map(|path| {
            let cost = self.costs.subplan_call + self.bitmap_cost(source, &conditions, &path);
            IndexWork::costing(path.bitmap.estimate.rows, cost)
        }))
    }

    /// The best index for the scan's conditions followed by the join's, if it answers any of the join's.
    pub(in crate::optimize::physical) fn lookup_path(
        &self,
        source: &Source,
        offered: &[Expr],
    ) -> Result<Option<IndexPath>> {
        let own = source.scan.filter.len();
        let conditions = [&source.scan.filter[..], offered].concat();
        let mut best: Option<(f64, IndexPath)> = None;
        for (index, matched) in self.index_matches(source, &conditions) {
            if matched.used.iter().chain(&matched.answered).any(|&at| at >= own)
                && let Some(path) = self.index_path(source, &conditions, index, matched)?
            {
                let cost = self.index_estimate(&path.work, 100.0).total_cost;
                if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                    best = Some((cost, path));
                }
            }
        }
        Ok(best.map(|(_, path)| path))
    }
}

/// All of a join's conditions, keys first.
pub(super) fn lookup_conditions(graph: &Graph, link: &Link<'_>) -> Vec<Expr> {
    link.keys
        .iter()
        .map(Key::condition)
        .chain(link.conditions.iter().map(|&at| graph.predicates[at].expr.clone()))
        .collect()
}

fn mirrored<'a>(pairing: &Pairing<'a>) -> Option<Pairing<'a>> {
    let kind = match pairing.kind {
        JoinKind::Inner | JoinKind::Full => pairing.kind,
        JoinKind::Left => JoinKind::Right,
        JoinKind::Semi => JoinKind::RightSemi,
        JoinKind::Anti => JoinKind::RightAnti,
        _ => return None,
    };
    let mut mirror = Pairing { left: pairing.right, right: pairing.left, kind, ..pairing.clone() };
    mirror.link.keys.iter_mut().for_each(|key| *key = key.flipped());
    Some(mirror)
}

fn with_floor_raised(mut tree: Tree, cost: f64) -> Tree {
    tree.driver =
        tree.driver.map(|(set, filterable)| (set, Filterable { floor: filterable.floor + cost, ..filterable }));
    tree
}
