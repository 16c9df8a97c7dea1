//! A new table's `INHERITS`, `PARTITION OF` and `PARTITION BY`.

use std::sync::Arc;

use catalog::{Column, ColumnMap, Generated, Persistence, Relation, Table, TableKind};
use parser::ast::{self, ConstraintKind};
use storage::LockMode;
use types::{Error, Result, bail, error};

use super::{bound, check_persistence, constraints, indexes, key};
use crate::Context;
use crate::ddl::table_edit::TableEdit;
use crate::ddl::{column, lookup};

/// What a table that is being created takes from its parents.
pub(in crate::ddl) struct Heritage<'a> {
    written: &'a ast::Lineage,
    parents: Vec<Arc<Table>>,
    /// The columns to which parents give different defaults, and the table none so far.
    disputed: Vec<usize>,
}

/// What a child's column takes from its parent's.
pub(super) fn inherited_column(theirs: &Column, is_partition: bool) -> Column {
    let mut column = Column::new(&theirs.name, theirs.ty);
    (column.inherited, column.collation, column.generated) = (true, theirs.collation, theirs.generated);
    (column.tuning.storage, column.tuning.compression) = (theirs.tuning.storage, theirs.tuning.compression);
    column.identity = theirs.identity.filter(|_| is_partition);
    column
}

/// `kind` starts the message.
fn check_same_type(kind: &str, first: &Column, second: &Column) -> Result<()> {
    let name = &first.name;
    if first.ty.plain() != second.ty.plain() || first.ty.typmod() != second.ty.typmod() {
        return Err(error!(DATATYPE_MISMATCH, "{kind} \"{name}\" has a type conflict").detail(format!(
            "{} versus {}",
            first.ty.sql_name(),
            second.ty.sql_name()
        )));
    }
    if first.collation != second.collation || first.ty != second.ty {
        bail!(COLLATION_MISMATCH, "{kind} \"{name}\" has a collation conflict");
    }
    Ok(())
}

/// If the new table inherits a column of this name, makes that one its own too, and gives its position.
pub(in crate::ddl) fn merge_column(edit: &mut TableEdit, own: &Column) -> Result<Option<usize>> {
    let is_inherited = |column: &&mut Column| column.inherited && edit.stored.is_none();
    let Some(position) = edit.table.column_position(&own.name) else { return Ok(None) };
    let Some(column) = edit.table.columns.get_mut(position).filter(is_inherited) else { return Ok(None) };
    check_same_type("column", column, own)?;
    column.inherited = false;
    Ok(Some(position))
}

impl<'a> Heritage<'a> {
    /// Gives the table its parents' columns.
    pub fn begin(cx: &mut Context, edit: &mut TableEdit, written: &'a ast::Lineage) -> Result<Self> {
        if written.partition_by.is_some() {
            if written.bound.is_none() && !written.parents.is_empty() {
                bail!(INVALID_OBJECT_DEFINITION, "cannot create partitioned table as inheritance child");
            }
            if edit.table.persistence == Persistence::Unlogged {
                bail!(FEATURE_NOT_SUPPORTED, "partitioned tables cannot be unlogged");
            }
            if !edit.table.options.0.is_empty() {
                return Err(super::alter::no_storage_parameters());
            }
        }
        let mut heritage = Self { written, parents: Vec::new(), disputed: Vec::new() };
        for name in &written.parents {
            let parent = heritage.open_parent(cx, &edit.table, name)?;
            heritage.take_columns(cx, edit, &parent)?;
            edit.table.parents.push(parent.oid);
            heritage.parents.push(parent);
        }
        if let Some((bound, parent)) = written.bound.as_ref().zip(heritage.parents.first()) {
            edit.table.bound = Some(bound::define(cx, parent, &edit.table.name, bound)?);
        }
        Ok(heritage)
    }

    fn open_parent(&self, cx: &mut Context, child: &Table, name: &ast::QualifiedName) -> Result<Arc<Table>> {
        let is_partition = self.written.bound.is_some();
        let mode = if is_partition { LockMode::AccessExclusive } else { LockMode::ShareUpdateExclusive };
        let parent = match lookup::open_for_change(cx, name, mode)? {
            Relation::Table(table) if table.kind == TableKind::Heap && table.materialization.is_none() => table,
            other => {
                bail!(WRONG_OBJECT_TYPE, "inherited relation \"{}\" is not a table or foreign table", other.name())
            }
        };
        let name = &parent.name;
        if child.parents.contains(&parent.oid) {
            bail!(DUPLICATE_TABLE, "relation \"{name}\" would be inherited from more than once");
        }
        if is_partition {
            cx.require_unused(parent.oid, "CREATE TABLE .. PARTITION OF")?;
        } else if parent.is_partitioned() {
            bail!(WRONG_OBJECT_TYPE, "cannot inherit from partitioned table \"{name}\"");
        } else if parent.bound.is_some() {
            bail!(WRONG_OBJECT_TYPE, "cannot inherit from partition \"{name}\"");
        }
        check_persistence(child, &parent, is_partition.then_some("create"))?;
        Ok(parent)
    }

