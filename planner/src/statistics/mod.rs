//! What a sample says of a table's values.

mod distribution;
mod sampler;

use serde::{Deserialize, Serialize};
use types::{Type, Value};

pub use sampler::{SAMPLE_ROWS, Sampler};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableStatistics {
    /// The table's size when it was sampled.
    pub rows: u64,
    /// By position in the table.
    pub columns: Vec<Option<ColumnStatistics>>,
}

/// All shares are of the table's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnStatistics {
    pub ty: Type,
    pub null_share: f64,
    /// Mean bytes of a value that is not NULL.
    pub width: f64,
    /// A count, or, for a count that grows with the table, minus its share of the rows.
    pub distinct: f64,
    /// The commonest values with their shares, commonest first.
    pub common: Vec<(Value, f64)>,
    /// Bounds that divide the other values into groups of equal size.
    pub histogram: Vec<Value>,
    /// Between the order of the values and the order of the rows, from -1 to 1.
    pub correlation: f64,
}
