//! Indexes and constraints.

use catalog::{ConstraintKind, Deferral, Index, IndexKey, Relation, Table};
use types::{CompareOp, Oid, Result, Type};

use super::built_ins::collation_of;
use crate::system::definitions::StoredExpression;
use crate::system::rows::{array, array_or_null, row};
use crate::system::{Rows, SystemTable, operator_classes};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 2610,
        name: "pg_index",
        columns: "indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool,
                  indnullsnotdistinct bool, indisprimary bool, indisexclusion bool, indimmediate bool = t,
                  indisclustered bool, indisvalid bool = t, indcheckxmin bool, indisready bool = t,
                  indislive bool = t, indisreplident bool, indkey int2vector, indcollation oidvector,
                  indclass oidvector, indoption int2vector, indexprs pg_node_tree, indpred pg_node_tree",
        rows: indexes,
    },
    SystemTable {
        oid: 2606,
        name: "pg_constraint",
        columns: "oid oid, conname name, connamespace oid, contype char, condeferrable bool, condeferred bool,
                  conenforced bool = t, convalidated bool, conrelid oid, contypid oid, conindid oid, conparentid oid,
                  confrelid oid, confupdtype char, confdeltype char, confmatchtype char, conislocal bool = t,
                  coninhcount int2, connoinherit bool, conperiod bool, conkey _int2, confkey _int2, conpfeqop _oid,
                  conppeqop _oid, conffeqop _oid, confdelsetcols _int2, conexclop _oid, conbin pg_node_tree",
        rows: constraints,
    },
];

fn indexes(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let relations = match rows.fixed_oid("indexrelid") {
        Some(oid) => database.index(oid).and_then(|index| database.relation(index.table)).into_iter().collect(),
        None => rows.relations("indrelid"),
    };
    for relation in relations {
        let Relation::Table(table) = relation else { continue };
        table.all_indexes().for_each(|each| index(rows, &table, each));
    }
    Ok(())
}

fn index(rows: &mut Rows, table: &Table, index: &Index) {
    let keys = || index.keys.iter();
    let positions = keys().map(IndexKey::named_column).chain(index.include.iter().copied().map(Some));
    let collation = |key: &IndexKey| {
        let inherited = key.named_column().map_or(Oid::INVALID, |position| table.columns[position].collation);
        collation_of(key.expr.ty, if key.collation == Oid::INVALID { inherited } else { key.collation })
    };
    let class = |(position, key): (usize, &IndexKey)| match key.class {
        _ if let Some(class) = crate::system::search_classes::of_key(index, position) => class.oid,
        Oid::INVALID => operator_classes::default_for(key.expr.ty).map_or(Oid::INVALID, |class| class.oid),
        named => named,
    };
    let flags = |key: &IndexKey| i16::from(key.order.descending) | i16::from(key.order.nulls_first) << 1;
    row!(rows,
        indexrelid: index.oid,
        indrelid: table.oid,
        indnatts: index.keys.len() + index.include.len(),
        indnkeyatts: index.keys.len(),
        indisunique: index.unique || index.without_overlaps,
        indisexclusion: !index.exclusion.is_empty(),
        indimmediate: !index.deferrable,
        indisvalid: index.is_valid(),
        indisready: index.state != catalog::IndexState::Declared,
        indisclustered: table.clustered_on == Some(index.oid),
        indisreplident: table.replica_identity == catalog::ReplicaIdentity::Index(index.oid),
        indnullsnotdistinct: index.nulls_not_distinct,
        indisprimary: table.primary_index().is_some_and(|primary| primary.oid == index.oid),
        indkey: array(Type::INT2VECTOR, positions.map(|position| position.map_or(0, |position| position + 1))),
        indcollation: array(Type::OIDVECTOR, keys().map(collation)),
        indclass: array(Type::OIDVECTOR, keys().enumerate().map(class)),
        indoption: array(Type::INT2VECTOR, keys().map(flags)),
        indexprs: keys().any(|key| key.named_column().is_none()).then(|| StoredExpression::Keys { index: index.oid }.to_string()),
        indpred: index.predicate.as_ref().map(|_| StoredExpression::Predicate { index: index.oid }.to_string()),
    );
}

fn domain_constraints(rows: &mut Rows) {
    let database = rows.database;
    let by_oid = rows.fixed_oid("oid").map(|oid| database.constraint(oid).map(|(owner, _)| owner));
    let owners: Vec<_> = match by_oid.or(rows.fixed_oid("contypid").map(|oid| database.object(oid))) {
        Some(owner) => owner.into_iter().collect(),
        None if rows.fixed_oid("conrelid").is_some_and(|oid| oid != Oid::INVALID) => return,
        None => database.objects().collect(),
    };
    for owner in owners {
        let catalog::Object::Type(domain) = owner else { continue };
        for constraint in owner.constraints() {
            let is_check = matches!(constraint.kind, ConstraintKind::Check(_));
            let tree = StoredExpression::Check { table: domain.oid, constraint: constraint.oid };
            row!(rows,
                oid: constraint.oid,
                conname: &constraint.name,
                connamespace: domain.schema,
                contype: if is_check { 'c' } else { 'n' },
                convalidated: constraint.validated,
                contypid: domain.oid,
                confupdtype: ' ',
                confdeltype: ' ',
                confmatchtype: ' ',
                conbin: is_check.then(|| tree.to_string()),
            );
        }
    }
}

