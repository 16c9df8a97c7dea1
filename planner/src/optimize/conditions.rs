//! What can be told from an expression alone.

use expr::{ColumnId, Expr, Op, Test};
use types::order::compare_values;
use types::{CompareOp, Type, Value};

use super::column_set::ColumnSet;
use crate::plan::key_operand;

pub(super) fn as_equality(condition: &Expr) -> Option<(&Expr, &Expr)> {
    match (&condition.op, &condition.args[..]) {
        (Op::Compare(CompareOp::Eq), [left, right]) => Some((left, right)),
        _ => None,
    }
}

/// A comparison, turned so that its first operand uses `columns` and its second does not.
pub(super) fn as_bound<'a>(condition: &'a Expr, columns: &ColumnSet) -> Option<(&'a Expr, CompareOp, &'a Expr)> {
    let (&Op::Compare(op), [left, right]) = (&condition.op, &condition.args[..]) else { return None };
    match (columns.meets(left), columns.meets(right)) {
        (true, false) => Some((left, op, right)),
        (false, true) => Some((right, op.flipped(), left)),
        _ => None,
    }
}

/// The column under casts that keep values apart.
pub(super) fn key_column(expr: &Expr) -> Option<ColumnId> {
    key_operand(expr).as_column()
}

pub(super) fn is_not_null(expr: Expr) -> Expr {
    Expr::predicate(Op::IsNull, vec![expr]).negated()
}

/// The operand of `IS NOT NULL`.
pub(super) fn as_not_null(condition: &Expr) -> Option<&Expr> {
    (condition.op == Op::Not && condition.args[0].op == Op::IsNull).then(|| &condition.args[0].args[0])
}

/// `IS NOT TRUE` or `IS NOT FALSE`.
pub(super) fn is_not(value: bool, condition: Expr) -> Expr {
    Expr::predicate(Op::Is(value), vec![condition]).negated()
}

pub(super) fn never_holds(condition: &Expr) -> bool {
    matches!(condition.op, Op::Const(Value::Null | Value::Bool(false)))
}

pub(super) fn conjuncts(condition: &Expr) -> &[Expr] {
    if condition.op == Op::And { &condition.args } else { std::slice::from_ref(condition) }
}

pub(super) fn has_parameter(expr: &Expr) -> bool {
    expr.nodes().any(|node| matches!(node.op, Op::Parameter(_)))
}

/// Whether it runs a subquery for each row.
pub(super) fn has_subplan(expr: &Expr) -> bool {
    expr.nodes().any(|node| matches!(node.op, Op::Subquery(_)) && !node.args.is_empty())
}

/// Whether the value is NULL whenever all these columns are.
pub(super) fn is_null_with(expr: &Expr, columns: &ColumnSet) -> bool {
    let any = || expr.args.iter().any(|arg| is_null_with(arg, columns));
    match &expr.op {
        Op::Column(id) => columns.contains(*id),
        Op::Call(function, _) => function.strict && any(),
        Op::Compare(_) | Op::Relabel(_) | Op::Not | Op::Field(_) => any(),
        _ => false,
    }
}

/// Whether the condition fails whenever all these columns are NULL.
pub(super) fn rejects_nulls(condition: &Expr, columns: &ColumnSet) -> bool {
    let args = &condition.args;
    match (&condition.op, as_not_null(condition)) {
        (_, Some(operand)) => is_null_with(operand, columns),
        (Op::And, _) => args.iter().any(|arg| rejects_nulls(arg, columns)),
        (Op::Or, _) => args.iter().all(|arg| rejects_nulls(arg, columns)),
        (Op::Is(_) | Op::Quantified { test: Test::Compare(_), all: false }, _) => is_null_with(&args[0], columns),
        _ => is_null_with(condition, columns),
    }
}

/// Whether it may run on rows that the query would not otherwise reach. Exact arithmetic fails only beyond 131,072
/// digits, and a value that uses no column fails on all rows or on none.
pub(super) fn is_harmless(expr: &Expr) -> bool {
    let fine = match &expr.op {
        Op::Call(function, _) => {
            function.infallible
                || expr.ty.is(Type::NUMERIC) && matches!(function.symbol, Some("+" | "-" | "*"))
                || matches!(function.symbol, Some("~~" | "!~~")) && expr.args[1].as_constant().is_some()
                || !std::ptr::eq(key_operand(expr), expr)
                || expr.columns().next().is_none()
        }
        Op::Quantified { test: Test::Call(function), .. } => function.infallible,
        Op::Subquery(_) => false,
        _ => true,
    };
    fine && expr.args.iter().all(is_harmless)
}

/// Whether `goal` holds for every row that passes `facts`.
pub fn implies(facts: &[Expr], goal: &Expr) -> bool {
    let follows_from = |fact: &Expr| {
        fact == goal
            || fact.op == Op::Or && fact.args.iter().all(|arm| implies(conjuncts(arm), goal))
            || as_not_null(goal).and_then(key_column).is_some_and(|id| rejects_nulls(fact, &ColumnSet::of(&[id])))
            || narrows(fact, goal).unwrap_or(false)
    };
    facts.iter().any(follows_from)
        || goal.op == Op::And && goal.args.iter().all(|part| implies(facts, part))
        || goal.op == Op::Or && goal.args.iter().any(|arm| implies(facts, arm))
}

/// Whether one comparison with a constant implies another.
fn narrows(fact: &Expr, goal: &Expr) -> Option<bool> {
    use CompareOp::{Eq, Ge, Gt, Le, Lt};
    let (&Op::Compare(known), [operand, limit]) = (&fact.op, &fact.args[..]) else { return None };
    let value = limit.as_constant().filter(|value| !value.is_null() && goal.args.first() == Some(operand))?;
    let bound = goal.args.get(1)?.as_constant().filter(|bound| !bound.is_null())?;
    let order = |bound: &Value| compare_values(operand.compared_type(), value, bound);
    Some(match (known, &goal.op) {
        (Eq, Op::Compare(wanted)) => wanted.holds(order(bound)),
        (Lt, Op::Compare(Lt | Le)) | (Le, Op::Compare(Le)) => order(bound).is_le(),
        (Gt, Op::Compare(Gt | Ge)) | (Ge, Op::Compare(Ge)) => order(bound).is_ge(),
        (Le, Op::Compare(Lt)) => order(bound).is_lt(),
        (Ge, Op::Compare(Gt)) => order(bound).is_gt(),
        (Eq, Op::Quantified { test: Test::Compare(Eq), all: false }) => {
            array_values(bound).iter().any(|element| order(element).is_eq())
        }
        _ => false,
    })
}

/// The elements that are not NULL.
pub(super) fn array_values(array: &Value) -> Vec<Value> {
    let Some(array) = array.as_bytes().map(types::array::Array::decode) else { return Vec::new() };
    (0..array.values.len()).map(|at| array.values.value(at)).filter(|value| !value.is_null()).collect()
}
