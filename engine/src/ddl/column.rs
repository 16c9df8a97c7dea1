//! New columns, with their defaults, sequences and generation expressions.

use catalog::{Column, Generated, Identity, Table};
use expr::{Op, Test};
use parser::ast::{self, ConstraintKind, SequenceOption};
use planner::bind::{self, Purpose};
use types::{Category, Oid, Result, Type, bail, error};

use super::table_edit::TableEdit;
use super::{constraint, lineage, sequence};
use crate::Context;

const MAX_COLUMNS: usize = 1600;
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "cmax", "xmax", "cmin", "xmin", "ctid"];

pub(super) fn is_system_column(name: &str) -> bool {
    SYSTEM_COLUMNS.contains(&name)
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if is_system_column(name) {
        bail!(DUPLICATE_COLUMN, "column name \"{name}\" conflicts with a system column name");
    }
    Ok(())
}

pub(super) fn check_type(name: &str, ty: Type) -> Result<()> {
    if ty.collation() == types::collation::Collation::INDETERMINATE {
        let error =
            error!(INDETERMINATE_COLLATION, "no collation was derived for column \"{name}\" with collatable type {ty}");
        return Err(error.hint("Use the COLLATE clause to set the collation explicitly."));
    }
    if matches!(ty.element().unwrap_or(ty).info().category, Category::Pseudo | Category::Unknown) {
        bail!(INVALID_TABLE_DEFINITION, "column \"{name}\" has pseudo-type {ty}");
    }
    Ok(())
}

/// Checks that `column` may follow `earlier` in a table or a view.
pub(super) fn check_addition(earlier: &[Column], column: &Column) -> Result<()> {
    if earlier.len() == MAX_COLUMNS {
        bail!(TOO_MANY_COLUMNS, "tables can have at most {MAX_COLUMNS} columns");
    }
    if earlier.iter().any(|other| other.name == column.name) {
        bail!(DUPLICATE_COLUMN, "column \"{}\" specified more than once", column.name);
    }
    check_type(&column.name, column.ty)
}

pub(super) fn append(edit: &mut TableEdit, column: Column) -> Result<usize> {
    if let Some(position) = lineage::merge_column(edit, &column)? {
        return Ok(position);
    }
    check_addition(&edit.table.columns, &column)?;
    check_name(&column.name)?;
    edit.table.columns.push(column);
    Ok(edit.table.columns.len() - 1)
}

fn serial_type(name: &ast::TypeName) -> Option<Type> {
    match name.name.name.as_str() {
        _ if name.name.schema.is_some() => None,
        "smallserial" | "serial2" => Some(Type::INT2),
        "serial" | "serial4" => Some(Type::INT4),
        "bigserial" | "serial8" => Some(Type::INT8),
        _ => None,
    }
}

/// The type in the collation that is named or implied, and the collation's OID if it is named.
pub(super) fn collate(cx: &mut Context, name: Option<&ast::QualifiedName>, ty: Type) -> Result<(Type, Oid)> {
    let ty = bind::collated(&cx.catalog(), &cx.search_path(), ty, name)?;
    let oid = name.map_or(Oid::INVALID, |_| ty.collation().oid());
    if oid >= Oid::FIRST_USER {
        cx.lock_object(oid, storage::LockMode::AccessShare)?;
    }
    Ok((ty, oid))
}

/// Adds the column with its name and type alone, and gives its position.
pub(super) fn declare(cx: &mut Context, edit: &mut TableEdit, definition: &ast::ColumnDefinition) -> Result<usize> {
    let type_name = &definition.type_name;
    let ty = match serial_type(type_name) {
        Some(_) if type_name.is_array => {
            return Err(error!(FEATURE_NOT_SUPPORTED, "array of serial is not implemented").at(type_name.name.at));
        }
        Some(ty) if !type_name.modifiers.is_empty() => {
            return Err(error!(SYNTAX_ERROR, "type modifier is not allowed for type \"{ty}\"").at(type_name.name.at));
        }
        Some(ty) => ty,
        None => cx.with_host(|host| bind::resolve_type(host, type_name))?,
    };
    let (ty, collation) = collate(cx, definition.collation.as_ref(), ty)?;
    let mut column = Column { collation, ..Column::new(&definition.name.name, ty) };
    definition.tuning.iter().try_for_each(|choice| super::tuning::tune_column(cx, &mut column, choice))?;
    append(edit, column)
}

