//! Rows in the order of their distance from something.
//!
//! The index finds the rows within a radius that keeps growing. Of each round's rows, those that are beyond the last
//! radius and within this one are sorted and returned. A last round over the whole table gives whatever is left.

use std::sync::Arc;

use expr::{ColumnId, Program};
use functions::index::{Datum, MakeRing};
use planner::plan::{self, IndexAccess, Nearest};
use types::order::float_rank;
use types::{BATCH_ROWS, Batch, Error, Result, Value};

use super::ScanSpec;
use super::gathering::Meter;
use super::matches::Matches;
use super::matching_rows::RowsSpec;
use super::searcher::Searcher;
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;
use crate::surplus::Surplus;
use crate::{Budget, Context};

/// After NaN.
const NULL_RANK: i128 = i64::MAX as i128 + 1;

struct NearestScan {
    rows: Arc<RowsSpec>,
    searcher: Searcher,
    position: u8,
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
    let ring =
        index.search_class(distance.position).zip(distance.symbol()).and_then(|(class, symbol)| class.ring_for(symbol));
    let access = IndexAccess { index: index.clone(), backward: false, index_only: false, conditions: Vec::new() };
    let searcher = Searcher::new(&access, &[], Meter { probe: spec.probe.clone(), number: 0 })?;
    let (rows, layout) = RowsSpec::new(spec, layout, scan, Vec::new(), &[&distance.condition]);
    Ok(Box::new(NearestScan {
        rows: Arc::new(rows),
        searcher,
        position: distance.position as u8,
        ring: ring.ok_or_else(|| Error::internal("an index cannot measure this distance"))?,
        operand: Program::compile(&distance.condition.args[usize::from(!distance.commuted)], &[]),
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
        _ => NULL_RANK,
    }
}

impl NearestScan {
    fn run_round(&mut self, round: u32, from: i128, cx: &mut Context) -> Result<()> {
        let operand = self.operand.evaluate(&Batch::unit(), cx)?;
        let center = Datum { ty: self.operand.ty(), vector: &operand, row: 0 };
        let ring = if operand.is_null(0) { None } else { (self.ring)(center, round)? };
        let (to, mut matches) = match ring.filter(|(_, search)| !search.is_everything()) {
            Some((radius, search)) => {
                let gathering = self.searcher.reader(cx.statement())?.gather(search, &[self.position])?;
                (rank(&radius.into()).max(from), gathering.finish(cx.budget().limit() / size_of::<u64>())?)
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
