//! Portals: statements with their arguments, and cursors. SQL and the protocol share their names.

use std::sync::Arc;

use executor::{Budget, Limits, Spool};
use functions::Environment as _;
use hashbrown::HashMap;
use parser::ast::{self, FetchDirection};
use planner::bind::{self, Parameters};
use planner::plan::ResultColumn;
use types::format::{parse_binary, parse_text};
use types::{Batch, Error, Oid, Result, SqlState, Type, Value, bail, error};

use crate::command::{Output, Sink};
use crate::cursor::{Cursor, CursorListing, CursorRow, Scrolling};
use crate::plan::Analysis;
use crate::prepared::{Columns, Prepared};
use crate::routine::with_lender;
use crate::{Arguments, Context, Formats, Tag};

#[derive(Default)]
pub(crate) struct Portals {
    unnamed: Option<Box<Portal>>,
    named: HashMap<Box<str>, Box<Portal>>,
    opened: u64,
}

/// How a cursor was asked for.
pub(crate) struct Declared<'a> {
    pub name: &'a str,
    pub sql: &'a str,
    pub binary: bool,
    pub scroll: Option<bool>,
    pub hold: bool,
    pub locks_rows: bool,
}

struct Portal {
    /// None for a declared cursor.
    source: Option<Arc<Prepared>>,
    columns: Option<Columns>,
    formats: Formats,
    state: State,
    /// How many were opened before it.
    number: u64,
    lifetime: Lifetime,
    /// Keeps a cursor in `pg_cursors` after a failure, until it is closed.
    _listing: Option<Arc<CursorListing>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lifetime {
    Transaction,
    /// `WITH HOLD`, before its transaction has committed.
    ToBeHeld,
    Held,
}

enum State {
    /// A command, or a query that changes rows.
    Unstarted(Option<Arc<Analysis>>, Vec<Value>),
    /// With the tag of the statement that made the rows, unless it is a SELECT.
    Reading(Box<Cursor>, Option<Tag>),
    /// It is running, has failed, or had no rows and is done.
    Unavailable,
}

impl Portal {
    fn close(self) {
        if let State::Reading(cursor, _) = self.state {
            cursor.close();
        }
    }
}

impl Portals {
    fn get(&self, name: &str) -> Option<&Portal> {
        if name.is_empty() { self.unnamed.as_deref() } else { self.named.get(name).map(|portal| &**portal) }
    }

    fn get_mut(&mut self, name: &str) -> Option<&mut Portal> {
        if name.is_empty() { self.unnamed.as_deref_mut() } else { self.named.get_mut(name).map(|portal| &mut **portal) }
    }

    fn require_free(&self, name: &str) -> Result<()> {
        if self.named.contains_key(name) {
            bail!(DUPLICATE_CURSOR, "cursor \"{name}\" already exists");
        }
        Ok(())
    }

    fn add(&mut self, name: &str, portal: Portal) {
        self.opened += 1;
        match name {
            "" => self.unnamed = Some(Box::new(portal)),
            _ => drop(self.named.insert(name.into(), Box::new(portal))),
        }
    }

    /// False if there is none.
    pub fn close(&mut self, name: &str) -> bool {
        let portal = if name.is_empty() { self.unnamed.take() } else { self.named.remove(name) };
        portal.map(|portal| portal.close()).is_some()
    }

    fn close_if(&mut self, doomed: impl Fn(&Portal) -> bool) {
        self.unnamed.take_if(|portal| doomed(portal)).into_iter().for_each(|portal| portal.close());
        if !self.named.is_empty() {
            self.named.extract_if(|_, portal| doomed(portal)).for_each(|(_, portal)| portal.close());
        }
    }

    pub fn close_all(&mut self) {
        self.close_if(|_| true);
    }

    /// Lets a cursor outlive its transaction, however that ends.
    pub fn hold(&mut self, name: &str) -> Result<()> {
        let Some(mut portal) = self.named.remove(name) else { return Ok(()) };
        if let State::Reading(cursor, _) = &mut portal.state {
            cursor.materialize()?;
        }
        portal.lifetime = Lifetime::Held;
        self.named.insert(name.into(), portal);
        Ok(())
    }

    pub fn opened(&self) -> u64 {
        self.opened
    }

    pub fn close_since(&mut self, opened: u64) {
        self.close_if(|portal| portal.number >= opened);
    }

    pub fn end_transaction(&mut self, committed: bool) {
        self.close_if(|portal| match portal.lifetime {
            Lifetime::Transaction => true,
            Lifetime::ToBeHeld => !committed,
            Lifetime::Held => false,
        });
        self.named.values_mut().for_each(|portal| portal.lifetime = Lifetime::Held);
    }

