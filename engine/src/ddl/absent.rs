//! `DROP` of the kinds of object that cannot be created.

use parser::ast::{DropAbsent, QualifiedName};
use types::{Error, Result, SqlState, bail, error};

use super::{lookup, skip_or_fail};
use crate::{Context, system};

pub(super) fn drop(cx: &mut Context, statement: &DropAbsent) -> Result<()> {
    for name in &statement.names {
        // Of operator classes, users can create those for hashing.
        let is_hash_class = statement.kind.table == "pg_opclass" && statement.method.as_deref() == Some("hash");
        if let Some(class) = is_hash_class.then(|| super::hash_class::find(cx, name)).flatten() {
            super::hash_class::require_superuser(cx, "drop")?;
            super::drop::drop_all(cx, &[catalog::Address::Object(class.oid)], statement.cascade)?;
            continue;
        }
        let missing = explain_absence(cx, statement, name)?;
        skip_or_fail(cx, statement.if_exists, missing)?;
    }
    Ok(())
}

fn explain_absence(cx: &mut Context, statement: &DropAbsent, name: &QualifiedName) -> Result<Error> {
    let (environment, noun) = (cx.environment(), statement.kind.noun);
    let mut place = String::new();
    if let Some(method) = &statement.method {
        if !system::lists(&environment, "pg_am", "amname", method)? {
            bail!(UNDEFINED_OBJECT, "access method \"{method}\" does not exist");
        }
        place = format!(" for access method \"{method}\"");
    }
    let lacks_schema =
        Some(lookup::undefined_relation(cx, name)).filter(|error| error.state == SqlState::INVALID_SCHEMA_NAME);
    if lacks_schema.is_none() && system::lists(&environment, statement.kind.table, statement.kind.column, &name.name)? {
        return Err(Error::unsupported(format_args!("{} of \"{name}\"", statement.kind.tag)));
    }
    Ok(lacks_schema.unwrap_or_else(|| error!(UNDEFINED_OBJECT, "{noun} \"{name}\" does not exist{place}")))
}
