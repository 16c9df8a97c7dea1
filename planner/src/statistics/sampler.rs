//! Building statistics from whole pages of rows.
//!
//! Rows of one page are not independent: equal values are often stored side by side. So a run of equal neighbours
//! counts as one sighting of its value wherever chance matters.

use catalog::Table;
use types::order::{KeyColumn, SortKeys, is_comparable};
use types::{Batch, Physical, Result, SortOrder, Type, Value, Vector};

use super::{ColumnStatistics, TableStatistics};

pub const SAMPLE_ROWS: usize = 30_000;
const MOST_COMMON: usize = 100;
const BUCKETS: usize = 100;
/// Longer values are counted but not kept, and are taken to be all different.
const WIDEST_KEPT: usize = 512;
/// A run this long may span pages, so that the sample shows most of the values that there are.
const LONG_RUN: f64 = 256.0;

pub struct Sampler {
    table_columns: usize,
    positions: Vec<usize>,
    samples: Vec<Sample>,
    rows_seen: usize,
    rows_kept: usize,
    /// One row in this many is kept.
    stride: usize,
}

struct Sample {
    ty: Type,
    /// NULL also stands for a value that is too wide.
    values: Vector,
    nulls: usize,
    too_wide: usize,
    bytes: usize,
}

/// The rows of the sample that hold one value.
struct Group<'a> {
    rows: &'a [u32],
    runs: usize,
}

impl Sampler {
    pub fn new(table: &Table) -> Self {
        let sample = |ty: Type| Sample { ty, values: Vector::new(ty.physical()), nulls: 0, too_wide: 0, bytes: 0 };
        let (positions, samples) = table.live_columns().map(|(position, column)| (position, sample(column.ty))).unzip();
        Self { table_columns: table.columns.len(), positions, samples, rows_seen: 0, rows_kept: 0, stride: 1 }
    }

    /// The positions in the table of the columns that each batch must have.
    pub fn columns(&self) -> &[usize] {
        &self.positions
    }

    /// Batches come in the table's order.
    pub fn add(&mut self, batch: &Batch) {
        let first = self.rows_seen.next_multiple_of(self.stride) - self.rows_seen;
        let kept: Vec<u32> = (first as u32..batch.len as u32).step_by(self.stride).collect();
        for (sample, vector) in self.samples.iter_mut().zip(&batch.columns) {
            sample.add(vector, &kept);
        }
        self.rows_seen += batch.len;
        self.rows_kept += kept.len();
        if self.rows_kept > 2 * SAMPLE_ROWS {
            let every_other: Vec<u32> = (0..self.rows_kept as u32).step_by(2).collect();
            self.samples.iter_mut().for_each(|sample| sample.values = sample.values.gather(&every_other));
            self.rows_kept = every_other.len();
            self.stride *= 2;
        }
    }

    pub fn finish(self, table_rows: u64) -> Result<TableStatistics> {
        let mut columns = vec![None; self.table_columns];
        let rows = table_rows.max(self.rows_seen as u64);
        for (&position, sample) in self.positions.iter().zip(&self.samples).filter(|_| self.rows_seen > 0) {
            runtime::check_interrupt()?;
            columns[position] = Some(sample.summary(self.rows_seen as f64, rows as f64));
        }
        Ok(TableStatistics { rows, columns })
    }
}

impl Sample {
    fn add(&mut self, vector: &Vector, kept: &[u32]) {
        let width = |row: usize| vector.physical().width().unwrap_or_else(|| vector.strings().get(row).len());
        for row in 0..vector.len() {
            if vector.is_null(row) {
                self.nulls += 1;
            } else {
                self.bytes += width(row);
                self.too_wide += usize::from(width(row) > WIDEST_KEPT);
            }
        }
        if vector.physical() != Physical::Bytes {
            return self.values.append_rows(vector, kept);
        }
        for &row in kept {
            if width(row as usize) > WIDEST_KEPT {
                self.values.push_null();
            } else {
                self.values.append_rows(vector, &[row]);
            }
        }
    }

    fn summary(&self, seen: f64, table_rows: f64) -> ColumnStatistics {
        let (null_share, wide_share) = (self.nulls as f64 / seen, self.too_wide as f64 / seen);
        let mut statistics = ColumnStatistics {
            ty: self.ty,
            null_share,
            width: self.bytes as f64 / (seen - self.nulls as f64).max(1.0),
            distinct: null_share - 1.0,
            common: Vec::new(),
            histogram: Vec::new(),
            correlation: 0.0,
        };
        let present: Vec<u32> =
            (0..self.values.len() as u32).filter(|&row| !self.values.is_null(row as usize)).collect();
        if present.is_empty() || !is_comparable(self.ty) {
            return statistics;
        }
        let values = self.values.gather(&present);
        let keys =
            SortKeys::encode(&[KeyColumn { ty: self.ty, order: SortOrder::ASCENDING, vector: &values }], values.len());
        let sorted = keys.sorted_rows();
        let groups: Vec<Group<'_>> = sorted
            .chunk_by(|&a, &b| keys.get(a as usize) == keys.get(b as usize))
            .map(|rows| Group { rows, runs: rows.chunk_by(|a, b| a + 1 == *b).count() })
            .collect();

        let share = 1.0 - null_share - wide_share;
        let narrow = distinct_values(&groups, sorted.len() as f64, table_rows * share);
        let distinct = narrow + wide_share * table_rows;
        statistics.distinct = if distinct > 0.1 * table_rows { -(distinct / table_rows).min(1.0) } else { distinct };
        statistics.correlation = correlation(&sorted);

        let common = commonest(&groups, narrow);
        let value = |row: u32| values.value(row as usize);
        let entry = |group: &Group<'_>| (value(group.rows[0]), share * group.rows.len() as f64 / sorted.len() as f64);
        statistics.common = common.iter().map(|&group| entry(&groups[group])).collect();
        let others = groups.iter().enumerate().filter(|(group, _)| !common.contains(group));
        let others: Vec<u32> = others.flat_map(|(_, group)| group.rows).copied().collect();
        if others.len() > 1 {
            let buckets = BUCKETS.min(others.len() - 1);
            statistics.histogram = (0..=buckets)
                .map(|bound| others[bound * (others.len() - 1) / buckets])
                .map(value)
                .collect::<Vec<Value>>();
        }
        statistics
    }
}

