//! Calling a function as a trigger.

use std::rc::Rc;
use std::sync::Arc;

use catalog::{Callee, Routine, RoutineBody};
use executor::modify::{TriggerCall, TriggerRow};
use functions::{Call, RowSource};
use parser::ast::{QualifiedName, RoutineNoun, RoutineRef};
use planner::bind;
use plpgsql::{Firing, Heading, Names};
use types::{Error, Result, Type, Value, bail, error};

use super::host::Session;
use super::{Spooled, with_context};
use crate::{Context, Environment, ddl};

pub(crate) fn find_trigger_function(cx: &mut Context<'_>, name: &QualifiedName) -> Result<Arc<Routine>> {
    let written = RoutineRef::Routine { noun: RoutineNoun::Function, name: name.clone(), parameters: Some(Vec::new()) };
    match ddl::find_callee(cx, &written)? {
        Callee::Routine(oid) if cx.routine(oid)?.returns == Type::TRIGGER => cx.routine(oid),
        _ => bail!(INVALID_OBJECT_DEFINITION, "function {name} must return type trigger"),
    }
}

/// Fires it for each row in turn. See [`executor::modify::Session::call_trigger`].
pub(crate) fn call_trigger(
    environment: &Environment,
    call: &TriggerCall<'_>,
    rows: &mut dyn executor::modify::TriggerRows,
) -> Result<()> {
    let columns = &call.table.columns;
    let has_dropped = columns.iter().any(|column| column.dropped);
    let live = |mut row: Vec<Value>| {
        let mut columns = columns.iter();
        row.retain(|_| columns.next().is_some_and(|column| !column.dropped));
        row
    };
    let whole = |row: Vec<Value>| {
        if !has_dropped {
            return row;
        }
        let mut values = row.into_iter();
        columns
            .iter()
            .map(|column| if column.dropped { Value::Null } else { values.next().unwrap_or_default() })
            .collect()
    };
    let mut pending = rows.next()?;
    // A call may replace the function, so it is looked up again whenever the catalog has changed.
    while pending.is_some() {
        with_trigger(environment, call, |session, compiled, firing| {
            let version = session.cx.catalog().version();
            while let Some(TriggerRow { old, new }) = pending.take() {
                let returned = plpgsql::fire(session, compiled, firing, old.map(live), new.map(live))?;
                rows.returned(returned.map(whole));
                pending = rows.next()?;
                if session.cx.connection.view.database.version() != version || session.frame().is_read_only {
                    break;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(crate) fn is_self_contained(environment: &Environment, call: &TriggerCall<'_>) -> bool {
    with_trigger(environment, call, |session, compiled, firing| {
        Ok(plpgsql::is_self_contained(session, compiled, firing))
    })
    .unwrap_or(false)
}

fn with_trigger<R>(
    environment: &Environment,
    call: &TriggerCall<'_>,
    work: impl FnOnce(&mut Session<'_, '_>, &plpgsql::Function, &Firing<'_>) -> Result<R>,
) -> Result<R> {
    let TriggerCall { trigger, table, .. } = *call;
    let enter = |cx: &mut crate::Context| {
        let (routine, database) = (cx.routine(trigger.function)?, cx.catalog());
        cx.in_routine(&routine, false, |session| {
            let compiled = session.compiled_trigger(&routine, call)?;
            if !call.transitions.is_empty() {
                let places = table.live_columns().map(|(place, _)| place);
                session.frame().transitions = (call.transitions.to_vec(), places.collect());
            }
            let firing = Firing {
                name: &trigger.name,
                when: trigger.timing.sql(),
                level: if trigger.for_each_row { "ROW" } else { "STATEMENT" },
                operation: call.event.sql(),
                relation: table.oid,
                relation_name: &table.name,
                schema_name: database.schema(table.schema).map_or("", |schema| &schema.name),
                arguments: &trigger.arguments,
                columns: session.fields_of(Type::row_of(table.oid))?,
            };
            work(session, &compiled, &firing)
        })
    };
    with_context(environment, |cx| match call.role.filter(|&role| role != cx.user()) {
        Some(role) => cx.as_role(role, catalog::Standing::Definer, enter),
        None => enter(cx),
    })
}

impl Session<'_, '_> {
    fn compiled_trigger(&mut self, routine: &Routine, call: &TriggerCall<'_>) -> Result<Rc<plpgsql::Function>> {
        let key =
            (routine.oid, call.table.oid, call.transitions.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>());
        if let Some(compiled) = self.cache().triggers.get(&key) {
            return Ok(compiled.clone());
        }
        let (function, _) = bind::callee_for(&self.cx.catalog(), Callee::Routine(routine.oid), &[])?;
        let (RoutineBody::Plpgsql(source), Some(used)) = (&routine.body, function.routine) else {
            return Err(Error::unsupported("a trigger function in this language"));
        };
        let columns = self.fields_of(Type::row_of(call.table.oid))?;
        let tables = key.2.iter().map(|name| (name.clone(), columns.clone())).collect();
        let heading = Heading { tables, ..self.heading(routine, used)? };
        let compiled = Rc::new(plpgsql::compile(self, &heading, source).map_err(|error| error.inside(source, 0))?);
        self.cache().triggers.insert(key, compiled.clone());
        Ok(compiled)
    }
}

/// The rows of the current trigger's transition table of this name.
pub(super) fn transition_table(call: &Call<'_>) -> Result<Box<dyn RowSource>> {
    let name = call.args[0].value(0);
    let name = name.as_str().unwrap_or_default();
    with_context(call.environment_as::<Environment>()?, |cx| {
        let found = cx.connection.nesting.frame.as_ref().and_then(|frame| {
            let (tables, columns) = &frame.transitions;
            let (_, spool) = tables.iter().find(|(each, _)| each == name)?;
            Some(Spooled { spool: spool.clone(), columns: Some(columns.clone()), next: 0, at_hand: None })
        });
        Ok(Box::new(found.ok_or_else(|| error!(UNDEFINED_TABLE, "transition table \"{name}\" is no longer there"))?)
            as _)
    })
}
