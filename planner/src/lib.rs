//! Binding, rewriting and costing of queries.
