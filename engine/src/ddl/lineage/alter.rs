//! What `ALTER TABLE` may do to a table that has parents or children.

use std::sync::Arc;

use catalog::{Constraint, ConstraintKind, Relation, Table};
use parser::ast::{self, AlterAction, ColumnChange};
use storage::LockMode;
use types::{Error, Result, bail, error};

use super::constraints::{constraint_mut, declare_not_null, is_heritable};
use super::key::check_not_in_key;
use super::{descendants, has_children};
use crate::Context;
use crate::ddl::alter_relation::cannot_perform;
use crate::ddl::constraint::add_not_null;
use crate::ddl::table_edit::TableEdit;
use crate::ddl::{lookup, rename};

const WITHOUT_ONLY: &str = "Do not specify the ONLY keyword.";

pub(super) fn no_storage_parameters() -> Error {
    error!(WRONG_OBJECT_TYPE, "cannot specify storage parameters for a partitioned table")
        .hint("Specify storage parameters for its leaf partitions instead.")
}

/// Comes before each of a statement's actions.
pub(in crate::ddl) fn check_action(
    cx: &mut Context,
    edit: &mut TableEdit,
    action: &AlterAction,
    only: bool,
) -> Result<()> {
    let (table, has_children) = (&edit.table, has_children(cx, &edit.table));
    let skips_children = only && has_children;
    match action {
        AlterAction::AddColumn { .. } if table.bound.is_some() => {
            bail!(WRONG_OBJECT_TYPE, "cannot add column to a partition")
        }
        AlterAction::AddColumn { column, .. } if table.column_position(&column.name.name).is_none() => {
            let is_identity =
                column.constraints.iter().any(|it| matches!(it.kind, ast::ConstraintKind::Identity { .. }));
            if skips_children {
                bail!(INVALID_TABLE_DEFINITION, "column must be added to child tables too");
            }
            if is_identity && has_children && !table.is_partitioned() {
                bail!(
                    INVALID_TABLE_DEFINITION,
                    "cannot recursively add identity column to table that has child tables"
                );
            }
        }
        AlterAction::DropColumn { name, .. } if let Some(position) = table.column_position(name) => {
            if cx.catalog().column_sources(table, name) > 0 {
                bail!(INVALID_TABLE_DEFINITION, "cannot drop inherited column \"{name}\"");
            }
            check_not_in_key(table, position, "drop")?;
            if skips_children && table.is_partitioned() {
                return Err(error!(
                    INVALID_TABLE_DEFINITION,
                    "cannot drop column from only the partitioned table when partitions exist"
                )
                .hint(WITHOUT_ONLY));
            }
        }
        AlterAction::AlterColumn { name, change } if let Some(position) = table.column_position(name) => {
            return check_column_change(cx, edit, position, change, only);
        }
        AlterAction::AddConstraint(added) => match added.kind {
            ast::ConstraintKind::Check(_) | ast::ConstraintKind::NotNull { .. }
                if skips_children && !added.attributes.no_inherit =>
            {
                bail!(INVALID_TABLE_DEFINITION, "constraint must be added to child tables too")
            }
            ast::ConstraintKind::KeyUsingIndex { .. } if table.is_partitioned() => {
                bail!(
                    FEATURE_NOT_SUPPORTED,
                    "ALTER TABLE / ADD CONSTRAINT USING INDEX is not supported on partitioned tables"
                )
            }
            _ => {}
        },
        AlterAction::DropConstraint { name, .. } => check_not_inherited(cx, table, table.constraint(name))?,
        AlterAction::ValidateConstraint(name)
            if skips_children && table.constraint(name).is_some_and(|it| is_heritable(it) && !it.validated) =>
        {
            bail!(INVALID_TABLE_DEFINITION, "constraint must be validated on child tables too")
        }
        AlterAction::AlterConstraint(change) if let Some(inherit) = change.inherit => {
            let own = table.constraint(&change.name).filter(|own| matches!(own.kind, ConstraintKind::NotNull { .. }));
            if !inherit && table.is_partitioned() && own.is_some() {
                bail!(
                    WRONG_OBJECT_TYPE,
                    "not-null constraint \"{}\" on partitioned table \"{}\" cannot be NO INHERIT",
                    change.name,
                    table.name
                );
            }
            if !inherit && own.is_some_and(|own| cx.catalog().constraint_sources(table, own).next().is_some()) {
                bail!(
                    OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "cannot alter inherited constraint \"{}\" on relation \"{}\"",
                    change.name,
                    table.name
                );
            }
        }
        AlterAction::SetOptions(_) if table.is_partitioned() => return Err(no_storage_parameters()),
        AlterAction::ClusterOn(_) if table.is_partitioned() => {
            bail!(FEATURE_NOT_SUPPORTED, "cannot mark index clustered in partitioned table")
        }
        AlterAction::SetLogged(_) if table.is_partitioned() => {
            return Err(cannot_perform(action, &Relation::Table(Arc::new(table.clone()))));
        }
        _ => {}
    }
    Ok(())
}

