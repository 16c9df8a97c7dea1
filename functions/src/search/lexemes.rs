//! What dictionaries make of a text, held without an allocation for each word.

use std::ops::Range;

#[derive(Clone, Default)]
pub(crate) struct Lexemes {
    text: String,
    pub list: Vec<Lexeme>,
}

#[derive(Clone)]
pub(crate) struct Lexeme {
    text: Range<usize>,
    /// A dictionary counts from 0 at its token, and the analyzer from 1 at the start of the text.
    pub place: usize,
    /// A word may be read in several ways. The parts of one reading share a number.
    pub variant: usize,
    /// In a query, it matches the lexemes that start with it.
    pub prefix: bool,
}

impl Lexemes {
    pub fn for_text(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), list: Vec::with_capacity(bytes / 6) }
    }

    #[inline]
    pub fn push(&mut self, text: &str) -> &mut Lexeme {
        let start = self.text.len();
        self.text.push_str(text);
        self.list.push_mut(Lexeme { text: start..self.text.len(), place: 0, variant: 0, prefix: false })
    }

    /// With its places moved on by `shift`.
    pub fn append(&mut self, other: &Self, shift: usize) {
        for lexeme in &other.list {
            let own = self.push(other.text(lexeme));
            (own.place, own.variant, own.prefix) = (lexeme.place + shift, lexeme.variant, lexeme.prefix);
        }
    }

    #[inline]
    pub fn text(&self, lexeme: &Lexeme) -> &str {
        &self.text[lexeme.text.clone()]
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.list.iter().map(|lexeme| self.text(lexeme))
    }
}
