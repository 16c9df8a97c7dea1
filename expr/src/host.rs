//! What an expression needs from outside its batch.

use std::sync::Arc;

use functions::Environment;
use types::{Batch, Column, Error, Result, Type, Value, Vector, error};

use crate::{ColumnId, Expr, Program, SubqueryId};

pub trait Host {
    fn environment(&self) -> &dyn Environment;

    /// One value.
    fn parameter(&self, index: u32, ty: Type) -> Result<Column>;

    /// The one current value of an enclosing query's column.
    fn variable(&self, id: ColumnId) -> Result<Column>;

    /// The subquery's result for `len` rows. Like each of `args`, it may be one value that stands for them all.
    fn subquery(&mut self, id: SubqueryId, args: &[Column], len: usize) -> Result<Column>;
}

/// The host of an expression that is not part of a query.
pub struct Standalone<'a> {
    pub environment: &'a dyn Environment,
    pub parameters: &'a [Value],
}

impl Host for Standalone<'_> {
    fn environment(&self) -> &dyn Environment {
        self.environment
    }

    fn parameter(&self, index: u32, ty: Type) -> Result<Column> {
        let missing = || error!(UNDEFINED_PARAMETER, "there is no parameter ${}", index + 1);
        Ok(Arc::new(Vector::single(ty.physical(), self.parameters.get(index as usize).ok_or_else(missing)?)))
    }

    fn variable(&self, id: ColumnId) -> Result<Column> {
        Err(Error::internal(format!("{id:?} has no value here")))
    }

    fn subquery(&mut self, _: SubqueryId, _: &[Column], _: usize) -> Result<Column> {
        Err(Error::unsupported("a subquery in this place"))
    }
}

pub fn evaluate_constant(expr: &Expr, parameters: &[Value], environment: &dyn Environment) -> Result<Value> {
    if let Some(value) = expr.as_constant() {
        return Ok(value.clone());
    }
    let host = &mut Standalone { environment, parameters };
    Ok(Program::compile(expr, &[]).evaluate(&Batch::unit(), host)?.value(0))
}
