//! `nextval`, `currval`, `lastval` and `setval`.

use std::sync::Arc;

use catalog::Privileges;
use catalog::{Persistence, Relation, Sequence};
use hashbrown::HashMap;
use storage::{CounterState, FileId, LockMode};
use types::{Oid, Result, bail, error};

use super::lookup::not_supported_for;
use crate::Environment;

/// What a connection last got from each sequence.
#[derive(Default)]
pub(crate) struct SequenceMemory {
    current: HashMap<Oid, i64>,
    last_advanced: Option<Oid>,
    /// The catalog version, role and sequence for which `nextval` was last allowed.
    allowed: Option<(u64, Oid, Oid)>,
}

fn open(environment: &Environment, oid: Oid) -> Result<Arc<Sequence>> {
    let database = environment.lock_relation(oid, LockMode::RowExclusive)?;
    let Some(relation) = database.relation(oid) else {
        bail!(UNDEFINED_TABLE, "could not open relation with OID {oid}")
    };
    environment.search_path().check_access(&relation)?;
    match relation {
        Relation::Sequence(sequence) => Ok(sequence),
        other => {
            Err(error!(WRONG_OBJECT_TYPE, "cannot open relation \"{}\"", other.name())
                .detail(not_supported_for(&other)))
        }
    }
}

fn open_for_writing(environment: &Environment, oid: Oid, command: &str) -> Result<Arc<Sequence>> {
    let sequence = open(environment, oid)?;
    if sequence.persistence != Persistence::Temporary {
        environment.require_writable(command)?;
    }
    Ok(sequence)
}

fn successor(sequence: &Sequence, state: CounterState) -> Result<i64> {
    let &Sequence { increment, min, max, cycle, .. } = sequence;
    if !state.called {
        return Ok(state.value);
    }
    match state.value.checked_add(increment).filter(|next| (min..=max).contains(next)) {
        Some(next) => Ok(next),
        None if cycle => Ok(if increment > 0 { min } else { max }),
        None => {
            let (which, bound) = if increment > 0 { ("maximum", max) } else { ("minimum", min) };
            let name = &sequence.name;
            bail!(SEQUENCE_GENERATOR_LIMIT_EXCEEDED, "nextval: reached {which} value of sequence \"{name}\" ({bound})")
        }
    }
}

pub(crate) fn next_value(environment: &Environment, oid: Oid, needs_privilege: bool) -> Result<i64> {
    let sequence = open_for_writing(environment, oid, "nextval()")?;
    let (database, user) = (environment.catalog(), environment.user());
    let asked = Some((database.version(), user, oid)).filter(|_| needs_privilege && user != catalog::oids::SUPERUSER);
    if asked.is_some() && environment.connection.sequences.lock().allowed != asked {
        database.require_on(user, oid, Privileges::USAGE | Privileges::UPDATE)?;
    }
    let counter = environment.cluster.storage.counter(FileId(sequence.file))?;
    let value = counter.advance(&environment.transaction, |state| successor(&sequence, state))?;
    let mut memory = environment.connection.sequences.lock();
    memory.current.insert(oid, value);
    (memory.last_advanced, memory.allowed) = (Some(oid), asked);
    Ok(value)
}

/// `currval`, or `lastval` if no sequence is given.
pub(crate) fn current_value(environment: &Environment, oid: Option<Oid>) -> Result<i64> {
    let last = environment.connection.sequences.lock().last_advanced;
    let Some(oid) = oid.or(last.filter(|oid| environment.catalog().sequence(*oid).is_some())) else {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "lastval is not yet defined in this session");
    };
    let name = &open(environment, oid)?.name;
    environment.catalog().require_on(environment.user(), oid, Privileges::USAGE | Privileges::SELECT)?;
    environment.connection.sequences.lock().current.get(&oid).copied().ok_or_else(|| {
        error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "currval of sequence \"{name}\" is not yet defined in this session")
    })
}

pub(crate) fn set_value(environment: &Environment, oid: Oid, value: i64, called: bool) -> Result<()> {
    let sequence = open_for_writing(environment, oid, "setval()")?;
    environment.catalog().require_on(environment.user(), oid, Privileges::UPDATE)?;
    let Sequence { name, min, max, file, .. } = &*sequence;
    if !(*min..=*max).contains(&value) {
        bail!(
            NUMERIC_VALUE_OUT_OF_RANGE,
            "setval: value {value} is out of bounds for sequence \"{name}\" ({min}..{max})"
        );
    }
    environment
        .cluster
        .storage
        .counter(FileId(*file))?
        .set(&environment.transaction, CounterState { value, called })?;
    if called {
        environment.connection.sequences.lock().current.insert(oid, value);
    }
    Ok(())
}
