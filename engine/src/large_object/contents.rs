//! Reading and writing the bytes of a large object, which lie in pages. What no page holds reads as zeros.

use storage::Snapshot;
use types::array::Array;
use types::named::*;
use types::{Oid, Result, Strings, Vector, bail, character};

use super::tables::run;
use crate::Context;

/// As in PostgreSQL, since `pg_largeobject` shows the pages.
const PAGE: i64 = 2048;
pub(super) const LARGEST: i64 = i32::MAX as i64 * PAGE;

pub(super) fn size(cx: &mut Context, oid: Oid, snapshot: Option<&Snapshot>) -> Result<i64> {
    let sql =
        "SELECT pageno, data FROM pg_catalog.pg_largeobject WHERE loid = $1 ORDER BY loid DESC, pageno DESC LIMIT 1";
    let last = run(cx, sql, &[(OID, oid.into())], snapshot)?;
    let end = |page: &types::Batch| {
        i64::from(page.columns[0].values::<i32>()[0]) * PAGE + page.columns[1].strings().get(0).len() as i64
    };
    Ok(last.first().map_or(0, end))
}

/// Fewer bytes than are wanted only at the end of the object.
pub(super) fn read(
    cx: &mut Context,
    oid: Oid,
    start: i64,
    wanted: i64,
    snapshot: Option<&Snapshot>,
) -> Result<Vec<u8>> {
    let end = start.saturating_add(wanted).min(size(cx, oid, snapshot)?);
    if end <= start {
        return Ok(Vec::new());
    }
    if character::check_size((end - start) as usize).is_err() {
        bail!(PROGRAM_LIMIT_EXCEEDED, "large object read request is too large");
    }
    let sql = "SELECT pageno, data FROM pg_catalog.pg_largeobject WHERE loid = $1 AND pageno BETWEEN $2 AND $3";
    let [first, last] = [start, end - 1].map(|place| (INT4, ((place / PAGE) as i32).into()));
    let mut bytes = vec![0; (end - start) as usize];
    for pages in run(cx, sql, &[(OID, oid.into()), first, last], snapshot)? {
        for (&number, page) in pages.columns[0].values::<i32>().iter().zip(pages.columns[1].strings().iter()) {
            let page_start = i64::from(number) * PAGE;
            let (from, to) = (page_start.max(start), (page_start + page.len() as i64).min(end));
            if from < to {
                let within = |origin: i64| (from - origin) as usize..(to - origin) as usize;
                bytes[within(start)].copy_from_slice(&page[within(page_start)]);
            }
        }
    }
    Ok(bytes)
}

/// The caller has locked the object.
pub(super) fn write(cx: &mut Context, oid: Oid, start: i64, bytes: &[u8]) -> Result<()> {
    let end = start.saturating_add(bytes.len() as i64);
    if end > LARGEST {
        bail!(INVALID_PARAMETER_VALUE, "invalid large object write request size: {}", bytes.len());
    }
    if bytes.is_empty() {
        return Ok(());
    }
    let whole =
        [page_before(cx, oid, start)?, bytes.into(), read(cx, oid, end, (-end).rem_euclid(PAGE), None)?].concat();
    store(cx, oid, start / PAGE, whole.chunks(PAGE as usize).collect())
}

/// The caller has locked the object. It may also grow.
pub(super) fn truncate(cx: &mut Context, oid: Oid, size: i64) -> Result<()> {
    if !(0..=LARGEST).contains(&size) {
        bail!(INVALID_PARAMETER_VALUE, "invalid large object truncation target: {size}");
    }
    let last = page_before(cx, oid, size)?;
    let sql = "DELETE FROM pg_catalog.pg_largeobject WHERE loid = $1 AND pageno > $2";
    run(cx, sql, &[(OID, oid.into()), (INT4, ((size / PAGE) as i32).into())], None)?;
    store(cx, oid, size / PAGE, Strings::from_iter([&last[..]]))
}

/// From the start of a page up to `place`.
fn page_before(cx: &mut Context, oid: Oid, place: i64) -> Result<Vec<u8>> {
    let len = place % PAGE;
    let mut bytes = if len == 0 { Vec::new() } else { read(cx, oid, place - len, len, None)? };
    bytes.resize(len as usize, 0);
    Ok(bytes)
}

fn store(cx: &mut Context, oid: Oid, first: i64, pages: Strings) -> Result<()> {
    let sql = "INSERT INTO pg_catalog.pg_largeobject
        SELECT $1, $2 + number, data FROM pg_catalog.unnest($3) WITH ORDINALITY AS pages(data, number)
        ON CONFLICT (loid, pageno) DO UPDATE SET data = excluded.data";
    let pages = Array::list(BYTEA, Vector::from(pages)).to_value();
    run(cx, sql, &[(OID, oid.into()), (INT8, (first - 1).into()), (BYTEA_ARRAY, pages)], None).map(drop)
}
