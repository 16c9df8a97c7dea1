//! What the tests in `suite` are made of: a server process, a client that shows every message, and SQL scripts.

mod client;
pub mod message;
pub mod script;
mod server;

pub use client::{Client, Failure};
pub use server::{Launch, PASSWORD, Server};
