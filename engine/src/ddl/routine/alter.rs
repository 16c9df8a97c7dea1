//! `ALTER` of a routine or an operator.

use catalog::{Object, Operator, Routine};
use parser::ast::{RoutineChange, RoutineRef};
use storage::LockMode;
use types::{Error, Oid, Result, bail, error};

use super::create::{apply_options, rival};
use super::find::{Found, find, type_list};
use super::{lock_name, operator};
use crate::Context;
use crate::ddl::lookup;

pub(super) fn alter(cx: &mut Context, target: &RoutineRef, change: &RoutineChange) -> Result<()> {
    let oid = match find(cx, target)? {
        Found::Defined(oid) => oid,
        Found::BuiltIn(description, _) => {
            return Err(Error::unsupported(format_args!("altering the built-in {description}")));
        }
    };
    cx.lock_object(oid, LockMode::ShareUpdateExclusive)?;
    match cx.catalog().object(oid) {
        Some(Object::Routine(routine)) => alter_routine(cx, routine, change),
        Some(Object::Operator(operator)) => alter_operator(cx, operator, change),
        _ => bail!(UNDEFINED_OBJECT, "object {oid} was concurrently dropped"),
    }
}

fn new_schema(cx: &mut Context, name: &str, is_temporary: bool) -> Result<Oid> {
    let schema = lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?;
    if schema.temporary || is_temporary {
        bail!(FEATURE_NOT_SUPPORTED, "cannot move objects into or out of temporary schemas");
    }
    Ok(schema.oid)
}

fn schema_name(cx: &Context, schema: Oid) -> String {
    cx.catalog().schema(schema).map(|schema| schema.name.clone()).unwrap_or_default()
}

fn alter_routine(cx: &mut Context, old: &Routine, change: &RoutineChange) -> Result<()> {
    let mut routine = old.clone();
    match change {
        RoutineChange::Options(_) if old.aggregate().is_some() => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is an aggregate function", old.name)
        }
        RoutineChange::Options(options) => apply_options(cx, &mut routine, options)?,
        RoutineChange::Rename(name) => routine.name.clone_from(name),
        RoutineChange::SetOwner(role) => routine.owner = lookup::role(cx, role)?,
        RoutineChange::SetSchema(name) => routine.schema = new_schema(cx, name, old.temporary)?,
        RoutineChange::Attributes(_) => return Err(Error::internal("only an operator has attributes")),
    }
    if routine.schema != old.schema || matches!(change, RoutineChange::Rename(_)) {
        lock_name(cx, routine.schema, &routine.name)?;
        if rival(cx, &routine).is_some() {
            let (name, inputs, schema) =
                (&routine.name, type_list(&routine.input_types(), ", "), schema_name(cx, routine.schema));
            return Err(error!(DUPLICATE_FUNCTION, "function {name}({inputs}) already exists in schema \"{schema}\""));
        }
    }
    cx.put(routine)
}

fn alter_operator(cx: &mut Context, old: &Operator, change: &RoutineChange) -> Result<()> {
    let mut operator = old.clone();
    match change {
        RoutineChange::Attributes(list) => operator::change(&mut operator, list)?,
        RoutineChange::SetOwner(role) => operator.owner = lookup::role(cx, role)?,
        RoutineChange::SetSchema(name) => operator.schema = new_schema(cx, name, old.temporary)?,
        RoutineChange::Options(_) | RoutineChange::Rename(_) => {
            return Err(Error::internal("an operator has no such change"));
        }
    }
    if operator.schema != old.schema {
        lock_name(cx, operator.schema, &operator.name)?;
        if operator::has_rival(cx, &operator) {
            bail!(
                DUPLICATE_FUNCTION,
                "operator {} already exists in schema \"{}\"",
                operator.name,
                schema_name(cx, operator.schema)
            );
        }
    }
    cx.put(operator)
}
