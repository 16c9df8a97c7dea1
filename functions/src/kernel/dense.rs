//! Loops with no branch, compiled for each level of SIMD.

use std::borrow::Cow;

use multiversion::multiversion;
use types::{Data, Error, Native, Result, Vector};

use crate::Call;

/// `body` of each value, and whether it raised its flag for any.
#[multiversion(targets("x86_64+avx2"))]
pub fn apply<A: Copy, R, F: Fn(A) -> (R, bool)>(values: &[A], body: F) -> (Vec<R>, bool) {
    let mut results = Vec::with_capacity(values.len());
    let mut flagged = false;
    let slots = &mut results.spare_capacity_mut()[..values.len()];
    for row in 0..values.len() {
        let (result, flag) = body(values[row]);
        slots[row].write(result);
        flagged |= flag;
    }
    // SAFETY: the loop wrote one slot for each value.
    unsafe { results.set_len(values.len()) };
    (results, flagged)
}

/// Like [`apply`]. A side of one value stands for that value in every row.
pub fn apply2<A: Copy, B: Copy, R>(left: &[A], right: &[B], body: impl Fn(A, B) -> (R, bool)) -> (Vec<R>, bool) {
    match (left, right) {
        (_, &[b]) => apply(left, move |a| body(a, b)),
        (&[a], _) => apply(right, move |b| body(a, b)),
        _ => apply_pairs(left, right, body),
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn apply_pairs<A: Copy, B: Copy, R, F: Fn(A, B) -> (R, bool)>(left: &[A], right: &[B], body: F) -> (Vec<R>, bool) {
    assert_eq!(left.len(), right.len());
    let mut results = Vec::with_capacity(left.len());
    let mut flagged = false;
    let slots = &mut results.spare_capacity_mut()[..left.len()];
    for row in 0..left.len() {
        let (result, flag) = body(left[row], right[row]);
        slots[row].write(result);
        flagged |= flag;
    }
    // SAFETY: the loop wrote one slot for each pair.
    unsafe { results.set_len(left.len()) };
    (results, flagged)
}

/// Every value is at least -2^bits and below 2^bits.
#[multiversion(targets("x86_64+avx2"))]
pub fn magnitude_bits<T: Copy + Into<i64>>(values: &[T]) -> u32 {
    let mut changes = 0;
    for &value in values {
        let value: i64 = value.into();
        changes |= value ^ (value << 1);
    }
    (changes | 1).cast_unsigned().ilog2()
}

/// The result of a strict call: NULL wherever an argument is. `data` may be one value that stands for all rows.
pub fn with_nulls(call: &Call<'_>, data: Data) -> Vector {
    let mut result = Vector::from(data);
    if result.len() != call.len {
        result = result.repeat(0, call.len);
    }
    for nulls in call.args.iter().filter_map(|argument| argument.nulls.as_deref()) {
        match (nulls, &mut result.nulls) {
            ([false], _) => {}
            ([true], all) => *all = Some(vec![true; call.len]),
            (_, Some(all)) => all.iter_mut().zip(nulls).for_each(|(all, null)| *all |= null),
            (_, all) => *all = Some(nulls.to_vec()),
        }
    }
    result
}

/// An argument with a value for each row.
pub fn spread<'a>(call: &Call<'a>, position: usize) -> Cow<'a, Vector> {
    let argument = call.args[position];
    if argument.len() == call.len { Cow::Borrowed(argument) } else { Cow::Owned(argument.repeat(0, call.len)) }
}

pub fn map<A: Native, R: Native>(call: &Call<'_>, body: impl Fn(A) -> R) -> Vector {
    with_nulls(call, R::wrap(apply(call.args[0].values(), |value| (body(value), false)).0))
}

pub fn checked<A: Native, R: Native>(
    call: &Call<'_>,
    body: impl Fn(A) -> (R, bool),
    error: impl Fn(A) -> Error,
) -> Result<Vector> {
    let values = call.args[0].values();
    let (results, failed) = apply(values, &body);
    let result = with_nulls(call, R::wrap(results));
    if failed && let Some(row) = first_failure(&result, &|row| body(at(values, row)).1) {
        return Err(error(at(values, row)));
    }
    Ok(result)
}

pub fn checked2<A: Native, B: Native, R: Native>(
    call: &Call<'_>,
    body: impl Fn(A, B) -> (R, bool),
    error: impl Fn(A, B) -> Error,
) -> Result<Vector> {
    let (left, right) = (call.args[0].values(), call.args[1].values());
    let (results, failed) = apply2(left, right, &body);
    let result = with_nulls(call, R::wrap(results));
    if failed && let Some(row) = first_failure(&result, &|row| body(at(left, row), at(right, row)).1) {
        return Err(error(at(left, row), at(right, row)));
    }
    Ok(result)
}

fn at<T: Copy>(values: &[T], row: usize) -> T {
    values[row.min(values.len() - 1)]
}

/// A failure in the slot of a NULL is none.
#[cold]
fn first_failure(result: &Vector, fails: &dyn Fn(usize) -> bool) -> Option<usize> {
    (0..result.len()).find(|&row| !result.is_null(row) && fails(row))
}
