//! Expressions outside any query, most of which the catalog stores with a table.

use std::sync::Arc;

use catalog::{Column, Database, Table};
use expr::{ColumnId, Expr, Op, Syntax};
use functions::{CastContext, Volatility};
use hashbrown::HashMap;
use parser::ast;
use types::{Error, Oid, Result, Type, bail, error};

use super::binder::{Binder, Role};
use super::clause::Clause;
use super::expression::{assignment_cast, built_in};
use super::range::{NamedRelation, Range, RangeKind, StoredRow};
use super::scope::Visible;
use super::{Host, Parameters};

/// A stored expression's local names start here, clear of any column that its table may gain.
const FIRST_STORED_LOCAL: u32 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Default,
    Check,
    Generated,
    IndexKey,
    IndexPredicate,
    PartitionKey,
    PartitionBound,
    /// `ALTER COLUMN … TYPE … USING`
    Transform,
    CopyWhere,
    ExecuteArgument,
}

impl Purpose {
    fn clause(self) -> Clause {
        match self {
            Self::Default => Clause::Default,
            Self::Check => Clause::Check,
            Self::Generated => Clause::Generated,
            Self::IndexKey => Clause::IndexKey,
            Self::IndexPredicate => Clause::IndexPredicate,
            Self::PartitionKey => Clause::PartitionKey,
            Self::PartitionBound => Clause::PartitionBound,
            Self::Transform => Clause::Transform,
            Self::CopyWhere => Clause::CopyWhere,
            Self::ExecuteArgument => Clause::ExecuteArgument,
        }
    }

    fn mismatch(self, name: &str, from: Type, to: Type) -> Error {
        let rewrite = "You will need to rewrite or cast the expression.";
        match self {
            Self::ExecuteArgument => {
                error!(DATATYPE_MISMATCH, "parameter {name} of type {from} cannot be coerced to the expected type {to}")
                    .hint(rewrite)
            }
            Self::PartitionBound => {
                error!(DATATYPE_MISMATCH, "specified value cannot be cast to type {to} for column \"{name}\"")
            }
            Self::Transform => error!(
                DATATYPE_MISMATCH,
                "result of USING clause for column \"{name}\" cannot be cast automatically to type {to}"
            )
            .hint("You might need to add an explicit cast."),
            _ => {
                error!(DATATYPE_MISMATCH, "column \"{name}\" is of type {to} but default expression is of type {from}")
                    .hint(rewrite)
            }
        }
    }
}

/// In the result, a `ColumnId` is a position in `table`. `assign` names the column or parameter that the value is for,
/// and gives its type.
pub fn bind_expression(
    host: &dyn Host,
    written: &ast::Expr,
    table: Option<&Table>,
    purpose: Purpose,
    assign: Option<(&str, Type)>,
) -> Result<Expr> {
    let mut binder = Binder::new(host, Parameters::NONE);
    binder.level_mut().clause = purpose.clause();
    let row = table.map(|table| binder.expose_table(table, purpose));
    let value = binder.expression(written)?;
    let mut expr = match (purpose, assign) {
        (Purpose::Check, _) => binder.boolean(value, "CHECK")?,
        (Purpose::IndexPredicate | Purpose::CopyWhere, _) => binder.boolean(value, "WHERE")?,
        (_, Some((name, to))) => {
            let from = value.ty();
            binder.coerce(value, to, CastContext::Assignment)?.ok_or_else(|| purpose.mismatch(name, from, to))?
        }
        (_, None) => binder.resolve_unknown(value)?.expr,
    };
    if let Some(row) = &row {
        check_columns(&mut expr, row, purpose, &binder)?;
    }
    if expr.volatility() != Volatility::Immutable && !binder.is_immutable(&expr) {
        match purpose {
            Purpose::Generated => bail!(INVALID_OBJECT_DEFINITION, "generation expression is not immutable"),
            Purpose::IndexKey => {
                bail!(INVALID_OBJECT_DEFINITION, "functions in index expression must be marked IMMUTABLE")
            }
            Purpose::PartitionKey => {
                bail!(INVALID_OBJECT_DEFINITION, "functions in partition key expression must be marked IMMUTABLE")
            }
            Purpose::IndexPredicate => {
                bail!(INVALID_OBJECT_DEFINITION, "functions in index predicate must be marked IMMUTABLE")
            }
            _ => {}
        }
    }
    let mut locals = HashMap::new();
    expr.rewrite(&mut |node| {
        if let Op::Column(id) | Op::Let(id) = &mut node.op
            && binder.facts(*id).role == Role::Local
        {
            let next = ColumnId(FIRST_STORED_LOCAL + locals.len() as u32);
            *id = *locals.entry(*id).or_insert(next);
        }
    });
    Ok(expr)
}

