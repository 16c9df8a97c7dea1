//! Calls of aggregates and of GROUPING().

use std::mem::Discriminant;

use expr::{ColumnId, Expr, Op, Syntax};
use functions::{FunctionRef, Volatility};
use hashbrown::HashMap;
use parser::ast;
use types::{Result, SortOrder, Type, bail, error};

use super::call::ResolvedCall;
use super::operator::{require_equality, require_ordering};
use crate::bind::binder::{At, Binder, Operand, Role, reject};
use crate::bind::clause::Clause;
use crate::plan::{AggregateCall, SubqueryKind};

/// GROUPING() returns one bit for each argument, in a positive `integer`.
const MAX_GROUPING_ARGUMENTS: usize = 31;

type CallKey = (FunctionRef, Vec<Expr>, bool, Vec<(Expr, SortOrder)>, Option<Expr>);

/// Those that belong to one level, wherever they were written.
#[derive(Default)]
pub struct Aggregates {
    pub calls: Vec<AggregateCall>,
    pub groupings: Vec<(ColumnId, Vec<Operand>)>,
    /// The direct arguments of ordered-set aggregates, which may use grouped columns only.
    pub direct_args: Vec<Expr>,
    pub first_at: Option<usize>,
    /// Whether the query groups or has DISTINCT, and then its subqueries by their spelling, kind and operands.
    pub compares_results: bool,
    pub subqueries: HashMap<(u64, Discriminant<SubqueryKind>, Vec<Expr>), Expr>,
    known: HashMap<CallKey, ColumnId>,
}

