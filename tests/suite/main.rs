//! Tests that start the real server and talk to it as clients do.

mod access;
mod access_paths;
mod authentication;
mod backup;
mod configuration;
mod containers;
mod definitions;
mod driver;
mod durability;
mod first_start;
mod functions;
mod fuzz;
mod large_objects;
mod monitoring;
mod operators;
mod optimizer;
mod partitions;
mod protocol;
mod samples;
mod scans;
mod schema_crashes;
mod scripts;
mod search_indexes;
mod serializable;
mod startup;
mod stored;
mod transactions;

use harness::Launch;

fn launch() -> Launch {
    Launch::new(env!("CARGO_BIN_EXE_forerun"), env!("CARGO_TARGET_TMPDIR"))
}
