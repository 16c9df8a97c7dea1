//! An expression that has one row and no columns, as in a routine's body.

use smallvec::SmallVec;
use types::{Batch, Result, Value, Vector};

use super::Evaluator;
use crate::program::{Node, Step};
use crate::{Op, Program, Standalone};

impl Program {
    /// A call of constants and parameters, which is the usual case, makes no shared columns.
    pub fn evaluate_alone(&self, host: &mut Standalone<'_>) -> Result<Value> {
        let (root, parameters) = (self.root(), host.parameters);
        let parameter = |node: &Node| match node.step {
            Step::Other(Op::Parameter(index)) => parameters.get(index as usize),
            _ => None,
        };
        let is_leaf = |node: &Node| matches!(node.step, Step::Constant(_)) || parameter(node).is_some();
        let (Step::Call(function, types), true) = (&root.step, root.args.iter().all(is_leaf)) else {
            return self.evaluate_once(host);
        };
        let given: SmallVec<[_; 3]> =
            root.args.iter().map(|arg| parameter(arg).map(|value| Vector::single(arg.ty.physical(), value))).collect();
        let args = root.args.iter().zip(&given).filter_map(|(arg, given)| match &arg.step {
            Step::Constant(value) => Some(&**value),
            _ => given.as_ref(),
        });
        let args: SmallVec<[&Vector; 3]> = args.collect();
        Ok(Evaluator { batch: &Batch::unit(), host }.call(*function, &args, types, root.ty, 1)?.value(0))
    }
}
