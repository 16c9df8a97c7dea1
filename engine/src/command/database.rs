//! CREATE, ALTER and DROP DATABASE. The first and the last commit at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use catalog::{Database, DatabaseInfo, Object, ObjectKey, Persistence, Relation};
use parser::ast::{DatabaseChange, NamedOption, OptionValue};
use storage::{FileId, LockMode, LockTag};
use types::collation::{Collation, Provider, Rules};
use types::{Error, Oid, Result, bail, error};

use crate::Context;
use crate::context::name_tag;
use crate::environment::relation_tag;
use crate::registry::by_administrator;

/// How long connections that are just closing get to go.
const PATIENCE: Duration = Duration::from_secs(5);

impl Context<'_> {
    pub(crate) fn create_database(&mut self, name: &str, options: &[NamedOption]) -> Result<()> {
        self.require_top_level("CREATE DATABASE")?;
        let mut info = DatabaseInfo::new(Oid::INVALID, name);
        let template = read_options(options, &mut info)?;
        info.owner = self.owner_of_new_database(options)?;
        if self.lock_database(name, LockMode::AccessExclusive)?.is_some() {
            bail!(DUPLICATE_DATABASE, "database \"{name}\" already exists");
        }
        let Some(source) = self.lock_database(template, LockMode::Share)? else {
            bail!(INVALID_CATALOG_NAME, "template database \"{template}\" does not exist");
        };
        info.collation = read_collation(options, &source.info)?;
        if !source.info.is_template && !self.has_privileges_of(source.info.owner) {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied to copy database \"{template}\"");
        }
        self.wait_for_others(&source, "source database")?;
        let source = self.lock_contents(source, LockMode::Share)?;
        let database = self.new_oid()?;
        self.change(ObjectKey::shared(database), Some(DatabaseInfo { oid: database, ..info }.into()))?;
        for object in self.stored_objects(&source).into_iter().filter(Object::is_durable) {
            let copy = match object.as_relation() {
                Some(relation) => self.copy_relation(relation)?.into(),
                None => object,
            };
            self.change(copy.key(database), Some(copy))?;
        }
        self.commit_and_continue()
    }

    fn owner_of_new_database(&mut self, options: &[NamedOption]) -> Result<Oid> {
        let (database, user) = (self.catalog(), self.user());
        if !database.roles.has(user, |role| role.create_database) {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied to create database");
        }
        let named = options.iter().find(|option| option.name == "owner" && option.value != Some(OptionValue::Default));
        let owner = named
            .map_or(Ok(user), |option| crate::ddl::role(self, &parser::ast::RoleName::Named(option.text()?.into())))?;
        if !database.reaches(user, owner, catalog::Link::Set) {
            bail!(INSUFFICIENT_PRIVILEGE, "must be able to SET ROLE \"{}\"", database.roles.name_of(owner));
        }
        crate::ddl::keep_role(self, owner).map(|()| owner)
    }

    pub(super) fn drop_database(&mut self, name: &str, if_exists: bool, force: bool) -> Result<()> {
        self.require_top_level("DROP DATABASE")?;
        let Some(doomed) = self.lock_database(name, LockMode::AccessExclusive)? else {
            if !if_exists {
                bail!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist");
            }
            self.notice(Error::notice(format!("database \"{name}\" does not exist, skipping")));
            return Ok(());
        };
        let database = doomed.oid();
        self.catalog().require_owner(self.user(), &Object::Database(doomed.info.clone()))?;
        if doomed.info.is_template {
            bail!(WRONG_OBJECT_TYPE, "cannot drop a template database");
        }
        if database == self.database() {
            bail!(OBJECT_IN_USE, "cannot drop the currently open database");
        }
        let cluster = self.connection.cluster.clone();
        let _barred = cluster.registry.bar(database);
        for backend in cluster.backends().iter().filter(|backend| force && backend.database == database) {
            self.environment().require_signal(backend.roles.lock().login, "terminate process")?;
            backend.interrupt.terminate(by_administrator());
        }
        self.wait_for_others(&doomed, "database")?;
        let doomed = self.lock_contents(doomed, LockMode::AccessExclusive)?;
        for object in self.stored_objects(&doomed) {
            if let Some(file) = object.as_relation().and_then(|relation| relation.file()) {
                self.storage().drop_file(self.transaction(), FileId(file))?;
            }
            self.change(object.key(database), None)?;
        }
        self.change(ObjectKey::shared(database), None)?;
        self.commit_and_continue()
    }

    pub(super) fn alter_database(&mut self, name: &str, change: &DatabaseChange) -> Result<()> {
        let Some(database) = self.lock_database(name, LockMode::AccessExclusive)? else {
            bail!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist");
        };
        self.catalog().require_owner(self.user(), &Object::Database(database.info.clone()))?;
        let (mut info, is_own) = (DatabaseInfo::clone(&database.info), database.oid() == self.database());
        match change {
            DatabaseChange::SetOwner(role) => info.owner = crate::ddl::role(self, role)?,
            DatabaseChange::Rename(new_name) => {
                if self.lock_database(new_name, LockMode::AccessExclusive)?.is_some() {
                    bail!(DUPLICATE_DATABASE, "database \"{new_name}\" already exists");
                }
                if is_own {
                    bail!(FEATURE_NOT_SUPPORTED, "current database cannot be renamed");
                }
                self.wait_for_others(&database, "database")?;
                info.name.clone_from(new_name);
            }
            DatabaseChange::Options(options) => {
                let can_change = |name: &str| {
                    matches!(name, "is_template" | "allow_connections" | "connection_limit" | "tablespace")
                };
                if let Some(option) = options.iter().find(|option| !can_change(&option.name)) {
                    return Err(error!(SYNTAX_ERROR, "option \"{}\" not recognized", option.name).at(option.at));
                }
                read_options(options, &mut info)?;
                if is_own && !info.allow_connections {
                    bail!(INVALID_PARAMETER_VALUE, "cannot disallow connections for current database");
                }
            }
        }
        self.put(info)
    }

    /// A database is locked by its name. Renaming locks both.
    pub(crate) fn lock_database(&mut self, name: &str, mode: LockMode) -> Result<Option<Arc<Database>>> {
        self.lock(name_tag(Oid::INVALID, Oid::INVALID, name), mode)?;
        Ok(self.cluster_catalog().database_named(name).cloned())
    }

    /// Locks every relation, and gives the database as it then is.
    fn lock_contents(&mut self, mut database: Arc<Database>, mode: LockMode) -> Result<Arc<Database>> {
        loop {
            let relations = self.stored_objects(&database).into_iter().filter_map(|object| object.as_relation());
            let tags: Vec<LockTag> = relations.map(|relation| relation_tag(database.oid(), relation.oid())).collect();
            tags.into_iter().try_for_each(|tag| self.lock(tag, mode))?;
            self.connection.refresh_view();
            match self.cluster_catalog().database(database.oid()) {
                Some(newer) if newer.version() != database.version() => database = newer.clone(),
                _ => return Ok(database),
            }
        }
    }

    fn stored_objects(&self, database: &Database) -> Vec<Object> {
        let catalog = self.cluster_catalog();
        let has_file = |object: &Object| object.as_relation().is_some_and(|relation| relation.file().is_some());
        database.objects().filter(|object| !catalog.is_built_in(object.oid()) || has_file(object)).cloned().collect()
    }

    fn wait_for_others(&self, database: &Database, noun: &str) -> Result<()> {
        let (deadline, own) = (Instant::now() + PATIENCE, self.connection.backend.pid);
        loop {
            let backends = self.connection.cluster.backends();
            let others = backends.iter().filter(|other| other.database == database.oid() && other.pid != own).count();
            let detail = match others {
                0 => return Ok(()),
                _ if Instant::now() < deadline => {
                    runtime::sleep(Duration::from_millis(2))?;
                    continue;
                }
                1 => "There is 1 other session using the database.".into(),
                _ => format!("There are {others} other sessions using the database."),
            };
            let name = &database.info.name;
            return Err(error!(OBJECT_IN_USE, "{noun} \"{name}\" is being accessed by other users").detail(detail));
        }
    }

    /// The same relation in a file of its own. Write ids mean the same in every database, so pages are copied whole.
    fn copy_relation(&mut self, mut relation: Relation) -> Result<Relation> {
        if relation.file().is_none() {
            return Ok(relation);
        }
        let persistence = match relation.persistence() {
            Persistence::Unlogged => storage::Persistence::Unlogged,
            _ => storage::Persistence::Permanent,
        };
        let file = match &mut relation {
            Relation::Table(table) => &mut Arc::make_mut(table).file,
            Relation::Index(index) => &mut Arc::make_mut(index).file,
            Relation::Sequence(sequence) => &mut Arc::make_mut(sequence).file,
            Relation::View(_) => return Ok(relation),
        };
        let (storage, transaction) = (self.storage(), self.transaction());
        let (source, copy) = (FileId(*file), storage.create_file(transaction, persistence)?);
        storage.counter(copy)?.set(transaction, storage.counter(source)?.get())?;
        let mut image = Box::new([0; storage::PAGE_SIZE]);
        for fork in 0..storage::FORKS {
            let (from, to) = (storage.relation(source, fork)?, storage.relation(copy, fork)?);
            let mut pages =
                storage::PageStream::new(from.clone(), self.prefetcher().clone(), storage::Access::Sequential);
            pages.push_range(0..from.page_count());
            while let Some(page) = pages.next_page()? {
                image.copy_from_slice(&page.read()[..]);
                runtime::check_interrupt()?;
                to.append(transaction.write_id(), &image)?;
            }
        }
        *file = copy.0;
        Ok(relation)
    }
}

