//! Functions that find objects, test their visibility, or list what is built in.

use catalog::{Persistence, Relation};
use functions::signature::*;
use functions::{Call, Registry};
use parser::KeywordClass;
use types::{Batch, Oid, Result, SqlState, Type, Value};

use super::{environment, table};
use crate::system::{available_extensions, names};

const KEYWORD_COLUMNS: [(&str, Type); 5] =
    [("word", TEXT), ("catcode", CHAR), ("barelabel", BOOL), ("catdesc", TEXT), ("baredesc", TEXT)];
const EXTENSION_COLUMNS: [(&str, Type); 3] = [("name", NAME), ("default_version", TEXT), ("comment", TEXT)];

pub(super) fn register(registry: &mut Registry) {
    for (name, ty) in [
        ("to_regclass", REGCLASS),
        ("to_regtype", REGTYPE),
        ("to_regnamespace", REGNAMESPACE),
        ("to_regrole", REGROLE),
        ("to_regcollation", Type::REGCOLLATION),
        ("to_regoper", Type::REGOPER),
        ("to_regoperator", Type::REGOPERATOR),
        ("to_regproc", REGPROC),
        ("to_regprocedure", REGPROCEDURE),
    ] {
        registry.scalar(name, [TEXT], ty).stable().rows(find);
    }
    registry.scalar("to_regtypemod", [TEXT], INT4).stable().rows(|call: &Call, name: &str| -> Result<Option<i32>> {
        use types::format::TypeCatalog;
        found(environment(call)?.type_named(name).map(Type::catalog_typmod))
    });
    for name in ["pg_collation_is_visible", "pg_ts_config_is_visible", "pg_ts_dict_is_visible"] {
        registry.scalar(name, [OID], BOOL).stable().rows(|call: &Call, oid: Oid| -> Result<Option<bool>> {
            let (database, path) = (environment(call)?.catalog(), environment(call)?.search_path());
            Ok(database.linguistic(oid).map(|it| path.is_linguistic_visible(database, &it)))
        });
    }
    for name in ["pg_ts_parser_is_visible", "pg_ts_template_is_visible"] {
        registry.scalar(name, [OID], BOOL).stable().rows(|oid: Oid| (oid < Oid::FIRST_USER).then_some(true));
    }
    registry.scalar("pg_collation_for", [ANY], TEXT).stable().batch(collation_for);
    registry.scalar("pg_table_is_visible", [OID], BOOL).stable().rows(table_is_visible);
    registry.scalar("pg_type_is_visible", [OID], BOOL).stable().rows(type_is_visible);
    registry.scalar("pg_relation_is_publishable", [REGCLASS], BOOL).stable().rows(is_publishable);
    registry
        .scalar("pg_my_temp_schema", [], OID)
        .stable()
        .rows(|call: &Call| -> Result<Oid> { Ok(environment(call)?.search_path().temporary.unwrap_or_default()) });
    registry.scalar("pg_is_other_temp_schema", [OID], BOOL).stable().rows(is_other_temporary_schema);
    registry.set_returning("pg_get_keywords", [], RECORD).columns(KEYWORD_COLUMNS).stable().table(keywords);
    registry.set_returning("pg_available_extensions", [], RECORD).columns(EXTENSION_COLUMNS).stable().table(extensions);
}

fn find(call: &Call, name: &str) -> Result<Option<Oid>> {
    if let Ok(number) = name.parse() {
        return Ok(Some(Oid(number)));
    }
    found(names::oid_of(environment(call)?, call.returns, name))
}

fn collation_for(call: &Call<'_>) -> Result<types::Vector> {
    let ty = call.arg_types[0];
    if !ty.is_collatable() && ty != Type::UNKNOWN {
        types::bail!(DATATYPE_MISMATCH, "collations are not supported by type {ty}");
    }
    let is_known = ty != Type::UNKNOWN && ty.collation() != types::collation::Collation::INDETERMINATE;
    let name =
        names::name_of(environment(call)?, Type::REGCOLLATION, crate::system::tables::collation_of(ty, Oid::INVALID));
    Ok(types::Vector::single(Type::TEXT.physical(), &name.filter(|_| is_known).map_or(Value::Null, Value::from))
        .repeat(0, call.len))
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.state, SqlState::SYNTAX_ERROR | SqlState::FEATURE_NOT_SUPPORTED) => Err(error),
        Err(error) if error.state == SqlState::INSUFFICIENT_PRIVILEGE => Err(error),
        found => Ok(found.ok()),
    }
}

fn type_is_visible(call: &Call<'_>, oid: Oid) -> Result<Option<bool>> {
    let (database, path) = (environment(call)?.catalog(), environment(call)?.search_path());
    Ok(database.type_by_oid(oid).map(|_| database.named_type(oid).is_none_or(|it| path.is_type_visible(database, it))))
}

fn table_is_visible(call: &Call, oid: Oid) -> Result<Option<bool>> {
    let environment = environment(call)?;
    let database = environment.catalog();
    Ok(database.relation(oid).map(|relation| environment.search_path().is_visible(database, &relation)))
}

fn is_publishable(call: &Call, oid: Oid) -> Result<Option<bool>> {
    Ok(environment(call)?.catalog().relation(oid).map(|relation| {
        matches!(relation, Relation::Table(_))
            && relation.persistence() == Persistence::Permanent
            && oid >= Oid::FIRST_USER
    }))
}

fn is_other_temporary_schema(call: &Call, oid: Oid) -> Result<bool> {
    let environment = environment(call)?;
    let is_temporary = environment.catalog().schema(oid).is_some_and(|schema| schema.temporary);
    Ok(is_temporary && environment.search_path().temporary != Some(oid))
}

fn keywords(_: &Call) -> Result<Batch> {
    let rows = parser::keywords().map(|keyword| {
        let (code, description) = match keyword.class {
            KeywordClass::Unreserved => (b'U', "unreserved"),
            KeywordClass::ColumnName => (b'C', "unreserved (cannot be function or type name)"),
            KeywordClass::TypeOrFunctionName => (b'T', "reserved (can be function or type name)"),
            KeywordClass::Reserved => (b'R', "reserved"),
        };
        let as_label = if keyword.bare_label { "can be bare label" } else { "requires AS" };
        [keyword.name.into(), Value::I16(code.into()), keyword.bare_label.into(), description.into(), as_label.into()]
    });
    Ok(table(KEYWORD_COLUMNS, rows))
}

fn extensions(_: &Call) -> Result<Batch> {
    Ok(table(
        EXTENSION_COLUMNS,
        available_extensions().map(|each| [each.name, each.version, each.comment].map(Value::from)),
    ))
}
