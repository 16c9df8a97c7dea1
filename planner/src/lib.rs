//! Binding, rewriting and costing of queries.

pub mod bind;
pub mod plan;
