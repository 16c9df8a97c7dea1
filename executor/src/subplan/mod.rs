//! Subqueries within expressions.
//!
//! A subquery runs once for each row, or once for as long as the values that its plan uses stay the same: so one that
//! uses none runs once in the statement.

mod any;

use std::sync::Arc;

use expr::{ColumnId, Op, SubqueryId};
use functions::Volatility;
use planner::plan::{Node, Plan, Query, SubqueryKind};
use types::array::Array;
use types::{BATCH_ROWS, Column, Error, Result, Type, Value, Vector, bail};

use self::any::{AnyRows, AnyTest};
use crate::Context;
use crate::build::Builder;
use crate::operator::{BoxedOperator, Operator};
use crate::parallel::Gather;

#[derive(Default)]
pub(crate) struct Subplans(Vec<Option<Subplan>>);

struct Subplan {
    spec: Arc<Spec>,
    /// Absent while it runs, and in a worker, which gets the answer ready made.
    root: Option<BoxedOperator>,
    last: Option<Last>,
}

struct Spec {
    kind: Kind,
    parameters: Vec<ColumnId>,
    /// The positions of those that the plan uses.
    correlated: Vec<usize>,
    /// Of the first output column.
    ty: Type,
    is_volatile: bool,
    reads_cte: bool,
}

enum Kind {
    Exists,
    Scalar,
    Array,
    Any(AnyTest),
}

#[derive(Clone)]
struct Last {
    key: Vec<Value>,
    generation: u64,
    answer: Answer,
}

#[derive(Clone)]
enum Answer {
    Value(Column),
    Rows(Arc<AnyRows>),
}

impl Subplans {
    pub fn build(builder: &mut Builder<'_>, id: SubqueryId) -> Result<()> {
        let query = builder.query;
        builder.subplans.0.resize_with(query.subqueries.len(), || None);
        if builder.subplans.0[id.0 as usize].is_some() {
            return Ok(());
        }
        let subquery = query.subquery(id);
        let plan = &subquery.plan;
        let is_used = |id: ColumnId| plan.expressions().any(|expr| expr.columns().any(|used| used == id));
        let correlated: Vec<_> =
            (0..subquery.parameters.len()).filter(|&at| is_used(subquery.parameters[at])).collect();
        let kind = match &subquery.kind {
            SubqueryKind::Exists => Kind::Exists,
            SubqueryKind::Scalar => Kind::Scalar,
            SubqueryKind::Array => Kind::Array,
            SubqueryKind::Any(test) => Kind::Any(AnyTest::new(test, subquery, correlated.is_empty())),
        };
        let root = builder.build(plan)?;
        let root = if matches!(kind, Kind::Any(_)) { Gather::if_useful(root, plan) } else { root };
        let calls_volatile =
            |plan: &Plan| plan.node.expressions().iter().any(|expr| expr.volatility() == Volatility::Volatile);
        let spec = Spec {
            kind,
            parameters: subquery.parameters.clone(),
            ty: plan.output.first().map_or(Type::BOOL, |&id| query.type_of(id)),
            is_volatile: !correlated.is_empty() && anywhere(query, plan, &calls_volatile),
            correlated,
            reads_cte: anywhere(query, plan, &|plan| matches!(plan.node, Node::CteScan { .. })),
        };
        builder.subplans.0[id.0 as usize] = Some(Subplan { spec: Arc::new(spec), root: Some(root), last: None });
        Ok(())
    }

    fn get(&mut self, id: SubqueryId) -> Result<&mut Subplan> {
        self.0.get_mut(id.0 as usize).and_then(Option::as_mut).ok_or_else(|| Error::internal("a subquery has no plan"))
    }

    /// Whether it runs again for each row, whatever its operands.
    pub fn is_volatile(&self, id: SubqueryId) -> bool {
        self.0.get(id.0 as usize).and_then(Option::as_ref).is_some_and(|subplan| subplan.spec.is_volatile)
    }

    pub fn evaluate(cx: &mut Context, id: SubqueryId, args: &[Column], len: usize) -> Result<Column> {
        let spec = cx.subplans.get(id)?.spec.clone();
        let result_for = |cx: &mut Context, args: &[Column]| match (Self::answer(cx, id, &spec, args)?, &spec.kind) {
            (Answer::Rows(rows), Kind::Any(test)) => test.evaluate(&rows, args, cx).map(Arc::new),
            (Answer::Value(value), _) => Ok(value),
            (Answer::Rows(_), _) => unreachable!("only ANY keeps rows"),
        };
        if !spec.is_volatile && spec.correlated.iter().all(|&at| args[at].len() == 1) {
            return result_for(cx, args);
        }
        let varying = spec.correlated.iter().filter(|&&at| args[at].len() == len);
        let (layout, columns) = varying.map(|&at| (spec.parameters[at], args[at].clone())).unzip();
        cx.with_outer_rows(layout, types::Batch::new(columns, len), |cx| {
            // With no rows, nothing else gives the results their form.
            let mut results = Vector::new(match spec.kind {
                Kind::Exists | Kind::Any(_) => types::Physical::Bool,
                Kind::Scalar => spec.ty.physical(),
                Kind::Array => types::Physical::Bytes,
            });
            for row in 0..len {
                runtime::check_interrupt()?;
                cx.at_outer_row(row);
                results.append(&*result_for(cx, &one_row(args, row))?);
            }
            Ok(Arc::new(results))
        })
    }

