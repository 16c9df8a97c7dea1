//! Schemas and extensions.

use catalog::{Extension, Schema};
use parser::ast::{self, Definition, QualifiedName};
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{lookup, skip_or_fail};
use crate::Context;
use crate::system::available_extensions;

/// The names of schemas, and those of extensions, are locked as if these were their schemas.
const SCHEMA_NAMES: Oid = Oid(2615);
const EXTENSION_NAMES: Oid = Oid(3079);

/// False, after a notice, if the name is in use and may be.
fn claim_name(cx: &mut Context, name: &str, if_not_exists: bool) -> Result<bool> {
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "unacceptable schema name \"{name}\"")
            .detail("The prefix \"pg_\" is reserved for system schemas."));
    }
    cx.lock_name(SCHEMA_NAMES, name)?;
    let is_free = cx.catalog().schema_named(name).is_none();
    if !is_free {
        skip_or_fail(cx, if_not_exists, error!(DUPLICATE_SCHEMA, "schema \"{name}\" already exists"))?;
    }
    Ok(is_free)
}

pub(super) fn create_schema(cx: &mut Context, create: &ast::CreateSchema) -> Result<()> {
    let owner = create.owner.as_ref().map_or(Ok(cx.user()), |role| lookup::role(cx, role))?;
    let owner_name = || cx.cluster_catalog().role(owner).map(|role| role.name.clone());
    let name = create.name.clone().or_else(owner_name).unwrap_or_default();
    if !claim_name(cx, &name, create.if_not_exists)? {
        return Ok(());
    }
    let oid = cx.new_oid()?;
    cx.put(Schema { oid, name: name.clone(), owner, temporary: false })?;
    let mut elements = create.elements.clone();
    elements.sort_by_key(|element| match element {
        Definition::CreateSequence(_) => 0,
        Definition::CreateTable(_) | Definition::CreateTableAs(_) => 1,
        Definition::CreateView(_) => 2,
        _ => 3,
    });
    for element in elements.iter_mut().filter_map(placed_name) {
        if let Some(other) = element.schema.replace(name.clone()).filter(|other| *other != name) {
            bail!(
                INVALID_SCHEMA_DEFINITION,
                "CREATE specifies a schema ({other}) different from the one being created ({name})"
            );
        }
    }
    let create = |cx: &mut Context| elements.iter().try_for_each(|element| super::execute(cx, element).map(drop));
    cx.with_first_schema(&name, |cx| cx.as_role(owner, catalog::Standing::Definer, create))
}

/// The name that says which schema a new object goes in.
fn placed_name(definition: &mut Definition) -> Option<&mut QualifiedName> {
    Some(match definition {
        Definition::CreateSequence(create) => &mut create.name,
        Definition::CreateTable(create) => &mut create.table.name,
        Definition::CreateTableAs(create) => &mut create.table.name,
        Definition::CreateView(create) => &mut create.name,
        Definition::CreateIndex(create) => &mut create.table,
        Definition::Trigger(ast::TriggerDefinition::Create(create)) => &mut create.relation,
        _ => return None,
    })
}

pub(super) fn rename(cx: &mut Context, name: &str, new_name: &str) -> Result<()> {
    let schema = lookup::lock_schema(cx, Some(name), LockMode::AccessExclusive)?;
    if schema.temporary || cx.cluster_catalog().is_built_in(schema.oid) {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{name}\" is a system schema");
    }
    claim_name(cx, new_name, false)?;
    cx.put(Schema { name: new_name.into(), ..Schema::clone(&schema) })
}

pub(super) fn set_owner(cx: &mut Context, name: &str, owner: &ast::RoleName) -> Result<()> {
    let (schema, owner) = (lookup::lock_schema(cx, Some(name), LockMode::AccessExclusive)?, lookup::role(cx, owner)?);
    if owner != schema.owner && cx.cluster_catalog().is_built_in(schema.oid) {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{name}\" is a system schema");
    }
    if owner == schema.owner { Ok(()) } else { cx.put(Schema { owner, ..Schema::clone(&schema) }) }
}

pub(super) fn create_extension(cx: &mut Context, create: &ast::CreateExtension) -> Result<()> {
    let name = &create.name;
    let Some(available) = available_extensions().find(|extension| extension.name == name) else {
        let names: Vec<_> = available_extensions().map(|extension| extension.name).collect();
        let error = error!(FEATURE_NOT_SUPPORTED, "extension \"{name}\" is not available");
        return Err(error.hint(format!("The available extensions are {}.", names.join(", "))));
    };
    cx.lock_name(EXTENSION_NAMES, name)?;
    if cx.catalog().extension_named(name).is_some() {
        return skip_or_fail(cx, create.if_not_exists, error!(DUPLICATE_OBJECT, "extension \"{name}\" already exists"));
    }
    if let Some(version) = create.version.as_ref().filter(|version| *version != available.version) {
        bail!(
            INVALID_PARAMETER_VALUE,
            "extension \"{name}\" has no installation script nor update path for version \"{version}\""
        );
    }
    let schema = lookup::lock_schema(cx, create.schema.as_deref(), LockMode::AccessShare)?;
    if schema.temporary {
        bail!(FEATURE_NOT_SUPPORTED, "cannot create an extension in a temporary schema");
    }
    let (oid, owner) = (cx.new_oid()?, cx.user());
    cx.put(Extension { oid, name: name.clone(), schema: schema.oid, owner, version: available.version.into() })?;
    super::comment::set(cx, catalog::Address::Object(oid), Some(available.comment))
}
