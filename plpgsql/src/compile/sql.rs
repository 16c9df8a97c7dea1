//! The pieces of SQL in a body.

use std::cell::RefCell;
use std::ops::Range;

use parser::TokenKind;
use types::Result;

use super::{Compiler, syntax};
use crate::tree::{Action, Into, Query, Reference, Sql};

impl Compiler<'_> {
    /// Moves to the first of `ends` that is outside parentheses, and gives the tokens before it.
    pub(super) fn skip_to(&mut self, ends: &[&str], is_expression: bool) -> Result<Range<usize>> {
        let (first, mut depth) = (self.next, 0usize);
        while depth > 0 || !ends.contains(&self.peek()) {
            match self.peek() {
                "(" | "[" => depth += 1,
                ")" | "]" => depth = depth.checked_sub(1).ok_or_else(|| self.complain("mismatched parentheses"))?,
                word if word == ";" || self.token(0).kind == TokenKind::End => {
                    let (end, what) = (ends[0].to_uppercase(), if is_expression { "expression" } else { "statement" });
                    return Err(match depth {
                        0 => syntax(format!("missing \"{end}\" at end of SQL {what}"), self.at()),
                        _ => self.complain("mismatched parentheses"),
                    });
                }
                _ => {}
            }
            self.next += 1;
        }
        if first == self.next {
            return Err(self.complain(if is_expression { "missing expression" } else { "missing SQL statement" }));
        }
        Ok(first..self.next)
    }

    pub(super) fn text_of(&self, tokens: &Range<usize>) -> &str {
        &self.source[self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end]
    }

    /// Whatever in these tokens may be a variable.
    pub(super) fn references_in(&mut self, tokens: impl Iterator<Item = usize>) -> Vec<Reference> {
        let mut references = Vec::new();
        for first in tokens.filter(|&at| at == 0 || self.tokens[at - 1].word != ".") {
            let mut names = self.names_at(first);
            if matches!(self.tokens[first].kind, TokenKind::Parameter(_)) {
                names.truncate(1);
            }
            if let Some(reference) = self.resolve(&names).filter(|found| !references.contains(found)) {
                self.variables[reference.target.variable].is_used = true;
                references.push(reference);
            }
        }
        references
    }

    /// `text` has `added` bytes before what stands at `at` in the source.
    pub(super) fn parse(&self, text: String, added: usize, at: usize, references: Vec<Reference>) -> Result<Sql> {
        let mut statements = parser::parse(&text).map_err(|mut error| {
            error.position =
                error.position.map(|position| (at + position.saturating_sub(added)).min(self.source.len()));
            error
        })?;
        let parsed = statements.pop().ok_or_else(|| syntax("missing SQL statement", at))?;
        Ok(Sql { text, parsed, is_expression: added > 0, references, ready: RefCell::default() })
    }

    pub(super) fn expression_of(&mut self, tokens: Range<usize>) -> Result<Sql> {
        let (text, at) = (format!("{}{}", Sql::SELECT, self.text_of(&tokens)), self.tokens[tokens.start].start);
        let references = self.references_in(tokens);
        self.parse(text, Sql::SELECT.len(), at, references)
    }

    pub(super) fn statement_of(&mut self, tokens: Range<usize>) -> Result<Sql> {
        let (text, at) = (self.text_of(&tokens).to_owned(), self.tokens[tokens.start].start);
        let references = self.references_in(tokens);
        self.parse(text, 0, at, references)
    }

    /// It leaves the word that ends it.
    pub(super) fn expression_before(&mut self, ends: &[&str]) -> Result<Sql> {
        let tokens = self.skip_to(ends, true)?;
        self.expression_of(tokens)
    }

    /// It consumes the word that ends it.
    pub(super) fn expression_through(&mut self, end: &str) -> Result<Sql> {
        let expression = self.expression_before(&[end])?;
        self.next += 1;
        Ok(expression)
    }

    /// A statement, or `EXECUTE text [USING …]`, and then `end`.
    pub(super) fn query_through(&mut self, end: &str) -> Result<Query> {
        let query = if self.eat("execute") {
            let (text, arguments) = (self.expression_before(&[end, "using"])?, self.using(&[end, ","])?);
            Query::Dynamic { text, arguments, last: Default::default() }
        } else {
            let tokens = self.skip_to(&[end], false)?;
            Query::Static(self.statement_of(tokens)?)
        };
        self.expect(end).map(|()| query)
    }

    fn using(&mut self, ends: &[&str]) -> Result<Vec<Sql>> {
        let mut arguments = Vec::new();
        while self.eat(if arguments.is_empty() { "using" } else { "," }) {
            arguments.push(self.expression_before(ends)?);
        }
        Ok(arguments)
    }

    fn destination_clause(&mut self) -> Result<Into> {
        self.expect("into")?;
        Ok(Into { strict: self.seen_reference().is_none() && self.eat("strict"), targets: self.targets()? })
    }

    /// After `EXECUTE`.
    pub(super) fn execute(&mut self) -> Result<Action> {
        let text = self.expression_before(&[";", "into", "using"])?;
        let (mut into, mut arguments) = (None, Vec::new());
        while !self.eat(";") {
            match self.peek() {
                "into" if into.is_none() => into = Some(self.destination_clause()?),
                "using" if arguments.is_empty() => arguments = self.using(&[";", ",", "into"])?,
                _ => return Err(self.unexpected()),
            }
        }
        Ok(Action::Run { query: Query::Dynamic { text, arguments, last: Default::default() }, into })
    }

    /// A statement that is SQL's own, apart from its `INTO` clause.
    pub(super) fn sql_statement(&mut self) -> Result<Action> {
        let first = self.next;
        let words: Vec<_> = (0..4).map(|ahead| self.token(ahead).word.as_str()).collect();
        let may_have_body = matches!(
            words[..],
            ["create", "function" | "procedure", ..] | ["create", "or", _, "function" | "procedure"]
        );
        let (mut parentheses, mut blocks, mut into, mut cut) = (0usize, 0usize, None, first..first);
        while self.peek() != ";" || parentheses + blocks > 0 {
            let before = self.tokens[self.next.max(1) - 1].word.as_str();
            match self.peek() {
                _ if self.token(0).kind == TokenKind::End => {
                    return Err(self.complain("unexpected end of function definition"));
                }
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                "begin" | "case" if may_have_body && parentheses == 0 => blocks += 1,
                "end" if may_have_body && parentheses == 0 => blocks = blocks.saturating_sub(1),
                "into" if !matches!(before, "insert" | "merge") && self.tokens[first].word != "import" => {
                    if into.is_some() {
                        return Err(self.complain("INTO specified more than once"));
                    }
                    cut.start = self.next;
                    into = Some(self.destination_clause()?);
                    cut.end = self.next;
                    continue;
                }
                _ => {}
            }
            self.next += 1;
        }
        let (tokens, at) = (first..self.next, self.tokens[first].start);
        let mut text = self.text_of(&tokens).to_owned();
        if !cut.is_empty() {
            // Blanks keep the later positions true.
            let bytes = self.tokens[cut.start].start - at..self.tokens[cut.end - 1].end - at;
            text.replace_range(bytes.clone(), &" ".repeat(bytes.len()));
            text.truncate(text.trim_end().len());
        }
        let references = self.references_in(tokens.filter(|token| !cut.contains(token)));
        self.next += 1;
        Ok(Action::Run { query: Query::Static(self.parse(text, 0, at, references)?), into })
    }
}
