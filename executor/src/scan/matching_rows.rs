//! Reading a set of matches from the table, in page order.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use expr::{ColumnId, Expr};
use planner::plan::{self, Attribute};
use storage::Tid;
use storage::am::{self, Fetch, FetchMode, ScanColumn, ScanKey, ScanRequest};
use types::{Batch, Result};

use super::ScanSpec;
use super::keys::KeyTemplate;
use super::matches::{Matches, Places};
use crate::{Budget, Context};

/// Fewer rows are read sooner than another core can be woken.
const MIN_ROWS_TO_SPLIT: usize = 1024;
/// Parts draw rows in pieces this large at most, so that they end together.
const MOST_DRAWN_BY_PART: usize = 512;

pub(super) struct RowsSpec {
    pub scan: ScanSpec,
    /// For matches that are not exact: further keys, and the scan's columns followed by further ones.
    recheck_keys: Vec<KeyTemplate>,
    recheck_columns: Vec<ScanColumn>,
}

pub(super) struct MatchingRows {
    spec: Arc<RowsSpec>,
    reader: Reader,
    keys: Vec<ScanKey>,
    pub is_exact: bool,
    has_begun: bool,
}

enum Reader {
    Rows { fetch: Box<dyn Fetch>, rows: Arc<SharedRows>, most_drawn: usize },
    Pages(Box<dyn am::Scan>),
}

struct SharedRows {
    rows: Vec<u64>,
    drawn: AtomicUsize,
    _budget: Budget,
}

impl RowsSpec {
    /// `layout` names the columns of `spec`. Also returns the layout with the further columns that `tests` use.
    pub fn new(
        spec: ScanSpec,
        layout: &[ColumnId],
        scan: &plan::Scan,
        recheck_keys: Vec<KeyTemplate>,
        tests: &[&Expr],
    ) -> (Self, Vec<ColumnId>) {
        let (mut layout, mut recheck_columns) = (layout.to_vec(), spec.columns.clone());
        for id in tests.iter().copied().flat_map(Expr::columns) {
            if let Some(Attribute::User(position)) = scan.attribute(id).filter(|_| !layout.contains(&id)) {
                layout.push(id);
                recheck_columns.push(ScanColumn::Stored(position));
            }
        }
        (Self { scan: spec, recheck_keys, recheck_columns }, layout)
    }

    fn request<'a>(&'a self, keys: &'a [ScanKey], is_exact: bool, cx: &'a Context) -> ScanRequest<'a> {
        let columns = if is_exact { &self.scan.columns } else { &self.recheck_columns };
        ScanRequest { columns, ..self.scan.request(keys, cx) }
    }

    fn fetch(&self, keys: &[ScanKey], is_exact: bool, cx: &Context) -> Result<Box<dyn Fetch>> {
        let statement = cx.statement();
        let mode = FetchMode { from_index: true, prefetch: statement.limits.index_prefetch };
        statement.relations.table(&self.scan.table)?.begin_fetch(self.request(keys, is_exact, cx), mode)
    }

    pub fn read(self: &Arc<Self>, matches: Matches, mut keys: Vec<ScanKey>, cx: &mut Context) -> Result<MatchingRows> {
        let (table, is_exact) = (&self.scan.table, matches.is_exact);
        keys.extend(KeyTemplate::evaluate_all(&self.scan.keys, table, cx)?);
        if !is_exact {
            keys.extend(KeyTemplate::evaluate_all(&self.recheck_keys, table, cx)?);
        }
        let reader = match matches.places {
            Places::Rows(rows) => {
                let mut budget = cx.budget();
                budget.require(size_of_val(&*rows))?;
                let rows = Arc::new(SharedRows { rows, drawn: 0.into(), _budget: budget });
                Reader::Rows { fetch: self.fetch(&keys, is_exact, cx)?, rows, most_drawn: usize::MAX }
            }
            places => {
                let mut scan = cx.statement().relations.table(table)?.begin_scan(self.request(&keys, is_exact, cx))?;
                if let Places::Pages(pages) = places {
                    scan.confine(pages.into());
                }
                Reader::Pages(scan)
            }
        };
        Ok(MatchingRows { spec: self.clone(), reader, keys, is_exact, has_begun: false })
    }
}

impl MatchingRows {
    pub fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        self.has_begun = true;
        match &mut self.reader {
            Reader::Pages(scan) => scan.next(wanted),
            Reader::Rows { fetch, rows, most_drawn } => fetch.next(wanted, &mut |tids, count| {
                let count = count.min(*most_drawn);
                let rest = rows.rows.get(rows.drawn.fetch_add(count, Relaxed)..).unwrap_or_default();
                tids.extend(rest.iter().take(count).copied().map(Tid::from_u64));
                Ok(())
            }),
        }
    }

    /// Hands the remaining rows to `parts` readers, unless there are too few.
    pub fn split(&mut self, parts: usize, cx: &Context) -> Result<Option<Vec<Self>>> {
        let Self { spec, keys, is_exact, .. } = self;
        let readers: Option<Vec<_>> = match &mut self.reader {
            Reader::Pages(scan) => scan.split(parts).map(|scans| scans.into_iter().map(Reader::Pages).collect()),
            Reader::Rows { rows, .. } if self.has_begun || rows.rows.len() < MIN_ROWS_TO_SPLIT => None,
            Reader::Rows { rows, .. } => {
                let reader = |fetch| Reader::Rows { fetch, rows: rows.clone(), most_drawn: MOST_DRAWN_BY_PART };
                Some((0..parts).map(|_| spec.fetch(keys, *is_exact, cx).map(reader)).collect::<Result<_>>()?)
            }
        };
        let part = |reader| Self { spec: spec.clone(), reader, keys: Vec::new(), is_exact: *is_exact, has_begun: true };
        Ok(readers.map(|readers| readers.into_iter().map(part).collect()))
    }
}

impl Drop for MatchingRows {
    fn drop(&mut self) {
        let (stats, is_lossy) = match &self.reader {
            Reader::Rows { fetch, .. } => (fetch.stats(), false),
            Reader::Pages(scan) => (scan.stats(), true),
        };
        let scan = &self.spec.scan;
        scan.record(|| stats);
        scan.probe.record(|node| node.heap_pages[usize::from(is_lossy)] += stats.io.hits + stats.io.pages_read);
    }
}
