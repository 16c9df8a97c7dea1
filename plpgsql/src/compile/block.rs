//! Blocks: their declarations and their handlers.

use parser::TokenKind;
use parser::ast::QualifiedName;
use types::{Error, Result, SqlState, Type, error};

use super::{Compiler, syntax};
use crate::Check;
use crate::tree::{Block, Handler, VariableId};

impl Compiler<'_> {
    pub(super) fn block(&mut self, label: Option<String>) -> Result<Block> {
        let construct = self.enter(label, false);
        let mut declared = Vec::new();
        if self.eat("declare") {
            while self.peek() != "begin" {
                if self.peek() == "<<" {
                    return Err(syntax("block label must be placed before DECLARE, not after", self.at()));
                }
                if !self.eat("declare") {
                    declared.extend(self.declaration()?);
                }
            }
        }
        let line = self.line();
        self.expect("begin")?;
        let body = self.statements()?;
        let (mut handlers, error_variables) = (Vec::new(), self.variables.len());
        if self.eat("exception") {
            for name in ["sqlstate", "sqlerrm"] {
                let variable = self.declare(name, Type::TEXT)?;
                self.variables[variable].is_constant = true;
            }
            while handlers.is_empty() || self.peek() == "when" {
                handlers.push(self.handler()?);
            }
        }
        self.expect("end")?;
        self.leave()?;
        Ok(Block { construct, line, declared, body, handlers, error_variables })
    }

    fn handler(&mut self) -> Result<Handler> {
        self.expect("when")?;
        let mut conditions = Vec::new();
        while conditions.is_empty() || self.eat("or") {
            if self.eat("others") {
                conditions.push(None);
            } else {
                conditions.extend(self.condition()?.1.into_iter().map(Some));
            }
        }
        self.expect("then")?;
        Ok(Handler { conditions, body: self.statements()? })
    }

    /// A condition's name, or `SQLSTATE 'code'`. A few names stand for two codes.
    pub(super) fn condition(&mut self) -> Result<(String, Vec<SqlState>)> {
        if self.eat("sqlstate") {
            let invalid = self.complain("invalid SQLSTATE code");
            let code = self.string().ok_or_else(|| self.unexpected())?;
            let state = SqlState::from_code(&code).ok_or(invalid)?;
            return Ok((code, vec![state]));
        }
        let name = self.name()?;
        let states = crate::run::states_named(&name)?;
        Ok((name, states))
    }

    /// The name of a new variable, which its block must not have yet.
    pub(super) fn new_name(&mut self) -> Result<String> {
        let (at, duplicate) = (self.at(), self.complain("duplicate declaration"));
        let name = self.name()?;
        if self.scope().has(&name) {
            return Err(duplicate);
        }
        if self.heading.is_new
            && self.scopes.iter().any(|scope| scope.has(&name))
            && let Some(severity) = self.names.severity_of(Check::ShadowedVariables)
        {
            let mut report = error!(DUPLICATE_ALIAS, "variable \"{name}\" shadows a previously defined variable");
            report.position = (severity == types::Severity::Error).then_some(at);
            self.names.report(report.severity(severity))?;
        }
        Ok(name)
    }

    /// None for an alias.
    fn declaration(&mut self) -> Result<Option<VariableId>> {
        let (line, name) = (self.line(), self.new_name()?);
        let variable = match (self.peek(), self.token(1).word.as_str()) {
            ("alias", "for") => {
                self.next += 2;
                let missing =
                    error!(UNDEFINED_OBJECT, "variable \"{}\" does not exist", self.names_at(self.next).join("."));
                let (at, aliased) = (self.at(), self.reference().ok().filter(|found| found.target.field.is_none()));
                let variable = aliased.ok_or_else(|| missing.at(at))?.target.variable;
                self.scope().names.push((name, variable));
                return self.expect(";").map(|()| None);
            }
            ("cursor" | "scroll", _) | ("no", "scroll") => self.cursor_declaration(&name)?,
            _ => self.variable_declaration(&name)?,
        };
        self.variables[variable].line = line;
        self.scope().names.push((name, variable));
        Ok(Some(variable))
    }

    fn variable_declaration(&mut self, name: &str) -> Result<VariableId> {
        let is_constant = self.eat("constant");
        let ty = self.data_type()?;
        let mut collated = None;
        if self.eat("collate") {
            let (at, names) = (self.at(), self.names_at(self.next));
            if names.is_empty() {
                return Err(self.unexpected());
            }
            collated = Some(self.names.collated(ty, &relation_name(&names, at))?);
            self.next += 2 * names.len() - 1;
        }
        let (at, not_null) = (self.at(), self.eat("not"));
        if not_null {
            self.expect("null")?;
        }
        let default = match self.eat_assignment() || self.eat("default") {
            true => Some(self.expression_through(";")?),
            false => self.expect(";").map(|()| None)?,
        };
        if not_null && default.is_none() {
            let message = format!("variable \"{name}\" must have a default value, since it's declared NOT NULL");
            return Err(Error::new(SqlState::NULL_VALUE_NOT_ALLOWED, message).at(at));
        }
        let id = self.new_variable(name, ty)?;
        let variable = &mut self.variables[id];
        variable.ty = collated.unwrap_or(variable.ty);
        (variable.is_constant, variable.not_null, variable.default) = (is_constant, not_null, default);
        Ok(id)
    }

    pub(super) fn data_type(&mut self) -> Result<Type> {
        let (at, names) = (self.at(), self.names_at(self.next));
        let after = (2 * names.len()).saturating_sub(1);
        if !names.is_empty() && self.token(after).word == "%" {
            self.next += after + 1;
            let ty = match self.eat_among(&["type", "rowtype"]).ok_or_else(|| self.unexpected())? {
                "type" => self.type_of(&names, at)?,
                _ => self.names.row_type(&relation_name(&names, at))?,
            };
            return self.array_bounds(ty);
        }
        let ends = [";", "collate", "not", "=", ":=", "default", ",", ")"];
        if ends.contains(&self.peek()) {
            return Err(self.complain("missing data type declaration"));
        }
        let tokens = self.skip_to(&ends, true)?;
        let written = parser::parse_type_name(self.text_of(&tokens));
        written.and_then(|written| self.names.resolve_type(&written)).map_err(|mut error| {
            error.position = Some(at + error.position.unwrap_or_default());
            error
        })
    }

    fn array_bounds(&mut self, element: Type) -> Result<Type> {
        let mut is_array = self.eat("array");
        while self.eat("[") {
            self.next += usize::from(matches!(self.token(0).kind, TokenKind::Integer(_)));
            self.expect("]")?;
            is_array = true;
        }
        if !is_array || element.element().is_some() {
            return Ok(element);
        }
        element.array().ok_or_else(|| error!(UNDEFINED_OBJECT, "could not find array type for data type {element}"))
    }

    /// Of a variable, or of a relation's column.
    fn type_of(&mut self, names: &[String], at: usize) -> Result<Type> {
        let (column, table) = names.split_last().expect("there is a name");
        let row = match self.resolve(names).filter(|found| found.path.len() == names.len()) {
            Some(found) if found.target.field.is_none() => return Ok(self.variables[found.target.variable].ty),
            Some(found) if self.variables[found.target.variable].ty.is_composite() => {
                self.variables[found.target.variable].ty
            }
            _ if table.is_empty() => return Err(error!(UNDEFINED_OBJECT, "variable \"{column}\" does not exist")),
            _ => self.names.row_type(&relation_name(table, at))?,
        };
        let ty = self.names.fields_of(row)?.iter().find(|(name, _)| name == column).map(|(_, ty)| *ty);
        let table = &table[table.len() - 1];
        ty.ok_or_else(|| error!(UNDEFINED_COLUMN, "column \"{column}\" of relation \"{table}\" does not exist"))
    }
}

fn relation_name(names: &[String], at: usize) -> QualifiedName {
    let mut names = names.iter().rev().cloned();
    let mut name = QualifiedName::bare(names.next().unwrap_or_default(), at);
    (name.schema, name.database) = (names.next(), names.next());
    name
}
