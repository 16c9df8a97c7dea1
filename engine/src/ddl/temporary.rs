//! The ends of temporary tables.

use catalog::{Address, OnCommit, Relation};
use types::{Oid, Result};

use super::{drop, truncate};
use crate::Context;

/// Carries out `ON COMMIT`.
pub(crate) fn before_commit(cx: &mut Context) -> Result<()> {
    let Some(schema) = cx.search_path().temporary else { return Ok(()) };
    let mut doomed = Vec::new();
    for relation in cx.catalog().relations_in(schema) {
        let Relation::Table(table) = relation else { continue };
        if table.on_commit == OnCommit::DeleteRows {
            truncate::check_emptied_together(cx, &table)?;
        }
        match table.on_commit {
            OnCommit::Drop => doomed.push(Address::Object(table.oid)),
            OnCommit::DeleteRows if cx.storage().file_bytes(storage::FileId(table.file))? > 0 => {
                truncate::empty(cx, &table)?;
            }
            OnCommit::DeleteRows | OnCommit::PreserveRows => {}
        }
    }
    drop::drop_silently(cx, &doomed)
}

/// Drops a temporary schema and all that is in it.
pub(crate) fn drop_temporary_objects(cx: &mut Context, schema: Oid) -> Result<()> {
    drop::drop_silently(cx, &[Address::Object(schema)])
}
