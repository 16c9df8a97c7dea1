//! Times Forerun beside PostgreSQL and DuckDB, on the same rows and in one run, and compares the answers.

mod cases;
mod certificate;
mod chart;
mod duckdb;
mod queries;
mod report;
mod search;
mod server;
mod sweep;
mod transactions;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::certificate::Certificate;
use crate::duckdb::DuckDb;
use crate::queries::Systems;
use crate::server::Server;

#[derive(Parser)]
#[command(name = "cargo bench --bench peers --")]
struct Options {
    /// The suites to run. All, if none is named.
    suites: Vec<SuiteName>,
    /// Multiplies the data.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// A setting for Forerun, as NAME=VALUE.
    #[arg(long)]
    set: Vec<String>,
    /// The server to time, if not the one that Cargo has built.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_forerun"))]
    forerun: PathBuf,
    /// The folder of PostgreSQL 18's programs, if they are not on PATH.
    #[arg(long, env = "PG_BIN")]
    pg_bin: Option<PathBuf>,
    /// DuckDB's command-line program.
    #[arg(long, env = "DUCKDB", default_value = "duckdb")]
    duckdb: PathBuf,
    /// Where the data goes. Cold reads are timed on this disk.
    #[arg(long, default_value = "/var/tmp")]
    directory: PathBuf,
    /// With the suite `prefetch`, draws time against `effective_io_concurrency` into this SVG file.
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SuiteName {
    Counts,
    Scan,
    Prefetch,
    Plans,
    Tpch,
    ColdTpch,
    Reports,
    Search,
    ColdSearch,
    Sweep,
    TlsSweep,
    UncachedSweep,
    Transactions,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let names = if options.suites.is_empty() { SuiteName::value_variants() } else { &options.suites };
    names.iter().try_for_each(|&name| run(name, &options))
}

fn run(name: SuiteName, options: &Options) -> Result<()> {
    let scratch = tempfile::tempdir_in(&options.directory)?;
    let (scale, programs) = (options.scale, options.pg_bin.as_deref().unwrap_or("".as_ref()));
    let start_with = |is_cold, shared: &[String]| -> Result<[Server; 2]> {
        let forerun = Server::forerun(&options.forerun, scratch.path(), &[shared, &options.set].concat())?;
        Ok([forerun, Server::postgres(programs, scratch.path(), is_cold, shared)?])
    };
    let start = |is_cold| start_with(is_cold, &[]);
    let suite = match name {
        SuiteName::Counts => cases::counts(scale),
        SuiteName::Scan => cases::scan(scale),
        SuiteName::Prefetch => cases::prefetch(scale),
        SuiteName::Plans => cases::plans(scale),
        SuiteName::Tpch => cases::tpch(scale),
        SuiteName::ColdTpch => cases::cold_tpch(scale),
        SuiteName::Reports => cases::reports(scale),
        SuiteName::Search => return search::run(start(false)?, scratch.path(), scale, false),
        SuiteName::ColdSearch => return search::run(start(true)?, scratch.path(), scale, true),
        SuiteName::Sweep => return sweep::run(&mut start(false)?, scale),
        SuiteName::TlsSweep => {
            let certificate = Certificate::write(scratch.path())?;
            let mut servers = start_with(false, &certificate.settings)?;
            servers.iter_mut().try_for_each(|server| server.reconnect_with_tls(&certificate))?;
            return sweep::run_transfers(&mut servers, scale);
        }
        SuiteName::UncachedSweep => {
            return sweep::run_uncached(&mut start_with(true, &[sweep::tenth_of_the_data(scale)])?, scale);
        }
        SuiteName::Transactions => return transactions::run(&start(false)?, programs, scale),
    };
    let [forerun, postgres] = start(suite.is_cold())?;
    let mut systems = Systems { forerun, postgres, duckdb: DuckDb::start(&options.duckdb, scratch.path())? };
    systems.load(&suite, scratch.path())?;
    systems.run(&suite)?;
    match &options.chart {
        Some(path) if name == SuiteName::Prefetch => chart::draw(&mut systems.forerun, &suite.cases[0], path),
        _ => Ok(()),
    }
}
