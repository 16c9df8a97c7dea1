//! The prefetcher: turns a stream of wanted pages into merged reads, issued before the pages are needed.
//!
//! A [`PageStream`] costs a queue operation for each page until one is missing. From then on it keeps a *window* of
//! pages read ahead. The window is the smaller of two limits. The connection's doubles whenever a scan really waits,
//! and decays while pages are found cached. The stream's own grows by a page for each page read and used, so a scan
//! that stops early wastes no more than it used.
//!
//! The window is refilled in batches. Each is sorted, so that neighbouring pages share one read in whatever order they
//! are wanted. Pages read ahead are not pinned: an idle cursor holds nothing, and a small pool cannot deadlock.

use std::collections::VecDeque;
use std::ops::{AddAssign, Range};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use runtime::disk::submit_reads;
use tokio::sync::Notify;
use types::Result;

use crate::pool::MAX_RUN;
use crate::{PageNo, PinnedPage, Relation};

const DEFAULT_MAX_READS: usize = 512;
const FIRST_WINDOW: usize = 4;
/// Enough merged reads to fill a fast disk. Single-page reads may go further, up to four times their allowed number.
const MERGED_WINDOW: usize = 512;
/// The reads in a refill. Fewer would cost a system call for too little, and more would let the disk run dry.
const READS_PER_REFILL: usize = 16;
const MAX_LOOKAHEAD: usize = 8192;
/// The window halves after this many cached pages in a row.
const DECAY_AFTER: usize = 1024;

/// What scans did, for EXPLAIN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IoStats {
    pub hits: u64,
    /// Pages that were read and then used.
    pub pages_read: u64,
    /// Pages that were read ahead and never used.
    pub unused: u64,
    pub reads_issued: u64,
    pub pages_issued: u64,
    /// Reads that went out together with an earlier one.
    pub reads_batched: u64,
    /// The sum, over the reads, of how many were in flight once each was issued.
    pub depth_sum: u64,
    pub waits: u64,
    pub wait_time: Duration,
    /// Between one wanted page and the next.
    pub forward_steps: u64,
    pub backward_steps: u64,
    /// Stretches of wanted pages in which each is next to the one before.
    pub runs: u64,
}

impl IoStats {
    pub fn mean_read_pages(&self) -> f64 {
        self.pages_issued as f64 / self.reads_issued.max(1) as f64
    }

    pub fn mean_depth(&self) -> f64 {
        self.depth_sum as f64 / self.reads_issued.max(1) as f64
    }

    pub(crate) fn note_read(&mut self, pages: usize, depth: usize) {
        self.reads_issued += 1;
        self.pages_issued += pages as u64;
        self.depth_sum += depth as u64;
    }
}

impl AddAssign for IoStats {
    fn add_assign(&mut self, other: Self) {
        self.hits += other.hits;
        self.pages_read += other.pages_read;
        self.unused += other.unused;
        self.reads_issued += other.reads_issued;
        self.pages_issued += other.pages_issued;
        self.reads_batched += other.reads_batched;
        self.depth_sum += other.depth_sum;
        self.waits += other.waits;
        self.wait_time += other.wait_time;
        self.forward_steps += other.forward_steps;
        self.backward_steps += other.backward_steps;
        self.runs += other.runs;
    }
}

/// One connection's budget of reads, and what its scans have learned about the disk.
#[derive(Debug)]
pub struct Prefetcher {
    max_reads: AtomicUsize,
    in_flight: AtomicUsize,
    ended: Notify,
    window: AtomicUsize,
}

impl Prefetcher {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            max_reads: DEFAULT_MAX_READS.into(),
            in_flight: 0.into(),
            ended: Notify::new(),
            window: FIRST_WINDOW.into(),
        })
    }

    /// Zero turns reading ahead off.
    pub fn set_max_reads(&self, effective_io_concurrency: usize) {
        self.max_reads.store(effective_io_concurrency, Relaxed);
    }

    pub(crate) fn read_started(&self) {
        self.in_flight.fetch_add(1, Relaxed);
    }

    pub(crate) fn read_ended(&self) {
        self.in_flight.fetch_sub(1, SeqCst);
        self.ended.notify_waiters();
    }

    fn free_reads(&self) -> usize {
        self.max_reads.load(Relaxed).saturating_sub(self.in_flight.load(Relaxed))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Each page once. If the relation is large, its pages give way to each other and not to the rest of the pool.
    Sequential,
    Random,
    /// Never reads ahead.
    OnDemand,
}

