//! Set-returning functions, in FROM and in the select list.

use std::sync::Arc;

use expr::{ColumnId, Needs, Program};
use functions::{Body, Call, FunctionRef, ReadyRows, RowSource, Volatility};
use planner::plan;
use smallvec::SmallVec;
use types::{Batch, Column, Error, Result, Type, Vector};

use crate::Context;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;
use crate::surplus::Surplus;

struct SetCall {
    function: FunctionRef,
    args: Vec<Program>,
    arg_types: Vec<Type>,
    column_types: Vec<Type>,
    /// Its first column, if it is in FROM and takes nothing from outer rows. A rescan then reads the same rows again.
    once: Option<ColumnId>,
}

struct Spec {
    calls: Vec<SetCall>,
    ordinality: bool,
    is_pure: bool,
}

/// One call's progress.
#[derive(Default)]
struct Run {
    /// For every input row, if they could be computed together.
    args: Option<Vec<Column>>,
    /// For the current input row. `None` once it has given its last row.
    source: Option<Box<dyn RowSource>>,
    surplus: Surplus,
}

/// Calls functions side by side for each row of a batch.
pub(crate) struct Expansion {
    spec: Arc<Spec>,
    runs: Vec<Run>,
    input: Batch,
    row: usize,
    /// How many rows the current input row has given, once its calls are started.
    produced: Option<i64>,
}

/// Whether nobody could tell when, how often or on which thread the expressions ran.
pub(crate) fn is_pure(needs: &Needs) -> bool {
    !needs.is_volatile() && !needs.calls_routines && needs.subqueries.is_empty()
}

impl Run {
    fn start(&mut self, call: &SetCall, input: &Batch, row: usize, cx: &mut Context) -> Result<()> {
        self.surplus = Surplus::default();
        self.source = cx.function_rows.iter().find(|(id, _)| Some(*id) == call.once).and_then(|(_, rows)| rows.again());
        if self.source.is_some() {
            return Ok(());
        }
        let args: SmallVec<[Column; 3]> = match &self.args {
            Some(all) => all.iter().map(|arg| Arc::new(arg.slice(row..row + 1))).collect(),
            None => evaluate_all(&call.args, &input.slice(row..row + 1), cx)?.into(),
        };
        let arguments = Call {
            args: &args.iter().map(|arg| &**arg).collect::<SmallVec<[_; 3]>>(),
            arg_types: &call.arg_types,
            returns: if let [only] = call.column_types[..] { only } else { Type::RECORD },
            len: 1,
            environment: &*cx.statement().environment,
        };
        match &call.function.body {
            Body::SetReturning(start) => self.source = Some(start(&arguments)?),
            Body::Scalar(kernel) => self.source = Some(ReadyRows::boxed(Batch::from_vectors([kernel(&arguments)?], 1))),
            _ => return Err(Error::internal(format!("{} returns no rows", call.function.name))),
        }
        cx.function_rows.extend(call.once.and_then(|id| Some((id, self.source.as_ref()?.again()?))));
        Ok(())
    }

    /// How many rows are ready, if any remain.
    fn ready(&mut self, wanted: usize) -> Result<Option<usize>> {
        if self.surplus.is_empty()
            && let Some(source) = &mut self.source
        {
            match source.next(wanted)? {
                Some(batch) => self.surplus.put(batch),
                None => self.source = None,
            }
        }
        Ok(Some(self.surplus.len()).filter(|&len| len > 0))
    }
}

impl Expansion {
    /// The arguments may use the columns of `layout`.
    pub fn new(builder: &Builder<'_>, node: &plan::ExpandSets, layout: &[ColumnId]) -> Self {
        let is_fixed = |arg: &expr::Expr| arg.columns().next().is_none() && !arg.has_subquery();
        let compile = |call: &plan::SetCall| SetCall {
            function: call.function,
            args: compile_all(&call.args, layout),
            arg_types: call.args.iter().map(|arg| arg.ty).collect(),
            column_types: builder.types(&call.columns),
            once: call.columns.first().copied().filter(|_| node.alias.is_some() && call.args.iter().all(is_fixed)),
        };
        let calls: Vec<_> = node.calls.iter().map(compile).collect();
        let is_pure = calls.iter().all(|SetCall { function, args, .. }| {
            function.volatility != Volatility::Volatile && function.routine.is_none() && is_pure(&Needs::of(args))
        });
        Self::of(Arc::new(Spec { calls, ordinality: node.ordinality.is_some(), is_pure }))
    }

