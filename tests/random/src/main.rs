//! Compares Forerun with PostgreSQL on random statements.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use harness::{Launch, Process};
use random_queries::{CASES_PER_SCHEMA, Comparison, Schema, Verdict};

/// One schema in this many has a large table.
const LARGE_EVERY: u64 = 4;

#[derive(Parser)]
struct Options {
    /// The seed of the first case. Each later case has the next one.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 10_000)]
    cases: u64,
    /// Stops after this many differences.
    #[arg(long, default_value_t = 10)]
    most_differences: u64,
    /// Makes most cases read a table that is large enough to spill and to be shared among workers.
    #[arg(long)]
    large: bool,
    /// Also prints the cases that were refused or undecided.
    #[arg(long)]
    verbose: bool,
    /// Only prints the schema of the first case.
    #[arg(long)]
    schema: bool,
    /// The statement timeout.
    #[arg(long, default_value = "2s")]
    timeout: String,
    #[arg(long, env = "FORERUN_BIN", default_value = "target/release/forerun")]
    forerun: String,
    /// The folder of PostgreSQL 18's programs, if they are not on PATH.
    #[arg(long, env = "PG_BIN")]
    pg_bin: Option<PathBuf>,
    /// Where the data goes.
    #[arg(long, default_value = "/var/tmp")]
    directory: String,
}

impl Options {
    fn schema_of(&self, seed: u64) -> Schema {
        let number = seed / CASES_PER_SCHEMA;
        let usual = if number % LARGE_EVERY == LARGE_EVERY - 1 { 3 } else { 0 };
        Schema::generate(number, if self.large { 90 } else { usual })
    }
}

fn main() -> std::io::Result<ExitCode> {
    let options = Options::parse();
    let mut schema = options.schema_of(options.seed);
    if options.schema {
        schema.statements.iter().for_each(|statement| println!("{statement};"));
        return Ok(ExitCode::SUCCESS);
    }
    let scratch = tempfile::tempdir_in(&options.directory)?;
    let settings = ["fsync=off", "jit=off", "timezone=UTC", "max_parallel_workers_per_gather=0"];
    let mut postgres = Process::postgres(&options.pg_bin.clone().unwrap_or_default(), scratch.path(), &settings)?;
    let forerun =
        Launch::new(&options.forerun, &options.directory).set("timezone=UTC").set("synchronous_commit=off").start();
    let mut comparison = Comparison { tested: forerun.connect(), reference: postgres.connect()? };

    let [mut agreed, mut refused, mut undecided, mut differed, mut crashes] = [0; 5];
    for seed in options.seed..options.seed + options.cases {
        let has_crashed = comparison.reference.try_rows("").is_err();
        if has_crashed {
            crashes += 1;
            // Until the postmaster has noticed the crash, it takes connections that it then ends.
            while comparison.reference.try_rows("SELECT pg_sleep(0.1)").is_err() {
                comparison.reference = postgres.await_connection()?;
            }
        }
        if seed == options.seed || seed % CASES_PER_SCHEMA == 0 || has_crashed {
            schema = options.schema_of(seed);
            for client in [&mut comparison.tested, &mut comparison.reference] {
                client.run("RESET statement_timeout");
                schema.statements.iter().for_each(|statement| _ = client.run(statement));
                client.run(&format!("SET statement_timeout = '{}'", options.timeout));
            }
        }
        let (verdict, script) = comparison.check(&schema, seed);
        let (count, remark) = match verdict {
            Verdict::Agree => (&mut agreed, None),
            Verdict::Refused(failure) => (&mut refused, options.verbose.then(|| format!("is refused: {failure:?}"))),
            Verdict::Undecided(reason) => (&mut undecided, options.verbose.then(|| format!("is undecided: {reason}"))),
            Verdict::Differ(how) => (&mut differed, Some(format!("differs: {how}"))),
        };
        *count += 1;
        if let Some(remark) = remark {
            println!("-- Seed {seed} {remark}\n{script}");
        }
        if differed == options.most_differences {
            break;
        }
    }
    println!("-- {agreed} cases agree, {refused} are refused by both, {undecided} are undecided, {differed} differ");
    if crashes > 0 {
        println!("-- PostgreSQL crashed in {crashes} of those that are undecided");
    }
    Ok(if differed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
