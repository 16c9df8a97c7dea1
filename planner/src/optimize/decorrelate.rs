//! Turns subqueries and lateral joins into ordinary joins.
//!
//! A subquery qualifies when it uses the enclosing row only in conditions that can be pulled to its top. The join
//! reads rows that no call would have asked for, so PostgreSQL's own conversions (EXISTS and IN at the top of WHERE)
//! are always made, and the others only where nothing in the subquery can fail and the estimates favour a join.

use std::mem::take;

use expr::{ColumnId, Expr, Op, SubqueryId};
use types::{CompareOp, Result, Type, Value};

use super::column_set::ColumnSet;
use super::conditions::{as_bound, as_equality, conjuncts, is_harmless, is_not};
use super::projections::Definitions;
use super::properties::{is_never_null, is_ordered, matches_once};
use super::reshape::{self, inline, inlined, map_inputs, take_plan};
use super::{FINISHING, Optimizer};
use crate::plan::{Aggregate, Join, JoinKind, JoinMethod, Node, Plan, SubqueryKind};

/// Calls that cost less than this in all are left as they are.
const NEGLIGIBLE_COST: f64 = 50.0;
/// Aggregates that cannot fail, do not depend on the order of rows and, but for `count`, are NULL for no rows.
const GROUPABLE: [&str; 8] = ["count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every"];

type Opened = (Plan, Vec<ColumnId>, Definitions, Definitions);

pub(super) fn run(optimizer: &mut Optimizer<'_>, plan: Plan) -> Result<Plan> {
    let is_lateral = |plan: &Plan| matches!(&plan.node, Node::Join(join) if join.method == JoinMethod::Lateral);
    if optimizer.subqueries.is_empty() && !plan.nodes().any(is_lateral) {
        return Ok(plan);
    }
    optimizer.decorrelate(plan, None)
}

/// A subquery as the right side of a join.
struct Flattened {
    plan: Plan,
    conditions: Vec<Expr>,
}

/// The rows for which a node calls its subqueries.
struct Caller {
    plan: Plan,
    /// The node's conditions that call none.
    conditions: Vec<Expr>,
    /// The most rows that a LIMIT above will read.
    limit: Option<f64>,
    rows: Option<f64>,
}

impl Caller {
    fn join(&mut self, kind: JoinKind, right: Flattened) {
        self.plan = reshape::join(kind, take_plan(&mut self.plan), right.plan, right.conditions);
    }
}

