//! The first rows of an order, without sorting the rest.

use types::order::compare;
use types::{Batch, CompareOp, Result, Vector, positions_of};

use super::Ordering;
use crate::operator::RuntimeFilter;
use crate::parallel::Part;
use crate::rows::RowBuffer;

/// Returns rows that include the first `limit` of those read. It reads all, unless the rows outgrow the budget.
pub(super) fn first_rows(part: &mut Part<'_>, ordering: &Ordering, limit: usize) -> Result<Batch> {
    let (position, ty, order) = ordering.0[0];
    let op = match (order.descending, ordering.0.len()) {
        (false, 1) => CompareOp::Lt,
        (false, _) => CompareOp::Le,
        (true, 1) => CompareOp::Gt,
        (true, _) => CompareOp::Ge,
    };
    let mut budget = part.cx.budget();
    let mut kept = RowBuffer::default();
    // The first key of the last row that is still in the running.
    let mut bound: Option<Vector> = None;
    while budget.allows(kept.memory())
        && let Some(batch) = part.next()?
    {
        let first_keys = &batch.columns[position];
        match &bound {
            None => kept.append(&batch),
            Some(bound) => {
                let mut contends = compare(ty, op, first_keys, bound);
                for (contends, &null) in contends.iter_mut().zip(first_keys.nulls.iter().flatten()) {
                    *contends = if null { order.nulls_first } else { *contends };
                }
                kept.append_rows(&batch, &positions_of(&contends, true));
            }
        }
        if kept.len() >= 2 * limit + 64 {
            let rows = kept.take();
            kept.append_rows(&rows, &ordering.keys(&rows).sorted_rows()[..limit]);
            let value = kept.columns()[position].value(limit - 1);
            if !value.is_null() {
                bound = Some(Vector::single(ty.physical(), &value));
                if part.cx.statement().limits.push_down {
                    part.input
                        .narrow(position, &RuntimeFilter::Bound { op, value, ty, keeps_nulls: order.nulls_first });
                }
            }
        }
    }
    Ok(kept.take())
}
