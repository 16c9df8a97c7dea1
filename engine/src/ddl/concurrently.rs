//! Building, rebuilding and dropping an index while its table is in use.
//!
//! The index moves through the states of [`IndexState`], one transaction for each step. A statement takes its table's
//! lock and then reads the catalog, so once everybody who held the lock at the time of a step has let it go, nobody
//! still acts on the state before. New lockers are never held up.
//!
//! 1. `Declared`: from here on an update of its columns gives the row a new root, so each root has one key.
//! 2. It is built from a snapshot, and becomes `Filling`: writers add their entries.
//! 3. The rows that were written between the snapshot and then are added, and it is `Valid`. Older snapshots leave it
//!    alone, so there is no wait for them.
//!
//! Dropping goes the other way. A failure leaves an invalid index, as in PostgreSQL.

use std::sync::Arc;

use catalog::{Address, Index, IndexState, Relation};
use parser::ast::{self, ObjectKind};
use storage::{LockMode, Transaction};
use types::{Oid, Result, bail};

use super::{dependents, drop, index, lookup, naming};
use crate::Context;
use crate::environment::relation_tag;

pub(super) const MODE: LockMode = LockMode::ShareUpdateExclusive;

/// A table that keeps its definition, and is not vacuumed, across a statement's transactions.
pub(super) struct Held {
    table: Oid,
    _lock: Arc<Transaction>,
}

impl Held {
    /// The current transaction has the lock already.
    pub fn new(cx: &Context, table: Oid) -> Result<Self> {
        let lock = cx.storage().begin_for(cx.connection.backend.pid);
        lock.lock(relation_tag(cx.database(), table), MODE)?;
        Ok(Self { table, _lock: lock })
    }

    /// Commits, and waits for those whose locks `mode` would wait for.
    pub fn step(&self, cx: &mut Context, mode: LockMode) -> Result<()> {
        cx.commit_and_continue()?;
        cx.transaction().wait_for_holders(relation_tag(cx.database(), self.table), mode)?;
        cx.connection.refresh_view();
        Ok(())
    }

    /// Takes an index from `Declared` to `Filling` with every row in it. Gives it as it may then be declared valid.
    fn fill(&self, cx: &mut Context, oid: Oid) -> Result<Index> {
        self.step(cx, LockMode::Share)?;
        let declared = lookup::index(cx, oid)?;
        index::rebuild_as(cx, &declared, IndexState::Filling)?;
        self.step(cx, LockMode::Share)?;
        let (table, index) = (lookup::table(cx, self.table)?, lookup::index(cx, oid)?);
        let built_at = executor::modify::complete_index(&*cx.statement()?, &table, &index)?;
        Ok(Index { built_at, state: IndexState::Valid, ..Index::clone(&index) })
    }

    pub fn build(&self, cx: &mut Context, oid: Oid) -> Result<()> {
        let index = self.fill(cx, oid)?;
        cx.put(index)
    }

    fn retire(&self, cx: &mut Context, oid: Oid) -> Result<()> {
        // Readers first: while any may use it, writers must keep it complete.
        for state in [IndexState::Filling, IndexState::Declared] {
            let index = lookup::index(cx, oid)?;
            cx.put(Index { state: state.max(index.state), ..Index::clone(&index) })?;
            self.step(cx, LockMode::AccessExclusive)?;
        }
        let parts = cx.catalog().dependents(Address::Object(oid));
        parts.iter().try_for_each(|part| drop::remove(cx, part.dependent))?;
        drop::remove(cx, Address::Object(oid))
    }
}

/// Builds a twin, exchanges their files, and drops the twin.
pub(super) fn rebuild(cx: &mut Context, oid: Oid) -> Result<()> {
    let Some(table) = cx.catalog().index(oid).map(|index| index.table) else { return Ok(()) };
    cx.lock_relation(table, MODE)?;
    let Some(old) = cx.catalog().index(oid).cloned() else { return Ok(()) };
    if old.persistence == catalog::Persistence::Temporary {
        return index::rebuild(cx, &old);
    }
    let held = Held::new(cx, table)?;
    let twin = Index {
        oid: cx.new_oid()?,
        name: naming::choose_relation_name(cx, old.schema, naming::candidates(&old.name, &[""; 0], "ccnew"))?,
        file: lookup::new_file(cx, old.persistence)?,
        state: IndexState::Declared,
        ..Index::clone(&old)
    };
    cx.put(twin.clone())?;
    let twin = held.fill(cx, twin.oid)?;
    cx.lock_relation(oid, MODE)?;
    let old = lookup::index(cx, oid)?;
    cx.put(Index { file: twin.file, built_at: twin.built_at, state: IndexState::Valid, ..Index::clone(&old) })?;
    cx.put(Index { file: old.file, state: IndexState::Filling.max(old.state), ..twin })?;
    held.retire(cx, twin.oid)?;
    cx.commit_and_continue()
}

/// False if it is for the ordinary `DROP` to deal with.
pub(super) fn drop_index(cx: &mut Context, statement: &ast::DropObjects) -> Result<bool> {
    cx.require_top_level("DROP INDEX CONCURRENTLY")?;
    let [name] = &statement.names[..] else {
        bail!(FEATURE_NOT_SUPPORTED, "DROP INDEX CONCURRENTLY does not support dropping multiple objects");
    };
    if statement.cascade {
        bail!(FEATURE_NOT_SUPPORTED, "DROP INDEX CONCURRENTLY does not support CASCADE");
    }
    let index = match lookup::find_with(cx, name, MODE, lookup::Need::Drop)? {
        Some(Relation::Index(index)) if index.persistence != catalog::Persistence::Temporary => index,
        Some(Relation::Index(_)) | None => return Ok(false),
        Some(other) => return Err(lookup::wrong_kind(&other, ObjectKind::Index)),
    };
    let (database, address) = (cx.catalog(), Address::Object(index.oid));
    dependents::check_independent(cx, address)?;
    if lookup::table(cx, index.table)?.is_partitioned() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot drop partitioned index \"{}\" concurrently", index.name);
    }
    if database.dependents(address).iter().any(|each| each.kind == catalog::DependencyKind::Normal) {
        return Ok(false);
    }
    cx.require_unused(index.table, "DROP INDEX")?;
    Held::new(cx, index.table)?.retire(cx, index.oid).map(|()| true)
}
