//! Creating, changing and dropping functions, procedures, aggregates, operators and casts.

mod aggregate;

mod alter;
mod attributes;
mod cast;
mod create;
mod find;
mod operator;
mod parameters;

use std::sync::Arc;

use catalog::{Address, Schema};
use parser::ast::{self, RoutineDefinition, RoutineRef};
use storage::LockMode;
use types::{Error, Oid, Result, SqlState, bail};

pub(crate) use self::create::{Language, find_language};
pub(crate) use self::find::{Found, find, find_callee};
use super::{drop, lookup, skip_or_fail};
use crate::Context;
pub(super) use find::resolve_type;

pub(super) fn execute(cx: &mut Context, definition: &RoutineDefinition) -> Result<()> {
    match definition {
        RoutineDefinition::Create(create) => create::create(cx, create),
        RoutineDefinition::CreateAggregate(create) => aggregate::create(cx, create),
        RoutineDefinition::CreateOperator { name, attributes } => operator::create(cx, name, attributes),
        RoutineDefinition::CreateCast(create) => cast::create(cx, create),
        RoutineDefinition::Alter { target, change } => alter::alter(cx, target, change),
        RoutineDefinition::Drop { targets, if_exists, cascade } => drop_named(cx, targets, *if_exists, *cascade),
    }
}

fn drop_named(cx: &mut Context, targets: &[RoutineRef], if_exists: bool, cascade: bool) -> Result<()> {
    let mut doomed = Vec::new();
    for target in targets {
        match find(cx, target) {
            Ok(Found::Defined(oid)) => {
                let is_function = matches!(target, RoutineRef::Routine { noun: ast::RoutineNoun::Function, .. });
                if let Some(aggregate) =
                    cx.catalog().routine(oid).filter(|found| is_function && found.aggregate().is_some())
                {
                    return Err(types::error!(WRONG_OBJECT_TYPE, "\"{}\" is an aggregate function", aggregate.name)
                        .hint("Use DROP AGGREGATE to drop aggregate functions."));
                }
                doomed.push(Address::Object(oid));
            }
            Ok(Found::BuiltIn(description, _)) => {
                bail!(
                    DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop {description} because it is required by the database system"
                )
            }
            Err(error) => {
                let is_missing =
                    [SqlState::UNDEFINED_FUNCTION, SqlState::UNDEFINED_OBJECT, SqlState::INVALID_SCHEMA_NAME];
                skip_or_fail(cx, if_exists && is_missing.contains(&error.state), error)?;
            }
        }
    }
    drop::drop_all(cx, &doomed, cascade)
}

/// Locks the schema for a new routine or operator, and its name there.
fn place_for(cx: &mut Context, schema: Option<&str>, name: &str) -> Result<Arc<Schema>> {
    if schema.or(cx.search_path().names.first().map(String::as_str)) == Some("pg_temp") {
        cx.temporary_schema()?;
    }
    let schema = lookup::lock_schema(cx, schema, LockMode::AccessShare)?;
    lock_name(cx, schema.oid, name).map(|()| schema)
}

/// All overloads share one lock, which no relation's name can have.
fn lock_name(cx: &mut Context, schema: Oid, name: &str) -> Result<()> {
    cx.lock_name(schema, &format!("\0{name}"))
}

/// Turns a position in a routine's body into one in the statement, or else shows the body.
pub(crate) fn in_source(mut error: Error, source: &ast::Source) -> Error {
    match source.at {
        Some(start) => error.position = error.position.map(|position| start + position),
        None => error = error.inside(&source.text, 0),
    }
    error
}
