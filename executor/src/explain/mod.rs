//! EXPLAIN, in PostgreSQL's shape.
//!
//! [`describe`] turns a plan into a tree of named properties, which [`report`] writes as text or as JSON.

mod describe;
mod measures;
mod names;
mod report;
mod scans;

use std::time::Duration;

use functions::Environment;
use planner::plan::Query;
use types::Result;

use crate::Profile;
use describe::Describer;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub analyze: bool,
    pub verbose: bool,
    pub costs: bool,
    pub buffers: bool,
    pub io: bool,
    pub timing: bool,
    pub summary: bool,
    pub format: Format,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            analyze: false,
            verbose: false,
            costs: true,
            buffers: false,
            io: false,
            timing: false,
            summary: false,
            format: Format::Text,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub planning: Duration,
    pub execution: Option<Duration>,
}

/// The rows of the result: lines of text, or one JSON document.
pub fn explain(
    query: &Query,
    profile: Option<&Profile>,
    times: Times,
    options: &Options,
    environment: &dyn Environment,
) -> Result<Vec<String>> {
    let plan =
        Describer::new(query, profile.filter(|_| options.analyze), options, environment).describe(&query.root)?;
    let summary = [("Planning Time", Some(times.planning)), ("Execution Time", times.execution)];
    let summary =
        summary.into_iter().filter(|_| options.summary).filter_map(|(name, time)| Some((name, milliseconds(time?))));
    match options.format {
        Format::Text => report::text(&plan, summary),
        Format::Json => report::json(&plan, summary).map(|document| vec![document]),
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
