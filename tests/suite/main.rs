//! Tests that start the real server and talk to it as clients do.

mod access_paths;
mod authentication;
mod definitions;
mod driver;
mod durability;
mod operators;
mod optimizer;
mod protocol;
mod scans;
mod scripts;
mod serializable;
mod startup;
mod transactions;

use harness::Launch;

fn launch() -> Launch {
    Launch::new(env!("CARGO_BIN_EXE_forerun"), env!("CARGO_TARGET_TMPDIR"))
}
