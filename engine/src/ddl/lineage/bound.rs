//! `FOR VALUES`: reading a bound, and testing it against the other partitions and against rows.

use std::sync::Arc;

use catalog::{PartitionBound, PartitionKey, Partitions, RangeEnd, Span, Strategy, Table};
use executor::modify::Bounds;
use expr::Expr;
use parser::ast::{self, ExprKind, PartitionBoundKind};
use planner::bind::{self, Purpose};
use storage::LockMode;
use storage::am::ScanColumn;
use types::{Batch, Error, Oid, Result, Value, Vector, bail, error};

use super::descendants;
use crate::Context;
use crate::ddl::{lookup, rewrite};

/// The bound for a new partition of `parent`, with which no other overlaps.
pub(super) fn define(
    cx: &mut Context,
    parent: &Arc<Table>,
    name: &str,
    written: &ast::PartitionBound,
) -> Result<PartitionBound> {
    let family = cx.catalog().family(parent);
    let Some((key, partitions)) =
        parent.partition_key.as_ref().zip(family.as_ref().and_then(|it| it.members[0].partitions.as_ref()))
    else {
        bail!(INVALID_OBJECT_DEFINITION, "\"{}\" is not partitioned", parent.name);
    };
    let bound = read(cx, parent, key, written)?;
    match rival(partitions, name, &bound) {
        Ok(None) => Ok(bound),
        Ok(Some(other)) => {
            let other = &partitions.tables[other].name;
            let problem = match bound {
                PartitionBound::Default => "conflicts with existing default",
                _ => "would overlap",
            };
            Err(error!(INVALID_OBJECT_DEFINITION, "partition \"{name}\" {problem} partition \"{other}\"")
                .at(written.at))
        }
        Err(error) => Err(error),
    }
}

fn read(cx: &mut Context, parent: &Table, key: &PartitionKey, written: &ast::PartitionBound) -> Result<PartitionBound> {
    Ok(match (&written.kind, key.strategy) {
        (PartitionBoundKind::Default, Strategy::Hash) => {
            bail!(INVALID_TABLE_DEFINITION, "a hash-partitioned table may not have a default partition")
        }
        (PartitionBoundKind::Default, _) => PartitionBound::Default,
        (&PartitionBoundKind::Hash { modulus, remainder }, Strategy::Hash) => {
            if modulus <= 0 {
                bail!(
                    INVALID_TABLE_DEFINITION,
                    "modulus for hash partition must be an integer value greater than zero"
                );
            }
            if remainder >= modulus {
                bail!(INVALID_TABLE_DEFINITION, "remainder for hash partition must be less than modulus");
            }
            PartitionBound::Hash { modulus: modulus as u32, remainder: remainder as u32 }
        }
        (PartitionBoundKind::List(values), Strategy::List) => {
            let mut seen = hashbrown::HashSet::new();
            let mut values =
                values.iter().map(|each| value(cx, parent, &key.parts[0], each)).collect::<Result<Vec<_>>>()?;
            values.retain(|value| seen.insert(value.clone()));
            PartitionBound::List(values)
        }
        (PartitionBoundKind::Range { from, to }, Strategy::Range) => {
            for (word, end) in [("FROM", from), ("TO", to)] {
                if end.len() != key.parts.len() {
                    bail!(INVALID_TABLE_DEFINITION, "{word} must specify exactly one value per partitioning column");
                }
            }
            PartitionBound::Range { from: range_end(cx, parent, key, from)?, to: range_end(cx, parent, key, to)? }
        }
        (_, strategy) => {
            let name = strategy.name();
            return Err(
                error!(INVALID_TABLE_DEFINITION, "invalid bound specification for a {name} partition").at(written.at)
            );
        }
    })
}

fn range_end(cx: &mut Context, parent: &Table, key: &PartitionKey, written: &[ast::Expr]) -> Result<Vec<RangeEnd>> {
    let mut end: Vec<RangeEnd> = Vec::new();
    for (part, written) in key.parts.iter().zip(written) {
        let next = match &written.kind {
            ExprKind::Column(names) if *names == ["minvalue"] => RangeEnd::Min,
            ExprKind::Column(names) if *names == ["maxvalue"] => RangeEnd::Max,
            _ => match value(cx, parent, part, written)? {
                Value::Null => bail!(INVALID_OBJECT_DEFINITION, "cannot specify NULL in range bound"),
                value => RangeEnd::At(value),
            },
        };
        if let Some(last @ (RangeEnd::Min | RangeEnd::Max)) = end.last().filter(|last| **last != next) {
            let word = if *last == RangeEnd::Min { "MINVALUE" } else { "MAXVALUE" };
            return Err(error!(DATATYPE_MISMATCH, "every bound following {word} must also be {word}").at(written.at));
        }
        end.push(next);
    }
    Ok(end)
}

fn value(cx: &mut Context, parent: &Table, part: &Expr, written: &ast::Expr) -> Result<Value> {
    let name = planner::print::stored_expression(part, Some(parent), true, &*cx.environment())?;
    let value = cx.with_host(|host| {
        bind::bind_expression(host, written, None, Purpose::PartitionBound, Some((&name, part.ty)))
    })?;
    rewrite::constant_value(cx, &value, part.ty)
}

