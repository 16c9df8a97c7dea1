//! From a query's syntax to a running execution, reusing as much as is still right.
//!
//! An [`Analysis`] is the bound query, and holds while the database's objects and the search path stay the same. Its
//! [`Plan`] holds while the planner's settings and the tables' sizes and statistics do. A plan keeps its idle
//! executions, so running it again builds no operators and opens no tables.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use catalog::{SearchPath, TableKind};
use executor::{Execution, Limits, Relations, Statement};
use parking_lot::{Mutex, RwLock};
use parser::ast;
use planner::bind::{self, Bound, Command, Parameters, RelationLock};
use planner::optimize::{self, IndexFacts, Measurements, TableFacts};
use planner::plan::Query;
use storage::FileId;
use types::{Batch, Oid, Result, Type, Value};

use crate::context::lock_mode;
use crate::prepared::{Columns, Parsed};
use crate::routine::as_query;
use crate::tables::{Measured, OpenRelations};
use crate::{Context, Environment, Tag};

/// Executions are kept apart by thread, so that their memory stays in one core's cache.
const POOLS: usize = 16;
const POOLED_EXECUTIONS: usize = 4;
/// For one query, under different settings.
const KEPT_PLANS: usize = 4;
/// Once this many sets of values in a row have made no difference, only one run in [`TRUSTED_FOR`] is planned afresh.
const TRUSTED_AFTER: usize = 16;
const TRUSTED_FOR: usize = 32;
/// Beside a plan that costs more than this, planning takes too little time to save.
const CHEAP_PLAN: f64 = 1000.0;
/// Keeps the planner from taking a system table for a single row.
const SYSTEM_TABLE_ROWS: u64 = 500;

pub(crate) struct Analysis {
    pub path: SearchPath,
    pub columns: Option<Columns>,
    pub effects: Effects,
    query: Query,
    catalog_version: u64,
    relations: Arc<[(Oid, RelationLock)]>,
    plans: RwLock<Vec<Arc<Plan>>>,
    rewritten: Option<Box<Steps>>,
}

/// What runs in place of a statement that rules apply to. See [`bind::Rewritten`].
struct Steps {
    all: Vec<Arc<Analysis>>,
    main: usize,
    answering: usize,
    counts: bool,
}

/// What a step that has already run returned, and how many rows it changed.
struct Outcome {
    rows: VecDeque<Batch>,
    changed: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Effects {
    pub command: Command,
    /// Names what a read-only transaction refuses.
    pub writes: Option<&'static str>,
    pub changes_rows: bool,
}

pub(crate) struct Plan {
    pub query: Arc<Query>,
    settings: optimize::Settings,
    wants_parameters: bool,
    /// For how many runs the parameters' values have given a cheap plan of this one's shape.
    agreed: AtomicUsize,
    basis: Basis,
    idle: Option<Box<[Pool; POOLS]>>,
}

/// What the planner was told.
#[derive(Default)]
struct Basis {
    tables: Vec<Measured>,
    /// Only a snapshot at or past this position may use the plan's indexes.
    newest_index: u64,
    /// An index was held back, so other snapshots could do better.
    lacks_index: bool,
}

/// Each is boxed because it is large, and moves in and out for every run.
type Pool = Mutex<Vec<Box<Runner>>>;

struct Runner {
    execution: Execution,
    relations: Arc<OpenRelations>,
}

/// A query that has been started. Dropping it lets go of its snapshot.
pub(crate) struct Running {
    pub environment: Arc<Environment>,
    pub effects: Effects,
    statement: Arc<Statement>,
    runner: Box<Runner>,
    plan: Arc<Plan>,
    relations: Arc<[(Oid, RelationLock)]>,
    returned: u64,
    outcome: Option<Box<Outcome>>,
}

impl Analysis {
    pub fn parameter_types(&self) -> &[Type] {
        &self.query.parameters
    }

    /// The queries that run for it, in order.
    pub fn steps(self: Arc<Self>) -> Vec<Arc<Self>> {
        self.rewritten.as_ref().map_or_else(|| vec![self.clone()], |steps| steps.all.clone())
    }
}

impl Context<'_> {
    pub fn analyze(&mut self, bind: impl FnOnce(&dyn bind::Host) -> Result<Bound>) -> Result<(Analysis, bool)> {
        let catalog_version = self.connection.view.database.version();
        let bound = self.with_host(bind)?;
        let reusable = bound.reusable;
        Ok((self.analysis_of(bound, catalog_version), reusable))
    }

