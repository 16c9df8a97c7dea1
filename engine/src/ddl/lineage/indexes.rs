//! Indexes of partitioned tables. Such an index holds nothing itself, and is valid once every partition has a valid
//! one attached to it.

use std::sync::Arc;

use catalog::{ColumnMap, Constraint, ConstraintKind, Index, IndexState, Relation, Table};
use parser::ast::{self, ObjectKind};
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{children, descendants};
use crate::Context;
use crate::ddl::table_edit::TableEdit;
use crate::ddl::{constraint, index, lookup};

fn key_of<'a>(table: &'a Table, index: &Index) -> Option<&'a Constraint> {
    table.constraints.iter().find(|constraint| constraint.index() == Some(index.oid))
}

fn is_primary(key: &Constraint) -> bool {
    matches!(key.kind, ConstraintKind::PrimaryKey { .. })
}

/// Each partition enforces uniqueness alone, so equal keys must meet in one.
pub(super) fn check_covers_key(table: &Table, index: &Index) -> Result<()> {
    let kind = if key_of(table, index).is_some_and(is_primary) { "PRIMARY KEY" } else { "UNIQUE" };
    let kind = if index.is_exclusion_constraint() { "EXCLUDE" } else { kind };
    for part in table.partition_key.iter().flat_map(|key| &key.parts).filter(|_| index.is_constraining()) {
        let Some(position) = part.as_column().map(|id| id.0 as usize) else {
            return Err(error!(FEATURE_NOT_SUPPORTED, "unsupported {kind} constraint with partition key definition")
                .detail(format!("{kind} constraints cannot be used when partition keys include expressions.")));
        };
        if !index.keys.iter().any(|key| key.column() == Some(position)) {
            let (table, column) = (&table.name, &table.columns[position].name);
            return Err(error!(
                FEATURE_NOT_SUPPORTED,
                "unique constraint on partitioned table must include all partitioning columns"
            )
            .detail(format!(
                "{kind} constraint on table \"{table}\" lacks column \"{column}\" which is part of the partition key."
            )));
        }
        let mut operators = index.keys.iter().zip(&index.exclusion).filter(|(key, _)| key.column() == Some(position));
        if let Some((_, operator)) = operators.find(|(_, operator)| operator.symbol != "=") {
            let (column, symbol) = (&table.columns[position].name, &operator.symbol);
            return Err(error!(
                FEATURE_NOT_SUPPORTED,
                "cannot match partition key to index on column \"{column}\" using non-equal operator \"{symbol}\""
            ));
        }
    }
    Ok(())
}

/// The parent's index, over a partition's columns.
fn translated(theirs: &Index, columns: &ColumnMap) -> Index {
    let mut own = Index { parent: Some(theirs.oid), state: IndexState::Valid, ..theirs.clone() };
    for expr in own.keys.iter_mut().map(|key| &mut key.expr).chain(&mut own.predicate) {
        *expr = columns.translate(expr);
    }
    own.include.iter_mut().for_each(|position| *position = columns.position(*position));
    own
}

fn is_alike(a: &Index, b: &Index) -> bool {
    let keys =
        |index: &Index| index.keys.iter().map(|key| (key.expr.clone(), key.class, key.collation)).collect::<Vec<_>>();
    (a.unique, a.deferrable, a.nulls_not_distinct, &a.include, &a.predicate)
        == (b.unique, b.deferrable, b.nulls_not_distinct, &b.include, &b.predicate)
        && keys(a) == keys(b)
        && a.method == b.method
        && a.keys.iter().zip(&b.keys).all(|(a, b)| a.search_class.name == b.search_class.name)
        && a.exclusion.iter().map(|each| &each.symbol).eq(b.exclusion.iter().map(|each| &each.symbol))
}

/// Gives the partitions the indexes that their table has gained since it was `before`. With `only`, those are left
/// invalid instead.
pub(in crate::ddl) fn index_partitions(cx: &mut Context, before: &Table, only: bool) -> Result<()> {
    runtime::check_stack()?;
    let table = lookup::table(cx, before.oid)?;
    let is_new = |index: &&Arc<Index>| before.all_indexes().all(|old| old.oid != index.oid);
    let new: Vec<_> = table.all_indexes().filter(is_new).cloned().collect();
    if !table.is_partitioned() || new.is_empty() {
        return Ok(());
    }
    new.iter().try_for_each(|index| check_covers_key(&table, index))?;
    if !only {
        for child in children(cx, table.oid, LockMode::Share)? {
            give_indexes(cx, &table, &new, child, true)?;
        }
    }
    new.iter().try_for_each(|index| settle_validity(cx, index.oid))
}

