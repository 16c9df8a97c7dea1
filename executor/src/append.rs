//! UNION ALL.

use planner::plan::Plan;
use types::{Batch, Result};

use crate::Context;
use crate::build::Builder;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

struct Append {
    inputs: Vec<BoxedOperator>,
    current: usize,
}

pub(crate) fn build(builder: &mut Builder<'_>, inputs: &[Plan]) -> Result<BoxedOperator> {
    let inputs = inputs.iter().map(|input| builder.build(input)).collect::<Result<_>>()?;
    Ok(Box::new(Append { inputs, current: 0 }))
}

impl Operator for Append {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.current = 0;
        self.inputs.iter_mut().try_for_each(|input| input.open(cx))
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        while let Some(input) = self.inputs.get_mut(self.current) {
            match input.next(cx, wanted)? {
                None => self.current += 1,
                batch => return Ok(batch),
            }
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.inputs.iter_mut().for_each(|input| input.close());
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        self.inputs.iter_mut().for_each(|input| input.narrow(column, filter));
    }
}
