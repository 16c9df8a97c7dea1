//! `CREATE`, `ALTER` and `DROP ROLE`.

use catalog::{DatabaseInfo, ObjectKey, Role, oids};
use functions::Environment as _;
use parser::ast::{MembershipOptions, RoleAttribute, RoleName, RoleOption, SettingChange};
use storage::{LockMode, LockTag};
use types::{Error, Oid, Result, Type, bail, error};

use super::{membership, owned, parameter};
use crate::context::name_tag;
use crate::ddl::{lookup, skip_or_fail};
use crate::{Context, password};

/// Memberships tie roles together, so one transaction at a time changes any of them.
pub(super) fn lock_roles(cx: &mut Context) -> Result<()> {
    cx.lock(name_tag(Oid::INVALID, Oid(1260), ""), LockMode::AccessExclusive)
}

fn role_tag(role: Oid) -> LockTag {
    LockTag::Object { database: Oid::INVALID.0, oid: role.0 }
}

/// Keeps a role from being dropped before others can see that something now mentions it.
pub(crate) fn keep(cx: &mut Context, role: Oid) -> Result<()> {
    if role >= Oid::FIRST_USER {
        cx.lock(role_tag(role), LockMode::AccessShare)?;
        get(cx, role)?;
    }
    Ok(())
}

pub(super) fn get(cx: &Context, oid: Oid) -> Result<Role> {
    let found = cx.catalog().roles.get(oid).map(|role| Role::clone(role));
    found.ok_or_else(|| error!(UNDEFINED_OBJECT, "role {oid} was concurrently dropped"))
}

fn open(cx: &mut Context, name: &RoleName) -> Result<Role> {
    lock_roles(cx)?;
    get(cx, lookup::role(cx, name)?)
}

pub(super) fn denied(action: &str, detail: impl Into<String>) -> Error {
    error!(INSUFFICIENT_PRIVILEGE, "permission denied to {action}").detail(detail)
}

fn refuse_reserved(name: &str) -> Result<()> {
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "role name \"{name}\" is reserved")
            .detail("Role names starting with \"pg_\" are reserved."));
    }
    Ok(())
}

fn claim_name(cx: &Context, name: &str) -> Result<()> {
    refuse_reserved(name)?;
    if cx.catalog().roles.named(name).is_some() {
        bail!(DUPLICATE_OBJECT, "role \"{name}\" already exists");
    }
    Ok(())
}

fn require_role_creator(cx: &Context, verb: &str) -> Result<()> {
    if cx.catalog().roles.has(cx.user(), |role| role.create_role) {
        return Ok(());
    }
    Err(denied(&format!("{verb} role"), format!("Only roles with the CREATEROLE attribute may {verb} roles.")))
}

/// Whether the user may do anything to the role, but for giving it attributes that the user lacks.
fn require_manager(cx: &Context, role: &Role, verb: &str) -> Result<()> {
    let (database, user) = (cx.catalog(), cx.user());
    let detail = if role.superuser && !cx.is_superuser() {
        format!("Only roles with the SUPERUSER attribute may {verb} roles with the SUPERUSER attribute.")
    } else if !database.roles.has(user, |own| own.create_role) || !database.is_administrator(user, role.oid) {
        let name = &role.name;
        format!(
            "Only roles with the CREATEROLE attribute and the ADMIN option on role \"{name}\" may {verb} this role."
        )
    } else {
        return Ok(());
    };
    Err(denied(&format!("{verb} role"), detail))
}

/// The attribute's field, and its name if only those who have it may hand it out.
fn attribute_of(role: &mut Role, attribute: RoleAttribute) -> (&mut bool, Option<&'static str>) {
    match attribute {
        RoleAttribute::Superuser => (&mut role.superuser, Some("SUPERUSER")),
        RoleAttribute::CreateDatabase => (&mut role.create_database, Some("CREATEDB")),
        RoleAttribute::Replication => (&mut role.replication, Some("REPLICATION")),
        RoleAttribute::BypassRowSecurity => (&mut role.bypass_row_security, Some("BYPASSRLS")),
        RoleAttribute::Inherit => (&mut role.inherit, None),
        RoleAttribute::CreateRole => (&mut role.create_role, None),
        RoleAttribute::Login => (&mut role.can_login, None),
    }
}

