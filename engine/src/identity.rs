//! Who a connection is, and who it may become.
//!
//! The current role is part of the [`SearchPath`], and so part of the key of everything that is bound and cached.

use std::sync::Arc;

use catalog::{Database, LinguisticClass, Link, Privileges, SearchPath, Standing, predefined};
use parser::{quote_identifier, split_identifiers};
use types::{Oid, Result, bail, error};

use crate::settings::{SettingsState, invalid, is_privileged, is_secret};
use crate::{Backend, Connection, Context, Environment, Settings};

const ROLE: &str = "role";
const SESSION_USER: &str = "session_authorization";

/// What a table's own expressions search during its maintenance, so that nothing of its caller's can stand in for a name.
const RESTRICTED_PATH: &str = "pg_catalog, pg_temp";

/// The roles that a connection has named in its settings. Another connection may rename them meanwhile.
pub(crate) struct KnownRoles {
    pub login: Oid,
    named: Vec<(String, Oid)>,
}

impl KnownRoles {
    fn of(&self, settings: &Settings, setting: &str) -> Option<Oid> {
        let name = settings.get(setting).ok()?.1;
        self.named.iter().find(|(each, _)| each == name).map(|(_, oid)| *oid)
    }

    pub fn session_user(&self, settings: &Settings) -> Oid {
        self.of(settings, SESSION_USER).unwrap_or(self.login)
    }

    fn current_user(&self, settings: &Settings) -> Oid {
        self.of(settings, ROLE).unwrap_or_else(|| self.session_user(settings))
    }

    /// Notes the role that the setting is to name, if the connection may become it.
    fn learn(&mut self, database: &Database, settings: &Settings, setting: &str, name: &str) -> Result<()> {
        if setting == ROLE && name == "none" {
            return Ok(());
        }
        let role = database.roles.named(name).map(|role| role.oid);
        let role = role.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "role \"{name}\" does not exist"))?;
        if setting == ROLE && !database.reaches(self.session_user(settings), role, Link::Set) {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied to set role \"{name}\"");
        }
        if setting == SESSION_USER && role != self.login && !database.roles.is_superuser(self.login) {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied to set session authorization \"{name}\"");
        }
        self.named.retain(|(each, _)| each != name);
        self.named.push((name.into(), role));
        Ok(())
    }
}

pub(crate) fn require_settable(database: &Database, user: Oid, name: &str) -> Result<()> {
    let name = name.to_ascii_lowercase();
    if is_privileged(&name) && !database.held_on_parameter(user, &name).privileges.contains(Privileges::SET) {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied to set parameter \"{name}\"");
    }
    Ok(())
}

pub(crate) fn require_visible(database: &Database, user: Oid, name: &str) -> Result<()> {
    if is_secret(name) && !database.has_privileges_of(user, predefined::READ_ALL_SETTINGS) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to examine \"{name}\"")
            .detail("Only roles with privileges of the \"pg_read_all_settings\" role may examine this parameter."));
    }
    Ok(())
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

/// The settings of a new connection: the server's, then the database's and the role's, then the client's.
pub(crate) fn log_in(
    database: &Database,
    user: &str,
    server: &Arc<Settings>,
    from_client: &[(String, String)],
) -> Result<(SettingsState, KnownRoles)> {
    let Some(role) = database.roles.named(user) else {
        bail!(INVALID_AUTHORIZATION_SPECIFICATION, "role \"{user}\" does not exist");
    };
    if !role.can_login {
        bail!(INVALID_AUTHORIZATION_SPECIFICATION, "role \"{user}\" is not permitted to log in");
    }
    if !database.allows(role.oid, &database.info.securable(), Privileges::CONNECT) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for database \"{}\"", database.info.name)
            .detail("User does not have CONNECT privilege."));
    }

    let mut known = KnownRoles { login: role.oid, named: Vec::new() };
    let mut state = SettingsState::new(server);
    state.start_with(SESSION_USER, user)?;
    let mut apply = |name: &str, value: &str| {
        let name = state.check(name, Some(value))?;
        if matches!(&*name, ROLE | SESSION_USER) {
            known.learn(database, state.current(), &name, value)?;
        }
        state.start_with(&name, value)
    };
    let for_all = &database.roles.server_wide().settings[..];
    let stored = [for_all, &database.info.settings, role.settings_in(Oid::INVALID), role.settings_in(database.oid())];
    for (name, value) in stored.concat() {
        if let Err(error) = apply(&name, &value) {
            tracing::warn!(user, setting = name, reason = error.message, "a stored setting was passed over");
        }
    }
    for (name, value) in from_client {
        require_settable(database, role.oid, name)?;
        apply(name, value)?;
    }
    let is_superuser = database.roles.is_superuser(known.current_user(state.current()));
    state.start_with("is_superuser", on_or_off(is_superuser))?;
    Ok((state, known))
}

