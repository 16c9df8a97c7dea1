//! Statements that outlive a message: the server's cache of them by text, and each connection's by name.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use parser::ast::{self, ParsedStatement, Statement};
use planner::bind::{self, Parameters, Purpose};
use planner::plan::ResultColumn;
use types::{Error, Oid, Result, Type, Value, bail, error};

use crate::connection::locate;
use crate::plan::Analysis;
use crate::{Connection, Context};

pub type Columns = Arc<[ResultColumn]>;

const CACHED_STATEMENTS: usize = 1024;
const LONGEST_CACHED_TEXT: usize = 8 << 10;
const SIGHTINGS: usize = 4096;
/// For one text, under different search paths.
const KEPT_ANALYSES: usize = 4;

/// A text's statements.
pub(crate) struct Parsed {
    pub sql: Box<str>,
    pub statements: Vec<ParsedStatement>,
    /// The parameter types that the client gave.
    pub declared: Vec<Option<Type>>,
    /// Of a lone query, for any connection to use. None if the text is not in the cache.
    analyses: Option<RwLock<Vec<Arc<Analysis>>>>,
}

impl Parsed {
    pub fn statement(&self) -> Option<&Statement> {
        self.statements.first().map(|parsed| &parsed.statement)
    }

    pub fn find_analysis(&self, suits: impl Fn(&Analysis) -> bool) -> Option<Arc<Analysis>> {
        self.analyses.as_ref()?.read().iter().rev().find(|analysis| suits(analysis)).cloned()
    }

    pub fn share(&self, analysis: &Arc<Analysis>) {
        if let Some(analyses) = &self.analyses {
            let mut analyses = analyses.write();
            analyses.retain(|older| older.path != analysis.path);
            if analyses.len() == KEPT_ANALYSES {
                analyses.remove(0);
            }
            analyses.push(analysis.clone());
        }
    }
}

/// A text is kept from its second sighting, so that texts which never recur cost no more than a hash.
pub(crate) struct StatementCache {
    hasher: foldhash::fast::RandomState,
    sightings: Box<[AtomicU32]>,
    entries: RwLock<HashTable<(u64, Oid, Arc<Parsed>)>>,
}

impl Default for StatementCache {
    fn default() -> Self {
        let sightings = (0..SIGHTINGS).map(|_| AtomicU32::new(0)).collect();
        Self { hasher: foldhash::fast::RandomState::default(), sightings, entries: RwLock::default() }
    }
}

impl StatementCache {
    fn parse(&self, database: Oid, sql: &str, declared: Vec<Option<Type>>) -> Result<Arc<Parsed>> {
        match self.recurring(database, sql, &declared)? {
            Some(parsed) => Ok(parsed),
            None => Ok(Arc::new(Parsed { statements: parser::parse(sql)?, sql: sql.into(), declared, analyses: None })),
        }
    }

    /// None if the text has not been seen lately.
    pub fn recurring(&self, database: Oid, sql: &str, declared: &[Option<Type>]) -> Result<Option<Arc<Parsed>>> {
        if sql.len() > LONGEST_CACHED_TEXT {
            return Ok(None);
        }
        let hash = self.hasher.hash_one((database, sql, declared));
        let is_same = |entry: &(u64, Oid, Arc<Parsed>)| {
            entry.1 == database && *entry.2.sql == *sql && entry.2.declared == declared
        };
        if let Some((.., found)) = self.entries.read().find(hash, is_same) {
            return Ok(Some(found.clone()));
        }
        if !self.seen_before(hash) {
            return Ok(None);
        }
        let statements = parser::parse(sql)?;
        let analyses = (statements.len() == 1).then(RwLock::default);
        let parsed = Arc::new(Parsed { sql: sql.into(), statements, declared: declared.into(), analyses });
        let mut entries = self.entries.write();
        // A random quarter goes. Whatever is in use comes straight back.
        let evicted: Vec<_> = match entries.len() {
            ..CACHED_STATEMENTS => Vec::new(),
            _ => entries.extract_if(|entry| (entry.0 ^ hash).rotate_left(hash as u32).is_multiple_of(4)).collect(),
        };
        entries.insert_unique(hash, (hash, database, parsed.clone()), |entry| entry.0);
        drop(entries);
        drop(evicted);
        Ok(Some(parsed))
    }

