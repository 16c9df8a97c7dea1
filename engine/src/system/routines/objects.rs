//! Functions that take an object as `pg_depend` names it.

use catalog::{Address, Database};
use functions::signature::*;
use functions::{Call, Registry};
use types::{Oid, Result};

use super::environment;
use crate::ddl::describe;
use crate::system::extension_members;
use crate::system::tables::entry;

const PG_ATTRDEF: Oid = Oid(2604);
const PG_REWRITE: Oid = Oid(2618);

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("pg_describe_object", [OID, OID, INT4], TEXT).stable().rows(description);
    registry.scalar("pg_filenode_relation", [OID, OID], REGCLASS).stable().rows(file_owner);
    // These kinds of object are all in `pg_catalog`, which is always searched.
    for name in ["pg_opclass_is_visible", "pg_opfamily_is_visible", "pg_conversion_is_visible"] {
        registry.scalar(name, [OID], BOOL).stable().rows(|oid: Oid| (oid < Oid::FIRST_USER).then_some(true));
    }
    registry.scalar("pg_get_ruledef", [OID, BOOL], TEXT).stable().defaults([false.into()]).rows(rule);
}

pub(super) fn address(database: &Database, class: Oid, oid: Oid, column: i32) -> Option<Address> {
    let found = match (database.constraint(oid), column.cast_unsigned().checked_sub(1)) {
        _ if class == PG_ATTRDEF => {
            let defaults = database.relations().flat_map(|relation| {
                let positions = 0..relation.columns().len();
                positions.map(move |position| Address::Default { relation: relation.oid(), position })
            });
            return defaults.into_iter().find(|default| entry(database, *default).1 == oid);
        }
        (Some((owner, _)), _) => Address::Constraint { table: owner.oid(), oid },
        (None, Some(position)) => {
            database.relation(oid)?.columns().get(position as usize)?;
            Address::Column { relation: oid, position: position as usize }
        }
        (None, None) => Address::Object(database.object(oid)?.oid()),
    };
    (entry(database, found).0 == class || class == PG_REWRITE).then_some(found)
}

fn description(call: &Call, class: Oid, oid: Oid, column: i32) -> Result<Option<String>> {
    let environment = environment(call)?;
    let database = environment.catalog();
    let prefix = if class == PG_REWRITE && database.rule(oid).is_none() { "rule _RETURN on " } else { "" };
    let found = address(database, class, oid, column);
    let defined = found.map(|address| format!("{prefix}{}", describe(database, environment.search_path(), address)));
    Ok(defined.or_else(|| extension_members::describe(environment, class, oid)))
}

fn file_owner(call: &Call, _tablespace: Oid, file: Oid) -> Result<Option<Oid>> {
    let mut relations = environment(call)?.catalog().relations().filter(|relation| !relation.is_temporary());
    Ok(relations.find(|relation| relation.file().is_some_and(|id| id as u32 == file.0)).map(|relation| relation.oid()))
}

/// A view's rule shares its OID.
fn rule(call: &Call, oid: Oid, pretty: bool) -> Result<Option<String>> {
    let environment = environment(call)?;
    let (database, path) = (environment.catalog(), environment.search_path());
    let name_of = |relation: &catalog::Relation| match pretty {
        true => crate::system::relation_name(database, path, relation),
        false => crate::system::qualified_name(database, relation),
    };
    if let Some((rule, relation)) = database.rule(oid).and_then(|rule| Some((rule, database.relation(rule.relation)?)))
    {
        let table = match &relation {
            catalog::Relation::Table(table) => table.clone(),
            catalog::Relation::View(view) => view.as_table().into(),
            _ => return Ok(None),
        };
        let host = super::Inspector(environment);
        return Ok(Some(planner::print::rule_definition(&host, &table, &name_of(&relation), rule, pretty)));
    }
    Ok(super::describe::view(call, oid, pretty, 0)?.zip(database.relation(oid)).map(|(query, view)| {
        let name = name_of(&view);
        format!("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO {name} DO INSTEAD {query}")
    }))
}
