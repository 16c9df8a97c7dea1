//! What a role may do with an object.

use serde::{Deserialize, Serialize};
use types::{Error, Oid, Result, Type, error};

use crate::acl::{Acl, AclItem, Held, PUBLIC, Privileges};
use crate::role::predefined;
use crate::{Address, Database, DatabaseInfo, Link, Object, Relation, RoutineKind, TableKind, oids};

/// System relations that not everyone may read.
const PRIVATE_RELATIONS: &str = "pg_authid pg_shadow pg_statistic pg_statistic_ext_data pg_largeobject \
    pg_user_mapping pg_hba_file_rules pg_ident_file_mappings pg_file_settings pg_config pg_replication_origin_status";
/// Those that `pg_read_all_stats` may read.
const MONITORED_RELATIONS: &str = "pg_aios pg_backend_memory_contexts pg_shmem_allocations pg_shmem_allocations_numa";

/// A list that differs from its subject's first. It is an object of its own, so a grant never rewrites its subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grants {
    pub oid: Oid,
    /// For a built-in function, its name and argument types: its OID differs between releases. Otherwise empty.
    pub name: String,
    pub on: Address,
    pub acl: Acl,
    /// Its subject ends with its connection.
    pub temporary: bool,
}

/// What a role's new objects of one kind are given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DefaultGrants {
    pub oid: Oid,
    /// What messages call it.
    pub name: String,
    pub role: Oid,
    /// With one, the list adds to the role's general one. Without, it replaces the usual one.
    pub schema: Option<Oid>,
    pub kind: AclKind,
    pub acl: Acl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AclKind {
    Table,
    Column,
    Sequence,
    Schema,
    Routine,
    Type,
    Language,
    Database,
    LargeObject,
}

impl AclKind {
    /// Each with its letter in `acldefault`.
    pub const ALL: [(Self, char); 9] = [
        (Self::Table, 'r'),
        (Self::Column, 'c'),
        (Self::Sequence, 's'),
        (Self::Schema, 'n'),
        (Self::Routine, 'f'),
        (Self::Type, 'T'),
        (Self::Language, 'l'),
        (Self::Database, 'd'),
        (Self::LargeObject, 'L'),
    ];

    pub fn privileges(self) -> Privileges {
        use Privileges as P;
        match self {
            Self::Table => Self::Column.privileges() | P::DELETE | P::TRUNCATE | P::TRIGGER | P::MAINTAIN,
            Self::Column => P::INSERT | P::SELECT | P::UPDATE | P::REFERENCES,
            Self::Sequence => P::SELECT | P::UPDATE | P::USAGE,
            Self::Schema => P::USAGE | P::CREATE,
            Self::Routine => P::EXECUTE,
            Self::LargeObject => P::SELECT | P::UPDATE,
            Self::Type | Self::Language => P::USAGE,
            Self::Database => P::CREATE | P::TEMPORARY | P::CONNECT,
        }
    }

    /// The list of an object on which nothing has been granted or revoked.
    pub fn default_acl(self, owner: Oid) -> Acl {
        let public = match self {
            Self::Routine | Self::Type | Self::Language => self.privileges(),
            Self::Database => Privileges::TEMPORARY | Privileges::CONNECT,
            _ => Privileges::NONE,
        };
        let mut acl = Acl::default();
        for (grantee, privileges) in [(PUBLIC, public), (owner, self.privileges().when(self != Self::Column))] {
            acl.add(AclItem { grantee, grantor: owner, held: Held::plain(privileges) });
        }
        acl
    }
}

/// Something on which privileges can be granted.
#[derive(Clone, Debug)]
pub struct Securable {
    pub kind: AclKind,
    pub on: Address,
    pub owner: Oid,
    pub noun: &'static str,
    pub name: String,
    /// See [`Grants::name`].
    pub key: String,
    /// None for the default of its kind.
    pub acl: Option<Acl>,
}

impl Securable {
    pub fn effective_acl(&self) -> Acl {
        self.acl.clone().unwrap_or_else(|| self.kind.default_acl(self.owner))
    }

    pub fn denied(&self) -> Error {
        error!(INSUFFICIENT_PRIVILEGE, "permission denied for {} {}", self.noun, self.name)
    }
}

impl DatabaseInfo {
    pub fn securable(&self) -> Securable {
        let (on, name, acl) = (Address::Object(self.oid), self.name.clone(), self.acl.clone());
        Securable { kind: AclKind::Database, on, owner: self.owner, noun: "database", name, key: String::new(), acl }
    }
}

