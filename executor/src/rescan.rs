//! Whether a plan that is run again within a statement would return the same rows.

use expr::{ColumnId, Expr, Host, Op};
use functions::Volatility;
use hashbrown::HashSet;
use planner::plan::{Access, CteId, Node, Plan, Query};
use types::Value;

use crate::Context;

/// All that a plan takes from outside, and that may change between its runs.
pub(crate) struct Dependence {
    variables: Vec<ColumnId>,
    ctes: Vec<CteId>,
}

/// Two runs with equal stamps return the same rows.
#[derive(PartialEq)]
pub(crate) struct Stamp(Vec<Option<Value>>, Vec<u64>);

impl Dependence {
    /// Of the plan and of expressions over its rows. None if no two runs need agree.
    pub fn of<'a>(query: &'a Query, plan: &'a Plan, over: impl Iterator<Item = &'a Expr>) -> Option<Self> {
        let (mut used, mut produced) = (HashSet::new(), HashSet::new());
        let (mut read, mut defined) = (HashSet::new(), HashSet::new());
        let (mut plans, mut exprs): (_, Vec<_>) = (vec![plan], over.collect());
        let mut subqueries = HashSet::new();
        while !plans.is_empty() {
            for plan in plans.drain(..).flat_map(Plan::nodes) {
                match &plan.node {
                    Node::CteScan { id, .. } => _ = read.insert(*id),
                    Node::With { id, .. } | Node::RecursiveUnion { id, .. } => _ = defined.insert(*id),
                    Node::LockRows(_) | Node::Modify(_) => return None,
                    Node::Scan(scan) if matches!(scan.access, Access::Sample(_)) => return None,
                    Node::ExpandSets(node)
                        if node.calls.iter().any(|call| call.function.volatility == Volatility::Volatile) =>
                    {
                        return None;
                    }
                    _ => {}
                }
                produced.extend(plan.node.available());
                exprs.extend(plan.node.expressions());
            }
            while let Some(expr) = exprs.pop() {
                if expr.volatility() == Volatility::Volatile {
                    return None;
                }
                used.extend(expr.columns());
                for call in expr.nodes() {
                    if let Op::Subquery(id) = call.op
                        && subqueries.insert(id)
                    {
                        let subquery = query.subquery(id);
                        produced.extend(&subquery.parameters);
                        plans.push(&subquery.plan);
                        if let planner::plan::SubqueryKind::Any(test) = &subquery.kind {
                            exprs.push(test);
                        }
                    }
                }
            }
        }
        Some(Self {
            variables: used.difference(&produced).copied().collect(),
            ctes: read.difference(&defined).copied().collect(),
        })
    }

    pub fn stamp(&self, cx: &Context) -> Stamp {
        Stamp(
            self.variables.iter().map(|&id| cx.variable(id).ok().map(|value| value.value(0))).collect(),
            self.ctes.iter().map(|&id| cx.ctes.generation_of(id)).collect(),
        )
    }
}
