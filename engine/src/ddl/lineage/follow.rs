//! Bringing children into line with a table that `ALTER TABLE` has changed.
//!
//! What the table gained and lost is read from its two definitions, so it does not matter which action caused it. Only
//! changes to existing columns are done again from the statement, because their expressions must be bound for each child.

use catalog::{Address, ColumnMap, Constraint, ConstraintKind, Table};
use hashbrown::HashSet;
use parser::ast::{AlterAction, ColumnChange, ColumnTuning};
use storage::LockMode;
use types::{Error, Oid, Result, bail};

use super::constraints::{self, constraint_mut, is_heritable};
use super::create::inherited_column;
use super::key::check_not_in_key;
use super::{children, indexes};
use crate::Context;
use crate::ddl::table_edit::TableEdit;
use crate::ddl::{alter_column, column, lookup};

struct Statement<'a> {
    actions: &'a [&'a AlterAction],
    only: bool,
    mode: LockMode,
    /// A table with several parents is reached more than once.
    reached: HashSet<Oid>,
}

/// The catalog has the table as it is now, and `actions` are in the order in which they ran.
pub(in crate::ddl) fn alter_children(
    cx: &mut Context,
    before: &Table,
    actions: &[&AlterAction],
    only: bool,
    mode: LockMode,
) -> Result<()> {
    Statement { actions, only, mode, reached: HashSet::new() }.alter_children(cx, before)?;
    indexes::index_partitions(cx, before, only)
}

/// Whether the table hands down this constraint, which is one of its own at some time.
fn hands_down<'a>(table: &'a Table, constraint: &Constraint) -> Option<&'a Constraint> {
    table.constraints.iter().find(|each| each.oid == constraint.oid && is_heritable(each))
}

fn is_repeated(change: &ColumnChange) -> bool {
    use ColumnChange::{DropDefault, DropExpression, SetDefault, SetExpression, SetType, Tune};
    matches!(change, SetDefault(_) | DropDefault | SetType { .. } | SetExpression(_) | DropExpression { .. })
        || matches!(change, Tune(ColumnTuning::Statistics(_) | ColumnTuning::Storage(_)))
}

impl Statement<'_> {
    fn alter_children(&mut self, cx: &mut Context, before: &Table) -> Result<()> {
        runtime::check_stack()?;
        let after = lookup::table(cx, before.oid)?;
        if !self.concerns_children(before, &after) {
            return Ok(());
        }
        for child in children(cx, before.oid, self.mode)? {
            let child = lookup::table(cx, child)?;
            cx.require_owner(child.oid)?;
            cx.require_unused(child.oid, "ALTER TABLE")?;
            let mut edit = TableEdit::change(child.clone());
            self.drop_lost(cx, &mut edit, before, &after)?;
            if self.only {
                check_has_not_nulls(&edit.table, before, &after)?;
            } else {
                self.repeat_changes(cx, &mut edit, before)?;
                add_columns(cx, &mut edit, before, &after)?;
                add_constraints(cx, &mut edit, before, &after)?;
            }
            edit.finish(cx)?;
            self.alter_children(cx, &child)?;
        }
        Ok(())
    }

    fn concerns_children(&self, before: &Table, after: &Table) -> bool {
        let heritage = |table: &Table| {
            let columns: Vec<_> = table.columns.iter().map(|column| (column.dropped, column.identity)).collect();
            (
                columns,
                table
                    .constraints
                    .iter()
                    .filter(|it| is_heritable(it))
                    .map(|it| (it.oid, it.validated))
                    .collect::<Vec<_>>(),
            )
        };
        let repeats =
            |action: &&AlterAction| matches!(action, AlterAction::AlterColumn { change, .. } if is_repeated(change));
        heritage(before) != heritage(after) || !self.only && self.actions.iter().any(repeats)
    }

    /// What no parent has any longer goes, unless the child also has it of its own accord or `ONLY` was given.
    fn drop_lost(&self, cx: &mut Context, edit: &mut TableEdit, before: &Table, after: &Table) -> Result<()> {
        let (oid, cascade) =
            (edit.table.oid, self.actions.iter().any(|it| matches!(it, AlterAction::DropColumn { cascade: true, .. })));
        // The parent may have added a column or a constraint of the same name, which is not the old one.
        let others = Table {
            parents: edit.table.parents.iter().copied().filter(|&it| it != before.oid).collect(),
            ..edit.table.clone()
        };
        for (_, lost) in before.live_columns().filter(|(position, _)| after.columns[*position].dropped) {
            let Some(position) = edit.table.column_position(&lost.name) else { continue };
            if cx.catalog().column_sources(&others, &lost.name) > 0 && !self.only {
                continue;
            }
            if std::mem::take(&mut edit.table.columns[position].inherited) && !self.only {
                check_not_in_key(&edit.table, position, "drop")?;
                edit.drop(cx, Address::Column { relation: oid, position }, cascade)?;
            }
        }
        for lost in before.constraints.iter().filter(|it| is_heritable(it) && hands_down(after, it).is_none()) {
            let Some(own) = edit.table.counterpart(before, lost) else { continue };
            let is_kept = self.only || after.constraints.iter().any(|it| it.oid == lost.oid);
            if !is_kept && cx.catalog().constraint_sources(&others, own).next().is_some() {
                continue;
            }
            let own = own.oid;
            let constraint = constraint_mut(&mut edit.table, own);
            if std::mem::take(&mut constraint.inherited) && !is_kept {
                match constraint.kind {
                    ConstraintKind::NotNull { column } => alter_column::drop_not_null(cx, edit, column)?,
                    _ => edit.drop(cx, Address::Constraint { table: oid, oid: own }, false)?,
                }
            }
        }
        Ok(())
    }

    fn repeat_changes(&mut self, cx: &mut Context, edit: &mut TableEdit, before: &Table) -> Result<()> {
        if !self.reached.insert(edit.table.oid) {
            return Ok(());
        }
        for action in self.actions {
            let AlterAction::AlterColumn { name, change } = action else { continue };
            let position = before.column_position(name).and(edit.table.column_position(name));
            let Some(position) = position.filter(|_| is_repeated(change)) else { continue };
            if matches!(change, ColumnChange::SetType { .. }) {
                check_not_in_key(&edit.table, position, "alter")?;
            }
            // A partition's identity is its parent's, which has been changed already.
            let identity = edit.table.columns[position].identity.take_if(|_| edit.table.bound.is_some());
            alter_column::change(cx, edit, name, change)?;
            edit.table.columns[position].identity = edit.table.columns[position].identity.or(identity);
        }
        Ok(())
    }
}