fn check_not_inherited(cx: &Context, table: &Table, constraint: Option<&Constraint>) -> Result<()> {
    match constraint.filter(|own| cx.catalog().constraint_sources(table, own).next().is_some()) {
        Some(own) => bail!(
            INVALID_TABLE_DEFINITION,
            "cannot drop inherited constraint \"{}\" of relation \"{}\"",
            own.name,
            table.name
        ),
        None => Ok(()),
    }
}

fn check_column_change(
    cx: &mut Context,
    edit: &mut TableEdit,
    position: usize,
    change: &ColumnChange,
    only: bool,
) -> Result<()> {
    let (table, database) = (&edit.table, cx.catalog());
    let name = &table.columns[position].name;
    let (is_inherited, skips_children) = (database.column_sources(table, name) > 0, only && has_children(cx, table));
    let identity_change = match change {
        ColumnChange::AddIdentity { .. } => "add identity to a column",
        ColumnChange::ChangeIdentity { .. } => "change identity column",
        ColumnChange::DropIdentity { .. } => "drop identity from a column",
        ColumnChange::SetType { .. } if is_inherited => {
            bail!(INVALID_TABLE_DEFINITION, "cannot alter inherited column \"{name}\"")
        }
        ColumnChange::SetType { .. } => {
            check_not_in_key(table, position, "alter")?;
            if skips_children {
                bail!(
                    INVALID_TABLE_DEFINITION,
                    "type of inherited column \"{name}\" must be changed in child tables too"
                );
            }
            let below = descendants(cx, table.oid, LockMode::AccessExclusive)?;
            return match with_other_source(cx, table, &below, |parent| parent.column_position(name).is_some()) {
                Some(child) => bail!(
                    INVALID_TABLE_DEFINITION,
                    "cannot alter inherited column \"{name}\" of relation \"{}\"",
                    child.name
                ),
                None => Ok(()),
            };
        }
        ColumnChange::DropExpression { .. } if skips_children => {
            bail!(FEATURE_NOT_SUPPORTED, "ALTER TABLE / DROP EXPRESSION must be applied to child tables too")
        }
        ColumnChange::DropExpression { .. } if is_inherited => {
            bail!(INVALID_TABLE_DEFINITION, "cannot drop generation expression from inherited column")
        }
        ColumnChange::DropNotNull if table.columns[position].identity.is_none() => {
            let requires_value =
                |parent: &Arc<Table>| parent.column_position(name).is_some_and(|at| parent.requires_value(at));
            if database.partition_ancestors(table).next().is_some_and(requires_value) {
                bail!(INVALID_TABLE_DEFINITION, "column \"{name}\" is marked NOT NULL in parent table");
            }
            return check_not_inherited(cx, table, table.not_null_constraint(position));
        }
        ColumnChange::SetNotNull => return prepare_not_null(cx, edit, position, only, skips_children),
        _ => return Ok(()),
    };
    if only && table.is_partitioned() {
        return Err(error!(INVALID_TABLE_DEFINITION, "cannot {identity_change} of only the partitioned table")
            .hint(WITHOUT_ONLY));
    }
    if table.bound.is_some() {
        bail!(INVALID_TABLE_DEFINITION, "cannot {identity_change} of a partition");
    }
    Ok(())
}

