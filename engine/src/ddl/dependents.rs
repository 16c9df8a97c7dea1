//! Working out what a drop takes with it, and putting that in words.

use catalog::{Address, Database, DependencyKind, Object, SearchPath};
use hashbrown::HashMap;
use storage::LockMode;
use types::{Oid, Result, error};

use crate::Context;
use crate::system::relation_name;
use crate::type_catalog::type_name;

pub(super) struct Doomed {
    pub address: Address,
    /// What it depends on, if it goes only with `CASCADE`.
    pub needs: Option<Address>,
}

/// The targets and all that depends on them, each locked before its dependents are read.
pub(super) fn collect(cx: &mut Context, targets: &[Address]) -> Result<Vec<Doomed>> {
    let mut doomed: Vec<Doomed> = Vec::new();
    let mut places = HashMap::<Address, usize>::new();
    let mut pending: Vec<_> = targets.iter().rev().map(|&address| Doomed { address, needs: None }).collect();
    while let Some(next) = pending.pop() {
        let address = next.address;
        if let Some(&place) = places.get(&address) {
            // A foreign key is said to need its table rather than that table's index.
            let earlier = doomed[place].needs;
            let is_index = matches!(earlier, Some(Address::Object(oid)) if cx.catalog().index(oid).is_some());
            doomed[place].needs = if is_index { next.needs } else { next.needs.and(earlier) };
            continue;
        }
        lock(cx, address.object())?;
        super::foreign_key::lock_parent(cx, address)?;
        let database = cx.catalog();
        if database.object(address.object()).is_none() {
            continue;
        }
        places.insert(address, doomed.len());
        doomed.push(next);
        for dependency in database.dependents(address).into_iter().rev() {
            let needs = (dependency.kind == DependencyKind::Normal).then_some(address);
            pending.push(Doomed { address: dependency.dependent, needs });
        }
    }
    // A part needs no mention of its own if the whole goes.
    let goes = |address| places.contains_key(&address);
    doomed.retain(|each| match each.address {
        Address::Object(_) => true,
        Address::Default { relation, position } if goes(Address::Column { relation, position }) => false,
        part => !goes(Address::Object(part.object())),
    });
    Ok(doomed)
}

pub(super) fn lock(cx: &mut Context, oid: Oid) -> Result<()> {
    match cx.catalog().object(oid) {
        Some(Object::Policy(policy)) => cx.lock_relation(policy.table, LockMode::AccessExclusive),
        Some(Object::Index(index)) => cx.lock_relation(index.table, LockMode::AccessExclusive),
        Some(Object::Rule(rule)) => cx.lock_relation(rule.relation, LockMode::AccessExclusive),
        Some(Object::Trigger(trigger)) => cx.lock_relation(trigger.relation, LockMode::AccessExclusive),
        Some(
            Object::Routine(_)
            | Object::HashClass(_)
            | Object::Operator(_)
            | Object::Cast(_)
            | Object::Schema(_)
            | Object::Linguistic(_)
            | Object::Statistics(_)
            | Object::Extension(_),
        ) => cx.lock_object(oid, LockMode::AccessExclusive),
        _ => cx.lock_relation(oid, LockMode::AccessExclusive),
    }
}

/// Refuses to drop what only exists as a part of something else.
pub(super) fn check_independent(cx: &Context, target: Address) -> Result<()> {
    let database = cx.catalog();
    let definers = [Some(target.object()), database.index(target.object()).map(|index| index.table)];
    let definers = definers.into_iter().flatten().filter_map(|oid| database.object(oid));
    let dependencies: Vec<_> = definers.flat_map(Object::dependencies).collect();
    let Some(owner) =
        dependencies.iter().find(|each| each.dependent == target && each.kind == DependencyKind::Internal)
    else {
        return Ok(());
    };
    let [target, owner] = [target, owner.on].map(|address| describe(&database, &cx.search_path(), address));
    Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop {target} because {owner} requires it")
        .hint(format!("You can drop {owner} instead.")))
}

pub(crate) fn describe(database: &Database, path: &SearchPath, address: Address) -> String {
    let whole = match database.object(address.object()) {
        Some(object) if let Some(callable) = crate::system::describe_callable(database, path, object) => {
            return callable;
        }
        Some(Object::Trigger(trigger)) => {
            return format!(
                "trigger {} on {}",
                trigger.name,
                describe(database, path, Address::Object(trigger.relation))
            );
        }
        Some(Object::HashClass(class)) => return format!("operator class {} for access method hash", class.name),
        Some(Object::Rule(rule)) => {
            return format!("rule {} on {}", rule.name, describe(database, path, Address::Object(rule.relation)));
        }
        Some(Object::Policy(policy)) => {
            return format!("policy {} on {}", policy.name, describe(database, path, Address::Object(policy.table)));
        }
        Some(Object::Grants(grants)) if grants.name.starts_with("large object ") => return grants.name.clone(),
        Some(Object::Grants(grants)) => {
            return format!("function {}", grants.name.split('[').next().unwrap_or_default());
        }
        Some(Object::DefaultGrants(defaults)) => {
            return format!(
                "default privileges on new {} belonging to role {}",
                defaults.name,
                database.roles.name_of(defaults.role)
            );
        }
        Some(Object::Schema(schema)) => return format!("schema {}", schema.name),
        Some(Object::Statistics(hint)) => return format!("statistics object {}", hint.name),
        Some(Object::Type(defined)) => {
            let mut constraints = defined.domain().into_iter().flat_map(|domain| &domain.constraints);
            return match constraints.find(|it| address == Address::Constraint { table: defined.oid, oid: it.oid }) {
                Some(constraint) => format!("constraint {}", constraint.name),
                None => format!("type {}", type_name(database, path, defined.ty())),
            };
        }
        Some(Object::Table(table))
            if table.kind == catalog::TableKind::Composite && address == Address::Object(table.oid) =>
        {
            return format!("type {}", type_name(database, path, types::Type::row_of(table.oid)));
        }
        Some(Object::Linguistic(it)) => {
            return format!("{} {}", it.class().noun(), crate::system::linguistic_name(database, path, it));
        }
        Some(Object::Extension(extension)) => return format!("extension {}", extension.name),
        object => object.and_then(Object::as_relation),
    };
    let Some(relation) = whole else { return format!("object {}", address.object()) };
    let whole = format!("{} {}", relation.noun(), relation_name(database, path, &relation));
    match address {
        Address::Object(_) => whole,
        Address::Column { position, .. } => format!("column {} of {whole}", relation.columns()[position].name),
        Address::Default { position, .. } => {
            format!("default value for column {} of {whole}", relation.columns()[position].name)
        }
        Address::Constraint { table, oid } => {
            let constraints = database.table(table).into_iter().flat_map(|table| &table.constraints);
            let name: String = constraints.filter(|each| each.oid == oid).map(|each| each.name.as_str()).collect();
            format!("constraint {name} on {whole}")
        }
    }
}