impl Object {
    /// What messages about privileges call it.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Table(table) if table.kind == TableKind::Composite => "type",
            Self::Routine(routine) if routine.aggregate().is_some() => "aggregate",
            Self::Routine(routine) if routine.kind == RoutineKind::Procedure => "procedure",
            Self::Routine(_) => "function",
            Self::Type(_) => "type",
            Self::Schema(_) => "schema",
            Self::Database(_) => "database",
            Self::Operator(_) => "operator",
            Self::Extension(_) => "extension",
            Self::Statistics(_) => "statistics object",
            _ => self.as_relation().map_or("object", |relation| relation.noun()),
        }
    }

    /// The list that a system object starts with, where that is not the default of its kind.
    pub fn initial_acl(&self) -> Option<Acl> {
        let is_in = |list: &str| list.split(' ').any(|name| name == self.name());
        let (kind, grantee, privileges) = match self {
            _ if self.oid() >= Oid::FIRST_USER => return None,
            Self::Schema(_) => (AclKind::Schema, PUBLIC, Privileges::USAGE),
            Self::Table(_) if is_in("pg_buffercache") => (AclKind::Table, predefined::MONITOR, Privileges::SELECT),
            Self::Table(_) | Self::View(_) if is_in(MONITORED_RELATIONS) => {
                (AclKind::Table, predefined::READ_ALL_STATS, Privileges::SELECT)
            }
            Self::Table(_) | Self::View(_) => {
                (AclKind::Table, PUBLIC, Privileges::SELECT.when(!is_in(PRIVATE_RELATIONS)))
            }
            _ => return None,
        };
        let grantor = self.owner()?;
        let mut acl = kind.default_acl(grantor);
        acl.add(AclItem { grantee, grantor, held: Held::plain(privileges) });
        Some(acl)
    }
}

macro_rules! owned_objects {
    ($($variant:ident),*; in schemas: $($placed:ident),*) => {
        impl Object {
            /// None for what belongs to another object, or to nobody.
            pub fn owner(&self) -> Option<Oid> {
                match self {
                    $(Self::$variant(content) => Some(content.owner),)*
                    $(Self::$placed(content) => Some(content.owner),)*
                    _ => None,
                }
            }

            #[must_use]
            pub fn with_owner(mut self, owner: Oid) -> Self {
                match &mut self {
                    $(Self::$variant(content) => std::sync::Arc::make_mut(content).owner = owner,)*
                    $(Self::$placed(content) => std::sync::Arc::make_mut(content).owner = owner,)*
                    _ => {}
                }
                self
            }

            pub fn namespace(&self) -> Option<Oid> {
                match self {
                    $(Self::$placed(content) => Some(content.schema),)*
                    Self::Index(index) => Some(index.schema),
                    _ => None,
                }
            }
        }
    };
}

owned_objects!(Database, Schema, Extension; in schemas: Table, View, Sequence, Statistics, Type, Routine, Operator, Linguistic);

impl Database {
    /// An index, and what else is part of a table, belongs to the table's owner.
    pub fn owner_of(&self, object: &Object) -> Option<Oid> {
        object.owner().or_else(|| self.object(object.host()?)?.owner())
    }

    /// The list that the catalog's tables show.
    pub fn acl_of(&self, on: Address) -> Option<Acl> {
        match (self.grants_on(on), on) {
            (Some(grants), _) => Some(grants.acl.clone()),
            (None, Address::Object(oid)) => self.object(oid)?.initial_acl(),
            (None, _) => None,
        }
    }

    /// `on` need not be in the catalog.
    pub fn securable_as(&self, kind: AclKind, on: Address, owner: Oid, noun: &'static str, name: &str) -> Securable {
        Securable { kind, on, owner, noun, name: name.into(), key: String::new(), acl: self.acl_of(on) }
    }

    pub fn securable(&self, oid: Oid) -> Option<Securable> {
        let object = self.object(oid)?;
        let kind = match object {
            Object::Table(table) if table.kind == TableKind::Composite => {
                return self.type_securable(Type::row_of(oid));
            }
            Object::Table(_) | Object::View(_) | Object::Index(_) => AclKind::Table,
            Object::Sequence(_) => AclKind::Sequence,
            Object::Schema(_) => AclKind::Schema,
            Object::Routine(_) => AclKind::Routine,
            Object::Type(_) => AclKind::Type,
            _ => return None,
        };
        Some(self.securable_as(kind, Address::Object(oid), self.owner_of(object)?, object.noun(), object.name()))
    }

    pub fn column_securable(&self, relation: &Securable, position: usize) -> Securable {
        let on = Address::Column { relation: relation.on.object(), position };
        self.securable_as(AclKind::Column, on, relation.owner, relation.noun, &relation.name)
    }

