//! Random tables and keys, with values that reach every encoding.

use std::sync::Arc;

use fastrand::Rng;
use types::array::Array;
use types::interval::Interval;
use types::like::Pattern;
use types::numeric::{DECIMAL_NAN, to_general};
use types::{CompareOp, Physical, Type, Value, Vector, oid};

use super::Row;
use crate::am::{JoinFilter, ScanKey, ValueSet};

const OPS: [CompareOp; 6] = [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le, CompareOp::Gt, CompareOp::Ge];

pub struct Generator {
    pub random: Rng,
    /// The first column is a row's id.
    pub types: Vec<Type>,
    styles: Vec<Style>,
}

#[derive(Clone, Copy)]
struct Style {
    /// Of 100 values.
    nulls: u8,
    /// Values lie within this of zero, or of the row's id if `rising`.
    spread: i64,
    rising: bool,
    /// Extreme numbers and large strings appear.
    outliers: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let choices = [
            Type::BOOL,
            Type::INT2,
            Type::INT4,
            Type::INT8,
            Type::FLOAT4,
            Type::FLOAT8,
            Type::numeric(18, 2),
            Type::NUMERIC,
            Type::INTERVAL,
            Type::UUID,
            Type::TEXT,
            Type::TEXT,
            Type::TEXT,
            Type::BPCHAR,
            Type::INT4_ARRAY,
        ];
        let mut types = vec![Type::INT8];
        types.extend((0..random.usize(1..7)).map(|_| choices[random.usize(..choices.len())]));
        types.push(types[random.usize(..types.len())]);
        let mut generator = Self { random, types, styles: Vec::new() };
        generator.restyle();
        generator
    }

    pub fn restyle(&mut self) {
        let random = &mut self.random;
        let style = |_| Style {
            nulls: [0, 0, 0, 2, 50, 100][random.usize(..6)],
            spread: [0, 1, 3, 20, 300, 100_000, 1 << 40][random.usize(..7)],
            rising: random.u8(..4) == 0,
            outliers: random.u8(..3) == 0,
        };
        self.styles = self.types.iter().map(style).collect();
    }

    pub fn row(&mut self, id: i64) -> Row {
        (0..self.types.len()).map(|column| if column == 0 { id.into() } else { self.value(column, id) }).collect()
    }

    pub fn value(&mut self, column: usize, id: i64) -> Value {
        let (random, style, ty) = (&mut self.random, self.styles[column], self.types[column]);
        if random.u8(..100) < style.nulls {
            return Value::Null;
        }
        let is_outlier = style.outliers && random.u8(..100) == 0;
        let number = match is_outlier {
            true => [i64::MIN, i64::MAX, -129, 128, 32768, -1 << 31][random.usize(..6)],
            false => random.i64(-style.spread..=style.spread) + if style.rising { id } else { 0 },
        };
        let special = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0][random.usize(..5)];
        let float = if is_outlier { special } else { number as f64 / 4.0 };
        match (ty.oid(), ty.physical()) {
            (oid::INTERVAL, _) => {
                Interval { months: number as i32 % 3, days: number as i32 % 61, micros: 0 }.to_bits().into()
            }
            (_, Physical::Bool) => (number > 0).into(),
            (_, Physical::I16) => (number as i16).into(),
            (_, Physical::I32) => (number as i32).into(),
            (_, Physical::I64) => number.into(),
            (_, Physical::I128) => (i128::from(number) << (number & 63)).into(),
            (_, Physical::F32) => (float as f32).into(),
            (_, Physical::F64) => float.into(),
            (_, Physical::Decimal(scale)) => Value::Decimal(if is_outlier { DECIMAL_NAN } else { number }, scale),
            (oid::NUMERIC, _) => {
                let decimal = Value::Decimal(number % 1000 * 10, random.u8(..3));
                to_general(&Vector::single(Physical::Bytes, &decimal)).value(0)
            }
            (oid::INT4_ARRAY, _) => Array::list(Type::INT4, vec![number as i32; random.usize(..3)].into()).to_value(),
            _ if is_outlier && random.bool() => "ab1".repeat(random.usize(..4000)).into(),
            _ if is_outlier => (0..random.usize(..12_000)).map(|_| random.alphanumeric()).collect::<String>().into(),
            _ => {
                let stem = ["", "ab", "abcdefgh", "the quick brown fox "][(number & 3) as usize];
                let digits = if number == 0 { String::new() } else { number.to_string() };
                format!("{stem}{digits}{}", " ".repeat(random.usize(..2))).into()
            }
        }
    }

    /// Its values are mostly taken from `rows`.
    pub fn key(&mut self, rows: &[Row], depth: usize) -> ScanKey {
        let (column, op) = (self.random.usize(..self.types.len()), OPS[self.random.usize(..OPS.len())]);
        let (ty, negated) = (self.types[column], self.random.bool());
        match self.random.u8(..12) {
            0 | 1 if depth < 2 => {
                let keys = (0..self.random.usize(..4)).map(|_| self.key(rows, depth + 1)).collect();
                if negated { ScanKey::Or(keys) } else { ScanKey::And(keys) }
            }
            2 => ScanKey::IsNull { column, negated },
            3 => {
                let right = self.types.iter().rposition(|&other| other == ty).unwrap();
                ScanKey::CompareColumns { left: column, op, right }
            }
            4 | 5 => {
                let count = [0, 1, 3, 7, 30, 400][self.random.usize(..6)];
                let mut values: Vec<_> = (0..count).map(|_| self.operand(rows, column)).collect();
                values.retain(|value| !value.is_null() || count == 3);
                let set = Arc::new(ValueSet::new(ty, &Vector::from_values(ty.physical(), &values)));
                ScanKey::In { column, set, negated }
            }
            6..=8 if matches!(ty.oid(), oid::TEXT | oid::BPCHAR) => {
                let patterns = ["%b1%", "ab%", "%1", "%quick%fox _1%", "abcdefgh-%", "_b%", "%", "", "%1a%", "%23%"];
                let pattern = Pattern::new(patterns[self.random.usize(..patterns.len())], self.random.u8(..8) == 0);
                ScanKey::Like { column, pattern: Arc::new(pattern.unwrap()), negated }
            }
            6 if ty.is_integer() => {
                // Inside an OR it is never dropped, so the rows that pass can be predicted.
                let keys: Vec<_> = (0..5).filter_map(|_| self.operand(rows, column).as_i64()).collect();
                let filter = ScanKey::Join { column, filter: Arc::new(JoinFilter::new(&keys)) };
                ScanKey::Or(vec![filter])
            }
            9 if depth == 0 => {
                let bound = |op| ScanKey::Compare { column, op, value: self.operand(rows, column) };
                ScanKey::And([CompareOp::Ge, CompareOp::Lt].map(bound).into())
            }
            _ => ScanKey::Compare { column, op, value: self.operand(rows, column) },
        }
    }

    fn operand(&mut self, rows: &[Row], column: usize) -> Value {
        if rows.is_empty() || self.random.u8(..5) == 0 {
            return self.value(column, 0);
        }
        rows[self.random.usize(..rows.len())][column].clone()
    }
}
