//! Statements about roles, privileges and policies.

use super::{QualifiedName, RoleName, RoutineNoun, RoutineRef, SettingChange, Source, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum AccessDefinition {
    /// `CREATE USER` is `can_login`.
    CreateRole {
        name: String,
        can_login: bool,
        options: Vec<RoleOption>,
    },
    AlterRole {
        role: RoleName,
        options: Vec<RoleOption>,
    },
    /// `ALTER GROUP … ADD USER` or `DROP USER`.
    AlterGroup {
        role: RoleName,
        adds: bool,
        members: Vec<RoleName>,
    },
    RenameRole {
        name: String,
        new_name: String,
    },
    /// Without a role it is for all of them, and likewise for the database.
    Configure {
        role: Option<RoleName>,
        database: Option<String>,
        change: SettingChange,
        tag: &'static str,
    },
    DropRoles {
        roles: Vec<RoleName>,
        if_exists: bool,
    },
    Membership(MembershipChange),
    Privileges {
        change: PrivilegeChange,
        objects: GrantTarget,
    },
    ParameterPrivileges {
        change: PrivilegeChange,
        names: Vec<String>,
    },
    DefaultPrivileges {
        roles: Vec<RoleName>,
        schemas: Vec<String>,
        change: PrivilegeChange,
        kind: DefaultKind,
    },
    DropOwned {
        roles: Vec<RoleName>,
        cascade: bool,
    },
    LargeObjectOwner {
        oid: u32,
        owner: RoleName,
    },
    ReassignOwned {
        roles: Vec<RoleName>,
        to: RoleName,
    },
    Policy {
        name: String,
        table: QualifiedName,
        change: PolicyChange,
    },
}

impl AccessDefinition {
    pub fn tag(&self) -> &'static str {
        match self {
            Self::CreateRole { .. } => "CREATE ROLE",
            Self::AlterRole { .. } | Self::AlterGroup { .. } | Self::RenameRole { .. } => "ALTER ROLE",
            Self::Configure { tag, .. } => tag,
            Self::DropRoles { .. } => "DROP ROLE",
            Self::Membership(change) if change.grants => "GRANT ROLE",
            Self::Membership(_) => "REVOKE ROLE",
            Self::Privileges { change, .. } | Self::ParameterPrivileges { change, .. } if change.grants => "GRANT",
            Self::Privileges { .. } | Self::ParameterPrivileges { .. } => "REVOKE",
            Self::DefaultPrivileges { .. } => "ALTER DEFAULT PRIVILEGES",
            Self::LargeObjectOwner { .. } => "ALTER LARGE OBJECT",
            Self::DropOwned { .. } => "DROP OWNED",
            Self::ReassignOwned { .. } => "REASSIGN OWNED",
            Self::Policy { change: PolicyChange::Create { .. }, .. } => "CREATE POLICY",
            Self::Policy { change: PolicyChange::Drop { .. }, .. } => "DROP POLICY",
            Self::Policy { .. } => "ALTER POLICY",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoleAttribute {
    Superuser,
    Inherit,
    CreateRole,
    CreateDatabase,
    Login,
    Replication,
    BypassRowSecurity,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RoleOption {
    Attribute(RoleAttribute, bool),
    ConnectionLimit(i64),
    Password(Option<String>),
    ValidUntil(String),
    InRoles(Vec<RoleName>),
    Members(Vec<RoleName>),
    Administrators(Vec<RoleName>),
    Sysid,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MembershipChange {
    pub grants: bool,
    pub roles: Vec<String>,
    pub members: Vec<RoleName>,
    /// A `REVOKE` that names an option has it false here, and keeps the membership.
    pub options: MembershipOptions,
    pub grantor: Option<RoleName>,
    pub cascade: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MembershipOptions {
    pub admin: Option<bool>,
    pub inherit: Option<bool>,
    pub set: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PrivilegeChange {
    pub grants: bool,
    pub privileges: Vec<Privilege>,
    /// `PUBLIC` is the name `public`.
    pub grantees: Vec<RoleName>,
    /// `WITH GRANT OPTION`, or `GRANT OPTION FOR`.
    pub option: bool,
    pub grantor: Option<RoleName>,
    pub cascade: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Privilege {
    /// None for `ALL`.
    pub name: Option<String>,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GrantTarget {
    /// Sequences too.
    Tables(Vec<QualifiedName>),
    Sequences(Vec<QualifiedName>),
    Schemas(Vec<String>),
    Databases(Vec<String>),
    Languages(Vec<String>),
    LargeObjects(Vec<u32>),
    Types {
        names: Vec<TypeName>,
        are_domains: bool,
    },
    Routines(RoutineNoun, Vec<RoutineRef>),
    AllIn {
        kind: DefaultKind,
        schemas: Vec<String>,
    },
}

/// A kind of object, in the plural.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultKind {
    Tables,
    Sequences,
    Routines(RoutineNoun),
    Types,
    Schemas,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PolicyChange {
    /// Without a command it is for all of them.
    Create {
        permissive: bool,
        command: Option<&'static str>,
        terms: PolicyTerms,
    },
    Alter(PolicyTerms),
    Rename(String),
    Drop {
        if_exists: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct PolicyTerms {
    pub roles: Vec<RoleName>,
    pub using: Option<Source>,
    pub check: Option<Source>,
}
