//! What the server is doing, and what it has counted.

use std::sync::Arc;
use std::time::Duration;

use catalog::{Relation, Table, oids};
use runtime::Interrupt;
use runtime::status::Count;
use storage::am::Table as _;
use storage::{Use, Used};
use types::format::{Format, parse_text};
use types::{Oid, Result, Type, Value};

use crate::monitor::{Event, Progress, Work, discreet};
use crate::system::rows::{array, array_or_null, row};
use crate::system::{Rows, SystemTable};
use crate::tables::open_heap;

const TABLE_COUNTS: &str = "relid oid, schemaname name, relname name, seq_scan int8, last_seq_scan timestamptz,
    seq_tup_read int8, idx_scan int8, last_idx_scan timestamptz, idx_tup_fetch int8, n_tup_ins int8, n_tup_upd int8,
    n_tup_del int8, n_tup_hot_upd int8, n_tup_newpage_upd int8 = null, n_live_tup int8, n_dead_tup int8,
    n_mod_since_analyze int8, n_ins_since_vacuum int8 = null, last_vacuum timestamptz, last_autovacuum timestamptz,
    last_analyze timestamptz, last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8, analyze_count int8,
    autoanalyze_count int8, total_vacuum_time float8, total_autovacuum_time float8, total_analyze_time float8,
    total_autoanalyze_time float8";
const TABLE_PAGES: &str = "relid oid, schemaname name, relname name, heap_blks_read int8, heap_blks_hit int8,
    idx_blks_read int8, idx_blks_hit int8, toast_blks_read int8, toast_blks_hit int8, tidx_blks_read int8 = null,
    tidx_blks_hit int8 = null";
const INDEX_COUNTS: &str = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, idx_scan int8,
    last_idx_scan timestamptz, idx_tup_read int8, idx_tup_fetch int8 = null";
const INDEX_PAGES: &str = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, idx_blks_read int8, idx_blks_hit int8";

