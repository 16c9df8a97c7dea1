//! Running one statement, whatever its kind.

mod database;
mod explain;
mod lock;
mod set;
mod system;
mod vacuum;

use std::sync::Arc;

use functions::Environment as _;
use parser::ast::{self, Definition, Discard, ParsedStatement, Statement};
use planner::bind::{self, Parameters};
use planner::plan::ResultColumn;
use types::{Batch, Result, Type, Value, Vector};

use crate::notification::Request;
use crate::plan::Analysis;
use crate::prepared::{Columns, Parsed, is_query};
use crate::{Context, Environment, Formats, Rows, Tag, TransactionStatus, copy, ddl, portal};

/// Takes a statement's rows.
pub(crate) type Sink<'a> = dyn FnMut(&mut Context, Batch) -> Result<()> + 'a;

/// Sends rows to the client.
pub(crate) struct Output<'a> {
    columns: &'a [ResultColumn],
    formats: &'a Formats,
    /// Made when it is first needed, unless the query's own is given.
    pub environment: Option<Arc<Environment>>,
}

impl<'a> Output<'a> {
    pub fn new(columns: &'a [ResultColumn], formats: &'a Formats) -> Self {
        Self { columns, formats, environment: None }
    }

    pub fn send(&mut self, cx: &mut Context, batch: &Batch) -> Result<()> {
        let environment = self.environment.get_or_insert_with(|| cx.environment());
        cx.client().rows(&Rows::new(batch, self.columns, self.formats, environment.format(), &environment.transaction)?)
    }
}