/// Refuses the columns that cannot be used, and makes `tableoid` a constant.
fn check_columns(expr: &mut Expr, row: &StoredRow, purpose: Purpose, binder: &Binder<'_>) -> Result<()> {
    let table = &row.table;
    if matches!(purpose, Purpose::Check | Purpose::Generated) {
        let is_table_oid = |id| row.offset(id).is_some_and(|offset| offset >= table.columns.len());
        expr.substitute(&|id| is_table_oid(id).then(|| table.oid_expression()));
    }
    for position in expr.columns().filter_map(|id| row.offset(id)) {
        let Some(column) = table.columns.get(position) else {
            return Err(match purpose {
                Purpose::IndexKey | Purpose::IndexPredicate => Error::unsupported("index creation on system columns"),
                Purpose::PartitionKey => {
                    error!(
                        INVALID_OBJECT_DEFINITION,
                        "partition key expressions cannot contain system column references"
                    )
                }
                _ => Error::unsupported(format_args!("a system column in {}", purpose.clause().name())),
            });
        };
        let name = &column.name;
        let at = binder.references.iter().find(|(id, _)| *id == row.user(position)).map_or(0, |(_, at)| *at);
        match (purpose, column.generated) {
            (Purpose::Generated, Some(_)) => {
                let message = format!("cannot use generated column \"{name}\" in column generation expression");
                let detail = "A generated column cannot reference another generated column.";
                return Err(error!(INVALID_OBJECT_DEFINITION, "{message}").detail(detail).at(at));
            }
            (Purpose::IndexKey | Purpose::IndexPredicate, Some(catalog::Generated::Virtual)) => {
                bail!(FEATURE_NOT_SUPPORTED, "indexes on virtual generated columns are not supported")
            }
            (Purpose::PartitionKey, Some(_)) => {
                return Err(error!(INVALID_OBJECT_DEFINITION, "cannot use generated column in partition key")
                    .detail(format!("Column \"{name}\" is a generated column."))
                    .at(at));
            }
            (Purpose::CopyWhere, Some(_)) => {
                bail!(INVALID_COLUMN_REFERENCE, "generated columns are not supported in COPY FROM WHERE conditions")
            }
            _ => {}
        }
    }
    Ok(())
}

/// What an INSERT puts in a column that it has no value for.
pub fn column_default(database: &Database, column: &Column) -> Result<Expr> {
    if let Some(identity) = column.identity {
        let call = Op::Call(functions::registry().hidden("next_identity"), Syntax::Function);
        let next = Expr::new(call, vec![Expr::constant(identity.sequence, Type::REGCLASS)], Type::INT8);
        return assignment_cast(next, column.ty).ok_or_else(|| Error::internal("an identity column is not an integer"));
    }
    if let Some(default) = &column.default {
        return Ok(default.clone());
    }
    let of_domain = database.domains(column.ty).next().and_then(|domain| domain.default.clone());
    assignment_cast(of_domain.unwrap_or_else(|| Expr::null(column.ty.base())), column.ty)
        .ok_or_else(|| Error::internal("a domain's default is not of its base type"))
}

pub fn next_value(sequence: Oid) -> Result<Expr> {
    let call = Op::Call(built_in("nextval", &[Type::REGCLASS])?, Syntax::Function);
    Ok(Expr::new(call, vec![Expr::constant(sequence, Type::REGCLASS)], Type::INT8))
}

impl Binder<'_> {
    /// Must come before any other column is made, so that the table's ids are its positions.
    fn expose_table(&mut self, table: &Table, purpose: Purpose) -> StoredRow {
        let mut table = table.clone();
        if purpose != Purpose::Transform {
            // Without their formulas, virtual columns stay visible: a check keeps them, and the rest refuse them.
            table.columns.iter_mut().for_each(|column| column.default = None);
        }
        let row = self.stored_row(&Arc::new(table));
        let mut range = Range::new(Some(&row.table.name), RangeKind::Rows, self.table_columns(&row, None));
        range.relation = Some(NamedRelation { oid: row.table.oid, schema: row.table.schema, aliased: false, at: 0 });
        let range = self.add_range(range);
        self.level_mut().scope.push(Visible::whole(range));
        row
    }

    /// A stored expression as part of this statement, over `row`.
    pub fn instantiate(&mut self, stored: &Expr, row: Option<&StoredRow>) -> Expr {
        let mut expr = stored.clone();
        let mut locals = HashMap::new();
        expr.rewrite(&mut |node| {
            self.refresh_routines(node);
            if let Op::Call(function, _) = node.op {
                self.demand_execution(function);
            }
            let ty = node.args.first().map_or(node.ty, |value| value.ty);
            if let Op::Column(id) | Op::Let(id) = &mut node.op {
                *id = match row {
                    Some(row) if id.0 < FIRST_STORED_LOCAL => row.user(id.0 as usize),
                    _ => *locals.entry(*id).or_insert_with(|| self.new_column_as(ty, Role::Local)),
                };
            }
        });
        expr
    }

    pub fn table_default(&mut self, column: &Column) -> Result<Expr> {
        // The executor computes generated columns, from the finished row.
        if column.dropped || column.generated.is_some() {
            return Ok(Expr::null(column.ty));
        }
        Ok(self.instantiate(&column_default(&self.database, column)?, None))
    }
}
