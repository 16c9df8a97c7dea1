//! `pg_locks`.

use storage::{LockReport, LockTag, Locked};
use types::{Oid, Result};

use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 12073,
    name: "pg_locks",
    columns: "locktype text, database oid = null, relation oid = null, page int4 = null, tuple int2 = null,
              virtualxid text, transactionid xid = null, classid oid = null, objid oid = null, objsubid int2 = null,
              virtualtransaction text, pid int4 = null, mode text, granted bool, fastpath bool, waitstart timestamptz",
    rows: locks,
}];

/// The columns that say what is locked.
#[derive(Default)]
struct Target {
    kind: &'static str,
    database: Option<u32>,
    relation: Option<u32>,
    transaction: Option<u32>,
    /// `classid`, `objid` and `objsubid`
    object: Option<(u32, u32, i16)>,
}

impl Target {
    /// `None` for locks that only the storage layer takes.
    fn of(locked: Locked) -> Option<Self> {
        let object =
            |kind, database, object| Self { kind, database: Some(database), object: Some(object), ..Self::default() };
        Some(match locked {
            Locked::Transaction(xid) => {
                Self { kind: "transactionid", transaction: Some(xid as u32), ..Self::default() }
            }
            Locked::Tag(LockTag::Relation { database, oid }) => {
                Self { kind: "relation", database: Some(database), relation: Some(oid), ..Self::default() }
            }
            Locked::Tag(LockTag::Object { database, oid }) => object("object", database, (0, oid, 0)),
            Locked::Tag(LockTag::Name { database, hash }) => object("object", database, (0, hash as u32, 1)),
            Locked::Tag(LockTag::Advisory { database, key, pair }) => {
                object("advisory", database, ((key >> 32) as u32, key as u32, 1 + i16::from(pair)))
            }
            Locked::Tag(LockTag::File(_)) => return None,
        })
    }
}

fn locks(rows: &mut Rows) -> Result<()> {
    let environment = rows.environment;
    for LockReport { connection, on, mode, wanted_since } in environment.transaction.all_locks() {
        let since = wanted_since.map(|since| types::datetime::now() - since.elapsed().as_micros() as i64);
        Target::of(on).into_iter().for_each(|target| lock(rows, &target, connection, &format!("{mode:?}Lock"), since));
    }
    for (connection, Oid(table)) in environment.transaction.serializable_reads() {
        let database = connection.and_then(|pid| environment.cluster.registry.find(pid)).map(|it| it.database.0);
        let target = Target { kind: "relation", database, relation: Some(table), ..Target::default() };
        lock(rows, &target, connection, "SIReadLock", None);
    }
    Ok(())
}

fn lock(rows: &mut Rows, target: &Target, connection: Option<u32>, mode: &str, wanted_since: Option<i64>) {
    row!(rows,
        locktype: target.kind,
        database: target.database,
        relation: target.relation,
        transactionid: target.transaction,
        classid: target.object.map(|(class, ..)| class),
        objid: target.object.map(|(_, object, _)| object),
        objsubid: target.object.map(|(.., part)| part),
        virtualtransaction: format!("{}/0", connection.map_or(-1, i64::from)),
        pid: connection,
        mode: mode,
        granted: wanted_since.is_none(),
        waitstart: wanted_since,
    );
}
