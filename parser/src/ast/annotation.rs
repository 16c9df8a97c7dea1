//! Statements that describe objects, or that arrange and refresh what they hold.

use super::{Expr, NamedOption, ObjectKind, QualifiedName, RoleName, TypeName};

/// Any one object, as `COMMENT ON` names it.
#[derive(Clone, Debug, PartialEq)]
pub enum ObjectName {
    /// Of a kind whose name alone finds it.
    Named(ObjectKind, QualifiedName),
    Column {
        relation: QualifiedName,
        name: String,
    },
    Constraint {
        table: QualifiedName,
        name: String,
    },
    Type {
        name: TypeName,
        is_domain: bool,
    },
    DomainConstraint {
        domain: TypeName,
        name: String,
    },
    Rule {
        name: String,
        relation: QualifiedName,
    },
    Trigger {
        name: String,
        relation: QualifiedName,
    },
    Policy {
        name: String,
        relation: QualifiedName,
    },
    Linguistic(super::LinguisticClass, QualifiedName),
    Database(String),
    Role(String),
    Routine(Box<super::RoutineRef>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateStatistics {
    pub name: Option<QualifiedName>,
    pub if_not_exists: bool,
    pub kinds: Vec<String>,
    pub keys: Vec<Expr>,
    pub table: QualifiedName,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatisticsChange {
    Rename(String),
    SetOwner(RoleName),
    SetSchema(String),
    /// -1 for the default.
    SetTarget(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum DatabaseChange {
    Rename(String),
    SetOwner(RoleName),
    /// `SET TABLESPACE` is the option `tablespace`.
    Options(Vec<NamedOption>),
}

/// `CLUSTER`. Without a table it means all that have been clustered before.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    pub table: Option<QualifiedName>,
    pub index: Option<String>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReplicaIdentity {
    Default,
    Nothing,
    Full,
    Index(String),
}

/// What `ALTER COLUMN` can say about how PostgreSQL stores and samples a column. `None` is `DEFAULT`.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnTuning {
    Storage(Option<String>),
    Compression(Option<String>),
    /// -1 for the default.
    Statistics(i64),
    SetOptions(Vec<NamedOption>),
    ResetOptions(Vec<NamedOption>),
}

/// A kind of object that cannot be created.
#[derive(Debug, PartialEq)]
pub struct AbsentKind {
    pub tag: &'static str,
    pub noun: &'static str,
    /// The system table and column that list the built-in ones.
    pub table: &'static str,
    pub column: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DropAbsent {
    pub kind: &'static AbsentKind,
    pub if_exists: bool,
    pub names: Vec<QualifiedName>,
    pub cascade: bool,
    /// An operator class's or family's.
    pub method: Option<String>,
}
