//! A connection's transaction: starting and ending it, blocks and savepoints.
//!
//! Outside a block, a transaction lasts for one query string or up to one Sync. An error rolls back at once, to the
//! last savepoint if there is one, so that locks are free while the client makes up its mind.

use std::sync::Arc;

use catalog::Delta;
use parser::ast::{TransactionCommand, TransactionMode};
use storage::{Snapshot, Transaction};
use types::{Error, Result, Severity, SqlState, bail, error};

use crate::environment::View;
use crate::monitor::Event;
use crate::settings::Saved;
use crate::{Connection, Context, Tag, ddl};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionStatus {
    Idle,
    InBlock,
    /// Only ending the block, or returning to a savepoint, is allowed.
    Failed,
}

pub(crate) struct Open {
    pub storage: Arc<Transaction>,
    pub started: i64,
    pub has_queried: bool,
    /// Under REPEATABLE READ, from the first query on.
    pub snapshot: Option<Snapshot>,
    pub savepoints: Vec<Savepoint>,
    /// How many have completed.
    pub commands: u64,
}

impl Open {
    /// Another handle on a statement's transaction.
    pub fn within(environment: &crate::Environment) -> Self {
        let (storage, started) = (environment.transaction.clone(), environment.transaction_start);
        Self {
            storage,
            started,
            has_queried: true,
            snapshot: environment.snapshot.clone(),
            savepoints: Vec::new(),
            commands: 0,
        }
    }
}

pub(crate) struct Savepoint {
    name: String,
    pub delta: Delta,
    storage: storage::Savepoint,
    settings: Saved,
    requests: usize,
    portals: u64,
}

impl Connection {
    /// A query string of several statements counts as a block too.
    pub(crate) fn is_in_block(&self) -> bool {
        self.status != TransactionStatus::Idle || self.several_statements || self.nesting.is_in_routine()
    }

    pub(crate) fn ensure_transaction(&mut self) {
        if self.transaction.is_none() {
            self.transaction = Some(Open {
                storage: self.cluster.storage.begin_for(self.backend.pid),
                started: self.statement_start,
                has_queried: false,
                snapshot: None,
                savepoints: Vec::new(),
                commands: 0,
            });
            self.apply_lock_timeouts();
        }
        self.refresh_view();
    }

    pub(crate) fn apply_lock_timeouts(&self) {
        if let Some(open) = &self.transaction {
            open.storage.set_timeouts(self.settings.lock_timeout, self.settings.deadlock_timeout);
        }
    }

    #[inline]
    pub(crate) fn refresh_view(&mut self) {
        if !self.view.is_current(&self.cluster) {
            self.rebuild_view(self.view.delta.clone());
        }
    }

    fn rebuild_view(&mut self, delta: Delta) {
        self.view = Arc::new(View::new(&self.cluster, self.backend.database, delta));
    }

    pub(crate) fn roll_back(&mut self) {
        if let Some(open) = self.transaction.take() {
            self.portals.end_transaction(false);
            open.storage.rollback();
            self.end_transaction(false);
            open.storage.wait_durable();
        }
    }

    fn end_transaction(&mut self, committed: bool) {
        self.backend.watch.count(if committed { Event::Commit } else { Event::Rollback });
        *self.backend.deferred_events.lock() = Default::default();
        if !self.view.delta.is_empty() {
            self.rebuild_view(Delta::default());
        }
        let mut local = self.backend.local.lock();
        local.settings.end_transaction(committed);
        local.exported.clear();
        local.large_objects.clear();
        let requests = std::mem::take(&mut local.requests);
        let changed = Some(local.settings.current()).filter(|now| !Arc::ptr_eq(now, &self.settings)).cloned();
        drop(local);
        if let Some(settings) = changed {
            self.adopt(settings);
        }
        if committed && !requests.is_empty() {
            self.is_listening = self.cluster.carry_out(&self.backend, requests);
        }
    }

