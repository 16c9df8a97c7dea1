//! Finding and locking what a statement names, and the place for what it creates.

use std::sync::Arc;

use catalog::{Object, Privileges};
use catalog::{Persistence, Relation, Schema, Table, oids};
use parser::ast::{self, ObjectKind, QualifiedName, RoleName};
use storage::LockMode;
use types::{Error, Oid, Result, bail, error};

use super::skip_or_fail;
use crate::Context;

/// The error for a relation that was not found, which blames the schema if that is missing too.
pub(crate) fn undefined_relation(cx: &Context, name: &QualifiedName) -> Error {
    let database = cx.catalog();
    let schema = name.schema.as_deref().filter(|schema| *schema != "pg_temp");
    match schema.map(|schema| cx.search_path().require_schema(&database, schema)) {
        Some(Err(error)) => error,
        _ => error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"),
    }
}

/// Locks a relation that is about to be changed. Queries lock no indexes, so for an index its table is locked too.
pub(super) fn find_for_change(cx: &mut Context, name: &QualifiedName, mode: LockMode) -> Result<Option<Relation>> {
    find_with(cx, name, mode, Need::Ownership)
}

/// What a statement asks of its user for the relation that it names.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Ownership,
    /// The same, to drop a policy or a trigger.
    Parts,
    /// It owns the relation or its schema.
    Drop,
    Privilege(Privileges),
    /// The privilege on some column. The caller checks those that it uses.
    OnColumns(Privileges),
}

impl Need {
    pub const MAINTAIN: Self = Self::Privilege(Privileges::MAINTAIN);

    fn check(self, cx: &Context, relation: &Relation) -> Result<()> {
        let object = Object::from(relation.clone());
        match self {
            Self::Parts if !cx.catalog().owns(cx.user(), &object) => {
                bail!(INSUFFICIENT_PRIVILEGE, "must be owner of relation {}", relation.name())
            }
            Self::Ownership | Self::Parts => cx.require_owner(relation.oid()),
            Self::Drop => super::access::require_droppable(cx, &object),
            Self::Privilege(privilege) => cx
                .require(object.host().unwrap_or(object.oid()), privilege)
                .or_else(|_| cx.require(object.oid(), privilege)),
            Self::OnColumns(privilege) => cx.catalog().require_on_columns(cx.user(), relation, privilege, &[]),
        }
    }
}

pub(super) fn open_with(cx: &mut Context, name: &QualifiedName, mode: LockMode, need: Need) -> Result<Relation> {
    find_with(cx, name, mode, need)?.ok_or_else(|| undefined_relation(cx, name))
}

/// The check comes before the lock too, so that nobody can block a relation that they may not change.
pub(super) fn find_with(
    cx: &mut Context,
    name: &QualifiedName,
    mode: LockMode,
    need: Need,
) -> Result<Option<Relation>> {
    let found = cx.search_path().find_relation(&cx.catalog(), name.schema.as_deref(), &name.name);
    if let Some(relation) = &found {
        need.check(cx, relation)?;
        refuse_system(relation)?;
        if matches!(relation, Relation::Table(table) if table.kind == catalog::TableKind::Composite) {
            return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is a composite type", relation.name())
                .hint("Use ALTER TYPE or DROP TYPE instead."));
        }
    }
    if let Some(Relation::Index(index)) = found {
        cx.lock_relation(index.table, mode)?;
    }
    let locked = cx.lock_named(name, mode)?;
    locked.iter().try_for_each(|relation| need.check(cx, relation))?;
    Ok(locked)
}

pub(super) fn open_for_change(cx: &mut Context, name: &QualifiedName, mode: LockMode) -> Result<Relation> {
    find_for_change(cx, name, mode)?.ok_or_else(|| undefined_relation(cx, name))
}