    fn take_columns(&mut self, cx: &mut Context, edit: &mut TableEdit, parent: &Table) -> Result<()> {
        for (_, theirs) in parent.live_columns() {
            let Some(position) = edit.table.column_position(&theirs.name) else {
                column::append(edit, inherited_column(theirs, self.written.bound.is_some()))?;
                continue;
            };
            let (own, name) = (&edit.table.columns[position], &theirs.name);
            cx.notice(Error::notice(format!("merging multiple inherited definitions of column \"{name}\"")));
            check_same_type("inherited column", own, theirs)?;
            if own.generated != theirs.generated {
                bail!(DATATYPE_MISMATCH, "inherited column \"{name}\" has a generation conflict");
            }
        }
        let columns = ColumnMap::between(parent, &edit.table);
        for (position, theirs) in parent.live_columns() {
            let Some(default) = theirs.default.as_ref().map(|default| columns.translate(default)) else { continue };
            let position = columns.position(position);
            if *edit.table.columns[position].default.get_or_insert_with(|| default.clone()) != default {
                self.disputed.push(position);
            }
        }
        Ok(())
    }

    /// Checks what the statement says of a column against what the parents say.
    pub fn check_column(
        &mut self,
        cx: &mut Context,
        edit: &TableEdit,
        position: usize,
        written: &[ast::Constraint],
    ) -> Result<()> {
        let column = &edit.table.columns[position];
        let name = &column.name;
        if self.parents.iter().all(|parent| parent.column_position(name).is_none()) {
            return Ok(());
        }
        if !column.inherited {
            cx.notice(Error::notice(format!("merging column \"{name}\" with inherited definition")));
        }
        for constraint in written {
            let problem = match (&constraint.kind, column.generated) {
                (ConstraintKind::Identity { .. }, _) if edit.table.bound.is_some() => {
                    bail!(FEATURE_NOT_SUPPORTED, "identity columns are not supported on partitions")
                }
                (ConstraintKind::Generated { .. }, None) => {
                    return Err(error!(
                        INVALID_COLUMN_DEFINITION,
                        "child column \"{name}\" specifies generation expression"
                    )
                    .hint("A child table column cannot be generated unless its parent column is."));
                }
                (ConstraintKind::Default(_), Some(_)) => "but specifies default",
                (ConstraintKind::Identity { .. }, Some(_)) => "but specifies identity",
                (&ConstraintKind::Generated { stored, .. }, Some(kind)) if stored != (kind == Generated::Stored) => {
                    "of different kind"
                }
                (ConstraintKind::Default(_) | ConstraintKind::Generated { .. }, _) => {
                    self.disputed.retain(|&other| other != position);
                    continue;
                }
                _ => continue,
            };
            bail!(INVALID_COLUMN_DEFINITION, "column \"{name}\" inherits from generated column {problem}");
        }
        Ok(())
    }

    /// Once the columns are complete.
    pub fn define_key(&self, cx: &mut Context, edit: &mut TableEdit) -> Result<()> {
        if let Some(column) = self.disputed.first().map(|&position| &edit.table.columns[position]) {
            let (what, each) = if column.generated.is_some() {
                ("generation expressions", "generation expression")
            } else {
                ("default values", "default")
            };
            return Err(error!(INVALID_COLUMN_DEFINITION, "column \"{}\" inherits conflicting {what}", column.name)
                .hint(format!("To resolve the conflict, specify a {each} explicitly.")));
        }
        if let Some(written) = &self.written.partition_by {
            edit.table.partition_key = Some(key::define(cx, edit, written)?);
        }
        Ok(())
    }

    /// Once the table has its own constraints.
    pub fn finish(self, cx: &mut Context, mut edit: TableEdit) -> Result<()> {
        for parent in &self.parents {
            for theirs in parent.constraints.iter().filter(|theirs| constraints::is_heritable(theirs)) {
                constraints::inherit(cx, &mut edit, parent, theirs)?;
            }
        }
        let table = edit.finish(cx)?;
        table.all_indexes().try_for_each(|index| indexes::check_covers_key(&table, index))?;
        match self.parents.first().filter(|_| table.bound.is_some()) {
            Some(parent) => super::attach::complete_partition(cx, parent, table.oid),
            None => Ok(()),
        }
    }
}
