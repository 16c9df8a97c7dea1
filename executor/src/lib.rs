//! Batch operators that run plans.