    fn seen_before(&self, hash: u64) -> bool {
        let mark = (hash >> 32) as u32;
        self.sightings[hash as usize % SIGHTINGS].swap(mark, Relaxed) == mark
    }
}

/// One connection's statement, from Parse or PREPARE. Its types are settled for good.
pub(crate) struct Prepared {
    pub parsed: Arc<Parsed>,
    pub parameter_types: Vec<Type>,
    /// For a query: the one last used.
    analysis: Mutex<Option<Arc<Analysis>>>,
    columns: Option<Columns>,
    time: i64,
    from_sql: bool,
}

/// A row of `pg_prepared_statements`.
pub(crate) struct PreparedRow {
    pub name: String,
    pub statement: String,
    pub prepare_time: i64,
    pub parameter_types: Vec<Type>,
    pub result_types: Option<Vec<Type>>,
    pub from_sql: bool,
}

impl Prepared {
    pub fn row(&self, name: &str) -> PreparedRow {
        PreparedRow {
            name: name.into(),
            statement: self.parsed.sql.to_string(),
            prepare_time: self.time,
            parameter_types: self.parameter_types.clone(),
            result_types: self.columns.as_ref().map(|columns| columns.iter().map(|column| column.ty).collect()),
            from_sql: self.from_sql,
        }
    }
}

pub(crate) fn is_query(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Query(_) | Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_) | Statement::Merge(_)
    )
}

impl Connection {
    pub(crate) fn prepared(&self, name: &str) -> Result<Arc<Prepared>> {
        match name {
            "" => self
                .unnamed
                .clone()
                .ok_or_else(|| error!(INVALID_SQL_STATEMENT_NAME, "unnamed prepared statement does not exist")),
            _ => self
                .backend
                .prepared
                .lock()
                .get(name)
                .cloned()
                .ok_or_else(|| error!(INVALID_SQL_STATEMENT_NAME, "prepared statement \"{name}\" does not exist")),
        }
    }
}

