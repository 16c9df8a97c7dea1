//! `GRANT` and `REVOKE` on settings.

use catalog::{Acl, Held, ParameterGrants, Privileges, ServerWide, oids};
use parser::ast::PrivilegeChange;
use types::{Oid, Result, SqlState, bail};

use super::{grant, role};
use crate::transaction::warning;
use crate::{Context, Settings};

pub(super) fn execute(cx: &mut Context, change: &PrivilegeChange, names: &[String]) -> Result<()> {
    role::lock_roles(cx)?;
    let (grantees, all, mut wanted) =
        (grant::grantees(cx, &change.grantees)?, ParameterGrants::privileges(), Privileges::NONE);
    for privilege in &change.privileges {
        if !privilege.columns.is_empty() {
            bail!(INVALID_GRANT_OPERATION, "column privileges are only valid for relations");
        }
        wanted =
            wanted | privilege.name.as_ref().map_or(Ok(all), |name| grant::privilege_named(name, all, "parameter"))?;
    }
    for name in names.iter().map(|name| name.to_ascii_lowercase()) {
        if change.grants {
            Settings::check_name(&name)?;
        }
        let (database, user) = (cx.catalog(), cx.user());
        let known = database.roles.server_wide().parameters.iter().find(|each| each.name == name);
        let mut acl = known.map_or_else(ParameterGrants::default_acl, |known| known.acl.clone());
        let (grantor, allowed) = acl.best_grantor(&database, user, oids::SUPERUSER, wanted);
        if database.held_on_parameter(user, &name) == Held::default() {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied for parameter {name}");
        }
        if allowed.is_empty() {
            let verb = if change.grants { "were granted" } else { "could be revoked" };
            cx.notice(warning(SqlState::WARNING, format!("no privileges {verb} for \"{name}\"")));
        }
        grant::edit(&database, &mut acl, oids::SUPERUSER, grantor, &grantees, allowed, change)?;
        let oid = known.map_or_else(|| cx.new_oid(), |known| Ok(known.oid))?;
        store(cx, oid, name, acl)?;
    }
    Ok(())
}

pub(super) fn store(cx: &mut Context, oid: Oid, name: String, acl: Acl) -> Result<()> {
    edit_server_wide(cx, |_, ServerWide { parameters, .. }| {
        parameters.retain(|each| each.oid != oid);
        parameters.extend((acl != ParameterGrants::default_acl()).then_some(ParameterGrants { oid, name, acl }));
        Ok(())
    })
}

pub(super) fn edit_server_wide(
    cx: &mut Context,
    edit: impl FnOnce(&mut Context, &mut ServerWide) -> Result<()>,
) -> Result<()> {
    role::lock_roles(cx)?;
    let mut keeper = role::get(cx, oids::SUPERUSER)?;
    edit(cx, &mut keeper.server_wide)?;
    cx.put(keeper)
}
