//! What has been done with each table and index.

use std::sync::Arc;

use catalog::{Relation, Table, oids};
use storage::am::Table as _;
use storage::{Use, Used};
use types::Result;

use super::absent::none;
use super::monitoring::milliseconds;
use crate::system::rows::{fields, row};
use crate::system::{Rows, SystemTable};
use crate::tables::open_heap;

const TABLE_COUNTS: &str = "relid oid, schemaname name, relname name, seq_scan int8, last_seq_scan timestamptz,
    seq_tup_read int8, idx_scan int8, last_idx_scan timestamptz, idx_tup_fetch int8, n_tup_ins int8, n_tup_upd int8,
    n_tup_del int8, n_tup_hot_upd int8, n_tup_newpage_upd int8 = null, n_live_tup int8, n_dead_tup int8,
    n_mod_since_analyze int8, n_ins_since_vacuum int8 = null, last_vacuum timestamptz, last_autovacuum timestamptz,
    last_analyze timestamptz, last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8, analyze_count int8,
    autoanalyze_count int8, total_vacuum_time float8, total_autovacuum_time float8, total_analyze_time float8,
    total_autoanalyze_time float8";
/// Nothing is counted for each transaction.
const TRANSACTION_COUNTS: &str = "relid oid, schemaname name, relname name, seq_scan int8 = null,
    seq_tup_read int8 = null, idx_scan int8 = null, idx_tup_fetch int8 = null, n_tup_ins int8 = null,
    n_tup_upd int8 = null, n_tup_del int8 = null, n_tup_hot_upd int8 = null, n_tup_newpage_upd int8 = null";
const TABLE_PAGES: &str = "relid oid, schemaname name, relname name, heap_blks_read int8, heap_blks_hit int8,
    idx_blks_read int8, idx_blks_hit int8, toast_blks_read int8, toast_blks_hit int8, tidx_blks_read int8 = null,
    tidx_blks_hit int8 = null";
const INDEX_COUNTS: &str = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, idx_scan int8,
    last_idx_scan timestamptz, idx_tup_read int8, idx_tup_fetch int8 = null";
const INDEX_PAGES: &str = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, idx_blks_read int8, idx_blks_hit int8";
const SEQUENCE_PAGES: &str = "relid oid, schemaname name, relname name, blks_read int8, blks_hit int8";

/// System tables store nothing and sequences have no pages, so neither has counts.
pub(super) const TABLES: &[SystemTable] = &[
    SystemTable { oid: 12146, name: "pg_stat_all_tables", columns: TABLE_COUNTS, rows: table_counts },
    SystemTable { oid: 12165, name: "pg_stat_user_tables", columns: TABLE_COUNTS, rows: table_counts },
    SystemTable { oid: 12151, name: "pg_stat_xact_all_tables", columns: TRANSACTION_COUNTS, rows: table_names },
    SystemTable { oid: 12170, name: "pg_stat_xact_user_tables", columns: TRANSACTION_COUNTS, rows: table_names },
    SystemTable { oid: 12174, name: "pg_statio_all_tables", columns: TABLE_PAGES, rows: table_pages },
    SystemTable { oid: 12183, name: "pg_statio_user_tables", columns: TABLE_PAGES, rows: table_pages },
    SystemTable { oid: 12187, name: "pg_stat_all_indexes", columns: INDEX_COUNTS, rows: index_counts },
    SystemTable { oid: 12196, name: "pg_stat_user_indexes", columns: INDEX_COUNTS, rows: index_counts },
    SystemTable { oid: 12200, name: "pg_statio_all_indexes", columns: INDEX_PAGES, rows: index_pages },
    SystemTable { oid: 12209, name: "pg_statio_user_indexes", columns: INDEX_PAGES, rows: index_pages },
    SystemTable { oid: 12156, name: "pg_stat_sys_tables", columns: TABLE_COUNTS, rows: none },
    SystemTable { oid: 12161, name: "pg_stat_xact_sys_tables", columns: TRANSACTION_COUNTS, rows: none },
    SystemTable { oid: 12179, name: "pg_statio_sys_tables", columns: TABLE_PAGES, rows: none },
    SystemTable { oid: 12192, name: "pg_stat_sys_indexes", columns: INDEX_COUNTS, rows: none },
    SystemTable { oid: 12205, name: "pg_statio_sys_indexes", columns: INDEX_PAGES, rows: none },
    SystemTable { oid: 12213, name: "pg_statio_all_sequences", columns: SEQUENCE_PAGES, rows: none },
    SystemTable { oid: 12218, name: "pg_statio_sys_sequences", columns: SEQUENCE_PAGES, rows: none },
    SystemTable { oid: 12222, name: "pg_statio_user_sequences", columns: SEQUENCE_PAGES, rows: none },
];

