//! How a partitioned table divides its rows.
//!
//! A partitioned table and its indexes have files like any others, which stay empty.

mod class;
mod condition;
mod hash;
mod lookup;

use expr::Expr;
use serde::{Deserialize, Serialize};
use types::{Oid, Value};

pub use class::HashClass;
pub use hash::{SEED as HASH_SEED, hash_rows};
pub use lookup::{Partitions, Span};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionKey {
    pub strategy: Strategy,
    /// Usually plain columns.
    pub parts: Vec<Expr>,
    /// For each part, a copy of the class that hashes it, unless its type's own hash does.
    pub classes: Vec<Option<HashClass>>,
    /// For each part, the built-in class and the collation that were named, or [`Oid::INVALID`]. Neither changes its order.
    pub named: Vec<[Oid; 2]>,
}

impl PartitionKey {
    /// What [`Partitions::route`] needs: the parts, and then the hashes that their classes give.
    pub fn inputs(&self) -> impl Iterator<Item = Expr> {
        let hashes =
            self.classes.iter().zip(&self.parts).filter_map(|(class, part)| Some(class.as_ref()?.hash_of(part)));
        self.parts.iter().cloned().chain(hashes)
    }

    pub fn has_classes(&self) -> Vec<bool> {
        self.classes.iter().map(Option::is_some).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    Range,
    List,
    Hash,
}

/// Its values have the types of the parent's key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PartitionBound {
    Default,
    List(Vec<Value>),
    /// `to` itself is left out.
    Range {
        from: Vec<RangeEnd>,
        to: Vec<RangeEnd>,
    },
    Hash {
        modulus: u32,
        remainder: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RangeEnd {
    Min,
    At(Value),
    Max,
}

impl Strategy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::List => "list",
            Self::Hash => "hash",
        }
    }
}
