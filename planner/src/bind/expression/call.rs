//! Function calls.

use std::borrow::Cow;

use expr::{Expr, Op, Syntax};
use functions::{Body, CastContext, FunctionRef, Volatility, registry};
use parser::ast::{self, SqlValue};
use types::{Error, Result, Type, bail, error};

use super::array::hidden_call;
use super::coerce::{cast, casts_implicitly};
use super::name::sql_value_name;
use super::overload::{Choice, Polymorphism, choose};
use crate::bind::binder::{At, Binder, Operand, Role, reject};
use crate::bind::clause::Clause;
use crate::plan::SetCall;

const MAX_ARGUMENTS: usize = 100;

/// A function with its arguments in order, cast, and completed by defaults.
pub struct ResolvedCall {
    pub function: FunctionRef,
    pub args: Vec<Expr>,
    pub returns: Type,
    /// Of a function with OUT parameters.
    pub columns: Vec<(&'static str, Type)>,
}

/// How a call's arguments would map to one function's.
struct Fit {
    function: FunctionRef,
    /// In the order of the call.
    declared: Cow<'static, [Type]>,
    /// Each argument's place among the function's, if any is named.
    places: Option<Vec<usize>>,
}

pub fn built_in(name: &str, args: &[Type]) -> Result<FunctionRef> {
    registry().by_signature(name, args).ok_or_else(|| Error::unsupported(format_args!("function {name}")))
}

fn fit(function: FunctionRef, count: usize, names: &[&str]) -> Option<Fit> {
    let all = function.get().args.as_slice();
    let required = all.len() - function.defaults.len();
    if !names.is_empty() {
        let positional = count - names.len();
        let named = names.iter().map(|name| function.arg_names.iter().position(|declared| declared == name));
        let places: Vec<_> = (0..positional).map(Some).chain(named).collect::<Option<_>>()?;
        let complete = (0..required).all(|place| places.contains(&place));
        let apart = places[positional..].iter().all(|place| *place >= positional);
        let declared = places.iter().map(|place| all.get(*place).copied()).collect::<Option<_>>()?;
        return (complete && apart).then_some(Fit { function, declared, places: Some(places) });
    }
    let declared = match all.last() {
        Some(last) if function.variadic && count > all.len() => {
            all.iter().chain(std::iter::repeat(last)).take(count).copied().collect()
        }
        _ => all.get(..count).filter(|_| count >= required)?.into(),
    };
    Some(Fit { function, declared, places: None })
}

/// The names of the last arguments, which are the only ones that may have names.
fn argument_names(call: &ast::FunctionCall) -> Result<Vec<&str>> {
    let mut names = Vec::new();
    for argument in &call.arguments {
        match &argument.name {
            Some(ast::Identifier { name, at }) if names.contains(&name.as_str()) => {
                reject!(*at, SYNTAX_ERROR, "argument name \"{name}\" used more than once")
            }
            Some(name) => names.push(name.name.as_str()),
            None if names.is_empty() => {}
            None => reject!(argument.value.start(), SYNTAX_ERROR, "positional argument cannot follow named argument"),
        }
    }
    Ok(names)
}

fn as_written(call: &ast::FunctionCall, types: &[Type]) -> String {
    let describe = |(position, ty): (usize, &Type)| match call.arguments.get(position).and_then(|it| it.name.as_ref()) {
        Some(name) => format!("{} => {ty}", name.name),
        None => ty.to_string(),
    };
    format!("{}({})", call.name, types.iter().enumerate().map(describe).collect::<Vec<_>>().join(", "))
}

fn unresolved(call: &ast::FunctionCall, types: &[Type], failure: Choice) -> Error {
    no_choice("function", &as_written(call, types), failure)
}

fn no_choice(noun: &str, written: &str, failure: Choice) -> Error {
    if failure == Choice::Ambiguous {
        return error!(AMBIGUOUS_FUNCTION, "{noun} {written} is not unique")
            .hint(format!("Could not choose a best candidate {noun}. You might need to add explicit type casts."));
    }
    error!(UNDEFINED_FUNCTION, "{noun} {written} does not exist").hint(format!(
        "No {noun} matches the given name and argument types. You might need to add explicit type casts."
    ))
}

impl Binder<'_> {
    pub fn call(&mut self, call: &ast::FunctionCall, at: usize) -> Result<Expr> {
        let references = self.references.len();
        if call.distinct {
            self.level_mut().aggregates.compares_results = true;
        }
        let mut operands: Vec<_> = call.arguments.iter().map(|it| self.expression(&it.value)).collect::<Result<_>>()?;
        if call.within_group {
            for key in &call.order_by {
                operands.push(self.expression(&key.value)?);
            }
        }
        self.complete_call(call, operands, references, at)
    }

