//! Binding, rewriting and costing of queries.

pub mod bind;
pub mod optimize;
pub mod plan;
pub mod print;
pub mod statistics;
