//! UNION ALL, and the members of a family of tables.
//!
//! An input is opened when its turn comes, so a partition that is pruned or never reached costs nothing.

mod merge;
mod shared;

use std::sync::Arc;

use catalog::Table;
use expr::{Needs, Program};
use planner::plan::{Access, AppendOrder, Node, Plan, Pruning};
use types::{Batch, Result};

use self::merge::Merge;
use self::shared::Input;
use crate::Context;
use crate::build::{Builder, compile_all, positions};
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::sort::Ordering;

/// Tables that are each too small to split are shared out whole if they have this many pages together.
const PAGES_TO_SHARE: u64 = 256;

struct Append {
    inputs: Vec<Input>,
    pruner: Option<Pruner>,
    merge: Option<Merge>,
    sharing: Option<Sharing>,
    /// The inputs of this run, once they are known. The first `opened` are open, and the first `finished` are read.
    chosen: Option<Vec<usize>>,
    opened: usize,
    finished: usize,
    /// Those that have been opened since the last `close`.
    used: Vec<usize>,
    is_used: Vec<bool>,
    expected: Option<usize>,
    filters: Vec<(usize, RuntimeFilter)>,
}

struct Pruner {
    pruning: Pruning,
    values: Vec<Program>,
    /// By member.
    inputs: Vec<Option<usize>>,
}

/// For inputs that any worker can run.
struct Sharing {
    needs: Needs,
    /// What each input reads whole.
    tables: Vec<Option<Arc<Table>>>,
}

pub(crate) fn build(builder: &mut Builder<'_>, node: &Node) -> Result<BoxedOperator> {
    let Node::Append { inputs, columns, order, pruning } = node else { unreachable!("the caller has an Append") };
    let merge = match order {
        AppendOrder::Merged(keys) => {
            let placed =
                positions(&keys.iter().map(|key| key.column).collect::<Vec<_>>(), columns)?.into_iter().zip(keys);
            let ordering = placed.map(|(position, key)| (position, builder.query.type_of(key.column), key.order));
            Some(Merge::new(Ordering(ordering.collect())))
        }
        AppendOrder::Any | AppendOrder::Kept => None,
    };
    Ok(Box::new(Append {
        inputs: inputs.iter().map(|input| builder.build(input).map(Input::new)).collect::<Result<_>>()?,
        pruner: pruning.as_deref().map(Pruner::new),
        merge,
        sharing: matches!(order, AppendOrder::Any).then(|| Sharing::of(inputs)).flatten(),
        chosen: None,
        opened: 0,
        finished: 0,
        used: Vec::new(),
        is_used: vec![false; inputs.len()],
        expected: None,
        filters: Vec::new(),
    }))
}

impl Pruner {
    fn new(pruning: &Pruning) -> Self {
        let mut inputs = vec![None; pruning.family.members.len()];
        pruning.inputs.iter().enumerate().for_each(|(input, &member)| inputs[member] = Some(input));
        Self { values: compile_all(&pruning.values, &[]), pruning: pruning.clone(), inputs }
    }

    fn choose(&self, cx: &mut Context) -> Result<Vec<usize>> {
        // A value that fails is left to the scans, which raise its error only if a row needs it.
        let values: Vec<_> = self.values.iter().map(|value| value.evaluate_once(cx).ok()).collect();
        runtime::check_interrupt()?;
        let survivors = self.pruning.survivors(&values)?;
        let mut chosen: Vec<usize> = survivors.into_iter().filter_map(|member| self.inputs[member]).collect();
        chosen.sort_unstable();
        Ok(chosen)
    }
}

impl Sharing {
    fn of(inputs: &[Plan]) -> Option<Self> {
        let mut tables = Vec::new();
        for plan in inputs.iter().flat_map(Plan::nodes) {
            match &plan.node {
                Node::Scan(scan)
                    if scan.table.kind == catalog::TableKind::Heap && !matches!(scan.access, Access::Sample(_)) =>
                {
                    tables.push(matches!(scan.access, Access::Sequential).then(|| scan.table.clone()));
                }
                Node::Filter { .. } | Node::Project { .. } => {}
                _ => return None,
            }
        }
        Some(Self { needs: Needs::of(&compile_all(inputs.iter().flat_map(Plan::expressions), &[])), tables })
    }
}

impl Append {
    fn chosen(&mut self, cx: &mut Context) -> Result<&[usize]> {
        if self.chosen.is_none() {
            let all = || Ok((0..self.inputs.len()).collect());
            self.chosen = Some(self.pruner.as_ref().map_or_else(all, |pruner| pruner.choose(cx))?);
        }
        Ok(self.chosen.as_deref().unwrap_or_default())
    }

    /// Opens the chosen inputs up to this many, and tells each what the caller has said so far.
    fn open_first(&mut self, count: usize, cx: &mut Context) -> Result<()> {
        for &at in self.chosen.iter().flatten().take(count).skip(self.opened) {
            if !std::mem::replace(&mut self.is_used[at], true) {
                self.used.push(at);
            }
            self.inputs[at].with(|input| {
                input.open(cx)?;
                self.expected.into_iter().for_each(|rows| input.expect(rows));
                self.filters.iter().for_each(|(column, filter)| input.narrow(*column, filter));
                Ok(())
            })?;
            self.opened += 1;
        }
        Ok(())
    }

    fn for_each_open(&self, mut action: impl FnMut(&mut dyn Operator)) {
        for &at in self.chosen.iter().flatten().take(self.opened).skip(self.finished) {
            self.inputs[at].tell(&mut action);
        }
    }

    fn forget_run(&mut self) {
        (self.chosen, self.opened, self.finished, self.expected) = (None, 0, 0, None);
        self.filters.clear();
        self.merge.iter_mut().for_each(Merge::reset);
    }
}

impl Operator for Append {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.forget_run();
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let count = self.chosen(cx)?.len();
        if self.merge.is_some() {
            self.open_first(count, cx)?;
        }
        if let (Some(merge), Some(chosen)) = (&mut self.merge, &self.chosen) {
            return merge.next(count, wanted, |at| self.inputs[chosen[at]].with(|input| input.next(cx, wanted)));
        }
        while self.finished < count {
            self.open_first(self.finished + 1, cx)?;
            let at = self.chosen.as_ref().map_or(0, |chosen| chosen[self.finished]);
            match self.inputs[at].with(|input| input.next(cx, wanted))? {
                None => self.finished += 1,
                batch => return Ok(batch),
            }
            runtime::check_interrupt()?;
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.forget_run();
        for at in self.used.drain(..) {
            self.is_used[at] = false;
            self.inputs[at].tell(|input| input.close());
        }
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        if self.sharing.is_none() || self.opened > 0 {
            return Ok(None);
        }
        let chosen = self.chosen(cx)?.to_vec();
        let Some(sharing) = &self.sharing else { return Ok(None) };
        let mut pages = 0;
        for table in chosen.iter().flat_map(|&at| &sharing.tables[at]) {
            pages += cx.statement().relations.table(table)?.size().pages;
        }
        if pages < PAGES_TO_SHARE || !cx.prepare_workers(&sharing.needs) {
            return Ok(None);
        }
        self.open_first(chosen.len(), cx)?;
        self.finished = chosen.len();
        shared::split(chosen.iter().map(|&at| &self.inputs[at]), parts, cx).map(Some)
    }

    fn expect(&mut self, rows: usize) {
        self.expected = Some(rows);
        self.for_each_open(|input| input.expect(rows));
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        shared::remember(&mut self.filters, column, filter);
        self.for_each_open(|input| input.narrow(column, filter));
    }
}