    /// An array has the privileges of its element, and a multirange those of its range. Only a composite's row type
    /// has a list of its own, which is kept under its table.
    pub fn type_securable(&self, ty: Type) -> Option<Securable> {
        let Some(oid) = ty.definer() else {
            let ty = ty.element().unwrap_or(ty).plain();
            return Some(self.securable_as(
                AclKind::Type,
                Address::Object(ty.oid()),
                oids::SUPERUSER,
                "type",
                &ty.to_string(),
            ));
        };
        let object = self.object(oid)?;
        let mut found = self.securable_as(AclKind::Type, Address::Object(oid), object.owner()?, "type", object.name());
        found.acl.take_if(|_| object.noun() != "type");
        Some(found)
    }

    pub fn default_grants(&self, role: Oid, schema: Option<Oid>, kind: AclKind) -> Option<&DefaultGrants> {
        self.all_default_grants().find(|each| (each.role, each.schema, each.kind) == (role, schema, kind))
    }

    /// For a column, without what is held on its whole table.
    pub fn held(&self, role: Oid, subject: &Securable) -> Held {
        use Privileges as P;
        let all = subject.kind.privileges();
        if self.roles.is_superuser(role) {
            return Held { privileges: all, options: all };
        }
        let roles = self.roles_reached(role, Link::Inherit);
        let [reads, writes, maintains] = [predefined::READ_ALL_DATA, predefined::WRITE_ALL_DATA, predefined::MAINTAIN]
            .map(|each| roles.contains(&each));
        let implied = match subject.kind {
            AclKind::Table | AclKind::Sequence => {
                let writes = writes && subject.on.object() >= Oid::FIRST_USER;
                P::SELECT.when(reads) | (P::INSERT | P::UPDATE | P::DELETE).when(writes) | P::MAINTAIN.when(maintains)
            }
            AclKind::Schema if self.schema(subject.on.object()).is_some_and(|schema| schema.temporary) => {
                P::USAGE | P::CREATE.when(self.allows(role, &self.info.securable(), P::TEMPORARY))
            }
            AclKind::Schema => P::USAGE.when(reads || writes),
            _ => P::NONE,
        };
        let held = subject.effective_acl().held_by(&roles, subject.owner);
        Held { privileges: (held.privileges | implied) & all, options: held.options & all }
    }

    /// Whether the role has any of the privileges.
    pub fn allows(&self, role: Oid, subject: &Securable, wanted: Privileges) -> bool {
        self.held(role, subject).privileges.meets(wanted)
    }

    /// Any of the privileges will do.
    pub fn require(&self, role: Oid, subject: &Securable, wanted: Privileges) -> Result<()> {
        if self.allows(role, subject, wanted) { Ok(()) } else { Err(subject.denied()) }
    }

    /// The same, for an object of the catalog.
    pub fn require_on(&self, role: Oid, object: Oid, wanted: Privileges) -> Result<()> {
        if self.roles.is_superuser(role) {
            return Ok(());
        }
        self.securable(object).map_or(Ok(()), |subject| self.require(role, &subject, wanted))
    }

    /// The privilege is needed on the table, or else on each of the columns, or on some column if none is listed.
    pub fn require_on_columns(
        &self,
        role: Oid,
        relation: &Relation,
        wanted: Privileges,
        positions: &[usize],
    ) -> Result<()> {
        let Some(subject) = self.securable(relation.oid()).filter(|it| !self.allows(role, it, wanted)) else {
            return Ok(());
        };
        let allows = |position| self.allows(role, &self.column_securable(&subject, position), wanted);
        let is_allowed = match positions {
            [] => (0..relation.columns().len()).any(allows),
            _ => positions.iter().copied().all(allows),
        };
        if is_allowed { Ok(()) } else { Err(subject.denied()) }
    }

    /// Whether an error may show the role these columns of one of the table's rows.
    pub fn may_see_values(&self, role: Oid, table: &std::sync::Arc<crate::Table>, positions: &[usize]) -> bool {
        !self.row_security_binds(table, role)
            && self.require_on_columns(role, &Relation::Table(table.clone()), Privileges::SELECT, positions).is_ok()
    }

    pub fn owns(&self, role: Oid, object: &Object) -> bool {
        self.has_privileges_of(role, self.owner_of(object).unwrap_or(oids::SUPERUSER))
    }

    pub fn require_owner(&self, role: Oid, object: &Object) -> Result<()> {
        if self.owns(role, object) {
            return Ok(());
        }
        let named = object.host().filter(|_| !matches!(object, Object::Index(_))).and_then(|host| self.object(host));
        let (noun, name) = named.map_or((object.noun(), object.name()), |host| ("relation", host.name()));
        Err(error!(INSUFFICIENT_PRIVILEGE, "must be owner of {noun} {name}"))
    }
}

impl Object {
    /// The relation that it is part of.
    pub fn host(&self) -> Option<Oid> {
        match self {
            Self::Index(index) => Some(index.table),
            Self::Policy(policy) => Some(policy.table),
            Self::Trigger(trigger) => Some(trigger.relation),
            Self::Rule(rule) => Some(rule.relation),
            _ => None,
        }
    }
}
