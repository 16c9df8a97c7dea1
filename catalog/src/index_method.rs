//! What indexes other than B-trees have, and exclusion constraints.

use expr::Expr;
use functions::index::{IndexMethod, MakeRing, OperatorClass};
use serde::{Deserialize, Serialize};

use crate::Index;

const DEFAULT_PAGES_PER_RANGE: u32 = 32;

/// A key's operator class, in an index that is not a B-tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SearchClass {
    pub name: String,
    pub is_default: bool,
    /// They tune signatures and filters that only PostgreSQL has, and are kept for dumps.
    pub options: crate::Options,
}

/// Two rows conflict if this holds for every key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExclusionOperator {
    pub symbol: String,
    /// Column 0 is one row's key, and column 1 the other's.
    pub test: Expr,
}

impl Index {
    pub fn is_btree(&self) -> bool {
        self.method == IndexMethod::BTree
    }

    /// `None` for a key that is stored as it sorts, or hashed.
    pub fn search_class(&self, position: usize) -> Option<&'static OperatorClass> {
        functions::registry().operator_class_named(self.method, &self.keys[position].search_class.name)
    }

    /// How it finds the rows that are nearest to an operand by this operator, if it can.
    pub fn ring(&self, position: usize, symbol: &str, operand: types::Type, commuted: bool) -> Option<MakeRing> {
        match self.search_class(position) {
            Some(class) => class.ring_for(symbol, commuted),
            None if self.method == IndexMethod::Gist && operand.is(self.keys[position].expr.ty) => {
                functions::registry().ordered_ring_for(operand, symbol)
            }
            None => None,
        }
    }

    pub fn pages_per_range(&self) -> u32 {
        self.options.get("pages_per_range").and_then(|pages| pages.parse().ok()).unwrap_or(DEFAULT_PAGES_PER_RANGE)
    }

    /// Whether it was declared with EXCLUDE.
    pub fn is_exclusion_constraint(&self) -> bool {
        !self.exclusion.is_empty() && !self.without_overlaps
    }

    /// Whether it can refuse a row because of another.
    pub fn is_constraining(&self) -> bool {
        self.unique || !self.exclusion.is_empty()
    }
}
