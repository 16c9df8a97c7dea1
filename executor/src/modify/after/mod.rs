//! What happens after rows have changed: foreign keys, deferrable uniqueness and AFTER triggers.
//!
//! A writer queues the places of the versions that it wrote and ended, with the [`Reaction`]s that each calls for. The
//! versions stay readable for as long as their transaction runs, so the queue holds no values. When the statement ends,
//! the reactions run in order, and the changes that they make join the back of the same queue: a cascade of any depth
//! is a loop. Those that are deferred move to the transaction's [`DeferredEvents`] instead.
//!
//! A reaction takes all of its rows at once, unless the order among the reactions of different rows could show.

mod deferred;
mod reactions;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use catalog::{Database, Table, TriggerEvent};
use parking_lot::Mutex;
use storage::{LockMode, Tid};
use types::{Batch, Oid, Result};

pub use self::deferred::{DeferredEvents, fire_deferred_events};
pub(super) use self::reactions::{Change, Reaction, Reactions};
use super::trigger::{Closing, Effects, TriggerCall, TriggerRows};
use crate::{Relations, Statement};

/// The most rows that a reaction is given at once.
const ROWS_AT_A_TIME: usize = 1 << 16;

/// What reactions need of the connection.
pub trait Session: Relations {
    /// Gives the catalog as it is once the lock is held.
    fn lock_table(&self, table: Oid, mode: LockMode) -> Result<Arc<Database>>;

    /// `session_replication_role = replica`
    fn is_replica(&self) -> bool;

    fn role(&self) -> Oid;

    /// For expressions that are evaluated with another role's privileges.
    fn environment_of(&self, role: Oid) -> Arc<dyn functions::Environment>;

    fn deferred_events(&self) -> &Mutex<DeferredEvents>;

