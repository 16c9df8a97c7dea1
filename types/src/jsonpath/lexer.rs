//! The tokens of a path.

use crate::numeric::Numeric;
use crate::{Error, Result, error};

const SPECIAL: &str = "?%$.[]{}()|&!=<>@#,*:-+/\\\" \t\n\r\x0c";
const PAIRS: [&str; 8] = ["&&", "||", "**", "==", "!=", "<>", "<=", ">="];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Mark(&'a str),
    Word(String),
    String(String),
    Variable(String),
    /// With whether it was written as an integer.
    Number(Numeric, bool),
    End,
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    /// What messages quote of the last token.
    pub near: &'a str,
}

pub(super) fn error_near(problem: &str, near: &str) -> Error {
    match near {
        "" => error!(SYNTAX_ERROR, "{problem} at end of jsonpath input"),
        _ => error!(SYNTAX_ERROR, "{problem} at or near \"{near}\" of jsonpath input"),
    }
}

fn word_len(text: &str) -> usize {
    text.find(|character| SPECIAL.contains(character)).unwrap_or(text.len())
}

/// Of digits with single underscores between them.
fn digits_len(text: &[u8], radix: u32) -> usize {
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix));
    (0..).find(|&at| !(is_digit(at) || at > 0 && text.get(at) == Some(&b'_') && is_digit(at + 1))).unwrap_or(0)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, near: "" }
    }

    fn take(&mut self, len: usize) -> &'a str {
        (self.near, self.rest) = self.rest.split_at(len);
        self.near
    }

    pub fn next_token(&mut self) -> Result<Token<'a>> {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r', '\x0c']);
            let Some(comment) = self.rest.strip_prefix("/*") else { break };
            self.rest = comment.split_once("*/").ok_or_else(|| error_near("unexpected end of comment", ""))?.1;
        }
        if let Some(number) = self.number()? {
            return Ok(number);
        }
        Ok(match self.rest.as_bytes() {
            [] => {
                self.near = "";
                Token::End
            }
            [b'"', ..] => Token::String(self.quoted(1)?),
            [b'$', b'"', ..] => Token::Variable(self.quoted(2)?),
            [b'$', ..] if word_len(&self.rest[1..]) > 0 => {
                Token::Variable(self.take(1 + word_len(&self.rest[1..]))[1..].into())
            }
            _ if word_len(self.rest) > 0 || self.rest.starts_with('\\') => {
                let word = self.text(word_len)?;
                self.near = &self.rest[..self.rest.len().min(1)];
                Token::Word(word)
            }
            _ => Token::Mark(self.take(1 + usize::from(PAIRS.iter().any(|pair| self.rest.starts_with(pair))))),
        })
    }

    /// What could also be a longer word is one.
    fn number(&mut self) -> Result<Option<Token<'a>>> {
        let bytes = self.rest.as_bytes();
        let radix = match bytes {
            [b'0', b'x' | b'X', ..] => 16,
            [b'0', b'o' | b'O', ..] => 8,
            [b'0', b'b' | b'B', ..] => 2,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => 10,
            _ => return Ok(None),
        };
        let prefixed =
            Some(radix).filter(|&radix| radix != 10).map(|radix| digits_len(&bytes[2..], radix)).filter(|&len| len > 0);
        let whole = prefixed.map_or_else(|| if bytes[0] == b'0' { 1 } else { digits_len(bytes, 10) }, |len| len + 2);
        let (mut len, mut junk) = (whole, 0);
        if prefixed.is_none() {
            if bytes.get(len) == Some(&b'.') {
                len += 1 + digits_len(&bytes[len + 1..], 10);
            }
            if matches!(bytes.get(len), Some(b'e' | b'E')) {
                let signed = usize::from(matches!(bytes.get(len + 1), Some(b'+' | b'-')));
                match digits_len(&bytes[len + 1 + signed..], 10) {
                    0 if signed == 1 => return Err(error_near("invalid numeric literal", &self.rest[..len + 2])),
                    0 => {}
                    digits => len += 1 + signed + digits,
                }
            }
            junk = self.rest[len..].chars().next().filter(|next| !SPECIAL.contains(*next)).map_or(0, char::len_utf8);
        }
        if word_len(self.rest) > len + junk {
            return Ok(None);
        }
        if junk > 0 {
            return Err(error_near("trailing junk after numeric literal", &self.rest[..len + junk]));
        }
        Ok(Some(Token::Number(Numeric::parse(self.take(len))?, len == whole)))
    }

    fn quoted(&mut self, opening: usize) -> Result<String> {
        self.take(opening);
        let text = self.text(|rest| rest.find(['"', '\\']).unwrap_or(rest.len()))?;
        if self.rest.is_empty() {
            return Err(error_near("unterminated quoted string", ""));
        }
        self.take(1);
        Ok(text)
    }

    /// Runs of plain characters, with escapes between them.
    fn text(&mut self, plain_len: impl Fn(&str) -> usize) -> Result<String> {
        let mut text = String::new();
        loop {
            text += self.take(plain_len(self.rest));
            if !self.rest.starts_with('\\') {
                return Ok(text);
            }
            text.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Result<char> {
        let invalid =
            |detail| error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type jsonpath").detail(detail);
        let unpaired = || invalid("Unicode low surrogate must follow a high surrogate.");
        let code = match self.rest[1..].chars().next() {
            None => return Err(error_near("unexpected end after backslash", "\\")),
            Some('x') => self.hexadecimal(2, 2..=2, "", "invalid hexadecimal character sequence")?,
            Some('u') => match self.code_unit()? {
                high @ 0xd800..0xdc00 if self.rest.starts_with("\\u") => match self.code_unit()? {
                    0xd800..0xdc00 => return Err(invalid("Unicode high surrogate must not follow a high surrogate.")),
                    low @ 0xdc00..0xe000 => 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff),
                    _ => return Err(unpaired()),
                },
                code => code,
            },
            Some(other) => {
                self.take(1 + other.len_utf8());
                "bfnrtv".find(other).map_or(other.into(), |known| b"\x08\x0c\n\r\t\x0b"[known].into())
            }
        };
        match code {
            0 => Err(error!(UNTRANSLATABLE_CHARACTER, "unsupported Unicode escape sequence")
                .detail("\\u0000 cannot be converted to text.")),
            0x11_0000.. => Err(error!(SYNTAX_ERROR, "invalid Unicode code point")),
            _ => char::from_u32(code).ok_or_else(unpaired),
        }
    }

    fn code_unit(&mut self) -> Result<u32> {
        let (start, digits, closing) = if self.rest.starts_with("\\u{") { (3, 1..=6, "}") } else { (2, 4..=4, "") };
        self.hexadecimal(start, digits, closing, "invalid Unicode escape sequence")
    }

    fn hexadecimal(
        &mut self,
        start: usize,
        digits: std::ops::RangeInclusive<usize>,
        closing: &str,
        problem: &str,
    ) -> Result<u32> {
        let end = start + self.rest[start..].bytes().take(*digits.end()).take_while(u8::is_ascii_hexdigit).count();
        if !digits.contains(&(end - start)) || !self.rest[end..].starts_with(closing) {
            return Err(error_near(problem, &self.rest[..end]));
        }
        Ok(u32::from_str_radix(&self.take(end + closing.len())[start..end], 16).unwrap_or_default())
    }
}
