//! Orders joins and chooses their methods.
//!
//! A tree of joins is flattened into a [`Graph`] of relations and conditions, [`search`] finds the cheapest tree for
//! it, and [`assemble`] makes that a plan. The right side of a left, semi, anti or mark join is a *dependent* relation:
//! it can be joined, alone and in its own way, to any set of relations that has those which its conditions use.

mod assemble;
mod graph;
mod method;
mod search;

use types::Result;

use super::order::Order;
use crate::optimize::Optimizer;
use crate::plan::Plan;
use graph::Graph;
use search::Search;

impl Optimizer<'_> {
    pub(super) fn plan_joins(&mut self, plan: Plan, wanted: Option<f64>) -> Result<Plan> {
        self.had_choice = true;
        let graph: Graph = self.join_graph(plan)?;
        let mut search = Search::new(self, &graph);
        let mut best = search.cheapest(1.0)?;
        // Under a LIMIT, a plan that builds less before its first row may win.
        let share = wanted.map_or(1.0, |wanted| wanted / search.trees[best].rows);
        if share < 0.5 {
            let quick = search.cheapest(share)?;
            if search.trees[quick].cost(share) < search.trees[best].cost(share) {
                best = quick;
            }
        }
        let trees = search.trees;
        self.assemble(graph, &trees, best)
    }

    /// Reads one table in order and looks the others up.
    pub(super) fn plan_joins_in_order(
        &mut self,
        plan: Plan,
        order: &Order,
        wanted: Option<f64>,
    ) -> Result<Option<Plan>> {
        let mut graph = self.join_graph(plan)?;
        let Some((first, order)) = graph.relation_ordered_by(order) else { return Ok(None) };
        let Some(source) = graph.relations[first].source.clone() else { return Ok(None) };
        let Some(scan) = self.ordered_scan(source, &order, wanted)? else { return Ok(None) };
        let output = std::mem::take(&mut graph.relations[first].plan.output);
        graph.relations[first].plan = scan.with_output(output);
        let mut search = Search::new(self, &graph);
        let Some(best) = search.lookups_from(first)? else { return Ok(None) };
        let trees = search.trees;
        self.assemble(graph, &trees, best).map(Some)
    }
}
