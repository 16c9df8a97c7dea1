//! Whatever has a row in `pg_class`. These share one namespace in each schema.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use types::Oid;

use crate::{Column, Index, Object, Sequence, Table, TableKind, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Persistence {
    #[default]
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Clone, Debug)]
pub enum Relation {
    Table(Arc<Table>),
    Index(Arc<Index>),
    View(Arc<View>),
    Sequence(Arc<Sequence>),
}

macro_rules! field {
    ($relation:expr, $field:ident) => {
        match $relation {
            Relation::Table(table) => &table.$field,
            Relation::Index(index) => &index.$field,
            Relation::View(view) => &view.$field,
            Relation::Sequence(sequence) => &sequence.$field,
        }
    };
}

impl Relation {
    pub fn oid(&self) -> Oid {
        *field!(self, oid)
    }

    pub fn name(&self) -> &str {
        field!(self, name)
    }

    pub fn schema(&self) -> Oid {
        *field!(self, schema)
    }

    pub fn persistence(&self) -> Persistence {
        *field!(self, persistence)
    }

    pub fn is_temporary(&self) -> bool {
        self.persistence() == Persistence::Temporary
    }

    /// The storage file's id.
    pub fn file(&self) -> Option<u64> {
        match self {
            Self::Table(table) => (table.kind == TableKind::Heap).then_some(table.file),
            Self::Index(index) => Some(index.file),
            Self::View(_) => None,
            Self::Sequence(sequence) => Some(sequence.file),
        }
    }

    /// Of a table or a view.
    pub fn columns(&self) -> &[Column] {
        match self {
            Self::Table(table) => &table.columns,
            Self::View(view) => &view.columns,
            Self::Index(_) | Self::Sequence(_) => &[],
        }
    }

    pub fn triggers(&self) -> &[Arc<crate::Trigger>] {
        match self {
            Self::Table(table) => &table.triggers,
            Self::View(view) => &view.triggers,
            Self::Index(_) | Self::Sequence(_) => &[],
        }
    }

    /// What messages call it.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Table(table) if table.materialization.is_some() => "materialized view",
            Self::Table(table) if table.kind == TableKind::Composite => "composite type",
            Self::Table(_) => "table",
            Self::Index(_) => "index",
            Self::View(_) => "view",
            Self::Sequence(_) => "sequence",
        }
    }
}

impl From<Relation> for Object {
    fn from(relation: Relation) -> Self {
        match relation {
            Relation::Table(table) => Self::Table(table),
            Relation::Index(index) => Self::Index(index),
            Relation::View(view) => Self::View(view),
            Relation::Sequence(sequence) => Self::Sequence(sequence),
        }
    }
}
