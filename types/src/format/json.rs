//! Checks that a text is JSON. Nesting is kept on the heap, so depth costs no stack.

use crate::{Error, Result, error};

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    AfterValue,
}

fn invalid(detail: impl Into<String>) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type json").detail(detail)
}

pub(super) fn validate(text: &str) -> Result<()> {
    use Expected::*;
    let (mut rest, mut expected, mut closers) = (text, Value, Vec::new());
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        let Some(first) = rest.bytes().next() else {
            let complete = expected == AfterValue && closers.is_empty();
            return if complete { Ok(()) } else { Err(invalid("The input string ended unexpectedly.")) };
        };
        let token;
        (token, rest) = rest.split_at(token_len(rest)?);
        expected = match (expected, first, closers.last().copied()) {
            (ValueOrClose | KeyOrClose | AfterValue, _, Some(closer)) if first == closer => {
                closers.pop();
                AfterValue
            }
            (Value | ValueOrClose, b'[', _) => {
                closers.push(b']');
                ValueOrClose
            }
            (Value | ValueOrClose, b'{', _) => {
                closers.push(b'}');
                KeyOrClose
            }
            (Value | ValueOrClose, ..) if !b"]},:".contains(&first) => AfterValue,
            (Key | KeyOrClose, b'"', _) => Colon,
            (Colon, b':', _) | (AfterValue, b',', Some(b']')) => Value,
            (AfterValue, b',', Some(_)) => Key,
            (_, _, closer) => {
                let wanted = match (expected, closer) {
                    (Value | ValueOrClose, _) => "JSON value",
                    (Key, _) => "string",
                    (KeyOrClose, _) => "string or \"}\"",
                    (Colon, _) => "\":\"",
                    (AfterValue, Some(b']')) => "\",\" or \"]\"",
                    (AfterValue, Some(_)) => "\",\" or \"}\"",
                    (AfterValue, None) => "end of input",
                };
                return Err(invalid(format!("Expected {wanted}, but found \"{token}\".")));
            }
        };
    }
}

fn token_len(text: &str) -> Result<usize> {
    let bytes = text.as_bytes();
    let word_end = |start: usize| {
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii();
        start + bytes[start..].iter().take_while(in_word).count()
    };
    let (len, valid) = match bytes[0] {
        b'[' | b']' | b'{' | b'}' | b',' | b':' => (1, true),
        b'"' => return string_len(text),
        b'-' | b'0'..=b'9' => {
            let (len, valid) = number_len(bytes);
            (word_end(len), valid && word_end(len) == len)
        }
        _ => (word_end(0).max(1), matches!(&text[..word_end(0)], "true" | "false" | "null")),
    };
    if valid { Ok(len) } else { Err(invalid(format!("Token \"{}\" is invalid.", &text[..len]))) }
}

fn number_len(bytes: &[u8]) -> (usize, bool) {
    let mut valid = true;
    let mut digits_from = |start: usize| {
        let count = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        valid &= count > 0;
        start + count
    };
    let start = usize::from(bytes[0] == b'-');
    let mut end = if bytes.get(start) == Some(&b'0') { start + 1 } else { digits_from(start) };
    if bytes.get(end) == Some(&b'.') {
        end = digits_from(end + 1);
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = digits_from(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))));
    }
    (end, valid)
}

fn string_len(text: &str) -> Result<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((position, character)) = characters.next() {
        match character {
            '"' => return Ok(position + 1),
            ..' ' => return Err(invalid(format!("Character with value {:#04x} must be escaped.", character as u32))),
            '\\' => match characters.next() {
                None | Some((_, '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't')) => {}
                Some((_, 'u')) if characters.by_ref().take(4).all(|(_, digit)| digit.is_ascii_hexdigit()) => {}
                Some((_, 'u')) => return Err(invalid("\"\\u\" must be followed by four hexadecimal digits.")),
                Some((_, other)) => return Err(invalid(format!("Escape sequence \"\\{other}\" is invalid."))),
            },
            _ => {}
        }
    }
    Err(invalid(format!("Token \"{text}\" is invalid.")))
}
