//! The sequential scan.
//!
//! It takes the table a run of pages at a time, which is also how parallel scans share it. The run's summary may answer
//! for its marked pages, and the others are queued for the prefetcher. A page is latched only to find its visible rows:
//! the keys run and the columns are copied under the pin alone.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use types::{Batch, Error, Result};

use super::collect::{Collector, SCATTERED_ROWS};
use super::filter::{Filter, Proven, Verdict};
use super::page::{Columns, HeapPage, MAX_SLOTS, Unlatched};
use super::store::Store;
use super::summary::{RUN_PAGES, existing_pages, page_bit, pages_of};
use super::visibility::Visibility;
use crate::am::{Sample, Scan, ScanColumn, ScanKey, ScanRequest, ScanStats};
use crate::{Access, PageNo, PageStream, PinnedPage, Prefetcher, Snapshot, Use};

/// How many pages ahead the processor is told which bytes will be read.
const CACHE_AHEAD: usize = 2;
/// The processor follows a longer stretch of bytes by itself.
const CACHE_AHEAD_BYTES: usize = 2048;
/// How many pages one footprint serves.
const FOOTPRINT_PAGES: usize = 32;
/// Fewer pages than this are read sooner than another core can be woken.
const MIN_PAGES_TO_SPLIT: PageNo = 64;
/// The same for summaries, however few pages they leave to be read.
const MIN_RUNS_TO_SPLIT: usize = 512;
/// Pages or runs between checks for an interrupt.
const STEPS_BETWEEN_CHECKS: usize = 64;

pub struct HeapScan {
    store: Arc<Store>,
    prefetcher: Arc<Prefetcher>,
    /// `None` once released.
    snapshot: Option<Snapshot>,
    filter: Filter,
    collector: Collector,
    sample: Option<Sample>,
    /// For each run, the pages to read, if not all.
    confined: Option<Arc<[u32]>>,
    /// Shared with the scans that this one was split from.
    next_run: Arc<AtomicU32>,
    /// Later pages are newer than the snapshot.
    page_count: PageNo,
    stream: PageStream,
    /// For each page in the stream.
    proven: VecDeque<Proven>,
    /// The bytes that were read of a recent page, which its neighbours will lay out much the same.
    footprint: SmallVec<[Range<usize>; 8]>,
    pages_read: usize,
    /// Since the footprint was noted.
    rows_passed: usize,
    last_batch_rows: usize,
    stats: ScanStats,
}

/// What a scan knows of a run before it reads a page. A set of pages has a bit for each.
#[derive(Default)]
struct Survey {
    unread: u32,
    /// The pages that the summary answers for.
    skipped: u32,
    skipped_rows: usize,
    /// Whether those rows pass, or else fail.
    all_pass: bool,
    /// The pages that `proven` holds for.
    marked: u32,
    proven: Proven,
}

impl HeapScan {
    pub fn begin(store: Arc<Store>, request: ScanRequest<'_>) -> Result<Self> {
        if request.columns.contains(&ScanColumn::Position) {
            return Err(Error::internal("a sequential scan has no positions"));
        }
        let collector = Collector::new(&store, request.columns.iter().copied());
        let mut scan = Self::idle(store, request.prefetcher.clone(), collector);
        scan.rescan(request.snapshot, request.keys)?;
        Ok(scan)
    }

    fn idle(store: Arc<Store>, prefetcher: Arc<Prefetcher>, collector: Collector) -> Self {
        Self {
            stream: PageStream::new(store.relation.clone(), prefetcher.clone(), Access::Sequential),
            store,
            prefetcher,
            snapshot: None,
            filter: Filter::default(),
            collector,
            sample: None,
            confined: None,
            next_run: Arc::default(),
            page_count: 0,
            proven: VecDeque::new(),
            footprint: SmallVec::new(),
            pages_read: 0,
            rows_passed: 0,
            last_batch_rows: 0,
            stats: ScanStats::default(),
        }
    }

    /// Another scan that draws on the same runs.
    fn sibling(&self) -> Self {
        let collector = Collector::new(&self.store, self.collector.sources());
        Self {
            snapshot: self.snapshot.clone(),
            filter: self.filter.clone(),
            sample: self.sample,
            confined: self.confined.clone(),
            next_run: self.next_run.clone(),
            page_count: self.page_count,
            ..Self::idle(self.store.clone(), self.prefetcher.clone(), collector)
        }
    }

