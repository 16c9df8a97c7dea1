//! SQL types, values, column vectors and errors.

mod error;

pub use error::{Error, Report, Result, Severity, SqlState};
