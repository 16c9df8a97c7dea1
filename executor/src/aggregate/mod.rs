//! GROUP BY, aggregates and DISTINCT, by hashing.
//!
//! Each worker groups its part of the input. Few groups are then merged at once, and a few workers settle which of them
//! keeps each group that they share. Otherwise the groups, and the rows that did not fit in memory, are divided by hash
//! into partitions, and each partition is finished alone by whoever reads the result.
//! States that cannot be merged (DISTINCT or ORDER BY in a call) get their rows divided first.

mod grouper;
mod groups;
mod spec;

use std::ops::Range;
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
/// Up to this many workers, looking up each one's groups among the others' costs less than dividing them all.
const FEW_WORKERS: usize = 4;
/// Finished groups are shared out this many at a time.
const SHARED_GROUPS: usize = 8 * BATCH_ROWS;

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

type Finished = (Arc<Grouper>, Range<usize>);

enum Task {
    Return(Finished),
    Finish(Partition),
}

/// Everything that belongs to the groups of one partition.
#[derive(Default)]
struct Partition {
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
                spec.for_each_set(&spec.prepare(&batch, part.cx)?, |rows| {
                    partitioner.add(rows, &spec.layout.pack(&rows.columns, rows.len).hashes, 0..rows.len as u32)
                })?;
            }
            let (rows, keeper) = partitioner.finish()?;
            probe.record(|node| node.spilled_bytes += keeper.spilled_bytes());
            return Ok(Outcome { groups: None, rows, memory: Some(Arc::new(keeper)) });
        }
        let mut grouper = Grouper::new(spec, memory, 0);
        if let Some(sets) = spec.sets.as_ref().filter(|_| spec.can_merge() && !spec.shows_input_order()) {
            // For as long as they are few, the groups with all keys stand in for their rows in every set.
            let mut finest = Grouper::new(spec, usize::MAX, 0);
            while finest.memory() * sets.len() < memory / 2
                && !finest.is_full()
                && let Some(batch) = part.next()?
            {
                finest.add(&spec.prepare(&batch, part.cx)?, part.cx)?;
            }
            grouper.roll_up(&finest)?;
        }
        let (extreme, mut batches) = (spec.lone_extreme().filter(|_| part.cx.statement().limits.push_down), 0u64);
        while let Some(batch) = part.next()? {
            spec.for_each_set(&spec.prepare(&batch, part.cx)?, |rows| grouper.add(rows, part.cx))?;
            batches += 1;
            if let Some((position, op)) = extreme.filter(|_| batches.is_power_of_two() && batch.len > 1) {
                let (value, ty) = (grouper.results(0..1, part.cx)?.columns[0].value(0), spec.calls[0].arg_types[0]);
                if !value.is_null() {
                    part.input.narrow(position, &RuntimeFilter::Bound { op, value, ty, keeps_nulls: false });
                }
            }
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
            let groups = 0..whole.len();
            results.current = Some((Arc::new(whole), groups));
        } else if !has_rows && groupers.len() <= FEW_WORKERS {
            for later in 1..groupers.len() {
                let (earlier, later) = groupers.split_at_mut(later);
                earlier.iter_mut().try_for_each(|earlier| earlier.take_common_groups(&mut later[0]))?;
            }
            for mut grouper in groupers.drain(..) {
                grouper.drop_table();
                let (len, grouper) = (grouper.len(), Arc::new(grouper));
                let task = |start| Task::Return((grouper.clone(), start..len.min(start + SHARED_GROUPS)));
                results.tasks.lock().extend((0..len).step_by(SHARED_GROUPS).map(task));
            }
        }
        if has_rows || !groupers.is_empty() {
            let mut tasks: Vec<_> = (0..PARTITIONS).map(|_| Partition { level: 1, ..Partition::default() }).collect();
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
            *results.tasks.lock() = tasks.into_iter().map(Task::Finish).collect();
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
    current: Option<Finished>,
    sharers: usize,
}

impl Results {
    fn finish(&self, task: Partition, cx: &Context) -> Result<Finished> {
        let mut grouper = Grouper::new(&self.spec, cx.budget().limit() * 2 / self.sharers, task.level);
        grouper.expect_partition(task.groups.iter().map(|(_, groups)| groups.len()).sum());
        task.groups.iter().try_for_each(|(other, groups)| grouper.absorb(other, groups))?;
        for rows in task.rows {
            runtime::check_interrupt()?;
            grouper.add(&rows.read()?, cx)?;
        }
        let (overflow, spilled) = grouper.finish(cx)?;
        self.probe.record(|node| node.spilled_bytes += spilled);
        let later = overflow.into_iter().filter(|rows| !rows.is_empty());
        self.tasks
            .lock()
            .extend(later.map(|rows| Task::Finish(Partition { rows, level: task.level + 1, ..Partition::default() })));
        let groups = 0..grouper.len();
        Ok((Arc::new(grouper), groups))
    }
}

impl Operator for Results {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, _: usize) -> Result<Option<Batch>> {
        loop {
            if let Some((grouper, rest)) = self.current.as_mut().filter(|(_, rest)| !rest.is_empty()) {
                let groups = rest.start..rest.end.min(rest.start + BATCH_ROWS);
                rest.start = groups.end;
                match grouper.results(groups, cx)? {
                    batch if batch.len == 0 => continue,
                    batch => return Ok(Some(batch)),
                }
            }
            self.current = None;
            let Some(task) = self.tasks.lock().pop() else { return Ok(None) };
            self.current = Some(match task {
                Task::Return(finished) => finished,
                Task::Finish(partition) => self.finish(partition, cx)?,
            });
        }
    }

    fn close(&mut self) {}
}