    /// Undoes what must be undone after an error.
    pub(crate) fn fail(&mut self) {
        match self.transaction.as_ref().and_then(|open| open.savepoints.len().checked_sub(1)) {
            Some(last) => self.return_to_savepoint(last),
            None => {
                self.failed_settings.get_or_insert_with(|| self.settings.clone());
                self.roll_back();
            }
        }
        match self.status {
            TransactionStatus::Idle => self.failed_settings = None,
            _ => self.status = TransactionStatus::Failed,
        }
    }

    fn return_to_savepoint(&mut self, position: usize) {
        let Some(open) = &mut self.transaction else { return };
        open.savepoints.truncate(position + 1);
        let savepoint = &open.savepoints[position];
        self.portals.close_since(savepoint.portals);
        open.storage.rollback_to(savepoint.storage);
        open.storage.wait_durable();
        let mut local = self.backend.local.lock();
        local.settings.restore(savepoint.settings.clone());
        local.requests.truncate(savepoint.requests);
        let (settings, delta) = (local.settings.current().clone(), savepoint.delta.clone());
        drop(local);
        self.adopt(settings);
        if !self.view.delta.is_empty() {
            self.rebuild_view(delta);
        }
    }
}

impl Context<'_> {
    /// After an error the transaction is still open, and the caller must fail it.
    pub fn commit(&mut self) -> Result<()> {
        if self.connection.transaction.is_none() {
            return Ok(());
        }
        self.open_mut().savepoints.clear();
        self.fire_deferred(true)?;
        self.hold_cursors()?;
        if self.connection.path.temporary.is_some() {
            ddl::before_commit(self)?;
        }
        self.connection.take_news(self.client);
        let Connection { cluster, view, settings, .. } = &*self.connection;
        if view.delta.is_empty() {
            self.transaction().commit(settings.synchronous_commit)?;
        } else {
            cluster.commit_changes(self.transaction(), &view.delta)?;
        }
        self.connection.portals.end_transaction(true);
        self.connection.transaction = None;
        self.connection.end_transaction(true);
        Ok(())
    }

    /// For a top-level command that works in several transactions.
    pub fn commit_and_continue(&mut self) -> Result<()> {
        self.commit()?;
        self.connection.ensure_transaction();
        Ok(())
    }

    pub fn transaction_command(&mut self, command: &TransactionCommand) -> Result<Tag> {
        Ok(Tag::new(match command {
            TransactionCommand::Begin { modes, start } => {
                self.begin(modes)?;
                if *start { "START TRANSACTION" } else { "BEGIN" }
            }
            TransactionCommand::Commit { chain } => self.end_block(true, *chain)?,
            TransactionCommand::Rollback { chain } => self.end_block(false, *chain)?,
            // It ends the transaction even when it fails.
            TransactionCommand::Prepare => {
                let could_prepare = self.connection.status == TransactionStatus::InBlock;
                let tag = self.end_block(false, false)?;
                if could_prepare {
                    return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "prepared transactions are disabled")
                        .hint("Forerun has no two-phase commit, so \"max_prepared_transactions\" is always 0."));
                }
                tag
            }
            TransactionCommand::FinishPrepared { commits, name } => {
                self.require_top_level(if *commits { "COMMIT PREPARED" } else { "ROLLBACK PREPARED" })?;
                bail!(UNDEFINED_OBJECT, "prepared transaction with identifier \"{name}\" does not exist")
            }
            TransactionCommand::Savepoint(name) => {
                self.require_explicit_block("SAVEPOINT")?;
                self.add_savepoint(name);
                "SAVEPOINT"
            }
            TransactionCommand::Release(name) => {
                let position = self.find_savepoint(name, "RELEASE SAVEPOINT")?;
                let released = self.open_mut().savepoints.drain(position..).next().expect("it was just found");
                self.change_settings(|settings| settings.release(&released.settings, position > 0))?;
                "RELEASE"
            }
            TransactionCommand::RollbackTo(name) => {
                let position = self.find_savepoint(name, "ROLLBACK TO SAVEPOINT")?;
                self.connection.return_to_savepoint(position);
                self.connection.status = TransactionStatus::InBlock;
                "ROLLBACK"
            }
        }))
    }

    fn begin(&mut self, modes: &[TransactionMode]) -> Result<()> {
        if self.connection.status == TransactionStatus::InBlock {
            self.notice(warning(SqlState::ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress"));
        }
        self.set_transaction_modes(modes, "")?;
        self.connection.status = TransactionStatus::InBlock;
        Ok(())
    }

    fn end_block(&mut self, commit: bool, chain: bool) -> Result<&'static str> {
        let status = self.connection.status;
        if chain {
            self.require_explicit_block(if commit { "COMMIT AND CHAIN" } else { "ROLLBACK AND CHAIN" })?;
        } else if status == TransactionStatus::Idle {
            self.notice(warning(SqlState::NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress"));
        }
        let earlier = self.connection.failed_settings.take();
        let earlier = chain.then(|| earlier.unwrap_or_else(|| self.connection.settings.clone()));
        let commit = commit && status != TransactionStatus::Failed;
        self.connection.status = TransactionStatus::Idle;
        if commit {
            self.commit()?;
        } else {
            self.connection.roll_back();
        }
        if let Some(earlier) = earlier {
            self.connection.ensure_transaction();
            self.connection.status = TransactionStatus::InBlock;
            self.change_settings(|settings| settings.inherit_characteristics(&earlier))?;
        }
        Ok(if commit { "COMMIT" } else { "ROLLBACK" })
    }

    fn add_savepoint(&mut self, name: &str) {
        let mut local = self.connection.backend.local.lock();
        local.settings.in_subtransaction = true;
        let (settings, requests) = (local.settings.save(), local.requests.len());
        drop(local);
        let (delta, portals) = (self.connection.view.delta.clone(), self.connection.portals.opened());
        let storage = self.transaction().savepoint();
        self.open_mut().savepoints.push(Savepoint { name: name.into(), delta, storage, settings, requests, portals });
    }

    /// Sets a savepoint that has no name, and gives its place.
    pub fn begin_subtransaction(&mut self) -> usize {
        self.add_savepoint("");
        self.open().savepoints.len() - 1
    }

    pub fn end_subtransaction(&mut self, position: usize, keep: bool) {
        if !keep {
            self.connection.return_to_savepoint(position);
        }
        self.open_mut().savepoints.truncate(position);
        self.connection.backend.local.lock().settings.in_subtransaction = position > 0;
    }

    fn find_savepoint(&self, name: &str, command: &str) -> Result<usize> {
        self.require_explicit_block(command)?;
        let position = self.open().savepoints.iter().rposition(|savepoint| savepoint.name == name);
        position.ok_or_else(|| error!(INVALID_SAVEPOINT_SPECIFICATION, "savepoint \"{name}\" does not exist"))
    }

    fn require_explicit_block(&self, command: &str) -> Result<()> {
        if self.connection.status == TransactionStatus::Idle {
            return Err(needs_block(command));
        }
        Ok(())
    }

    pub fn require_block(&self, command: &str) -> Result<()> {
        if self.connection.is_in_block() { Ok(()) } else { Err(needs_block(command)) }
    }

    /// For a command whose effect would end with it.
    pub fn warn_outside_block(&mut self, command: &str) {
        if let Err(error) = self.require_block(command) {
            self.notice(error.severity(Severity::Warning));
        }
    }

    /// `statement` is None for an empty one.
    pub fn require_not_failed(&self, statement: Option<&parser::ast::Statement>) -> Result<()> {
        use TransactionCommand::{Commit, Prepare, Rollback, RollbackTo};
        use parser::ast::Statement::Transaction;
        match statement {
            None | Some(Transaction(Commit { .. } | Rollback { .. } | RollbackTo(_) | Prepare)) => Ok(()),
            Some(_) => self.require_healthy(),
        }
    }

    pub fn require_healthy(&self) -> Result<()> {
        if self.connection.status == TransactionStatus::Failed {
            bail!(
                IN_FAILED_SQL_TRANSACTION,
                "current transaction is aborted, commands ignored until end of transaction block"
            );
        }
        Ok(())
    }
}

fn needs_block(command: &str) -> Error {
    error!(NO_ACTIVE_SQL_TRANSACTION, "{command} can only be used in transaction blocks")
}

pub(crate) fn warning(state: SqlState, message: impl Into<String>) -> Error {
    Error::new(state, message).severity(Severity::Warning)
}
