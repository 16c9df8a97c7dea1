//! SQL types, values, column vectors and errors.
//!
//! A [`Type`] says what a value means, and its [`Physical`] form how it is held. Everything that moves, compares or
//! hashes values is written for the few physical forms alone.

pub mod array;
mod batch;
pub mod character;
pub mod collation;
pub mod datetime;
mod datum;
pub mod encoding;
pub mod enumeration;
mod error;
pub mod format;
pub mod hash;
pub mod interval;
pub mod json;
pub mod jsonpath;
pub mod like;
pub mod numeric;
pub mod order;
pub mod quote;
pub mod range;
pub mod record;
pub mod scalar;
pub mod search;
mod selection;
mod ty;
mod value;
mod vector;

pub use batch::{BATCH_ROWS, Batch, Column};
pub use error::{Error, Report, Result, Severity, SqlState};
pub use order::{CompareOp, SortOrder};
pub use selection::positions_of;
pub use ty::{Category, Oid, Physical, Type, TypeInfo, named, oid};
pub use value::Value;
pub use vector::{Data, NO_ROW, Native, Strings, StringsWriter, Vector, View};
