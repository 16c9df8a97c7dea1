//! A partition's bound as a condition on its rows.

use expr::{Expr, Op};
use types::{CompareOp, Value};

use super::{PartitionBound, RangeEnd};

impl PartitionBound {
    /// Over the parts of the parent's key, for a list or a range.
    pub fn condition(&self, parts: &[Expr]) -> Option<Expr> {
        let is_null = |part: &Expr| Expr::predicate(Op::IsNull, vec![part.clone()]);
        match self {
            Self::List(values) => {
                let (key, present) = (&parts[0], values.iter().filter(|value| !value.is_null()));
                let mut listed: Vec<_> = present.map(|value| Expr::constant(value.clone(), key.ty)).collect();
                let equal = match key.ty.array().filter(|_| listed.len() > 1) {
                    Some(array) => {
                        let any = Op::Quantified { test: expr::Test::Compare(CompareOp::Eq), all: false };
                        vec![Expr::predicate(any, vec![key.clone(), Expr::new(Op::Array, listed, array)])]
                    }
                    None => listed.drain(..).map(|value| Expr::compare(CompareOp::Eq, key.clone(), value)).collect(),
                };
                Some(match values.iter().any(Value::is_null) {
                    true => Expr::or([is_null(key)].into_iter().chain(equal)),
                    false => Expr::and([is_null(key).negated(), Expr::or(equal)]),
                })
            }
            Self::Range { from, to } => {
                let same =
                    from.iter().zip(to).take_while(|(from, to)| from == to && matches!(from, RangeEnd::At(_))).count();
                let equal = parts.iter().zip(&from[..same]).filter_map(|(part, end)| compare(part, CompareOp::Eq, end));
                let ends = [(from, true), (to, false)]
                    .map(|(end, is_lower)| range_condition(&parts[same..], &end[same..], is_lower));
                Some(Expr::and(
                    parts.iter().map(|part| is_null(part).negated()).chain(equal).chain(ends.into_iter().flatten()),
                ))
            }
            Self::Default | Self::Hash { .. } => None,
        }
    }
}

fn compare(part: &Expr, op: CompareOp, end: &RangeEnd) -> Option<Expr> {
    let RangeEnd::At(value) = end else { return None };
    Some(Expr::compare(op, part.clone(), Expr::constant(value.clone(), part.ty)))
}

fn range_condition(parts: &[Expr], end: &[RangeEnd], is_lower: bool) -> Option<Expr> {
    let values = end.iter().take_while(|each| matches!(each, RangeEnd::At(_))).count();
    let arm = |at: usize| {
        let op = match (is_lower, end.get(at + 1)) {
            (true, None | Some(RangeEnd::Min)) => CompareOp::Ge,
            (true, _) => CompareOp::Gt,
            (false, Some(RangeEnd::Max)) => CompareOp::Le,
            (false, _) => CompareOp::Lt,
        };
        Expr::and(
            (0..=at).filter_map(|part| compare(&parts[part], if part < at { CompareOp::Eq } else { op }, &end[part])),
        )
    };
    (values > 0).then(|| Expr::or((0..values).map(arm)))
}
