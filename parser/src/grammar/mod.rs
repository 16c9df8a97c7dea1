//! Recursive descent over tokens. This file has the primitives, and each of the others one part of the language.
//!
//! Keywords, operators and punctuation are all matched by their text: `self.eat("where")`, `self.expect(")")`.

mod absent;
mod access;
mod alter;
mod annotation;
mod call;
mod constraint;
mod copy;
mod create;
mod expression;
mod from;
mod hash_class;
mod json;
mod linguistic;
mod modification;
mod name;
mod partition;
mod primary;
mod query;
mod routine;
mod rule;
mod sequence;
mod settings;
mod statement;
mod table;
mod trigger;
mod type_name;
mod user_type;
mod utility;

use std::mem;

use types::{Error, Result, error};

use crate::ast::NewTable;
use crate::lexer::{Kind, Lexed, Token, lex};
use crate::{MAX_DEPTH, too_deep};

pub(crate) struct Parser<'a> {
    text: &'a str,
    lexed: Lexed<'a>,
    next: usize,
    /// How many constructs enclose the current token.
    depth: usize,
    /// The greatest depth inside the innermost of them so far.
    deepest: usize,
    /// The depth of the output column being read, where a trailing `AND` or `IS` is a label.
    label_depth: usize,
    /// Whether the next `SELECT` is the first of its statement, and so may have `INTO`.
    into_allowed: bool,
    into: Option<NewTable>,
}

fn syntax(message: impl Into<String>, at: usize) -> Error {
    Error::new(types::SqlState::SYNTAX_ERROR, message).at(at)
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lexed: lex(text), next: 0, depth: 0, deepest: 0, label_depth: 0, into_allowed: false, into: None }
    }

    /// Applies a rule that must use all of the text.
    pub fn whole<T>(mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = rule(&mut self)?;
        if self.kind() != Kind::End || self.lexed.error.is_some() {
            return Err(self.unexpected());
        }
        Ok(value)
    }

    fn token(&self, ahead: usize) -> &Token<'a> {
        &self.lexed.tokens[(self.next + ahead).min(self.lexed.tokens.len() - 1)]
    }

    fn kind(&self) -> Kind {
        self.token(0).kind
    }

    fn peek(&self) -> &'a str {
        self.token(0).key
    }

    fn peek_at(&self, ahead: usize) -> &'a str {
        self.token(ahead).key
    }

    /// The byte offset of the current token.
    fn at(&self) -> usize {
        self.token(0).start
    }

    fn advance(&mut self) {
        self.next += 1;
    }

    /// Consumes a name or a literal, and gives its value.
    fn take(&mut self) -> String {
        self.next += 1;
        mem::take(&mut self.lexed.tokens[self.next - 1].value)
    }

    #[inline]
    fn eat(&mut self, key: &str) -> bool {
        let found = self.peek() == key;
        self.next += usize::from(found);
        found
    }

    fn sees(&self, keys: &[&str]) -> bool {
        keys.iter().enumerate().all(|(ahead, key)| self.peek_at(ahead) == *key)
    }

    /// Consumes all of the keys or none.
    fn eat_all(&mut self, keys: &[&str]) -> bool {
        let found = self.sees(keys);
        if found {
            self.next += keys.len();
        }
        found
    }

    /// Consumes a phrase that its first key commits to.
    fn eat_phrase(&mut self, keys: &[&str]) -> Result<bool> {
        if self.peek() != keys[0] {
            return Ok(false);
        }
        self.expect_all(keys)?;
        Ok(true)
    }

    /// Consumes one of several keys, and gives the value paired with it.
    fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let &(_, value) = choices.iter().find(|(key, _)| *key == self.peek())?;
        self.advance();
        Some(value)
    }

    fn expect_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        self.eat_one_of(choices).ok_or_else(|| self.unexpected())
    }

    #[inline]
    fn expect(&mut self, key: &str) -> Result<()> {
        if self.eat(key) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn expect_all(&mut self, keys: &[&str]) -> Result<()> {
        keys.iter().try_for_each(|key| self.expect(key))
    }

    fn at_statement_end(&self) -> bool {
        self.kind() == Kind::End || self.peek() == ";"
    }

    #[cold]
    fn unexpected(&self) -> Error {
        let token = self.token(0);
        match (token.kind, &self.lexed.error) {
            (Kind::End, Some(error)) => error.clone(),
            (Kind::End, None) => syntax("syntax error at end of input", token.start),
            _ => error!(SYNTAX_ERROR, "syntax error at or near \"{}\"", &self.text[token.start..token.end])
                .at(token.start),
        }
    }

    #[cold]
    fn unsupported(&self, feature: impl std::fmt::Display) -> Error {
        Error::unsupported(feature).at(self.at())
    }

    /// Applies a rule if its introducing key is there.
    fn after<T>(&mut self, key: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(key) { rule(self).map(Some) } else { Ok(None) }
    }

    fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// A list if its introducing phrase is there, and otherwise an empty one.
    fn list_after<T>(&mut self, keys: &[&str], rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat_phrase(keys)? { self.list(rule) } else { Ok(Vec::new()) }
    }

    fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = rule(self)?;
        self.expect(")")?;
        Ok(value)
    }

    fn parenthesized_list<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesized(|parser| parser.list(rule))
    }

    fn optional_parenthesized_list<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.peek() == "(" { self.parenthesized_list(rule) } else { Ok(Vec::new()) }
    }

    /// Applies a rule one level deeper. Every cycle in the grammar passes through here.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        runtime::check_stack()?;
        let outer_deepest = mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.deepen()?;
        let value = rule(self);
        self.depth -= 1;
        self.deepest = self.deepest.max(outer_deepest);
        value
    }

    /// Accounts for a new node above all that the current construct has read, as in a left-deep chain.
    fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH { Err(too_deep(self.at())) } else { Ok(()) }
    }
}