    fn analysis_of(&self, bound: Bound, catalog_version: u64) -> Analysis {
        let Bound { query, command, relations, writes, modifying_cte, rewritten, .. } = bound;
        let rewritten = rewritten.map(|rewritten| {
            let all = rewritten.steps.into_iter().map(|step| Arc::new(self.analysis_of(step, catalog_version)));
            let bind::Rewritten { main, answering, counts, .. } = *rewritten;
            Box::new(Steps { all: all.collect(), main, answering, counts })
        });
        Analysis {
            path: SearchPath::clone(&self.connection.path),
            columns: query.results.as_deref().map(Into::into),
            effects: Effects { command, writes, changes_rows: modifying_cte || !matches!(command, Command::Select) },
            query,
            // If the catalog moved during a wait for a lock, the next use binds again.
            catalog_version,
            relations: relations.into(),
            plans: RwLock::default(),
            rewritten,
        }
    }

    /// Of a text's one statement, from the cache if it is there.
    pub fn analyze_shared(&mut self, parsed: &Parsed, parameters: Parameters) -> Result<Arc<Analysis>> {
        let has_types = |analysis: &Analysis| {
            let types = analysis.parameter_types().iter().copied().map(Some);
            parameters.open || types.eq(parameters.types.iter().copied())
        };
        if let Some(analysis) = parsed.find_analysis(|analysis| self.is_current(analysis) && has_types(analysis))
            && self.lock_and_check(&analysis)?
        {
            return Ok(analysis);
        }
        let statement = &parsed.statements[0].statement;
        let (analysis, reusable) = self.analyze(|host| bind::bind(host, statement, parameters))?;
        let analysis = Arc::new(analysis);
        // Types that an earlier catalog settled are not what the text alone would give.
        if reusable && parameters.types == parsed.declared && self.connection.view.delta.is_empty() {
            parsed.share(&analysis);
        }
        Ok(analysis)
    }

    pub fn is_current(&self, analysis: &Analysis) -> bool {
        analysis.catalog_version == self.connection.view.database.version() && analysis.path == *self.connection.path
    }

    /// Takes the locks that binding took. False if the query must be bound again.
    pub fn lock_and_check(&mut self, analysis: &Analysis) -> Result<bool> {
        self.begin_querying();
        for &(relation, lock) in analysis.relations.iter() {
            if !self.is_current(analysis) {
                return Ok(false);
            }
            self.lock_relation(relation, lock_mode(lock))?;
        }
        Ok(self.is_current(analysis))
    }

    pub fn plan(&mut self, analysis: Arc<Analysis>, parameters: &[Value]) -> Result<Arc<Plan>> {
        let analysis = match Arc::try_unwrap(analysis) {
            Ok(Analysis { query, .. }) => return self.optimize(query, Some(parameters), false),
            Err(shared) => shared,
        };
        let generic = self.generic_plan(&analysis)?;
        if !generic.wants_parameters || self.settings().force_generic_plan {
            return Ok(generic);
        }
        let agreed = generic.agreed.load(Ordering::Relaxed);
        if agreed >= TRUSTED_AFTER && !agreed.is_multiple_of(TRUSTED_FOR) && !self.settings().force_custom_plan {
            generic.agreed.store(agreed + 1, Ordering::Relaxed);
            return Ok(generic);
        }
        let custom = self.optimize(analysis.query.clone(), Some(parameters), false)?;
        let agrees = custom.query.root.estimate.total_cost < CHEAP_PLAN && custom.query.has_shape_of(&generic.query);
        generic.agreed.store(if agrees { agreed + 1 } else { 0 }, Ordering::Relaxed);
        Ok(custom)
    }

    /// One that is right for any values of the parameters.
    pub fn generic_plan(&mut self, analysis: &Analysis) -> Result<Arc<Plan>> {
        let settings = self.optimizer_settings();
        let kept = analysis.plans.read().iter().find(|plan| plan.settings == settings).cloned();
        if let Some(plan) = kept.filter(|plan| self.still_suits(&plan.basis)) {
            return Ok(plan);
        }
        let plan = self.optimize(analysis.query.clone(), None, true)?;
        if !plan.basis.lacks_index {
            let mut plans = analysis.plans.write();
            plans.retain(|older| older.settings != settings);
            plans.truncate(KEPT_PLANS - 1);
            plans.insert(0, plan.clone());
        }
        Ok(plan)
    }

    fn optimizer_settings(&self) -> optimize::Settings {
        optimize::Settings { workers: self.settings().workers(), ..self.settings().optimizer.clone() }
    }

    fn still_suits(&self, basis: &Basis) -> bool {
        basis.newest_index <= self.snapshot_position() && basis.tables.iter().all(Measured::is_current)
    }

