//! From plan nodes to operators.

use expr::{ColumnId, Expr, Op, Program};
use functions::Volatility;
use planner::plan::{Node, Plan, Query};
use types::{Batch, Column, Error, Result, Type};

use crate::cte::Ctes;
use crate::modify::{Modifier, RowLocker};
use crate::operator::BoxedOperator;
use crate::profile::Probe;
use crate::row_order::RowOrder;
use crate::subplan::Subplans;
use crate::transform::Transform;
use crate::{Context, Profile, aggregate, append, cte, expand_sets, join, limit, scan, set_op, sort, values, window};

pub(crate) struct Builder<'a> {
    pub query: &'a Query,
    pub subplans: Subplans,
    pub ctes: Ctes,
    row_order: RowOrder,
    profile: Option<Profile>,
}

impl<'a> Builder<'a> {
    pub fn new(query: &'a Query, profile: Option<Profile>) -> Self {
        Self { query, subplans: Subplans::default(), ctes: Ctes::default(), row_order: RowOrder::of(query), profile }
    }

    pub fn build(&mut self, plan: &Plan) -> Result<BoxedOperator> {
        runtime::check_stack()?;
        self.build_subplans(plan)?;
        let probe = self.probe(plan);
        let operator = match &plan.node {
            Node::Scan(node) => scan::build(node, &plan.output, self.query, &probe)?,
            Node::Join(node) => join::build(self, node, &plan.output, &probe)?,
            Node::Filter { input, conditions } => {
                Transform::over(self.build(input)?, &input.output, conditions, self.passed(&plan.output), &probe)
            }
            // Volatile calls are made in the order written, and even if nobody reads their results.
            Node::Project { input, columns } if columns.iter().any(|(_, expr)| self.may_have_effects(expr)) => {
                let values = self.passed(&input.output).into_iter().chain(columns.iter().map(|(_, expr)| expr.clone()));
                let all = Transform::over(self.build(input)?, &input.output, &[], values.collect(), &probe);
                Transform::over(all, &plan.node.available(), &[], self.passed(&plan.output), &probe)
            }
            Node::Project { input, columns } => {
                let computed: hashbrown::HashMap<_, _> = columns.iter().map(|(id, expr)| (*id, expr)).collect();
                let outputs = plan
                    .output
                    .iter()
                    .map(|id| computed.get(id).map_or_else(|| self.column(*id), |&expr| expr.clone()));
                let outputs = outputs.collect();
                Transform::over(self.build(input)?, &input.output, &[], outputs, &probe)
            }
            Node::Modify(node) => Box::new(Modifier::new(self.build(&node.input)?, node, &plan.output, self.query)?),
            Node::LockRows(node) => Box::new(RowLocker::new(self.build(&node.input)?, node, &plan.output)?),
            node => {
                let operator = self.build_whole(node, &probe)?;
                Transform::over(operator, &node.available(), &[], self.passed(&plan.output), &probe)
            }
        };
        Ok(self.row_order.apply(plan, probe.measure(operator)))
    }

    /// The operators that return all of their node's available columns.
    fn build_whole(&mut self, node: &Node, probe: &Probe) -> Result<BoxedOperator> {
        match node {
            Node::Values { columns, rows } => Ok(values::build(&self.types(columns), rows)),
            Node::ExpandSets(node) => expand_sets::build(self, node),
            Node::Aggregate(node) => aggregate::build(self, node, probe),
            Node::Window(node) => window::build(self, node, probe),
            Node::Sort { input, keys, limit } => sort::build(self, input, keys, limit.as_ref(), probe),
            Node::Unique { input, keys } => limit::build_unique(self, input, keys),
            Node::Limit { input, count, offset, ties } => {
                limit::build(self, input, count.as_ref(), offset.as_ref(), ties)
            }
            Node::Append { .. } => append::build(self, node),
            Node::SetOp { left, right, except, all, columns } => {
                set_op::build(self, [left, right], *except, *all, columns, probe)
            }
            Node::With { id, definition, input, .. } => cte::build_with(self, *id, definition, input),
            Node::CteScan { id, .. } => Ok(cte::build_scan(*id)),
            Node::RecursiveUnion { id, seed, step, all, columns } => {
                cte::build_recursion(self, *id, seed, step, *all, columns)
            }
            Node::Scan(_)
            | Node::Join(_)
            | Node::Filter { .. }
            | Node::Project { .. }
            | Node::LockRows(_)
            | Node::Modify(_) => {
                unreachable!("these choose their own columns")
            }
        }
    }

    /// Those that the node's own expressions call.
    pub fn build_subplans(&mut self, plan: &Plan) -> Result<()> {
        if !self.query.subqueries.is_empty() {
            for node in plan.node.expressions().into_iter().flat_map(Expr::nodes) {
                if let Op::Subquery(id) = node.op {
                    Subplans::build(self, id)?;
                }
            }
        }
        Ok(())
    }

    fn may_have_effects(&self, expr: &Expr) -> bool {
        let is_volatile_subquery = |node: &Expr| matches!(node.op, Op::Subquery(id) if self.subplans.is_volatile(id));
        expr.volatility() == Volatility::Volatile || expr.nodes().any(is_volatile_subquery)
    }

    pub fn probe(&mut self, plan: &Plan) -> Probe {
        self.profile.as_mut().map(|profile| profile.probe(plan)).unwrap_or_default()
    }

    pub fn types(&self, columns: &[ColumnId]) -> Vec<Type> {
        columns.iter().map(|&id| self.query.type_of(id)).collect()
    }

    pub fn column(&self, id: ColumnId) -> Expr {
        Expr::column(id, self.query.type_of(id))
    }

    fn passed(&self, columns: &[ColumnId]) -> Vec<Expr> {
        columns.iter().map(|&id| self.column(id)).collect()
    }

    pub fn finish(self) -> Result<(Context, Option<Profile>)> {
        Ok((Context::new(self.subplans, self.ctes), self.profile))
    }
}

pub(crate) fn compile_all<'a>(exprs: impl IntoIterator<Item = &'a Expr>, layout: &[ColumnId]) -> Vec<Program> {
    exprs.into_iter().map(|expr| Program::compile(expr, layout)).collect()
}

/// Where each of `columns` is in `layout`.
pub(crate) fn positions(columns: &[ColumnId], layout: &[ColumnId]) -> Result<Vec<usize>> {
    let missing = |id| Error::internal(format!("the plan uses {id:?}, which its input lacks"));
    columns.iter().map(|id| layout.iter().position(|each| each == id).ok_or_else(|| missing(id))).collect()
}

pub(crate) fn evaluate_all(programs: &[Program], batch: &Batch, cx: &mut Context) -> Result<Vec<Column>> {
    programs.iter().map(|program| program.evaluate(batch, cx)).collect()
}
