//! Short, durable transactions through pgbench.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::server::Server;

const CASES: [(&str, &str); 6] = [
    ("Lookups, 1 client", "-S -M prepared -c 1"),
    ("Lookups, 32 clients", "-S -M prepared -c 32"),
    ("Lookups as plain text, 32 clients", "-S -M simple -c 32"),
    ("Lookups, each on a new connection", "-S -C -c 4"),
    ("TPC-B, 1 client", "-M prepared -c 1"),
    ("TPC-B, 32 clients", "-M prepared -c 32"),
];

pub fn run(servers: &[Server; 2], programs: &Path, scale: f64) -> Result<()> {
    let pgbench = |server: &Server, arguments: &str| {
        let mut command = Command::new(programs.join("pgbench"));
        let output = command.args(arguments.split(' ')).arg(&server.address).output().context("cannot run pgbench")?;
        ensure!(output.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    let rate = |server: &Server, arguments: &str| -> Result<f64> {
        let output = pgbench(server, &format!("-n -j 2 -T 5 {arguments}"))?;
        let (_, rest) = output.split_once("tps = ").context("pgbench gave no rate")?;
        Ok(rest.split(' ').next().unwrap_or_default().parse()?)
    };
    servers.iter().try_for_each(|server| pgbench(server, &format!("-i -q -s {}", (30.0 * scale).ceil())).map(drop))?;
    println!("\n| pgbench | Forerun, a second | PostgreSQL |\n|---|--:|--:|");
    for (name, arguments) in CASES {
        let (ours, theirs) = (rate(&servers[0], arguments)?, rate(&servers[1], arguments)?);
        println!("| {name} | {ours:.0} | {:.1}× |", ours / theirs);
    }
    Ok(())
}
