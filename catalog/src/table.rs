//! Tables and their indexes.

use std::sync::Arc;

use expr::Expr;
use serde::{Deserialize, Serialize};
use types::{Oid, SortOrder, Type};

/// In its expressions, a `ColumnId` is a position in `columns`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub oid: Oid,
    pub name: String,
    /// Dropped columns keep their places.
    pub columns: Vec<Column>,
    pub indexes: Vec<Arc<Index>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub ty: Type,
    pub not_null: bool,
    pub dropped: bool,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Index {
    pub oid: Oid,
    pub name: String,
    pub keys: Vec<IndexKey>,
    pub unique: bool,
    pub predicate: Option<Expr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexKey {
    /// Usually a plain column.
    pub expr: Expr,
    pub order: SortOrder,
}