impl Context<'_> {
    /// The Query message. Unless it says otherwise, its statements are one transaction.
    pub fn run_string(&mut self, sql: &str) -> Result<()> {
        if let Some((analysis, values)) = self.match_shape(sql)? {
            let tag = self.run_described_query(analysis, values)?;
            return self.complete(tag, true);
        }
        let parsed = self.parse_text(sql, Vec::new())?;
        let count = parsed.statements.len();
        self.connection.several_statements = count > 1;
        for position in 0..count {
            if position > 0 {
                runtime::check_interrupt()?;
                self.connection.ensure_transaction();
                self.connection.start_timer();
            }
            let tag = self.run_described(&parsed, position)?;
            self.complete(tag, position + 1 == count)?;
        }
        if count == 0 {
            self.connection.sync(self.client)?;
            self.client.empty_query();
        }
        Ok(())
    }

    /// The client must not hear that the last statement is complete if its commit then fails.
    fn complete(&mut self, tag: Tag, is_last: bool) -> Result<()> {
        self.end_command();
        if is_last && self.connection.status == TransactionStatus::Idle {
            self.commit()?;
        }
        self.client().complete(tag);
        Ok(())
    }

    fn run_described(&mut self, parsed: &Parsed, position: usize) -> Result<Tag> {
        let statement = &parsed.statements[position].statement;
        self.require_not_failed(Some(statement))?;
        if !is_query(statement) {
            let columns = self.command_columns(statement)?;
            let is_binary = matches!(statement, Statement::Fetch(fetch)
                if self.connection.portals.cursor_columns(&fetch.cursor).is_some_and(|(_, binary)| binary));
            let formats = Formats::all(is_binary);
            columns.iter().for_each(|columns| self.client.describe(columns, &formats));
            let mut output = Output::new(columns.as_deref().unwrap_or_default(), &formats);
            return self.run_command(&parsed.statements[position], &parsed.sql, &mut |cx, rows| output.send(cx, &rows));
        }
        let (analysis, values) = if parsed.statements.len() == 1 {
            (self.analyze_shared(parsed, Parameters::NONE)?, Vec::new())
        } else if let Some(shared) = self.match_shape(&parsed.sql[parsed.statements[position].range.clone()])? {
            shared
        } else {
            (Arc::new(self.analyze(|host| bind::bind(host, statement, Parameters::NONE))?.0), Vec::new())
        };
        self.run_described_query(analysis, values)
    }

    fn run_described_query(&mut self, analysis: Arc<Analysis>, parameters: Vec<Value>) -> Result<Tag> {
        let (columns, formats) = (analysis.columns.clone(), Formats::default());
        let mut running = self.start(analysis, parameters)?;
        columns.iter().for_each(|columns| self.client().describe(columns, &formats));
        let mut output = Output::new(columns.as_deref().unwrap_or_default(), &formats);
        output.environment = Some(running.environment.clone());
        while let Some(batch) = self.lend(|| running.next(usize::MAX))? {
            if columns.is_some() {
                output.send(self, &batch)?;
            }
        }
        self.lend(|| running.finish())
    }

    pub fn run_query(&mut self, analysis: Arc<Analysis>, parameters: Vec<Value>, sink: &mut Sink) -> Result<Tag> {
        let has_rows = analysis.columns.is_some();
        let mut running = self.start(analysis, parameters)?;
        while let Some(batch) = self.lend(|| running.next(usize::MAX))? {
            if has_rows {
                sink(self, batch)?;
            }
        }
        self.lend(|| running.finish())
    }

    /// Lets later statements see what this one did.
    pub fn end_command(&mut self) {
        self.arguments = Default::default();
        if let Some(open) = &mut self.connection.transaction {
            open.commands += 1;
            open.storage.next_command();
        }
        self.connection.take_news(self.client);
    }

    /// For a statement that is not a query. None if it gives no rows, or names something that is not there.
    pub fn command_columns(&mut self, statement: &Statement) -> Result<Option<Columns>> {
        Ok(match statement {
            Statement::Show(name) => Some(self.show_columns(name.as_deref())?),
            Statement::Explain(explain) => Some(explain::columns(explain)?),
            Statement::Call(call) => self.call_columns(call, &self.arguments.0.clone())?,
            Statement::Execute(execute) => self.prepared_columns(&execute.name),
            Statement::Fetch(fetch) if !fetch.is_move => {
                self.connection.portals.cursor_columns(&fetch.cursor).map(|(columns, _)| columns)
            }
            _ => None,
        })
    }

    /// Runs a statement that is not a query. `sql` is the whole text that it came from.
    pub fn run_command(&mut self, parsed: &ParsedStatement, sql: &str, sink: &mut Sink) -> Result<Tag> {
        let done = |result: Result<()>, command| result.map(|()| Tag::new(command));
        match &parsed.statement {
            Statement::Transaction(command) => self.transaction_command(command),
            Statement::Set(set) => self.set(set),
            Statement::Reset(name) => done(self.reset(name.as_deref()), "RESET"),
            Statement::Show(name) => done(self.show(name.as_deref(), sink), "SHOW"),
            Statement::Discard(what) => self.discard(*what),
            Statement::Prepare(prepare) => done(self.prepare(prepare, own_text(parsed, sql)), "PREPARE"),
            Statement::Execute(execute) => {
                let (analysis, values) = self.resolve_execute(execute)?;
                self.run_query(analysis, values, sink)
            }
            Statement::Deallocate(Some(name)) => {
                self.connection.prepared(name)?;
                self.connection.close_statement(name);
                Ok(Tag::new("DEALLOCATE"))
            }
            Statement::Deallocate(None) => {
                self.connection.backend.prepared.lock().clear();
                Ok(Tag::new("DEALLOCATE ALL"))
            }
            Statement::DeclareCursor(declare) => {
                if declare.hold {
                    self.require_unrestricted("create a cursor WITH HOLD")?;
                }
                done(self.declare_cursor(declare, own_text(parsed, sql)), "DECLARE CURSOR")
            }
            Statement::Fetch(ast::Fetch { cursor, direction, is_move: true }) => {
                Ok(Tag::rows("MOVE", self.fetch(cursor, *direction, &mut |_, _| Ok(()))?))
            }
            Statement::Fetch(fetch) => Ok(Tag::rows("FETCH", self.fetch(&fetch.cursor, fetch.direction, sink)?)),
            Statement::Close(Some(name)) if self.connection.portals.close(name) => Ok(Tag::new("CLOSE CURSOR")),
            Statement::Close(Some(name)) => Err(portal::missing("cursor", name)),
            Statement::Close(None) => {
                self.connection.portals.close_all();
                Ok(Tag::new("CLOSE CURSOR ALL"))
            }
            Statement::Listen(channel) => done(self.request(Request::Listen(channel.clone())), "LISTEN"),
            Statement::Unlisten(channel) => done(self.request(Request::Unlisten(channel.clone())), "UNLISTEN"),
            Statement::Notify { channel, payload } => {
                done(self.request(Request::notify(channel, payload.as_deref().unwrap_or_default())?), "NOTIFY")
            }
            Statement::Lock(lock) => done(self.lock_tables(lock), "LOCK TABLE"),
            Statement::Copy(statement) => {
                self.begin_querying();
                copy::execute(self, statement)
            }
            Statement::Explain(explain) => done(self.explain(explain, sink), "EXPLAIN"),
            Statement::Vacuum(vacuum) => done(self.vacuum(vacuum), if vacuum.is_vacuum { "VACUUM" } else { "ANALYZE" }),
            Statement::Call(call) => done(self.call(call, sink), "CALL"),
            Statement::Do(block) => done(self.do_block(block), "DO"),
            Statement::AlterSystem { name, value } => done(self.alter_system(name.as_deref(), value), "ALTER SYSTEM"),
            Statement::Checkpoint => {
                self.require_role(catalog::predefined::CHECKPOINT, "execute CHECKPOINT command")?;
                done(self.storage().checkpoint(), "CHECKPOINT")
            }
            Statement::Definition(definition) => self.define(definition),
            Statement::Query(_)
            | Statement::Insert(_)
            | Statement::Update(_)
            | Statement::Delete(_)
            | Statement::Merge(_) => Err(types::Error::internal("a query is not a command")),
        }
    }

    fn define(&mut self, definition: &Definition) -> Result<Tag> {
        self.require_writable(definition.tag())?;
        self.begin_querying();
        match definition {
            Definition::CreateDatabase { name, options } => self.create_database(name, options)?,
            Definition::AlterDatabase { name, change } => self.alter_database(name, change)?,
            Definition::DropDatabase { name, if_exists, force } => self.drop_database(name, *if_exists, *force)?,
            _ => return ddl::execute(self, definition),
        }
        Ok(Tag::new(definition.tag()))
    }

    fn request(&mut self, request: Request) -> Result<()> {
        self.connection.backend.local.lock().requests.push(request);
        Ok(())
    }

    fn discard(&mut self, what: Discard) -> Result<Tag> {
        if what == Discard::All {
            self.require_top_level("DISCARD ALL")?;
            self.connection.portals.close_all();
            self.reset(Some("session_authorization"))?;
            self.reset(None)?;
            self.connection.backend.prepared.lock().clear();
            self.request(Request::Unlisten(None))?;
            self.connection.backend.advisory_locks.lock().release_all();
        }
        if matches!(what, Discard::All | Discard::Temporary) {
            self.discard_temporary()?;
        }
        if matches!(what, Discard::All | Discard::Sequences) {
            *self.connection.backend.sequences.lock() = Default::default();
        }
        Ok(Tag::new(match what {
            Discard::All => "DISCARD ALL",
            // A plan is checked whenever it is used, so none is ever out of date.
            Discard::Plans => "DISCARD PLANS",
            Discard::Sequences => "DISCARD SEQUENCES",
            Discard::Temporary => "DISCARD TEMP",
        }))
    }

    pub fn discard_temporary(&mut self) -> Result<()> {
        match self.connection.path.temporary {
            Some(schema) if self.catalog().schema(schema).is_some() => ddl::drop_temporary_objects(self, schema),
            _ => Ok(()),
        }
    }
}

/// A lone statement keeps the comments and the semicolon around it.
fn own_text<'a>(parsed: &ParsedStatement, sql: &'a str) -> &'a str {
    let is_alone = parsed.range.start == 0 && sql[parsed.range.end..].trim().len() <= 1;
    if is_alone { sql } else { &sql[parsed.range.clone()] }
}

fn column(name: &str, ty: Type) -> ResultColumn {
    ResultColumn { name: name.into(), ty, origin: None }
}

fn text_rows<const N: usize>(rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> Batch {
    let mut vectors = [(); N].map(|()| Vector::new(Type::TEXT.physical()));
    for row in rows {
        vectors.iter_mut().zip(row).for_each(|(vector, text)| vector.push(&text.as_ref().into()));
    }
    let len = vectors[0].len();
    Batch::from_vectors(vectors, len)
}
