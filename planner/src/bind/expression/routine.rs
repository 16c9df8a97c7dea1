//! Calls of the routines, operators and casts that users define.

use std::sync::Arc;

use catalog::{
    Callee, CastMethod, Database, Parameter, ParameterMode, Routine, RoutineBody, RoutineKind, SearchPath, oids,
};
use expr::{Expr, Op, Syntax};
use functions::{CastContext, Fold, FunctionRef, RoutineForm, RoutineUse, registry};
use parser::ast;
use types::{Error, Oid, Result, Type};

use super::call::ResolvedCall;
use super::coerce::cast;
use super::overload::{Choice, Polymorphism, array_of, choose};
use crate::bind::binder::{Binder, Operand};

/// How a call's arguments would map to one routine's parameters.
pub struct RoutineFit {
    pub routine: Arc<Routine>,
    /// In the order of the call.
    pub declared: Vec<Type>,
    /// Each argument's place among the parameters that are passed.
    pub places: Vec<usize>,
    /// The last arguments are to be gathered into an array.
    pub is_spread: bool,
    /// Its schema's place in the search path.
    pub rank: usize,
}

/// Where a schema stands in the search for a routine or an operator. The temporary one is searched only by name.
pub fn schema_rank(database: &Database, path: &SearchPath, named: Option<&str>, schema: Oid) -> Option<usize> {
    match named {
        Some(named) => (path.schema(database, named)?.oid == schema).then_some(0),
        None => path.effective(database).position(|each| each == schema).filter(|_| path.temporary != Some(schema)),
    }
}

/// The type of each argument that is given for a variadic parameter.
pub fn variadic_element(ty: Type) -> Option<Type> {
    match ty {
        Type::ANY => Some(ty),
        Type::ANYARRAY => Some(Type::ANYELEMENT),
        Type::ANYCOMPATIBLEARRAY => Some(Type::ANYCOMPATIBLE),
        _ => ty.element(),
    }
}

fn fit(
    routine: &Arc<Routine>,
    call: &ast::FunctionCall,
    count: usize,
    names: &[&str],
    rank: usize,
) -> Option<RoutineFit> {
    let passed: Vec<&Parameter> = routine.passed().collect();
    let variadic = passed.last().filter(|last| last.mode == ParameterMode::Variadic && !call.variadic);
    let is_spread = variadic.is_some() && count >= passed.len();
    if is_spread && !names.is_empty() {
        return None;
    }
    let positional = count - names.len();
    let named = names.iter().map(|name| passed.iter().position(|it| it.name.as_deref() == Some(name)));
    let in_order = (0..positional).map(|place| Some(if is_spread { place.min(passed.len() - 1) } else { place }));
    let places: Vec<usize> = in_order.chain(named).collect::<Option<_>>()?;
    let declared = |&place: &usize| match passed.get(place)?.ty {
        ty if is_spread && place + 1 == passed.len() => variadic_element(ty),
        ty => Some(ty),
    };
    let declared = places.iter().map(declared).collect::<Option<_>>()?;
    let complete = passed.iter().enumerate().all(|(place, it)| it.default.is_some() || places.contains(&place));
    let apart = places[positional..].iter().all(|place| *place >= positional);
    (complete && apart).then(|| RoutineFit { routine: routine.clone(), declared, places, is_spread, rank })
}

/// The function for a call of `callee` with arguments of these types, and the type of its result.
pub fn callee_for(database: &Database, callee: Callee, args: &[Type]) -> Result<(FunctionRef, Type)> {
    let function = match callee {
        Callee::BuiltIn(function) => function,
        Callee::Routine(oid) => {
            let routine =
                database.routine(oid).ok_or_else(|| Error::internal(format!("function {oid} has vanished")))?;
            let polymorphism = Polymorphism::infer(&routine.input_types(), args).unwrap_or_default();
            function_for(database, routine, &polymorphism, args)?
        }
    };
    Ok((function, Polymorphism::infer(&function.args, args).unwrap_or_default().resolve(function.returns)?))
}

