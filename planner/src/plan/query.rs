//! A whole statement's plan, with what its parts share.

use std::mem::discriminant;

use expr::{ColumnId, Expr, SubqueryId};
use types::{Oid, Type};

use super::{Access, Node, Plan};

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Why its user may not run it.
    pub denied: Option<types::Error>,
    /// Its `output` matches `results` by position.
    pub root: Plan,
    /// None for a change without RETURNING.
    pub results: Option<Vec<ResultColumn>>,
    /// By [`ColumnId`].
    pub columns: Vec<ColumnInfo>,
    /// By [`SubqueryId`]. Some may no longer be used.
    pub subqueries: Vec<Subquery>,
    pub parameters: Vec<Type>,
    /// For EXPLAIN: constants that were widened to meet an operand, each with the constant as it was written.
    pub widened: Vec<(Expr, Expr)>,
}

#[derive(Clone, Debug)]
pub struct ColumnInfo {
    pub ty: Type,
    /// For printing. A computed column may have none.
    pub name: Option<String>,
    pub qualifier: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultColumn {
    pub name: String,
    pub ty: Type,
    /// The table and attribute number, if the column comes straight from one.
    pub origin: Option<(Oid, i16)>,
}

#[derive(Clone, Debug)]
pub struct Subquery {
    pub kind: SubqueryKind,
    /// The columns that stand, inside it, for the operands of the expression that calls it.
    pub parameters: Vec<ColumnId>,
    pub plan: Plan,
}

#[derive(Clone, Debug)]
pub enum SubqueryKind {
    Exists,
    /// The one output column of at most one row.
    Scalar,
    /// The one output column, as an array.
    Array,
    /// The three-valued OR, over the rows, of a test on the parameters and the output. ALL is NOT ANY (NOT test).
    Any(Expr),
}

impl Query {
    pub fn add_column(&mut self, info: ColumnInfo) -> ColumnId {
        self.columns.push(info);
        ColumnId(self.columns.len() as u32 - 1)
    }

    pub fn column(&self, id: ColumnId) -> &ColumnInfo {
        &self.columns[id.0 as usize]
    }

    pub fn type_of(&self, id: ColumnId) -> Type {
        self.column(id).ty
    }

    /// Whether two plans of one query read the same tables by the same indexes, and combine them in the same way.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        fn shape(query: &Query) -> impl Iterator<Item = impl PartialEq> {
            let plans = query.subqueries.iter().map(|subquery| &subquery.plan).chain([&query.root]);
            plans.flat_map(Plan::nodes).map(|plan| {
                let (scan, join) = match &plan.node {
                    Node::Scan(scan) => {
                        let index =
                            if let Access::Index(access) = &scan.access { Some(access.index.oid) } else { None };
                        (Some((scan.table.oid, discriminant(&scan.access), index)), None)
                    }
                    Node::Join(join) => (None, Some((join.kind, join.method))),
                    _ => (None, None),
                };
                (discriminant(&plan.node), scan, join)
            })
        }
        shape(self).eq(shape(other))
    }

    pub fn subquery(&self, id: SubqueryId) -> &Subquery {
        &self.subqueries[id.0 as usize]
    }
}
