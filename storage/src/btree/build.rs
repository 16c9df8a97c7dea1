//! Building a tree bottom-up from sorted entries. Each level's pages are consecutive, and each is logged whole.

use types::{Error, Result};

use super::entries::{Entries, copy_of};
use super::node::{Header, OwnedPoint, Point, common_prefix, value_bytes};
use super::{BTree, ROOT, check_size, structure};
use crate::index::IndexBuild;
use crate::{Change, PAGE_SIZE, Page, PageNo, Tid, WriteId};

pub struct Build {
    tree: BTree,
    level: u8,
    /// The size at which a page is finished.
    target: usize,
    /// The page being filled.
    entries: Entries,
    low: OwnedPoint,
    first_child: PageNo,
    prefix: usize,
    bytes: usize,
    /// For the level above: its first child, and a separator for each of the others.
    first_page: Option<PageNo>,
    separators: Entries,
    image: Box<Page>,
}

impl Build {
    pub fn new(tree: &BTree, fillfactor: u8) -> Result<Self> {
        if tree.has_root() {
            return Err(Error::internal("only an empty index can be built"));
        }
        Ok(Self {
            tree: tree.clone(),
            level: 0,
            target: PAGE_SIZE * usize::from(fillfactor.clamp(10, 100)) / 100,
            entries: Entries::default(),
            low: OwnedPoint::default(),
            first_child: ROOT,
            prefix: 0,
            bytes: 0,
            first_page: None,
            separators: Entries::default(),
            image: copy_of(&[0; PAGE_SIZE]),
        })
    }

    fn header(&self) -> Header<'_> {
        Header { level: self.level, low: self.low.get(), right: None, first_child: self.first_child }
    }

    #[inline]
    fn add(&mut self, entry: Point<'_>, child: PageNo) -> Result<bool> {
        let index = self.entries.len();
        let last = if index > 0 { self.entries.point(index - 1) } else { Point::MIN };
        let shared = common_prefix(last.key, entry.key);
        if index > 0 && (last.key.get(shared), last.tid) >= (entry.key.get(shared), entry.tid) {
            return Err(Error::internal("index entries are out of order"));
        }
        let repeats = index > 0 && shared == entry.key.len();
        self.entries.push_known(entry, child, repeats);
        if index > 0 && shared >= self.prefix {
            self.bytes += self.entries.entry_bytes(index, self.level, self.prefix);
        } else {
            self.measure();
        }
        // Three entries always fit, and a page with fewer could leave its level no smaller than the one below.
        while self.bytes > self.target && self.entries.len() > 2 {
            self.finish_page()?;
        }
        Ok(repeats)
    }

    fn measure(&mut self) {
        let all = 0..self.entries.len();
        self.prefix = self.entries.prefix(all.clone()).len();
        self.bytes = self.entries.page_bytes(&self.header(), all);
    }

    /// Writes as many entries as fit beside a high fence, keeping at least the last.
    fn finish_page(&mut self) -> Result<()> {
        runtime::check_interrupt()?;
        structure::ensure_root(&self.tree)?;
        let sibling = self.tree.relation.page_count() + 1;
        let (level, low, first_child) = (self.level, self.low.get(), self.first_child);
        let header =
            |cut| Header { level, low, right: Some((self.entries.separator(cut, level), sibling)), first_child };
        let cut = (1..self.entries.len()).rev().find(|&cut| self.entries.fits(&header(cut), 0..cut));
        let cut = cut.expect("one entry fits on any page");
        self.entries.write(&header(cut), 0..cut, &mut self.image);
        self.append_image()?;

        self.low.set(self.entries.separator(cut, level));
        self.first_child = self.entries.child(cut);
        self.entries.keep_from(cut + usize::from(level > 0));
        self.measure();
        Ok(())
    }

    fn append_image(&mut self) -> Result<()> {
        let number = self.tree.relation.append(WriteId::NONE, &self.image)?;
        match self.first_page {
            Some(_) => self.separators.push(self.low.get(), number),
            None => self.first_page = Some(number),
        }
        Ok(())
    }
}

impl IndexBuild for Build {
    fn push(&mut self, key: &[u8], tid: Tid) -> Result<bool> {
        check_size(key)?;
        self.add(Point { key, tid: tid.to_u64() }, ROOT)
    }

    fn push_all(&mut self, key: &[u8], mut tids: &[u64]) -> Result<()> {
        check_size(key)?;
        if !tids.is_sorted_by(|a, b| a < b) {
            return Err(Error::internal("index entries are out of order"));
        }
        while let Some(&tid) = tids.split_off_first() {
            self.add(Point { key, tid }, ROOT)?;
            let repeats;
            (repeats, tids) = tids.split_at(tids.len().min(self.target.saturating_sub(self.bytes) / value_bytes(0)));
            self.entries.repeat_key(repeats);
            self.bytes += repeats.len() * value_bytes(0);
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        while let Some(first_page) = self.first_page {
            let header = Header { level: self.level, low: self.low.get(), right: None, first_child: self.first_child };
            self.entries.write(&header, 0..self.entries.len(), &mut self.image);
            self.append_image()?;

            let separators = std::mem::take(&mut self.separators);
            self.level += 1;
            self.target = PAGE_SIZE * 9 / 10;
            (self.entries, self.low, self.first_child, self.first_page) =
                (Entries::default(), Point::MIN.into(), first_page, None);
            (0..separators.len())
                .try_for_each(|index| self.add(separators.point(index), separators.child(index)).map(drop))?;
        }
        if self.level > 0 || self.entries.len() > 0 {
            structure::ensure_root(&self.tree)?;
            self.tree.relation.prepare_change()?;
            let mut root = self.tree.relation.pin(ROOT)?.write();
            self.entries.write(&self.header(), 0..self.entries.len(), &mut root);
            root.log(WriteId::NONE, Change::Image);
        }
        Ok(())
    }
}
