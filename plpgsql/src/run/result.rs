//! What a routine returns.

use planner::bind::Expect;
use types::{BATCH_ROWS, Batch, Result, Type, Value, Vector, bail, error, record};

use super::sql::in_statement;
use super::variable::Slot;
use super::{Flow, Frame};
use crate::row::check_structure;
use crate::tree::{Query, Returned, Returns};
use crate::{Row, Shape};

impl Returns {
    /// Those of the batches of a set.
    fn column_types(&self) -> Vec<Type> {
        match &self.fields {
            Some(fields) if self.is_spread => fields.iter().map(|(_, ty)| *ty).collect(),
            _ => vec![self.ty],
        }
    }
}

impl Frame<'_> {
    fn returned_slot(&mut self, returned: &Returned) -> Result<(Slot, Type)> {
        match returned {
            Returned::Variable(variable) => Ok((self.slots[*variable].clone(), self.function.variables[*variable].ty)),
            Returned::Value(sql) => {
                let ty = Some(self.function.returns.ty).filter(|ty| !ty.is_row() && *ty != Type::TRIGGER);
                self.evaluate(sql, Expect::Value(ty)).map(|(value, ty)| (Slot::Scalar(value), ty))
            }
        }
    }

    pub(super) fn return_value(&mut self, returned: Option<&Returned>) -> Result<()> {
        self.returned = match returned {
            Some(&Returned::Variable(variable)) => {
                let slot = std::mem::replace(&mut self.slots[variable], Slot::Scalar(Value::Null));
                Some((slot, self.function.variables[variable].ty))
            }
            _ => returned.map(|returned| self.returned_slot(returned)).transpose()?,
        };
        Ok(())
    }

    pub(super) fn returned_row(&mut self, slot: Slot, ty: Type) -> Result<Row> {
        match slot {
            Slot::Row(row) => Ok(row),
            Slot::Scalar(value) if ty.is_row() || value.is_null() => self.take_apart(&value, Type::RECORD),
            _ => {
                bail!(DATATYPE_MISMATCH, "cannot return non-composite value from function returning composite type")
            }
        }
    }

    /// The values of the result's columns, from what was returned or else from the output parameters.
    fn result(&mut self, returned: Option<(Slot, Type)>, complaint: &str) -> Result<Vec<Value>> {
        let function = self.function;
        let returns = &function.returns;
        let mut row = match (returned, &function.outputs[..]) {
            (None, []) => return Ok(vec!["".into()]),
            (None, [only]) if !returns.is_spread => return Ok(vec![self.load(*only)?.0]),
            (None, outputs) => {
                let values = outputs.iter().map(|output| Ok(self.load(*output)?.0)).collect::<Result<_>>()?;
                Row::new(Type::RECORD, returns.fields.clone().unwrap_or_default(), values)
            }
            (Some((slot, ty)), _) if returns.ty.is_row() => self.returned_row(slot, ty)?,
            (Some((Slot::Scalar(value), ty)), _) => return Ok(vec![self.convert(value, ty, returns.ty)?]),
            (Some((Slot::List(mut list), ty)), _) => return Ok(vec![self.convert(list.pack(), ty, returns.ty)?]),
            (Some((Slot::Text(mut text), ty)), _) => return Ok(vec![self.convert(text.pack(), ty, returns.ty)?]),
            (Some((Slot::Row(row), _)), _) => {
                let value = row.encode(&self.host.environment().format())?;
                return Ok(vec![self.convert(value, row.ty, returns.ty)?]);
            }
        };
        if let Some(fields) = returns.fields.as_ref().filter(|_| row.fields.is_some() || returns.is_spread) {
            let values = row.conform(fields, complaint)?;
            if returns.is_spread {
                return Ok(values);
            }
            row = Row::new(returns.ty.base(), fields.clone(), values);
        }
        let value = row.encode(&self.host.environment().format())?;
        Ok(vec![self.convert(value, returns.ty.base(), returns.ty)?])
    }

    /// Appends the result of a function that returns one value.
    #[inline]
    pub(super) fn finish_into(&mut self, flow: Flow, results: &mut Vector) -> Result<()> {
        match &self.returned {
            Some((Slot::Scalar(value), ty)) if *ty == self.function.returns.ty && !ty.is_row() => results.push(value),
            _ => results.push(&self.finish(flow)?.pop().unwrap_or_default()),
        }
        self.returned = None;
        Ok(())
    }

    pub(super) fn finish(&mut self, flow: Flow) -> Result<Vec<Value>> {
        let function = self.function;
        self.location.place.set((0, ""));
        if function.returns.is_set {
            return self.flush().map(|()| Vec::new());
        }
        if flow != Flow::Return && function.outputs.is_empty() && function.returns.ty != Type::VOID {
            bail!(FUNCTION_EXECUTED_NO_RETURN_STATEMENT, "control reached end of function without RETURN");
        }
        self.location.place.set((0, "while casting return value to function's return type"));
        let returned = self.returned.take();
        self.result(returned, "returned record type does not match expected record type")
    }

    pub(super) fn return_next(&mut self, returned: Option<&Returned>) -> Result<()> {
        let function = self.function;
        if self.pending.is_empty() {
            self.pending = function.returns.column_types().iter().map(|ty| Vector::new(ty.physical())).collect();
        }
        let mut bytes = 0;
        let mut push = |column: &mut Vector, value: &Value| {
            bytes += value.as_bytes().map_or(0, <[u8]>::len);
            column.push(value);
        };
        let outputs = function.outputs.iter().map(|&output| &self.slots[output]);
        let plain = outputs.map_while(|slot| if let Slot::Scalar(value) = slot { Some(value) } else { None });
        if returned.is_none() && function.returns.is_spread && plain.clone().count() == self.pending.len() {
            self.pending.iter_mut().zip(plain).for_each(|(column, value)| push(column, value));
        } else {
            let returned = returned.map(|returned| self.returned_slot(returned)).transpose()?;
            let values = self.result(returned, "wrong record type supplied in RETURN NEXT")?;
            self.pending.iter_mut().zip(&values).for_each(|(column, value)| push(column, value));
        }
        self.pending_bytes += bytes;
        if self.pending[0].len() == BATCH_ROWS || self.pending_bytes > 1 << 20 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.pending_bytes = 0;
        match self.pending.first().map(Vector::len).filter(|&len| len > 0) {
            Some(len) => (self.sink)(Batch::from_vectors(std::mem::take(&mut self.pending), len)),
            None => Ok(()),
        }
    }

    pub(super) fn return_query(&mut self, query: &Query) -> Result<()> {
        self.flush()?;
        let Some(statement) = self.query(query, false)? else {
            bail!(SYNTAX_ERROR, "empty query does not return tuples")
        };
        let (plan, returns) = (&statement.ready.plan, &self.function.returns);
        let failed = |error| in_statement(error, &statement.text);
        let columns = plan
            .columns
            .clone()
            .ok_or_else(|| failed(error!(SYNTAX_ERROR, "{} query does not return tuples", plan.tag)))?;
        let is_whole = returns.ty.is_row() && !returns.is_spread;
        let lone = || Shape::from([(self.function.title.split('(').next().unwrap_or_default().to_owned(), returns.ty)]);
        let expected = returns.fields.clone().unwrap_or_else(|| if is_whole { columns.clone() } else { lone() });
        check_structure(&columns, &expected, "structure of query does not match function result type")
            .map_err(failed)?;
        let is_as_declared = returns.ty.is_composite() && self.host.fields_of(returns.ty.base())? == expected;
        let (environment, sink) = (self.host.environment(), &mut self.sink);
        let rows = self.host.run(plan, statement.arguments, usize::MAX, &mut |batch| {
            if !is_whole {
                return sink(batch);
            }
            let format = environment.format();
            if is_as_declared {
                return sink(Batch::from_vectors(
                    [record::from_columns(returns.ty.base(), &format, &batch)?],
                    batch.len,
                ));
            }
            let mut rows = Vector::with_capacity(returns.ty.physical(), batch.len);
            for row in 0..batch.len {
                rows.push(&Row::new(returns.ty.base(), expected.clone(), batch.row(row)).encode(&format)?);
            }
            sink(Batch::from_vectors([rows], batch.len))
        });
        self.count_rows(rows.map_err(failed)?);
        Ok(())
    }
}
