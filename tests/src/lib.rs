//! Tests that drive the server as its clients do.
