//! From proposed pairs to a join's result.

use std::sync::Arc;

use planner::plan::JoinKind;
use types::{BATCH_ROWS, Batch, Column, NO_ROW, Result, Vector, bail};

use super::{Matcher, Pairs, Source, Spec, StreamJoin};
use crate::Context;
use crate::operator::{BoxedOperator, Operator};

/// Keeps the order of the left rows.
pub(super) struct Pairing {
    pub spec: Arc<Spec>,
    pub matcher: Box<dyn Matcher>,
    left: Batch,
    /// For each left row, whether it has matched. Empty where that does not matter.
    matched: Vec<bool>,
    /// The left rows before this one are dealt with.
    complete: usize,
    left_ended: bool,
}

impl Pairing {
    pub fn new(spec: Arc<Spec>, matcher: Box<dyn Matcher>) -> Self {
        Self { spec, matcher, left: Batch::default(), matched: Vec::new(), complete: 0, left_ended: false }
    }

    pub fn reset(&mut self) {
        (self.left, self.complete, self.left_ended) = (Batch::default(), 0, false);
    }

    pub fn next(&mut self, input: &mut dyn Operator, wanted: usize, cx: &mut Context) -> Result<Option<Batch>> {
        let mut asking = wanted;
        while !self.left_ended {
            runtime::check_interrupt()?;
            if self.complete == self.left.len {
                let Some(batch) = input.next(cx, asking)? else { break };
                self.matcher.start(&batch, cx)?;
                let tracks_left = self.spec.kind.keeps_unmatched_left() || self.spec.needs_one_match();
                self.matched.clear();
                self.matched.resize(if tracks_left { batch.len } else { 0 }, false);
                (self.left, self.complete) = (batch, 0);
            }
            let settled = if self.spec.needs_one_match() { &self.matched[..] } else { &[] };
            let mut pairs = self.matcher.next(&self.left, settled, asking, cx)?;
            self.test(&mut pairs, cx)?;
            let batch = self.conclude(pairs)?;
            if batch.len > 0 {
                return Ok(Some(batch));
            }
            asking = (asking * 2).min(BATCH_ROWS);
        }
        self.left_ended = true;
        let Some((rows, right)) = self.matcher.remaining() else { return Ok(None) };
        let column = |source: &Source| match *source {
            Source::Right(position) => rows.columns[position].gather(&right),
            Source::Left(position) => Vector::all_null(self.spec.left_types[position].physical(), right.len()),
            Source::Mark => unreachable!("a mark join returns no right rows"),
        };
        Ok(Some(Batch::from_vectors(self.spec.output.iter().map(column), right.len())))
    }

    fn test(&self, pairs: &mut Pairs, cx: &mut Context) -> Result<()> {
        if self.spec.conditions.is_empty() || pairs.left.is_empty() {
            return Ok(());
        }
        if let Some(passed) = self.spec.conditions.select(&self.assemble(&self.spec.tested, pairs, false), cx)? {
            self.spec.probe.record(|node| node.rows_filtered += (pairs.left.len() - passed.len()) as u64);
            for rows in [&mut pairs.left, &mut pairs.right] {
                *rows = passed.iter().map(|&pair| rows[pair as usize]).collect();
            }
        }
        Ok(())
    }

    fn conclude(&mut self, mut pairs: Pairs) -> Result<Batch> {
        let kind = self.spec.kind;
        let finished = std::mem::replace(&mut self.complete, pairs.complete)..pairs.complete;
        if kind.tracks_right() {
            self.matcher.mark(&pairs.right);
        }
        if !self.matched.is_empty() {
            for &row in &pairs.left {
                if std::mem::replace(&mut self.matched[row as usize], true) && kind == JoinKind::Single {
                    bail!(CARDINALITY_VIOLATION, "more than one row returned by a subquery used as an expression");
                }
            }
        }
        let rows_where = |wanted: bool| {
            let mut rows = types::positions_of(&self.matched[finished.clone()], wanted);
            rows.iter_mut().for_each(|row| *row += finished.start as u32);
            rows
        };
        let mut padded = false;
        match kind {
            JoinKind::Inner | JoinKind::Right => {}
            JoinKind::RightSemi | JoinKind::RightAnti => return Ok(Batch::default()),
            JoinKind::Semi | JoinKind::Anti => pairs.left = rows_where(kind == JoinKind::Semi),
            JoinKind::Mark(_) => pairs.left = (finished.start as u32..finished.end as u32).collect(),
            JoinKind::Left | JoinKind::Full | JoinKind::Single => {
                let unmatched = rows_where(false);
                padded = !unmatched.is_empty();
                if padded {
                    interleave(&mut pairs, &unmatched);
                }
            }
        }
        Ok(if pairs.left.is_empty() { Batch::default() } else { self.assemble(&self.spec.output, &pairs, padded) })
    }

    fn assemble(&self, sources: &[Source], pairs: &Pairs, padded: bool) -> Batch {
        let len = pairs.left.len();
        let is_whole =
            |rows: &[u32], of: usize| len == of && (0..).zip(rows).fold(true, |all, (at, &row)| all & (at == row));
        let (whole_left, whole_right) = (is_whole(&pairs.left, self.left.len), is_whole(&pairs.right, pairs.rows.len));
        let column = |source: &Source| -> Column {
            Arc::new(match *source {
                Source::Left(position) if whole_left => return self.left.columns[position].clone(),
                Source::Left(position) => self.left.columns[position].gather(&pairs.left),
                Source::Right(position) if pairs.rows.len == 0 => {
                    Vector::all_null(self.spec.right_types[position].physical(), len)
                }
                Source::Right(position) if padded => pairs.rows.columns[position].gather_or_null(&pairs.right),
                Source::Right(position) if whole_right => return pairs.rows.columns[position].clone(),
                Source::Right(position) => pairs.rows.columns[position].gather(&pairs.right),
                Source::Mark => pairs.left.iter().map(|&row| self.matched[row as usize]).collect::<Vec<_>>().into(),
            })
        };
        Batch::new(sources.iter().map(column).collect(), len)
    }

    pub fn split(
        &mut self,
        input: &mut dyn Operator,
        parts: usize,
        cx: &mut Context,
    ) -> Result<Option<Vec<BoxedOperator>>> {
        if self.complete < self.left.len || self.left_ended || !cx.prepare_workers(&self.spec.needs) {
            return Ok(None);
        }
        let Some(matchers) = (0..parts).map(|_| self.matcher.share(cx)).collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(None);
        };
        let Some(inputs) = input.split(cx, parts)? else { return Ok(None) };
        // The parts now owe the right rows, and this join nothing.
        self.matcher.close();
        let part = |(left, matcher)| -> BoxedOperator {
            Box::new(StreamJoin { left, pairing: Self::new(self.spec.clone(), matcher) })
        };
        Ok(Some(inputs.into_iter().zip(matchers).map(part).collect()))
    }
}

/// Adds left rows that have no pair, each in its place.
fn interleave(pairs: &mut Pairs, unmatched: &[u32]) {
    let len = pairs.left.len() + unmatched.len();
    let (mut left, mut right) = (Vec::with_capacity(len), Vec::with_capacity(len));
    let mut taken = 0;
    for &row in unmatched {
        let before = taken + pairs.left[taken..].iter().take_while(|&&paired| paired < row).count();
        left.extend(pairs.left[taken..before].iter().chain([&row]));
        right.extend(pairs.right[taken..before].iter().chain([&NO_ROW]));
        taken = before;
    }
    left.extend(&pairs.left[taken..]);
    right.extend(&pairs.right[taken..]);
    (pairs.left, pairs.right) = (left, right);
}
