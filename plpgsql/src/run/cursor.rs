//! Cursors. A variable holds a cursor's name, and the connection holds the cursor.

use parser::ast::FetchDirection;
use types::{Error, Result, Type, Value, bail, error};

use super::Frame;
use super::sql::{Runnable, in_statement};
use crate::tree::{Fetch, Open, Target, VariableId};
use crate::{CursorKind, Shape};

fn missing(name: &str) -> Error {
    error!(INVALID_CURSOR_NAME, "cursor \"{name}\" does not exist")
}

impl Frame<'_> {
    /// Gives the cursor's name.
    pub(super) fn open(&mut self, open: &Open, is_pinned: bool) -> Result<String> {
        let (variable, (name, _)) = (&self.function.variables[open.cursor], self.load(open.cursor)?);
        match name.as_str() {
            Some(name) if self.host.cursor_columns(name).is_some() => {
                bail!(DUPLICATE_CURSOR, "cursor \"{name}\" already in use")
            }
            None if variable.is_constant => {
                bail!(ERROR_IN_ASSIGNMENT, "variable \"{}\" is declared CONSTANT", variable.name)
            }
            _ => {}
        }
        let (statement, scroll) = match (&open.query, &variable.cursor) {
            (Some(query), _) => (self.query(query, true)?, open.scroll),
            (None, Some(bound)) => {
                for (&parameter, argument) in bound.parameters.iter().zip(&open.arguments) {
                    self.assign_expression(&Target::whole(parameter), None, argument)?;
                }
                (Some(self.runnable(&bound.query, true)?), bound.scroll)
            }
            (None, None) => unreachable!("a cursor is opened for a query, or else has its own"),
        };
        let name = self.open_cursor(name.as_str(), statement, CursorKind { scroll, is_pinned })?;
        self.store(open.cursor, name.as_str().into())?;
        Ok(name)
    }

    pub(super) fn open_cursor(
        &mut self,
        name: Option<&str>,
        statement: Option<Runnable<'_>>,
        kind: CursorKind,
    ) -> Result<String> {
        let Some(Runnable { ready, arguments, text, .. }) = statement else {
            bail!(INVALID_CURSOR_DEFINITION, "cannot open empty query as cursor");
        };
        if ready.plan.columns.is_none() {
            bail!(INVALID_CURSOR_DEFINITION, "cannot open {} query as cursor", ready.plan.tag);
        }
        self.host.open_cursor(name, &ready.plan, arguments, kind).map_err(|error| in_statement(error, &text))
    }

    fn name_in(&mut self, cursor: VariableId) -> Result<String> {
        let variable = &self.function.variables[cursor].name;
        let name = self.load(cursor)?.0.as_str().map(str::to_owned);
        name.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "cursor variable \"{variable}\" is null"))
    }

    pub(super) fn columns_of(&mut self, cursor: &str) -> Result<Shape> {
        self.host.cursor_columns(cursor).ok_or_else(|| missing(cursor))
    }

    pub(super) fn fetch(&mut self, fetch: &Fetch) -> Result<()> {
        let name = self.name_in(fetch.cursor)?;
        let columns = self.columns_of(&name)?;
        let count = match &fetch.count {
            Ok(count) => Value::I64(*count),
            Err(count) => self.value_as(count, Type::INT4)?,
        };
        let Some(count) = count.as_i64() else {
            bail!(NULL_VALUE_NOT_ALLOWED, "relative or absolute cursor position is null")
        };
        let direction = (fetch.direction)(count);
        let mut first = matches!(direction, FetchDirection::Forward(1)).then(|| self.host.ready_row(&name)).flatten();
        let rows = match first {
            Some(_) => 1,
            None => self.host.fetch(&name, direction, &mut |batch| {
                first.get_or_insert_with(|| batch.row(0));
                Ok(())
            })?,
        };
        self.count_rows(rows);
        if fetch.targets.is_empty() { Ok(()) } else { self.assign_row(&fetch.targets, &columns, first) }
    }

    pub(super) fn close(&mut self, cursor: VariableId) -> Result<()> {
        let name = self.name_in(cursor)?;
        if self.host.close_cursor(&name) { Ok(()) } else { Err(missing(&name)) }
    }
}
