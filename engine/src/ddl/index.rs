//! `CREATE INDEX` and `REINDEX`.

use std::sync::Arc;

use catalog::{Generated, Index, IndexKey, Relation, Table};
use expr::Op;
use parser::ast::{self, ObjectKind, ReindexTarget};
use planner::bind::{self, Purpose};
use storage::LockMode;
use types::{Error, Oid, Result, SortOrder, Type, bail, error};

use super::table_edit::{TableEdit, lock_references};
use super::{column, lookup, naming, options};
use crate::Context;
use crate::system::operator_classes;

const MAX_COLUMNS: usize = 32;

pub(super) fn create(cx: &mut Context, create: &ast::CreateIndex) -> Result<()> {
    if create.concurrently {
        cx.require_top_level("CREATE INDEX CONCURRENTLY")?;
    }
    let table = match lookup::open_for_change(cx, &create.table, LockMode::Share)? {
        Relation::Table(table) => table,
        other => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot create index on relation \"{}\"", other.name())
                .detail(lookup::not_supported_for(&other)));
        }
    };
    options::check_access_method(ObjectKind::Index, create.access_method.as_deref())?;
    options::check_tablespace(create.tablespace.as_deref())?;
    // Others may be indexing the table too, so its own definition is never saved.
    let mut edit = TableEdit::change(table);
    let index = Index {
        keys: create.elements.iter().map(|element| key(cx, &edit, element)).collect::<Result<_>>()?,
        include: create.include.iter().map(|element| included(&edit.table, element)).collect::<Result<_>>()?,
        unique: create.unique,
        nulls_not_distinct: create.nulls_not_distinct,
        predicate: create.predicate.as_ref().map(|test| edit.bind(cx, test, Purpose::IndexPredicate)).transpose()?,
        options: options::parse(ObjectKind::Index, &create.options)?,
        ..Index::default()
    };
    if let Some(name) = &create.name
        && !lookup::claim_name(cx, edit.table.schema, name, create.if_not_exists)?
    {
        return Ok(());
    }
    if create.concurrently {
        cx.notice(Error::notice(format!("writes to \"{}\" wait while the index is built", edit.table.name)));
    }
    add(cx, &mut edit, create.name.as_deref(), index)?;
    edit.unbuilt_indexes.iter().try_for_each(|&index| build(cx, edit.table.oid, index))
}

fn key(cx: &mut Context, edit: &TableEdit, element: &ast::IndexElement) -> Result<IndexKey> {
    let expr = edit.bind(cx, &element.value, Purpose::IndexKey)?;
    // Every collation orders by code point, so the choice changes nothing in the index.
    column::resolve_collation(element.collation.as_ref(), expr.ty)?;
    if let Some(class) = &element.operator_class {
        check_operator_class(class, expr.ty)?;
    }
    let descending = element.descending.unwrap_or(false);
    Ok(IndexKey { expr, order: SortOrder { descending, nulls_first: element.nulls_first.unwrap_or(descending) } })
}

/// All of a type's classes sort alike, for the same reason.
fn check_operator_class(name: &ast::QualifiedName, ty: Type) -> Result<()> {
    let in_catalog = name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog");
    let Some(class) = operator_classes::named(&name.name).filter(|_| in_catalog) else {
        bail!(UNDEFINED_OBJECT, "operator class \"{name}\" does not exist for access method \"btree\"");
    };
    if operator_classes::default_for(ty).is_none_or(|default| default.input != class.input) {
        bail!(DATATYPE_MISMATCH, "operator class \"{name}\" does not accept data type {ty}");
    }
    Ok(())
}

fn included(table: &Table, element: &ast::IndexElement) -> Result<usize> {
    let name = match &element.value.kind {
        ast::ExprKind::Column(parts) if parts.len() == 1 => &parts[0],
        _ => bail!(FEATURE_NOT_SUPPORTED, "expressions are not supported in included columns"),
    };
    let decorations = [
        (element.collation.is_some(), "a collation"),
        (element.operator_class.is_some(), "an operator class"),
        (element.descending.is_some(), "ASC/DESC options"),
        (element.nulls_first.is_some(), "NULLS FIRST/LAST options"),
    ];
    if let Some((_, what)) = decorations.iter().find(|(present, _)| *present) {
        bail!(INVALID_OBJECT_DEFINITION, "including column does not support {what}");
    }
    table.column_position(name).ok_or_else(|| error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist"))
}

/// The names of the index's own columns, the included ones too.
pub(crate) fn column_names(table: &Table, index: &Index) -> Vec<String> {
    fn name_of<'a>(table: &'a Table, expr: &expr::Expr) -> &'a str {
        match &expr.op {
            Op::Column(id) => &table.columns[id.0 as usize].name,
            Op::Call(_, syntax) | Op::Relabel(syntax) if syntax.is_cast() => name_of(table, &expr.args[0]),
            Op::Call(function, expr::Syntax::Function) => function.name,
            Op::Coalesce => "coalesce",
            Op::Case => "case",
            _ => "expr",
        }
    }
    let included = index.include.iter().map(|&position| table.columns[position].name.as_str());
    naming::distinct_names(index.keys.iter().map(|key| name_of(table, &key.expr)).chain(included))
}

