//! PostgreSQL's hash of a value, bit for bit. Partitions and applications' own lock numbers depend on it.
//!
//! Values are reduced to bytes as PostgreSQL holds them, and those go through Bob Jenkins's lookup3.

use crate::array::Array;
use crate::character::trim_padding;
use crate::format::{Format, Writer, uuid_to_bytes};
use crate::interval::Interval;
use crate::order::equatable;
use crate::{Data, Type, Vector, oid, record};

/// With a seed of 0, the low half of each is the 32-bit hash. A NULL's is 0.
pub fn hash_column(ty: Type, column: &Vector, seed: u64) -> Vec<u64> {
    let each = |hash: &dyn Fn(usize) -> u64| -> Vec<u64> {
        (0..column.len()).map(|row| if column.is_null(row) { 0 } else { hash(row) }).collect()
    };
    let (hash_bytes, hash_integer) = (|bytes: &[u8]| hash_bytes(bytes, seed), |value| hash_integer(value, seed));
    let in_sequence = |start, hashes: Vec<u64>| {
        hashes.into_iter().fold(start, |all: u64, next| all.wrapping_mul(31).wrapping_add(next))
    };
    match ty.oid() {
        oid::FLOAT4 => each(&|row| hash_float(column.values::<f32>()[row].into(), seed)),
        oid::FLOAT8 => each(&|row| hash_float(column.values::<f64>()[row], seed)),
        oid::INTERVAL => each(&|row| hash_integer(Interval::from_bits(column.values::<i128>()[row]).span() as i64)),
        oid::UUID => each(&|row| hash_bytes(&uuid_to_bytes(column.values::<i128>()[row]))),
        oid::NUMERIC => each(&|row| hash_numeric(column, row, seed)),
        _ if !ty.collation().is_deterministic() && ty.element().is_none() => {
            let keys = equatable(ty, column);
            each(&|row| hash_bytes(keys.strings().get(row)))
        }
        oid::BPCHAR => each(&|row| hash_bytes(trim_padding(column.strings().get(row)))),
        oid::TEXT | oid::VARCHAR | oid::NAME => each(&|row| hash_bytes(column.strings().get(row))),
        oid::RECORD => each(&|row| {
            let fields = record::fields(column.strings().get(row));
            in_sequence(0, fields.flat_map(|(ty, field)| hash_column(ty, &field, seed)).collect())
        }),
        _ if ty.element().is_some() => each(&|row| {
            let array = Array::decode(column.strings().get(row));
            in_sequence(1, hash_column(array.element.with_collation(ty.collation()), &array.values, seed))
        }),
        _ => match &equatable(ty, column).data {
            Data::Bool(values) => each(&|row| hash_integer(values[row].into())),
            Data::I16(values) => each(&|row| hash_integer(values[row].into())),
            Data::I32(values) => each(&|row| hash_integer(values[row].into())),
            Data::I64(values) | Data::Decimal(values, _) => each(&|row| hash_integer(values[row])),
            Data::I128(values) => each(&|row| hash_bytes(&values[row].to_le_bytes())),
            Data::F32(_) | Data::F64(_) => unreachable!("equatable vectors hold no floats"),
            Data::Bytes(strings) => each(&|row| hash_bytes(strings.get(row))),
        },
    }
}

/// Equal integers of any width hash alike.
fn hash_integer(value: i64, seed: u64) -> u64 {
    let high = (value >> 32) as u32;
    hash_bytes(&(value as u32 ^ if value >= 0 { high } else { !high }).to_le_bytes(), seed)
}

fn hash_float(value: f64, seed: u64) -> u64 {
    if value == 0.0 { seed } else { hash_bytes(&if value.is_nan() { f64::NAN } else { value }.to_le_bytes(), seed) }
}

/// Of the digits in base 10,000 and the weight. The sign does not count.
fn hash_numeric(column: &Vector, row: usize, seed: u64) -> u64 {
    let mut form = Vec::new();
    Writer::binary(Type::NUMERIC).write(column, row, &Format::default(), &mut form);
    let (weight, is_finite) = (i16::from_be_bytes([form[2], form[3]]), form[4] < 0xc0);
    let digits = &mut form[8..];
    digits.chunks_mut(2).for_each(<[u8]>::reverse);
    match (is_finite, digits.is_empty()) {
        (false, _) => seed,
        (true, true) => seed.wrapping_sub(1),
        (true, false) => hash_bytes(digits, seed) ^ i64::from(weight) as u64,
    }
}

#[inline]
fn hash_bytes(bytes: &[u8], seed: u64) -> u64 {
    let mut state = [0x9e37_79b9u32.wrapping_add(bytes.len() as u32).wrapping_add(3_923_095); 3];
    let add =
        |state: &mut [u32; 3], words: [u32; 3]| (0..3).for_each(|at| state[at] = state[at].wrapping_add(words[at]));
    let words = |block: &[u8; 12]| [0, 1, 2].map(|at| u32::from_le_bytes(block.as_chunks::<4>().0[at]));
    if seed != 0 {
        add(&mut state, [(seed >> 32) as u32, seed as u32, 0]);
        mix(&mut state);
    }
    let (blocks, tail) = bytes.as_chunks::<12>();
    for block in blocks {
        add(&mut state, words(block));
        mix(&mut state);
    }
    let mut last = [0; 12];
    last[..tail.len()].copy_from_slice(tail);
    let [a, b, c] = words(&last);
    add(&mut state, [a, b, c << 8]);
    for (step, bits) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (changed, by) = ((step + 2) % 3, state[(step + 1) % 3]);
        state[changed] = (state[changed] ^ by).wrapping_sub(by.rotate_left(bits));
    }
    u64::from(state[1]) << 32 | u64::from(state[2])
}

#[inline]
fn mix(state: &mut [u32; 3]) {
    for (step, bits) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
        let (changed, next, previous) = (step % 3, (step + 1) % 3, (step + 2) % 3);
        state[changed] = state[changed].wrapping_sub(state[previous]) ^ state[previous].rotate_left(bits);
        state[previous] = state[previous].wrapping_add(state[next]);
    }
}
