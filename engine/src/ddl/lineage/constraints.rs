//! CHECK and NOT NULL, where a table's own meet those that it inherits.

use catalog::{ColumnMap, Constraint, ConstraintKind, Table};
use expr::Expr;
use parser::ast::ConstraintAttributes;
use types::{Error, Oid, Result, bail, error};

use crate::Context;
use crate::ddl::constraint;
use crate::ddl::rewrite::Requirement;
use crate::ddl::table_edit::TableEdit;

pub(super) fn is_heritable(constraint: &Constraint) -> bool {
    matches!(constraint.kind, ConstraintKind::Check(_) | ConstraintKind::NotNull { .. }) && !constraint.no_inherit
}

pub(super) fn constraint_mut(table: &mut Table, oid: Oid) -> &mut Constraint {
    table.constraints.iter_mut().find(|each| each.oid == oid).expect("the table has the constraint")
}

pub(super) fn is_same_check(own: &Constraint, condition: &Expr) -> bool {
    matches!(&own.kind, ConstraintKind::Check(check) if check == condition)
}

fn conflict(name: &str, kind: &str, table: &Table) -> Error {
    error!(
        INVALID_OBJECT_DEFINITION,
        "constraint \"{name}\" conflicts with {kind} constraint on relation \"{}\"", table.name
    )
}

fn note_merge(cx: &mut Context, name: &str) {
    cx.notice(Error::notice(format!("merging constraint \"{name}\" with inherited definition")));
}

/// Has the rows tested, unless they have been.
fn validate(edit: &mut TableEdit, oid: Oid) {
    let constraint = constraint_mut(&mut edit.table, oid);
    constraint.enforced = true;
    match (std::mem::replace(&mut constraint.validated, true), constraint.kind.clone()) {
        (false, ConstraintKind::Check(condition)) => {
            edit.requirements.push(Requirement::Check { name: constraint.name.clone(), condition });
        }
        (false, ConstraintKind::NotNull { column }) => {
            edit.table.columns[column].not_null = true;
            edit.requirements.push(Requirement::NotNull(column));
        }
        _ => {}
    }
}

/// A CHECK that a statement gives the table itself.
pub(in crate::ddl) fn declare_check(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    condition: Expr,
    attributes: ConstraintAttributes,
) -> Result<()> {
    let (table, enforced) = (&edit.table, !attributes.not_enforced);
    let validated = enforced && (!attributes.not_valid || edit.stored.is_none());
    if attributes.no_inherit && table.is_partitioned() {
        bail!(INVALID_TABLE_DEFINITION, "cannot add NO INHERIT constraint to partitioned table \"{}\"", table.name);
    }
    let existing = name.and_then(|name| table.constraint(name));
    let Some(own) = existing.filter(|own| own.inherited && table.bound.is_none() && is_same_check(own, &condition))
    else {
        if let Some(own) = existing.filter(|own| edit.stored.is_none() && matches!(own.kind, ConstraintKind::Check(_)))
        {
            bail!(DUPLICATE_OBJECT, "check constraint \"{}\" already exists", own.name);
        }
        constraint::add_check(cx, edit, name, condition, validated)?;
        if let Some(added) = edit.table.constraints.last_mut() {
            (added.enforced, added.no_inherit) = (enforced, attributes.no_inherit);
        }
        return Ok(());
    };
    let obstacles = [
        (attributes.no_inherit, "inherited"),
        (validated && own.enforced && !own.validated, "NOT VALID"),
        (own.enforced && !enforced, "NOT ENFORCED"),
    ];
    if let Some((_, kind)) = obstacles.into_iter().find(|(is_there, _)| *is_there) {
        return Err(conflict(&own.name, kind, table));
    }
    note_merge(cx, &own.name);
    let (oid, becomes_enforced) = (own.oid, enforced && !own.enforced);
    constraint_mut(&mut edit.table, oid).inherited = false;
    if becomes_enforced {
        validate(edit, oid);
    }
    Ok(())
}

/// For a NOT NULL that would be inherited and is not, or the other way round.
pub(in crate::ddl) fn no_inherit_conflict(edit: &TableEdit, existing: &Constraint, column: usize) -> Error {
    let (table, column) = (&edit.table.name, &edit.table.columns[column].name);
    if edit.stored.is_none() {
        return error!(
            SYNTAX_ERROR,
            "conflicting NO INHERIT declaration for not-null constraint on column \"{column}\""
        );
    }
    error!(
        OBJECT_NOT_IN_PREREQUISITE_STATE,
        "cannot change NO INHERIT status of NOT NULL constraint \"{}\" on relation \"{table}\"", existing.name
    )
    .hint("You might need to make the existing constraint inheritable using ALTER TABLE ... ALTER CONSTRAINT ... INHERIT.")
}

fn check_joins_not_null(
    edit: &TableEdit,
    own: &Constraint,
    column: usize,
    no_inherit: bool,
    validated: bool,
) -> Result<()> {
    if own.no_inherit != no_inherit {
        return Err(no_inherit_conflict(edit, own, column));
    }
    if validated && !own.validated {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "incompatible NOT VALID constraint \"{}\" on relation \"{}\"", own.name, edit.table.name
        )
        .hint("You might need to validate it using ALTER TABLE ... VALIDATE CONSTRAINT."));
    }
    Ok(())
}

