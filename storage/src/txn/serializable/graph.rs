//! The serializable transactions that still matter, and which of them read what another then changed.
//!
//! Times come from one counter. A transaction is `prepared` just before its commit can be seen and `committed` just
//! after, and each test uses whichever of the two errs towards finding a conflict.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Participant;
use crate::Lsn;

/// The time of what has not happened.
const NEVER: u64 = u64::MAX;
/// Stands for all the committed transactions that there was no room to keep.
const SUMMARY: u64 = 0;
const MAX_COMMITTED: usize = 8192;
const MAX_COMMITTED_WEIGHT: usize = 1 << 19;

pub(super) struct Node {
    pub participant: Arc<Participant>,
    pub began: u64,
    prepared: u64,
    committed: u64,
    declared_read_only: bool,
    pub has_written: bool,
    xids: SmallVec<[u64; 1]>,
    /// Those that read something before this one changed it.
    readers: SmallVec<[u64; 2]>,
    /// When the first of those that changed something which this one read was prepared.
    first_overwriter: u64,
    /// For a deferrable one, those whose ends it waits for.
    pub awaited: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Graph {
    clock: u64,
    pub nodes: HashMap<u64, Node>,
    active: Vec<u64>,
    /// In the order of their commits, with the weights of their reads.
    committed: VecDeque<(u64, usize)>,
    committed_weight: usize,
    by_xid: HashMap<u64, u64>,
    last_summarized_xid: u64,
}

impl Node {
    fn new(participant: Arc<Participant>, began: u64, declared_read_only: bool) -> Self {
        Self {
            participant,
            began,
            prepared: NEVER,
            committed: NEVER,
            declared_read_only,
            has_written: false,
            xids: SmallVec::new(),
            readers: SmallVec::new(),
            first_overwriter: NEVER,
            awaited: Vec::new(),
        }
    }

    fn is_read_only(&self) -> bool {
        self.declared_read_only || self.committed != NEVER && !self.has_written
    }
}

/// Whether `first` → `pivot` → a transaction prepared at `last` could close a cycle.
fn is_dangerous(first: &Node, pivot: &Node, last: u64) -> bool {
    last < pivot.committed.min(first.committed)
        && (!first.is_read_only() || last <= first.began)
        && !first.participant.is_doomed()
}

impl Graph {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// `began` is given for a snapshot that another transaction took.
    pub fn begin(&mut self, owner: u64, position: Lsn, read_only: bool, began: Option<u64>) -> Arc<Participant> {
        let id = self.tick();
        let participant = Arc::new(Participant::new(id, owner, position));
        self.nodes.insert(id, Node::new(participant.clone(), began.unwrap_or(id), read_only));
        self.active.push(id);
        participant
    }

    pub fn add_xid(&mut self, id: u64, xid: u64) {
        if let Some(node) = self.nodes.get_mut(&id) {
            node.xids.push(xid);
            self.by_xid.insert(xid, id);
        }
    }

    /// Those that are running and may write.
    pub fn possible_writers(&self) -> impl Iterator<Item = u64> {
        self.active.iter().copied().filter(|id| !self.nodes[id].declared_read_only)
    }

    pub fn is_active(&self, id: u64) -> bool {
        self.nodes.get(&id).is_some_and(|node| node.committed == NEVER)
    }

    /// Whether a transaction has committed that could be the pivot between a read-only one and an earlier commit.
    pub fn endangers(&self, writer: u64, read_only: &Node) -> bool {
        let node = self.nodes.get(&writer).or_else(|| self.nodes.get(&SUMMARY));
        node.is_some_and(|node| node.committed != NEVER && node.has_written && node.first_overwriter <= read_only.began)
    }

    /// All others that had not committed when this one began.
    pub fn concurrent_with(&self, id: u64) -> impl Iterator<Item = &Node> {
        let began = self.nodes.get(&id).map_or(NEVER, |node| node.began);
        let committed = self.committed.iter().rev().map(|(id, _)| &self.nodes[id]).chain(self.nodes.get(&SUMMARY));
        let active = self.active.iter().filter(move |&&other| other != id).map(|id| &self.nodes[id]);
        active.chain(committed.take_while(move |node| node.committed > began))
    }

    /// The reader has met a write that its snapshot hides.
    pub fn note_hidden_write(&mut self, reader: u64, xid: u64, is_committed: bool) {
        let summary = || (is_committed && xid <= self.last_summarized_xid).then_some(SUMMARY);
        if let Some(writer) = self.by_xid.get(&xid).copied().or_else(summary) {
            self.add_conflict(reader, writer);
        }
    }

