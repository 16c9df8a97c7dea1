//! The functions of `pg_buffercache` and `pg_prewarm`.

use functions::signature::*;
use functions::{Call, Registry};
use storage::{Access, Buffer, FileId, PageStream};
use types::{Batch, Oid, Result, Type, Value, bail, error};

use super::storage::{locked, relation_argument};
use super::{environment, table};
use crate::Environment;
use crate::system::require_extension;

const EVICTED: [(&str, Type); 3] = [("buffers_evicted", INT4), ("buffers_flushed", INT4), ("buffers_skipped", INT4)];
const EVICTED_ONE: [(&str, Type); 2] = [("buffer_evicted", BOOL), ("buffer_flushed", BOOL)];
const SUMMARY: [(&str, Type); 5] = [
    ("buffers_used", INT4),
    ("buffers_unused", INT4),
    ("buffers_dirty", INT4),
    ("buffers_pinned", INT4),
    ("usagecount_avg", FLOAT8),
];
const USAGE: [(&str, Type); 4] = [("usage_count", INT4), ("buffers", INT4), ("dirty", INT4), ("pinned", INT4)];

pub(super) fn register(registry: &mut Registry) {
    let mut declare =
        |name, args: &[Type], columns: &[(&'static str, Type)], body: fn(&Environment, &Call) -> Result<Batch>| {
            registry.scalar(name, args, RECORD).columns(columns).volatile().record(move |call| {
                let environment = environment(call)?;
                require_extension(environment, "pg_buffercache", name)?;
                body(environment, call)
            });
        };
    declare("pg_buffercache_evict", &[INT4], &EVICTED_ONE, evict_buffer);
    declare("pg_buffercache_evict_relation", &[REGCLASS], &EVICTED, evict_relation);
    declare("pg_buffercache_evict_all", &[], &EVICTED, |environment, _| {
        evict(environment, environment.cluster.storage.files())
    });
    declare("pg_buffercache_summary", &[], &SUMMARY, summary);
    registry.set_returning("pg_buffercache_usage_counts", [], RECORD).columns(USAGE).volatile().table(usage_counts);
    registry
        .scalar("pg_prewarm", [REGCLASS, TEXT, TEXT, INT8, INT8], INT8)
        .names(["", "mode", "fork", "first_block", "last_block"])
        .defaults([Value::from("buffer"), Value::from("main"), Value::Null, Value::Null])
        .volatile()
        .batch(|call| (0..call.len).map(|row| prewarm(call, row)).collect::<Result<Vec<i64>>>().map(Into::into));
}

fn evict(environment: &Environment, files: impl IntoIterator<Item = FileId>) -> Result<Batch> {
    let storage = &environment.cluster.storage;
    let mut totals = [0; 3];
    for file in files {
        let counts = match storage.evict_file(file) {
            Err(_) if !storage.files().contains(&file) => continue,
            counts => counts?,
        };
        totals = [totals[0] + counts.evicted, totals[1] + counts.flushed, totals[2] + counts.skipped];
    }
    Ok(table(EVICTED, [totals.map(|total| Value::I32(total as i32))]))
}

fn evict_relation(environment: &Environment, call: &Call) -> Result<Batch> {
    let oid = relation_argument(call);
    let Some(relation) = locked(environment, oid)? else {
        bail!(UNDEFINED_TABLE, "could not open relation with OID {oid}")
    };
    evict(environment, relation.file().map(FileId))
}

fn evict_buffer(environment: &Environment, call: &Call) -> Result<Batch> {
    let (storage, id) = (&environment.cluster.storage, call.args[0].value(0).as_i64().unwrap_or(0));
    if !(1..=storage.pool_pages() as i64).contains(&id) {
        bail!(INVALID_PARAMETER_VALUE, "bad buffer ID: {id}");
    }
    let counts = storage.evict_buffer(id as u32)?;
    Ok(table(EVICTED_ONE, [[(counts.evicted > 0).into(), (counts.flushed > 0).into()]]))
}

fn used_buffers(environment: &Environment) -> Vec<Buffer> {
    let storage = &environment.cluster.storage;
    (1..=storage.pool_pages() as u32).filter_map(|id| storage.buffer(id)).collect()
}

/// How many there are, how many are dirty, and how many pinned.
fn tally<'a>(buffers: impl Iterator<Item = &'a Buffer>) -> [i32; 3] {
    buffers.fold([0; 3], |[all, dirty, pinned], each| {
        [all + 1, dirty + i32::from(each.is_dirty), pinned + i32::from(each.pins > 0)]
    })
}