fn add_not_null(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    column: usize,
    validated: bool,
) -> Result<()> {
    if validated {
        constraint::add_not_null(cx, edit, name, column)
    } else {
        constraint::add_unvalidated_not_null(cx, edit, name, column)
    }
}

/// A NOT NULL that a statement gives the table itself.
pub(in crate::ddl) fn declare_not_null(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    column: usize,
    attributes: ConstraintAttributes,
) -> Result<()> {
    let validated = !attributes.not_valid || edit.stored.is_none();
    if attributes.no_inherit && edit.table.is_partitioned() {
        bail!(FEATURE_NOT_SUPPORTED, "not-null constraints on partitioned tables cannot be NO INHERIT");
    }
    let Some(own) = edit.table.not_null_constraint(column) else {
        add_not_null(cx, edit, name, column, validated)?;
        edit.table.constraints.last_mut().into_iter().for_each(|added| added.no_inherit = attributes.no_inherit);
        return Ok(());
    };
    check_joins_not_null(edit, own, column, attributes.no_inherit, validated)?;
    let (oid, old_name) = (own.oid, &own.name);
    match name.filter(|name| name != old_name) {
        Some(name) if edit.stored.is_none() && old_name.ends_with("_not_null") => {
            constraint::check_name_is_free(&edit.table, name)?;
            constraint_mut(&mut edit.table, oid).name = name.into();
        }
        Some(name) if edit.stored.is_none() => {
            bail!(SYNTAX_ERROR, "conflicting not-null constraint names \"{old_name}\" and \"{name}\"")
        }
        Some(name) if !own.inherited => {
            let (column, table) = (&edit.table.columns[column].name, &edit.table.name);
            return Err(error!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "cannot create not-null constraint \"{name}\" on column \"{column}\" of table \"{table}\""
            )
            .detail(format!("A not-null constraint named \"{old_name}\" already exists for this column.")));
        }
        _ => constraint_mut(&mut edit.table, oid).inherited = false,
    }
    Ok(())
}

/// Gives the table one of its parent's constraints, unless it has the like already.
pub(super) fn inherit(cx: &mut Context, edit: &mut TableEdit, parent: &Table, theirs: &Constraint) -> Result<()> {
    let (columns, is_new) = (ColumnMap::between(parent, &edit.table), edit.stored.is_none());
    let (name, validated) = (&theirs.name, theirs.validated || is_new && theirs.enforced);
    match (&theirs.kind, edit.table.constraint(name)) {
        (&ConstraintKind::NotNull { column }, named) => {
            let column = columns.position(column);
            match edit.table.not_null_constraint(column) {
                None => add_not_null(cx, edit, named.is_none().then_some(name), column, validated)?,
                Some(own) if is_new && own.no_inherit => {
                    let name = &edit.table.columns[column].name;
                    return Err(error!(
                        DATATYPE_MISMATCH,
                        "cannot define not-null constraint with NO INHERIT on column \"{name}\""
                    )
                    .detail("The column has an inherited not-null constraint."));
                }
                Some(own) if own.no_inherit => return Err(no_inherit_conflict(edit, own, column)),
                Some(own) => {
                    let oid = own.oid;
                    if validated {
                        validate(edit, oid);
                    }
                    return Ok(());
                }
            }
        }
        (ConstraintKind::Check(condition), Some(own)) => {
            let oid = own.oid;
            check_joins_check(edit, own, theirs, &columns.translate(condition))?;
            if !(is_new && own.inherited) {
                note_merge(cx, name);
            }
            if validated {
                validate(edit, oid);
            }
            constraint_mut(&mut edit.table, oid).inherited |= edit.table.bound.is_some();
            return Ok(());
        }
        (ConstraintKind::Check(condition), None) => {
            constraint::add_check(cx, edit, Some(name), columns.translate(condition), validated)?;
        }
        _ => return Ok(()),
    }
    if let Some(added) = edit.table.constraints.last_mut() {
        (added.inherited, added.enforced) = (true, theirs.enforced);
    }
    Ok(())
}

fn check_joins_check(edit: &TableEdit, own: &Constraint, theirs: &Constraint, condition: &Expr) -> Result<()> {
    let (name, is_new) = (&own.name, edit.stored.is_none());
    let from_other_parent = is_new && own.inherited;
    if !is_same_check(own, condition) {
        if from_other_parent {
            bail!(
                DUPLICATE_OBJECT,
                "check constraint name \"{name}\" appears multiple times but with different expressions"
            );
        }
        return constraint::check_name_is_free(&edit.table, name);
    }
    let obstacles = [
        (own.no_inherit, if is_new { "inherited" } else { "non-inherited" }),
        (theirs.validated && own.enforced && !own.validated, "NOT VALID"),
        (theirs.enforced && !own.enforced && !from_other_parent, "NOT ENFORCED"),
    ];
    obstacles
        .into_iter()
        .find(|(is_there, _)| *is_there)
        .map_or(Ok(()), |(_, kind)| Err(conflict(name, kind, &edit.table)))
}

/// Follows a parent that has validated its constraint.
pub(super) fn validate_counterpart(edit: &mut TableEdit, parent: &Table, theirs: &Constraint) {
    if let Some(own) = edit.table.counterpart(parent, theirs).map(|own| own.oid) {
        validate(edit, own);
    }
}
