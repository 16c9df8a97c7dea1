//! What a role needs to create, move, hand over or drop an object, whichever statement does it.
//!
//! Changes to relations are checked where their names are looked up instead: many roles may cause one, as with
//! `TRUNCATE`, and the check must come before any of the table's rows is read.

use std::sync::Arc;

use catalog::{Address, Callee, CastMethod, Database, DependencyKind, Link, Object, Privileges, oids};
use types::{Oid, Result, bail};

use super::{defaults, grant, role};
use crate::Context;

/// Whoever may create in a database may add these to it.
const TRUSTED_EXTENSIONS: &str = "btree_gin btree_gist citext cube fuzzystrmatch hstore intarray ltree pg_trgm pgcrypto \
    plpgsql tablefunc unaccent uuid-ossp";

pub(crate) fn put_guarded(cx: &mut Context, object: Object) -> Result<()> {
    let database = cx.catalog();
    let old = match &object {
        Object::Database(info) => cx.cluster_catalog().database(info.oid).map(|old| Object::Database(old.info.clone())),
        _ => database.object(object.oid()).cloned(),
    };
    let (oid, schema, owner) = (object.oid(), object.namespace(), object.owner());
    let old_owner = old.as_ref().and_then(Object::owner);
    if !cx.is_superuser() {
        check_change(cx, old.as_ref(), &object)?;
        check_uses(&database, cx.user(), old.as_ref(), &object)?;
    }
    let Some(owner) = owner.filter(|_| owner != old_owner) else { return crate::ddl::put_checked(cx, object) };
    role::keep(cx, owner)?;
    let Some(old_owner) = old_owner else {
        crate::ddl::put_checked(cx, object)?;
        return defaults::apply(cx, oid, schema);
    };

    if let Object::Database(mut info) = object {
        Arc::make_mut(&mut info).acl = info.acl.as_ref().map(|acl| acl.with_owner(old_owner, owner));
        return crate::ddl::put_checked(cx, Object::Database(info));
    }
    if let Some(whole) = database.securable(oid).map(|subject| grant::lock(cx, subject)).transpose()? {
        let (database, columns) = (cx.catalog(), object.as_relation().map_or(0, |relation| relation.columns().len()));
        for subject in (0..columns).map(|position| database.column_securable(&whole, position)).chain([whole.clone()]) {
            subject.acl.iter().try_for_each(|acl| grant::store(cx, &subject, acl.with_owner(old_owner, owner)))?;
        }
    }
    crate::ddl::put_checked(cx, object)
}

fn check_change(cx: &Context, old: Option<&Object>, new: &Object) -> Result<()> {
    let (database, user) = (cx.catalog(), cx.user());
    let in_database = |privilege| database.require(user, &database.info.securable(), privilege);
    match new {
        Object::Schema(schema) if schema.temporary && old.is_none() => {
            let name = &database.info.name;
            return in_database(Privileges::TEMPORARY).or_else(|_| {
                bail!(INSUFFICIENT_PRIVILEGE, "permission denied to create temporary tables in database \"{name}\"")
            });
        }
        Object::Extension(extension) if old.is_none() => {
            let is_trusted = TRUSTED_EXTENSIONS.split(' ').any(|name| name == extension.name);
            if !is_trusted || in_database(Privileges::CREATE).is_err() {
                bail!(INSUFFICIENT_PRIVILEGE, "permission denied to create extension \"{}\"", extension.name);
            }
        }
        Object::HashClass(_) => return cx.require_superuser("create an operator class"),
        Object::Cast(cast) => {
            require_droppable(cx, new)?;
            return if matches!(cast.method, CastMethod::Binary) {
                cx.require_superuser("create a cast WITHOUT FUNCTION")
            } else {
                Ok(())
            };
        }
        Object::Routine(routine)
            if routine.leakproof && !matches!(old, Some(Object::Routine(old)) if old.leakproof) =>
        {
            bail!(INSUFFICIENT_PRIVILEGE, "only superuser can define a leakproof function")
        }
        _ => {}
    }
    let Some(owner) = new.owner() else { return Ok(()) };
    let old_owner = old.and_then(Object::owner).unwrap_or(user);
    let is_placed = old.is_none_or(|old| (old.name(), old.namespace()) != (new.name(), new.namespace()));
    if let Some(old) = old.filter(|old| old.as_relation().is_none() || old.noun() == "type" || owner != old_owner) {
        database.require_owner(user, old)?;
    }
    // A column's new sequence belongs to the table's owner, whoever adds the column.
    let follows_table = old.is_none() && matches!(new, Object::Sequence(sequence) if sequence.owned_by.is_some());
    if owner != old_owner && !follows_table && !database.reaches(user, owner, Link::Set) {
        bail!(INSUFFICIENT_PRIVILEGE, "must be able to SET ROLE \"{}\"", database.roles.name_of(owner));
    }
    match (new, new.namespace()) {
        _ if !is_placed && owner == old_owner => Ok(()),
        (Object::Database(_), _) if !database.roles.has(user, |role| role.create_database) => {
            let action = if is_placed { "rename" } else { "change owner of" };
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied to {action} database")
        }
        (Object::Schema(_), _) => in_database(Privileges::CREATE),
        (_, Some(schema)) => database.require_on(if is_placed { user } else { owner }, schema, Privileges::CREATE),
        (_, None) => Ok(()),
    }
}

