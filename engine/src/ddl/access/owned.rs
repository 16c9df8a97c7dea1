//! What depends on a role: `DROP OWNED`, `REASSIGN OWNED`, and why a role cannot be dropped.

use catalog::oids;
use catalog::{Acl, Address, Catalog, Database, DatabaseInfo, DefaultGrants, Grants, Object, ObjectKey, Policy, Role};
use parser::ast::RoleName;
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{grant, membership, parameter, role};
use crate::ddl::{dependents, drop, lookup};
use crate::{Context, large_object};

/// A row of `pg_shdepend`.
pub(crate) struct RoleUse {
    /// [`Oid::INVALID`] for a database itself, a membership and a parameter.
    pub database: Oid,
    pub object: Address,
    pub role: Oid,
    /// `o` for an owner, `a` for a mention in a list of privileges, and `r` for one in a policy.
    pub kind: char,
}

/// Of the roles that can be dropped.
pub(crate) fn role_uses(catalog: &Catalog) -> Vec<RoleUse> {
    let mut uses = Vec::new();
    let mut add = |database: Oid, object: Address, owner: Option<Oid>, kind: char, mut others: Vec<Oid>| {
        others.sort_unstable();
        others.dedup();
        let others = others.into_iter().filter(|role| Some(*role) != owner).map(|role| (role, kind));
        let all = owner.filter(|_| kind == 'o').map(|role| (role, kind)).into_iter().chain(others);
        uses.extend(all.filter(|(role, _)| *role >= Oid::FIRST_USER).map(|(role, kind)| RoleUse {
            database,
            object,
            role,
            kind,
        }));
    };
    let listed = |acl: &Acl| acl.0.iter().flat_map(|item| [item.grantee, item.grantor]).collect::<Vec<_>>();
    for membership in catalog.roles().flat_map(|role| &role.members) {
        add(Oid::INVALID, Address::Object(membership.oid), None, 'a', vec![membership.grantor]);
    }
    for parameter in catalog.roles().flat_map(|role| &role.server_wide.parameters) {
        add(Oid::INVALID, Address::Object(parameter.oid), None, 'a', listed(&parameter.acl));
    }
    for database in catalog.databases() {
        let (oid, info) = (database.oid(), &database.info);
        add(Oid::INVALID, Address::Object(oid), Some(info.owner), 'o', Vec::new());
        add(
            Oid::INVALID,
            Address::Object(oid),
            Some(info.owner),
            'a',
            info.acl.as_ref().map(listed).unwrap_or_default(),
        );
        for object in database.objects() {
            let this = Address::Object(object.oid());
            match object {
                Object::Grants(grants) => add(
                    oid,
                    grants.on,
                    database.object(grants.on.object()).and_then(Object::owner),
                    'a',
                    listed(&grants.acl),
                ),
                Object::DefaultGrants(defaults) => {
                    add(oid, this, Some(defaults.role), 'o', Vec::new());
                    add(oid, this, Some(defaults.role), 'a', listed(&defaults.acl));
                }
                Object::Policy(policy) => add(oid, this, None, 'r', policy.roles.clone()),
                _ => add(oid, this, object.owner(), 'o', Vec::new()),
            }
        }
    }
    uses
}

pub(super) fn require_unused(cx: &Context, role: &Role) -> Result<()> {
    let (catalog, here) = (cx.cluster_catalog(), cx.catalog());
    let line = |each: RoleUse| {
        let relation = match each.kind {
            'o' => "owner of",
            'a' => "privileges for",
            _ => "target of",
        };
        match (catalog.database(each.database), catalog.database(each.object.object())) {
            (Some(other), _) if other.oid() != here.oid() => format!("objects in database {}", other.info.name),
            (Some(_), _) => format!("{relation} {}", dependents::describe(&here, &cx.search_path(), each.object)),
            (None, Some(database)) => format!("{relation} database {}", database.info.name),
            (None, None) => {
                match here.roles.server_wide().parameters.iter().find(|it| it.oid == each.object.object()) {
                    Some(parameter) => format!("{relation} parameter {}", parameter.name),
                    None => format!("{relation} a membership that it granted"),
                }
            }
        }
    };
    let mut lines: Vec<_> = role_uses(&catalog).into_iter().filter(|each| each.role == role.oid).map(line).collect();
    for database in catalog.databases() {
        let large = large_object::owners(cx.storage(), database, &cx.transaction().snapshot(), None)?;
        lines.extend(large.into_iter().filter(|(_, owner)| *owner == role.oid).map(|(oid, _)| {
            match database.oid() == here.oid() {
                true => format!("owner of large object {oid}"),
                false => format!("objects in database {}", database.info.name),
            }
        }));
    }
    lines.dedup();
    lines.truncate(100);
    if lines.is_empty() {
        return Ok(());
    }
    Err(error!(
        DEPENDENT_OBJECTS_STILL_EXIST,
        "role \"{}\" cannot be dropped because some objects depend on it", role.name
    )
    .detail(lines.join("\n")))
}

fn controlled(cx: &Context, name: &RoleName, verb: &str) -> Result<Oid> {
    let role = lookup::role(cx, name)?;
    if !cx.has_privileges_of(role) {
        let detail =
            format!("Only roles with privileges of role \"{}\" may do this.", cx.catalog().roles.name_of(role));
        return Err(role::denied(&format!("{verb} objects"), detail));
    }
    Ok(role)
}

