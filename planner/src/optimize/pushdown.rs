//! Moves each condition as far down as it can go, and on the way turns outer and semi joins into inner ones.

use std::mem::{swap, take};

use expr::{ColumnId, Expr, Op};
use types::Result;
use types::order::compares_as_stored;

use super::Optimizer;
use super::column_set::ColumnSet;
use super::conditions::{as_not_null, never_holds, rejects_nulls};
use super::properties::{is_declared_not_null, matches_once};
use super::reshape::{empty, map_inputs, take_plan};
use crate::plan::{Join, JoinKind, JoinMethod, Node, Plan};

pub(super) fn run(optimizer: &mut Optimizer<'_>, plan: Plan) -> Result<Plan> {
    optimizer.push(plan, Vec::new())
}

impl Optimizer<'_> {
    /// The plan's rows that pass the conditions.
    fn push(&self, mut plan: Plan, mut conditions: Vec<Expr>) -> Result<Plan> {
        runtime::check_stack()?;
        if conditions.iter().any(never_holds) && !matches!(plan.node, Node::With { .. } | Node::Modify(_)) {
            return Ok(empty(plan.node.available()));
        }
        let mut passing = |movable: &dyn Fn(&Expr) -> bool| -> Vec<Expr> {
            conditions.extract_if(.., |condition| movable(condition) && !self.is_volatile(condition)).collect()
        };
        let only = |available: &[ColumnId], allowed: &[ColumnId]| -> ColumnSet {
            available.iter().copied().filter(|id| !allowed.contains(id)).collect()
        };
        let matches_rows = matches!(plan.node, Node::SetOp { .. });
        let mut below = match &mut plan.node {
            Node::Filter { input, conditions: own } => {
                own.append(&mut conditions);
                return self.push(take_plan(input), take(own));
            }
            Node::Scan(scan) => {
                let never_null = |operand: &Expr| operand.as_column().is_some_and(|id| is_declared_not_null(scan, id));
                if conditions.iter().any(|condition| condition.op == Op::IsNull && never_null(&condition.args[0])) {
                    return Ok(empty(plan.node.available()));
                }
                conditions.retain(|condition| !as_not_null(condition).is_some_and(never_null));
                scan.filter.append(&mut conditions);
                return Ok(Plan::new(plan.node));
            }
            Node::Join(_) => return self.push_into_join(plan, conditions, false),
            Node::Project { columns, .. } => {
                let computed_here = columns.iter().filter(|(_, expr)| !conditions.is_empty() && !self.can_copy(expr));
                let computed_here: ColumnSet = computed_here.map(|(id, _)| *id).collect();
                let movable = |condition: &mut Expr| !computed_here.meets(condition) && !self.is_volatile(condition);
                let mut below = conditions.extract_if(.., movable).collect();
                self.inline_in_conditions(&mut below, columns)?;
                below
            }
            Node::Aggregate(node) if node.sets.is_none() && !node.keys.is_empty() => {
                let uncopied = node.keys.iter().filter(|(_, expr)| !self.can_copy(expr)).map(|(id, _)| *id);
                let computed_here: ColumnSet = node.calls.iter().map(|call| call.column).chain(uncopied).collect();
                let mut below = passing(&|condition| !computed_here.meets(condition));
                self.inline_in_conditions(&mut below, &node.keys)?;
                below
            }
            Node::Window(node) => {
                let mut varying = only(&node.input.output, &node.partition);
                varying.extend(node.calls.iter().map(|call| call.column));
                passing(&|condition| !varying.meets(condition))
            }
            Node::Unique { input, keys } => {
                let varying = only(&input.output, keys);
                passing(&|condition| !varying.meets(condition))
            }
            Node::ExpandSets(node) if node.alias.is_none() => {
                let produced = node.calls.iter().flat_map(|call| call.columns.iter().copied()).chain(node.ordinality);
                let produced: ColumnSet = produced.collect();
                passing(&|condition| !produced.meets(condition))
            }
            Node::Limit { count: None, offset: None, .. } => passing(&super::barrier::is_leakproof),
            Node::Sort { .. } => passing(&|_| true),
            Node::With { .. } => {
                let mut each = [Vec::new(), conditions].into_iter();
                return map_inputs(plan, |input| self.push(input, each.next().unwrap_or_default()));
            }
            Node::Append { columns, .. } | Node::SetOp { columns, .. } => {
                // A condition may tell equal values apart, as 1.0 and 1.00, and so keep a row from meeting its match.
                let varied =
                    columns.iter().copied().filter(|&id| matches_rows && !compares_as_stored(self.query.type_of(id)));
                let varied: ColumnSet = varied.collect();
                let (below, columns) = (passing(&|condition| !varied.meets(condition)), columns.clone());
                let plan = map_inputs(plan, |input| {
                    let sources = input.output.iter().map(|&id| self.column(id));
                    let mut renamed = below.clone();
                    self.inline_in_conditions(&mut renamed, &columns.iter().copied().zip(sources).collect::<Vec<_>>())?;
                    self.push(input, renamed)
                })?;
                return Ok(plan.filter(conditions));
            }
            _ => Vec::new(),
        };
        Ok(map_inputs(plan, |input| self.push(input, take(&mut below)))?.filter(conditions))
    }

    /// With `inferred`, the conditions already include all that an enclosing inner join and those below it imply.
    fn push_into_join(&self, mut plan: Plan, mut above: Vec<Expr>, inferred: bool) -> Result<Plan> {
        runtime::check_stack()?;
        let Node::Join(join) = &mut plan.node else { return self.push(plan, above) };
        let lateral = join.method == JoinMethod::Lateral;
        reduce(join, &above);
        let (left, right) = (ColumnSet::of(&join.left.output), ColumnSet::of(&join.right.output));
        if join.kind == JoinKind::Semi && !lateral && matches_once(&join.right, &join.conditions) {
            join.kind = JoinKind::Inner;
        }
        let mut both = left.clone();
        both.extend(join.right.output.iter().copied());
        let mut added = right.clone();
        if let JoinKind::Mark(mark) = join.kind {
            added.insert(mark);
        }

        let mut own = Vec::new();
        if join.kind == JoinKind::Inner {
            self.gather_inner_conditions(join, &mut own)?;
            own.extend(above.extract_if(.., |condition| !self.is_volatile(condition)));
            if !inferred {
                own.extend(self.implied_by_equalities(&own, &both));
            }
        } else {
            own = take(&mut join.conditions);
        }
        let take_without = |conditions: &mut Vec<Expr>, other: &ColumnSet| -> Vec<Expr> {
            let mut taken: Vec<Expr> = conditions
                .extract_if(.., |condition| !other.meets(condition) && !self.is_volatile(condition))
                .collect();
            let implied = conditions.iter().filter_map(|condition| self.implied_by_alternatives(condition, other));
            taken.extend(implied.flat_map(Expr::into_conjuncts));
            taken
        };
        let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
        if matches!(join.kind, JoinKind::Inner | JoinKind::Semi) {
            to_left = take_without(&mut own, &right);
        }
        if join.kind != JoinKind::Full {
            to_left.extend(take_without(&mut above, &added));
            to_right = take_without(&mut own, &left);
        }

        let inner = join.kind == JoinKind::Inner;
        let descend = |side: &mut Plan, conditions: Vec<Expr>| match &side.node {
            Node::Join(below) if inner && below.kind == JoinKind::Inner && !conditions.iter().any(never_holds) => {
                self.push_into_join(take_plan(side), conditions, true)
            }
            _ => self.push(take_plan(side), conditions),
        };
        join.left = descend(&mut join.left, to_left)?;
        if !inner && join.kind != JoinKind::Full {
            let implied = self.implied_for_right(&join.left, &right, &own);
            to_right.extend(implied.into_iter().filter(|new| !to_right.contains(new)).collect::<Vec<_>>());
        }
        join.right = descend(&mut join.right, to_right)?;
        join.conditions = own;
        Ok(Plan::new(plan.node).filter(above))
    }

    /// Takes the conditions of a tree of inner joins, lowest first.
    fn gather_inner_conditions(&self, join: &mut Join, gathered: &mut Vec<Expr>) -> Result<()> {
        runtime::check_stack()?;
        let lateral = join.method == JoinMethod::Lateral;
        for side in [&mut join.left, &mut join.right].into_iter().take(if lateral { 1 } else { 2 }) {
            if let Node::Filter { input, conditions } = &mut side.node
                && !conditions.iter().any(|condition| self.is_volatile(condition))
            {
                let conditions = take(conditions);
                *side = take_plan(input);
                self.gather_from_side(side, gathered)?;
                gathered.extend(conditions);
            } else {
                self.gather_from_side(side, gathered)?;
            }
        }
        gathered.append(&mut join.conditions);
        Ok(())
    }

    fn gather_from_side(&self, side: &mut Plan, gathered: &mut Vec<Expr>) -> Result<()> {
        match &mut side.node {
            Node::Join(join)
                if join.kind == JoinKind::Inner && !join.conditions.iter().any(|each| self.is_volatile(each)) =>
            {
                self.gather_inner_conditions(join, gathered)
            }
            _ => Ok(()),
        }
    }
}

/// Stops a join from adding rows that the conditions above it would remove, and makes a right join a left one.
fn reduce(join: &mut Join, above: &[Expr]) {
    if !matches!(join.kind, JoinKind::Left | JoinKind::Right | JoinKind::Full) {
        return;
    }
    let must_be_present = |side: &Plan| {
        let columns = ColumnSet::of(&side.output);
        above.iter().any(|condition| rejects_nulls(condition, &columns))
    };
    let keeps_left = join.kind != JoinKind::Right && !must_be_present(&join.right);
    let keeps_right = join.kind != JoinKind::Left && !must_be_present(&join.left);
    join.kind = match (keeps_left, keeps_right) {
        (true, true) => JoinKind::Full,
        (false, false) => JoinKind::Inner,
        _ => JoinKind::Left,
    };
    if keeps_right && !keeps_left {
        swap(&mut join.left, &mut join.right);
    }
}