/// Haas and Stokes's first-order jackknife, over runs.
fn distinct_values(groups: &[Group<'_>], sampled: f64, population: f64) -> f64 {
    let seen = groups.len() as f64;
    let runs = groups.iter().map(|group| group.runs).sum::<usize>() as f64;
    if sampled / runs >= LONG_RUN {
        return seen;
    }
    let seen_once = groups.iter().filter(|group| group.runs == 1).count() as f64;
    let sampled_share = (sampled / population).min(1.0);
    (seen / (1.0 - (1.0 - sampled_share) * seen_once / runs)).round().clamp(seen, population.max(seen))
}

/// Every value if there are few, and otherwise those that are commoner than chance explains.
fn commonest(groups: &[Group<'_>], distinct: f64) -> Vec<usize> {
    let rows = groups.iter().map(|group| group.rows.len()).sum::<usize>() as f64;
    let run = rows / groups.iter().map(|group| group.runs).sum::<usize>() as f64;
    let expected = rows / run / distinct;
    let complete = distinct <= MOST_COMMON as f64 && (groups.len() as f64) < rows;
    let threshold = if complete { 0.0 } else { run * (expected + 4.0 * expected.sqrt() + 4.0) };
    let mut common: Vec<usize> = (0..groups.len()).filter(|&at| groups[at].rows.len() as f64 > threshold).collect();
    common.sort_by_key(|&at| std::cmp::Reverse(groups[at].rows.len()));
    common.truncate(MOST_COMMON);
    common
}

/// Spearman's, between each row's rank and its place.
fn correlation(sorted: &[u32]) -> f64 {
    let count = sorted.len() as f64;
    let squares: f64 = sorted.iter().enumerate().map(|(rank, &row)| (rank as f64 - f64::from(row)).powi(2)).sum();
    if count < 2.0 { 1.0 } else { 1.0 - 6.0 * squares / (count * (count * count - 1.0)) }
}

#[cfg(test)]
mod tests {
    use catalog::Column;
    use types::CompareOp;

    use super::*;

    /// Samples every thirtieth page of 100 rows, of a million.
    fn sampled(value: impl Fn(i64) -> Option<i64>) -> ColumnStatistics {
        let mut sampler = Sampler::new(&Table { columns: vec![Column::new("a", Type::INT8)], ..Table::default() });
        for start in (0..1_000_000).step_by(3000) {
            let values: Vec<Value> = (start..start + 100).map(|row| value(row).into()).collect();
            sampler.add(&Batch::from_vectors([Vector::from_values(Physical::I64, &values)], 100));
        }
        sampler.finish(1_000_000).unwrap().columns.remove(0).unwrap()
    }

    fn scattered(row: i64) -> i64 {
        let mixed = (row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 33) as i64
    }

    fn assert_near(found: f64, wanted: f64) {
        assert!((found / wanted - 1.0).abs() < 0.15, "{found} is far from {wanted}");
    }

    #[test]
    fn distinct_values_are_counted_however_they_are_stored() {
        assert_near(sampled(Some).distinct_values(1e6), 1e6);
        assert_near(sampled(|row| Some(row / 4)).distinct_values(1e6), 250_000.0);
        assert_near(sampled(|row| Some(row / 100_000)).distinct_values(1e6), 10.0);
        assert_near(sampled(|row| Some(scattered(row) % 50_000)).distinct_values(1e6), 50_000.0);
    }

    #[test]
    fn common_values_and_nulls_get_their_shares() {
        let statistics = sampled(|row| [None, Some(7), Some(scattered(row)), Some(scattered(row))][row as usize % 4]);
        assert_near(statistics.null_share, 0.25);
        assert_near(statistics.share(CompareOp::Eq, &Value::I64(7), Type::INT8, 1e6), 0.25);
        assert_near(statistics.share(CompareOp::Gt, &Value::I64(1 << 30), Type::INT8, 1e6), 0.25);
    }

    #[test]
    fn correlation_tells_the_stored_order() {
        assert_near(sampled(Some).correlation, 1.0);
        assert_near(sampled(|row| Some(-row)).correlation, -1.0);
        assert!(sampled(|row| Some(scattered(row))).correlation.abs() < 0.05);
    }
}
