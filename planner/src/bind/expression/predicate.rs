//! IS, BETWEEN, IN, ANY and ALL, and the comparison of rows.

use expr::{Expr, Op, Test};
use parser::ast::{self, ExprKind, IsTest};
use types::collation::Collation;
use types::{CompareOp, Result, Type, error};

use super::array::{array_of_values, hidden_call};
use super::coerce::{casts_implicitly, unify};
use super::operator::{Resolved, resolve, widen};
use super::overload::array_of;
use super::{Locals, written_fields};
use crate::bind::binder::{At, Binder, Operand, Role, reject};

/// One side of a comparison. Two rows that are written out are compared field by field.
#[derive(Clone)]
enum Side {
    Value(Operand),
    Row(Vec<Operand>, usize),
}

/// An operator and its operands, for each field of two rows.
pub type FieldPairs = Vec<(Resolved, [Expr; 2])>;

fn negate_if(negated: bool, expr: Expr) -> Expr {
    if negated { expr.negated() } else { expr }
}

fn is_null(expr: Expr) -> Expr {
    Expr::predicate(Op::IsNull, vec![expr])
}

impl Binder<'_> {
    fn side(&mut self, written: &ast::Expr) -> Result<Side> {
        self.leftmost = self.leftmost.min(written.at);
        Ok(match &written.kind {
            ExprKind::Row { fields, .. } => Side::Row(self.row_fields(fields, written.at)?, written.at),
            _ => Side::Value(self.expression(written)?),
        })
    }

    fn share_side(&mut self, side: Side, locals: &mut Locals) -> Side {
        match side {
            Side::Value(value) => Side::Value(self.share_operand(value, locals)),
            Side::Row(fields, at) => {
                Side::Row(fields.into_iter().map(|it| self.share_operand(it, locals)).collect(), at)
            }
        }
    }

    fn side_value(&mut self, side: Side) -> Result<Operand> {
        match side {
            Side::Value(value) => Ok(value),
            Side::Row(fields, at) => Ok(Operand { expr: self.row_of(fields)?, at }),
        }
    }

    fn compare_sides(&mut self, operator: &ast::Operator, left: Side, right: Side, at: usize) -> Result<Expr> {
        if let (Side::Row(left, _), Side::Row(right, _)) = (&left, &right) {
            let pairs = self.field_pairs(operator, left.clone(), right.clone(), at)?;
            return self.compare_fields(operator, pairs, at);
        }
        let (left, right) = (self.side_value(left)?, self.side_value(right)?);
        self.binary(operator, left, right, at)
    }

    pub fn row_operation(
        &mut self,
        operator: &ast::Operator,
        left: &[ast::Expr],
        right: &ast::Expr,
        at: usize,
    ) -> Result<Expr> {
        let left = self.row_fields(left, at)?;
        let mut locals = Locals::default();
        let right = match &right.kind {
            ExprKind::Subquery(query) => {
                let fields = self.subquery_fields(query, &mut locals, right.at)?;
                check_subquery_width(left.len(), fields.len(), at)?;
                Side::Row(fields, right.at)
            }
            _ => self.side(right)?,
        };
        Ok(locals.around(self.compare_sides(operator, Side::Row(left, at), right, at)?))
    }

    pub fn field_pairs(
        &mut self,
        operator: &ast::Operator,
        left: Vec<Operand>,
        right: Vec<Operand>,
        at: usize,
    ) -> Result<FieldPairs> {
        if left.len() != right.len() {
            reject!(at, SYNTAX_ERROR, "unequal number of entries in row expressions");
        }
        let pairs = left.into_iter().zip(right).map(|(left, right)| self.prepare_binary(operator, left, right, at));
        let pairs: FieldPairs = pairs.collect::<Result<_>>()?;
        if let Some(ty) = pairs.iter().map(|(resolved, _)| resolved.returns).find(|ty| *ty != Type::BOOL) {
            reject!(at, DATATYPE_MISMATCH, "row comparison operator must yield type boolean, not type {ty}");
        }
        Ok(pairs)
    }

    pub fn compare_fields(&mut self, operator: &ast::Operator, mut pairs: FieldPairs, at: usize) -> Result<Expr> {
        let Some((resolved, operands)) = pairs.pop() else {
            reject!(at, FEATURE_NOT_SUPPORTED, "cannot compare rows of zero length");
        };
        let last = resolved.apply(operands.into());
        if pairs.is_empty() {
            return Ok(last);
        }
        let Some(op) = self.comparison_of(resolved.action, pairs.iter().map(|(_, operands)| operands[0].ty)) else {
            let symbol = &operator.symbol;
            return Err(error!(
                FEATURE_NOT_SUPPORTED,
                "could not determine interpretation of row comparison operator {symbol}"
            )
            .hint("Row comparison operators must be associated with btree operator families.")
            .at(at));
        };
        let each = |pairs: FieldPairs| pairs.into_iter().map(|(resolved, operands)| resolved.apply(operands.into()));
        let (strict, loose) = match op {
            CompareOp::Eq => return Ok(Expr::and(each(pairs).chain([last]))),
            CompareOp::Ne => return Ok(Expr::or(each(pairs).chain([last]))),
            CompareOp::Lt | CompareOp::Le => (CompareOp::Lt, CompareOp::Le),
            CompareOp::Gt | CompareOp::Ge => (CompareOp::Gt, CompareOp::Ge),
        };
        // `a <= x AND (a < x OR rest)` has a conjunct that an index on `a` can use.
        let mut locals = Locals::default();
        let mut rest = last;
        for (_, operands) in pairs.into_iter().rev() {
            let [left, right] = operands.map(|operand| self.share(operand, &mut locals));
            let decided = Expr::compare(strict, left.clone(), right.clone());
            rest = Expr::and([Expr::compare(loose, left, right), Expr::or([decided, rest])]);
        }
        Ok(locals.around(rest))
    }

    /// The plain comparison that an operator amounts to on these types, if any.
    pub fn comparison_of(&self, test: Test, types: impl Iterator<Item = Type>) -> Option<CompareOp> {
        let mut collations = types.map(Type::collation).chain([self.database.info.collation]);
        match test {
            Test::Compare(op) => Some(op),
            Test::Call(function) => {
                function.bytewise_comparison().filter(|_| collations.all(Collation::orders_by_bytes))
            }
        }
    }

    pub fn is_test(&mut self, operand: &ast::Expr, test: IsTest, negated: bool) -> Result<Expr> {
        let (op, construct) = match test {
            IsTest::Null => return self.null_test(operand, negated),
            IsTest::True => (Op::Is(true), ["IS TRUE", "IS NOT TRUE"]),
            IsTest::False => (Op::Is(false), ["IS FALSE", "IS NOT FALSE"]),
            IsTest::Unknown => (Op::IsNull, ["IS UNKNOWN", "IS NOT UNKNOWN"]),
        };
        let operand = self.condition(operand, construct[usize::from(negated)])?;
        Ok(negate_if(negated, Expr::predicate(op, vec![operand])))
    }

    /// A row is NULL if all its fields are, and NOT NULL if none is.
    fn null_test(&mut self, operand: &ast::Expr, negated: bool) -> Result<Expr> {
        let operand = self.expression(operand)?;
        let expr = self.of_any_type(operand)?;
        if !expr.ty.is_row() {
            return Ok(negate_if(negated, is_null(expr)));
        }
        if written_fields(&expr).is_none() || self.shape_of(&expr).is_none() {
            return Ok(hidden_call("row_is_null", [expr, Expr::boolean(negated)], Type::BOOL));
        }
        let mut locals = Locals::default();
        let fields = self.split_record(expr, &mut locals).unwrap_or_default();
        Ok(locals.around(Expr::and(fields.into_iter().map(|(_, field)| negate_if(negated, is_null(field))))))
    }

    pub fn is_distinct(&mut self, left: &ast::Expr, right: &ast::Expr, negated: bool, at: usize) -> Result<Expr> {
        for (null, other) in [(right, left), (left, right)] {
            if null.kind == ExprKind::Literal(ast::Literal::Null) {
                let other = self.expression(other)?;
                return Ok(negate_if(!negated, is_null(self.of_any_type(other)?)));
            }
        }
        let (left, right) = match (self.side(left)?, self.side(right)?) {
            (Side::Row(left, _), Side::Row(right, _)) => (left, right),
            (left, right) => (vec![self.side_value(left)?], vec![self.side_value(right)?]),
        };
        let pairs = self.field_pairs(&ast::Operator::new("="), left, right, at)?;
        let distinct = pairs.into_iter().map(|(_, operands)| Expr::predicate(Op::IsDistinct, operands.into()));
        Ok(negate_if(negated, Expr::or(distinct)))
    }

    pub fn between(
        &mut self,
        operand: &ast::Expr,
        bounds: [&ast::Expr; 2],
        negated: bool,
        symmetric: bool,
        at: usize,
    ) -> Result<Expr> {
        let mut locals = Locals::default();
        let operand = self.side(operand)?;
        let operand = self.share_side(operand, &mut locals);
        let mut bounds = [self.side(bounds[0])?, self.side(bounds[1])?];
        if symmetric {
            bounds = bounds.map(|bound| self.share_side(bound, &mut locals));
        }
        let [above, below] = if negated { ["<", ">"] } else { [">=", "<="] }.map(ast::Operator::new);
        let mut within = |[low, high]: [Side; 2]| -> Result<Expr> {
            let low = self.compare_sides(&above, operand.clone(), low, at)?;
            let high = self.compare_sides(&below, operand.clone(), high, at)?;
            Ok(if negated { Expr::or([low, high]) } else { Expr::and([low, high]) })
        };
        if !symmetric {
            return Ok(locals.around(within(bounds)?));
        }
        let swapped = [bounds[1].clone(), bounds[0].clone()];
        let both = [within(bounds)?, within(swapped)?];
        Ok(locals.around(if negated { Expr::and(both) } else { Expr::or(both) }))
    }

    pub fn in_list(&mut self, operand: &ast::Expr, list: &[ast::Expr], negated: bool, at: usize) -> Result<Expr> {
        let operator = ast::Operator::new(if negated { "<>" } else { "=" });
        let mut operand = self.side(operand)?;
        let mut items: Vec<_> = list.iter().map(|item| self.side(item)).collect::<Result<_>>()?;

        // The items that are the same for every row go in one array, if they have a common type.
        let fixed_type = |item: &Side| match item {
            Side::Value(value) if !self.has_role(Role::Plain, &value.expr) => Some(value.ty()),
            _ => None,
        };
        let mut fixed = Vec::new();
        let mut element = None;
        if let Side::Value(value) = &operand {
            let types: Vec<_> = [value.ty()].into_iter().chain(items.iter().filter_map(fixed_type)).collect();
            element = unify(types.iter().copied()).ok().filter(|common| {
                let storable = !common.is_row() && common.array().is_some();
                types.len() > 2 && storable && types.iter().all(|ty| casts_implicitly(*ty, *common))
            });
            if element.is_some() {
                (fixed, items) = items.into_iter().partition(|item| fixed_type(item).is_some());
            }
        }

        let mut locals = Locals::default();
        if items.len() + usize::from(element.is_some()) > 1 {
            operand = self.share_side(operand, &mut locals);
        }
        let mut tests = Vec::new();
        if let Some(element) = element {
            let left = self.side_value(operand.clone())?;
            let resolved = resolve(&operator, &[left.ty(), element]).at(at)?;
            let left = self.operand_for(&resolved, 0, left)?;
            let mut elements = Vec::with_capacity(fixed.len());
            for item in fixed {
                let item = self.side_value(item)?;
                let item = Operand { at: item.at, expr: self.implicit(item, element)? };
                elements.push(if self.keeps_form() { item.expr } else { self.operand_for(&resolved, 1, item)? });
            }
            let array = match self.keeps_form() {
                true => {
                    let array = Operand { expr: Expr::new(Op::Array, elements, array_of(element.plain())?), at };
                    self.array_operand(&resolved, array, at)?
                }
                false => array_of_values(elements, resolved.widened.unwrap_or(resolved.operands[1]))?,
            };
            tests.push(Expr::predicate(Op::Quantified { test: resolved.action, all: negated }, vec![left, array]));
        }
        for item in items {
            tests.push(self.compare_sides(&operator, operand.clone(), item, at)?);
        }
        Ok(locals.around(if negated { Expr::and(tests) } else { Expr::or(tests) }))
    }

    pub fn quantified_array(
        &mut self,
        left: &ast::Expr,
        operator: &ast::Operator,
        quantifier: ast::Quantifier,
        array: &ast::Expr,
        at: usize,
    ) -> Result<Expr> {
        self.check_operator_schema(operator, at)?;
        let (left, array) = (self.expression(left)?, self.expression(array)?);
        let Some(element) = array.ty().element().or((array.ty() == Type::UNKNOWN).then_some(Type::UNKNOWN)) else {
            reject!(at, WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires array on right side");
        };
        let resolved = self.resolve_operator(operator, &[left.ty(), element], at)?;
        if resolved.returns != Type::BOOL {
            reject!(at, WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires operator to yield boolean");
        }
        let left = self.operand_for(&resolved, 0, left)?;
        let array = self.array_operand(&resolved, array, at)?;
        let all = quantifier == ast::Quantifier::All;
        Ok(Expr::predicate(Op::Quantified { test: resolved.action, all }, vec![left, array]))
    }

    /// An array whose elements the operator takes on its right.
    fn array_operand(&mut self, resolved: &Resolved, array: Operand, at: usize) -> Result<Expr> {
        let wanted = resolved.operands[1];
        let fits = array.ty().element().is_some_and(|element| element.is(wanted));
        let array = if fits { array.expr } else { self.implicit(array, array_of(wanted).at(at)?)? };
        match resolved.widened.filter(|wider| *wider != wanted) {
            Some(wider) => widen(array, array_of(wider)?),
            None => Ok(array),
        }
    }
}

pub fn check_subquery_width(wanted: usize, found: usize, at: usize) -> Result<()> {
    if found != wanted {
        reject!(at, SYNTAX_ERROR, "subquery has too {} columns", if found > wanted { "many" } else { "few" });
    }
    Ok(())
}
