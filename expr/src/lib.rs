//! Bound expression trees and their evaluator.

mod tree;

pub use tree::{ColumnId, Expr, Op, SubqueryId, Syntax, Test};
