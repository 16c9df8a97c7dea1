//! Index nested loops, a batch of left rows at a time.

use std::sync::Arc;
use std::time::Instant;

use expr::{Needs, Predicate, Program};
use planner::plan::{self, Access, Node};
use types::{Batch, Error, Result};

use super::{Matcher, Pairs};
use crate::Context;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::operator::RuntimeFilter;
use crate::profile::Probe;
use crate::scan::{IndexReader, ScanSpec};

struct Lookup {
    reader: IndexReader,
    rest: Arc<Rest>,
}

/// What the right side's scan does to the rows that it reads.
struct Rest {
    filter: Predicate,
    outputs: Vec<Program>,
    probe: Probe,
}

pub(super) fn matcher(builder: &mut Builder<'_>, join: &plan::Join) -> Result<Box<dyn Matcher>> {
    let scan = if let Node::Scan(scan) = &join.right.node { Some((scan, &scan.access)) } else { None };
    let Some((scan, Access::Index(access))) = scan else {
        return Err(Error::internal("an index lookup needs an index scan on its right"));
    };
    builder.build_subplans(&join.right)?;
    let probe = builder.probe(&join.right);
    let (spec, remainder) = ScanSpec::new(scan, &join.right.output, builder.query, &probe)?;
    let filter = Predicate::compile(&remainder.filter, &remainder.layout);
    let rest = Arc::new(Rest { filter, outputs: compile_all(&remainder.outputs, &remainder.layout), probe });
    Ok(Box::new(Lookup { reader: IndexReader::new(spec, access, Some(&join.left.output))?, rest }))
}

impl Matcher for Lookup {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.reader.reset();
        Ok(())
    }

    fn start(&mut self, left: &Batch, cx: &mut Context) -> Result<()> {
        self.rest.probe.record(|node| node.loops += left.len as u64);
        self.reader.start(left, None, cx)
    }

    fn next(&mut self, left: &Batch, _: &[bool], wanted: usize, cx: &mut Context) -> Result<Pairs> {
        let (start, mut owners) = (self.rest.probe.is_on().then(Instant::now), Vec::new());
        let Some(found) = self.reader.next(wanted, &mut owners)? else {
            return Ok(Pairs { complete: left.len, ..Pairs::default() });
        };
        let complete = owners.last().map_or(0, |&row| row as usize);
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
        Ok(Some(Box::new(Self { reader: self.reader.share(cx)?, rest: self.rest.clone() })))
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
