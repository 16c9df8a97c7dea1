//! Everything between a client's messages and the executor.
//!
//! A [`Cluster`] is the open data directory. A [`Connection`] holds one client's transaction, settings, prepared
//! statements and portals, and answers through a [`Client`]. Its calls may wait, so they belong on a fiber.

mod administration;
mod advisory;
mod backend;
mod check;
mod client;
mod cluster;
mod command;
mod connection;
mod context;
mod copy;
mod cursor;
mod ddl;
mod deferred;
mod detached;
mod environment;
mod fast_path;
mod forgetting;
mod identity;
mod isolation;
mod large_object;
mod literals;
mod maintenance;
mod monitor;
mod notification;
mod operator;
pub mod password;
mod plan;
mod portal;
mod prepared;
mod registry;
mod routine;
mod settings;
mod store;
mod system;
mod tables;
mod transaction;
mod trigger;
mod type_catalog;

pub use backend::Backend;
pub use check::Checked;
pub use client::{Client, Formats, Rows, Tag};
pub use cluster::{Cluster, SUPERUSER};
pub use connection::{Arguments, Connection, Login};
pub(crate) use context::Context;
pub(crate) use environment::Environment;
pub use operator::{AccessRule, Encryption, NameMapping, Operator};
pub use planner::plan::ResultColumn;
pub use settings::{AUTO_CONFIG_FILE, Configuration, Founder, Settings, Source, Sources, included_files, replace_file};
pub use transaction::TransactionStatus;
