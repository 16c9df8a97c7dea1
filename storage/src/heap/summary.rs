//! The summary map: a fork that holds one record for each run of heap pages.
//!
//! A record marks the pages whose rows every snapshot sees, and describes the rows of those pages alone. A writer
//! clears a page's mark before it changes the page, under the page's latch, so the log holds the two in that order.
//! Only vacuum sets marks, in the same change that widens the description. A scan reads a record after it has its
//! snapshot, so whatever happens to a marked page later is invisible to it.
//!
//! Latch order: a heap page, then a map page.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use types::Result;

use super::lane::{Lane, with_lane};
use super::mask::{Mask, bits};
use super::page::{Column, Columns, Encoding};
use super::rank::{Ranking, rank_of_prefix};
use crate::am::TableColumn;
use crate::{Change, PAGE_HEADER, PAGE_SIZE, Page, PageNo, PinnedPage, Relation, WriteId};

pub const RUN_PAGES: PageNo = u32::BITS;
/// Later columns have no bounds.
const SUMMARIZED_COLUMNS: usize = 32;
const RUNS_ON_PAGE: u32 = ((PAGE_SIZE - PAGE_HEADER) / size_of::<Summary>()) as u32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Summary {
    /// A bit for each all-visible page.
    pub marked: u32,
    /// A bit for each page that vacuum last left with room for inserts. Only a hint.
    pub roomy: u32,
    columns: u32,
    /// A bit for each column.
    has_null: u32,
    rows: [u16; RUN_PAGES as usize],
    /// The least and the greatest rank in each column.
    ranks: [[i64; 2]; SUMMARIZED_COLUMNS],
}

/// `min` exceeds `max` if there is no value but NULL.
pub struct Bounds {
    pub min: i64,
    pub max: i64,
    pub has_null: bool,
}

const NO_RANKS: [i64; 2] = [i64::MAX, i64::MIN];
const ANY_RANK: [i64; 2] = [i64::MIN, i64::MAX];

impl Summary {
    pub fn empty() -> Self {
        Self { columns: SUMMARIZED_COLUMNS as u32, ranks: [NO_RANKS; _], ..Self::zeroed() }
    }

    pub fn bounds(&self, column: usize) -> Option<Bounds> {
        let [min, max] = *self.ranks[..self.columns as usize].get(column)?;
        Some(Bounds { min, max, has_null: self.has_null >> column & 1 != 0 })
    }

    /// On the marked pages among these.
    pub fn row_count(&self, pages: u32) -> usize {
        bits((pages & self.marked).into()).map(|page| usize::from(self.rows[page])).sum()
    }

