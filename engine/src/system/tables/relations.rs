//! Schemas, relations and their columns.

use catalog::{Column, ConstraintKind, Generated, Options, Persistence, Relation, ReplicaIdentity, TableKind};
use executor::Relations;
use storage::am::TableSize;
use storage::{FileId, PAGE_SIZE};
use types::{Oid, Result, Type};

use super::built_ins::{HEAP, TypeStorage, collation_of};
use crate::Environment;
use crate::ddl::index_column_names;
use crate::system::definitions::StoredExpression;
use crate::system::rows::{array_or_null, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 1259,
        name: "pg_class",
        columns: "oid oid, relname name, relnamespace oid, reltype oid, reloftype oid, relowner oid, relam oid,
                  relfilenode oid, reltablespace oid, relpages int4, reltuples float4, relallvisible int4,
                  relallfrozen int4, reltoastrelid oid, relhasindex bool, relisshared bool, relpersistence char,
                  relkind char, relnatts int2, relchecks int2, relhasrules bool, relhastriggers bool,
                  relhassubclass bool, relrowsecurity bool, relforcerowsecurity bool, relispopulated bool = t,
                  relreplident char, relispartition bool, relrewrite oid, relfrozenxid xid, relminmxid xid,
                  relacl _aclitem, reloptions _text, relpartbound pg_node_tree",
        rows: classes,
    },
    SystemTable {
        oid: 1249,
        name: "pg_attribute",
        columns: "attrelid oid, attname name, atttypid oid, attlen int2, attnum int2, atttypmod int4 = -1,
                  attndims int2, attbyval bool, attalign char, attstorage char, attcompression char, attnotnull bool,
                  atthasdef bool, atthasmissing bool, attidentity char, attgenerated char, attisdropped bool,
                  attislocal bool = t, attinhcount int2, attcollation oid, attstattarget int2 = null,
                  attacl _aclitem, attoptions _text, attfdwoptions _text, attmissingval text",
        rows: attributes,
    },
    SystemTable {
        oid: 2604,
        name: "pg_attrdef",
        columns: "oid oid, adrelid oid, adnum int2, adbin pg_node_tree",
        rows: defaults,
    },
    SystemTable {
        oid: 2224,
        name: "pg_sequence",
        columns: "seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8,
                  seqcache int8, seqcycle bool",
        rows: sequences,
    },
    SystemTable {
        oid: 2618,
        name: "pg_rewrite",
        columns: "oid oid, rulename name = _RETURN, ev_class oid, ev_type char = 1, ev_enabled char = O,
                  is_instead bool = t, ev_qual pg_node_tree, ev_action pg_node_tree",
        rows: rules,
    },
    SystemTable {
        oid: 2615,
        name: "pg_namespace",
        columns: "oid oid, nspname name, nspowner oid, nspacl _aclitem",
        rows: schemas,
    },
    SystemTable {
        oid: 3079,
        name: "pg_extension",
        columns: "oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool = t, extversion text,
                  extconfig _oid, extcondition _text",
        rows: extensions,
    },
];

/// PostgreSQL's system tables have lower OIDs than this, and its views higher, however they are made here.
const FIRST_VIEW: Oid = Oid(10000);
const SYSTEM_COLUMNS: [(i16, &str, Type); 4] =
    [(-6, "tableoid", Type::OID), (-4, "xmax", Type::XID), (-2, "xmin", Type::XID), (-1, "ctid", Type::TID)];

/// A default has no OID of its own, so it gets one from its column, in a range that objects reach last.
pub(super) fn default_oid(relation: Oid, position: usize) -> Oid {
    Oid(1 << 31 | relation.0 >> 2 << 11 | position as u32)
}

