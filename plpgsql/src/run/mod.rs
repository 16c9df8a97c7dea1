//! Running a compiled body.

mod block;
mod cursor;
mod formula;
mod list;
mod loops;
mod raise;
mod result;
mod sql;
mod text;
mod trigger;
mod variable;
mod word;

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;

use functions::{Call, Environment};
use types::{Batch, Result, Type, Value, Vector};

use self::block::Caught;
pub(crate) use self::raise::states_named;
pub(crate) use self::sql::{Executed, Ready};
pub use self::trigger::{Firing, fire, is_self_contained};
use self::variable::Slot;
use crate::tree::{Action, Construct, Function, Sql, Statement, VariableId};
use crate::{Host, Location, Row, Sink};

const STORING_ARGUMENTS: crate::host::Place = (0, "while storing call arguments into local variables");

/// One call of a routine.
struct Frame<'a> {
    host: Link<'a>,
    function: &'a Function,
    slots: Vec<Slot>,
    location: Rc<Location>,
    row_count: u64,
    /// The errors whose handlers are running, outermost first.
    caught: Vec<Caught>,
    /// Of loops.
    turns: usize,
    element_reads: usize,
    scratch: Vec<u8>,
    /// What `RETURN` gave, and its type.
    returned: Option<(Slot, Type)>,
    /// The rows of a set that have not gone to `sink` yet.
    pending: Vec<Vector>,
    pending_bytes: usize,
    sink: &'a mut dyn FnMut(Batch) -> Result<()>,
}

/// Where to go after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Exit(Construct),
    Continue(Construct),
    Return,
}

/// The host. Any use of it may change the catalog or the search path.
struct Link<'a> {
    host: &'a mut dyn Host,
    /// 0 if it has been used since it was asked.
    epoch: u64,
    /// Likewise None.
    environment: Option<Arc<dyn Environment>>,
}

impl Link<'_> {
    #[inline]
    fn epoch(&mut self) -> u64 {
        if self.epoch == 0 {
            self.epoch = self.host.epoch();
        }
        self.epoch
    }

    /// The environment, for what cannot change it.
    #[inline]
    fn settled(&mut self) -> &dyn Environment {
        &**self.environment.get_or_insert_with(|| self.host.environment())
    }
}

impl<'a> Deref for Link<'a> {
    type Target = dyn Host + 'a;

    fn deref(&self) -> &Self::Target {
        self.host
    }
}

impl DerefMut for Link<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        (self.epoch, self.environment) = (0, None);
        self.host
    }
}

/// Gives the result: a row's fields if it is spread, and otherwise one value. The rows of a set go to `sink` instead.
pub fn call(host: &mut dyn Host, function: &Function, arguments: &[Value], sink: &mut Sink<'_>) -> Result<Vec<Value>> {
    Frame::enter(host, function, sink, |frame| {
        for (&variable, value) in function.inputs.iter().zip(arguments) {
            frame.store(variable, value.clone())?;
        }
        let flow = frame.block(&function.body)?;
        frame.finish(flow)
    })
}

/// Calls a function that returns one value for each row, in one frame.
pub fn call_each(host: &mut dyn Host, function: &Function, call: &Call<'_>, is_strict: bool) -> Result<Vector> {
    let mut results = Vector::with_capacity(function.returns.ty.physical(), call.len);
    Frame::enter(host, function, &mut |_| Ok(()), |frame| {
        for row in 0..call.len {
            let place = |arg: &Vector| if arg.len() == 1 { 0 } else { row };
            if is_strict && call.args.iter().any(|arg| arg.is_null(place(arg))) {
                results.push_null();
                continue;
            }
            runtime::check_interrupt()?;
            frame.location.place.set(STORING_ARGUMENTS);
            frame.slots.iter_mut().zip(&function.variables).for_each(|(slot, variable)| slot.reset(variable));
            frame.count_rows(0);
            for (&variable, arg) in function.inputs.iter().zip(call.args) {
                frame.store(variable, arg.value(place(arg)))?;
            }
            let flow = frame.block(&function.body)?;
            frame.finish_into(flow, &mut results)?;
        }
        Ok(())
    })?;
    Ok(results)
}