/// All but those about memberships.
fn apply_options(cx: &mut Context, role: &mut Role, options: &[RoleOption], is_new: bool) -> Result<()> {
    let mut own = get(cx, cx.user())?;
    for option in options {
        match option {
            &RoleOption::Attribute(attribute, value) => {
                if let (&mut false, Some(name)) = attribute_of(&mut own, attribute)
                    && !cx.is_superuser()
                    && (value || !is_new)
                {
                    let (action, what) =
                        if is_new { ("create role", "create roles with") } else { ("alter role", "change") };
                    return Err(denied(
                        action,
                        format!("Only roles with the {name} attribute may {what} the {name} attribute."),
                    ));
                }
                *attribute_of(role, attribute).0 = value;
            }
            &RoleOption::ConnectionLimit(limit) if limit < -1 => {
                bail!(INVALID_PARAMETER_VALUE, "invalid connection limit: {limit}")
            }
            &RoleOption::ConnectionLimit(limit) => role.connection_limit = limit as i32,
            RoleOption::Password(None) => role.verifier = None,
            RoleOption::Password(Some(text)) => role.verifier = password::verifier(cx, &role.name, text)?,
            RoleOption::ValidUntil(text) => {
                role.valid_until =
                    types::format::parse_text(Type::TIMESTAMPTZ, text, &cx.environment().format())?.as_i64();
            }
            RoleOption::Sysid => cx.notice(Error::notice("SYSID can no longer be specified")),
            RoleOption::InRoles(_) | RoleOption::Members(_) | RoleOption::Administrators(_) => {}
        }
    }
    if role.oid == oids::SUPERUSER && !role.superuser {
        return Err(error!(FEATURE_NOT_SUPPORTED, "permission denied to alter role")
            .detail("The bootstrap superuser must have the SUPERUSER attribute."));
    }
    Ok(())
}

pub(super) fn create(cx: &mut Context, name: &str, can_login: bool, options: &[RoleOption]) -> Result<()> {
    require_role_creator(cx, "create")?;
    if name == "none" {
        bail!(RESERVED_NAME, "role name \"none\" is reserved");
    }
    let (oid, user) = (cx.new_oid()?, cx.user());
    let mut role = Role { can_login, ..Role::new(oid, name) };
    apply_options(cx, &mut role, options, true)?;
    lock_roles(cx)?;
    claim_name(cx, name)?;
    cx.put(role)?;

    for option in options {
        let RoleOption::InRoles(groups) = option else { continue };
        for group in lookup::roles(cx, groups)? {
            membership::require_authority(cx, group, true)?;
            membership::add(cx, group, &[oid], None, MembershipOptions::default())?;
        }
    }
    if !cx.is_superuser() {
        let managing = MembershipOptions { admin: Some(true), inherit: Some(false), set: Some(false) };
        membership::record(cx, oid, &[user], oids::SUPERUSER, managing)?;
        let wanted = cx.settings().get("createrole_self_grant")?.1.to_ascii_lowercase();
        let [inherit, set] = ["inherit", "set"].map(|word| Some(wanted.contains(word)));
        if inherit == Some(true) || set == Some(true) {
            membership::record(cx, oid, &[user], user, MembershipOptions { admin: Some(false), inherit, set })?;
        }
    }
    for option in options {
        if let RoleOption::Members(members) | RoleOption::Administrators(members) = option {
            let admin = matches!(option, RoleOption::Administrators(_)).then_some(true);
            membership::add(
                cx,
                oid,
                &lookup::roles(cx, members)?,
                None,
                MembershipOptions { admin, ..Default::default() },
            )?;
        }
    }
    Ok(())
}

pub(super) fn alter(cx: &mut Context, name: &RoleName, options: &[RoleOption]) -> Result<()> {
    let mut role = open(cx, name)?;
    refuse_reserved(&role.name)?;
    let is_own_password = role.oid == cx.user() && options.iter().all(|it| matches!(it, RoleOption::Password(_)));
    if !is_own_password {
        require_manager(cx, &role, "alter")?;
    }
    apply_options(cx, &mut role, options, false)?;
    cx.put(role)?;
    options.iter().try_for_each(|option| match option {
        RoleOption::Members(members) => alter_group(cx, name, true, members),
        _ => Ok(()),
    })
}

pub(super) fn alter_group(cx: &mut Context, name: &RoleName, adds: bool, members: &[RoleName]) -> Result<()> {
    let role = open(cx, name)?;
    refuse_reserved(&role.name)?;
    if role.superuser && !cx.is_superuser() || !cx.catalog().is_administrator(cx.user(), role.oid) {
        let detail = format!("Only roles with the ADMIN option on role \"{}\" may add or drop members.", role.name);
        return Err(denied("alter role", detail));
    }
    let (members, options) = (lookup::roles(cx, members)?, MembershipOptions::default());
    match adds {
        true => membership::add(cx, role.oid, &members, None, options),
        false => membership::remove(cx, role.oid, &members, None, options, false),
    }
}

