//! BRIN: bounds on the keys of each range of table pages, kept as the entries of a B-tree.
//!
//! A key's first two bytes are its group (which column, and whether it is NULL), and the next sixteen its position.
//! Bounds only ever grow, and by adding an entry: nothing is changed in place, so writers need no lock, and a race adds at
//! worst an entry too many. Each new entry is half as wide again as the one before, so a range has few of them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use types::order::SortKeys;
use types::{Error, Result};

use crate::btree::BTree;
use crate::index::{
    Direction, IndexAm, IndexBatch, IndexBuild, IndexScan, IndexScanOptions, IndexScanStats, Sieve, Swept, UniqueCheck,
};
use crate::{PageNo, Prefetcher, Tid};

const ENTRIES_AT_ONCE: usize = 1024;

/// A scan gives the first TID of each page that may have a key in its ranges, which must all be of one column.
pub struct Brin {
    tree: BTree,
    pages_per_range: PageNo,
}

type Place = ([u8; 2], u128);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Zone {
    group: [u8; 2],
    first_page: PageNo,
    pages: PageNo,
}

#[derive(Clone, Copy)]
struct Bounds {
    low: u128,
    high: u128,
    /// Of some row within them, which tells this entry from a racing writer's.
    tid: Tid,
}

/// Padded with `fill`.
fn place_of(key: &[u8], fill: u8) -> Place {
    let mut bytes = [fill; 18];
    bytes.iter_mut().zip(key).for_each(|(byte, &from)| *byte = from);
    let [column, marker, position @ ..] = bytes;
    ([column, marker], u128::from_be_bytes(position))
}

impl Zone {
    fn prefix(self) -> Vec<u8> {
        [&self.group[..], &self.first_page.to_be_bytes(), &self.pages.to_be_bytes()].concat()
    }

    fn entry(self, bounds: Bounds) -> Vec<u8> {
        [&self.prefix()[..], &bounds.low.to_be_bytes(), &bounds.high.to_be_bytes()].concat()
    }

    fn read(mut entry: &[u8]) -> (Self, u128, u128) {
        fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
            let (first, rest) = bytes.split_first_chunk().expect("an entry has all its fields");
            *bytes = rest;
            *first
        }
        let entry = &mut entry;
        let (group, first_page, pages) =
            (take(entry), u32::from_be_bytes(take(entry)), u32::from_be_bytes(take(entry)));
        (Self { group, first_page, pages }, u128::from_be_bytes(take(entry)), u128::from_be_bytes(take(entry)))
    }
}

struct Zones {
    pages: PageNo,
    bounds: BTreeMap<Zone, Bounds>,
}

impl Zones {
    fn add(&mut self, key: &[u8], tid: Tid) {
        let (group, position) = place_of(key, 0);
        let zone = Zone { group, first_page: tid.page - tid.page % self.pages, pages: self.pages };
        let bounds = self.bounds.entry(zone).or_insert(Bounds { low: position, high: position, tid });
        (bounds.low, bounds.high) = (bounds.low.min(position), bounds.high.max(position));
    }
}

impl Brin {
    pub fn new(tree: BTree, pages_per_range: PageNo) -> Self {
        Self { tree, pages_per_range: pages_per_range.max(1) }
    }

    fn zones(&self) -> Zones {
        Zones { pages: self.pages_per_range, bounds: BTreeMap::new() }
    }

    fn scan_entries(&self, prefetcher: &Arc<Prefetcher>, on_demand: bool) -> Box<dyn IndexScan> {
        self.tree.begin_scan(prefetcher, IndexScanOptions { keys: true, all_visible: None, on_demand })
    }
}

impl IndexAm for Brin {
    fn begin_scan(&self, prefetcher: &Arc<Prefetcher>, options: IndexScanOptions) -> Box<dyn IndexScan> {
        let entries = self.scan_entries(prefetcher, options.on_demand);
        Box::new(Scan { entries, ranges: Vec::new(), pages: 0..0, passing: Vec::new(), batch: IndexBatch::default() })
    }

    fn check_key(&self, _: &[u8], _: &str) -> Result<()> {
        Ok(())
    }

    fn insert(
        &self,
        prefetcher: &Arc<Prefetcher>,
        keys: &SortKeys,
        tids: &[Tid],
        _: Option<&mut dyn UniqueCheck>,
    ) -> Result<Option<usize>> {
        let mut zones = self.zones();
        keys.iter().zip(tids).for_each(|(key, &tid)| zones.add(key, tid));
        let (mut entries, mut added, mut owners) =
            (self.scan_entries(prefetcher, false), SortKeys::default(), Vec::new());
        for (zone, mut new) in zones.bounds {
            entries.rescan(Direction::Forward);
            entries.add_range(Bound::Included(&zone.prefix()), Bound::Included(&zone.prefix()));
            let known = entries.next(usize::MAX)?.keys.iter().map(Zone::read);
            if let Some((_, low, high)) = known.max_by_key(|&(_, low, high)| high - low) {
                if low <= new.low && new.high <= high {
                    continue;
                }
                let slack = (new.high.max(high) - new.low.min(low)) / 2;
                new.low = if new.low < low { new.low.saturating_sub(slack) } else { low };
                new.high = if new.high > high { new.high.saturating_add(slack) } else { high };
            }
            added.push(&zone.entry(new));
            owners.push(new.tid);
        }
        self.tree.insert(prefetcher, &added, &owners, None)
    }

