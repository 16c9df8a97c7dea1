//! `TRUNCATE`.

use catalog::{Address, Table};
use parser::ast::{QualifiedName, SequenceOption};
use storage::LockMode;
use types::{Oid, Result};

use super::{index, lookup, sequence};
use crate::Context;

pub(super) fn truncate(cx: &mut Context, names: &[QualifiedName], restart_identity: bool) -> Result<()> {
    for name in names {
        let table = lookup::open_table(cx, name, LockMode::AccessExclusive)?;
        cx.require_unused(table.oid, "TRUNCATE")?;
        empty(cx, &table)?;
        if restart_identity {
            for owned in owned_sequences(cx, table.oid) {
                sequence::change(cx, owned, &[SequenceOption::Restart(None)])?;
            }
        }
    }
    Ok(())
}

pub(super) fn empty(cx: &mut Context, table: &Table) -> Result<()> {
    let file = lookup::replace_file(cx, table.file, table.persistence)?;
    cx.put(Table { file, ..table.clone() })?;
    table.all_indexes().try_for_each(|index| index::rebuild(cx, index))
}

pub(super) fn owned_sequences(cx: &Context, table: Oid) -> Vec<Oid> {
    let database = cx.catalog();
    let dependents = database.dependents(Address::Object(table)).into_iter().map(|each| each.dependent.object());
    dependents.filter(|oid| database.sequence(*oid).is_some()).collect()
}
