//! Checking a tree's structure, while nobody changes it.

use types::{Result, error};

use super::entries::{Entries, copy_of};
use super::node::{Node, OwnedPoint, Point};
use super::{BTree, ROOT};
use crate::PageNo;

impl BTree {
    /// Fails unless entries are in order, fences agree with parents, and each level's pages are linked in order.
    pub fn verify(&self) -> Result<()> {
        if !self.has_root() {
            return Ok(());
        }
        // Each page of a level, with the low fence that its parent gives it.
        let mut pages: Vec<(PageNo, OwnedPoint)> = vec![(ROOT, Point::MIN.into())];
        let top = Node::new(&self.relation.pin(ROOT)?.read()).level();
        for level in (0..=top).rev() {
            let mut children = Vec::new();
            for (index, (number, low)) in pages.iter().enumerate() {
                runtime::check_interrupt()?;
                let page = copy_of(&self.relation.pin(*number)?.read());
                let (node, right) = (Node::new(&page), pages.get(index + 1).map(|(next, low)| (low.get(), *next)));
                let entries = Entries::of(&node);
                let points = || (0..entries.len()).map(|index| entries.point(index));
                let fault = match () {
                    () if node.is_free(*number) || node.level() != level => Some("is not of its level"),
                    () if node.low() != low.get() || node.right() != right => Some("disagrees with its parent"),
                    () if !points().is_sorted_by(|a, b| a < b) => Some("has entries out of order"),
                    () if points().any(|point| !node.covers(point.after())) => Some("has an entry beyond its fences"),
                    () => None,
                };
                if let Some(fault) = fault {
                    return Err(error!(INDEX_CORRUPTED, "index page {number} {fault}"));
                }
                if level > 0 {
                    children.push((node.header().first_child, low.get().into()));
                    children.extend(points().enumerate().map(|(index, point)| (entries.child(index), point.into())));
                }
            }
            pages = children;
        }
        Ok(())
    }
}
