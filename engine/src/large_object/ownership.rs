//! Creating and removing large objects, and who may do what with them.

use catalog::{AclKind, Address, Database, Link, Securable};
use types::named::OID;
use types::{Oid, Result, bail, error};

use super::tables::{self, oids_in, run};
use crate::{Context, ddl};

pub(crate) fn securable_of(database: &Database, oid: Oid, owner: Oid) -> Securable {
    let key = format!("large object {oid}");
    let stored = database.function_grants(&key);
    Securable {
        kind: AclKind::LargeObject,
        on: stored.map_or(Address::Object(Oid::INVALID), |grants| grants.on),
        owner,
        noun: "large object",
        name: oid.to_string(),
        acl: stored.map(|grants| grants.acl.clone()),
        key,
    }
}

/// With `lock`, others who would change the object wait for this transaction.
pub(super) fn find(cx: &mut Context, oid: Oid, lock: bool) -> Result<Option<Securable>> {
    const FIND: &str = "SELECT lomowner FROM pg_catalog.pg_largeobject_owner WHERE oid = $1 FOR UPDATE";
    if !tables::exist(cx) {
        return Ok(None);
    }
    let found = run(cx, if lock { FIND } else { FIND.trim_end_matches("FOR UPDATE") }, &[(OID, oid.into())], None)?;
    Ok(found.iter().flat_map(|rows| oids_in(rows, 0)).next().map(|owner| securable_of(&cx.catalog(), oid, owner)))
}

pub(crate) fn securable(cx: &mut Context, oid: Oid, lock: bool) -> Result<Securable> {
    find(cx, oid, lock)?.ok_or_else(|| error!(UNDEFINED_OBJECT, "large object {oid} does not exist"))
}

/// Locked.
fn owned(cx: &mut Context, oid: Oid) -> Result<Securable> {
    let subject = securable(cx, oid, true)?;
    if !cx.has_privileges_of(subject.owner) {
        bail!(INSUFFICIENT_PRIVILEGE, "must be owner of large object {oid}");
    }
    Ok(subject)
}

/// [`Oid::INVALID`] asks for any OID that is free.
pub(super) fn create(cx: &mut Context, wanted: Oid) -> Result<Oid> {
    let (sql, owner) =
        ("INSERT INTO pg_catalog.pg_largeobject_owner VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING oid", cx.user());
    tables::create(cx)?;
    ddl::keep_role(cx, owner)?;
    loop {
        let oid = if wanted == Oid::INVALID { cx.new_oid()? } else { wanted };
        if run(cx, sql, &[(OID, oid.into()), (OID, owner.into())], None)?.iter().any(|rows| rows.len > 0) {
            return Ok(oid);
        }
        if oid == wanted {
            bail!(UNIQUE_VIOLATION, "large object {oid} already exists");
        }
    }
}

pub(super) fn unlink(cx: &mut Context, oid: Oid) -> Result<()> {
    let subject = owned(cx, oid)?;
    for sql in [
        "DELETE FROM pg_catalog.pg_largeobject WHERE loid = $1",
        "DELETE FROM pg_catalog.pg_largeobject_owner WHERE oid = $1",
    ] {
        run(cx, sql, &[(OID, oid.into())], None)?;
    }
    if subject.acl.is_some() { cx.remove(subject.on.object()) } else { Ok(()) }
}

pub(crate) fn change_owner(cx: &mut Context, oid: Oid, owner: Oid) -> Result<()> {
    let (subject, database) = (owned(cx, oid)?, cx.catalog());
    if owner != subject.owner && !database.reaches(cx.user(), owner, Link::Set) {
        bail!(INSUFFICIENT_PRIVILEGE, "must be able to SET ROLE \"{}\"", database.roles.name_of(owner));
    }
    ddl::keep_role(cx, owner)?;
    let sql = "UPDATE pg_catalog.pg_largeobject_owner SET lomowner = $2 WHERE oid = $1";
    run(cx, sql, &[(OID, oid.into()), (OID, owner.into())], None)?;
    subject.acl.iter().try_for_each(|acl| ddl::store_grants(cx, &subject, acl.with_owner(subject.owner, owner)))
}

fn owned_by(cx: &mut Context, roles: &[Oid]) -> Result<Vec<Oid>> {
    let all = tables::owners(cx.storage(), &cx.catalog(), &cx.transaction().snapshot(), None)?;
    Ok(all.into_iter().filter(|(_, owner)| roles.contains(owner)).map(|(oid, _)| oid).collect())
}

pub(crate) fn drop_owned(cx: &mut Context, roles: &[Oid]) -> Result<()> {
    owned_by(cx, roles)?.into_iter().try_for_each(|oid| unlink(cx, oid))
}

pub(crate) fn reassign_owned(cx: &mut Context, roles: &[Oid], owner: Oid) -> Result<()> {
    owned_by(cx, roles)?.into_iter().try_for_each(|oid| change_owner(cx, oid, owner))
}
