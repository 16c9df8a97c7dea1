//! Advisory locks, whose meaning is the application's.

use std::sync::Arc;

use functions::signature::{BOOL, INT4, INT8, VOID};
use functions::{Call, Registry};
use hashbrown::HashMap;
use storage::{LockMode, LockTag, Transaction};
use types::{Result, SqlState, Type};

use crate::Environment;
use crate::transaction::warning;

/// Those that outlive transactions. A transaction that never ends holds them.
#[derive(Default)]
pub(crate) struct AdvisoryLocks {
    holder: Option<Arc<Transaction>>,
    /// How often each has been taken, by its key and whether it is shared.
    counts: HashMap<(LockTag, bool), u64>,
}

impl AdvisoryLocks {
    pub fn release_all(&mut self) {
        self.counts.clear();
        if let Some(holder) = self.holder.take() {
            holder.rollback();
        }
    }
}

#[derive(Clone, Copy)]
struct Lock {
    tag: LockTag,
    shared: bool,
}

impl Lock {
    fn mode(self) -> LockMode {
        if self.shared { LockMode::Share } else { LockMode::Exclusive }
    }

    fn take(self, holder: &Transaction, wait: bool) -> Result<bool> {
        if wait {
            holder.lock(self.tag, self.mode()).map(|()| true)
        } else {
            Ok(holder.try_lock(self.tag, self.mode()))
        }
    }

    fn take_for_connection(self, environment: &Environment, wait: bool) -> Result<bool> {
        let Environment { cluster, connection, settings, .. } = environment;
        let begin = || cluster.storage.begin_for(connection.pid);
        let holder = connection.advisory_locks.lock().holder.get_or_insert_with(begin).clone();
        holder.set_timeouts(settings.lock_timeout, settings.deadlock_timeout);
        let taken = self.take(&holder, wait)?;
        if taken {
            *connection.advisory_locks.lock().counts.entry((self.tag, self.shared)).or_default() += 1;
        }
        Ok(taken)
    }

    fn release(self, environment: &Environment) -> bool {
        let AdvisoryLocks { holder, counts } = &mut *environment.connection.advisory_locks.lock();
        let (Some(holder), Some(count)) = (holder, counts.get_mut(&(self.tag, self.shared))) else {
            let mode = if self.shared { "ShareLock" } else { "ExclusiveLock" };
            environment.notice(warning(SqlState::WARNING, format!("you don't own a lock of type {mode}")));
            return false;
        };
        *count -= 1;
        if *count == 0 {
            counts.remove(&(self.tag, self.shared));
            holder.unlock(self.tag, self.mode());
        }
        true
    }
}

type Action = fn(Lock, &Environment) -> Result<bool>;

pub(crate) fn register(registry: &mut Registry) {
    let actions: [([&'static str; 2], Type, Action); 5] = [
        (["pg_advisory_lock", "pg_advisory_lock_shared"], VOID, |lock, on| lock.take_for_connection(on, true)),
        (["pg_try_advisory_lock", "pg_try_advisory_lock_shared"], BOOL, |lock, on| lock.take_for_connection(on, false)),
        (["pg_advisory_xact_lock", "pg_advisory_xact_lock_shared"], VOID, |lock, on| lock.take(&on.transaction, true)),
        (["pg_try_advisory_xact_lock", "pg_try_advisory_xact_lock_shared"], BOOL, |lock, on| {
            lock.take(&on.transaction, false)
        }),
        (["pg_advisory_unlock", "pg_advisory_unlock_shared"], BOOL, |lock, on| Ok(lock.release(on))),
    ];
    for (names, result, action) in actions {
        for (name, shared) in names.into_iter().zip([false, true]) {
            let act = move |call: &Call, key: i64, pair| {
                let environment = call.environment_as::<Environment>()?;
                let tag = LockTag::Advisory { database: environment.connection.database.0, key: key as u64, pair };
                action(Lock { tag, shared }, environment)
            };
            let one = move |call: &Call, key: i64| act(call, key, false);
            let two =
                move |call: &Call, high: i32, low: i32| act(call, i64::from(high) << 32 | i64::from(low as u32), true);
            if result == BOOL {
                registry.scalar(name, [INT8], BOOL).volatile().rows(one);
                registry.scalar(name, [INT4, INT4], BOOL).volatile().rows(two);
            } else {
                registry
                    .scalar(name, [INT8], VOID)
                    .volatile()
                    .rows(move |call: &Call, key: i64| one(call, key).map(drop));
                let two = move |call: &Call, high: i32, low: i32| two(call, high, low).map(drop);
                registry.scalar(name, [INT4, INT4], VOID).volatile().rows(two);
            }
        }
    }
    registry.scalar("pg_advisory_unlock_all", [], VOID).volatile().rows(|call: &Call| -> Result<()> {
        call.environment_as::<Environment>()?.connection.advisory_locks.lock().release_all();
        Ok(())
    });
}
