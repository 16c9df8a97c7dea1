//! Finds the cheapest tree of joins: by dynamic programming for a few relations, and greedily for many.

use hashbrown::HashMap;
use smallvec::SmallVec;
use types::Result;

use super::graph::{Graph, Set, members};
use crate::optimize::Optimizer;
use crate::optimize::physical::access::IndexWork;
use crate::optimize::physical::profile::Filterable;
use crate::plan::{JoinKind, JoinMethod};

/// Dynamic programming takes up to 3^n steps.
const MOST_SEARCHED_FULLY: usize = 10;

/// A way to join a set of relations.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    pub set: Set,
    pub rows: f64,
    pub width: f64,
    pub startup: f64,
    pub total: f64,
    /// The relation whose scan feeds the pipeline, if a hash join above could filter that scan.
    pub driver: Option<(Set, Filterable)>,
    /// None for one relation.
    pub step: Option<Step>,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    /// Places among the trees.
    pub left: usize,
    pub right: usize,
    pub kind: JoinKind,
    pub method: JoinMethod,
    /// The left side is a semi join's subquery, whose distinct keys are looked up.
    pub distinct: bool,
    /// Before the filters on the join's result.
    pub rows: f64,
}

impl Tree {
    /// Of this share of its rows.
    pub fn cost(&self, share: f64) -> f64 {
        self.startup + share * (self.total - self.startup)
    }
}

pub(super) struct Search<'a> {
    pub optimizer: &'a Optimizer<'a>,
    pub graph: &'a Graph,
    /// The first are the relations themselves.
    pub trees: Vec<Tree>,
    /// By relation and by the conditions offered to it.
    pub lookups: HashMap<(usize, SmallVec<[usize; 4]>), Option<IndexWork>>,
    neighbours: Vec<Set>,
}

impl<'a> Search<'a> {
    pub fn new(optimizer: &'a Optimizer<'a>, graph: &'a Graph) -> Self {
        let leaf = |(at, relation): (usize, &super::graph::Relation)| {
            let estimate = relation.plan.estimate;
            Tree {
                set: 1 << at,
                rows: estimate.rows.max(1.0),
                width: relation.width,
                startup: estimate.startup_cost,
                total: estimate.total_cost,
                driver: relation.filterable.map(|filterable| (1 << at, filterable)),
                step: None,
            }
        };
        let trees = graph.relations.iter().enumerate().map(leaf).collect();
        Self { optimizer, graph, trees, lookups: HashMap::new(), neighbours: neighbours(graph) }
    }

    /// The place of the best tree for reading this share of the result.
    pub fn cheapest(&mut self, share: f64) -> Result<usize> {
        if self.graph.relations.len() <= MOST_SEARCHED_FULLY { self.exhaustive(share) } else { self.greedy(share) }
    }

    fn exhaustive(&mut self, share: f64) -> Result<usize> {
        let all = (1usize << self.graph.relations.len()) - 1;
        let mut best: Vec<Option<usize>> = vec![None; all + 1];
        for set in 1..=all {
            if set.is_power_of_two() {
                best[set] = Some(set.trailing_zeros() as usize);
                continue;
            }
            let mut found: Option<Tree> = None;
            let rest = set & (set - 1);
            let mut part = rest;
            while part != 0 {
                if let (Some(a), Some(b)) = (best[set & !part], best[part])
                    && let Some(tree) = self.pair(a, b, share, found.map(|tree| tree.rows))?
                    && found.is_none_or(|found| tree.cost(share) < found.cost(share))
                {
                    found = Some(tree);
                }
                part = (part - 1) & rest;
            }
            best[set] = found.map(|tree| self.keep(tree));
        }
        Ok(best[all].expect("the graph is connected"))
    }

    /// Again and again makes the join that adds least, counting the rows that it leaves for later joins.
    fn greedy(&mut self, share: f64) -> Result<usize> {
        let mut forest: Vec<usize> = (0..self.graph.relations.len()).collect();
        let mut options: Vec<(f64, Tree)> = Vec::new();
        let mut paired = 0;
        while forest.len() > 1 {
            runtime::check_interrupt()?;
            for newer in paired..forest.len() {
                for &older in &forest[..newer] {
                    if let Some(tree) = self.pair(older, forest[newer], share, None)? {
                        let before = self.trees[older].total + self.trees[forest[newer]].total;
                        options.push((tree.total - before + tree.rows * self.optimizer.costs.hash_insert, tree));
                    }
                }
            }
            let &(_, tree) = options.iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("the graph is connected");
            options.retain(|(_, other)| other.set & tree.set == 0);
            forest.retain(|&at| self.trees[at].set & tree.set == 0);
            paired = forest.len();
            forest.push(self.keep(tree));
        }
        Ok(forest[0])
    }

    /// Joins every other relation by index lookups, which keep the first one's order.
    pub fn lookups_from(&mut self, first: usize) -> Result<Option<usize>> {
        let mut current = first;
        for _ in 1..self.graph.relations.len() {
            let mut options = Vec::new();
            for next in 0..self.graph.relations.len() {
                if self.trees[current].set >> next & 1 == 0 && self.can_join(current, next) {
                    options.extend(self.lookup_only(current, next)?);
                }
            }
            let Some(tree) = options.into_iter().min_by(|a, b| a.rows.total_cmp(&b.rows)) else { return Ok(None) };
            current = self.keep(tree);
        }
        Ok(Some(current))
    }

    fn keep(&mut self, tree: Tree) -> usize {
        self.trees.push(tree);
        self.trees.len() - 1
    }

    fn pair(&mut self, a: usize, b: usize, share: f64, rows: Option<f64>) -> Result<Option<Tree>> {
        let (a, b) = if self.graph.dependent(self.trees[a].set).is_some() { (b, a) } else { (a, b) };
        if self.can_join(a, b) { self.best_join(a, b, share, rows).map(Some) } else { Ok(None) }
    }

    fn can_join(&self, left: usize, right: usize) -> bool {
        let (left, right) = (self.trees[left].set, self.trees[right].set);
        self.graph.dependent(left).is_none()
            && match self.graph.dependent(right) {
                Some((_, dependent)) => dependent.needs & !left == 0,
                None => members(left).any(|at| self.neighbours[at] & right != 0),
            }
    }
}

/// For each relation, those that it may be joined with. Parts that no condition links are linked at their smallest.
fn neighbours(graph: &Graph) -> Vec<Set> {
    let mut neighbours = vec![0; graph.relations.len()];
    let linked =
        graph.classes.iter().map(|class| class.relations).chain(graph.predicates.iter().map(|each| each.relations));
    for set in linked {
        members(set).for_each(|at| neighbours[at] |= set);
    }
    let independent = (0..neighbours.len()).filter(|&at| graph.relations[at].dependent.is_none());
    let independent = independent.fold(0, |set: Set, at| set | 1 << at);
    let (mut unreached, mut smallest) = (independent, 0);
    while unreached != 0 {
        let mut part: Set = 1 << unreached.trailing_zeros();
        while let Some(grown) =
            Some(members(part).fold(part, |set, at| set | neighbours[at] & independent)).filter(|grown| *grown != part)
        {
            part = grown;
        }
        unreached &= !part;
        let rows = |at: &usize| graph.relations[*at].plan.estimate.rows;
        smallest |= members(part).min_by(|a, b| rows(a).total_cmp(&rows(b))).map_or(0, |at| 1 << at);
    }
    members(smallest).for_each(|at| neighbours[at] |= smallest);
    neighbours
}