/// The columns that `pg_attribute` lists.
fn columns_of(rows: &Rows, relation: &Relation) -> Vec<Column> {
    match relation {
        Relation::Table(table) => {
            let shown = |(position, column): (usize, &Column)| Column {
                not_null: table.requires_value(position),
                ..column.clone()
            };
            table.columns.iter().enumerate().map(shown).collect()
        }
        Relation::View(view) => view.columns.clone(),
        Relation::Index(index) => {
            let Some(table) = rows.database.table(index.table) else { return Vec::new() };
            let included = index.include.iter().map(|&position| table.columns[position].ty);
            let types = index.keys.iter().map(|key| key.expr.ty).chain(included);
            let mut columns: Vec<_> = index_column_names(table, index)
                .into_iter()
                .zip(types)
                .map(|(name, ty)| Column::new(name, ty))
                .collect();
            for (column, key) in columns.iter_mut().zip(&index.keys) {
                column.tuning.statistics = key.statistics;
                column.tuning.storage = key.column().and_then(|position| table.columns[position].tuning.storage);
            }
            columns
        }
        Relation::Sequence(_) => [("last_value", Type::INT8), ("log_cnt", Type::INT8), ("is_called", Type::BOOL)]
            .map(|(name, ty)| Column { not_null: true, ..Column::new(name, ty) })
            .into(),
    }
}

/// No lock is held, so a relation whose file has just been dropped counts as empty.
fn size_of(environment: &Environment, relation: &Relation) -> TableSize {
    let table = match relation {
        Relation::Table(table) => Some(table).filter(|table| table.kind == TableKind::Heap),
        Relation::Index(index) => environment.catalog().table(index.table),
        Relation::View(_) | Relation::Sequence(_) => None,
    };
    let size = table.and_then(|table| environment.table(table).ok()).map(|table| table.size()).unwrap_or_default();
    let Relation::Index(index) = relation else { return size };
    let bytes = environment.cluster.storage.file_bytes(FileId(index.file)).unwrap_or(0);
    TableSize { pages: bytes / PAGE_SIZE as u64, rows: size.rows, ..TableSize::default() }
}

fn is_partition(relation: &Relation) -> bool {
    match relation {
        Relation::Table(table) => table.bound.is_some(),
        Relation::Index(index) => index.parent.is_some(),
        _ => false,
    }
}