fn former_owners(cx: &Context, names: &[RoleName], verb: &str, action: &str) -> Result<Vec<Oid>> {
    let roles: Vec<_> = names.iter().map(|name| controlled(cx, name, verb)).collect::<Result<_>>()?;
    if let Some(&role) = roles.iter().find(|role| **role < Oid::FIRST_USER) {
        let name = cx.catalog().roles.name_of(role);
        bail!(
            DEPENDENT_OBJECTS_STILL_EXIST,
            "cannot {action} objects owned by role {name} because they are required by the database system"
        );
    }
    Ok(roles)
}

/// Revokes all that the role holds, and with it what the role passed on.
fn without(database: &Database, acl: &Acl, owner: Oid, role: Oid) -> Result<Acl> {
    let mut rest = acl.clone();
    for item in acl.0.iter().filter(|item| role != owner && (item.grantee == role || item.grantor == role)) {
        rest.revoke(database, owner, *item, true)?;
    }
    Ok(rest)
}

pub(super) fn drop_owned(cx: &mut Context, names: &[RoleName], cascade: bool) -> Result<()> {
    let roles = former_owners(cx, names, "drop", "drop")?;
    role::lock_roles(cx)?;
    large_object::drop_owned(cx, &roles)?;
    for &role in &roles {
        membership::remove_granted_by(cx, role)?;
        let catalog = cx.cluster_catalog();
        for info in
            catalog.databases().map(|it| &it.info).filter(|it| it.acl.as_ref().is_some_and(|acl| acl.mentions(role)))
        {
            let subject = grant::lock(cx, info.securable())?;
            let acl = without(&cx.catalog(), &subject.effective_acl(), subject.owner, role)?;
            grant::store(cx, &subject, acl)?;
        }
        let database = cx.catalog();
        for each in database.roles.server_wide().parameters.iter().filter(|each| each.acl.mentions(role)) {
            parameter::store(cx, each.oid, each.name.clone(), without(&database, &each.acl, oids::SUPERUSER, role)?)?;
        }
        database.objects().try_for_each(|object| forget_role(cx, object, role))?;
    }
    let database = cx.catalog();
    let is_owned = |object: &&Object| object.owner().is_some_and(|owner| roles.contains(&owner));
    let follows_table = |object: &&Object| matches!(object, Object::Sequence(sequence) if sequence.owned_by.is_some());
    let owned = database.objects().filter(is_owned).filter(|object| !follows_table(object));
    drop::drop_all(cx, &owned.map(|object| Address::Object(object.oid())).collect::<Vec<_>>(), cascade)
}

/// Takes the role out of a list of privileges, or out of a policy.
fn forget_role(cx: &mut Context, object: &Object, role: Oid) -> Result<()> {
    let database = cx.catalog();
    match object {
        Object::Grants(grants) if grants.acl.mentions(role) => {
            let owner = database.object(grants.on.object()).and_then(Object::owner).unwrap_or(oids::SUPERUSER);
            database.securable(grants.on.object()).map(|subject| grant::lock(cx, subject)).transpose()?;
            let Some(grants) = cx.catalog().grants(grants.oid).cloned() else { return Ok(()) };
            match without(&database, &grants.acl, owner, role)? {
                acl if acl.0.is_empty() && matches!(grants.on, Address::Column { .. }) => cx.remove(grants.oid),
                acl => cx.put(Grants { acl, ..Grants::clone(&grants) }),
            }
        }
        Object::DefaultGrants(defaults) if defaults.role == role => cx.remove(defaults.oid),
        Object::DefaultGrants(defaults) if defaults.acl.mentions(role) => {
            let acl = without(&database, &defaults.acl, defaults.role, role)?;
            if acl.0.is_empty() && defaults.schema.is_some() || acl == defaults.kind.default_acl(defaults.role) {
                return cx.remove(defaults.oid);
            }
            cx.put(DefaultGrants { acl, ..DefaultGrants::clone(defaults) })
        }
        Object::Policy(policy) if policy.roles.contains(&role) => {
            cx.lock_relation(policy.table, LockMode::AccessExclusive)?;
            let roles: Vec<_> = policy.roles.iter().copied().filter(|each| *each != role).collect();
            let rest = (!roles.is_empty()).then(|| Policy { roles, ..Policy::clone(policy) }.into());
            cx.change(ObjectKey { database: database.oid(), oid: policy.oid }, rest)
        }
        _ => Ok(()),
    }
}

pub(super) fn reassign(cx: &mut Context, names: &[RoleName], to: &RoleName) -> Result<()> {
    let roles = former_owners(cx, names, "reassign", "reassign ownership of")?;
    let owner = controlled(cx, to, "reassign")?;
    large_object::reassign_owned(cx, &roles, owner)?;
    let (catalog, database) = (cx.cluster_catalog(), cx.catalog());
    let is_owned = |object: &Object| object.owner().is_some_and(|owner| roles.contains(&owner));
    for name in catalog.databases().filter(|each| roles.contains(&each.info.owner)).map(|each| &each.info.name) {
        let found = cx.lock_database(name, LockMode::AccessExclusive)?;
        found.into_iter().try_for_each(|found| cx.put(DatabaseInfo { owner, ..DatabaseInfo::clone(&found.info) }))?;
    }
    for oid in database.objects().filter(|object| is_owned(object)).map(Object::oid) {
        dependents::lock(cx, oid)?;
        let current = cx.catalog().object(oid).filter(|object| is_owned(object)).cloned();
        current.into_iter().try_for_each(|object| cx.put(object.with_owner(owner)))?;
    }
    Ok(())
}