    pub fn reads(&self, table: Oid) -> bool {
        self.named.values().chain(&self.unnamed).any(|portal| {
            matches!(&portal.state, State::Reading(cursor, _) if cursor.running().is_some_and(|query| query.reads(table)))
        })
    }

    pub fn source(&self, name: &str) -> Option<Arc<Prepared>> {
        self.get(name)?.source.clone()
    }

    pub fn describe(&self, name: &str) -> Result<Option<(&[ResultColumn], &Formats)>> {
        let portal = self.get(name).ok_or_else(|| missing("portal", name))?;
        Ok(portal.columns.as_deref().map(|columns| (columns, &portal.formats)))
    }

    /// See [`Cursor::ready_row`].
    pub fn ready_row(&mut self, name: &str) -> Option<Vec<Value>> {
        if let State::Reading(cursor, _) = &mut self.get_mut(name)?.state { cursor.ready_row() } else { None }
    }

    /// The columns, and whether a plain FETCH gives them in binary.
    pub fn cursor_columns(&self, name: &str) -> Option<(Columns, bool)> {
        let portal = self.get(name)?;
        Some((portal.columns.clone()?, portal.source.is_none() && portal.formats.is_binary(0)))
    }
}

pub(crate) fn missing(noun: &str, name: &str) -> Error {
    error!(INVALID_CURSOR_NAME, "{noun} \"{name}\" does not exist")
}

impl Context<'_> {
    /// The Bind message. A plain SELECT takes its snapshot now.
    pub fn bind_portal(
        &mut self,
        name: &str,
        statement: &str,
        prepared: &Arc<Prepared>,
        bind: Arguments,
    ) -> Result<()> {
        let (given, wanted) = (bind.values.len(), prepared.parameter_types.len());
        if let Some(formats) = bind.formats.mismatch(given) {
            bail!(PROTOCOL_VIOLATION, "bind message has {formats} parameter formats but {given} parameters");
        }
        if given != wanted {
            bail!(
                PROTOCOL_VIOLATION,
                "bind message supplies {given} parameters, but prepared statement \"{statement}\" requires {wanted}"
            );
        }
        self.require_not_failed(prepared.parsed.statement())?;
        if name.is_empty() {
            self.connection.portals.close(name);
        }
        self.connection.portals.require_free(name)?;
        let values = self.read_arguments(name, &prepared.parameter_types, &bind)?;
        let analysis = self.revalidate(prepared)?;
        let columns = match (&analysis, prepared.parsed.statement()) {
            (Some(analysis), _) => analysis.columns.clone(),
            (None, Some(ast::Statement::Call(_))) => self.describe_prepared(prepared)?,
            (None, statement) => statement.map(|statement| self.command_columns(statement)).transpose()?.flatten(),
        };
        if let Some(columns) = &columns
            && let Some(formats) = bind.result_formats.mismatch(columns.len())
        {
            bail!(
                PROTOCOL_VIOLATION,
                "bind message has {formats} result formats but query has {} columns",
                columns.len()
            );
        }
        let state = match analysis {
            Some(analysis) if !analysis.effects.changes_rows => {
                let running = self.start(analysis, values)?;
                State::Reading(Box::new(Cursor::new(running, Scrolling::Never, self.settings().work_mem)), None)
            }
            analysis => State::Unstarted(analysis, values),
        };
        let (source, formats, number) = (Some(prepared.clone()), bind.result_formats, self.connection.portals.opened);
        self.connection.portals.add(
            name,
            Portal { source, columns, formats, state, number, lifetime: Lifetime::Transaction, _listing: None },
        );
        Ok(())
    }

    pub fn read_arguments(&mut self, portal: &str, types: &[Type], bind: &Arguments) -> Result<Vec<Value>> {
        if types.is_empty() {
            return Ok(Vec::new());
        }
        let environment = self.environment();
        let format = environment.format();
        let encoding = format.settings.client_encoding;
        let read = |(position, (bytes, &ty)): (usize, (&Option<bytes::Bytes>, &Type))| {
            let value = match bytes {
                None => Ok(Value::Null),
                Some(bytes)
                    if bind.formats.is_binary(position) && encoding.converts() && encoding.converts_binary(ty)? =>
                {
                    encoding.decode(bytes).and_then(|text| parse_binary(ty, text.as_bytes(), &format))
                }
                Some(bytes) if bind.formats.is_binary(position) => parse_binary(ty, bytes, &format),
                Some(bytes) => encoding.decode(bytes).and_then(|text| parse_text(ty, &text, &format)),
            };
            value.map_err(|mut error| {
                let number = position + 1;
                if error.state == SqlState::INVALID_BINARY_REPRESENTATION
                    && error.message == "incorrect binary data format"
                {
                    error.message += &format!(" in bind parameter {number}");
                }
                match portal {
                    "" => error.context(format_args!("unnamed portal parameter ${number}")),
                    _ => error.context(format_args!("portal \"{portal}\" parameter ${number}")),
                }
            })
        };
        bind.values.iter().zip(types).enumerate().map(read).collect()
    }

