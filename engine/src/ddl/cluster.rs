//! `CLUSTER`.

use std::sync::Arc;

use catalog::{Index, Relation, Table};
use parser::ast;
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{lineage, lookup, rewrite, tuning};
use crate::Context;

pub(super) fn clustering_index(cx: &Context, table: &Table, name: &str) -> Result<Arc<Index>> {
    let index = tuning::index_named(cx, table, name)?;
    if !index.is_btree() {
        bail!(
            FEATURE_NOT_SUPPORTED,
            "cannot cluster on index \"{name}\" because access method does not support clustering"
        );
    }
    if index.predicate.is_some() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot cluster on partial index \"{name}\"");
    }
    if !index.is_valid() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot cluster on invalid index \"{name}\"");
    }
    Ok(index)
}

fn last_index(table: &Table) -> Option<Oid> {
    table.index(table.clustered_on?).map(|index| index.oid)
}

pub(super) fn cluster(cx: &mut Context, statement: &ast::Cluster) -> Result<()> {
    if let Some(option) = statement.options.iter().find(|option| option.name != "verbose") {
        return Err(error!(SYNTAX_ERROR, "unrecognized CLUSTER option \"{}\"", option.name).at(option.at));
    }
    let Some(name) = &statement.table else { return cluster_all(cx) };
    let table = lookup::open_stored(cx, name, LockMode::AccessExclusive, lookup::Need::MAINTAIN)?;
    let index = match &statement.index {
        Some(name) => clustering_index(cx, &table, name)?.oid,
        None => last_index(&table).ok_or_else(|| {
            error!(UNDEFINED_OBJECT, "there is no previously clustered index for table \"{}\"", table.name)
        })?,
    };
    cx.require_unused(table.oid, "CLUSTER")?;
    if table.is_partitioned() {
        cx.require_top_level("CLUSTER")?;
        let leaves = lineage::leaf_indexes(cx, table.oid, Some(index), LockMode::AccessExclusive)?;
        return leaves.iter().try_for_each(|leaf| reorder(cx, leaf.table, leaf.oid));
    }
    cx.put(Table { clustered_on: Some(index), ..Table::clone(&table) })?;
    reorder(cx, table.oid, index)
}

fn reorder(cx: &mut Context, table: Oid, index: Oid) -> Result<()> {
    let _shown = cx.show_progress(crate::monitor::Work::Rewrite(Some(index)), table, 0);
    rewrite::rewrite_table(cx, table, Some(index))
}

fn cluster_all(cx: &mut Context) -> Result<()> {
    cx.require_top_level("CLUSTER")?;
    for relation in cx.catalog().relations() {
        let is_clustered = matches!(&relation, Relation::Table(table) if last_index(table).is_some());
        if is_clustered
            && cx.require(relation.oid(), catalog::Privileges::MAINTAIN).is_ok()
            && cx.search_path().check_access(&relation).is_ok()
        {
            cx.lock_relation(relation.oid(), LockMode::AccessExclusive)?;
            if let Some(index) = cx.catalog().table(relation.oid()).and_then(|table| last_index(table)) {
                reorder(cx, relation.oid(), index)?;
            }
            cx.commit_and_continue()?;
        }
    }
    Ok(())
}
