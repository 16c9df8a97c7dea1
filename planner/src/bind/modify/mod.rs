//! INSERT, UPDATE, DELETE and MERGE.

mod assignment;
mod conflict;
mod destination;
mod insert;
mod instead;
mod merge;
mod returning;
mod security;
mod update;

pub use destination::{Destination, writable_columns};
pub use insert::insert_from;
pub use instead::events_of;
pub use returning::Returning;
