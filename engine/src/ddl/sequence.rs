//! `CREATE SEQUENCE` and `ALTER SEQUENCE`, and the sequences of serial and identity columns.

use catalog::{Relation, Sequence, SequenceOwner, Table};
use parser::ast::{self, QualifiedName, SequenceOption};
use planner::bind;
use storage::{CounterState, FileId, LockMode};
use types::{Error, Oid, Result, Type, bail, error};

use super::lookup::{self, Place};
use super::naming;
use crate::Context;

pub(super) fn create(cx: &mut Context, create: &ast::CreateSequence) -> Result<()> {
    let place = lookup::place_for(cx, &create.name, create.persistence)?;
    if lookup::claim_name(cx, place.schema, &create.name.name, create.if_not_exists)? {
        refuse_name_option(&create.options)?;
        add(cx, place, create.name.name.clone(), Type::INT8, None, &create.options)?;
    }
    Ok(())
}

fn refuse_name_option(options: &[SequenceOption]) -> Result<()> {
    if options.iter().any(|option| matches!(option, SequenceOption::Name(_))) {
        bail!(SYNTAX_ERROR, "invalid sequence option SEQUENCE NAME");
    }
    Ok(())
}

pub(super) fn create_owned(
    cx: &mut Context,
    table: &Table,
    column: usize,
    identity: bool,
    options: &[SequenceOption],
) -> Result<Oid> {
    let mut name = None;
    for option in options {
        match option {
            SequenceOption::As(_) | SequenceOption::OwnedBy(_) => {
                bail!(SYNTAX_ERROR, "conflicting or redundant options")
            }
            SequenceOption::Name(given) => {
                if given.schema.is_some() {
                    let schema = lookup::lock_schema(cx, given.schema.as_deref(), LockMode::AccessShare)?;
                    require_same_schema(schema.oid, table.schema)?;
                }
                lookup::claim_name(cx, table.schema, &given.name, false)?;
                name = Some(given.name.clone());
            }
            _ => {}
        }
    }
    let columns = [&table.columns[column].name];
    let name = match name {
        Some(name) => name,
        None => naming::choose_relation_name(cx, table.schema, naming::candidates(&table.name, &columns, "seq"))?,
    };
    let place = Place { schema: table.schema, persistence: table.persistence };
    add(cx, place, name, table.columns[column].ty, Some(SequenceOwner { table: table.oid, column, identity }), options)
}

fn require_same_schema(sequence: Oid, table: Oid) -> Result<()> {
    if sequence != table {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "sequence must be in same schema as table it is linked to");
    }
    Ok(())
}

fn add(
    cx: &mut Context,
    Place { schema, persistence }: Place,
    name: String,
    ty: Type,
    owned_by: Option<SequenceOwner>,
    options: &[SequenceOption],
) -> Result<Oid> {
    let owner = owned_by.and_then(|column| Some(cx.catalog().table(column.table)?.owner)).unwrap_or(cx.user());
    let (oid, file) = (cx.new_oid()?, lookup::new_file(cx, persistence)?);
    let (start, increment, min, max, cache, cycle) = (1, 1, 1, 1, 1, false);
    let mut sequence = Sequence {
        oid,
        name,
        schema,
        owner,
        persistence,
        file,
        ty,
        start,
        increment,
        min,
        max,
        cache,
        cycle,
        owned_by,
    };
    let state = configure(cx, &mut sequence, options, None)?;
    cx.storage().counter(FileId(file))?.set(cx.transaction(), state)?;
    cx.put(sequence)?;
    Ok(oid)
}

pub(super) fn alter(cx: &mut Context, name: &QualifiedName, if_exists: bool, options: &[SequenceOption]) -> Result<()> {
    refuse_name_option(options)?;
    match lookup::open_if_exists(cx, name, if_exists, LockMode::ShareRowExclusive)? {
        Some(Relation::Sequence(sequence)) => change(cx, sequence.oid, options),
        Some(other) => Err(error!(WRONG_OBJECT_TYPE, "cannot open relation \"{}\"", other.name())
            .detail(lookup::not_supported_for(&other))),
        None => Ok(()),
    }
}

pub(super) fn change(cx: &mut Context, oid: Oid, options: &[SequenceOption]) -> Result<()> {
    cx.lock_relation(oid, LockMode::ShareRowExclusive)?;
    let Some(mut sequence) = cx.catalog().sequence(oid).map(|sequence| Sequence::clone(sequence)) else {
        return Ok(());
    };
    let before = cx.storage().counter(FileId(sequence.file))?.get();
    let state = configure(cx, &mut sequence, options, Some(before))?;
    // A counter is never rolled back, so a change that may be needs a counter of its own.
    if options.iter().any(|option| !matches!(option, SequenceOption::OwnedBy(_))) {
        sequence.file = lookup::replace_file(cx, sequence.file, sequence.persistence)?;
        cx.storage().counter(FileId(sequence.file))?.set(cx.transaction(), state)?;
    }
    cx.put(sequence)
}

pub(super) fn set_persistence(cx: &mut Context, oid: Oid, persistence: catalog::Persistence) -> Result<()> {
    cx.lock_relation(oid, LockMode::AccessExclusive)?;
    let Some(old) = cx.catalog().sequence(oid).filter(|old| old.persistence != persistence).cloned() else {
        return Ok(());
    };
    let state = cx.storage().counter(FileId(old.file))?.get();
    let file = lookup::replace_file(cx, old.file, persistence)?;
    cx.storage().counter(FileId(file))?.set(cx.transaction(), state)?;
    cx.put(Sequence { file, persistence, ..Sequence::clone(&old) })
}

