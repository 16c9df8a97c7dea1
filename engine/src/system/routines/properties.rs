//! Functions that tell what a relation or an index can do, and that take apart what the catalog holds.

use std::sync::Arc;

use catalog::{Database, Relation, ReplicaIdentity, SearchPath, TableKind};
use functions::index::IndexMethod::{self, *};
use functions::signature::*;
use functions::{Call, Registry};
use planner::bind::{self, Command, Host, RelationLock};
use types::array::Array;
use types::{Batch, Error, Oid, Result, SortOrder, Type, Value, error};

use super::{environment, table};
use crate::Environment;

const OPTION_COLUMNS: [(&str, Type); 2] = [("option_name", TEXT), ("option_value", TEXT)];
const SEQUENCE_COLUMNS: [(&str, Type); 7] = [
    ("start_value", INT8),
    ("minimum_value", INT8),
    ("maximum_value", INT8),
    ("increment", INT8),
    ("cycle_option", BOOL),
    ("cache_size", INT8),
    ("data_type", OID),
];

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("pg_relation_is_updatable", [REGCLASS, BOOL], INT4).stable().rows(commands_allowed);
    registry.scalar("pg_column_is_updatable", [REGCLASS, INT2, BOOL], BOOL).stable().rows(column_is_updatable);
    registry.scalar("pg_index_column_has_property", [REGCLASS, INT4, TEXT], BOOL).stable().rows(key_property);
    registry.scalar("pg_index_has_property", [REGCLASS, TEXT], BOOL).stable().rows(index_property);
    registry.scalar("pg_indexam_has_property", [OID, TEXT], BOOL).stable().rows(method_property);
    registry.scalar("pg_get_replica_identity_index", [REGCLASS], REGCLASS).stable().rows(identity_index);
    registry.scalar("pg_tablespace_location", [OID], TEXT).stable().rows(|_: Oid| "");
    registry.set_returning("pg_options_to_table", [TEXT_ARRAY], RECORD).columns(OPTION_COLUMNS).stable().table(options);
    registry.scalar("pg_sequence_parameters", [OID], RECORD).columns(SEQUENCE_COLUMNS).stable().record(sequence);
}

/// Binds in order to describe, and not to run, so it takes no locks.
pub(in crate::system) struct Inspector<'a>(pub &'a Environment);

impl Host for Inspector<'_> {
    fn database(&self) -> Arc<Database> {
        self.0.catalog().clone()
    }

    fn search_path(&self) -> &SearchPath {
        self.0.search_path()
    }

    fn lock(&self, _: Oid, _: RelationLock) -> Result<()> {
        Ok(())
    }

    fn environment(&self) -> &dyn functions::Environment {
        self.0
    }

    fn notice(&self, _: Error) {}
}

/// Which of its columns a command could assign to, or `None` if the relation refuses the command.
fn writable(call: &Call, oid: Oid, command: Command, by_triggers: bool) -> Result<Option<Vec<bool>>> {
    let environment = environment(call)?;
    Ok(match environment.catalog().relation(oid) {
        Some(Relation::Table(table))
            if table.materialization.is_none() && matches!(table.kind, TableKind::Heap | TableKind::Virtual) =>
        {
            Some(vec![true; table.columns.len()])
        }
        Some(Relation::View(view)) => bind::writable_columns(&Inspector(environment), &view, command, by_triggers),
        _ => None,
    })
}

fn commands_allowed(call: &Call, oid: Oid, by_triggers: bool) -> Result<i32> {
    let mut bits = 0;
    for (command, bit) in [(Command::Update, 4), (Command::Insert, 8), (Command::Delete, 16)] {
        bits |= writable(call, oid, command, by_triggers)?.map_or(0, |_| bit);
    }
    Ok(bits)
}

fn column_is_updatable(call: &Call, oid: Oid, number: i16, by_triggers: bool) -> Result<bool> {
    let columns = writable(call, oid, Command::Update, by_triggers)?.unwrap_or_default();
    let is_writable = (number as usize).checked_sub(1).and_then(|position| columns.get(position)) == Some(&true);
    Ok(is_writable && writable(call, oid, Command::Delete, by_triggers)?.is_some())
}

