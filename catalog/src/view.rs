//! Views.

use serde::{Deserialize, Serialize};
use types::{Oid, Type, Value};

use crate::{Column, Options, Persistence};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub persistence: Persistence,
    pub options: Options,
    /// They match the query's by position.
    pub columns: Vec<Column>,
    pub query: ViewQuery,
    /// In the order of their names. The catalog fills this in.
    #[serde(skip)]
    pub triggers: Vec<std::sync::Arc<crate::Trigger>>,
}

impl View {
    /// What stands for it where its triggers change it.
    pub fn as_table(&self) -> crate::Table {
        let Self { oid, schema, owner, persistence, .. } = *self;
        let (name, columns, triggers) = (self.name.clone(), self.columns.clone(), self.triggers.clone());
        crate::Table {
            oid,
            name,
            schema,
            owner,
            persistence,
            columns,
            triggers,
            kind: crate::TableKind::View,
            ..Default::default()
        }
    }
}

impl View {
    pub fn has_option(&self, name: &str) -> bool {
        self.options.boolean(name) == Some(true)
    }
}

/// A query's text, with everything that its meaning took from outside the text. Binding it again with these gives the
/// same query whatever has been renamed or added since, and under any settings. Unlike a stored tree, text can be read
/// by every later release.
///
/// Each `at` is a byte offset into `sql`. A system view has text alone, and finds its relations in `pg_catalog`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewQuery {
    pub sql: String,
    pub relations: Vec<FrozenRelation>,
    pub literals: Vec<FrozenLiteral>,
    /// The primary keys that let it select columns which it does not group by, each with its table.
    pub constraints: Vec<(Oid, Oid)>,
    /// The users' routines, operators and casts that it calls, each with the place of its name.
    pub callables: Vec<(usize, Oid)>,
    /// Those whose functions or operators it calls.
    pub extensions: std::collections::BTreeSet<String>,
    /// What each name of a user-defined type meant, by its place.
    pub types: Vec<(usize, Type)>,
    /// The composites whose attributes it names. They have no place and no names.
    pub row_types: Vec<FrozenRelation>,
}

/// What the name of a relation meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrozenRelation {
    pub at: usize,
    pub oid: Oid,
    /// The names that it and its schema had.
    pub name: String,
    pub schema_name: String,
    pub aliased: bool,
    /// The columns that the relation had, by position. None for one that was dropped already.
    pub columns: Vec<Option<String>>,
    /// The positions of those that the query uses.
    pub used: Vec<usize>,
}

/// A string whose value depended on settings or on the catalog, such as a `timestamptz` or a `regclass`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrozenLiteral {
    pub at: usize,
    pub ty: Type,
    pub value: Value,
}
