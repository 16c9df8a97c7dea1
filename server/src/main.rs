//! A database server for PostgreSQL clients.

fn main() {}
