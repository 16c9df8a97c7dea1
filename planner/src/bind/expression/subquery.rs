//! Subqueries in expressions.

use expr::{ColumnId, Expr, Op, SubqueryId};
use functions::Volatility;
use hashbrown::HashMap;
use parser::ast::{self, ExprKind};
use types::{Result, Type};

use super::Locals;
use super::overload::array_of;
use super::predicate::check_subquery_width;
use crate::bind::binder::{At, Binder, Operand, reject};
use crate::bind::cte::SUBQUERY_BARRIER;
use crate::bind::select::{Rows, Wants};
use crate::plan::{Node, Plan, Subquery, SubqueryKind};

/// The operands of a subquery, and the columns that stand for them inside it.
#[derive(Default)]
struct Passed {
    parameters: Vec<ColumnId>,
    args: Vec<Expr>,
    by_column: HashMap<ColumnId, ColumnId>,
}

impl Binder<'_> {
    fn subquery_rows(&mut self, query: &ast::Query, at: usize) -> Result<Rows> {
        if let Some(place) = self.level().clause.refuses_subqueries() {
            reject!(at, FEATURE_NOT_SUPPORTED, "cannot use subquery in {place}");
        }
        self.behind_barrier(Some(SUBQUERY_BARRIER), |this| this.query(query, Wants::default()))
    }

    fn pass(&mut self, value: Expr, passed: &mut Passed) -> ColumnId {
        let id = self.new_column(value.ty);
        if let Some(column) = value.as_column() {
            self.query.columns[id.0 as usize] = self.query.column(column).clone();
        }
        passed.parameters.push(id);
        passed.args.push(value);
        id
    }

    /// Replaces the columns of enclosing queries by parameters.
    fn close(&mut self, plan: &mut Plan, passed: &mut Passed) {
        let inner = self.depth() + 1;
        let mut pending = vec![plan];
        while let Some(plan) = pending.pop() {
            for expr in plan.node.expressions_mut() {
                expr.rewrite(&mut |node| {
                    let Some(outer) = node.as_column().filter(|id| self.is_outside(*id, inner)) else { return };
                    let known = passed.by_column.get(&outer).copied();
                    let parameter = known.unwrap_or_else(|| self.pass(node.clone(), passed));
                    passed.by_column.insert(outer, parameter);
                    node.op = Op::Column(parameter);
                });
            }
            pending.extend(plan.node.inputs_mut());
        }
    }

    fn add_subquery(&mut self, kind: SubqueryKind, mut plan: Plan, mut passed: Passed, ty: Type) -> Expr {
        self.close(&mut plan, &mut passed);
        self.query.subqueries.push(Subquery { kind, parameters: passed.parameters, plan });
        Expr::new(Op::Subquery(SubqueryId(self.query.subqueries.len() as u32 - 1)), passed.args, ty)
    }

    pub fn exists(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let plan = self.subquery_rows(query, at)?.plan.with_output(Vec::new());
        let call = self.add_subquery(SubqueryKind::Exists, plan, Passed::default(), Type::BOOL);
        Ok(self.first_of_its_kind(query, call))
    }

    /// A subquery that is written twice is one expression, so that GROUP BY and DISTINCT can match the two.
    fn first_of_its_kind(&mut self, written: &ast::Query, call: Expr) -> Expr {
        let (Op::Subquery(id), Some(spelling)) = (&call.op, written.spelling) else { return call };
        let subquery = self.query.subquery(*id);
        if !self.level().aggregates.compares_results
            || !self.level().clause.is_about_results()
            || self.is_volatile(&subquery.plan)
        {
            return call;
        }
        let key = (spelling, std::mem::discriminant(&subquery.kind), call.args.clone());
        self.level_mut().aggregates.subqueries.entry(key).or_insert(call).clone()
    }

    pub fn one_column(&mut self, query: &ast::Query, at: usize) -> Result<(Plan, Expr)> {
        let rows = self.subquery_rows(query, at)?;
        let [column] = &rows.columns[..] else { reject!(at, SYNTAX_ERROR, "subquery must return only one column") };
        Ok((rows.plan, column.value()))
    }

    /// `column` is the plan's one output.
    pub fn valued_subquery(&mut self, kind: SubqueryKind, plan: Plan, column: &Expr, ty: Type) -> Expr {
        let expr = self.add_subquery(kind, plan, Passed::default(), ty);
        self.shapes.extend(self.element_shape(column).map(|shape| (expr.clone(), shape)));
        expr
    }

    pub fn scalar_subquery(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let (plan, column) = self.one_column(query, at)?;
        let call = self.valued_subquery(SubqueryKind::Scalar, plan, &column, column.ty);
        Ok(self.first_of_its_kind(query, call))
    }

    pub fn array_subquery(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let (plan, column) = self.one_column(query, at)?;
        let ty = if column.ty.element().is_some() && column.ty.array().is_none() {
            column.ty
        } else {
            array_of(column.ty).at(at)?
        };
        let call = self.valued_subquery(SubqueryKind::Array, plan, &column, ty);
        Ok(self.first_of_its_kind(query, call))
    }

    /// A subquery of at most one row, as a record.
    pub fn row_subquery(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let rows = self.subquery_rows(query, at)?;
        let row = Expr::new(Op::Row, rows.columns.iter().map(|column| column.value()).collect(), Type::RECORD);
        let id = self.column_for(&row);
        let plan = rows.plan.project(vec![(id, row)]).with_output(vec![id]);
        Ok(self.valued_subquery(SubqueryKind::Scalar, plan, &self.column(id), Type::RECORD))
    }

    pub fn subquery_fields(&mut self, query: &ast::Query, locals: &mut Locals, at: usize) -> Result<Vec<Operand>> {
        let row = self.row_subquery(query, at)?;
        let fields = self.split_record(row, locals).unwrap_or_default();
        Ok(fields.into_iter().map(|(_, expr)| Operand { expr, at }).collect())
    }

    pub fn quantified_subquery(
        &mut self,
        left: &ast::Expr,
        operator: &ast::Operator,
        quantifier: ast::Quantifier,
        query: &ast::Query,
        at: usize,
    ) -> Result<Expr> {
        self.check_operator_schema(operator, at)?;
        let rows = self.subquery_rows(query, at)?;
        let left = match &left.kind {
            ExprKind::Row { fields, .. } => self.row_fields(fields, left.at)?,
            _ => vec![self.expression(left)?],
        };
        check_subquery_width(left.len(), rows.columns.len(), at)?;
        let right = rows.columns.iter().map(|column| Operand { expr: column.value(), at }).collect();
        let mut pairs = self.field_pairs(operator, left, right, at)?;
        let mut passed = Passed::default();
        for (_, operands) in &mut pairs {
            self.agree_on_collation(operands).at(at)?;
            let [left, _] = operands;
            let parameter = self.pass(left.clone(), &mut passed);
            *left = self.column(parameter);
        }
        let test = self.compare_fields(operator, pairs, at)?;
        let all = quantifier == ast::Quantifier::All;
        let test = match test.op {
            Op::Compare(op) if all => Expr { op: Op::Compare(op.negated()), ..test },
            _ if all => test.negated(),
            _ => test,
        };
        let any = self.add_subquery(SubqueryKind::Any(test), rows.plan, passed, Type::BOOL);
        Ok(if all { any.negated() } else { any })
    }

    /// Whether running the plan twice could give other rows, or has effects.
    pub fn is_volatile(&self, plan: &Plan) -> bool {
        let mut pending = vec![plan];
        while let Some(plan) = pending.pop() {
            let has_effects = |plan: &Plan| match &plan.node {
                Node::Modify(_) | Node::LockRows(_) => true,
                Node::ExpandSets(node) => {
                    node.calls.iter().any(|call| call.function.volatility == Volatility::Volatile)
                }
                _ => false,
            };
            if plan.nodes().any(has_effects) || plan.expressions().any(|it| it.volatility() == Volatility::Volatile) {
                return true;
            }
            for node in plan.expressions().flat_map(Expr::nodes) {
                if let Op::Subquery(id) = node.op {
                    pending.push(&self.query.subquery(id).plan);
                }
            }
        }
        false
    }
}
