//! `pg_depend`.

use catalog::{Address, Database, DependencyKind, Object};
use types::{Oid, Result};

use super::relations::default_oid;
use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 2608,
    name: "pg_depend",
    columns: "classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype char",
    rows: dependencies,
}];

const PG_TYPE: Oid = Oid(1247);
const PG_CLASS: Oid = Oid(1259);
const PG_ATTRDEF: Oid = Oid(2604);
const PG_CONSTRAINT: Oid = Oid(2606);
const PG_NAMESPACE: Oid = Oid(2615);
const PG_REWRITE: Oid = Oid(2618);
const PG_TRIGGER: Oid = Oid(2620);
const PG_EXTENSION: Oid = Oid(3079);
const PG_STATISTIC_EXT: Oid = Oid(3381);

/// The system table that lists something, its OID there, and the number of the column that is meant.
type Entry = (Oid, Oid, usize);

pub(in crate::system) fn entry(database: &Database, address: Address) -> Entry {
    match address {
        Address::Object(oid) => match database.object(oid) {
            Some(Object::Type(_)) => (PG_TYPE, oid, 0),
            Some(Object::Table(table)) if table.kind == catalog::TableKind::Composite => {
                (PG_TYPE, types::Type::row_of(oid).oid(), 0)
            }
            Some(Object::Routine(_)) => (Oid(1255), oid, 0),
            Some(Object::Operator(_)) => (Oid(2617), oid, 0),
            Some(Object::Policy(_)) => (Oid(3256), oid, 0),
            Some(Object::DefaultGrants(_)) => (Oid(826), oid, 0),
            Some(Object::Cast(_)) => (Oid(2605), oid, 0),
            Some(Object::HashClass(_)) => (Oid(2616), oid, 0),
            Some(Object::Rule(_)) => (PG_REWRITE, oid, 0),
            Some(Object::Trigger(_)) => (PG_TRIGGER, oid, 0),
            Some(Object::Schema(_)) => (PG_NAMESPACE, oid, 0),
            Some(Object::Linguistic(it)) => (it.class().table(), oid, 0),
            None if let Some(extension) = database.extension_marked(oid) => (PG_EXTENSION, extension.oid, 0),
            Some(Object::Extension(_)) => (PG_EXTENSION, oid, 0),
            Some(Object::Statistics(_)) => (PG_STATISTIC_EXT, oid, 0),
            _ => (PG_CLASS, oid, 0),
        },
        Address::Column { relation, position } => (PG_CLASS, relation, position + 1),
        Address::Default { relation, position } => (PG_ATTRDEF, default_oid(relation, position), 0),
        Address::Constraint { oid, .. } => (PG_CONSTRAINT, oid, 0),
    }
}

/// PostgreSQL records that an index needs its table only if it names none of its columns and has no constraint.
fn is_implied(database: &Database, dependency: &catalog::Dependency) -> bool {
    let Some(index) = database.index(dependency.dependent.object()) else { return false };
    let mut constraints = database.table(index.table).into_iter().flat_map(|table| &table.constraints);
    dependency.kind == DependencyKind::Automatic
        && dependency.on.object() == index.table
        && (constraints.any(|each| each.index() == Some(index.oid))
            || (dependency.on == Address::Object(index.table)
                && index.keys.iter().any(|key| key.named_column().is_some())))
}

/// For a partition's key, that of its partitioned table. pg_dump writes them in this order.
fn parent_key(database: &Database, constraint: &catalog::Constraint) -> Option<Oid> {
    let index = database.index(database.index(constraint.index()?)?.parent?)?;
    let keys = &database.table(index.table)?.constraints;
    keys.iter().find(|key| key.index() == Some(index.oid)).map(|key| key.oid)
}

fn add(rows: &mut Rows, dependent: Entry, on: Entry, kind: char) {
    row!(rows,
        classid: dependent.0, objid: dependent.1, objsubid: dependent.2,
        refclassid: on.0, refobjid: on.1, refobjsubid: on.2,
        deptype: kind,
    );
}

/// The objects that may define the dependencies which a scan asks for.
fn concerned<'a>(rows: &Rows<'a>) -> Vec<&'a Object> {
    let database = rows.database;
    let is_listed = |object: &&Object| object.oid() >= Oid::FIRST_USER && !matches!(object, Object::Comment(_));
    let (dependent, on) = (rows.fixed_oid("objid"), rows.fixed_oid("refobjid"));
    let Some(oid) = dependent.or(on).filter(|oid| database.object(*oid).is_some()) else {
        return database.objects().filter(is_listed).collect();
    };
    let mut oids = vec![oid];
    oids.extend(database.index(oid).map(|index| index.table));
    if dependent.is_none() {
        oids.extend(database.dependents(Address::Object(oid)).iter().map(|each| each.dependent.object()));
    }
    oids.sort_unstable();
    oids.dedup();
    oids.into_iter().filter_map(|oid| database.object(oid)).filter(is_listed).collect()
}

fn dependencies(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    if rows.fixed_oid("objid").is_none_or(|oid| oid < Oid::FIRST_USER) {
        for member in crate::system::extension_members::members(database) {
            add(rows, (member.class, member.oid, 0), (PG_EXTENSION, member.extension, 0), 'e');
        }
    }
    for object in concerned(rows) {
        let oid = object.oid();
        let is_view = matches!(object, Object::View(_))
            || matches!(object, Object::Table(table) if table.materialization.is_some());
        for dependency in object.dependencies().into_iter().filter(|each| !is_implied(database, each)) {
            let on = entry(database, dependency.on);
            // What a view's query uses is recorded for its rule.
            let is_rule = is_view && on.0 != PG_NAMESPACE;
            let dependent = if is_rule { (PG_REWRITE, oid, 0) } else { entry(database, dependency.dependent) };
            let kind = match dependency.kind {
                DependencyKind::Normal => 'n',
                DependencyKind::Automatic => 'a',
                DependencyKind::Internal => 'i',
            };
            match object {
                // A part of the partition key.
                Object::Table(_) if dependent == (PG_CLASS, oid, 0) && (on.0, on.1) == (PG_CLASS, oid) => {
                    add(rows, on, dependent, 'i');
                }
                Object::Index(index) if index.parent == Some(on.1) => {
                    add(rows, dependent, on, 'P');
                    add(rows, dependent, (PG_CLASS, index.table, 0), 'S');
                }
                Object::Trigger(trigger) if trigger.parent == Some(on.1) => {
                    add(rows, dependent, on, 'P');
                    add(rows, dependent, (PG_CLASS, trigger.relation, 0), 'S');
                }
                _ => add(rows, dependent, on, kind),
            }
        }
        if is_view {
            add(rows, (PG_REWRITE, oid, 0), (PG_CLASS, oid, 0), 'i');
        }
        let Object::Table(table) = object else { continue };
        for constraint in &table.constraints {
            if let Some(parent) = parent_key(database, constraint) {
                add(rows, (PG_CONSTRAINT, constraint.oid, 0), (PG_CONSTRAINT, parent, 0), 'P');
            }
        }
        for (position, column) in table.live_columns().filter(|(_, column)| column.default.is_some()) {
            let kind = if column.generated.is_some() { 'i' } else { 'a' };
            add(rows, (PG_ATTRDEF, default_oid(oid, position), 0), (PG_CLASS, oid, position + 1), kind);
        }
    }
    Ok(())
}
