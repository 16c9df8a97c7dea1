//! Calling a function as a trigger.

use std::rc::Rc;
use std::sync::Arc;

use catalog::{Callee, Relation, Routine, RoutineBody};
use executor::Spool;
use functions::{Call, RowSource};
use parser::ast::{QualifiedName, RoutineNoun, RoutineRef};
use planner::bind;
use plpgsql::{Firing, Heading, Names};
use types::{Error, Oid, Result, Type, Value, bail, error};

use super::host::Session;
use super::{Spooled, with_context};
use crate::{Context, Environment, ddl};

/// Rows have a value for each of the relation's columns, dropped ones included.
pub(crate) struct TriggerCall<'a> {
    pub name: &'a str,
    pub when: &'a str,
    pub level: &'a str,
    pub operation: &'a str,
    pub relation: &'a Relation,
    pub arguments: &'a [String],
    pub old: Option<&'a [Value]>,
    pub new: Option<&'a [Value]>,
    pub transitions: &'a [(String, Arc<Spool>)],
    /// If it is not to run as the current role.
    pub role: Option<Oid>,
}

pub(crate) fn find_trigger_function(cx: &mut Context<'_>, name: &QualifiedName) -> Result<Arc<Routine>> {
    let written = RoutineRef::Routine { noun: RoutineNoun::Function, name: name.clone(), parameters: Some(Vec::new()) };
    match ddl::find_callee(cx, &written)? {
        Callee::Routine(oid) if cx.routine(oid)?.returns == Type::TRIGGER => cx.routine(oid),
        _ => bail!(INVALID_OBJECT_DEFINITION, "function {name} must return type trigger"),
    }
}

/// Gives the row that it returns, or None for NULL.
pub(crate) fn call_trigger(
    environment: &Environment,
    function: Oid,
    call: &TriggerCall<'_>,
) -> Result<Option<Vec<Value>>> {
    let (relation, columns) = (call.relation, call.relation.columns());
    let live = |row: &[Value]| {
        row.iter().zip(columns).filter(|(_, column)| !column.dropped).map(|(value, _)| value.clone()).collect()
    };
    let fire = |cx: &mut crate::Context| {
        let (routine, database) = (cx.routine(function)?, cx.catalog());
        cx.in_routine(&routine, false, |session| {
            let compiled = session.compiled_trigger(&routine, call)?;
            if !call.transitions.is_empty() {
                let places = (0..columns.len()).filter(|place| !columns[*place].dropped);
                session.frame().transitions = (call.transitions.to_vec(), places.collect());
            }
            let firing = Firing {
                name: call.name,
                when: call.when,
                level: call.level,
                operation: call.operation,
                relation: relation.oid(),
                relation_name: relation.name(),
                schema_name: database.schema(relation.schema()).map_or("", |schema| &schema.name),
                arguments: call.arguments,
                columns: session.fields_of(Type::row_of(relation.oid()))?,
                old: call.old.map(live),
                new: call.new.map(live),
            };
            plpgsql::fire(session, &compiled, firing)
        })
    };
    let returned = with_context(environment, |cx| match call.role.filter(|&role| role != cx.user()) {
        Some(role) => cx.as_role(role, catalog::Standing::Definer, fire),
        None => fire(cx),
    })?;
    Ok(returned.map(Vec::into_iter).map(|mut values| {
        columns
            .iter()
            .map(|column| if column.dropped { Value::Null } else { values.next().unwrap_or_default() })
            .collect()
    }))
}

impl Session<'_, '_> {
    fn compiled_trigger(&mut self, routine: &Routine, call: &TriggerCall<'_>) -> Result<Rc<plpgsql::Function>> {
        let key = (
            routine.oid,
            call.relation.oid(),
            call.transitions.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(),
        );
        if let Some(compiled) = self.cache().triggers.get(&key) {
            return Ok(compiled.clone());
        }
        let (function, _) = bind::callee_for(&self.cx.catalog(), Callee::Routine(routine.oid), &[])?;
        let (RoutineBody::Plpgsql(source), Some(used)) = (&routine.body, function.routine) else {
            return Err(Error::unsupported("a trigger function in this language"));
        };
        let columns = self.fields_of(Type::row_of(call.relation.oid()))?;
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
