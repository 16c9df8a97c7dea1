//! Enums, domains and ranges. A composite is a table without rows.

use expr::Expr;
use serde::{Deserialize, Serialize};
use types::enumeration::Labels;
use types::record::RowType;
use types::{Oid, Type};

use crate::{Column, Constraint, ConstraintKind, Object, Relation, Table, View};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserType {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    /// It is in a temporary schema.
    pub temporary: bool,
    pub kind: TypeKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TypeKind {
    Enum(Labels),
    Domain(Domain),
    Range(RangeDefinition),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Domain {
    /// It may be another domain.
    pub base: Type,
    /// Of the base type.
    pub default: Option<Expr>,
    /// CHECK and NOT NULL, in which `VALUE` is column 0.
    pub constraints: Vec<Constraint>,
    /// [`Oid::INVALID`] unless one was named.
    pub collation: Oid,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RangeDefinition {
    pub subtype: Type,
    /// The multirange is always in the range's schema.
    pub multirange_name: String,
    /// [`Oid::INVALID`] unless one was named.
    pub collation: Oid,
}

impl UserType {
    pub fn ty(&self) -> Type {
        match &self.kind {
            TypeKind::Enum(_) => Type::new_enum(self.oid),
            TypeKind::Domain(domain) => Type::new_domain(self.oid, domain.base),
            TypeKind::Range(range) => Type::new_range(self.oid, range.subtype),
        }
    }

    pub fn domain(&self) -> Option<&Domain> {
        if let TypeKind::Domain(domain) = &self.kind { Some(domain) } else { None }
    }

    pub fn labels(&self) -> Option<&Labels> {
        if let TypeKind::Enum(labels) = &self.kind { Some(labels) } else { None }
    }
}

impl Domain {
    pub fn not_null(&self) -> Option<&Constraint> {
        self.constraints.iter().find(|constraint| matches!(constraint.kind, ConstraintKind::NotNull { .. }))
    }

    /// A table whose one column is `VALUE`, for binding and printing the constraints.
    pub fn value_table(&self) -> Table {
        Table { columns: vec![Column::new("value", self.base)], ..Table::default() }
    }
}

impl Relation {
    /// Indexes and sequences have none.
    pub fn row_type(&self) -> Option<Type> {
        matches!(self, Self::Table(_) | Self::View(_)).then(|| Type::row_of(self.oid()))
    }
}

/// A row of `pg_type` that is not built in and is not an array's.
#[derive(Clone, Copy)]
pub struct NamedType<'a> {
    pub ty: Type,
    pub name: &'a str,
    pub schema: Oid,
    pub owner: Oid,
}

impl Object {
    /// The types that it defines, but for their arrays.
    pub fn types(&self) -> impl Iterator<Item = NamedType<'_>> {
        let named = |ty, name, schema, owner| NamedType { ty, name, schema, owner };
        let first = match self {
            Self::Table(it) => Some(named(Type::row_of(it.oid), &it.name, it.schema, it.owner)),
            Self::View(it) => Some(named(Type::row_of(it.oid), &it.name, it.schema, it.owner)),
            Self::Type(it) => Some(named(it.ty(), &it.name, it.schema, it.owner)),
            _ => None,
        };
        let multirange = match self {
            Self::Type(it) if let TypeKind::Range(range) = &it.kind => {
                it.ty().multirange().map(|ty| named(ty, &range.multirange_name, it.schema, it.owner))
            }
            _ => None,
        };
        first.into_iter().chain(multirange)
    }
}

macro_rules! row_types {
    ($($relation:ty),*) => {$(
        impl RowType for $relation {
            fn width(&self) -> usize {
                self.columns.len()
            }

            fn attribute(&self, position: usize) -> Option<(&str, Type)> {
                self.columns.get(position).filter(|column| !column.dropped).map(|column| (&*column.name, column.ty))
            }
        }
    )*};
}

row_types!(Table, View);
