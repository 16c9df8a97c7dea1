//! Bound expression trees and their evaluator.
//!
//! There is one evaluator, and it works on batches. A constant is a batch of one row with no columns.

mod evaluate;
mod host;
mod predicate;
mod program;
mod tree;

pub use host::{Host, Standalone, evaluate_constant};
pub use predicate::Predicate;
pub use program::{Needs, Program, Rows};
pub use tree::{ColumnId, Expr, Op, SubqueryId, Syntax, Test};