    /// Under READ COMMITTED the snapshot is taken after planning, so it is newer than any index.
    fn snapshot_position(&self) -> u64 {
        self.open().snapshot.as_ref().map_or(u64::MAX, |snapshot| snapshot.position().0)
    }

    fn optimize(&mut self, mut query: Query, parameters: Option<&[Value]>, reused: bool) -> Result<Arc<Plan>> {
        let (environment, settings) = (self.environment(), self.optimizer_settings());
        let measurements =
            Measuring { environment: &environment, position: self.snapshot_position(), basis: RefCell::default() };
        let context = optimize::Context {
            measurements: &measurements,
            settings: &settings,
            environment: &*environment,
            parameters,
        };
        let wants_parameters = optimize::optimize(&mut query, &context)?.wants_parameters;
        let (basis, idle) = (measurements.basis.into_inner(), reused.then(Box::default));
        Ok(Arc::new(Plan { query: Arc::new(query), settings, wants_parameters, agreed: 0.into(), basis, idle }))
    }

    pub fn start(&mut self, analysis: Arc<Analysis>, parameters: Vec<Value>) -> Result<Running> {
        let limits = self.limits();
        self.start_with(analysis, parameters, limits, false)
    }

    pub fn start_with(
        &mut self,
        analysis: Arc<Analysis>,
        parameters: Vec<Value>,
        limits: Limits,
        measured: bool,
    ) -> Result<Running> {
        let (effects, locked) = (analysis.effects, analysis.relations.clone());
        if let Some(command) = effects.writes {
            self.require_writable(command)?;
        }
        if let Some(steps) = &analysis.rewritten {
            return self.run_steps(steps, &parameters);
        }
        let plan = self.plan(analysis, &parameters)?;
        let mut runner = match plan.pool().filter(|_| !measured).and_then(|pool| pool.lock().pop()) {
            Some(runner) => runner,
            None => Box::new(Runner {
                execution: if measured { Execution::measured } else { Execution::new }(plan.query.clone())?,
                relations: Arc::default(),
            }),
        };
        let environment = self.environment();
        runner.relations.attach(environment.clone());
        let relations: Arc<dyn Relations> = runner.relations.clone();
        let statement = self.statement_with(environment.clone(), relations, parameters, limits);
        self.lend(|| as_query(&statement.snapshot, &locked, || runner.execution.start(statement.clone())))?;
        Ok(Running { environment, effects, statement, runner, plan, relations: locked, returned: 0, outcome: None })
    }

    /// Each step sees what those before it did. The rows wait until all have run.
    #[cold]
    fn run_steps(&mut self, steps: &Steps, parameters: &[Value]) -> Result<Running> {
        let (mut main, mut rows) = (None, VecDeque::new());
        for (number, step) in steps.all.iter().enumerate() {
            let mut running = self.start(step.clone(), parameters.to_vec())?;
            while let Some(batch) = self.lend(|| running.next(usize::MAX))? {
                rows.extend((number == steps.answering).then_some(batch));
            }
            let changed = self.lend(|| running.execution().finish())?;
            self.next_command();
            main = main.or((number == steps.main).then_some((running, if steps.counts { changed } else { 0 })));
        }
        let (running, changed) = main.ok_or_else(|| types::Error::internal("rules left no main step"))?;
        Ok(Running { outcome: Some(Box::new(Outcome { rows, changed })), ..running })
    }
}

/// For commands that run a query of their own.
impl Context<'_> {
    pub fn bind(&mut self, user: &'static str, statement: &ast::Statement) -> Result<Query> {
        let types = self.arguments.0.clone();
        let parameters = Parameters { types: &types, open: false };
        let Bound { query, writes, .. } = self.with_host(|host| bind::bind_for(user, host, statement, parameters))?;
        writes.into_iter().try_for_each(|command| self.require_writable(command))?;
        Ok(query)
    }

    pub fn bind_execute(&mut self, execute: &ast::Execute) -> Result<Query> {
        let (analysis, values) = self.resolve_execute(execute)?;
        if !matches!(analysis.effects.command, Command::Select) {
            types::bail!(WRONG_OBJECT_TYPE, "prepared statement is not a SELECT");
        }
        self.arguments.1 = values;
        Ok(analysis.query.clone())
    }

    /// For a query whose relations are locked already.
    pub fn analyze_bound(&mut self, query: Query) -> Result<Analysis> {
        let command = if query.results.is_some() { Command::Select } else { Command::Insert };
        let bound = Bound {
            query,
            command,
            relations: Vec::new(),
            writes: None,
            modifying_cte: false,
            reusable: false,
            rewritten: None,
        };
        Ok(self.analyze(|_| Ok(bound))?.0)
    }

    /// Gives the number of rows changed, or else returned.
    pub fn run(&mut self, query: Query, each: &mut dyn FnMut(&mut Context, Batch) -> Result<()>) -> Result<u64> {
        let analysis = self.analyze_bound(query)?;
        let (limits, began) = (self.limits(), std::time::Instant::now());
        let mut running =
            self.start_with(Arc::new(analysis), self.arguments.1.clone(), limits, self.explaining.is_some())?;
        let planning = began.elapsed();
        while let Some(batch) = self.lend(|| running.next(usize::MAX))? {
            self.transaction().wait_durable();
            each(self, batch)?;
        }
        if let Some((options, _)) = self.explaining.take() {
            let lines = self.report(&mut running, &options, began, planning)?;
            self.explaining = Some((options, lines));
            return Ok(running.returned);
        }
        Ok(self.lend(|| running.finish())?.rows.unwrap_or_default())
    }
}

