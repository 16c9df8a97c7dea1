//! Reads JSON text as a series of events, and checks it on the way.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Kind;
use crate::{Error, Result, error};

/// Far above real documents. It bounds the copying that sorting the keys of nested objects takes.
const MAX_DEPTH: usize = 8192;
const CONTEXT_BYTES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// An array or an object.
    Begin(Kind),
    End(Kind),
    /// Between its quotes, with any escapes.
    Key(&'a [u8]),
    /// As written, but a string without its quotes.
    Scalar(Kind, &'a [u8]),
}

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    AfterValue,
}

pub struct Reader<'a> {
    text: &'a [u8],
    /// The end of the last token.
    at: usize,
    expected: Expected,
    closers: SmallVec<[u8; 16]>,
}

fn invalid(detail: impl Into<String>) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type json").detail(detail)
}

impl<'a> Reader<'a> {
    /// `text` is UTF-8.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, expected: Expected::Value, closers: SmallVec::new() }
    }

    /// Says where in the text the last token is.
    #[cold]
    pub fn locate(&self, error: Error) -> Error {
        let text = String::from_utf8_lossy(self.text);
        let end = text.ceil_char_boundary(self.at);
        let line_start = text[..end].trim_end_matches('\n').rfind('\n').map_or(0, |newline| newline + 1);
        let cut = text.ceil_char_boundary((end + 1).saturating_sub(CONTEXT_BYTES));
        let (start, before) = if cut > line_start + 3 { (cut, "...") } else { (line_start, "") };
        let after = if text[end..].starts_with(|next| next != '\n' && next != '\r') { "..." } else { "" };
        let line = text[..line_start].matches('\n').count() + 1;
        error.context(format!("JSON data, line {line}: {before}{}{after}", &text[start..end]))
    }

    #[cold]
    fn invalid_token(&self, start: usize) -> Error {
        self.locate(invalid(format!("Token \"{}\" is invalid.", String::from_utf8_lossy(&self.text[start..self.at]))))
    }

    #[cold]
    fn unexpected(&self, start: usize) -> Error {
        use Expected::*;
        let wanted = match (self.expected, self.closers.last()) {
            (Value | ValueOrClose, _) => "JSON value",
            (Key, _) => "string",
            (KeyOrClose, _) => "string or \"}\"",
            (Colon, _) => "\":\"",
            (AfterValue, Some(b']')) => "\",\" or \"]\"",
            (AfterValue, Some(_)) => "\",\" or \"}\"",
            (AfterValue, None) => "end of input",
        };
        let token = String::from_utf8_lossy(&self.text[start..self.at]);
        self.locate(invalid(format!("Expected {wanted}, but found \"{token}\".")))
    }

    /// None after the whole value.
    #[inline]
    pub fn next_event(&mut self) -> Result<Option<Event<'a>>> {
        use Expected::*;
        loop {
            while matches!(self.text.get(self.at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
                self.at += 1;
            }
            let start = self.at;
            let Some(&first) = self.text.get(start) else {
                let is_complete = self.expected == AfterValue && self.closers.is_empty();
                return if is_complete {
                    Ok(None)
                } else {
                    Err(self.locate(invalid("The input string ended unexpectedly.")))
                };
            };
            let (scalar, container) = (self.token(first)?, if first & 0x20 == 0 { Kind::Array } else { Kind::Object });
            let event;
            (self.expected, event) = match (self.expected, scalar, first) {
                (Value | ValueOrClose, Some((kind, text)), _) => (AfterValue, Some(Event::Scalar(kind, text))),
                (Key | KeyOrClose, Some((Kind::String, key)), _) => (Colon, Some(Event::Key(key))),
                (Colon, _, b':') => (Value, None),
                (AfterValue, _, b',') if let Some(&closer) = self.closers.last() => {
                    (if closer == b']' { Value } else { Key }, None)
                }
                (Value | ValueOrClose, _, b'[' | b'{') => {
                    if self.closers.len() == MAX_DEPTH {
                        return Err(error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
                            .detail(format!("JSON may be nested {MAX_DEPTH} levels deep.")));
                    }
                    self.closers.push(first + 2);
                    (if first == b'[' { ValueOrClose } else { KeyOrClose }, Some(Event::Begin(container)))
                }
                (ValueOrClose | KeyOrClose | AfterValue, ..) if self.closers.last() == Some(&first) => {
                    self.closers.pop();
                    (AfterValue, Some(Event::End(container)))
                }
                _ => return Err(self.unexpected(start)),
            };
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// Moves past one token. None for punctuation.
    #[inline]
    fn token(&mut self, first: u8) -> Result<Option<(Kind, &'a [u8])>> {
        let (start, text) = (self.at, self.text);
        let number = match first {
            b'[' | b']' | b'{' | b'}' | b',' | b':' => {
                self.at += 1;
                return Ok(None);
            }
            b'"' => return self.string().map(|()| Some((Kind::String, &text[start + 1..self.at - 1]))),
            b'-' | b'0'..=b'9' => self.number(),
            _ => false,
        };
        let number_end = self.at;
        self.skip(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii());
        self.at = self.at.max(start + 1);
        let kind = match &text[start..self.at] {
            _ if number && self.at == number_end => Kind::Number,
            b"true" | b"false" => Kind::Boolean,
            b"null" => Kind::Null,
            _ => return Err(self.invalid_token(start)),
        };
        Ok(Some((kind, &text[start..self.at])))
    }

    /// Whether it moved.
    #[inline]
    fn skip(&mut self, test: impl Fn(u8) -> bool) -> bool {
        let count = self.text[self.at..].iter().take_while(|&&byte| test(byte)).count();
        self.at += count;
        count > 0
    }

    #[inline]
    fn accept(&mut self, choices: &[u8]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| choices.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn number(&mut self) -> bool {
        let digit = |byte: u8| byte.is_ascii_digit();
        self.accept(b"-");
        let mut valid = self.accept(b"0") || self.skip(digit);
        if self.accept(b".") {
            valid &= self.skip(digit);
        }
        if self.accept(b"eE") {
            self.accept(b"+-");
            valid &= self.skip(digit);
        }
        valid
    }

    fn string(&mut self) -> Result<()> {
        let start = self.at;
        self.at += 1;
        loop {
            self.skip(|byte| byte != b'"' && byte != b'\\' && byte >= b' ');
            let (len, problem) = match &self.text[self.at..] {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(());
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => (2, None),
                [b'\\', b'u', rest @ ..] => match rest.iter().take(4).position(|digit| !digit.is_ascii_hexdigit()) {
                    None => (2, None),
                    Some(digits) => (3 + digits, Some("\"\\u\" must be followed by four hexadecimal digits.".into())),
                },
                [] | [b'\\'] => {
                    self.at = self.text.len();
                    return Err(self.invalid_token(start));
                }
                [b'\\', rest @ ..] => {
                    let character =
                        String::from_utf8_lossy(&rest[..rest.len().min(4)]).chars().next().unwrap_or_default();
                    (2, Some(format!("Escape sequence \"\\{character}\" is invalid.")))
                }
                [control, ..] => (0, Some(format!("Character with value {control:#04x} must be escaped."))),
            };
            self.at += len;
            if let Some(problem) = problem {
                return Err(self.locate(invalid(problem)));
            }
        }
    }
}

pub fn validate(text: &[u8]) -> Result<()> {
    let mut reader = Reader::new(text);
    while reader.next_event()?.is_some() {}
    Ok(())
}

/// `json` accepts escapes that stand for no text, but cannot be taken apart if it has one.
pub fn check_escapes(text: &[u8]) -> Result<()> {
    if memchr::memmem::find(text, b"\\u").is_some() {
        let mut reader = Reader::new(text);
        while let Some(event) = reader.next_event()? {
            if let Event::Key(string) | Event::Scalar(Kind::String, string) = event {
                unescape(string).map_err(|error| reader.locate(error))?;
            }
        }
    }
    Ok(())
}

/// The first key that some object has twice.
pub fn first_duplicate_key(text: &[u8]) -> Result<Option<Vec<u8>>> {
    let (mut reader, mut objects) = (Reader::new(text), Vec::new());
    let mut found = None;
    while let Some(event) = reader.next_event()? {
        match event {
            Event::Begin(Kind::Object) => objects.push(hashbrown::HashSet::new()),
            Event::End(Kind::Object) => _ = objects.pop(),
            Event::Key(key) if let Some(keys) = objects.last_mut() => found = found.or(keys.replace(unescape(key)?)),
            _ => {}
        }
    }
    Ok(found.map(Cow::into_owned))
}

/// Of a string that the reader has passed.
#[inline]
pub fn unescape(raw: &[u8]) -> Result<Cow<'_, [u8]>> {
    if raw.contains(&b'\\') { replace_escapes(raw).map(Cow::Owned) } else { Ok(raw.into()) }
}

fn replace_escapes(mut rest: &[u8]) -> Result<Vec<u8>> {
    let unit = |bytes: &[u8]| u32::from_str_radix(str::from_utf8(bytes.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16).ok();
    let unpaired = || invalid("Unicode low surrogate must follow a high surrogate.");
    let mut out = Vec::with_capacity(rest.len());
    while let Some(backslash) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..backslash]);
        rest = &rest[backslash..];
        let (code, len) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff), 12)
            }
            (Some(0xd800..0xdc00), Some(0xd800..0xdc00)) => {
                return Err(invalid("Unicode high surrogate must not follow a high surrogate."));
            }
            (Some(0), _) => {
                return Err(error!(UNTRANSLATABLE_CHARACTER, "unsupported Unicode escape sequence")
                    .detail("\\u0000 cannot be converted to text."));
            }
            (Some(code), _) => (code, 6),
            (None, _) => {
                (b"bfnrt".iter().position(|&it| it == rest[1]).map_or(rest[1], |at| b"\x08\x0c\n\r\t"[at]).into(), 2)
            }
        };
        out.extend_from_slice(char::from_u32(code).ok_or_else(unpaired)?.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &rest[len..];
    }
    out.extend_from_slice(rest);
    Ok(out)
}
