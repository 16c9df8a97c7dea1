//! From pushed-down conditions to the table AM's scan keys.

use std::sync::Arc;

use catalog::Table;
use expr::{Expr, Program};
use planner::plan::KeyShape;
use storage::am::{ScanKey, ValueSet};
use types::array::Array;
use types::like::Pattern;
use types::{CompareOp, Result, Type, Value};

use crate::Context;
use crate::operator::RuntimeFilter;
use planner::plan::clamp::{Clamped, clamp, clamp_elements};

/// A key whose values are computed when a scan starts.
pub(super) enum KeyTemplate {
    Ready(ScanKey),
    Compare { column: usize, op: CompareOp, value: Program },
    Distinct { column: usize, value: Program, negated: bool },
    Quantified { column: usize, op: CompareOp, all: bool, array: Program },
    Like { column: usize, pattern: Program, negated: bool },
    And(Vec<Self>),
    Or(Vec<Self>),
}

impl KeyTemplate {
    pub fn new(shape: KeyShape<'_>) -> Self {
        let compile = |value: &Expr| Program::compile(value, &[]);
        match shape {
            KeyShape::Compare { column, op, value } => Self::Compare { column, op, value: compile(value) },
            KeyShape::CompareColumns { left, op, right } => Self::Ready(ScanKey::CompareColumns { left, op, right }),
            KeyShape::Distinct { column, value, negated } => Self::Distinct { column, value: compile(value), negated },
            KeyShape::Quantified { column, op, all, array } => {
                Self::Quantified { column, op, all, array: compile(array) }
            }
            KeyShape::IsNull { column, negated } => Self::Ready(ScanKey::IsNull { column, negated }),
            KeyShape::Truth { column, value } => {
                Self::Ready(ScanKey::Compare { column, op: CompareOp::Eq, value: value.into() })
            }
            KeyShape::Like { column, pattern, negated } => Self::Like { column, pattern: compile(pattern), negated },
            KeyShape::And(shapes) => Self::And(shapes.into_iter().map(Self::new).collect()),
            KeyShape::Or(shapes) => Self::Or(shapes.into_iter().map(Self::new).collect()),
        }
    }

    pub fn evaluate_all(templates: &[Self], table: &Table, cx: &mut Context) -> Result<Vec<ScanKey>> {
        templates.iter().map(|template| template.evaluate(table, cx)).collect()
    }

    fn evaluate(&self, table: &Table, cx: &mut Context) -> Result<ScanKey> {
        Ok(match *self {
            Self::Ready(ref key) => key.clone(),
            Self::Compare { column, op, ref value } => {
                comparison(table, column, op, value.evaluate_once(cx)?, value.ty())?
            }
            Self::Distinct { column, ref value, negated } => match value.evaluate_once(cx)? {
                Value::Null => ScanKey::IsNull { column, negated: !negated },
                other if negated => comparison(table, column, CompareOp::Eq, other, value.ty())?,
                other => ScanKey::Or(vec![
                    comparison(table, column, CompareOp::Ne, other, value.ty())?,
                    ScanKey::IsNull { column, negated: false },
                ]),
            },
            Self::Quantified { column, op, all, ref array } => match array.evaluate_once(cx)?.as_bytes() {
                Some(array) => quantified(table, column, op, all, Array::decode(array))?,
                None => ScanKey::False,
            },
            Self::Like { column, ref pattern, negated } => match pattern.evaluate_once(cx)?.as_str() {
                Some(pattern) => ScanKey::Like { column, pattern: Arc::new(Pattern::new(pattern, false)?), negated },
                None => ScanKey::False,
            },
            Self::And(ref templates) => ScanKey::And(Self::evaluate_all(templates, table, cx)?),
            Self::Or(ref templates) => ScanKey::Or(Self::evaluate_all(templates, table, cx)?),
        })
    }
}

fn comparison(table: &Table, column: usize, op: CompareOp, value: Value, ty: Type) -> Result<ScanKey> {
    Ok(match clamp(table.columns[column].ty, op, value, ty)? {
        Clamped::Never => ScanKey::False,
        Clamped::NotNull => ScanKey::IsNull { column, negated: true },
        Clamped::Compare(op, value) => ScanKey::Compare { column, op, value },
    })
}

fn quantified(table: &Table, column: usize, op: CompareOp, all: bool, array: Array) -> Result<ScanKey> {
    let ty = table.columns[column].ty;
    if op == if all { CompareOp::Ne } else { CompareOp::Eq } {
        let had_elements = !array.values.is_empty();
        let values = clamp_elements(ty, array)?;
        if all && had_elements && values.is_empty() {
            return Ok(ScanKey::IsNull { column, negated: true });
        }
        return Ok(ScanKey::In { column, set: Arc::new(ValueSet::new(ty, &values)), negated: all });
    }
    let each = (0..array.values.len()).map(|row| comparison(table, column, op, array.values.value(row), array.element));
    Ok(if all { ScanKey::And } else { ScanKey::Or }(each.collect::<Result<_>>()?))
}

/// `None` if the filter does not suit the column.
pub(super) fn runtime_key(table: &Table, column: usize, filter: &RuntimeFilter) -> Option<ScanKey> {
    match filter {
        RuntimeFilter::Keys(filter) => Some(ScanKey::Join { column, filter: filter.clone() }),
        RuntimeFilter::Bound { op, value, ty, keeps_nulls } => {
            let column_type = table.columns[column].ty;
            let bound = comparison(table, column, *op, value.clone(), *ty).ok().filter(|_| column_type.is(*ty))?;
            let has_nulls = *keeps_nulls && !table.columns[column].not_null;
            Some(if has_nulls { ScanKey::Or(vec![bound, ScanKey::IsNull { column, negated: false }]) } else { bound })
        }
    }
}