    // Kept apart so that its large frame is not on the stack while the arguments are bound.
    #[inline(never)]
    pub(super) fn complete_call(
        &mut self,
        call: &ast::FunctionCall,
        mut operands: Vec<Operand>,
        references: usize,
        at: usize,
    ) -> Result<Expr> {
        if operands.len() > MAX_ARGUMENTS {
            reject!(at, TOO_MANY_ARGUMENTS, "cannot pass more than {MAX_ARGUMENTS} arguments to a function");
        }
        let overloads = self.overloads(&call.name)?;
        let names = argument_names(call)?;
        let mut routines = self.routine_fits(call, operands.len(), &names, at);
        if call.variadic && routines.is_empty() && overloads.iter().any(|function| function.variadic) {
            let Some(array) = spread_variadic(&mut operands)? else {
                return self.complete_call(
                    &ast::FunctionCall { variadic: false, ..call.clone() },
                    operands,
                    references,
                    at,
                );
            };
            return self.variadic_call(call, operands, array, at);
        }
        let types: Vec<_> = operands.iter().map(|operand| operand.ty().declared()).collect();
        let mut fits: Vec<_> = overloads.iter().filter_map(|function| fit(*function, types.len(), &names)).collect();
        if !routines.is_empty() {
            let is_hidden =
                |fit: &Fit| routines.iter().any(|it| it.declared == *fit.declared && self.hides_built_in(it.rank));
            fits.retain(|fit| !is_hidden(fit));
            routines.retain(|it| fits.iter().all(|fit| it.declared != *fit.declared));
        }
        let signatures = || fits.iter().map(|fit| &*fit.declared).chain(routines.iter().map(|fit| &*fit.declared));
        let is_contested = routines.iter().filter(|fit| fit.declared == types).count() > 1;
        let exact = signatures().position(|declared| *declared == *types).filter(|_| !is_contested);
        if let (None, [operand]) = (exact, &operands[..])
            && let Some(ty) = self.type_called(call, &types)
        {
            return self.explicit(operand.clone(), ty, at);
        }
        if overloads.is_empty()
            && routines.is_empty()
            && let Some(range) = self.type_named(&call.name).filter(|ty| ty.subtype().is_some())
        {
            return self
                .range_constructor(range, operands)
                .ok_or_else(|| unresolved(call, &types, Choice::None).at(at))?;
        }
        let choice =
            exact.map_or_else(|| self.choose_converting(&signatures().collect::<Vec<_>>(), &types), Choice::One);
        let Choice::One(index) = choice else {
            if let [record] = &operands[..]
                && let Ok(field) = self.field(record.expr.clone(), &call.name.name)
            {
                return Ok(field);
            }
            return Err(unresolved(call, &types, choice).at(at));
        };
        let mut resolved = match index.checked_sub(fits.len()).map(|index| &routines[index]) {
            Some(fit) if fit.routine.kind == catalog::RoutineKind::Procedure => {
                let error = error!(WRONG_OBJECT_TYPE, "{} is a procedure", as_written(call, &types));
                return Err(error.hint("To call a procedure, use CALL.").at(at));
            }
            Some(fit) => self.apply_routine(fit, operands, at)?,
            None => self.apply_fit(fits.swap_remove(index), operands, &types)?,
        };
        if !matches!(resolved.function.body, Body::Scalar(_)) {
            self.assign_to_call(&mut resolved.function, &mut resolved.args, &mut resolved.returns).at(at)?;
        }
        self.demand_execution(resolved.function);
        if let Some(trace) = self.tracing().filter(|_| {
            call.star
                || call.arguments.len() + call.order_by.len() > 0
                || resolved.args.len() == resolved.function.defaults.len()
        }) {
            trace.calls.insert(at, (resolved.function, resolved.args.clone()));
        }
        match resolved.function.body {
            Body::Aggregate { ordered_set, .. } => self.aggregate_call(call, resolved, ordered_set, references, at),
            Body::Window(_) => self.window_function_call(call, resolved, at),
            Body::Scalar(_) => {
                refuse_aggregate_syntax(call).at(at)?;
                let inlined = self.inlined(resolved.function, &resolved.args);
                Ok(inlined.unwrap_or_else(|| {
                    Expr::new(Op::Call(resolved.function, Syntax::Function), resolved.args, resolved.returns)
                }))
            }
            Body::SetReturning(_) => {
                refuse_aggregate_syntax(call).at(at)?;
                self.set_call(resolved, at)
            }
        }
    }

