//! Lets indexes and scan keys serve a comparison of a `timestamp` or `date` column with an instant, such as `now()`.

use expr::{Expr, Op, Syntax};
use functions::{Volatility, registry};
use types::{CompareOp, Type};

use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::as_bound;

/// Bounds on the column itself that follow from the condition.
pub(super) fn implied_bounds(condition: &Expr, columns: &ColumnSet) -> Vec<Expr> {
    let is_instant = condition.args.first().is_some_and(|operand| operand.ty.is(Type::TIMESTAMPTZ));
    let Some((key, op, value)) = is_instant.then(|| as_bound(condition, columns)).flatten() else { return Vec::new() };
    let (Op::Call(_, syntax), [local]) = (&key.op, &key.args[..]) else { return Vec::new() };
    if !syntax.is_cast() || key.ty.typmod() >= 0 || value.volatility() == Volatility::Volatile || value.has_subquery() {
        return Vec::new();
    }
    let call = |name, syntax, arg: &Expr| {
        Expr::new(Op::Call(registry().hidden(name), syntax), vec![arg.clone()], Type::TIMESTAMP)
    };
    let local = match local.ty {
        _ if local.as_column().is_none() => return Vec::new(),
        ty if ty.is(Type::DATE) => call("date_as_timestamp", Syntax::HiddenCast, local),
        ty if ty.is(Type::TIMESTAMP) => local.clone(),
        _ => return Vec::new(),
    };
    let sides =
        [(CompareOp::Gt, CompareOp::Ge, "earliest_local_time"), (CompareOp::Lt, CompareOp::Le, "latest_local_time")];
    let implied = sides.into_iter().filter(|&(strict, inclusive, _)| [strict, inclusive, CompareOp::Eq].contains(&op));
    implied.map(|(_, op, name)| Expr::compare(op, local.clone(), call(name, Syntax::Function, value))).collect()
}
