//! What a statement's functions and system tables see of the connection.

use std::sync::Arc;

use catalog::{Catalog, Database, Delta, SearchPath, TableKind};
use executor::Relations;
use functions::Random;
use storage::index::IndexAm;
use storage::{LockMode, LockTag, Prefetcher, Transaction, am};
use types::format::{Format, ObjectNames};
use types::{Error, Oid, Result, Type, bail};

use crate::cursor::CursorRow;
use crate::prepared::PreparedRow;
use crate::settings::SettingRow;
use crate::{Backend, Cluster, Settings, ddl, system};

/// The catalog as one transaction sees it.
#[derive(Clone)]
pub(crate) struct View {
    /// The version of the committed catalog that lies under `delta`.
    pub base: u64,
    pub delta: Delta,
    pub catalog: Catalog,
    pub database: Arc<Database>,
}

impl View {
    /// A database cannot be dropped while it has a connection.
    pub fn new(cluster: &Cluster, database: Oid, delta: Delta) -> Self {
        let committed = cluster.catalog();
        let catalog = committed.with(&delta);
        let database = catalog.database(database).expect("a connection's database exists").clone();
        Self { base: committed.version(), delta, catalog, database }
    }

    pub fn is_current(&self, cluster: &Cluster) -> bool {
        self.base == cluster.catalog_version()
    }
}

/// Fixed when its statement starts.
#[derive(Clone)]
pub(crate) struct Environment {
    pub cluster: Arc<Cluster>,
    pub connection: Arc<Backend>,
    pub transaction: Arc<Transaction>,
    /// The transaction's own, under REPEATABLE READ.
    pub snapshot: Option<storage::Snapshot>,
    pub settings: Arc<Settings>,
    pub prefetcher: Arc<Prefetcher>,
    pub view: Arc<View>,
    pub path: Arc<SearchPath>,
    pub transaction_start: i64,
    pub statement_start: i64,
    /// For what the connection's own `Arc<Self>` would be needed.
    pub this: std::sync::Weak<Self>,
}

impl Environment {
    pub fn catalog(&self) -> &Arc<Database> {
        &self.view.database
    }

    pub fn cluster_catalog(&self) -> &Catalog {
        &self.view.catalog
    }

    pub fn search_path(&self) -> &SearchPath {
        &self.path
    }

    pub fn notice(&self, notice: Error) {
        self.connection.notice(notice);
    }

    pub fn require_writable(&self, command: &str) -> Result<()> {
        require_writable(&self.settings, command)
    }

    /// Gives the catalog as it is once the lock is held.
    pub fn lock_relation(&self, oid: Oid, mode: LockMode) -> Result<Arc<Database>> {
        self.transaction.lock(relation_tag(self.connection.database, oid), mode)?;
        Ok(if self.view.is_current(&self.cluster) {
            self.view.database.clone()
        } else {
            View::new(&self.cluster, self.connection.database, self.view.delta.clone()).database
        })
    }

    pub fn setting_rows(&self) -> Vec<SettingRow> {
        let mut rows = self.connection.local.lock().settings.rows();
        rows.retain(|row| crate::identity::require_visible(self.catalog(), self.user(), &row.name).is_ok());
        rows
    }

    pub fn prepared_statements(&self) -> Vec<PreparedRow> {
        self.connection.prepared.lock().iter().map(|(name, prepared)| prepared.row(name)).collect()
    }

    pub fn cursors(&self) -> Vec<CursorRow> {
        self.connection.cursors.lock().iter().filter_map(|cursor| Some(cursor.upgrade()?.row.clone())).collect()
    }
}

pub(crate) fn relation_tag(database: Oid, relation: Oid) -> LockTag {
    LockTag::Relation { database: database.0, oid: relation.0 }
}

pub(crate) fn require_writable(settings: &Settings, command: &str) -> Result<()> {
    if settings.transaction.read_only {
        bail!(READ_ONLY_SQL_TRANSACTION, "cannot execute {command} in a read-only transaction");
    }
    Ok(())
}

impl Relations for Environment {
    fn table(&self, table: &catalog::Table) -> Result<Arc<dyn am::Table>> {
        match table.kind {
            TableKind::Heap => Ok(Arc::new(self.cluster.open_heap(self.connection.database, table)?)),
            TableKind::Composite => bail!(WRONG_OBJECT_TYPE, "\"{}\" is a composite type", table.name),
            TableKind::View => Err(Error::internal("a view stores no rows")),
            TableKind::Virtual => system::open(table, &self.this.upgrade().expect("it is in use")),
        }
    }

