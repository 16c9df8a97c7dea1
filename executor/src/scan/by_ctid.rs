//! Conditions on `ctid`, which tell a sequential scan the only pages that it need read.

use expr::{Expr, Op, Program, Test};
use functions::Volatility;
use planner::plan::{Attribute, Scan};
use storage::{PageNo, Tid};
use types::array::Array;
use types::{CompareOp, Result, Value};

use super::matches::Matches;
use crate::Context;

pub(super) struct CtidBound {
    op: CompareOp,
    /// Or an array, for `= ANY`.
    value: Program,
}

impl CtidBound {
    pub fn of(condition: &Expr, scan: &Scan) -> Option<Self> {
        let is_ctid = |expr: &Expr| expr.as_column().and_then(|id| scan.attribute(id)) == Some(Attribute::Ctid);
        let (op, value) = match (&condition.op, &condition.args[..]) {
            (&Op::Compare(op), [left, right]) if is_ctid(right) => (op.flipped(), left),
            (&Op::Compare(op), [left, right]) if is_ctid(left) => (op, right),
            (Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false }, [left, right]) if is_ctid(left) => {
                (CompareOp::Eq, right)
            }
            _ => return None,
        };
        let is_fixed = value.columns().all(|id| scan.attribute(id).is_none())
            && value.volatility() < Volatility::Volatile
            && value.nodes().all(|node| !matches!(node.op, Op::Subquery(_)) || node.args.is_empty());
        (is_fixed && op != CompareOp::Ne).then(|| Self { op, value: Program::compile(value, &[]) })
    }

    /// Of a table with this many.
    pub fn pages(&self, page_count: PageNo, cx: &mut Context) -> Result<Matches> {
        let value = self.value.evaluate_once(cx)?;
        let values: Vec<Value> = match value.as_bytes().map(Array::decode) {
            Some(array) => (0..array.values.len()).map(|at| array.values.value(at)).collect(),
            None => vec![value],
        };
        let pages = values.iter().filter_map(Value::as_i64).map(|tid| Tid::from_u64(tid.max(0) as u64).page);
        let reach = |page: PageNo| match self.op {
            CompareOp::Lt | CompareOp::Le => 0..page.saturating_add(1).min(page_count),
            CompareOp::Gt | CompareOp::Ge => page..page_count,
            _ => page..page.saturating_add(1).min(page_count),
        };
        Ok(Matches::of_pages(pages.flat_map(reach)))
    }
}
