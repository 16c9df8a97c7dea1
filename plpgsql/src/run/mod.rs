//! Running a compiled body.

mod block;
mod cursor;
mod loops;
mod raise;
mod result;
mod sql;
mod variable;

use std::cell::Cell;
use std::rc::Rc;

use types::array::{Array, Dimension};
use types::{Batch, Oid, Result, Strings, Type, Value, Vector, bail};

use self::block::Caught;
pub(crate) use self::raise::states_named;
pub(crate) use self::sql::Ready;
use self::variable::Slot;
use crate::tree::{Action, Construct, Function, Sql, Statement, TRIGGER_VARIABLES, VariableId};
use crate::{Host, Location, Row, Shape, Sink};

/// One call of a routine.
struct Frame<'a> {
    host: &'a mut dyn Host,
    function: &'a Function,
    slots: Vec<Slot>,
    location: Rc<Location>,
    row_count: u64,
    /// The errors whose handlers are running, outermost first.
    caught: Vec<Caught>,
    /// Reused for the arguments of each expression.
    arguments: Vec<Value>,
    /// What `RETURN` gave, and its type.
    returned: Option<(Slot, Type)>,
    /// The rows of a set that have not gone to `sink` yet.
    pending: Vec<Vector>,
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

/// What a trigger's variables say.
pub struct Firing<'a> {
    pub name: &'a str,
    pub when: &'a str,
    pub level: &'a str,
    pub operation: &'a str,
    pub relation: Oid,
    pub relation_name: &'a str,
    pub schema_name: &'a str,
    pub arguments: &'a [String],
    pub columns: Shape,
    pub old: Option<Vec<Value>>,
    pub new: Option<Vec<Value>>,
}

/// Gives the result: a row's fields if it is spread, and otherwise one value. The rows of a set go to `sink` instead.
pub fn call(
    host: &mut dyn Host,
    function: &Function,
    arguments: Vec<Value>,
    sink: &mut Sink<'_>,
) -> Result<Vec<Value>> {
    Frame::enter(host, function, sink, |frame| {
        for (&variable, value) in function.inputs.iter().zip(arguments) {
            frame.store(variable, value)?;
        }
        let flow = frame.block(&function.body)?;
        frame.finish(flow)
    })
}

/// Gives the row that the trigger returns.
pub fn fire(host: &mut dyn Host, function: &Function, firing: Firing<'_>) -> Result<Option<Vec<Value>>> {
    Frame::enter(host, function, &mut |_| Ok(()), |frame| {
        let first = function.found + 3;
        for (place, (name, _)) in
            TRIGGER_VARIABLES.iter().enumerate().filter(|(place, _)| function.variables[first + place].is_used)
        {
            frame.slots[first + place] = Slot::Scalar(firing.value_of(name));
        }
        let Firing { relation, columns, old, new, level, when, .. } = firing;
        for (variable, fields) in (function.found + 1..).zip([new, old]) {
            frame.slots[variable] = Slot::Row(Row { ty: Type::row_of(relation), shape: Some(columns.clone()), fields });
        }
        frame.block(&function.body)?;
        frame.location.place.set((0, ""));
        let Some((returned, ty)) = frame.returned.take() else {
            bail!(FUNCTION_EXECUTED_NO_RETURN_STATEMENT, "control reached end of trigger procedure without RETURN");
        };
        frame.location.place.set((0, "during function exit"));
        let row = frame.returned_row(returned, ty)?;
        if row.fields.is_none() || level != "ROW" && when == "AFTER" {
            return Ok(None);
        }
        row.conform(&columns, "returned row structure does not match the structure of the triggering table").map(Some)
    })
}

impl Firing<'_> {
    fn value_of(&self, variable: &str) -> Value {
        match variable {
            "tg_name" => self.name.into(),
            "tg_when" => self.when.into(),
            "tg_level" => self.level.into(),
            "tg_op" => self.operation.into(),
            "tg_relid" => self.relation.into(),
            "tg_table_schema" => self.schema_name.into(),
            "tg_nargs" => (self.arguments.len() as i32).into(),
            "tg_argv" if self.arguments.is_empty() => Value::Null,
            "tg_argv" => {
                let from_zero = Dimension { lower: 0, len: self.arguments.len() as i32 };
                Array::shaped(Type::TEXT, &[from_zero], Strings::from_iter(self.arguments).into()).to_value()
            }
            _ => self.relation_name.into(),
        }
    }
}

impl<'a> Frame<'a> {
    fn enter<R>(
        host: &'a mut dyn Host,
        function: &'a Function,
        sink: &'a mut dyn FnMut(Batch) -> Result<()>,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let place = Cell::new((0, "while storing call arguments into local variables"));
        let location = Rc::new(Location { title: function.title.clone(), place });
        host.stack().push(location.clone());
        let mut frame = Self {
            host,
            function,
            slots: function.variables.iter().map(Slot::null).collect(),
            location,
            row_count: 0,
            caught: Vec::new(),
            arguments: Vec::new(),
            returned: None,
            pending: Vec::new(),
            sink,
        };
        frame.set_found(false);
        let result = work(&mut frame).map_err(|error| error.context(&frame.location));
        frame.host.stack().pop();
        result
    }

    fn set_found(&mut self, found: bool) {
        self.slots[self.function.found] = Slot::Scalar(found.into());
    }

    fn count_rows(&mut self, rows: u64) {
        self.row_count = rows;
        self.set_found(rows > 0);
    }

    fn statements(&mut self, statements: &'a [Statement]) -> Result<Flow> {
        runtime::check_stack()?;
        for statement in statements {
            self.location.place.set(statement.place);
            match self.statement(statement)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<Flow> {
        match &statement.action {
            Action::Block(block) => return self.block(block),
            Action::Assign { target, part, value } => self.assign_expression(target, part.as_deref(), value)?,
            Action::If { branches, otherwise } => {
                let chosen = self.choose(branches)?;
                return self.statements(chosen.unwrap_or(otherwise));
            }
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
