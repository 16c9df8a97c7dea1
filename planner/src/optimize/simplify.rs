//! Folds constants and puts conditions in their plainest form.
//!
//! A branch that a constant rules out is dropped unseen, so its errors are never raised. Stable functions are left
//! alone, so that a plan can outlive its statement.

use std::mem::take;

use expr::{Expr, Op, Syntax, Test};
use functions::{Volatility, registry};
use types::{CompareOp, Result, Value};

use super::Optimizer;
use super::conditions::{as_equality, conjuncts, never_holds};
use super::reshape::{each_node, take_expr};
use crate::plan::{Node, Plan};

pub(super) fn run(optimizer: &mut Optimizer<'_>, mut plan: Plan) -> Result<Plan> {
    each_node(&mut plan, &mut |plan| match &mut plan.node {
        Node::Filter { conditions, .. } => optimizer.simplify_conditions(conditions),
        Node::Join(join) => optimizer.simplify_conditions(&mut join.conditions),
        // The one group is there whatever the input is.
        Node::Aggregate(node) if node.keys.is_empty() && node.calls.is_empty() && node.sets.is_none() => {
            node.input = Plan::unit();
            Ok(())
        }
        node => node.expressions_mut().into_iter().try_for_each(|expr| optimizer.simplify(expr)),
    })?;
    Ok(plan)
}

impl Optimizer<'_> {
    pub(super) fn simplify(&self, expr: &mut Expr) -> Result<()> {
        match expr.op {
            Op::Const(_) | Op::Column(_) => return Ok(()),
            Op::Parameter(number) => {
                if let Some(value) = self.context.parameters.and_then(|values| values.get(number as usize)) {
                    expr.op = Op::Const(value.clone());
                }
                return Ok(());
            }
            _ => runtime::check_stack()?,
        }
        match expr.op {
            Op::And | Op::Or => return self.simplify_connective(expr),
            Op::Case => return self.simplify_case(expr),
            Op::Coalesce => return self.simplify_coalesce(expr),
            Op::Let(id) => {
                self.simplify(&mut expr.args[0])?;
                if expr.args[0].args.is_empty() && !self.is_volatile(&expr.args[0]) {
                    let value = take_expr(&mut expr.args[0]);
                    *expr = take_expr(&mut expr.args[1]);
                    expr.substitute(&|column| (column == id).then(|| value.clone()));
                    return self.simplify(expr);
                }
                return self.simplify(&mut expr.args[1]);
            }
            _ => expr.args.iter_mut().try_for_each(|arg| self.simplify(arg))?,
        }
        let (immutable, strict) = match expr.op {
            Op::Call(function, _) => (function.volatility == Volatility::Immutable, function.strict),
            Op::Quantified { test: Test::Call(function), .. } => (function.volatility == Volatility::Immutable, false),
            // A row keeps its fields' types only as an expression.
            Op::Subquery(_) | Op::Row => (false, false),
            Op::Compare(_) => (true, true),
            _ => (true, false),
        };
        if strict && expr.args.iter().any(|arg| arg.op == Op::Const(Value::Null)) {
            *expr = Expr::null(expr.ty);
        } else if immutable && expr.args.iter().all(|arg| arg.as_constant().is_some()) {
            match expr::evaluate_constant(expr, &[], self.context.environment) {
                Ok(value) => {
                    let mut call = std::mem::replace(expr, Expr::constant(value, expr.ty));
                    if let (Op::Call(_, Syntax::HiddenCast), [written]) = (&call.op, &mut call.args[..])
                        && written.ty.is_integer()
                        && expr.ty.is_integer()
                    {
                        self.widened.borrow_mut().push((expr.clone(), take_expr(written)));
                    }
                }
                // A domain refuses only the values that some row comes to have.
                Err(_) if matches!(expr.op, Op::Call(function, _) if function.name == "check_domain") => {}
                Err(error) => return Err(error),
            }
        } else if expr.op == Op::Not {
            *expr = negation(take_expr(&mut expr.args[0]));
        } else if let Op::Compare(op) = expr.op {
            normalize_comparison(expr, op);
        } else if let Some(equality) = super::exact_pattern::as_equality(expr) {
            *expr = equality;
        }
        Ok(())
    }

    /// For conditions that a row must all pass, where NULL is as good as FALSE.
    pub(super) fn simplify_conditions(&self, conditions: &mut Vec<Expr>) -> Result<()> {
        for mut condition in take(conditions) {
            self.simplify(&mut condition)?;
            if cannot_be_true(&condition) {
                *conditions = vec![Expr::boolean(false)];
                break;
            } else if condition.op == Op::And || condition.args.is_empty() {
                conditions.extend(condition.into_conjuncts());
            } else {
                conditions.push(condition);
            }
        }
        Ok(())
    }

    fn simplify_connective(&self, expr: &mut Expr) -> Result<()> {
        let deciding = expr.op == Op::Or;
        let mut operands = Vec::with_capacity(expr.args.len());
        for mut operand in take(&mut expr.args) {
            self.simplify(&mut operand)?;
            match operand.as_constant().and_then(Value::as_bool) {
                Some(value) if value == deciding => {
                    *expr = operand;
                    return Ok(());
                }
                Some(_) => {}
                None => operands.push(operand),
            }
        }
        *expr = if deciding { self.factored(Expr::or(operands)) } else { Expr::and(operands) };
        if expr.args.iter().all(|arg| arg.op == Op::Const(Value::Null)) && matches!(expr.op, Op::And | Op::Or) {
            *expr = Expr::null(expr.ty);
        }
        Ok(())
    }

    /// `(a AND b) OR (a AND c)` becomes `a AND (b OR c)`.
    fn factored(&self, mut or: Expr) -> Expr {
        if or.op != Op::Or {
            return or;
        }
        let everywhere = |factor: &&Expr| {
            or.args[1..].iter().all(|arm| conjuncts(arm).contains(factor)) && !self.is_volatile(factor)
        };
        let mut common: Vec<Expr> = conjuncts(&or.args[0]).iter().filter(everywhere).cloned().collect();
        if common.is_empty() {
            return self.as_list(&or.args).unwrap_or(or);
        }
        let rest = |arm: Expr| Expr::and(arm.into_conjuncts().into_iter().filter(|part| !common.contains(part)));
        let arms: Vec<Expr> = take(&mut or.args).into_iter().map(rest).collect();
        if !arms.contains(&Expr::boolean(true)) {
            common.push(self.as_list(&arms).unwrap_or_else(|| Expr::or(arms)));
        }
        Expr::and(common)
    }

    /// `a = 1 OR a = 2` becomes `a = ANY ('{1,2}')`, which an index can answer.
    fn as_list(&self, arms: &[Expr]) -> Option<Expr> {
        let (operand, first) = as_equality(&arms[0])?;
        let element = |arm| {
            let (same, value) = as_equality(arm)?;
            (same == operand && matches!(value.op, Op::Const(_) | Op::Parameter(_))).then(|| value.clone())
        };
        let array_type = first.ty.plain().array().filter(|_| !self.is_volatile(operand))?;
        let mut array = Expr::new(Op::Array, arms.iter().map(element).collect::<Option<_>>()?, array_type);
        self.simplify(&mut array).ok()?;
        let any = Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false };
        Some(Expr::predicate(any, vec![operand.clone(), array]))
    }

    fn simplify_case(&self, expr: &mut Expr) -> Result<()> {
        let mut pending = take(&mut expr.args).into_iter();
        while let Some(mut first) = pending.next() {
            self.simplify(&mut first)?;
            let Some(mut result) = pending.next() else {
                expr.args.push(first);
                break;
            };
            if never_holds(&first) {
                continue;
            }
            self.simplify(&mut result)?;
            if first.as_constant().is_some() {
                expr.args.push(result);
                break;
            }
            expr.args.extend([first, result]);
        }
        unwrap_single(expr);
        Ok(())
    }

    fn simplify_coalesce(&self, expr: &mut Expr) -> Result<()> {
        for mut operand in take(&mut expr.args) {
            self.simplify(&mut operand)?;
            match operand.as_constant() {
                Some(Value::Null) => {}
                Some(_) => {
                    expr.args.push(operand);
                    break;
                }
                None => expr.args.push(operand),
            }
        }
        unwrap_single(expr);
        Ok(())
    }
}