/// Gives a declared column its source of values.
pub(super) fn define(
    cx: &mut Context,
    edit: &mut TableEdit,
    position: usize,
    definition: &ast::ColumnDefinition,
) -> Result<()> {
    check_conflicts(definition, &edit.table.name)?;
    // A name given to NOT NULL must be there before a sequence implies the constraint.
    for written in &definition.constraints {
        if matches!(written.kind, ConstraintKind::NotNull { .. }) && written.name.is_some() {
            lineage::declare_not_null(cx, edit, written.name.as_deref(), position, written.attributes)?;
        }
    }
    if serial_type(&definition.type_name).is_some() {
        let next = bind::next_value(sequence::create_owned(cx, &edit.table, position, false, &[])?)?;
        let column = &mut edit.table.columns[position];
        column.default = bind::assignment_cast(next, column.ty);
        constraint::add_not_null(cx, edit, None, position)?;
    }
    for written in &definition.constraints {
        match &written.kind {
            ConstraintKind::Default(value) => set_default(cx, edit, position, value)?,
            ConstraintKind::Identity { always, options } => add_identity(cx, edit, position, *always, options)?,
            ConstraintKind::Generated { value, stored } => {
                let value = edit.bind_value(cx, value, Purpose::Generated, position)?;
                let column = &mut edit.table.columns[position];
                column.default = Some(value);
                column.generated = Some(if *stored { Generated::Stored } else { Generated::Virtual });
            }
            _ => {}
        }
    }
    Ok(())
}

/// For a column that has its type from elsewhere.
pub(super) fn options_as_definition(name: &ast::Identifier, constraints: &[ast::Constraint]) -> ast::ColumnDefinition {
    let (type_name, constraints) = (ast::TypeName::system("unknown", name.at), constraints.to_vec());
    ast::ColumnDefinition { name: name.clone(), type_name, collation: None, tuning: Vec::new(), constraints }
}

fn check_conflicts(definition: &ast::ColumnDefinition, table: &str) -> Result<()> {
    const SOURCES: [&str; 3] = ["default", "identity", "generation expression"];
    const REPEATED: [&str; 3] = [
        "multiple default values specified",
        "multiple identity specifications",
        "multiple generation clauses specified",
    ];
    let is_serial = serial_type(&definition.type_name).is_some();
    let (mut source, mut not_null) = (is_serial.then_some(0), is_serial.then_some(true));
    let mut not_nulls = definition.constraints.iter().filter(|it| matches!(it.kind, ConstraintKind::NotNull { .. }));
    let is_implied = |it: &ast::Constraint| match &it.kind {
        ConstraintKind::NotNull { .. } => !it.attributes.no_inherit,
        ConstraintKind::Key(key) => key.primary,
        kind => matches!(kind, ConstraintKind::Identity { .. }),
    };
    if not_nulls.any(|it| it.attributes.no_inherit) && (is_serial || definition.constraints.iter().any(is_implied)) {
        let column = &definition.name.name;
        bail!(SYNTAX_ERROR, "conflicting NO INHERIT declarations for not-null constraints on column \"{column}\"");
    }
    for constraint in &definition.constraints {
        let fail = |problem: &str| {
            let column = &definition.name.name;
            Err(error!(SYNTAX_ERROR, "{problem} for column \"{column}\" of table \"{table}\"").at(constraint.at))
        };
        let (new_source, new_not_null) = match constraint.kind {
            ConstraintKind::Null => (None, Some(false)),
            ConstraintKind::NotNull { .. } => (None, Some(true)),
            ConstraintKind::Default(_) => (Some(0), None),
            ConstraintKind::Identity { .. } => (Some(1), Some(true)),
            ConstraintKind::Generated { .. } => (Some(2), None),
            _ => continue,
        };
        match source.zip(new_source) {
            Some((old, new)) if old == new => return fail(REPEATED[new]),
            Some((old, new)) => {
                return fail(&format!("both {} and {} specified", SOURCES[old.min(new)], SOURCES[old.max(new)]));
            }
            None if not_null.zip(new_not_null).is_some_and(|(old, new)| old != new) => {
                return fail("conflicting NULL/NOT NULL declarations");
            }
            None => (source, not_null) = (source.or(new_source), not_null.or(new_not_null)),
        }
    }
    Ok(())
}

