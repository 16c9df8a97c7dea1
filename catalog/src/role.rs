//! Roles, and who is a member of which.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};
use types::Oid;

use crate::{Acl, AclItem, Database, Held, Privileges, oids};

/// The roles that every cluster starts with, under PostgreSQL's OIDs.
pub mod predefined {
    use types::Oid;

    pub const MONITOR: Oid = Oid(3373);
    pub const READ_ALL_SETTINGS: Oid = Oid(3374);
    pub const READ_ALL_STATS: Oid = Oid(3375);
    pub const STAT_SCAN_TABLES: Oid = Oid(3377);
    pub const SIGNAL_BACKEND: Oid = Oid(4200);
    pub const CHECKPOINT: Oid = Oid(4544);
    pub const USE_RESERVED_CONNECTIONS: Oid = Oid(4550);
    pub const READ_SERVER_FILES: Oid = Oid(4569);
    pub const WRITE_SERVER_FILES: Oid = Oid(4570);
    pub const EXECUTE_SERVER_PROGRAM: Oid = Oid(4571);
    /// Its one member is the owner of the current database.
    pub const DATABASE_OWNER: Oid = Oid(6171);
    pub const READ_ALL_DATA: Oid = Oid(6181);
    pub const WRITE_ALL_DATA: Oid = Oid(6182);
    pub const MAINTAIN: Oid = Oid(6337);

    pub(super) const ALL: [(Oid, &str); 16] = [
        (DATABASE_OWNER, "pg_database_owner"),
        (READ_ALL_DATA, "pg_read_all_data"),
        (WRITE_ALL_DATA, "pg_write_all_data"),
        (MONITOR, "pg_monitor"),
        (READ_ALL_SETTINGS, "pg_read_all_settings"),
        (READ_ALL_STATS, "pg_read_all_stats"),
        (STAT_SCAN_TABLES, "pg_stat_scan_tables"),
        (READ_SERVER_FILES, "pg_read_server_files"),
        (WRITE_SERVER_FILES, "pg_write_server_files"),
        (EXECUTE_SERVER_PROGRAM, "pg_execute_server_program"),
        (SIGNAL_BACKEND, "pg_signal_backend"),
        (CHECKPOINT, "pg_checkpoint"),
        (MAINTAIN, "pg_maintain"),
        (USE_RESERVED_CONNECTIONS, "pg_use_reserved_connections"),
        (Oid(6304), "pg_create_subscription"),
        (Oid(6392), "pg_signal_autovacuum_worker"),
    ];
}

/// Names and values of settings.
pub type SettingList = Vec<(String, String)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    pub oid: Oid,
    pub name: String,
    pub superuser: bool,
    /// The default for the memberships that it is given.
    pub inherit: bool,
    pub create_role: bool,
    pub create_database: bool,
    pub can_login: bool,
    pub replication: bool,
    pub bypass_row_security: bool,
    /// -1 for none.
    pub connection_limit: i32,
    /// In the text form of `pg_authid.rolpassword`.
    pub verifier: Option<String>,
    /// When the password expires.
    pub valid_until: Option<i64>,
    pub members: Vec<Membership>,
    /// By database. [`Oid::INVALID`] stands for all of them.
    pub settings: Vec<(Oid, SettingList)>,
    pub comment: Option<String>,
    /// Only the first superuser has any, since it can never be dropped.
    pub server_wide: ServerWide,
}

/// What belongs to no one role or database.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ServerWide {
    /// From `ALTER ROLE ALL SET`.
    pub settings: SettingList,
    pub parameters: Vec<ParameterGrants>,
}

/// A setting on which something has been granted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParameterGrants {
    pub oid: Oid,
    /// In lower case.
    pub name: String,
    pub acl: Acl,
}

impl ParameterGrants {
    pub fn privileges() -> Privileges {
        Privileges::SET | Privileges::ALTER_SYSTEM
    }

    pub fn default_acl() -> Acl {
        Acl(vec![AclItem { grantee: oids::SUPERUSER, grantor: oids::SUPERUSER, held: Held::plain(Self::privileges()) }])
    }
}

/// A role has at most one for each member and grantor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub oid: Oid,
    pub member: Oid,
    pub grantor: Oid,
    pub admin: bool,
    pub inherit: bool,
    pub set: bool,
}

impl Role {
    /// With the defaults of `CREATE ROLE`.
    pub fn new(oid: Oid, name: impl Into<String>) -> Self {
        Self {
            oid,
            name: name.into(),
            superuser: false,
            inherit: true,
            create_role: false,
            create_database: false,
            can_login: false,
            replication: false,
            bypass_row_security: false,
            connection_limit: -1,
            verifier: None,
            valid_until: None,
            members: Vec::new(),
            settings: Vec::new(),
            comment: None,
            server_wide: ServerWide::default(),
        }
    }

    /// The first superuser, and the predefined roles.
    pub(crate) fn initial(superuser: &str, verifier: Option<String>) -> impl Iterator<Item = Self> {
        use predefined::{MONITOR, READ_ALL_SETTINGS, READ_ALL_STATS, STAT_SCAN_TABLES};
        let first = Self {
            superuser: true,
            create_role: true,
            create_database: true,
            can_login: true,
            replication: true,
            bypass_row_security: true,
            verifier,
            ..Self::new(oids::SUPERUSER, superuser)
        };
        let others = predefined::ALL.map(|(oid, name)| {
            let monitored = [READ_ALL_SETTINGS, READ_ALL_STATS, STAT_SCAN_TABLES].iter().position(|each| *each == oid);
            let membership = monitored.map(|place| Membership {
                oid: Oid(10_226 + place as u32),
                member: MONITOR,
                grantor: oids::SUPERUSER,
                admin: false,
                inherit: true,
                set: true,
            });
            Self { members: membership.into_iter().collect(), ..Self::new(oid, name) }
        });
        [first].into_iter().chain(others)
    }

