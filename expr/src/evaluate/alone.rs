//! A short cut for an expression that has one row and no columns, as in a routine's body.
//!
//! Arithmetic, comparisons of integers and logic need no vectors then. Any other node is a batch of one.

use smallvec::SmallVec;
use types::{Batch, CompareOp, Result, Value};

use super::Evaluator;
use crate::program::{Node, Step};
use crate::{Op, Program, Standalone};

impl Program {
    pub fn evaluate_alone(&self, host: &mut Standalone<'_>) -> Result<Value> {
        operand(self.root(), host)
    }
}

#[inline]
fn operand(node: &Node, host: &mut Standalone<'_>) -> Result<Value> {
    match &node.step {
        Step::Constant(value) => Ok(value.value(0)),
        Step::Other(Op::Parameter(index)) if let Some(value) = host.parameters.get(*index as usize) => {
            Ok(value.clone())
        }
        _ => operation(node, host),
    }
}

fn operation(node: &Node, host: &mut Standalone<'_>) -> Result<Value> {
    runtime::check_stack()?;
    match (&node.step, &node.args[..]) {
        (Step::Call(function, types), [first, rest @ ..]) if let Some(single) = &function.single => {
            let args = [operand(first, host)?, rest.first().map_or(Ok(Value::Null), |second| operand(second, host))?];
            if let Some(value) = single(&args) {
                return Ok(value);
            }
            let vectors: SmallVec<[_; 2]> =
                args.iter().zip(types).map(|(arg, ty)| types::Vector::single(ty.physical(), arg)).collect();
            let args: SmallVec<[_; 2]> = vectors.iter().collect();
            Ok(Evaluator { batch: &Batch::unit(), host }.call(*function, &args, types, node.ty, 1)?.value(0))
        }
        (Step::Other(Op::Compare(op)), [left, right]) if left.ty.is_integer() => {
            let both = operand(left, host)?.as_i64().zip(operand(right, host)?.as_i64());
            Ok(both.map(|(left, right)| holds(*op, left, right)).into())
        }
        (Step::Other(op @ (Op::And | Op::Or)), operands) => {
            let (deciding, mut is_known) = (*op == Op::Or, true);
            for each in operands {
                match operand(each, host)?.as_bool() {
                    Some(value) if value == deciding => return Ok(deciding.into()),
                    value => is_known &= value.is_some(),
                }
            }
            Ok(is_known.then_some(!deciding).into())
        }
        (Step::Other(Op::Not), [only]) => Ok(operand(only, host)?.as_bool().map(|value| !value).into()),
        (Step::Other(Op::IsNull), [only]) => Ok(operand(only, host)?.is_null().into()),
        (Step::Other(Op::Relabel(_)), [only]) => operand(only, host),
        _ => Ok(Evaluator { batch: &Batch::unit(), host }.value(node, None)?.value(0)),
    }
}

fn holds(op: CompareOp, left: i64, right: i64) -> bool {
    match op {
        CompareOp::Eq => left == right,
        CompareOp::Ne => left != right,
        CompareOp::Lt => left < right,
        CompareOp::Le => left <= right,
        CompareOp::Gt => left > right,
        CompareOp::Ge => left >= right,
    }
}
