//! The connection, as a routine's body uses it.

use std::rc::Rc;
use std::sync::Arc;

use catalog::{SearchPath, ViewQuery};
use expr::{Program, Standalone};
use functions::RoutineUse;
use parser::ast::{self, FetchDirection, ParsedStatement, Statement, TransactionCommand};
use planner::bind::{self, Command, Expect, Parameters, Variables};
use planner::plan::ResultColumn;
use plpgsql::{CursorKind, Host, Location, Names, Plan, PlanKind, Request, Shape, Sink};
use types::{Batch, Error, Oid, Result, SqlState, Type, Value, Vector, bail, error};

use super::call::ReadyCall;
use super::frame::Frame;
use crate::plan::Analysis;
use crate::portal::Declared;
use crate::prepared::is_query;
use crate::{Context, Environment, ddl};

pub(super) struct Session<'s, 'c> {
    pub cx: &'s mut Context<'c>,
}

/// What a [`Plan`] holds for the connection.
struct Handle {
    catalog_version: u64,
    path: Arc<SearchPath>,
    text: String,
    work: Work,
}

enum Work {
    Expression,
    /// With the tables that `CURRENT OF` may name.
    Query(Arc<Analysis>, Vec<Oid>),
    Call(ReadyCall, Origin),
    Command(Box<Utility>, Origin),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// A statement of PL/pgSQL's own, through which a procedure may end the transaction.
    Direct,
    Indirect,
}

struct Utility {
    sql: String,
    parsed: ParsedStatement,
    types: Vec<Option<Type>>,
    variables: Rc<Variables>,
}

fn handle(plan: &Plan) -> &Handle {
    plan.handle.downcast_ref().expect("a plan comes from its host")
}

fn shape(columns: &[ResultColumn]) -> Shape {
    columns.iter().map(|column| (column.name.clone(), column.ty)).collect()
}

/// What errors call a statement that is not a query.
pub(super) fn tag_of(parsed: &ParsedStatement) -> &'static str {
    match &parsed.statement {
        Statement::Definition(definition) => definition.tag(),
        Statement::Transaction(TransactionCommand::Begin { .. }) => "BEGIN",
        Statement::Transaction(TransactionCommand::Commit { .. }) => "COMMIT",
        Statement::Transaction(TransactionCommand::Savepoint(_)) => "SAVEPOINT",
        Statement::Transaction(TransactionCommand::Release(_)) => "RELEASE",
        Statement::Transaction(_) => "ROLLBACK",
        Statement::Set(_) => "SET",
        Statement::Reset(_) => "RESET",
        Statement::Show(_) => "SHOW",
        Statement::Explain(_) => "EXPLAIN",
        Statement::Copy(_) => "COPY",
        Statement::Lock(_) => "LOCK TABLE",
        Statement::Notify { .. } => "NOTIFY",
        Statement::Call(_) => "CALL",
        Statement::Do(_) => "DO",
        _ => "utility",
    }
}

impl Session<'_, '_> {
    pub fn frame(&mut self) -> &mut Frame {
        self.cx.connection.nesting.frame.as_mut().expect("a session is a routine's")
    }

    /// Brings the kept environment up to date.
    #[inline]
    fn refresh(&mut self) {
        self.cx.connection.take_news(self.cx.client);
        if self.cx.current_environment().is_none() {
            self.cx.kept = Some(self.cx.environment());
        }
    }

    pub fn prepare_frozen(&mut self, request: Request<'_>, frozen: Option<&ViewQuery>) -> Result<Plan> {
        let Request { sql, statement: parsed, parameters, variables, expect, for_cursor, is_dynamic } = request;
        let (catalog_version, path) = (self.cx.connection.view.database.version(), self.cx.search_path());
        let types: Vec<_> = parameters.into_iter().map(Some).collect();
        let parameters = Parameters { types: &types, open: false };
        let origin = if is_dynamic { Origin::Indirect } else { Origin::Direct };
        let cx = &mut Context::new(self.cx.connection, self.cx.client);
        cx.variables = Some(variables.clone());
        let simple = match expect {
            Expect::Rows => None,
            _ => cx.with_host(|host| bind::bind_simple(host, &parsed.statement, parameters, frozen, expect))?,
        };
        let mut is_reusable = false;
        let (kind, columns, tag, work) = match (simple, &parsed.statement) {
            (Some(value), _) => {
                let columns = Some([(String::new(), value.ty)].into());
                (PlanKind::Expression(Program::compile(&value, &[]), value), columns, "SELECT", Work::Expression)
            }
            (None, statement) if is_query(statement) => {
                let mut tables = Vec::new();
                let (analysis, reusable) = cx.analyze(|host| match statement {
                    Statement::Query(query) if for_cursor => {
                        bind::bind_cursor(host, query, parameters).map(|(bound, scanned)| {
                            tables = scanned;
                            bound
                        })
                    }
                    _ => bind::bind_body(host, statement, parameters, frozen, expect),
                })?;
                is_reusable = reusable;
                let (columns, command) = (analysis.columns.as_deref().map(shape), analysis.effects.command);
                let kind = if command == Command::Select { PlanKind::Query } else { PlanKind::Change };
                (kind, columns, command.name(), Work::Query(Arc::new(analysis), tables))
            }
            (None, Statement::Call(call)) => {
                let (ready, targets) = cx.ready_call(call, parameters)?;
                (PlanKind::Call(targets), ready.columns().as_deref().map(shape), "CALL", Work::Call(ready, origin))
            }
            (None, statement) => {
                let columns = cx.command_columns(statement)?.as_deref().map(shape);
                let command = Utility { sql: sql.into(), parsed: parsed.clone(), types, variables };
                (PlanKind::Command, columns, tag_of(parsed), Work::Command(Box::new(command), origin))
            }
        };
        let text = if for_cursor { sql.into() } else { String::new() };
        Ok(Plan { kind, columns, tag, is_reusable, handle: Box::new(Handle { catalog_version, path, text, work }) })
    }

