//! How far long commands have got.

use std::sync::Arc;

use runtime::Interrupt;
use runtime::status::Count;
use types::Result;

use crate::monitor::{Progress, Work};
use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 12314,
        name: "pg_stat_progress_vacuum",
        columns:
            "pid int4, datid oid, datname name, relid oid, phase text, heap_blks_total int8, heap_blks_scanned int8,
                  heap_blks_vacuumed int8, index_vacuum_count int8, max_dead_tuple_bytes int8 = null,
                  dead_tuple_bytes int8 = null, num_dead_item_ids int8 = null, indexes_total int8 = null,
                  indexes_processed int8 = null, delay_time float8 = 0",
        rows: vacuums,
    },
    SystemTable {
        oid: 12309,
        name: "pg_stat_progress_analyze",
        columns: "pid int4, datid oid, datname name, relid oid, phase text = acquiring sample rows,
                  sample_blks_total int8 = null, sample_blks_scanned int8 = null, ext_stats_total int8,
                  ext_stats_computed int8, child_tables_total int8, child_tables_done int8,
                  current_child_table_relid oid, delay_time float8 = 0",
        rows: samplings,
    },
    SystemTable {
        oid: 12319,
        name: "pg_stat_progress_cluster",
        columns: "pid int4, datid oid, datname name, relid oid, command text, phase text = writing new heap,
                  cluster_index_relid oid, heap_tuples_scanned int8 = null, heap_tuples_written int8 = null,
                  heap_blks_total int8 = null, heap_blks_scanned int8 = null, index_rebuild_count int8 = null",
        rows: rewrites,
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
                  bytes_total int8, tuples_processed int8, tuples_excluded int8, tuples_skipped int8",
        rows: copies,
    },
];

struct Running {
    /// Zero for the background task.
    pid: u32,
    database: Option<String>,
    progress: Progress,
    interrupt: Arc<Interrupt>,
}

fn running(rows: &Rows) -> Vec<Running> {
    let (environment, cluster) = (rows.environment, &rows.environment.cluster);
    let connections = cluster.backends().into_iter().filter(|backend| environment.may_watch(Some(backend.login)));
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

fn samplings(rows: &mut Rows) -> Result<()> {
    for each in running(rows).into_iter().filter(|each| each.progress.work == Work::Analyze) {
        row!(rows, pid: each.pid, datid: each.progress.database, datname: each.database, relid: each.progress.table);
    }
    Ok(())
}

fn rewrites(rows: &mut Rows) -> Result<()> {
    for Running { pid, database, progress, .. } in running(rows) {
        let Work::Rewrite(index) = progress.work else { continue };
        row!(rows,
            pid: pid,
            datid: progress.database,
            datname: database,
            relid: progress.table,
            command: if index.is_some() { "CLUSTER" } else { "VACUUM FULL" },
            cluster_index_relid: index.unwrap_or_default(),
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
            bytes_total: progress.total,
            tuples_processed: interrupt.status.get(Count::Rows),
            tuples_excluded: interrupt.status.get(Count::RowsExcluded),
            tuples_skipped: interrupt.status.get(Count::RowsSkipped),
        );
    }
    Ok(())
}