    pub fn settings_in(&self, database: Oid) -> &[(String, String)] {
        self.settings.iter().find(|(each, _)| *each == database).map_or(&[], |(_, list)| list)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Roles {
    by_oid: OrdMap<Oid, Arc<Role>>,
    by_name: OrdMap<String, Oid>,
    /// Pairs of a member and a role.
    memberships: OrdSet<(Oid, Oid)>,
}

impl Roles {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.by_oid.values()
    }

    pub fn get(&self, oid: Oid) -> Option<&Arc<Role>> {
        self.by_oid.get(&oid)
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Role>> {
        self.get(*self.by_name.get(name)?)
    }

    pub fn server_wide(&self) -> &ServerWide {
        static NONE: ServerWide = ServerWide { settings: Vec::new(), parameters: Vec::new() };
        self.get(oids::SUPERUSER).map_or(&NONE, |first| &first.server_wide)
    }

    /// For messages. A role that has been dropped has only its number.
    pub fn name_of(&self, oid: Oid) -> String {
        self.get(oid).map_or_else(|| oid.to_string(), |role| role.name.clone())
    }

    pub fn is_superuser(&self, oid: Oid) -> bool {
        oid == oids::SUPERUSER || self.get(oid).is_some_and(|role| role.superuser)
    }

    /// Whether the role has the attribute, or is a superuser.
    pub fn has(&self, oid: Oid, attribute: fn(&Role) -> bool) -> bool {
        self.is_superuser(oid) || self.get(oid).is_some_and(|role| attribute(role))
    }

    /// Those that the role has been given directly, each with the role that it is in.
    pub fn memberships_of(&self, member: Oid) -> impl Iterator<Item = (Oid, &Membership)> {
        let roles = self.memberships.range((member, Oid(0))..=(member, Oid(u32::MAX)));
        let all = roles.filter_map(|(_, role)| self.get(*role));
        all.flat_map(|role| role.members.iter().map(|each| (role.oid, each))).filter(move |it| it.1.member == member)
    }

    pub(crate) fn set(&mut self, oid: Oid, new: Option<Arc<Role>>) {
        if let Some(old) = self.by_oid.remove(&oid) {
            // Another role may have taken the name already.
            if self.by_name.get(&old.name) == Some(&oid) {
                self.by_name.remove(&old.name);
            }
            old.members.iter().for_each(|each| _ = self.memberships.remove(&(each.member, oid)));
        }
        if let Some(role) = new {
            self.by_name.insert(role.name.clone(), oid);
            self.memberships.extend(role.members.iter().map(|each| (each.member, oid)));
            self.by_oid.insert(oid, role);
        }
    }
}

/// Which memberships lead from one role to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Any,
    /// The member has the role's privileges.
    Inherit,
    /// The member may become the role.
    Set,
}

impl Database {
    /// The role itself, and then those that it is in, nearest first.
    pub fn roles_reached(&self, start: Oid, link: Link) -> Vec<Oid> {
        let follows = |each: &Membership| match link {
            Link::Any => true,
            Link::Inherit => each.inherit,
            Link::Set => each.set,
        };
        let (mut reached, mut next) = (vec![start], 0);
        while let Some(&member) = reached.get(next) {
            let direct = self.roles.memberships_of(member).filter(|(_, each)| follows(each)).map(|(role, _)| role);
            for role in direct.chain((member == self.info.owner).then_some(predefined::DATABASE_OWNER)) {
                if !reached.contains(&role) {
                    reached.push(role);
                }
            }
            next += 1;
        }
        reached
    }

    /// A superuser reaches every role.
    pub fn reaches(&self, member: Oid, role: Oid, link: Link) -> bool {
        member == role || self.roles.is_superuser(member) || self.roles_reached(member, link).contains(&role)
    }

    pub fn has_privileges_of(&self, member: Oid, role: Oid) -> bool {
        self.reaches(member, role, Link::Inherit)
    }

    /// The nearest of the roles that `member` reaches which has the ADMIN option on `role`.
    pub fn administrator(&self, member: Oid, role: Oid, link: Link) -> Option<Oid> {
        let members = &self.roles.get(role).filter(|_| member != role)?.members;
        let mut reached = self.roles_reached(member, link).into_iter();
        reached.find(|holder| members.iter().any(|each| each.admin && each.member == *holder))
    }

    pub fn held_on_parameter(&self, role: Oid, name: &str) -> Held {
        if self.roles.is_superuser(role) {
            return Held { privileges: ParameterGrants::privileges(), options: ParameterGrants::privileges() };
        }
        let granted = self.roles.server_wide().parameters.iter().find(|each| each.name.eq_ignore_ascii_case(name));
        granted
            .map(|each| each.acl.held_by(&self.roles_reached(role, Link::Inherit), oids::SUPERUSER))
            .unwrap_or_default()
    }

    pub fn is_administrator(&self, member: Oid, role: Oid) -> bool {
        self.roles.is_superuser(member) || self.administrator(member, role, Link::Any).is_some()
    }
}
