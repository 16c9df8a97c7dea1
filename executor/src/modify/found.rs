//! The target table's row as it lies within an input row, and following it to its newest version.

use std::sync::Arc;

use catalog::Table;
use expr::{ColumnId, Predicate};
use planner::plan::{Attribute, Target};
use storage::Tid;
use storage::am::{self, ScanColumn};
use types::{Batch, Column, Error, Result, Vector, error};

use super::tid_at;
use crate::Context;

pub(super) struct Found {
    pub table: Arc<Table>,
    /// With their positions in the input.
    attributes: Vec<(usize, Attribute)>,
    recheck: Predicate,
}

impl Found {
    pub fn new(target: &Target, layout: &[ColumnId]) -> Self {
        let attribute = |id| target.old.iter().find(|(old, _)| old == id).map(|(_, attribute)| *attribute);
        Self {
            table: target.table.clone(),
            attributes: layout
                .iter()
                .enumerate()
                .filter_map(|(position, id)| Some((position, attribute(id)?)))
                .collect(),
            recheck: Predicate::compile(&target.recheck, layout),
        }
    }

    /// For rows that the operator itself appends to its input, from position `start` on.
    pub fn appended(table: &Arc<Table>, start: usize, attributes: impl Iterator<Item = Attribute>) -> Self {
        Self { table: table.clone(), attributes: (start..).zip(attributes).collect(), recheck: Predicate::default() }
    }

    /// For a row of the family that the target is the first table of.
    pub fn in_member(&self, family: &catalog::Family, batch: &Batch, row: usize) -> Result<Self> {
        let oid = types::Oid(batch.columns[self.position(Attribute::TableOid)?].values::<i64>()[row] as u32);
        let member = &family.members[family.place_of(oid).ok_or_else(|| Error::internal("a row is of no member"))?];
        let attributes = self.attributes.iter().map(|&(position, attribute)| (position, attribute.in_member(member)));
        Ok(Self { table: member.table.clone(), attributes: attributes.collect(), recheck: Predicate::default() })
    }

    pub fn position(&self, wanted: Attribute) -> Result<usize> {
        let found = self.attributes.iter().find(|(_, attribute)| *attribute == wanted);
        found
            .map(|(position, _)| *position)
            .ok_or_else(|| Error::internal(format!("the plan lacks the target's {wanted:?}")))
    }

    pub fn ctids<'a>(&self, batch: &'a Batch) -> Result<&'a Vector> {
        Ok(&batch.columns[self.position(Attribute::Ctid)?])
    }

    pub fn tids(&self, batch: &Batch) -> Result<smallvec::SmallVec<[Tid; 4]>> {
        let ctids = self.ctids(batch)?;
        Ok((0..batch.len).map(|row| tid_at(ctids, row)).collect())
    }

    /// The table's columns in their order, with NULL for any that the input lacks.
    pub fn whole_rows(&self, batch: &Batch) -> Batch {
        let mut columns = vec![None; self.table.columns.len()];
        for &(position, attribute) in &self.attributes {
            if let Attribute::User(column) = attribute {
                columns[column] = Some(batch.columns[position].clone());
            }
        }
        let columns = columns.into_iter().zip(&self.table.columns).map(|(found, column)| {
            found.unwrap_or_else(|| Arc::new(Vector::all_null(column.ty.physical(), batch.len)))
        });
        Batch::new(columns.collect(), batch.len)
    }

    /// Puts these versions, one for each row, in the batch.
    pub fn read_into(&self, batch: &mut Batch, heap: &dyn am::Table, tids: &[Tid]) -> Result<()> {
        let wanted = self.attributes.iter().filter_map(|(_, attribute)| match attribute {
            Attribute::User(position) => Some(ScanColumn::Stored(*position)),
            Attribute::Ctid => Some(ScanColumn::Tid),
            Attribute::Xmin => Some(ScanColumn::Xmin),
            Attribute::Xmax => Some(ScanColumn::Xmax),
            Attribute::TableOid => None,
        });
        let mut columns = heap.read(tids, &wanted.collect::<Vec<_>>())?.columns.into_iter();
        for &(position, attribute) in &self.attributes {
            let column = match attribute {
                Attribute::TableOid => repeated(self.table.oid.0.into(), tids.len()),
                _ => columns.next().expect("a column was read for each attribute"),
            };
            match batch.columns.get_mut(position) {
                Some(old) => *old = column,
                None => batch.columns.push(column),
            }
        }
        Ok(())
    }

    /// Makes the target's columns NULL, as an outer join would.
    pub fn blank(&self, batch: &mut Batch) {
        self.attributes.iter().for_each(|&(position, _)| blank_column(batch, position));
    }

    /// Whether a batch of one row passes the statement's conditions.
    pub fn still_matches(&self, cx: &mut Context, row: &Batch) -> Result<bool> {
        Ok(self.recheck.select(row, cx)?.is_none_or(|rows| !rows.is_empty()))
    }
}

pub(super) fn blank_column(batch: &mut Batch, position: usize) {
    batch.columns[position] = Arc::new(Vector::all_null(batch.columns[position].physical(), batch.len));
}

pub(super) fn repeated(value: i64, len: usize) -> Column {
    Arc::new(vec![value; len].into())
}

#[cold]
pub(super) fn moved_away() -> Error {
    error!(SERIALIZATION_FAILURE, "tuple to be locked was already moved to another partition due to concurrent update")
}

#[cold]
pub(super) fn serialization_failure(change: &str) -> Error {
    error!(SERIALIZATION_FAILURE, "could not serialize access due to concurrent {change}")
}
