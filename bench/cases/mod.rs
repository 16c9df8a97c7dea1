//! What is timed.

mod cached;
mod cold;
mod tables;
mod tpch;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

pub use self::cached::{counts, reports, scan};
pub use self::cold::{plans, prefetch};
pub use self::tpch::{cold_tpch, tpch};
use crate::duckdb::DuckDb;

pub struct Suite {
    pub name: &'static str,
    pub tables: Vec<Table>,
    /// Run on both servers once the tables are loaded and vacuumed.
    pub setup: &'static str,
    pub variants: &'static [Variant],
    pub cases: Vec<Case>,
}

/// Forerun under other settings.
pub struct Variant {
    pub name: &'static str,
    pub settings: &'static str,
}

const PREFETCH_OFF: &[Variant] = &[Variant { name: "Prefetching off", settings: "SET effective_io_concurrency = 0" }];

pub struct Table {
    pub name: &'static str,
    pub columns: String,
    pub rows: Rows,
    /// For the servers alone.
    pub indexes: &'static [&'static str],
}

pub enum Rows {
    /// In DuckDB's dialect.
    Query(String),
    Lines(Box<dyn Fn() -> Box<dyn Iterator<Item = String>>>),
}

pub struct Case {
    pub name: String,
    pub sql: String,
    pub settings: &'static str,
    /// Run before each timing, to evict pages.
    pub before: String,
}

impl Suite {
    pub fn is_cold(&self) -> bool {
        self.cases.iter().any(|case| !case.before.is_empty())
    }
}

impl Case {
    pub fn warm(name: impl Into<String>, sql: impl Into<String>) -> Self {
        Self { name: name.into(), sql: sql.into(), settings: "", before: String::new() }
    }

    /// With every table and index evicted.
    pub fn cold(name: impl Into<String>, sql: impl Into<String>) -> Self {
        let before = "SELECT pg_buffercache_evict_relation(oid) FROM pg_class
                      WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')";
        Self { before: before.into(), ..Self::warm(name, sql) }
    }
}

impl Rows {
    pub fn write(&self, csv: &Path, duckdb: &mut DuckDb) -> Result<()> {
        match self {
            Self::Query(query) => {
                let path = csv.display().to_string().replace('\'', "''");
                duckdb.run(&format!("COPY ({query}) TO '{path}' (HEADER false)")).map(drop)
            }
            Self::Lines(lines) => {
                let mut file = BufWriter::new(File::create(csv)?);
                lines().try_for_each(|line| writeln!(file, "{line}"))?;
                Ok(file.flush()?)
            }
        }
    }
}