    /// The Execute message. False if the portal is suspended.
    pub fn execute_portal(&mut self, name: &str, limit: Option<u64>) -> Result<bool> {
        let Some(portal) = self.connection.portals.get(name) else {
            // A failure closes portals at once.
            return self.require_healthy().and(Err(missing("portal", name)));
        };
        let (source, columns, formats) = (portal.source.clone(), portal.columns.clone(), portal.formats.clone());
        match source.as_ref().map(|prepared| prepared.parsed.statement()) {
            Some(None) => {
                self.client.empty_query();
                return Ok(true);
            }
            Some(statement) => self.require_not_failed(statement)?,
            None => self.require_healthy()?,
        }
        let mut output = Output::new(columns.as_deref().unwrap_or_default(), &formats);
        let tag = match (self.take_state(name)?, &source) {
            (State::Unstarted(analysis, values), Some(source)) if limit.is_none() || columns.is_none() => {
                let tag = self.run_unstarted(source, analysis, values, &mut |cx, batch| output.send(cx, &batch))?;
                if columns.is_some() {
                    self.put_state(name, State::Reading(Box::new(Cursor::over(Spool::default())), Some(tag)));
                }
                Some(tag)
            }
            (state, _) => {
                let (mut cursor, made_by) = self.start_reading(state, source.as_ref())?;
                let limit = limit.unwrap_or(u64::MAX);
                if let Some(running) = cursor.running() {
                    output.environment = Some(running.environment.clone());
                }
                let rows =
                    self.lend(|| cursor.forward(limit, &mut |batch| with_lender(|cx| output.send(cx, &batch))))?;
                self.put_state(name, State::Reading(cursor, made_by));
                let tag = made_by.unwrap_or(Tag::rows("SELECT", 0));
                (rows < limit).then_some(Tag { rows: tag.rows.map(|_| rows), ..tag })
            }
        };
        self.end_command();
        tag.into_iter().for_each(|tag| self.client.complete(tag));
        Ok(tag.is_some())
    }

