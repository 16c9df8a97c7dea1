//! One connection's settings, which follow its transactions.

use std::sync::Arc;

use types::{Result, bail};

use super::{Scope, SettingRow, Settings, Source, check_permission, table};

pub(crate) struct SettingsState {
    /// What `RESET` returns to: the server's values, and those that the client sent when it connected.
    reset: Arc<Settings>,
    /// What a rollback returns to.
    committed: Arc<Settings>,
    now: Saved,
    /// The transaction has taken a snapshot.
    pub has_queried: bool,
    pub in_subtransaction: bool,
}

#[derive(Clone)]
pub(crate) struct Saved {
    current: Arc<Settings>,
    /// What a commit keeps: `current` without the effects of `SET LOCAL`.
    lasting: Arc<Settings>,
}

/// These say who the client is, so `RESET ALL` leaves them.
const KEPT_BY_RESET_ALL: [&str; 2] = ["role", "session_authorization"];
const CHARACTERISTICS: [&str; 3] = ["transaction_isolation", "transaction_read_only", "transaction_deferrable"];

impl SettingsState {
    pub fn new(server: &Arc<Settings>) -> Self {
        let mut reset = server.clone();
        follow_defaults(&mut reset);
        let now = Saved { current: reset.clone(), lasting: reset.clone() };
        Self { committed: reset.clone(), reset, now, has_queried: false, in_subtransaction: false }
    }

    /// Gives a new connection a value, to which `RESET` returns. It checks only the value.
    pub fn start_with(&mut self, name: &str, value: &str) -> Result<()> {
        let mut reset = self.reset.clone();
        Arc::make_mut(&mut reset).put(name, value, Source::Client)?;
        *self = Self::new(&reset);
        Ok(())
    }

    pub fn current(&self) -> &Arc<Settings> {
        &self.now.current
    }

    /// Takes up a reload of the server's settings. Call it between transactions.
    pub fn follow(&mut self, old: &Settings, new: &Settings) {
        for settings in [&mut self.reset, &mut self.committed] {
            Arc::make_mut(settings).follow(old, new);
            follow_defaults(settings);
        }
        self.now = Saved { current: self.committed.clone(), lasting: self.committed.clone() };
    }

    pub fn rows(&self) -> Vec<SettingRow> {
        self.now.current.rows(&self.reset)
    }

    /// No value resets it.
    pub fn set(&mut self, name: &str, value: Option<&str>, local: bool) -> Result<()> {
        self.change(name, value, local, check_permission(name, Source::Session)?)
    }

    /// For a setting that only the server changes.
    pub fn impose(&mut self, name: &str, value: &str, local: bool) -> Result<()> {
        self.change(name, Some(value), local, Scope::Nobody)
    }

    fn change(&mut self, name: &str, value: Option<&str>, local: bool, scope: Scope) -> Result<()> {
        let mut changed = Settings::clone(&self.now.current);
        match value {
            Some(value) => changed.put(name, value, Source::Session)?,
            None if scope == Scope::Transaction => {
                bail!(FEATURE_NOT_SUPPORTED, "parameter \"{name}\" cannot be reset")
            }
            None => changed.copy_from(&self.reset, name)?,
        }
        self.check_characteristics(&changed)?;
        let changed = Arc::new(changed);
        if !local && scope != Scope::Transaction {
            if Arc::ptr_eq(&self.now.lasting, &self.now.current) {
                self.now.lasting = changed.clone();
            } else {
                Arc::make_mut(&mut self.now.lasting).copy_from(&changed, name)?;
            }
        }
        self.now.current = changed;
        Ok(())
    }

    /// Gives the setting's proper name, if it could be set to this value.
    pub fn check(&self, name: &str, value: Option<&str>) -> Result<String> {
        check_permission(name, Source::Session)?;
        let mut trial = Settings::clone(&self.now.current);
        value.map_or(Ok(()), |value| trial.put(name, value, Source::Session))?;
        table::find(name)
            .map_or_else(|| Ok(super::custom_name(name)?.to_string()), |definition| Ok(definition.name.into()))
    }

    /// Gives a setting the value that it had at `saved`, unless a lasting `SET` has changed it since.
    pub fn put_back(&mut self, name: &str, saved: &Saved) -> Result<()> {
        let is_unchanged = self.now.lasting.get(name).ok() == saved.lasting.get(name).ok();
        let source = if is_unchanged { &saved.current } else { &self.now.lasting };
        Arc::make_mut(&mut self.now.current).copy_from(source, name)
    }