    fn session(&self) -> Result<Arc<dyn executor::modify::Session>> {
        Ok(self.this.upgrade().expect("it is in use"))
    }

    fn database(&self) -> Result<Arc<Database>> {
        Ok(self.view.database.clone())
    }

    fn index(&self, index: &catalog::Index) -> Result<Arc<dyn IndexAm>> {
        crate::tables::open_index(&self.cluster.storage, index)
    }
}

impl ObjectNames for Environment {
    fn name_of(&self, ty: Type, object: Oid) -> Option<String> {
        system::name_of(self, ty, object)
    }

    fn oid_of(&self, ty: Type, name: &str) -> Result<Oid> {
        system::oid_of(self, ty, name)
    }
}

impl functions::Environment for Environment {
    fn format(&self) -> Format<'_> {
        Format { settings: self.settings.format.clone(), now: self.transaction_start, names: Some(self) }
    }

    fn search_definition(&self, oid: Oid) -> Option<functions::search::Definition> {
        match &self.catalog().linguistic(oid)?.kind {
            catalog::LinguisticKind::Search(definition) => Some(definition.clone()),
            catalog::LinguisticKind::Collation(_) => None,
        }
    }

    fn extension_qualifier(&self, extension: &str) -> Option<String> {
        crate::type_catalog::extension_qualifier(self.catalog(), self.search_path(), Some(extension))
    }

    fn statement_time(&self) -> i64 {
        self.statement_start
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.connection.local.lock().settings.current().get(name).ok().map(|(_, value)| value.to_owned())
    }

    fn require_visible(&self, setting: &str) -> Result<()> {
        crate::identity::require_visible(self.catalog(), self.user(), setting)
    }

    fn require_execute(&self, function: functions::FunctionRef) -> Result<()> {
        self.catalog().require_execute(self.user(), function)
    }

    fn set_setting(&self, name: &str, value: Option<&str>, local: bool) -> Result<String> {
        self.connection.set_as(self.catalog(), &self.path, name, value, local)?;
        Ok(self.require_visible(name).ok().and(self.setting(name)).unwrap_or_default())
    }

    fn current_user(&self) -> String {
        self.catalog().roles.name_of(self.user())
    }

    fn session_user(&self) -> String {
        self.catalog().roles.name_of(self.connection.roles.lock().session_user(&self.settings))
    }

    fn current_database(&self) -> String {
        self.connection.database_name.clone()
    }

    fn current_schemas(&self, with_implicit: bool) -> Vec<String> {
        let database = self.catalog();
        let mut schemas: Vec<Oid> = if with_implicit {
            self.path.effective(database).collect()
        } else {
            self.path.explicit(database).map(|schema| schema.oid).collect()
        };
        let mut seen = hashbrown::HashSet::new();
        schemas.retain(|&schema| seen.insert(schema));
        schemas.into_iter().filter_map(|schema| Some(database.schema(schema)?.name.clone())).collect()
    }

    fn backend_pid(&self) -> i32 {
        self.connection.pid as i32
    }

    fn quote_identifier(&self, name: &str) -> String {
        parser::quote_identifier(name).into_owned()
    }

    fn next_value(&self, sequence: Oid) -> Result<i64> {
        ddl::next_value(self, sequence, true)
    }

    fn next_identity(&self, sequence: Oid) -> Result<i64> {
        ddl::next_value(self, sequence, false)
    }

    fn current_value(&self, sequence: Option<Oid>) -> Result<i64> {
        ddl::current_value(self, sequence)
    }

    fn set_value(&self, sequence: Oid, value: i64, is_called: bool) -> Result<()> {
        ddl::set_value(self, sequence, value, is_called)
    }

    fn notice(&self, notice: Error) {
        self.connection.notice(notice);
    }

    fn call_routine(
        &self,
        routine: &'static functions::RoutineUse,
        call: &functions::Call<'_>,
    ) -> Result<types::Vector> {
        crate::routine::call_routine(self, routine, call)
    }

    fn call_set_routine(
        &self,
        routine: &'static functions::RoutineUse,
        call: &functions::Call<'_>,
    ) -> Result<Box<dyn functions::RowSource>> {
        crate::routine::call_set_routine(self, routine, call)
    }

    fn random(&self) -> &Random {
        &self.connection.random
    }
}
