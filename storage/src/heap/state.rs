//! What a heap keeps in memory, shared by all who have it open. It is rebuilt from the summary map after a restart.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};

use parking_lot::Mutex;
use types::Result;

use super::page::HeapPage;
use super::summary::{RUN_PAGES, SummaryMap, existing_pages, page_bit, pages_of};
use crate::{PageNo, Relation};

/// Of the pages that the map has no count for, this many are read to estimate their rows.
const SAMPLED_PAGES: usize = 16;

#[derive(Default)]
pub struct HeapState {
    /// Set and cleared under the heap page's write latch. It includes the pages marked in the map.
    pub all_visible: PageSet,
    /// Pages whose writers have all committed for every snapshot, so the slots' states alone say what is visible. Scans
    /// set it under the read latch. Unlike a mark it allows dead rows, and is never written to disk.
    pub settled: PageSet,
    /// Pages that may have room. An inserter takes one out while it uses it, so two never meet on a page.
    pub roomy: Mutex<BTreeSet<PageNo>>,
    pub activity: Activity,
}

/// Estimates, which take every writer to commit until vacuum learns better.
#[derive(Default)]
pub struct Activity {
    pub live: AtomicI64,
    pub changes: AtomicU64,
    /// Ended versions that only a vacuum can free, since the last one.
    pub dead: AtomicI64,
    pub inserted_since_vacuum: AtomicI64,
    /// `changes` when it was last asked whether a vacuum is due.
    pub changes_when_asked: AtomicU64,
    /// A write id that a vacuum would find unsettled on many pages.
    pub awaited: AtomicU64,
}

impl Activity {
    pub fn count(&self, inserted: usize, updated: usize, deleted: usize) {
        self.changes.fetch_add((inserted + updated + deleted) as u64, Relaxed);
        if inserted != deleted {
            self.live.fetch_add(inserted as i64 - deleted as i64, Relaxed);
            self.inserted_since_vacuum.fetch_add(inserted as i64, Relaxed);
        }
        if updated + deleted > 0 {
            self.dead.fetch_add((updated + deleted) as i64, Relaxed);
        }
    }
}

impl HeapState {
    pub fn load(relation: &Relation, map: &SummaryMap) -> Result<Self> {
        let pages = relation.page_count();
        let mut state = Self::default();
        let (mut live, mut unmarked) = (0, Vec::new());
        for run in 0..pages.div_ceil(RUN_PAGES) {
            let (summary, existing) = (map.read(run)?, existing_pages(run, pages));
            live += summary.row_count(existing);
            pages_of(run, existing & summary.marked).for_each(|page| state.all_visible.insert(page));
            state.roomy.get_mut().extend(pages_of(run, existing & summary.roomy));
            unmarked.extend(pages_of(run, existing & !summary.marked));
        }
        state.roomy.get_mut().extend(pages.checked_sub(1));

        let sampled = unmarked.len().min(SAMPLED_PAGES);
        let (mut sampled_live, mut sampled_dead) = (0, 0);
        for sample in 0..sampled {
            let page = HeapPage(relation.pin(unmarked[(2 * sample + 1) * unmarked.len() / (2 * sampled)])?.read());
            sampled_live += page.row_count() - page.ended_count();
            sampled_dead += page.ended_count();
        }
        let scaled = |rows: usize| (rows * unmarked.len()).checked_div(sampled).unwrap_or(0);
        *state.activity.live.get_mut() = (live + scaled(sampled_live)) as i64;
        *state.activity.dead.get_mut() = scaled(sampled_dead) as i64;
        Ok(state)
    }
}

/// A bit for each page, in words of one run. Segments double in size and never move, so it needs no lock.
#[derive(Default)]
pub struct PageSet {
    segments: [OnceLock<Box<[AtomicU32]>>; 28],
    len: AtomicU32,
}

impl PageSet {
    #[inline]
    fn place(run: u32) -> (usize, usize) {
        let segment = (run + 1).ilog2();
        (segment as usize, (run + 1 - (1 << segment)) as usize)
    }

    #[inline]
    fn word(&self, run: u32) -> Option<&AtomicU32> {
        let (segment, index) = Self::place(run);
        Some(&self.segments[segment].get()?[index])
    }

    #[inline]
    pub fn run(&self, run: u32) -> u32 {
        self.word(run).map_or(0, |word| word.load(Acquire))
    }

    #[inline]
    pub fn contains(&self, page: PageNo) -> bool {
        self.run(page / RUN_PAGES) & page_bit(page) != 0
    }

    pub fn count(&self) -> PageNo {
        self.len.load(Relaxed)
    }

    pub fn insert(&self, page: PageNo) {
        let (segment, index) = Self::place(page / RUN_PAGES);
        let words = self.segments[segment].get_or_init(|| (0..1 << segment).map(|_| AtomicU32::new(0)).collect());
        if words[index].fetch_or(page_bit(page), AcqRel) & page_bit(page) == 0 {
            self.len.fetch_add(1, Relaxed);
        }
    }

    pub fn remove(&self, page: PageNo) {
        let word = self.word(page / RUN_PAGES).filter(|_| self.contains(page));
        if word.is_some_and(|word| word.fetch_and(!page_bit(page), AcqRel) & page_bit(page) != 0) {
            self.len.fetch_sub(1, Relaxed);
        }
    }
}
