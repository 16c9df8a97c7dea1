//! `pg_type`, `pg_enum` and `pg_range`.

use catalog::{Database, NamedType, TypeKind, oids};
use types::{Category, Oid, Result, Type, oid};

use super::built_ins::{TypeStorage, collation_of};
use crate::system::definitions::{Printer, StoredExpression};
use crate::system::rows::row;
use crate::system::{Rows, SystemTable, operator_classes};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 1247,
        name: "pg_type",
        columns: "oid oid, typname name, typnamespace oid, typowner oid, typlen int2, typbyval bool,
                  typtype char, typcategory char, typispreferred bool, typisdefined bool = t, typdelim char,
                  typrelid oid, typsubscript regproc, typelem oid, typarray oid, typinput regproc, typoutput regproc,
                  typreceive regproc, typsend regproc, typmodin regproc, typmodout regproc, typanalyze regproc,
                  typalign char, typstorage char, typnotnull bool, typbasetype oid, typtypmod int4,
                  typndims int4, typcollation oid, typdefaultbin pg_node_tree, typdefault text, typacl _aclitem",
        rows: data_types,
    },
    SystemTable {
        oid: 3501,
        name: "pg_enum",
        columns: "oid oid, enumtypid oid, enumsortorder float4, enumlabel name",
        rows: labels,
    },
    SystemTable {
        oid: 3541,
        name: "pg_range",
        columns: "rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid,
                  rngcanonical regproc, rngsubdiff regproc",
        rows: ranges,
    },
];

fn defined_types(database: &Database) -> impl Iterator<Item = NamedType<'_>> {
    database.objects().flat_map(catalog::Object::types)
}

fn data_types(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    if let Some(oid) = rows.fixed("oid").and_then(types::Value::as_i64) {
        return database.type_by_oid(Oid(oid as u32)).into_iter().try_for_each(|ty| data_type(rows, ty));
    }
    let built_in = Type::all().filter(|ty| database.schema_of(ty.extension()).is_some());
    let (low, high) = rows.span("oid").into_inner();
    let defined: Vec<_> = match rows.fixed("typname").and_then(types::Value::as_str) {
        Some(name) if !name.starts_with('_') => {
            let named = database.schemas().filter_map(|schema| database.type_named(schema.oid, name));
            named.filter(|ty| ty.catalog_oid() >= Oid::FIRST_USER).collect()
        }
        _ => {
            let named = database.objects_within(low.type_definer()..=high).flat_map(catalog::Object::types);
            named.flat_map(|named| [Some(named.ty), named.ty.array()]).flatten().collect()
        }
    };
    let all = rows.passing("oid", built_in.chain(defined).collect(), |ty| ty.catalog_oid());
    all.into_iter().try_for_each(|ty| data_type(rows, ty))
}

/// `typtype`, and the OIDs of the input, output, receive and send functions by which clients recognise the kind.
fn kind_of(ty: Type) -> (char, [u32; 4]) {
    let element = ty.element().filter(|element| element.array().is_some_and(|array| array.is(ty)));
    let is_pseudo = matches!(element.unwrap_or(ty).info().category, Category::Pseudo | Category::Unknown);
    let plain = if is_pseudo { 'p' } else { 'b' };
    match ty {
        _ if ty.domain().is_some() => {
            let [_, output, _, send] = kind_of(ty.base()).1;
            ('d', [2597, output, 2598, send])
        }
        _ if element.is_some() => (plain, [750, 751, 2400, 2401]),
        _ if ty.is_row() => (if is_pseudo { 'p' } else { 'c' }, [2290, 2291, 2402, 2403]),
        _ if ty.is_enum() => ('e', [3506, 3507, 3532, 3533]),
        _ if ty.is_range() => ('r', [3834, 3835, 3836, 3837]),
        _ if ty.is_multirange() => ('m', [4231, 4232, 4233, 4234]),
        _ => (plain, [0; 4]),
    }
}