impl Backend {
    /// Changes a setting, if the role in `path` may. No value resets it.
    pub(crate) fn set_as(
        &self,
        database: &Database,
        path: &SearchPath,
        name: &str,
        value: Option<&str>,
        local: bool,
    ) -> Result<()> {
        require_settable(database, path.user, name)?;
        if let Some(value) = value.filter(|_| name.eq_ignore_ascii_case(SEARCH_CONFIGURATION)) {
            let full =
                full_configuration_name(database, path, value).ok_or_else(|| invalid(SEARCH_CONFIGURATION, value))?;
            return self.change_settings(|state| state.set(name, Some(&full), local));
        }
        let Some(setting) = [ROLE, SESSION_USER].into_iter().find(|each| each.eq_ignore_ascii_case(name)) else {
            return self.change_settings(|state| state.set(name, value, local));
        };
        let within = match path.standing {
            Standing::Own => None,
            Standing::Definer => Some("security-definer function"),
            Standing::Restricted => Some("security-restricted operation"),
        };
        if let Some(within) = within {
            bail!(INSUFFICIENT_PRIVILEGE, "cannot set parameter \"{setting}\" within {within}");
        }
        let mut known = self.roles.lock();
        self.change_settings(|state| {
            value.into_iter().try_for_each(|value| known.learn(database, state.current(), setting, value))?;
            state.set(setting, value, local)?;
            if setting == SESSION_USER {
                state.set(ROLE, Some("none"), local)?;
            }
            let is_superuser = database.roles.is_superuser(known.current_user(state.current()));
            state.impose("is_superuser", on_or_off(is_superuser), local)
        })
    }
}

const SEARCH_CONFIGURATION: &str = "default_text_search_config";

/// With its schema, so that a later `search_path` does not change what it means.
fn full_configuration_name(database: &Database, path: &SearchPath, written: &str) -> Option<String> {
    let mut parts = split_identifiers(written, '.').filter(|parts| parts.len() <= 2)?;
    let (name, schema) = (parts.pop()?, parts.pop());
    let found = path.find_linguistic(database, LinguisticClass::Configuration, schema.as_deref(), &name).ok()?;
    Some(format!("{}.{}", quote_identifier(&database.schema(found.schema)?.name), quote_identifier(&name)))
}

impl Connection {
    /// Call it when the settings have changed.
    pub(crate) fn follow_identity(&mut self) {
        let (path, row_security, refuses_views) = (&self.path, self.settings.row_security, self.settings.refuses_views);
        let is_own = path.standing == Standing::Own;
        let user = if is_own { self.backend.roles.lock().current_user(&self.settings) } else { path.user };
        if (user, row_security, refuses_views) != (path.user, path.row_security, path.refuses_views) {
            let path = Arc::make_mut(&mut self.path);
            (path.user, path.row_security, path.refuses_views) = (user, row_security, refuses_views);
        }
    }
}

