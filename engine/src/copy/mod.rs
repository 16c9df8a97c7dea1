//! COPY, in text, CSV and binary form.

mod chunks;
mod convert;
mod encode;
mod endpoint;
mod fields;
mod from;
mod hints;
mod options;
#[cfg(test)]
mod tests;
mod to;

use std::sync::Arc;

use catalog::{Relation, Table, TableKind, predefined};
use options::Options;
use parser::ast::{CopyEndpoint, CopyStatement, CopySubject, Identifier, QualifiedName};
use storage::LockMode;
use types::{Result, bail, error};

use crate::{Context, Tag};

const BINARY_SIGNATURE: &[u8; 11] = b"PGCOPY\n\xff\r\n\0";

pub(crate) fn execute(cx: &mut Context, statement: &CopyStatement) -> Result<Tag> {
    match (&statement.endpoint, statement.is_from) {
        (CopyEndpoint::Client, _) => {}
        (CopyEndpoint::File(_), true) => cx.require_role(predefined::READ_SERVER_FILES, "COPY from a file")?,
        (CopyEndpoint::File(_), false) => cx.require_role(predefined::WRITE_SERVER_FILES, "COPY to a file")?,
        (CopyEndpoint::Program(_), _) => {
            cx.require_role(predefined::EXECUTE_SERVER_PROGRAM, "COPY to or from an external program")?
        }
    }
    let rows = match &statement.subject {
        CopySubject::Table { name, columns } => {
            let table = open_table(cx, name, statement.is_from)?;
            let columns = listed_columns(&table, columns)?;
            let options = Options::read(&statement.options, statement.is_from)?;
            if statement.is_from {
                require_insertable(cx, &table, &columns)?;
                from::load(cx, statement, &table, &columns, &options)?
            } else {
                let relation = Relation::Table(table.clone());
                cx.catalog().require_on_columns(cx.user(), &relation, catalog::Privileges::SELECT, &columns)?;
                to::dump_table(cx, &statement.endpoint, name, &table, &columns, &options)?
            }
        }
        CopySubject::Statement(query) => {
            to::dump_query(cx, &statement.endpoint, query, &Options::read(&statement.options, false)?)?
        }
    };
    Ok(Tag::rows("COPY", rows))
}

fn require_insertable(cx: &Context, table: &Arc<Table>, columns: &[usize]) -> Result<()> {
    let database = cx.catalog();
    database.require_on_columns(cx.user(), &Relation::Table(table.clone()), catalog::Privileges::INSERT, columns)?;
    match database.row_security_binds(table, cx.user()) {
        true if cx.settings().row_security => {
            Err(error!(FEATURE_NOT_SUPPORTED, "COPY FROM not supported with row-level security")
                .hint("Use INSERT statements instead."))
        }
        true => bail!(
            INSUFFICIENT_PRIVILEGE,
            "query would be affected by row-level security policy for table \"{}\"",
            table.name
        ),
        false => Ok(()),
    }
}

fn open_table(cx: &mut Context, name: &QualifiedName, is_from: bool) -> Result<Arc<Table>> {
    let (mode, direction) = if is_from { (LockMode::RowExclusive, "to") } else { (LockMode::AccessShare, "from") };
    let relation = cx.lock_named(name, mode)?;
    let refuse = |kind| error!(WRONG_OBJECT_TYPE, "cannot copy {direction} {kind} \"{}\"", name.name);
    match relation.ok_or_else(|| error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"))? {
        Relation::Table(table) if table.kind == TableKind::Composite => Err(refuse("composite type")),
        Relation::Table(table) if is_from && table.kind == TableKind::Virtual => {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{}\" is a system catalog", table.name)
        }
        Relation::Table(table) if is_from && table.materialization.is_some() => Err(refuse("materialized view")),
        Relation::Table(table) if table.materialization.as_ref().is_some_and(|stored| !stored.populated) => {
            bail!(FEATURE_NOT_SUPPORTED, "cannot copy from unpopulated materialized view \"{}\"", table.name)
        }
        Relation::Table(table) => Ok(table),
        Relation::View(view) if is_from => {
            let takes_rows = |it: &Arc<catalog::Trigger>| {
                it.is_for(catalog::TriggerTiming::InsteadOf, catalog::TriggerEvent::Insert, true)
            };
            match view.triggers.iter().any(takes_rows) {
                true => Ok(Arc::new(view.as_table())),
                false => Err(refuse("view").hint("To enable copying to a view, provide an INSTEAD OF INSERT trigger.")),
            }
        }
        Relation::View(_) => Err(refuse("view").hint("Try the COPY (SELECT ...) TO variant.")),
        Relation::Sequence(_) => Err(refuse("sequence")),
        Relation::Index(_) => Err(refuse("non-table relation")),
    }
}

/// The positions in the table of the columns that the data has.
fn listed_columns(table: &Table, names: &[Identifier]) -> Result<Vec<usize>> {
    if names.is_empty() {
        let copied = table.live_columns().filter(|(_, column)| column.generated.is_none());
        return Ok(copied.map(|(position, _)| position).collect());
    }
    let mut positions = Vec::new();
    for Identifier { name, .. } in names {
        let position = table.column_position(name).ok_or_else(|| options::missing_column(name, Some(table)))?;
        if table.columns[position].generated.is_some() {
            return Err(error!(INVALID_COLUMN_REFERENCE, "column \"{name}\" is a generated column")
                .detail("Generated columns cannot be used in COPY."));
        }
        if positions.contains(&position) {
            bail!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once");
        }
        positions.push(position);
    }
    Ok(positions)
}