    /// Refuses what would change anything, unless the routine is volatile. Then it sees all changes so far.
    fn begin_statement(&mut self, plan: &Plan) -> Result<()> {
        if !self.frame().is_read_only {
            self.cx.next_command();
            return Ok(());
        }
        let change = match &handle(plan).work {
            Work::Query(analysis, _) => analysis.effects.writes.or(analysis.effects.changes_rows.then_some(plan.tag)),
            _ => Some(plan.tag),
        };
        change
            .map_or(Ok(()), |change| bail!(FEATURE_NOT_SUPPORTED, "{change} is not allowed in a non-volatile function"))
    }

    fn run_query(
        &mut self,
        analysis: &Arc<Analysis>,
        arguments: Vec<Value>,
        most: usize,
        sink: &mut Sink<'_>,
    ) -> Result<u64> {
        let mut left = if analysis.effects.command == Command::Select { most } else { usize::MAX };
        self.refresh();
        let mut running = self.cx.start(analysis.clone(), arguments)?;
        let tag = self.cx.lend(|| {
            while left > 0
                && let Some(batch) = running.next(left)?
            {
                left -= if left == usize::MAX { 0 } else { batch.len };
                if analysis.columns.is_some() {
                    sink(batch)?;
                }
            }
            running.finish()
        })?;
        Ok(tag.rows.unwrap_or_default())
    }

    fn run_command(&mut self, command: &Utility, arguments: Vec<Value>, sink: &mut Sink<'_>) -> Result<u64> {
        match &command.parsed.statement {
            Statement::Transaction(_) => {
                bail!(FEATURE_NOT_SUPPORTED, "EXECUTE of transaction commands is not implemented")
            }
            Statement::Copy(copy) if copy.endpoint == ast::CopyEndpoint::Client => {
                bail!(FEATURE_NOT_SUPPORTED, "cannot COPY to/from client in a routine")
            }
            _ => {}
        }
        let cx = &mut Context::new(self.cx.connection, self.cx.client);
        (cx.arguments, cx.variables) = ((command.types.clone(), arguments), Some(command.variables.clone()));
        let mut returned = 0;
        let tag = cx.run_command(&command.parsed, &command.sql, &mut |_, batch| {
            returned += batch.len as u64;
            sink(batch)
        })?;
        Ok(tag.rows.unwrap_or(returned))
    }

    fn passing_control<R>(&mut self, origin: Origin, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let is_free = origin == Origin::Direct && self.cx.open().savepoints.is_empty();
        self.frame().passes_control = is_free && self.frame().is_in_control;
        let result = work(self);
        self.frame().passes_control = false;
        result
    }

    fn free_cursor_name(&mut self) -> String {
        loop {
            self.cx.connection.nesting.unnamed_cursors += 1;
            let name = format!("<unnamed portal {}>", self.cx.connection.nesting.unnamed_cursors);
            if self.cx.connection.portals.cursor_columns(&name).is_none() {
                return name;
            }
        }
    }
}

impl Names for Session<'_, '_> {
    fn resolve_type(&mut self, name: &ast::TypeName) -> Result<Type> {
        self.cx.with_host(|host| bind::resolve_type(host, name))
    }

    fn collated(&mut self, ty: Type, collation: &ast::QualifiedName) -> Result<Type> {
        bind::collated(&self.cx.catalog(), &self.cx.search_path(), ty, Some(collation))
    }

