//! GROUP BY, aggregates and DISTINCT, by hashing.
//!
//! Each worker groups its part of the input. Few groups are then merged at once. Many groups, and the rows that did not
//! fit in memory, are divided by hash into partitions, and each partition is finished alone by whoever reads the result.
//! States that cannot be merged (DISTINCT or ORDER BY in a call) get their rows divided first.

mod grouper;
mod spec;

use std::sync::Arc;

use parking_lot::Mutex;
use planner::plan;
use types::{BATCH_ROWS, Batch, Result};

use self::grouper::Grouper;
use self::spec::Spec;
use crate::build::Builder;
use crate::hash::{PARTITIONS, Partitioner};
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::parallel::{Part, for_each_part};
use crate::profile::Probe;
use crate::spool::{Keeper, Stored};
use crate::{Budget, Context};

/// Up to this many groups, one core merges them sooner than all could share them out.
const FEW_GROUPS: usize = 8192;

struct Aggregate {
    input: BoxedOperator,
    spec: Arc<Spec>,
    probe: Probe,
    results: Option<Results>,
}

pub(crate) fn build(builder: &mut Builder<'_>, node: &plan::Aggregate, probe: &Probe) -> Result<BoxedOperator> {
    let spec = Arc::new(Spec::new(node, builder.query));
    Ok(Box::new(Aggregate { input: builder.build(&node.input)?, spec, probe: probe.clone(), results: None }))
}

/// What one worker made of its part.
#[derive(Default)]
struct Outcome {
    groups: Option<Grouper>,
    rows: Vec<Vec<Stored>>,
    memory: Option<Arc<Keeper>>,
}

/// Everything that belongs to the groups of one partition.
#[derive(Default)]
struct Task {
    groups: Vec<(Arc<Grouper>, Vec<u32>)>,
    rows: Vec<Stored>,
    level: u32,
    _memory: Vec<Arc<Keeper>>,
}

impl Aggregate {
    fn consume(spec: &Arc<Spec>, probe: &Probe, mut part: Part<'_>) -> Result<Outcome> {
        let memory = part.cx.budget().limit() * 2 / part.count;
        if part.count > 1 && !spec.can_merge() {
            let mut partitioner = Partitioner::new(0, Budget::new(memory));
            while let Some(batch) = part.next()? {
                spec.prepare(&batch, part.cx, |rows, _| {
                    partitioner.add(&rows, &spec.layout.pack(&rows.columns, rows.len).hashes, 0..rows.len as u32)
                })?;
            }
            let (rows, keeper) = partitioner.finish()?;
            probe.record(|node| node.spilled_bytes += keeper.spilled_bytes());
            return Ok(Outcome { groups: None, rows, memory: Some(Arc::new(keeper)) });
        }
        let mut grouper = Grouper::new(spec, memory, 0);
        while let Some(batch) = part.next()? {
            spec.prepare(&batch, part.cx, |rows, cx| grouper.add(&rows, cx))?;
        }
        probe.record_memory(grouper.memory() * part.count);
        let (rows, spilled) = grouper.finish(part.cx)?;
        probe.record(|node| node.spilled_bytes += spilled);
        Ok(Outcome { groups: Some(grouper), rows, memory: None })
    }