#[derive(Clone, Copy)]
struct Wanted {
    page: PageNo,
    /// This entry started the page's read.
    issued: bool,
}

/// An absent page and its place in the queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Miss {
    page: PageNo,
    position: u32,
}

/// A queue of one relation's pages, which come out pinned in the order in which they went in.
pub struct PageStream {
    relation: Arc<Relation>,
    prefetcher: Arc<Prefetcher>,
    access: Access,
    queue: VecDeque<Wanted>,
    /// How many entries at the front have been looked at for reading ahead.
    examined: usize,
    /// How many entries have started a read.
    ahead: usize,
    /// The stream's limit on the window. Zero while everything is cached.
    credit: usize,
    hits_in_a_row: usize,
    /// Pages in each read, and entries for each miss, at the last refill.
    run_length: usize,
    spacing: usize,
    /// Pages that `load` has counted as read, so that pinning them is no hit.
    prepaid: u64,
    misses: Vec<Miss>,
    last_page: Option<PageNo>,
    stats: IoStats,
}

impl PageStream {
    pub fn new(relation: Arc<Relation>, prefetcher: Arc<Prefetcher>, access: Access) -> Self {
        Self {
            relation,
            prefetcher,
            access,
            queue: VecDeque::new(),
            examined: 0,
            ahead: 0,
            credit: 0,
            hits_in_a_row: 0,
            run_length: if access == Access::Sequential { MAX_RUN } else { 1 },
            spacing: 1,
            prepaid: 0,
            misses: Vec::new(),
            last_page: None,
            stats: IoStats::default(),
        }
    }

    pub(crate) fn prefetcher(&self) -> &Arc<Prefetcher> {
        &self.prefetcher
    }

    #[inline]
    pub fn push(&mut self, page: PageNo) {
        self.queue.push_back(Wanted { page, issued: false });
    }

    pub fn push_range(&mut self, pages: Range<PageNo>) {
        self.queue.extend(pages.map(|page| Wanted { page, issued: false }));
    }

