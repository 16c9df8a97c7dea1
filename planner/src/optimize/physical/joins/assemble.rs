//! Makes the chosen tree of joins a plan.

use expr::Expr;
use types::{CompareOp, Result, SortOrder};

use super::graph::{Graph, Link};
use super::method::lookup_conditions;
use super::search::{Step, Tree};
use crate::optimize::Optimizer;
use crate::optimize::conditions::has_subplan;
use crate::optimize::reshape::take_plan;
use crate::plan::{Aggregate, Estimate, Join, JoinKey, JoinKind, JoinMethod, Node, Plan, SortKey};

impl Optimizer<'_> {
    pub(super) fn assemble(&mut self, mut graph: Graph, trees: &[Tree], root: usize) -> Result<Plan> {
        let mut leaves: Vec<Plan> = graph.relations.iter_mut().map(|relation| take_plan(&mut relation.plan)).collect();
        let outputs: Vec<_> = leaves.iter().map(|leaf| leaf.output.clone()).collect();
        let plan = self.assemble_tree(&graph, &mut leaves, trees, root)?;
        for (at, output) in outputs.iter().enumerate() {
            let driver = trees[root].driver.filter(|(set, _)| *set == 1 << at);
            for &id in output {
                if let Some(profile) = self.profiles.get_mut(id) {
                    profile.filterable = profile.filterable.and(driver.map(|(_, filterable)| filterable));
                }
            }
        }
        Ok(plan)
    }

    fn assemble_tree(&mut self, graph: &Graph, leaves: &mut [Plan], trees: &[Tree], at: usize) -> Result<Plan> {
        runtime::check_stack()?;
        let tree = &trees[at];
        let Some(step) = tree.step else { return Ok(take_plan(&mut leaves[at])) };
        let driver = trees[step.left].driver.map_or(0, |(set, _)| set);
        let link = graph.link(trees[step.left].set, trees[step.right].set, driver);
        let predicates = |places: &[usize]| {
            let mut exprs: Vec<Expr> = places.iter().map(|&at| graph.predicates[at].expr.clone()).collect();
            exprs.sort_by_key(has_subplan);
            exprs
        };
        let mut join = Join {
            kind: step.kind,
            method: step.method,
            left: self.assemble_tree(graph, leaves, trees, step.left)?,
            right: self.assemble_tree(graph, leaves, trees, step.right)?,
            keys: Vec::new(),
            conditions: predicates(&link.conditions),
        };
        match step.method {
            JoinMethod::IndexLookup => self.look_up(&mut join, graph, &link, step)?,
            JoinMethod::NestedLoop | JoinMethod::Lateral => join.conditions = lookup_conditions(graph, &link),
            JoinMethod::Hash | JoinMethod::Merge => {
                let key = |key: &super::graph::Key<'_>| JoinKey {
                    left: key.left.expr.clone(),
                    right: key.right.expr.clone(),
                    nulls_match: false,
                };
                join.keys = link.keys.iter().map(key).collect();
            }
        }
        if step.method == JoinMethod::Merge {
            let keys = join.keys.iter_mut().map(|key| &mut key.left).collect();
            join.left = self.in_key_order(take_plan(&mut join.left), graph, step.left, keys);
            let keys = join.keys.iter_mut().map(|key| &mut key.right).collect();
            join.right = self.in_key_order(take_plan(&mut join.right), graph, step.right, keys);
        }
        let estimate = |rows| Estimate { rows, width: 0.0, startup_cost: tree.startup, total_cost: tree.total };
        let join = Plan { estimate: estimate(step.rows), ..Plan::new(Node::Join(Box::new(join))) };
        Ok(Plan { estimate: estimate(tree.rows), ..join.filter(predicates(&link.filters)) })
    }

    /// Replaces the right side with an index scan that takes over some of the join's conditions.
    fn look_up(&mut self, join: &mut Join, graph: &Graph, link: &Link<'_>, step: Step) -> Result<()> {
        let mut conditions = lookup_conditions(graph, link);
        if step.distinct {
            let keys: Vec<_> =
                link.keys.iter().map(|key| (self.new_column(key.left.expr.ty), key.left.expr.clone())).collect();
            let equal = |((id, _), key): (&(_, Expr), &super::graph::Key<'_>)| {
                Expr::compare(CompareOp::Eq, self.column(*id), key.right.expr.clone())
            };
            conditions = keys.iter().zip(&link.keys).map(equal).collect();
            let distinct = Aggregate { input: take_plan(&mut join.left), keys, sets: None, calls: Vec::new() };
            join.left = self.estimated(Plan::new(Node::Aggregate(Box::new(distinct))));
            join.kind = JoinKind::Inner;
        }
        let mut source = graph.relations[step.right].source.clone().expect("a lookup was costed for it");
        // Each left row may lead to other partitions, so a family is searched for one row at a time. So is a bitmap.
        if source.scan.family.is_some() || self.lookup_path(&source, &conditions)?.is_none() {
            let output = std::mem::take(&mut join.right.output);
            source.scan.filter.extend(conditions.extract_if(.., |each| !self.is_volatile(each) && !has_subplan(each)));
            join.right = self.plan_source(source, &output, None)?.with_output(output);
            (join.method, join.conditions) = (JoinMethod::Lateral, conditions);
            return Ok(());
        }
        let path = self.lookup_path(&source, &conditions)?.expect("a lookup was costed for it");
        let mut places = source.scan.filter.len()..;
        conditions.retain(|_| places.next().is_some_and(|at| !path.matched.answered.contains(&at)));
        join.right = self.index_scan(source, path).with_output(std::mem::take(&mut join.right.output));
        join.conditions = conditions;
        Ok(())
    }

    fn in_key_order(&mut self, input: Plan, graph: &Graph, tree: usize, keys: Vec<&mut Expr>) -> Plan {
        let Estimate { rows, total_cost, .. } = input.estimate;
        let sort = total_cost + self.costs.sort(rows, rows, self.row_width(&input.output));
        match self.merge_input(graph, tree, keys.iter().map(|key| &**key)) {
            Some((source, path))
                if !self.context.settings.enable_sort || self.index_estimate(&path.work, 1.0).total_cost < sort =>
            {
                self.index_scan(source.clone(), path).with_output(input.output)
            }
            _ => self.sorted(input, keys.into_iter()),
        }
    }

    /// Sorts by the keys, which become columns.
    fn sorted<'k>(&mut self, mut input: Plan, keys: impl Iterator<Item = &'k mut Expr>) -> Plan {
        let (mut computed, mut order) = (Vec::new(), Vec::new());
        for key in keys {
            let column = key.as_column().unwrap_or_else(|| {
                let id = self.new_column(key.ty);
                computed.push((id, std::mem::replace(key, self.column(id))));
                id
            });
            order.push(SortKey { column, order: SortOrder::ASCENDING });
        }
        if !computed.is_empty() {
            input = self.estimated(input.project(computed));
        }
        self.estimated(Plan::new(Node::Sort { input: Box::new(input), keys: order, limit: None }))
    }
}
