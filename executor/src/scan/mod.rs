//! Reading tables: in page order or through an index, with conditions pushed into the table AM.

mod bitmap;
mod by_ctid;
mod gathering;
mod index;
mod index_only;
mod keys;
mod matches;
mod matching_rows;
mod nearest;
mod ranges;
mod scout;
mod searcher;
mod sequential;

use std::sync::Arc;

use catalog::Table;
use expr::{ColumnId, Expr};
use planner::plan::{self, Access, Attribute, KeyShape, Query};
use storage::Prefetcher;
use storage::am::{self, ScanColumn, ScanKey, ScanRequest, ScanStats};
use types::{Error, Result, Type};

pub(crate) use self::index::{Extent, IndexReader};
use self::keys::KeyTemplate;
pub(crate) use self::matches::Places;
pub(crate) use self::scout::OuterRows;
pub(crate) use self::searcher::Searcher;
use crate::Context;
use crate::operator::{BoxedOperator, RuntimeFilter};
use crate::profile::Probe;
use crate::transform::Transform;

pub(crate) struct ScanSpec {
    table: Arc<Table>,
    columns: Vec<ScanColumn>,
    keys: Vec<KeyTemplate>,
    probe: Probe,
}

/// What is left to do to the columns that the table AM returns.
pub(crate) struct Remainder {
    pub layout: Vec<ColumnId>,
    pub filter: Vec<Expr>,
    pub outputs: Vec<Expr>,
}

pub(crate) fn build(scan: &plan::Scan, output: &[ColumnId], query: &Query, probe: &Probe) -> Result<BoxedOperator> {
    let (spec, remainder) = ScanSpec::new(scan, output, query, probe)?;
    let source = match &scan.access {
        Access::Sequential => sequential::build(spec, scan, None),
        Access::Sample(sample) => sequential::build(spec, scan, Some(sample)),
        Access::Index(access) => index::build(spec, scan, access)?,
        Access::Nearest(nearest) => nearest::build(spec, &remainder.layout, scan, nearest)?,
        Access::Bitmap(access) => bitmap::build(spec, &remainder.layout, scan, access)?,
    };
    Ok(Transform::over(source, &remainder.layout, &remainder.filter, remainder.outputs, probe))
}

impl ScanSpec {
    pub fn new(scan: &plan::Scan, output: &[ColumnId], query: &Query, probe: &Probe) -> Result<(Self, Remainder)> {
        if scan.family.is_some() {
            return Err(Error::internal("the scan of a family was not expanded"));
        }
        let (mut layout, mut columns) = (Vec::new(), Vec::new());
        for id in output.iter().copied().chain(scan.filter.iter().flat_map(Expr::columns)) {
            let column = match scan.attribute(id) {
                Some(Attribute::User(position)) => ScanColumn::Stored(position),
                Some(Attribute::Ctid) => ScanColumn::Tid,
                Some(Attribute::Xmin) => ScanColumn::Xmin,
                Some(Attribute::Xmax) => ScanColumn::Xmax,
                Some(Attribute::TableOid) | None => continue,
            };
            if !layout.contains(&id) {
                layout.push(id);
                columns.push(column);
            }
        }
        let with_table_oid = |mut expr: Expr| {
            let is_table_oid = |id| scan.attribute(id) == Some(Attribute::TableOid);
            expr.substitute(&|id| is_table_oid(id).then(|| Expr::constant(scan.table.oid, Type::OID)));
            expr
        };
        let filter = scan.filter.iter().cloned().map(with_table_oid).collect();
        let outputs = output.iter().map(|&id| with_table_oid(Expr::column(id, query.type_of(id)))).collect();
        let template = |condition| KeyShape::of(condition, scan).map(KeyTemplate::new);
        let keys = scan.pushed.iter().map(template).collect::<Option<_>>();
        let keys = keys.ok_or_else(|| Error::internal("a pushed-down condition is not a scan key"))?;
        Ok((
            Self { table: scan.table.clone(), columns, keys, probe: probe.clone() },
            Remainder { layout, filter, outputs },
        ))
    }

    fn request<'a>(&'a self, keys: &'a [ScanKey], cx: &'a Context) -> ScanRequest<'a> {
        let statement = cx.statement();
        ScanRequest { snapshot: &statement.snapshot, prefetcher: &statement.prefetcher, columns: &self.columns, keys }
    }

    fn runtime_key(&self, column: usize, filter: &RuntimeFilter) -> Option<ScanKey> {
        let ScanColumn::Stored(position) = self.columns[column] else { return None };
        keys::runtime_key(&self.table, position, filter).filter(|_| self.table.quals_push_down())
    }

    /// A measured plan runs once, so its scans' totals are this run's.
    fn record(&self, stats: impl FnOnce() -> ScanStats) {
        self.probe.record(|node| {
            let stats = stats();
            node.rows_pushed_out += stats.rows_removed;
            node.pages_skipped += stats.pages_skipped;
            node.table_io += stats.io;
        });
    }
}

/// What a kept scan was begun on. While that stays the same, the scan can be used again.
struct Origin {
    table: Arc<dyn am::Table>,
    prefetcher: Arc<Prefetcher>,
}

impl Origin {
    fn of(spec: &ScanSpec, cx: &Context) -> Result<Self> {
        let statement = cx.statement();
        Ok(Self { table: statement.relations.table(&spec.table)?, prefetcher: statement.prefetcher.clone() })
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.table, &other.table) && Arc::ptr_eq(&self.prefetcher, &other.prefetcher)
    }
}
