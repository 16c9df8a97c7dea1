//! `CREATE INDEX` and `REINDEX`.

use std::sync::Arc;

use catalog::{Generated, Index, IndexKey, IndexState, Relation, Table};
use expr::Op;
use functions::index::IndexMethod;
use parser::ast::{self, ObjectKind, ReindexTarget};
use planner::bind::{self, Purpose};
use storage::LockMode;
use types::collation::Collation;
use types::{Error, Oid, Result, SortOrder, Type, bail, error};

use super::table_edit::{TableEdit, lock_references};
use super::{column, concurrently, index_method, lineage, lookup, naming, options};
use crate::Context;
use crate::system::operator_classes;

const MAX_COLUMNS: usize = 32;

pub(super) fn create(cx: &mut Context, create: &ast::CreateIndex) -> Result<()> {
    if create.concurrently {
        cx.require_top_level("CREATE INDEX CONCURRENTLY")?;
    }
    let mode = if create.concurrently { concurrently::MODE } else { LockMode::Share };
    let table = match lookup::open_for_change(cx, &create.table, mode)? {
        Relation::Table(table) => table,
        other => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot create index on relation \"{}\"", other.name())
                .detail(lookup::not_supported_for(&other)));
        }
    };
    cx.require(table.schema, catalog::Privileges::CREATE)?;
    cx.require_unused(table.oid, "CREATE INDEX")?;
    if create.concurrently && table.is_partitioned() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot create index on partitioned table \"{}\" concurrently", table.name);
    }
    let method = index_method::named(cx, create.access_method.as_deref())?;
    options::check_tablespace(create.tablespace.as_deref())?;
    // Others may be indexing the table too, so its own definition is never saved.
    let mut edit = TableEdit::change(table.clone());
    let index = Index {
        keys: (create.elements.iter())
            .map(|element| for_patterns(key(cx, &edit, method, element)?, element, create.unique))
            .collect::<Result<_>>()?,
        include: create.include.iter().map(|element| included(&edit.table, element)).collect::<Result<_>>()?,
        method,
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
    if create.concurrently && edit.table.persistence != catalog::Persistence::Temporary {
        add(cx, &mut edit, create.name.as_deref(), Index { state: IndexState::Declared, ..index })?;
        let held = concurrently::Held::new(cx, edit.table.oid)?;
        return edit.unbuilt_indexes.iter().try_for_each(|&index| held.build(cx, index));
    }
    add(cx, &mut edit, create.name.as_deref(), index)?;
    edit.unbuilt_indexes.iter().try_for_each(|&index| build(cx, edit.table.oid, index))?;
    lineage::index_partitions(cx, &table, create.table.only)
}

pub(super) fn key(
    cx: &mut Context,
    edit: &TableEdit,
    method: IndexMethod,
    element: &ast::IndexElement,
) -> Result<IndexKey> {
    let expr = edit.bind(cx, &element.value, Purpose::IndexKey)?;
    let (ty, collation) = column::collate(cx, element.collation.as_ref(), expr.ty)?;
    if method != IndexMethod::BTree {
        let search_class = index_method::class(cx, method, element)?;
        return Ok(IndexKey { search_class, collation, ..IndexKey::new(expr, SortOrder::ASCENDING) });
    }
    let expr = if element.collation.is_some() { planner::bind::in_collation(expr, ty.collation()) } else { expr };
    let class = element.operator_class.as_ref().map_or(Ok(Oid::INVALID), |name| operator_class(name, expr.ty))?;
    if let Some(name) = &element.operator_class {
        options::for_class(method, &name.name, &element.class_options)?;
    }
    let descending = element.descending.unwrap_or(false);
    let order = SortOrder { descending, nulls_first: element.nulls_first.unwrap_or(descending) };
    Ok(IndexKey { class, collation, ..IndexKey::new(expr, order) })
}

