//! Bitmap scans: the matches of one or several indexes, read from the table in page order.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use expr::{ColumnId, Expr, Needs, Predicate};
use planner::plan::{self, Attribute, Bitmap, BitmapAccess, BitmapNode, KeyShape};
use storage::Tid;
use storage::am::{self, Fetch, FetchMode, ScanColumn, ScanKey, ScanRequest};
use storage::index::{Direction, IndexScanOptions};
use types::order::SortKeys;
use types::{Batch, Result};

use super::ScanSpec;
use super::gathering::{Gathering, Meter};
use super::keys::KeyTemplate;
use super::matches::Places;
use super::ranges::RangeMaker;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::{Budget, Context};

/// Fewer rows are read sooner than another core can be woken.
const MIN_ROWS_TO_SPLIT: usize = 1024;
/// Parts draw rows in pieces this large at most, so that they end together.
const MOST_DRAWN_BY_PART: usize = 512;

struct Spec {
    scan: ScanSpec,
    source: Source,
    /// The conditions that the indexes stand for, as keys where they can be, and the columns for the others.
    recheck_keys: Vec<KeyTemplate>,
    recheck: Predicate,
    recheck_columns: Vec<ScanColumn>,
}

enum Source {
    Ranges(Arc<catalog::Index>, RangeMaker, Meter),
    And(Vec<Source>),
    Or(Vec<Source>),
}

struct BitmapScan {
    spec: Arc<Spec>,
    runtime_keys: Vec<ScanKey>,
    run: Option<Run>,
}

struct Run {
    reader: Reader,
    keys: Vec<ScanKey>,
    is_exact: bool,
    has_given_rows: bool,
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

/// `layout` names the columns of `spec`.
pub(super) fn build(
    spec: ScanSpec,
    layout: &[ColumnId],
    scan: &plan::Scan,
    access: &BitmapAccess,
) -> Result<BoxedOperator> {
    let (mut recheck_keys, mut others) = (Vec::new(), Vec::new());
    for condition in &access.recheck {
        match KeyShape::of(condition, scan) {
            Some(shape) => recheck_keys.push(KeyTemplate::new(shape)),
            None => others.push(condition),
        }
    }
    let (mut layout, mut recheck_columns) = (layout.to_vec(), spec.columns.clone());
    for id in others.iter().copied().flat_map(Expr::columns) {
        if let Some(Attribute::User(position)) = scan.attribute(id).filter(|_| !layout.contains(&id)) {
            layout.push(id);
            recheck_columns.push(ScanColumn::Stored(position));
        }
    }
    let source = Source::new(&access.source, &mut Meter { probe: spec.probe.clone(), number: 0 })?;
    let spec = Spec { scan: spec, source, recheck_keys, recheck: Predicate::compile(others, &layout), recheck_columns };
    Ok(Box::new(BitmapScan { spec: Arc::new(spec), runtime_keys: Vec::new(), run: None }))
}

impl Source {
    fn new(bitmap: &Bitmap, next: &mut Meter) -> Result<Self> {
        runtime::check_stack()?;
        let mut each = |parts: &[Bitmap]| parts.iter().map(|part| Self::new(part, next)).collect::<Result<_>>();
        Ok(match &bitmap.node {
            BitmapNode::And(parts) => Self::And(each(parts)?),
            BitmapNode::Or(parts) => Self::Or(each(parts)?),
            BitmapNode::Index(access) => {
                let meter = next.clone();
                next.number += 1;
                Self::Ranges(access.index.clone(), RangeMaker::new(access, &[])?, meter)
            }
        })
    }

