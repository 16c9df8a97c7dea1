//! `IN`, `ANY` and `ALL` over a subquery's rows.

use std::sync::Arc;

use expr::{ColumnId, Expr, Needs, Op, Program};
use planner::plan::Subquery;
use types::{BATCH_ROWS, Batch, Column, CompareOp, NO_ROW, Physical, Result, Value, Vector};

use super::one_row;
use crate::build::evaluate_all;
use crate::hash::{KeyLayout, KeyTable};
use crate::join::common_type;
use crate::operator::Operator;
use crate::{Budget, Context, Spool};

pub(super) struct AnyTest {
    /// Over the subquery's output, with the parameters as variables.
    test: Program,
    parameters: Vec<ColumnId>,
    hashed: Option<Hashed>,
}

/// For a test that is a conjunction of equalities.
struct Hashed {
    outer: Vec<Program>,
    inner: Vec<Program>,
    layout: KeyLayout,
}

pub(super) struct AnyRows {
    rows: Spool,
    table: Option<KeyTable>,
    has_nulls: bool,
    _budget: Budget,
}

impl AnyTest {
    pub fn new(test: &Expr, subquery: &Subquery, runs_once: bool) -> Self {
        let (parameters, output) = (&subquery.parameters, &subquery.plan.output);
        let only = |expr: &Expr, columns: &[ColumnId]| expr.columns().all(|id| columns.contains(&id));
        let sides = |equality: Expr| match (&equality.op, <[Expr; 2]>::try_from(equality.args).ok()?) {
            (Op::Compare(CompareOp::Eq), [left, right]) if only(&left, parameters) && only(&right, output) => {
                Some((left, right))
            }
            _ => None,
        };
        let pairs: Option<Vec<_>> = test.clone().into_conjuncts().into_iter().map(sides).collect();
        let hashed = pairs.filter(|pairs| runs_once && !pairs.is_empty()).map(|pairs| Hashed {
            outer: pairs.iter().map(|(outer, _)| Program::compile(outer, parameters)).collect(),
            inner: pairs.iter().map(|(_, inner)| Program::compile(inner, output)).collect(),
            layout: KeyLayout::new(&pairs.iter().map(|(a, b)| common_type(a.ty, b.ty)).collect::<Vec<_>>(), true),
        });
        Self { test: Program::compile(test, output), parameters: parameters.clone(), hashed }
    }

    pub fn suits_workers(&self) -> bool {
        let needs = Needs::of([&self.test]);
        !needs.is_volatile() && needs.subqueries.is_empty()
    }

    pub fn collect(&self, root: &mut dyn Operator, cx: &mut Context) -> Result<AnyRows> {
        let (mut rows, mut budget, mut has_nulls) = (Spool::new(cx.budget()), cx.budget(), false);
        let mut table = self.hashed.as_ref().map(|hashed| KeyTable::new(hashed.layout.width()));
        while let Some(batch) = root.next(cx, BATCH_ROWS)? {
            runtime::check_interrupt()?;
            if let (Some(hashed), Some(table)) = (&self.hashed, &mut table) {
                let keys = evaluate_all(&hashed.inner, &batch, cx)?;
                has_nulls |= keys.iter().any(|key| key.has_nulls());
                table.insert(&hashed.layout.pack(&keys, batch.len));
                budget.require(table.memory())?;
            }
            rows.push(batch)?;
        }
        Ok(AnyRows { rows, table, has_nulls, _budget: budget })
    }

    pub fn evaluate(&self, rows: &AnyRows, args: &[Column], cx: &mut Context) -> Result<Vector> {
        if rows.rows.rows() == 0 {
            return Ok(vec![false].into());
        }
        let len = args.iter().map(|arg| arg.len()).max().unwrap_or(1);
        let mut results = Vector::with_capacity(Physical::Bool, len);
        let (Some(hashed), Some(table)) = (&self.hashed, &rows.table) else {
            for row in 0..len {
                results.push(&self.search(rows, &one_row(args, row), cx)?);
            }
            return Ok(results);
        };
        let full_length = |arg: &Column| if arg.len() == len { arg.clone() } else { Arc::new(arg.repeat(0, len)) };
        let keys = evaluate_all(&hashed.outer, &Batch::new(args.iter().map(full_length).collect(), len), cx)?;
        for (row, number) in table.find(&hashed.layout.pack(&keys, len)).into_iter().enumerate() {
            let is_null = keys.iter().any(|key| key.is_null(row));
            results.push(&match (is_null, number != NO_ROW) {
                (false, found) if found || !rows.has_nulls => found.into(),
                _ if keys.len() == 1 => Value::Null,
                // With NULLs in some columns, the others decide between false and unknown.
                _ => self.search(rows, &one_row(args, row), cx)?,
            });
        }
        Ok(results)
    }

    fn search(&self, rows: &AnyRows, args: &[Column], cx: &mut Context) -> Result<Value> {
        self.parameters.iter().zip(args).for_each(|(&id, arg)| cx.set_variable(id, arg.clone()));
        let mut unknown = false;
        for stored in rows.rows.stored() {
            runtime::check_interrupt()?;
            let results = self.test.evaluate(&stored.read()?, cx)?;
            if results.values::<bool>().iter().enumerate().any(|(row, &value)| value && !results.is_null(row)) {
                return Ok(true.into());
            }
            unknown |= results.has_nulls();
        }
        Ok(if unknown { Value::Null } else { false.into() })
    }
}
