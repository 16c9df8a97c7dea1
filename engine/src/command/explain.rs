//! The EXPLAIN statement.

use std::sync::Arc;
use std::time::{Duration, Instant};

use executor::explain::{self, Format, Options, Summary};
use functions::Environment as _;
use parser::ast::{Explain, Statement};
use planner::bind::{self, Parameters};
use types::{Error, Result, Type, Value, error};

use super::{Sink, column, text_rows};
use crate::Context;
use crate::plan::Analysis;
use crate::prepared::{Columns, is_query};

/// The settings of other categories that SETTINGS shows.
const ALSO_PLANNING: [&str; 4] =
    ["work_mem", "search_path", "effective_io_concurrency", "max_parallel_workers_per_gather"];

fn options(statement: &Explain) -> Result<Options> {
    let mut options = Options::default();
    let (mut buffers, mut timing, mut summary) = (None, None, None);
    for option in &statement.options {
        match option.name.as_str() {
            "analyze" => options.analyze = option.boolean()?,
            "verbose" => options.verbose = option.boolean()?,
            "costs" => options.costs = option.boolean()?,
            "io" => options.io = option.boolean()?,
            "buffers" => buffers = Some(option.boolean()?),
            "timing" => timing = Some(option.boolean()?),
            "summary" => summary = Some(option.boolean()?),
            "format" => {
                options.format = match option.text()? {
                    "text" => Format::Text,
                    "json" => Format::Json,
                    "xml" => Format::Xml,
                    "yaml" => Format::Yaml,
                    other => {
                        let error = error!(
                            INVALID_PARAMETER_VALUE,
                            "unrecognized value for EXPLAIN option \"format\": \"{other}\""
                        );
                        return Err(error.at(option.at));
                    }
                }
            }
            "settings" => options.settings = option.boolean()?,
            "generic_plan" => options.generic_plan = option.boolean()?,
            name @ ("wal" | "memory" | "serialize") => {
                if option.boolean().unwrap_or(true) {
                    return Err(Error::unsupported(format_args!("EXPLAIN option {}", name.to_uppercase())));
                }
            }
            name => return Err(error!(SYNTAX_ERROR, "unrecognized EXPLAIN option \"{name}\"").at(option.at)),
        }
    }
    if timing == Some(true) && !options.analyze {
        return Err(error!(INVALID_PARAMETER_VALUE, "EXPLAIN option TIMING requires ANALYZE"));
    }
    if options.generic_plan && options.analyze {
        return Err(error!(
            INVALID_PARAMETER_VALUE,
            "EXPLAIN options ANALYZE and GENERIC_PLAN cannot be used together"
        ));
    }
    if options.io && !options.analyze {
        return Err(error!(INVALID_PARAMETER_VALUE, "EXPLAIN option IO requires ANALYZE"));
    }
    [options.buffers, options.timing, options.summary] =
        [buffers, timing, summary].map(|on| on.unwrap_or(options.analyze));
    Ok(options)
}

pub(super) fn columns(statement: &Explain) -> Result<Columns> {
    let ty = if matches!(options(statement)?.format, Format::Json) { Type::JSON } else { Type::TEXT };
    Ok([column("QUERY PLAN", ty)].into())
}

impl Context<'_> {
    /// On a measured query that has been read to its end.
    pub(crate) fn report(
        &mut self,
        running: &mut crate::plan::Running,
        options: &Options,
        began: Instant,
        planning: Duration,
    ) -> Result<Vec<String>> {
        let execution = running.execution();
        self.lend(|| execution.finish())?;
        let summary = self.summary(options, planning, Some(began.elapsed() - planning));
        explain::explain(execution.query(), execution.profile(), summary, options, &*self.environment())
    }

    fn summary(&mut self, options: &Options, planning: Duration, execution: Option<Duration>) -> Summary {
        let environment = self.environment();
        let changed = || {
            let rows = environment
                .setting_rows()
                .into_iter()
                .filter(|row| row.source != "default" && row.setting != row.boot_val);
            let rows = rows.filter(|row| row.category == "Query Tuning" || ALSO_PLANNING.contains(&&*row.name));
            rows.filter_map(|row| environment.setting(&row.name).map(|value| (row.name, value))).collect()
        };
        Summary { settings: options.settings.then(changed), planning, execution }
    }

    pub(super) fn explain(&mut self, statement: &Explain, sink: &mut Sink) -> Result<()> {
        let (options, mut began) = (options(statement)?, Instant::now());
        let (analysis, values) = match &statement.statement {
            Statement::Execute(execute) => self.resolve_execute(execute)?,
            Statement::DeclareCursor(declare) => {
                let (analysis, values, _) = self.analyze_cursor(declare)?;
                (Arc::new(analysis), values)
            }
            query if is_query(query) => {
                let (types, values) = self.arguments.clone();
                let (analysis, _) = self.analyze(|host| {
                    bind::bind(host, query, Parameters { types: &types, open: options.generic_plan })
                })?;
                (Arc::new(analysis), values)
            }
            Statement::Definition(definition) => {
                if options.analyze {
                    self.explaining = Some((options, Vec::new()));
                    let outcome = self.define(definition);
                    let lines = self.explaining.take().map(|(_, lines)| lines).unwrap_or_default();
                    outcome?;
                    // There is no plan if the query was not run.
                    let rows = text_rows(lines.into_iter().map(|line| [line]));
                    return if rows.len == 0 { Ok(()) } else { sink(self, rows) };
                }
                let query = crate::ddl::source_of(self, definition)?;
                (Arc::new(self.analyze_bound(query)?), self.arguments.1.clone())
            }
            _ => return Err(Error::unsupported("EXPLAIN of this statement")),
        };
        let mut lines = Vec::new();
        for step in analysis.steps() {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.extend(self.explain_step(step, values.clone(), &options, began)?);
            began = Instant::now();
        }
        sink(self, text_rows(lines.into_iter().map(|line| [line])))
    }

    fn explain_step(
        &mut self,
        analysis: Arc<Analysis>,
        values: Vec<Value>,
        options: &Options,
        began: Instant,
    ) -> Result<Vec<String>> {
        let environment = self.environment();
        Ok(if options.analyze {
            let limits = self.limits();
            let mut running = self.start_with(analysis, values, limits, true)?;
            let planning = began.elapsed();
            while self.lend(|| running.next(usize::MAX))?.is_some() {}
            self.report(&mut running, options, began, planning)?
        } else {
            let plan = if options.generic_plan { self.generic_plan(&analysis) } else { self.plan(analysis, &values) }?;
            explain::explain(&plan.query, None, self.summary(options, began.elapsed(), None), options, &*environment)?
        })
    }
}
