//! What belongs to each extension. pg_dump leaves these to `CREATE EXTENSION`.

use catalog::Database;
use functions::registry;
use functions::search::Template;
use types::{Oid, Type};

use crate::system::names::numbered_functions;
use crate::system::search_classes;

pub(super) struct Member {
    /// The system table that lists it.
    pub class: Oid,
    pub oid: Oid,
    pub extension: Oid,
}

pub(super) fn members(database: &Database) -> Vec<Member> {
    let mut members = Vec::new();
    if functions::extension::ALL.iter().all(|known| database.extension_named(known.name).is_none()) {
        return members;
    }
    let mut add = |class: u32, oid: Oid, extension: Option<&str>| {
        let extension = extension.and_then(|name| database.extension_named(name));
        members.extend(extension.map(|extension| Member { class: Oid(class), oid, extension: extension.oid }));
    };
    Type::all().for_each(|ty| add(1247, ty.oid(), ty.extension()));
    for (oid, function) in numbered_functions() {
        let extension = registry().extension_of(function);
        add(1255, oid, extension);
        add(2617, oid, function.symbol.and(extension));
    }
    search_classes::all(database).for_each(|class| add(2616, class.oid, class.extension));
    Template::ALL.into_iter().for_each(|(template, _, oid)| add(3764, oid, template.extension()));
    database.linguistics().for_each(|it| add(it.class().table().0, it.oid, it.extension()));
    members
}
