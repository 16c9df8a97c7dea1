//! What collations, text search configurations and dictionaries have in common: names, owners and dropping.

mod collation;
mod search;

use std::sync::Arc;

use catalog::{Address, Linguistic, LinguisticClass, LinguisticKind, oids};
use parser::ast::{self, LinguisticAction, LinguisticChange, LinguisticOption, QualifiedName};
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{drop, lookup, skip_or_fail};
use crate::Context;

pub(super) fn class_of(written: ast::LinguisticClass) -> LinguisticClass {
    match written {
        ast::LinguisticClass::Collation => LinguisticClass::Collation,
        ast::LinguisticClass::Configuration => LinguisticClass::Configuration,
        ast::LinguisticClass::Dictionary => LinguisticClass::Dictionary,
    }
}

pub(super) fn execute(cx: &mut Context, statement: &ast::LinguisticStatement) -> Result<()> {
    let class = class_of(statement.class);
    match &statement.action {
        LinguisticAction::Create { name, if_not_exists, options } => {
            let kind = match class {
                LinguisticClass::Collation => LinguisticKind::Collation(Some(collation::define(cx, options)?)),
                LinguisticClass::Configuration => LinguisticKind::Search(search::configuration(cx, options)?),
                LinguisticClass::Dictionary => LinguisticKind::Search(search::dictionary(cx, options)?),
            };
            let schema = schema(cx, name.schema.as_deref())?;
            if let Err(error) = claim_name(cx, class, schema, &name.name)? {
                return skip_or_fail(cx, *if_not_exists, error);
            }
            let (oid, owner) = (cx.new_oid()?, cx.user());
            cx.put(Linguistic { oid, name: name.name.clone(), schema, owner, kind })
        }
        LinguisticAction::Alter { name, change } => alter(cx, class, name, change),
        LinguisticAction::Drop { names, if_exists, cascade } => {
            let mut targets = Vec::new();
            for name in names {
                match find(cx, class, name) {
                    Ok(_) => targets.push(Address::Object(open_for_change(cx, class, name)?.oid)),
                    Err(error) => skip_or_fail(cx, *if_exists, error)?,
                }
            }
            drop::drop_all(cx, &targets, *cascade)
        }
    }
}

fn find(cx: &Context, class: LinguisticClass, name: &QualifiedName) -> Result<Arc<Linguistic>> {
    cx.search_path().find_linguistic(&cx.catalog(), class, name.schema.as_deref(), &name.name)
}

fn open(cx: &mut Context, class: LinguisticClass, name: &QualifiedName, mode: LockMode) -> Result<Arc<Linguistic>> {
    cx.lock_object(find(cx, class, name)?.oid, mode)?;
    find(cx, class, name)
}

pub(super) fn open_for_change(
    cx: &mut Context,
    class: LinguisticClass,
    name: &QualifiedName,
) -> Result<Arc<Linguistic>> {
    let found = open(cx, class, name, LockMode::AccessExclusive)?;
    if found.oid < Oid::FIRST_USER {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied: {} \"{name}\" is built in", class.noun());
    }
    Ok(found)
}

fn schema(cx: &mut Context, name: Option<&str>) -> Result<Oid> {
    let schema = lookup::lock_schema(cx, name, LockMode::AccessShare)?;
    if schema.temporary || schema.oid == oids::INFORMATION_SCHEMA {
        return Err(types::Error::unsupported(format_args!("such an object in schema \"{}\"", schema.name)));
    }
    Ok(schema.oid)
}

/// The inner error says that the name is in use.
fn claim_name(cx: &mut Context, class: LinguisticClass, schema: Oid, name: &str) -> Result<Result<()>> {
    cx.lock_name(class.table(), name)?;
    let taken = cx.catalog().linguistic_named(class, schema, name);
    Ok(taken.map_or(Ok(()), |_| Err(error!(DUPLICATE_OBJECT, "{} \"{name}\" already exists", class.noun()))))
}

fn alter(cx: &mut Context, class: LinguisticClass, name: &QualifiedName, change: &LinguisticChange) -> Result<()> {
    if *change == LinguisticChange::RefreshVersion {
        return find(cx, class, name).map(|_| cx.notice(types::Error::notice("version has not changed")));
    }
    let old = open_for_change(cx, class, name)?;
    let mut new = Linguistic::clone(&old);
    match (change, &mut new.kind) {
        (LinguisticChange::Rename(name), _) => new.name.clone_from(name),
        (LinguisticChange::Owner(role), _) => new.owner = lookup::role(cx, role)?,
        (LinguisticChange::Schema(name), _) => new.schema = schema(cx, Some(name))?,
        (_, LinguisticKind::Search(definition)) => search::change(cx, definition, change)?,
        (_, LinguisticKind::Collation(_)) => unreachable!("the grammar has no other change of a collation"),
    }
    if matches!(change, LinguisticChange::Rename(_)) || new.schema != old.schema {
        claim_name(cx, class, new.schema, &new.name)?.map_err(|mut error| {
            error.message +=
                &format!(" in schema \"{}\"", cx.catalog().schema(new.schema).map_or("", |schema| &schema.name));
            error
        })?;
    }
    cx.put(new)
}

fn value(option: &LinguisticOption) -> Result<&QualifiedName> {
    option.value.as_ref().ok_or_else(|| error!(SYNTAX_ERROR, "{} requires a parameter", option.name))
}
