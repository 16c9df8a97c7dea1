//! From index conditions to ranges of keys.

use std::ops::Bound::{self, Excluded, Included};

use expr::{ColumnId, Needs, Op, Program};
use planner::plan::IndexAccess;
use smallvec::SmallVec;
use types::array::Array;
use types::order::{KeyColumn, SortKeys};
use types::{Batch, Column, CompareOp, Error, Result, SortOrder, Type, Value, Vector};

use super::clamp::{Clamped, clamp, clamp_elements, is_exact};
use crate::Context;

pub(super) struct RangeMaker {
    /// In the order of the index's columns.
    conditions: Vec<Condition>,
    /// One equality for each of the first columns, which is worth doing for a whole batch at once.
    only_equalities: bool,
    pub needs: Needs,
}

struct Condition {
    ty: Type,
    order: SortOrder,
    test: Test,
    value: Option<Program>,
}

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Compare(CompareOp),
    AnyOf,
    IsNull,
    IsNotNull,
}

/// Takes the row that a range is for, and its bounds.
pub(super) type AddRange<'a> = dyn FnMut(u32, Bound<&[u8]>, Bound<&[u8]>) + 'a;

impl RangeMaker {
    /// The conditions' values may use the columns of `outer`.
    pub fn new(access: &IndexAccess, outer: &[ColumnId]) -> Result<Self> {
        let mut sorted: Vec<_> = access.conditions.iter().collect();
        sorted.sort_by_key(|condition| condition.position);
        let mut conditions = Vec::new();
        for each in sorted {
            let test = match each.condition.op {
                Op::Compare(op) if op != CompareOp::Ne => Test::Compare(op),
                Op::Quantified { .. } => Test::AnyOf,
                Op::IsNull => Test::IsNull,
                Op::Not => Test::IsNotNull,
                _ => return Err(Error::internal("an index cannot test this condition")),
            };
            let key = &access.index.keys[each.position];
            let value = each.condition.args.get(1).map(|value| Program::compile(value, outer));
            conditions.push(Condition { ty: key.expr.ty, order: key.order, test, value });
        }
        let only_equalities =
            !conditions.is_empty() && conditions.iter().all(|each| each.test == Test::Compare(CompareOp::Eq));
        let needs = Needs::of(conditions.iter().flat_map(|each| &each.value));
        Ok(Self { conditions, only_equalities, needs })
    }

    /// The ranges of each row in turn, each row's in the order of the index.
    pub fn make(&self, outer: &Batch, keys: &mut SortKeys, cx: &mut Context, add: &mut AddRange<'_>) -> Result<()> {
        let mut values: SmallVec<[Option<Column>; 4]> = SmallVec::new();
        for condition in &self.conditions {
            values.push(condition.value.as_ref().map(|value| value.evaluate(outer, cx)).transpose()?);
        }
        let pairs = || self.conditions.iter().zip(values.iter().flatten());
        if !self.only_equalities
            || !pairs().all(|(condition, values)| is_exact(condition.ty, values, condition.value_type()))
        {
            return (0..outer.len).try_for_each(|row| self.make_for_row(&values, row, add));
        }
        let columns: SmallVec<[_; 4]> = pairs().map(|(condition, values)| condition.key_column(values)).collect();
        keys.clear();
        keys.extend(&columns, outer.len);
        for (row, key) in keys.iter().enumerate() {
            if !columns.iter().any(|column| column.vector.is_null(row)) {
                add(row as u32, Included(key), Included(key));
            }
        }
        Ok(())
    }

    fn make_for_row(&self, values: &[Option<Column>], row: usize, add: &mut AddRange<'_>) -> Result<()> {
        let mut prefixes = vec![Vec::new()];
        // What follows the prefix at each end of the range, and whether keys that start so are outside it.
        let mut ends: Option<[(Vec<u8>, bool); 2]> = None;
        for (condition, values) in self.conditions.iter().zip(values) {
            let value = values.as_ref().map_or(Value::Null, |values| values.value(row));
            let single = |value: &Value| Vector::single(condition.ty.physical(), value);
            let choices = match condition.test {
                Test::IsNull => condition.encode(&single(&Value::Null), true),
                Test::AnyOf => match value.as_bytes() {
                    Some(array) => condition.encode(&clamp_elements(condition.ty, Array::decode(array))?, false),
                    None => return Ok(()),
                },
                Test::IsNotNull | Test::Compare(_) => {
                    let clamped = match condition.test {
                        Test::Compare(op) => clamp(condition.ty, op, value, condition.value_type())?,
                        _ => Clamped::NotNull,
                    };
                    let all_values = || std::array::from_fn(|_| (vec![SortKeys::VALUES_START], false));
                    match clamped {
                        Clamped::Never => return Ok(()),
                        Clamped::Compare(CompareOp::Eq, value) => condition.encode(&single(&value), false),
                        Clamped::NotNull => {
                            ends.get_or_insert_with(all_values);
                            continue;
                        }
                        Clamped::Compare(op, value) => {
                            let op = if condition.order.descending { op.flipped() } else { op };
                            let key = condition.encode(&single(&value), false).remove(0);
                            tighten(ends.get_or_insert_with(all_values), op, key);
                            continue;
                        }
                    }
                }
            };
            runtime::check_interrupt()?;
            prefixes = prefixes
                .iter()
                .flat_map(|prefix| choices.iter().map(move |choice| [&prefix[..], choice].concat()))
                .collect();
        }
        let [(low, low_outside), (high, high_outside)] = ends.unwrap_or_default();
        for prefix in prefixes {
            let (low, high) = ([&prefix[..], &low].concat(), [&prefix[..], &high].concat());
            let bound = |key, outside| if outside { Excluded(key) } else { Included(key) };
            add(row as u32, bound(&low[..], low_outside), bound(&high[..], high_outside));
        }
        Ok(())
    }
}

fn tighten([low, high]: &mut [(Vec<u8>, bool); 2], op: CompareOp, key: Vec<u8>) {
    let outside = matches!(op, CompareOp::Lt | CompareOp::Gt);
    let (is_tighter, end) = match op {
        CompareOp::Gt | CompareOp::Ge => (low.0 < key, low),
        _ => (high.0 == [SortKeys::VALUES_START] || key < high.0, high),
    };
    if is_tighter || (end.0 == key && outside) {
        *end = (key, outside);
    }
}

impl Condition {
    fn value_type(&self) -> Type {
        self.value.as_ref().map_or(self.ty, Program::ty)
    }

    fn key_column<'a>(&self, vector: &'a Vector) -> KeyColumn<'a> {
        KeyColumn { ty: self.ty, order: self.order, vector }
    }

    /// Distinct and in order.
    fn encode(&self, values: &Vector, with_nulls: bool) -> Vec<Vec<u8>> {
        let keys = SortKeys::encode(&[self.key_column(values)], values.len());
        let wanted = (0..values.len()).filter(|&row| with_nulls || !values.is_null(row));
        let mut keys: Vec<_> = wanted.map(|row| keys.get(row).to_vec()).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
