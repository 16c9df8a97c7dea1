//! The schema as an immutable value.
