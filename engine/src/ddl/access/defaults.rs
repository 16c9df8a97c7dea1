//! Default privileges.

use catalog::{Acl, AclKind, DefaultGrants, Privileges};
use parser::ast::{DefaultKind, PrivilegeChange, RoleName};
use storage::LockMode;
use types::{Oid, Result, bail};

use super::{grant, role};
use crate::Context;
use crate::ddl::lookup;

/// Stands for the schema in the locks on each role's defaults.
const DEFAULTS: Oid = Oid(826);

pub(super) fn alter(
    cx: &mut Context,
    roles: &[RoleName],
    schemas: &[String],
    change: &PrivilegeChange,
    kind: DefaultKind,
) -> Result<()> {
    let (kind, noun) = match kind {
        DefaultKind::Tables => (AclKind::Table, "relation"),
        DefaultKind::Sequences => (AclKind::Sequence, "sequence"),
        DefaultKind::Routines(noun) => (AclKind::Routine, grant::routine_noun(noun)),
        DefaultKind::Types => (AclKind::Type, "type"),
        DefaultKind::Schemas if !schemas.is_empty() => {
            bail!(INVALID_GRANT_OPERATION, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
        }
        DefaultKind::Schemas => (AclKind::Schema, "schema"),
    };
    let (grantees, mut wanted) = (grant::grantees(cx, &change.grantees)?, Privileges::NONE);
    for privilege in &change.privileges {
        if !privilege.columns.is_empty() {
            bail!(INVALID_GRANT_OPERATION, "default privileges cannot be set for columns");
        }
        let all = kind.privileges();
        wanted = wanted | privilege.name.as_ref().map_or(Ok(all), |name| grant::privilege_named(name, all, noun))?;
    }
    let schemas = schemas.iter().map(|name| Ok(Some(lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?.oid)));
    let schemas = Some(schemas.collect::<Result<Vec<_>>>()?).filter(|named| !named.is_empty()).unwrap_or(vec![None]);

    for owner in if roles.is_empty() { vec![cx.user()] } else { lookup::roles(cx, roles)? } {
        if !cx.has_privileges_of(owner) {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied to change default privileges");
        }
        role::keep(cx, owner)?;
        cx.lock_name(DEFAULTS, &owner.to_string())?;
        for &schema in &schemas {
            let database = cx.catalog();
            let old = database.default_grants(owner, schema, kind);
            let usual = if schema.is_some() { Acl::default() } else { kind.default_acl(owner) };
            let mut acl = old.map_or_else(|| usual.clone(), |old| old.acl.clone());
            grant::edit(&database, &mut acl, owner, owner, &grantees, wanted, change)?;
            acl.0.sort_by_key(|item| item.grantee);
            if acl == usual {
                old.into_iter().try_for_each(|old| cx.remove(old.oid))?;
            } else {
                let oid = old.map_or_else(|| cx.new_oid(), |old| Ok(old.oid))?;
                cx.put(DefaultGrants { oid, name: format!("{noun}s"), role: owner, schema, kind, acl })?;
            }
        }
    }
    Ok(())
}

/// Gives a new object what its owner has asked for.
pub(super) fn apply(cx: &mut Context, oid: Oid, schema: Option<Oid>) -> Result<()> {
    let database = cx.catalog();
    let Some(subject) = database.all_default_grants().next().and_then(|_| database.securable(oid)) else {
        return Ok(());
    };
    let (usual, find) =
        (subject.effective_acl(), |schema| database.default_grants(subject.owner, schema, subject.kind));
    let mut acl = find(None).map_or_else(|| usual.clone(), |general| general.acl.clone());
    schema.and_then(|schema| find(Some(schema))).iter().flat_map(|own| &own.acl.0).for_each(|item| acl.add(*item));
    acl.0.sort_by_key(|item| item.grantee);
    if acl == usual {
        return Ok(());
    }
    acl.0.iter().try_for_each(|item| role::keep(cx, item.grantee))?;
    grant::store(cx, &subject, acl)
}
