//! ALTER SYSTEM.

use parking_lot::Mutex;
use parser::ast::SetValue;
use types::{Result, bail};

use crate::settings::{AUTO_CONFIG_FILE, Source, file};
use crate::{Context, Settings};

static EDITING: Mutex<()> = Mutex::new(());

impl Context<'_> {
    /// No name stands for `RESET ALL`.
    pub(super) fn alter_system(&mut self, name: Option<&str>, value: &SetValue) -> Result<()> {
        self.require_top_level("ALTER SYSTEM")?;
        let name = name.map(str::to_ascii_lowercase);
        let held = self.catalog().held_on_parameter(self.user(), name.as_deref().unwrap_or_default());
        if !held.privileges.contains(catalog::Privileges::ALTER_SYSTEM) {
            match name {
                Some(name) => bail!(INSUFFICIENT_PRIVILEGE, "permission denied to set parameter \"{name}\""),
                None => bail!(INSUFFICIENT_PRIVILEGE, "permission denied to perform ALTER SYSTEM RESET ALL"),
            }
        }
        if !self.settings().operations.allow_alter_system {
            bail!(FEATURE_NOT_SUPPORTED, "ALTER SYSTEM is not allowed in this environment");
        }
        let value = match (&name, value) {
            (Some(name), SetValue::List(arguments)) => Some(super::set::join(name, arguments)?),
            _ => None,
        };
        if let (Some(name), Some(value)) = (&name, &value) {
            let is_per_connection = ["role", "session_authorization"].contains(&name.as_str())
                || matches!(name.strip_prefix("transaction_"), Some("isolation" | "read_only" | "deferrable"));
            if is_per_connection || ["data_directory", "config_file", "allow_alter_system"].contains(&name.as_str()) {
                bail!(CANT_CHANGE_RUNTIME_PARAM, "parameter \"{name}\" cannot be changed");
            }
            if value.contains(['\n', '\r']) {
                bail!(INVALID_PARAMETER_VALUE, "parameter value for ALTER SYSTEM must not contain a newline");
            }
            Settings::clone(&self.connection.cluster.settings).configure(name, value, Source::File)?;
        }
        let path = self.storage().directory().join(AUTO_CONFIG_FILE);
        runtime::blocking(|| {
            let (_alone, mut entries) = (EDITING.lock(), Vec::new());
            if let Some(name) = name {
                if path.exists() {
                    file::read(&path, &mut |old| {
                        entries.extend((!old.name.eq_ignore_ascii_case(&name)).then_some((old.name, old.value)));
                        Ok(())
                    })?;
                }
                entries.extend(value.map(|value| (name, value)));
            }
            file::write(&path, "ALTER SYSTEM writes this file. It overrides the main configuration file.", &entries)
        })
    }
}
