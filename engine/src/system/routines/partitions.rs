//! Functions about partitions.

use catalog::{Database, Relation, Strategy};
use functions::signature::*;
use functions::{Call, Registry};
use types::{Batch, Oid, Result, Type, Value, Vector, bail};

use super::{environment, table};
use crate::system::definitions::Printer;

const TREE_COLUMNS: [(&str, Type); 4] =
    [("relid", REGCLASS), ("parentrelid", REGCLASS), ("isleaf", BOOL), ("level", INT4)];
const ANCESTOR_COLUMNS: [(&str, Type); 1] = [("relid", REGCLASS)];

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("pg_get_partkeydef", [OID], TEXT).stable().rows(|call: &Call, oid: Oid| -> Result<_> {
        let environment = environment(call)?;
        let Some(table) = environment.catalog().table(oid) else { return Ok(None) };
        table
            .partition_key
            .as_ref()
            .map(|key| Printer { environment, pretty: false }.partition_key(table, key))
            .transpose()
    });
    registry.scalar("pg_get_partition_constraintdef", [OID], TEXT).stable().rows(
        |call: &Call, oid: Oid| -> Result<_> {
            let environment = environment(call)?;
            environment
                .catalog()
                .table(oid)
                .map_or(Ok(None), |table| Printer { environment, pretty: false }.partition_constraint(table))
        },
    );
    registry
        .scalar("pg_partition_root", [REGCLASS], REGCLASS)
        .stable()
        .rows(|call: &Call, oid: Oid| -> Result<_> { Ok(ancestors(environment(call)?.catalog(), oid).last()) });
    registry.set_returning("pg_partition_ancestors", [REGCLASS], REGCLASS).columns(ANCESTOR_COLUMNS).stable().table(
        |call: &Call| {
            Ok(table(ANCESTOR_COLUMNS, ancestors(environment(call)?.catalog(), argument(call)).map(|oid| [oid.into()])))
        },
    );
    registry.set_returning("pg_partition_tree", [REGCLASS], RECORD).columns(TREE_COLUMNS).stable().table(tree);
    registry.scalar("satisfies_hash_partition", [OID, INT4, INT4, ANY], BOOL).stable().variadic().batch(satisfies_hash);
}

fn argument(call: &Call) -> Oid {
    Oid(call.args[0].values::<i64>()[0] as u32)
}

/// What the relation is a partition of, and whether it is partitioned itself.
fn place(database: &Database, oid: Oid) -> (Option<Oid>, bool) {
    match database.relation(oid) {
        Some(Relation::Table(table)) => (table.partition_of(), table.is_partitioned()),
        Some(Relation::Index(index)) => {
            (index.parent, database.table(index.table).is_some_and(|table| table.is_partitioned()))
        }
        _ => (None, false),
    }
}

/// From the relation itself upward. Nothing for one that has no part in partitioning.
fn ancestors(database: &Database, oid: Oid) -> impl Iterator<Item = Oid> {
    std::iter::successors(Some(oid).filter(|_| place(database, oid) != (None, false)), |&oid| place(database, oid).0)
}

fn tree(call: &Call) -> Result<Batch> {
    let database = environment(call)?.catalog();
    let mut found: Vec<(Oid, i32)> = ancestors(database, argument(call)).take(1).map(|oid| (oid, 0)).collect();
    let mut next = 0;
    while let Some(&(oid, level)) = found.get(next) {
        let mut children: Vec<_> = match database.index(oid) {
            Some(index) => {
                database.children(index.table).filter_map(|child| Some(child.index_attached_to(oid)?.oid)).collect()
            }
            None => database.children(oid).map(|child| child.oid).collect(),
        };
        children.sort_unstable();
        found.extend(children.into_iter().map(|child| (child, level + 1)));
        next += 1;
    }
    let row = |(oid, level): (Oid, i32)| {
        let (parent, is_partitioned) = place(database, oid);
        [oid.into(), parent.into(), (!is_partitioned).into(), level.into()]
    };
    Ok(table(TREE_COLUMNS, found.into_iter().map(row)))
}

fn satisfies_hash(call: &Call) -> Result<Vector> {
    let database = environment(call)?.catalog();
    let answer = |row: usize| {
        let values: Vec<Value> = call.args.iter().map(|arg| arg.value(row.min(arg.len() - 1))).collect();
        let [Some(oid), Some(modulus), Some(remainder)] = [0, 1, 2].map(|at| values[at].as_i64()) else {
            return Ok(false);
        };
        let Some(relation) = database.relation(Oid(oid as u32)) else {
            bail!(UNDEFINED_TABLE, "could not open relation with OID {oid}");
        };
        if modulus <= 0 {
            bail!(INVALID_PARAMETER_VALUE, "modulus for hash partition must be an integer value greater than zero");
        } else if remainder < 0 {
            bail!(
                INVALID_PARAMETER_VALUE,
                "remainder for hash partition must be an integer value greater than or equal to zero"
            );
        } else if remainder >= modulus {
            bail!(INVALID_PARAMETER_VALUE, "remainder for hash partition must be less than modulus");
        }
        let key = database.table(relation.oid()).and_then(|table| table.partition_key.as_ref());
        let Some(key) = key.filter(|key| key.strategy == Strategy::Hash) else {
            bail!(INVALID_PARAMETER_VALUE, "\"{}\" is not a hash partitioned table", relation.name());
        };
        let (types, wanted) = (&call.arg_types[3..], key.parts.len());
        if types.len() != wanted {
            bail!(
                INVALID_PARAMETER_VALUE,
                "number of partitioning columns ({wanted}) does not match number of partition keys provided ({})",
                types.len()
            );
        }
        if let Some((at, part)) = key.parts.iter().enumerate().find(|(at, part)| !part.ty.is(types[*at])) {
            bail!(
                INVALID_PARAMETER_VALUE,
                "column {} of the partition key has type {}, but supplied value is of type {}",
                at + 1,
                part.ty,
                types[at]
            );
        }
        let mut keys: Vec<_> =
            types.iter().zip(&values[3..]).map(|(ty, value)| Vector::single(ty.physical(), value)).collect();
        for (class, value) in key.classes.iter().zip(values[3..].chunks(1)) {
            let Some(class) = class else { continue };
            let hash = expr::evaluate_constant(&class.hash, value, call.environment)?;
            keys.push(Vector::single(class.hash.ty.physical(), &hash));
        }
        let hash = catalog::hash_rows(types, &key.has_classes(), &Batch::from_vectors(keys, 1))[0];
        Ok(hash % modulus as u64 == remainder as u64)
    };
    Ok((0..call.len).map(answer).collect::<Result<Vec<bool>>>()?.into())
}
