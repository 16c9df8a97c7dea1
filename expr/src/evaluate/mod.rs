//! Runs a program on a batch.
//!
//! Kernels see only dense vectors. Where SQL would skip some rows (AND, OR, CASE, COALESCE), the rest of the expression
//! runs on a list of the others, and input columns are gathered by it. A result of one value stands for every row, so
//! whatever does not depend on the row is computed once for the batch.

mod alone;
mod branches;
mod compound;
mod quantified;

use std::sync::Arc;

use functions::{Body, Call, FunctionRef, Volatility};
use smallvec::SmallVec;
use types::order::compare;
use types::{Batch, Column, CompareOp, Data, Error, Result, Type, Vector};

use crate::program::{Node, Rows, Step};
use crate::{Host, Op};

type Columns = SmallVec<[Column; 4]>;

pub(crate) struct Evaluator<'a> {
    pub batch: &'a Batch,
    pub host: &'a mut dyn Host,
}

impl Evaluator<'_> {
    /// `rows` is never empty.
    pub fn value(&mut self, node: &Node, rows: Rows<'_>) -> Result<Column> {
        let vector = match &node.step {
            Step::Input(position) => match rows {
                None => return Ok(self.batch.columns[*position].clone()),
                Some(rows) => self.batch.columns[*position].gather(rows),
            },
            Step::Constant(value) => return Ok(value.clone()),
            Step::Call(function, arg_types) => {
                let args = self.arguments(node, rows)?;
                let len = if function.volatility == Volatility::Volatile { self.len(rows) } else { longest(&args) };
                let args: SmallVec<[&Vector; 4]> = args.iter().map(|arg| &**arg).collect();
                self.call(*function, &args, arg_types, node.ty, len)?
            }
            Step::InSet { set, negated } => quantified::in_set(set, &*self.value(&node.args[0], rows)?, *negated),
            Step::Other(op) => return self.other(op, node, rows),
        };
        Ok(Arc::new(vector))
    }

    fn other(&mut self, op: &Op, node: &Node, rows: Rows<'_>) -> Result<Column> {
        match *op {
            Op::Relabel(_) => self.value(&node.args[0], rows),
            Op::Column(id) => self.host.variable(id),
            Op::Parameter(index) => self.host.parameter(index, node.ty),
            Op::And | Op::Or => self.connective(&node.args, *op == Op::Or, rows),
            Op::Case => self.case(node, rows),
            Op::Coalesce => self.coalesce(node, rows),
            Op::Let(position) => {
                let value = full_length(self.value(&node.args[0], rows)?, self.len(rows));
                let mut batch = rows.map_or_else(|| self.batch.clone(), |rows| self.batch.gather(rows));
                batch.columns.truncate(position.0 as usize);
                batch.columns.push(value);
                Evaluator { batch: &batch, host: self.host }.value(&node.args[1], None)
            }
            Op::Subquery(id) => {
                let (args, len) = (self.arguments(node, rows)?, self.len(rows));
                self.host.subquery(id, &args, len)
            }
            _ => {
                let args = self.arguments(node, rows)?;
                self.combine(op, node, &args).map(Arc::new)
            }
        }
    }

    /// The operations that need every operand for every row.
    fn combine(&mut self, op: &Op, node: &Node, args: &[Column]) -> Result<Vector> {
        Ok(match (op, args) {
            (&Op::Compare(op), [left, right]) => comparison(node.args[0].ty, op, left, right),
            (Op::Not, [operand]) => {
                let values = operand.values::<bool>().iter().map(|value| !value).collect();
                Vector { data: Data::Bool(values), nulls: operand.nulls.clone() }
            }
            (Op::IsNull, [operand]) => operand.nulls.clone().unwrap_or_else(|| vec![false]).into(),
            (&Op::Is(wanted), [operand]) => rows_that_are(wanted, operand).into(),
            (Op::IsDistinct, [left, right]) => {
                let mut differs = compare(node.args[0].ty, CompareOp::Ne, left, right);
                for (row, differs) in differs.iter_mut().enumerate() {
                    let (left, right) = (left.is_null(place(left, row)), right.is_null(place(right, row)));
                    *differs = if left || right { left != right } else { *differs };
                }
                differs.into()
            }
            (Op::NullIf, [value, other]) => {
                let mut nulls = rows_that_are(true, &comparison(node.args[0].ty, CompareOp::Eq, value, other));
                let value = Arc::unwrap_or_clone(full_length(value.clone(), nulls.len()));
                nulls.iter_mut().zip(value.nulls.iter().flatten()).for_each(|(null, before)| *null |= before);
                Vector { data: value.data, nulls: Some(nulls) }
            }
            (Op::Greatest, _) => compound::extreme(node.ty, CompareOp::Gt, args),
            (Op::Least, _) => compound::extreme(node.ty, CompareOp::Lt, args),
            (&Op::Quantified { test, all }, [value, array]) => self.quantified(node, test, all, value, array)?,
            (Op::Array, _) => compound::array(node, args)?,
            (Op::Row, _) => compound::row(node, args)?,
            (&Op::Field(index), [record]) => compound::field(node, index as usize, record)?,
            _ => return Err(Error::internal(format!("{op:?} cannot take {} operands", args.len()))),
        })
    }

    fn arguments(&mut self, node: &Node, rows: Rows<'_>) -> Result<Columns> {
        runtime::check_stack()?;
        let mut args = Columns::new();
        for arg in &node.args {
            args.push(self.value(arg, rows)?);
        }
        Ok(args)
    }

    fn call(
        &self,
        function: FunctionRef,
        args: &[&Vector],
        arg_types: &[Type],
        returns: Type,
        len: usize,
    ) -> Result<Vector> {
        let Body::Scalar(kernel) = &function.body else {
            return Err(Error::internal(format!("{} is not a scalar function", function.name)));
        };
        // Stored expressions, such as a constraint's or an index's, come here without passing the binder.
        let environment = self.host.environment();
        environment.require_execute(function)?;
        kernel(&Call { args, arg_types, returns, len, environment })
    }

    fn len(&self, rows: Rows<'_>) -> usize {
        rows.map_or(self.batch.len, <[u32]>::len)
    }
}

pub(crate) fn full_length(column: Column, len: usize) -> Column {
    if column.len() == len { column } else { Arc::new(column.repeat(0, len)) }
}

fn longest(args: &[Column]) -> usize {
    args.iter().map(|arg| arg.len()).max().unwrap_or(1)
}

/// Where a row's value is in a vector that may be one value for all rows.
#[inline]
fn place(vector: &Vector, row: usize) -> usize {
    if vector.len() == 1 { 0 } else { row }
}

fn comparison(ty: Type, op: CompareOp, left: &Vector, right: &Vector) -> Vector {
    let values = compare(ty, op, left, right);
    let nulls = (left.nulls.is_some() || right.nulls.is_some()).then(|| {
        (0..values.len()).map(|row| left.is_null(place(left, row)) | right.is_null(place(right, row))).collect()
    });
    Vector { data: Data::Bool(values), nulls }
}

/// NULL is neither true nor false.
fn rows_that_are(wanted: bool, vector: &Vector) -> Vec<bool> {
    let values = vector.values::<bool>().iter();
    match &vector.nulls {
        None => values.map(|&value| value == wanted).collect(),
        Some(nulls) => values.zip(nulls).map(|(&value, &null)| (value == wanted) & !null).collect(),
    }
}
