//! Blocks, and catching errors.

use types::{Error, Result, Severity, SqlState, Value};

use super::variable::Slot;
use super::{Flow, Frame};
use crate::host::Place;
use crate::tree::{Block, Handler, Target};

/// An error, and where in this routine it was met.
#[derive(Clone)]
pub(super) struct Caught {
    pub error: Error,
    pub place: Place,
}

impl Handler {
    fn catches(&self, error: &Error) -> bool {
        let (state, code) = (error.state, error.state.code());
        let matches = |condition: &Option<SqlState>| match condition {
            None => !matches!(state, SqlState::QUERY_CANCELED | SqlState::ASSERT_FAILURE),
            Some(wanted) => {
                *wanted == state || wanted.code().strip_suffix("000").is_some_and(|class| code.starts_with(class))
            }
        };
        error.severity != Severity::Fatal && self.conditions.iter().any(matches)
    }
}

impl<'a> Frame<'a> {
    pub(super) fn block(&mut self, block: &'a Block) -> Result<Flow> {
        for &id in &block.declared {
            let variable = &self.function.variables[id];
            self.location.place.set((variable.line, "during statement block local variable initialization"));
            self.slots[id].reset(variable);
            match &variable.default {
                Some(default) => self.assign_expression(&Target::whole(id), None, default)?,
                None if variable.ty.domain().is_some() => self.assign(&Target::whole(id), Value::Null, None)?,
                None => {}
            }
        }
        let flow = if block.handlers.is_empty() { self.statements(&block.body) } else { self.attempt(block) }?;
        Ok(if flow == Flow::Exit(block.construct) { Flow::Next } else { flow })
    }

    /// Runs the body in a subtransaction, and after an error its handler.
    fn attempt(&mut self, block: &'a Block) -> Result<Flow> {
        self.location.place.set((block.line, "during statement block entry"));
        let attempt = self.host.begin_attempt();
        let result = self.statements(&block.body);
        self.host.end_attempt(attempt, result.as_ref().err());
        let Err(error) = result else { return result };
        let Some(handler) = block.handlers.iter().find(|handler| handler.catches(&error)) else { return Err(error) };
        self.slots[block.error_variables] = Slot::Scalar(error.state.code().into());
        self.slots[block.error_variables + 1] = Slot::Scalar(error.message.as_str().into());
        self.caught.push(Caught { error, place: self.location.place.get() });
        let result = self.statements(&handler.body);
        self.caught.pop();
        result
    }
}