fn classes(rows: &mut Rows) -> Result<()> {
    let no_options = Options::default();
    for relation in rows.relations("oid") {
        let table = if let Relation::Table(table) = &relation { Some(table) } else { None };
        let (kind, method, options, owner) = match &relation {
            Relation::Table(table) if table.materialization.is_some() => ('m', HEAP, &table.options, Some(table.owner)),
            Relation::Table(table) if table.kind == TableKind::Composite => {
                ('c', Oid::INVALID, &table.options, Some(table.owner))
            }
            Relation::Table(table) if table.is_partitioned() => ('p', Oid::INVALID, &table.options, Some(table.owner)),
            Relation::Index(index)
                if let Some(table) = rows.database.table(index.table).filter(|it| it.is_partitioned()) =>
            {
                ('I', index.method.oid(), &index.options, Some(table.owner))
            }
            Relation::Table(table) if FIRST_VIEW <= table.oid && table.oid < Oid::FIRST_USER => {
                ('v', Oid::INVALID, &table.options, Some(table.owner))
            }
            Relation::View(view) if view.oid < FIRST_VIEW => ('r', HEAP, &view.options, Some(view.owner)),
            Relation::Table(table) => ('r', HEAP, &table.options, Some(table.owner)),
            Relation::Index(index) => {
                ('i', index.method.oid(), &index.options, rows.database.table(index.table).map(|table| table.owner))
            }
            Relation::View(view) => ('v', Oid::INVALID, &view.options, Some(view.owner)),
            Relation::Sequence(sequence) => ('S', Oid::INVALID, &no_options, Some(sequence.owner)),
        };
        let constraints = table.iter().flat_map(|table| &table.constraints);
        let options = options.0.iter().filter(|(name, _)| !name.starts_with("toast."));
        row!(rows,
            oid: relation.oid(),
            relname: relation.name(),
            relacl: rows.acl_of(relation.oid()),
            relrowsecurity: rows.database.table(relation.oid()).is_some_and(|table| table.row_security.enabled),
            relforcerowsecurity: rows.database.table(relation.oid()).is_some_and(|table| table.row_security.forced),
            relnamespace: relation.schema(),
            reltype: relation.row_type().map_or(Oid::INVALID, Type::oid),
            relowner: owner,
            reloftype: table.and_then(|table| table.of_type).map_or(Oid::INVALID, |oid| Type::row_of(oid).oid()),
            relam: method,
            relfilenode: relation.file().filter(|_| !matches!(kind, 'p' | 'I')).map_or(0, |file| file as u32),
            relpages: size_of(rows.environment, &relation).pages,
            reltuples: size_of(rows.environment, &relation).rows,
            relallvisible: size_of(rows.environment, &relation).all_visible_pages,
            relhasindex: table.is_some_and(|table| table.all_indexes().next().is_some()),
            relisshared: super::cluster::TABLES.iter().any(|shared| shared.oid == relation.oid().0),
            relpersistence: match relation.persistence() {
                Persistence::Permanent => 'p',
                Persistence::Unlogged => 'u',
                Persistence::Temporary => 't',
            },
            relkind: kind,
            relispartition: is_partition(&relation),
            relpartbound: table.filter(|table| table.bound.is_some()).map(|table| StoredExpression::PartitionBound { table: table.oid }.to_string()),
            relhassubclass: match &relation {
                Relation::Index(index) => rows.database.children(index.table).any(|child| child.index_attached_to(index.oid).is_some()),
                _ => rows.database.children(relation.oid()).next().is_some(),
            },
            relnatts: columns_of(rows, &relation).len(),
            relchecks: constraints.filter(|constraint| matches!(constraint.kind, ConstraintKind::Check(_))).count(),
            relhastriggers: !relation.triggers().is_empty()
                || table.is_some_and(|table| table.foreign_keys().next().is_some() || !table.referenced_by.is_empty()),
            relhasrules: kind == 'v' || kind == 'm' || !rows.database.rules(relation.oid()).is_empty(),
            relispopulated: table.and_then(|table| table.materialization.as_ref()).is_none_or(|view| view.populated),
            relreplident: match table.filter(|table| table.oid >= Oid::FIRST_USER).map(|table| table.replica_identity) {
                Some(ReplicaIdentity::Default) => 'd',
                Some(ReplicaIdentity::Full) => 'f',
                Some(ReplicaIdentity::Index(_)) => 'i',
                Some(ReplicaIdentity::Nothing) | None => 'n',
            },
            reloptions: array_or_null(Type::TEXT_ARRAY, options.map(|(name, value)| format!("{name}={value}"))),
        );
    }
    Ok(())
}

fn attributes(rows: &mut Rows) -> Result<()> {
    for relation in rows.relations("attrelid") {
        if matches!(&relation, Relation::Table(table) if table.kind != TableKind::Composite) {
            for (number, name, ty) in SYSTEM_COLUMNS {
                attribute(rows, relation.oid(), number, &Column { not_null: true, ..Column::new(name, ty) });
            }
        }
        for (number, column) in (1..).zip(columns_of(rows, &relation)) {
            attribute(rows, relation.oid(), number, &column);
        }
    }
    Ok(())
}

