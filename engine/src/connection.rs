//! One client's connection: a call for each message of the protocol.
//!
//! After any call fails, the caller must call [`Connection::abort`].

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use catalog::{Delta, SearchPath};
use planner::plan::ResultColumn;
use storage::Prefetcher;
use types::{Error, Oid, Result, Severity, SqlState, Type, error};

use crate::backend::new_prefetcher;
use crate::environment::View;
use crate::monitor::discreet;
use crate::operator::Loaded;
use crate::portal::Portals;
use crate::prepared::{Columns, Prepared};
use crate::settings::Logged;
use crate::transaction::Open;
use crate::{Backend, Client, Cluster, Context, Encryption, Formats, Settings, TransactionStatus};

/// What an authenticated client asks for.
#[derive(Default)]
pub struct Login {
    pub user: String,
    pub database: String,
    pub client: Option<SocketAddr>,
    pub server_address: Option<std::net::IpAddr>,
    pub encryption: Option<Encryption>,
    /// The method and the name that the client proved. None if it was trusted.
    pub system_user: Option<String>,
    /// What a request to cancel must show.
    pub secret: Vec<u8>,
    pub settings: Vec<(String, String)>,
}

impl Login {
    pub fn new(user: &str, database: &str) -> Self {
        let [user, database] = [user, database].map(|name| parser::truncate_identifier(name).into());
        Self { user, database, ..Self::default() }
    }
}

/// The contents of a Bind message.
pub struct Arguments<'a> {
    pub values: &'a [Option<Bytes>],
    pub formats: Formats,
    pub result_formats: Formats,
}

pub struct Connection {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) backend: Arc<Backend>,
    /// A copy of the backend's, brought up to date by [`Self::take_news`].
    pub(crate) settings: Arc<Settings>,
    pub(crate) path: Arc<SearchPath>,
    pub(crate) prefetcher: Arc<Prefetcher>,
    pub(crate) view: Arc<View>,
    pub(crate) transaction: Option<Open>,
    pub(crate) status: TransactionStatus,
    /// Those of a failed transaction, whose characteristics a chained one takes.
    pub(crate) failed_settings: Option<Arc<Settings>>,
    pub(crate) several_statements: bool,
    pub(crate) unnamed: Option<Arc<Prepared>>,
    pub(crate) portals: Portals,
    pub(crate) statement_start: i64,
    pub(crate) is_listening: bool,
    pub(crate) nesting: crate::routine::Nesting,
    /// The server's settings as it last took them up.
    pub(crate) server: Loaded,
    /// For one version of the database.
    pub(crate) has_statements_extension: (u64, bool),
    phase: Phase,
    /// The settings as the client last heard of them.
    reported: Option<Arc<Settings>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    /// From a statement's first message until it has been executed.
    InStatement,
    BetweenStatements,
}

impl Cluster {
    pub fn connect(self: &Arc<Self>, login: Login) -> Result<Connection> {
        let server = self.operation.loaded.read().clone();
        let (user, database) = (login.user.clone(), login.database.clone());
        let backend = self.admit(&user, &database, |pid, database| {
            let (state, roles) = crate::identity::log_in(database, &user, &server.settings, &login.settings)?;
            Ok(Backend::new(pid, &database.info, login, state, roles))
        })?;
        let settings = backend.local.lock().settings.current().clone();
        let mut connection = Connection {
            cluster: self.clone(),
            path: Arc::new(SearchPath::new(settings.search_path.iter())),
            prefetcher: new_prefetcher(&settings),
            view: Arc::new(View::new(self, backend.database, Delta::default())),
            transaction: None,
            status: TransactionStatus::Idle,
            failed_settings: None,
            several_statements: false,
            unnamed: None,
            portals: Portals::default(),
            statement_start: backend.started,
            is_listening: false,
            nesting: Default::default(),
            server,
            has_statements_extension: (u64::MAX, false),
            phase: Phase::Idle,
            reported: None,
            backend,
            settings,
        };
        connection.follow_identity();
        Ok(connection)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.nesting.is_stand_in {
            self.cluster.dismiss(&self.backend);
            if self.settings.operations.log_disconnections {
                let duration = Duration::from_micros((types::datetime::now() - self.backend.started).max(0) as u64);
                tracing::info!(pid = self.backend.pid, user = self.backend.user, ?duration, "disconnection");
            }
        }
    }
}

