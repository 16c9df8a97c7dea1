//! Bitmap scans: the matches of one or several indexes, read from the table in page order.

use std::sync::Arc;

use expr::{ColumnId, Needs, Predicate};
use planner::plan::{self, Bitmap, BitmapAccess, BitmapNode, KeyShape};
use storage::am::ScanKey;
use types::{Batch, Result};

use super::ScanSpec;
use super::gathering::{Gathering, Meter};
use super::keys::KeyTemplate;
use super::matching_rows::{MatchingRows, RowsSpec};
use super::searcher::Searcher;
use crate::Context;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

struct Spec {
    source: Source,
    rows: Arc<RowsSpec>,
    /// The conditions that the indexes stand for, but for those that the table can test.
    recheck: Predicate,
}

enum Source {
    Index(Searcher),
    And(Vec<Source>),
    Or(Vec<Source>),
}

struct BitmapScan {
    spec: Arc<Spec>,
    runtime_keys: Vec<ScanKey>,
    rows: Option<MatchingRows>,
}

/// `layout` names the columns of `spec`.
pub(super) fn build(
    spec: ScanSpec,
    layout: &[ColumnId],
    scan: &plan::Scan,
    access: &BitmapAccess,
) -> Result<BoxedOperator> {
    let (mut keys, mut others) = (Vec::new(), Vec::new());
    for condition in &access.recheck {
        match KeyShape::of(condition, scan) {
            Some(shape) => keys.push(KeyTemplate::new(shape)),
            None => others.push(condition),
        }
    }
    let source = Source::new(&access.source, &mut Meter { probe: spec.probe.clone(), number: 0 })?;
    let (rows, layout) = RowsSpec::new(spec, layout, scan, keys, &others);
    let spec = Spec { source, rows: Arc::new(rows), recheck: Predicate::compile(others, &layout) };
    Ok(Box::new(BitmapScan { spec: Arc::new(spec), runtime_keys: Vec::new(), rows: None }))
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
                Self::Index(Searcher::new(access, &[], meter)?)
            }
        })
    }

    fn begin(&self, cx: &mut Context) -> Result<Gathering> {
        let mut each = |parts: &[Self]| parts.iter().map(|part| part.begin(cx)).collect::<Result<_>>();
        match self {
            Self::And(parts) => each(parts).map(Gathering::and),
            Self::Or(parts) => each(parts).map(Gathering::or),
            Self::Index(searcher) => {
                let statement = cx.statement().clone();
                searcher.begin(&searcher.reader(&statement)?, &Batch::unit(), cx)
            }
        }
    }
}

impl BitmapScan {
    fn rows(&mut self, cx: &mut Context) -> Result<&mut MatchingRows> {
        if self.rows.is_none() {
            let matches = self.spec.source.begin(cx)?.finish(cx.budget().limit() / size_of::<u64>())?;
            self.rows = Some(self.spec.rows.read(matches, std::mem::take(&mut self.runtime_keys), cx)?);
        }
        Ok(self.rows.as_mut().expect("a started scan"))
    }
}

impl Operator for BitmapScan {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.close();
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let (spec, mut asking) = (self.spec.clone(), wanted);
        let rows = self.rows(cx)?;
        while let Some(mut batch) = rows.next(asking)? {
            let passed = if rows.is_exact { None } else { spec.recheck.select(&batch, cx)? };
            batch.columns.truncate(spec.rows.scan.columns.len());
            let Some(passed) = passed else { return Ok(Some(batch)) };
            spec.rows.scan.probe.record(|node| node.rows_rechecked_out += (batch.len - passed.len()) as u64);
            if !passed.is_empty() {
                return Ok(Some(batch.gather(&passed)));
            }
            runtime::check_interrupt()?;
            asking = asking.saturating_mul(2).min(types::BATCH_ROWS);
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.runtime_keys.clear();
        self.rows = None;
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        let spec = self.spec.clone();
        let rows = self.rows(cx)?;
        if !rows.is_exact && !cx.prepare_workers(&Needs::of(&spec.recheck.conditions)) {
            return Ok(None);
        }
        let part = |rows| -> BoxedOperator {
            Box::new(Self { spec: spec.clone(), runtime_keys: Vec::new(), rows: Some(rows) })
        };
        Ok(rows.split(parts, cx)?.map(|parts| parts.into_iter().map(part).collect()))
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if self.rows.is_none() {
            self.runtime_keys.extend(self.spec.rows.scan.runtime_key(column, filter));
        }
    }
}
