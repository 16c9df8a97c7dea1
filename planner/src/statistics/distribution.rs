//! The share of rows that compare in some way with a value.

use std::cmp::Ordering;

use types::interval::MICROS_PER_DAY;
use types::numeric::Numeric;
use types::order::compare_values;
use types::{CompareOp, Type, Value, oid};

use super::ColumnStatistics;

impl ColumnStatistics {
    /// For a table that now has `rows` rows.
    pub fn distinct_values(&self, rows: f64) -> f64 {
        if self.distinct < 0.0 { -self.distinct * rows } else { self.distinct }.max(1.0)
    }

    /// The share of rows for which `column op value` holds. `ty` is the value's, and may be wider than the column's.
    pub fn share(&self, op: CompareOp, value: &Value, ty: Type, rows: f64) -> f64 {
        let passing = self.common.iter().filter(|(common, _)| op.holds(self.compare(common, value, ty)));
        let among_common: f64 = passing.map(|(_, share)| share).sum();
        let one_value = 1.0 / (self.distinct_values(rows) - self.common.len() as f64).max(1.0);
        let below = || self.histogram_share(value, ty);
        let among_others = match op {
            CompareOp::Eq if among_common > 0.0 => 0.0,
            CompareOp::Eq => one_value,
            CompareOp::Ne => return (1.0 - self.null_share - self.share(CompareOp::Eq, value, ty, rows)).max(0.0),
            CompareOp::Lt => below(),
            CompareOp::Le => below() + one_value,
            CompareOp::Gt => 1.0 - below() - one_value,
            CompareOp::Ge => 1.0 - below(),
        };
        among_common + among_others.clamp(0.0, 1.0) * self.uncommon_share()
    }

    /// The share that the histogram describes.
    pub fn uncommon_share(&self) -> f64 {
        (1.0 - self.null_share - self.common.iter().map(|(_, share)| share).sum::<f64>()).max(0.0)
    }

    /// Whether some value is so common that it deserves a plan of its own.
    pub fn is_skewed(&self, rows: f64) -> bool {
        let typical = 1.0 / self.distinct_values(rows);
        let ends = self.common.first().into_iter().chain(self.common.last());
        ends.into_iter().any(|(_, share)| !(typical / 4.0..typical * 4.0).contains(share))
    }

    fn histogram_share(&self, value: &Value, ty: Type) -> f64 {
        let bounds = &self.histogram;
        if bounds.len() < 2 {
            return 0.5;
        }
        let next = bounds.partition_point(|bound| self.compare(bound, value, ty).is_lt());
        if next == 0 || next == bounds.len() {
            return if next == 0 { 0.0 } else { 1.0 };
        }
        let (low, high) = (magnitude(&bounds[next - 1], self.ty), magnitude(&bounds[next], self.ty));
        let within = (magnitude(value, ty) - low) / (high - low);
        let within = if within.is_finite() { within.clamp(0.0, 1.0) } else { 0.5 };
        ((next - 1) as f64 + within) / (bounds.len() - 1) as f64
    }

    fn compare(&self, known: &Value, value: &Value, ty: Type) -> Ordering {
        match (known, value) {
            (Value::Bytes(known), Value::Bytes(value)) if matches!(ty.oid(), oid::TEXT | oid::VARCHAR | oid::NAME) => {
                known.cmp(value)
            }
            (Value::Bytes(_) | Value::I128(_), _) if ty.is(self.ty) => compare_values(ty.plain(), known, value),
            _ => magnitude(known, self.ty).total_cmp(&magnitude(value, ty)),
        }
    }
}

/// A value's rough place on a line that the types which can be compared with it share.
fn magnitude(value: &Value, ty: Type) -> f64 {
    match value {
        Value::Null => f64::NAN,
        Value::Bool(value) => f64::from(*value),
        Value::I16(value) => f64::from(*value),
        Value::I32(days) if ty.is(Type::DATE) => f64::from(*days) * MICROS_PER_DAY as f64,
        Value::I32(value) => f64::from(*value),
        Value::I64(value) => *value as f64,
        Value::I128(value) => *value as f64,
        Value::F32(value) => f64::from(*value),
        Value::F64(value) => *value,
        Value::Decimal(units, scale) => *units as f64 / 10f64.powi(i32::from(*scale)),
        Value::Bytes(_) if ty.is(Type::NUMERIC) => Numeric::from_value(value).map_or(f64::NAN, |each| each.to_f64()),
        Value::Bytes(bytes) => bytes.iter().take(8).rev().fold(0.0, |rest, &byte| (rest + f64::from(byte)) / 256.0),
    }
}
