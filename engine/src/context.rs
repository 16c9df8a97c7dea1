//! What a command may ask of its connection: the catalog, locks, snapshots and the client.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use catalog::{Catalog, Database, Object, ObjectKey, Relation, Schema, SearchPath, oids};
use executor::{Limits, Relations, Statement};
use parser::ast;
use planner::bind::{Host, RelationLock, Variables};
use storage::{FileId, LockMode, LockTag, Prefetcher, Snapshot, Storage, Transaction};
use types::{Error, Oid, Result, Type, Value, bail};

use crate::environment::{self, View, relation_tag};
use crate::transaction::Open;
use crate::{Client, Connection, Environment, Settings};

/// One statement of one connection.
pub(crate) struct Context<'a> {
    pub connection: &'a mut Connection,
    pub client: &'a mut dyn Client,
    /// The types and values of the parameters of a query that is part of a command.
    pub arguments: (Vec<Option<Type>>, Vec<Value>),
    /// Their names, if the command is part of a routine.
    pub variables: Option<Rc<Variables>>,
    /// Set while `EXPLAIN ANALYZE` runs a command: its options, and the report on the command's query.
    pub explaining: Option<(executor::explain::Options, Vec<String>)>,
    /// A routine keeps its environment here, to use it again while the connection stays as it was.
    pub kept: Option<Arc<Environment>>,
}

impl<'a> Context<'a> {
    pub fn new(connection: &'a mut Connection, client: &'a mut dyn Client) -> Self {
        Self { connection, client, arguments: Default::default(), explaining: None, variables: None, kept: None }
    }

    pub fn client(&mut self) -> &mut dyn Client {
        self.connection.take_news(self.client);
        self.client
    }

    pub fn notice(&mut self, notice: Error) {
        self.connection.backend.notice(notice);
    }

    pub fn settings(&self) -> &Settings {
        &self.connection.settings
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.connection.cluster.storage
    }

    pub fn prefetcher(&self) -> &Arc<Prefetcher> {
        &self.connection.prefetcher
    }

    pub fn open(&self) -> &Open {
        self.connection.transaction.as_ref().expect("a command runs in a transaction")
    }

    pub fn open_mut(&mut self) -> &mut Open {
        self.connection.transaction.as_mut().expect("a command runs in a transaction")
    }

    pub fn transaction(&self) -> &Arc<Transaction> {
        &self.open().storage
    }

    /// Makes the writes so far visible to later snapshots.
    pub fn next_command(&mut self) {
        self.transaction().next_command();
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.begin_querying();
        if let Some(Some(fixed)) = self.connection.nesting.fixed_snapshot() {
            return fixed.clone();
        }
        let snapshot =
            self.open().snapshot.as_ref().map_or_else(|| self.transaction().snapshot(), Snapshot::at_current_command);
        if let Some(fixed) = self.connection.nesting.fixed_snapshot() {
            *fixed = Some(snapshot.clone());
        }
        snapshot
    }

    pub fn require_writable(&self, command: &str) -> Result<()> {
        environment::require_writable(self.settings(), command)
    }

    pub fn require_top_level(&self, command: &str) -> Result<()> {
        if self.connection.nesting.is_in_routine() {
            bail!(ACTIVE_SQL_TRANSACTION, "{command} cannot be executed from a function");
        }
        if self.connection.is_in_block() {
            bail!(ACTIVE_SQL_TRANSACTION, "{command} cannot run inside a transaction block");
        }
        if self.open().commands > 0 {
            bail!(ACTIVE_SQL_TRANSACTION, "{command} cannot be executed within a pipeline");
        }
        Ok(())
    }

    /// Locks do not keep a connection from changing a table that its own cursor is reading.
    pub fn require_unused(&self, table: Oid, command: &str) -> Result<()> {
        let Some(table) = self.connection.view.database.table(table) else { return Ok(()) };
        if self.connection.portals.reads(table.oid) || crate::routine::is_used_by_caller(table.oid) {
            let name = &table.name;
            bail!(
                OBJECT_IN_USE,
                "cannot {command} \"{name}\" because it is being used by active queries in this session"
            );
        }
        self.require_no_pending_events(table, command)
    }

    /// The kept environment, unless it is out of date.
    #[inline]
    pub fn current_environment(&self) -> Option<&Arc<Environment>> {
        self.kept.as_ref().filter(|kept| {
            let (connection, open) = (&*self.connection, self.open());
            Arc::ptr_eq(&kept.view, &connection.view)
                && Arc::ptr_eq(&kept.settings, &connection.settings)
                && Arc::ptr_eq(&kept.path, &connection.path)
                && Arc::ptr_eq(&kept.transaction, &open.storage)
                && kept.snapshot.is_some() == open.snapshot.is_some()
                && kept.statement_start == connection.statement_start
        })
    }

