//! Large objects.
//!
//! They are rows of two ordinary tables, so they commit, recover and are vacuumed like any others. A database gets
//! those tables with its first large object. A list of privileges is an object of the catalog, as a built-in function's is.

mod contents;
mod functions;
mod ownership;
mod tables;

pub(crate) use functions::{Descriptors, register};
pub(crate) use ownership::{change_owner, drop_owned, reassign_owned, securable, securable_of};
pub(crate) use tables::owners;
