//! What the tests in `suite` are made of: a server process, a client that shows every message, and SQL scripts.

mod client;
pub mod message;
mod process;
pub mod script;
mod server;

pub use client::{Client, Failure};
pub use process::{Process, give_to_postgres};
pub use server::{Launch, PASSWORD, Server};