    fn row_type(&mut self, name: &ast::QualifiedName) -> Result<Type> {
        let relation = self.cx.find_relation(name)?.ok_or_else(|| ddl::undefined_relation(self.cx, name))?;
        let ty = Type::row_of(relation.oid());
        let missing = || error!(WRONG_OBJECT_TYPE, "relation \"{name}\" does not have a composite type");
        self.cx.catalog().row_type(ty).map(|_| ty).ok_or_else(missing)
    }

    fn fields_of(&mut self, composite: Type) -> Result<Shape> {
        if let Some(fields) = self.cache().fields.get(&composite) {
            return Ok(fields.clone());
        }
        let database = self.cx.catalog();
        let row =
            database.row_type(composite).ok_or_else(|| error!(UNDEFINED_OBJECT, "type {composite} does not exist"))?;
        let fields: Shape =
            (0..row.width()).filter_map(|place| row.attribute(place)).map(|(name, ty)| (name.into(), ty)).collect();
        self.cache().fields.insert(composite, fields.clone());
        Ok(fields)
    }

    fn setting(&mut self, name: &str) -> String {
        self.cx.settings().get(name).map(|(_, value)| value.into()).unwrap_or_default()
    }

    fn has_extra_checks(&self) -> bool {
        self.cx.settings().plpgsql_extra_checks.contains(&true)
    }

    fn notice(&mut self, notice: Error) -> Result<()> {
        if matches!(notice.severity, types::Severity::Log | types::Severity::Warning) {
            tracing::info!(pid = self.cx.connection.backend.pid, text = notice.message, "routine raised a message");
        }
        let stack = self.cx.connection.nesting.stack.iter().rev();
        self.cx.connection.backend.notice(stack.fold(notice, |notice, location| notice.context(location)));
        self.cx.transaction().wait_durable();
        self.cx.client().flush()
    }
}

impl Host for Session<'_, '_> {
    fn environment(&mut self) -> Arc<dyn functions::Environment> {
        self.refresh();
        self.cx.environment()
    }

    fn prepare(&mut self, request: Request<'_>) -> Result<Plan> {
        self.prepare_frozen(request, None)
    }

    fn revalidate(&mut self, plan: &Plan) -> Result<bool> {
        self.cx.connection.take_news(self.cx.client);
        let (handle, connection) = (handle(plan), &*self.cx.connection);
        match &handle.work {
            Work::Query(analysis, _) => self.cx.lock_and_check(analysis),
            // Its columns may depend on a cursor or a prepared statement.
            Work::Command(..) => Ok(false),
            _ => Ok(handle.catalog_version == connection.view.database.version() && handle.path == connection.path),
        }
    }

    fn evaluate(&mut self, program: &Program, parameters: &[Value]) -> Result<Value> {
        self.refresh();
        let kept = self.cx.kept.take();
        let environment: &Environment = kept.as_deref().expect("it has just been made");
        let value = self.cx.lend(|| program.evaluate_alone(&mut Standalone { environment, parameters }));
        self.cx.kept = kept;
        value
    }

    fn epoch(&mut self) -> u64 {
        self.cx.connection.take_news(self.cx.client);
        let connection = &mut *self.cx.connection;
        let (version, (epoch, seen)) = (connection.view.database.version(), &mut connection.nesting.epoch);
        if !seen.as_ref().is_some_and(|(then, path)| *then == version && Arc::ptr_eq(path, &connection.path)) {
            (*epoch, *seen) = (*epoch + 1, Some((version, connection.path.clone())));
        }
        *epoch
    }

    fn call(&mut self, used: &'static RoutineUse, arguments: &[Value]) -> Result<Option<Value>> {
        let routine = self.cx.routine(used.oid)?;
        if let catalog::RoutineBody::Internal(_) = routine.body {
            return Ok(None);
        }
        self.cx.connection.take_news(self.cx.client);
        let mut kept = self.cx.kept.take();
        // The loan hides any query further out, whose snapshot is not this call's.
        let value = self.cx.lend(|| {
            super::with_lender(|cx| {
                cx.kept = kept.take();
                let value = cx.in_routine(&routine, false, |session| {
                    session.compiled(&routine, used)?.call_scalar(session, &routine, arguments)
                });
                kept = cx.kept.take();
                value
            })
        });
        self.cx.kept = kept;
        value.map(Some)
    }

    fn convert(&mut self, value: Value, from: Type, to: Type) -> Result<Value> {
        let program = match self.cache().conversions.get(&(from, to)) {
            Some(program) => program.clone(),
            None => {
                let program = Program::compile(&self.cx.with_host(|host| bind::bind_conversion(host, from, to))?, &[]);
                self.cache().conversions.entry((from, to)).or_insert(program).clone()
            }
        };
        self.evaluate(&program, &[value])
    }

