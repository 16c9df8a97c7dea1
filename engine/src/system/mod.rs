//! `pg_catalog`: tables whose rows are computed from the catalog value, and the functions that describe objects.
//!
//! Each table is one declaration in `tables`. Queries on them are planned and run like any others.

mod acl_text;
mod callables;
mod definitions;
mod extension_members;
mod names;
pub(crate) mod operator_classes;
mod partitions;
mod routines;
mod rows;
mod scan;
pub(crate) mod search_classes;
mod standard_domains;
mod tables;
mod trigger_definition;
mod views;

use std::sync::Arc;

use catalog::{Column, Object, Table, TableKind, oids};
use storage::am;
use types::{Error, Oid, Result, Type};

pub(crate) use callables::{describe_callable, routine_signature};
pub(crate) use names::{
    function as built_in_function, linguistic_name, name_of, oid_of, qualified_name, relation_name,
};
pub(crate) use routines::register;

use crate::Environment;
use rows::Rows;

#[derive(Clone, Copy)]
pub(crate) struct AvailableExtension {
    pub name: &'static str,
    pub version: &'static str,
    pub comment: &'static str,
}

/// Every database has it.
pub(crate) const PLPGSQL: AvailableExtension =
    AvailableExtension { name: "plpgsql", version: "1.0", comment: "PL/pgSQL procedural language" };

/// Their functions are built in, and refuse to run in a database that has not created the extension.
const EXTENSIONS: &[AvailableExtension] = &[
    PLPGSQL,
    AvailableExtension { name: "pg_stat_statements", version: "1.12", comment: "count and time statements" },
    AvailableExtension {
        name: "pg_buffercache",
        version: "1.6",
        comment: "look into the buffer pool, and evict pages",
    },
    AvailableExtension { name: "pg_prewarm", version: "1.2", comment: "read relations into the buffer pool" },
];

fn require_extension(environment: &Environment, extension: &str, function: &str) -> Result<()> {
    if environment.catalog().extension_named(extension).is_none() {
        return Err(types::error!(UNDEFINED_FUNCTION, "function {function} does not exist")
            .hint(format!("Run CREATE EXTENSION {extension} first.")));
    }
    Ok(())
}

pub(crate) fn available_extensions() -> impl Iterator<Item = AvailableExtension> {
    let libraries = functions::extension::ALL.iter();
    libraries
        .map(|it| AvailableExtension { name: it.name, version: it.version, comment: it.comment })
        .chain(EXTENSIONS.iter().copied())
}

struct SystemTable {
    oid: u32,
    name: &'static str,
    /// `name type [= value], …`. A row that does not set a column has that value. Without one it has zero, or NULL if
    /// the type has no zero.
    columns: &'static str,
    rows: fn(&mut Rows) -> Result<()>,
}

/// The columns of a declaration, each with the text of its value if it has one.
fn declared_columns(declaration: &'static str) -> impl Iterator<Item = (&'static str, Type, Option<&'static str>)> {
    declaration.split(',').map(|column| {
        let (column, value) =
            column.split_once('=').map_or((column, None), |(column, value)| (column, Some(value.trim())));
        let (name, ty) = column.trim().split_once(' ').expect("a system column has a type");
        (name, Type::from_name(ty).expect("a system column's type is built in"), value)
    })
}

fn catalog_columns(declaration: &'static str) -> Vec<Column> {
    declared_columns(declaration).map(|(name, ty, _)| Column::new(name, ty)).collect()
}

/// What every database has without storing it.
pub(crate) fn relations() -> Vec<Object> {
    let tables = tables::all().map(|declared| {
        Object::from(Table {
            oid: Oid(declared.oid),
            name: declared.name.into(),
            schema: oids::PG_CATALOG,
            owner: oids::SUPERUSER,
            kind: TableKind::Virtual,
            columns: catalog_columns(declared.columns),
            ..Table::default()
        })
    });
    let (oid, AvailableExtension { name, version, comment }) = (oids::PLPGSQL_EXTENSION, PLPGSQL);
    let language = [
        catalog::Extension {
            oid,
            name: name.into(),
            schema: oids::PG_CATALOG,
            owner: oids::SUPERUSER,
            version: version.into(),
        }
        .into(),
        catalog::Comment {
            oid: Oid(oid.0 + 1),
            on: catalog::Address::Object(oid),
            name: comment.into(),
            temporary: false,
        }
        .into(),
    ];
    tables.chain(views::all().into_iter().map(Object::from)).chain(standard_domains::all()).chain(language).collect()
}

/// The table as this statement sees it.
pub(crate) fn open(table: &Table, environment: &Arc<Environment>) -> Result<Arc<dyn am::Table>> {
    let declared = tables::all().find(|declared| declared.oid == table.oid.0);
    let declared = declared.ok_or_else(|| Error::internal(format!("\"{}\" is not a system table", table.name)))?;
    Ok(Arc::new(scan::VirtualTable::new(declared, table, environment.clone())))
}

/// Whether a system table has a row with this name in a column.
pub(crate) fn lists(environment: &Environment, table: &str, column: &str, name: &str) -> Result<bool> {
    let Some(table) = tables::all().find(|declared| declared.name == table) else { return Ok(false) };
    let position = declared_columns(table.columns).position(|(declared, ..)| declared == column);
    let rows = Rows::compute(table, environment, position.as_slice(), &[])?;
    Ok(rows.columns.iter().any(|names| (0..rows.len).any(|row| names.strings().get(row) == name.as_bytes())))
}
