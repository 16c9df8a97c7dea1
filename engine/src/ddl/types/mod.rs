//! `CREATE`, `ALTER` and `DROP` of types and domains.
//!
//! A type is locked like a relation. Whoever makes something depend on one holds a share of that lock.

mod composite;
mod domain;
mod enumeration;
mod range;
mod usage;

use std::sync::Arc;

use catalog::{Address, Object, Persistence, Relation, TableKind, TypeKind, UserType, oids};
use parser::ast::{self, QualifiedName, TypeAction, TypeBody, TypeChange, TypeName};
use planner::bind;
use storage::LockMode;
use types::{Error, Oid, Result, SqlState, Type, bail, error};

pub(crate) use usage::put_checked;

use super::{drop, lookup, rename, skip_or_fail};
use crate::Context;

pub(super) fn execute(cx: &mut Context, statement: &ast::TypeStatement) -> Result<()> {
    match &statement.action {
        TypeAction::Create { name, body } => create(cx, name, body),
        TypeAction::Alter { name, change } => alter(cx, name, statement.of_domain, change),
        TypeAction::Drop { names, if_exists, cascade } => {
            let mut targets = Vec::new();
            for name in names {
                match resolve(cx, name) {
                    Ok(ty) => targets.push(Address::Object(droppable(cx, ty, name, statement.of_domain)?)),
                    Err(mut error)
                        if matches!(error.state, SqlState::UNDEFINED_OBJECT | SqlState::INVALID_SCHEMA_NAME) =>
                    {
                        error.position = None;
                        skip_or_fail(cx, *if_exists, error)?;
                    }
                    Err(error) => return Err(error),
                }
            }
            drop::drop_all(cx, &targets, *cascade)
        }
    }
}

fn resolve(cx: &mut Context, name: &TypeName) -> Result<Type> {
    cx.with_host(|host| bind::resolve_type(host, name))
}

/// Takes a name for a type, until the transaction ends.
fn claim_name(cx: &mut Context, schema: Oid, name: &str) -> Result<()> {
    cx.lock_name(schema, name)?;
    if cx.catalog().type_named(schema, name).is_some() {
        bail!(DUPLICATE_OBJECT, "type \"{name}\" already exists");
    }
    Ok(())
}

fn create(cx: &mut Context, name: &QualifiedName, body: &TypeBody) -> Result<()> {
    let place = lookup::place_for(cx, name, ast::Persistence::Permanent)?;
    claim_name(cx, place.schema, &name.name)?;
    let oid = cx.new_oid()?;
    let kind = match body {
        TypeBody::Composite(attributes) => return composite::create(cx, oid, place, &name.name, attributes),
        TypeBody::Enum(labels) => TypeKind::Enum(enumeration::define(cx, labels)?),
        TypeBody::Range(options) => TypeKind::Range(range::define(cx, place.schema, &name.name, options)?),
        TypeBody::Domain { base, collation, constraints } => {
            TypeKind::Domain(domain::define(cx, &name.name, base, collation.as_ref(), constraints)?)
        }
    };
    let (schema, temporary) = (place.schema, place.persistence == Persistence::Temporary);
    cx.put(UserType { oid, name: name.name.clone(), schema, owner: cx.user(), temporary, kind })
}

/// The object to drop, unless the type only exists as a part of something else.
fn droppable(cx: &Context, ty: Type, written: &TypeName, of_domain: bool) -> Result<Oid> {
    if of_domain && ty.domain().is_none() {
        bail!(WRONG_OBJECT_TYPE, "\"{written}\" is not a domain");
    }
    let database = cx.catalog();
    let Some(oid) = ty.definer().filter(|&oid| oid >= Oid::FIRST_USER) else {
        bail!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop type {ty} because it is required by the database system");
    };
    let owner = match (ty.element(), database.relation(oid)) {
        _ if ty.domain().is_some() => return Ok(oid),
        (Some(element), _) => format!("type {element}"),
        (_, Some(Relation::Table(table))) if table.kind == TableKind::Composite => return Ok(oid),
        (_, Some(relation)) => format!("{} {}", relation.noun(), relation.name()),
        _ if ty.is_multirange() => format!("type {}", ty.range().unwrap_or(ty)),
        _ => return Ok(oid),
    };
    Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop type {ty} because {owner} requires it")
        .hint(format!("You can drop {owner} instead.")))
}

