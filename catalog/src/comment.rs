//! What `COMMENT ON` attaches to an object or to a part of one.

use serde::{Deserialize, Serialize};
use types::Oid;

use crate::Address;

/// An object of its own, so that one mechanism serves every kind, and commenting never rewrites its subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comment {
    pub oid: Oid,
    pub on: Address,
    /// The text. It has this name because every object has one.
    pub name: String,
    /// Its subject ends with its connection.
    pub temporary: bool,
}