pub(super) fn set_default(cx: &mut Context, edit: &mut TableEdit, position: usize, value: &ast::Expr) -> Result<()> {
    let value = edit.bind_value(cx, value, Purpose::Default, position)?;
    let is_null = value.without_relabel().as_constant().is_some_and(types::Value::is_null);
    edit.table.columns[position].default = (!is_null).then_some(value);
    Ok(())
}

pub(super) fn check_identity_type(ty: Type) -> Result<()> {
    if !ty.is_integer() {
        bail!(INVALID_PARAMETER_VALUE, "identity column type must be smallint, integer, or bigint");
    }
    Ok(())
}

pub(super) fn add_identity(
    cx: &mut Context,
    edit: &mut TableEdit,
    position: usize,
    always: bool,
    options: &[SequenceOption],
) -> Result<()> {
    check_identity_type(edit.table.columns[position].ty)?;
    let sequence = sequence::create_owned(cx, &edit.table, position, true, options)?;
    edit.table.columns[position].identity = Some(Identity { always, sequence });
    constraint::add_not_null(cx, edit, None, position)
}

/// A generation expression may use ordinary columns only.
pub(super) fn check_generated(table: &Table) -> Result<()> {
    table.live_columns().try_for_each(|(_, column)| check_virtual(column))?;
    let expressions =
        table.columns.iter().filter(|column| column.generated.is_some()).flat_map(|column| &column.default);
    let mut used = expressions.flat_map(|expr| expr.columns()).map(|id| &table.columns[id.0 as usize]);
    match used.find(|column| column.generated.is_some()) {
        Some(Column { name, .. }) => Err(error!(
            INVALID_OBJECT_DEFINITION,
            "cannot use generated column \"{name}\" in column generation expression"
        )
        .detail("A generated column cannot reference another generated column.")),
        None => Ok(()),
    }
}

/// Whoever reads a virtual column computes it, so it must not run code that the table's owner has written.
fn check_virtual(column: &Column) -> Result<()> {
    let (Some(Generated::Virtual), Some(formula), name) = (column.generated, &column.default, &column.name) else {
        return Ok(());
    };
    let refuse = |message: String, what: &str| {
        let detail = format!("Virtual generated columns that make use of user-defined {what} are not yet supported.");
        Err(error!(FEATURE_NOT_SUPPORTED, "{message}").detail(detail))
    };
    if column.ty.domain().is_some() {
        bail!(FEATURE_NOT_SUPPORTED, "virtual generated column \"{name}\" cannot have a domain type");
    }
    if !column.ty.is_built_in() {
        return refuse(format!("virtual generated column \"{name}\" cannot have a user-defined type"), "types");
    }
    formula.nodes().try_for_each(|node| match node.op {
        Op::Call(function, _) | Op::Quantified { test: Test::Call(function), .. } if function.routine.is_some() => {
            refuse("generation expression uses user-defined function".into(), "functions")
        }
        _ if !node.ty.is_built_in() => refuse("generation expression uses user-defined type".into(), "types"),
        _ => Ok(()),
    })
}