fn function_for(
    database: &Database,
    routine: &Routine,
    polymorphism: &Polymorphism,
    args: &[Type],
) -> Result<FunctionRef> {
    let resolved = |(declared, given): (&Parameter, &Type)| match declared.ty {
        Type::ANY | Type::RECORD => Ok(given.declared()),
        declared => polymorphism.resolve(declared),
    };
    let args: Vec<Type> = routine.inputs().zip(args).map(resolved).collect::<Result<_>>()?;
    let form = match &routine.body {
        RoutineBody::Aggregate(aggregate) => {
            let (mode, direct) = (&aggregate.plain, aggregate.direct);
            if let (Type::INTERNAL, Callee::BuiltIn(first), Some(Callee::BuiltIn(last))) =
                (mode.state, mode.transition, mode.finish)
            {
                return registry().aggregate_made_of(first, last);
            }
            let fold = |mode: &catalog::AggregateMode, moving| -> Result<Fold> {
                let state = polymorphism.resolve(mode.state)?;
                let callee = |callee, rest: &[Type]| {
                    callee_for(database, callee, &[&[state], rest].concat()).map(|found| found.0)
                };
                let aggregated = &args[direct.unwrap_or(0)..];
                let passed = &args[..if mode.finish_extra { args.len() } else { direct.unwrap_or(0) }];
                let transition = callee(mode.transition, aggregated)?;
                Ok(Fold {
                    transition,
                    is_strict: transition.strict,
                    state,
                    initial: mode.initial.clone(),
                    finish: mode.finish.map(|finish| callee(finish, passed)).transpose()?,
                    finish_extra: mode.finish_extra,
                    direct,
                    inverse: mode.inverse.map(|inverse| callee(inverse, aggregated)).transpose()?,
                    moving,
                })
            };
            // Built-in parts with a state of their own cannot be called one by one.
            let moving = aggregate.moving.as_ref().filter(|moving| moving.state != Type::INTERNAL);
            RoutineForm::Aggregate(fold(mode, moving.map(|moving| fold(moving, None).map(Box::new)).transpose()?)?)
        }
        _ if routine.returns_set => RoutineForm::Set,
        _ => RoutineForm::Scalar,
    };
    let column =
        |(name, ty)| Ok((name, crate::bind::type_name::in_default_collation(database, polymorphism.resolve(ty)?)));
    Ok(RoutineUse {
        oid: routine.oid,
        name: routine.name.clone(),
        args,
        returns: polymorphism.resolve(routine.returns)?,
        columns: routine.columns().into_iter().map(column).collect::<Result<_>>()?,
        wanted: Vec::new(),
        volatility: routine.volatility,
        strict: routine.strict,
        leakproof: routine.leakproof,
        form,
    }
    .into_function())
}

