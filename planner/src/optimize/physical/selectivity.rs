//! The share of rows that pass a condition.

use expr::{Expr, Op, Test};
use functions::{Sealed, Volatility};
use smallvec::SmallVec;
use types::{CompareOp, Value};

use super::profile::Profile;
use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::{array_values, as_bound, has_parameter, key_column};

const INEQUALITY: f64 = 1.0 / 3.0;
const UNKNOWN_RANGE: f64 = 0.005;
const UNKNOWN_NULLS: f64 = 0.005;
const PATTERN: f64 = 0.05;
const SEARCH: f64 = 0.005;
const SEARCH_OPERATORS: [&str; 12] = ["@>", "<@", "&&", "@@", "@?", "?", "?|", "?&", "%", "<%", "%>", "-|-"];
const OTHER: f64 = 0.5;
const ROUNDING: f64 = 1e-12;
const GUESSED_ELEMENTS: f64 = 10.0;
/// Only for a table this large is it worth running a condition on the values in its statistics.
const WORTH_TRYING: f64 = 5000.0;

/// The relation that conditions filter. Any other column has one unknown value.
#[derive(Clone, Copy)]
pub(super) struct Filtered<'a> {
    pub columns: &'a ColumnSet,
    pub rows: f64,
}

/// The shares that pass the lower and the upper bounds on one expression.
struct Range<'a> {
    key: &'a Expr,
    bounds: [Option<f64>; 2],
    /// The bounds whose values are not known yet.
    guessed: SmallVec<[(CompareOp, &'a Expr); 2]>,
}

impl Optimizer<'_> {
    /// The value that an expression would have now, for estimates alone.
    pub(super) fn peek(&self, expr: &Expr) -> Option<Value> {
        if let Some(value) = expr.as_constant() {
            return Some(value.clone());
        }
        if has_parameter(expr) {
            self.guessed_parameter.set(true);
            return None;
        }
        let known = expr.columns().next().is_none() && !expr.has_subquery() && expr.volatility() < Volatility::Volatile;
        known.then(|| expr::evaluate_constant(expr, &[], self.context.environment).ok()).flatten()
    }

    pub(super) fn selectivity<'e>(&self, conditions: impl IntoIterator<Item = &'e Expr>, of: Filtered<'_>) -> f64 {
        let mut ranges: SmallVec<[Range<'_>; 2]> = SmallVec::new();
        let mut share = 1.0;
        for condition in conditions {
            let Some((key, op @ (CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge), value)) =
                as_bound(condition, of.columns)
            else {
                share *= self.share(condition, of).clamp(0.0, 1.0);
                continue;
            };
            let known = self.known_share(key, op, value);
            let at = ranges.iter().position(|range| {
                range.key == key || key_column(key).is_some_and(|id| key_column(range.key) == Some(id))
            });
            let at = at.unwrap_or_else(|| {
                ranges.push(Range { key, bounds: [None; 2], guessed: SmallVec::new() });
                ranges.len() - 1
            });
            let bound = &mut ranges[at].bounds[usize::from(matches!(op, CompareOp::Lt | CompareOp::Le))];
            *bound =
                Some(known.or_else(|| self.tried_share(condition)).unwrap_or(INEQUALITY).min(bound.unwrap_or(1.0)));
            ranges[at].guessed.extend(known.is_none().then_some((op, value)));
        }
        let of_range = |range: &Range<'_>| {
            let profile = self.profile(range.key, of.rows);
            let share = match range.bounds {
                [Some(_), Some(_)] if !range.guessed.is_empty() => self.band_share(range).unwrap_or(UNKNOWN_RANGE),
                [Some(lower), Some(upper)] => lower + upper - 1.0 + profile.null_share(),
                [lower, upper] => lower.or(upper).unwrap_or(1.0),
            };
            // The sample may have missed the ends, and rows may have been added there since.
            share.max((1.0 / profile.distinct).min(1e-4))
        };
        ranges.iter().map(of_range).product::<f64>() * share
    }

    /// Two bounds that follow one outer column, as in `BETWEEN x - 5 AND x + 5`, are measured around a middling key.
    fn band_share(&self, range: &Range<'_>) -> Option<f64> {
        let [first, second] = range.guessed[..] else { return None };
        let (profile, outer) = (self.profiles.get(key_column(range.key)?)?, first.1.columns().next()?);
        let known = profile.statistics().filter(|known| known.ty == self.query.type_of(outer))?;
        let middle = known.histogram.get(known.histogram.len() / 2)?;
        let share = |(op, bound): (CompareOp, &Expr)| {
            let follows = bound.columns().next().is_some() && bound.columns().all(|id| id == outer);
            if !follows || has_parameter(bound) || bound.has_subquery() || bound.volatility() == Volatility::Volatile {
                return None;
            }
            let value =
                self.evaluate_on(bound, outer, types::Vector::from_values(known.ty.physical(), [middle]))?.value(0);
            (!value.is_null()).then(|| known.share(op, &value, bound.ty, profile.rows))
        };
        // A band that misses all keys shows that the outer column has a scale of its own.
        Some(share(first)? + share(second)? - 1.0 + known.null_share).filter(|&share| share > ROUNDING)
    }

    fn share(&self, condition: &Expr, of: Filtered<'_>) -> f64 {
        if runtime::check_stack().is_err() {
            return OTHER;
        }
        let args = &condition.args;
        let profile = |expr| self.profile(expr, of.rows);
        if !of.columns.meets(condition) && condition.volatility() < Volatility::Volatile {
            return self.peek(condition).map_or(1.0, |value| f64::from(value == Value::Bool(true)));
        }
        match &condition.op {
            Op::And => self.selectivity(args, of),
            Op::Or => 1.0 - args.iter().map(|arm| 1.0 - self.selectivity([arm], of)).product::<f64>(),
            Op::Not => 1.0 - self.selectivity(args, of),
            Op::Is(true) => self.selectivity(args, of),
            Op::Is(false) => 1.0 - self.selectivity(args, of),
            Op::IsNull => profile(&args[0]).statistics().map_or(UNKNOWN_NULLS, |known| known.null_share),
            Op::IsDistinct => 1.0 - 1.0 / profile(&args[0]).distinct.max(2.0),
            &Op::Compare(op @ (CompareOp::Eq | CompareOp::Ne)) => {
                let equal = match as_bound(condition, of.columns) {
                    Some((key, _, value)) => self.equal_share(key, value, of),
                    None => 1.0 / profile(&args[0]).domain().max(profile(&args[1]).domain()),
                };
                if op == CompareOp::Eq { equal } else { (1.0 - equal - profile(&args[0]).null_share()).max(0.001) }
            }
            Op::Compare(_) => INEQUALITY,
            Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false } => {
                self.list_share(&args[0], &args[1], of)
            }
            Op::Quantified { test: Test::Compare(CompareOp::Ne), all: true } => {
                1.0 - self.list_share(&args[0], &args[1], of)
            }
            op => self.tried_share(condition).unwrap_or(match op {
                Op::Call(function, _) if function.symbol.is_some_and(|symbol| symbol.starts_with('~')) => PATTERN,
                Op::Call(function, _) if function.symbol.is_some_and(|symbol| symbol.starts_with("!~")) => {
                    1.0 - PATTERN
                }
                Op::Call(function, _) | Op::Quantified { test: Test::Call(function), all: false }
                    if function.symbol.is_some_and(|symbol| SEARCH_OPERATORS.contains(&symbol)) =>
                {
                    SEARCH
                }
                _ => OTHER,
            }),
        }
    }

    fn known_share(&self, key: &Expr, op: CompareOp, value: &Expr) -> Option<f64> {
        let constant = self.peek(value)?;
        let profile = self.profiles.get(key_column(key)?)?;
        Some(if constant.is_null() { 0.0 } else { profile.statistics()?.share(op, &constant, value.ty, profile.rows) })
    }

    fn equal_share(&self, key: &Expr, value: &Expr, of: Filtered<'_>) -> f64 {
        let profile = self.profile(key, of.rows);
        // Where all values are about as common, a parameter's is of no interest.
        let matters = !has_parameter(value) || profile.statistics().is_some_and(|known| known.is_skewed(profile.rows));
        let known = matters.then(|| self.known_share(key, CompareOp::Eq, value)).flatten();
        known.map_or_else(|| typical_share(&profile), |share| share.max(1.0 / profile.rows))
    }

    fn list_share(&self, key: &Expr, array: &Expr, of: Filtered<'_>) -> f64 {
        let profile = self.profile(key, of.rows);
        let count = self.element_count(array);
        let listed = array.as_constant().filter(|_| count <= 200.0).map(array_values);
        match (listed, profile.statistics()) {
            (Some(values), Some(known)) => {
                values.iter().map(|value| known.share(CompareOp::Eq, value, key.ty, profile.rows)).sum::<f64>()
            }
            (_, None) if key_column(key).is_none() => {
                let any = Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false };
                let tried = self.tried_share(&Expr::predicate(any, vec![key.clone(), array.clone()]));
                tried.unwrap_or(count * typical_share(&profile))
            }
            _ => count * typical_share(&profile),
        }
        .min(1.0)
    }

    pub(super) fn element_count(&self, array: &Expr) -> f64 {
        if array.op == Op::Array {
            return array.args.len() as f64;
        }
        let count = |array: Value| array.as_bytes().map_or(0, |bytes| types::array::Array::decode(bytes).values.len());
        self.peek(array).map_or(GUESSED_ELEMENTS, |array| count(array) as f64)
    }

    /// Runs a condition on one column over that column's common values and histogram.
    fn tried_share(&self, condition: &Expr) -> Option<f64> {
        if has_parameter(condition) {
            self.guessed_parameter.set(true);
        }
        let id = condition.columns().next()?;
        let profile = self.profiles.get(id)?;
        let known = profile.statistics()?;
        let alone = condition.columns().all(|other| other == id) && condition.volatility() == Volatility::Immutable;
        if !alone || profile.rows < WORTH_TRYING || known.ty != self.query.type_of(id) {
            return None;
        }
        let values = known.common.iter().map(|(value, _)| value).chain(&known.histogram);
        let values = types::Vector::from_values(known.ty.physical(), values);
        let passed = self.evaluate_on(condition, id, values)?;
        let passes = |at: usize| passed.value(at) == Value::Bool(true);
        let common: f64 =
            known.common.iter().enumerate().filter(|(at, _)| passes(*at)).map(|(_, (_, share))| share).sum();
        let hits = (known.common.len()..passed.len()).filter(|&at| passes(at)).count() as f64;
        Some(common + known.uncommon_share() * (hits + 0.5) / (known.histogram.len() as f64 + 1.0))
    }

    /// The values come from statistics, which describe rows that a policy or a view may hide from the user.
    fn evaluate_on(&self, expr: &Expr, id: expr::ColumnId, values: types::Vector) -> Option<types::Column> {
        let rows = values.len();
        let environment = &Sealed::with_format_of(self.context.environment);
        let mut host = expr::Standalone { environment, parameters: &[] };
        expr::Program::compile(expr, &[id]).evaluate(&types::Batch::from_vectors([values], rows), &mut host).ok()
    }
}

fn typical_share(profile: &Profile) -> f64 {
    (1.0 - profile.null_share()) / profile.distinct
}