fn read_collation(options: &[NamedOption], template: &DatabaseInfo) -> Result<Collation> {
    let given = |name: &str| {
        let option = options.iter().find(|option| option.name == name && option.value != Some(OptionValue::Default));
        option.map(NamedOption::text).transpose()
    };
    let inherited = template.collation.rules().map_or(Provider::Libc, |rules| rules.provider);
    let provider = given("locale_provider")?.map_or(Ok(inherited), Provider::named)?;
    let own = match provider {
        Provider::Builtin => "builtin_locale",
        Provider::Icu => "icu_locale",
        Provider::Libc => "lc_collate",
    };
    let collation = match given(own)?.or(given("locale")?) {
        None if provider == Provider::Icu && inherited != provider => {
            bail!(INVALID_PARAMETER_VALUE, "ICU locale must be specified")
        }
        None => template.collation,
        Some("C.UTF-8" | "C.UTF8" | "C.utf8") if provider != Provider::Icu => Collation::DEFAULT,
        Some(locale) => {
            let rules = Rules { provider, locale: locale.into(), deterministic: true }.checked()?;
            Collation::new(Collation::DEFAULT_OID, "default", &rules)?
        }
    };
    // The template's indexes are in its own order.
    let is_alike =
        collation == template.collation || collation.orders_by_bytes() && template.collation.orders_by_bytes();
    if !is_alike && template.oid != catalog::oids::TEMPLATE0 {
        let error = error!(
            INVALID_PARAMETER_VALUE,
            "new collation is incompatible with the collation of the template database"
        );
        return Err(error.hint("Use the same collation as in the template database, or use template0 as template."));
    }
    Ok(collation)
}

