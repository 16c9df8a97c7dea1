//! PostgreSQL's tokens.
//!
//! One linear pass over `sqlparser`'s tokens mends the places where the two differ: where an operator ends, strings
//! that continue on a later line, prefixed strings and their escapes, and what may follow a number.

mod escapes;
mod pieces;

use pieces::Pieces;
use sqlparser::tokenizer::Token as Piece;
use types::{Error, Result, SqlState, error};

use crate::keywords::{self, KeywordInfo};
use crate::{MAX_DEPTH, MAX_IDENTIFIER_BYTES, too_deep, truncate_identifier};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Keyword(&'static KeywordInfo),
    Identifier,
    String,
    BitString,
    Integer(i64),
    Numeric,
    Parameter(u32),
    Operator,
    /// `(`, with the index of the token that closes it.
    Open(Option<usize>),
    Punctuation,
    /// The end of the text, or the place of [`Lexed::error`].
    End,
}

#[derive(Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// What the grammar matches on: a keyword in lower case, an operator or punctuation. Otherwise empty.
    pub key: &'a str,
    /// The folded name or the decoded literal.
    pub value: String,
    pub start: usize,
    pub end: usize,
}

pub struct Lexed<'a> {
    /// The last is always [`Kind::End`].
    pub tokens: Vec<Token<'a>>,
    /// Held back, because a syntax error earlier in the text comes first.
    pub error: Option<Error>,
    /// Each with the offset of its cause.
    pub notices: Vec<(usize, Error)>,
}

pub fn lex(text: &str) -> Lexed<'_> {
    let mut lexer = Lexer { text, pieces: Pieces::new(text), offset: 0, notices: Vec::new() };
    let mut tokens = Vec::with_capacity((text.len() / 4 + 2).min(256));
    let error = lexer.read_all(&mut tokens).err();
    tokens.push(Token { kind: Kind::End, key: "", value: String::new(), start: text.len(), end: text.len() });
    Lexed { tokens, error, notices: lexer.notices }
}

struct Lexer<'a> {
    text: &'a str,
    pieces: Pieces<'a>,
    offset: usize,
    notices: Vec<(usize, Error)>,
}

fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0B
}

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

fn continues_word(byte: u8) -> bool {
    starts_word(byte) || byte.is_ascii_digit() || byte == b'$'
}

fn is_operator_part(byte: u8) -> bool {
    b"+-*/<>=~!@#%^&|`?".contains(&byte)
}