impl Binder<'_> {
    /// What the name at this place in the current view's text meant. None outside views.
    fn frozen_callable(&self, at: usize) -> Option<Vec<Oid>> {
        let callables = &self.views.last()?.query.callables;
        Some(callables.iter().filter(|(place, _)| *place == at).map(|(_, oid)| *oid).collect())
    }

    /// Notes that the statement calls a routine, an operator or a cast.
    fn record_callable(&mut self, at: usize, oid: Oid) {
        if let Some(definition) = self.own_definition() {
            definition.callables.push((at, oid));
        }
    }

    pub fn rank_of(&self, named: Option<&str>, schema: Oid) -> Option<usize> {
        schema_rank(&self.database, self.host.search_path(), named, schema)
    }

    /// Those that a call could mean, but for any that one with the same argument types hides.
    pub fn routine_fits(&self, call: &ast::FunctionCall, count: usize, names: &[&str], at: usize) -> Vec<RoutineFit> {
        if let Some(frozen) = self.frozen_callable(at) {
            let routines = frozen.into_iter().filter_map(|oid| self.database.routine(oid));
            return routines.filter_map(|routine| fit(routine, call, count, names, 0)).collect();
        }
        let rank = |routine: &Routine| self.rank_of(call.name.schema.as_deref(), routine.schema);
        let routines = self.database.routines_named(&call.name.name);
        let mut fits: Vec<_> =
            routines.filter_map(|routine| fit(routine, call, count, names, rank(routine)?)).collect();
        let order: Vec<_> = fits.iter().map(|fit| (fit.declared.clone(), (fit.rank, fit.is_spread))).collect();
        fits.retain(|fit| {
            !order.iter().any(|(types, place)| *types == fit.declared && *place < (fit.rank, fit.is_spread))
        });
        fits
    }

    /// Whether a routine of this rank hides a built-in that takes the same types.
    pub fn hides_built_in(&self, rank: usize) -> bool {
        !self.views.is_empty() || self.rank_of(None, oids::PG_CATALOG).is_none_or(|system| rank < system)
    }

    /// Its arguments are those of the input parameters.
    pub fn apply_routine(&mut self, fit: &RoutineFit, operands: Vec<Operand>, at: usize) -> Result<ResolvedCall> {
        let routine = &fit.routine;
        let passed: Vec<&Parameter> = routine.passed().collect();
        let (mut declared, mut given): (_, Vec<_>) = (fit.declared.clone(), operands.iter().map(Operand::ty).collect());
        let mut grouped: Vec<Vec<Operand>> = vec![Vec::new(); passed.len()];
        operands.into_iter().zip(&fit.places).for_each(|(operand, place)| grouped[*place].push(operand));
        let is_spread = |place: usize| fit.is_spread && place + 1 == passed.len();
        for (parameter, group) in passed.iter().zip(&mut grouped) {
            if let Some(default) = parameter.default.as_ref().filter(|_| group.is_empty()) {
                group.push(Operand { expr: self.instantiate(default, None), at });
                declared.push(parameter.ty);
                given.push(default.ty);
            }
        }
        let polymorphism = Polymorphism::infer(&declared, &given)
            .ok_or_else(|| types::error!(DATATYPE_MISMATCH, "arguments declared \"anyelement\" are not all alike"))?;
        let mut args = Vec::with_capacity(passed.len());
        for (place, (parameter, group)) in passed.iter().zip(grouped).enumerate() {
            let element = if is_spread(place) { variadic_element(parameter.ty) } else { None };
            let ty = polymorphism.resolve(element.unwrap_or(parameter.ty))?;
            let coerce = |operand| if ty == Type::ANY { self.of_any_type(operand) } else { self.implicit(operand, ty) };
            let values: Vec<Expr> = group.into_iter().map(coerce).collect::<Result<_>>()?;
            match element {
                _ if !parameter.mode.is_input() => {}
                Some(_) if ty != Type::ANY => args.push(Expr::new(Op::Array, values, array_of(ty)?)),
                _ => args.extend(values),
            }
        }
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        let function = function_for(&self.database, routine, &polymorphism, &types)?;
        self.record_callable(at, routine.oid);
        if routine.kind == RoutineKind::Window {
            return Err(Error::unsupported("a user-defined window function").at(at));
        }
        Ok(ResolvedCall {
            function,
            args,
            returns: polymorphism.resolve(routine.returns)?,
            columns: function.columns.clone(),
        })
    }

    /// The operators with this name and number of operands, but for any that one with the same types hides.
    pub fn user_operators(
        &self,
        name: &ast::Operator,
        count: usize,
        at: usize,
    ) -> Vec<(Arc<catalog::Operator>, usize)> {
        if let Some(frozen) = self.frozen_callable(at) {
            return frozen.into_iter().filter_map(|oid| Some((self.database.operator(oid)?.clone(), 0))).collect();
        }
        let named = self.database.operators_named(&name.symbol).filter(|operator| operator.operands.len() == count);
        let ranked = named.filter_map(|it| Some((it.clone(), self.rank_of(name.schema.as_deref(), it.schema)?)));
        let mut found: Vec<_> = ranked.collect();
        found.sort_by_key(|(operator, rank)| (operator.operands.iter().map(|ty| ty.oid()).collect::<Vec<_>>(), *rank));
        found.dedup_by(|later, earlier| later.0.operands == earlier.0.operands);
        found
    }

    /// The function behind a chosen operator, the types that it takes and the type that it gives.
    pub fn use_operator(
        &mut self,
        operator: &catalog::Operator,
        args: &[Type],
        at: usize,
    ) -> Result<(FunctionRef, Vec<Type>, Type)> {
        let polymorphism = Polymorphism::infer(&operator.operands, args).unwrap_or_default();
        let operands: Vec<_> = operator.operands.iter().map(|ty| polymorphism.resolve(*ty)).collect::<Result<_>>()?;
        let (function, returns) = callee_for(&self.database, operator.function, &operands)?;
        if !matches!(function.body, functions::Body::Scalar(_)) {
            return Err(Error::unsupported("an operator that returns a set").at(at));
        }
        self.demand_execution(function);
        self.record_callable(at, operator.oid);
        Ok((function, operands, returns))
    }

    /// The cast that a user has defined between these types, if the context allows it.
    pub fn user_cast(&self, from: Type, to: Type, context: CastContext) -> Option<Arc<catalog::Cast>> {
        self.database.cast_between(from, to).filter(|found| found.context <= context).cloned()
    }

    pub fn apply_cast(
        &mut self,
        found: &catalog::Cast,
        value: Expr,
        to: Type,
        context: CastContext,
        syntax: Syntax,
    ) -> Result<Expr> {
        self.record_callable(usize::MAX, found.oid);
        let converted = match found.method {
            CastMethod::Binary => Expr::new(Op::Relabel(syntax), vec![value], to.plain()),
            CastMethod::InOut => through_text(value, to.plain(), syntax),
            CastMethod::Function(callee) => {
                let extra = [Expr::constant(to.typmod(), Type::INT4), Expr::boolean(context == CastContext::Explicit)];
                let mut args: Vec<_> = [value].into_iter().chain(extra).collect();
                let (function, returns) =
                    callee_for(&self.database, callee, &args.iter().map(|arg| arg.ty).collect::<Vec<_>>())?;
                self.demand_execution(function);
                args.truncate(function.args.len());
                let syntax = if args.len() == 1 { syntax } else { Syntax::Function };
                Expr::new(Op::Call(function, syntax), args, returns)
            }
        };
        cast(converted, to, context, Syntax::HiddenCast)
            .ok_or_else(|| Error::internal("a cast's function gives the wrong type"))
    }

    /// Brings the calls in a stored expression up to date with their routines' properties.
    pub fn refresh_routines(&self, node: &mut Expr) {
        if let Op::Call(function, _) = &mut node.op
            && let Some(stored) = function.routine
            && let Some(routine) = self.database.routine(stored.oid)
        {
            let Routine { volatility, strict, leakproof, .. } = **routine;
            *function = RoutineUse { name: routine.name.clone(), volatility, strict, leakproof, ..stored.clone() }
                .into_function();
        }
    }
}

