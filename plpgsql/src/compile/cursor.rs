//! Declaring, opening, fetching from and closing cursors.

use parser::ast::FetchDirection::{self, Absolute, Backward, Forward, Relative};
use types::{Result, Type, error};

use super::scope::Scope;
use super::{Compiler, syntax};
use crate::tree::{Action, BoundCursor, Fetch, Open, Sql, VariableId};

impl Compiler<'_> {
    fn scroll(&mut self) -> Result<Option<bool>> {
        if self.eat("no") {
            self.expect("scroll").map(|()| Some(false))
        } else {
            Ok(self.eat("scroll").then_some(true))
        }
    }

    pub(super) fn cursor_declaration(&mut self, name: &str) -> Result<VariableId> {
        let scroll = self.scroll()?;
        self.expect("cursor")?;
        self.scopes.push(Scope::new(Some(name.into())));
        let mut parameters = Vec::new();
        if self.eat("(") {
            while parameters.is_empty() || self.eat(",") {
                let (name, ty) = (self.new_name()?, self.data_type()?);
                parameters.push(self.declare(&name, ty)?);
            }
            self.expect(")")?;
        }
        self.eat_among(&["for", "is"]).ok_or_else(|| self.unexpected())?;
        let tokens = self.skip_to(&[";"], false)?;
        let query = self.statement_of(tokens)?;
        self.expect(";")?;
        self.scopes.pop();
        let variable = self.new_variable(name, Type::REFCURSOR)?;
        self.variables[variable].cursor = Some(BoundCursor { parameters, scroll, query });
        Ok(variable)
    }

    pub(super) fn cursor_variable(&mut self) -> Result<VariableId> {
        let (at, target) = (self.at(), self.reference()?.target);
        let variable = &self.variables[target.variable];
        if variable.ty.is_row() || self.peek() == "[" {
            return Err(error!(DATATYPE_MISMATCH, "cursor variable must be a simple variable").at(at));
        }
        if variable.ty != Type::REFCURSOR {
            return Err(error!(
                DATATYPE_MISMATCH,
                "variable \"{}\" must be of type cursor or refcursor", variable.name
            )
            .at(at));
        }
        Ok(target.variable)
    }

    /// Those of a bound cursor, in the order of its parameters, and then `end`.
    pub(super) fn cursor_arguments(&mut self, cursor: VariableId, end: &str) -> Result<Vec<Sql>> {
        let variable = &self.variables[cursor];
        let parameters = variable.cursor.iter().flat_map(|bound| &bound.parameters);
        let (name, names): (_, Vec<_>) =
            (variable.name.clone(), parameters.map(|id| self.variables[*id].name.clone()).collect());
        if (self.peek() == "(") == names.is_empty() {
            let has = if names.is_empty() { "has no" } else { "has" };
            return Err(syntax(format!("cursor \"{name}\" {has} arguments"), self.at()));
        }
        let mut arguments: Vec<Option<Sql>> = names.iter().map(|_| None).collect();
        for position in 0..names.len() {
            self.next += 1;
            let (at, mut place) = (self.at(), position);
            if self.is_name(0) && matches!(self.token(1).word.as_str(), ":=" | "=>") {
                let given = self.name()?;
                let unknown = || syntax(format!("cursor \"{name}\" has no argument named \"{given}\""), at);
                (place, self.next) = (names.iter().position(|each| *each == given).ok_or_else(unknown)?, self.next + 1);
            }
            if arguments[place].replace(self.expression_before(&[")", ","])?).is_some() {
                let parameter = &names[place];
                return Err(syntax(
                    format!("value for parameter \"{parameter}\" of cursor \"{name}\" specified more than once"),
                    at,
                ));
            }
            match (self.peek(), position + 1 == names.len()) {
                (")", false) => return Err(syntax(format!("not enough arguments for cursor \"{name}\""), self.at())),
                (",", true) => return Err(syntax(format!("too many arguments for cursor \"{name}\""), self.at())),
                (_, is_last) => self.next += usize::from(is_last),
            }
        }
        self.expect(end).map(|()| arguments.into_iter().flatten().collect())
    }

    pub(super) fn open(&mut self) -> Result<Open> {
        let cursor = self.cursor_variable()?;
        if self.variables[cursor].cursor.is_some() {
            return Ok(Open { cursor, scroll: None, query: None, arguments: self.cursor_arguments(cursor, ";")? });
        }
        let scroll = self.scroll()?;
        if !self.eat("for") {
            return Err(self.complain("syntax error, expected \"FOR\""));
        }
        Ok(Open { cursor, scroll, query: Some(self.query_through(";")?), arguments: Vec::new() })
    }

    pub(super) fn fetch(&mut self, is_move: bool, at: usize) -> Result<Fetch> {
        type Direction = fn(i64) -> FetchDirection;
        let fixed: [(&str, (Direction, i64)); 5] = [
            ("next", (Forward, 1)),
            ("prior", (Backward, 1)),
            ("first", (Absolute, 1)),
            ("last", (Absolute, -1)),
            ("all", (Forward, i64::MAX)),
        ];
        let counted: [(&str, (Direction, bool)); 4] = [
            ("absolute", (Absolute, false)),
            ("relative", (Relative, false)),
            ("forward", (Forward, true)),
            ("backward", (Backward, true)),
        ];
        let has_direction = self
            .seen_reference()
            .is_none_or(|found| !matches!(self.token(2 * found.path.len() - 1).word.as_str(), "into" | ";"));
        let (direction, count, is_many) = if !has_direction {
            (Forward as Direction, Ok(1), false)
        } else if let Some((direction, count)) = self.eat_one_of(&fixed) {
            (direction, Ok(count), count > 1)
        } else {
            match self.eat_one_of(&counted).unwrap_or((Forward, true)) {
                (direction, true) if matches!(self.peek(), "from" | "in") => (direction, Ok(1), false),
                (direction, true) if self.eat("all") => (direction, Ok(i64::MAX), true),
                (direction, is_many) => (direction, Err(self.expression_before(&["from", "in"])?), is_many),
            }
        };
        if has_direction && self.eat_among(&["from", "in"]).is_none() {
            return Err(self.complain("expected FROM or IN"));
        }
        let cursor = self.cursor_variable()?;
        let targets = if is_move { Vec::new() } else { self.expect("into").and_then(|()| self.targets())? };
        if is_many && !is_move {
            return Err(error!(FEATURE_NOT_SUPPORTED, "FETCH statement cannot return multiple rows").at(at));
        }
        self.expect(";").map(|()| Fetch { cursor, direction, count, targets })
    }

    pub(super) fn close(&mut self) -> Result<Action> {
        let cursor = self.cursor_variable()?;
        self.expect(";").map(|()| Action::Close(cursor))
    }
}
