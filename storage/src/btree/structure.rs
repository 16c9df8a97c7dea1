//! Splitting and merging pages. Each attempt pins its pages, takes the structure lock, and then checks that they are
//! still the right ones.

use std::collections::BTreeSet;

use types::{Error, Result};

use super::entries::{self, Entries, copy_of};
use super::node::{Header, Node, OwnedPoint, Point};
use super::record::Record;
use super::walk::Walker;
use super::{BTree, ROOT};
use crate::{Change, PAGE_HEADER, PAGE_SIZE, PageNo, PinnedPage, SpareFrame, WriteGuard, WriteId, log_pages};

/// A page this empty is worth merging with a neighbour.
pub const SPARSE_BYTES: usize = PAGE_SIZE / 4;
/// A merged page keeps some room, so that it does not split again at once.
const MERGED_BYTES: usize = PAGE_SIZE * 3 / 4;

pub fn ensure_root(tree: &BTree) -> Result<()> {
    if !tree.has_root() {
        let spare = tree.relation.spare_frame()?;
        let _structure = tree.shared.structure.lock();
        if !tree.has_root() {
            tree.relation.extend_with(spare)?;
        }
    }
    Ok(())
}

/// What a split needs in hand before it latches.
enum NewPage {
    Reused(PinnedPage),
    Appended(SpareFrame),
}

impl NewPage {
    fn reserve(tree: &BTree) -> Result<Self> {
        tree.relation.prepare_change()?;
        let free = tree.shared.structure.lock().first().copied();
        match free {
            Some(number) => tree.relation.pin(number).map(Self::Reused),
            None => tree.relation.spare_frame().map(Self::Appended),
        }
    }

    /// False if another split has taken the page.
    fn is_available(&self, free: &BTreeSet<PageNo>) -> bool {
        !matches!(self, Self::Reused(page) if !free.contains(&page.number()))
    }

    fn take(self, tree: &BTree) -> Result<PinnedPage> {
        match self {
            Self::Reused(page) => Ok(page),
            Self::Appended(spare) => tree.relation.extend_with(spare),
        }
    }
}

fn is_page_for(guard: &WriteGuard, gap: Point<'_>, level: u8) -> bool {
    let node = Node::new(guard);
    !node.is_free(guard.number()) && node.level() == level && node.covers(gap)
}

/// Makes progress towards room for `entry` at this level. The caller tries to add it again, and may have to call again.
pub fn split(walker: &mut Walker, entry: Point<'_>, level: u8) -> Result<()> {
    let tree = walker.tree.clone();
    let gap = entry.after();
    let new_page = NewPage::reserve(&tree)?;
    let Some(page) = walker.pin_at(gap, level)? else { return Ok(()) };
    if page.number() == ROOT {
        return grow(&tree, page, new_page, entry, level);
    }
    let Some(parent) = walker.pin_at(gap, level + 1)?.filter(|parent| parent.number() != page.number()) else {
        return Ok(());
    };

    let mut free = tree.shared.structure.lock();
    let mut left = page.write();
    if !is_page_for(&left, gap, level) || !new_page.is_available(&free) || has_room(&left, entry) {
        return Ok(());
    }
    let mut parent = parent.write();
    if !is_page_for(&parent, gap, level + 1) {
        return Ok(());
    }
    let old = copy_of(&left);
    let node = Node::new(&old);
    let entries = Entries::of(&node);
    let cut = choose_cut(&node, &entries, entry)?;
    let separator = entries.separator(cut, level);
    if !has_room(&parent, separator) {
        let separator = OwnedPoint::from(separator);
        drop((left, parent, free, new_page));
        return split(walker, separator.get(), level + 1);
    }

    let mut right = new_page.take(&tree)?.write();
    free.remove(&right.number());
    let [(left_header, left_range), (right_header, right_range)] = halves(&node, &entries, cut, right.number());
    entries.write(&left_header, left_range, &mut left);
    entries.write(&right_header, right_range, &mut right);
    entries::add(&mut parent, separator, right.number(), 0).expect("the parent has room");
    let record = Record::child_added(separator, right.number());
    log_pages(
        WriteId::NONE,
        &mut [(&mut left, Change::Image), (&mut right, Change::Image), (&mut parent, record.change())],
    );
    Ok(())
}

fn has_room(page: &WriteGuard, entry: Point<'_>) -> bool {
    entries::add(&mut copy_of(page), entry, 0, 0).is_some()
}

/// Moves the root's entries to a new page, its only child.
fn grow(tree: &BTree, root: PinnedPage, new_page: NewPage, entry: Point<'_>, level: u8) -> Result<()> {
    let mut free = tree.shared.structure.lock();
    let mut root = root.write();
    if Node::new(&root).level() != level || !new_page.is_available(&free) || has_room(&root, entry) {
        return Ok(());
    }
    let mut child = new_page.take(tree)?.write();
    free.remove(&child.number());
    child[PAGE_HEADER..].copy_from_slice(&root[PAGE_HEADER..]);
    let header = Header { level: level + 1, low: Point::MIN, right: None, first_child: child.number() };
    Entries::default().write(&header, 0..0, &mut root);
    log_pages(WriteId::NONE, &mut [(&mut child, Change::Image), (&mut root, Change::Image)]);
    Ok(())
}

