//! Configuration parameters. Each is one row of [`table`], which gives its type, limits, default and description.

mod configuration;
pub(crate) mod file;
mod kind;
mod operations;
mod rights;
mod state;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parser::ast::IsolationLevel;
use runtime::IoMethod;
use types::format::FormatSettings;
use types::{Error, Result, Severity, bail, error};

pub use configuration::{AUTO_CONFIG_FILE, Configuration, Founder, Sources};
pub use file::{included_files, replace_file};
pub(crate) use kind::invalid;
use kind::{Kind, Parsed};
pub(crate) use rights::{is_privileged, is_secret};
pub(crate) use state::{Saved, SettingsState};

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Default,
    File,
    CommandLine,
    Client,
    Session,
}

/// Who may change a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Nobody,
    ServerStart,
    /// The configuration files, whenever they are read.
    Reload,
    User,
    /// It lasts for one transaction.
    Transaction,
}

/// How `SET` joins several values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ListForm {
    Single,
    Plain,
    Identifiers,
}

struct Definition {
    name: &'static str,
    /// As `SHOW` prints it.
    default: &'static str,
    kind: Kind,
    description: &'static str,
    scope: Scope,
    list: ListForm,
    /// Clients are told of every change.
    reported: bool,
    /// If not empty, PostgreSQL's other values are not built.
    supported: &'static [&'static str],
    /// Copies the value to its field of [`Settings`].
    store: Option<fn(&mut Settings, &Parsed)>,
}

/// The values in force. Those that the server acts on have a field, named as the setting is; sizes are in bytes.
#[derive(Clone)]
pub struct Settings {
    pub port: u16,
    pub listen_addresses: Arc<str>,
    pub unix_socket_directories: Arc<str>,
    pub data_directory: Arc<str>,
    pub authentication_timeout: Duration,
    pub ssl: bool,
    pub ssl_cert_file: Arc<str>,
    pub ssl_key_file: Arc<str>,
    pub worker_threads: usize,
    pub io_method: IoMethod,
    pub log_min_messages: Severity,
    pub operations: operations::Operations,
    pub max_connections: usize,
    pub(crate) shared_buffers: usize,
    pub(crate) query_memory_limit: usize,
    pub(crate) max_wal_size: usize,
    pub(crate) checkpoint_timeout: Duration,
    pub(crate) autovacuum: bool,
    pub(crate) autovacuum_naptime: Duration,

    pub(crate) work_mem: usize,
    pub(crate) maintenance_work_mem: usize,
    pub(crate) max_parallel_workers_per_gather: usize,
    pub(crate) synchronous_commit: bool,
    pub(crate) statement_timeout: Option<Duration>,
    pub(crate) lock_timeout: Option<Duration>,
    pub(crate) deadlock_timeout: Duration,
    pub(crate) transaction_timeout: Option<Duration>,
    pub(crate) idle_in_transaction_session_timeout: Option<Duration>,
    pub(crate) idle_session_timeout: Option<Duration>,
    pub(crate) default_transaction: Characteristics,
    pub(crate) transaction: Characteristics,
    /// `session_replication_role`
    pub(crate) is_replica: bool,
    pub(crate) row_security: bool,
    /// `restrict_nonsystem_relation_kind`
    pub(crate) refuses_views: bool,
    pub(crate) client_min_messages: Severity,
    pub(crate) log_statement: Logged,
    pub(crate) log_min_duration_statement: Option<Duration>,
    pub(crate) force_generic_plan: bool,
    pub(crate) force_custom_plan: bool,
    /// Whether `plpgsql.extra_errors` and `plpgsql.extra_warnings` list anything.
    pub(crate) plpgsql_extra_checks: [bool; 2],
    pub(crate) search_path: Arc<[String]>,
    pub(crate) format: Arc<FormatSettings>,
    pub(crate) optimizer: planner::optimize::Settings,

    /// The text of every value that differs from the table's default, custom settings included.
    assigned: BTreeMap<Arc<str>, (Arc<str>, Source)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Characteristics {
    pub isolation: IsolationLevel,
    pub read_only: bool,
    pub deferrable: bool,
}

/// Which statements are logged before they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Logged {
    Nothing,
    Definitions,
    Changes,
    Everything,
}

