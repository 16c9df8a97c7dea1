//! Calling triggers' functions.

mod built_in;

use std::sync::atomic::Ordering::Relaxed;

use executor::modify::{TriggerCall, TriggerRows};
use functions::signature::INT4;
use functions::{Call, Registry};
use parser::ast::QualifiedName;
use types::{Oid, Result};

use crate::{Context, Environment, routine};

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("pg_trigger_depth", [], INT4).stable().rows(|call: &Call| -> Result<i32> {
        Ok(call.environment_as::<Environment>()?.connection.trigger_depth.load(Relaxed))
    });
}

pub(crate) fn find_function(cx: &mut Context, name: &QualifiedName) -> Result<Oid> {
    built_in::find(name).map_or_else(|| Ok(routine::find_trigger_function(cx, name)?.oid), Ok)
}

pub(crate) fn call(environment: &Environment, call: &TriggerCall<'_>, rows: &mut dyn TriggerRows) -> Result<()> {
    if call.trigger.function < Oid::FIRST_USER {
        while let Some(row) = rows.next()? {
            rows.returned(built_in::call(environment, call, &row)?);
        }
        return Ok(());
    }
    let depth = &environment.connection.trigger_depth;
    depth.fetch_add(1, Relaxed);
    let result = runtime::catch_panic(|| routine::call_trigger(environment, call, rows));
    depth.fetch_sub(1, Relaxed);
    result
}

pub(crate) fn is_self_contained(environment: &Environment, call: &TriggerCall<'_>) -> bool {
    call.trigger.function < Oid::FIRST_USER || routine::is_self_contained(environment, call)
}