    pub fn environment(&mut self) -> Arc<Environment> {
        if let Some(kept) = self.current_environment() {
            return kept.clone();
        }
        let (connection, open) = (&*self.connection, self.open());
        Arc::new_cyclic(|this| Environment {
            cluster: connection.cluster.clone(),
            connection: connection.backend.clone(),
            transaction: open.storage.clone(),
            snapshot: open.snapshot.clone(),
            settings: connection.settings.clone(),
            prefetcher: connection.prefetcher.clone(),
            view: connection.view.clone(),
            path: connection.path.clone(),
            transaction_start: open.started,
            statement_start: connection.statement_start,
            this: this.clone(),
        })
    }

    pub fn limits(&self) -> Limits {
        let settings = self.settings();
        Limits {
            work_mem: settings.work_mem,
            workers: settings.workers(),
            index_prefetch: settings.optimizer.enable_indexscan_prefetch,
            push_down: settings.optimizer.enable_quals_push_down,
        }
    }

    /// What the executor needs to run something now.
    pub fn statement(&mut self) -> Result<Arc<Statement>> {
        let environment = self.environment();
        let limits = Limits { work_mem: self.settings().maintenance_work_mem, ..self.limits() };
        Ok(self.statement_with(environment.clone(), environment, Vec::new(), limits))
    }

    pub fn statement_with(
        &mut self,
        environment: Arc<Environment>,
        relations: Arc<dyn Relations>,
        parameters: Vec<Value>,
        limits: Limits,
    ) -> Arc<Statement> {
        let (snapshot, repeatable_read) = (self.snapshot(), self.is_repeatable_read());
        let prefetcher = self.prefetcher().clone();
        let after = Default::default();
        Arc::new(Statement { snapshot, repeatable_read, parameters, environment, relations, prefetcher, limits, after })
    }
}

/// The catalog.
impl Context<'_> {
    /// The newest committed objects as of the last lock, with this transaction's changes.
    pub fn catalog(&self) -> Arc<Database> {
        self.connection.view.database.clone()
    }

    pub fn cluster_catalog(&self) -> Catalog {
        self.connection.view.catalog.clone()
    }

    pub fn database(&self) -> Oid {
        self.connection.backend.database
    }

    pub fn search_path(&self) -> Arc<SearchPath> {
        self.connection.path.clone()
    }

    pub fn new_oid(&mut self) -> Result<Oid> {
        self.connection.cluster.new_oid(self.transaction())
    }

    pub fn put(&mut self, object: impl Into<Object>) -> Result<()> {
        crate::ddl::put_guarded(self, object.into())
    }

    pub fn remove(&mut self, oid: Oid) -> Result<()> {
        self.change(ObjectKey { database: self.database(), oid }, None)
    }

    /// The change shows at once, is stored at commit, and is undone by any rollback.
    pub fn change(&mut self, key: ObjectKey, object: Option<Object>) -> Result<()> {
        runtime::check_interrupt()?;
        if self.connection.nesting.is_stand_in {
            return Err(Error::unsupported("changing the catalog from a routine that is called in this place"));
        }
        let own = self.database();
        let view = Arc::make_mut(&mut self.connection.view);
        view.delta.set(key, object.clone());
        view.catalog.set(key, object);
        view.database = view.catalog.database(own).expect("a connection's database exists").clone();
        Ok(())
    }

    /// Whether a rollback to the last savepoint, or of the transaction, would remove this table's file.
    pub fn is_new_file(&self, file: FileId) -> bool {
        let view = &self.connection.view;
        let has_file = |object: &Object| matches!(object, Object::Table(table) if table.file == file.0);
        let Some((key, _)) = view.delta.changes().find(|(_, object)| object.is_some_and(has_file)) else {
            return false;
        };
        let earlier = self.open().savepoints.last().map(|savepoint| savepoint.delta.clone()).unwrap_or_default();
        !View::new(&self.connection.cluster, key.database, earlier).database.object(key.oid).is_some_and(has_file)
    }

    /// Made on first use, and again if that was rolled back.
    pub fn temporary_schema(&mut self) -> Result<Oid> {
        self.require_unrestricted("create temporary table")?;
        let oid = match self.connection.path.temporary {
            Some(oid) if self.connection.view.database.schema(oid).is_some() => return Ok(oid),
            Some(oid) => oid,
            None => self.new_oid()?,
        };
        let name = format!("pg_temp_{}", self.connection.backend.pid);
        self.put(Schema { oid, name, owner: oids::SUPERUSER, temporary: true })?;
        Arc::make_mut(&mut self.connection.path).temporary = Some(oid);
        Ok(oid)
    }

    /// Runs `work` with a schema put first in the search path.
    pub fn with_first_schema<R>(&mut self, schema: &str, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let usual = self.connection.path.names.clone();
        Arc::make_mut(&mut self.connection.path).names.insert(0, schema.into());
        let result = runtime::catch_panic(|| work(self));
        Arc::make_mut(&mut self.connection.path).names = usual;
        result
    }

    pub fn with_host<R>(&mut self, bind: impl FnOnce(&dyn Host) -> Result<R>) -> Result<R> {
        self.begin_querying();
        let environment = self.environment();
        let cx =
            RefCell::new(Context { variables: self.variables.clone(), ..Context::new(self.connection, self.client) });
        bind(&Binding { cx, environment })
    }
}