fn constraint_triggers(rows: &mut Rows, table: &Table) {
    for (trigger, constraint) in table.triggers.iter().filter_map(|trigger| Some((trigger, trigger.constraint?))) {
        row!(rows,
            oid: constraint.oid,
            conname: &trigger.name,
            connamespace: table.schema,
            contype: 't',
            condeferrable: constraint.deferral.is_deferrable(),
            condeferred: constraint.deferral == Deferral::InitiallyDeferred,
            convalidated: true,
            conrelid: table.oid,
            confupdtype: ' ',
            confdeltype: ' ',
            confmatchtype: ' ',
            connoinherit: true,
        );
    }
}

fn constraints(rows: &mut Rows) -> Result<()> {
    if rows.allows("contype", 'c') || rows.allows("contype", 'n') {
        domain_constraints(rows);
    }
    let database = rows.database;
    let relations = match rows.fixed_oid("oid") {
        // A trigger's is found only by looking.
        Some(oid) if let Some((owner, _)) = database.constraint(oid) => owner.as_relation().into_iter().collect(),
        Some(Oid::INVALID) => Vec::new(),
        _ if let Some(parent) = rows.fixed_oid("confrelid").filter(|oid| *oid != Oid::INVALID) => {
            let children = database.table(parent).into_iter().flat_map(|parent| parent.references());
            let children: std::collections::BTreeSet<_> = children.map(|(child, ..)| child).collect();
            children.into_iter().filter_map(|child| database.relation(child)).collect()
        }
        _ if rows.fixed("contype").is_some() && rows.allows("contype", 'f') && rows.fixed("conrelid").is_none() => {
            let has_key = |it: &&catalog::Object| it.constraints().iter().any(|it| it.foreign_key().is_some());
            database.objects().filter(has_key).filter_map(catalog::Object::as_relation).collect()
        }
        _ => rows.relations("conrelid"),
    };
    for relation in relations {
        let Relation::Table(table) = relation else { continue };
        constraint_triggers(rows, &table);
        let key_columns =
            |index| database.index(index).iter().flat_map(|index| &index.keys).filter_map(IndexKey::column).collect();
        for constraint in &table.constraints {
            let (kind, mut positions): (_, Vec<_>) = match &constraint.kind {
                ConstraintKind::Check(condition) => ('c', condition.columns().map(|id| id.0 as usize).collect()),
                ConstraintKind::NotNull { column } => ('n', vec![*column]),
                ConstraintKind::PrimaryKey { index } => ('p', key_columns(*index)),
                ConstraintKind::Unique { index }
                    if table.index(*index).is_some_and(|it| it.is_exclusion_constraint()) =>
                {
                    ('x', key_columns(*index))
                }
                ConstraintKind::Unique { index } => ('u', key_columns(*index)),
                ConstraintKind::ForeignKey(key) => ('f', key.columns.clone()),
            };
            if !rows.allows("contype", kind) {
                continue;
            }
            let (mut seen, foreign) = (hashbrown::HashSet::new(), constraint.foreign_key());
            positions.retain(|position| seen.insert(*position) || foreign.is_some());
            let numbers = |positions: &[usize]| array_or_null(Type::INT2_ARRAY, positions.iter().map(|it| it + 1));
            let sources = || database.constraint_sources(&table, constraint);
            let source_key = foreign.and_then(|key| key.derivation).map(|source| source.constraint);
            let parent = || sources().find(|_| !matches!(kind, 'c' | 'n')).map(|source| source.oid).or(source_key);
            let equality = |table: &Table, at: usize| operator_classes::comparison(table.columns[at].ty, CompareOp::Eq);
            let equalities = || {
                let (key, parent) = foreign.and_then(|key| Some((key, database.table(key.parent)?)))?;
                Some(array(Type::OID_ARRAY, key.parent_columns.iter().map(|&at| equality(parent, at))))
            };
            let tree = StoredExpression::Check { table: table.oid, constraint: constraint.oid };
            row!(rows,
                oid: constraint.oid,
                conname: &constraint.name,
                connamespace: table.schema,
                contype: kind,
                convalidated: constraint.validated,
                conrelid: table.oid,
                condeferrable: constraint.deferral.is_deferrable(),
                condeferred: constraint.deferral == Deferral::InitiallyDeferred,
                conenforced: constraint.enforced,
                conindid: constraint.index().or(foreign.map(|key| key.index)).unwrap_or_default(),
                confrelid: foreign.map(|key| key.parent).unwrap_or_default(),
                confupdtype: foreign.map_or(' ', |key| key.on_update.code()),
                confdeltype: foreign.map_or(' ', |key| key.on_delete.code()),
                confmatchtype: foreign.map_or(' ', |key| if key.match_full { 'f' } else { 's' }),
                connoinherit: match kind {
                    'c' | 'n' => constraint.no_inherit,
                    'f' => !table.is_partitioned(),
                    _ => !constraint.inherited,
                },
                conislocal: !constraint.inherited && parent().is_none(),
                coninhcount: sources().count() + usize::from(source_key.is_some()),
                conparentid: parent().unwrap_or_default(),
                conperiod: constraint.index().and_then(|index| table.index(index)).is_some_and(|it| it.without_overlaps),
                conkey: numbers(&positions),
                confkey: foreign.and_then(|key| numbers(&key.parent_columns)),
                conpfeqop: equalities(),
                conppeqop: equalities(),
                conffeqop: foreign.map(|key| array(Type::OID_ARRAY, key.columns.iter().map(|&at| equality(&table, at)))),
                confdelsetcols: foreign.and_then(|key| numbers(&key.delete_sets)),
                conbin: (kind == 'c').then(|| tree.to_string()),
            );
        }
    }
    Ok(())
}