impl Plan {
    fn pool(&self) -> Option<&Pool> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static POOL: usize = THREADS.fetch_add(1, Ordering::Relaxed) % POOLS);
        Some(&self.idle.as_ref()?[POOL.with(|pool| *pool)])
    }
}

impl Running {
    pub fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        if let Some(Outcome { rows, .. }) = self.outcome.as_deref_mut() {
            let Some(batch) = rows.pop_front_if(|batch| batch.len > wanted) else { return Ok(rows.pop_front()) };
            let part = |rows: std::ops::Range<usize>| batch.gather(&rows.map(|row| row as u32).collect::<Vec<_>>());
            rows.push_front(part(wanted..batch.len));
            return Ok(Some(part(0..wanted)));
        }
        let batch = as_query(&self.statement.snapshot, &self.relations, || self.runner.execution.next(wanted))?;
        self.returned += batch.as_ref().map_or(0, |batch| batch.len as u64);
        Ok(batch)
    }

    /// The next row, if it has been computed already.
    pub fn ready_row(&mut self) -> Option<Vec<Value>> {
        let row = self.outcome.is_none().then(|| self.runner.execution.ready_row())??;
        self.returned += 1;
        Some(row)
    }

    /// From the first row again, under the same snapshot.
    pub fn rewind(&mut self) -> Result<()> {
        self.runner.execution.abandon();
        self.returned = 0;
        self.runner.execution.start(self.statement.clone())
    }

    pub fn reads(&self, table: Oid) -> bool {
        self.relations.iter().any(|&(relation, _)| relation == table)
    }

    pub fn execution(&mut self) -> &mut Execution {
        &mut self.runner.execution
    }

    /// A query that changes rows must have been read to its end.
    pub fn finish(self) -> Result<Tag> {
        let Self { mut runner, plan, effects, returned, environment, outcome, .. } = self;
        let changed = outcome.map_or_else(|| runner.execution.finish(), |outcome| Ok(outcome.changed))?;
        environment.connection.watch.rows.store(changed.max(returned), Ordering::Relaxed);
        if runner.relations.detach()
            && let Some(mut pool) = plan.pool().map(Mutex::lock).filter(|pool| pool.len() < POOLED_EXECUTIONS)
        {
            pool.push(runner);
        }
        Ok(match effects.command {
            Command::Select => Tag::rows("SELECT", returned),
            Command::Insert => Tag::rows("INSERT", changed),
            Command::Update => Tag::rows("UPDATE", changed),
            Command::Delete => Tag::rows("DELETE", changed),
            Command::Merge => Tag::rows("MERGE", changed),
        })
    }
}

struct Measuring<'a> {
    environment: &'a Environment,
    position: u64,
    basis: RefCell<Basis>,
}

impl Measurements for Measuring<'_> {
    fn table(&self, table: &catalog::Table) -> Result<TableFacts> {
        if table.kind == TableKind::Virtual {
            return Ok(TableFacts { rows: SYSTEM_TABLE_ROWS, ..TableFacts::default() });
        }
        let (facts, measured) = crate::tables::measure(self.environment, table)?;
        self.basis.borrow_mut().tables.push(measured);
        Ok(facts)
    }

    fn index(&self, index: &catalog::Index) -> Result<Option<IndexFacts>> {
        let mut basis = self.basis.borrow_mut();
        if index.built_at > self.position {
            basis.lacks_index = true;
            return Ok(None);
        }
        basis.newest_index = basis.newest_index.max(index.built_at);
        let relation = self.environment.cluster.storage.relation(FileId(index.file), 0)?;
        Ok(Some(IndexFacts { pages: relation.page_count().into(), cached_pages: relation.cached_pages().into() }))
    }
}
