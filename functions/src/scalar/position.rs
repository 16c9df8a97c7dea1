//! The functions of log positions and snapshots.

use types::named::*;
use types::numeric::Numeric;
use types::scalar::{Lsn, Snapshot};
use types::{Batch, Result, bail, error};

use crate::Registry;
use crate::kernel::arguments;

pub(super) fn register(registry: &mut Registry) {
    let difference = |a: Lsn, b: Lsn| Numeric::new(i128::from(a.0) - i128::from(b.0), 0);
    registry.operator("-", "pg_lsn_mi", [PG_LSN, PG_LSN], NUMERIC).rows(difference);
    registry.scalar("pg_wal_lsn_diff", [PG_LSN, PG_LSN], NUMERIC).rows(difference);
    let plus = |at: Lsn, bytes: Numeric| moved(at, &bytes, "add NaN to");
    registry.operator("+", "pg_lsn_pli", [PG_LSN, NUMERIC], PG_LSN).rows(plus);
    registry
        .operator("+", "numeric_pl_pg_lsn", [NUMERIC, PG_LSN], PG_LSN)
        .rows(move |bytes: Numeric, at: Lsn| plus(at, bytes));
    registry
        .operator("-", "pg_lsn_mii", [PG_LSN, NUMERIC], PG_LSN)
        .rows(|at: Lsn, bytes: Numeric| moved(at, &bytes.negated(), "subtract NaN from"));
    registry.scalar("pg_lsn", [NUMERIC], PG_LSN).rows(|bytes: Numeric| moved(Lsn(0), &bytes, "convert NaN to"));

    for (ty, xid, [xmin, xmax, running, visible]) in [
        (PG_SNAPSHOT, XID8, ["pg_snapshot_xmin", "pg_snapshot_xmax", "pg_snapshot_xip", "pg_visible_in_snapshot"]),
        (
            TXID_SNAPSHOT,
            INT8,
            ["txid_snapshot_xmin", "txid_snapshot_xmax", "txid_snapshot_xip", "txid_visible_in_snapshot"],
        ),
    ] {
        registry.scalar(xmin, [ty], xid).rows(|it: Snapshot| it.xmin as i64);
        registry.scalar(xmax, [ty], xid).rows(|it: Snapshot| it.xmax as i64);
        registry.scalar(visible, [xid, ty], BOOL).rows(|xid: i64, it: Snapshot| it.sees(xid as u64));
        registry.set_returning(running, [ty], xid).table(|call| {
            let running = arguments(call, |row| row.take::<Snapshot>()).running;
            Ok(Batch::from_vectors([Vec::from_iter(running.iter().map(|&xid| xid as i64)).into()], running.len()))
        });
    }
}

fn moved(at: Lsn, bytes: &Numeric, refusal: &str) -> Result<Lsn> {
    if bytes.is_nan() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot {refusal} pg_lsn");
    }
    Numeric::new(at.0, 0).plus(bytes)?.to_integer(PG_LSN).map(Lsn).map_err(|error| match bytes.is_infinite() {
        true => error,
        false => error!(INVALID_PARAMETER_VALUE, "pg_lsn out of range"),
    })
}