fn summary(environment: &Environment, _: &Call) -> Result<Batch> {
    let buffers = used_buffers(environment);
    let [used, dirty, pinned] = tally(buffers.iter());
    let unused = environment.cluster.storage.pool_pages() as i32 - used;
    let mean = (used > 0).then(|| buffers.iter().map(|each| f64::from(each.uses)).sum::<f64>() / f64::from(used));
    Ok(table(SUMMARY, [[used.into(), unused.into(), dirty.into(), pinned.into(), mean.into()]]))
}

fn usage_counts(call: &Call) -> Result<Batch> {
    let environment = environment(call)?;
    require_extension(environment, "pg_buffercache", "pg_buffercache_usage_counts")?;
    let buffers = used_buffers(environment);
    let unused = (environment.cluster.storage.pool_pages() - buffers.len()) as i32;
    let row = |uses: i32| {
        let [all, dirty, pinned] = tally(buffers.iter().filter(|each| i32::from(each.uses) == uses));
        [uses, all + if uses == 0 { unused } else { 0 }, dirty, pinned].map(Value::I32)
    };
    Ok(table(USAGE, (0..=5).map(row)))
}

/// The pool is the only cache, so every mode reads into it.
fn prewarm(call: &Call, row: usize) -> Result<i64> {
    let environment = environment(call)?;
    require_extension(environment, "pg_prewarm", "pg_prewarm")?;
    let [relation, mode, fork, first, last] =
        std::array::from_fn(|at| call.args[at].value(row.min(call.args[at].len() - 1)));
    let Some(oid) = relation.as_i64().map(|oid| Oid(oid as u32)) else {
        bail!(INVALID_PARAMETER_VALUE, "relation cannot be null")
    };
    if !matches!(mode.as_str(), Some("buffer" | "read" | "prefetch")) {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid prewarm type")
            .hint("Valid prewarm types are \"prefetch\", \"read\", and \"buffer\"."));
    }
    if fork.as_str() != Some("main") {
        bail!(
            INVALID_PARAMETER_VALUE,
            "fork \"{}\" does not exist for this relation",
            fork.as_str().unwrap_or_default()
        );
    }
    let Some(relation) = locked(environment, oid)? else {
        bail!(UNDEFINED_TABLE, "could not open relation with OID {oid}")
    };
    let table = environment.catalog().index(oid).map_or(oid, |index| index.table);
    environment.catalog().require_on(environment.user(), table, catalog::Privileges::SELECT)?;
    let Some(file) = relation.file() else {
        bail!(WRONG_OBJECT_TYPE, "relation \"{}\" does not have storage", relation.name())
    };
    let pages = environment.cluster.storage.relation(FileId(file), 0)?;
    let final_page = i64::from(pages.page_count()) - 1;
    for (which, block) in [("starting", &first), ("ending", &last)] {
        if block.as_i64().is_some_and(|block| !(0..=final_page).contains(&block)) {
            bail!(INVALID_PARAMETER_VALUE, "{which} block number must be between 0 and {final_page}");
        }
    }
    let mut wanted = first.as_i64().unwrap_or(0) as u32..(last.as_i64().unwrap_or(final_page) + 1) as u32;
    let (count, mut stream) = (wanted.len(), PageStream::new(pages, environment.prefetcher.clone(), Access::Random));
    loop {
        runtime::check_interrupt()?;
        wanted.by_ref().take(stream.wanted()).for_each(|page| stream.push(page));
        if stream.next_page()?.is_none() {
            return Ok(count as i64);
        }
    }
}
