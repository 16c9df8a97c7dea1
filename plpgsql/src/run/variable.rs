//! Reading and setting variables.

use expr::{Expr, Op};
use parser::ast;
use planner::bind::Expect;
use types::{Result, Severity, Type, Value, bail, error};

use super::formula::{ArrayUse, Formula};
use super::list::List;
use super::text::Text;
use super::{Frame, word};
use crate::tree::{Sql, Target, Variable, VariableId};
use crate::{Check, Row, Shape};

#[derive(Clone)]
pub(super) enum Slot {
    Scalar(Value),
    Row(Row),
    List(Box<List>),
    Text(Box<Text>),
}

/// A variable, and the place of any field.
pub(super) type Source = (VariableId, Option<usize>);

/// The variable that is all of an expression.
pub(super) fn named_by(expr: &Expr, sources: &[Source]) -> Option<VariableId> {
    let Op::Parameter(index) = expr.without_relabel().op else { return None };
    let (variable, field) = sources[index as usize];
    field.is_none().then_some(variable)
}

impl Slot {
    #[inline(always)]
    pub fn set(&mut self, value: Value) {
        match self {
            Self::Scalar(old) => drop(std::mem::replace(old, value)),
            _ => *self = Self::Scalar(value),
        }
    }

    #[inline]
    pub fn reset(&mut self, variable: &Variable) {
        if variable.ty.is_row() { *self = Self::null(variable) } else { self.set(Value::Null) }
    }

    pub fn null(variable: &Variable) -> Self {
        match variable.ty.is_row() {
            true => Self::Row(Row::null(variable.ty, variable.fields.clone())),
            false => Self::Scalar(Value::Null),
        }
    }
}

