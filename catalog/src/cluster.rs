//! The roles and databases of one server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use imbl::OrdMap;
use types::Oid;

use crate::{Database, DatabaseInfo, Delta, Object, ObjectKey, Role, Schema, oids};

#[derive(Clone, Debug)]
pub struct Catalog(Arc<Contents>);

#[derive(Clone, Debug)]
struct Contents {
    version: u64,

    databases: OrdMap<Oid, Arc<Database>>,
    /// What every database has without storing it, and the roles.
    built_in: Arc<Database>,
}

static NEXT_VERSION: AtomicU64 = AtomicU64::new(1);

impl Catalog {
    /// A catalog with no roles or databases. Each database that it gains has the schemas `pg_catalog` and
    /// `information_schema`, and the `system` relations.
    pub fn new(system: impl IntoIterator<Item = Object>) -> Self {
        let mut built_in = Database::empty(Arc::new(DatabaseInfo::new(Oid::INVALID, "")));
        let schemas = [(oids::PG_CATALOG, "pg_catalog"), (oids::INFORMATION_SCHEMA, "information_schema")]
            .map(|(oid, name)| Schema { oid, name: name.into(), owner: oids::SUPERUSER, temporary: false }.into());
        for object in schemas.into_iter().chain(system) {
            built_in.set(object.oid(), Some(object));
        }
        let built_in = Arc::new(built_in);
        Self(Arc::new(Contents { version: 0, databases: OrdMap::new(), built_in }))
    }

    /// What a new data directory starts with.
    pub fn initial_objects(superuser: &str, verifier: Option<String>) -> Delta {
        let mut delta = Delta::default();
        Role::initial(superuser, verifier).for_each(|role| delta.put(Oid::INVALID, role));
        let template = |oid, name| DatabaseInfo { is_template: true, ..DatabaseInfo::new(oid, name) };
        for info in [
            template(oids::TEMPLATE1, "template1"),
            DatabaseInfo { allow_connections: false, ..template(oids::TEMPLATE0, "template0") },
            DatabaseInfo::new(oids::POSTGRES_DATABASE, "postgres"),
        ] {
            let oid = info.oid;
            delta.put(oid, info);
            delta.put(oid, Schema::public());
            let (on, name) = (crate::Address::Object(oids::PUBLIC), "standard public schema".into());
            delta.put(oid, crate::Comment { oid: oids::PUBLIC_COMMENT, on, name, temporary: false });
        }
        delta
    }

    /// Two values with one version have the same contents, whether or not they are committed.
    pub fn version(&self) -> u64 {
        self.0.version
    }

    pub fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.0.built_in.roles.all()
    }

    pub fn role(&self, oid: Oid) -> Option<&Arc<Role>> {
        self.0.built_in.roles.get(oid)
    }

    pub fn role_named(&self, name: &str) -> Option<&Arc<Role>> {
        self.0.built_in.roles.named(name)
    }

    pub fn databases(&self) -> impl Iterator<Item = &Arc<Database>> {
        self.0.databases.values()
    }

    pub fn database(&self, oid: Oid) -> Option<&Arc<Database>> {
        self.0.databases.get(&oid)
    }

    pub fn database_named(&self, name: &str) -> Option<&Arc<Database>> {
        self.databases().find(|database| database.info.name == name)
    }

    /// Whether every database has this object without storing it.
    pub fn is_built_in(&self, oid: Oid) -> bool {
        self.0.built_in.object(oid).is_some()
    }

    /// This catalog with the delta's changes.
    #[must_use]
    pub fn with(&self, delta: &Delta) -> Self {
        let mut changed = self.clone();
        delta.changes().for_each(|(key, object)| changed.set(key, object.cloned()));
        changed
    }

    /// Adds, replaces or removes one object. A database must exist before its contents, and takes them with it.
    pub fn set(&mut self, key: ObjectKey, object: Option<Object>) {
        let contents = Arc::make_mut(&mut self.0);
        let version = NEXT_VERSION.fetch_add(1, Ordering::Relaxed);
        contents.version = version;
        match object {
            Some(Object::Role(role)) => contents.set_role(key.oid, Some(role)),
            Some(Object::Database(info)) => {
                let database = contents.databases.entry(key.oid).or_insert_with(|| contents.built_in.clone());
                let database = Arc::make_mut(database);
                (database.info, database.version) = (info, version);
            }
            None if key.database == Oid::INVALID => {
                if contents.databases.remove(&key.oid).is_none() {
                    contents.set_role(key.oid, None);
                }
            }
            object => {
                if let Some(database) = contents.databases.get_mut(&key.database).map(Arc::make_mut) {
                    database.set(key.oid, object);
                    database.version = version;
                }
            }
        }
    }
}

impl Contents {
    /// Each database has a copy of the roles, so that what was bound under the old ones is out of date.
    fn set_role(&mut self, oid: Oid, role: Option<Arc<Role>>) {
        Arc::make_mut(&mut self.built_in).roles.set(oid, role);
        for oid in self.databases.keys().copied().collect::<Vec<_>>() {
            let database = Arc::make_mut(&mut self.databases[&oid]);
            (database.roles, database.version) =
                (self.built_in.roles.clone(), NEXT_VERSION.fetch_add(1, Ordering::Relaxed));
        }
    }
}

impl DatabaseInfo {
    /// An ordinary database of the superuser's.
    pub fn new(oid: Oid, name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            oid,
            name,
            owner: oids::SUPERUSER,
            is_template: false,
            allow_connections: true,
            connection_limit: -1,
            acl: None,
            settings: Vec::new(),
            collation: types::collation::Collation::DEFAULT,
            comment: None,
        }
    }
}
