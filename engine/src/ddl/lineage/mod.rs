//! Partitioning and inheritance.
//!
//! A statement does its work on the table that it names. What is here checks that work against the table's parents,
//! and then brings its children into line, each with an edit of its own.

mod alter;
mod attach;
mod bound;
mod constraints;
mod create;
mod follow;
mod indexes;
mod key;

use std::sync::Arc;

use catalog::{Persistence, Table};
use storage::LockMode;
use types::{Oid, Result, bail};

pub(super) use alter::{check_action, rename_column, rename_constraint};
pub(super) use attach::change_parents;
pub(super) use constraints::{declare_check, declare_not_null, no_inherit_conflict};
pub(super) use create::{Heritage, merge_column};
pub(super) use follow::alter_children;
pub(super) use indexes::{attach_index, index_partitions, leaf_indexes};

use super::lookup;
use crate::Context;

/// Locked, and as they are then.
pub(super) fn children(cx: &mut Context, parent: Oid, mode: LockMode) -> Result<Vec<Oid>> {
    let listed = |cx: &Context| cx.catalog().children(parent).map(|child| child.oid).collect::<Vec<_>>();
    listed(cx).into_iter().try_for_each(|child| cx.lock_relation(child, mode))?;
    Ok(listed(cx))
}

/// Locks them, parents first. The table itself is locked already.
pub(crate) fn descendants(cx: &mut Context, table: Oid, mode: LockMode) -> Result<Vec<Arc<Table>>> {
    let (mut found, mut seen) = (vec![table], hashbrown::HashSet::new());
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(children(cx, parent, mode)?.into_iter().filter(|child| seen.insert(*child)));
        next += 1;
    }
    found[1..].iter().map(|&oid| lookup::table(cx, oid)).collect()
}

/// The same, but for other connections' temporary tables.
pub(super) fn accessible_descendants(cx: &mut Context, table: Oid, mode: LockMode) -> Result<Vec<Oid>> {
    let (mut found, mut seen) = (vec![table], hashbrown::HashSet::new());
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let listed = |cx: &Context| {
            let (database, path) = (cx.catalog(), cx.search_path());
            let is_ours = |child: &&Arc<Table>| path.check_access(&catalog::Relation::Table((*child).clone())).is_ok();
            database.children(parent).filter(is_ours).map(|child| child.oid).collect::<Vec<_>>()
        };
        listed(cx).into_iter().try_for_each(|child| cx.lock_relation(child, mode))?;
        found.extend(listed(cx).into_iter().filter(|child| seen.insert(*child)));
        next += 1;
    }
    Ok(found.split_off(1))
}

fn has_children(cx: &Context, table: &Table) -> bool {
    cx.catalog().children(table.oid).next().is_some()
}

/// `verb` is how a partition would come to be, or None for plain inheritance.
fn check_persistence(child: &Table, parent: &Table, verb: Option<&str>) -> Result<()> {
    let (is_temporary, name) = (|table: &Table| table.persistence == Persistence::Temporary, &parent.name);
    match (verb, is_temporary(child), is_temporary(parent)) {
        (None, false, true) => bail!(WRONG_OBJECT_TYPE, "cannot inherit from temporary relation \"{name}\""),
        (Some(verb), false, true) => {
            bail!(WRONG_OBJECT_TYPE, "cannot {verb} a permanent relation as partition of temporary relation \"{name}\"")
        }
        (Some(verb), true, false) => {
            bail!(WRONG_OBJECT_TYPE, "cannot {verb} a temporary relation as partition of permanent relation \"{name}\"")
        }
        _ => Ok(()),
    }
}
