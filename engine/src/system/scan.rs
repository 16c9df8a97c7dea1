//! The access method of system tables.

use std::sync::Arc;

use storage::Snapshot;
use storage::am::{self, ScanColumn, ScanKey, ScanRequest, ScanStats, TableColumn, TableSize};
use types::{Batch, Result, Vector};

use super::SystemTable;
use super::rows::Rows;
use crate::Environment;

/// Counting the rows would cost as much as reading them.
const ESTIMATED_ROWS: u64 = 500;

#[derive(Clone)]
pub(super) struct VirtualTable {
    declared: &'static SystemTable,
    columns: Arc<[TableColumn]>,
    environment: Arc<Environment>,
}

impl VirtualTable {
    pub fn new(declared: &'static SystemTable, table: &catalog::Table, environment: Arc<Environment>) -> Self {
        Self {
            declared,
            columns: table.columns.iter().map(|column| TableColumn::new(column.ty)).collect(),
            environment,
        }
    }
}

impl am::Table for VirtualTable {
    fn columns(&self) -> &[TableColumn] {
        &self.columns
    }

    fn size(&self) -> TableSize {
        TableSize { rows: ESTIMATED_ROWS, ..TableSize::default() }
    }

    fn begin_scan(&self, request: ScanRequest<'_>) -> Result<Box<dyn am::Scan>> {
        let (columns, keys) = (request.columns.to_vec(), request.keys.to_vec());
        Ok(Box::new(VirtualScan {
            table: self.clone(),
            columns,
            keys,
            rows: None,
            next: 0,
            stats: ScanStats::default(),
        }))
    }
}

struct VirtualScan {
    table: VirtualTable,
    columns: Vec<ScanColumn>,
    keys: Vec<ScanKey>,
    /// Those that pass the keys, once the first has been asked for.
    rows: Option<Batch>,
    next: usize,
    stats: ScanStats,
}

impl VirtualScan {
    fn compute(&mut self) -> Result<Batch> {
        let stored =
            self.columns.iter().filter_map(|column| if let ScanColumn::Stored(at) = column { Some(*at) } else { None });
        let mut positions: Vec<_> = stored.collect();
        self.keys.iter().for_each(|key| key.for_each_column(&mut |position| positions.push(position)));
        positions.sort_unstable();
        positions.dedup();
        let all = Rows::compute(self.table.declared, &self.table.environment, &positions, &self.keys)?;
        let vector = |position| &*all.columns[positions.partition_point(|&other| other < position)];
        let mut kept: Vec<_> = (0..all.len as u32).collect();
        for key in &self.keys {
            let passed = key.evaluate(all.len, &|position| (self.table.columns[position].ty, vector(position)));
            kept.retain(|&row| passed[row as usize]);
        }
        self.stats.rows_removed += (all.len - kept.len()) as u64;
        let vectors = self.columns.iter().map(|column| match column {
            ScanColumn::Stored(position) => vector(*position).gather(&kept),
            // Computed rows have no place, and no transaction wrote them.
            _ => Vector::from(vec![0i64; kept.len()]),
        });
        Ok(Batch::from_vectors(vectors, kept.len()))
    }
}

impl am::Scan for VirtualScan {
    fn next(&mut self, wanted_rows: usize) -> Result<Option<Batch>> {
        let rows = match self.rows.take() {
            Some(rows) => rows,
            None => self.compute()?,
        };
        let range = self.next..rows.len.min(self.next.saturating_add(wanted_rows.max(1)));
        self.next = range.end;
        let rows = self.rows.insert(rows);
        Ok((!range.is_empty()).then(|| rows.slice(range)))
    }

    fn rescan(&mut self, _snapshot: &Snapshot, keys: &[ScanKey]) -> Result<()> {
        (self.keys, self.rows, self.next) = (keys.to_vec(), None, 0);
        Ok(())
    }

    fn add_key(&mut self, key: ScanKey) {
        self.keys.push(key);
    }

    fn stats(&self) -> ScanStats {
        self.stats
    }
}
