//! Finding the routine, operator or cast that a statement names.

use catalog::{Callee, Routine, RoutineKind};
use functions::{Body, FunctionRef, registry};
use parser::ast::{self, QualifiedName, RoutineNoun, RoutineRef};
use planner::bind::{self, schema_rank};
use storage::LockMode;
use types::{Error, Oid, Result, Type, bail, error};

use super::parameters::resolve_parameter_type;
use crate::Context;

pub(crate) enum Found {
    Defined(Oid),
    /// What messages call it, and its function if it has one.
    BuiltIn(String, Option<FunctionRef>),
}

pub(super) fn type_list(types: &[Type], separator: &str) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(separator)
}

pub(in crate::ddl) fn resolve_type(cx: &mut Context, name: &ast::TypeName) -> Result<Type> {
    cx.with_host(|host| bind::resolve_type(host, name)).map(Type::declared)
}

pub(crate) fn find(cx: &mut Context, target: &RoutineRef) -> Result<Found> {
    match target {
        RoutineRef::Routine { noun, name, parameters } => find_routine(cx, *noun, name, parameters.as_deref()),
        RoutineRef::Operator { name, left, right } => {
            let Some(right) = right else { bail!(SYNTAX_ERROR, "postfix operators are not supported") };
            let operands: Vec<_> =
                left.iter().chain([right]).map(|name| resolve_type(cx, name)).collect::<Result<_>>()?;
            find_operator(cx, name, &operands)
        }
        RoutineRef::Cast { source, target } => {
            let (source, target) = (resolve_type(cx, source)?, resolve_type(cx, target)?);
            match cx.catalog().cast_between(source, target) {
                Some(cast) => Ok(Found::Defined(cast.oid)),
                None if registry().casts().any(|cast| (cast.source, cast.target) == (source, target)) => {
                    Ok(Found::BuiltIn(format!("cast from {source} to {target}"), None))
                }
                None => bail!(UNDEFINED_OBJECT, "cast from type {source} to type {target} does not exist"),
            }
        }
    }
}

/// A function for another object to be built on. It cannot be dropped until the transaction ends.
pub(crate) fn find_callee(cx: &mut Context, target: &RoutineRef) -> Result<Callee> {
    match find(cx, target)? {
        Found::Defined(oid) => keep(cx, Callee::Routine(oid)),
        Found::BuiltIn(_, function) => function.map(Callee::BuiltIn).ok_or_else(|| Error::internal("not a function")),
    }
}

pub(super) fn keep(cx: &mut Context, callee: Callee) -> Result<Callee> {
    if let Callee::Routine(oid) = callee {
        cx.lock_object(oid, LockMode::AccessShare)?;
        if cx.catalog().routine(oid).is_none() {
            bail!(UNDEFINED_FUNCTION, "function with OID {oid} was concurrently dropped");
        }
    }
    Ok(callee)
}

fn check_schema(cx: &Context, schema: Option<&str>) -> Result<()> {
    let named = schema.filter(|schema| *schema != "pg_temp");
    named.map_or(Ok(()), |schema| cx.search_path().require_schema(&cx.catalog(), schema).map(drop))
}

/// A function that is named exactly.
#[derive(Clone)]
pub(super) struct Candidate {
    pub callee: Callee,
    pub kind: RoutineKind,
    pub inputs: Vec<Type>,
    /// With the output parameters.
    all: Vec<Type>,
    pub returns: Type,
    pub returns_set: bool,
    pub strict: bool,
}

impl Candidate {
    fn of(routine: &Routine) -> Self {
        let all = routine.parameters.iter().map(|parameter| parameter.ty).collect();
        let Routine { kind, returns, returns_set, strict, .. } = *routine;
        Self {
            callee: Callee::Routine(routine.oid),
            kind,
            inputs: routine.input_types(),
            all,
            returns,
            returns_set,
            strict,
        }
    }

    fn built_in(function: FunctionRef) -> Self {
        let kind = match function.body {
            Body::Aggregate { .. } => RoutineKind::Aggregate,
            Body::Window(_) => RoutineKind::Window,
            Body::Scalar(_) | Body::SetReturning(_) => RoutineKind::Function,
        };
        let (inputs, returns_set) = (function.args.clone(), matches!(function.body, Body::SetReturning(_)));
        Self {
            callee: Callee::BuiltIn(function),
            kind,
            all: inputs.clone(),
            inputs,
            returns: function.returns,
            returns_set,
            strict: function.strict,
        }
    }

    pub fn for_callee(cx: &Context, callee: Callee) -> Result<Self> {
        match callee {
            Callee::BuiltIn(function) => Ok(Self::built_in(function)),
            Callee::Routine(oid) => {
                cx.catalog().routine(oid).map(|it| Self::of(it)).ok_or_else(|| Error::internal("no such routine"))
            }
        }
    }
}