/// The types that the object newly uses, and the functions that it will call for others.
fn check_uses(database: &Database, user: Oid, old: Option<&Object>, new: &Object) -> Result<()> {
    // The dependencies leave out built-in functions, and an operator's result.
    let callees = match new {
        _ if old.is_some() => Vec::new(),
        Object::Operator(operator) => {
            let result = database.type_securable(operator.returns);
            result.iter().try_for_each(|result| database.require(user, result, Privileges::USAGE))?;
            vec![operator.function]
        }
        Object::Cast(cast) if let CastMethod::Function(callee) = cast.method => vec![callee],
        Object::Routine(routine) if let Some(aggregate) = routine.aggregate() => {
            aggregate.plain.finish.into_iter().chain([aggregate.plain.transition]).collect()
        }
        _ => Vec::new(),
    };
    for callee in callees {
        if let Callee::BuiltIn(function) = callee {
            database.require_execute(user, function)?;
        }
    }
    let known = old.map(Object::dependencies).unwrap_or_default();
    let calls_for_others = new.as_relation().is_none() && !matches!(new.noun(), "function" | "procedure" | "type");
    for dependency in new.dependencies().into_iter().filter(|each| known.binary_search(each).is_err()) {
        let (Address::Object(oid), DependencyKind::Normal) = (dependency.on, dependency.kind) else { continue };
        match database.object(oid) {
            Some(Object::Routine(_)) if calls_for_others => database.require_on(user, oid, Privileges::EXECUTE)?,
            Some(used) if used.noun() == "type" => database.require_on(user, oid, Privileges::USAGE)?,
            _ => {}
        }
    }
    Ok(())
}

/// A schema's owner may drop what is in it.
pub(crate) fn require_droppable(cx: &Context, object: &Object) -> Result<()> {
    let (database, user) = (cx.catalog(), cx.user());
    if let Object::Cast(cast) = object {
        let owner = |ty| database.type_securable(ty).map_or(oids::SUPERUSER, |subject| subject.owner);
        if !cx.has_privileges_of(owner(cast.source)) && !cx.has_privileges_of(owner(cast.target)) {
            let [source, target] =
                [cast.source, cast.target].map(|ty| crate::type_catalog::type_name(&database, &cx.search_path(), ty));
            bail!(INSUFFICIENT_PRIVILEGE, "must be owner of type {source} or type {target}");
        }
        return Ok(());
    }
    let schema = object.namespace().and_then(|schema| database.object(schema));
    if schema.is_some_and(|schema| database.owns(user, schema)) { Ok(()) } else { database.require_owner(user, object) }
}
