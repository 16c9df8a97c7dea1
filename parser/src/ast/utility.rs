//! Statements that act on the connection, its transaction or whole tables.

use super::{Expr, Identifier, NamedOption, QualifiedName, Query, Statement, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum TransactionCommand {
    /// `start` is true for `START TRANSACTION`, which has a command tag of its own.
    Begin {
        modes: Vec<TransactionMode>,
        start: bool,
    },
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    /// `PREPARE TRANSACTION`
    Prepare,
    /// `COMMIT PREPARED` or `ROLLBACK PREPARED`
    FinishPrepared {
        commits: bool,
        name: String,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionMode {
    Isolation(IsolationLevel),
    ReadOnly(bool),
    Deferrable(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsolationLevel {
    ReadUncommitted,
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Set {
    /// `SET TIME ZONE`, `NAMES`, `SCHEMA`, `ROLE` and `SESSION AUTHORIZATION` arrive under their settings' names.
    Variable {
        name: String,
        value: SetValue,
        local: bool,
    },
    Transaction(Vec<TransactionMode>),
    SessionCharacteristics(Vec<TransactionMode>),
    TransactionSnapshot(String),
    /// No names means `ALL`.
    Constraints {
        names: Vec<QualifiedName>,
        deferred: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum SetValue {
    Default,
    FromCurrent,
    List(Vec<SetArgument>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum SetArgument {
    /// A string or a word, which list settings such as `search_path` quote as an identifier.
    /// `SET TIME ZONE INTERVAL '1:00'` gives `INTERVAL '1:00'`.
    Text(String),
    Number(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    All,
    Plans,
    Sequences,
    Temporary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prepare {
    pub name: String,
    pub parameter_types: Vec<TypeName>,
    pub statement: Statement,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Execute {
    pub name: String,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeclareCursor {
    pub name: String,
    pub binary: bool,
    pub scroll: Option<bool>,
    pub hold: bool,
    pub query: Query,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub cursor: String,
    pub direction: FetchDirection,
    pub is_move: bool,
}

/// Counts may be negative. `ALL` is `i64::MAX`, `FIRST` is `Absolute(1)` and `LAST` is `Absolute(-1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchDirection {
    Forward(i64),
    Backward(i64),
    Absolute(i64),
    Relative(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    pub tables: Vec<QualifiedName>,
    pub mode: TableLockMode,
    pub no_wait: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableLockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyStatement {
    pub subject: CopySubject,
    pub is_from: bool,
    pub endpoint: CopyEndpoint,
    pub options: Vec<NamedOption>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CopySubject {
    Table { name: QualifiedName, columns: Vec<Identifier> },
    Statement(Statement),
}

#[derive(Clone, Debug, PartialEq)]
pub enum CopyEndpoint {
    /// `STDIN` or `STDOUT`
    Client,
    File(String),
    Program(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Explain {
    pub options: Vec<NamedOption>,
    pub statement: Statement,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Vacuum {
    /// False for `ANALYZE`. `VACUUM ANALYZE` has the option `analyze`.
    pub is_vacuum: bool,
    pub options: Vec<NamedOption>,
    pub tables: Vec<VacuumTable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VacuumTable {
    pub name: QualifiedName,
    pub columns: Vec<String>,
}
