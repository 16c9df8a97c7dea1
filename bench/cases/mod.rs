//! What is timed.

mod generated;
mod tpch;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

pub use self::generated::{prefetch, reports, scan};
pub use self::tpch::tpch;
use crate::duckdb::DuckDb;

pub struct Suite {
    pub name: &'static str,
    pub tables: Vec<Table>,
    /// Run once on both servers' connections.
    pub settings: &'static str,
    /// The setting that turns off what the suite is about.
    pub switch: Option<&'static str>,
    pub cases: Vec<Case>,
}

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
    /// A table to evict before each run.
    pub cold: Option<&'static str>,
}

impl Case {
    fn warm(name: impl Into<String>, sql: impl Into<String>) -> Self {
        Self { name: name.into(), sql: sql.into(), cold: None }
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