/// Locks. They last until the transaction ends, and each brings the catalog up to date.
impl Context<'_> {
    pub fn lock(&mut self, tag: LockTag, mode: LockMode) -> Result<()> {
        if !matches!(mode, LockMode::AccessShare | LockMode::RowShare | LockMode::RowExclusive) {
            self.connection.cluster.background.give_way(tag);
        }
        self.transaction().lock(tag, mode)?;
        self.connection.refresh_view();
        Ok(())
    }

    pub fn try_lock_relation(&mut self, oid: Oid, mode: LockMode) -> Result<bool> {
        let tag = relation_tag(self.database(), oid);
        if self.connection.cluster.background.give_way(tag) {
            self.connection.cluster.background.wait_until_clear(tag)?;
        }
        let locked = self.transaction().try_lock(tag, mode);
        self.connection.refresh_view();
        Ok(locked)
    }

    pub fn lock_relation(&mut self, oid: Oid, mode: LockMode) -> Result<()> {
        self.lock(relation_tag(self.database(), oid), mode)
    }

    pub fn lock_object(&mut self, oid: Oid, mode: LockMode) -> Result<()> {
        self.lock(LockTag::Object { database: self.database().0, oid: oid.0 }, mode)
    }

    /// Take it before testing that a new name is free.
    pub fn lock_name(&mut self, schema: Oid, name: &str) -> Result<()> {
        self.lock(name_tag(self.database(), schema, name), LockMode::AccessExclusive)
    }

    pub fn find_relation(&self, name: &ast::QualifiedName) -> Result<Option<Relation>> {
        let Connection { view, path, backend, .. } = &*self.connection;
        if name.database.as_ref().is_some_and(|database| *database != backend.database_name) {
            bail!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\"");
        }
        path.check_usage(&view.database, name.schema.as_deref())?;
        let found = path.find_relation(&view.database, name.schema.as_deref(), &name.name);
        found.iter().try_for_each(|relation| path.check_access(relation))?;
        Ok(found)
    }

    /// The name may come to mean another relation during the wait, so it is looked up until it stays the same.
    pub fn lock_named(&mut self, name: &ast::QualifiedName, mode: LockMode) -> Result<Option<Relation>> {
        let mut locked = None;
        loop {
            match self.find_relation(name)? {
                Some(relation) if locked != Some(relation.oid()) => {
                    self.lock_relation(relation.oid(), mode)?;
                    locked = Some(relation.oid());
                }
                found => return Ok(found),
            }
        }
    }
}

pub(crate) fn name_tag(database: Oid, schema: Oid, name: &str) -> LockTag {
    LockTag::Name { database: database.0, hash: foldhash::quality::FixedState::default().hash_one((schema, name)) }
}

pub(crate) fn lock_mode(lock: RelationLock) -> LockMode {
    match lock {
        RelationLock::AccessShare => LockMode::AccessShare,
        RelationLock::RowShare => LockMode::RowShare,
        RelationLock::RowExclusive => LockMode::RowExclusive,
    }
}

struct Binding<'a> {
    cx: RefCell<Context<'a>>,
    environment: Arc<Environment>,
}

impl Host for Binding<'_> {
    fn database(&self) -> Arc<Database> {
        self.cx.borrow().catalog()
    }

    fn search_path(&self) -> &SearchPath {
        &self.environment.path
    }

    fn lock(&self, relation: Oid, mode: RelationLock) -> Result<()> {
        self.cx.borrow_mut().lock_relation(relation, lock_mode(mode))
    }

    fn environment(&self) -> &dyn functions::Environment {
        &*self.environment
    }

    fn notice(&self, notice: Error) {
        self.environment.notice(notice);
    }

    fn variables(&self) -> Option<Rc<Variables>> {
        self.cx.borrow().variables.clone()
    }
}
