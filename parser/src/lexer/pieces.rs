//! `sqlparser`'s tokens, by byte offset.
//!
//! The text is tokenized a window at a time. So the lexer can cut a token elsewhere and resume from there at a small
//! cost, and a huge statement is never held as `sqlparser` tokens all at once.

use std::vec;

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

const FIRST_WINDOW: usize = 1024;
/// After a disagreement, when another may follow soon.
const SMALL_WINDOW: usize = 32;
const LARGE_WINDOW: usize = 8192;
/// A token that ends this close to the end of a window may have been cut short, as `1` is in `1e+`.
const MARGIN: usize = 4;

/// PostgreSQL's words, numbers and comments. Its operators and escapes are left to the lexer.
#[derive(Debug)]
struct Lexicon;

impl Dialect for Lexicon {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || c == '_' || !c.is_ascii()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit() || c == '$'
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '"'
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    fn supports_non_decimal_integer_literals(&self) -> bool {
        true
    }
}

pub(super) struct Pieces<'a> {
    text: &'a str,
    pending: vec::IntoIter<TokenWithSpan>,
    /// Where the first pending token starts.
    offset: usize,
    location: Location,
    /// Tokens that end past this are not to be trusted.
    limit: usize,
    window: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(text: &'a str) -> Self {
        let location = Location::new(1, 1);
        Self { text, pending: Vec::new().into_iter(), offset: 0, location, limit: 0, window: FIRST_WINDOW }
    }

    /// The token that starts at `start`, and its end. `None` if it is malformed.
    pub fn at(&mut self, start: usize) -> Option<(Token, usize)> {
        while self.offset < start && self.next().is_some() {}
        if self.offset == start
            && let Some(token) = self.next()
        {
            return Some((token, self.offset));
        }
        let ran_out = self.limit <= self.offset + MARGIN;
        self.window = if ran_out { self.window.min(LARGE_WINDOW) } else { SMALL_WINDOW };
        loop {
            let end = self.text.ceil_char_boundary(start + self.window);
            self.window *= 2;
            self.tokenize(start, end);
            if let Some(token) = self.next() {
                return Some((token, self.offset));
            }
            if end == self.text.len() {
                return None;
            }
        }
    }

    fn tokenize(&mut self, start: usize, end: usize) {
        let mut tokens = Vec::with_capacity(((end - start) / 2).min(FIRST_WINDOW));
        // A failure leaves the tokens before it. It is reported if the lexer ever asks for the token that failed.
        let _ = Tokenizer::new(&Lexicon, &self.text[start..end]).tokenize_with_location_into_buf(&mut tokens);
        self.pending = tokens.into_iter();
        self.offset = start;
        self.location = Location::new(1, 1);
        self.limit = if end == self.text.len() { end } else { end - MARGIN };
    }

    fn next(&mut self) -> Option<Token> {
        let TokenWithSpan { token, span } = self.pending.next()?;
        let mut characters = self.text[self.offset..].chars();
        while self.location != span.end {
            self.location = match characters.next()? {
                '\n' => Location::new(self.location.line + 1, 1),
                _ => Location::new(self.location.line, self.location.column + 1),
            };
        }
        self.offset = self.text.len() - characters.as_str().len();
        (self.offset <= self.limit).then_some(token)
    }
}
