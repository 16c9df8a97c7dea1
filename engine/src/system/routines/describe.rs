//! `pg_get_indexdef` and the other functions that describe an object. All give NULL for one that does not exist.

use catalog::{Address, Relation};
use functions::signature::*;
use functions::{Call, Registry};
use types::{Oid, Result, Value, error};

use super::environment;
use crate::ddl::undefined_column;
use crate::system::definitions::{Printer, StoredExpression};
use crate::system::names;

pub(super) fn register(registry: &mut Registry) {
    let plain = [Value::Bool(false)];
    registry.scalar("pg_get_expr", [PG_NODE_TREE, OID, BOOL], TEXT).stable().defaults(plain.clone()).rows(expression);
    registry.scalar("pg_get_constraintdef", [OID, BOOL], TEXT).stable().defaults(plain.clone()).rows(constraint);
    registry.scalar("pg_get_indexdef", [OID], TEXT).stable().rows(|call: &Call, oid: Oid| index(call, oid, 0, false));
    registry.scalar("pg_get_indexdef", [OID, INT4, BOOL], TEXT).stable().rows(index);
    registry.scalar("pg_get_viewdef", [OID], TEXT).stable().rows(|call: &Call, oid: Oid| view(call, oid, false, 0));
    registry
        .scalar("pg_get_viewdef", [OID, BOOL], TEXT)
        .stable()
        .rows(|call: &Call, oid: Oid, pretty: bool| view(call, oid, pretty, 0));
    registry
        .scalar("pg_get_viewdef", [OID, INT4], TEXT)
        .stable()
        .rows(|call: &Call, oid: Oid, width: i32| view(call, oid, true, width));
    registry.scalar("pg_get_viewdef", [TEXT, BOOL], TEXT).stable().defaults(plain.clone()).rows(
        |call: &Call, name: &str, pretty: bool| {
            view(call, names::find_relation(environment(call)?, name)?.oid(), pretty, 0)
        },
    );
    registry.scalar("pg_get_serial_sequence", [TEXT, TEXT], TEXT).stable().rows(serial_sequence);
    registry.scalar("pg_get_userbyid", [OID], NAME).stable().rows(user_name);
    registry.scalar("pg_get_triggerdef", [OID, BOOL], TEXT).stable().defaults(plain).rows(trigger);
}

fn trigger(call: &Call, oid: Oid, pretty: bool) -> Result<Option<String>> {
    let environment = environment(call)?;
    environment.catalog().trigger(oid).map(|trigger| Printer { environment, pretty }.trigger(trigger)).transpose()
}

fn expression(call: &Call, tree: &str, _relation: Oid, pretty: bool) -> Result<Option<String>> {
    let stored =
        StoredExpression::parse(tree).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "input is not an expression"))?;
    Printer { environment: environment(call)?, pretty }.stored(&stored)
}

fn constraint(call: &Call, oid: Oid, pretty: bool) -> Result<Option<String>> {
    let environment = environment(call)?;
    let found = environment.catalog().constraint(oid);
    found.map(|(owner, constraint)| Printer { environment, pretty }.constraint_of(owner, constraint)).transpose()
}

/// The whole statement for column 0.
fn index(call: &Call, oid: Oid, column: i32, pretty: bool) -> Result<Option<String>> {
    let environment = environment(call)?;
    let database = environment.catalog();
    let Some((index, table)) = database.index(oid).and_then(|index| Some((index, database.table(index.table)?))) else {
        return Ok(None);
    };
    let printer = Printer { environment, pretty };
    match column {
        0 => printer.index(table, index).map(Some),
        _ => printer.index_column(table, index, column.cast_unsigned() as usize - 1).map(Some),
    }
}

/// A negative width is no limit.
pub(super) fn view(call: &Call, oid: Oid, pretty: bool, width: i32) -> Result<Option<String>> {
    let environment = environment(call)?;
    let database = environment.catalog();
    let view = database.view(oid).cloned().or_else(|| database.table(oid)?.as_view().map(Into::into));
    let host = super::properties::Inspector(environment);
    view.map(|view| planner::print::view_definition(&host, &view, pretty, width.cast_unsigned() as usize)).transpose()
}

fn serial_sequence(call: &Call, table: &str, column: &str) -> Result<Option<String>> {
    let environment = environment(call)?;
    let (database, table) = (environment.catalog(), names::find_relation(environment, table)?);
    let position = table.columns().iter().position(|each| !each.dropped && each.name == column);
    let position = position.ok_or_else(|| undefined_column(table.name(), column))?;
    let dependents = database.dependents(Address::Column { relation: table.oid(), position });
    let mut relations = dependents.iter().filter_map(|each| database.relation(each.dependent.object()));
    let sequence = relations.find(|relation| matches!(relation, Relation::Sequence(_)));
    Ok(sequence.map(|sequence| names::qualified_name(database, &sequence)))
}

fn user_name(call: &Call, oid: Oid) -> Result<String> {
    let role = environment(call)?.cluster_catalog().role(oid);
    Ok(role.map_or_else(|| format!("unknown (OID={oid})"), |role| role.name.clone()))
}