    /// The procedure that a `CALL` means.
    pub fn choose_procedure(
        &self,
        call: &ast::FunctionCall,
        operands: &[Operand],
    ) -> Result<super::routine::RoutineFit> {
        let (at, names) = (call.name.at, argument_names(call)?);
        let types: Vec<_> = operands.iter().map(|operand| operand.ty().declared()).collect();
        let built_in: Vec<_> =
            self.overloads(&call.name)?.iter().filter_map(|it| fit(*it, types.len(), &names)).collect();
        let mut routines = self.routine_fits(call, types.len(), &names, at);
        let signatures: Vec<_> =
            routines.iter().map(|fit| &*fit.declared).chain(built_in.iter().map(|fit| &*fit.declared)).collect();
        match choose(&signatures, &types) {
            Choice::One(index)
                if routines.get(index).is_some_and(|fit| fit.routine.kind == catalog::RoutineKind::Procedure) =>
            {
                refuse_aggregate_syntax(call).at(at).map(|()| routines.swap_remove(index))
            }
            Choice::One(_) => {
                let error = error!(WRONG_OBJECT_TYPE, "{} is not a procedure", as_written(call, &types));
                Err(error.hint("To call a function, use SELECT.").at(at))
            }
            failure => Err(no_choice("procedure", &as_written(call, &types), failure).at(at)),
        }
    }

