//! Reading ahead across the rows of a lateral join or a correlated subquery.
//!
//! Those run their inner plan once for each outer row, and leave the whole batch of outer rows in the context. An index
//! scan anywhere in that plan that has had to read from the disk then looks up the coming rows' first entries together,
//! and starts the reads of their pages. It changes no result: the runs that follow just find their pages cached.

use std::sync::Arc;

use expr::ColumnId;
use planner::plan::IndexAccess;
use storage::Tid;
use storage::am::Fetch;
use storage::index::{Direction, IndexAm, IndexScan, IndexScanOptions, IndexScanStats};
use types::order::SortKeys;
use types::{Batch, Column, Result};

use super::ranges::RangeMaker;
use crate::Context;

const FIRST_WINDOW: usize = 8;
const WIDEST_WINDOW: usize = 256;
/// A run that goes further has enough pages of its own to keep the disk busy.
const MOST_ENTRIES_PER_ROW: usize = 256;
const MOST_ENTRIES: usize = 8192;

pub(crate) struct OuterRows {
    layout: Vec<ColumnId>,
    rows: Batch,
    current: usize,
}

impl Context {
    /// `work` runs a plan for each of these rows in turn, and says which with [`Self::at_outer_row`].
    pub fn with_outer_rows<T>(&mut self, layout: Vec<ColumnId>, rows: Batch, work: impl FnOnce(&mut Self) -> T) -> T {
        self.outer_rows.push(OuterRows { layout, rows, current: 0 });
        let result = work(self);
        self.outer_rows.pop();
        result
    }

    pub fn at_outer_row(&mut self, row: usize) {
        self.outer_rows.last_mut().into_iter().for_each(|outer| outer.current = row);
    }
}

#[derive(Default)]
pub(super) struct Scout {
    entries: Option<Box<dyn IndexScan>>,
    /// One column of the outer rows that were last looked at, and how many of those.
    seen: Option<(Column, usize)>,
    window: usize,
    /// The scan's count of reads before the last look.
    reads: u64,
}

/// The scan that a scout works for.
pub(super) struct Patrol<'a> {
    pub access: &'a IndexAccess,
    pub index: &'a dyn IndexAm,
    /// `None` where the table is seldom read.
    pub table: Option<&'a mut dyn Fetch>,
    pub reads: u64,
    /// How many entries a run is likely to use, if it stops early.
    pub entries_per_row: Option<usize>,
}

impl Scout {
    pub fn stats(&self) -> IndexScanStats {
        self.entries.as_ref().map(|entries| entries.stats()).unwrap_or_default()
    }

    /// Call before each run.
    #[inline]
    pub fn look_ahead(&mut self, patrol: Patrol<'_>, cx: &mut Context) -> Result<()> {
        let reads = patrol.reads + self.stats().io.reads_issued;
        if reads == self.reads { Ok(()) } else { self.look_after_miss(patrol, reads, cx) }
    }

    #[cold]
    fn look_after_miss(&mut self, patrol: Patrol<'_>, reads: u64, cx: &mut Context) -> Result<()> {
        let used = || patrol.access.conditions.iter().flat_map(|each| each.condition.columns());
        let Some(outer) = cx.outer_rows.iter().rfind(|outer| used().any(|id| outer.layout.contains(&id))) else {
            self.reads = reads;
            return Ok(());
        };
        let mark = outer.rows.columns[0].clone();
        let seen = self.seen.as_ref().filter(|(column, _)| Arc::ptr_eq(column, &mark)).map_or(0, |&(_, rows)| rows);
        if seen >= outer.rows.len || seen > outer.current + self.window / 2 {
            return Ok(());
        }
        let per_row = patrol.entries_per_row.unwrap_or(usize::MAX).clamp(1, MOST_ENTRIES_PER_ROW);
        self.window = (self.window * 2).clamp(FIRST_WINDOW, WIDEST_WINDOW);
        let coming = seen.max(outer.current)..outer.rows.len.min(outer.current + self.window);
        let (ranges, rows) = (RangeMaker::new(patrol.access, &outer.layout)?, outer.rows.slice(coming.clone()));

        let prefetcher = cx.statement().prefetcher.clone();
        let entries =
            self.entries.get_or_insert_with(|| patrol.index.begin_scan(&prefetcher, IndexScanOptions::default()));
        // Going backward takes the ranges last to first.
        let order: Vec<u32> = (0..rows.len as u32).rev().collect();
        let rows = if patrol.access.backward { rows.gather(&order) } else { rows };
        entries.rescan(if patrol.access.backward { Direction::Backward } else { Direction::Forward });
        entries.limit_ranges(per_row);
        (self.seen, self.reads) = (Some((mark, coming.end)), reads);
        // A value that fails will fail again if its row is ever reached.
        if ranges.make(&rows, &mut SortKeys::default(), cx, &mut |_, range| range.add_to(&mut **entries)).is_err() {
            return runtime::check_interrupt();
        }
        let found = entries.next(MOST_ENTRIES)?;
        if let (Some(&last), MOST_ENTRIES, Some((_, seen))) = (found.ranges.last(), found.tids.len(), &mut self.seen) {
            let passed = last.abs_diff(found.ranges[0]) as usize + 1;
            (*seen, self.window) = (coming.end.min(coming.start + passed), passed);
        }
        let tids: &[Tid] = &found.tids;
        patrol.table.map_or(Ok(()), |table| table.foresee(tids))
    }
}