fn cannot_be_true(condition: &Expr) -> bool {
    match condition.op {
        Op::And => condition.args.iter().any(cannot_be_true),
        Op::Let(_) => cannot_be_true(&condition.args[1]),
        _ => never_holds(condition),
    }
}

/// A choice among one result is that result, and among none is NULL.
fn unwrap_single(expr: &mut Expr) {
    match &mut expr.args[..] {
        [] => *expr = Expr::null(expr.ty),
        [only] if only.ty == expr.ty || only.as_constant().is_some() => *expr = Expr { ty: expr.ty, ..take_expr(only) },
        [_] => expr.op = Op::Relabel(Syntax::HiddenCast),
        _ => {}
    }
}

/// Puts a constant or a parameter on the right, and drops a comparison with TRUE or FALSE.
fn normalize_comparison(expr: &mut Expr, op: CompareOp) {
    let is_value = |arg: &Expr| matches!(arg.op, Op::Const(_) | Op::Parameter(_));
    if is_value(&expr.args[0]) && !is_value(&expr.args[1]) {
        expr.args.swap(0, 1);
        expr.op = Op::Compare(op.flipped());
    }
    if let (CompareOp::Eq | CompareOp::Ne, Some(&Value::Bool(value))) = (op, expr.args[1].as_constant()) {
        let operand = take_expr(&mut expr.args[0]);
        *expr = if value == (op == CompareOp::Eq) { operand } else { negation(operand) };
    }
}

/// NOT, pushed as far in as it goes.
fn negation(mut expr: Expr) -> Expr {
    match expr.op {
        Op::Not => return take_expr(&mut expr.args[0]),
        Op::And => return Expr::or(expr.args.into_iter().map(negation)),
        Op::Or => return Expr::and(expr.args.into_iter().map(negation)),
        Op::Const(Value::Null) => {}
        Op::Compare(op) => expr.op = Op::Compare(op.negated()),
        Op::Quantified { test: Test::Compare(op), all } => {
            expr.op = Op::Quantified { test: Test::Compare(op.negated()), all: !all };
        }
        Op::Call(function, syntax) if matches!(function.symbol, Some("~~" | "!~~")) => {
            let opposites = registry().operators(if function.symbol == Some("~~") { "!~~" } else { "~~" });
            match opposites.iter().find(|opposite| opposite.args == function.args) {
                Some(&opposite) => expr.op = Op::Call(opposite, syntax),
                None => return expr.negated(),
            }
        }
        _ => return expr.negated(),
    }
    expr
}