    fn overloads(&self, name: &ast::QualifiedName) -> Result<Cow<'static, [FunctionRef]>> {
        self.check_database(name)?;
        let (functions, qualifier) = (registry().functions(&name.name), name.schema.as_deref());
        if let Some(schema) = qualifier.filter(|schema| !["pg_catalog", "pg_temp"].contains(schema)) {
            let schema = self.host.search_path().require_schema(&self.database, schema).at(name.at)?.oid;
            // The registry has one namespace, so these are told by their prefixes.
            if schema == catalog::oids::INFORMATION_SCHEMA && name.name.starts_with("_pg_")
                || self
                    .database
                    .extensions()
                    .any(|it| it.schema == schema && name.name.starts_with(&it.name) && it.name.starts_with("pg_"))
            {
                return Ok(functions.into());
            }
        }
        let is_reached = |function: &FunctionRef| self.reaches(qualifier, registry().extension_of(*function));
        Ok(if functions.iter().all(is_reached) {
            functions.into()
        } else {
            functions.iter().copied().filter(is_reached).collect()
        })
    }

    /// Whether a name with this qualifier reaches what is built in, or belongs to an extension.
    pub(super) fn reaches(&self, qualifier: Option<&str>, extension: Option<&str>) -> bool {
        match (qualifier, extension) {
            (None | Some("pg_catalog"), None) => true,
            // A view means the same under every search path.
            (None, Some(_)) if !self.views.is_empty() => self.database.schema_of(extension).is_some(),
            _ => self.host.search_path().reaches(&self.database, qualifier, extension),
        }
    }

    /// The type, if the call is a cast in the form `type(value)`.
    fn type_called(&mut self, call: &ast::FunctionCall, types: &[Type]) -> Option<Type> {
        let ([from], [argument]) = (types, &call.arguments[..]) else { return None };
        let plain = argument.name.is_none() && refuse_aggregate_syntax(call).is_ok();
        let is_cast = |to: &Type| !from.is_row() && !to.is_row() && registry().cast(*from, *to).is_some();
        self.type_named(&call.name).filter(|to| plain && is_cast(to))
    }

    /// For an array whose length is not known yet.
    fn variadic_call(
        &mut self,
        call: &ast::FunctionCall,
        mut operands: Vec<Operand>,
        array: Operand,
        at: usize,
    ) -> Result<Expr> {
        operands.push(Operand { expr: Expr::null(array.ty().element().unwrap_or(Type::UNKNOWN)), at: array.at });
        let single = ast::FunctionCall { variadic: false, ..call.clone() };
        let Expr { op: Op::Call(function, _), mut args, ty } =
            self.complete_call(&single, operands, self.references.len(), at)?
        else {
            return Err(Error::unsupported("VARIADIC with an array that is not written out").at(at));
        };
        let element = args.pop().map_or(Type::UNKNOWN, |element| element.ty);
        args.push(self.implicit(array, super::overload::array_of(element.plain())?)?);
        args.insert(0, Expr::constant(function.name, Type::TEXT));
        Ok(hidden_call(
            if function.volatility == Volatility::Immutable { "variadic_call" } else { "stable_variadic_call" },
            args,
            ty,
        ))
    }

    /// None if the arguments do not fit.
    fn range_constructor(&mut self, ty: Type, operands: Vec<Operand>) -> Option<Result<Expr>> {
        let (name, declared) = match ty.is_range() {
            true => ("make_range", [ty.subtype()?, ty.subtype()?, Type::TEXT].get(..operands.len().max(2))?.to_vec()),
            false => ("make_multirange", vec![ty.range()?; operands.len()]),
        };
        let fits =
            operands.iter().zip(&declared).filter(|(it, to)| casts_implicitly(it.ty(), **to)).count() == declared.len();
        let args = fits.then(|| operands.into_iter().zip(declared).map(|(operand, to)| self.implicit(operand, to)))?;
        Some(args.collect::<Result<Vec<_>>>().map(|args| hidden_call(name, args, ty)))
    }

    fn apply_fit(&mut self, fit: Fit, operands: Vec<Operand>, types: &[Type]) -> Result<ResolvedCall> {
        let function = fit.function;
        let polymorphism = Polymorphism::infer(&fit.declared, types).unwrap_or_default();
        let mut args = vec![None; operands.len().max(function.args.len())];
        for (position, (operand, &declared)) in operands.into_iter().zip(fit.declared.iter()).enumerate() {
            args[fit.places.as_ref().map_or(position, |places| places[position])] = Some(match declared {
                // These alone can tell an untyped literal from text.
                Type::ANY
                    if ["pg_typeof", "pg_collation_for"].contains(&function.name)
                        && operand.expr.as_constant().is_some() =>
                {
                    operand.expr
                }
                Type::ANY => self.of_any_type(operand)?,
                _ => self.implicit(operand, polymorphism.resolve(declared)?)?,
            });
        }
        let first_default = function.args.len() - function.defaults.len();
        let default = |place: usize| -> Result<Expr> {
            let value = function.defaults[place - first_default].clone();
            Ok(Expr::constant(value, polymorphism.resolve(function.args[place])?))
        };
        let columns = function.columns.iter().map(|(name, ty)| Ok((*name, polymorphism.resolve(*ty)?)));
        Ok(ResolvedCall {
            function,
            args: args
                .into_iter()
                .enumerate()
                .map(|(place, arg)| arg.map_or_else(|| default(place), Ok))
                .collect::<Result<_>>()?,
            returns: polymorphism.resolve(function.returns)?,
            columns: columns.collect::<Result<_>>()?,
        })
    }

    /// Calls a function as if the statement had named it.
    pub fn call_built_in(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let at = self.leftmost;
        let call = ast::FunctionCall::new(ast::QualifiedName::system(name, at), Vec::new());
        self.complete_call(&call, args.into_iter().map(|expr| Operand { expr, at }).collect(), 0, at)
    }

    fn set_call(&mut self, call: ResolvedCall, at: usize) -> Result<Expr> {
        let clause = self.level().clause;
        if !clause.allows_sets() {
            reject!(at, FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {}", clause.general_name());
        }
        // Equal calls run in step and give equal rows. They must be one for ORDER BY and GROUP BY to match them.
        let steady = call.function.volatility != Volatility::Volatile
            && call.args.iter().all(|arg| arg.volatility() != Volatility::Volatile);
        let merges = clause != Clause::FromFunction && (steady || clause != Clause::SelectList);
        let equal = |known: &&SetCall| merges && known.function == call.function && known.args == call.args;
        let columns = match self.level().set_calls.iter().find(equal) {
            Some(known) => known.columns.clone(),
            None => {
                let types =
                    call.columns.iter().map(|(_, ty)| *ty).chain(call.columns.is_empty().then_some(call.returns));
                let columns: Vec<_> = types.map(|ty| self.new_column_as(ty, Role::SetCall)).collect();
                if let (Type::RECORD, [], [array]) = (call.returns, &call.columns[..], &call.args[..]) {
                    self.copy_shape(array, columns[0]);
                }
                let pending = SetCall { function: call.function, args: call.args, columns: columns.clone() };
                self.level_mut().set_calls.push(pending);
                columns
            }
        };
        if let [only] = columns[..] {
            return Ok(self.column(only));
        }
        let values = columns.iter().map(|id| self.column(*id)).collect();
        Ok(self.named_row(values, call.columns.iter().map(|(name, ty)| (name.to_string(), *ty)).collect()))
    }

    pub fn sql_value(&mut self, value: SqlValue, at: usize) -> Result<Expr> {
        let function = built_in(sql_value_name(value), &[]).at(at)?;
        let expr = Expr::new(Op::Call(function, Syntax::Keyword), Vec::new(), function.returns);
        let (SqlValue::CurrentTimestamp(Some(precision))
        | SqlValue::CurrentTime(Some(precision))
        | SqlValue::LocalTime(Some(precision))
        | SqlValue::LocalTimestamp(Some(precision))) = value
        else {
            return Ok(expr);
        };
        let ty = expr.ty.with_modifiers(&[precision]).at(at)?;
        cast(expr, ty, CastContext::Explicit, Syntax::ExplicitCast).ok_or_else(|| Error::internal("no precision cast"))
    }
}

