//! `RAISE`.

use types::{Result, Severity, error};

use super::Compiler;
use crate::tree::{Raise, Sql};

const LEVELS: [(&str, Option<Severity>); 6] = [
    ("exception", None),
    ("warning", Some(Severity::Warning)),
    ("notice", Some(Severity::Notice)),
    ("info", Some(Severity::Info)),
    ("log", Some(Severity::Log)),
    ("debug", Some(Severity::Debug)),
];
const OPTIONS: [&str; 9] =
    ["errcode", "message", "detail", "hint", "column", "constraint", "datatype", "table", "schema"];

/// The text before, between and after the places for values.
fn split_format(format: &str) -> Vec<String> {
    let (mut pieces, mut piece, mut characters) = (Vec::new(), String::new(), format.chars().peekable());
    while let Some(character) = characters.next() {
        if character != '%' || characters.next_if_eq(&'%').is_some() {
            piece.push(character);
        } else {
            pieces.push(std::mem::take(&mut piece));
        }
    }
    pieces.push(piece);
    pieces
}

impl Compiler<'_> {
    pub(super) fn raise(&mut self) -> Result<Raise> {
        let mut raise = Raise::default();
        if self.eat(";") {
            return Ok(raise);
        }
        raise.severity = self.eat_one_of(&LEVELS).flatten();
        if let Some(format) = self.string() {
            raise.format = Some(self.format_values(&format)?);
        } else if self.peek() != "using" {
            raise.condition = Some(self.condition().map(|(name, states)| (name, states[0]))?);
        }
        while self.eat(if raise.options.is_empty() { "using" } else { "," }) {
            let option =
                self.eat_among(&OPTIONS).ok_or_else(|| self.complain("unrecognized RAISE statement option"))?;
            if !self.eat_assignment() {
                return Err(self.complain("syntax error, expected \"=\""));
            }
            raise.options.push((option, self.expression_before(&[";", ","])?));
        }
        self.expect(";").map(|()| raise)
    }

    fn format_values(&mut self, format: &str) -> Result<(Vec<String>, Vec<Sql>)> {
        let (pieces, mut values) = (split_format(format), Vec::new());
        while self.eat(",") {
            values.push(self.expression_before(&[";", ",", "using"])?);
        }
        if !matches!(self.peek(), ";" | "using") {
            return Err(self.unexpected());
        }
        if values.len() + 1 != pieces.len() {
            let amount = if values.len() < pieces.len() { "few" } else { "many" };
            return Err(error!(SYNTAX_ERROR, "too {amount} parameters specified for RAISE"));
        }
        Ok((pieces, values))
    }
}
