//! Batch operators that run plans.
//!
//! There is one executor. Operators pull batches from their inputs; a point query is a batch of one, and a parallel
//! query is the same operators on each core (see `parallel`). Whatever may outgrow `work_mem` spills, or else is
//! charged to the server's limit.

mod aggregate;
mod append;
mod budget;
mod build;
mod context;
mod cte;
mod execution;
mod expand_sets;
pub mod explain;
mod hash;
mod join;
mod limit;
pub mod modify;
mod operator;
mod parallel;
mod profile;
mod rescan;
mod row_order;
mod rows;
mod scan;
mod search_keys;
mod set_op;
mod sort;
mod spool;
mod statement;
mod subplan;
mod surplus;
mod transform;
mod values;
mod window;

pub use budget::Budget;
pub(crate) use context::Context;
pub use execution::Execution;
pub use profile::{NodeProfile, Profile};
pub use row_order::writes_row_by_row;
pub use spool::Spool;
pub use statement::{Limits, Relations, Statement};