    /// If that makes a cycle possible, it dooms the writer, or the reader if the writer is past stopping.
    pub fn add_conflict(&mut self, reader: u64, writer: u64) {
        // A reader that the caller found a moment ago may have been summarized since.
        let reader = if self.nodes.contains_key(&reader) { reader } else { SUMMARY };
        let (Some(from), Some(to)) = (self.nodes.get(&reader), self.nodes.get(&writer)) else { return };
        if reader == writer || from.participant.is_doomed() || to.participant.is_doomed() {
            return;
        }
        let mut earlier_readers = from.readers.iter().filter_map(|id| self.nodes.get(id));
        if is_dangerous(from, to, to.first_overwriter)
            || earlier_readers.any(|first| is_dangerous(first, from, to.prepared))
        {
            return if to.prepared == NEVER { to } else { from }.participant.doom();
        }
        let (prepared, is_new) = (to.prepared, to.committed == NEVER && !to.readers.contains(&reader));
        self.nodes.entry(reader).and_modify(|node| node.first_overwriter = node.first_overwriter.min(prepared));
        self.nodes.entry(writer).and_modify(|node| node.readers.extend(is_new.then_some(reader)));
    }

    /// Whether the transaction may commit. It is the first to do so of any cycle that it ends, so the pivots fail in
    /// its place, and succeed when they are tried again.
    pub fn prepare(&mut self, id: u64) -> bool {
        let Some(node) = self.nodes.get(&id).filter(|node| !node.participant.is_doomed()) else { return false };
        let (now, readers) = (self.clock + 1, node.readers.clone());
        for pivot in readers.iter().filter_map(|id| self.nodes.get(id)) {
            if pivot.readers.iter().filter_map(|id| self.nodes.get(id)).any(|first| is_dangerous(first, pivot, now)) {
                if pivot.prepared != NEVER {
                    return false;
                }
                pivot.participant.doom();
            }
        }
        self.clock = now;
        self.nodes.entry(id).and_modify(|node| node.prepared = now);
        for reader in readers {
            self.nodes.entry(reader).and_modify(|node| node.first_overwriter = node.first_overwriter.min(now));
        }
        true
    }

    pub fn end(&mut self, id: u64, committed: bool) {
        let now = self.tick();
        self.active.retain(|&other| other != id);
        match self.nodes.get_mut(&id).filter(|_| committed) {
            Some(node) => {
                node.committed = now;
                let weight = node.participant.reads.lock().weight();
                self.committed.push_back((id, weight));
                self.committed_weight += weight;
            }
            None => drop(self.remove(id)),
        }
        self.forget_past();
    }

    fn remove(&mut self, id: u64) -> Option<Node> {
        let node = self.nodes.remove(&id)?;
        for xid in &node.xids {
            self.by_xid.remove(xid);
        }
        Some(node)
    }

    /// A committed transaction matters while one that began before its commit is running.
    fn forget_past(&mut self) {
        let oldest = self.active.iter().map(|id| self.nodes[id].began).min().unwrap_or(NEVER);
        if self.nodes.get(&SUMMARY).is_some_and(|summary| summary.committed < oldest) {
            self.nodes.remove(&SUMMARY);
        }
        while let Some(&(id, weight)) = self.committed.front() {
            let matters = self.nodes[&id].committed > oldest;
            if matters && self.committed.len() <= MAX_COMMITTED && self.committed_weight <= MAX_COMMITTED_WEIGHT {
                break;
            }
            self.committed.pop_front();
            self.committed_weight -= weight;
            if let Some(node) = self.remove(id).filter(|_| matters) {
                self.summarize(id, &node);
            }
        }
    }

    fn summarize(&mut self, id: u64, node: &Node) {
        let new = || Node {
            has_written: true,
            ..Node::new(Arc::new(Participant::new(SUMMARY, NEVER, Lsn(NEVER))), 0, false)
        };
        let summary = self.nodes.entry(SUMMARY).or_insert_with(new);
        summary.committed = node.committed;
        summary.prepared = summary.prepared.min(node.prepared);
        if node.has_written && node.first_overwriter < node.committed {
            summary.first_overwriter = summary.first_overwriter.min(node.first_overwriter);
        }
        let mut reads = summary.participant.reads.lock();
        node.participant.reads.lock().tables.keys().for_each(|&table| reads.add_table(table));
        drop(reads);
        self.last_summarized_xid = node.xids.iter().copied().fold(self.last_summarized_xid, u64::max);
        for active in &self.active {
            let readers = &mut self.nodes.get_mut(active).expect("an active transaction has a node").readers;
            if readers.contains(&id) {
                readers.retain(|reader| ![id, SUMMARY].contains(reader));
                readers.push(SUMMARY);
            }
        }
    }
}
