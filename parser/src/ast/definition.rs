//! Statements that define, change and drop objects.

use super::{
    Cluster, ColumnTuning, CreateStatistics, DatabaseChange, Execute, Expr, Identifier, Lineage, LineageChange,
    NamedOption, ObjectName, QualifiedName, Query, ReplicaIdentity, RoleName, StatisticsChange, TypeName,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Access(Box<super::AccessDefinition>),
    Routine(Box<super::RoutineDefinition>),
    /// `CONNECTION LIMIT` is the option `connection_limit`.
    CreateDatabase {
        name: String,
        options: Vec<NamedOption>,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
        force: bool,
    },
    AlterDatabase {
        name: String,
        change: DatabaseChange,
    },
    SetSchemaOwner {
        name: String,
        owner: RoleName,
    },
    Comment {
        on: ObjectName,
        text: Option<String>,
    },
    Cluster(Cluster),
    DropAbsent(super::DropAbsent),
    CreateMaterializedView(Box<CreateMaterializedView>),
    Refresh {
        name: QualifiedName,
        concurrently: bool,
        with_data: bool,
    },
    CreateStatistics(CreateStatistics),
    AlterStatistics {
        name: QualifiedName,
        if_exists: bool,
        change: StatisticsChange,
    },
    CreateSchema(CreateSchema),
    Type(Box<super::TypeStatement>),
    CreateTable(CreateTable),
    CreateTableAs(Box<CreateTableAs>),
    CreateIndex(CreateIndex),
    CreateView(Box<CreateView>),
    CreateSequence(CreateSequence),
    CreateExtension(CreateExtension),
    AlterRelation(AlterRelation),
    AlterSequence {
        name: QualifiedName,
        if_exists: bool,
        options: Vec<SequenceOption>,
    },
    RenameSchema {
        name: String,
        new_name: String,
    },
    Drop(DropObjects),
    Linguistic(Box<super::LinguisticStatement>),
    Trigger(super::TriggerDefinition),
    /// `CREATE OPERATOR CLASS … USING hash`, with its second support function.
    CreateHashClass {
        name: QualifiedName,
        ty: Box<super::TypeName>,
        function: Box<super::RoutineRef>,
    },
    Rule(Box<super::RuleDefinition>),
    Truncate {
        tables: Vec<QualifiedName>,
        restart_identity: bool,
        cascade: bool,
    },
    /// `CONCURRENTLY` is the option `concurrently`.
    Reindex {
        target: ReindexTarget,
        options: Vec<NamedOption>,
    },
}

