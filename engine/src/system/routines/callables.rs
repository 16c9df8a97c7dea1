//! `pg_get_functiondef` and its kin.

use functions::signature::*;
use functions::{Body, Call, FunctionRef, Registry};
use types::{Oid, Result, Type, bail};

use super::environment;
use crate::system::callables::{Shown, is_operator_visible, is_routine_visible};
use crate::system::names;

type Text = Result<Option<String>>;
type Describer = (&'static str, fn(&Shown<'_>) -> Text, fn(FunctionRef) -> Option<String>);

/// Each with what it gives for a routine that a user has defined, and for a built-in one.
const DESCRIBERS: [Describer; 5] = [
    ("pg_get_functiondef", definition, |function| Some(built_in_definition(function))),
    ("pg_get_function_arguments", |shown| shown.arguments(true).map(Some), |function| Some(arguments(function))),
    (
        "pg_get_function_identity_arguments",
        |shown| shown.arguments(false).map(Some),
        |function| Some(arguments(function)),
    ),
    ("pg_get_function_result", |shown| Ok(shown.result()), |function| Some(result(function))),
    ("pg_get_function_sqlbody", |shown| shown.standard_body(), |_| None),
];

pub(super) fn register(registry: &mut Registry) {
    for (name, defined, built_in) in DESCRIBERS {
        registry.scalar(name, [OID], TEXT).stable().rows(move |call: &Call, oid: Oid| -> Text {
            let environment = environment(call)?;
            match environment.catalog().routine(oid) {
                Some(routine) => defined(&Shown(environment, routine)),
                None => Ok(names::function(oid).and_then(built_in)),
            }
        });
    }
    registry.scalar("pg_get_function_arg_default", [OID, INT4], TEXT).stable().rows(argument_default);
    for name in ["pg_function_is_visible", "pg_operator_is_visible"] {
        registry.scalar(name, [OID], BOOL).stable().rows(is_visible);
    }
}

fn definition(shown: &Shown<'_>) -> Text {
    if shown.1.aggregate().is_some() {
        bail!(WRONG_OBJECT_TYPE, "\"{}\" is an aggregate function", shown.1.name);
    }
    shown.definition().map(Some)
}

/// `number` counts all parameters, from 1.
fn argument_default(call: &Call, oid: Oid, number: i32) -> Text {
    let environment = environment(call)?;
    let Some(routine) = environment.catalog().routine(oid) else { return Ok(None) };
    let parameter = routine.parameters.get((number as usize).wrapping_sub(1));
    parameter.map_or(Ok(None), |parameter| Shown(environment, routine).default(parameter))
}

fn is_visible(call: &Call, oid: Oid) -> Result<Option<bool>> {
    let environment = environment(call)?;
    let (database, path) = (environment.catalog(), environment.search_path());
    let routine = database.routine(oid).map(|routine| is_routine_visible(database, path, routine));
    let operator = database.operator(oid).map(|operator| is_operator_visible(database, path, operator));
    Ok(routine.or(operator).or(names::function(oid).map(|_| true)))
}

fn result(function: FunctionRef) -> String {
    format!("{}{}", if matches!(function.body, Body::SetReturning(_)) { "SETOF " } else { "" }, function.returns)
}

fn arguments(function: FunctionRef) -> String {
    let argument = |(place, ty): (usize, &Type)| {
        let mode = if function.variadic && place + 1 == function.args.len() { "VARIADIC " } else { "" };
        let name = function.arg_names.get(place).map_or_else(String::new, |name| format!("{name} "));
        format!("{mode}{name}{ty}")
    };
    let outputs = function.columns.iter().map(|(name, ty)| format!("OUT {name} {ty}"));
    function.args.iter().enumerate().map(argument).chain(outputs).collect::<Vec<_>>().join(", ")
}

fn built_in_definition(function: FunctionRef) -> String {
    let (name, arguments, result) = (function.name, arguments(function), result(function));
    format!(
        "CREATE OR REPLACE FUNCTION pg_catalog.{name}({arguments})\n RETURNS {result}\n LANGUAGE internal\nAS $function${name}$function$\n"
    )
}