    /// Fires a trigger for each of the rows in turn, until one call fails.
    fn call_trigger(&self, call: &TriggerCall<'_>, rows: &mut dyn TriggerRows) -> Result<()>;

    /// Whether the trigger does nothing but compute its row or fail.
    fn is_self_contained(&self, call: &TriggerCall<'_>) -> bool;
}

/// One statement's queue. It costs nothing until it is used.
#[derive(Default)]
pub struct AfterEvents {
    queue: OnceLock<Arc<Mutex<Queue>>>,
    /// A foreign key's action changes a table, and fires its triggers, as that table's owner.
    pub(super) role: Option<Oid>,
}

#[derive(Default)]
struct Queue {
    entries: VecDeque<Entry>,
    effects: Vec<Arc<Effects>>,
}

enum Entry {
    Rows(Event),
    Statement(Closing),
}

/// Some changes to one table. `old` is empty for inserted rows, and `new` for deleted ones.
pub(super) struct Versions {
    pub table: Arc<Table>,
    pub old: Vec<Tid>,
    pub new: Vec<Tid>,
    /// For rows that an update took to other partitions, their values there.
    pub moved: Option<Batch>,
    /// For triggers' transition tables.
    pub effects: Option<Arc<Effects>>,
    /// Who made the changes. Triggers run in that role's name, however long they wait.
    pub role: Option<Oid>,
}

/// A reaction, and the rows of some [`Versions`] that call for it, in order.
#[derive(Clone)]
pub(super) struct Task {
    pub reaction: Arc<Reaction>,
    pub rows: Vec<u32>,
}

pub(super) struct Event {
    pub versions: Versions,
    pub tasks: Vec<Task>,
}

impl Versions {
    fn len(&self) -> usize {
        self.old.len().max(self.new.len())
    }
}

impl Event {
    /// Whether the two can run as one. A batch of updates must not have one row's key change twice.
    fn can_absorb(&self, later: &Self) -> bool {
        let is_update = !self.versions.old.is_empty() && !self.versions.new.is_empty();
        let same_reaction = |(a, b): (&Task, &Task)| Arc::ptr_eq(&a.reaction, &b.reaction);
        self.tasks.len() == later.tasks.len()
            && self.tasks.iter().zip(&later.tasks).all(same_reaction)
            && self.versions.len() < ROWS_AT_A_TIME
            && self.versions.role == later.versions.role
            && self.versions.moved.is_none()
            && later.versions.moved.is_none()
            && self.versions.effects.as_ref().map(Arc::as_ptr) == later.versions.effects.as_ref().map(Arc::as_ptr)
            && (!is_update || goes_row_by_row(self.tasks.iter()))
    }

    fn absorb(&mut self, later: Self) {
        let before = self.versions.len() as u32;
        self.versions.old.extend(later.versions.old);
        self.versions.new.extend(later.versions.new);
        for (task, later) in self.tasks.iter_mut().zip(later.tasks) {
            task.rows.extend(later.rows.into_iter().map(|row| before + row));
        }
    }
}

impl AfterEvents {
    fn queue(&self) -> &Arc<Mutex<Queue>> {
        self.queue.get_or_init(Arc::default)
    }

    pub(super) fn push(&self, event: Event) {
        let entries = &mut self.queue().lock().entries;
        match entries.back_mut() {
            Some(Entry::Rows(last)) if last.can_absorb(&event) => last.absorb(event),
            _ => entries.push_back(Entry::Rows(event)),
        }
    }

    pub(super) fn push_closing(&self, closing: Closing) {
        self.queue().lock().entries.push_back(Entry::Statement(closing));
    }

    fn pop(&self) -> Option<Entry> {
        let mut queue = self.queue.get()?.lock();
        if queue.entries.is_empty() {
            queue.effects.clear();
        }
        queue.entries.pop_front()
    }
}

impl Statement {
    /// Call when the statement has made all of its changes.
    #[inline]
    pub fn fire_after_events(&self) -> Result<()> {
        if self.after.queue.get().is_none() { Ok(()) } else { self.drain_after_events() }
    }

    fn drain_after_events(&self) -> Result<()> {
        let session = self.relations.session()?;
        while let Some(entry) = self.after.pop() {
            let Event { versions, mut tasks } = match entry {
                Entry::Rows(event) => event,
                Entry::Statement(closing) => {
                    closing.fire(&*session)?;
                    continue;
                }
            };
            tasks.retain(|task| !task.rows.is_empty() && task.reaction.applies(&*session));
            let versions = Arc::new(versions);
            if tasks.iter().any(|task| task.reaction.deferrable().is_some()) {
                session.deferred_events().lock().take_deferred(self.transaction(), &versions, &mut tasks);
            }
            self.react(&session, &versions, &tasks)?;
        }
        Ok(())
    }

    fn react(&self, session: &Arc<dyn Session>, versions: &Versions, tasks: &[Task]) -> Result<()> {
        let run = |task: &Task, rows: &[u32]| {
            runtime::check_interrupt()?;
            self.transaction().next_command();
            task.reaction.run(self, session, versions, rows)
        };
        if matches!(tasks, [only] if matches!(*only.reaction, Reaction::Trigger(_))) || !goes_row_by_row(tasks.iter()) {
            return tasks
                .iter()
                .try_for_each(|task| task.rows.chunks(ROWS_AT_A_TIME).try_for_each(|rows| run(task, rows)));
        }
        let mut done = vec![0; tasks.len()];
        for row in 0..versions.len() as u32 {
            for (task, done) in tasks.iter().zip(&mut done).filter(|(task, done)| task.rows.get(**done) == Some(&row)) {
                *done += 1;
                run(task, &[row])?;
            }
        }
        Ok(())
    }

    pub(super) fn effects(&self, table: &Arc<Table>, event: TriggerEvent) -> Arc<Effects> {
        let all = &mut self.after.queue().lock().effects;
        all.retain(|effects| effects.is_open());
        let known = all.iter().find(|effects| effects.table.oid == table.oid && effects.event == event).cloned();
        known.unwrap_or_else(|| {
            all.push(Arc::new(Effects::new(self, table, event)));
            all[all.len() - 1].clone()
        })
    }

    /// For a change that a reaction makes. It sees the changes so far, and shares this statement's queue.
    pub(super) fn for_reaction(&self, session: &Arc<dyn Session>, role: Oid) -> Arc<Self> {
        Arc::new(Self {
            snapshot: self.current_snapshot(),
            repeatable_read: self.repeatable_read,
            parameters: Vec::new(),
            environment: if role == session.role() { self.environment.clone() } else { session.environment_of(role) },
            relations: session.clone(),
            prefetcher: self.prefetcher.clone(),
            limits: self.limits,
            after: AfterEvents { queue: self.after.queue().clone().into(), role: Some(role) },
        })
    }

    /// What a statement that began now would see.
    pub(super) fn current_snapshot(&self) -> storage::Snapshot {
        if self.repeatable_read { self.snapshot.at_current_command() } else { self.snapshot.latest() }
    }
}

fn goes_row_by_row<'a>(tasks: impl Iterator<Item = &'a Task>) -> bool {
    let mut checked = smallvec::SmallVec::<[Oid; 4]>::new();
    tasks.into_iter().any(|task| task.reaction.depends_on_order(&mut checked))
}