/// System tables store nothing, so all that has counts is a user's.
pub(super) const TABLES: &[SystemTable] = &[
    SystemTable { oid: 12146, name: "pg_stat_all_tables", columns: TABLE_COUNTS, rows: table_counts },
    SystemTable { oid: 12165, name: "pg_stat_user_tables", columns: TABLE_COUNTS, rows: table_counts },
    SystemTable { oid: 12174, name: "pg_statio_all_tables", columns: TABLE_PAGES, rows: table_pages },
    SystemTable { oid: 12183, name: "pg_statio_user_tables", columns: TABLE_PAGES, rows: table_pages },
    SystemTable { oid: 12187, name: "pg_stat_all_indexes", columns: INDEX_COUNTS, rows: index_counts },
    SystemTable { oid: 12196, name: "pg_stat_user_indexes", columns: INDEX_COUNTS, rows: index_counts },
    SystemTable { oid: 12200, name: "pg_statio_all_indexes", columns: INDEX_PAGES, rows: index_pages },
    SystemTable { oid: 12209, name: "pg_statio_user_indexes", columns: INDEX_PAGES, rows: index_pages },
    SystemTable {
        oid: 12226,
        name: "pg_stat_activity",
        columns: "datid oid, datname name, pid int4, leader_pid int4 = null, usesysid oid, usename name,
                  application_name text, client_addr inet, client_hostname text, client_port int4 = null,
                  backend_start timestamptz, xact_start timestamptz, query_start timestamptz,
                  state_change timestamptz, wait_event_type text, wait_event text, state text,
                  backend_xid xid = null, backend_xmin xid = null, query_id int8 = null, query text,
                  backend_type text",
        rows: activity,
    },
    SystemTable {
        oid: 12253,
        name: "pg_stat_ssl",
        columns: "pid int4, ssl bool, version text, cipher text, bits int4, client_dn text,
                  client_serial numeric = null, issuer_dn text",
        rows: encryption,
    },
    SystemTable {
        oid: 12270,
        name: "pg_stat_database",
        columns: "datid oid, datname name, numbackends int4, xact_commit int8, xact_rollback int8, blks_read int8,
                  blks_hit int8, tup_returned int8, tup_fetched int8, tup_inserted int8, tup_updated int8,
                  tup_deleted int8, conflicts int8, temp_files int8, temp_bytes int8, deadlocks int8,
                  checksum_failures int8, checksum_last_failure timestamptz, blk_read_time float8 = null,
                  blk_write_time float8 = null, session_time float8 = null, active_time float8 = null,
                  idle_in_transaction_time float8 = null, sessions int8, sessions_abandoned int8 = null,
                  sessions_fatal int8 = null, sessions_killed int8 = null, parallel_workers_to_launch int8 = null,
                  parallel_workers_launched int8 = null, stats_reset timestamptz",
        rows: databases,
    },
    SystemTable {
        oid: 12289,
        name: "pg_stat_archiver",
        columns: "archived_count int8, last_archived_wal text, last_archived_time timestamptz, failed_count int8,
                  last_failed_wal text, last_failed_time timestamptz, stats_reset timestamptz",
        rows: archiver,
    },
    SystemTable {
        oid: 12297,
        name: "pg_stat_checkpointer",
        columns: "num_timed int8, num_requested int8, num_done int8, restartpoints_timed int8, restartpoints_req int8,
                  restartpoints_done int8, write_time float8, sync_time float8 = null, buffers_written int8,
                  slru_written int8, stats_reset timestamptz",
        rows: checkpointer,
    },
    SystemTable {
        oid: 12314,
        name: "pg_stat_progress_vacuum",
        columns: "pid int4, datid oid, datname name, relid oid, phase text, heap_blks_total int8, heap_blks_scanned int8,
                  heap_blks_vacuumed int8, index_vacuum_count int8, max_dead_tuple_bytes int8 = null,
                  dead_tuple_bytes int8 = null, num_dead_item_ids int8 = null, indexes_total int8 = null,
                  indexes_processed int8 = null, delay_time float8 = 0",
        rows: vacuums,
    },
    SystemTable {
        oid: 12324,
        name: "pg_stat_progress_create_index",
        columns: "pid int4, datid oid, datname name, relid oid, index_relid oid, command text, phase text,
                  lockers_total int8, lockers_done int8, current_locker_pid int8, blocks_total int8, blocks_done int8,
                  tuples_total int8, tuples_done int8, partitions_total int8, partitions_done int8",
        rows: index_builds,
    },
    SystemTable {
        oid: 12333,
        name: "pg_stat_progress_copy",
        columns: "pid int4, datid oid, datname name, relid oid, command text, type text, bytes_processed int8,
                  bytes_total int8, tuples_processed int8, tuples_excluded int8 = null, tuples_skipped int8 = null",
        rows: copies,
    },
    SystemTable {
        oid: 12114,
        name: "pg_hba_file_rules",
        columns: "rule_number int4, file_name text, line_number int4, type text, database _text, user_name _text,
                  address text, netmask text, auth_method text, options _text, error text",
        rows: access_rules,
    },
    SystemTable {
        oid: 12990,
        name: "pg_stat_statements",
        columns: "userid oid, dbid oid, toplevel bool = t, queryid int8, query text, plans int8,
                  total_plan_time float8 = 0, min_plan_time float8 = 0, max_plan_time float8 = 0,
                  mean_plan_time float8 = 0, stddev_plan_time float8 = 0, calls int8, total_exec_time float8,
                  min_exec_time float8, max_exec_time float8, mean_exec_time float8, stddev_exec_time float8, rows int8,
                  shared_blks_hit int8 = null, shared_blks_read int8 = null, shared_blks_dirtied int8 = null,
                  shared_blks_written int8 = null, local_blks_hit int8 = null, local_blks_read int8 = null,
                  local_blks_dirtied int8 = null, local_blks_written int8 = null, temp_blks_read int8 = null,
                  temp_blks_written int8 = null, shared_blk_read_time float8 = null, shared_blk_write_time float8 = null,
                  wal_records int8 = null, wal_fpi int8 = null, wal_bytes numeric = null, stats_since timestamptz,
                  minmax_stats_since timestamptz",
        rows: statements,
    },
];

const HIDDEN: &str = "<insufficient privilege>";

fn milliseconds(time: Duration) -> Value {
    Value::F64(time.as_secs_f64() * 1000.0)
}

fn user_named(rows: &Rows, name: &str) -> Option<Oid> {
    rows.environment.cluster_catalog().role_named(name).map(|role| role.oid)
}

fn activity(rows: &mut Rows) -> Result<()> {
    for backend in rows.environment.cluster.backends() {
        let (activity, user) = (backend.activity(), user_named(rows, &backend.user));
        let is_shown = rows.environment.may_watch(user);
        let shown = is_shown.then_some(&activity);
        let address = backend.client.filter(|_| is_shown).map(|address| address.ip().to_canonical().to_string());
        let address = address.map(|text| parse_text(Type::INET, &text, &Format::default())).transpose()?;
        let wait = if activity.state == "active" {
            backend.interrupt.status.wait_event()
        } else {
            Some(("Client", "ClientRead"))
        };
        let (wait_type, wait) = wait.filter(|_| is_shown).unzip();
        row!(rows,
            datid: backend.database,
            datname: &backend.database_name,
            pid: backend.pid,
            usesysid: user,
            usename: &backend.user,
            application_name: &*activity.application_name,
            client_addr: address,
            client_port: is_shown.then(|| backend.client.map_or(-1, |address| i32::from(address.port()))),
            backend_start: is_shown.then_some(backend.started),
            xact_start: shown.and_then(|activity| activity.xact_start),
            query_start: shown.and_then(|activity| activity.query_start),
            state_change: shown.map(|activity| activity.state_change.unwrap_or(backend.started)),
            wait_event_type: wait_type,
            wait_event: wait,
            state: shown.map(|activity| activity.state),
            query: shown.map_or(HIDDEN.into(), |activity| discreet(&activity.query).into_owned()),
            backend_type: is_shown.then_some("client backend"),
        );
    }
    Ok(())
}