/// All that have this name, but for those hidden by one with the same parameters.
pub(super) fn candidates(cx: &Context, name: &QualifiedName) -> Result<Vec<Candidate>> {
    check_schema(cx, name.schema.as_deref())?;
    let (database, path) = (cx.catalog(), cx.search_path());
    let rank = |schema| schema_rank(&database, &path, name.schema.as_deref(), schema);
    let defined =
        database.routines_named(&name.name).filter_map(|routine| Some((rank(routine.schema)?, Candidate::of(routine))));
    let built_in = registry().functions(&name.name).iter();
    let built_in =
        built_in.filter_map(|function| Some((rank(catalog::oids::PG_CATALOG)?, Candidate::built_in(*function))));
    let mut ranked: Vec<_> = built_in.chain(defined).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut found: Vec<Candidate> = Vec::new();
    for (_, candidate) in ranked {
        if found.iter().all(|earlier| earlier.inputs != candidate.inputs) {
            found.push(candidate);
        }
    }
    Ok(found)
}

fn find_routine(
    cx: &mut Context,
    noun: RoutineNoun,
    name: &QualifiedName,
    written: Option<&[ast::Parameter]>,
) -> Result<Found> {
    let word = match noun {
        RoutineNoun::Procedure => "procedure",
        RoutineNoun::Aggregate => "aggregate",
        RoutineNoun::Function | RoutineNoun::Routine => "function",
    };
    let is_of_kind = |candidate: &Candidate| match noun {
        RoutineNoun::Function => candidate.kind != RoutineKind::Procedure,
        RoutineNoun::Procedure => candidate.kind == RoutineKind::Procedure,
        RoutineNoun::Aggregate => candidate.kind == RoutineKind::Aggregate,
        RoutineNoun::Routine => true,
    };
    let inputs = written.into_iter().flatten().filter(|parameter| parameter.mode != Some(ast::ParameterMode::Out));
    let types: Vec<_> = inputs.map(|parameter| resolve_parameter_type(cx, &parameter.ty)).collect::<Result<_>>()?;
    // SQL lets a procedure be named by all of its parameters, if none is given a mode.
    let by_all = matches!(noun, RoutineNoun::Procedure | RoutineNoun::Routine)
        && written.into_iter().flatten().all(|it| it.mode.is_none());
    let mut found = candidates(cx, name)?;
    found.retain(|it| {
        if written.is_some() {
            it.inputs == types || by_all && it.all == types && is_of_kind(it)
        } else {
            is_of_kind(it)
        }
    });
    let signature = format!(
        "{name}({})",
        if noun == RoutineNoun::Aggregate && types.is_empty() { "*".into() } else { type_list(&types, ", ") }
    );
    match (&found[..], written) {
        ([], None) => bail!(
            UNDEFINED_FUNCTION,
            "could not find {} {word} named \"{name}\"",
            if word == "aggregate" { "an" } else { "a" }
        ),
        ([], Some(_)) => bail!(UNDEFINED_FUNCTION, "{word} {signature} does not exist"),
        ([only], _) if !is_of_kind(only) && noun == RoutineNoun::Aggregate => {
            bail!(WRONG_OBJECT_TYPE, "function {signature} is not an aggregate")
        }
        ([only], _) if !is_of_kind(only) => bail!(WRONG_OBJECT_TYPE, "{signature} is not a {word}"),
        ([only], _) => Ok(match only.callee {
            Callee::Routine(oid) => Found::Defined(oid),
            Callee::BuiltIn(function) => {
                Found::BuiltIn(format!("function {}({})", name.name, type_list(&only.inputs, ",")), Some(function))
            }
        }),
        _ => {
            let word = if noun == RoutineNoun::Routine { "routine" } else { word };
            let mut error = error!(AMBIGUOUS_FUNCTION, "{word} name \"{name}\" is not unique");
            error.hint =
                written.is_none().then(|| format!("Specify the argument list to select the {word} unambiguously."));
            Err(error)
        }
    }
}

pub(super) fn find_operator(cx: &Context, name: &ast::Operator, operands: &[Type]) -> Result<Found> {
    check_schema(cx, name.schema.as_deref())?;
    let (database, path, symbol) = (cx.catalog(), cx.search_path(), &name.symbol);
    let rank = |schema| schema_rank(&database, &path, name.schema.as_deref(), schema);
    let defined = database.operators_named(symbol).filter(|operator| operator.operands == operands);
    if let Some((_, oid)) = defined.filter_map(|operator| Some((rank(operator.schema)?, operator.oid))).min() {
        return Ok(Found::Defined(oid));
    }
    if rank(catalog::oids::PG_CATALOG).is_some() && bind::is_built_in_operator(symbol, operands) {
        return Ok(Found::BuiltIn(format!("operator {symbol}({})", type_list(operands, ",")), None));
    }
    let written = name.schema.iter().map(|schema| format!("{schema}.")).collect::<String>() + symbol;
    match operands {
        [left, right] => bail!(UNDEFINED_FUNCTION, "operator does not exist: {left} {written} {right}"),
        _ => bail!(UNDEFINED_FUNCTION, "operator does not exist: {written} {}", type_list(operands, "")),
    }
}