/// Attaches a partition's own index to each of these, if it has one that suits, and otherwise makes one. An index
/// that is not valid suits only new ones, which can be invalid too.
pub(super) fn give_indexes(
    cx: &mut Context,
    parent: &Table,
    indexes: &[Arc<Index>],
    partition: Oid,
    are_new: bool,
) -> Result<()> {
    let before = lookup::table(cx, partition)?;
    let (mut edit, columns) = (TableEdit::change(before.clone()), ColumnMap::between(parent, &before));
    let mut free: Vec<_> =
        before.all_indexes().filter(|own| own.parent.is_none() && (own.is_valid() || are_new)).collect();
    for theirs in indexes {
        let (wanted, key) = (translated(theirs, &columns), key_of(parent, theirs));
        let suits = |own: &&Arc<Index>| {
            is_alike(own, &wanted)
                && key.is_none_or(|key| key_of(&before, own).is_some_and(|own| is_primary(own) == is_primary(key)))
        };
        match (free.iter().position(suits), key) {
            (Some(at), _) => cx.put(Index { parent: Some(theirs.oid), ..Index::clone(free.remove(at)) })?,
            (None, Some(key)) => {
                constraint::add_key(cx, &mut edit, None, is_primary(key), key.deferral, wanted)?;
                edit.table.constraints.last_mut().into_iter().for_each(|added| added.inherited = true);
            }
            (None, None) => index::add(cx, &mut edit, None, wanted)?,
        }
    }
    // Others may be indexing the partition too, unless it gains a constraint.
    if edit.table.constraints.len() == before.constraints.len() {
        edit.unbuilt_indexes.iter().try_for_each(|&index| index::build(cx, partition, index))?;
    } else {
        edit.finish(cx)?;
    }
    index_partitions(cx, &before, false)
}

/// Of a partitioned table's index, and then of those above it.
fn settle_validity(cx: &mut Context, mut oid: Oid) -> Result<()> {
    loop {
        let database = cx.catalog();
        let Some(index) = database.index(oid) else { return Ok(()) };
        let is_valid =
            database.children(index.table).all(|child| child.index_attached_to(oid).is_some_and(|own| own.is_valid()));
        if is_valid == index.is_valid() {
            return Ok(());
        }
        cx.put(Index { state: if is_valid { IndexState::Valid } else { IndexState::Filling }, ..Index::clone(index) })?;
        let Some(parent) = index.parent.and_then(|parent| database.index(parent)) else { return Ok(()) };
        cx.lock_relation(parent.table, LockMode::ShareUpdateExclusive)?;
        oid = parent.oid;
    }
}

/// For `REINDEX`: one index of a table or all of them, or for a partitioned table what stands for those in its leaves.
pub(in crate::ddl) fn leaf_indexes(
    cx: &mut Context,
    table: Oid,
    index: Option<Oid>,
    mode: LockMode,
) -> Result<Vec<Arc<Index>>> {
    let mut tables = vec![lookup::table(cx, table)?];
    if tables[0].is_partitioned() {
        cx.require_top_level(if index.is_some() { "REINDEX INDEX" } else { "REINDEX TABLE" })?;
        tables = descendants(cx, table, mode)?;
    }
    let database = cx.catalog();
    let is_wanted = |own: &&Arc<Index>| index.is_none_or(|index| database.index_descends(own, index));
    let leaves = tables.iter().filter(|table| !table.is_partitioned());
    Ok(leaves.flat_map(|table| table.all_indexes()).filter(is_wanted).cloned().collect())
}

/// `ALTER INDEX … ATTACH PARTITION`
pub(in crate::ddl) fn attach_index(cx: &mut Context, theirs: &Index, name: &ast::QualifiedName) -> Result<()> {
    let own = match lookup::open_for_change(cx, name, LockMode::AccessExclusive)? {
        Relation::Index(index) => index,
        other => return Err(lookup::wrong_kind(&other, ObjectKind::Index)),
    };
    if own.parent == Some(theirs.oid) {
        return settle_validity(cx, theirs.oid);
    }
    let (parent, partition) = (lookup::table(cx, theirs.table)?, lookup::table(cx, own.table)?);
    let problem = if partition.index_attached_to(theirs.oid).is_some() {
        format!("Another index is already attached for partition \"{}\".", partition.name)
    } else if own.parent.is_some() {
        format!("Index \"{}\" is already attached to another index.", own.name)
    } else if partition.partition_of() != Some(parent.oid) {
        format!("Index \"{}\" is not an index on any partition of table \"{}\".", own.name, parent.name)
    } else if !is_alike(&own, &translated(theirs, &ColumnMap::between(&parent, &partition))) {
        "The index definitions do not match.".into()
    } else if key_of(&parent, theirs).is_some() && key_of(&partition, &own).is_none() {
        format!(
            "The index \"{}\" belongs to a constraint in table \"{}\" but no constraint exists for index \"{}\".",
            theirs.name, parent.name, own.name
        )
    } else {
        let mut keys = own.keys.iter().filter_map(|key| key.column()).map(|position| &partition.columns[position]);
        if keys.any(|column| !column.not_null) && key_of(&parent, theirs).is_some_and(is_primary) {
            bail!(INVALID_TABLE_DEFINITION, "invalid primary key definition");
        }
        cx.put(Index { parent: Some(theirs.oid), ..Index::clone(&own) })?;
        return settle_validity(cx, theirs.oid);
    };
    Err(error!(
        OBJECT_NOT_IN_PREREQUISITE_STATE,
        "cannot attach index \"{}\" as a partition of index \"{}\"", own.name, theirs.name
    )
    .detail(problem))
}
