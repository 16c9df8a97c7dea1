//! Rows in the order of their distance from something.
//!
//! The index finds the rows within a radius that keeps growing. Of each round's rows, those that are beyond the last
//! radius and within this one are sorted and returned. A last round over the whole table gives whatever is left.

use std::sync::Arc;

use expr::{ColumnId, Program};
use functions::index::{Datum, MakeRing};
use planner::plan::{self, IndexAccess, Nearest};
use types::interval::Interval;
use types::order::float_rank;
use types::{BATCH_ROWS, Batch, Error, Physical, Result, Value};

use super::ScanSpec;
use super::gathering::Meter;
use super::matches::Matches;
use super::matching_rows::RowsSpec;
use super::searcher::Searcher;
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;
use crate::surplus::Surplus;
use crate::{Budget, Context};

/// After every distance, NaN too.
const NULL_RANK: i128 = i128::MAX - 1;

struct NearestScan {
    rows: Arc<RowsSpec>,
    searcher: Searcher,
    position: u8,
    has_class: bool,
    ring: MakeRing,
    operand: Program,
    distance: Program,
    /// The next round, and the rank of the distance up to which rows have been given. `None` after the last.
    next: Option<(u32, i128)>,
    ready: Surplus,
    budget: Budget,
}

pub(super) fn build(
    spec: ScanSpec,
    layout: &[ColumnId],
    scan: &plan::Scan,
    nearest: &Nearest,
) -> Result<BoxedOperator> {
    let Nearest { index, distance } = nearest;
    let operand = &distance.condition.args[usize::from(!distance.commuted)];
    let ring =
        distance.symbol().and_then(|symbol| index.ring(distance.position, symbol, operand.ty, distance.commuted));
    let access = IndexAccess { index: index.clone(), backward: false, index_only: false, conditions: Vec::new() };
    let searcher = Searcher::new(&access, &[], Meter { probe: spec.probe.clone(), number: 0 })?;
    let (rows, layout) = RowsSpec::new(spec, layout, scan, Vec::new(), &[&distance.condition]);
    Ok(Box::new(NearestScan {
        rows: Arc::new(rows),
        searcher,
        position: distance.position as u8,
        has_class: index.search_class(distance.position).is_some(),
        ring: ring.ok_or_else(|| Error::internal("an index cannot measure this distance"))?,
        operand: Program::compile(operand, &[]),
        distance: Program::compile(&distance.condition, &layout),
        next: None,
        ready: Surplus::default(),
        budget: Budget::default(),
    }))
}

fn rank(distance: &Value) -> i128 {
    match *distance {
        Value::F32(distance) => float_rank(distance.into()).into(),
        Value::F64(distance) => float_rank(distance).into(),
        Value::I128(bits) => Interval::from_bits(bits).span(),
        _ => distance.as_i64().map_or(NULL_RANK, i128::from),
    }
}

impl NearestScan {
    fn run_round(&mut self, round: u32, from: i128, cx: &mut Context) -> Result<()> {
        let operand = self.operand.evaluate(&Batch::unit(), cx)?;
        let center = Datum { ty: self.operand.ty(), vector: &operand, row: 0 };
        let ring = if operand.is_null(0) { None } else { (self.ring)(center, round)? };
        let (to, mut matches) = match ring.filter(|(_, search)| !search.is_everything()) {
            Some((radius, search)) => {
                let reader = self.searcher.reader(cx.statement())?;
                let gathering = match self.has_class {
                    true => reader.gather(search, &[self.position])?,
                    false => reader.gather_ordered(&search, self.position)?,
                };
                let is_float = matches!(self.distance.ty().physical(), Physical::F32 | Physical::F64);
                let to = if is_float { rank(&radius.into()) } else { radius as i128 };
                (to.max(from), gathering.finish(cx.budget().limit() / size_of::<u64>())?)
            }
            None => self.searcher.reader(cx.statement()).map(|_| (i128::MAX, Matches::ALL))?,
        };
        self.next = (to < i128::MAX).then_some((round + 1, to));
        if matches.count() == Some(0) {
            return Ok(());
        }
        matches.is_exact = false;
        let (mut reader, mut rows, mut ranks) =
            (self.rows.read(matches, Vec::new(), cx)?, RowBuffer::default(), Vec::new());
        while let Some(mut batch) = reader.next(BATCH_ROWS)? {
            runtime::check_interrupt()?;
            let distances = self.distance.evaluate(&batch, cx)?;
            let each = (0..batch.len as u32).map(|row| (row, rank(&distances.value(row as usize))));
            let (within, more): (Vec<u32>, Vec<i128>) = each.filter(|(_, rank)| (from..to).contains(rank)).unzip();
            batch.columns.truncate(self.rows.scan.columns.len());
            rows.append_rows(&batch, &within);
            ranks.extend(more);
            self.budget.require(2 * rows.memory() + size_of_val(&*ranks))?;
        }
        let mut order: Vec<u32> = (0..ranks.len() as u32).collect();
        order.sort_by_key(|&row| ranks[row as usize]);
        if !order.is_empty() {
            self.ready.put(rows.take().gather(&order));
        }
        Ok(())
    }
}

impl Operator for NearestScan {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.close();
        self.next = Some((0, i128::MIN));
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        while let Some((round, from)) = self.next.filter(|_| self.ready.is_empty()) {
            self.run_round(round, from, cx)?;
        }
        Ok(self.ready.take(BATCH_ROWS))
    }

    fn close(&mut self) {
        (self.next, self.ready, self.budget) = Default::default();
    }
}