/// The options that make another sequence like this one.
pub(super) fn options_of(sequence: &Sequence) -> Vec<SequenceOption> {
    use SequenceOption::*;
    let &Sequence { start, increment, min, max, cache, cycle, .. } = sequence;
    vec![Start(start), Increment(increment), MinValue(Some(min)), MaxValue(Some(max)), Cache(cache), Cycle(cycle)]
}

fn range_of(ty: Type) -> Result<(i64, i64)> {
    match ty {
        Type::INT2 => Ok((i16::MIN.into(), i16::MAX.into())),
        Type::INT4 => Ok((i32::MIN.into(), i32::MAX.into())),
        Type::INT8 => Ok((i64::MIN, i64::MAX)),
        _ => bail!(INVALID_PARAMETER_VALUE, "sequence type must be smallint, integer, or bigint"),
    }
}

/// Applies the options, and gives the counter's next state. `state` is `None` for a new sequence.
fn configure(
    cx: &mut Context,
    sequence: &mut Sequence,
    options: &[SequenceOption],
    state: Option<CounterState>,
) -> Result<CounterState> {
    let (old_lowest, old_highest) = range_of(sequence.ty)?;
    let kept = |value| state.map(|_| value);
    let (mut min, mut max, mut start, mut restart) =
        (kept(sequence.min), kept(sequence.max), kept(sequence.start), None);
    if let Some(SequenceOption::As(name)) = options.iter().find(|option| matches!(option, SequenceOption::As(_))) {
        sequence.ty = cx.with_host(|host| bind::resolve_type(host, name))?;
        // Bounds that were the old type's become the new type's.
        let (lowest, highest) = range_of(sequence.ty)?;
        min = min.map(|min| if min == old_lowest { lowest } else { min });
        max = max.map(|max| if max == old_highest { highest } else { max });
    }
    for option in options {
        match option {
            SequenceOption::Increment(value) => sequence.increment = *value,
            SequenceOption::MinValue(value) => min = *value,
            SequenceOption::MaxValue(value) => max = *value,
            SequenceOption::Start(value) => start = Some(*value),
            SequenceOption::Restart(value) => restart = Some(*value),
            SequenceOption::Cache(value) => sequence.cache = *value,
            SequenceOption::Cycle(value) => sequence.cycle = *value,
            SequenceOption::OwnedBy(column) => set_owner(cx, sequence, column.as_ref())?,
            SequenceOption::As(_) | SequenceOption::Name(_) => {}
        }
    }
    let (lowest, highest) = range_of(sequence.ty)?;
    let ascends = sequence.increment > 0;
    sequence.min = min.unwrap_or(if ascends { 1 } else { lowest });
    sequence.max = max.unwrap_or(if ascends { highest } else { -1 });
    sequence.start = start.unwrap_or(if ascends { sequence.min } else { sequence.max });
    let restarted = CounterState { value: restart.flatten().unwrap_or(sequence.start), called: false };
    let state = state.filter(|_| restart.is_none()).unwrap_or(restarted);
    match problem(sequence, lowest..=highest, state.value) {
        Some(problem) => Err(error!(INVALID_PARAMETER_VALUE, "{problem}")),
        None => Ok(state),
    }
}

fn problem(sequence: &Sequence, range: std::ops::RangeInclusive<i64>, current: i64) -> Option<String> {
    let &Sequence { ty, start, increment, min, max, cache, .. } = sequence;
    if increment == 0 {
        return Some("INCREMENT must not be zero".into());
    }
    if let Some((name, value)) = [("MAXVALUE", max), ("MINVALUE", min)].iter().find(|(_, value)| !range.contains(value))
    {
        return Some(format!("{name} ({value}) is out of range for sequence data type {ty}"));
    }
    if min >= max {
        return Some(format!("MINVALUE ({min}) must be less than MAXVALUE ({max})"));
    }
    for (name, value) in [("START", start), ("RESTART", current)] {
        if value < min {
            return Some(format!("{name} value ({value}) cannot be less than MINVALUE ({min})"));
        }
        if value > max {
            return Some(format!("{name} value ({value}) cannot be greater than MAXVALUE ({max})"));
        }
    }
    (cache <= 0).then(|| format!("CACHE ({cache}) must be greater than zero"))
}

fn set_owner(cx: &mut Context, sequence: &mut Sequence, column: Option<&(QualifiedName, String)>) -> Result<()> {
    if sequence.owned_by.is_some_and(|owner| owner.identity) {
        return Err(linked_error(cx, sequence, "cannot change ownership of identity sequence"));
    }
    sequence.owned_by = None;
    let Some((table, column)) = column else { return Ok(()) };
    let table =
        match cx.lock_named(table, LockMode::AccessShare)?.ok_or_else(|| lookup::undefined_relation(cx, table))? {
            Relation::Table(table) if table.materialization.is_none() => table,
            other => {
                return Err(error!(WRONG_OBJECT_TYPE, "sequence cannot be owned by relation \"{}\"", other.name())
                    .detail(lookup::not_supported_for(&other)));
            }
        };
    require_same_schema(sequence.schema, table.schema)?;
    let column = lookup::column_position(&table, column)?;
    if table.owner != sequence.owner {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "sequence must have same owner as table it is linked to");
    }
    sequence.owned_by = Some(SequenceOwner { table: table.oid, column, identity: false });
    Ok(())
}

/// The error for what an owned sequence may not do apart from its table.
pub(super) fn linked_error(cx: &Context, sequence: &Sequence, message: &str) -> Error {
    let table = sequence.owned_by.and_then(|owner| cx.catalog().table(owner.table).cloned());
    let table = table.as_ref().map_or("", |table| &table.name);
    error!(FEATURE_NOT_SUPPORTED, "{message}")
        .detail(format!("Sequence \"{}\" is linked to table \"{table}\".", sequence.name))
}
