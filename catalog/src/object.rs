//! The units that are changed and stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use types::{Oid, Result, error};

use crate::{Comment, Index, Relation, Role, Sequence, StatisticsHint, Table, View};

/// PostgreSQL's fixed OIDs.
pub mod oids {
    use types::Oid;

    pub const TEMPLATE1: Oid = Oid(1);
    pub const TEMPLATE0: Oid = Oid(4);
    pub const POSTGRES_DATABASE: Oid = Oid(5);
    pub const SUPERUSER: Oid = Oid(10);
    pub const PG_CATALOG: Oid = Oid(11);
    pub const PUBLIC: Oid = Oid(2200);
    /// PostgreSQL does not fix this one.
    pub const INFORMATION_SCHEMA: Oid = Oid(13000);
    pub const PLPGSQL_EXTENSION: Oid = Oid(13990);
    pub const PUBLIC_COMMENT: Oid = Oid(13992);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatabaseInfo {
    pub oid: Oid,
    pub name: String,
    pub owner: Oid,
    pub is_template: bool,
    pub allow_connections: bool,
    /// -1 for none.
    pub connection_limit: i32,
    /// None for the default.
    pub acl: Option<crate::Acl>,
    pub settings: crate::SettingList,
    pub collation: types::collation::Collation,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub oid: Oid,
    pub name: String,
    pub owner: Oid,
    /// One connection's `pg_temp_N`.
    pub temporary: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extension {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub version: String,
}

/// The variants' order and fields are part of the stored format. A later layout is a new variant at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Object {
    Role(Arc<Role>),
    Database(Arc<DatabaseInfo>),
    Schema(Arc<Schema>),
    Extension(Arc<Extension>),
    Table(Arc<Table>),
    Index(Arc<Index>),
    View(Arc<View>),
    Sequence(Arc<Sequence>),
    Comment(Arc<Comment>),
    Statistics(Arc<StatisticsHint>),
    Type(Arc<crate::UserType>),
    Routine(Arc<crate::Routine>),
    Operator(Arc<crate::Operator>),
    Cast(Arc<crate::Cast>),
    Trigger(Arc<crate::Trigger>),
    Grants(Arc<crate::Grants>),
    DefaultGrants(Arc<crate::DefaultGrants>),
    Policy(Arc<crate::Policy>),
    Rule(Arc<crate::Rule>),
    HashClass(Arc<crate::HashClass>),
    Linguistic(Arc<crate::Linguistic>),
}

/// Ordered so that a database comes before its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    /// [`Oid::INVALID`] for roles and for databases themselves.
    pub database: Oid,
    pub oid: Oid,
}

impl ObjectKey {
    pub fn shared(oid: Oid) -> Self {
        Self { database: Oid::INVALID, oid }
    }
}

macro_rules! objects {
    ($($variant:ident($content:ty)),*) => {
        $(impl From<$content> for Object {
            fn from(content: $content) -> Self {
                Self::$variant(Arc::new(content))
            }
        })*

        impl Object {
            pub fn oid(&self) -> Oid {
                match self { $(Self::$variant(content) => content.oid),* }
            }

            pub fn name(&self) -> &str {
                match self { $(Self::$variant(content) => &content.name),* }
            }
        }
    };
}

objects!(
    Role(Role),
    Database(DatabaseInfo),
    Schema(Schema),
    Extension(Extension),
    Table(Table),
    Type(crate::UserType),
    Routine(crate::Routine),
    Operator(crate::Operator),
    Cast(crate::Cast),
    Grants(crate::Grants),
    DefaultGrants(crate::DefaultGrants),
    Policy(crate::Policy),
    Trigger(crate::Trigger),
    Rule(crate::Rule),
    HashClass(crate::HashClass),
    Linguistic(crate::Linguistic),
    Index(Index),
    View(View),
    Comment(Comment),
    Statistics(StatisticsHint),
    Sequence(Sequence)
);

impl Object {
    /// Where it belongs when a connection to `database` makes it.
    pub fn key(&self, database: Oid) -> ObjectKey {
        match self {
            Self::Role(_) | Self::Database(_) => ObjectKey::shared(self.oid()),
            _ => ObjectKey { database, oid: self.oid() },
        }
    }

    pub fn as_relation(&self) -> Option<Relation> {
        match self {
            Self::Table(table) => Some(Relation::Table(table.clone())),
            Self::Index(index) => Some(Relation::Index(index.clone())),
            Self::View(view) => Some(Relation::View(view.clone())),
            Self::Sequence(sequence) => Some(Relation::Sequence(sequence.clone())),
            _ => None,
        }
    }

    /// Of a table or a domain.
    pub fn constraints(&self) -> &[crate::Constraint] {
        match self {
            Self::Table(table) => &table.constraints,
            Self::Type(defined) => defined.domain().map_or(&[], |domain| &domain.constraints),
            _ => &[],
        }
    }

    /// Whether it belongs in the system heap. Temporary objects end with their connection.
    pub fn is_durable(&self) -> bool {
        match self {
            Self::Schema(schema) => !schema.temporary,
            Self::Type(ty) => !ty.temporary,
            Self::Routine(routine) => !routine.temporary,
            Self::Operator(operator) => !operator.temporary,
            Self::Comment(comment) => !comment.temporary,
            Self::Grants(grants) => !grants.temporary,
            Self::Policy(policy) => !policy.temporary,
            Self::Trigger(trigger) => !trigger.temporary,
            Self::HashClass(class) => !class.temporary,
            Self::Rule(rule) => !rule.temporary,
            Self::Statistics(hint) => !hint.temporary,
            _ => !self.as_relation().is_some_and(|relation| relation.is_temporary()),
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self)
            .map_err(|cause| error!(INTERNAL_ERROR, "could not store \"{}\": {cause}", self.name()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|cause| error!(DATA_CORRUPTED, "invalid catalog entry: {cause}"))
    }
}

impl Schema {
    /// The schema that a new database starts with.
    pub fn public() -> Self {
        Self { oid: oids::PUBLIC, name: "public".into(), owner: crate::predefined::DATABASE_OWNER, temporary: false }
    }
}
