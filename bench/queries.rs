//! Loading a suite's tables and timing its queries.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::cases::{Case, Suite};
use crate::duckdb::DuckDb;
use crate::report::Report;
use crate::server::Server;

pub struct Systems {
    pub forerun: Server,
    pub postgres: Server,
    pub duckdb: DuckDb,
}

impl Systems {
    pub fn load(&mut self, suite: &Suite, scratch: &Path) -> Result<()> {
        let csv = scratch.join("rows.csv");
        for table in &suite.tables {
            table.rows.write(&csv, &mut self.duckdb)?;
            let create = format!("CREATE TABLE {} ({})", table.name, table.columns);
            if !suite.is_cold() {
                self.duckdb
                    .run(&format!("{create}; COPY {} FROM 'rows.csv' (HEADER false); CHECKPOINT", table.name))?;
            }
            for server in [&mut self.forerun, &mut self.postgres] {
                server.query(&create)?;
                server.copy_in(&format!("COPY {} FROM STDIN (FORMAT csv)", table.name), File::open(&csv)?)?;
                for key in table.indexes {
                    server.query(&format!("CREATE INDEX ON {} ({key})", table.name))?;
                }
            }
        }
        for step in ["CREATE EXTENSION pg_buffercache", "VACUUM ANALYZE", suite.setup, "CHECKPOINT"] {
            self.forerun.query(step)?;
            self.postgres.query(step)?;
        }
        Ok(())
    }

    pub fn run(&mut self, suite: &Suite) -> Result<()> {
        let peers = ["PostgreSQL"].into_iter().chain((!suite.is_cold()).then_some("DuckDB"));
        let mut report = Report::new(suite.name, peers.chain(suite.variants.iter().map(|variant| variant.name)));
        for case in &suite.cases {
            check_answer(&mut self.forerun, &mut self.postgres, case)?;
            let mut times = vec![time(&mut self.forerun, case, "")?, time(&mut self.postgres, case, "")?];
            if !suite.is_cold() {
                times.push(median(|| self.duckdb.run(&case.sql))?);
            }
            for variant in suite.variants {
                times.push(time(&mut self.forerun, case, variant.settings)?);
            }
            report.add(&case.name, &times);
        }
        report.finish();
        Ok(())
    }
}

pub fn check_answer(forerun: &mut Server, postgres: &mut Server, case: &Case) -> Result<()> {
    let is_same = sorted_answer(forerun, case)? == sorted_answer(postgres, case)?;
    ensure!(is_same, "{}: the answer is not PostgreSQL's", case.name);
    Ok(())
}

fn sorted_answer(server: &mut Server, case: &Case) -> Result<Vec<Vec<Option<String>>>> {
    server.query(&format!("RESET ALL; {}", case.settings))?;
    let mut rows = server.query(&case.sql)?;
    rows.sort();
    Ok(rows)
}

pub fn time(server: &mut Server, case: &Case, more_settings: &str) -> Result<Duration> {
    server.query(&format!("RESET ALL; {}; {more_settings}", case.settings))?;
    median(|| {
        server.query(&case.before)?;
        server.time(&case.sql)
    })
}

/// Of 3 to 25 runs: as many as fit in a second.
pub fn median(mut run: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = Vec::new();
    while times.len() < 3 || (times.len() < 25 && times.iter().sum::<Duration>() < Duration::from_secs(1)) {
        times.push(run()?);
    }
    times.sort();
    Ok(times[times.len() / 2])
}
