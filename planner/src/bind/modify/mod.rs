//! INSERT, UPDATE, DELETE and MERGE.

mod assignment;
mod conflict;
mod destination;
mod insert;
mod instead;
mod merge;
mod returning;
mod update;

pub use destination::writable_columns;
pub use insert::insert_from;
