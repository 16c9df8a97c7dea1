//! What the optimizer is told of the tables and of the connection.

use std::sync::Arc;

use catalog::{Index, Table};
use functions::Environment;
use types::{Result, Value};

use crate::statistics::TableStatistics;

pub struct Context<'a> {
    pub measurements: &'a dyn Measurements,
    pub settings: &'a Settings,
    pub environment: &'a dyn Environment,
    /// These become constants. Without them the plan is generic: right for any values.
    pub parameters: Option<&'a [Value]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Optimized {
    /// Knowing the parameters' values might give a better plan.
    pub wants_parameters: bool,
}

pub trait Measurements {
    fn table(&self, table: &Table) -> Result<TableFacts>;

    /// None if the index must not be used.
    fn index(&self, index: &Index) -> Result<Option<IndexFacts>>;
}

#[derive(Clone, Debug)]
pub struct TableFacts {
    pub pages: u64,
    pub cached_pages: u64,
    pub all_visible_pages: u64,
    pub rows: u64,
    /// Whether the table takes scan keys.
    pub push_down: bool,
    pub statistics: Option<Arc<TableStatistics>>,
}

impl Default for TableFacts {
    fn default() -> Self {
        Self { pages: 0, cached_pages: 0, all_visible_pages: 0, rows: 0, push_down: true, statistics: None }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexFacts {
    pub pages: u64,
    pub cached_pages: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub enable_seqscan: bool,
    pub enable_indexscan: bool,
    pub enable_indexonlyscan: bool,
    /// Whether an OR may be answered from several indexes.
    pub enable_bitmapscan: bool,
    pub enable_sort: bool,
    pub enable_hashjoin: bool,
    pub enable_mergejoin: bool,
    pub enable_nestloop: bool,
    pub enable_quals_push_down: bool,
    pub enable_indexscan_prefetch: bool,
    /// Each of these five scales the optimizer's own figures by its ratio to its default.
    pub seq_page_cost: f64,
    pub random_page_cost: f64,
    pub cpu_tuple_cost: f64,
    pub cpu_index_tuple_cost: f64,
    pub cpu_operator_cost: f64,
    pub effective_io_concurrency: usize,
    /// 1 keeps joins in the order written.
    pub join_collapse_limit: usize,
    pub workers: usize,
}

impl Settings {
    pub const DEFAULT: Self = Self {
        enable_seqscan: true,
        enable_indexscan: true,
        enable_indexonlyscan: true,
        enable_bitmapscan: true,
        enable_sort: true,
        enable_hashjoin: true,
        enable_mergejoin: true,
        enable_nestloop: true,
        enable_quals_push_down: true,
        enable_indexscan_prefetch: true,
        seq_page_cost: 1.0,
        random_page_cost: 4.0,
        cpu_tuple_cost: 0.01,
        cpu_index_tuple_cost: 0.005,
        cpu_operator_cost: 0.0025,
        effective_io_concurrency: 512,
        join_collapse_limit: 8,
        workers: 1,
    };
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}
