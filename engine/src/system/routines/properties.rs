//! Functions that tell what a relation or an index can do, and that take apart what the catalog holds.

use std::sync::Arc;

use catalog::{Database, Relation, SearchPath, TableKind};
use functions::signature::*;
use functions::{Call, Registry};
use planner::bind::{self, Command, Host, RelationLock};
use types::array::Array;
use types::{Batch, Error, Oid, Result, Type, Value, error};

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
    let order = index.keys.get(place).map(|key| key.order);
    Ok(match property.to_ascii_lowercase().as_str() {
        "asc" => order.map(|order| !order.descending),
        "desc" => order.map(|order| order.descending),
        "nulls_first" => order.map(|order| order.nulls_first),
        "nulls_last" => order.map(|order| !order.nulls_first),
        "search_array" | "search_nulls" => order.map(|_| true),
        "orderable" => Some(order.is_some()),
        "distance_orderable" => Some(false),
        "returnable" => Some(true),
        _ => None,
    })
}

fn index_property(call: &Call, oid: Oid, property: &str) -> Result<Option<bool>> {
    let is_known =
        matches!(&*property.to_ascii_lowercase(), "clusterable" | "index_scan" | "bitmap_scan" | "backward_scan");
    Ok(environment(call)?.catalog().index(oid).filter(|_| is_known).map(|_| true))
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