    /// If the caller fails before it puts a state back, the portal cannot be run again.
    fn take_state(&mut self, name: &str) -> Result<State> {
        let portal = self.connection.portals.get_mut(name).ok_or_else(|| missing("cursor", name))?;
        match std::mem::replace(&mut portal.state, State::Unavailable) {
            State::Unavailable => bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "portal \"{name}\" cannot be run"),
            state => Ok(state),
        }
    }

    fn put_state(&mut self, name: &str, state: State) {
        if let Some(portal) = self.connection.portals.get_mut(name) {
            portal.state = state;
        }
    }

    fn run_unstarted(
        &mut self,
        source: &Arc<Prepared>,
        analysis: Option<Arc<Analysis>>,
        values: Vec<Value>,
        sink: &mut Sink,
    ) -> Result<Tag> {
        let analysis = match analysis {
            // The connection's own commands may have changed the catalog since Bind.
            Some(analysis) if !self.is_current(&analysis) => self.revalidate(source)?,
            analysis => analysis,
        };
        if let Some(analysis) = analysis {
            return self.run_query(analysis, values, sink);
        }
        self.arguments = (source.parameter_types.iter().copied().map(Some).collect(), values);
        self.run_command(&source.parsed.statements[0], &source.parsed.sql, sink)
    }

    /// A statement with effects runs to its end, however few of its rows are wanted.
    fn start_reading(&mut self, state: State, source: Option<&Arc<Prepared>>) -> Result<(Box<Cursor>, Option<Tag>)> {
        match (state, source) {
            (State::Reading(cursor, made_by), _) => Ok((cursor, made_by)),
            (State::Unstarted(analysis, values), Some(source)) => {
                let mut spool = Spool::new(Budget::new(self.settings().work_mem));
                let tag = self.run_unstarted(source, analysis, values, &mut |_, batch| spool.push(batch))?;
                Ok((Box::new(Cursor::over(spool)), Some(tag)))
            }
            _ => Err(Error::internal("the portal has nothing to run")),
        }
    }

    pub fn analyze_cursor(&mut self, declare: &ast::DeclareCursor) -> Result<(Analysis, Vec<Value>, Vec<Oid>)> {
        let (types, values) = self.arguments.clone();
        let mut tables = Vec::new();
        let (analysis, _) = self.analyze(|host| {
            let (bound, scanned) = bind::bind_cursor(host, &declare.query, Parameters { types: &types, open: false })?;
            tables = scanned;
            Ok(bound)
        })?;
        if analysis.effects.changes_rows {
            bail!(FEATURE_NOT_SUPPORTED, "DECLARE CURSOR must not contain data-modifying statements in WITH");
        }
        Ok((analysis, values, tables))
    }

    pub fn declare_cursor(&mut self, declare: &ast::DeclareCursor, sql: &str) -> Result<()> {
        let (analysis, values, tables) = self.analyze_cursor(declare)?;
        let locks_rows = !declare.query.locking.is_empty();
        for (option, is_given) in [("CURSOR WITH HOLD", declare.hold), ("SCROLL CURSOR", declare.scroll == Some(true))]
        {
            if locks_rows && is_given {
                bail!(FEATURE_NOT_SUPPORTED, "DECLARE {option} ... FOR UPDATE is not supported");
            }
        }
        if !declare.hold {
            self.require_block("DECLARE CURSOR")?;
        }
        let ast::DeclareCursor { name, binary, scroll, hold, .. } = declare;
        let has_no_source = matches!(&declare.query.body, ast::QueryBody::Select(select) if select.from.is_empty());
        let scroll = scroll.or((has_no_source && declare.query.order_by.is_empty()).then_some(false));
        let declared = Declared { name, sql, binary: *binary, scroll, hold: *hold, locks_rows };
        self.open_cursor(&declared, Arc::new(analysis), values, tables)
    }

    /// A cursor over rows that are all there already.
    pub fn open_spooled(&mut self, name: &str, columns: Columns, rows: Spool) -> Result<()> {
        let portals = &mut self.connection.portals;
        portals.require_free(name)?;
        let (state, number) = (State::Reading(Box::new(Cursor::over(rows)), None), portals.opened);
        portals.add(
            name,
            Portal {
                source: None,
                columns: Some(columns),
                formats: Formats::default(),
                state,
                number,
                lifetime: Lifetime::Transaction,
                _listing: None,
            },
        );
        Ok(())
    }

    /// `tables` are those that `CURRENT OF` may name.
    pub fn open_cursor(
        &mut self,
        declare: &Declared<'_>,
        analysis: Arc<Analysis>,
        values: Vec<Value>,
        tables: Vec<Oid>,
    ) -> Result<()> {
        let Declared { name, sql, locks_rows, .. } = *declare;
        self.connection.portals.require_free(name)?;
        let scrolling = match declare.scroll {
            Some(true) => Scrolling::Spooled,
            // Its rows will all be kept anyway, and a second run would repeat its effects.
            None if declare.hold => Scrolling::Spooled,
            None if !locks_rows => Scrolling::OnDemand,
            _ => Scrolling::Never,
        };
        let mut limits = self.limits();
        if scrolling == Scrolling::OnDemand {
            // A second run must give the rows in the same order.
            limits = Limits { workers: 1, ..limits };
        }
        let columns = analysis.columns.clone();
        let mut cursor = Cursor::new(self.start_with(analysis, values, limits, false)?, scrolling, limits.work_mem);
        let row = CursorRow {
            name: name.into(),
            statement: sql.into(),
            is_holdable: declare.hold,
            is_binary: declare.binary,
            is_scrollable: scrolling != Scrolling::Never,
            creation_time: self.connection.statement_start,
        };
        let listing = cursor.listing.insert(Arc::new(CursorListing {
            row,
            tables,
            locks_rows,
            is_held: false.into(),
            current: Default::default(),
        }));
        let mut listed = self.connection.backend.cursors.lock();
        listed.retain(|listing| listing.strong_count() > 0);
        listed.push(Arc::downgrade(listing));
        drop(listed);
        let portal = Portal {
            source: None,
            columns,
            formats: Formats::all(declare.binary),
            _listing: cursor.listing.clone(),
            state: State::Reading(Box::new(cursor), None),
            number: self.connection.portals.opened,
            lifetime: if declare.hold { Lifetime::ToBeHeld } else { Lifetime::Transaction },
        };
        self.connection.portals.add(name, portal);
        Ok(())
    }

    pub fn fetch(&mut self, name: &str, direction: FetchDirection, sink: &mut Sink) -> Result<u64> {
        let (source, state) = (self.connection.portals.source(name), self.take_state(name)?);
        let (mut cursor, made_by) = self.start_reading(state, source.as_ref())?;
        let rows = self.lend(|| cursor.fetch(direction, &mut |batch: Batch| with_lender(|cx| sink(cx, batch))))?;
        self.put_state(name, State::Reading(cursor, made_by));
        Ok(rows)
    }

    /// Readies the cursors that outlive the transaction.
    pub fn hold_cursors(&mut self) -> Result<()> {
        for portal in self.connection.portals.named.values_mut() {
            if let (Lifetime::ToBeHeld, State::Reading(cursor, _)) = (portal.lifetime, &mut portal.state) {
                cursor.materialize()?;
            }
        }
        Ok(())
    }
}