/// Variadic functions take their arguments one by one, so an array is spread. It comes back if that must wait.
fn spread_variadic(operands: &mut Vec<Operand>) -> Result<Option<Operand>> {
    let Some(Operand { expr, at }) = operands.pop() else { return Ok(None) };
    let Some(element) = expr.ty.element() else { reject!(at, DATATYPE_MISMATCH, "VARIADIC argument must be an array") };
    let elements = match &expr.op {
        Op::Array if expr.args.iter().all(|arg| arg.ty.is(element)) => expr.args.clone(),
        Op::Const(types::Value::Bytes(bytes)) => {
            let values = types::array::Array::decode(bytes).values;
            (0..values.len()).map(|row| Expr::constant(values.value(row), element)).collect()
        }
        _ => Vec::new(),
    };
    if elements.is_empty() || operands.len() + elements.len() > MAX_ARGUMENTS {
        return Ok(Some(Operand { expr, at }));
    }
    operands.extend(elements.into_iter().map(|expr| Operand { expr, at }));
    Ok(None)
}

fn refuse_aggregate_syntax(call: &ast::FunctionCall) -> Result<()> {
    let name = &call.name;
    if call.star {
        bail!(WRONG_OBJECT_TYPE, "{name}(*) specified, but {name} is not an aggregate function");
    }
    let clauses = [
        (call.distinct, "DISTINCT"),
        (call.within_group, "WITHIN GROUP"),
        (!call.order_by.is_empty(), "ORDER BY"),
        (call.filter.is_some(), "FILTER"),
    ];
    if let Some((_, clause)) = clauses.iter().find(|(present, _)| *present) {
        bail!(WRONG_OBJECT_TYPE, "{clause} specified, but {name} is not an aggregate function");
    }
    if call.over.is_some() {
        bail!(WRONG_OBJECT_TYPE, "OVER specified, but {name} is not a window function nor an aggregate function");
    }
    Ok(())
}
