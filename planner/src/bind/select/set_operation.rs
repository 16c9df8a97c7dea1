//! UNION, INTERSECT and EXCEPT.

use expr::ColumnId;
use parser::ast::{self, SetOperator};
use types::collation::Collation;
use types::{Result, Type};

use super::{Output, Rows, Wants};
use crate::bind::binder::{At, Binder, reject};
use crate::bind::expression::{collation_mismatch, common_modifier, common_type, require_equality};
use crate::plan::{Aggregate, Node, Plan};

fn keyword(operator: SetOperator) -> &'static str {
    match operator {
        SetOperator::Union => "UNION",
        SetOperator::Intersect => "INTERSECT",
        SetOperator::Except => "EXCEPT",
    }
}

/// `ty` has the collation that the columns would have in common if none were explicit.
fn settle_collation<'a>(ty: Type, columns: impl Iterator<Item = &'a Output> + Clone, compares: bool) -> Result<Type> {
    let is_explicit = columns.clone().any(|column| column.is_collated);
    let mut rivals = columns.filter(|column| match is_explicit {
        true => column.is_collated,
        false => column.ty.collation().oid() != Collation::DEFAULT_OID,
    });
    let Some(first) = rivals.next().map(|column| column.ty.collation()) else { return Ok(ty) };
    match (rivals.find(|column| column.ty.collation() != first), is_explicit) {
        (Some(other), _) if is_explicit || compares => {
            let kind = if is_explicit { "explicit" } else { "implicit" };
            Err(collation_mismatch(kind, first, other.ty.collation()).at(other.at))
        }
        (_, true) => Ok(ty.with_collation(first)),
        _ => Ok(ty),
    }
}

impl Binder<'_> {
    pub fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        operands: &[ast::Query],
        query: &ast::Query,
        wants: Wants,
    ) -> Result<Rows> {
        for locking in std::iter::once(query).chain(operands).map(|query| &query.locking).filter(|it| !it.is_empty()) {
            self.level_mut().locks = super::RowLocks::new(locking, None);
        }
        self.refuse_locks("is not allowed with UNION/INTERSECT/EXCEPT", true)?;
        if let (Some(cte), SetOperator::Union) = (wants.defines, operator) {
            return self.recursive_union(cte, all, operands, query);
        }
        let mut inputs = Vec::with_capacity(operands.len());
        for (position, operand) in operands.iter().enumerate() {
            let barrier = match operator {
                SetOperator::Intersect if all => Some("INTERSECT"),
                SetOperator::Except if all || position > 0 => Some("EXCEPT"),
                _ => None,
            };
            inputs.push(self.behind_barrier(barrier, |this| this.set_operand(operand))?);
        }
        self.combine(operator, all, inputs)
    }

    pub fn set_operand(&mut self, operand: &ast::Query) -> Result<Rows> {
        self.query(operand, Wants { untyped: true, ..Wants::default() })
    }

    /// The types of the result's columns.
    pub fn combined_types(&self, operator: SetOperator, all: bool, inputs: &[&[Output]]) -> Result<Vec<Type>> {
        let (keyword, first) = (keyword(operator), inputs[0]);
        if let Some(odd) = inputs.iter().find(|columns| columns.len() != first.len()) {
            let at = odd.first().or(first.first()).map_or(0, |column| column.at);
            reject!(at, SYNTAX_ERROR, "each {keyword} query must have the same number of columns");
        }
        let typed = |column: &Output| (if column.untyped.is_some() { Type::UNKNOWN } else { column.ty }, column.at);
        let mut types = Vec::with_capacity(first.len());
        for position in 0..first.len() {
            let column = || inputs.iter().map(|columns| typed(&columns[position]));
            // Operands are matched two at a time, so two untyped ones at the start make `text`.
            let pair = |(ty, at), next| Ok((common_type(keyword, [(ty, at), next].into_iter())?, at));
            let ty: Result<_> = column().skip(1).try_fold(typed(&first[position]), pair);
            let (ty, at) = ty?;
            let compares = !all || operator != SetOperator::Union;
            if compares {
                require_equality(ty).at(at)?;
            }
            let mut ty = common_modifier(ty, column().map(|(ty, _)| ty));
            if self.has_collations {
                ty = settle_collation(ty, inputs.iter().map(|columns| &columns[position]), compares)?;
            }
            types.push(crate::bind::collated(&self.database, self.host.search_path(), ty, None)?);
        }
        Ok(types)
    }

    /// Casts the rows to these types.
    pub fn conform(&mut self, mut rows: Rows, types: &[Type], construct: &str) -> Result<Rows> {
        let mut projection = Vec::new();
        for (column, &ty) in rows.columns.iter_mut().zip(types) {
            if column.untyped.is_some() || !column.ty.is(ty) {
                let value = self.cast_to_common(column.operand(), ty, construct)?;
                if let Some(trace) = self.tracing().filter(|_| column.untyped.is_some()) {
                    trace.literals.insert(column.at, value.clone());
                }
                (column.id, column.ty, column.untyped) = (self.column_for(&value), value.ty, None);
                projection.push((column.id, value));
            }
        }
        Ok(Rows::new(rows.plan.project(projection), rows.columns))
    }

    /// New columns with the names of `first`.
    pub fn combined_columns(&mut self, first: &[Output], types: &[Type]) -> Vec<Output> {
        let column = |(first, &ty): (&Output, &Type)| {
            let id = self.new_column(ty);
            self.copy_shape(&first.value(), id);
            Output::new(&first.name, id, ty, first.at)
        };
        first.iter().zip(types).map(column).collect()
    }

    pub fn combine(&mut self, operator: SetOperator, all: bool, inputs: Vec<Rows>) -> Result<Rows> {
        let types =
            self.combined_types(operator, all, &inputs.iter().map(|rows| &*rows.columns).collect::<Vec<_>>())?;
        let mut outputs = self.combined_columns(&inputs[0].columns, &types);
        let columns: Vec<ColumnId> = outputs.iter().map(|output| output.id).collect();
        let inputs = inputs.into_iter().map(|rows| Ok(self.conform(rows, &types, keyword(operator))?.plan));
        let mut inputs: Vec<Plan> = inputs.collect::<Result<_>>()?;
        if operator != SetOperator::Union {
            let (right, left) = (Box::new(inputs.swap_remove(1)), Box::new(inputs.swap_remove(0)));
            let except = operator == SetOperator::Except;
            return Ok(Rows::new(Plan::new(Node::SetOp { left, right, except, all, columns }), outputs));
        }
        let mut plan = Plan::append(inputs, columns);
        if !all {
            let mut keys = Vec::new();
            for output in &mut outputs {
                let value = output.value();
                output.id = self.column_for(&value);
                keys.push((output.id, value));
            }
            if keys.is_empty() {
                // With no keys at all, an aggregate would return a row even for no input.
                keys.push((self.new_column(Type::BOOL), expr::Expr::boolean(true)));
            }
            plan = Plan::new(Node::Aggregate(Box::new(Aggregate { input: plan, keys, sets: None, calls: Vec::new() })));
        }
        Ok(Rows::new(plan, outputs))
    }
}
