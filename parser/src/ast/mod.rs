//! The syntax tree.
//!
//! Names are already folded and truncated. Every `at` is a byte offset into the text that was parsed. The depth of a
//! tree is limited, so cloning or dropping one cannot overflow the stack.

#![expect(clippy::large_enum_variant, reason = "a statement holds one definition, which is boxed whole")]

mod access;
mod annotation;
mod definition;
mod expression;
mod json;
mod linguistic;
mod modification;
mod name;
mod partition;
mod query;
mod routine;
mod rule;
mod trigger;
mod user_type;
mod utility;

use std::ops::Range;

pub use access::*;
pub use annotation::*;
pub use definition::*;
pub use expression::*;
pub use json::*;
pub use linguistic::*;
pub use modification::*;
pub use name::*;
pub use partition::*;
pub use query::*;
pub use routine::*;
pub use rule::*;
pub use trigger::*;
pub use user_type::*;
pub use utility::*;

/// One statement of a query string.
#[derive(Clone, Debug, PartialEq)]
pub struct ParsedStatement {
    pub statement: Statement,
    /// From its first token to the end of its last, without the semicolon.
    pub range: Range<usize>,
    /// What to tell the client even though parsing succeeded, such as a truncated identifier.
    pub notices: Vec<types::Error>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// `SELECT`, `VALUES` or `TABLE`. `SELECT INTO` is a [`Definition::CreateTableAs`].
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),

    Transaction(TransactionCommand),
    Set(Set),
    /// `RESET name`, or `RESET ALL` for `None`.
    Reset(Option<String>),
    /// `SHOW name`, or `SHOW ALL` for `None`.
    Show(Option<String>),
    Discard(Discard),
    Prepare(Box<Prepare>),
    Execute(Execute),
    /// `DEALLOCATE name`, or `DEALLOCATE ALL` for `None`.
    Deallocate(Option<String>),
    DeclareCursor(Box<DeclareCursor>),
    /// `FETCH` or `MOVE`.
    Fetch(Fetch),
    /// `CLOSE name`, or `CLOSE ALL` for `None`.
    Close(Option<String>),
    Listen(String),
    /// `UNLISTEN channel`, or `UNLISTEN *` for `None`.
    Unlisten(Option<String>),
    Notify {
        channel: String,
        payload: Option<String>,
    },
    Lock(Lock),
    Copy(Box<CopyStatement>),
    Explain(Box<Explain>),
    /// `VACUUM` or `ANALYZE`.
    Vacuum(Vacuum),
    Checkpoint,
    /// No name stands for `RESET ALL`.
    AlterSystem {
        name: Option<String>,
        value: SetValue,
    },
    Call(Box<FunctionCall>),
    Do(DoBlock),

    /// Whatever changes the schema or replaces a relation's files.
    Definition(Box<Definition>),
}