/// `SET NOT NULL` makes an inherited constraint the table's own too, and under `ONLY` makes one that is not inherited.
fn prepare_not_null(
    cx: &mut Context,
    edit: &mut TableEdit,
    position: usize,
    only: bool,
    skips_children: bool,
) -> Result<()> {
    match edit.table.not_null_constraint(position).map(|own| (own.oid, own.no_inherit)) {
        Some((_, true)) if !only => add_not_null(cx, edit, None, position)?,
        Some((own, _)) => constraint_mut(&mut edit.table, own).inherited = false,
        None if skips_children && edit.table.is_partitioned() => {
            return Err(
                error!(INVALID_TABLE_DEFINITION, "constraint must be added to child tables too").hint(WITHOUT_ONLY)
            );
        }
        None if skips_children => {
            declare_not_null(
                cx,
                edit,
                None,
                position,
                ast::ConstraintAttributes { no_inherit: true, ..Default::default() },
            )?;
        }
        None => {}
    }
    Ok(())
}

/// A descendant that has something from a parent outside the table's family too.
fn with_other_source<'a>(
    cx: &Context,
    table: &Table,
    below: &'a [Arc<Table>],
    has: impl Fn(&Table) -> bool,
) -> Option<&'a Arc<Table>> {
    let (database, family): (_, hashbrown::HashSet<_>) =
        (cx.catalog(), below.iter().map(|it| it.oid).chain([table.oid]).collect());
    below.iter().find(|child| database.parents(child).any(|parent| !family.contains(&parent.oid) && has(parent)))
}

/// The descendants in which to rename a column or a constraint along with the table's.
fn renamed_below(
    cx: &mut Context,
    table: &Table,
    noun: &str,
    name: &str,
    only: bool,
    has: impl Fn(&Table) -> bool,
) -> Result<Vec<Arc<Table>>> {
    if only && has_children(cx, table) {
        bail!(INVALID_TABLE_DEFINITION, "inherited {noun} \"{name}\" must be renamed in child tables too");
    }
    let below = descendants(cx, table.oid, LockMode::AccessExclusive)?;
    below.iter().try_for_each(|child| cx.require_owner(child.oid))?;
    if cx.catalog().parents(table).any(|parent| has(parent)) || with_other_source(cx, table, &below, has).is_some() {
        bail!(INVALID_TABLE_DEFINITION, "cannot rename inherited {noun} \"{name}\"");
    }
    Ok(below)
}

pub(in crate::ddl) fn rename_column(
    cx: &mut Context,
    relation: &Relation,
    name: &str,
    new_name: &str,
    only: bool,
) -> Result<()> {
    if let Relation::Table(table) = relation {
        for child in renamed_below(cx, table, "column", name, only, |parent| parent.column_position(name).is_some())? {
            rename::rename_column(cx, &Relation::Table(child), name, new_name)?;
        }
    }
    rename::rename_column(cx, relation, name, new_name)
}

pub(in crate::ddl) fn rename_constraint(
    cx: &mut Context,
    table: &Table,
    name: &str,
    new_name: &str,
    only: bool,
) -> Result<()> {
    let has = |table: &Table| table.constraint(name).is_some_and(is_heritable);
    if has(table) {
        let is_check = table.constraint(name).is_some_and(|own| matches!(own.kind, ConstraintKind::Check(_)));
        for child in
            renamed_below(cx, table, "constraint", name, only, has)?.iter().filter(|child| is_check || has(child))
        {
            rename::rename_constraint(cx, &*lookup::table(cx, child.oid)?, name, new_name)?;
        }
    }
    rename::rename_constraint(cx, table, name, new_name)
}