impl Optimizer<'_> {
    fn decorrelate(&mut self, plan: Plan, limit: Option<f64>) -> Result<Plan> {
        let below = match &plan.node {
            Node::Limit { count, offset, .. } => self.rows_read(count.as_ref(), offset.as_ref()),
            Node::Project { .. } => limit,
            _ => None,
        };
        let mut plan = map_inputs(plan, |input| self.decorrelate(input, below))?;
        let calls = plan.node.expressions().into_iter().any(Expr::has_subquery);
        let caller =
            |input: &mut Plan, conditions, limit| Caller { plan: take_plan(input), conditions, limit, rows: None };
        match &mut plan.node {
            Node::Filter { input, conditions } if calls && !is_ordered(input) => {
                let plain = conditions.iter().filter(|condition| !condition.has_subquery()).cloned().collect();
                let mut caller = caller(input, plain, None);
                let mut remaining = Vec::new();
                for mut condition in take(conditions) {
                    if !self.filter_by_join(&condition, &mut caller)? {
                        self.values_by_join(&mut condition, &mut caller)?;
                        remaining.push(condition);
                    }
                }
                return Ok(caller.plan.filter(remaining));
            }
            Node::Project { input, columns } if calls && !is_ordered(input) => {
                let mut caller = caller(input, Vec::new(), limit);
                columns.iter_mut().try_for_each(|(_, expr)| self.values_by_join(expr, &mut caller))?;
                **input = caller.plan;
            }
            Node::Aggregate(node) if calls && !is_ordered(&node.input) => {
                let mut caller = caller(&mut node.input, Vec::new(), None);
                let mut args = node.calls.iter_mut().flat_map(|call| &mut call.args);
                args.try_for_each(|arg| self.values_by_join(arg, &mut caller))?;
                node.input = caller.plan;
            }
            Node::Join(join) if join.method == JoinMethod::Lateral => {
                let definitions = self.flatten_lateral(join)?;
                return Ok(Plan::new(plan.node).project(definitions));
            }
            _ => {}
        }
        Ok(Plan::new(plan.node))
    }

    /// Joins for a condition that is wholly `[NOT] EXISTS` or `[NOT] IN`.
    fn filter_by_join(&mut self, condition: &Expr, caller: &mut Caller) -> Result<bool> {
        let negated = condition.op == Op::Not;
        let call = if negated { &condition.args[0] } else { condition };
        let Some(id) = self.joinable(call, caller) else { return Ok(false) };
        let Some(right) = self.flatten_test(id, &call.args, negated, caller)? else { return Ok(false) };
        // A join with one table can still look each row up, so it is never the worse choice.
        let bare = |plan: &Plan| matches!(plan.node, Node::Scan(_) | Node::Filter { .. });
        if !right.plan.nodes().all(bare) && self.is_correlated(id)? && !self.join_is_cheaper(id, &right, caller)? {
            return Ok(false);
        }
        self.subqueries[id.0 as usize].joined = true;
        caller.join(if negated { JoinKind::Anti } else { JoinKind::Semi }, right);
        Ok(true)
    }

    /// Joins for the correlated subqueries whose values an expression uses.
    fn values_by_join(&mut self, expr: &mut Expr, caller: &mut Caller) -> Result<()> {
        runtime::check_stack()?;
        if matches!(expr.op, Op::Let(_)) {
            return self.values_by_join(&mut expr.args[0], caller);
        }
        expr.args.iter_mut().try_for_each(|arg| self.values_by_join(arg, caller))?;
        let Some(id) = self.joinable(expr, caller) else { return Ok(()) };
        if !self.is_correlated(id)? {
            return Ok(());
        }
        let joined = match self.query.subquery(id).kind {
            SubqueryKind::Exists => self.flatten_test(id, &expr.args, false, caller)?.map(|right| {
                let mark = self.new_column(Type::BOOL);
                (JoinKind::Mark(mark), right, self.column(mark))
            }),
            SubqueryKind::Scalar => {
                self.flatten_scalar(id, &expr.args)?.map(|(right, value)| (JoinKind::Left, right, value))
            }
            SubqueryKind::Array | SubqueryKind::Any(_) => None,
        };
        let Some((kind, right, value)) = joined else { return Ok(()) };
        if right.plan.expressions().chain(&right.conditions).all(is_harmless)
            && self.join_is_cheaper(id, &right, caller)?
        {
            self.subqueries[id.0 as usize].joined = true;
            caller.join(kind, right);
            *expr = value;
        }
        Ok(())
    }

    fn joinable(&self, call: &Expr, caller: &Caller) -> Option<SubqueryId> {
        let Op::Subquery(id) = call.op else { return None };
        let local = ColumnSet::of(&caller.plan.output);
        let plain = call.args.iter().all(|arg| !self.is_volatile(arg) && !arg.has_subquery());
        (plain && local.meets(call) && !self.subqueries[id.0 as usize].joined).then_some(id)
    }

    fn is_correlated(&mut self, id: SubqueryId) -> Result<bool> {
        let plan = self.prepared_subquery(id)?;
        Ok(uses(&plan, &ColumnSet::of(&self.query.subquery(id).parameters)))
    }

    /// The subquery without its select list, and what its parameters stand for. None if it must run once a call.
    fn open(&mut self, id: SubqueryId, operands: &[Expr]) -> Result<Option<Opened>> {
        let plan = self.prepared_subquery(id)?;
        let defines_table =
            plan.nodes().any(|plan| matches!(plan.node, Node::With { .. } | Node::RecursiveUnion { .. }));
        if defines_table || self.subqueries[id.0 as usize].volatile == Some(true) && self.is_correlated(id)? {
            return Ok(None);
        }
        let output = plan.output.clone();
        let (plan, definitions) = self.lift(plan)?;
        let parameters = self.query.subquery(id).parameters.iter().copied().zip(operands.iter().cloned());
        Ok(Some((plan, output, definitions, parameters.collect())))
    }

    /// The rows and the conditions under which EXISTS or ANY is true, or if `negated` is not false.
    fn flatten_test(
        &mut self,
        id: SubqueryId,
        operands: &[Expr],
        negated: bool,
        caller: &Caller,
    ) -> Result<Option<Flattened>> {
        if !matches!(self.query.subquery(id).kind, SubqueryKind::Exists | SubqueryKind::Any(_)) {
            return Ok(None);
        }
        let Some((mut plan, _, definitions, parameters)) = self.open(id, operands)? else { return Ok(None) };
        let test = match &self.query.subquery(id).kind {
            SubqueryKind::Any(test) => Some(inlined(&inlined(test, &definitions), &parameters)),
            _ => None,
        };
        while test.is_none()
            && let Some(input) = without_effect_on_existence(&mut plan)
        {
            plan = input;
        }
        let Some(mut right) = pull_conditions(plan, &parameters)? else { return Ok(None) };
        let Some(test) = test else { return Ok(Some(right)) };
        let never_null = |expr: &Expr| is_never_null(&caller.plan, expr) || is_never_null(&right.plan, expr);
        let two_valued = |part: &Expr| matches!(part.op, Op::Compare(_)) && part.args.iter().all(never_null);
        if self.is_volatile(&test) {
            return Ok(None);
        } else if right.conditions.is_empty() && !conjuncts(&test).iter().any(|part| as_equality(part).is_some()) {
            // The subplan compares with the same stored rows, and stops at the first that decides.
            return Ok(None);
        } else if !negated || conjuncts(&test).iter().all(two_valued) {
            right.conditions.extend(test.into_conjuncts());
        } else if right.conditions.is_empty() {
            // The subplan hashes this test, which a join could not.
            return Ok(None);
        } else {
            right.conditions.push(is_not(false, test));
        }
        Ok(Some(right))
    }

    /// The right side of a left join that matches at most once, and the subquery's value over its columns.
    fn flatten_scalar(&mut self, id: SubqueryId, operands: &[Expr]) -> Result<Option<(Flattened, Expr)>> {
        let Some((plan, output, definitions, parameters)) = self.open(id, operands)? else { return Ok(None) };
        let value = inlined(&inlined(&self.column(output[0]), &definitions), &parameters);
        if let Node::Aggregate(aggregate) = plan.node {
            let grouped = self.group_by_correlation(*aggregate, &parameters)?;
            return Ok(grouped.map(|(right, counts)| (right, inlined(&value, &counts))));
        }
        let Some(right) = pull_conditions(plan, &parameters)? else { return Ok(None) };
        let null_if_unmatched = super::conditions::is_null_with(&value, &ColumnSet::of(&right.plan.output));
        Ok((null_if_unmatched && matches_once(&right.plan, &right.conditions)).then_some((right, value)))
    }

    /// Computes an aggregate for all enclosing rows at once. A row with no group gets NULLs from the join, so the
    /// counts come back as definitions that turn those to zero.
    fn group_by_correlation(
        &mut self,
        mut aggregate: Aggregate,
        outer: &Definitions,
    ) -> Result<Option<(Flattened, Definitions)>> {
        let outer_columns: ColumnSet = outer.iter().map(|(id, _)| *id).collect();
        let groupable = aggregate.calls.iter().all(|call| {
            GROUPABLE.contains(&call.function.name)
                && call.function.routine.is_none()
                && call.order.is_empty()
                && !call.args.iter().chain(&call.filter).any(|expr| outer_columns.meets(expr))
        });
        if !groupable || !aggregate.keys.is_empty() || aggregate.sets.is_some() {
            return Ok(None);
        }
        let mut pulled = Vec::new();
        if !pull(&mut aggregate.input, &outer_columns, &mut pulled)? || pulled.is_empty() {
            return Ok(None);
        }
        let inner = ColumnSet::of(&aggregate.input.output);
        let mut conditions = Vec::new();
        for condition in &pulled {
            match as_bound(condition, &inner) {
                Some((key, CompareOp::Eq, value)) if !outer_columns.meets(key) => {
                    let column = self.new_column(key.ty);
                    aggregate.keys.push((column, key.clone()));
                    conditions.push(Expr::compare(CompareOp::Eq, inlined(value, outer), self.column(column)));
                }
                _ => return Ok(None),
            }
        }
        let mut counts = Vec::new();
        for call in aggregate.calls.iter_mut().filter(|call| call.function.name == "count") {
            let original = std::mem::replace(&mut call.column, self.new_column(Type::INT8));
            let args = vec![self.column(call.column), Expr::constant(0i64, Type::INT8)];
            counts.push((original, Expr::new(Op::Coalesce, args, Type::INT8)));
        }
        Ok(Some((Flattened { plan: Plan::new(Node::Aggregate(Box::new(aggregate))), conditions }, counts)))
    }

    /// Plans both ways, on copies.
    fn join_is_cheaper(&mut self, id: SubqueryId, right: &Flattened, caller: &mut Caller) -> Result<bool> {
        self.finish_subquery(id)?;
        let rows = match caller.rows {
            Some(rows) => rows,
            None => self.apply(FINISHING, caller.plan.clone().filter(caller.conditions.clone()))?.estimate.rows,
        };
        caller.rows = Some(rows);
        let calls = caller.limit.map_or(rows, |limit| limit.min(rows));
        let as_calls = calls * (self.costs.subplan_call + self.query.subquery(id).plan.estimate.total_cost);
        if as_calls < NEGLIGIBLE_COST {
            return Ok(false);
        }
        if right.plan.nodes().all(|plan| matches!(plan.node, Node::Scan(_) | Node::Filter { .. })) {
            return Ok(caller.limit.is_none() || calls >= rows);
        }
        let read = right.conditions.iter().flat_map(Expr::columns).filter(|id| right.plan.output.contains(id));
        let planned = self.apply(
            FINISHING,
            right.plan.clone().with_output(read.collect::<std::collections::BTreeSet<_>>().into_iter().collect()),
        )?;
        Ok(self.cost_when_filtered(&planned, calls) < as_calls)
    }

    /// Returns what the right side computed and the join's parent must now compute.
    fn flatten_lateral(&mut self, join: &mut Join) -> Result<Definitions> {
        let left = ColumnSet::of(&join.left.output);
        if self.is_volatile_plan(&join.right) && uses(&join.right, &left) {
            return Ok(Vec::new());
        }
        if !uses(&join.right, &left) {
            join.method = JoinMethod::NestedLoop;
        } else if !is_ordered(&join.left) {
            let (mut right, mut definitions) = self.lift(join.right.clone())?;
            let staying = definitions.extract_if(.., |(_, expr)| join.kind != JoinKind::Inner && !left.meets(expr));
            right = right.project(staying.collect());
            let mut pulled = Vec::new();
            if (join.kind == JoinKind::Inner || definitions.is_empty()) && pull(&mut right, &left, &mut pulled)? {
                self.inline_in_conditions(&mut join.conditions, &definitions)?;
                join.conditions.splice(..0, pulled);
                (join.right, join.method) = (right, JoinMethod::NestedLoop);
                return Ok(definitions);
            }
        }
        Ok(Vec::new())
    }
}