impl<'a> Frame<'a> {
    fn enter<R>(
        host: &'a mut dyn Host,
        function: &'a Function,
        sink: &'a mut dyn FnMut(Batch) -> Result<()>,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let place = Cell::new(STORING_ARGUMENTS);
        let location = Rc::new(Location { title: function.title.clone(), place });
        host.stack().push(location.clone());
        let mut frame = Self {
            host: Link { host, epoch: 0, environment: None },
            function,
            slots: function.variables.iter().map(Slot::null).collect(),
            location,
            row_count: 0,
            caught: Vec::new(),
            turns: 0,
            element_reads: 0,
            scratch: Vec::new(),
            returned: None,
            pending: Vec::new(),
            pending_bytes: 0,
            sink,
        };
        frame.set_found(false);
        let result = work(&mut frame).map_err(|error| error.context(&frame.location));
        frame.host.stack().pop();
        result
    }

    fn set_found(&mut self, found: bool) {
        self.slots[self.function.found].set(found.into());
    }

    fn count_rows(&mut self, rows: u64) {
        self.row_count = rows;
        self.set_found(rows > 0);
    }

    fn statements(&mut self, statements: &'a [Statement]) -> Result<Flow> {
        runtime::check_stack()?;
        for statement in statements {
            self.location.place.set(statement.place);
            let flow = match &statement.action {
                Action::Assign { target, part, value } => {
                    self.assign_expression(target, part.as_deref(), value)?;
                    continue;
                }
                Action::If { branches, otherwise } => match self.choose(branches)?.unwrap_or(otherwise) {
                    [] => continue,
                    chosen => self.statements(chosen)?,
                },
                _ => self.statement(statement)?,
            };
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// Kept apart, so that the commonest statements do not pay for its large stack frame.
    #[inline(never)]
    fn statement(&mut self, statement: &'a Statement) -> Result<Flow> {
        match &statement.action {
            Action::Block(block) => return self.block(block),
            Action::Assign { .. } | Action::If { .. } => return self.statements(std::slice::from_ref(statement)),
            Action::Case { operand, branches, otherwise } => {
                return self.case(operand.as_ref(), branches, otherwise.as_deref());
            }
            Action::Loop { construct, kind, body } => return self.run_loop(statement.place, *construct, kind, body),
            Action::Exit { construct, continues, condition } => {
                if condition.as_ref().map_or(Ok(true), |condition| self.holds(condition))? {
                    return Ok(if *continues { Flow::Continue(*construct) } else { Flow::Exit(*construct) });
                }
            }
            Action::Return(value) => return self.return_value(value.as_ref()).map(|()| Flow::Return),
            Action::ReturnNext(value) => self.return_next(value.as_ref())?,
            Action::ReturnQuery(query) => self.return_query(query)?,
            Action::Raise(raise) => self.raise(raise)?,
            Action::Assert { condition, message } => self.assert(condition, message.as_deref())?,
            Action::Run { query, into } => self.run_statement(query, into.as_ref())?,
            Action::Perform(sql) => self.perform(sql)?,
            Action::Diagnostics { stacked, items } => self.diagnostics(*stacked, items)?,
            Action::Open(open) => self.open(open, false).map(drop)?,
            Action::Fetch(fetch) => self.fetch(fetch)?,
            Action::Close(cursor) => self.close(*cursor)?,
            Action::EndTransaction { commit, chain } => self.host.end_transaction(*commit, *chain)?,
        }
        Ok(Flow::Next)
    }

    /// The statements of the first branch whose condition holds.
    #[inline]
    fn choose(&mut self, branches: &'a [(Sql, Vec<Statement>)]) -> Result<Option<&'a [Statement]>> {
        for (condition, body) in branches {
            if self.holds(condition)? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    fn case(
        &mut self,
        operand: Option<&(Sql, VariableId)>,
        branches: &'a [(Sql, Vec<Statement>)],
        otherwise: Option<&'a [Statement]>,
    ) -> Result<Flow> {
        if let Some((operand, variable)) = operand {
            let (value, ty) = self.typed_value(operand)?;
            self.slots[*variable] = Slot::Row(Row::new(Type::RECORD, [(String::new(), ty)].into(), vec![value]));
        }
        match self.choose(branches)?.or(otherwise) {
            Some(body) => self.statements(body),
            None => Err(types::error!(CASE_NOT_FOUND, "case not found").hint("CASE statement is missing ELSE part.")),
        }
    }
}
