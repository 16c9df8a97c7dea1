//! `COMMENT ON`.

use catalog::{Address, Comment, DatabaseInfo, Relation};
use parser::ast::{ObjectKind, ObjectName, QualifiedName};
use planner::bind;
use storage::LockMode;
use types::{Error, Oid, Result, Severity, SqlState, bail, error};

use super::{linguistic, lookup, statistics};
use crate::Context;

/// It keeps out those who would drop the subject or comment on it, and nobody else.
const MODE: LockMode = LockMode::ShareUpdateExclusive;

pub(super) fn comment(cx: &mut Context, on: &ObjectName, text: Option<&str>) -> Result<()> {
    let text = text.filter(|text| !text.is_empty());
    match on {
        ObjectName::Database(name) => on_database(cx, name, text),
        ObjectName::Role(name) => super::access::comment_on_role(cx, name, text),
        _ => {
            let address = find(cx, on)?;
            cx.require_owner(address.object())?;
            set(cx, address, text)
        }
    }
}

pub(super) fn set(cx: &mut Context, on: Address, text: Option<&str>) -> Result<()> {
    let database = cx.catalog();
    let old = database.comment_on(on).map(|comment| comment.oid);
    let Some(text) = text else { return old.map_or(Ok(()), |oid| cx.remove(oid)) };
    let temporary = database.object(on.object()).is_some_and(|subject| !subject.is_durable());
    let oid = old.map_or_else(|| cx.new_oid(), Ok)?;
    cx.put(Comment { oid, on, name: text.into(), temporary })
}

/// Gives `to` the comment that `from` has.
pub(super) fn copy(cx: &mut Context, from: Address, to: Address) -> Result<()> {
    cx.catalog().comment_on(from).map_or(Ok(()), |comment| set(cx, to, Some(&comment.name)))
}

fn on_database(cx: &mut Context, name: &str, text: Option<&str>) -> Result<()> {
    let Some(database) = cx.lock_database(name, MODE)? else {
        // Only a warning, so that a dump restores under another name.
        let missing = Error::new(SqlState::INVALID_CATALOG_NAME, format!("database \"{name}\" does not exist"));
        cx.notice(missing.severity(Severity::Warning));
        return Ok(());
    };
    cx.put(DatabaseInfo { comment: text.map(Into::into), ..DatabaseInfo::clone(&database.info) })
}

fn relation(cx: &mut Context, name: &QualifiedName) -> Result<Relation> {
    cx.lock_named(name, MODE)?.ok_or_else(|| lookup::undefined_relation(cx, name))
}

/// Locked.
fn find(cx: &mut Context, on: &ObjectName) -> Result<Address> {
    let oid = match on {
        ObjectName::Named(ObjectKind::Schema, name) => lookup::lock_schema(cx, Some(&name.name), MODE)?.oid,
        ObjectName::Named(ObjectKind::Extension, name) => {
            let found = cx.catalog().extension_named(&name.name).map(|extension| extension.oid);
            found.ok_or_else(|| error!(UNDEFINED_OBJECT, "extension \"{name}\" does not exist"))?
        }
        ObjectName::Named(ObjectKind::Statistics, name) => statistics::require(cx, name)?.oid,
        ObjectName::Linguistic(class, name) => linguistic::open_for_change(cx, linguistic::class_of(*class), name)?.oid,
        ObjectName::Named(kind, name) => {
            let relation = relation(cx, name)?;
            if lookup::kind_of(&relation) != *kind {
                return Err(lookup::wrong_kind(&relation, *kind));
            }
            return Ok(Address::Object(relation.oid()));
        }
        ObjectName::Column { relation: owner, name } => {
            let relation = relation(cx, owner)?;
            if matches!(relation, Relation::Index(_) | Relation::Sequence(_)) {
                return Err(error!(WRONG_OBJECT_TYPE, "cannot set comment on relation \"{}\"", relation.name())
                    .detail(lookup::not_supported_for(&relation)));
            }
            let position = relation.columns().iter().position(|column| !column.dropped && column.name == *name);
            let position = position.ok_or_else(|| lookup::undefined_column(&owner.to_string(), name))?;
            return Ok(Address::Column { relation: relation.oid(), position });
        }
        ObjectName::Rule { name, relation: owner } => {
            let owner = relation(cx, owner)?;
            return Ok(Address::Object(super::rule::require(cx, &owner, name)?.oid));
        }
        ObjectName::Trigger { name, relation: owner } => {
            return Ok(Address::Object(super::trigger::require(&relation(cx, owner)?, name)?.oid));
        }
        ObjectName::Policy { name, relation: owner } => {
            let owner = relation(cx, owner)?;
            let found = cx.catalog().policies(owner.oid()).into_iter().find(|it| it.name == *name).map(|it| it.oid);
            let missing =
                || error!(UNDEFINED_OBJECT, "policy \"{name}\" for table \"{}\" does not exist", owner.name());
            return found.map(Address::Object).ok_or_else(missing);
        }
        ObjectName::Constraint { table, name } => {
            let table = relation(cx, table)?.oid();
            let database = cx.catalog();
            let Some(constraint) = database.table(table).and_then(|table| table.constraint(name)) else {
                let table = database.object(table).map_or("", |table| table.name());
                bail!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{table}\" does not exist");
            };
            return Ok(Address::Constraint { table, oid: constraint.oid });
        }
        ObjectName::Routine(target) => match super::routine::find(cx, target)? {
            super::routine::Found::Defined(oid) => oid,
            super::routine::Found::BuiltIn(what, _) => {
                return Err(Error::unsupported(format_args!("a comment on the built-in {what}")));
            }
        },
        ObjectName::Type { name, is_domain } => {
            let ty = cx.with_host(|host| bind::resolve_type(host, name))?;
            if *is_domain && ty.domain().is_none() {
                bail!(WRONG_OBJECT_TYPE, "\"{name}\" is not a domain");
            }
            let database = cx.catalog();
            let is_composite =
                |oid: &Oid| database.table(*oid).is_some_and(|table| table.kind == catalog::TableKind::Composite);
            let oid =
                ty.relation().filter(|oid| ty.domain().is_none() && is_composite(oid)).unwrap_or(ty.catalog_oid());
            if oid >= Oid::FIRST_USER && database.object(oid).is_none() {
                return Err(Error::unsupported("a comment on an array type or a table's row type"));
            }
            cx.lock_relation(oid, MODE)?;
            oid
        }
        ObjectName::DomainConstraint { domain, name } => {
            let table = find(cx, &ObjectName::Type { name: domain.clone(), is_domain: true })?.object();
            let database = cx.catalog();
            let mut constraints = database.object(table).into_iter().flat_map(catalog::Object::constraints);
            let found =
                constraints.find(|each| each.name == *name).map(|each| Address::Constraint { table, oid: each.oid });
            return found
                .ok_or_else(|| error!(UNDEFINED_OBJECT, "constraint \"{name}\" for domain {domain} does not exist"));
        }
        ObjectName::Database(_) | ObjectName::Role(_) => return Err(Error::internal("a shared object has no address")),
    };
    cx.lock_object(oid, MODE)?;
    if oid >= Oid::FIRST_USER && cx.catalog().object(oid).is_none() {
        bail!(UNDEFINED_OBJECT, "object {oid} was concurrently dropped");
    }
    Ok(Address::Object(oid))
}