pub(super) fn rename(cx: &mut Context, name: &str, new_name: &str) -> Result<()> {
    let mut role = open(cx, &RoleName::Named(name.into()))?;
    for (own, noun) in [(cx.session_user(), "session"), (cx.user(), "current")] {
        if role.oid == own {
            bail!(FEATURE_NOT_SUPPORTED, "{noun} user cannot be renamed");
        }
    }
    refuse_reserved(name)?;
    claim_name(cx, new_name)?;
    require_manager(cx, &role, "rename")?;
    if role.verifier.take_if(|verifier| password::is_md5(verifier)).is_some() {
        cx.notice(Error::notice("MD5 password cleared because of role rename"));
    }
    cx.put(Role { name: new_name.into(), ..role })
}

pub(in crate::ddl) fn comment_on_role(cx: &mut Context, name: &str, text: Option<&str>) -> Result<()> {
    let role = open(cx, &RoleName::Named(name.into()))?;
    require_manager(cx, &role, "comment on").map_err(|mut error| {
        error.message = "permission denied".into();
        error
    })?;
    cx.put(Role { comment: text.map(Into::into), ..role })
}

/// The settings that connections start with.
pub(super) fn configure(
    cx: &mut Context,
    role: Option<&RoleName>,
    database: Option<&str>,
    change: &SettingChange,
) -> Result<()> {
    let mode = if role.is_some() { LockMode::AccessShare } else { LockMode::ShareUpdateExclusive };
    let find = |name| {
        cx.lock_database(name, mode)?.ok_or_else(|| error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist"))
    };
    let database = database.map(find).transpose()?;
    let Some(role) = role else {
        let Some(database) = database else {
            if !cx.is_superuser() {
                return Err(denied(
                    "alter setting",
                    "Only roles with the SUPERUSER attribute may alter settings globally.",
                ));
            }
            return parameter::edit_server_wide(cx, |cx, all| cx.edit_settings(&mut all.settings, change));
        };
        let mut info = DatabaseInfo::clone(&database.info);
        cx.edit_settings(&mut info.settings, change)?;
        return cx.put(info);
    };
    let mut role = open(cx, role)?;
    refuse_reserved(&role.name)?;
    if role.oid != cx.user() {
        require_manager(cx, &role, "alter")?;
    }
    let database = database.map_or(Oid::INVALID, |database| database.oid());
    let mut list = role.settings_in(database).to_vec();
    cx.edit_settings(&mut list, change)?;
    let catalog = cx.cluster_catalog();
    role.settings.retain(|&(each, _)| each != database && (each == Oid::INVALID || catalog.database(each).is_some()));
    role.settings.extend((!list.is_empty()).then_some((database, list)));
    cx.put(role)
}

pub(super) fn drop(cx: &mut Context, names: &[RoleName], if_exists: bool) -> Result<()> {
    require_role_creator(cx, "drop")?;
    lock_roles(cx)?;
    let mut doomed = Vec::new();
    for name in names {
        if !matches!(name, RoleName::Named(name) if name != "public") {
            bail!(INVALID_PARAMETER_VALUE, "cannot use special role specifier in DROP ROLE");
        }
        let role = match lookup::role(cx, name) {
            Ok(oid) => get(cx, oid)?,
            Err(error) => {
                skip_or_fail(cx, if_exists, error)?;
                continue;
            }
        };
        for (own, noun) in [(cx.user(), "current"), (cx.session_user(), "session")] {
            if role.oid == own {
                bail!(OBJECT_IN_USE, "{noun} user cannot be dropped");
            }
        }
        require_manager(cx, &role, "drop")?;
        if role.oid < Oid::FIRST_USER {
            bail!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot drop role {} because it is required by the database system",
                role.name
            );
        }
        cx.lock(role_tag(role.oid), LockMode::AccessExclusive)?;
        doomed.push(role);
    }

    for role in &doomed {
        cx.change(ObjectKey::shared(role.oid), None)?;
        let database = cx.catalog();
        for (group, _) in database.roles.memberships_of(role.oid) {
            let mut group = get(cx, group)?;
            group.members.retain(|each| each.member != role.oid);
            cx.put(group)?;
        }
    }
    doomed.iter().try_for_each(|role| owned::require_unused(cx, role))
}
