//! Calling triggers' functions.

mod built_in;

use std::sync::atomic::Ordering::Relaxed;

use catalog::Relation;
use executor::modify::TriggerCall;
use functions::signature::INT4;
use functions::{Call, Registry};
use parser::ast::QualifiedName;
use types::{Oid, Result, Value};

use crate::{Context, Environment, routine};

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("pg_trigger_depth", [], INT4).stable().rows(|call: &Call| -> Result<i32> {
        Ok(call.environment_as::<Environment>()?.connection.trigger_depth.load(Relaxed))
    });
}

pub(crate) fn find_function(cx: &mut Context, name: &QualifiedName) -> Result<Oid> {
    built_in::find(name).map_or_else(|| Ok(routine::find_trigger_function(cx, name)?.oid), Ok)
}

/// Gives the row that the function returns, or `None` for NULL.
pub(crate) fn call(environment: &Environment, call: &TriggerCall<'_>) -> Result<Option<Vec<Value>>> {
    let TriggerCall { trigger, event, table, old, new, transitions, role } = *call;
    if trigger.function < Oid::FIRST_USER {
        return built_in::call(environment, call);
    }
    let view = table.stands_for_view().then(|| environment.catalog().relation(table.oid)).flatten();
    let described = routine::TriggerCall {
        name: &trigger.name,
        when: trigger.timing.sql(),
        level: if trigger.for_each_row { "ROW" } else { "STATEMENT" },
        operation: event.sql(),
        relation: &view.unwrap_or_else(|| Relation::Table(table.clone())),
        arguments: &trigger.arguments,
        old,
        new,
        transitions,
        role,
    };
    let depth = &environment.connection.trigger_depth;
    depth.fetch_add(1, Relaxed);
    let returned = runtime::catch_panic(|| routine::call_trigger(environment, trigger.function, &described));
    depth.fetch_sub(1, Relaxed);
    returned
}