    #[inline]
    pub fn peek(&self, ahead: usize) -> Option<PageNo> {
        self.queue.get(ahead).map(|wanted| wanted.page)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// How many more pages the stream would like to know of before the next [`next_page`](Self::next_page).
    #[inline]
    pub fn wanted(&self) -> usize {
        if self.credit == 0 {
            return usize::from(self.is_empty());
        }
        let lookahead = self.examined + self.window().saturating_sub(self.ahead) * self.spacing;
        lookahead.clamp(1, MAX_LOOKAHEAD).saturating_sub(self.len())
    }

    /// Forgets the queue, for a rescan or a change of direction.
    pub fn clear(&mut self) {
        if self.ahead > 0 {
            self.stats.unused += self.ahead as u64;
            self.credit = 0;
        }
        self.queue.clear();
        (self.examined, self.ahead) = (0, 0);
    }

    /// May wait.
    #[inline]
    pub fn next_page(&mut self) -> Result<Option<PinnedPage>> {
        runtime::NoWait::assert_outside();
        let Some(&Wanted { page, .. }) = self.queue.front() else { return Ok(None) };
        self.note_step(page);
        if self.credit == 0
            && let Some(pinned) = self.relation.try_pin_as(page, !self.is_large_scan())
        {
            self.queue.pop_front();
            self.stats.hits += 1;
            return Ok(Some(pinned));
        }
        self.next_page_reading_ahead().map(Some)
    }

    #[inline]
    fn note_step(&mut self, page: PageNo) {
        let last = self.last_page.replace(page);
        self.stats.forward_steps += u64::from(last.is_some_and(|last| last < page));
        self.stats.backward_steps += u64::from(last.is_some_and(|last| last > page));
        self.stats.runs += u64::from(last.is_none_or(|last| last.abs_diff(page) > 1));
    }

    fn next_page_reading_ahead(&mut self) -> Result<PinnedPage> {
        if self.reads_ahead() {
            self.credit = self.credit.max(self.first_window());
            self.refill();
            self.refill_while_waiting();
        }
        let Wanted { page, issued } = self.queue.pop_front().expect("the caller saw an entry");
        self.examined = self.examined.saturating_sub(1);
        self.ahead -= usize::from(issued);
        let (before, large) = (self.stats, self.is_large_scan());
        let pinned = match self.relation.try_pin_as(page, !large) {
            Some(pinned) => {
                *if issued { &mut self.stats.pages_read } else { &mut self.stats.hits } += 1;
                pinned
            }
            None => self.relation.pin_missing(page, !large, issued, &mut self.stats)?,
        };
        if self.stats.waits > before.waits {
            self.widen();
        }
        if self.stats.hits > before.hits {
            self.note_hit();
        } else {
            self.hits_in_a_row = 0;
            self.credit += usize::from(self.credit > 0 && self.credit < self.widest_window());
            if large {
                pinned.reuse_soon();
            }
        }
        Ok(pinned)
    }

    /// Reads end in any order. Each that ends before the one that is needed makes room for another.
    fn refill_while_waiting(&mut self) {
        let Some(&Wanted { page, issued: true }) = self.queue.front() else { return };
        if !self.relation.is_being_read(page) {
            return;
        }
        let (prefetcher, started) = (self.prefetcher.clone(), Instant::now());
        self.widen();
        loop {
            let ended = prefetcher.ended.notified();
            self.refill();
            // With none of our reads in flight, the page's was dropped and is now somebody else's.
            if !self.relation.is_being_read(page) || prefetcher.in_flight.load(SeqCst) == 0 {
                break;
            }
            runtime::wait(ended);
        }
        self.stats.waits += 1;
        self.stats.wait_time += started.elapsed();
    }

    #[inline]
    fn is_large_scan(&self) -> bool {
        self.access == Access::Sequential && self.relation.page_count() as usize > self.relation.pool_pages() / 2
    }

    pub(crate) fn reads_ahead(&self) -> bool {
        self.access != Access::OnDemand && self.prefetcher.max_reads.load(Relaxed) > 0
    }

    fn first_window(&self) -> usize {
        if self.access == Access::Sequential { MAX_RUN } else { FIRST_WINDOW }
    }

    fn widest_window(&self) -> usize {
        let reads = self.prefetcher.max_reads.load(Relaxed);
        (reads * MAX_RUN).min(MERGED_WINDOW).max(4 * reads).min(self.relation.pool_pages() / 8)
    }

    fn window(&self) -> usize {
        self.prefetcher.window.load(Relaxed).max(self.first_window()).min(self.credit).min(self.widest_window())
    }

    fn widen(&self) {
        let window = &self.prefetcher.window;
        window.store((2 * window.load(Relaxed)).min(self.widest_window()).max(FIRST_WINDOW), Relaxed);
    }

    fn note_hit(&mut self) {
        self.hits_in_a_row += 1;
        if self.hits_in_a_row >= DECAY_AFTER && self.ahead == 0 {
            self.hits_in_a_row = 0;
            self.credit /= 2;
            let window = &self.prefetcher.window;
            window.store((window.load(Relaxed) / 2).max(FIRST_WINDOW), Relaxed);
            if self.credit < self.first_window() {
                (self.credit, self.examined) = (0, 0);
            }
        }
    }

    /// Starts reads for the next absent pages, once there is room for a worthwhile batch.
    fn refill(&mut self) {
        let (window, free_reads) = (self.window(), self.prefetcher.free_reads());
        let room = window.saturating_sub(self.ahead).min(free_reads * self.run_length);
        let most = window.min(self.prefetcher.max_reads.load(Relaxed) * self.run_length);
        let batch = (most / 4).clamp(1, READS_PER_REFILL * self.run_length);
        let horizon = self.len().min(MAX_LOOKAHEAD);
        // A few entries at a time would not merge. They can wait while the reads before them last.
        let too_few_known = horizon - self.examined < batch.min(self.examined);
        if room < batch || too_few_known {
            return;
        }
        let mut misses = std::mem::take(&mut self.misses);
        misses.clear();
        let start = self.examined;
        while self.examined < horizon && misses.len() < room {
            let page = self.queue[self.examined].page;
            // Rows near each other in an index often share pages, and such repeats must not use up the room.
            if self.relation.is_absent(page) && !misses.iter().rev().take(8).any(|miss| miss.page == page) {
                misses.push(Miss { page, position: self.examined as u32 });
            }
            self.examined += 1;
        }
        if !misses.is_empty() {
            self.spacing = (self.examined - start).div_ceil(misses.len());
            self.issue(&mut misses, free_reads);
        }
        self.misses = misses;
    }

    fn issue(&mut self, misses: &mut Vec<Miss>, free_reads: usize) {
        misses.sort_unstable();
        misses.dedup_by_key(|miss| miss.page);
        let needed_at = |run: &[Miss]| run.iter().map(|miss| miss.position as usize).min().unwrap_or(usize::MAX);
        let mut runs: Vec<_> = runs_of(misses, |miss| miss.page).collect();
        runs.sort_unstable_by_key(|run| needed_at(run));
        self.run_length = misses.len().div_ceil(runs.len());
        let started = Instant::now();
        let mut blocked = false;
        for (index, run) in runs.into_iter().enumerate() {
            let covered = if index < free_reads { self.start_read(run[0].page, run.len(), index) } else { 0 };
            run[..covered].iter().for_each(|miss| self.queue[miss.position as usize].issued = true);
            self.ahead += covered;
            self.examined = self.examined.min(needed_at(&run[covered..]));
            blocked |= covered > 0 && self.relation.is_cached(run[0].page);
        }
        submit_reads();
        // With synchronous reads the waiting happens here, and a wider window still pays by merging.
        if blocked {
            self.stats.waits += 1;
            self.stats.wait_time += started.elapsed();
            self.widen();
        }
    }

    fn start_read(&mut self, first: PageNo, count: usize, place_in_batch: usize) -> usize {
        let depth = self.prefetcher.in_flight.load(Relaxed) + 1;
        let covered = self.relation.read_ahead(first, count, &self.prefetcher);
        if covered > 0 {
            self.stats.note_read(covered, depth);
            self.stats.reads_batched += u64::from(place_in_batch > 0);
        }
        covered
    }

    /// Starts reading pages that are certain to be needed soon, at full depth. It waits only for room to issue more.
    pub fn load(&mut self, pages: &[PageNo]) -> Result<()> {
        if !self.reads_ahead() {
            return Ok(());
        }
        let absent = pages.iter().copied().filter(|&page| self.relation.is_absent(page));
        let mut absent: Vec<_> = absent.take(self.relation.pool_pages() / 8).collect();
        absent.sort_unstable();
        absent.dedup();
        let mut started = VecDeque::new();
        for (index, run) in runs_of(&absent, |&page| page).enumerate() {
            while self.prefetcher.free_reads() == 0
                && let Some(oldest) = started.pop_front()
            {
                self.relation.await_read(oldest, &mut self.stats);
                runtime::check_interrupt()?;
            }
            let covered = self.start_read(run[0], run.len(), index) as u64;
            self.stats.pages_read += covered;
            self.prepaid += covered;
            started.push_back(run[0]);
            if (index + 1) % READS_PER_REFILL == 0 {
                submit_reads();
            }
        }
        submit_reads();
        Ok(())
    }

    /// Pins a page outside the queue, and counts it with this stream. May wait.
    #[inline]
    pub fn pin(&mut self, page: PageNo) -> Result<PinnedPage> {
        self.note_step(page);
        self.relation.pin_counted(page, &mut self.stats)
    }

    /// Pages that have been read ahead and not taken yet count as unused.
    pub fn stats(&self) -> IoStats {
        let hits = self.stats.hits.saturating_sub(self.prepaid);
        IoStats { hits, unused: self.stats.unused + self.ahead as u64, ..self.stats }
    }

    /// The counts since the last call. Pages count as unused only once [`clear`](Self::clear) has dropped them.
    pub fn take_stats(&mut self) -> IoStats {
        let mut stats = std::mem::take(&mut self.stats);
        let settled = stats.hits.min(self.prepaid);
        stats.hits -= settled;
        self.prepaid -= settled;
        stats
    }
}

/// Splits sorted, distinct pages into the runs that one read can cover.
fn runs_of<T>(sorted: &[T], page: impl Fn(&T) -> PageNo) -> impl Iterator<Item = &[T]> {
    sorted.chunk_by(move |before, next| page(before) + 1 == page(next)).flat_map(|run| run.chunks(MAX_RUN))
}