fn encryption(rows: &mut Rows) -> Result<()> {
    for backend in rows.environment.cluster.backends() {
        let is_shown = rows.environment.may_watch(user_named(rows, &backend.user));
        let tls = backend.encryption.as_ref().filter(|_| is_shown);
        row!(rows,
            pid: backend.pid,
            ssl: is_shown.then_some(tls.is_some()),
            version: tls.map(|tls| tls.version),
            cipher: tls.map(|tls| &tls.cipher),
            bits: tls.map(|tls| tls.bits),
            client_dn: tls.and_then(|tls| tls.client.as_ref()),
            issuer_dn: tls.and_then(|tls| tls.issuer.as_ref()),
        );
    }
    Ok(())
}

fn databases(rows: &mut Rows) -> Result<()> {
    for database in rows.environment.cluster_catalog().databases() {
        let counts = rows.environment.cluster.database_counts(database);
        row!(rows,
            datid: database.oid(),
            datname: &database.info.name,
            numbackends: counts.connections,
            xact_commit: counts.events.get(Event::Commit),
            xact_rollback: counts.events.get(Event::Rollback),
            blks_read: counts.pages[Use::Reads],
            blks_hit: counts.pages.hits(),
            tup_returned: counts.rows_returned(),
            tup_fetched: counts.tables[Use::Fetched],
            tup_inserted: counts.tables[Use::Inserted],
            tup_updated: counts.tables[Use::Updated],
            tup_deleted: counts.tables[Use::Deleted],
            temp_files: counts.events.get(Event::TempFile),
            temp_bytes: counts.events.get(Event::TempByte),
            deadlocks: counts.events.get(Event::Deadlock),
            checksum_failures: counts.events.get(Event::DamagedPage),
            sessions: counts.events.get(Event::Session),
            stats_reset: counts.reset,
        );
    }
    Ok(())
}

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
    for (table, schema) in stored_tables(rows) {
        for index in &table.indexes {
            let used = rows.environment.cluster.used(index.file, 0..1);
            row!(rows,
                relid: table.oid,
                indexrelid: index.oid,
                schemaname: schema,
                relname: &table.name,
                indexrelname: &index.name,
                idx_scan: used[Use::Scans],
                idx_tup_read: used[Use::Scanned],
            );
        }
    }
    Ok(())
}

fn index_pages(rows: &mut Rows) -> Result<()> {
    for (table, schema) in stored_tables(rows) {
        for index in &table.indexes {
            let used = rows.environment.cluster.used(index.file, 0..1);
            row!(rows,
                relid: table.oid,
                indexrelid: index.oid,
                schemaname: schema,
                relname: &table.name,
                indexrelname: &index.name,
                idx_blks_read: used[Use::Reads],
                idx_blks_hit: used.hits(),
            );
        }
    }
    Ok(())
}

fn archiver(rows: &mut Rows) -> Result<()> {
    let stats = rows.environment.cluster.storage.archive_stats();
    let ((archived, archived_at), (failed, failed_at)) = (stats.last_archived.unzip(), stats.last_failed.unzip());
    row!(rows,
        archived_count: stats.archived,
        last_archived_wal: archived,
        last_archived_time: archived_at,
        failed_count: stats.failed,
        last_failed_wal: failed,
        last_failed_time: failed_at,
        stats_reset: rows.environment.cluster.started,
    );
    Ok(())
}

fn checkpointer(rows: &mut Rows) -> Result<()> {
    let stats = rows.environment.cluster.storage.checkpoint_stats();
    row!(rows,
        num_timed: stats.timed,
        num_requested: stats.requested,
        num_done: stats.done,
        write_time: milliseconds(stats.time),
        buffers_written: stats.pages,
        stats_reset: rows.environment.cluster.started,
    );
    Ok(())
}

struct Running {
    /// Zero for the background task.
    pid: u32,
    database: Option<String>,
    progress: Progress,
    interrupt: Arc<Interrupt>,
}