    fn of(spec: Arc<Spec>) -> Self {
        Self { spec, runs: Vec::new(), input: Batch::default(), row: 0, produced: None }
    }

    /// The same calls, with no input.
    pub fn idle(&self) -> Self {
        Self::of(self.spec.clone())
    }

    pub fn is_pure(&self) -> bool {
        self.spec.is_pure
    }

    pub fn begin(&mut self, input: Batch, cx: &mut Context) {
        let together = self.spec.is_pure && input.len > 1;
        // An argument that fails does so again if its row is ever reached.
        let args = |call: &SetCall| together.then(|| evaluate_all(&call.args, &input, cx).ok()).flatten();
        self.runs.clear();
        self.runs.extend(self.spec.calls.iter().map(args).map(|args| Run { args, ..Run::default() }));
        (self.input, self.row, self.produced) = (input, 0, None);
    }

    /// The input rows before this one have given all that they will.
    pub fn finished_rows(&self) -> usize {
        self.row
    }

    /// The functions' next rows, and the input row of each. There are none only at the end of the input batch.
    pub fn next(&mut self, wanted: usize, skipped: &[bool], cx: &mut Context) -> Result<(Vec<u32>, Batch)> {
        let (mut owners, mut output) = (Vec::new(), RowBuffer::default());
        while self.row < self.input.len && output.len() < wanted {
            let is_skipped = skipped.get(self.row) == Some(&true);
            let batch = if is_skipped { None } else { self.expand(wanted - output.len(), cx)? };
            let Some(batch) = batch else {
                (self.row, self.produced) = (self.row + 1, None);
                continue;
            };
            owners.resize(owners.len() + batch.len, self.row as u32);
            if batch.len >= wanted && output.len() == 0 {
                return Ok((owners, batch));
            }
            output.append(&batch);
        }
        Ok((owners, output.take()))
    }

    /// The next rows for the current input row.
    fn expand(&mut self, wanted: usize, cx: &mut Context) -> Result<Option<Batch>> {
        if self.produced.is_none() {
            runtime::check_interrupt()?;
            for (run, call) in self.runs.iter_mut().zip(&self.spec.calls) {
                run.start(call, &self.input, self.row, cx)?;
            }
        }
        let ready = self.runs.iter_mut().map(|run| run.ready(wanted)).collect::<Result<SmallVec<[_; 2]>>>()?;
        let Some(len) = ready.into_iter().flatten().min() else { return Ok(None) };
        let mut columns = Vec::new();
        for (run, call) in self.runs.iter_mut().zip(&self.spec.calls) {
            match run.surplus.take(len) {
                Some(batch) if columns.is_empty() => columns = batch.columns,
                Some(batch) => columns.extend(batch.columns),
                None => {
                    columns.extend(call.column_types.iter().map(|ty| Arc::new(Vector::all_null(ty.physical(), len))))
                }
            }
        }
        let before = self.produced.unwrap_or(0);
        if self.spec.ordinality {
            columns.push(Arc::new((before + 1..=before + len as i64).collect::<Vec<_>>().into()));
        }
        self.produced = Some(before + len as i64);
        Ok(Some(Batch::new(columns, len)))
    }
}

struct ExpandSets {
    input: BoxedOperator,
    expansion: Expansion,
}

pub(crate) fn build(builder: &mut Builder<'_>, node: &plan::ExpandSets) -> Result<BoxedOperator> {
    let expansion = Expansion::new(builder, node, &node.input.output);
    Ok(Box::new(ExpandSets { input: builder.build(&node.input)?, expansion }))
}

impl Operator for ExpandSets {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.expansion.begin(Batch::default(), cx);
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        loop {
            let (owners, mut rows) = self.expansion.next(wanted, &[], cx)?;
            if rows.len > 0 {
                let passed = self.expansion.input.columns.iter().map(|column| Arc::new(column.gather(&owners)));
                rows.columns.splice(0..0, passed);
                return Ok(Some(rows));
            }
            let Some(batch) = self.input.next(cx, wanted)? else { return Ok(None) };
            self.expansion.begin(batch, cx);
        }
    }

    fn close(&mut self) {
        self.expansion = self.expansion.idle();
        self.input.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        if !self.expansion.is_pure() || self.expansion.row < self.expansion.input.len {
            return Ok(None);
        }
        let part = |input| Box::new(Self { input, expansion: self.expansion.idle() }) as BoxedOperator;
        Ok(self.input.split(cx, parts)?.map(|inputs| inputs.into_iter().map(part).collect()))
    }
}