    fn probe(&self, _: &Arc<Prefetcher>, _: &SortKeys, _: &mut dyn UniqueCheck) -> Result<Vec<usize>> {
        Err(Error::internal("a BRIN index cannot be unique"))
    }

    /// The keys may come in any order.
    fn begin_build(&self, _: u8) -> Result<Box<dyn IndexBuild>> {
        Ok(Box::new(Build { zones: self.zones(), tree: self.tree.begin_build(100)? }))
    }

    /// Bounds name no row, so they stay.
    fn sweep(&self, _: &Arc<Prefetcher>, _: &dyn Fn(Tid) -> bool) -> Result<Swept> {
        Ok(Swept::default())
    }
}

struct Build {
    zones: Zones,
    tree: Box<dyn IndexBuild>,
}

impl IndexBuild for Build {
    fn push(&mut self, key: &[u8], tid: Tid) -> Result<bool> {
        self.zones.add(key, tid);
        Ok(false)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        for (zone, &bounds) in &self.zones.bounds {
            self.tree.push(&zone.entry(bounds), bounds.tid)?;
        }
        self.tree.finish()
    }
}

struct Scan {
    entries: Box<dyn IndexScan>,
    /// Inclusive, ascending and disjoint.
    ranges: Vec<(Place, Place)>,
    /// Of the zone that is being returned, and of those that come after it, last first.
    pages: std::ops::Range<PageNo>,
    passing: Vec<Zone>,
    batch: IndexBatch,
}

impl Scan {
    /// False at the end.
    fn read_entries(&mut self) -> Result<bool> {
        let found = self.entries.next(ENTRIES_AT_ONCE)?;
        let meets = |&(zone, low, high): &(Zone, u128, u128)| {
            let next = self.ranges.partition_point(|range| range.1 < (zone.group, low));
            self.ranges.get(next).is_some_and(|range| range.0 <= (zone.group, high))
        };
        self.passing.extend(found.keys.iter().map(Zone::read).filter(meets).map(|(zone, ..)| zone));
        self.passing.dedup();
        self.passing.reverse();
        Ok(!found.tids.is_empty())
    }
}

impl IndexScan for Scan {
    fn rescan(&mut self, _: Direction) {
        self.entries.rescan(Direction::Forward);
        self.ranges.clear();
        self.passing.clear();
        self.pages = 0..0;
    }

    fn add_range(&mut self, low: Bound<&[u8]>, high: Bound<&[u8]>) {
        let (Bound::Included(low) | Bound::Excluded(low)) = low else { unreachable!("a range names its column") };
        if self.ranges.is_empty() {
            self.entries.add_range(Bound::Included(&low[..1]), Bound::Included(&low[..1]));
        }
        let high = match high {
            // Short of a whole group, as the values are of the NULLs.
            Bound::Excluded(&[column, marker @ (1..)]) => ([column, marker - 1], u128::MAX),
            Bound::Excluded(high) => place_of(high, 0),
            Bound::Included(high) => place_of(high, u8::MAX),
            Bound::Unbounded => place_of(&[], u8::MAX),
        };
        self.ranges.push((place_of(low, 0), high));
    }

    // These three only let a scan do less.
    fn sift(&mut self, _: Arc<Sieve>) {}

    fn limit_ranges(&mut self, _: usize) {}

    fn foresee(&mut self) -> Result<()> {
        self.entries.foresee()
    }

    fn next(&mut self, wanted: usize) -> Result<&IndexBatch> {
        self.batch.tids.clear();
        while self.batch.tids.len() < wanted {
            if let Some(page) = self.pages.next() {
                self.batch.tids.push(Tid::new(page, 0));
            } else if let Some(zone) = self.passing.pop() {
                self.pages = zone.first_page..zone.first_page.saturating_add(zone.pages);
            } else if !self.read_entries()? {
                break;
            }
        }
        Ok(&self.batch)
    }

    fn keep_present(&mut self, _: &[u8], _: &mut Vec<u64>) -> Result<()> {
        Err(Error::internal("a BRIN index has no entries for rows"))
    }

    fn batch(&self) -> &IndexBatch {
        &self.batch
    }

    fn reverse(&mut self) {}

    fn stats(&self) -> IndexScanStats {
        self.entries.stats()
    }
}
