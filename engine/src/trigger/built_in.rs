//! The trigger functions that PostgreSQL comes with.

use catalog::{Table, TriggerEvent, TriggerTiming};
use executor::modify::{TriggerCall, TriggerRow};
use expr::{Expr, Op, Syntax, evaluate_constant};
use functions::Environment as _;
use parser::ast::QualifiedName;
use types::{Category, Oid, Result, Type, Value, Vector, bail, error};

use crate::Environment;

const SUPPRESS_REDUNDANT_UPDATES: Oid = Oid(1291);
const TSVECTOR_UPDATE: Oid = Oid(3752);
const TSVECTOR_UPDATE_BY_COLUMN: Oid = Oid(3753);

const ALL: [(&str, Oid); 3] = [
    ("suppress_redundant_updates_trigger", SUPPRESS_REDUNDANT_UPDATES),
    ("tsvector_update_trigger", TSVECTOR_UPDATE),
    ("tsvector_update_trigger_column", TSVECTOR_UPDATE_BY_COLUMN),
];

pub(super) fn find(name: &QualifiedName) -> Option<Oid> {
    let in_catalog = name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog");
    ALL.iter().find(|(known, _)| in_catalog && *known == name.name).map(|(_, oid)| *oid)
}

fn name_of(function: Oid) -> Option<&'static str> {
    ALL.iter().find(|(_, oid)| *oid == function).map(|(name, _)| *name)
}

pub(super) fn call(environment: &Environment, call: &TriggerCall<'_>, row: &TriggerRow) -> Result<Option<Vec<Value>>> {
    let (trigger, suppresses) = (call.trigger, call.trigger.function == SUPPRESS_REDUNDANT_UPDATES);
    let new = match row.new.as_deref() {
        _ if suppresses && call.event != TriggerEvent::Update => Err("on update"),
        _ if trigger.timing != TriggerTiming::Before => Err("before the change"),
        _ if !trigger.for_each_row => Err("for each row"),
        new => new.ok_or("on insert or update"),
    };
    let name = name_of(trigger.function).unwrap_or_default();
    let new = new.map_err(|when| error!(TRIGGER_PROTOCOL_VIOLATED, "{name}: must be called {when}"))?;
    if suppresses {
        return Ok((!is_same_row(call.table, row.old.as_deref().unwrap_or_default(), new)?).then(|| new.to_vec()));
    }
    update_tsvector(environment, call, new).map(Some)
}

fn is_same_row(table: &Table, old: &[Value], new: &[Value]) -> Result<bool> {
    for (position, column) in table.live_columns().filter(|(_, column)| column.generated.is_none()) {
        let physical = column.ty.physical();
        let stored = |value| Vector::single(physical, value).conform(physical).map(|vector| vector.value(0));
        if old[position] != new[position] && stored(&old[position])? != stored(&new[position])? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Its arguments are the `tsvector` column, the configuration or its column, and the columns of text.
fn update_tsvector(environment: &Environment, call: &TriggerCall<'_>, new: &[Value]) -> Result<Vec<Value>> {
    let [target, configuration, sources @ ..] = &call.trigger.arguments[..] else { return Err(wrong_arguments()) };
    let column =
        |name: &str, role: &str, wanted: &str, suits: &dyn Fn(Type) -> bool| match call.table.column_position(name) {
            None => bail!(UNDEFINED_COLUMN, "{role}column \"{name}\" does not exist"),
            Some(position) if suits(call.table.columns[position].ty) => Ok(position),
            Some(_) => bail!(DATATYPE_MISMATCH, "column \"{name}\" is not of {wanted} type"),
        };
    let target = column(target, "tsvector ", "tsvector", &|ty| ty.is(Type::TSVECTOR))?;
    let configuration = match call.trigger.function {
        _ if sources.is_empty() => return Err(wrong_arguments()),
        TSVECTOR_UPDATE if !configuration.contains('.') => {
            bail!(
                INVALID_PARAMETER_VALUE,
                "text search configuration name \"{configuration}\" must be schema-qualified"
            )
        }
        TSVECTOR_UPDATE => types::format::parse_text(Type::REGCONFIG, configuration, &environment.format())?,
        _ => match &new[column(configuration, "configuration ", "regconfig", &|ty| ty.is(Type::REGCONFIG))?] {
            Value::Null => bail!(NULL_VALUE_NOT_ALLOWED, "configuration column \"{configuration}\" must not be null"),
            value => value.clone(),
        },
    };
    let mut texts = Vec::new();
    for name in sources {
        texts.extend(new[column(name, "", "a character", &|ty| ty.info().category == Category::String)?].as_str());
    }
    let function = Op::Call(planner::bind::built_in("to_tsvector", &[Type::REGCONFIG, Type::TEXT])?, Syntax::Function);
    let arguments = vec![Expr::constant(configuration, Type::REGCONFIG), Expr::constant(texts.join(" "), Type::TEXT)];
    let mut row = new.to_vec();
    row[target] = evaluate_constant(&Expr::new(function, arguments, Type::TSVECTOR), &[], environment)?;
    Ok(row)
}

fn wrong_arguments() -> types::Error {
    error!(
        TRIGGER_PROTOCOL_VIOLATED,
        "tsvector_update_trigger: arguments must be tsvector_field, ts_config, text_field1, ..."
    )
}
