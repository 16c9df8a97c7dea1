//! PL/pgSQL, over an interface that runs SQL.
//!
//! [`compile`] turns a body into a tree whose variables are numbered. Each piece of SQL in it is parsed then, and lists
//! the variables that it may name. It is prepared when it is first reached, with those variables as its parameters, and
//! again only if the catalog, the search path or a record's fields have changed. An expression that reads no table
//! is computed from the variables where they lie, and never meets the executor.

mod compile;
mod host;
mod row;
mod run;
mod tree;

pub use compile::{Heading, Parameter, compile};
pub use host::{Check, CursorKind, Host, Location, Names, Plan, PlanKind, Request, Shape, Sink};
pub use row::Row;
pub use run::{Firing, call, call_each, fire, is_self_contained};
pub use tree::{Function, Returns};