/// For `ALTER`. `None`, after a notice, if the relation may be missing and is.
pub(super) fn open_if_exists(
    cx: &mut Context,
    name: &QualifiedName,
    if_exists: bool,
    mode: LockMode,
) -> Result<Option<Relation>> {
    if !if_exists {
        return open_for_change(cx, name, mode).map(Some);
    }
    let found = find_for_change(cx, name, mode)?;
    if found.is_none() {
        skip_or_fail(cx, true, error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", name.name))?;
    }
    Ok(found)
}

pub(super) fn open_table(cx: &mut Context, name: &QualifiedName, mode: LockMode, need: Need) -> Result<Arc<Table>> {
    match open_with(cx, name, mode, need)? {
        Relation::Table(table) if table.materialization.is_none() => Ok(table),
        other => Err(wrong_kind(&other, ObjectKind::Table)),
    }
}

pub(super) fn open_stored(cx: &mut Context, name: &QualifiedName, mode: LockMode, need: Need) -> Result<Arc<Table>> {
    match open_with(cx, name, mode, need)? {
        Relation::Table(table) => Ok(table),
        other => bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a table or materialized view", other.name()),
    }
}

/// The present definition of an index whose table is locked.
pub(super) fn index(cx: &Context, oid: Oid) -> Result<Arc<catalog::Index>> {
    cx.catalog().index(oid).cloned().ok_or_else(|| Error::internal(format!("index {oid} has vanished")))
}

/// The present definition of a table that is locked.
pub(super) fn table(cx: &Context, oid: Oid) -> Result<Arc<Table>> {
    cx.catalog().table(oid).cloned().ok_or_else(|| Error::internal(format!("table {oid} has vanished")))
}

fn refuse_system(relation: &Relation) -> Result<()> {
    if relation.oid() < Oid::FIRST_USER {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{}\" is a system catalog", relation.name());
    }
    Ok(())
}

pub(super) fn kind_of(relation: &Relation) -> ObjectKind {
    match relation {
        Relation::Table(table) if table.materialization.is_some() => ObjectKind::MaterializedView,
        Relation::Table(_) => ObjectKind::Table,
        Relation::Index(_) => ObjectKind::Index,
        Relation::View(_) => ObjectKind::View,
        Relation::Sequence(_) => ObjectKind::Sequence,
    }
}

pub(super) fn noun(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Table => "table",
        ObjectKind::Index => "index",
        ObjectKind::View => "view",
        ObjectKind::MaterializedView => "materialized view",
        ObjectKind::Statistics => "statistics object",
        ObjectKind::Sequence => "sequence",
        ObjectKind::Schema => "schema",
        ObjectKind::Extension => "extension",
    }
}

pub(super) fn with_article(kind: ObjectKind) -> String {
    format!("{} {}", if kind == ObjectKind::Index { "an" } else { "a" }, noun(kind))
}

pub(super) fn wrong_kind(relation: &Relation, wanted: ObjectKind) -> Error {
    error!(WRONG_OBJECT_TYPE, "\"{}\" is not {}", relation.name(), with_article(wanted))
}

/// The detail of an error about something that this kind of relation cannot do.
pub(super) fn not_supported_for(relation: &Relation) -> String {
    let suffix = if matches!(relation, Relation::Index(_)) { "es" } else { "s" };
    format!("This operation is not supported for {}{suffix}.", relation.noun())
}

pub(super) fn column_position(table: &Table, name: &str) -> Result<usize> {
    table.column_position(name).ok_or_else(|| undefined_column(&table.name, name))
}

pub(crate) fn undefined_column(relation: &str, name: &str) -> Error {
    error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{relation}\" does not exist")
}

pub(crate) fn role(cx: &Context, name: &RoleName) -> Result<Oid> {
    match name {
        RoleName::Named(name) => (cx.cluster_catalog().role_named(name).map(|role| role.oid))
            .ok_or_else(|| error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist")),
        RoleName::CurrentUser => Ok(cx.user()),
        RoleName::SessionUser => Ok(cx.session_user()),
    }
}

pub(super) fn roles(cx: &Context, names: &[RoleName]) -> Result<Vec<Oid>> {
    names.iter().map(|name| role(cx, name)).collect()
}

/// Locks the named schema, or else the first of the search path.
pub(super) fn lock_schema(cx: &mut Context, name: Option<&str>, mode: LockMode) -> Result<Arc<Schema>> {
    let mut locked = None;
    loop {
        let (database, path) = (cx.catalog(), cx.search_path());
        let schema = match name {
            Some(name) => path.existing_schema(&database, name)?,
            None => path.creation_schema(&database)?,
        };
        if locked.replace(schema.oid) == Some(schema.oid) {
            return Ok(schema.clone());
        }
        cx.lock_object(schema.oid, mode)?;
    }
}

/// Where a new relation goes.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub schema: Oid,
    pub persistence: Persistence,
}