fn add_columns(cx: &mut Context, edit: &mut TableEdit, before: &Table, after: &Table) -> Result<()> {
    let is_partition = edit.table.bound.is_some();
    for (their_position, theirs) in after.live_columns() {
        let (name, child) = (&theirs.name, &edit.table.name);
        match edit.table.column_position(name) {
            Some(position) if their_position < before.columns.len() => {
                if is_partition {
                    edit.table.columns[position].identity = theirs.identity;
                }
            }
            Some(position) => {
                let own = &edit.table.columns[position];
                if own.ty.plain() != theirs.ty.plain() || own.ty.typmod() != theirs.ty.typmod() {
                    bail!(DATATYPE_MISMATCH, "child table \"{child}\" has different type for column \"{name}\"");
                }
                if own.collation != theirs.collation || own.ty != theirs.ty {
                    bail!(COLLATION_MISMATCH, "child table \"{child}\" has different collation for column \"{name}\"");
                }
                if own.generated != theirs.generated {
                    bail!(DATATYPE_MISMATCH, "inherited column \"{name}\" has a generation conflict");
                }
                cx.notice(Error::notice(format!("merging definition of column \"{name}\" for child \"{child}\"")));
            }
            None => alter_column::add_with(cx, edit, |_, edit| {
                let position = column::append(edit, inherited_column(theirs, is_partition))?;
                let columns = ColumnMap::between(after, &edit.table);
                edit.table.columns[position].default =
                    theirs.default.as_ref().map(|default| columns.translate(default));
                Ok(position)
            })?,
        }
    }
    Ok(())
}

fn add_constraints(cx: &mut Context, edit: &mut TableEdit, before: &Table, after: &Table) -> Result<()> {
    for theirs in after.constraints.iter().filter(|theirs| is_heritable(theirs)) {
        match hands_down(before, theirs) {
            None => constraints::inherit(cx, edit, after, theirs)?,
            Some(old) if theirs.validated && !old.validated => constraints::validate_counterpart(edit, after, theirs),
            Some(_) => {}
        }
    }
    Ok(())
}

/// A primary key that is added under `ONLY` gives the children no constraints, so they must have them.
fn check_has_not_nulls(child: &Table, before: &Table, after: &Table) -> Result<()> {
    let is_new =
        |theirs: &&Constraint| is_heritable(theirs) && hands_down(before, theirs).is_none_or(|old| !old.validated);
    for theirs in after.constraints.iter().filter(|theirs| theirs.validated).filter(is_new) {
        let ConstraintKind::NotNull { column } = theirs.kind else { continue };
        let own = child.column_position(&after.columns[column].name);
        own.into_iter().try_for_each(|own| crate::ddl::constraint::check_suits_primary_key(child, own))?;
        if child.counterpart(after, theirs).is_none() {
            bail!(
                INVALID_TABLE_DEFINITION,
                "column \"{}\" of table \"{}\" is not marked NOT NULL",
                after.columns[column].name,
                child.name
            );
        }
    }
    Ok(())
}
