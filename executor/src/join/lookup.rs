//! Index nested loops, a batch of left rows at a time.
//!
//! Where one match settles a left row, each row's entries are read in rounds: a few at first, and then more only for
//! the rows that are still unmatched.

use std::sync::Arc;
use std::time::Instant;

use expr::{Needs, Predicate, Program};
use planner::plan::{self, Access, Node};
use types::{Batch, Error, Result};

use super::{Matcher, Pairs, Spec};
use crate::Context;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::operator::RuntimeFilter;
use crate::profile::Probe;
use crate::scan::{Extent, IndexReader, ScanSpec};

const ROUND_GROWTH: usize = 16;

struct Lookup {
    reader: IndexReader,
    rest: Arc<Rest>,
    round: Option<Round>,
}

struct Round {
    entries: usize,
    /// The left rows that take part, if not all.
    rows: Option<Vec<u32>>,
}

/// What the right side's scan does to the rows that it reads.
struct Rest {
    filter: Predicate,
    outputs: Vec<Program>,
    probe: Probe,
    /// The entries to try for each left row in the first round, if there are rounds.
    first_round: Option<usize>,
}

pub(super) fn matcher(builder: &mut Builder<'_>, join: &plan::Join, pairing: &Spec) -> Result<Box<dyn Matcher>> {
    let scan = if let Node::Scan(scan) = &join.right.node { Some((scan, &scan.access)) } else { None };
    let Some((scan, Access::Index(access))) = scan else {
        return Err(Error::internal("an index lookup needs an index scan on its right"));
    };
    builder.build_subplans(&join.right)?;
    let probe = builder.probe(&join.right);
    let (spec, remainder) = ScanSpec::new(scan, &join.right.output, builder.query, &probe)?;
    let filter = Predicate::compile(&remainder.filter, &remainder.layout);
    let may_repeat = !pairing.needs.is_volatile() && !Needs::of(&filter.conditions).is_volatile();
    let is_untested = pairing.needs_one_pair() && filter.is_empty() && scan.pushed.is_empty();
    let first_round = (pairing.needs_one_match() && may_repeat).then_some(if is_untested { 1 } else { ROUND_GROWTH });
    let rest = Rest { filter, outputs: compile_all(&remainder.outputs, &remainder.layout), probe, first_round };
    let reader = IndexReader::new(spec, scan, access, Some(&join.left.output))?;
    Ok(Box::new(Lookup { reader, rest: Arc::new(rest), round: None }))
}

impl Round {
    fn left_row(&self, row: u32) -> u32 {
        self.rows.as_ref().map_or(row, |rows| rows[row as usize])
    }
}

impl Lookup {
    /// False if no row needs one.
    fn start_next_round(&mut self, left: &Batch, settled: &[bool], cx: &mut Context) -> Result<bool> {
        let Some(round) = self.round.take() else { return Ok(false) };
        let cut_short = (0..).zip(self.reader.entries_by_row()).filter(|&(_, &entries)| entries >= round.entries);
        let rows: Vec<u32> =
            cut_short.map(|(row, _)| round.left_row(row)).filter(|&row| !settled[row as usize]).collect();
        if !rows.is_empty() {
            let entries = round.entries.saturating_mul(ROUND_GROWTH);
            self.reader.start(&left.gather(&rows), Extent::EntriesOfEach(entries), cx)?;
            self.round = Some(Round { entries, rows: Some(rows) });
        }
        Ok(self.round.is_some())
    }
}

impl Matcher for Lookup {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.reader.reset();
        Ok(())
    }

    fn start(&mut self, left: &Batch, cx: &mut Context) -> Result<()> {
        self.rest.probe.record(|node| node.loops += left.len as u64);
        self.round = self.rest.first_round.map(|entries| Round { entries, rows: None });
        self.reader.start(left, self.rest.first_round.map_or(Extent::All, Extent::EntriesOfEach), cx)
    }

    fn next(&mut self, left: &Batch, settled: &[bool], wanted: usize, cx: &mut Context) -> Result<Pairs> {
        let (start, mut owners) = (self.rest.probe.is_on().then(Instant::now), Vec::new());
        let Some(found) = self.reader.next(wanted, &mut owners)? else {
            let complete = if self.start_next_round(left, settled, cx)? { 0 } else { left.len };
            return Ok(Pairs { complete, ..Pairs::default() });
        };
        if let Some(round) = &self.round {
            owners.iter_mut().for_each(|row| *row = round.left_row(*row));
        }
        let complete = owners.last().filter(|_| self.round.is_none()).map_or(0, |&row| row as usize);
        let right = self.rest.filter.select(&found, cx)?.unwrap_or_else(|| (0..found.len as u32).collect());
        self.rest.probe.record(|node| {
            node.rows += right.len() as u64;
            node.rows_filtered += (found.len - right.len()) as u64;
            node.total_time += start.map(|start| start.elapsed()).unwrap_or_default();
        });
        let rows = Batch::new(evaluate_all(&self.rest.outputs, &found, cx)?, found.len);
        Ok(Pairs { left: right.iter().map(|&row| owners[row as usize]).collect(), right, rows, complete })
    }

    fn share(&mut self, cx: &mut Context) -> Result<Option<Box<dyn Matcher>>> {
        if !cx.prepare_workers(self.reader.needs()) || !cx.prepare_workers(&Needs::of(&self.rest.filter.conditions)) {
            return Ok(None);
        }
        Ok(Some(Box::new(Self { reader: self.reader.share(cx)?, rest: self.rest.clone(), round: None })))
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if let Some(position) = self.rest.outputs[column].as_input() {
            self.reader.narrow(position, filter);
        }
    }

    fn close(&mut self) {
        self.reader.close();
    }
}
