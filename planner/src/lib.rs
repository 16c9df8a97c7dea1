//! Binding, rewriting and costing of queries.

pub mod plan;
