//! The buffer pool's contents and its counts of I/O.

use catalog::Database;
use hashbrown::HashMap;
use storage::PAGE_SIZE;
use types::{Oid, Result, Value};

use crate::system::rows::row;
use crate::system::{Rows, SystemTable, require_extension};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 13900,
        name: "pg_buffercache",
        columns: "bufferid int4, relfilenode oid, reltablespace oid, reldatabase oid, relforknumber int2,
                  relblocknumber int8, isdirty bool, usagecount int2, pinning_backends int4",
        rows: buffers,
    },
    SystemTable {
        oid: 13901,
        name: "pg_stat_io",
        columns: "backend_type text, object text = relation, context text = normal, reads int8 = null,
                  read_bytes numeric, read_time float8 = null, writes int8 = null, write_bytes numeric,
                  write_time float8 = null, writebacks int8 = null, writeback_time float8 = null, extends int8 = null,
                  extend_bytes numeric, extend_time float8 = null, hits int8 = null, evictions int8 = null,
                  reuses int8 = null, fsyncs int8 = null, fsync_time float8 = null, stats_reset timestamptz",
        rows: io_counts,
    },
];

const DEFAULT_TABLESPACE: Oid = Oid(1663);

fn files_of(database: &Database) -> impl Iterator<Item = (u64, Oid)> {
    database.relations().filter_map(|relation| Some((relation.file()?, database.oid())))
}

fn buffers(rows: &mut Rows) -> Result<()> {
    let (environment, storage) = (rows.environment, &rows.environment.cluster.storage);
    require_extension(environment, "pg_buffercache", "pg_buffercache_pages")?;
    let databases: HashMap<u64, Oid> =
        environment.cluster_catalog().databases().flat_map(|each| files_of(each)).collect();
    for id in 1..=storage.pool_pages() as u32 {
        let buffer = storage.buffer(id);
        row!(rows,
            bufferid: id,
            relfilenode: buffer.map(|buffer| Oid(buffer.file.0 as u32)),
            reltablespace: buffer.map(|_| DEFAULT_TABLESPACE),
            reldatabase: buffer.map(|buffer| databases.get(&buffer.file.0).copied().unwrap_or_default()),
            relforknumber: buffer.map(|buffer| u16::from(buffer.fork)),
            relblocknumber: buffer.map(|buffer| buffer.page),
            isdirty: buffer.map(|buffer| buffer.is_dirty),
            usagecount: buffer.map(|buffer| u16::from(buffer.uses)),
            pinning_backends: buffer.map(|buffer| buffer.pins),
        );
    }
    Ok(())
}

/// Connections never write pages themselves, so the reading is shown as theirs and the writing as the background's.
fn io_counts(rows: &mut Rows) -> Result<()> {
    let totals = rows.environment.cluster.storage.io_totals();
    let bytes = |pages: u64| Value::Decimal((pages * PAGE_SIZE as u64) as i64, 0);
    row!(rows,
        backend_type: "client backend",
        reads: totals.reads,
        read_bytes: bytes(totals.pages_read),
        extends: totals.pages_added,
        extend_bytes: bytes(totals.pages_added),
        hits: totals.pins.saturating_sub(totals.pages_read),
        evictions: totals.evictions,
    );
    row!(rows,
        backend_type: "background writer",
        writes: totals.writes,
        write_bytes: bytes(totals.pages_written),
        fsyncs: totals.syncs,
    );
    Ok(())
}
