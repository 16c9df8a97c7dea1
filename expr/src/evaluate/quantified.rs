//! ANY and ALL over arrays.

use types::array::{Array, ArrayView, has_exact_cells, same_cell};
use types::order::ValueSet;
use types::{CompareOp, Data, Physical, Result, Type, Vector};

use super::{Evaluator, comparison, place, rows_that_are};
use crate::Test;
use crate::program::Node;

/// Below this many elements, comparing with each is faster than building a set for one batch.
const SET_THRESHOLD: usize = 8;

pub(super) fn in_set(set: &ValueSet, values: &Vector, negated: bool) -> Vector {
    if set.is_empty() {
        return vec![negated].into();
    }
    let mut found = set.contains_each(values);
    let nulls = match set.has_null() {
        true => Some(found.iter().enumerate().map(|(row, found)| !found || values.is_null(row)).collect()),
        false => values.nulls.clone(),
    };
    found.iter_mut().for_each(|found| *found ^= negated);
    Vector { data: Data::Bool(found), nulls }
}

impl Evaluator<'_> {
    pub(super) fn quantified(
        &self,
        node: &Node,
        test: Test,
        all: bool,
        values: &Vector,
        arrays: &Vector,
    ) -> Result<Vector> {
        let ty = node.args[0].ty.plain().with_collation(node.args[0].ty.collation());
        let apply = |left: &Vector, elements: &Vector, element: Type| match test {
            Test::Compare(op) => Ok(comparison(ty, op, left, elements)),
            Test::Call(function) => {
                self.call(function, &[left, elements], &[ty, element], Type::BOOL, left.len().max(elements.len()))
            }
        };
        if arrays.len() == 1 && !arrays.is_null(0) && values.len() > 1 {
            let array = Array::decode(arrays.strings().get(0));
            let is_membership = test == Test::Compare(if all { CompareOp::Ne } else { CompareOp::Eq });
            if is_membership && array.values.len() >= SET_THRESHOLD {
                return Ok(in_set(&ValueSet::new(ty, &array.values), values, all));
            }
            let (mut decided, mut unknown) = (vec![false; values.len()], vec![false; values.len()]);
            for index in 0..array.values.len() {
                runtime::check_interrupt()?;
                let results = apply(values, &array.values.slice(index..index + 1), array.element)?;
                decided.iter_mut().zip(rows_that_are(!all, &results)).for_each(|(decided, now)| *decided |= now);
                unknown.iter_mut().zip(results.nulls.iter().flatten()).for_each(|(unknown, now)| *unknown |= now);
            }
            unknown.iter_mut().zip(&decided).for_each(|(unknown, decided)| *unknown &= !decided);
            decided.iter_mut().for_each(|decided| *decided ^= all);
            return Ok(Vector { data: Data::Bool(decided), nulls: Some(unknown) });
        }
        let mut result = Vector::new(Physical::Bool);
        let seeks_cell = test == Test::Compare(if all { CompareOp::Ne } else { CompareOp::Eq })
            && has_exact_cells(ty)
            && node.args[1].ty.element().is_some_and(|element| element.physical() == values.physical());
        for row in 0..values.len().max(arrays.len()) {
            let (value, at) = (place(values, row), place(arrays, row));
            if arrays.is_null(at) {
                result.push_null();
                continue;
            }
            let array = ArrayView::new(arrays.strings().get(at));
            if seeks_cell && let Some(sought) = values.cell(value) {
                match array.cells().flatten().any(|cell| same_cell(cell, sought)) {
                    false if array.cells().any(|cell| cell.is_none()) => result.push_null(),
                    found => result.push(&(found != all).into()),
                }
                continue;
            }
            let array = array.unpack();
            if array.values.is_empty() {
                result.push(&all.into());
                continue;
            }
            let results = apply(&values.slice(value..value + 1), &array.values, array.element)?;
            match rows_that_are(!all, &results).contains(&true) {
                false if results.has_nulls() => result.push_null(),
                decided => result.push(&(decided != all).into()),
            }
        }
        Ok(result)
    }
}
