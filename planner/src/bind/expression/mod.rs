//! Binding expressions.

mod aggregate;
mod ancestry;
mod array;
mod call;
mod coerce;
mod collation;
mod conditional;
mod json;
mod json_query;
mod name;
mod operator;
mod overload;
mod part;
mod predicate;
mod record;
mod routine;
mod subquery;

use expr::{ColumnId, Expr, Op};
use functions::Volatility;
use parser::ast::{self, ExprKind};
use types::{Result, Type, format};

use super::binder::{At, Binder, Operand, Role, reject};
use super::clause::Clause;

pub use aggregate::Aggregates;
pub use array::array_of_values;
pub use call::built_in;
pub use coerce::{assignment_cast, casts_implicitly, common_modifier, common_type};
pub use collation::{in_collation, mismatch as collation_mismatch};
pub use name::column_name;
pub use operator::is_built_in_operator;
pub use operator::{check_sortable, no_ordering, require_equality, require_ordering, widen};
pub use overload::is_polymorphic;
pub use part::Part;
pub use record::{Shape, written_fields};
pub use routine::{callee_for, choose_signature, schema_rank, through_text, variadic_element};

/// An operand of up to this many nodes is repeated where SQL uses it twice, which leaves the optimizer free to move
/// the parts. Larger ones are named, or nesting would make the tree grow exponentially.
const MAX_REPEATED_NODES: usize = 12;

/// The operands that an expression names before it uses them.
#[derive(Default)]
pub struct Locals(Vec<(ColumnId, Expr)>);

impl Locals {
    pub fn around(self, body: Expr) -> Expr {
        self.0.into_iter().rev().fold(body, |body, (id, value)| {
            let ty = body.ty;
            Expr::new(Op::Let(id), vec![value, body], ty)
        })
    }
}