    /// Marks a page and covers its rows.
    pub fn add_page(&mut self, page: PageNo, rows: &Mask, columns: Columns<'_>, table: &[TableColumn]) {
        self.marked |= page_bit(page);
        self.rows[(page % RUN_PAGES) as usize] = rows.count() as u16;
        self.columns = self.columns.min(table.len() as u32);
        if rows.is_empty() {
            return;
        }
        for (index, described) in table.iter().enumerate().take(SUMMARIZED_COLUMNS) {
            let column = columns.get(index);
            let mut values = *rows;
            values.retain_flagged(column.nulls, false);
            if column.encoding == Encoding::Null || column.encoding == Encoding::Absent && described.missing.is_null() {
                values.clear();
            }
            self.has_null |= u32::from(values.count() < rows.count()) << index;
            if !values.is_empty() {
                self.ranks[index] = hull(self.ranks[index], ranks(&column, &values, Ranking::of(described.ty)));
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        if self.marked == 0 {
            *self = Self { roomy: self.roomy, ..Self::empty() };
        }
        self.marked |= other.marked;
        self.columns = self.columns.min(other.columns);
        self.has_null |= other.has_null;
        bits(other.marked.into()).for_each(|page| self.rows[page] = other.rows[page]);
        self.ranks.iter_mut().zip(other.ranks).for_each(|(ranks, other)| *ranks = hull(*ranks, other));
    }
}

pub fn page_bit(page: PageNo) -> u32 {
    1 << (page % RUN_PAGES)
}

/// The pages of a run that these bits stand for.
pub fn pages_of(run: u32, pages: u32) -> impl Iterator<Item = PageNo> {
    bits(pages.into()).map(move |page| run * RUN_PAGES + page as PageNo)
}

/// The bits of a run's pages, in a table of `page_count` pages.
pub fn existing_pages(run: u32, page_count: PageNo) -> u32 {
    ((1u64 << page_count.saturating_sub(run * RUN_PAGES).min(RUN_PAGES)) - 1) as u32
}

#[inline]
fn hull([min, max]: [i64; 2], [other_min, other_max]: [i64; 2]) -> [i64; 2] {
    [min.min(other_min), max.max(other_max)]
}

fn ranks(column: &Column<'_>, slots: &Mask, ranking: Option<Ranking>) -> [i64; 2] {
    fn extremes(ranks: impl Iterator<Item = i64>) -> [i64; 2] {
        ranks.fold(NO_RANKS, |ranks, rank| hull(ranks, [rank, rank]))
    }
    let Some(ranking) = ranking.filter(|_| column.external.is_empty()) else { return ANY_RANK };
    let whole = slots.span().filter(|span| span.len() == slots.count());
    match (column.encoding, whole) {
        (Encoding::Fixed(width), Some(span)) if ranking == Ranking::Integer => with_lane!(width, T => {
            let values = || T::each(&column.bytes[span.start * T::WIDTH..span.end * T::WIDTH]);
            [values().fold(T::MAX, T::min).long(), values().fold(T::MIN, T::max).long()]
        }),
        (Encoding::Fixed(width), _) => {
            with_lane!(width, T => extremes(slots.iter().map(|slot| ranking.of_stored(T::read(column.bytes, slot).long()))))
        }
        (Encoding::Plain | Encoding::Lone, _) => {
            extremes(slots.iter().map(|slot| rank_of_prefix(column.text(slot), 0)))
        }
        (Encoding::Dictionary, _) => {
            extremes((0..column.entries).map(|code| rank_of_prefix(&column.bytes[column.entry(code)], 0)))
        }
        (Encoding::Absent | Encoding::Null, _) => ANY_RANK,
    }
}

pub struct SummaryMap(pub Arc<Relation>);

impl SummaryMap {
    pub fn read(&self, run: u32) -> Result<Summary> {
        if run / RUNS_ON_PAGE >= self.0.page_count() {
            return Ok(Summary::zeroed());
        }
        Ok(*record(&self.pin(run)?.read(), run))
    }

    /// The map page of a run that has a record.
    pub fn pin(&self, run: u32) -> Result<PinnedPage> {
        self.0.pin(run / RUNS_ON_PAGE)
    }

    pub fn try_pin(&self, run: u32) -> Option<PinnedPage> {
        self.0.try_pin(run / RUNS_ON_PAGE)
    }

    /// Gives records to the first `runs` runs.
    pub fn cover(&self, runs: u32) -> Result<()> {
        while self.0.page_count() < runs.div_ceil(RUNS_ON_PAGE) {
            self.0.prepare_change()?;
            self.0.extend()?.write().log(WriteId::NONE, Change::Image);
        }
        Ok(())
    }

    /// The caller holds the heap page's write latch.
    pub fn unmark(map_page: PinnedPage, page: PageNo) {
        let (mut guard, run) = (map_page.write(), page / RUN_PAGES);
        let summary = record_mut(&mut guard, run);
        if summary.marked & page_bit(page) != 0 {
            summary.marked &= !page_bit(page);
            let start = record_bytes(run).start;
            guard.log(WriteId::NONE, Change::Bytes(std::slice::from_ref(&(start..start + size_of::<u32>()))));
        }
    }

    /// Forgets the pages from `first` on, in a table of `page_count` pages.
    pub fn forget_from(&self, first: PageNo, page_count: PageNo) -> Result<()> {
        for run in first / RUN_PAGES..page_count.div_ceil(RUN_PAGES) {
            self.0.prepare_change()?;
            let (mut guard, kept) = (self.pin(run)?.write(), existing_pages(run, first));
            let summary = record_mut(&mut guard, run);
            (summary.marked, summary.roomy) = (summary.marked & kept, summary.roomy & kept);
            let start = record_bytes(run).start;
            guard.log(WriteId::NONE, Change::Bytes(std::slice::from_ref(&(start..start + 2 * size_of::<u32>()))));
        }
        Ok(())
    }

    /// Records what vacuum found on the `visited` pages of a run. `unchanged` says which pages no writer has touched
    /// since. It is asked under the map page's latch, so a writer that it misses finds the mark and clears it.
    pub fn publish(&self, run: u32, found: &Summary, visited: u32, unchanged: impl FnOnce() -> u32) -> Result<()> {
        self.0.prepare_change()?;
        let mut guard = self.pin(run)?.write();
        let summary = record_mut(&mut guard, run);
        let (marked, roomy) = (found.marked & unchanged(), summary.roomy & !visited | found.roomy);
        if marked != 0 || roomy != summary.roomy {
            summary.merge(&Summary { marked, ..*found });
            summary.roomy = roomy;
            guard.log(WriteId::NONE, Change::Bytes(&[record_bytes(run)]));
        }
        Ok(())
    }
}

fn record_bytes(run: u32) -> Range<usize> {
    let start = PAGE_HEADER + (run % RUNS_ON_PAGE) as usize * size_of::<Summary>();
    start..start + size_of::<Summary>()
}

fn record(page: &Page, run: u32) -> &Summary {
    bytemuck::from_bytes(&page[record_bytes(run)])
}

fn record_mut(page: &mut Page, run: u32) -> &mut Summary {
    bytemuck::from_bytes_mut(&mut page[record_bytes(run)])
}