    fn check_characteristics(&self, changed: &Settings) -> Result<()> {
        let (old, new) = (self.now.current.transaction, changed.transaction);
        let statement = match () {
            () if old.isolation != new.isolation => "SET TRANSACTION ISOLATION LEVEL",
            () if old.deferrable != new.deferrable => "SET TRANSACTION [NOT] DEFERRABLE",
            () if !old.read_only || new.read_only => return Ok(()),
            () if self.in_subtransaction => {
                bail!(ACTIVE_SQL_TRANSACTION, "cannot set transaction read-write mode inside a read-only transaction")
            }
            () if self.has_queried => {
                bail!(ACTIVE_SQL_TRANSACTION, "transaction read-write mode must be set before any query")
            }
            () => return Ok(()),
        };
        if self.has_queried {
            bail!(ACTIVE_SQL_TRANSACTION, "{statement} must be called before any query");
        }
        if self.in_subtransaction {
            bail!(ACTIVE_SQL_TRANSACTION, "{statement} must not be called in a subtransaction");
        }
        Ok(())
    }

    pub fn reset_all(&mut self) -> Result<()> {
        let current = self.now.current.clone();
        let is_resettable = |name: &str| {
            table::find(name).is_none_or(|definition| definition.scope == Scope::User)
                && !KEPT_BY_RESET_ALL.contains(&name)
        };
        for settings in [&mut self.now.current, &mut self.now.lasting] {
            for (name, (_, source)) in &current.assigned {
                if *source == Source::Session && is_resettable(name) {
                    Arc::make_mut(settings).copy_from(&self.reset, name)?;
                }
            }
        }
        Ok(())
    }

    /// Gives a chained transaction the characteristics of the one before.
    pub fn inherit_characteristics(&mut self, earlier: &Settings) -> Result<()> {
        CHARACTERISTICS.into_iter().try_for_each(|name| self.set(name, Some(earlier.get(name)?.1), true))
    }

    pub fn save(&self) -> Saved {
        self.now.clone()
    }

    pub fn restore(&mut self, saved: Saved) {
        let undone = std::mem::replace(&mut self.now, saved).current;
        for settings in [&mut self.now.current, &mut self.now.lasting] {
            keep_custom_names(settings, &undone);
        }
    }

    /// Releases a savepoint. Its changes stay, except that READ ONLY does not outlast it.
    pub fn release(&mut self, saved: &Saved, in_subtransaction: bool) -> Result<()> {
        self.in_subtransaction = in_subtransaction;
        if self.now.current.transaction.read_only != saved.current.transaction.read_only {
            Arc::make_mut(&mut self.now.current).copy_from(&saved.current, "transaction_read_only")?;
        }
        Ok(())
    }

    pub fn end_transaction(&mut self, committed: bool) {
        (self.has_queried, self.in_subtransaction) = (false, false);
        if Arc::ptr_eq(&self.now.current, &self.committed) {
            return;
        }
        if committed {
            self.committed = self.now.lasting.clone();
            follow_defaults(&mut self.committed);
        }
        keep_custom_names(&mut self.committed, &self.now.current);
        self.now = Saved { current: self.committed.clone(), lasting: self.committed.clone() };
    }
}

/// Once a custom setting has been set it exists, as an empty string if the change is undone.
fn keep_custom_names(settings: &mut Arc<Settings>, undone: &Settings) {
    for name in undone.assigned.keys().filter(|name| name.contains('.')) {
        if !settings.assigned.contains_key(name) {
            Arc::make_mut(settings).assigned.insert(name.clone(), (Arc::default(), Source::Default));
        }
    }
}

/// Readies the characteristics for the next transaction.
fn follow_defaults(settings: &mut Arc<Settings>) {
    if settings.transaction != settings.default_transaction {
        for name in CHARACTERISTICS {
            let default = settings.get(&format!("default_{name}")).map(|(_, text)| text.to_owned());
            let copied = default.and_then(|text| Arc::make_mut(settings).put(name, &text, Source::Default));
            copied.expect("a characteristic takes the same values as its default");
        }
    }
}
