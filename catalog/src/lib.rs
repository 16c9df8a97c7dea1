//! The schema as an immutable value.

mod table;

pub use table::{Column, Index, IndexKey, Table};
