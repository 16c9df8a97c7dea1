//! Finding objects by name.

use std::sync::Arc;

use types::{Oid, Result, bail, error};

use crate::{Database, Privileges, Relation, Schema, oids};

const TEMPORARY_ALIAS: &str = "pg_temp";

/// A connection's `search_path`. It holds names, so it stays right as schemas come and go.
///
/// It says who is searching too, so it is all that binding takes from a connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SearchPath {
    pub names: Vec<String>,
    /// The connection's temporary schema, once it has one.
    pub temporary: Option<Oid>,
    /// The role whose privileges apply.
    pub user: Oid,
    pub standing: Standing,
    /// Without it, a query that policies would filter fails.
    pub row_security: bool,
    /// A query on a user's view fails. pg_dump asks for it, lest a table's owner put a view in its place.
    pub refuses_views: bool,
}

/// How the user came to be the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    /// By logging in, or by `SET`.
    Own,
    /// It owns the SECURITY DEFINER routine that is running.
    Definer,
    /// It owns the table that is being maintained.
    Restricted,
}

impl SearchPath {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            names: names.into_iter().map(Into::into).collect(),
            temporary: None,
            user: oids::SUPERUSER,
            standing: Standing::Own,
            row_security: true,
            refuses_views: false,
        }
    }

    /// Knows `pg_temp`.
    fn any_schema<'d>(&self, database: &'d Database, name: &str) -> Option<&'d Arc<Schema>> {
        if name == TEMPORARY_ALIAS { database.schema(self.temporary?) } else { database.schema_named(name) }
    }

    /// Whether or not the user may look into it.
    pub fn existing_schema<'d>(&self, database: &'d Database, name: &str) -> Result<&'d Arc<Schema>> {
        self.any_schema(database, name).ok_or_else(|| error!(INVALID_SCHEMA_NAME, "schema \"{name}\" does not exist"))
    }

    /// Only one that the user may look into.
    pub fn schema<'d>(&self, database: &'d Database, name: &str) -> Option<&'d Arc<Schema>> {
        self.any_schema(database, name)
            .filter(|schema| database.require_on(self.user, schema.oid, Privileges::USAGE).is_ok())
    }

    pub fn require_schema<'d>(&self, database: &'d Database, name: &str) -> Result<&'d Arc<Schema>> {
        self.check_usage(database, Some(name))?;
        self.existing_schema(database, name)
    }

    /// Refuses a schema that exists, but that the user may not look into.
    pub fn check_usage(&self, database: &Database, name: Option<&str>) -> Result<()> {
        let schema = name.and_then(|name| self.any_schema(database, name));
        schema.map_or(Ok(()), |schema| database.require_on(self.user, schema.oid, Privileges::USAGE))
    }

    /// The schemas that are named and exist.
    pub fn explicit<'d>(&self, database: &'d Database) -> impl Iterator<Item = &'d Arc<Schema>> {
        self.names.iter().filter_map(|name| match name.as_str() {
            "$user" => self.schema(database, &database.roles.get(self.user)?.name),
            name => self.schema(database, name),
        })
    }

    /// All that are searched. The temporary schema and `pg_catalog` come first unless they are named.
    pub fn effective(&self, database: &Database) -> impl Iterator<Item = Oid> {
        let unnamed = |wanted: &str| !self.names.iter().any(|name| name == wanted);
        let temporary = self.temporary.filter(|oid| unnamed(TEMPORARY_ALIAS) && database.schema(*oid).is_some());
        let system = unnamed("pg_catalog").then_some(oids::PG_CATALOG);
        temporary.into_iter().chain(system).chain(self.explicit(database).map(|schema| schema.oid))
    }

    /// Where an object with an unqualified name is created.
    pub fn creation_schema<'d>(&self, database: &'d Database) -> Result<&'d Arc<Schema>> {
        let none = || error!(INVALID_SCHEMA_NAME, "no schema has been selected to create in");
        self.explicit(database).next().ok_or_else(none)
    }

    pub fn find_relation(&self, database: &Database, schema: Option<&str>, name: &str) -> Option<Relation> {
        match schema {
            Some(schema) => database.relation_named(self.schema(database, schema)?.oid, name),
            None => self.effective(database).find_map(|schema| database.relation_named(schema, name)),
        }
    }

    /// Refuses another connection's temporary relation.
    pub fn check_access(&self, relation: &Relation) -> Result<()> {
        if relation.is_temporary() && self.temporary != Some(relation.schema()) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions");
        }
        Ok(())
    }

    /// Whether its name alone finds it.
    pub fn is_visible(&self, database: &Database, relation: &Relation) -> bool {
        self.find_relation(database, None, relation.name()).is_some_and(|found| found.oid() == relation.oid())
    }
}
