//! DuckDB, through its command-line program.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const END: &str = "-- done --";

pub struct DuckDb {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl DuckDb {
    pub fn start(program: &Path, scratch: &Path) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(["-bail", "-batch", "-csv", "peer.duckdb"]).current_dir(scratch);
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = spawned.with_context(|| format!("cannot run {}; see --duckdb", program.display()))?;
        let output = BufReader::new(process.stdout.take().context("no pipe from DuckDB")?);
        Ok(Self { process, output })
    }

    /// The time until all rows have come through the pipe, as a server's come through a socket.
    pub fn run(&mut self, sql: &str) -> Result<Duration> {
        let (input, script) =
            (self.process.stdin.as_mut().context("no pipe to DuckDB")?, format!("{sql};\n.print {END}\n"));
        let (start, mut line) = (Instant::now(), String::new());
        input.write_all(script.as_bytes())?;
        while line.trim_end() != END {
            line.clear();
            ensure!(self.output.read_line(&mut line)? > 0, "DuckDB stopped at: {sql}");
        }
        Ok(start.elapsed())
    }
}

impl Drop for DuckDb {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
