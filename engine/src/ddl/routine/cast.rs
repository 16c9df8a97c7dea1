//! `CREATE CAST`.

use catalog::{Cast, CastMethod, RoutineKind};
use functions::{CastContext, registry};
use parser::ast;
use types::{Category, Oid, Result, SqlState, Type, bail};

use super::aggregate::is_held_as;
use super::find::{Candidate, find_callee, resolve_type};
use crate::Context;
use crate::transaction::warning;

/// The names of casts are locked as if this were their schema.
const CAST_NAMES: Oid = Oid(2605);

pub(super) fn create(cx: &mut Context, create: &ast::CreateCast) -> Result<()> {
    let (source, target) = (resolve_type(cx, &create.source)?, resolve_type(cx, &create.target)?);
    for (side, ty) in [("source", source), ("target", target)] {
        if ty.info().category == Category::Pseudo {
            bail!(WRONG_OBJECT_TYPE, "{side} data type {ty} is a pseudo-type");
        }
    }
    if let Some((side, _)) = [("source", source), ("target", target)].into_iter().find(|(_, ty)| ty.domain().is_some())
    {
        cx.notice(warning(
            SqlState::WRONG_OBJECT_TYPE,
            format!("cast will be ignored because the {side} data type is a domain"),
        ));
    }
    let (method, problem) = match &create.method {
        ast::CastMethod::InOut => (CastMethod::InOut, None),
        ast::CastMethod::Binary => (CastMethod::Binary, binary_problem(source, target)),
        ast::CastMethod::Function(written) => {
            let callee = find_callee(cx, written)?;
            (CastMethod::Function(callee), function_problem(&Candidate::for_callee(cx, callee)?, source, target))
        }
    };
    if let Some(problem) =
        problem.or((source == target).then_some("source data type and target data type are the same"))
    {
        bail!(INVALID_OBJECT_DEFINITION, "{problem}");
    }
    let name = Cast::name_for(source, target);
    cx.lock_name(CAST_NAMES, &name)?;
    if cx.catalog().cast_between(source, target).is_some()
        || registry().casts().any(|it| (it.source, it.target) == (source, target))
    {
        bail!(DUPLICATE_OBJECT, "cast from type {source} to type {target} already exists");
    }
    let context = match (create.implicit, create.assignment) {
        (true, _) => CastContext::Implicit,
        (_, true) => CastContext::Assignment,
        _ => CastContext::Explicit,
    };
    let oid = cx.new_oid()?;
    cx.put(Cast { oid, name, source, target, context, method })
}

fn binary_problem(source: Type, target: Type) -> Option<&'static str> {
    let either = |test: fn(Type) -> bool| test(source) || test(target);
    let is_text = |ty: Type| ty.info().category == Category::String;
    Some(match () {
        () if either(Type::is_composite) => "composite data types are not binary-compatible",
        () if either(|ty| ty.element().is_some()) => "array data types are not binary-compatible",
        () if either(Type::is_enum) => "enum data types are not binary-compatible",
        () if either(|ty| ty.domain().is_some()) => "domain data types must not be marked binary-compatible",
        // Any bits make a number, but not any bytes make a value of another type.
        () if source.physical() == target.physical()
            && (source.physical().width().is_some()
                || is_text(source) && (is_text(target) || target == Type::BYTEA)) =>
        {
            return None;
        }
        () => "source and target data types are not physically compatible",
    })
}

fn function_problem(function: &Candidate, source: Type, target: Type) -> Option<&'static str> {
    Some(match function.inputs[..] {
        [] | [_, _, _, _, ..] => "cast function must take one to three arguments",
        [first, ..] if !is_held_as(source, first) => {
            "argument of cast function must match or be binary-coercible from source data type"
        }
        [_, second, ..] if second != Type::INT4 => "second argument of cast function must be type integer",
        [_, _, third] if third != Type::BOOL => "third argument of cast function must be type boolean",
        _ if !is_held_as(function.returns, target) => {
            "return data type of cast function must match or be binary-coercible to target data type"
        }
        _ if function.kind != RoutineKind::Function => "cast function must be a normal function",
        _ if function.returns_set => "cast function must not return a set",
        _ => return None,
    })
}