impl Context<'_> {
    pub fn user(&self) -> Oid {
        self.connection.path.user
    }

    pub fn session_user(&self) -> Oid {
        self.connection.backend.roles.lock().session_user(self.settings())
    }

    pub fn is_superuser(&self) -> bool {
        self.connection.view.database.roles.is_superuser(self.user())
    }

    pub fn has_privileges_of(&self, role: Oid) -> bool {
        self.connection.view.database.has_privileges_of(self.user(), role)
    }

    /// `action` follows "must be superuser to".
    pub fn require_superuser(&self, action: &str) -> Result<()> {
        if self.is_superuser() { Ok(()) } else { bail!(INSUFFICIENT_PRIVILEGE, "must be superuser to {action}") }
    }

    /// `action` follows "permission denied to".
    pub fn require_role(&self, role: Oid, action: &str) -> Result<()> {
        if self.has_privileges_of(role) {
            return Ok(());
        }
        let name = self.catalog().roles.name_of(role);
        Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to {action}")
            .detail(format!("Only roles with privileges of the \"{name}\" role may do this.")))
    }

    /// Any of the privileges will do.
    pub fn require(&self, object: Oid, privileges: Privileges) -> Result<()> {
        self.connection.view.database.require_on(self.user(), object, privileges)
    }

    pub fn require_owner(&self, object: Oid) -> Result<()> {
        let database = &self.connection.view.database;
        match database.object(object) {
            Some(object) => database.require_owner(self.user(), object),
            None => self.require_superuser("change a built-in object"),
        }
    }

    /// Whether the user may vacuum, analyze, cluster and reindex it.
    pub fn may_maintain(&self, relation: Oid) -> bool {
        self.has_privileges_of(self.catalog().info.owner) || self.require(relation, Privileges::MAINTAIN).is_ok()
    }

    /// `action` follows "cannot".
    pub fn require_unrestricted(&self, action: &str) -> Result<()> {
        if self.connection.path.standing == Standing::Restricted {
            bail!(INSUFFICIENT_PRIVILEGE, "cannot {action} within security-restricted operation");
        }
        Ok(())
    }

    pub fn set_setting(&mut self, name: &str, value: Option<&str>, local: bool) -> Result<()> {
        let Connection { backend, view, path, .. } = &*self.connection;
        backend.set_as(&view.database, path, name, value, local)?;
        self.connection.take_news(self.client);
        Ok(())
    }

    /// Runs `work` in another role's name. It cannot get out of that role.
    pub fn as_role<R>(
        &mut self,
        role: Oid,
        standing: Standing,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let path = Arc::make_mut(&mut self.connection.path);
        let outer = (path.user, path.standing);
        (path.user, path.standing) = (role, standing.max(outer.1));
        let result = runtime::catch_panic(|| work(self));
        let path = Arc::make_mut(&mut self.connection.path);
        (path.user, path.standing) = outer;
        self.connection.follow_identity();
        result
    }

    /// For work that runs a table's own expressions: they get no more than their owner's rights, and the settings that
    /// they change do not outlast it.
    pub fn as_table_owner<R>(&mut self, table: Oid, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let owner = self.catalog().table(table).map_or(self.user(), |table| table.owner);
        let saved = self.connection.backend.local.lock().settings.save();
        // CREATE SCHEMA lengthens the path without changing the setting.
        let names = self.connection.path.names.clone();
        let backend = self.connection.backend.clone();
        let waiting = backend.deferred_events.lock().len();
        self.set_setting("search_path", Some(RESTRICTED_PATH), true)?;
        let result = self.as_role(owner, Standing::Restricted, work);
        self.change_settings(|settings| {
            settings.restore(saved);
            Ok(())
        })?;
        Arc::make_mut(&mut self.connection.path).names = names;
        // It would fire at the commit, with the rights of whoever began this work.
        if result.is_ok() && backend.deferred_events.lock().len() > waiting {
            bail!(INSUFFICIENT_PRIVILEGE, "cannot fire deferred trigger within security-restricted operation");
        }
        result
    }
}

impl Environment {
    pub fn user(&self) -> Oid {
        self.path.user
    }

    pub fn has_privileges_of(&self, role: Oid) -> bool {
        self.catalog().has_privileges_of(self.user(), role)
    }

    /// Whether the user may cancel or end this role's connections.
    pub fn require_signal(&self, role: Oid, action: &str) -> Result<()> {
        let roles = &self.catalog().roles;
        let needed = match roles.is_superuser(role) {
            true if !roles.is_superuser(self.user()) => "the SUPERUSER attribute",
            false if !self.has_privileges_of(role) && !self.has_privileges_of(predefined::SIGNAL_BACKEND) => {
                "privileges of the process's role, or of the \"pg_signal_backend\" role,"
            }
            _ => return Ok(()),
        };
        Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to {action}")
            .detail(format!("Only roles with {needed} may do this.")))
    }
}
