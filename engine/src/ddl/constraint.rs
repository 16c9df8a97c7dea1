//! Adding constraints to a table.

use catalog::{Constraint, ConstraintKind, Deferral, Index, IndexKey, Relation, Table};
use expr::{ColumnId, Expr};
use parser::ast::{self, ObjectKind};
use planner::bind::Purpose;
use types::{Error, Result, SortOrder, bail, error};

use super::rewrite::Requirement;
use super::table_edit::TableEdit;
use super::{foreign_key, index, index_method, lineage, lookup, naming, options};
use crate::Context;

/// Adds one statement's constraints. A column's source of values is not among them.
pub(super) fn add_all(cx: &mut Context, edit: &mut TableEdit, constraints: &[&ast::Constraint]) -> Result<()> {
    let (mut keys, mut foreign_keys) = (Vec::new(), Vec::new());
    for constraint in constraints {
        let (name, attributes) = (constraint.name.as_deref(), constraint.attributes);
        let deferral = Deferral::new(attributes.deferrable, attributes.initially_deferred);
        match &constraint.kind {
            ast::ConstraintKind::ForeignKey(key) => foreign_keys.push((constraint, key)),
            ast::ConstraintKind::NotNull { column } => {
                lineage::declare_not_null(cx, edit, name, edit.column_position(column)?, attributes)?;
            }
            ast::ConstraintKind::Check(condition) => {
                let condition = edit.bind(cx, condition, Purpose::Check)?;
                lineage::declare_check(cx, edit, name, condition, attributes)?;
            }
            ast::ConstraintKind::Key(key) => {
                if key.primary && edit.stored.is_some() {
                    key.columns.iter().try_for_each(|column| edit.column_position(column).map(drop))?;
                }
                let index = key_index(&edit.table, key).and_then(|index| match key.without_overlaps {
                    true => index_method::without_overlaps(&edit.table, index),
                    false => Ok(index),
                });
                let index = index.map_err(|error| error.at(constraint.at))?;
                keys.push(Key { name, primary: key.primary, deferral, index, at: constraint.at });
            }
            ast::ConstraintKind::Exclusion(written) => {
                let index = index_method::exclusion_index(cx, edit, written)?;
                keys.push(Key { name, primary: false, deferral, index, at: constraint.at });
            }
            ast::ConstraintKind::KeyUsingIndex { .. } if edit.stored.is_none() => {
                return Err(
                    error!(FEATURE_NOT_SUPPORTED, "cannot use an existing index in CREATE TABLE").at(constraint.at)
                );
            }
            ast::ConstraintKind::KeyUsingIndex { primary, index } => {
                adopt_index(cx, edit, name, *primary, deferral, index)?
            }
            _ => {}
        }
    }
    for key in without_repeats(&edit.table, keys)? {
        add_key(cx, edit, key.name, key.primary, key.deferral, key.index)?;
    }
    foreign_keys.into_iter().try_for_each(|(constraint, key)| foreign_key::add(cx, edit, constraint, key))
}

struct Key<'a> {
    name: Option<&'a str>,
    primary: bool,
    deferral: Deferral,
    index: Index,
    at: usize,
}

/// Puts the primary key first, and merges keys that would have the same index.
fn without_repeats<'a>(table: &Table, mut keys: Vec<Key<'a>>) -> Result<Vec<Key<'a>>> {
    keys.sort_by_key(|key| !key.primary);
    if let Some(second) = keys.get(1).filter(|key| key.primary) {
        return Err(second_primary_key(table).at(second.at));
    }
    let shape = |index: &Index| (index.columns().collect::<Vec<_>>(), index.keys.len(), index.nulls_not_distinct);
    let mut distinct: Vec<Key> = Vec::new();
    for key in keys {
        match distinct.iter_mut().find(|earlier| {
            earlier.index.unique
                && key.index.unique
                && shape(&earlier.index) == shape(&key.index)
                && earlier.deferral == key.deferral
        }) {
            Some(earlier) => earlier.name = earlier.name.or(key.name),
            None => distinct.push(key),
        }
    }
    Ok(distinct)
}

fn second_primary_key(table: &Table) -> Error {
    error!(INVALID_TABLE_DEFINITION, "multiple primary keys for table \"{}\" are not allowed", table.name)
}

