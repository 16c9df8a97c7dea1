//! Granting roles to roles.

use catalog::{Link, Membership, dependent_privileges, oids, predefined};
use parser::ast::{MembershipChange, MembershipOptions, RoleName};
use types::{Error, Oid, Result, SqlState, bail};

use super::role::{self, denied};
use crate::Context;
use crate::ddl::lookup;
use crate::transaction::warning;

pub(super) fn execute(cx: &mut Context, change: &MembershipChange) -> Result<()> {
    role::lock_roles(cx)?;
    let grantor = change.grantor.as_ref().map(|name| lookup::role(cx, name)).transpose()?;
    let members = lookup::roles(cx, &change.members)?;
    for name in &change.roles {
        let group = lookup::role(cx, &RoleName::Named(name.clone()))?;
        require_authority(cx, group, change.grants)?;
        match change.grants {
            true => add(cx, group, &members, grantor, change.options)?,
            false => remove(cx, group, &members, grantor, change.options, change.cascade)?,
        }
    }
    Ok(())
}

pub(super) fn require_authority(cx: &Context, group: Oid, grants: bool) -> Result<()> {
    let (database, verb) = (cx.catalog(), if grants { "grant" } else { "revoke" });
    let name = database.roles.name_of(group);
    if grants && group == predefined::DATABASE_OWNER {
        bail!(FEATURE_NOT_SUPPORTED, "role \"{name}\" cannot have explicit members");
    }
    let detail = if database.roles.is_superuser(group) && !cx.is_superuser() {
        format!("Only roles with the SUPERUSER attribute may {verb} roles with the SUPERUSER attribute.")
    } else if !database.is_administrator(cx.user(), group) {
        format!("Only roles with the ADMIN option on role \"{name}\" may {verb} this role.")
    } else {
        return Ok(());
    };
    Err(denied(&format!("{verb} role \"{name}\""), detail))
}

/// What a superuser grants stands in the name of the first superuser, and so depends on no other grant.
fn grantor(cx: &Context, group: Oid, named: Option<Oid>, grants: bool) -> Result<Oid> {
    let database = cx.catalog();
    let Some(grantor) = named else {
        let best = if cx.is_superuser() {
            Some(oids::SUPERUSER)
        } else {
            database.administrator(cx.user(), group, Link::Inherit)
        };
        let action = || format!("grant role \"{}\"", database.roles.name_of(group));
        return best.ok_or_else(|| {
            denied(&action(), "The ADMIN option is held by a role whose privileges are not inherited.")
        });
    };
    let name = database.roles.name_of(grantor);
    let action = match grants {
        true => format!("grant privileges as role \"{name}\""),
        false => format!("revoke privileges granted by role \"{name}\""),
    };
    if !cx.has_privileges_of(grantor) {
        return Err(denied(&action, format!("Only roles with privileges of role \"{name}\" may do this.")));
    }
    if grants && grantor != oids::SUPERUSER && database.administrator(grantor, group, Link::Inherit) != Some(grantor) {
        let group = database.roles.name_of(group);
        return Err(denied(&action, format!("The grantor must have the ADMIN option on role \"{group}\".")));
    }
    Ok(grantor)
}

fn is_administrator(all: &[Membership], role: Oid) -> bool {
    role == oids::SUPERUSER || all.iter().any(|each| each.admin && each.member == role)
}

/// Takes away what was granted by those who no longer may. True if there was any.
fn remove_abandoned(all: &mut Vec<Membership>) -> bool {
    let before = all.len();
    while let Some(place) = all.iter().position(|each| !is_administrator(all, each.grantor)) {
        all.remove(place);
    }
    all.len() != before
}

fn apply(membership: &mut Membership, options: MembershipOptions) {
    membership.admin = options.admin.unwrap_or(membership.admin);
    membership.inherit = options.inherit.unwrap_or(membership.inherit);
    membership.set = options.set.unwrap_or(membership.set);
}

pub(super) fn add(
    cx: &mut Context,
    group: Oid,
    members: &[Oid],
    named: Option<Oid>,
    options: MembershipOptions,
) -> Result<()> {
    let (database, grantor) = (cx.catalog(), grantor(cx, group, named, true)?);
    for &member in members {
        let [group_name, name] = [group, member].map(|role| database.roles.name_of(role));
        if member == predefined::DATABASE_OWNER {
            bail!(FEATURE_NOT_SUPPORTED, "role \"{name}\" cannot be a member of any role");
        }
        if database.roles_reached(group, Link::Any).contains(&member) {
            bail!(INVALID_GRANT_OPERATION, "role \"{group_name}\" is a member of role \"{name}\"");
        }
    }
    if options.admin == Some(true) && grantor != oids::SUPERUSER {
        let mut others = role::get(cx, group)?.members;
        others.retain(|each| !members.contains(&each.member));
        remove_abandoned(&mut others);
        if members.contains(&oids::SUPERUSER) || !is_administrator(&others, grantor) {
            bail!(INVALID_GRANT_OPERATION, "ADMIN option cannot be granted back to your own grantor");
        }
    }
    record(cx, group, members, grantor, options)
}

/// Checks nothing.
pub(super) fn record(
    cx: &mut Context,
    group: Oid,
    members: &[Oid],
    grantor: Oid,
    options: MembershipOptions,
) -> Result<()> {
    let mut group = role::get(cx, group)?;
    for &member in members {
        let holder = role::get(cx, member)?;
        let Some(known) = group.members.iter_mut().find(|each| (each.member, each.grantor) == (member, grantor)) else {
            let mut new =
                Membership { oid: cx.new_oid()?, member, grantor, admin: false, inherit: holder.inherit, set: true };
            apply(&mut new, options);
            group.members.push(new);
            continue;
        };
        let before = *known;
        apply(known, options);
        if before == *known {
            let (name, group, grantor) = (holder.name, &group.name, cx.catalog().roles.name_of(grantor));
            cx.notice(Error::notice(format!(
                "role \"{name}\" has already been granted membership in role \"{group}\" by role \"{grantor}\""
            )));
        }
    }
    cx.put(group)
}

/// With options, only they are taken away.
pub(super) fn remove(
    cx: &mut Context,
    group: Oid,
    members: &[Oid],
    named: Option<Oid>,
    options: MembershipOptions,
    cascade: bool,
) -> Result<()> {
    let (grantor, mut group) = (grantor(cx, group, named, false)?, role::get(cx, group)?);
    for &member in members {
        match group.members.iter().position(|each| (each.member, each.grantor) == (member, grantor)) {
            Some(place) if options == MembershipOptions::default() => _ = group.members.remove(place),
            Some(place) => apply(&mut group.members[place], options),
            None => {
                let [name, group, grantor] = [member, group.oid, grantor].map(|role| cx.catalog().roles.name_of(role));
                let message = format!(
                    "role \"{name}\" has not been granted membership in role \"{group}\" by role \"{grantor}\""
                );
                cx.notice(warning(SqlState::WARNING, message));
            }
        }
    }
    if remove_abandoned(&mut group.members) && !cascade {
        return Err(dependent_privileges());
    }
    cx.put(group)
}

/// Takes away the memberships that a role has granted.
pub(super) fn remove_granted_by(cx: &mut Context, grantor: Oid) -> Result<()> {
    let database = cx.catalog();
    for group in database.roles.all().filter(|group| group.members.iter().any(|each| each.grantor == grantor)) {
        let mut group = role::get(cx, group.oid)?;
        group.members.retain(|each| each.grantor != grantor);
        remove_abandoned(&mut group.members);
        cx.put(group)?;
    }
    Ok(())
}
