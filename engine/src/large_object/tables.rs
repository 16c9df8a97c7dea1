//! The tables that hold large objects.

use catalog::{Column, Database, Index, IndexKey, Object, Persistence, Standing, Table, oids};
use expr::{ColumnId, Expr};
use storage::am::{ScanColumn, ScanKey, ScanRequest, Table as _};
use storage::{Snapshot, Storage};
use types::{BATCH_ROWS, Batch, CompareOp, Oid, Result, SortOrder, Type, Value};

use crate::{Context, ddl};

const OWNERS: Oid = Oid(2994);

struct Layout {
    table: (Oid, &'static str),
    columns: &'static [(&'static str, Type)],
    /// Of every column but the last.
    index: (Oid, &'static str),
}

const LAYOUTS: [Layout; 2] = [
    Layout {
        table: (OWNERS, "pg_largeobject_owner"),
        columns: &[("oid", Type::OID), ("lomowner", Type::OID)],
        index: (Oid(2996), "pg_largeobject_owner_oid_index"),
    },
    // It takes the place of the empty system table that has this OID.
    Layout {
        table: (Oid(2613), "pg_largeobject"),
        columns: &[("loid", Type::OID), ("pageno", Type::INT4), ("data", Type::BYTEA)],
        index: (Oid(2683), "pg_largeobject_loid_pn_index"),
    },
];

pub(super) fn exist(cx: &mut Context) -> bool {
    cx.connection.refresh_view();
    cx.catalog().table(OWNERS).is_some()
}

pub(super) fn create(cx: &mut Context) -> Result<()> {
    if exist(cx) || cx.lock_name(oids::PG_CATALOG, LAYOUTS[0].table.1).map(|()| exist(cx))? {
        return Ok(());
    }
    for Layout { table: (oid, name), columns, index } in LAYOUTS {
        let key = |(&(_, ty), place): (&(&str, Type), u32)| {
            IndexKey::new(Expr::column(ColumnId(place), ty), SortOrder::ASCENDING)
        };
        let table = Table {
            oid,
            name: name.into(),
            schema: oids::PG_CATALOG,
            owner: oids::SUPERUSER,
            file: ddl::new_file(cx, Persistence::Permanent)?,
            columns: columns.iter().map(|&(name, ty)| Column { not_null: true, ..Column::new(name, ty) }).collect(),
            ..Table::default()
        };
        let index = Index {
            oid: index.0,
            name: index.1.into(),
            schema: oids::PG_CATALOG,
            table: oid,
            file: ddl::new_file(cx, Persistence::Permanent)?,
            keys: columns[..columns.len() - 1].iter().zip(0..).map(key).collect(),
            unique: true,
            ..Index::default()
        };
        crate::tables::open_index(cx.storage(), &index)?.begin_build(index.fillfactor())?.finish()?;
        for object in [Object::from(table), index.into()] {
            cx.change(object.key(cx.database()), Some(object))?;
        }
    }
    Ok(())
}

/// Runs a statement on these tables, whoever the user is and whatever their search path.
pub(super) fn run(
    cx: &mut Context,
    sql: &str,
    arguments: &[(Type, Value)],
    snapshot: Option<&Snapshot>,
) -> Result<Vec<Batch>> {
    let run = |cx: &mut Context| cx.run_internally(sql, arguments, snapshot);
    cx.as_role(oids::SUPERUSER, Standing::Definer, |cx| cx.with_first_schema("pg_catalog", run))
}

/// The large objects of any database, or the one that is `wanted`, each with its owner.
pub(crate) fn owners(
    storage: &Storage,
    database: &Database,
    snapshot: &Snapshot,
    wanted: Option<Oid>,
) -> Result<Vec<(Oid, Oid)>> {
    let Some(table) = database.table(OWNERS) else { return Ok(Vec::new()) };
    let keys = wanted.map(|oid| ScanKey::Compare { column: 0, op: CompareOp::Eq, value: oid.into() });
    let (prefetcher, columns) = (&storage::Prefetcher::new(), &[ScanColumn::Stored(0), ScanColumn::Stored(1)]);
    let request = ScanRequest { snapshot, prefetcher, columns, keys: keys.as_slice() };
    let (mut scan, mut found) = (crate::tables::open_heap(storage, table)?.begin_scan(request)?, Vec::new());
    while let Some(batch) = scan.next(BATCH_ROWS)? {
        found.extend(oids_in(&batch, 0).zip(oids_in(&batch, 1)));
    }
    Ok(found)
}

pub(super) fn oids_in(batch: &Batch, column: usize) -> impl Iterator<Item = Oid> {
    batch.columns[column].values::<i64>().iter().map(|&oid| Oid(oid as u32))
}