/// A row of `pg_settings`.
pub(crate) struct SettingRow {
    pub name: String,
    /// In `unit`s.
    pub setting: String,
    pub unit: Option<String>,
    pub category: String,
    pub short_desc: String,
    pub context: String,
    pub vartype: String,
    pub source: String,
    pub min_val: Option<String>,
    pub max_val: Option<String>,
    pub enumvals: Vec<String>,
    pub boot_val: String,
    pub reset_val: String,
}

impl Settings {
    fn new() -> Self {
        let characteristics =
            Characteristics { isolation: IsolationLevel::ReadCommitted, read_only: false, deferrable: false };
        let mut settings = Self {
            port: 0,
            listen_addresses: Arc::default(),
            unix_socket_directories: Arc::default(),
            data_directory: Arc::default(),
            authentication_timeout: Duration::ZERO,
            ssl: false,
            ssl_cert_file: Arc::default(),
            ssl_key_file: Arc::default(),
            worker_threads: 0,
            io_method: IoMethod::Worker,
            log_min_messages: Severity::Warning,
            operations: Default::default(),
            max_connections: 0,
            shared_buffers: 0,
            query_memory_limit: 0,
            max_wal_size: 0,
            checkpoint_timeout: Duration::ZERO,
            autovacuum: false,
            autovacuum_naptime: Duration::ZERO,
            work_mem: 0,
            maintenance_work_mem: 0,
            max_parallel_workers_per_gather: 0,
            synchronous_commit: true,
            statement_timeout: None,
            lock_timeout: None,
            deadlock_timeout: Duration::ZERO,
            transaction_timeout: None,
            idle_in_transaction_session_timeout: None,
            idle_session_timeout: None,
            default_transaction: characteristics,
            transaction: characteristics,
            is_replica: false,
            row_security: true,
            refuses_views: false,
            client_min_messages: Severity::Notice,
            log_statement: Logged::Nothing,
            log_min_duration_statement: None,
            force_generic_plan: false,
            force_custom_plan: false,
            plpgsql_extra_checks: [false; 2],
            search_path: Arc::default(),
            format: Arc::default(),
            optimizer: planner::optimize::Settings::default(),
            assigned: BTreeMap::new(),
        };
        for (_, definition) in table::all() {
            definition.assign(&mut settings, definition.default).expect("every default is valid");
        }
        settings
    }

    /// The most threads for one query.
    pub(crate) fn workers(&self) -> usize {
        self.worker_threads.min(self.max_parallel_workers_per_gather + 1)
    }