impl<'a> Lexer<'a> {
    fn read_all(&mut self, tokens: &mut Vec<Token<'a>>) -> Result<()> {
        let mut open = Vec::new();
        loop {
            self.skip_blanks()?;
            let start = self.offset;
            if start == self.text.len() {
                return Ok(());
            }
            if self.is_operator_at(start) {
                self.operators(tokens)?;
                continue;
            }
            let (kind, mut value) = self.token()?;
            let key = match kind {
                Kind::Keyword(keyword) => keyword.name,
                Kind::Open(_) | Kind::Punctuation => &self.text[start..self.offset],
                _ => "",
            };
            if kind == Kind::Identifier && value.len() > MAX_IDENTIFIER_BYTES {
                let kept = truncate_identifier(&value).to_owned();
                let mut notice = Error::notice(format!("identifier \"{value}\" will be truncated to \"{kept}\""));
                notice.state = SqlState::NAME_TOO_LONG;
                self.notices.push((start, notice));
                value = kept;
            } else if key == "(" {
                if open.len() == MAX_DEPTH {
                    return Err(too_deep(start));
                }
                open.push(tokens.len());
            } else if key == ")"
                && let Some(opener) = open.pop()
            {
                tokens[opener].kind = Kind::Open(Some(tokens.len()));
            }
            tokens.push(Token { kind, key, value, start, end: self.offset });
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.offset += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    /// An error that quotes the text from `start` to the current offset.
    fn error(&self, problem: &str, start: usize) -> Error {
        error!(SYNTAX_ERROR, "{problem} at or near \"{}\"", &self.text[start..self.offset]).at(start)
    }

    fn unterminated(&mut self, what: &str, start: usize) -> Error {
        self.offset = self.text.len();
        self.error(&format!("unterminated {what}"), start)
    }

    fn piece(&mut self) -> Option<Piece> {
        let (piece, end) = self.pieces.at(self.offset)?;
        self.offset = end;
        Some(piece)
    }

    fn skip_spaces_and_line_comments(&mut self) {
        self.skip_while(is_space);
        while self.rest().starts_with(b"--") {
            self.skip_while(|byte| byte != b'\n' && byte != b'\r');
            self.skip_while(is_space);
        }
    }

    fn skip_blanks(&mut self) -> Result<()> {
        self.skip_spaces_and_line_comments();
        while self.rest().starts_with(b"/*") {
            if self.piece().is_none() {
                return Err(self.unterminated("/* comment", self.offset));
            }
            self.skip_spaces_and_line_comments();
        }
        Ok(())
    }

    fn is_operator_at(&self, offset: usize) -> bool {
        match &self.text.as_bytes()[offset..] {
            [] | [b'-', b'-', ..] | [b'/', b'*', ..] => false,
            [byte, ..] => is_operator_part(*byte),
        }
    }

    /// Reads a run of operator characters. Trailing signs stand alone, so that `a>-1` works, unless the run has a
    /// character that standard SQL's operators lack.
    fn operators(&mut self, tokens: &mut Vec<Token<'a>>) -> Result<()> {
        let mut start = self.offset;
        while self.is_operator_at(self.offset) {
            self.offset += 1;
        }
        let run = &self.text[start..self.offset];
        let mut length = match run.bytes().any(|byte| b"~!@#%^&|`?".contains(&byte)) {
            true => run.len(),
            false => run.trim_end_matches(['+', '-']).len().max(1),
        };
        if length > MAX_IDENTIFIER_BYTES {
            return Err(self.error("operator too long", start));
        }
        while start < self.offset {
            let end = start + length;
            let (kind, key) = match &self.text[start..end] {
                "!=" => (Kind::Operator, "<>"),
                "=>" => (Kind::Punctuation, "=>"),
                symbol => (Kind::Operator, symbol),
            };
            tokens.push(Token { kind, key, value: String::new(), start, end });
            (start, length) = (end, 1);
        }
        Ok(())
    }

    fn token(&mut self) -> Result<(Kind, String)> {
        let start = self.offset;
        match *self.rest() {
            [b'\'', ..] => Ok((Kind::String, self.string("quoted string", start)?)),
            [b'"', ..] => Ok((Kind::Identifier, self.quoted_identifier(start)?)),
            [b'e' | b'E', b'\'', ..] => Ok((Kind::String, self.escape_string()?)),
            [prefix @ (b'b' | b'B' | b'x' | b'X'), b'\'', ..] => {
                self.offset += 1;
                let prefix = char::from(prefix.to_ascii_lowercase());
                let what = if prefix == 'b' { "bit string literal" } else { "hexadecimal string literal" };
                Ok((Kind::BitString, format!("{prefix}{}", self.string(what, start)?)))
            }
            [b'n' | b'N', b'\'', ..] => {
                self.offset += 1;
                Ok(word("nchar".into()))
            }
            [b'u' | b'U', b'&', quote @ (b'\'' | b'"'), ..] => self.unicode(quote),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'$', b'0'..=b'9', ..] => self.parameter(),
            [b'$', ..] => match self.piece() {
                Some(Piece::DollarQuotedString(string)) => Ok((Kind::String, string.value)),
                Some(_) => self.punctuation(start, 1),
                None => Err(self.unterminated("dollar-quoted string", start)),
            },
            [b':', b':' | b'=', ..] | [b'.', b'.', ..] => self.punctuation(start, 2),
            [first, ..] if starts_word(first) => match self.piece() {
                Some(Piece::Word(piece)) => Ok(word(piece.value)),
                _ => Err(self.error("syntax error", start)),
            },
            _ => self.punctuation(start, 1),
        }
    }

    fn punctuation(&mut self, start: usize, length: usize) -> Result<(Kind, String)> {
        self.offset = start + length;
        let kind = if self.text.as_bytes()[start] == b'(' { Kind::Open(None) } else { Kind::Punctuation };
        Ok((kind, String::new()))
    }

    fn quoted_identifier(&mut self, start: usize) -> Result<String> {
        match self.piece() {
            Some(Piece::Word(word)) if word.value.is_empty() => {
                Err(self.error("zero-length delimited identifier", start))
            }
            Some(Piece::Word(word)) => Ok(word.value),
            _ => Err(self.unterminated("quoted identifier", start)),
        }
    }

    /// Moves to the next quote, if only blanks that include a line break lie before it.
    fn string_continues(&mut self) -> bool {
        let end = self.offset;
        self.skip_spaces_and_line_comments();
        let continues = self.rest().starts_with(b"'") && self.text[end..self.offset].contains(['\n', '\r']);
        if !continues {
            self.offset = end;
        }
        continues
    }

    fn string(&mut self, what: &str, start: usize) -> Result<String> {
        let mut value = String::new();
        loop {
            match self.piece() {
                Some(Piece::SingleQuotedString(part)) if value.is_empty() => value = part,
                Some(Piece::SingleQuotedString(part)) => value.push_str(&part),
                _ => return Err(self.unterminated(what, start)),
            }
            if !self.string_continues() {
                return Ok(value);
            }
        }
    }

    fn escape_string(&mut self) -> Result<String> {
        let start = self.offset;
        self.offset += 1;
        let mut parts = Vec::new();
        loop {
            self.offset += 1;
            let from = self.offset;
            loop {
                self.offset += match self.rest() {
                    [] => return Err(self.unterminated("quoted string", start)),
                    [b'\\', _, ..] | [b'\'', b'\'', ..] => 2,
                    [b'\'', ..] => break,
                    _ => 1,
                };
            }
            parts.push(&self.text[from..self.offset]);
            self.offset += 1;
            if !self.string_continues() {
                return escapes::decode_backslashes(&parts).map_err(|error| error.at(start));
            }
        }
    }

    fn unicode(&mut self, quote: u8) -> Result<(Kind, String)> {
        let start = self.offset;
        self.offset += 2;
        let (kind, text) = match quote {
            b'"' => (Kind::Identifier, self.quoted_identifier(start)?),
            _ => (Kind::String, self.string("quoted string", start)?),
        };
        let escape = self.unicode_escape_character()?;
        Ok((kind, escapes::decode_unicode(&text, escape).map_err(|error| error.at(start))?))
    }

    /// Reads `UESCAPE 'c'`, if it follows.
    fn unicode_escape_character(&mut self) -> Result<u8> {
        let end = self.offset;
        self.skip_blanks()?;
        let word = self.offset;
        self.skip_while(continues_word);
        if !self.text[word..self.offset].eq_ignore_ascii_case("uescape") {
            self.offset = end;
            return Ok(b'\\');
        }
        self.skip_blanks()?;
        let start = self.offset;
        let text = match self.rest() {
            [b'\'', ..] => self.string("quoted string", start)?,
            [b'e' | b'E', b'\'', ..] => self.escape_string()?,
            _ => {
                self.piece();
                return Err(self.error("UESCAPE must be followed by a simple string literal", start));
            }
        };
        match *text.as_bytes() {
            [byte] if !byte.is_ascii_hexdigit() && !is_space(byte) && !b"+'\"".contains(&byte) => Ok(byte),
            _ => Err(self.error("invalid Unicode escape character", start)),
        }
    }

    fn parameter(&mut self) -> Result<(Kind, String)> {
        let start = self.offset;
        self.offset += 1;
        self.skip_while(|byte| byte.is_ascii_digit());
        self.refuse_junk("parameter", start)?;
        match self.text[start + 1..self.offset].parse::<i32>() {
            Ok(number) => Ok((Kind::Parameter(number.cast_unsigned()), String::new())),
            Err(_) => Err(self.error("parameter number too large", start)),
        }
    }

    fn refuse_junk(&mut self, what: &str, start: usize) -> Result<()> {
        if !self.rest().first().is_some_and(|&byte| starts_word(byte)) {
            return Ok(());
        }
        self.skip_while(continues_word);
        Err(self.error(&format!("trailing junk after {what}"), start))
    }

    fn number(&mut self) -> Result<(Kind, String)> {
        let start = self.offset;
        let (radix, radix_name) = match self.rest() {
            [b'0', b'x' | b'X', ..] => (16, "hexadecimal"),
            [b'0', b'o' | b'O', ..] => (8, "octal"),
            [b'0', b'b' | b'B', ..] => (2, "binary"),
            _ => (10, "decimal"),
        };
        let Some(Piece::Number(mut digits, false)) = self.piece() else {
            self.offset = start;
            self.skip_while(|byte| continues_word(byte) || byte == b'.');
            return Err(match radix != 10 && self.offset == start + 2 {
                true => self.error(&format!("invalid {radix_name} integer"), start),
                false => self.error("trailing junk after numeric literal", start),
            });
        };
        if digits.ends_with('.') && self.rest().starts_with(b".") {
            digits.pop();
            self.offset -= 1;
        }
        self.refuse_junk("numeric literal", start)?;
        digits.retain(|c| c != '_');
        if radix != 10 {
            digits = u128::from_str_radix(&digits[2..], radix)
                .map_err(|_| Error::unsupported(format!("a {radix_name} integer of more than 128 bits")).at(start))?
                .to_string();
        }
        Ok((digits.parse().map_or(Kind::Numeric, Kind::Integer), digits))
    }
}

fn word(mut text: String) -> (Kind, String) {
    text.make_ascii_lowercase();
    (keywords::lookup(&text).map_or(Kind::Identifier, Kind::Keyword), text)
}