/// The two pages that a cut gives. On an inner page, the entry at the cut moves up to the parent.
fn halves<'a>(
    node: &Node<'a>,
    entries: &'a Entries,
    cut: usize,
    right: PageNo,
) -> [(Header<'a>, std::ops::Range<usize>); 2] {
    let header = node.header();
    let separator = entries.separator(cut, header.level);
    [
        (Header { right: Some((separator, right)), ..header }, 0..cut),
        (
            Header { low: separator, first_child: entries.child(cut), ..header },
            cut + usize::from(header.level > 0)..entries.len(),
        ),
    ]
}

/// The first entry of the right half.
fn choose_cut(node: &Node<'_>, entries: &Entries, pending: Point<'_>) -> Result<usize> {
    let (count, level) = (entries.len(), node.level());
    let prefix = entries.prefix(0..count).len();
    let mut rest = (0..count).map(|index| entries.entry_bytes(index, level, prefix)).sum::<usize>() / 2;
    let middle = (0..count).position(|index| {
        rest = rest.saturating_sub(entries.entry_bytes(index, level, prefix));
        rest == 0
    });
    let middle = middle.unwrap_or(0).clamp(1, count - 1);

    // Where keys, or the TIDs of one key, only ever ascend, the left page stays full but for room for stragglers.
    let position = node.ordinal(node.seek(pending));
    let ascends = (node.right().is_none() && position >= count - count / 16)
        || (position == count && entries.point(0).key == pending.key);
    let ideal = if ascends { position.min(count - 1 - count / 64).max(1) } else { middle };
    // A cut between two keys gives a shorter separator, and keeps the versions of a unique key on one leaf.
    let reach = if ascends { count / 16 } else { count / 4 };
    let nearby = (0..=reach).flat_map(|distance| [ideal.saturating_sub(distance), ideal + distance]);
    let between_keys = nearby.into_iter().find(|&cut| (1..count).contains(&cut) && entries.starts_key(cut));

    // Long fences can make a half too large.
    between_keys
        .into_iter()
        .chain([ideal, middle])
        .chain(1..count)
        .find(|&cut| halves(node, entries, cut, ROOT).into_iter().all(|(header, range)| entries.fits(&header, range)))
        .ok_or_else(|| Error::internal("an index page cannot be split"))
}

/// Merges the page of this level that covers the gap with a sibling under the same parent, if they fit on one page.
pub fn merge(walker: &mut Walker, gap: Point<'_>, level: u8) -> Result<()> {
    let tree = walker.tree.clone();
    let Some(parent) = walker.pin_at(gap, level + 1)? else { return Ok(()) };
    let guard = parent.clone().read();
    let node = Node::new(&guard);
    if node.is_free(guard.number()) || node.level() != level + 1 {
        return Ok(());
    }
    if node.is_empty() {
        drop((guard, parent));
        return merge(walker, gap, level + 1);
    }
    let between = node.previous(node.seek(gap)).unwrap_or_default();
    let (left, right) = (node.child_before(between), node.child_before(node.next(between)));
    let (ordinal, version) = (node.ordinal(between), guard.lsn());
    drop(guard);
    let (left, right) = (tree.relation.pin(left)?, tree.relation.pin(right)?);
    tree.relation.prepare_change()?;

    let mut free = tree.shared.structure.lock();
    let mut parent = parent.write();
    if parent.lsn() != version {
        return Ok(());
    }
    let (mut left, mut right) = (left.write(), right.write());
    let old = copy_of(&left);
    let (left_node, right_node) = (Node::new(&old), Node::new(&right));
    let mut entries = Entries::of(&left_node);
    if level > 0 {
        entries.push(right_node.low(), right_node.header().first_child);
    }
    let moved = Entries::of(&right_node);
    entries.extend(&moved, 0..moved.len());
    let header = Header { right: right_node.right(), ..left_node.header() };
    let limit = if left_node.is_empty() || right_node.is_empty() { PAGE_SIZE } else { MERGED_BYTES };
    if entries.page_bytes(&header, 0..entries.len()) > limit {
        return Ok(());
    }
    entries.write(&header, 0..entries.len(), &mut left);
    right[PAGE_HEADER..].fill(0);
    let record = Record::remove(&mut parent, &[ordinal]);
    log_pages(
        WriteId::NONE,
        &mut [(&mut left, Change::Image), (&mut right, Change::Image), (&mut parent, record.change())],
    );
    free.insert(right.number());

    let parent_is_sparse = Node::new(&parent).used_bytes() < SPARSE_BYTES;
    drop((left, right, parent, free));
    if parent_is_sparse { merge(walker, gap, level + 1) } else { Ok(()) }
}
