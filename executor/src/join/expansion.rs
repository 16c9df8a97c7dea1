//! A lateral join to functions in FROM, which calls them for a batch of left rows without running a plan for each.

use std::sync::Arc;
use std::time::Instant;

use expr::{Needs, Predicate, Program};
use planner::plan::{self, Node};
use types::{Batch, Result};

use super::{Matcher, Pairs};
use crate::Context;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::expand_sets::{Expansion, is_pure};
use crate::profile::Probe;

struct Functions {
    expansion: Expansion,
    rest: Arc<Rest>,
}

/// What is done to the functions' rows.
struct Rest {
    filter: Predicate,
    outputs: Vec<Program>,
    calls: Probe,
    tests: Probe,
}

/// `None` unless the right side only calls functions that have no effects, and perhaps tests their rows.
pub(super) fn matcher(builder: &mut Builder<'_>, join: &plan::Join) -> Option<Box<dyn Matcher>> {
    let (source, conditions) = match &join.right.node {
        Node::Filter { input, conditions } => (&**input, &conditions[..]),
        _ => (&join.right, &[][..]),
    };
    let Node::ExpandSets(node) = &source.node else { return None };
    let layout = source.node.available();
    let tests_left = conditions.iter().flat_map(expr::Expr::columns).any(|id| !layout.contains(&id));
    if node.alias.is_none() || tests_left {
        return None;
    }
    let (expansion, filter) =
        (Expansion::new(builder, node, &join.left.output), Predicate::compile(conditions, &layout));
    let outputs: Vec<_> = join.right.output.iter().map(|&id| builder.column(id)).collect();
    if !expansion.is_pure() || !is_pure(&Needs::of(&filter.conditions)) {
        return None;
    }
    let calls = if conditions.is_empty() { Probe::default() } else { builder.probe(source) };
    let rest = Rest { filter, outputs: compile_all(&outputs, &layout), calls, tests: builder.probe(&join.right) };
    Some(Box::new(Functions { expansion, rest: Arc::new(rest) }))
}

impl Matcher for Functions {
    fn start(&mut self, left: &Batch, cx: &mut Context) -> Result<()> {
        [&self.rest.calls, &self.rest.tests]
            .iter()
            .for_each(|probe| probe.record(|node| node.loops += left.len as u64));
        self.expansion.begin(left.clone(), cx);
        Ok(())
    }

    fn next(&mut self, _: &Batch, settled: &[bool], wanted: usize, cx: &mut Context) -> Result<Pairs> {
        let start = self.rest.tests.is_on().then(Instant::now);
        let (owners, rows) = self.expansion.next(wanted, settled, cx)?;
        let complete = self.expansion.finished_rows();
        if owners.is_empty() {
            return Ok(Pairs { complete, ..Pairs::default() });
        }
        let right = self.rest.filter.select(&rows, cx)?.unwrap_or_else(|| (0..rows.len as u32).collect());
        self.rest.calls.record(|node| node.rows += rows.len as u64);
        self.rest.tests.record(|node| {
            node.rows += right.len() as u64;
            node.rows_filtered += (rows.len - right.len()) as u64;
            node.total_time += start.map(|start| start.elapsed()).unwrap_or_default();
        });
        let rows = Batch::new(evaluate_all(&self.rest.outputs, &rows, cx)?, rows.len);
        Ok(Pairs { left: right.iter().map(|&row| owners[row as usize]).collect(), right, rows, complete })
    }

    fn share(&mut self, _: &mut Context) -> Result<Option<Box<dyn Matcher>>> {
        Ok(Some(Box::new(Self { expansion: self.expansion.idle(), rest: self.rest.clone() })))
    }

    fn close(&mut self) {
        self.expansion = self.expansion.idle();
    }
}
