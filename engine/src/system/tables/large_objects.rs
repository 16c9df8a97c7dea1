//! The large objects, with their owners and privileges.

use storage::Snapshot;
use types::Result;

use crate::large_object::{owners, securable_of};
use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 2995,
        name: "pg_largeobject_metadata",
        columns: "oid oid, lomowner oid, lomacl _aclitem",
        rows: metadata,
    },
    // A stored table takes its place with the first large object.
    SystemTable { oid: 2613, name: "pg_largeobject", columns: "loid oid, pageno int4, data bytea", rows: |_| Ok(()) },
];

fn metadata(rows: &mut Rows) -> Result<()> {
    let environment = rows.environment;
    let snapshot =
        environment.snapshot.as_ref().map_or_else(|| environment.transaction.snapshot(), Snapshot::at_current_command);
    for (oid, owner) in owners(&environment.cluster.storage, rows.database, &snapshot, rows.fixed_oid("oid"))? {
        row!(rows, oid: oid, lomowner: owner, lomacl: rows.acl(securable_of(rows.database, oid, owner).acl.as_ref()));
    }
    Ok(())
}
