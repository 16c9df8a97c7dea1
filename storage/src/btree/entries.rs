//! Entries away from a page, from which pages are written anew.

use std::ops::Range;

use super::node::{self, Header, Node, NodeWriter, Placed, Point, common_prefix, key_bytes, value_bytes};
use crate::{PAGE_SIZE, Page, PageNo};

/// In order. Entries with equal keys share one copy of the key.
#[derive(Default)]
pub struct Entries {
    keys: Vec<u8>,
    list: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    key_at: usize,
    key_length: u32,
    child: PageNo,
    tid: u64,
}

impl Entry {
    fn same_key(&self, other: &Self) -> bool {
        self.key_at == other.key_at && self.key_length == other.key_length
    }
}

impl Entries {
    pub fn of(node: &Node<'_>) -> Self {
        let mut entries = Self { keys: Vec::with_capacity(PAGE_SIZE), list: Vec::with_capacity(node.end().slot + 1) };
        for slot in 0..node.end().slot {
            let key_at = entries.keys.len();
            node.append_key(slot, &mut entries.keys);
            let key_length = (entries.keys.len() - key_at) as u32;
            let values = node.values(slot);
            entries.list.extend((0..values.len).map(|index| {
                let child = if node.level() > 0 { values.child(index) } else { 0 };
                Entry { key_at, key_length, child, tid: values.tid(index) }
            }));
        }
        entries
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    #[inline]
    fn key(&self, entry: &Entry) -> &[u8] {
        &self.keys[entry.key_at..][..entry.key_length as usize]
    }

    #[inline]
    pub fn point(&self, index: usize) -> Point<'_> {
        Point { key: self.key(&self.list[index]), tid: self.list[index].tid }
    }

    pub fn child(&self, index: usize) -> PageNo {
        self.list[index].child
    }

    /// Whether this entry's key differs from the one before.
    #[inline]
    pub fn starts_key(&self, index: usize) -> bool {
        index == 0 || !self.list[index].same_key(&self.list[index - 1])
    }

    /// `repeats` says that the key equals the last one.
    #[inline]
    pub fn push_known(&mut self, point: Point<'_>, child: PageNo, repeats: bool) {
        if !repeats {
            self.keys.extend_from_slice(point.key);
        }
        let key_at = if repeats { self.list[self.list.len() - 1].key_at } else { self.keys.len() - point.key.len() };
        self.list.push(Entry { key_at, key_length: point.key.len() as u32, child, tid: point.tid });
    }

    /// Adds entries with the last one's key.
    pub fn repeat_key(&mut self, tids: &[u64]) {
        let last = self.list[self.list.len() - 1];
        self.list.extend(tids.iter().map(|&tid| Entry { tid, ..last }));
    }

    pub fn push(&mut self, point: Point<'_>, child: PageNo) {
        self.push_known(point, child, self.list.last().is_some_and(|last| self.key(last) == point.key));
    }

    pub fn extend(&mut self, source: &Self, range: Range<usize>) {
        range.for_each(|index| self.push(source.point(index), source.child(index)));
    }

    /// Keeps the last entries, from `first` on.
    pub fn keep_from(&mut self, first: usize) {
        let mut rest = Self::default();
        rest.extend(self, first..self.len());
        self.keys.clear();
        self.list.clear();
        self.extend(&rest, 0..rest.len());
    }

    /// `ordinals` ascend.
    pub fn remove(&mut self, ordinals: impl Iterator<Item = usize>) {
        let (mut ordinals, mut index) = (ordinals.peekable(), 0);
        self.list.retain(|_| {
            index += 1;
            ordinals.next_if_eq(&(index - 1)).is_none()
        });
    }

    /// The fence between the entry at `index` and the one before. On a leaf it is as short as can be.
    pub fn separator(&self, index: usize, level: u8) -> Point<'_> {
        let point = self.point(index);
        if level > 0 || !self.starts_key(index) {
            return point;
        }
        Point::before(&point.key[..=common_prefix(self.point(index - 1).key, point.key)])
    }

    pub fn prefix(&self, range: Range<usize>) -> &[u8] {
        if range.is_empty() {
            return &[];
        }
        let first = self.point(range.start).key;
        &first[..common_prefix(first, self.point(range.end - 1).key)]
    }

    /// What the entry at `index` adds to a page whose prefix has this length.
    #[inline]
    pub fn entry_bytes(&self, index: usize, level: u8, prefix: usize) -> usize {
        let key = if self.starts_key(index) { key_bytes(self.list[index].key_length as usize - prefix) } else { 0 };
        key + value_bytes(level)
    }

    /// The size of a page with these entries.
    pub fn page_bytes(&self, header: &Header<'_>, range: Range<usize>) -> usize {
        let prefix = self.prefix(range.clone()).len();
        let keys = self.list[range.clone()].chunk_by(Entry::same_key);
        let keys: usize = keys.map(|same| key_bytes(same[0].key_length as usize - prefix)).sum();
        header.bytes() + prefix + keys + range.len() * value_bytes(header.level)
    }

    pub fn fits(&self, header: &Header<'_>, range: Range<usize>) -> bool {
        self.page_bytes(header, range) <= PAGE_SIZE
    }

    pub fn write(&self, header: &Header<'_>, range: Range<usize>, page: &mut Page) {
        let mut writer = NodeWriter::new(page, header, self.prefix(range.clone()));
        for same in self.list[range].chunk_by(Entry::same_key) {
            writer.push(self.key(&same[0]), same.iter().map(|entry| (entry.tid, entry.child)));
        }
    }
}

/// Fiber stacks are small, so a copy of a page goes on the heap.
pub fn copy_of(page: &Page) -> Box<Page> {
    page.to_vec().into_boxed_slice().try_into().expect("the length is a page's")
}

/// Adds an entry that does not belong before slot `from`, and returns its slot. If there is no room, nothing changes.
#[inline]
pub fn add(page: &mut Page, entry: Point<'_>, child: PageNo, from: usize) -> Option<usize> {
    match node::place(page, entry, child, from) {
        Placed::At(slot) => Some(slot),
        Placed::Full => None,
        Placed::OutsidePrefix => add_at_edge(page, entry, child),
    }
}

#[cold]
fn add_at_edge(page: &mut Page, entry: Point<'_>, child: PageNo) -> Option<usize> {
    let old = copy_of(page);
    let node = Node::new(&old);
    let slot = node.seek(entry).slot;
    let mut entries = Entries::of(&node);
    entries.push_known(entry, child, false);
    if slot == 0 {
        entries.list.rotate_right(1);
    }
    let all = 0..entries.len();
    entries.fits(&node.header(), all.clone()).then(|| {
        entries.write(&node.header(), all, page);
        slot
    })
}

/// Removes the entries at these ascending ordinals.
pub fn remove(page: &mut Page, ordinals: impl Iterator<Item = usize>) {
    let old = copy_of(page);
    let node = Node::new(&old);
    let mut entries = Entries::of(&node);
    entries.remove(ordinals);
    entries.write(&node.header(), 0..entries.len(), page);
}