fn uses(plan: &Plan, columns: &ColumnSet) -> bool {
    plan.expressions().any(|expr| columns.meets(expr))
}

/// The node's input, if that has a row exactly when the node does.
fn without_effect_on_existence(plan: &mut Plan) -> Option<Plan> {
    let is_positive = |count: &Expr| count.as_constant().and_then(Value::as_i64).is_some_and(|count| count > 0);
    match &mut plan.node {
        Node::Project { input, .. } | Node::Sort { input, .. } | Node::Unique { input, .. } => Some(take_plan(input)),
        Node::Limit { input, count: Some(count), offset: None, .. } if is_positive(count) => Some(take_plan(input)),
        Node::Aggregate(node) if !node.keys.is_empty() && node.sets.is_none() => Some(take_plan(&mut node.input)),
        _ => None,
    }
}

fn pull_conditions(mut plan: Plan, parameters: &Definitions) -> Result<Option<Flattened>> {
    let mut conditions = Vec::new();
    if !pull(&mut plan, &parameters.iter().map(|(id, _)| *id).collect(), &mut conditions)? {
        return Ok(None);
    }
    conditions.iter_mut().for_each(|condition| inline(condition, parameters));
    Ok(Some(Flattened { plan, conditions }))
}

/// Takes out the conditions that use `outer` columns. On false something else uses one, and the plan is spoiled.
fn pull(plan: &mut Plan, outer: &ColumnSet, pulled: &mut Vec<Expr>) -> Result<bool> {
    runtime::check_stack()?;
    let done = match &mut plan.node {
        Node::Filter { input, conditions } => {
            let done = pull(input, outer, pulled)?;
            pulled.extend(conditions.extract_if(.., |condition| outer.meets(condition)));
            if conditions.is_empty() {
                *plan = take_plan(input);
            }
            done
        }
        Node::Project { input, columns } => {
            !columns.iter().any(|(_, expr)| outer.meets(expr)) && pull(input, outer, pulled)?
        }
        Node::Join(join) if join.kind == JoinKind::Inner && join.method != JoinMethod::Lateral => {
            let done = pull(&mut join.left, outer, pulled)? && pull(&mut join.right, outer, pulled)?;
            pulled.extend(join.conditions.extract_if(.., |condition| outer.meets(condition)));
            done
        }
        Node::Join(join) if !join.kind.tracks_right() => {
            !uses(&join.right, outer)
                && !join.conditions.iter().any(|condition| outer.meets(condition))
                && pull(&mut join.left, outer, pulled)?
        }
        _ => !uses(plan, outer),
    };
    plan.output = plan.node.available();
    Ok(done)
}
