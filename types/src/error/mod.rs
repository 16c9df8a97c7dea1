//! Errors and notices, with the fields that PostgreSQL's clients read.

mod sql_state;

use std::fmt;
use std::ops::{Deref, DerefMut};

pub use sql_state::SqlState;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Debug,
    Log,
    Notice,
    Warning,
    /// Always sent, whatever `client_min_messages` says.
    Info,
    Error,
    /// Ends the connection.
    Fatal,
}

/// Boxed, so that a `Result` of a small value fits in registers.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Report>);

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub severity: Severity,
    pub state: SqlState,
    pub message: String,
    /// A byte offset into the statement's text. The protocol layer turns it into a character position.
    pub position: Option<usize>,
    /// SQL from inside a routine, and the character of it that is at fault.
    pub inner_query: Option<(String, usize)>,
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// One line for each enclosing activity, innermost first.
    pub context: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    pub data_type: Option<String>,
    pub constraint: Option<String>,
    /// Some drivers decide whether to retry by this name.
    pub routine: Option<String>,
}

macro_rules! setters {
    ($($field:ident),*) => {$(
        #[must_use]
        pub fn $field(mut self, text: impl Into<String>) -> Self {
            self.0.$field = Some(text.into());
            self
        }
    )*};
}

impl Error {
    #[cold]
    pub fn new(state: SqlState, message: impl Into<String>) -> Self {
        Self(Box::new(Report {
            severity: Severity::Error,
            state,
            message: message.into(),
            position: None,
            inner_query: None,
            detail: None,
            hint: None,
            context: None,
            schema: None,
            table: None,
            column: None,
            data_type: None,
            constraint: None,
            routine: None,
        }))
    }

    /// A feature of PostgreSQL that Forerun lacks.
    #[cold]
    pub fn unsupported(feature: impl fmt::Display) -> Self {
        Self::new(SqlState::FEATURE_NOT_SUPPORTED, format!("{feature} is not supported"))
    }

    /// A broken invariant that leaves shared state sound, so only the statement need fail.
    #[cold]
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(SqlState::INTERNAL_ERROR, message)
    }

    #[cold]
    pub fn notice(message: impl Into<String>) -> Self {
        Self::new(SqlState::SUCCESSFUL_COMPLETION, message).severity(Severity::Notice)
    }

    setters!(detail, hint, schema, table, column, data_type, constraint, routine);

    #[must_use]
    pub fn severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    /// Points at a byte of the statement, unless a more exact place is known already.
    #[must_use]
    pub fn at(mut self, position: usize) -> Self {
        self.0.position.get_or_insert(position);
        self
    }

    /// Says that its position is in `sql` and not in the client's statement, and counts from `skipped` bytes before it.
    #[must_use]
    pub fn inside(mut self, sql: &str, skipped: usize) -> Self {
        if let Some(position) = self.0.position.take() {
            let before = &sql[..sql.floor_char_boundary(position.saturating_sub(skipped))];
            self.0.inner_query = Some((sql.into(), before.chars().count()));
        }
        self
    }

    #[must_use]
    pub fn context(mut self, line: impl fmt::Display) -> Self {
        self.0.context = Some(match self.0.context.take() {
            Some(inner) => format!("{inner}\n{line}"),
            None => line.to_string(),
        });
        self
    }
}

impl Deref for Error {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Report {
        &mut self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind;
        let state = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => SqlState::DISK_FULL,
            ErrorKind::NotFound => SqlState::UNDEFINED_FILE,
            ErrorKind::PermissionDenied => SqlState::INSUFFICIENT_PRIVILEGE,
            ErrorKind::OutOfMemory => SqlState::OUT_OF_MEMORY,
            _ => SqlState::IO_ERROR,
        };
        Self::new(state, error.to_string())
    }
}

/// Returns an error from the enclosing function: `bail!(DIVISION_BY_ZERO, "division by zero")`.
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)*) => { return Err($crate::error!($($arguments)*)) };
}

/// Builds an error from the name of a [`SqlState`] and a format string.
#[macro_export]
macro_rules! error {
    ($state:ident, $($message:tt)*) => { $crate::Error::new($crate::SqlState::$state, format!($($message)*)) };
}