/// Prints a value and reads the text as another type.
pub fn through_text(value: Expr, to: Type, syntax: Syntax) -> Expr {
    Expr::new(Op::Call(registry().hidden("stable_text_cast"), syntax), vec![value], to)
}

/// The signature that a call with these types would choose, and what polymorphic types then stand for. The types may
/// themselves be polymorphic, as an aggregate's are.
pub fn choose_signature(signatures: &[&[Type]], args: &[Type]) -> Option<(usize, impl Fn(Type) -> Type + use<>)> {
    let is_alike = |declared: &Type, arg: &Type| declared == arg || *declared == Type::ANY;
    let exact =
        signatures.iter().position(|declared| declared.iter().zip(args).all(|(declared, arg)| is_alike(declared, arg)));
    let samples: Vec<_> = args.iter().map(|ty| sample_of(*ty)).collect();
    let Choice::One(chosen) = exact.map_or_else(|| choose(signatures, &samples), Choice::One) else { return None };
    let polymorphism = Polymorphism::infer(signatures[chosen], &samples).unwrap_or_default();
    let stood_for: Vec<_> = samples.into_iter().zip(args.iter().copied()).collect();
    let resolve = move |declared: Type| {
        let ty = polymorphism.resolve(declared).unwrap_or(declared);
        let given = stood_for.iter().find(|(sample, _)| *sample == ty).map(|(_, given)| *given);
        given.unwrap_or(if ty == Type::XID8_ARRAY {
            Type::ANYARRAY
        } else if ty == Type::XID8 {
            Type::ANYELEMENT
        } else {
            ty
        })
    };
    Some((chosen, resolve))
}

/// A type to stand for a polymorphic one. It casts to nothing, so only a polymorphic parameter takes it.
fn sample_of(ty: Type) -> Type {
    match ty {
        Type::ANYARRAY | Type::ANYCOMPATIBLEARRAY => Type::XID8_ARRAY,
        Type::ANYELEMENT | Type::ANYNONARRAY | Type::ANYCOMPATIBLE | Type::ANYCOMPATIBLENONARRAY => Type::XID8,
        _ => ty,
    }
}
