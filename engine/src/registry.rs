//! The connections that are open, and who may join them.

use std::collections::BTreeMap;
use std::sync::Arc;

use catalog::Database;
use parking_lot::Mutex;
use types::{Error, Oid, Result, Severity, bail, error};

use crate::{Backend, Cluster};

#[derive(Default)]
pub(crate) struct Registry(Mutex<Members>);

#[derive(Default)]
struct Members {
    by_pid: BTreeMap<u32, Arc<Backend>>,
    last_pid: u32,
    being_dropped: Vec<Oid>,
    shutting_down: bool,
}

/// Keeps new connections out of a database while it lives.
pub(crate) struct Barred<'a>(&'a Registry, Oid);

impl Drop for Barred<'_> {
    fn drop(&mut self) {
        self.0.0.lock().being_dropped.retain(|&database| database != self.1);
    }
}

impl Registry {
    pub fn bar(&self, database: Oid) -> Barred<'_> {
        self.0.lock().being_dropped.push(database);
        Barred(self, database)
    }

    pub fn find(&self, pid: u32) -> Option<Arc<Backend>> {
        self.0.lock().by_pid.get(&pid).cloned()
    }

    pub fn leave(&self, pid: u32) {
        self.0.lock().by_pid.remove(&pid);
    }
}

impl Cluster {
    /// Gives a new connection its pid, if there is room for it.
    pub(crate) fn admit(
        &self,
        user: &str,
        database: &str,
        make: impl FnOnce(u32, &Database) -> Result<Backend>,
    ) -> Result<Arc<Backend>> {
        // The catalog is read under the lock, so a database is either still barred or already gone.
        let mut members = self.registry.0.lock();
        let catalog = self.catalog();
        if members.shutting_down {
            bail!(CANNOT_CONNECT_NOW, "the database system is shutting down");
        }
        if members.by_pid.len() >= self.settings.max_connections {
            bail!(TOO_MANY_CONNECTIONS, "sorry, too many clients already");
        }
        let Some(role) = catalog.role_named(user) else {
            bail!(INVALID_AUTHORIZATION_SPECIFICATION, "role \"{user}\" does not exist")
        };
        let found = catalog.database_named(database).filter(|found| !members.being_dropped.contains(&found.oid()));
        let Some(found) = found else { bail!(INVALID_CATALOG_NAME, "database \"{database}\" does not exist") };
        let (free, kept) = (self.settings.max_connections - members.by_pid.len(), &self.settings.operations);
        if !role.superuser && free <= kept.superuser_reserved_connections {
            bail!(
                TOO_MANY_CONNECTIONS,
                "remaining connection slots are reserved for roles with the SUPERUSER attribute"
            );
        }
        if free <= kept.superuser_reserved_connections + kept.reserved_connections
            && !found.has_privileges_of(role.oid, catalog::predefined::USE_RESERVED_CONNECTIONS)
        {
            bail!(
                TOO_MANY_CONNECTIONS,
                "remaining connection slots are reserved for roles with privileges of the \"pg_use_reserved_connections\" role"
            );
        }
        if !found.info.allow_connections {
            bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "database \"{database}\" is not currently accepting connections");
        }
        let is_full = |limit: i32, counts: &dyn Fn(&Backend) -> bool| {
            !role.superuser
                && usize::try_from(limit)
                    .is_ok_and(|limit| members.by_pid.values().filter(|it| counts(it)).count() >= limit)
        };
        if is_full(role.connection_limit, &|other| other.login == role.oid) {
            bail!(TOO_MANY_CONNECTIONS, "too many connections for role \"{user}\"");
        }
        if is_full(found.info.connection_limit, &|other| other.database == found.oid()) {
            bail!(TOO_MANY_CONNECTIONS, "too many connections for database \"{database}\"");
        }
        loop {
            members.last_pid = members.last_pid % i32::MAX as u32 + 1;
            if !members.by_pid.contains_key(&members.last_pid) {
                break;
            }
        }
        let backend = Arc::new(make(members.last_pid, found)?);
        members.by_pid.insert(backend.pid, backend.clone());
        Ok(backend)
    }

    pub(crate) fn backends(&self) -> Vec<Arc<Backend>> {
        self.registry.0.lock().by_pid.values().cloned().collect()
    }

    /// Answers a client's cancel request.
    pub fn cancel(&self, pid: u32, secret: &[u8]) {
        if let Some(backend) = self.registry.find(pid).filter(|backend| backend.has_secret(secret)) {
            backend.interrupt.cancel();
        }
    }

    pub fn refuse_connections(&self) {
        self.registry.0.lock().shutting_down = true;
    }

    pub fn end_connections(&self) {
        self.backends().iter().for_each(|backend| backend.interrupt.terminate(by_administrator()));
    }
}

pub(crate) fn by_administrator() -> Error {
    error!(ADMIN_SHUTDOWN, "terminating connection due to administrator command").severity(Severity::Fatal)
}
