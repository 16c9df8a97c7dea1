//! Prints a suite's times as a Markdown table.

use std::time::Duration;

pub struct Report {
    /// Milliseconds: Forerun's, and then each rival's.
    rows: Vec<Vec<f64>>,
}

impl Report {
    pub fn new<'a>(suite: &str, rivals: impl Iterator<Item = &'a str>) -> Self {
        let rivals: Vec<_> = rivals.collect();
        println!("\n| {suite} | Forerun, ms | {} |\n|---|--:|{}", rivals.join(" | "), "--:|".repeat(rivals.len()));
        Self { rows: Vec::new() }
    }

    pub fn add(&mut self, case: &str, times: &[Duration]) {
        let row: Vec<_> = times.iter().map(|time| time.as_secs_f64() * 1000.0).collect();
        print(case, &row);
        self.rows.push(row);
    }

    pub fn finish(self) {
        let mean =
            |column: usize| (self.rows.iter().map(|row| row[column].ln()).sum::<f64>() / self.rows.len() as f64).exp();
        if let [first, _, ..] = &self.rows[..] {
            print("**Geometric mean**", &(0..first.len()).map(mean).collect::<Vec<_>>());
        }
    }
}

fn print(case: &str, row: &[f64]) {
    let ratios: String = row[1..].iter().map(|theirs| format!(" {:.1}× |", theirs / row[0])).collect();
    println!("| {case} | {:.2} |{ratios}", row[0]);
}