impl Frame<'_> {
    /// The value and its type.
    pub(super) fn load(&mut self, variable: VariableId) -> Result<(Value, Type)> {
        match &mut self.slots[variable] {
            Slot::Scalar(value) => Ok((value.clone(), self.function.variables[variable].ty)),
            Slot::List(list) => Ok((list.pack(), self.function.variables[variable].ty)),
            Slot::Text(text) => Ok((text.pack(), self.function.variables[variable].ty)),
            Slot::Row(row) => Ok((row.encode(&self.host.environment().format())?, row.ty)),
        }
    }

    #[inline]
    pub(super) fn read(&mut self, (variable, field): Source) -> Result<Value> {
        Ok(match (&self.slots[variable], field) {
            (Slot::Scalar(value), _) => value.clone(),
            (Slot::Row(row), Some(place)) => row.field(place),
            _ => self.load(variable)?.0,
        })
    }

    /// The place and the type of a row's field.
    pub(super) fn find_field(&self, variable: VariableId, field: &str) -> Result<(usize, Type)> {
        let Slot::Row(row) = &self.slots[variable] else { unreachable!("only a row has fields") };
        row.find(&self.function.variables[variable].name, field)
    }

    pub(super) fn type_of(&self, target: &Target) -> Result<Type> {
        match &target.field {
            Some(field) => self.find_field(target.variable, field).map(|(_, ty)| ty),
            None => Ok(self.function.variables[target.variable].ty),
        }
    }

    pub(super) fn take_apart(&mut self, value: &Value, ty: Type) -> Result<Row> {
        let mut row = match value.as_bytes() {
            Some(bytes) => Row::decode(bytes, &self.host.environment().format()),
            None => Row::null(ty, None),
        };
        if row.ty.is_composite() {
            row.shape = Some(self.host.fields_of(row.ty)?);
        }
        Ok(row)
    }

    pub(super) fn convert(&mut self, value: Value, from: Type, to: Type) -> Result<Value> {
        if from == to || from.plain() == to { Ok(value) } else { self.host.convert(value, from, to) }
    }

    fn refuse_null(&self, variable: VariableId) -> Result<()> {
        let Variable { name, not_null, .. } = &self.function.variables[variable];
        if *not_null {
            bail!(NULL_VALUE_NOT_ALLOWED, "null value cannot be assigned to variable \"{name}\" declared NOT NULL");
        }
        Ok(())
    }

    /// The value is of the variable's type.
    #[inline]
    pub(super) fn store(&mut self, variable: VariableId, value: Value) -> Result<()> {
        if value.is_null() {
            self.refuse_null(variable)?;
        }
        if !matches!(self.slots[variable], Slot::Row(_)) {
            self.slots[variable].set(value);
            return Ok(());
        }
        let row = self.take_apart(&value, self.function.variables[variable].ty)?;
        self.store_row(variable, row)
    }

    /// A `record` takes the row's shape. A composite has each field cast.
    fn store_row(&mut self, variable: VariableId, mut row: Row) -> Result<()> {
        let declared = &self.function.variables[variable];
        if row.fields.is_none() {
            self.refuse_null(variable)?;
        }
        if let Some(shape) = &declared.fields {
            let fields = match (row.shape, row.fields) {
                (Some(given), Some(fields)) => {
                    let wanted = shape.iter().map(|(_, ty)| *ty);
                    let paired = self.pair(shape.len(), &given, fields)?.zip(wanted);
                    Some(
                        paired
                            .map(|((value, from), to)| self.convert(value, from.unwrap_or(to.base()), to))
                            .collect::<Result<_>>()?,
                    )
                }
                _ => None,
            };
            row = Row { ty: declared.ty, shape: Some(shape.clone()), fields };
        }
        self.check_domain(&row)?;
        self.slots[variable] = Slot::Row(row);
        Ok(())
    }

    fn check_domain(&mut self, row: &Row) -> Result<()> {
        if row.ty.domain().is_some() {
            let value = row.encode(&self.host.environment().format())?;
            self.host.convert(value, row.ty.base(), row.ty)?;
        }
        Ok(())
    }

    /// A value and its type for each of `wanted` places. Those that are missing are NULL.
    fn pair<'s>(
        &mut self,
        wanted: usize,
        shape: &'s [(String, Type)],
        values: Vec<Value>,
    ) -> Result<impl Iterator<Item = (Value, Option<Type>)> + use<'s>> {
        if wanted != shape.len()
            && let Some(severity) = self.host.severity_of(Check::StrictMultiAssignment)
        {
            let setting = if severity == Severity::Error { "extra_errors" } else { "extra_warnings" };
            let report = error!(DATATYPE_MISMATCH, "number of source and target fields in assignment does not match")
                .detail(format!("strict_multi_assignment check of {setting} is active."))
                .hint("Make sure the query returns the exact list of columns.");
            self.host.report(report.severity(severity))?;
        }
        let given = values.into_iter().zip(shape.iter().map(|(_, ty)| Some(*ty)));
        Ok(given.chain(std::iter::repeat((Value::Null, None))).take(wanted))
    }

    /// `from` is None for a NULL of no type.
    #[inline(always)]
    pub(super) fn assign(&mut self, target: &Target, value: Value, from: Option<Type>) -> Result<()> {
        match &mut self.slots[target.variable] {
            slot @ Slot::Scalar(_) if from == Some(self.function.variables[target.variable].ty) && !value.is_null() => {
                slot.set(value);
                Ok(())
            }
            _ => self.assign_converted(target, value, from),
        }
    }

    fn assign_converted(&mut self, target: &Target, value: Value, from: Option<Type>) -> Result<()> {
        let Some(field) = &target.field else {
            let to = self.function.variables[target.variable].ty;
            let from = from.unwrap_or(to.base());
            if to.is_row() && (from.is_row() || value.is_null()) {
                let row = self.take_apart(&value, if from.is_row() { from.plain() } else { to })?;
                return self.store_row(target.variable, row);
            }
            if to == Type::RECORD {
                bail!(DATATYPE_MISMATCH, "cannot assign non-composite value to a record variable");
            }
            let value = self.convert(value, from, to)?;
            return self.store(target.variable, value);
        };
        let (position, to) = self.find_field(target.variable, field)?;
        let value = self.convert(value, from.unwrap_or(to.base()), to)?;
        let Slot::Row(row) = &mut self.slots[target.variable] else { unreachable!("only a row has fields") };
        let width = row.shape.as_ref().map_or(0, |shape| shape.len());
        if row.ty.domain().is_none() {
            row.fields.get_or_insert_with(|| vec![Value::Null; width])[position] = value;
            return Ok(());
        }
        let mut changed = row.clone();
        changed.fields.get_or_insert_with(|| vec![Value::Null; width])[position] = value;
        self.store_row(target.variable, changed)
    }

    /// Puts a query's row in one row variable, or in a list of others. With no row, they become NULL.
    pub(super) fn assign_row(&mut self, targets: &[Target], shape: &Shape, values: Option<Vec<Value>>) -> Result<()> {
        let values = values.unwrap_or_else(|| vec![Value::Null; shape.len()]);
        if let [Target { variable, field: None }] = *targets
            && let Slot::Row(_) = self.slots[variable]
        {
            return self.store_row(variable, Row::new(Type::RECORD, shape.clone(), values));
        }
        if targets.len() == shape.len() {
            let mut all = targets.iter().zip(values).zip(shape.iter());
            return all.try_for_each(|((target, value), (_, from))| self.assign(target, value, Some(*from)));
        }
        let paired = self.pair(targets.len(), shape, values)?;
        targets.iter().zip(paired).try_for_each(|(target, (value, from))| self.assign(target, value, from))
    }

    #[inline(always)]
    pub(super) fn assign_expression(&mut self, target: &Target, part: Option<&ast::Expr>, sql: &Sql) -> Result<()> {
        if matches!(self.slots[target.variable], Slot::Scalar(_))
            && let Some((word, physical)) = self.word(sql)
        {
            self.slots[target.variable].set(word::to_value(word, physical));
            return Ok(());
        }
        self.assign_value(target, part, sql)
    }

    #[inline(never)]
    fn assign_value(&mut self, target: &Target, part: Option<&ast::Expr>, sql: &Sql) -> Result<()> {
        let ready = self.settled(sql).filter(|ready| ready.replaces.get());
        let Some((formula, _)) = ready.as_ref().and_then(|ready| ready.formula.as_ref()) else {
            return self.assign_any(target, part, sql);
        };
        let mut value = Value::Null;
        self.compute_into(formula, &mut value)?;
        if value.is_null() {
            self.refuse_null(target.variable)?;
        }
        self.slots[target.variable].set(value);
        Ok(())
    }

    #[inline(never)]
    fn assign_any(&mut self, target: &Target, part: Option<&ast::Expr>, sql: &Sql) -> Result<()> {
        let ty = self.type_of(target)?;
        let is_plain = target.field.is_none() && !ty.is_row();
        let expect = match part {
            Some(part) => Expect::Part(part),
            None => Expect::Value(Some(ty).filter(|ty| !ty.is_row() || target.field.is_some())),
        };
        let ready = self.ready(sql, expect, false)?;
        if let Some((Formula::OfArray(array, ArrayUse::Put, operation), _)) = &ready.formula
            && is_plain
            && *array == target.variable
        {
            return self.put_element(*array, operation);
        }
        if let Some((formula, _)) = &ready.formula
            && is_plain
            && part.is_none()
            && self.extend_text(target.variable, formula)?
        {
            return Ok(());
        }
        let (value, from) = self.evaluate_ready(sql, &ready)?;
        if is_plain && part.is_none() {
            let appends = |(formula, _): &(Formula, Type)| formula.suffixes_of(target.variable).is_some();
            ready.replaces.set(!ready.formula.as_ref().is_some_and(appends));
            self.store(target.variable, value)
        } else {
            self.assign(target, value, Some(from))
        }
    }
}