fn key_index(table: &Table, key: &ast::KeyConstraint) -> Result<Index> {
    let position_of = |name: &String| {
        table
            .column_position(name)
            .ok_or_else(|| error!(UNDEFINED_COLUMN, "column \"{name}\" named in key does not exist"))
    };
    options::check_tablespace(key.tablespace.as_deref())?;
    let mut keys: Vec<IndexKey> = Vec::new();
    for name in &key.columns {
        let position = position_of(name)?;
        if keys.iter().any(|earlier| earlier.column() == Some(position)) {
            let kind = if key.primary { "primary key" } else { "unique" };
            bail!(DUPLICATE_COLUMN, "column \"{name}\" appears twice in {kind} constraint");
        }
        let expr = Expr::column(ColumnId(position as u32), table.columns[position].ty);
        keys.push(IndexKey::new(expr, SortOrder::ASCENDING));
    }
    Ok(Index {
        keys,
        include: key.include.iter().map(position_of).collect::<Result<_>>()?,
        unique: true,
        nulls_not_distinct: key.nulls_not_distinct,
        options: options::parse(ObjectKind::Index, &key.options)?,
        ..Index::default()
    })
}

pub(super) fn check_name_is_free(table: &Table, name: &str) -> Result<()> {
    if table.constraint(name).is_some() {
        bail!(DUPLICATE_OBJECT, "constraint \"{name}\" for relation \"{}\" already exists", table.name);
    }
    Ok(())
}

fn is_name_unused(database: &catalog::Database, table: &Table, name: &str) -> bool {
    table.constraint(name).is_none() && database.constraint_owners(table.schema, name).all(|it| it == table.oid)
}

/// One that is made up is new to the whole schema.
pub(super) fn choose_name(
    cx: &Context,
    table: &Table,
    reserved: &[String],
    given: Option<&str>,
    columns: &[&str],
    label: &str,
) -> String {
    let is_free = |name: &String| is_name_unused(&cx.catalog(), table, name) && !reserved.contains(name);
    let mut free = naming::candidates(&table.name, columns, label).filter(is_free);
    given.map(str::to_owned).or_else(|| free.next()).unwrap_or_default()
}

fn push(cx: &mut Context, edit: &mut TableEdit, name: String, kind: ConstraintKind, validated: bool) -> Result<()> {
    check_name_is_free(&edit.table, &name)?;
    edit.table.constraints.push(Constraint { validated, ..Constraint::new(cx.new_oid()?, name, kind) });
    Ok(())
}

pub(super) fn add_not_null(cx: &mut Context, edit: &mut TableEdit, name: Option<&str>, column: usize) -> Result<()> {
    if let Some(existing) = edit.table.not_null_constraint(column).filter(|existing| existing.no_inherit) {
        return Err(lineage::no_inherit_conflict(edit, existing, column));
    }
    if std::mem::replace(&mut edit.table.columns[column].not_null, true) {
        return Ok(());
    }
    edit.requirements.push(Requirement::NotNull(column));
    let is_this =
        |each: &&mut Constraint| matches!(each.kind, ConstraintKind::NotNull { column: other } if other == column);
    if let Some(unvalidated) = edit.table.constraints.iter_mut().find(is_this) {
        unvalidated.validated = true;
        return Ok(());
    }
    let name =
        choose_name(cx, &edit.table, &edit.reserved_names, name, &[&edit.table.columns[column].name], "not_null");
    push(cx, edit, name, ConstraintKind::NotNull { column }, true)
}

pub(super) fn add_unvalidated_not_null(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    column: usize,
) -> Result<()> {
    if edit.table.requires_value(column) {
        return Ok(());
    }
    let name =
        choose_name(cx, &edit.table, &edit.reserved_names, name, &[&edit.table.columns[column].name], "not_null");
    push(cx, edit, name, ConstraintKind::NotNull { column }, false)
}

pub(super) fn add_check(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    condition: Expr,
    validate: bool,
) -> Result<()> {
    let mut positions: Vec<_> = condition.columns().map(|id| id.0 as usize).collect();
    positions.dedup();
    let uses_table_oid = condition.nodes().any(|node| *node == edit.table.oid_expression());
    let name = match positions[..] {
        [] if uses_table_oid => choose_name(cx, &edit.table, &edit.reserved_names, name, &["tableoid"], "check"),
        [only] if !uses_table_oid => {
            choose_name(cx, &edit.table, &edit.reserved_names, name, &[&edit.table.columns[only].name], "check")
        }
        _ => choose_name(cx, &edit.table, &edit.reserved_names, name, &[], "check"),
    };
    if validate {
        edit.requirements.push(Requirement::Check { name: name.clone(), condition: condition.clone() });
    }
    push(cx, edit, name, ConstraintKind::Check(condition), validate)
}

/// For a condition that every row is known to meet.
pub(super) fn add_proven_check(cx: &mut Context, edit: &mut TableEdit, condition: Expr) -> Result<()> {
    add_check(cx, edit, None, condition, true)?;
    edit.requirements.pop();
    Ok(())
}

