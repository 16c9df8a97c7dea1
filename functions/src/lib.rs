//! The registry of built-in functions, operators, casts and aggregates.