    /// The setting's proper name, and its value as `SHOW` prints it.
    pub(crate) fn get<'a>(&'a self, name: &'a str) -> Result<(&'a str, &'a str)> {
        match table::find(name) {
            Some(definition) => Ok((definition.name, self.text(definition))),
            None => match self.assigned.get(name.to_ascii_lowercase().as_str()) {
                Some((text, _)) => Ok((name, text)),
                None => Err(unrecognized(name)),
            },
        }
    }

    fn text(&self, definition: &Definition) -> &str {
        self.assigned.get(definition.name).map_or(definition.default, |(text, _)| text)
    }

    fn source(&self, name: &str) -> Source {
        self.assigned.get(name).map_or(Source::Default, |(_, source)| *source)
    }

    /// Checks the value, but not who sets it. After an error nothing has changed.
    fn put(&mut self, name: &str, text: &str, source: Source) -> Result<()> {
        let (name, text) = match table::find(name) {
            Some(definition) => (definition.name.into(), definition.assign(self, text)?),
            None => (custom_name(name)?, text.to_owned()),
        };
        self.assigned.insert(name, (text.into(), source));
        Ok(())
    }

    /// A custom setting that `other` lacks becomes empty.
    fn copy_from(&mut self, other: &Self, name: &str) -> Result<()> {
        let (name, text) = other.get(name).unwrap_or((name, ""));
        self.put(name, text, other.source(name))
    }

    /// Whether a setting could have this name.
    pub(crate) fn check_name(name: &str) -> Result<()> {
        table::find(name).map_or_else(|| custom_name(name).map(drop), |_| Ok(()))
    }

    pub(crate) fn list_form(name: &str) -> ListForm {
        table::find(name).map_or(ListForm::Single, |definition| definition.list)
    }

    /// The reported settings whose values differ from those that the client knows.
    pub(crate) fn changes_since<'a>(&'a self, known: Option<&'a Self>) -> impl Iterator<Item = (&'a str, &'a str)> {
        let changed =
            move |definition: &&Definition| known.is_none_or(|old| old.text(definition) != self.text(definition));
        table::reported().filter(changed).map(|definition| (definition.name, self.text(definition)))
    }

    /// Name, value and description, in the order of the names.
    pub(crate) fn all(&self) -> impl Iterator<Item = [&str; 3]> {
        table::all().map(|(_, definition)| [definition.name, self.text(definition), definition.description])
    }

    fn rows(&self, reset: &Self) -> Vec<SettingRow> {
        let row = |(category, definition): (&str, &Definition)| {
            let in_units = |text| definition.kind.in_units(text);
            let (min_val, max_val) = definition.kind.limits().unzip();
            SettingRow {
                name: definition.name.into(),
                setting: in_units(self.text(definition)),
                unit: definition.kind.unit_name().map(Into::into),
                category: category.into(),
                short_desc: definition.description.into(),
                context: match definition.scope {
                    Scope::Nobody => "internal",
                    Scope::ServerStart => "postmaster",
                    Scope::Reload => "sighup",
                    Scope::User if is_privileged(definition.name) => "superuser",
                    Scope::User | Scope::Transaction => "user",
                }
                .into(),
                vartype: definition.kind.type_name().into(),
                source: match self.source(definition.name) {
                    Source::Default => "default",
                    Source::File => "configuration file",
                    Source::CommandLine => "command line",
                    Source::Client => "client",
                    Source::Session => "session",
                }
                .into(),
                min_val,
                max_val,
                enumvals: definition.kind.choices().iter().map(|&choice| choice.into()).collect(),
                boot_val: in_units(definition.default),
                reset_val: in_units(reset.text(definition)),
            }
        };
        table::all().map(row).collect()
    }
}

impl Definition {
    /// Gives the value as `SHOW` prints it.
    fn assign(&self, settings: &mut Settings, text: &str) -> Result<String> {
        let parsed = self.kind.parse(self.name, text, settings)?;
        if !self.supported.is_empty() && !self.supported.contains(&parsed.text.as_str()) {
            return Err(Error::unsupported(format_args!("{} = \"{}\"", self.name, parsed.text)));
        }
        if let Some(store) = self.store {
            store(settings, &parsed);
        }
        Ok(parsed.text)
    }
}

/// Applications keep their own values under dotted names.
fn custom_name(name: &str) -> Result<Arc<str>> {
    let is_start = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii();
    let is_identifier =
        |part: &str| part.starts_with(is_start) && part.chars().all(|c| is_start(c) || c.is_ascii_digit() || c == '$');
    if !name.contains('.') {
        return Err(unrecognized(name));
    }
    if !name.split('.').all(is_identifier) {
        return Err(error!(INVALID_NAME, "invalid configuration parameter name \"{name}\"")
            .detail("Custom parameter names must be two or more simple identifiers separated by dots."));
    }
    Ok(name.to_ascii_lowercase().into())
}

fn unrecognized(name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "unrecognized configuration parameter \"{name}\"")
}

/// Gives the setting's scope, if `source` may change it.
fn check_permission(name: &str, source: Source) -> Result<Scope> {
    let Some(Definition { name, scope, .. }) = table::find(name) else { return Ok(Scope::User) };
    match scope {
        Scope::Nobody => bail!(CANT_CHANGE_RUNTIME_PARAM, "parameter \"{name}\" cannot be changed"),
        Scope::ServerStart if source >= Source::Client => {
            bail!(CANT_CHANGE_RUNTIME_PARAM, "parameter \"{name}\" cannot be changed without restarting the server")
        }
        Scope::Reload if source > Source::CommandLine => {
            bail!(CANT_CHANGE_RUNTIME_PARAM, "parameter \"{name}\" cannot be changed now")
        }
        _ => Ok(*scope),
    }
}