impl Context<'_> {
    pub fn parse_text(&mut self, sql: &str, declared: Vec<Option<Type>>) -> Result<Arc<Parsed>> {
        let parsed = self.connection.cluster.statements.parse(self.database(), sql, declared)?;
        for notice in parsed.statements.iter().flat_map(|statement| &statement.notices) {
            self.notice(locate(notice.clone(), sql));
        }
        Ok(parsed)
    }

    /// The Parse message.
    pub fn parse(&mut self, name: &str, sql: &str, declared: Vec<Option<Type>>) -> Result<()> {
        if name.is_empty() {
            self.connection.unnamed = None;
        }
        let parsed = self.parse_text(sql, declared)?;
        if parsed.statements.len() > 1 {
            bail!(SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
        }
        self.require_not_failed(parsed.statement())?;
        self.keep(name, parsed, false)
    }

    /// The PREPARE statement, which is part of `sql`.
    pub fn prepare(&mut self, prepare: &ast::Prepare, sql: &str) -> Result<()> {
        let resolve = |name| self.with_host(|host| bind::resolve_type(host, name));
        let types = prepare.parameter_types.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        let declared = types.into_iter().map(|ty| Some(ty.plain()).filter(|ty| !ty.is(Type::UNKNOWN))).collect();
        let statement = ParsedStatement { statement: prepare.statement.clone(), range: 0..sql.len(), notices: vec![] };
        let parsed = Parsed { sql: sql.into(), statements: vec![statement], declared, analyses: None };
        self.keep(&prepare.name, Arc::new(parsed), true)
    }

    fn keep(&mut self, name: &str, parsed: Arc<Parsed>, from_sql: bool) -> Result<()> {
        let open = Parameters { types: &parsed.declared, open: true };
        let (parameter_types, columns, analysis) = match parsed.statement() {
            Some(statement) if is_query(statement) => {
                let analysis = self.analyze_shared(&parsed, open)?;
                (analysis.parameter_types().to_vec(), analysis.columns.clone(), Some(analysis))
            }
            statement => (self.infer_parameters(statement, open)?, None, None),
        };
        let (analysis, time) = (Mutex::new(analysis), self.connection.statement_start);
        let prepared = Arc::new(Prepared { parsed, parameter_types, analysis, columns, time, from_sql });
        if name.is_empty() {
            self.connection.unnamed = Some(prepared);
        } else if self.connection.backend.prepared.lock().try_insert(name.into(), prepared).is_err() {
            bail!(DUPLICATE_PREPARED_STATEMENT, "prepared statement \"{name}\" already exists");
        }
        Ok(())
    }

    /// A command takes the parameters of the query inside it.
    fn infer_parameters(&mut self, statement: Option<&Statement>, parameters: Parameters) -> Result<Vec<Type>> {
        let bound = match statement {
            Some(Statement::Explain(explain)) => return self.infer_parameters(Some(&explain.statement), parameters),
            Some(Statement::DeclareCursor(declare)) => {
                self.with_host(|host| bind::bind_query(host, &declare.query, parameters))?
            }
            Some(Statement::Definition(definition))
                if let ast::Definition::CreateTableAs(create) = &**definition
                    && let ast::TableSource::Query(query) = &create.source =>
            {
                self.with_host(|host| bind::bind_query(host, query, parameters))?
            }
            Some(Statement::Call(call)) => {
                return self.with_host(|host| Ok(bind::bind_call(host, call, parameters)?.1));
            }
            Some(statement) if is_query(statement) => self.with_host(|host| bind::bind(host, statement, parameters))?,
            _ => {
                let unknown =
                    |number| error!(INDETERMINATE_DATATYPE, "could not determine data type of parameter ${number}");
                return (1..).zip(parameters.types).map(|(number, ty)| ty.ok_or_else(|| unknown(number))).collect();
            }
        };
        Ok(bound.query.parameters)
    }

    /// A prepared query, locked and bound to the catalog as it is now. None for any other statement.
    pub fn revalidate(&mut self, prepared: &Prepared) -> Result<Option<Arc<Analysis>>> {
        let Some(last) = prepared.analysis.lock().clone() else { return Ok(None) };
        if self.lock_and_check(&last)? {
            return Ok(Some(last));
        }
        let types: Vec<_> = prepared.parameter_types.iter().copied().map(Some).collect();
        let analysis = self.analyze_shared(&prepared.parsed, Parameters { types: &types, open: false })?;
        let shape = |columns: &Option<Columns>| -> Option<Vec<(String, Type)>> {
            Some(columns.as_ref()?.iter().map(|column| (column.name.clone(), column.ty)).collect())
        };
        if shape(&analysis.columns) != shape(&prepared.columns) {
            let error = error!(FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
            return Err(error.routine("RevalidateCachedQuery"));
        }
        *prepared.analysis.lock() = Some(analysis.clone());
        Ok(Some(analysis))
    }

    pub fn describe_prepared(&mut self, prepared: &Prepared) -> Result<Option<Columns>> {
        match prepared.parsed.statement() {
            Some(Statement::Call(call)) => {
                self.call_columns(call, &prepared.parameter_types.iter().copied().map(Some).collect::<Vec<_>>())
            }
            Some(statement) if !is_query(statement) => self.command_columns(statement),
            statement if prepared.columns.is_some() => {
                self.require_not_failed(statement)?;
                Ok(self.revalidate(prepared)?.and_then(|analysis| analysis.columns.clone()))
            }
            _ => Ok(None),
        }
    }

    pub fn prepared_columns(&self, name: &str) -> Option<Columns> {
        self.connection.prepared(name).ok()?.columns.clone()
    }

    /// The query that EXECUTE names, and the values of its arguments.
    pub fn resolve_execute(&mut self, execute: &ast::Execute) -> Result<(Arc<Analysis>, Vec<Value>)> {
        let prepared = self.connection.prepared(&execute.name)?;
        let (expected, given) = (prepared.parameter_types.len(), execute.arguments.len());
        if expected != given && expected > 0 {
            return Err(error!(SYNTAX_ERROR, "wrong number of parameters for prepared statement \"{}\"", execute.name)
                .detail(format!("Expected {expected} parameters but got {given}.")));
        }
        let mut values = Vec::new();
        for (number, (argument, &ty)) in (1..).zip(execute.arguments.iter().zip(&prepared.parameter_types)) {
            let name = format!("${number}");
            values.push(self.with_host(|host| {
                let value = bind::bind_expression(host, argument, None, Purpose::ExecuteArgument, Some((&name, ty)))?;
                expr::evaluate_constant(&value, &[], host.environment())
            })?);
        }
        let analysis = self.revalidate(&prepared).map_err(|mut error| {
            // It points into another text.
            error.position = None;
            error
        })?;
        Ok((analysis.ok_or_else(|| Error::unsupported("EXECUTE of a statement that is not a query"))?, values))
    }
}