/// A class for patterns sorts by bytes. A unique key keeps its order, since constraints look it up as a column.
fn for_patterns(key: IndexKey, element: &ast::IndexElement, is_unique: bool) -> Result<IndexKey> {
    let Some(class) = element.operator_class.as_ref().filter(|class| class.name.ends_with("_pattern_ops")) else {
        return Ok(key);
    };
    if !key.expr.ty.collation().is_deterministic() {
        bail!(FEATURE_NOT_SUPPORTED, "nondeterministic collations are not supported for operator class \"{class}\"");
    }
    Ok(if is_unique {
        key
    } else {
        IndexKey { expr: planner::bind::in_collation(key.expr, Collation::DEFAULT), ..key }
    })
}

/// [`Oid::INVALID`] for the type's default.
pub(super) fn operator_class(name: &ast::QualifiedName, ty: Type) -> Result<Oid> {
    let in_catalog = name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog");
    let Some(class) = operator_classes::named(&name.name).filter(|_| in_catalog) else {
        bail!(UNDEFINED_OBJECT, "operator class \"{name}\" does not exist for access method \"btree\"");
    };
    if operator_classes::default_for(ty).is_none_or(|default| default.input != class.input) {
        bail!(DATATYPE_MISMATCH, "operator class \"{name}\" does not accept data type {ty}");
    }
    Ok(if class.is_default { Oid::INVALID } else { class.oid })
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
            Op::Call(function, expr::Syntax::Function) => function.shown_name(),
            Op::Row => "row",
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
pub(super) fn register(cx: &mut Context, edit: &mut TableEdit, mut index: Index) -> Result<Index> {
    let table = &edit.table;
    if index.keys.len() + index.include.len() > MAX_COLUMNS {
        bail!(TOO_MANY_COLUMNS, "cannot use more than {MAX_COLUMNS} columns in an index");
    }
    index_method::resolve(cx, &mut index)?;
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
    for (ty, op) in index.keys.iter().map(|key| (key.expr.ty, &key.expr.op)) {
        column::check_type(if *op == Op::Row { "row" } else { "expr" }, ty)?;
        if !bind::check_sortable(ty) {
            return Err(error!(UNDEFINED_OBJECT, "data type {ty} has no default operator class for access method \"btree\"")
                .hint("You must specify an operator class for the index or define a default operator class for the data type."));
        }
    }
    Ok(())
}

/// Fills an index's empty file. The caller keeps writers out of the table.
pub(crate) fn build(cx: &mut Context, table: Oid, index: Oid) -> Result<()> {
    cx.as_table_owner(table, |cx| fill(cx, table, index))
}

fn fill(cx: &mut Context, table: Oid, index: Oid) -> Result<()> {
    let table = lookup::table(cx, table)?;
    let Some(index) = table.all_indexes().find(|each| each.oid == index) else { return Ok(()) };
    if cx.storage().file_bytes(storage::FileId(table.file))? == 0 {
        return Ok(());
    }
    cx.next_command();
    let rows = storage::am::Table::size(&crate::tables::open_heap(cx.storage(), &table)?).rows;
    let _shown = cx.show_progress(crate::monitor::Work::CreateIndex(index.oid), table.oid, rows);
    let built_at = executor::modify::build_index(&*cx.statement()?, &table, index, cx.settings().maintenance_work_mem)?;
    cx.put(Index { built_at, ..Index::clone(index) })
}

/// Gives an index a new file, filled from the table as it is now.
pub(super) fn rebuild(cx: &mut Context, index: &Index) -> Result<()> {
    rebuild_as(cx, index, IndexState::Valid)
}

pub(super) fn rebuild_as(cx: &mut Context, index: &Index, state: IndexState) -> Result<()> {
    let file = lookup::replace_file(cx, index.file, index.persistence)?;
    cx.put(Index { file, built_at: 0, state, ..index.clone() })?;
    build(cx, index.table, index.oid)
}

pub(super) fn reindex(cx: &mut Context, target: &ReindexTarget, options: &[ast::NamedOption]) -> Result<()> {
    let (mut verbose, mut is_concurrent) = (false, false);
    for option in options {
        match option.name.as_str() {
            "verbose" => verbose = option.boolean()?,
            "concurrently" => is_concurrent = option.boolean()?,
            "tablespace" => options::check_tablespace(Some(option.text()?))?,
            name => return Err(error!(SYNTAX_ERROR, "unrecognized REINDEX option \"{name}\"").at(option.at)),
        }
    }
    if is_concurrent {
        cx.require_top_level("REINDEX CONCURRENTLY")?;
    }
    for index in indexes_of(cx, target, is_concurrent)? {
        cx.require_unused(index.table, "REINDEX INDEX")?;
        if !is_concurrent {
            rebuild(cx, &index)?;
        } else if !index.exclusion.is_empty() {
            if matches!(target, ReindexTarget::Index(_)) {
                bail!(FEATURE_NOT_SUPPORTED, "concurrent index creation for exclusion constraints is not supported");
            }
            let name = crate::system::qualified_name(&cx.catalog(), &Relation::Index(index));
            let skipping = format!("cannot reindex exclusion constraint index \"{name}\" concurrently, skipping");
            cx.notice(crate::transaction::warning(types::SqlState::FEATURE_NOT_SUPPORTED, skipping));
            continue;
        } else if index.is_valid() || matches!(target, ReindexTarget::Index(_)) {
            cx.as_table_owner(index.table, |cx| concurrently::rebuild(cx, index.oid))?;
        } else {
            let name = crate::system::qualified_name(&cx.catalog(), &Relation::Index(index));
            cx.notice(crate::transaction::warning(
                types::SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
                format!("skipping reindex of invalid index \"{name}\""),
            ));
            continue;
        }
        if verbose {
            cx.notice(Error::notice(format!("index \"{}\" was reindexed", index.name)).severity(types::Severity::Info));
        }
    }
    Ok(())
}

/// With their tables locked.
fn indexes_of(cx: &mut Context, target: &ReindexTarget, is_concurrent: bool) -> Result<Vec<Arc<Index>>> {
    let mode = if is_concurrent { concurrently::MODE } else { LockMode::AccessExclusive };
    // System tables have no indexes.
    let of_system = || {
        if is_concurrent {
            Err(error!(FEATURE_NOT_SUPPORTED, "cannot reindex system catalogs concurrently"))
        } else {
            Ok(Vec::new())
        }
    };
    let schema = match target {
        ReindexTarget::Index(name) => {
            return match lookup::open_with(cx, name, mode, lookup::Need::MAINTAIN)? {
                Relation::Index(index) => lineage::leaf_indexes(cx, index.table, Some(index.oid), mode),
                other => Err(lookup::wrong_kind(&other, ObjectKind::Index)),
            };
        }
        ReindexTarget::Table(name) if cx.find_relation(name)?.is_some_and(|found| found.oid() < Oid::FIRST_USER) => {
            return of_system();
        }
        ReindexTarget::Table(name) => {
            let table = lookup::open_stored(cx, name, mode, lookup::Need::MAINTAIN)?;
            return lineage::leaf_indexes(cx, table.oid, None, mode);
        }
        ReindexTarget::Schema(name) => {
            cx.require_top_level("REINDEX SCHEMA")?;
            let schema = lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?.oid;
            if !cx.has_privileges_of(catalog::predefined::MAINTAIN) {
                cx.require_owner(schema)?;
            }
            Some(schema)
        }
        ReindexTarget::System(_) if is_concurrent => return of_system(),
        ReindexTarget::Database(name) | ReindexTarget::System(name) => {
            cx.require_top_level("REINDEX DATABASE")?;
            if name.as_ref().is_some_and(|name| *name != cx.catalog().info.name) {
                bail!(FEATURE_NOT_SUPPORTED, "can only reindex the currently open database");
            }
            if !cx.has_privileges_of(catalog::predefined::MAINTAIN) {
                cx.catalog().require_owner(cx.user(), &catalog::Object::Database(cx.catalog().info.clone()))?;
            }
            matches!(target, ReindexTarget::System(_)).then_some(catalog::oids::PG_CATALOG)
        }
    };
    let mut indexes = Vec::new();
    for relation in cx.catalog().relations() {
        let Relation::Table(table) = &relation else { continue };
        let is_wanted = schema.is_none_or(|schema| schema == table.schema) && !table.indexes.is_empty();
        if is_wanted && cx.search_path().check_access(&relation).is_ok() {
            cx.lock_relation(table.oid, mode)?;
            indexes.extend(cx.catalog().table(table.oid).iter().flat_map(|table| table.indexes.clone()));
        }
    }
    Ok(indexes)
}
