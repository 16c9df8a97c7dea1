//! What the program around a cluster does with it apart from serving queries, and what it is asked in return.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use catalog::oids;
use parking_lot::RwLock;
use types::Result;

use crate::detached::Detached;
use crate::{Cluster, Configuration, Connection, Context, Login, Settings, Sources};

pub trait Operator: Send + Sync {
    /// Reads the configuration files again. It blocks the thread.
    fn reload(&self);
    fn sources(&self) -> Option<Sources>;
    /// As the files have them now, which the next reload would put in force. It blocks the thread.
    fn access(&self) -> Result<(Vec<AccessRule>, Vec<NameMapping>)>;
}

/// A row of `pg_ident_file_mappings`.
#[derive(Clone, Debug)]
pub struct NameMapping {
    pub file: String,
    pub line: u32,
    pub map: String,
    pub outside: String,
    pub role: String,
}

/// A row of `pg_hba_file_rules`.
#[derive(Clone, Debug, Default)]
pub struct AccessRule {
    pub file: Option<String>,
    pub line: u32,
    pub kind: String,
    pub databases: Vec<String>,
    pub users: Vec<String>,
    pub address: Option<String>,
    pub netmask: Option<String>,
    pub method: String,
    pub options: Vec<String>,
}

/// A connection's TLS.
#[derive(Clone, Debug)]
pub struct Encryption {
    pub version: &'static str,
    pub cipher: String,
    pub bits: i32,
    /// The subject of the client's certificate.
    pub client: Option<String>,
    pub issuer: Option<String>,
}

/// What may change while the server runs.
pub(crate) struct Operation {
    pub operator: OnceLock<Box<dyn Operator>>,
    pub loaded: RwLock<Loaded>,
    /// Counts the reloads, so that a connection can tell with one load that there has been none.
    generation: AtomicU64,
}

#[derive(Clone)]
pub(crate) struct Loaded {
    pub settings: Arc<Settings>,
    pub pending_restart: Arc<[Arc<str>]>,
    pub at: i64,
    generation: u64,
}

impl Operation {
    pub fn new(settings: Arc<Settings>) -> Self {
        let loaded = Loaded { settings, pending_restart: Arc::default(), at: types::datetime::now(), generation: 0 };
        Self { operator: OnceLock::new(), loaded: loaded.into(), generation: 0.into() }
    }
}

impl Cluster {
    pub fn set_operator(&self, operator: impl Operator + 'static) {
        self.operation.operator.get_or_init(|| Box::new(operator));
    }

    /// As of the last reload, where [`Self::settings`] are those of the start.
    pub fn current_settings(&self) -> Arc<Settings> {
        self.operation.loaded.read().settings.clone()
    }

    /// Each connection takes up the new values before its next transaction.
    pub fn reload(&self, configuration: Configuration) {
        let mut loaded = self.operation.loaded.write();
        let (settings, pending_restart) = loaded.settings.reloaded(configuration.settings());
        for name in &pending_restart {
            tracing::warn!("parameter \"{name}\" cannot be changed without restarting the server");
        }
        let generation = loaded.generation + 1;
        *loaded = Loaded {
            settings: Arc::new(settings),
            pending_restart: pending_restart.into(),
            at: types::datetime::now(),
            generation,
        };
        self.operation.generation.store(generation, Release);
    }

    pub fn founder_name(&self) -> String {
        self.catalog().role(oids::SUPERUSER).map(|role| role.name.clone()).unwrap_or_default()
    }

    /// In the form of `pg_authid.rolpassword`. None if the role has none that is valid now.
    pub fn password_of(&self, user: &str) -> Option<String> {
        let role = self.catalog().role_named(user)?.clone();
        role.verifier.clone().filter(|_| role.valid_until.is_none_or(|end| end >= types::datetime::now()))
    }

    /// Directly or not. Being a superuser does not count.
    pub fn is_member(&self, user: &str, role: &str) -> bool {
        let catalog = self.catalog();
        let (Some(member), Some(role)) = (catalog.role_named(user), catalog.role_named(role)) else { return false };
        let reached = catalog.databases().next().map(|any| any.roles_reached(member.oid, catalog::Link::Any));
        role.oid != catalog::predefined::DATABASE_OWNER && reached.is_some_and(|roles| roles.contains(&role.oid))
    }

    /// Makes every commit so far durable.
    pub fn flush(&self) {
        self.storage.flush();
    }

    /// Call it on a fiber.
    pub fn ensure_database(self: &Arc<Self>, name: &str) -> Result<()> {
        if self.catalog().database_named(parser::truncate_identifier(name)).is_some() {
            return Ok(());
        }
        self.with_own_connection("postgres", |cx| cx.create_database(parser::truncate_identifier(name), &[]))
    }

    /// Works as the first superuser, in a transaction that is rolled back unless `work` commits it.
    pub(crate) fn with_own_connection<R>(
        self: &Arc<Self>,
        database: &str,
        work: impl FnOnce(&mut Context) -> Result<R>,
    ) -> Result<R> {
        let mut connection = self.connect(Login::new(&self.founder_name(), database))?;
        connection.ensure_transaction();
        let result = work(&mut Context::new(&mut connection, &mut Detached::default()));
        connection.close(&mut Detached::default());
        result
    }
}

impl crate::Environment {
    /// Whether the user may see what this role's connections are doing.
    pub(crate) fn may_watch(&self, role: Option<types::Oid>) -> bool {
        role.into_iter().chain([catalog::predefined::READ_ALL_STATS]).any(|role| self.has_privileges_of(role))
    }
}

impl Connection {
    /// Call it between transactions.
    #[inline]
    pub(crate) fn follow_reload(&mut self) {
        if self.cluster.operation.generation.load(Acquire) != self.server.generation {
            let new = self.cluster.operation.loaded.read().clone();
            let old = std::mem::replace(&mut self.server, new);
            _ = self.backend.change_settings(|state| {
                state.follow(&old.settings, &self.server.settings);
                Ok(())
            });
            let settings = self.backend.local.lock().settings.current().clone();
            self.adopt(settings);
        }
    }
}
