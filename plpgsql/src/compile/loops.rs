//! Loops.

use parser::TokenKind;
use types::{Result, Type, error};

use super::{Compiler, syntax};
use crate::tree::{Construct, Loop, Open, Query, Statement, Target};

impl Loop {
    pub(super) fn activity(&self) -> &'static str {
        match self {
            Self::Forever => "at LOOP",
            Self::While(_) => "at WHILE",
            Self::Count { .. } => "at FOR with integer loop variable",
            Self::Query { query: Query::Static(_), .. } => "at FOR over SELECT rows",
            Self::Query { .. } => "at FOR over EXECUTE statement",
            Self::Cursor { .. } => "at FOR over cursor",
            Self::Elements { .. } => "at FOREACH over array",
        }
    }
}

impl Compiler<'_> {
    pub(super) fn any_loop(&mut self, label: Option<String>) -> Result<(Construct, Loop, Vec<Statement>)> {
        let construct = self.enter(label, true);
        let kind = match self.eat_among(&["loop", "while", "for", "foreach"]) {
            Some("while") => Loop::While(self.expression_through("loop")?),
            Some("for") => self.for_loop()?,
            Some("foreach") => self.foreach()?,
            _ => Loop::Forever,
        };
        let body = self.statements()?;
        self.expect("end")?;
        self.expect("loop")?;
        self.leave()?;
        self.expect(";").map(|()| (construct, kind, body))
    }

    /// The name that the loop could declare, and the variables that it could assign to instead.
    fn loop_variables(&mut self) -> Result<(Option<String>, Result<Vec<Target>>)> {
        let (first, at) = (self.next, self.at());
        if !self.is_name(0) || matches!(self.token(1).word.as_str(), "," | ".") {
            return Ok((None, Ok(self.targets()?)));
        }
        let unknown = "loop variable of loop over rows must be a record variable or list of scalar variables";
        let targets = if self.seen_reference().is_some() { self.targets() } else { Err(syntax(unknown, at)) };
        self.next = first;
        Ok((Some(self.name()?), targets))
    }

    fn for_loop(&mut self) -> Result<Loop> {
        let (at, (name, targets)) = (self.at(), self.loop_variables()?);
        self.expect("in")?;
        let lone = |kind: &str| {
            name.clone().ok_or_else(|| syntax(format!("{kind} FOR loop must have only one target variable"), at))
        };
        if self.peek() == "execute" {
            return Ok(Loop::Query { targets: targets?, query: self.query_through("loop")? });
        }
        let is_cursor = |found: Target| found.field.is_none() && self.variables[found.variable].ty == Type::REFCURSOR;
        if self.seen_reference().is_some_and(|found| is_cursor(found.target)) {
            let (name, at, cursor) = (lone("cursor")?, self.at(), self.cursor_variable()?);
            if self.variables[cursor].cursor.is_none() {
                return Err(syntax("cursor FOR loop must use a bound cursor variable", at));
            }
            let open = Open { cursor, scroll: None, query: None, arguments: self.cursor_arguments(cursor, "loop")? };
            return Ok(Loop::Cursor { record: self.declare(&name, Type::RECORD)?, open });
        }
        let (reverse_at, reverse) = (self.at(), self.seen_reference().is_none() && self.eat("reverse"));
        let first = self.skip_to(&["loop", ".."], true)?;
        if self.eat("loop") {
            if reverse {
                return Err(syntax("cannot specify REVERSE in query FOR loop", reverse_at));
            }
            return Ok(Loop::Query { query: Query::Static(self.statement_of(first)?), targets: targets? });
        }
        self.next += 1;
        let bounds = Box::new([self.expression_of(first)?, self.expression_before(&["loop", "by"])?]);
        let step = self.eat("by").then(|| self.expression_before(&["loop"])).transpose()?;
        self.expect("loop")?;
        Ok(Loop::Count { counter: self.declare(&lone("integer")?, Type::INT4)?, reverse, bounds, step })
    }

    fn foreach(&mut self) -> Result<Loop> {
        let (at, (_, targets)) = (self.at(), self.loop_variables()?);
        let targets = targets.map_err(|error| match error.state {
            types::SqlState::SYNTAX_ERROR => {
                error!(SYNTAX_ERROR, "loop variable of FOREACH must be a known variable or list of variables").at(at)
            }
            _ => error,
        })?;
        let mut slice = 0;
        if self.eat("slice") {
            let TokenKind::Integer(dimensions) = self.token(0).kind else { return Err(self.unexpected()) };
            (slice, self.next) = (dimensions as usize, self.next + 1);
        }
        self.expect("in")?;
        self.expect("array")?;
        Ok(Loop::Elements { targets, slice, array: self.expression_through("loop")? })
    }
}