impl Binder<'_> {
    /// The names in the call start at `references`.
    pub fn aggregate_call(
        &mut self,
        call: &ast::FunctionCall,
        mut resolved: ResolvedCall,
        ordered_set: bool,
        references: usize,
        at: usize,
    ) -> Result<Expr> {
        check_form(call, &resolved, ordered_set).at(at)?;
        let filter = call.filter.as_ref().map(|it| self.in_clause(Clause::Filter, |this| this.condition(it, "FILTER")));
        let filter = filter.transpose()?;
        if let Some(over) = &call.over {
            return self.window_call(over, resolved.function, resolved.args, filter, resolved.returns, at);
        }
        let direct = if ordered_set { call.arguments.len() } else { 0 };
        let order = if ordered_set {
            self.within_group(call, &mut resolved, at)?
        } else {
            self.aggregate_order(call, &resolved.args)?
        };
        let ResolvedCall { function, args, returns, .. } = resolved;
        let parts = || args[direct..].iter().chain(order.iter().map(|(key, _)| key)).chain(&filter);
        let level = self.aggregate_level(parts(), "aggregate functions", at)?;
        if args[..direct].iter().any(|arg| self.has_role(Role::Aggregate, arg)) {
            reject!(at, GROUPING_ERROR, "aggregate function calls cannot be nested");
        }
        if args[..direct]
            .iter()
            .flat_map(Expr::columns)
            .any(|id| self.facts(id).level > level && self.facts(id).role != Role::Local)
        {
            reject!(
                at,
                GROUPING_ERROR,
                "outer-level aggregate cannot contain a lower-level variable in its direct arguments"
            );
        }
        if direct == 0 {
            self.references.truncate(references);
        }

        let in_select_list = self.levels[level].clause == Clause::SelectList;
        let apart = in_select_list && parts().any(|part| part.volatility() == Volatility::Volatile);
        let key = (function, args.clone(), call.distinct, order.clone(), filter.clone());
        if let Some(known) = self.levels[level].aggregates.known.get(&key).filter(|_| !apart) {
            return Ok(self.column(*known));
        }
        let column = self.aggregate_column(returns, level, at);
        if let [arg] = &args[..] {
            self.copy_shape(arg, column);
        }
        let aggregates = &mut self.levels[level].aggregates;
        aggregates.known.insert(key, column);
        aggregates.direct_args.extend_from_slice(&args[..direct]);
        aggregates.calls.push(AggregateCall { column, function, args, distinct: call.distinct, order, filter });
        Ok(self.column(column))
    }

    fn aggregate_column(&mut self, ty: Type, level: usize, at: usize) -> ColumnId {
        let column = self.new_column_as(ty, Role::Aggregate);
        self.facts_mut(column).level = level;
        self.levels[level].aggregates.first_at.get_or_insert(at);
        column
    }

    fn aggregate_order(&mut self, call: &ast::FunctionCall, args: &[Expr]) -> Result<Vec<(Expr, SortOrder)>> {
        let mut order = Vec::new();
        for key in &call.order_by {
            let value = self.expression(&key.value)?;
            let value = self.resolve_unknown(value)?;
            let direction = self.sort_order(key, &value)?;
            if call.distinct && !args.iter().any(|arg| is_written_as(arg, &value.expr)) {
                reject!(
                    value.at,
                    INVALID_COLUMN_REFERENCE,
                    "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list"
                );
            }
            order.push((value.expr, direction));
        }
        if call.distinct {
            for (arg, written) in args.iter().zip(&call.arguments) {
                require_equality(arg.ty).and_then(|()| require_ordering(arg.ty)).at(written.value.start())?;
            }
        }
        Ok(order)
    }

    fn within_group(
        &mut self,
        call: &ast::FunctionCall,
        resolved: &mut ResolvedCall,
        at: usize,
    ) -> Result<Vec<(Expr, SortOrder)>> {
        let (direct, name) = (call.arguments.len(), &call.name);
        let hypothetical = resolved.function.variadic;
        if call.order_by.len() != if hypothetical { direct } else { 1 } {
            let types: Vec<_> = resolved.args.iter().map(|arg| arg.ty.to_string()).collect();
            reject!(at, UNDEFINED_FUNCTION, "function {name}({}) does not exist", types.join(", "));
        }
        if hypothetical {
            // Each value of the imagined row is compared with one sort key, so the two need one type.
            for (position, argument) in call.arguments.iter().enumerate() {
                let key = Operand { expr: resolved.args[direct + position].clone(), at };
                let pair = vec![key, self.expression(&argument.value)?];
                let mut pair = self.unified(pair, "WITHIN GROUP")?.0;
                resolved.args[position] = pair.swap_remove(1);
                resolved.args[direct + position] = pair.swap_remove(0);
            }
        }
        let keys = call.order_by.iter().zip(&resolved.args[direct..]);
        let order = keys.map(|(key, expr)| {
            let value = Operand { expr: expr.clone(), at: key.value.start() };
            Ok((expr.clone(), self.sort_order(key, &value)?))
        });
        let order = order.collect::<Result<Vec<_>>>()?;
        if hypothetical {
            let directions = functions::directions_text(order.iter().map(|(_, order)| *order));
            resolved.args.push(Expr::constant(&*directions, Type::TEXT));
        }
        Ok(order)
    }

    /// An aggregate belongs to the innermost query whose columns it uses.
    fn aggregate_level<'e>(&self, parts: impl Iterator<Item = &'e Expr>, what: &str, at: usize) -> Result<usize> {
        let columns: Vec<_> = parts.flat_map(Expr::columns).map(|id| self.facts(id)).collect();
        let columns = || columns.iter().filter(|facts| facts.role != Role::Local);
        let level = columns().map(|facts| facts.level).max().unwrap_or(self.depth());
        for facts in columns().filter(|facts| facts.level == level) {
            match facts.role {
                Role::Aggregate => reject!(at, GROUPING_ERROR, "aggregate function calls cannot be nested"),
                Role::Window => {
                    reject!(at, GROUPING_ERROR, "aggregate function calls cannot contain window function calls")
                }
                Role::SetCall => {
                    return Err(error!(
                        FEATURE_NOT_SUPPORTED,
                        "aggregate function calls cannot contain set-returning function calls"
                    )
                    .hint("You might be able to move the set-returning function into a LATERAL FROM item.")
                    .at(at));
                }
                Role::Plain | Role::Local => {}
            }
        }
        let clause = self.levels[level].clause;
        if !clause.allows_aggregates() {
            reject!(at, GROUPING_ERROR, "{what} are not allowed in {}", clause.name());
        }
        Ok(level)
    }

    pub fn grouping_call(&mut self, written: &[ast::Expr], at: usize) -> Result<Expr> {
        if written.len() > MAX_GROUPING_ARGUMENTS {
            reject!(at, TOO_MANY_ARGUMENTS, "GROUPING must have fewer than 32 arguments");
        }
        let args = self.expressions(written)?;
        let level = self.aggregate_level(args.iter().map(|arg| &arg.expr), "grouping operations", at)?;
        let same = |known: &[Operand]| known.iter().map(|it| &it.expr).eq(args.iter().map(|it| &it.expr));
        if let Some((column, _)) = self.levels[level].aggregates.groupings.iter().find(|(_, known)| same(known)) {
            return Ok(self.column(*column));
        }
        let column = self.aggregate_column(Type::INT4, level, at);
        self.levels[level].aggregates.groupings.push((column, args));
        Ok(self.column(column))
    }

    pub fn window_function_call(
        &mut self,
        call: &ast::FunctionCall,
        resolved: ResolvedCall,
        at: usize,
    ) -> Result<Expr> {
        let name = &call.name;
        let Some(over) = &call.over else {
            reject!(at, WRONG_OBJECT_TYPE, "window function {name} requires an OVER clause");
        };
        if call.within_group {
            reject!(at, WRONG_OBJECT_TYPE, "window function {name} cannot have WITHIN GROUP");
        }
        check_window_form(call).at(at)?;
        if call.filter.is_some() {
            reject!(at, FEATURE_NOT_SUPPORTED, "FILTER is not implemented for non-aggregate window functions");
        }
        self.window_call(over, resolved.function, resolved.args, None, resolved.returns, at)
    }
}