    /// Whether the subquery has one answer for all rows, which it then has ready.
    pub fn settle(cx: &mut Context, id: SubqueryId) -> bool {
        let Ok(spec) = cx.subplans.get(id).map(|subplan| subplan.spec.clone()) else { return false };
        let is_simple = spec.correlated.is_empty() && !matches!(&spec.kind, Kind::Any(test) if !test.suits_workers());
        // An error is left to come again, if the subquery is ever reached.
        is_simple && Self::answer(cx, id, &spec, &[]).is_ok()
    }

    fn answer(cx: &mut Context, id: SubqueryId, spec: &Spec, args: &[Column]) -> Result<Answer> {
        let key: Vec<Value> = spec.correlated.iter().map(|&at| args[at].value(0)).collect();
        let generation = cx.ctes.generation;
        let subplan = cx.subplans.get(id)?;
        if let Some(last) = &subplan.last {
            let is_current = !spec.reads_cte || last.generation == generation || subplan.root.is_none();
            if last.key == key && is_current && !spec.is_volatile {
                return Ok(last.answer.clone());
            }
        }
        let mut root = subplan.root.take().ok_or_else(|| Error::internal("a subquery needs its own result"))?;
        spec.correlated.iter().for_each(|&at| cx.set_variable(spec.parameters[at], args[at].clone()));
        let answer = runtime::check_stack().and_then(|()| spec.run(&mut *root, cx));
        let generation = cx.ctes.generation;
        let subplan = cx.subplans.get(id)?;
        subplan.root = Some(root);
        subplan.last = answer.as_ref().ok().map(|answer| Last { key, generation, answer: answer.clone() });
        answer
    }

    pub fn for_worker(&self) -> Self {
        let copy = |subplan: &Subplan| Subplan { spec: subplan.spec.clone(), root: None, last: subplan.last.clone() };
        Self(self.0.iter().map(|subplan| subplan.as_ref().map(copy)).collect())
    }

    pub fn close(&mut self) {
        for subplan in self.0.iter_mut().flatten() {
            subplan.last = None;
            subplan.root.iter_mut().for_each(|root| root.close());
        }
    }
}

impl Spec {
    fn run(&self, root: &mut dyn Operator, cx: &mut Context) -> Result<Answer> {
        root.open(cx)?;
        let value = match &self.kind {
            Kind::Any(test) => return test.collect(root, cx).map(|rows| Answer::Rows(Arc::new(rows))),
            Kind::Exists => {
                root.expect(1);
                vec![root.next(cx, 1)?.is_some()].into()
            }
            Kind::Scalar => match root.next(cx, 2)? {
                None => Vector::all_null(self.ty.physical(), 1),
                Some(batch) if batch.len == 1 && root.next(cx, 1)?.is_none() => {
                    return Ok(Answer::Value(batch.columns[0].clone()));
                }
                Some(_) => {
                    bail!(CARDINALITY_VIOLATION, "more than one row returned by a subquery used as an expression")
                }
            },
            Kind::Array => {
                let (mut values, mut budget) = (Vector::new(self.ty.physical()), cx.budget());
                while let Some(batch) = root.next(cx, BATCH_ROWS)? {
                    runtime::check_interrupt()?;
                    values.append(&batch.columns[0]);
                    budget.require(values.memory())?;
                }
                let array = match self.ty.element() {
                    Some(element) if self.ty.array().is_none() => Array::stack(element, &values)?,
                    _ => Array::list(self.ty, values),
                };
                Vector::single(types::Physical::Bytes, &array.to_value())
            }
        };
        Ok(Answer::Value(Arc::new(value)))
    }
}

/// One row of arguments, some of which may be one value for all rows.
fn one_row(args: &[Column], row: usize) -> Vec<Column> {
    args.iter().map(|arg| if arg.len() == 1 { arg.clone() } else { Arc::new(arg.slice(row..row + 1)) }).collect()
}

/// Whether any node passes the test, those of nested subqueries included.
fn anywhere(query: &Query, plan: &Plan, test: &dyn Fn(&Plan) -> bool) -> bool {
    let in_subquery =
        |node: &expr::Expr| matches!(node.op, Op::Subquery(id) if anywhere(query, &query.subquery(id).plan, test));
    plan.nodes().any(test) || plan.expressions().flat_map(expr::Expr::nodes).any(in_subquery)
}
