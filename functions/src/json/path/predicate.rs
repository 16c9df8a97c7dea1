//! The conditions of a path, which are true, false or unknown.

use types::json::{Item as Scalar, Jsonb};
use types::jsonpath::{Expr, Operator};
use types::{CompareOp, Result};

use super::access::Scope;
use super::{Flow, Item, Run, Stop};
use crate::regex::{Dialect, Options, Regex};

type Truth = Option<bool>;

/// Data that does not suit makes a condition unknown.
fn known<T>(flow: Flow<T>) -> Flow<Option<T>> {
    if let Err(Stop::Unfit(_)) = flow { Ok(None) } else { flow.map(Some) }
}

fn string(item: Item<'_>) -> Option<&[u8]> {
    item.json().and_then(Jsonb::string)
}

impl Run<'_> {
    pub(super) fn truth(&self, condition: &Expr, scope: Scope<'_>) -> Flow<Truth> {
        runtime::check_stack()?;
        match condition {
            Expr::Not(inner) => Ok(self.truth(inner, scope)?.map(|truth| !truth)),
            Expr::IsUnknown(inner) => Ok(Some(self.truth(inner, scope)?.is_none())),
            Expr::Exists(inner) => known(self.any_item(inner, scope)),
            Expr::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                let (decisive, left) = (Some(*operator == Operator::Or), self.truth(left, scope)?);
                let right = if left == decisive { left } else { self.truth(right, scope)? };
                Ok(if right == decisive { right } else { right.and(left) })
            }
            Expr::Binary(Operator::Compare(op), left, right) => {
                let Some(left) = known(self.operands(left, scope))? else { return Ok(None) };
                let Some(right) = known(self.operands(right, scope))? else { return Ok(None) };
                self.any(left.iter().flat_map(|left| right.iter().map(move |right| self.compare(*op, left, right))))
            }
            Expr::Binary(_, whole, initial) => {
                let (Some(wholes), mut truth) = (known(self.operands(whole, scope))?, None) else { return Ok(None) };
                self.items(initial, scope, &mut |initial| {
                    let starts =
                        |whole| Ok(string(whole).zip(string(initial)).map(|(whole, it)| whole.starts_with(it)));
                    self.any(wholes.iter().map(starts)).map(|found| truth = found)
                })?;
                Ok(truth)
            }
            Expr::LikeRegex { operand, pattern, flags } => {
                let Some(texts) = known(self.operands(operand, scope))? else { return Ok(None) };
                let regex = path_pattern(pattern, flags)?;
                self.any(texts.iter().map(|text| string(text).map(|text| regex.is_match(text)).transpose()))
            }
            _ => unreachable!("the parser admits only predicates here"),
        }
    }

    /// In lax mode a true outcome decides, and in strict mode an unknown one.
    fn any(&self, outcomes: impl Iterator<Item = Result<Truth>>) -> Flow<Truth> {
        let (decisive, mut truth) = (if self.strict { None } else { Some(true) }, Some(false));
        for (position, outcome) in outcomes.enumerate() {
            match outcome? {
                outcome if outcome == decisive => return Ok(outcome),
                Some(false) if position % 1024 == 1023 => runtime::check_interrupt()?,
                Some(false) => {}
                outcome => truth = outcome,
            }
        }
        Ok(truth)
    }

    fn compare(&self, op: CompareOp, left: Item<'_>, right: Item<'_>) -> Result<Truth> {
        let ordering = match (left, right) {
            (Item::Moment(left), Item::Moment(right)) => self.compare_moments(left, right)?,
            _ => match (left.json().map(Jsonb::item), right.json().map(Jsonb::item)) {
                (Some(Scalar::Null), Some(Scalar::Null)) => Some(std::cmp::Ordering::Equal),
                (Some(Scalar::Null), _) | (_, Some(Scalar::Null)) => return Ok(Some(op == CompareOp::Ne)),
                (Some(Scalar::Boolean(left)), Some(Scalar::Boolean(right))) => Some(left.cmp(&right)),
                (Some(Scalar::String(left)), Some(Scalar::String(right))) => Some(left.cmp(right)),
                (Some(Scalar::Number(left)), Some(Scalar::Number(right))) => Some(left.compare(&right)),
                _ => None,
            },
        };
        Ok(ordering.map(|ordering| op.holds(ordering)))
    }
}

/// The pattern of a `like_regex`, with its flags.
pub fn path_pattern(pattern: &str, flags: &str) -> Result<std::sync::Arc<Regex>> {
    let options = Options {
        dialect: if flags.contains('q') { Dialect::Literal } else { Dialect::default() },
        ignore_case: flags.contains('i'),
        stop_at_newline: !flags.contains(['s', 'q']),
        anchor_at_newline: flags.contains('m') && !flags.contains('q'),
        ..Options::default()
    };
    Regex::cached(pattern, options)
}
