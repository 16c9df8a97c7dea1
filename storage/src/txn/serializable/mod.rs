//! Serializable snapshot isolation (Cahill, Röhm and Fekete, 2008; Ports and Grittner, 2012).
//!
//! A serializable transaction runs under one snapshot, and never waits on that account. What is watched is each case
//! of one transaction reading something without seeing a concurrent one's change to it, since the reader must then come
//! first in any serial order. Every cycle of such an order has two of these conflicts in a row, whose last transaction
//! is the first to commit. Where that shape appears, a transaction fails.
//!
//! A conflict is found by whichever side comes second. A reader notes what it will read before it looks, and its
//! snapshot reports the writes that it hides. A writer tests those notes after it has written. Transactions at other
//! levels take no part.
//!
//! Lock order: a page's latch or a transaction's state, the graph, then a participant's reads.

mod graph;
mod reads;

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;
use types::order::SortKeys;
use types::{Error, Oid, Result, error};

use self::graph::Graph;
use self::reads::{Reads, TableReads};
use super::{Owner, Snapshot, Status, Statuses, Transaction};
use crate::{Lsn, WriteId};

#[derive(Default)]
pub(super) struct Conflicts {
    graph: Mutex<Graph>,
    /// Signalled when a participant ends.
    ended: Notify,
}

pub(super) struct Participant {
    id: u64,
    owner: Owner,
    /// Of its snapshot.
    position: Lsn,
    reads: Mutex<Reads>,
    is_doomed: AtomicBool,
    /// One writer's rows come in runs.
    last_hidden_xid: AtomicU64,
}

/// The keys in one index that a change touches.
#[derive(Default)]
pub struct ChangedKeys {
    keys: SortKeys,
    inserters: Vec<WriteId>,
}

impl ChangedKeys {
    /// For a key that a row did not have before.
    pub fn add_new(&mut self, key: &[u8]) {
        self.add_ended(key, WriteId::FROZEN);
    }

    /// For a version that was deleted or replaced. A reader that could not see it is in conflict with its inserter
    /// already, and so comes before all later writers of the row.
    pub fn add_ended(&mut self, key: &[u8], inserter: WriteId) {
        self.keys.push(key);
        self.inserters.push(inserter);
    }

    fn concerning(&self, reader: &Participant, statuses: &Statuses) -> impl Iterator<Item = &[u8]> {
        let could_see =
            |id: &WriteId| matches!(statuses.get(id.xid()), Status::Committed { at, .. } if at <= reader.position);
        self.keys.iter().zip(&self.inserters).filter(move |(_, inserter)| could_see(inserter)).map(|(key, _)| key)
    }
}

impl Participant {
    fn new(id: u64, owner: Owner, position: Lsn) -> Self {
        Self { id, owner, position, reads: Mutex::default(), is_doomed: false.into(), last_hidden_xid: 0.into() }
    }

    fn is_doomed(&self) -> bool {
        self.is_doomed.load(Relaxed)
    }

    fn doom(&self) {
        self.is_doomed.store(true, Relaxed);
    }

    fn check(&self, during: &str) -> Result<()> {
        if self.is_doomed() { Err(failure(during)) } else { Ok(()) }
    }

