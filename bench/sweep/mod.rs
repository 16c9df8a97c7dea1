//! Every feature beside PostgreSQL, to find the slow corners.
//!
//! A script is its set-up and then its cases. A case is `-- NAME`, perhaps `-- before: SQL` for what precedes each
//! timing, perhaps `-- through: INTERFACE`, and its statements. `:rows` stands for the size. `{{3,a#}}` stands for
//! `a0,a1,a2`: a count, a separator, and a text in which `#` counts up.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use regex::{Captures, Regex};

use crate::queries::median;
use crate::report::Report;
use crate::server::Server;

struct Case<'a> {
    name: &'a str,
    before: &'a str,
    through: Interface<'a>,
    sql: &'a str,
}

enum Interface<'a> {
    Simple,
    /// Prepared, with results in binary.
    Extended,
    CopyOut,
    /// Of what this statement copies out.
    CopyIn(&'a str),
}

const TABLES: &str = include_str!("tables.sql");
const TRANSFERS: &str = include_str!("transfers.sql");
const QUERIES: &str = include_str!("queries.sql");
const WRITES: &str = include_str!("writes.sql");
/// What a row of `src` takes, with its indexes, in the server that stores it in less.
const ROW_BYTES: u64 = 260;

fn sized(parts: &[&str], rows: u64) -> String {
    parts.concat().replace(":rows", &rows.to_string())
}

fn most_rows(scale: f64) -> u64 {
    (1e6 * scale) as u64
}

pub fn run(servers: &mut [Server; 2], scale: f64) -> Result<()> {
    for rows in [1, 1000, most_rows(scale)] {
        run_script(servers, &format!("Rows: {rows}"), &sized(&[TABLES, TRANSFERS, QUERIES, WRITES], rows))?;
    }
    run_script(servers, "Functions", &sized(&[include_str!("functions.sql")], most_rows(scale)))?;
    run_script(servers, "PL/pgSQL", include_str!("routines.sql"))?;
    run_script(servers, "Long and repeated statements", include_str!("repeated.sql"))
}

/// On connections that are encrypted.
pub fn run_transfers(servers: &mut [Server; 2], scale: f64) -> Result<()> {
    let run = |rows| run_script(servers, &format!("Over TLS, rows: {rows}"), &sized(&[TABLES, TRANSFERS], rows));
    [1, 1000, most_rows(scale)].into_iter().try_for_each(run)
}

pub fn tenth_of_the_data(scale: f64) -> String {
    format!("shared_buffers={}kB", (most_rows(scale) * ROW_BYTES / 10 / 1024).max(1024))
}

/// On servers whose pool is a [`tenth_of_the_data`].
pub fn run_uncached(servers: &mut [Server; 2], scale: f64) -> Result<()> {
    run_script(servers, "Ten times the pool", &sized(&[TABLES, TRANSFERS, QUERIES], most_rows(scale)))
}

fn run_script(servers: &mut [Server; 2], title: &str, script: &str) -> Result<()> {
    let script = expand(script)?;
    let (setup, cases) = parse(&script)?;
    for server in servers.iter_mut() {
        for step in ["DROP SCHEMA public CASCADE", "CREATE SCHEMA public", setup, "VACUUM ANALYZE", "CHECKPOINT"] {
            server.query(step)?;
        }
    }
    let mut report = Report::new(title, ["PostgreSQL"].into_iter());
    for case in cases {
        let [ours, theirs] = &mut *servers;
        ensure!(case.answer(ours)? == case.answer(theirs)?, "{}: the answer is not PostgreSQL's", case.name);
        report.add(case.name, &[case.time(ours)?, case.time(theirs)?]);
    }
    report.finish();
    Ok(())
}

fn expand(script: &str) -> Result<String> {
    let repeat = |found: &Captures<'_>| {
        let numbers = 0..found[1].parse::<usize>().expect("the pattern has a few digits");
        numbers.map(|number| found[3].replace('#', &number.to_string())).collect::<Vec<_>>().join(&found[2])
    };
    Ok(Regex::new(r"\{\{([0-9]{1,6})(.)(.*?)\}\}")?.replace_all(script, repeat).into_owned())
}

fn parse(script: &str) -> Result<(&str, Vec<Case<'_>>)> {
    let (mut parts, mut cases) = (script.split("\n-- "), Vec::<Case<'_>>::new());
    let setup = parts.next().unwrap_or_default();
    for part in parts {
        let (line, sql) = part.split_once('\n').unwrap_or((part, ""));
        let Some((key, value)) = line.split_once(": ") else {
            cases.push(Case { name: line, before: "", through: Interface::Simple, sql });
            continue;
        };
        let case = cases.last_mut().context("a case starts with its name")?;
        case.sql = sql;
        match (key, value) {
            ("before", _) => case.before = value,
            ("through", "extended") => case.through = Interface::Extended,
            ("through", "copy out") => case.through = Interface::CopyOut,
            ("through", _) if let Some(source) = value.strip_prefix("copy in of ") => {
                case.through = Interface::CopyIn(source);
            }
            _ => bail!("{line} is not understood"),
        }
    }
    Ok((setup, cases))
}

impl Case<'_> {
    fn answer(&self, server: &mut Server) -> Result<Vec<Vec<Option<String>>>> {
        server.query(self.before)?;
        let mut rows = match self.through {
            Interface::Simple | Interface::Extended => server.query(self.sql)?,
            Interface::CopyOut | Interface::CopyIn(_) => Vec::new(),
        };
        rows.sort();
        Ok(rows)
    }

    fn time(&self, server: &mut Server) -> Result<Duration> {
        let input = if let Interface::CopyIn(source) = self.through { server.copy_out(source)? } else { Vec::new() };
        let prepared = matches!(self.through, Interface::Extended).then(|| server.prepare(self.sql)).transpose()?;
        median(|| {
            server.query(self.before)?;
            let start = Instant::now();
            match (&self.through, &prepared) {
                (_, Some(statement)) => server.fetch(statement)?,
                (Interface::CopyOut, _) => drop(server.copy_out(self.sql)?),
                (Interface::CopyIn(_), _) => server.copy_in(self.sql, &input[..])?,
                _ => return server.time(self.sql),
            }
            Ok(start.elapsed())
        })
    }
}
