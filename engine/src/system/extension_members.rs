//! What belongs to each extension. pg_dump leaves these to `CREATE EXTENSION`.

use catalog::Database;
use functions::registry;
use functions::search::Template;
use types::{Oid, Type};

use super::names::{name_of, numbered_functions};
use super::search_classes;
use crate::Environment;

/// The system tables that list them.
const TYPES: Oid = Oid(1247);
const FUNCTIONS: Oid = Oid(1255);
const OPERATORS: Oid = Oid(2617);
const CLASSES: Oid = Oid(2616);
const TEMPLATES: Oid = Oid(3764);

pub(super) struct Member {
    pub class: Oid,
    pub oid: Oid,
    pub extension: Oid,
}

pub(super) fn members(database: &Database) -> Vec<Member> {
    let mut members = Vec::new();
    if functions::extension::ALL.iter().all(|known| database.extension_named(known.name).is_none()) {
        return members;
    }
    let mut add = |class: Oid, oid: Oid, extension: Option<&str>| {
        let extension = extension.and_then(|name| database.extension_named(name));
        members.extend(extension.map(|extension| Member { class, oid, extension: extension.oid }));
    };
    Type::all().for_each(|ty| add(TYPES, ty.oid(), ty.extension()));
    for (oid, function) in numbered_functions() {
        let extension = registry().extension_of(function);
        add(FUNCTIONS, oid, extension);
        add(OPERATORS, oid, function.symbol.and(extension));
    }
    search_classes::all(database).for_each(|class| add(CLASSES, class.oid, class.extension));
    Template::ALL.into_iter().for_each(|(template, _, oid)| add(TEMPLATES, oid, template.extension()));
    database.linguistics().for_each(|it| add(it.class().table(), it.oid, it.extension()));
    members
}

/// As `pg_describe_object` does, for what is built in or comes with an extension.
pub(super) fn describe(environment: &Environment, class: Oid, oid: Oid) -> Option<String> {
    let database = environment.catalog();
    let named = |noun: &str, ty: Type| name_of(environment, ty, oid).map(|name| format!("{noun} {name}"));
    match class {
        TYPES => named("type", Type::REGTYPE),
        FUNCTIONS => named("function", Type::REGPROCEDURE),
        OPERATORS => named("operator", Type::REGOPERATOR),
        CLASSES => search_classes::all(database)
            .find(|found| found.oid == oid)
            .map(|found| format!("operator class {} for access method {}", found.name, found.method.name())),
        TEMPLATES => Template::ALL.iter().find(|it| it.2 == oid).map(|it| format!("text search template {}", it.1)),
        _ => {
            let found = database.linguistic(oid).filter(|found| found.class().table() == class)?;
            Some(format!("{} {}", found.class().noun(), found.name))
        }
    }
}