fn running(rows: &Rows) -> Vec<Running> {
    let (environment, cluster) = (rows.environment, &rows.environment.cluster);
    let connections =
        cluster.backends().into_iter().filter(|backend| environment.may_watch(user_named(rows, &backend.user)));
    let connections =
        connections.map(|backend| (backend.pid, *backend.watch.progress.lock(), backend.interrupt.clone()));
    let background = environment
        .may_watch(None)
        .then(|| (0, *cluster.monitor.background.lock(), cluster.background.interrupt.clone()));
    let describe = |(pid, progress, interrupt): (u32, Option<Progress>, _)| {
        let database =
            environment.cluster_catalog().database(progress?.database).map(|database| database.info.name.clone());
        Some(Running { pid, database, progress: progress?, interrupt })
    };
    connections.chain(background).filter_map(describe).collect()
}

fn vacuums(rows: &mut Rows) -> Result<()> {
    for Running { pid, database, progress, interrupt } in
        running(rows).into_iter().filter(|each| each.progress.work == Work::Vacuum)
    {
        let [scanned, freed, sweeps] =
            [Count::Pages, Count::PagesFreed, Count::Sweeps].map(|count| interrupt.status.get(count));
        row!(rows,
            pid: pid,
            datid: progress.database,
            datname: database,
            relid: progress.table,
            phase: match () {
                () if scanned < progress.total => "scanning heap",
                () if freed == 0 => "vacuuming indexes",
                () => "vacuuming heap",
            },
            heap_blks_total: progress.total,
            heap_blks_scanned: scanned.min(progress.total),
            heap_blks_vacuumed: freed,
            index_vacuum_count: sweeps,
        );
    }
    Ok(())
}

fn index_builds(rows: &mut Rows) -> Result<()> {
    for Running { pid, database, progress, interrupt } in running(rows) {
        let (Work::CreateIndex(index), done) = (progress.work, interrupt.status.get(Count::Rows)) else { continue };
        row!(rows,
            pid: pid,
            datid: progress.database,
            datname: database,
            relid: progress.table,
            index_relid: index,
            command: "CREATE INDEX",
            phase: if done < progress.total { "building index: scanning table" } else { "building index: loading tuples in tree" },
            tuples_total: progress.total.max(done),
            tuples_done: done,
        );
    }
    Ok(())
}

fn copies(rows: &mut Rows) -> Result<()> {
    for Running { pid, database, progress, interrupt } in running(rows) {
        let Work::Copy { is_from, is_file } = progress.work else { continue };
        row!(rows,
            pid: pid,
            datid: progress.database,
            datname: database,
            relid: progress.table,
            command: if is_from { "COPY FROM" } else { "COPY TO" },
            type: if is_file { "FILE" } else { "PIPE" },
            bytes_processed: interrupt.status.get(Count::Bytes),
            tuples_processed: interrupt.status.get(Count::Rows),
        );
    }
    Ok(())
}

fn access_rules(rows: &mut Rows) -> Result<()> {
    if !rows.environment.is_superuser() {
        types::bail!(INSUFFICIENT_PRIVILEGE, "permission denied for view pg_hba_file_rules");
    }
    let rules = rows.environment.cluster.operation.operator.get().map(|operator| operator.access_rules());
    for (number, rule) in (1..).zip(rules.unwrap_or_default()) {
        row!(rows,
            rule_number: number,
            file_name: rule.file,
            line_number: rule.line,
            type: rule.kind,
            database: array(Type::TEXT_ARRAY, rule.databases),
            user_name: array(Type::TEXT_ARRAY, rule.users),
            address: rule.address,
            netmask: rule.netmask,
            auth_method: rule.method,
            options: array_or_null(Type::TEXT_ARRAY, rule.options),
        );
    }
    Ok(())
}

fn statements(rows: &mut Rows) -> Result<()> {
    for (key, entry) in rows.environment.cluster.monitor.statements.all() {
        let is_shown = rows.environment.may_watch(Some(key.user));
        row!(rows,
            userid: key.user,
            dbid: key.database,
            queryid: is_shown.then_some(key.query),
            query: if is_shown { &*entry.text } else { HIDDEN },
            calls: entry.calls,
            total_exec_time: Value::F64(entry.total),
            min_exec_time: Value::F64(entry.least),
            max_exec_time: Value::F64(entry.most),
            mean_exec_time: Value::F64(entry.mean()),
            stddev_exec_time: Value::F64(entry.deviation()),
            rows: entry.rows,
            stats_since: entry.since,
            minmax_stats_since: entry.since,
        );
    }
    Ok(())
}
