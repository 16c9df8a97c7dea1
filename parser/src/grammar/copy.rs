//! `COPY`, with the option syntax from before PostgreSQL 9.0 too.

use types::Result;

use super::{Parser, syntax};
use crate::ast::{CopyEndpoint, CopyStatement, CopySubject, NamedOption, OptionValue, Statement};

impl Parser<'_> {
    pub(super) fn copy(&mut self) -> Result<Statement> {
        self.advance();
        let mut options = Vec::new();
        let subject = if self.peek() == "(" {
            CopySubject::Statement(self.parenthesized(Self::data_statement)?)
        } else {
            if self.peek() == "binary" {
                options.push(self.keyword_copy_option()?);
            }
            let name = self.qualified_name()?;
            CopySubject::Table { name, columns: self.optional_parenthesized_list(Self::identifier)? }
        };
        let is_from = matches!(subject, CopySubject::Table { .. }) && self.eat("from");
        if !is_from {
            self.expect("to")?;
        }
        let endpoint = if self.eat("stdin") || self.eat("stdout") {
            CopyEndpoint::Client
        } else if self.eat("program") {
            CopyEndpoint::Program(self.string()?)
        } else {
            CopyEndpoint::File(self.string()?)
        };
        let at = self.at();
        if self.eat("delimiters") || self.eat_phrase(&["using", "delimiters"])? {
            options.push(NamedOption { name: "delimiter".into(), value: Some(OptionValue::Text(self.string()?)), at });
        }
        self.eat("with");
        if self.peek() == "(" {
            options.extend(self.utility_options()?);
        } else {
            while !self.at_statement_end() && self.peek() != "where" {
                options.push(self.keyword_copy_option()?);
            }
        }
        if !is_from && self.peek() == "where" {
            return Err(syntax("WHERE clause not allowed with COPY TO", self.at()));
        }
        let filter = self.after("where", Self::expr)?;
        Ok(Statement::Copy(Box::new(CopyStatement { subject, is_from, endpoint, options, filter })))
    }

    fn keyword_copy_option(&mut self) -> Result<NamedOption> {
        let at = self.at();
        let (name, value) = match self.peek() {
            "binary" | "csv" => ("format".into(), Some(OptionValue::Text(self.take()))),
            "freeze" | "header" => (self.take(), None),
            "delimiter" | "null" | "quote" | "escape" | "encoding" => {
                let name = self.take();
                self.eat("as");
                (name, Some(OptionValue::Text(self.string()?)))
            }
            _ => {
                self.expect("force")?;
                let name = match self.eat_phrase(&["not", "null"])? {
                    true => "force_not_null",
                    false => self.expect_one_of(&[("quote", "force_quote"), ("null", "force_null")])?,
                };
                let columns = if self.eat("*") { OptionValue::Star } else { OptionValue::List(self.list(Self::name)?) };
                (name.into(), Some(columns))
            }
        };
        Ok(NamedOption { name, value, at })
    }
}