fn data_type(rows: &mut Rows, ty: Type) -> Result<()> {
    let (database, info, storage, oid) = (rows.database, ty.info(), TypeStorage::of(ty), ty.catalog_oid());
    let (named, domain, (kind, routines)) = (database.named_type(oid), database.domains(ty).next(), kind_of(ty));
    let element = ty.element().filter(|_| domain.is_none());
    let default = domain.and_then(|it| it.default.as_ref()).map(|_| StoredExpression::DomainDefault { domain: oid });
    let printer = Printer { environment: rows.environment, pretty: false };
    row!(rows,
        oid: oid,
        typacl: rows.acl(rows.database.type_securable(ty).filter(|_| element.is_none()).and_then(|it| it.acl).as_ref()),
        typname: match named {
            Some(named) if element.is_some() => database.array_type_name(named),
            named => named.map_or(info.name, |named| named.name).to_owned(),
        },
        typnamespace: named.map_or(database.schema_of(ty.extension()).unwrap_or_default(), |named| named.schema),
        typowner: named.map_or(oids::SUPERUSER, |named| named.owner),
        typlen: info.length,
        typbyval: storage.by_value,
        typtype: kind,
        typcategory: char::from(info.category as u8),
        typispreferred: info.preferred && domain.is_none(),
        typdelim: if element.unwrap_or(ty).is(Type::BOX) { ';' } else { ',' },
        typrelid: ty.relation().filter(|_| domain.is_none()).unwrap_or_default(),
        typsubscript: if oid == oid::JSONB { 6098 } else { element.map_or(0, |_| 6179) },
        typelem: element.map_or(Oid::INVALID, Type::catalog_oid),
        typarray: ty.array().map_or(Oid::INVALID, Type::oid),
        typinput: routines[0],
        typoutput: routines[1],
        typreceive: routines[2],
        typsend: routines[3],
        typalign: storage.alignment,
        typstorage: storage.strategy,
        typnotnull: domain.is_some_and(|domain| domain.not_null().is_some()),
        typbasetype: domain.map_or(Oid::INVALID, |domain| domain.base.catalog_oid()),
        typtypmod: domain.map_or(-1, |domain| domain.base.catalog_typmod()),
        typndims: i32::from(domain.is_some_and(|it| it.base.domain().is_none() && it.base.element().is_some())),
        typcollation: collation_of(ty, database.domains(element.unwrap_or(ty)).next().map_or(Oid::INVALID, |it| it.collation)),
        typdefaultbin: default.as_ref().map(ToString::to_string),
        typdefault: default.as_ref().map_or(Ok(None), |default| printer.stored(default))?,
    );
    Ok(())
}

fn labels(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let enums: Vec<_> = match rows.fixed("enumtypid").and_then(types::Value::as_i64) {
        Some(oid) => vec![Oid(oid as u32)],
        None => defined_types(database).map(|named| named.ty.catalog_oid()).collect(),
    };
    for oid in enums {
        for label in database.user_type(oid).and_then(|it| it.labels()).into_iter().flat_map(|labels| &labels.0) {
            row!(rows, oid: label.oid, enumtypid: oid, enumsortorder: types::Value::from(label.order), enumlabel: &label.name);
        }
    }
    Ok(())
}

fn ranges(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let all = Type::all().chain(defined_types(database).map(|named| named.ty));
    for (ty, subtype) in
        all.filter(|ty| ty.is_range() && ty.domain().is_none()).filter_map(|ty| Some((ty, ty.subtype()?)))
    {
        let collation = match database.user_type(ty.oid()).map(|it| &it.kind) {
            Some(TypeKind::Range(range)) => range.collation,
            _ => Oid::INVALID,
        };
        row!(rows,
            rngtypid: ty,
            rngsubtype: subtype,
            rngmultitypid: ty.multirange(),
            rngcollation: collation_of(subtype, collation),
            rngsubopc: operator_classes::default_for(subtype).map_or(Oid::INVALID, |class| class.oid),
        );
    }
    Ok(())
}