    fn fill(&mut self, wanted_rows: usize, visibility: &mut Visibility<'_>) -> Result<()> {
        if self.last_batch_rows > 0 {
            self.collector.reserve(self.last_batch_rows.min(wanted_rows + MAX_SLOTS) * 5 / 4);
        }
        let mut steps = 0;
        while !self.collector.is_full(wanted_rows) {
            steps += 1;
            if steps % STEPS_BETWEEN_CHECKS == 0 {
                self.collector.settle(&self.store);
                runtime::check_interrupt()?;
                if self.collector.is_heavy() {
                    break;
                }
            }
            if (self.stream.len() <= CACHE_AHEAD || self.stream.wanted() > 0) && self.take_run()? {
                continue;
            }
            if self.collector.holds_pin()
                && !self.stream.peek(0).is_some_and(|page| self.store.relation.is_cached(page))
            {
                self.collector.settle(&self.store);
            }
            let Some(pin) = self.stream.next_page()? else { break };
            let proven = self.proven.pop_front().unwrap_or_default();
            self.read_page(pin, proven, visibility)?;
        }
        Ok(())
    }

    /// Takes the next run, and queues the pages that its summary does not answer for. False if none is left.
    fn take_run(&mut self) -> Result<bool> {
        let runs = self.page_count.div_ceil(RUN_PAGES);
        let Ok(run) = self.next_run.try_update(Relaxed, Relaxed, |run| (run < runs).then_some(run + 1)) else {
            return Ok(false);
        };
        let Survey { unread, skipped, skipped_rows, all_pass, marked, proven } = self.survey(run)?;
        if all_pass {
            self.collector.add_count(skipped_rows);
        } else {
            self.stats.rows_removed += skipped_rows as u64;
        }
        self.stats.pages_skipped += u64::from(skipped.count_ones());
        for page in pages_of(run, unread) {
            self.stream.push(page);
            self.proven.push_back(if marked & page_bit(page) != 0 { proven } else { Proven::default() });
        }
        Ok(true)
    }

    fn survey(&mut self, run: u32) -> Result<Survey> {
        let mut pages = existing_pages(run, self.page_count);
        if let Some(confined) = &self.confined {
            pages &= confined.get(run as usize).unwrap_or(&0);
        }
        if let Some(sample) = self.sample {
            pages = pages_of(run, pages).filter(|&page| is_sampled(sample, page)).map(page_bit).sum();
        }
        let mut survey = Survey { unread: pages, ..Survey::default() };
        let only_counts = self.collector.sources().len() == 0;
        if (only_counts || !self.filter.is_empty()) && self.store.state().all_visible.run(run) & pages != 0 {
            self.collector.settle(&self.store);
            let summary = self.store.map.read(run)?;
            let (marked, (verdict, proven)) = (summary.marked & pages, self.filter.judge(&summary));
            (survey.marked, survey.proven, survey.all_pass) = (marked, proven, verdict == Verdict::All);
            if verdict == Verdict::None || survey.all_pass && only_counts {
                (survey.unread, survey.skipped) = (pages & !marked, marked);
                survey.skipped_rows = summary.row_count(marked);
            }
        }
        Ok(survey)
    }

    /// Whether the work that is left outlasts the waking of another core.
    fn is_worth_sharing(&mut self) -> bool {
        let mut runs = self.next_run.load(Relaxed)..self.page_count.div_ceil(RUN_PAGES);
        let mut pages = 0;
        runs.len() >= MIN_RUNS_TO_SPLIT
            || runs.any(|run| {
                // The scan itself will report a summary that cannot be read.
                pages += self.survey(run).map_or(RUN_PAGES, |survey| survey.unread.count_ones());
                pages >= MIN_PAGES_TO_SPLIT
            })
    }

    fn read_page(&mut self, pin: PinnedPage, proven: Proven, visibility: &mut Visibility<'_>) -> Result<()> {
        if let Some(coming) = self.stream.peek(CACHE_AHEAD - 1) {
            self.footprint.iter().for_each(|bytes| self.store.relation.prefetch_bytes(coming, bytes.clone()));
        }
        let (number, guard) = (pin.number(), pin.read());
        let page = HeapPage(&*guard);
        let (mut mask, states) = (visibility.rows(&self.store, number, &page), page.states_extent());
        self.collector.capture(&page, number, &mask);
        let page = Unlatched::new(guard);

        let visible = mask.count();
        if self.collector.holds_pin() && self.store.has_large_values() {
            self.collector.settle(&self.store);
        }
        let passed = self.filter.apply(&self.store, page.columns(), &mut mask, visible, proven)?;
        self.stats.rows_removed += (visible - passed) as u64;
        (self.pages_read, self.rows_passed) = (self.pages_read + 1, self.rows_passed + passed);
        if self.pages_read % FOOTPRINT_PAGES == 2 {
            self.note_footprint(page.columns(), states, proven);
        }
        if passed > 0 {
            self.collector.add_masked(&self.store, page, &mask, passed);
        }
        Ok(())
    }