    fn run(&mut self, cx: &mut Context) -> Result<Results> {
        let (spec, probe) = (&self.spec, &self.probe);
        let mut outcomes = if spec.shows_input_order() || (spec.key_types.is_empty() && !spec.can_merge()) {
            vec![Self::consume(spec, probe, Part { input: &mut *self.input, cx, count: 1 })?]
        } else {
            for_each_part(&mut *self.input, cx, &spec.needs, |part| Self::consume(spec, probe, part))?
        };
        let mut groupers: Vec<_> = outcomes.iter_mut().filter_map(|outcome| outcome.groups.take()).collect();
        let has_rows = outcomes.iter().any(|outcome| outcome.rows.iter().any(|rows| !rows.is_empty()));
        let group_count: usize = groupers.iter().map(Grouper::len).sum();
        let mut results =
            Results { spec: spec.clone(), probe: probe.clone(), tasks: Arc::default(), current: None, sharers: 1 };
        if groupers.len() <= 1 || (!has_rows && group_count <= FEW_GROUPS) {
            let mut groupers = groupers.drain(..);
            let mut whole = groupers.next().unwrap_or_else(|| Grouper::new(spec, 0, 0));
            groupers.try_for_each(|other| whole.absorb(&other, &(0..other.len() as u32).collect::<Vec<_>>()))?;
            if group_count == 0 && !has_rows {
                whole.groups_of(&spec.groups_of_nothing());
            }
            results.current = Some((whole, 0));
        }
        if has_rows || !groupers.is_empty() {
            let mut tasks: Vec<_> = (0..PARTITIONS).map(|_| Task { level: 1, ..Task::default() }).collect();
            let divide = |mut grouper: Grouper| {
                grouper.drop_table();
                Ok((grouper.partition()?, Arc::new(grouper)))
            };
            for (lists, grouper) in runtime::parallel(groupers, divide)? {
                tasks.iter_mut().zip(lists).for_each(|(task, groups)| task.groups.push((grouper.clone(), groups)));
            }
            for outcome in outcomes {
                for (task, rows) in tasks.iter_mut().zip(outcome.rows) {
                    task.rows.extend(rows);
                    task._memory.extend(outcome.memory.clone());
                }
            }
            *results.tasks.lock() = tasks;
        }
        Ok(results)
    }

    fn results(&mut self, cx: &mut Context) -> Result<&mut Results> {
        if self.results.is_none() {
            self.results = Some(self.run(cx)?);
        }
        Ok(self.results.as_mut().expect("just made"))
    }
}

impl Operator for Aggregate {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.results = None;
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        self.results(cx)?.next(cx, wanted)
    }

    fn close(&mut self) {
        self.results = None;
        self.input.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        let results = self.results(cx)?;
        if results.tasks.lock().is_empty() {
            return Ok(None);
        }
        let mut part = || -> BoxedOperator {
            let (spec, probe, tasks) = (results.spec.clone(), results.probe.clone(), results.tasks.clone());
            Box::new(Results { spec, probe, tasks, current: results.current.take(), sharers: parts })
        };
        Ok(Some((0..parts).map(|_| part()).collect()))
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        let key = self.spec.keys.get(column).and_then(expr::Program::as_input);
        if let Some(position) = key.filter(|_| self.results.is_none() && self.spec.sets.is_none()) {
            self.input.narrow(position, filter);
        }
    }
}

/// Returns finished groups, and finishes partitions as it runs out.
struct Results {
    spec: Arc<Spec>,
    probe: Probe,
    tasks: Arc<Mutex<Vec<Task>>>,
    /// With the next group to return.
    current: Option<(Grouper, usize)>,
    sharers: usize,
}

impl Results {
    fn finish(&self, task: Task, cx: &Context) -> Result<Grouper> {
        let mut grouper = Grouper::new(&self.spec, cx.budget().limit() * 2 / self.sharers, task.level);
        grouper.reserve(task.groups.iter().map(|(_, groups)| groups.len()).sum());
        task.groups.iter().try_for_each(|(other, groups)| grouper.absorb(other, groups))?;
        for rows in task.rows {
            runtime::check_interrupt()?;
            grouper.add(&rows.read()?, cx)?;
        }
        let (overflow, spilled) = grouper.finish(cx)?;
        self.probe.record(|node| node.spilled_bytes += spilled);
        let later = overflow.into_iter().filter(|rows| !rows.is_empty());
        self.tasks.lock().extend(later.map(|rows| Task { rows, level: task.level + 1, ..Task::default() }));
        Ok(grouper)
    }
}

impl Operator for Results {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        loop {
            if let Some((grouper, next)) = &mut self.current
                && *next < grouper.len()
            {
                let groups = *next..grouper.len().min(*next + BATCH_ROWS);
                *next = groups.end;
                return grouper.results(groups, cx).map(Some);
            }
            self.current = None;
            let Some(task) = self.tasks.lock().pop() else { return Ok(None) };
            self.current = Some((self.finish(task, cx)?, 0));
        }
    }

    fn close(&mut self) {}
}
