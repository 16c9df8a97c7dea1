//! Functions that read comments and statistics hints.

use catalog::Address;
use functions::signature::*;
use functions::{Call, Registry};
use types::{Oid, Result};

use super::environment;
use crate::system::definitions::Printer;
use crate::system::tables::{self, entry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("obj_description", [OID], TEXT).stable().rows(|call: &Call, oid: Oid| comment(call, oid, None));
    registry
        .scalar("obj_description", [OID, NAME], TEXT)
        .stable()
        .rows(|call: &Call, oid: Oid, table: &str| comment(call, oid, Some(table)));
    registry.scalar("col_description", [OID, INT4], TEXT).stable().rows(column_comment);
    registry.scalar("shobj_description", [OID, NAME], TEXT).stable().rows(shared_comment);
    for (name, whole) in [("pg_get_statisticsobjdef", true), ("pg_get_statisticsobjdef_columns", false)] {
        registry.scalar(name, [OID], TEXT).stable().rows(move |call: &Call, oid: Oid| statistics(call, oid, whole));
    }
    registry.scalar("pg_statistics_obj_is_visible", [OID], BOOL).stable().rows(statistics_are_visible);
}

fn comment(call: &Call, oid: Oid, listed_in: Option<&str>) -> Result<Option<String>> {
    let database = environment(call)?.catalog();
    let address = match database.constraint(oid) {
        Some((owner, _)) => Address::Constraint { table: owner.oid(), oid },
        None if listed_in == Some("pg_type") => Address::Object(oid.type_definer()),
        None => Address::Object(oid),
    };
    let is_listed_in =
        |name| tables::all().any(|table| table.name == name && (Oid(table.oid), oid, 0) == entry(database, address));
    Ok(database.comment_on(address).filter(|_| listed_in.is_none_or(is_listed_in)).map(|comment| comment.name.clone()))
}

fn column_comment(call: &Call, relation: Oid, number: i32) -> Result<Option<String>> {
    let address = match number.cast_unsigned().checked_sub(1) {
        Some(position) => Address::Column { relation, position: position as usize },
        None => Address::Object(relation),
    };
    Ok(environment(call)?.catalog().comment_on(address).map(|comment| comment.name.clone()))
}

fn shared_comment(call: &Call, oid: Oid, listed_in: &str) -> Result<Option<String>> {
    let catalog = environment(call)?.cluster_catalog();
    Ok(match listed_in {
        "pg_database" => catalog.database(oid).and_then(|database| database.info.comment.clone()),
        "pg_authid" => catalog.role(oid).and_then(|role| role.comment.clone()),
        _ => None,
    })
}

fn statistics(call: &Call, oid: Oid, whole: bool) -> Result<Option<String>> {
    let environment = environment(call)?;
    let printer = Printer { environment, pretty: true };
    environment.catalog().statistics(oid).map(|hint| printer.statistics(hint, whole)).transpose()
}

fn statistics_are_visible(call: &Call, oid: Oid) -> Result<Option<bool>> {
    let environment = environment(call)?;
    let database = environment.catalog();
    Ok(database.statistics(oid).map(|hint| {
        let mut schemas = environment.search_path().effective(database);
        schemas.find_map(|schema| database.statistics_named(schema, &hint.name)).is_some_and(|found| found.oid == oid)
    }))
}
