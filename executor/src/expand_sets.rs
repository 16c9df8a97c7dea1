//! Set-returning functions, in FROM and in the select list.

use std::sync::Arc;

use expr::Program;
use functions::{Body, Call, FunctionRef, RowSource};
use planner::plan;
use types::{Batch, Column, Error, Result, Type, Vector};

use crate::Context;
use crate::build::{Builder, compile_all, evaluate_all};
use crate::operator::{BoxedOperator, Operator};
use crate::rows::RowBuffer;
use crate::surplus::Surplus;

struct SetCall {
    function: FunctionRef,
    args: Vec<Program>,
    column_types: Vec<Type>,
    /// For the current input row. `None` once it has given its last row.
    source: Option<Box<dyn RowSource>>,
    surplus: Surplus,
}

struct ExpandSets {
    input: BoxedOperator,
    calls: Vec<SetCall>,
    ordinality: bool,
    rows: Surplus,
    current: Option<Batch>,
    produced: i64,
}

pub(crate) fn build(builder: &mut Builder<'_>, node: &plan::ExpandSets) -> Result<BoxedOperator> {
    let call = |call: &plan::SetCall| SetCall {
        function: call.function,
        args: compile_all(&call.args, &node.input.output),
        column_types: builder.types(&call.columns),
        source: None,
        surplus: Surplus::default(),
    };
    Ok(Box::new(ExpandSets {
        calls: node.calls.iter().map(call).collect(),
        input: builder.build(&node.input)?,
        ordinality: node.ordinality.is_some(),
        rows: Surplus::default(),
        current: None,
        produced: 0,
    }))
}

impl SetCall {
    fn start(&mut self, row: &Batch, cx: &mut Context) -> Result<()> {
        let args = evaluate_all(&self.args, row, cx)?;
        let call = Call {
            args: &args.iter().map(|arg| &**arg).collect::<Vec<_>>(),
            arg_types: &self.args.iter().map(Program::ty).collect::<Vec<_>>(),
            returns: if let [only] = self.column_types[..] { only } else { Type::RECORD },
            len: 1,
            environment: &*cx.statement().environment,
        };
        (self.source, self.surplus) = (None, Surplus::default());
        match &self.function.body {
            Body::SetReturning(start) => self.source = Some(start(&call)?),
            Body::Scalar(kernel) => self.surplus.put(Batch::from_vectors([kernel(&call)?], 1)),
            _ => return Err(Error::internal(format!("{} returns no rows", self.function.name))),
        }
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

impl ExpandSets {
    /// The next rows for the current input row.
    fn expand(&mut self, wanted: usize) -> Result<Option<Batch>> {
        let Some(row) = &self.current else { return Ok(None) };
        let ready = self.calls.iter_mut().map(|call| call.ready(wanted)).collect::<Result<Vec<_>>>()?;
        let Some(len) = ready.into_iter().flatten().min() else { return Ok(None) };
        let mut columns: Vec<Column> = row.columns.iter().map(|column| Arc::new(column.repeat(0, len))).collect();
        for call in &mut self.calls {
            match call.surplus.take(len) {
                Some(batch) => columns.extend(batch.columns),
                None => {
                    columns.extend(call.column_types.iter().map(|ty| Arc::new(Vector::all_null(ty.physical(), len))))
                }
            }
        }
        if self.ordinality {
            columns.push(Arc::new((self.produced + 1..=self.produced + len as i64).collect::<Vec<_>>().into()));
        }
        self.produced += len as i64;
        Ok(Some(Batch::new(columns, len)))
    }
}

impl Operator for ExpandSets {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.rows, self.current) = (Surplus::default(), None);
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let mut output = RowBuffer::default();
        while output.len() < wanted {
            match self.expand(wanted - output.len())? {
                Some(batch) if batch.len >= wanted && output.len() == 0 => return Ok(Some(batch)),
                Some(batch) => output.append(&batch),
                None => {
                    if self.rows.is_empty() {
                        // Rows in hand go first: the input may yet fail on a row that the caller never needs.
                        let more = if output.len() == 0 { self.input.next(cx, wanted)? } else { None };
                        let Some(batch) = more else { break };
                        self.rows.put(batch);
                    }
                    runtime::check_interrupt()?;
                    let row = self.rows.take(1).expect("the surplus has rows");
                    self.calls.iter_mut().try_for_each(|call| call.start(&row, cx))?;
                    (self.current, self.produced) = (Some(row), 0);
                }
            }
        }
        Ok(Some(output.take()).filter(|batch| batch.len > 0))
    }

    fn close(&mut self) {
        (self.rows, self.current) = (Surplus::default(), None);
        self.calls.iter_mut().for_each(|call| (call.source, call.surplus) = (None, Surplus::default()));
        self.input.close();
    }
}
