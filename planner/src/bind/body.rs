//! The statements and expressions that make up a routine's body, and `CALL`.

use std::rc::Rc;
use std::sync::Arc;

use catalog::{Routine, RoutineKind, View, ViewQuery};
use expr::{ColumnId, Expr, Op, Syntax};
use functions::{CastContext, FunctionRef, RoutineUse, Volatility};
use parser::ast::{self, ExprKind};
use types::collation::Collation;
use types::{Error, Result, Type, error};

use super::binder::{Binder, Operand};
use super::clause::Clause;
use super::expression::{Locals, Shape, column_name, through_text};
use super::select::{Output, Rows};
use super::variables::{Conflict, Variable, Variables};
use super::{Bound, Host, Parameters};

/// What a statement's rows are for.
#[derive(Clone, Copy, Debug)]
pub enum Expect<'a> {
    Rows,
    /// One value. It is cast to the type by any means, as PL/pgSQL does.
    Value(Option<Type>),
    /// One value, to put in this part of a variable. The result is the variable's new value.
    Part(&'a ast::Expr),
    /// The result of an SQL function, or with `true` of a procedure.
    Result(&'a RoutineUse, bool),
}

/// A `CALL`.
pub struct BoundCall {
    pub function: FunctionRef,
    /// Its one row has the arguments for the input parameters.
    pub arguments: Vec<Expr>,
    /// For each output parameter, the statement's parameter that was written for it, if it was one.
    pub targets: Vec<Option<u32>>,
}

/// How the statements of an SQL routine name its arguments.
pub fn routine_variables(routine: &Routine) -> Rc<Variables> {
    let mut names = Vec::new();
    for (parameter, index) in routine.inputs().zip(0..) {
        let named =
            parameter.name.iter().flat_map(|name| [vec![name.clone()], vec![routine.name.clone(), name.clone()]]);
        let paths = named.chain([vec![format!("${}", index + 1)]]);
        names.extend(paths.map(|path| Variable { path, parameter: Ok(index), fields: None }));
    }
    Rc::new(Variables { names, conflict: Conflict::UseColumn, tables: Vec::new() })
}

/// `frozen` is what the statement's names meant when its routine was created.
pub fn bind_body(
    host: &dyn Host,
    statement: &ast::Statement,
    parameters: Parameters<'_>,
    frozen: Option<&ViewQuery>,
    expect: Expect<'_>,
) -> Result<Bound> {
    super::rule::bind_steps(
        || Binder::for_statement(host, parameters),
        |binder| {
            binder.freeze(frozen);
            let (command, mut rows) = binder.statement(statement)?;
            if !binder.rewriting.is_aside(&rows) {
                binder.meet(&mut rows, expect)?;
            }
            Ok((command, rows))
        },
    )
}

/// Binds a statement of a standard body for the first time. `sql` is its text.
pub fn define_body(
    host: &dyn Host,
    statement: &ast::Statement,
    sql: &str,
    parameters: Parameters<'_>,
    expect: Expect<'_>,
) -> Result<ViewQuery> {
    let mut binder = Binder::for_statement(host, parameters);
    (binder.definition, binder.inlining) = (Some(ViewQuery { sql: sql.into(), ..ViewQuery::default() }), None);
    binder.rewriting.top += 1;
    let (_, mut rows) = binder.nested_in(None, None, |this| this.statement(statement))?;
    binder.meet(&mut rows, expect)?;
    let mut definition = binder.definition.unwrap_or_default();
    definition.literals.sort_by_key(|literal| literal.at);
    Ok(definition)
}

/// The value of `SELECT expression`, unless it needs a plan to compute.
pub fn bind_simple(
    host: &dyn Host,
    statement: &ast::Statement,
    parameters: Parameters<'_>,
    frozen: Option<&ViewQuery>,
    expect: Expect<'_>,
) -> Result<Option<Expr>> {
    let mut binder = Binder::for_statement(host, parameters);
    binder.freeze(frozen);
    let Some(mut value) = binder.simple(statement, expect)? else { return Ok(None) };
    if binder.query.denied.is_some() || binder.check_built_ins([&value]).is_err() {
        // The refusal comes when it is planned.
        return Ok(None);
    }

    // An error is left for the time, if ever, when that part is reached.
    value.rewrite(&mut |node| {
        let is_fixed = matches!(node.op, Op::Call(function, _) if function.volatility == Volatility::Immutable && function.routine.is_none());
        if is_fixed
            && node.args.iter().all(|arg| arg.as_constant().is_some())
            && let Ok(constant) = expr::evaluate_constant(node, &[], host.environment())
        {
            *node = Expr::constant(constant, node.ty);
        }
    });
    Ok(Some(value))
}

/// Casts the first parameter as PL/pgSQL does.
pub fn bind_conversion(host: &dyn Host, from: Type, to: Type) -> Result<Expr> {
    let mut binder = Binder::new(host, Parameters::NONE);
    binder.convert(Operand { expr: Expr::new(Op::Parameter(0), Vec::new(), from), at: 0 }, to)
}

/// With the types of the statement's parameters.
pub fn bind_call(
    host: &dyn Host,
    call: &ast::FunctionCall,
    parameters: Parameters<'_>,
) -> Result<(BoundCall, Vec<Type>)> {
    let mut binder = Binder::for_statement(host, parameters);
    let bind = |this: &mut Binder<'_>| call.arguments.iter().map(|it| this.expression(&it.value)).collect();
    let operands: Vec<Operand> = binder.in_clause(Clause::CallArgument, bind)?;
    let written: Vec<_> =
        operands.iter().map(|it| if let Op::Parameter(index) = it.expr.op { Some(index) } else { None }).collect();
    let fit = binder.choose_procedure(call, &operands)?;
    let resolved = binder.apply_routine(&fit, operands, call.name.at)?;
    binder.database.require_on(host.search_path().user, fit.routine.oid, catalog::Privileges::EXECUTE)?;
    let outputs = fit.routine.passed().enumerate().filter(|(_, parameter)| parameter.mode.is_output());
    let target = |(place, _)| written[fit.places.iter().position(|given| *given == place)?];
    let bound =
        BoundCall { function: resolved.function, arguments: resolved.args, targets: outputs.map(target).collect() };
    Ok((bound, binder.parameters.finish()?))
}

/// A parameter's default. That of a polymorphic parameter keeps its own type.
pub fn bind_parameter_default(host: &dyn Host, written: &ast::Expr, ty: Type) -> Result<Expr> {
    let mut binder = Binder::new(host, Parameters::NONE);
    let value = binder.expression_in(Clause::Default, written)?;
    if super::is_polymorphic(ty) || ty == Type::ANY {
        Ok(value.expr)
    } else {
        binder.require_type(value, ty, "DEFAULT")
    }
}

/// The one expression of a statement that is `SELECT expression` and no more.
fn lone_expression(statement: &ast::Statement) -> Option<&ast::Expr> {
    let ast::Statement::Query(query) = statement else { return None };
    let ast::QueryBody::Select(select) = &query.body else { return None };
    let [item] = &select.items[..] else { return None };
    let bare = ast::Select { items: select.items.clone(), ..ast::Select::default() };
    let is_bare = **query == ast::Query::new(ast::QueryBody::Select(Box::new(bare)), query.at);
    let expands = match &item.value.kind {
        ExprKind::Indirection { path, .. } => path.last() == Some(&ast::Indirection::AllFields),
        kind => matches!(kind, ExprKind::Star(_)),
    };
    (is_bare && !expands).then_some(&item.value)
}

pub fn result_mismatch(returns: Type, detail: impl Into<String>) -> Error {
    error!(INVALID_FUNCTION_DEFINITION, "return type mismatch in function declared to return {returns}").detail(detail)
}

pub fn no_final_rows(returns: Type) -> Error {
    result_mismatch(returns, "Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.")
}

impl Binder<'_> {
    /// Gives the statement's own text the meaning that it had when it was stored.
    pub fn freeze(&mut self, frozen: Option<&ViewQuery>) {
        self.views.extend(frozen.map(|query| Arc::new(View { query: query.clone(), ..View::default() })));
        self.own_views = self.views.len();
    }

    pub fn simple(&mut self, statement: &ast::Statement, expect: Expect<'_>) -> Result<Option<Expr>> {
        let Some(written) = lone_expression(statement) else { return Ok(None) };
        self.nested(|this| {
            let value = this.expression_in(Clause::SelectList, written)?;
            let mut values = this.expected(vec![value], expect)?;
            let needs_plan = |value: &Expr| value.has_subquery() || value.columns().next().is_some();
            Ok(values.pop().filter(|value| values.is_empty() && !needs_plan(value)))
        })
    }

    /// Makes the rows' columns what is expected.
    fn meet(&mut self, rows: &mut Rows, expect: Expect<'_>) -> Result<()> {
        if matches!(expect, Expect::Rows) {
            return Ok(());
        }
        let mut values = Vec::with_capacity(rows.columns.len());
        for column in &rows.columns {
            self.query.columns[column.id.0 as usize].name.get_or_insert_with(|| column.name.clone());
            values.push(Operand { expr: self.column(column.id), at: column.at });
        }
        let (mut projection, mut outputs): (Vec<(ColumnId, Expr)>, _) = Default::default();
        for value in self.nested(|this| this.expected(values, expect))? {
            let (ty, id) = (value.ty, self.column_for(&value));
            projection.push((id, value));
            Vec::push(&mut outputs, Output::new("?column?", id, ty, 0));
        }
        rows.plan = std::mem::take(&mut rows.plan).project(projection);
        rows.columns = outputs;
        Ok(())
    }

    fn expected(&mut self, mut values: Vec<Operand>, expect: Expect<'_>) -> Result<Vec<Expr>> {
        if let Expect::Result(routine, is_procedure) = expect {
            return self.routine_result(values, routine, is_procedure);
        }
        let count = values.len();
        let Some(value) = values.pop().filter(|_| count == 1) else {
            return Err(error!(SYNTAX_ERROR, "query returned {count} columns"));
        };
        Ok(vec![match expect {
            Expect::Value(Some(ty)) => self.convert(value, ty)?,
            Expect::Part(target) => {
                let ExprKind::Indirection { base, path } = &target.kind else {
                    return Err(Error::internal("no part is named"));
                };
                let whole = self.expression(base)?.expr;
                let part = self.part(column_name(base).unwrap_or_default(), whole.ty, path)?;
                part.write(whole, self.convert(value, part.ty)?)
            }
            _ => self.resolve_unknown(value)?.expr,
        }])
    }

    /// By an assignment cast, or else through text.
    pub fn convert(&mut self, value: Operand, to: Type) -> Result<Expr> {
        if let Some(cast) = self.coerce(value.clone(), to, CastContext::Assignment)? {
            return Ok(cast);
        }
        let text = through_text(value.expr, Type::TEXT, Syntax::HiddenCast);
        let read = Operand { expr: through_text(text, to.plain(), Syntax::ImplicitCast), at: value.at };
        self.coerce(read, to, CastContext::Assignment)?.ok_or_else(|| Error::internal(format!("no cast to {to}")))
    }

    /// A column for each field if the routine's rows are spread, unless the statement gives a whole record.
    fn routine_result(
        &mut self,
        mut values: Vec<Operand>,
        routine: &RoutineUse,
        is_procedure: bool,
    ) -> Result<Vec<Expr>> {
        let returns = routine.returns;
        let fields = routine.record_fields().map(Shape::from).or_else(|| self.shape_of(&Expr::null(returns)));
        if values.is_empty() && fields.as_ref().is_none_or(|fields| !fields.is_empty()) {
            return Err(no_final_rows(returns));
        }
        if fields.is_none() && returns != Type::RECORD {
            let Some(value) = values.pop().filter(|_| values.is_empty()) else {
                return Err(result_mismatch(returns, "Final statement must return exactly one column."));
            };
            let value = self.resolve_unknown(value)?;
            let wrong = result_mismatch(returns, format!("Actual return type is {}.", value.ty()));
            return self.coerce(value, returns, CastContext::Assignment)?.map(|value| vec![value]).ok_or(wrong);
        }
        if let [only] = &values[..]
            && !is_procedure
            && only.ty() != Type::UNKNOWN
            && let Some(whole) = self.coerce(only.clone(), returns, CastContext::Assignment)?
        {
            return Ok(vec![whole]);
        }
        let values: Vec<_> = values.into_iter().map(|value| self.resolve_unknown(value)).collect::<Result<_>>()?;
        let Some(fields) = fields else {
            let shape = values.iter().zip(1..).map(|(value, number)| {
                let name = value.expr.as_column().and_then(|id| self.query.column(id).name.clone());
                (name.unwrap_or_else(|| format!("f{number}")), value.ty())
            });
            let shape = shape.collect();
            return Ok(vec![self.named_row(values.into_iter().map(|value| value.expr).collect(), shape)]);
        };
        if values.len() != fields.len() {
            let amount = if values.len() > fields.len() { "many" } else { "few" };
            return Err(result_mismatch(returns, format!("Final statement returns too {amount} columns.")));
        }
        let mut cast = Vec::with_capacity(fields.len());
        for (number, (value, (_, ty))) in (1..).zip(values.into_iter().zip(fields.iter())) {
            let detail = format!("Final statement returns {} instead of {ty} at column {number}.", value.ty());
            cast.push(
                self.coerce(value, *ty, CastContext::Assignment)?.ok_or_else(|| result_mismatch(returns, detail))?,
            );
        }
        if routine.is_spread() {
            return Ok(cast);
        }
        let row = Operand { expr: Expr::new(Op::Row, cast, Type::RECORD), at: 0 };
        Ok(vec![self.convert(row, returns)?])
    }

    /// The body of an SQL function in place of its call, if that changes nothing but the speed.
    pub fn inlined(&mut self, function: FunctionRef, args: &[Expr]) -> Option<Expr> {
        let (used, outer) = (function.routine?, self.inlining.as_ref()?);
        let routine = self.database.routine(used.oid)?.clone();
        let is_steady = |arg: &Expr| arg.volatility() != Volatility::Volatile && !arg.has_subquery();
        if !is_plain(&routine)
            || self.query.denied.is_some()
            || matches!(used.returns, Type::RECORD | Type::VOID)
            || outer.contains(&used.oid)
            || !args.iter().all(is_steady)
            || args.iter().any(|arg| {
                arg.ty.collation().oid() != Collation::DEFAULT_OID || arg.ty.collation() == Collation::INDETERMINATE
            })
        {
            return None;
        }
        // An index's expression keeps the call, and must still match.
        let dependents = self.database.dependents(catalog::Address::Object(used.oid));
        if dependents.iter().any(|each| self.database.index(each.dependent.object()).is_some()) {
            return None;
        }
        let mut body = self.body_expression(&routine, used, [outer.as_slice(), &[used.oid]].concat())?;
        let uses = |index: usize| body.nodes().filter(|node| node.op == Op::Parameter(index as u32)).count();
        let keeps_nulls = |node: &Expr| match node.op {
            Op::Call(function, _) => function.strict,
            Op::Const(_) | Op::Parameter(_) | Op::Compare(_) | Op::Relabel(_) | Op::Not => true,
            _ => false,
        };
        let needs_guard =
            used.strict && !(body.nodes().all(keeps_nulls) && (0..args.len()).all(|index| uses(index) > 0));
        let mut locals = Locals::default();
        let share = |(index, arg): (usize, &Expr)| match uses(index) + usize::from(needs_guard) {
            0 | 1 => arg.clone(),
            _ => self.share(arg.clone(), &mut locals),
        };
        let args: Vec<_> = args.iter().enumerate().map(share).collect();
        replace_parameters(&mut body, &args);
        if needs_guard {
            let any_null = Expr::or(args.into_iter().map(|arg| Expr::predicate(Op::IsNull, vec![arg])));
            body = Expr::new(Op::Case, vec![any_null, Expr::null(body.ty), body], used.returns);
        }
        // The result has no modifier, whatever the body's value has.
        if body.ty != used.returns {
            body = Expr::new(Op::Relabel(Syntax::HiddenCast), vec![body], used.returns);
        }
        Some(locals.around(body))
    }

    /// A function that could be inlined counts by its body, whatever it was declared.
    pub fn is_immutable(&mut self, expr: &Expr) -> bool {
        let mut opened = expr.clone();
        opened.rewrite(&mut |node| {
            let Op::Call(function, _) = node.op else { return };
            let Some(used) = function.routine.filter(|_| function.volatility != Volatility::Immutable) else { return };
            let routine = self.database.routine(used.oid).filter(|it| is_plain(it)).cloned();
            if let Some(mut body) = routine.and_then(|routine| self.body_expression(&routine, used, vec![used.oid])) {
                replace_parameters(&mut body, &node.args);
                *node = body;
            }
        });
        opened.volatility() == Volatility::Immutable
    }

    /// A body that cannot be bound is left to fail when it is called.
    fn body_expression(&mut self, routine: &Routine, used: &RoutineUse, inlining: Vec<types::Oid>) -> Option<Expr> {
        let (sql, frozen) = match &routine.body {
            catalog::RoutineBody::Sql(sql) => (sql, None),
            catalog::RoutineBody::Standard { statements, .. } if statements.len() == 1 => {
                (&statements[0].0.sql, Some(&statements[0].0))
            }
            _ => return None,
        };
        let [parsed] = &parser::parse(sql).ok()?[..] else { return None };
        let types: Vec<_> = used.args.iter().copied().map(Some).collect();
        let mut inner = Binder::new(self.host, Parameters { types: &types, open: false });
        (inner.variables, inner.inlining) = (Some(routine_variables(routine)), Some(inlining));
        inner.freeze(frozen);
        let body = inner.simple(&parsed.statement, Expect::Result(used, false)).ok()??;
        let is_as_declared = |node: &Expr| match node.op {
            Op::Call(function, _) | Op::Quantified { test: expr::Test::Call(function), .. } => {
                function.volatility <= used.volatility
            }
            Op::Let(_) => false,
            _ => true,
        };
        self.reusable &= inner.reusable;
        let fits = body.nodes().all(is_as_declared) && body.nodes().nth(MAX_INLINED_NODES).is_none();
        fits.then_some(body)
    }
}

fn is_plain(routine: &Routine) -> bool {
    routine.kind == RoutineKind::Function && !routine.security_definer && routine.settings.is_empty()
}

fn replace_parameters(body: &mut Expr, args: &[Expr]) {
    body.rewrite(&mut |node| {
        if let Op::Parameter(index) = node.op {
            *node = args[index as usize].clone();
        }
    });
}

/// Functions that call others several times could otherwise make an expression exponentially large.
const MAX_INLINED_NODES: usize = 500;