/// Gives the name of the template.
fn read_options<'a>(options: &'a [NamedOption], info: &mut DatabaseInfo) -> Result<&'a str> {
    let mut template = "template1";
    for option in options.iter().filter(|option| option.value != Some(OptionValue::Default)) {
        let only = |supported: &[&str]| {
            let value = option.text()?;
            if supported.iter().any(|name| name.eq_ignore_ascii_case(value)) {
                return Ok(());
            }
            let error = Error::unsupported(format_args!("{} \"{value}\"", option.name));
            Err(error.hint(format!("Every database has {} \"{}\".", option.name, supported[0])))
        };
        match option.name.as_str() {
            "template" => template = option.text()?,
            "is_template" => info.is_template = option.boolean()?,
            "allow_connections" => info.allow_connections = option.boolean()?,
            "connection_limit" => {
                let limit = option.integer()?;
                info.connection_limit = (i32::try_from(limit).ok().filter(|&limit| limit >= -1))
                    .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid connection limit: {limit}"))?;
            }
            "owner" => _ = option.text()?,
            "encoding" => only(&["UTF8", "UTF-8", "unicode", "6"])?,
            "locale" | "lc_collate" | "lc_ctype" | "builtin_locale" | "icu_locale" | "locale_provider" => {}
            "tablespace" => only(&["pg_default"])?,
            "strategy" => only(&["wal_log", "file_copy"])?,
            name @ ("icu_rules" | "collation_version" | "oid") => {
                return Err(Error::unsupported(format_args!("the option {name}")));
            }
            name => return Err(error!(SYNTAX_ERROR, "option \"{name}\" not recognized").at(option.at)),
        }
    }
    Ok(template)
}
