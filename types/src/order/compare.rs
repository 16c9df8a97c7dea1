//! Comparison of whole vectors, and of single rows.

use std::cmp::Ordering;

use multiversion::multiversion;

use super::{CompareOp, comparable_pair, equatable};
use crate::{Data, Native, Strings, Type, Value, Vector, match_data};

/// `left op right` for each row, ignoring NULL flags. A vector of one value stands for that value in every row.
pub fn compare(ty: Type, op: CompareOp, left: &Vector, right: &Vector) -> Vec<bool> {
    if left.len() == 1 && right.len() != 1 {
        return compare(ty, op.flipped(), right, left);
    }
    let (left, right) = match op {
        CompareOp::Eq | CompareOp::Ne if !ty.is(Type::NUMERIC) => (equatable(ty, left), equatable(ty, right)),
        _ if is_collated_text(ty) => {
            let (others, step) = (right.strings(), usize::from(right.len() != 1));
            let ordering = |(row, text)| ty.collation().compare(text, others.get(row * step));
            return left.strings().iter().enumerate().map(ordering).map(|it| op.holds(it)).collect();
        }
        _ => comparable_pair(ty, left, right),
    };
    match_data!(
        &left.data,
        values => compare_fixed(op, values, right.values()),
        strings => compare_strings(op, strings, right.strings()),
    )
}

/// Whether its order is its collation's and no more, and that is not the order of the bytes.
#[inline]
pub fn is_collated_text(ty: Type) -> bool {
    !ty.collation().orders_by_bytes() && (ty.is(Type::TEXT) || ty.is(Type::VARCHAR))
}

#[multiversion(targets("x86_64+avx2"))]
fn compare_fixed<T: Native>(op: CompareOp, left: &[T], right: &[T]) -> Vec<bool> {
    #[inline(always)]
    fn each<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> Vec<bool> {
        let mut result = vec![false; left.len()];
        match right {
            &[constant] => result.iter_mut().zip(left).for_each(|(out, &value)| *out = test(value, constant)),
            _ => result.iter_mut().zip(left).zip(right).for_each(|((out, &a), &b)| *out = test(a, b)),
        }
        result
    }
    match op {
        CompareOp::Eq => each(left, right, |a, b| a == b),
        CompareOp::Ne => each(left, right, |a, b| a != b),
        CompareOp::Lt => each(left, right, |a, b| a < b),
        CompareOp::Le => each(left, right, |a, b| a <= b),
        CompareOp::Gt => each(left, right, |a, b| a > b),
        CompareOp::Ge => each(left, right, |a, b| a >= b),
    }
}

fn compare_strings(op: CompareOp, left: &Strings, right: &Strings) -> Vec<bool> {
    let step = usize::from(right.len() != 1);
    let rows = 0..left.len();
    match op {
        CompareOp::Eq => rows.map(|row| left.equals(row, right, row * step)).collect(),
        CompareOp::Ne => rows.map(|row| !left.equals(row, right, row * step)).collect(),
        _ => rows.map(|row| op.holds(left.compare(row, right, row * step))).collect(),
    }
}

/// Two rows of [`super::comparable`] vectors. NULL equals NULL and sorts last.
#[inline]
pub fn compare_rows(left: &Vector, left_row: usize, right: &Vector, right_row: usize) -> Ordering {
    fn fixed<T: Native>(value: T, right: &Data, row: usize) -> Ordering {
        value.partial_cmp(&T::slice(right)[row]).expect("comparable vectors hold no floats")
    }
    match (left.is_null(left_row), right.is_null(right_row)) {
        (false, false) => match_data!(
            &left.data,
            values => fixed(values[left_row], &right.data, right_row),
            strings => strings.compare(left_row, right.strings(), right_row),
        ),
        (left_null, right_null) => left_null.cmp(&right_null),
    }
}

/// For the planner and other cold paths. NULL equals NULL and sorts last.
pub fn compare_values(ty: Type, left: &Value, right: &Value) -> Ordering {
    let (left, right) = (Vector::single(ty.physical(), left), Vector::single(ty.physical(), right));
    let (left, right) = comparable_pair(ty, &left, &right);
    compare_rows(&left, 0, &right, 0)
}
