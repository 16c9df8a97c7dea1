//! EXPLAIN, in PostgreSQL's shape.
//!
//! [`describe`] turns a plan into a tree of named properties, which [`report`] and [`markup`] write out.

mod describe;
mod markup;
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
use report::Field;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub analyze: bool,
    pub verbose: bool,
    pub costs: bool,
    pub buffers: bool,
    pub io: bool,
    pub timing: bool,
    pub summary: bool,
    pub settings: bool,
    pub generic_plan: bool,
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
            settings: false,
            generic_plan: false,
            format: Format::Text,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Xml,
    Yaml,
}

/// What follows the plan.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Those that bear on planning and have been changed.
    pub settings: Option<Vec<(String, String)>>,
    pub planning: Duration,
    pub execution: Option<Duration>,
}

/// The rows of the result: lines of text, or one document.
pub fn explain(
    query: &Query,
    profile: Option<&Profile>,
    summary: Summary,
    options: &Options,
    environment: &dyn Environment,
) -> Result<Vec<String>> {
    let plan =
        Describer::new(query, profile.filter(|_| options.analyze), options, environment).describe(&query.root)?;
    let times = [("Planning Time", Some(summary.planning)), ("Execution Time", summary.execution)];
    let times = times
        .into_iter()
        .filter(|_| options.summary)
        .filter_map(|(name, time)| Some((name, Field::Number(milliseconds(time?), 3))));
    let summary: Vec<_> =
        summary.settings.map(|settings| ("Settings", Field::Settings(settings))).into_iter().chain(times).collect();
    let write = match options.format {
        Format::Text => return report::text(&plan, &summary),
        Format::Json => report::json,
        Format::Xml => markup::xml,
        Format::Yaml => markup::yaml,
    };
    Ok(vec![write(&plan, &summary)?])
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
