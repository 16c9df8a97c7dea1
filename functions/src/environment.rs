//! What a function may ask of the connection that calls it.

use std::any::Any;

/// Shared by the workers of a parallel plan.
pub trait Environment: Any + Send + Sync {}
