//! Sequences. The current value is a counter in storage, which no transaction rolls back.

use serde::{Deserialize, Serialize};
use types::{Oid, Type};

use crate::Persistence;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequence {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub persistence: Persistence,
    /// The id of the storage file that has the counter.
    pub file: u64,
    pub ty: Type,
    pub start: i64,
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub cache: i64,
    pub cycle: bool,
    pub owned_by: Option<SequenceOwner>,
}

/// The column that takes the sequence with it when it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SequenceOwner {
    pub table: Oid,
    pub column: usize,
    pub identity: bool,
}