fn attribute(rows: &mut Rows, relation: Oid, number: i16, column: &Column) {
    let position = usize::try_from(number - 1).ok();
    let storage = TypeStorage::of(column.ty);
    row!(rows,
        attrelid: relation,
        attname: &column.name,
        attacl: rows.acl(position.and_then(|position| rows.database.acl_of(catalog::Address::Column { relation, position })).as_ref()),
        atttypid: if column.dropped { Oid::INVALID } else { column.ty.catalog_oid() },
        attlen: column.ty.info().length,
        attnum: number,
        atttypmod: column.ty.catalog_typmod(),
        attndims: i16::from(column.ty.element().is_some() && column.ty.domain().is_none()),
        attbyval: storage.by_value,
        attalign: storage.alignment,
        attstorage: column.tuning.storage.unwrap_or(storage.strategy),
        attcompression: column.tuning.compression.unwrap_or_default(),
        attstattarget: column.tuning.statistics,
        attoptions: array_or_null(Type::TEXT_ARRAY, column.tuning.options.0.iter().map(|(name, value)| format!("{name}={value}"))),
        attnotnull: column.not_null || number > 0 && rows.database.table(relation).is_some_and(|table| table.requires_value(number as usize - 1)),
        atthasdef: column.default.is_some(),
        atthasmissing: !column.missing.is_null(),
        attmissingval: missing_text(rows.environment, column),
        attidentity: column.identity.map_or('\0', |identity| if identity.always { 'a' } else { 'd' }),
        attgenerated: column.generated.map_or('\0', |generated| if generated == Generated::Stored { 's' } else { 'v' }),
        attisdropped: column.dropped,
        attislocal: !column.inherited,
        attinhcount: rows.database.table(relation).map_or(0, |table| rows.database.column_sources(table, &column.name)),
        attcollation: collation_of(column.ty, column.collation),
    );
}

/// As an array of one element prints.
fn missing_text(environment: &Environment, column: &Column) -> Option<String> {
    let ty = column.ty.array().filter(|_| !column.missing.is_null() && !column.dropped)?;
    let array = types::array::Array::list(column.ty, types::Vector::single(column.ty.physical(), &column.missing));
    types::format::to_text(ty, &array.to_value(), &functions::Environment::format(environment))
}

fn defaults(rows: &mut Rows) -> Result<()> {
    for owner in rows.relations("adrelid") {
        let relation = owner.oid();
        for (position, _) in owner.columns().iter().enumerate().filter(|(_, column)| column.default.is_some()) {
            let tree = StoredExpression::Default { relation, position };
            row!(rows, oid: default_oid(relation, position), adrelid: relation, adnum: position + 1, adbin: tree.to_string());
        }
    }
    Ok(())
}

fn sequences(rows: &mut Rows) -> Result<()> {
    for relation in rows.relations("seqrelid") {
        let Relation::Sequence(sequence) = relation else { continue };
        row!(rows,
            seqrelid: sequence.oid,
            seqtypid: sequence.ty,
            seqstart: sequence.start,
            seqincrement: sequence.increment,
            seqmax: sequence.max,
            seqmin: sequence.min,
            seqcache: sequence.cache,
            seqcycle: sequence.cycle,
        );
    }
    Ok(())
}

/// Clients expect a view to be defined by a rule. It shares the view's OID.
fn rules(rows: &mut Rows) -> Result<()> {
    let has_query = |relation: &&Relation| {
        matches!(relation, Relation::View(_))
            || matches!(relation, Relation::Table(table) if table.materialization.is_some())
    };
    for view in rows.relations("ev_class").iter().filter(has_query) {
        row!(rows, oid: view.oid(), ev_class: view.oid());
    }
    let database = rows.database;
    for rule in rows.relations("ev_class").iter().flat_map(|relation| database.rules(relation.oid())) {
        let event = match rule.event {
            catalog::TriggerEvent::Update => '2',
            catalog::TriggerEvent::Insert => '3',
            _ => '4',
        };
        row!(rows, oid: rule.oid, rulename: &rule.name, ev_class: rule.relation, ev_type: event, ev_enabled: rule.firing as u8 as char, is_instead: rule.instead);
    }
    Ok(())
}

fn schemas(rows: &mut Rows) -> Result<()> {
    let mut schemas: Vec<_> = rows.database.schemas().collect();
    schemas.sort_by_key(|schema| schema.oid);
    for schema in schemas {
        row!(rows, oid: schema.oid, nspname: &schema.name, nspowner: schema.owner, nspacl: rows.acl_of(schema.oid));
    }
    Ok(())
}

fn extensions(rows: &mut Rows) -> Result<()> {
    for extension in rows.database.extensions() {
        row!(rows,
            oid: extension.oid,
            extname: &extension.name,
            extowner: extension.owner,
            extnamespace: extension.schema,
            extversion: &extension.version,
        );
    }
    Ok(())
}