/// The name may come to mean another type during the wait, so it is looked up until it stays the same.
fn lock_named(cx: &mut Context, name: &QualifiedName) -> Result<Type> {
    let (written, mut locked) = (TypeName { name: name.clone(), modifiers: Vec::new(), is_array: false }, None);
    loop {
        let ty = resolve(cx, &written)?;
        let Some(oid) = ty.definer().filter(|&oid| oid >= Oid::FIRST_USER) else {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied: type {ty} is built in");
        };
        cx.require_owner(oid)?;
        if locked.replace(oid) == Some(oid) {
            return Ok(ty);
        }
        cx.lock_relation(oid, LockMode::AccessExclusive)?;
    }
}

fn alter(cx: &mut Context, name: &QualifiedName, of_domain: bool, change: &TypeChange) -> Result<()> {
    let ty = lock_named(cx, name)?;
    if of_domain && ty.domain().is_none() {
        bail!(WRONG_OBJECT_TYPE, "{ty} is not a domain");
    }
    if let Some(element) = ty.element().filter(|_| ty.domain().is_none()) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot alter array type {ty}")
            .hint(format!("You can alter type {element}, which will alter the array type as well.")));
    }
    let is_of_labels = matches!(change, TypeChange::AddLabel { .. } | TypeChange::RenameLabel { .. });
    if is_of_labels && (!ty.is_enum() || ty.domain().is_some()) {
        bail!(WRONG_OBJECT_TYPE, "{ty} is not an enum");
    }
    match cx.catalog().object(ty.catalog_oid().type_definer()) {
        Some(Object::Type(old)) => alter_defined(cx, ty, old, change),
        Some(Object::Table(table)) if table.kind == TableKind::Composite => {
            let relation = Relation::Table(table.clone());
            match change {
                TypeChange::Attributes(actions) => composite::alter(cx, table.oid, actions),
                TypeChange::Rename(name) => rename::rename_relation(cx, &relation, name),
                TypeChange::SetSchema(schema) => rename::set_schema(cx, &relation, schema),
                TypeChange::SetOwner(role) => rename::set_owner(cx, &relation, lookup::role(cx, role)?),
                _ => Err(Error::internal("a composite has no such change")),
            }
        }
        _ if matches!(change, TypeChange::Attributes(_)) => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a composite type", name.name)
        }
        _ => Err(error!(WRONG_OBJECT_TYPE, "{ty} is a table's row type").hint("Use ALTER TABLE instead.")),
    }
}

fn alter_defined(cx: &mut Context, ty: Type, old: &Arc<UserType>, change: &TypeChange) -> Result<()> {
    let mut new = UserType::clone(old);
    match (change, &mut new.kind) {
        (TypeChange::Rename(name), TypeKind::Range(range)) if ty.is_multirange() => {
            claim_name(cx, old.schema, name)?;
            range.multirange_name.clone_from(name);
        }
        (TypeChange::SetSchema(_) | TypeChange::SetOwner(_), TypeKind::Range(_)) if ty.is_multirange() => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot alter multirange type {ty}")
                .hint(format!("You can alter type {}, which will alter the multirange type as well.", old.ty())));
        }
        (TypeChange::Rename(name), _) => {
            claim_name(cx, old.schema, name)?;
            new.name.clone_from(name);
        }
        (TypeChange::SetSchema(name), _) => new.schema = new_schema(cx, old, name)?,
        (TypeChange::SetOwner(role), _) => new.owner = lookup::role(cx, role)?,
        (TypeChange::Attributes(_), _) => bail!(UNDEFINED_TABLE, "relation \"{}\" does not exist", old.name),
        (_, TypeKind::Enum(labels)) => enumeration::alter(cx, labels, change)?,
        (_, TypeKind::Domain(domain)) => domain::alter(cx, old, domain, change)?,
        (_, TypeKind::Range(_)) => return Err(Error::internal("a range has no such change")),
    }
    cx.put(new)
}

fn new_schema(cx: &mut Context, moved: &Arc<UserType>, name: &str) -> Result<Oid> {
    let schema = lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?;
    if schema.temporary || moved.temporary {
        bail!(FEATURE_NOT_SUPPORTED, "cannot move objects into or out of temporary schemas");
    }
    if matches!(schema.oid, oids::PG_CATALOG | oids::INFORMATION_SCHEMA) {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{name}\" is a system schema");
    }
    for each in Object::Type(moved.clone()).types().filter(|each| each.schema != schema.oid) {
        claim_name(cx, schema.oid, each.name).map_err(|mut error| {
            if error.state == SqlState::DUPLICATE_OBJECT {
                error.message += &format!(" in schema \"{name}\"");
            }
            error
        })?;
    }
    Ok(schema.oid)
}
