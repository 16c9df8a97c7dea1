//! The snapshot of a transaction that keeps one throughout, and passing snapshots between connections.

mod transaction_ids;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use functions::signature::{BOOL, INT4, TEXT};
use functions::{Call, Registry};
use parser::ast::IsolationLevel;
use storage::Snapshot;
use types::array::Array;
use types::{Result, bail, error};

use crate::settings::Characteristics;
use crate::{Context, Environment};

/// It lasts as long as its transaction.
#[derive(Clone)]
pub(crate) struct ExportedSnapshot {
    name: String,
    snapshot: Snapshot,
    characteristics: Characteristics,
}

pub(crate) fn register(registry: &mut Registry) {
    transaction_ids::register(registry);
    crate::trigger::register(registry);
    let pids = INT4.array().expect("it has one");
    registry.scalar("pg_export_snapshot", [], TEXT).volatile().rows(export_snapshot);
    registry.scalar("pg_safe_snapshot_blocking_pids", [INT4], pids).volatile().rows(safe_snapshot_blocking_pids);
    registry.scalar("pg_isolation_test_session_is_blocked", [INT4, pids], BOOL).volatile().rows(is_blocked);
}

fn export_snapshot(call: &Call) -> Result<String> {
    static EXPORTS: AtomicU32 = AtomicU32::new(1);
    let Environment { connection, transaction, settings, .. } = call.environment_as()?;
    let (snapshot, mut local) = (transaction.statement_snapshot(), connection.local.lock());
    if local.settings.in_subtransaction {
        bail!(ACTIVE_SQL_TRANSACTION, "cannot export a snapshot from a subtransaction");
    }
    let name = format!("{:08X}-{:08X}-{}", connection.pid, EXPORTS.fetch_add(1, Relaxed), local.exported.len() + 1);
    local.exported.push(ExportedSnapshot { name: name.clone(), snapshot, characteristics: settings.transaction });
    Ok(name)
}

fn safe_snapshot_blocking_pids(call: &Call, pid: i32) -> Result<Array> {
    let blockers = call.environment_as::<Environment>()?.transaction.safe_snapshot_blockers(pid as u32);
    Ok(Array::list(INT4, blockers.into_iter().map(|pid| pid as i32).collect::<Vec<_>>().into()))
}

fn is_blocked(call: &Call, pid: i32, others: Array) -> Result<bool> {
    let Environment { cluster, transaction, .. } = call.environment_as()?;
    if others.values.has_nulls() {
        bail!(INTERNAL_ERROR, "array must not contain nulls");
    }
    let is_listed = |blocker: &u32| others.values.values::<i32>().contains(&(*blocker as i32));
    Ok(cluster.storage.blocking_connections(pid as u32).iter().any(is_listed)
        || !transaction.safe_snapshot_blockers(pid as u32).is_empty())
}

impl Context<'_> {
    /// Whether all of the transaction's statements use one snapshot.
    pub fn is_repeatable_read(&self) -> bool {
        matches!(self.settings().transaction.isolation, IsolationLevel::RepeatableRead | IsolationLevel::Serializable)
    }

    /// Fixes the transaction's characteristics, and from REPEATABLE READ up what it sees.
    pub fn begin_querying(&mut self) {
        if !self.open().has_queried {
            let Characteristics { isolation, read_only, deferrable } = self.settings().transaction;
            self.fix_snapshot(match isolation {
                IsolationLevel::Serializable => Some(self.transaction().serializable_snapshot(read_only, deferrable)),
                IsolationLevel::RepeatableRead => Some(self.transaction().snapshot()),
                IsolationLevel::ReadCommitted | IsolationLevel::ReadUncommitted => None,
            });
        }
    }

    fn fix_snapshot(&mut self, snapshot: Option<Snapshot>) {
        self.connection.backend.local.lock().settings.has_queried = true;
        let open = self.open_mut();
        (open.has_queried, open.snapshot) = (true, snapshot.map(Snapshot::fixed));
    }

    /// `SET TRANSACTION SNAPSHOT`
    pub fn import_snapshot(&mut self, name: &str) -> Result<()> {
        self.warn_outside_block("SET TRANSACTION");
        if self.open().has_queried || !self.open().savepoints.is_empty() {
            bail!(ACTIVE_SQL_TRANSACTION, "SET TRANSACTION SNAPSHOT must be called before any query");
        }
        if !self.is_repeatable_read() {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ"
            );
        }
        let ExportedSnapshot { snapshot, characteristics: theirs, .. } = self.find_exported(name)?;
        let own = self.settings().transaction;
        let snapshot = match own.isolation {
            IsolationLevel::Serializable => {
                let refusal = match () {
                    () if theirs.isolation != own.isolation => {
                        "a serializable transaction cannot import a snapshot from a non-serializable transaction"
                    }
                    () if theirs.read_only && !own.read_only => {
                        "a non-read-only serializable transaction cannot import a snapshot from a read-only transaction"
                    }
                    () if own.read_only && own.deferrable => {
                        "a snapshot-importing transaction must not be READ ONLY DEFERRABLE"
                    }
                    () => "",
                };
                if !refusal.is_empty() {
                    bail!(FEATURE_NOT_SUPPORTED, "{refusal}");
                }
                self.transaction().serializable_snapshot_like(&snapshot, own.read_only).ok_or_else(|| {
                    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "could not import the requested snapshot")
                        .detail("The source transaction is not running anymore.")
                })?
            }
            _ => self.transaction().snapshot_like(&snapshot),
        };
        self.fix_snapshot(Some(snapshot));
        Ok(())
    }

    fn find_exported(&self, name: &str) -> Result<ExportedSnapshot> {
        if !name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F' | b'-')) {
            bail!(INVALID_PARAMETER_VALUE, "invalid snapshot identifier: \"{name}\"");
        }
        let pid = name.split('-').next().and_then(|pid| u32::from_str_radix(pid, 16).ok());
        let source = pid.and_then(|pid| self.connection.cluster.registry.find(pid));
        let exported =
            source.as_ref().and_then(|source| source.local.lock().exported.iter().find(|it| it.name == name).cloned());
        let exported = exported.ok_or_else(|| error!(UNDEFINED_OBJECT, "snapshot \"{name}\" does not exist"))?;
        if source.is_some_and(|source| source.database != self.database()) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot import a snapshot from a different database");
        }
        Ok(exported)
    }
}
