//! What a Modify node returns for the rows that it changed, in the order of its input.

use std::sync::Arc;

use expr::ColumnId;
use planner::plan::{Attribute, Modify};
use storage::Tid;
use types::{Batch, Oid, Physical, Value, Vector};

use super::found::repeated;
use crate::Statement;
use crate::rows::RowBuffer;

/// Some of the rows of one input batch.
#[derive(Clone)]
pub(super) struct Rows {
    pub batch: Batch,
    /// Where each was in that batch, unless these are all of it.
    places: Option<Vec<u32>>,
}

impl Rows {
    pub fn new(batch: Batch) -> Self {
        Self { batch, places: None }
    }

    /// `rows` ascend.
    pub fn pick(&self, rows: &[u32]) -> Self {
        if rows.len() == self.batch.len {
            return self.clone();
        }
        Self { batch: self.batch.gather(rows), places: Some(rows.iter().map(|&row| self.place(row)).collect()) }
    }

    fn place(&self, row: u32) -> u32 {
        self.places.as_ref().map_or(row, |places| places[row as usize])
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deed {
    Insert,
    Update,
    /// An update by ON CONFLICT. Clients tell it from an insert by `xmax <> 0`.
    Upsert,
    Delete,
}

enum Source {
    /// NULL if the rows end before this position, as inserted ones do before the old row.
    Input(usize),
    New(Attribute),
    /// The `xmax` of the row as found, which this statement has ended.
    Ender,
    /// `merge_action()`.
    Deed,
}

pub(super) struct Returning {
    table: Oid,
    sources: Vec<(Source, Physical)>,
    rows: RowBuffer,
    places: Vec<u32>,
    count: usize,
}

impl Returning {
    pub fn new(node: &Modify, layout: &[ColumnId], output: &[(ColumnId, Physical)]) -> Self {
        let source =
            |id| match (layout.iter().position(|each| *each == id), node.new.iter().find(|(new, _)| *new == id)) {
                _ if node.target.old.contains(&(id, Attribute::Xmax)) => Source::Ender,
                (Some(position), _) => Source::Input(position),
                (None, Some((_, attribute))) => Source::New(*attribute),
                (None, None) => Source::Deed,
            };
        let sources = output.iter().map(|&(id, physical)| (source(id), physical)).collect();
        Self { table: node.target.table.oid, sources, rows: RowBuffer::default(), places: Vec::new(), count: 0 }
    }

    pub fn only_counts(&self) -> bool {
        self.sources.is_empty()
    }

    /// Stands in for [`Self::add`] when no column is returned.
    pub fn count(&mut self, rows: usize) {
        self.count += rows;
    }

    /// `new` has the whole rows as written, and where they went.
    pub fn add(&mut self, statement: &Statement, deed: Deed, rows: &Rows, new: Option<(&Batch, &[Tid])>) {
        let len = rows.batch.len;
        self.count += len;
        if self.only_counts() || len == 0 {
            return;
        }
        let xid = || statement.transaction().write_id().xid() as i64;
        let columns = self.sources.iter().map(|(source, physical)| match (source, new) {
            (Source::Input(position), _) if *position < rows.batch.columns.len() => {
                rows.batch.columns[*position].clone()
            }
            (Source::New(attribute), Some((values, tids))) => match attribute {
                Attribute::User(position) => values.columns[*position].clone(),
                Attribute::Ctid => Arc::new(tids.iter().map(|tid| tid.to_u64() as i64).collect::<Vec<_>>().into()),
                Attribute::Xmin => repeated(xid(), len),
                Attribute::Xmax => repeated(if deed == Deed::Upsert { xid() } else { 0 }, len),
                Attribute::TableOid => repeated(self.table.0.into(), len),
            },
            (Source::Ender, _) if deed != Deed::Insert => repeated(xid(), len),
            (Source::Deed, _) => {
                let name = match deed {
                    Deed::Insert => "INSERT",
                    Deed::Update | Deed::Upsert => "UPDATE",
                    Deed::Delete => "DELETE",
                };
                Arc::new(Vector::single(Physical::Bytes, &Value::from(name)).repeat(0, len))
            }
            _ => Arc::new(Vector::all_null(*physical, len)),
        });
        self.rows.append(&Batch::new(columns.collect(), len));
        self.places.extend((0..len as u32).map(|row| rows.place(row)));
    }

    /// Takes over the rows of another that has the same output.
    pub fn absorb(&mut self, other: &mut Self) {
        self.count += std::mem::take(&mut other.count);
        self.rows.append(&other.rows.take());
        self.places.append(&mut other.places);
    }

    /// All that was added since the last call.
    pub fn take(&mut self) -> Batch {
        let mut batch = Batch { len: std::mem::take(&mut self.count), ..self.rows.take() };
        if !self.places.is_sorted() {
            let mut order: Vec<u32> = (0..batch.len as u32).collect();
            order.sort_by_key(|&row| self.places[row as usize]);
            batch = batch.gather(&order);
        }
        self.places.clear();
        batch
    }
}