pub(super) fn place_for(cx: &mut Context, name: &QualifiedName, persistence: ast::Persistence) -> Result<Place> {
    if name.database.as_ref().is_some_and(|database| *database != cx.catalog().info.name) {
        return Err(
            error!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\"").at(name.at)
        );
    }
    let is_temporary = persistence == ast::Persistence::Temporary;
    let wants_temporary_schema = match &name.schema {
        Some(schema) => schema == "pg_temp",
        None => is_temporary || cx.search_path().names.first().is_some_and(|first| first == "pg_temp"),
    };
    let (schema, in_temporary_schema) = if wants_temporary_schema {
        (cx.temporary_schema()?, true)
    } else {
        let schema =
            lock_schema(cx, name.schema.as_deref(), LockMode::AccessShare).map_err(|error| error.at(name.at))?;
        if matches!(schema.oid, oids::PG_CATALOG | oids::INFORMATION_SCHEMA) {
            return Err(error!(
                INSUFFICIENT_PRIVILEGE,
                "permission denied to create \"{}.{}\"", schema.name, name.name
            )
            .detail("System catalog modifications are currently disallowed."));
        }
        cx.require(schema.oid, Privileges::CREATE).map_err(|error| error.at(name.at))?;
        (schema.oid, schema.temporary)
    };
    let problem = match (persistence, in_temporary_schema) {
        (_, true) if cx.search_path().temporary != Some(schema) => {
            "cannot create relations in temporary schemas of other sessions"
        }
        (ast::Persistence::Unlogged, true) => "only temporary relations may be created in temporary schemas",
        (ast::Persistence::Temporary, false) => "cannot create temporary relation in non-temporary schema",
        (_, true) => return Ok(Place { schema, persistence: Persistence::Temporary }),
        (ast::Persistence::Unlogged, false) => return Ok(Place { schema, persistence: Persistence::Unlogged }),
        (ast::Persistence::Permanent, false) => return Ok(Place { schema, persistence: Persistence::Permanent }),
    };
    Err(error!(INVALID_TABLE_DEFINITION, "{problem}").at(name.at))
}

/// Takes a name for a relation. False, after a notice, if it is in use and may be.
pub(super) fn claim_name(cx: &mut Context, schema: Oid, name: &str, if_not_exists: bool) -> Result<bool> {
    let is_free = is_name_free(cx, schema, name)?;
    if !is_free {
        skip_or_fail(cx, if_not_exists, error!(DUPLICATE_TABLE, "relation \"{name}\" already exists"))?;
    }
    Ok(is_free)
}

/// If it is, it stays free until the transaction ends.
pub(super) fn is_name_free(cx: &mut Context, schema: Oid, name: &str) -> Result<bool> {
    if cx.catalog().relation_named(schema, name).is_some() {
        return Ok(false);
    }
    cx.lock_name(schema, name)?;
    Ok(cx.catalog().relation_named(schema, name).is_none())
}

pub(crate) fn new_file(cx: &Context, persistence: Persistence) -> Result<u64> {
    let persistence = match persistence {
        Persistence::Permanent => storage::Persistence::Permanent,
        Persistence::Unlogged => storage::Persistence::Unlogged,
        Persistence::Temporary => storage::Persistence::Temporary,
    };
    Ok(cx.storage().create_file(cx.transaction(), persistence)?.0)
}

/// The old file goes when the transaction commits.
pub(super) fn replace_file(cx: &Context, old: u64, persistence: Persistence) -> Result<u64> {
    cx.storage().drop_file(cx.transaction(), storage::FileId(old))?;
    new_file(cx, persistence)
}
