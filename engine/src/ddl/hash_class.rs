//! Operator classes for hash partition keys.

use std::sync::Arc;

use catalog::{HashClass, Object};
use expr::{Expr, Op, Syntax};
use functions::Environment as _;
use parser::ast::{QualifiedName, RoutineRef, TypeName};
use planner::bind;
use storage::LockMode;
use types::{Oid, Result, Type, bail};

use super::{lookup, routine};
use crate::Context;

fn in_schema(cx: &Context, schema: Oid, name: &str) -> Option<Arc<HashClass>> {
    cx.catalog().objects().find_map(|object| match object {
        Object::HashClass(class) if class.schema == schema && class.name == name => Some(class.clone()),
        _ => None,
    })
}

pub(super) fn find(cx: &Context, name: &QualifiedName) -> Option<Arc<HashClass>> {
    let (database, path) = (cx.catalog(), cx.search_path());
    match &name.schema {
        Some(schema) => in_schema(cx, path.schema(&database, schema)?.oid, &name.name),
        None => path.effective(&database).find_map(|schema| in_schema(cx, schema, &name.name)),
    }
}

pub(super) fn require_superuser(cx: &mut Context, verb: &str) -> Result<()> {
    if cx.environment().setting("is_superuser").is_none_or(|value| value != "on") {
        bail!(INSUFFICIENT_PRIVILEGE, "must be superuser to {verb} an operator class");
    }
    Ok(())
}

pub(super) fn create(cx: &mut Context, name: &QualifiedName, ty: &TypeName, function: &RoutineRef) -> Result<()> {
    require_superuser(cx, "create")?;
    let schema = lookup::lock_schema(cx, name.schema.as_deref(), LockMode::AccessShare)?;
    let (ty, callee) = (cx.with_host(|host| bind::resolve_type(host, ty))?, routine::find_callee(cx, function)?);
    let (function, returns) = bind::callee_for(&cx.catalog(), callee, &[ty, Type::INT8])?;
    if !matches!(function.args[..], [first, Type::INT8] if first.is(ty)) {
        bail!(INVALID_OBJECT_DEFINITION, "hash function 2 must have two arguments");
    }
    if returns != Type::INT8 {
        bail!(INVALID_OBJECT_DEFINITION, "hash function 2 must return bigint");
    }
    cx.lock_name(schema.oid, &name.name)?;
    if in_schema(cx, schema.oid, &name.name).is_some() {
        bail!(DUPLICATE_OBJECT, "operator class \"{}\" for access method \"hash\" already exists", name.name);
    }
    let args = vec![Expr::new(Op::Parameter(0), Vec::new(), ty), Expr::constant(catalog::HASH_SEED as i64, Type::INT8)];
    let (oid, hash) = (cx.new_oid()?, Expr::new(Op::Call(function, Syntax::Function), args, returns));
    cx.put(HashClass { oid, name: name.name.clone(), schema: schema.oid, temporary: schema.temporary, ty, hash })
}