    fn run(&mut self, plan: &Plan, arguments: Vec<Value>, most: usize, sink: &mut Sink<'_>) -> Result<u64> {
        if let PlanKind::Expression(program, _) = &plan.kind {
            let value = self.evaluate(program, &arguments)?;
            return sink(Batch::from_vectors([Vector::single(program.ty().physical(), &value)], 1)).map(|()| 1);
        }
        self.begin_statement(plan)?;
        let rows = match &handle(plan).work {
            Work::Query(analysis, _) => self.run_query(analysis, arguments, most, sink),
            Work::Call(call, origin) => self.passing_control(*origin, |this| {
                this.cx.run_call(call, &arguments)?.map_or(Ok(0), |outputs| sink(outputs).map(|()| 1))
            }),
            Work::Command(command, origin) => {
                self.passing_control(*origin, |this| this.run_command(command, arguments, sink))
            }
            Work::Expression => unreachable!("an expression has its program"),
        }?;
        if !self.frame().is_read_only {
            self.cx.next_command();
        }
        Ok(rows)
    }

    fn open_cursor(
        &mut self,
        name: Option<&str>,
        plan: &Plan,
        arguments: Vec<Value>,
        kind: CursorKind,
    ) -> Result<String> {
        let (name, handle) = (name.map_or_else(|| self.free_cursor_name(), str::to_owned), handle(plan));
        match &handle.work {
            Work::Query(analysis, tables) if !analysis.effects.changes_rows => {
                self.begin_statement(plan)?;
                let locks_rows = analysis.effects.writes.is_some();
                let declared = Declared {
                    name: &name,
                    sql: &handle.text,
                    binary: false,
                    scroll: kind.scroll,
                    hold: false,
                    locks_rows,
                };
                self.cx.open_cursor(&declared, analysis.clone(), arguments, tables.clone())?;
            }
            _ => {
                let mut spool = executor::Spool::new(executor::Budget::new(self.cx.settings().work_mem));
                self.run(plan, arguments, usize::MAX, &mut |batch| spool.push(batch))?;
                let column = |(name, ty): &(String, Type)| ResultColumn { name: name.clone(), ty: *ty, origin: None };
                self.cx.open_spooled(
                    &name,
                    plan.columns.iter().flat_map(|all| all.iter()).map(column).collect(),
                    spool,
                )?;
            }
        }
        self.cx.connection.nesting.pinned.extend(kind.is_pinned.then(|| name.clone()));
        Ok(name)
    }

    fn cursor_columns(&mut self, name: &str) -> Option<Shape> {
        let (columns, _) = self.cx.connection.portals.cursor_columns(name)?;
        let last = &mut self.cx.connection.nesting.last_cursor;
        last.take_if(|(known, _)| !Arc::ptr_eq(known, &columns));
        Some(last.get_or_insert_with(|| (columns.clone(), shape(&columns))).1.clone())
    }

    fn ready_row(&mut self, name: &str) -> Option<Vec<Value>> {
        self.cx.connection.portals.ready_row(name)
    }

    fn fetch(&mut self, name: &str, direction: FetchDirection, sink: &mut Sink<'_>) -> Result<u64> {
        self.cx.fetch(name, direction, &mut |_, batch| sink(batch))
    }

    fn close_cursor(&mut self, name: &str) -> bool {
        self.cx.connection.nesting.pinned.retain(|pinned| pinned != name);
        self.cx.connection.portals.close(name)
    }

    fn begin_attempt(&mut self) -> usize {
        self.cx.begin_subtransaction()
    }

    fn end_attempt(&mut self, attempt: usize, failure: Option<&Error>) {
        if failure.is_some_and(|error| error.state == SqlState::QUERY_CANCELED) {
            self.cx.connection.backend.interrupt.reset();
        }
        self.cx.end_subtransaction(attempt, failure.is_none());
    }

    fn end_transaction(&mut self, commit: bool, chain: bool) -> Result<()> {
        if !self.frame().is_in_control {
            bail!(INVALID_TRANSACTION_TERMINATION, "invalid transaction termination");
        }
        if !self.cx.open().savepoints.is_empty() {
            let verb = if commit { "commit" } else { "roll back" };
            bail!(INVALID_TRANSACTION_TERMINATION, "cannot {verb} while a subtransaction is active");
        }
        for name in self.cx.connection.nesting.pinned.clone() {
            self.cx.connection.portals.hold(&name)?;
        }
        let earlier = self.cx.connection.settings.clone();
        self.cx.kept = None;
        if commit {
            self.cx.commit()?;
        } else {
            self.cx.connection.roll_back();
        }
        self.cx.connection.ensure_transaction();
        self.cx.open_mut().started = types::datetime::now();
        if chain { self.cx.change_settings(|settings| settings.inherit_characteristics(&earlier)) } else { Ok(()) }
    }

    fn stack(&mut self) -> &mut Vec<Rc<Location>> {
        &mut self.cx.connection.nesting.stack
    }
}