/// A partition that has some of the rows that the bound would take.
fn rival(partitions: &Partitions, name: &str, bound: &PartitionBound) -> Result<Option<usize>> {
    let spans = Span::of_bound(&partitions.types, bound);
    let overlapped = spans.iter().find_map(|span| partitions.overlapping(span).first()).map(|(_, number)| *number);
    Ok(match *bound {
        PartitionBound::Default => partitions.default,
        PartitionBound::List(ref values) => {
            overlapped.or(partitions.null.filter(|_| values.iter().any(Value::is_null)))
        }
        PartitionBound::Range { .. } if spans[0].is_empty() => {
            return Err(error!(INVALID_OBJECT_DEFINITION, "empty range bound specified for partition \"{name}\"")
                .detail("The lower bound is greater than or equal to the upper bound."));
        }
        PartitionBound::Range { .. } => overlapped,
        PartitionBound::Hash { modulus, remainder } => hash_rival(partitions, modulus, remainder)?,
    })
}

fn hash_rival(partitions: &Partitions, modulus: u32, remainder: u32) -> Result<Option<usize>> {
    let mut rivals = Vec::new();
    for (number, table) in partitions.tables.iter().enumerate() {
        let Some(PartitionBound::Hash { modulus: theirs, remainder: their_remainder }) = table.bound else { continue };
        let (smaller, larger) = (modulus.min(theirs), modulus.max(theirs));
        if larger % smaller != 0 {
            let relation = if modulus < theirs { "a factor of" } else { "divisible by" };
            return Err(error!(
                INVALID_OBJECT_DEFINITION,
                "every hash partition modulus must be a factor of the next larger modulus"
            )
            .detail(format!(
                "The new modulus {modulus} is not {relation} {theirs}, the modulus of existing partition \"{}\".",
                table.name
            )));
        }
        if remainder % smaller == their_remainder % smaller {
            rivals.push((remainder.max(their_remainder), number));
        }
    }
    Ok(rivals.into_iter().min().map(|(_, number)| number))
}

/// Tests the rows of a partition that the catalog now has, and those that the default partition is left with.
pub(super) fn check_rows(cx: &mut Context, partition: Oid) -> Result<()> {
    let table = lookup::table(cx, partition)?;
    let database = cx.catalog();
    let siblings = table.partition_of().into_iter().flat_map(|parent| database.children(parent));
    let default = siblings
        .filter(|sibling| sibling.oid != partition)
        .find(|it| matches!(it.bound, Some(PartitionBound::Default)));
    check_rows_within(cx, partition, |name| {
        error!(CHECK_VIOLATION, "partition constraint of relation \"{name}\" is violated by some row")
    })?;
    default.map_or(Ok(()), |default| {
        check_rows_within(cx, default.oid, |name| {
            error!(
                CHECK_VIOLATION,
                "updated partition constraint for default partition \"{name}\" would be violated by some row"
            )
        })
    })
}

fn check_rows_within(cx: &mut Context, partition: Oid, violation: fn(&str) -> Error) -> Result<()> {
    cx.lock_relation(partition, LockMode::AccessExclusive)?;
    let below = descendants(cx, partition, LockMode::AccessExclusive)?;
    for table in cx.catalog().table(partition).into_iter().chain(&below) {
        if cx.storage().file_bytes(storage::FileId(table.file))? == 0 || is_proven_within(&cx.catalog(), table) {
            continue;
        }
        let bounds = Bounds::new(&cx.catalog(), table)?;
        let read: Vec<_> = bounds.columns().iter().copied().map(ScanColumn::Stored).collect();
        let statement = cx.statement()?;
        rewrite::for_each_batch(cx, table, &read, None, |_, keys| {
            let unread = Arc::new(Vector::all_null(types::Physical::Bool, keys.len));
            let mut columns = vec![unread; table.columns.len()];
            bounds.columns().iter().zip(keys.columns).for_each(|(&position, column)| columns[position] = column);
            let misfits = bounds.misfits(&statement, &Batch::new(columns, keys.len))?;
            if misfits.is_empty() { Ok(()) } else { Err(violation(&table.name).table(&table.name)) }
        })?;
    }
    Ok(())
}

/// The bound that `child` has in `parent`, over the columns of `table`. None unless it is a list or a range.
fn condition(parent: &Table, child: &Table, table: &Table) -> Option<expr::Expr> {
    let columns = catalog::ColumnMap::between(parent, table);
    let parts: Vec<_> = parent.partition_key.as_ref()?.parts.iter().map(|part| columns.translate(part)).collect();
    child.bound.as_ref()?.condition(&parts)
}

fn is_proven_within(database: &catalog::Database, table: &Table) -> bool {
    let mut child = table;
    database.partition_ancestors(table).all(|parent| {
        let own = condition(parent, std::mem::replace(&mut child, parent), table);
        own.is_some_and(|own| crate::ddl::proof::proves(table, &own))
    })
}

/// What a partition that is detached concurrently keeps as a CHECK, unless it has the like already.
pub(super) fn condition_to_keep(parent: &Table, partition: &Table) -> Option<expr::Expr> {
    condition(parent, partition, partition).filter(|own| !crate::ddl::proof::proves(partition, own))
}