/// Each with its schema's name.
fn stored_tables<'a>(rows: &Rows<'a>) -> Vec<(Arc<Table>, &'a str)> {
    let database = rows.database;
    let with_schema = |relation: Relation| match (relation.file(), relation) {
        (Some(_), Relation::Table(table)) if table.schema != oids::PG_CATALOG => {
            database.schema(table.schema).map(|schema| (table, schema.name.as_str()))
        }
        _ => None,
    };
    rows.relations("relid").into_iter().filter_map(with_schema).collect()
}

fn of_indexes(rows: &Rows, table: &Table) -> Option<Used> {
    let mut each = table.indexes.iter().map(|index| rows.environment.cluster.used(index.file, 0..1));
    let mut total = each.next()?;
    each.for_each(|used| total += used);
    Some(total)
}

fn table_counts(rows: &mut Rows) -> Result<()> {
    let cluster = &rows.environment.cluster;
    for (table, schema) in stored_tables(rows) {
        // It is not locked, so it may have been dropped.
        let size = open_heap(&cluster.storage, &table).map(|heap| heap.size()).unwrap_or_default();
        let (used, indexes) = (cluster.used(table.file, 0..1), of_indexes(rows, &table));
        let [vacuum, autovacuum, analyze, autoanalyze] = cluster.visits(rows.database.oid(), table.oid);
        row!(rows,
            relid: table.oid,
            schemaname: schema,
            relname: &table.name,
            seq_scan: used[Use::Scans],
            seq_tup_read: used[Use::Scanned],
            idx_scan: indexes.map(|indexes| indexes[Use::Scans]),
            idx_tup_fetch: indexes.map(|_| used[Use::Fetched]),
            n_tup_ins: used[Use::Inserted],
            n_tup_upd: used[Use::Updated],
            n_tup_del: used[Use::Deleted],
            n_tup_hot_upd: used[Use::UpdatedInPlace],
            n_live_tup: size.rows,
            n_dead_tup: size.dead_rows,
            n_mod_since_analyze: size.changes.saturating_sub(analyze.changes.max(autoanalyze.changes)),
            last_vacuum: vacuum.last,
            last_autovacuum: autovacuum.last,
            last_analyze: analyze.last,
            last_autoanalyze: autoanalyze.last,
            vacuum_count: vacuum.count,
            autovacuum_count: autovacuum.count,
            analyze_count: analyze.count,
            autoanalyze_count: autoanalyze.count,
            total_vacuum_time: milliseconds(vacuum.time),
            total_autovacuum_time: milliseconds(autovacuum.time),
            total_analyze_time: milliseconds(analyze.time),
            total_autoanalyze_time: milliseconds(autoanalyze.time),
        );
    }
    Ok(())
}

fn table_names(rows: &mut Rows) -> Result<()> {
    for (table, schema) in stored_tables(rows) {
        row!(rows, relid: table.oid, schemaname: schema, relname: &table.name);
    }
    Ok(())
}

fn table_pages(rows: &mut Rows) -> Result<()> {
    for (table, schema) in stored_tables(rows) {
        let [heap, large] = [0..2, 2..4].map(|forks| rows.environment.cluster.used(table.file, forks));
        let indexes = of_indexes(rows, &table);
        row!(rows,
            relid: table.oid,
            schemaname: schema,
            relname: &table.name,
            heap_blks_read: heap[Use::Reads],
            heap_blks_hit: heap.hits(),
            idx_blks_read: indexes.map(|indexes| indexes[Use::Reads]),
            idx_blks_hit: indexes.map(|indexes| indexes.hits()),
            toast_blks_read: large[Use::Reads],
            toast_blks_hit: large.hits(),
        );
    }
    Ok(())
}

fn index_counts(rows: &mut Rows) -> Result<()> {
    each_index(rows, |rows, used| row!(rows, idx_scan: used[Use::Scans], idx_tup_read: used[Use::Scanned]))
}

fn index_pages(rows: &mut Rows) -> Result<()> {
    each_index(rows, |rows, used| row!(rows, idx_blks_read: used[Use::Reads], idx_blks_hit: used.hits()))
}

/// Starts a row with the names of each index, for `finish` to add.
fn each_index(rows: &mut Rows, finish: fn(&mut Rows, Used)) -> Result<()> {
    for (table, schema) in stored_tables(rows) {
        for index in &table.indexes {
            fields!(rows,
                relid: table.oid,
                indexrelid: index.oid,
                schemaname: schema,
                relname: &table.name,
                indexrelname: &index.name,
            );
            finish(rows, rows.environment.cluster.used(index.file, 0..1));
        }
    }
    Ok(())
}
