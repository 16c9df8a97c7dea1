//! Prints a suite's times as a Markdown table.

use std::time::Duration;

pub struct Report {
    /// Milliseconds: Forerun's, and then each peer's.
    rows: Vec<[Option<f64>; 4]>,
    columns: usize,
}

impl Report {
    pub fn new(suite: &str, switch: Option<&str>) -> Self {
        let off = switch.map(|switch| format!(" `{switch}` off |")).unwrap_or_default();
        let columns = 3 + usize::from(switch.is_some());
        println!("\n| {suite} | Forerun, ms | PostgreSQL | DuckDB |{off}\n|---|{}", "--:|".repeat(columns));
        Self { rows: Vec::new(), columns }
    }

    pub fn add(&mut self, case: &str, times: [Option<Duration>; 4]) {
        let row = times.map(|time| time.map(|time| time.as_secs_f64() * 1000.0));
        self.print(case, row);
        self.rows.push(row);
    }

    pub fn finish(self) {
        let mean = |column: usize| {
            let logs: Option<f64> = self.rows.iter().map(|row| row[column].map(f64::ln)).sum();
            logs.map(|logs| (logs / self.rows.len() as f64).exp())
        };
        self.print("**Geometric mean**", std::array::from_fn(mean));
    }

    fn print(&self, case: &str, row: [Option<f64>; 4]) {
        let ours = row[0].unwrap_or(f64::NAN);
        let ratio = |theirs: &Option<f64>| theirs.map_or(" |".into(), |theirs| format!(" {:.1}× |", theirs / ours));
        println!("| {case} | {ours:.2} |{}", row[1..self.columns].iter().map(ratio).collect::<String>());
    }
}