impl Binder<'_> {
    /// A string literal, a NULL or a parameter may come back with the type `unknown`, for its use to decide.
    pub fn expression(&mut self, written: &ast::Expr) -> Result<Operand> {
        runtime::check_stack()?;
        let outer = std::mem::replace(&mut self.leftmost, written.at);
        let mut expr = if self.trace.is_some() { self.traced_expression(written) } else { self.unplaced(written) }?;
        self.assign_collations(&mut expr).at(written.at)?;
        if let (Some(definition), Op::Call(function, _)) = (self.own_definition(), &expr.op) {
            definition.extensions.extend(functions::registry().extension_of(*function).map(String::from));
        }
        let at = self.leftmost;
        self.leftmost = outer.min(at);
        Ok(Operand { expr, at })
    }

    pub fn expressions(&mut self, written: &[ast::Expr]) -> Result<Vec<Operand>> {
        written.iter().map(|each| self.expression(each)).collect()
    }

    pub fn expression_in(&mut self, clause: Clause, written: &ast::Expr) -> Result<Operand> {
        self.in_clause(clause, |this| this.expression(written))
    }

    /// The conjuncts of a clause's condition.
    pub fn conditions(&mut self, clause: Clause, construct: &str, written: Option<&ast::Expr>) -> Result<Vec<Expr>> {
        let Some(written) = written else { return Ok(Vec::new()) };
        let condition = self.expression_in(clause, written)?;
        Ok(self.boolean(condition, construct)?.into_conjuncts())
    }

    pub fn condition(&mut self, written: &ast::Expr, construct: &str) -> Result<Expr> {
        let condition = self.expression(written)?;
        self.boolean(condition, construct)
    }

    // Each arm is one call, to keep this frame small: it is on the stack once for each level of nesting.
    pub fn unplaced(&mut self, written: &ast::Expr) -> Result<Expr> {
        let at = written.at;
        match &written.kind {
            ExprKind::Literal(literal) => literal_constant(literal).at(at),
            ExprKind::Parameter(number) => self.parameter(*number, at),
            ExprKind::Column(names) => self.name_reference(names, at),
            ExprKind::Star(qualifiers) => self.star_value(qualifiers, at),
            ExprKind::Indirection { base, path } => self.indirection(base, path),
            ExprKind::Operator { operator, left, right } => self.operation(operator, left.as_deref(), right, at),
            ExprKind::And(terms) if self.keeps_form() => {
                self.connective(terms, "AND").map(|terms| Expr::predicate(Op::And, terms))
            }
            ExprKind::Or(terms) if self.keeps_form() => {
                self.connective(terms, "OR").map(|terms| Expr::predicate(Op::Or, terms))
            }
            ExprKind::And(terms) => self.connective(terms, "AND").map(Expr::and),
            ExprKind::Or(terms) => self.connective(terms, "OR").map(Expr::or),
            ExprKind::Not(operand) => self.condition(operand, "NOT").map(Expr::negated),
            ExprKind::Is { operand, test, negated } => self.is_test(operand, *test, *negated),
            ExprKind::IsDistinctFrom { left, right, negated } => self.is_distinct(left, right, *negated, at),
            ExprKind::Between { operand, low, high, negated, symmetric } => {
                self.between(operand, [low, high], *negated, *symmetric, at)
            }
            ExprKind::InList { operand, list, negated } => self.in_list(operand, list, *negated, at),
            ExprKind::QuantifiedArray { left, operator, quantifier, array } => {
                self.quantified_array(left, operator, *quantifier, array, at)
            }
            ExprKind::QuantifiedSubquery { left, operator, quantifier, query } => {
                self.quantified_subquery(left, operator, *quantifier, query, at)
            }
            ExprKind::Exists(query) => self.exists(query, at),
            ExprKind::Subquery(query) => self.scalar_subquery(query, at),
            ExprKind::ArraySubquery(query) => self.array_subquery(query, at),
            ExprKind::Array(elements) => self.array_constructor(elements, None, at),
            ExprKind::Row { fields, .. } => self.row_constructor(fields, at),
            ExprKind::Cast { operand, target } => self.written_cast(operand, target, at),
            ExprKind::Collate { operand, collation } => self.collate(operand, collation, at),
            ExprKind::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref())
            }
            ExprKind::Function(call) => self.call(call, at),
            ExprKind::Coalesce(operands) => self.choice(Op::Coalesce, "COALESCE", operands),
            ExprKind::Greatest(operands) => self.choice(Op::Greatest, "GREATEST", operands),
            ExprKind::Least(operands) => self.choice(Op::Least, "LEAST", operands),
            ExprKind::NullIf(left, right) => self.null_if(left, right, at),
            ExprKind::Grouping(operands) => self.grouping_call(operands, at),
            ExprKind::SqlValue(value) => self.sql_value(*value, at),
            ExprKind::Json(json) => self.json(json, at),
            ExprKind::MergeAction => self.merge_action(at),
            ExprKind::Default => reject!(at, SYNTAX_ERROR, "DEFAULT is not allowed in this context"),
        }
    }

    fn connective(&mut self, terms: &[ast::Expr], construct: &str) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.condition(term, construct)).collect()
    }

    fn star_value(&mut self, qualifiers: &[String], at: usize) -> Result<Expr> {
        if qualifiers.is_empty() {
            reject!(at, SYNTAX_ERROR, "syntax error at or near \"*\"");
        }
        if let Some(variable) = self.starred_variable(qualifiers, at)? {
            return Ok(variable);
        }
        let address = self.require_range(qualifiers, None, at)?;
        self.whole_row(address, at)
    }

    fn merge_action(&mut self, at: usize) -> Result<Expr> {
        match self.enclosing().find_map(|level| self.levels[level].merge_action) {
            Some(id) => Ok(self.column(id)),
            None => {
                reject!(at, SYNTAX_ERROR, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command")
            }
        }
    }

    /// An expression with the value of `expr` that may be used many times inside `locals`.
    pub fn share(&mut self, expr: Expr, locals: &mut Locals) -> Expr {
        let volatile = expr.volatility() == Volatility::Volatile;
        if !volatile && expr.nodes().nth(MAX_REPEATED_NODES).is_none() && !expr.has_subquery() {
            return expr;
        }
        let id = self.shared.get(&expr).copied().unwrap_or_else(|| self.new_column_as(expr.ty, Role::Local));
        if !volatile {
            self.shared.insert(expr.clone(), id);
        }
        self.copy_shape(&expr, id);
        locals.0.push((id, expr));
        self.column(id)
    }

    pub fn share_operand(&mut self, operand: Operand, locals: &mut Locals) -> Operand {
        Operand { expr: self.share(operand.expr, locals), at: operand.at }
    }
}

fn literal_constant(literal: &ast::Literal) -> Result<Expr> {
    Ok(match literal {
        ast::Literal::Null => Expr::null(Type::UNKNOWN),
        ast::Literal::Boolean(value) => Expr::boolean(*value),
        ast::Literal::Integer(value) => match i32::try_from(*value) {
            Ok(value) => Expr::constant(value, Type::INT4),
            Err(_) => Expr::constant(*value, Type::INT8),
        },
        ast::Literal::Numeric(text) => Expr::constant(types::numeric::Numeric::parse(text)?.to_value(), Type::NUMERIC),
        ast::Literal::String(text) => Expr::constant(text.as_str(), Type::UNKNOWN),
        ast::Literal::BitString(text) => {
            Expr::constant(format::parse_text(Type::BIT, text, &Default::default())?, Type::BIT)
        }
    })
}
