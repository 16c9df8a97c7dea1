//! The extensions. All are built in, and a database sees one only after `CREATE EXTENSION`.

mod btree_gin;
mod btree_gist;
mod citext;
mod fuzzystrmatch;
mod hstore;
mod pg_trgm;
mod pgcrypto;
mod unaccent;
mod uuid_ossp;

use crate::Registry;

pub struct Extension {
    pub name: &'static str,
    pub version: &'static str,
    pub comment: &'static str,
    register: fn(&mut Registry),
}

const fn extension(
    name: &'static str,
    version: &'static str,
    comment: &'static str,
    register: fn(&mut Registry),
) -> Extension {
    Extension { name, version, comment, register }
}

pub const ALL: [Extension; 9] = [
    extension("btree_gin", "1.3", "support for indexing common datatypes in GIN", btree_gin::register),
    extension("btree_gist", "1.8", "support for indexing common datatypes in GiST", btree_gist::register),
    extension("citext", "1.8", "data type for case-insensitive character strings", citext::register),
    extension("fuzzystrmatch", "1.2", "determine similarities and distance between strings", fuzzystrmatch::register),
    extension("hstore", "1.8", "data type for storing sets of (key, value) pairs", hstore::register),
    extension("pg_trgm", "1.6", "text similarity measurement and index searching based on trigrams", pg_trgm::register),
    extension("pgcrypto", "1.4", "cryptographic functions", pgcrypto::register),
    extension("unaccent", "1.1", "text search dictionary that removes accents", unaccent::register),
    extension("uuid-ossp", "1.1", "generate universally unique identifiers (UUIDs)", uuid_ossp::register),
];

pub(crate) fn register(registry: &mut Registry) {
    ALL.iter().for_each(|extension| registry.within_extension(extension.name, extension.register));
}
