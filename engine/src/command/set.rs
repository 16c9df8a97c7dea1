//! SET, RESET and SHOW.

use std::borrow::Cow;

use parser::ast::{IsolationLevel, Set, SetArgument, SetValue, TransactionMode};
use types::{Result, Type, bail};

use super::{Sink, column, text_rows};
use crate::prepared::Columns;
use crate::settings::{ListForm, SettingsState};
use crate::{Context, Settings, Tag};

impl Context<'_> {
    pub fn change_settings(&mut self, change: impl FnOnce(&mut SettingsState) -> Result<()>) -> Result<()> {
        self.connection.backend.change_settings(change)?;
        self.connection.take_news(self.client);
        Ok(())
    }

    pub(super) fn set(&mut self, set: &Set) -> Result<Tag> {
        match set {
            Set::Variable { name, value, local } => {
                if *local {
                    self.warn_outside_block("SET LOCAL");
                }
                let value = self.setting_text(name, value)?;
                self.set_setting(name, value.as_deref(), *local)?;
            }
            Set::Transaction(modes) => {
                self.warn_outside_block("SET TRANSACTION");
                self.set_transaction_modes(modes, "")?;
            }
            Set::SessionCharacteristics(modes) => self.set_transaction_modes(modes, "default_")?,
            Set::TransactionSnapshot(name) => self.import_snapshot(name)?,
            Set::Constraints { names, deferred } => {
                self.set_constraints(names, *deferred)?;
                return Ok(Tag::new("SET CONSTRAINTS"));
            }
        }
        Ok(Tag::new("SET"))
    }

    /// None for the default.
    pub fn setting_text(&self, name: &str, value: &SetValue) -> Result<Option<String>> {
        Ok(match value {
            SetValue::Default => None,
            SetValue::FromCurrent => Some(self.settings().get(name)?.1.to_owned()),
            SetValue::List(arguments) => Some(join(name, arguments)?),
        })
    }

    /// The prefix chooses between this transaction's settings and the defaults for later ones.
    pub fn set_transaction_modes(&mut self, modes: &[TransactionMode], prefix: &str) -> Result<()> {
        let on_or_off = |on: bool| if on { "on" } else { "off" };
        for mode in modes {
            let (name, value) = match *mode {
                TransactionMode::Isolation(IsolationLevel::ReadUncommitted) => ("isolation", "read uncommitted"),
                TransactionMode::Isolation(IsolationLevel::ReadCommitted) => ("isolation", "read committed"),
                TransactionMode::Isolation(IsolationLevel::RepeatableRead) => ("isolation", "repeatable read"),
                TransactionMode::Isolation(IsolationLevel::Serializable) => ("isolation", "serializable"),
                TransactionMode::ReadOnly(on) => ("read_only", on_or_off(on)),
                TransactionMode::Deferrable(on) => ("deferrable", on_or_off(on)),
            };
            self.change_settings(|settings| settings.set(&format!("{prefix}transaction_{name}"), Some(value), false))?;
        }
        Ok(())
    }

    pub(super) fn reset(&mut self, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) => self.set_setting(name, None, false),
            None => self.change_settings(SettingsState::reset_all),
        }
    }

    pub(super) fn show_columns(&self, name: Option<&str>) -> Result<Columns> {
        let names = match name {
            Some(name) => &[self.settings().get(name)?.0][..],
            None => &["name", "setting", "description"],
        };
        Ok(names.iter().map(|name| column(name, Type::TEXT)).collect())
    }

    pub(super) fn show(&mut self, name: Option<&str>, sink: &mut Sink) -> Result<()> {
        let (database, user) = (self.catalog(), self.user());
        let visible = |name: &str| crate::identity::require_visible(&database, user, name);
        let rows = match name {
            Some(name) => text_rows([[visible(name).and(self.settings().get(name))?.1]]),
            None => text_rows(self.settings().all().filter(|[name, ..]| visible(name).is_ok())),
        };
        sink(self, rows)
    }
}

pub(super) fn join(name: &str, arguments: &[SetArgument]) -> Result<String> {
    let form = Settings::list_form(name);
    if form == ListForm::Single && arguments.len() > 1 {
        bail!(INVALID_PARAMETER_VALUE, "SET {name} takes only one argument");
    }
    let items = arguments.iter().map(|argument| match argument {
        SetArgument::Text(text) if form == ListForm::Identifiers => parser::quote_identifier(text),
        SetArgument::Text(text) | SetArgument::Number(text) => Cow::from(text),
    });
    Ok(items.collect::<Vec<_>>().join(", "))
}