impl Connection {
    /// For routines that are called where the statement has not lent its own.
    pub(crate) fn stand_in(environment: &crate::Environment) -> Self {
        let settings = environment.connection.local.lock().settings.current().clone();
        let mut connection = Self {
            cluster: environment.cluster.clone(),
            backend: environment.connection.clone(),
            settings: environment.settings.clone(),
            path: environment.path.clone(),
            prefetcher: environment.prefetcher.clone(),
            view: environment.view.clone(),
            transaction: Some(Open::within(environment)),
            status: TransactionStatus::InBlock,
            failed_settings: None,
            several_statements: false,
            unnamed: None,
            portals: Portals::default(),
            statement_start: environment.statement_start,
            is_listening: false,
            nesting: crate::routine::Nesting::stand_in(),
            server: environment.cluster.operation.loaded.read().clone(),
            has_statements_extension: (u64::MAX, false),
            phase: Phase::InStatement,
            reported: None,
        };
        connection.adopt(settings);
        connection
    }

    pub fn backend(&self) -> &Arc<Backend> {
        &self.backend
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn pid(&self) -> u32 {
        self.backend.pid
    }

    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    /// Whether a notification could be delivered now.
    pub fn is_listening(&self) -> bool {
        self.is_listening && self.status == TransactionStatus::Idle
    }

    /// Runs a query string, which may hold several statements.
    pub fn query(&mut self, sql: &str, client: &mut dyn Client) -> Result<()> {
        self.unnamed = None;
        self.portals.close("");
        let result = self.enter(sql, client).logged(sql, |cx| cx.run_string(sql));
        self.several_statements = false;
        result.map_err(|error| locate(error, sql))
    }

    pub fn parse(&mut self, name: &str, sql: &str, parameter_types: &[u32], client: &mut dyn Client) -> Result<()> {
        if parameter_types.iter().any(|&oid| Oid(oid) >= Oid::FIRST_USER) {
            self.refresh_view();
        }
        let declared = |&oid: &u32| match self.view.database.type_by_oid(Oid(oid)).map(Type::base) {
            None if oid == 0 => Ok(None),
            None => Err(error!(UNDEFINED_OBJECT, "type with OID {oid} does not exist")),
            Some(ty) => Ok(Some(ty).filter(|ty| !ty.is(Type::UNKNOWN))),
        };
        let types = parameter_types.iter().map(declared).collect::<Result<Vec<_>>>()?;
        self.enter(sql, client).parse(name, sql, types).map_err(|error| locate(error, sql))
    }

    pub fn bind(&mut self, portal: &str, statement: &str, arguments: Arguments, client: &mut dyn Client) -> Result<()> {
        let prepared = self.prepared(statement)?;
        let sql = &prepared.parsed.sql;
        self.enter(sql, client).bind_portal(portal, statement, &prepared, arguments).map_err(|error| locate(error, sql))
    }

    /// The types of the parameters, and the columns if there are rows.
    pub fn describe_statement(&mut self, name: &str, client: &mut dyn Client) -> Result<(Vec<Type>, Option<Columns>)> {
        let prepared = self.prepared(name)?;
        let sql = &prepared.parsed.sql;
        let columns = self.enter(sql, client).describe_prepared(&prepared).map_err(|error| locate(error, sql))?;
        Ok((prepared.parameter_types.clone(), columns))
    }

    pub fn describe_portal(&self, name: &str) -> Result<Option<(&[ResultColumn], &Formats)>> {
        self.portals.describe(name)
    }

    /// False if the limit was reached first.
    pub fn execute(&mut self, portal: &str, limit: Option<u64>, client: &mut dyn Client) -> Result<bool> {
        let source = self.portals.source(portal);
        let sql = source.as_ref().map_or("", |prepared| &prepared.parsed.sql);
        let result = self.enter(sql, client).logged(sql, |cx| cx.execute_portal(portal, limit));
        self.phase = Phase::BetweenStatements;
        result.map_err(|error| locate(error, sql))
    }

    pub fn close_statement(&mut self, name: &str) {
        match name {
            "" => self.unnamed = None,
            _ => drop(self.backend.prepared.lock().remove(name)),
        }
    }

    pub fn close_portal(&mut self, name: &str) {
        self.portals.close(name);
    }

    pub fn sync(&mut self, client: &mut dyn Client) -> Result<()> {
        if self.status == TransactionStatus::Idle { Context::new(self, client).commit() } else { Ok(()) }
    }

    /// Sends the notices that came before the error, and rolls back.
    pub fn abort(&mut self, client: &mut dyn Client) {
        self.backend.interrupt.reset();
        self.several_statements = false;
        self.take_news(client);
        self.fail();
    }

    /// Call before ReadyForQuery.
    pub fn become_idle(&mut self, client: &mut dyn Client) {
        self.phase = Phase::Idle;
        let state = match self.status {
            TransactionStatus::Idle => "idle",
            TransactionStatus::InBlock => "idle in transaction",
            TransactionStatus::Failed => "idle in transaction (aborted)",
        };
        self.backend.show_idle(state, self.transaction.as_ref().map(|open| open.started));
        self.report_changes(client);
    }

    /// Sends notices, changed settings and notifications.
    pub fn report_changes(&mut self, client: &mut dyn Client) {
        self.take_news(client);
        if self.status == TransactionStatus::Idle {
            self.backend.mailbox.deliver(client);
        }
        if !self.reported.as_ref().is_some_and(|reported| Arc::ptr_eq(reported, &self.settings)) {
            let known = self.reported.replace(self.settings.clone());
            self.settings
                .changes_since(known.as_deref())
                .for_each(|(name, value)| client.parameter_status(name, value));
        }
    }

    /// Call before sending anything: it may show a commit that is not yet on disk.
    pub fn wait_durable(&self) {
        if let Some(open) = &self.transaction {
            open.storage.wait_durable();
        }
    }

    /// When an idle connection must end, and why.
    pub fn idle_timeout(&self) -> Option<(Instant, Error)> {
        let idle = match self.status {
            TransactionStatus::Idle => {
                self.settings.idle_session_timeout.map(|left| (left, SqlState::IDLE_SESSION_TIMEOUT, "idle-session"))
            }
            _ => (self.settings.idle_in_transaction_session_timeout)
                .map(|left| (left, SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT, "idle-in-transaction")),
        };
        let transaction = self.transaction_time_left().map(|left| (left, SqlState::TRANSACTION_TIMEOUT, "transaction"));
        let (left, state, kind) = idle.into_iter().chain(transaction).min_by_key(|(left, ..)| *left)?;
        Some((Instant::now() + left, timed_out(state, kind)))
    }

    fn transaction_time_left(&self) -> Option<Duration> {
        let (allowed, open) = (self.settings.transaction_timeout?, self.transaction.as_ref()?);
        Some(allowed.saturating_sub(Duration::from_micros((types::datetime::now() - open.started).max(0) as u64)))
    }

    /// A statement's deadline may really be its transaction's, which ends the connection.
    pub fn explain_error(&self, error: Error) -> Error {
        match self.transaction_time_left() {
            Some(Duration::ZERO) if error.state == SqlState::QUERY_CANCELED => {
                timed_out(SqlState::TRANSACTION_TIMEOUT, "transaction")
            }
            _ => error,
        }
    }

    /// Users' text is written in quotes, with its control characters escaped.
    pub fn log(&self, error: &Error) {
        let (pid, message) = (self.backend.pid, &error.message[..error.message.floor_char_boundary(1024)]);
        let (state, sql) = (error.state.code(), self.backend.activity().query);
        let statement = || discreet(&sql).into_owned();
        // It would quote the token.
        let message =
            if error.state == SqlState::SYNTAX_ERROR && statement() != sql { "syntax error" } else { message };
        self.backend.watch.count_error(error);
        match error.state.code() {
            code if code.starts_with("XX") || code.starts_with("58") || code.starts_with("53") => {
                tracing::error!(pid, %state, error = message, statement = statement(), "statement failed");
            }
            _ if error.state == SqlState::CONNECTION_FAILURE => tracing::debug!(pid, "connection lost"),
            _ if error.severity == Severity::Fatal => tracing::info!(pid, %state, reason = message, "connection ended"),
            _ => tracing::info!(pid, %state, error = message, statement = statement(), "statement failed"),
        }
    }

    /// Rolls back, and drops what only this connection could use.
    pub fn close(mut self, client: &mut dyn Client) {
        self.roll_back();
        self.status = TransactionStatus::Idle;
        self.portals.close_all();
        self.backend.advisory_locks.lock().release_all();
        if self.path.temporary.is_some() {
            self.adopt(self.cluster.settings.clone());
            self.ensure_transaction();
            let mut cx = Context::new(&mut self, client);
            if let Err(error) = runtime::catch_panic(|| cx.discard_temporary().and_then(|()| cx.commit())) {
                self.log(&error);
            }
        }
    }

    /// Starts a statement, unless an earlier message has.
    pub(crate) fn enter<'a>(&'a mut self, sql: &str, client: &'a mut dyn Client) -> Context<'a> {
        let phase = std::mem::replace(&mut self.phase, Phase::InStatement);
        if phase == Phase::Idle {
            // A request to cancel that came between statements was meant for an earlier one.
            self.backend.interrupt.reset();
        }
        if phase != Phase::InStatement {
            self.statement_start = types::datetime::now();
        }
        if self.transaction.is_none() {
            self.follow_reload();
        }
        self.ensure_transaction();
        if phase != Phase::InStatement {
            let transaction_start = self.transaction.as_ref().map_or(self.statement_start, |open| open.started);
            self.backend.show_active(sql, self.statement_start, transaction_start);
            if phase != Phase::Idle || self.settings.statement_timeout.or(self.settings.transaction_timeout).is_some() {
                self.start_timer();
            }
        }
        Context::new(self, client)
    }

    pub(crate) fn start_timer(&self) {
        let left = self.settings.statement_timeout.into_iter().chain(self.transaction_time_left()).min();
        self.backend.interrupt.set_deadline(left.map(|left| Instant::now() + left));
    }

    #[inline]
    pub(crate) fn take_news(&mut self, client: &mut dyn Client) {
        if let Some((notices, settings)) = self.backend.take_news() {
            notices.iter().for_each(|notice| client.notice(notice));
            self.adopt(settings);
        }
    }

    pub(crate) fn adopt(&mut self, settings: Arc<Settings>) {
        let old = std::mem::replace(&mut self.settings, settings);
        self.follow_identity();
        if old.search_path != self.settings.search_path {
            Arc::make_mut(&mut self.path).names = self.settings.search_path.to_vec();
        }
        if old.optimizer.effective_io_concurrency != self.settings.optimizer.effective_io_concurrency {
            self.prefetcher = new_prefetcher(&self.settings);
        }
        self.apply_lock_timeouts();
    }
}

impl Context<'_> {
    /// Logs a statement and the time that it takes, as far as the settings ask.
    pub fn logged<R>(&mut self, sql: &str, run: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let pid = self.connection.backend.pid;
        let (level, least) = (self.settings().log_statement, self.settings().log_min_duration_statement);
        if level == Logged::Everything || level != Logged::Nothing && level >= least_level(sql) {
            tracing::info!(pid, statement = &*discreet(sql), "running");
        }
        let is_tracked = self.tracks_statements();
        if !is_tracked && least.is_none() {
            return run(self);
        }
        self.connection.backend.watch.rows.store(0, std::sync::atomic::Ordering::Relaxed);
        let (user, began) = (self.user(), Instant::now());
        let (result, duration) = (run(self), began.elapsed());
        if least.is_some_and(|least| duration >= least) {
            tracing::info!(pid, ?duration, statement = &*discreet(sql), "slow statement");
        }
        if is_tracked && result.is_ok() {
            self.record_statement(sql, user, duration);
        }
        result
    }
}

/// The least `log_statement` that covers the text.
fn least_level(sql: &str) -> Logged {
    use parser::ast::Statement::{AlterSystem, Copy, Definition, Delete, Insert, Merge, Update};
    let levels = parser::parse(sql).unwrap_or_default().into_iter().map(|parsed| match parsed.statement {
        Definition(_) | AlterSystem { .. } => Logged::Definitions,
        Insert(_) | Update(_) | Delete(_) | Merge(_) => Logged::Changes,
        Copy(copy) if copy.is_from => Logged::Changes,
        _ => Logged::Everything,
    });
    levels.min().unwrap_or(Logged::Everything)
}

fn timed_out(state: SqlState, kind: &str) -> Error {
    Error::new(state, format!("terminating connection due to {kind} timeout")).severity(Severity::Fatal)
}

/// Turns a position in bytes into one in characters.
pub(crate) fn locate(mut error: Error, sql: &str) -> Error {
    error.position = error.position.and_then(|position| Some(sql.get(..position)?.chars().count()));
    error
}
