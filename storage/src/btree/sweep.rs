//! Removing the entries of dead rows.
//!
//! Leaves are visited in key order, so a concurrent split cannot carry an entry past the sweep.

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
use crate::{Access, PageNo, Prefetcher, Tid, WriteGuard, WriteId};

pub fn sweep(tree: &BTree, prefetcher: &Arc<Prefetcher>, is_dead: &dyn Fn(Tid) -> bool) -> Result<Swept> {
    let mut swept = Swept::default();
    if !tree.has_root() {
        return Ok(swept);
    }
    let mut walker = Walker::new(tree, prefetcher, Access::Sequential);
    let mut is_leaf = vec![false; tree.relation.page_count() as usize];
    let mut next = Some((OwnedPoint::default(), Start::Root));
    let mut dead = Vec::new();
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
        let tids = (0..node.end().slot).flat_map(|slot| {
            let values = node.values(slot);
            (0..values.len).map(move |index| Tid::from_u64(values.tid(index)))
        });
        dead.clear();
        for (ordinal, tid) in tids.enumerate().skip(first) {
            if is_dead(tid) { dead.push(ordinal) } else { swept.remaining += 1 }
        }
        next = node.right().map(|(high, sibling)| (high.into(), Start::Page(sibling)));
        if !dead.is_empty() {
            let record = Record::remove(&mut leaf, &dead);
            leaf.log(WriteId::NONE, record.change());
            swept.removed += dead.len() as u64;
        }
        if Node::new(&leaf).used_bytes() < SPARSE_BYTES || Node::new(&leaf).is_empty() {
            drop(leaf);
            structure::merge(&mut walker, from.after(), 0)?;
        }
    }
    tree.shared.sweeps.fetch_add(1, Ordering::SeqCst);
    swept.free_pages = find_free_pages(tree, &is_leaf)?;
    Ok(swept)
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
