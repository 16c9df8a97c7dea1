//! Names, constants and generic options.

use types::Result;

use super::Parser;
use crate::KeywordClass::{self, ColumnName, TypeOrFunctionName, Unreserved};
use crate::ast::{Identifier, NamedOption, OptionValue, QualifiedName, RoleName};
use crate::identifier::qualify;
use crate::lexer::Kind;

impl Parser<'_> {
    fn is_word_of(&self, ahead: usize, classes: &[KeywordClass]) -> bool {
        match self.token(ahead).kind {
            Kind::Identifier => true,
            Kind::Keyword(keyword) => classes.contains(&keyword.class),
            _ => false,
        }
    }

    pub(super) fn is_name(&self, ahead: usize) -> bool {
        self.is_word_of(ahead, &[Unreserved, ColumnName])
    }

    pub(super) fn is_function_name(&self, ahead: usize) -> bool {
        self.is_word_of(ahead, &[Unreserved, TypeOrFunctionName])
    }

    pub(super) fn is_unreserved_word(&self) -> bool {
        self.is_word_of(0, &[Unreserved, ColumnName, TypeOrFunctionName])
    }

    fn take_if(&mut self, acceptable: bool) -> Result<String> {
        if acceptable { Ok(self.take()) } else { Err(self.unexpected()) }
    }

    /// The name of a column, a table or most other things.
    pub(super) fn name(&mut self) -> Result<String> {
        self.take_if(self.is_name(0))
    }

    pub(super) fn identifier(&mut self) -> Result<Identifier> {
        Ok(Identifier { at: self.at(), name: self.name()? })
    }

    /// Any word at all, as after `AS` or a dot.
    pub(super) fn label(&mut self) -> Result<String> {
        self.take_if(matches!(self.kind(), Kind::Identifier | Kind::Keyword(_)))
    }

    pub(super) fn string(&mut self) -> Result<String> {
        self.take_if(self.kind() == Kind::String)
    }

    pub(super) fn word_or_string(&mut self) -> Result<String> {
        self.take_if(self.kind() == Kind::String || self.is_unreserved_word())
    }

    /// The value of a setting or an option.
    pub(super) fn word_or_boolean(&mut self) -> Result<String> {
        if matches!(self.peek(), "true" | "false" | "on") { Ok(self.take()) } else { self.word_or_string() }
    }

    pub(super) fn optional_names(&mut self) -> Result<Vec<String>> {
        self.optional_parenthesized_list(Self::name)
    }

    pub(super) fn dotted_names(&mut self) -> Result<Vec<String>> {
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.label()?);
        }
        Ok(parts)
    }

    pub(super) fn qualified_name(&mut self) -> Result<QualifiedName> {
        let at = self.at();
        qualify(self.dotted_names()?, at).map_err(|error| error.at(at))
    }

    /// The name of a function or a type.
    pub(super) fn function_name(&mut self) -> Result<QualifiedName> {
        if self.peek_at(1) == "." {
            return self.qualified_name();
        }
        let at = self.at();
        Ok(QualifiedName::bare(self.take_if(self.is_function_name(0))?, at))
    }

    /// `[ONLY] name [*]`, and whether `ONLY` was there.
    pub(super) fn relation(&mut self) -> Result<(QualifiedName, bool)> {
        if !self.eat("only") {
            let name = self.qualified_name()?;
            self.eat("*");
            return Ok((name, false));
        }
        let name = if self.peek() == "(" { self.parenthesized(Self::qualified_name) } else { self.qualified_name() };
        Ok((name?, true))
    }

    pub(super) fn relation_name(&mut self) -> Result<QualifiedName> {
        let (name, only) = self.relation()?;
        Ok(QualifiedName { only, ..name })
    }

    pub(super) fn role_name(&mut self) -> Result<RoleName> {
        if self.eat("current_user") || self.eat("current_role") {
            Ok(RoleName::CurrentUser)
        } else if self.eat("session_user") {
            Ok(RoleName::SessionUser)
        } else {
            self.take_if(self.is_unreserved_word()).map(RoleName::Named)
        }
    }

    pub(super) fn small_integer(&mut self) -> Result<i32> {
        let Kind::Integer(value) = self.kind() else { return Err(self.unexpected()) };
        let value = value.try_into().map_err(|_| self.unexpected())?;
        self.advance();
        Ok(value)
    }

    pub(super) fn sees_number(&self) -> bool {
        matches!(self.kind(), Kind::Integer(_) | Kind::Numeric) || matches!(self.peek(), "+" | "-")
    }

    pub(super) fn signed_number(&mut self) -> Result<String> {
        let sign = self.eat_one_of(&[("-", "-"), ("+", "")]).unwrap_or("");
        let digits = self.take_if(matches!(self.kind(), Kind::Integer(_) | Kind::Numeric))?;
        Ok(format!("{sign}{digits}"))
    }

    pub(super) fn if_exists(&mut self) -> bool {
        self.eat_all(&["if", "exists"])
    }

    pub(super) fn if_not_exists(&mut self) -> Result<bool> {
        Ok(self.sees(&["if", "not"]) && self.eat_phrase(&["if", "not", "exists"])?)
    }

    pub(super) fn cascade(&mut self) -> bool {
        self.eat_one_of(&[("cascade", true), ("restrict", false)]).unwrap_or(false)
    }

    pub(super) fn option_value(&mut self) -> Result<OptionValue> {
        if self.sees_number() {
            self.signed_number().map(OptionValue::Number)
        } else if self.eat("*") {
            Ok(OptionValue::Star)
        } else if self.eat("default") {
            Ok(OptionValue::Default)
        } else if self.peek() == "(" {
            self.parenthesized_list(Self::word_or_boolean).map(OptionValue::List)
        } else {
            self.word_or_boolean().map(OptionValue::Text)
        }
    }

    /// `(name [value], …)`, if it is there.
    pub(super) fn utility_options(&mut self) -> Result<Vec<NamedOption>> {
        self.optional_parenthesized_list(|parser| {
            let at = parser.at();
            let name = if parser.eat("analyse") { "analyze".into() } else { parser.label()? };
            let value = if matches!(parser.peek(), "," | ")") { None } else { Some(parser.option_value()?) };
            Ok(NamedOption { name, value, at })
        })
    }

    /// Adds the option `name` if that keyword is there.
    pub(super) fn flag_option(&mut self, name: &str, options: &mut Vec<NamedOption>) -> bool {
        let at = self.at();
        let found = self.eat(name) || (name == "analyze" && self.eat("analyse"));
        if found {
            options.push(NamedOption { name: name.into(), value: None, at });
        }
        found
    }

    /// `(name [= value], …)`
    pub(super) fn storage_parameters(&mut self) -> Result<Vec<NamedOption>> {
        self.parenthesized_list(|parser| {
            let at = parser.at();
            let mut name = parser.label()?;
            if parser.eat(".") {
                name = format!("{name}.{}", parser.label()?);
            }
            let value = parser.after("=", |parser| match parser.kind() {
                Kind::Keyword(_) => Ok(OptionValue::Text(parser.take())),
                _ => parser.option_value(),
            })?;
            Ok(NamedOption { name, value, at })
        })
    }

    /// `WITH (name [= value], …)`, if it is there.
    pub(super) fn with_storage_parameters(&mut self) -> Result<Vec<NamedOption>> {
        Ok(self.after("with", Self::storage_parameters)?.unwrap_or_default())
    }
}