    /// The callback may wait, so the reads are not kept locked.
    fn has_read(
        &self,
        table: Oid,
        statuses: &Statuses,
        changed: &mut dyn FnMut(u32) -> Result<Option<Arc<ChangedKeys>>>,
    ) -> Result<bool> {
        let indexes: SmallVec<[u32; 2]> = match self.reads.lock().tables.get(&table.0) {
            None => return Ok(false),
            Some(TableReads::Whole) => return Ok(true),
            Some(TableReads::ByIndex(indexes)) => indexes.iter().map(|(index, _)| *index).collect(),
        };
        for (place, index) in indexes.into_iter().enumerate() {
            let Some(keys) = changed(index)? else { return Ok(true) };
            match &self.reads.lock().tables[&table.0] {
                TableReads::ByIndex(indexes)
                    if !keys.concerning(self, statuses).any(|key| indexes[place].1.contains(key)) => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }
}

#[cold]
fn failure(during: &str) -> Error {
    error!(SERIALIZATION_FAILURE, "could not serialize access due to read/write dependencies among transactions")
        .detail(format!("Reason code: Canceled on identification as a pivot, during {during}."))
        .hint("The transaction might succeed if retried.")
}

impl Transaction {
    fn conflicts(&self) -> &Conflicts {
        &self.shared.statuses.conflicts
    }

    /// Makes the transaction serializable, and gives the snapshot that it must use throughout.
    ///
    /// One that is `read_only` and `deferrable` waits for a snapshot with which it cannot fail. If that wait is
    /// interrupted, it gets an ordinary one.
    pub fn serializable_snapshot(self: &Arc<Self>, read_only: bool, deferrable: bool) -> Snapshot {
        if read_only
            && deferrable
            && let Ok(snapshot) = self.safe_snapshot()
        {
            return snapshot;
        }
        let state = self.state.lock();
        let mut graph = self.conflicts().graph.lock();
        if read_only && graph.possible_writers().next().is_none() {
            return self.snapshot();
        }
        self.join(&mut graph, self.snapshot(), &state.xids, read_only, None)
    }

    /// The same commits as another transaction's snapshot. Fails if that transaction has ended.
    pub fn serializable_snapshot_like(self: &Arc<Self>, source: &Snapshot, read_only: bool) -> Option<Snapshot> {
        let state = self.state.lock();
        let mut graph = self.conflicts().graph.lock();
        // A source that takes no part has a snapshot that is safe for any reader.
        let Some(source_id) = source.transaction().participant.get().map(|participant| participant.id) else {
            return Some(self.snapshot_like(source));
        };
        let began = graph.is_active(source_id).then(|| graph.nodes[&source_id].began)?;
        Some(self.join(&mut graph, self.snapshot_like(source), &state.xids, read_only, Some(began)))
    }

    fn join(
        &self,
        graph: &mut Graph,
        snapshot: Snapshot,
        xids: &[u64],
        read_only: bool,
        began: Option<u64>,
    ) -> Snapshot {
        let participant =
            self.participant.get_or_init(|| graph.begin(self.owner, snapshot.position(), read_only, began));
        xids.iter().for_each(|&xid| graph.add_xid(participant.id, xid));
        snapshot.watched()
    }

    fn safe_snapshot(self: &Arc<Self>) -> Result<Snapshot> {
        let Conflicts { graph, ended } = self.conflicts();
        loop {
            let mut locked = graph.lock();
            let snapshot = self.snapshot();
            let id = locked.begin(self.owner, snapshot.position(), true, None).id;
            let writers = locked.possible_writers().collect();
            locked.nodes.entry(id).and_modify(|node| node.awaited = writers);
            drop(locked);
            let is_safe = loop {
                let (change, graph) = (ended.notified(), graph.lock());
                let node = &graph.nodes[&id];
                let is_unsafe = node.awaited.iter().any(|&writer| graph.endangers(writer, node));
                if is_unsafe || !node.awaited.iter().any(|&writer| graph.is_active(writer)) {
                    break Ok(!is_unsafe);
                }
                drop(graph);
                if let Err(error) = runtime::wait_interruptible(change) {
                    break Err(error);
                }
            };
            graph.lock().end(id, false);
            if is_safe? {
                return Ok(snapshot);
            }
        }
    }

    /// The connections whose transactions keep that one from getting a safe snapshot.
    pub fn safe_snapshot_blockers(&self, connection: u32) -> Vec<u32> {
        let graph = self.conflicts().graph.lock();
        let waiters = graph.nodes.values().filter(|node| node.participant.owner == Owner::from(connection));
        let awaited = waiters.flat_map(|node| &node.awaited).filter(|&&writer| graph.is_active(writer));
        awaited.filter_map(|writer| graph.nodes[writer].participant.owner.try_into().ok()).collect()
    }

    /// Each table that a serializable transaction which still matters has read, with that transaction's connection.
    pub fn serializable_reads(&self) -> Vec<(Option<u32>, Oid)> {
        let mut all = Vec::new();
        for Participant { owner, reads, .. } in self.conflicts().graph.lock().nodes.values().map(|it| &*it.participant)
        {
            all.extend(reads.lock().tables.keys().map(|&table| (u32::try_from(*owner).ok(), Oid(table))));
        }
        all
    }

    #[inline]
    pub fn is_serializable(&self) -> bool {
        self.participant.get().is_some()
    }

    /// Fails if the transaction can no longer commit.
    #[inline]
    pub fn check_serializable(&self) -> Result<()> {
        self.participant.get().map_or(Ok(()), |participant| participant.check("read"))
    }

    /// Call after changing rows of the table, and their index entries. `changed` gives `None` for an index that has gone.
    pub fn note_write(&self, table: Oid, changed: &mut dyn FnMut(Oid) -> Result<Option<ChangedKeys>>) -> Result<()> {
        let Some(writer) = self.participant.get() else { return Ok(()) };
        let mut graph = self.conflicts().graph.lock();
        graph.nodes.entry(writer.id).and_modify(|node| node.has_written = true);
        let others = graph.concurrent_with(writer.id).map(|node| &node.participant);
        let readers: SmallVec<[_; 8]> =
            others.filter(|it| it.reads.lock().tables.contains_key(&table.0)).cloned().collect();
        drop(graph);
        let mut known = SmallVec::<[(u32, Option<Arc<ChangedKeys>>); 2]>::new();
        let mut changed = |index| {
            if let Some((_, keys)) = known.iter().find(|(known, _)| *known == index) {
                return Ok(keys.clone());
            }
            let keys = changed(Oid(index))?.map(Arc::new);
            known.push((index, keys.clone()));
            Ok(keys)
        };
        for reader in readers {
            if reader.has_read(table, &self.shared.statuses, &mut changed)? && !reader.is_doomed() {
                self.conflicts().graph.lock().add_conflict(reader.id, writer.id);
            }
        }
        writer.check("write")
    }

    pub(super) fn note_xid(&self, xid: u64) {
        if let Some(participant) = self.participant.get() {
            self.conflicts().graph.lock().add_xid(participant.id, xid);
        }
    }

    #[inline]
    pub(super) fn prepare_serializable(&self) -> Result<()> {
        match self.participant.get() {
            Some(participant) if !self.conflicts().graph.lock().prepare(participant.id) => {
                Err(failure("commit attempt"))
            }
            _ => Ok(()),
        }
    }

    /// After a commit has become visible, or a rollback.
    #[inline]
    pub(super) fn end_serializable(&self, committed: bool) {
        if let Some(participant) = self.participant.get() {
            if !committed {
                participant.doom();
            }
            self.conflicts().graph.lock().end(participant.id, committed);
            self.conflicts().ended.notify_waiters();
        }
    }
}

impl Snapshot {
    fn participant(&self) -> Option<&Participant> {
        self.transaction().participant.get().map(|participant| &**participant)
    }

    /// Call before reading a table other than through ranges of a B-tree.
    #[inline]
    pub fn note_table_read(&self, table: Oid) {
        if self.is_watched() {
            self.participant().inspect(|reader| reader.reads.lock().add_table(table.0));
        }
    }

    /// Call before reading a range of a B-tree.
    #[inline]
    pub fn note_range_read(&self, table: Oid, index: Oid, low: Bound<&[u8]>, high: Bound<&[u8]>) {
        if self.is_watched() {
            self.participant().inspect(|reader| reader.reads.lock().add_range(table.0, index.0, low, high));
        }
    }

    #[cold]
    pub(super) fn note_hidden_write(&self, xid: u64, is_committed: bool) {
        if let Some(reader) = self.participant().filter(|reader| reader.last_hidden_xid.swap(xid, Relaxed) != xid) {
            self.transaction().conflicts().graph.lock().note_hidden_write(reader.id, xid, is_committed);
        }
    }
}