    fn note_footprint(&mut self, columns: Columns<'_>, states: Range<usize>, proven: Proven) {
        let outputs = self.collector.sources().filter_map(|source| match source {
            ScanColumn::Stored(index) => Some(index),
            _ => None,
        });
        let is_dense = std::mem::take(&mut self.rows_passed) >= SCATTERED_ROWS * self.pages_read.min(FOOTPRINT_PAGES);
        let mut last_column = 0;
        self.footprint.clear();
        let mut note = |index: usize, reads_values: bool| {
            let (column, bytes) = (columns.get(index), columns.get(index).extent());
            last_column = last_column.max(index);
            let end = if reads_values { bytes.end.min(bytes.start + CACHE_AHEAD_BYTES) } else { column.area.start };
            self.footprint.push(bytes.start..end);
        };
        self.filter.for_each_column(proven, &mut note);
        outputs.for_each(|index| note(index, is_dense));
        self.footprint.extend([columns.head(last_column), states]);
        self.footprint.retain(|bytes| bytes.start < bytes.end);
        self.footprint.sort_unstable_by_key(|bytes| bytes.start);
        self.footprint.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
    }
}

fn is_sampled(sample: Sample, page: PageNo) -> bool {
    (xxhash_rust::xxh3::xxh3_64_with_seed(&page.to_le_bytes(), sample.seed) >> 11) as f64 / ((1u64 << 53) as f64)
        < sample.fraction
}

impl Scan for HeapScan {
    fn next(&mut self, wanted_rows: usize) -> Result<Option<Batch>> {
        let Some(snapshot) = self.snapshot.take() else { return Ok(None) };
        let removed_before = self.stats.rows_removed;
        let filled = self.fill(wanted_rows.max(1), &mut Visibility::new(&snapshot));
        self.collector.settle(&self.store);
        self.snapshot = Some(snapshot);
        filled?;
        self.last_batch_rows = self.collector.rows();
        let (usage, removed) = (&self.store.relation.usage, self.stats.rows_removed - removed_before);
        usage.add(Use::Scanned, self.last_batch_rows + removed as usize);
        self.collector.take_batch(&self.store, usize::MAX)
    }

    fn rescan(&mut self, snapshot: &Snapshot, keys: &[ScanKey]) -> Result<()> {
        self.release();
        self.snapshot = Some(snapshot.clone());
        self.filter.reset(keys, &self.store.columns);
        self.store.relation.usage.add(Use::Scans, 1);
        self.page_count = self.store.relation.page_count();
        match Arc::get_mut(&mut self.next_run) {
            Some(next_run) => *next_run.get_mut() = 0,
            None => self.next_run = Arc::default(),
        }
        Ok(())
    }

    fn release(&mut self) {
        (self.snapshot, self.confined) = (None, None);
        self.filter.reset(&[], &[]);
        self.collector.clear();
        self.stream.clear();
        self.proven.clear();
        (self.pages_read, self.rows_passed, self.last_batch_rows) = (0, 0, 0);
    }

    fn add_key(&mut self, key: ScanKey) {
        self.filter.add(&[key], &self.store.columns, false);
    }

    fn set_bound(&mut self, key: ScanKey) {
        self.filter.add(&[key], &self.store.columns, true);
    }

    fn set_sample(&mut self, sample: Sample) {
        self.sample = Some(sample);
    }

    fn confine(&mut self, pages: Arc<[u32]>) {
        self.confined = Some(pages);
    }

    fn split(&mut self, parts: usize) -> Option<Vec<Box<dyn Scan>>> {
        if parts < 2 || self.snapshot.is_none() || !self.is_worth_sharing() {
            return None;
        }
        let mut scans: Vec<_> = (0..parts).map(|_| self.sibling()).collect();
        // The first takes over the work in hand, and the counters stay here.
        self.stats.io += self.stream.take_stats();
        std::mem::swap(&mut self.stream, &mut scans[0].stream);
        std::mem::swap(&mut self.proven, &mut scans[0].proven);
        std::mem::swap(&mut self.collector, &mut scans[0].collector);
        self.release();
        Some(scans.into_iter().map(|scan| Box::new(scan) as _).collect())
    }

    fn stats(&self) -> ScanStats {
        let mut stats = self.stats;
        stats.io += self.stream.stats();
        stats
    }
}