fn key_property(call: &Call, oid: Oid, number: i32, property: &str) -> Result<Option<bool>> {
    let Some(index) = environment(call)?.catalog().index(oid) else { return Ok(None) };
    let Some(place) = (number as usize).checked_sub(1).filter(|place| *place < index.keys.len() + index.include.len())
    else {
        return Ok(None);
    };
    let (order, method) = (index.keys.get(place).map(|key| key.order), index.method);
    let sorted = |holds: fn(SortOrder) -> bool| order.map(|order| index.is_btree() && holds(order));
    let is_spatial = matches!(method, Gist | SpGist);
    Ok(match property.to_ascii_lowercase().as_str() {
        "asc" => sorted(|order| !order.descending),
        "desc" => sorted(|order| order.descending),
        "nulls_first" => sorted(|order| order.nulls_first),
        "nulls_last" => sorted(|order| !order.nulls_first),
        "search_array" => sorted(|_| true),
        "search_nulls" => order.map(|_| !matches!(method, Hash | Gin)),
        "orderable" => Some(order.is_some() && index.is_btree()),
        "distance_orderable" => {
            let ty = index.keys.get(place).filter(|_| is_spatial).map(|key| key.expr.ty);
            Some(ty.is_some_and(|ty| [POINT, ty].iter().any(|other| index.ring(place, "<->", *other, false).is_some())))
        }
        "returnable" => Some(index.is_btree()),
        _ => None,
    })
}

fn index_property(call: &Call, oid: Oid, property: &str) -> Result<Option<bool>> {
    Ok(environment(call)?.catalog().index(oid).and_then(|index| match &*property.to_ascii_lowercase() {
        "clusterable" | "backward_scan" => Some(index.is_btree()),
        "index_scan" => Some(!matches!(index.method, Gin | Brin)),
        "bitmap_scan" => Some(true),
        _ => None,
    }))
}

fn method_property(oid: Oid, property: &str) -> Option<bool> {
    let method = IndexMethod::ALL.into_iter().find(|method| method.oid() == oid)?;
    Some(match &*property.to_ascii_lowercase() {
        "can_order" | "can_unique" => method == BTree,
        "can_multi_col" => !matches!(method, Hash | SpGist),
        "can_exclude" => !matches!(method, Gin | Brin),
        "can_include" => matches!(method, BTree | Gist | SpGist),
        _ => return None,
    })
}

fn identity_index(call: &Call, oid: Oid) -> Result<Option<Oid>> {
    Ok(environment(call)?.catalog().table(oid).and_then(|table| match table.replica_identity {
        ReplicaIdentity::Index(index) => table.index(index).map(|index| index.oid),
        ReplicaIdentity::Default => {
            table.primary_key().filter(|(_, index)| !index.deferrable).map(|(_, index)| index.oid)
        }
        _ => None,
    }))
}

fn options(call: &Call) -> Result<Batch> {
    let values = Array::decode(call.args[0].strings().get(0)).values;
    let split = |option: Value| {
        let option = option.as_str().unwrap_or_default();
        option.split_once('=').map_or([option.into(), Value::Null], |(name, value)| [name.into(), value.into()])
    };
    Ok(table(OPTION_COLUMNS, (0..values.len()).map(|row| split(values.value(row)))))
}

fn sequence(call: &Call) -> Result<Batch> {
    let oid = Oid(call.args[0].value(0).as_i64().unwrap_or(0) as u32);
    let found = environment(call)?.catalog().sequence(oid);
    let found = found.ok_or_else(|| error!(WRONG_OBJECT_TYPE, "relation with OID {oid} is not a sequence"))?;
    let (environment, any) = (environment(call)?, catalog::AclKind::Sequence.privileges());
    environment.catalog().require_on(environment.user(), oid, any)?;
    let catalog::Sequence { start, min, max, increment, cycle, cache, ty, .. } = **found;
    let row = [start.into(), min.into(), max.into(), increment.into(), cycle.into(), cache.into(), ty.oid().into()];
    Ok(table(SEQUENCE_COLUMNS, [row]))
}