/// Whether the argument is the value, but for casts that nobody wrote.
fn is_written_as(argument: &Expr, value: &Expr) -> bool {
    let (Op::Relabel(syntax) | Op::Call(_, syntax)) = argument.op else { return argument == value };
    argument == value
        || matches!(syntax, Syntax::ImplicitCast | Syntax::HiddenCast) && is_written_as(&argument.args[0], value)
}

fn check_form(call: &ast::FunctionCall, resolved: &ResolvedCall, ordered_set: bool) -> Result<()> {
    let name = &call.name;
    match (ordered_set, call.within_group) {
        (true, false) => bail!(WRONG_OBJECT_TYPE, "WITHIN GROUP is required for ordered-set aggregate {name}"),
        (false, true) => {
            bail!(WRONG_OBJECT_TYPE, "{name} is not an ordered-set aggregate, so it cannot have WITHIN GROUP")
        }
        (true, true) if call.over.is_some() => {
            bail!(FEATURE_NOT_SUPPORTED, "OVER is not supported for ordered-set aggregate {name}")
        }
        _ => {}
    }
    if resolved.args.is_empty() && !call.star {
        bail!(WRONG_OBJECT_TYPE, "{name}(*) must be used to call a parameterless aggregate function");
    }
    if call.over.is_some() { check_window_form(call) } else { Ok(()) }
}

fn check_window_form(call: &ast::FunctionCall) -> Result<()> {
    if call.distinct {
        bail!(FEATURE_NOT_SUPPORTED, "DISTINCT is not implemented for window functions");
    }
    if !call.order_by.is_empty() {
        bail!(FEATURE_NOT_SUPPORTED, "aggregate ORDER BY is not implemented for window functions");
    }
    Ok(())
}
