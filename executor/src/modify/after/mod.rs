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

use catalog::{Database, Table};
use parking_lot::Mutex;
use storage::{LockMode, Tid};
use types::{Oid, Result};

pub use self::deferred::{DeferredEvents, fire_deferred_events};
pub(super) use self::reactions::{Change, Reaction, Reactions};
use crate::{Relations, Statement};

/// The most rows that a reaction is given at once.
const ROWS_AT_A_TIME: usize = 1 << 16;

/// What reactions need of the connection.
pub trait Session: Relations {
    /// Gives the catalog as it is once the lock is held.
    fn lock_table(&self, table: Oid, mode: LockMode) -> Result<Arc<Database>>;

    /// `session_replication_role = replica`
    fn is_replica(&self) -> bool;

    fn deferred_events(&self) -> &Mutex<DeferredEvents>;
}

/// One statement's queue. It costs nothing until it is used.
#[derive(Default)]
pub struct AfterEvents(OnceLock<Arc<Mutex<VecDeque<Event>>>>);

/// Some changes to one table. `old` is empty for inserted rows, and `new` for deleted ones.
pub(super) struct Versions {
    pub table: Arc<Table>,
    pub old: Vec<Tid>,
    pub new: Vec<Tid>,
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
    fn queue(&self) -> &Arc<Mutex<VecDeque<Event>>> {
        self.0.get_or_init(Arc::default)
    }

    pub(super) fn push(&self, event: Event) {
        let mut queue = self.queue().lock();
        match queue.back_mut() {
            Some(last) if last.can_absorb(&event) => last.absorb(event),
            _ => queue.push_back(event),
        }
    }

    fn pop(&self) -> Option<Event> {
        self.0.get()?.lock().pop_front()
    }
}

impl Statement {
    /// Call when the statement has made all of its changes.
    #[inline]
    pub fn fire_after_events(&self) -> Result<()> {
        if self.after.0.get().is_none() { Ok(()) } else { self.drain_after_events() }
    }

    fn drain_after_events(&self) -> Result<()> {
        let session = self.relations.session()?;
        while let Some(Event { versions, mut tasks }) = self.after.pop() {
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
        if !goes_row_by_row(tasks.iter()) {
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

    /// For a change that a reaction makes. It sees the changes so far, and shares this statement's queue.
    pub(super) fn for_reaction(&self, session: &Arc<dyn Session>) -> Arc<Self> {
        Arc::new(Self {
            snapshot: self.current_snapshot(),
            repeatable_read: self.repeatable_read,
            parameters: Vec::new(),
            environment: self.environment.clone(),
            relations: session.clone(),
            prefetcher: self.prefetcher.clone(),
            limits: self.limits,
            after: AfterEvents(self.after.queue().clone().into()),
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