impl Definition {
    /// The command tag, which also names the statement in errors.
    pub fn tag(&self) -> &'static str {
        match self {
            Self::CreateDatabase { .. } => "CREATE DATABASE",
            Self::DropDatabase { .. } => "DROP DATABASE",
            Self::AlterDatabase { .. } => "ALTER DATABASE",
            Self::Access(definition) => definition.tag(),
            Self::SetSchemaOwner { .. } => "ALTER SCHEMA",
            Self::Comment { .. } => "COMMENT",
            Self::Cluster(_) => "CLUSTER",
            Self::DropAbsent(drop) => drop.kind.tag,
            Self::CreateMaterializedView(_) => "CREATE MATERIALIZED VIEW",
            Self::Refresh { .. } => "REFRESH MATERIALIZED VIEW",
            Self::CreateStatistics(_) => "CREATE STATISTICS",
            Self::AlterStatistics { .. } => "ALTER STATISTICS",
            Self::Type(statement) => statement.tag(),
            Self::Routine(definition) => definition.tag(),
            Self::CreateSchema(_) => "CREATE SCHEMA",
            Self::CreateTable(_) => "CREATE TABLE",
            Self::CreateTableAs(create) if create.select_into => "SELECT INTO",
            Self::CreateTableAs(_) => "CREATE TABLE AS",
            Self::CreateIndex(_) => "CREATE INDEX",
            Self::CreateView(_) => "CREATE VIEW",
            Self::CreateSequence(_) => "CREATE SEQUENCE",
            Self::CreateExtension(_) => "CREATE EXTENSION",
            Self::AlterRelation(alter) => match alter.kind {
                ObjectKind::Index => "ALTER INDEX",
                ObjectKind::View => "ALTER VIEW",
                ObjectKind::MaterializedView => "ALTER MATERIALIZED VIEW",
                ObjectKind::Sequence => "ALTER SEQUENCE",
                _ => "ALTER TABLE",
            },
            Self::AlterSequence { .. } => "ALTER SEQUENCE",
            Self::RenameSchema { .. } => "ALTER SCHEMA",
            Self::Drop(drop) => match drop.kind {
                ObjectKind::Table => "DROP TABLE",
                ObjectKind::Index => "DROP INDEX",
                ObjectKind::View => "DROP VIEW",
                ObjectKind::MaterializedView => "DROP MATERIALIZED VIEW",
                ObjectKind::Statistics => "DROP STATISTICS",
                ObjectKind::Sequence => "DROP SEQUENCE",
                ObjectKind::Schema => "DROP SCHEMA",
                ObjectKind::Extension => "DROP EXTENSION",
            },
            Self::Truncate { .. } => "TRUNCATE TABLE",
            Self::CreateHashClass { .. } => "CREATE OPERATOR CLASS",
            Self::Rule(definition) => definition.tag(),
            Self::Linguistic(statement) => statement.tag(),
            Self::Trigger(definition) => definition.tag(),
            Self::Reindex { .. } => "REINDEX",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    Index,
    View,
    MaterializedView,
    Statistics,
    Sequence,
    Schema,
    Extension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCommit {
    PreserveRows,
    DeleteRows,
    Drop,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSchema {
    /// Without a name, the schema is named after its owner.
    pub name: Option<String>,
    pub owner: Option<RoleName>,
    pub if_not_exists: bool,
    pub elements: Vec<Definition>,
}

/// What `CREATE TABLE` and `CREATE TABLE AS` have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct NewTable {
    pub name: QualifiedName,
    pub persistence: Persistence,
    pub if_not_exists: bool,
    pub access_method: Option<String>,
    pub options: Vec<NamedOption>,
    pub on_commit: Option<OnCommit>,
    pub tablespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub table: NewTable,
    pub elements: Vec<TableElement>,
    /// For a typed table.
    pub of_type: Option<QualifiedName>,
    pub lineage: Lineage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs {
    pub table: NewTable,
    pub columns: Vec<String>,
    pub source: TableSource,
    pub with_data: bool,
    pub select_into: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableSource {
    Query(Box<Query>),
    Execute(Execute),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableElement {
    Column(ColumnDefinition),
    /// For a column that the table has from elsewhere.
    ColumnOptions {
        name: Identifier,
        constraints: Vec<Constraint>,
    },
    Constraint(Constraint),
    Like {
        source: QualifiedName,
        including: Vec<LikeProperty>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LikeProperty {
    Comments,
    Compression,
    Constraints,
    Defaults,
    Generated,
    Identity,
    Indexes,
    Statistics,
    Storage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: Identifier,
    pub type_name: TypeName,
    pub collation: Option<QualifiedName>,
    pub tuning: Vec<ColumnTuning>,
    /// A constraint that takes a list of columns has this column in it.
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<String>,
    pub kind: ConstraintKind,
    pub attributes: ConstraintAttributes,
    pub at: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConstraintAttributes {
    pub deferrable: bool,
    pub initially_deferred: bool,
    pub not_valid: bool,
    pub no_inherit: bool,
    pub not_enforced: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstraintKind {
    Null,
    NotNull {
        column: String,
    },
    Default(Expr),
    Identity {
        always: bool,
        options: Vec<SequenceOption>,
    },
    Generated {
        value: Expr,
        stored: bool,
    },
    Check(Expr),
    Key(KeyConstraint),
    /// `PRIMARY KEY USING INDEX name` or `UNIQUE USING INDEX name`
    KeyUsingIndex {
        primary: bool,
        index: String,
    },
    ForeignKey(ForeignKey),
    Exclusion(Exclusion),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exclusion {
    pub method: Option<String>,
    pub elements: Vec<(IndexElement, super::Operator)>,
    pub include: Vec<String>,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<String>,
    pub predicate: Option<Expr>,
}

/// `PRIMARY KEY` or `UNIQUE`
#[derive(Clone, Debug, PartialEq)]
pub struct KeyConstraint {
    pub primary: bool,
    /// Of the last column.
    pub without_overlaps: bool,
    pub columns: Vec<String>,
    pub include: Vec<String>,
    pub nulls_not_distinct: bool,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub referenced_table: QualifiedName,
    pub referenced_columns: Vec<String>,
    pub match_full: bool,
    pub on_update: ReferentialAction,
    pub on_delete: ReferentialAction,
}

/// An empty list of columns means all of the key's.
#[derive(Clone, Debug, PartialEq)]
pub enum ReferentialAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull(Vec<String>),
    SetDefault(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<String>,
    pub table: QualifiedName,
    pub unique: bool,
    pub concurrently: bool,
    pub if_not_exists: bool,
    pub access_method: Option<String>,
    pub elements: Vec<IndexElement>,
    pub include: Vec<IndexElement>,
    pub nulls_not_distinct: bool,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<String>,
    pub predicate: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexElement {
    /// A plain column is an [`super::ExprKind::Column`] of one name.
    pub value: Expr,
    pub collation: Option<QualifiedName>,
    pub operator_class: Option<QualifiedName>,
    pub class_options: Vec<NamedOption>,
    pub descending: Option<bool>,
    pub nulls_first: Option<bool>,
}

/// A `RECURSIVE` view arrives as a view over a recursive `WITH`.
#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub name: QualifiedName,
    pub persistence: Persistence,
    pub or_replace: bool,
    pub columns: Vec<String>,
    /// `WITH CHECK OPTION` is the option `check_option`.
    pub options: Vec<NamedOption>,
    /// The text of the query alone, which is what a view stores.
    pub sql: String,
    /// Where that text starts in the statement's, unless it was rewritten.
    pub sql_at: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateMaterializedView {
    pub table: NewTable,
    pub columns: Vec<String>,
    /// As in [`CreateView`].
    pub sql: String,
    pub sql_at: usize,
    pub with_data: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSequence {
    pub name: QualifiedName,
    pub persistence: Persistence,
    pub if_not_exists: bool,
    pub options: Vec<SequenceOption>,
}

/// The parser has checked that no option is given twice.
#[derive(Clone, Debug, PartialEq)]
pub enum SequenceOption {
    As(TypeName),
    Increment(i64),
    MinValue(Option<i64>),
    MaxValue(Option<i64>),
    Start(i64),
    Restart(Option<i64>),
    Cache(i64),
    Cycle(bool),
    /// A table and its column, or `NONE`.
    OwnedBy(Option<(QualifiedName, String)>),
    /// `SEQUENCE NAME`, for an identity column.
    Name(QualifiedName),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateExtension {
    pub name: String,
    pub if_not_exists: bool,
    pub schema: Option<String>,
    pub version: Option<String>,
}

/// `ALTER TABLE`, `INDEX` or `VIEW`, and the forms of `ALTER SEQUENCE` that they share.
#[derive(Clone, Debug, PartialEq)]
pub struct AlterRelation {
    pub kind: ObjectKind,
    pub name: QualifiedName,
    pub if_exists: bool,
    pub actions: Vec<AlterAction>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterAction {
    EnableRowSecurity(bool),
    ForceRowSecurity(bool),
    AddColumn {
        column: ColumnDefinition,
        if_not_exists: bool,
    },
    DropColumn {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    AlterColumn {
        name: String,
        change: ColumnChange,
    },
    AddConstraint(Constraint),
    DropConstraint {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    ValidateConstraint(String),
    AlterConstraint(ConstraintChange),
    SwitchTriggers(super::TriggerSwitch),
    SetOptions(Vec<NamedOption>),
    ResetOptions(Vec<NamedOption>),
    SetOwner(RoleName),
    SetLogged(bool),
    /// `OF type`, or `NOT OF`.
    SetRowType(Option<QualifiedName>),
    SetTablespace(String),
    SetAccessMethod(Option<String>),
    ClusterOn(Option<String>),
    SetReplicaIdentity(ReplicaIdentity),
    SetKeyStatistics {
        place: usize,
        target: i64,
    },
    Lineage(LineageChange),
    SetSchema(String),
    Rename(String),
    RenameColumn {
        name: String,
        new_name: String,
    },
    RenameConstraint {
        name: String,
        new_name: String,
    },
}

/// `ALTER CONSTRAINT`. What is not given stays as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct ConstraintChange {
    pub name: String,
    /// Whether it is deferrable, and initially deferred.
    pub deferral: Option<(bool, bool)>,
    pub enforced: Option<bool>,
    pub inherit: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnChange {
    SetDefault(Expr),
    DropDefault,
    SetNotNull,
    DropNotNull,
    SetExpression(Expr),
    DropExpression {
        if_exists: bool,
    },
    Tune(ColumnTuning),
    SetType {
        type_name: TypeName,
        collation: Option<QualifiedName>,
        using: Option<Expr>,
    },
    AddIdentity {
        always: bool,
        options: Vec<SequenceOption>,
    },
    /// `SET GENERATED`, `SET` with a sequence option, and `RESTART`.
    ChangeIdentity {
        always: Option<bool>,
        options: Vec<SequenceOption>,
    },
    DropIdentity {
        if_exists: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct DropObjects {
    pub kind: ObjectKind,
    pub names: Vec<QualifiedName>,
    pub if_exists: bool,
    pub cascade: bool,
    pub concurrently: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReindexTarget {
    Index(QualifiedName),
    Table(QualifiedName),
    Schema(String),
    Database(Option<String>),
    System(Option<String>),
}
