//! Times Forerun beside PostgreSQL and DuckDB, on the same rows and in one run, and compares the answers.

mod cases;
mod duckdb;
mod report;
mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::cases::{Case, Suite};
use crate::duckdb::DuckDb;
use crate::report::Report;
use crate::server::Server;

#[derive(Parser)]
#[command(name = "cargo bench --bench peers --")]
struct Options {
    /// The suites to run. All, if none is named.
    suites: Vec<SuiteName>,
    /// Multiplies the data.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The folder of PostgreSQL 18's `initdb` and `postgres`, if they are not on PATH.
    #[arg(long, env = "PG_BIN")]
    pg_bin: Option<PathBuf>,
    /// DuckDB's command-line program.
    #[arg(long, env = "DUCKDB", default_value = "duckdb")]
    duckdb: PathBuf,
    /// Where the data goes. Cold reads are timed on this disk.
    #[arg(long, default_value = "/var/tmp")]
    directory: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum SuiteName {
    Scan,
    Prefetch,
    Tpch,
    Reports,
}

fn main() -> Result<()> {
    let forerun = Path::new(env!("CARGO_BIN_EXE_forerun"));
    let options = Options::parse();
    let names = if options.suites.is_empty() { SuiteName::value_variants() } else { &options.suites };
    for name in names {
        let scratch = tempfile::tempdir_in(&options.directory)?;
        let mut duckdb = DuckDb::start(&options.duckdb, scratch.path())?;
        let suite = match name {
            SuiteName::Scan => cases::scan(options.scale),
            SuiteName::Prefetch => cases::prefetch(options.scale),
            SuiteName::Tpch => cases::tpch(options.scale),
            SuiteName::Reports => cases::reports(options.scale),
        };
        let is_cold = suite.cases.iter().any(|case| case.cold.is_some());
        let mut servers = [
            Server::forerun(forerun, scratch.path())?,
            Server::postgres(options.pg_bin.as_deref().unwrap_or("".as_ref()), scratch.path(), is_cold)?,
        ];
        load(&suite, &mut servers, &mut duckdb, scratch.path())?;
        let mut report = Report::new(suite.name, suite.switch);
        for case in &suite.cases {
            report.add(&case.name, run(&suite, case, &mut servers, &mut duckdb)?);
        }
        report.finish();
    }
    Ok(())
}

fn load(suite: &Suite, servers: &mut [Server; 2], duckdb: &mut DuckDb, scratch: &Path) -> Result<()> {
    let csv = scratch.join("rows.csv");
    for table in &suite.tables {
        table.rows.write(&csv, duckdb)?;
        let create = format!("CREATE TABLE {} ({})", table.name, table.columns);
        duckdb.run(&format!("{create}; COPY {} FROM 'rows.csv' (HEADER false); CHECKPOINT", table.name))?;
        for server in &mut *servers {
            server.query(&create)?;
            server.copy_in(table.name, &csv)?;
            table
                .indexes
                .iter()
                .try_for_each(|key| server.query(&format!("CREATE INDEX ON {} ({key})", table.name)).map(drop))?;
        }
    }
    let steps = ["CREATE EXTENSION pg_buffercache", "VACUUM ANALYZE", "CHECKPOINT", suite.settings];
    servers.iter_mut().try_for_each(|server| steps.iter().try_for_each(|step| server.query(step).map(drop)))
}

/// Forerun's time, and those of PostgreSQL, DuckDB and Forerun with the suite's feature off.
fn run(
    suite: &Suite,
    case: &Case,
    [forerun, postgres]: &mut [Server; 2],
    duckdb: &mut DuckDb,
) -> Result<[Option<Duration>; 4]> {
    let answer = |server: &mut Server| {
        server.query(&case.sql).map(|mut rows| {
            rows.sort();
            rows
        })
    };
    ensure!(answer(forerun)? == answer(postgres)?, "{}: the answer is not PostgreSQL's", case.name);
    let time = |server: &mut Server| {
        median(|| {
            case.cold.iter().try_for_each(|table| {
                server.query(&format!("SELECT pg_buffercache_evict_relation('{table}')")).map(drop)
            })?;
            server.time(&case.sql)
        })
    };
    let mut times = [Some(time(forerun)?), Some(time(postgres)?), None, None];
    if case.cold.is_none() {
        times[2] = Some(median(|| duckdb.run(&case.sql))?);
    }
    if let Some(switch) = suite.switch {
        forerun.query(&format!("SET {switch} = off"))?;
        times[3] = Some(time(forerun)?);
        forerun.query(&format!("RESET {switch}"))?;
    }
    Ok(times)
}

/// Of 5 to 25 runs: as many as fit in a second.
fn median(mut run: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = Vec::new();
    while times.len() < 5 || (times.len() < 25 && times.iter().sum::<Duration>() < Duration::from_secs(1)) {
        times.push(run()?);
    }
    times.sort();
    Ok(times[times.len() / 2])
}
