//! What the server is doing, and what it has counted.

use std::time::Duration;

use storage::Use;
use types::format::{Format, parse_text};
use types::{Result, Type, Value};

use crate::monitor::{Event, discreet, statements};
use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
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
        oid: 12351,
        name: "pg_wait_events",
        columns: "type text, name text, description text",
        rows: |rows| {
            for (kind, name, awaited) in runtime::status::EVENTS {
                row!(rows, type: kind, name: name, description: format!("Waiting for {awaited}"));
            }
            Ok(())
        },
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
        oid: 12275,
        name: "pg_stat_database_conflicts",
        columns: "datid oid, datname name, confl_tablespace int8, confl_lock int8, confl_snapshot int8,
                  confl_bufferpin int8, confl_deadlock int8, confl_active_logicalslot int8",
        rows: conflicts,
    },
    SystemTable {
        oid: 12257,
        name: "pg_stat_gssapi",
        columns: "pid int4, gss_authenticated bool, principal text, encrypted bool, credentials_delegated bool",
        rows: |rows| {
            rows.environment.cluster.backends().iter().for_each(|backend| row!(rows, pid: backend.pid));
            Ok(())
        },
    },
    SystemTable {
        oid: 12293,
        name: "pg_stat_bgwriter",
        columns: "buffers_clean int8, maxwritten_clean int8, buffers_alloc int8, stats_reset timestamptz",
        rows: page_writer,
    },
    SystemTable {
        oid: 12305,
        name: "pg_stat_wal",
        columns: "wal_records int8 = null, wal_fpi int8 = null, wal_bytes numeric, wal_buffers_full int8 = null,
                  stats_reset timestamptz",
        rows: |rows| {
            row!(rows, wal_bytes: Value::Decimal(rows.environment.cluster.storage.log_end().0 as i64, 0));
            Ok(())
        },
    },
    SystemTable {
        oid: 12991,
        name: "pg_stat_statements_info",
        columns: "dealloc int8, stats_reset timestamptz",
        rows: |rows| {
            let cluster = &rows.environment.cluster;
            let (evictions, reset) = *cluster.monitor.statements.history.lock();
            row!(rows, dealloc: evictions, stats_reset: reset.unwrap_or(cluster.started));
            Ok(())
        },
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
                  local_blk_read_time float8 = null, local_blk_write_time float8 = null, temp_blk_read_time float8 = null,
                  temp_blk_write_time float8 = null, wal_records int8 = null, wal_fpi int8 = null,
                  wal_bytes numeric = null, wal_buffers_full int8 = null, jit_functions int8,
                  jit_generation_time float8 = 0, jit_inlining_count int8, jit_inlining_time float8 = 0,
                  jit_optimization_count int8, jit_optimization_time float8 = 0, jit_emission_count int8,
                  jit_emission_time float8 = 0, jit_deform_count int8, jit_deform_time float8 = 0,
                  parallel_workers_to_launch int8 = null, parallel_workers_launched int8 = null, stats_since timestamptz,
                  minmax_stats_since timestamptz",
        rows: statement_counts,
    },
];

const HIDDEN: &str = "<insufficient privilege>";

pub(super) fn milliseconds(time: Duration) -> Value {
    Value::F64(time.as_secs_f64() * 1000.0)
}

fn activity(rows: &mut Rows) -> Result<()> {
    for backend in rows.environment.cluster.backends() {
        let (activity, user) = (backend.activity(), Some(backend.login));
        let is_shown = rows.environment.may_watch(user);
        let shown = is_shown.then_some(&activity);
        let address = backend.client.filter(|_| is_shown).map(|address| address.ip().to_canonical().to_string());
        let address = address.map(|text| parse_text(Type::INET, &text, &Format::default())).transpose()?;
        let is_active = activity.state == "active";
        let wait = if is_active { backend.interrupt.status.wait_event() } else { Some(("Client", "ClientRead")) };
        let (wait_type, wait) = wait.filter(|_| is_shown).unzip();
        row!(rows,
            datid: backend.database,
            datname: &backend.database_name,
            pid: backend.pid,
            usesysid: user,
            usename: rows.database.roles.get(backend.login).map(|role| &role.name),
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
            query_id: shown.filter(|activity| !activity.query.is_empty()).map(|it| statements::id_of(&it.query)),
            backend_type: is_shown.then_some("client backend"),
        );
    }
    Ok(())
}

fn encryption(rows: &mut Rows) -> Result<()> {
    for backend in rows.environment.cluster.backends() {
        let is_shown = rows.environment.may_watch(Some(backend.login));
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

/// Only a standby has any.
fn conflicts(rows: &mut Rows) -> Result<()> {
    for database in rows.environment.cluster_catalog().databases() {
        row!(rows, datid: database.oid(), datname: &database.info.name);
    }
    Ok(())
}

fn page_writer(rows: &mut Rows) -> Result<()> {
    let cluster = &rows.environment.cluster;
    let totals = cluster.storage.io_totals();
    row!(rows,
        buffers_clean: totals.pages_written.saturating_sub(cluster.storage.checkpoint_stats().pages),
        buffers_alloc: totals.pages_read + totals.pages_added,
        stats_reset: cluster.started,
    );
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

fn statement_counts(rows: &mut Rows) -> Result<()> {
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