/// Adds an index that enforces no constraint. A name that is given has been claimed.
pub(super) fn add(cx: &mut Context, edit: &mut TableEdit, name: Option<&str>, mut index: Index) -> Result<()> {
    let table = &edit.table;
    index.name = match name {
        Some(name) => name.to_owned(),
        None => {
            let columns = column_names(table, &index);
            naming::choose_relation_name(cx, table.schema, naming::candidates(&table.name, &columns, "idx"))?
        }
    };
    register(cx, edit, index).map(drop)
}

/// Gives a named definition its place in the catalog and an empty file.
pub(super) fn register(cx: &mut Context, edit: &mut TableEdit, index: Index) -> Result<Index> {
    let table = &edit.table;
    if index.keys.len() + index.include.len() > MAX_COLUMNS {
        bail!(TOO_MANY_COLUMNS, "cannot use more than {MAX_COLUMNS} columns in an index");
    }
    check_key_types(&index)?;
    if index.columns().any(|position| table.columns[position].generated == Some(Generated::Virtual)) {
        bail!(FEATURE_NOT_SUPPORTED, "indexes on virtual generated columns are not supported");
    }
    let (schema, persistence) = (table.schema, table.persistence);
    let file = lookup::new_file(cx, persistence)?;
    let index = Index { oid: cx.new_oid()?, schema, persistence, table: table.oid, file, built_at: 0, ..index };
    cx.put(index.clone())?;
    lock_references(cx, index.oid)?;
    edit.unbuilt_indexes.push(index.oid);
    Ok(index)
}

pub(super) fn check_key_types(index: &Index) -> Result<()> {
    for ty in index.keys.iter().map(|key| key.expr.ty) {
        column::check_type("expr", ty)?;
        if !bind::check_sortable(ty) {
            return Err(error!(UNDEFINED_OBJECT, "data type {ty} has no default operator class for access method \"btree\"")
                .hint("You must specify an operator class for the index or define a default operator class for the data type."));
        }
    }
    Ok(())
}

/// Fills an index's empty file. The caller keeps writers out of the table.
pub(super) fn build(cx: &mut Context, table: Oid, index: Oid) -> Result<()> {
    let table = lookup::table(cx, table)?;
    let Some(index) = table.index(index) else { return Ok(()) };
    if cx.storage().file_bytes(storage::FileId(table.file))? == 0 {
        return Ok(());
    }
    cx.next_command();
    let built_at = executor::modify::build_index(&*cx.statement()?, &table, index, cx.settings().maintenance_work_mem)?;
    cx.put(Index { built_at, ..Index::clone(index) })
}

/// Gives an index a new file, filled from the table as it is now.
pub(super) fn rebuild(cx: &mut Context, index: &Index) -> Result<()> {
    let file = lookup::replace_file(cx, index.file, index.persistence)?;
    cx.put(Index { file, built_at: 0, ..index.clone() })?;
    build(cx, index.table, index.oid)
}

pub(super) fn reindex(cx: &mut Context, target: &ReindexTarget, options: &[ast::NamedOption]) -> Result<()> {
    let mut verbose = false;
    for option in options {
        match option.name.as_str() {
            "verbose" => verbose = option.boolean()?,
            "concurrently" if option.boolean()? => {
                cx.require_top_level("REINDEX CONCURRENTLY")?;
                cx.notice(Error::notice("a table cannot be used while its indexes are rebuilt"));
            }
            "concurrently" => {}
            "tablespace" => options::check_tablespace(Some(option.text()?))?,
            name => return Err(error!(SYNTAX_ERROR, "unrecognized REINDEX option \"{name}\"").at(option.at)),
        }
    }
    for index in indexes_of(cx, target)? {
        cx.require_unused(index.table, "REINDEX INDEX")?;
        rebuild(cx, &index)?;
        if verbose {
            cx.notice(Error::notice(format!("index \"{}\" was reindexed", index.name)).severity(types::Severity::Info));
        }
    }
    Ok(())
}

/// With their tables locked.
fn indexes_of(cx: &mut Context, target: &ReindexTarget) -> Result<Vec<Arc<Index>>> {
    let schema = match target {
        ReindexTarget::Index(name) => {
            return match lookup::open_for_change(cx, name, LockMode::AccessExclusive)? {
                Relation::Index(index) => Ok(vec![index]),
                other => Err(lookup::wrong_kind(&other, ObjectKind::Index)),
            };
        }
        ReindexTarget::Table(name) => {
            return Ok(lookup::open_table(cx, name, LockMode::AccessExclusive)?.indexes.clone());
        }
        ReindexTarget::Schema(name) => {
            cx.require_top_level("REINDEX SCHEMA")?;
            Some(lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?.oid)
        }
        ReindexTarget::Database(name) => {
            cx.require_top_level("REINDEX DATABASE")?;
            if name.as_ref().is_some_and(|name| *name != cx.catalog().info.name) {
                bail!(FEATURE_NOT_SUPPORTED, "can only reindex the currently open database");
            }
            None
        }
    };
    let mut indexes = Vec::new();
    for relation in cx.catalog().relations() {
        let Relation::Table(table) = &relation else { continue };
        let is_wanted = schema.is_none_or(|schema| schema == table.schema) && !table.indexes.is_empty();
        if is_wanted && cx.search_path().check_access(&relation).is_ok() {
            cx.lock_relation(table.oid, LockMode::AccessExclusive)?;
            indexes.extend(cx.catalog().table(table.oid).iter().flat_map(|table| table.indexes.clone()));
        }
    }
    Ok(indexes)
}