    fn begin(&self, cx: &mut Context) -> Result<Gathering> {
        let mut each = |parts: &[Self]| parts.iter().map(|part| part.begin(cx)).collect::<Result<_>>();
        match self {
            Self::And(parts) => each(parts).map(Gathering::and),
            Self::Or(parts) => each(parts).map(Gathering::or),
            Self::Ranges(index, ranges, meter) => {
                let statement = cx.statement().clone();
                let options = IndexScanOptions { on_demand: !statement.limits.index_prefetch, ..Default::default() };
                let mut scan = statement.relations.index(index)?.begin_scan(&statement.prefetcher, options);
                scan.rescan(Direction::Forward);
                ranges.make(&Batch::unit(), &mut SortKeys::default(), cx, &mut |_, range| {
                    range.note_read(&statement, index);
                    range.add_to(&mut *scan);
                })?;
                Gathering::entries(scan, None, meter.clone())
            }
        }
    }
}

impl Spec {
    fn request<'a>(&'a self, keys: &'a [ScanKey], is_exact: bool, cx: &'a Context) -> ScanRequest<'a> {
        let columns = if is_exact { &self.scan.columns } else { &self.recheck_columns };
        ScanRequest { columns, ..self.scan.request(keys, cx) }
    }

    fn fetch(&self, keys: &[ScanKey], is_exact: bool, cx: &Context) -> Result<Box<dyn Fetch>> {
        let statement = cx.statement();
        let mode = FetchMode { from_index: true, prefetch: statement.limits.index_prefetch };
        statement.relations.table(&self.scan.table)?.begin_fetch(self.request(keys, is_exact, cx), mode)
    }

    fn start(&self, mut keys: Vec<ScanKey>, cx: &mut Context) -> Result<Run> {
        let mut budget = cx.budget();
        let matches = self.source.begin(cx)?.finish(budget.limit() / size_of::<u64>())?;
        let (table, is_exact) = (&self.scan.table, matches.is_exact);
        keys.extend(KeyTemplate::evaluate_all(&self.scan.keys, table, cx)?);
        if !is_exact {
            keys.extend(KeyTemplate::evaluate_all(&self.recheck_keys, table, cx)?);
        }
        let reader = match matches.places {
            Places::Rows(rows) => {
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
        Ok(Run { reader, keys, is_exact, has_given_rows: false })
    }
}

impl Reader {
    fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        match self {
            Self::Pages(scan) => scan.next(wanted),
            Self::Rows { fetch, rows, most_drawn } => fetch.next(wanted, &mut |tids, count| {
                let count = count.min(*most_drawn);
                let rest = rows.rows.get(rows.drawn.fetch_add(count, Relaxed)..).unwrap_or_default();
                tids.extend(rest.iter().take(count).copied().map(Tid::from_u64));
                Ok(())
            }),
        }
    }
}

impl BitmapScan {
    fn run(&mut self, cx: &mut Context) -> Result<&mut Run> {
        if self.run.is_none() {
            self.run = Some(self.spec.start(std::mem::take(&mut self.runtime_keys), cx)?);
        }
        Ok(self.run.as_mut().expect("a started scan"))
    }
}

impl Operator for BitmapScan {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.close();
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let spec = self.spec.clone();
        let run = self.run(cx)?;
        run.has_given_rows = true;
        while let Some(mut batch) = run.reader.next(wanted)? {
            let passed = if run.is_exact { None } else { spec.recheck.select(&batch, cx)? };
            batch.columns.truncate(spec.scan.columns.len());
            let Some(passed) = passed else { return Ok(Some(batch)) };
            spec.scan.probe.record(|node| node.rows_rechecked_out += (batch.len - passed.len()) as u64);
            if !passed.is_empty() {
                return Ok(Some(batch.gather(&passed)));
            }
            runtime::check_interrupt()?;
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.runtime_keys.clear();
        let Some(run) = self.run.take() else { return };
        let (stats, is_lossy) = match &run.reader {
            Reader::Rows { fetch, .. } => (fetch.stats(), false),
            Reader::Pages(scan) => (scan.stats(), true),
        };
        self.spec.scan.record(|| stats);
        self.spec
            .scan
            .probe
            .record(|node| node.heap_pages[usize::from(is_lossy)] += stats.io.hits + stats.io.pages_read);
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        let spec = self.spec.clone();
        let run = self.run(cx)?;
        if !run.is_exact && !cx.prepare_workers(&Needs::of(&spec.recheck.conditions)) {
            return Ok(None);
        }
        let readers: Option<Vec<_>> = match &mut run.reader {
            Reader::Pages(scan) => scan.split(parts).map(|scans| scans.into_iter().map(Reader::Pages).collect()),
            Reader::Rows { rows, .. } if run.has_given_rows || rows.rows.len() < MIN_ROWS_TO_SPLIT => None,
            Reader::Rows { rows, .. } => {
                let reader = |fetch| Reader::Rows { fetch, rows: rows.clone(), most_drawn: MOST_DRAWN_BY_PART };
                Some((0..parts).map(|_| spec.fetch(&run.keys, run.is_exact, cx).map(reader)).collect::<Result<_>>()?)
            }
        };
        let part = |reader| -> BoxedOperator {
            let run = Run { reader, keys: Vec::new(), is_exact: run.is_exact, has_given_rows: true };
            Box::new(Self { spec: spec.clone(), runtime_keys: Vec::new(), run: Some(run) })
        };
        Ok(readers.map(|readers| readers.into_iter().map(part).collect()))
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if self.run.is_none() {
            self.runtime_keys.extend(self.spec.scan.runtime_key(column, filter));
        }
    }
}

/// The parts of a split scan are dropped, never closed.
impl Drop for BitmapScan {
    fn drop(&mut self) {
        self.close();
    }
}
