//! Removing the entries of dead rows.
//!
//! A sweep visits the leaves in key order, so a concurrent split cannot carry an entry past it. Between sweeps, a scan
//! that meets many dead rows takes their entries off the leaves that it has read, or every reader of a queue's head
//! would pass all the jobs that are done.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use types::Result;

use super::BTree;
use super::look_ahead::Span;
use super::node::{Node, OwnedPoint, Point};
use super::record::Record;
use super::structure::{self, SPARSE_BYTES};
use super::walk::{Start, Walker};
use crate::index::Swept;
use crate::{Access, PageNo, PinnedPage, Prefetcher, Tid, WriteGuard, WriteId};

pub fn sweep(tree: &BTree, prefetcher: &Arc<Prefetcher>, is_dead: &dyn Fn(Tid) -> bool) -> Result<Swept> {
    let mut swept = Swept::default();
    if !tree.has_root() {
        return Ok(swept);
    }
    let mut walker = Walker::new(tree, prefetcher, Access::Sequential);
    let mut is_leaf = vec![false; tree.relation.page_count() as usize];
    let mut next = Some((OwnedPoint::default(), Start::Root));
    while let Some((from, start)) = next {
        runtime::check_interrupt()?;
        tree.relation.prepare_change()?;
        let from = from.get();
        let mut leaf: WriteGuard = walker.leaf(from.after(), start, &Span { low: from, high: Point::MAX })?;
        if let Some(is_leaf) = is_leaf.get_mut(leaf.number() as usize) {
            *is_leaf = true;
        }

        // After a merge, the first part of the leaf has been swept already.
        let node = Node::new(&leaf);
        let first = node.ordinal(node.seek(from));
        next = node.right().map(|(high, sibling)| (high.into(), Start::Page(sibling)));
        swept.removed += remove(&mut leaf, first, |tid| {
            let is_dead = is_dead(tid);
            swept.remaining += u64::from(!is_dead);
            is_dead
        }) as u64;
        if is_sparse(&leaf) {
            drop(leaf);
            structure::merge(&mut walker, from.after(), 0)?;
        }
    }
    tree.shared.sweeps.fetch_add(1, Ordering::SeqCst);
    swept.free_pages = find_free_pages(tree, &is_leaf)?;
    Ok(swept)
}

/// Looks at the entries from the ordinal `first` on, and returns how many it removed.
fn remove(leaf: &mut WriteGuard, first: usize, mut is_dead: impl FnMut(Tid) -> bool) -> usize {
    let node = Node::new(leaf);
    let tids = (0..node.end().slot).flat_map(|slot| {
        let values = node.values(slot);
        (0..values.len).map(move |index| Tid::from_u64(values.tid(index)))
    });
    let dead: Vec<_> =
        tids.enumerate().skip(first).filter_map(|(ordinal, tid)| is_dead(tid).then_some(ordinal)).collect();
    if !dead.is_empty() {
        let record = Record::remove(leaf, &dead);
        leaf.log(WriteId::NONE, record.change());
    }
    dead.len()
}

fn is_sparse(leaf: &WriteGuard) -> bool {
    Node::new(leaf).used_bytes() < SPARSE_BYTES || Node::new(leaf).is_empty()
}

/// The leaves that a scan has read lately.
#[derive(Default)]
pub struct Trail {
    leaves: Vec<PageNo>,
    /// The tree's count of sweeps before the scan read anything.
    sweeps: u64,
}

impl Trail {
    const MOST_LEAVES: usize = 1024;
    /// Searching a leaf pays only if it holds about this many of the dead entries.
    const DEAD_FOR_EACH_LEAF: usize = 8;

    pub fn restart(&mut self, tree: &BTree) {
        self.leaves.clear();
        self.sweeps = tree.shared.sweeps.load(Ordering::SeqCst);
    }

    #[inline]
    pub fn note(&mut self, leaf: PageNo) {
        if self.leaves.last() != Some(&leaf) && self.leaves.len() < Self::MOST_LEAVES {
            self.leaves.push(leaf);
        }
    }

    #[cold]
    pub fn discard(&mut self, scan: &Walker, dead: Vec<Tid>) -> Result<()> {
        let (tree, mut dead) = (&scan.tree, Vec::from_iter(dead.into_iter().map(Tid::to_u64)));
        dead.sort_unstable();
        let leaves = std::mem::take(&mut self.leaves);
        self.leaves.extend(leaves.last());
        let (mut left, mut sparse) = (dead.len(), Vec::new());
        for &number in leaves.iter().take(dead.len() / Self::DEAD_FOR_EACH_LEAF) {
            // Reading goes on when the disk is full.
            if left == 0 || tree.relation.prepare_change().is_err() {
                break;
            }
            let Some(Ok(mut leaf)) = tree.relation.try_pin(number).map(PinnedPage::try_write) else { continue };
            if tree.shared.sweeps.load(Ordering::SeqCst) != self.sweeps {
                break;
            }
            // The page may have been reused, but a dead row's entry can go from any leaf.
            if Node::new(&leaf).is_free(number) || Node::new(&leaf).level() > 0 {
                continue;
            }
            let removed = remove(&mut leaf, 0, |tid| dead.binary_search(&tid.to_u64()).is_ok());
            left = left.saturating_sub(removed);
            if removed > 0 && is_sparse(&leaf) {
                sparse.push(OwnedPoint::from(Node::new(&leaf).low()));
            }
        }
        // Only now, since a merge moves entries off the leaves that were noted.
        let mut walker = Walker::new(tree, scan.stream.prefetcher(), Access::OnDemand);
        sparse.iter().try_for_each(|low| structure::merge(&mut walker, low.get().after(), 0))
    }
}

/// Lists the pages that were freed before a restart, or added just before a crash and never used.
fn find_free_pages(tree: &BTree, is_leaf: &[bool]) -> Result<u64> {
    for number in (0..is_leaf.len() as PageNo).filter(|&number| !is_leaf[number as usize]) {
        if tree.shared.structure.lock().contains(&number) {
            continue;
        }
        runtime::check_interrupt()?;
        let page = tree.relation.pin(number)?;
        let mut free = tree.shared.structure.lock();
        if Node::new(&page.read()).is_free(number) {
            free.insert(number);
        }
    }
    Ok(tree.shared.structure.lock().len() as u64)
}
