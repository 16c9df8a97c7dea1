//! What writers give a table, and what they get back.

use std::sync::Arc;

use types::{Batch, Result};

use super::TidSet;
use crate::{Prefetcher, Tid, WriteId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InsertMode {
    #[default]
    Normal,
    /// Visible to all at once. Only for a file that a rollback of this command would remove.
    Frozen,
}

/// What became of an attempt to change or lock one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<T = ()> {
    Done(T),
    /// This transaction has already updated or deleted it, in this command.
    AlreadyChanged(WriteId),
    /// A committed transaction replaced it with this version.
    Superseded(Tid),
    /// A committed transaction deleted it.
    Deleted,
    /// A committed transaction moved it to another partition, where it cannot be followed.
    Moved,
    /// Only under [`WaitPolicy::GiveUp`].
    Busy,
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(value) => Outcome::Done(convert(value)),
            Self::AlreadyChanged(by) => Outcome::AlreadyChanged(by),
            Self::Superseded(tid) => Outcome::Superseded(tid),
            Self::Deleted => Outcome::Deleted,
            Self::Moved => Outcome::Moved,
            Self::Busy => Outcome::Busy,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitPolicy {
    Wait,
    /// For NOWAIT and SKIP LOCKED.
    GiveUp,
}

#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub tids: &'a [Tid],
    /// The assigned columns. The others keep their values.
    pub columns: &'a [usize],
    /// A vector for each assigned column, and a row for each TID.
    pub values: &'a Batch,
    /// Columns that any index uses, in a key, an expression or a predicate.
    pub indexed: &'a [usize],
    /// Columns of unique keys. Changing one conflicts with FOR KEY SHARE.
    pub keys: &'a [usize],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Updated {
    pub tid: Tid,
    /// Every index needs an entry for `tid`. If not, the old entries lead to it.
    pub needs_index_entries: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// With its current version, which is committed or this transaction's own.
    Live(Tid),
    /// Deleted, rolled back, or moved to a version that has its own index entries.
    Dead,
    /// It depends on how this writer ends.
    Wait(WriteId),
}

pub struct Vacuum<'a> {
    pub prefetcher: &'a Arc<Prefetcher>,
    /// The most to spend on a set of dead TIDs. Past it, indexes are swept more than once.
    pub memory_bytes: usize,
    /// Removes these TIDs from every index.
    pub sweep_indexes: &'a mut dyn FnMut(&TidSet) -> Result<()>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VacuumReport {
    pub pages_visited: u64,
    pub slots_freed: u64,
    /// Dead, but some snapshot may still see them.
    pub rows_kept: u64,
}
