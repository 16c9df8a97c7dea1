//! Foreign keys.
//!
//! A new key locks its parent row FOR KEY SHARE, so whoever deletes that row or changes its key first waits for the
//! child's transaction, and then looks for children among all the rows committed so far, whatever its own snapshot.
//! Either way a whole batch of keys is looked up at once.

mod action;
mod child;
mod finder;
mod parent;
mod search;
mod validate;

use catalog::{ForeignKey, Table};
use types::{Batch, Error, Result, Type};

pub(super) use self::child::ChildSide;
pub(super) use self::parent::{NewKeys, ParentSide};
pub use self::validate::{check_unreferenced, validate_foreign_key};
use super::constraints::{may_show, show};
use crate::Statement;

/// The types in which the key's columns are compared.
fn key_types(child: &Table, parent: &Table, key: &ForeignKey) -> Result<Vec<Type>> {
    let pairs = key.columns.iter().zip(&key.parent_columns);
    let types = pairs.map(|(&a, &b)| planner::bind::foreign_key_type(child.columns[a].ty, parent.columns[b].ty));
    types.collect::<Option<_>>().ok_or_else(|| Error::internal("a foreign key's columns cannot be compared"))
}

/// As in `Key (a, b)=(1, x)`, or only `Key` for a user who may not read them. `keys` has just those columns.
#[cold]
fn describe_key(statement: &Statement, table: &Table, columns: &[usize], keys: &Batch, row: usize) -> String {
    if !may_show(statement, table, columns) {
        return "Key".into();
    }
    let columns = columns.iter().map(|&position| &table.columns[position]);
    let names: Vec<_> = columns.clone().map(|column| column.name.as_str()).collect();
    let values: Vec<_> =
        columns.zip(&keys.columns).map(|(column, values)| show(statement, column.ty, &values.value(row))).collect();
    format!("Key ({})=({})", names.join(", "), values.join(", "))
}