pub(super) fn add_key(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    primary: bool,
    deferral: Deferral,
    mut index: Index,
) -> Result<()> {
    index.deferrable = deferral.is_deferrable();
    let table = &edit.table;
    index.name = match name {
        Some(name) => lookup::claim_name(cx, table.schema, name, false).map(|_| name.to_owned())?,
        None => {
            let label = if index.unique || index.without_overlaps { "key" } else { "excl" };
            let (columns, label) =
                if primary { (Vec::new(), "pkey") } else { (index::column_names(table, &index), label) };
            let candidates = naming::candidates(&table.name, &columns, label);
            let database = cx.catalog();
            let is_free = |name: &String| is_name_unused(&database, table, name);
            naming::choose_relation_name(cx, table.schema, candidates.filter(is_free))?
        }
    };
    let index = index::register(cx, edit, index)?;
    constrain(cx, edit, primary, deferral, &index)
}

pub(super) fn check_suits_primary_key(table: &Table, position: usize) -> Result<()> {
    let Some(own) = table.not_null_constraint(position).filter(|own| own.no_inherit || !own.validated) else {
        return Ok(());
    };
    let (column, mark) = (&table.columns[position].name, if own.no_inherit { "NO INHERIT" } else { "NOT VALID" });
    Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot create primary key on column \"{column}\"").detail(format!(
        "The constraint \"{}\" on column \"{column}\" of table \"{}\", marked {mark}, is incompatible with a primary key.",
        own.name, table.name
    )))
}

fn constrain(cx: &mut Context, edit: &mut TableEdit, primary: bool, deferral: Deferral, index: &Index) -> Result<()> {
    let mut kind = ConstraintKind::Unique { index: index.oid };
    if primary {
        if edit.table.constraints.iter().any(|other| matches!(other.kind, ConstraintKind::PrimaryKey { .. })) {
            return Err(second_primary_key(&edit.table));
        }
        for position in index.keys.iter().filter_map(IndexKey::column) {
            if edit.stored.is_some() {
                check_suits_primary_key(&edit.table, position)?;
            }
            add_not_null(cx, edit, None, position)?;
        }
        kind = ConstraintKind::PrimaryKey { index: index.oid };
    }
    check_name_is_free(&edit.table, &index.name)?;
    edit.table.constraints.push(Constraint { deferral, ..Constraint::new(cx.new_oid()?, index.name.clone(), kind) });
    Ok(())
}

/// `ADD CONSTRAINT … USING INDEX`
fn adopt_index(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: Option<&str>,
    primary: bool,
    deferral: Deferral,
    index_name: &str,
) -> Result<()> {
    let table = &edit.table;
    let mut index = match cx.catalog().relation_named(table.schema, index_name) {
        Some(Relation::Index(index)) => Index::clone(&index),
        Some(other) => return Err(lookup::wrong_kind(&other, ObjectKind::Index)),
        None => bail!(UNDEFINED_OBJECT, "index \"{index_name}\" does not exist"),
    };
    if index.table != table.oid {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "index \"{index_name}\" does not belong to table \"{}\"", table.name);
    }
    if table.constraints.iter().any(|constraint| constraint.index() == Some(index.oid)) {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "index \"{index_name}\" is already associated with a constraint");
    }
    if !index.is_valid() {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "index \"{index_name}\" is not valid");
    }
    let problem = if !index.unique {
        Some(format!("\"{index_name}\" is not a unique index"))
    } else if index.keys.iter().any(|key| key.column().is_none()) {
        Some(format!("index \"{index_name}\" contains expressions"))
    } else if index.predicate.is_some() {
        Some(format!("\"{index_name}\" is a partial index"))
    } else {
        let unusual = index.keys.iter().position(|key| {
            key.order != SortOrder::ASCENDING
                || key.class != types::Oid::INVALID
                || key.collation != types::Oid::INVALID
        });
        unusual
            .map(|at| format!("index \"{index_name}\" column number {} does not have default sorting behavior", at + 1))
    };
    if let Some(problem) = problem {
        return Err(error!(WRONG_OBJECT_TYPE, "{problem}")
            .detail("Cannot create a primary key or unique constraint using such an index."));
    }
    if primary && index.nulls_not_distinct {
        bail!(INVALID_TABLE_DEFINITION, "primary keys cannot use NULLS NOT DISTINCT indexes");
    }
    if let Some(name) = name.filter(|name| *name != index_name) {
        cx.notice(Error::notice(format!(
            "ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index \"{index_name}\" to \"{name}\""
        )));
        lookup::claim_name(cx, index.schema, name, false)?;
        index.name = name.into();
    }
    index.deferrable = deferral.is_deferrable();
    cx.put(index.clone())?;
    constrain(cx, edit, primary, deferral, &index)
}
