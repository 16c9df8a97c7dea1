//! Running a body as a trigger.

use planner::bind::Expect;
use types::array::{Array, Dimension};
use types::{Oid, Result, Strings, Type, Value, bail};

use super::Frame;
use super::variable::Slot;
use crate::tree::{Action, Block, Function, Returned, Sql, Statement, TRIGGER_VARIABLES};
use crate::{Host, Row, Shape};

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
}

/// Gives the row that the trigger returns.
pub fn fire(
    host: &mut dyn Host,
    function: &Function,
    firing: &Firing<'_>,
    old: Option<Vec<Value>>,
    new: Option<Vec<Value>>,
) -> Result<Option<Vec<Value>>> {
    Frame::enter(host, function, &mut |_| Ok(()), |frame| {
        frame.describe(firing, [new, old]);
        frame.block(&function.body)?;
        frame.location.place.set((0, ""));
        let Some((returned, ty)) = frame.returned.take() else {
            bail!(FUNCTION_EXECUTED_NO_RETURN_STATEMENT, "control reached end of trigger procedure without RETURN");
        };
        frame.location.place.set((0, "during function exit"));
        let row = frame.returned_row(returned, ty)?;
        if row.fields.is_none() || firing.level != "ROW" && firing.when == "AFTER" {
            return Ok(None);
        }
        row.conform(&firing.columns, "returned row structure does not match the structure of the triggering table")
            .map(Some)
    })
}

/// Whether a trigger does nothing but compute its row or fail. It then cannot tell which rows have been written yet.
pub fn is_self_contained(host: &mut dyn Host, function: &Function, firing: &Firing<'_>) -> bool {
    let verdict = Frame::enter(host, function, &mut |_| Ok(()), |frame| {
        frame.describe(firing, [None, None]);
        Ok(frame.block_only_computes(&function.body))
    });
    verdict.unwrap_or(false)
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

impl Frame<'_> {
    /// `rows` are `NEW` and `OLD`.
    fn describe(&mut self, firing: &Firing<'_>, rows: [Option<Vec<Value>>; 2]) {
        let function = self.function;
        for (variable, (name, _)) in (function.found + 3..).zip(&TRIGGER_VARIABLES) {
            if function.variables[variable].is_used {
                self.slots[variable] = Slot::Scalar(firing.value_of(name));
            }
        }
        for (variable, fields) in (function.found + 1..).zip(rows) {
            let (ty, shape) = (Type::row_of(firing.relation), Some(firing.columns.clone()));
            self.slots[variable] = Slot::Row(Row { ty, shape, fields });
        }
    }

    fn block_only_computes(&mut self, block: &Block) -> bool {
        let variables = &self.function.variables;
        block.handlers.is_empty()
            && block.declared.iter().filter_map(|&id| variables[id].default.as_ref()).all(|sql| self.only_computes(sql))
            && self.all_only_compute(&block.body)
    }

    fn all_only_compute(&mut self, statements: &[Statement]) -> bool {
        runtime::check_stack().is_ok()
            && statements.iter().all(|statement| match &statement.action {
                Action::Block(block) => self.block_only_computes(block),
                Action::Assign { part: None, value, .. } => self.only_computes(value),
                Action::If { branches, otherwise } => {
                    branches.iter().all(|(test, body)| self.only_computes(test) && self.all_only_compute(body))
                        && self.all_only_compute(otherwise)
                }
                Action::Return(Some(Returned::Value(sql))) => self.only_computes(sql),
                Action::Return(_) => true,
                Action::Raise(raise) if raise.severity.is_none() => {
                    let values = raise.format.iter().flat_map(|(_, values)| values);
                    values.chain(raise.options.iter().map(|(_, sql)| sql)).all(|sql| self.only_computes(sql))
                }
                _ => false,
            })
    }

    fn only_computes(&mut self, sql: &Sql) -> bool {
        let known = sql.ready.borrow().as_ref().map(|ready| ready.cast_to);
        self.ready(sql, Expect::Value(known.flatten()), false).is_ok_and(|ready| ready.is_self_contained)
    }
}
