//! Finds the parts of JSON text that is known to be valid.

use std::borrow::Cow;

use super::{Kind, unescape};

/// One value, with no space around it.
#[derive(Clone, Copy)]
pub struct JsonText<'a>(pub &'a [u8]);

impl<'a> JsonText<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self(text.trim_ascii())
    }

    pub fn kind(self) -> Kind {
        match self.0[0] {
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'"' => Kind::String,
            b't' | b'f' => Kind::Boolean,
            b'n' => Kind::Null,
            _ => Kind::Number,
        }
    }

    /// None for another kind, or for an escape that [`super::check_escapes`] refuses.
    pub fn string(self) -> Option<Cow<'a, [u8]>> {
        unescape(self.0.strip_prefix(b"\"")?.strip_suffix(b"\"")?).ok()
    }

    /// An array's elements, or an object's keys and values in turn.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let mut rest = if self.kind().is_scalar() { &[] } else { &self.0[1..self.0.len() - 1] };
        std::iter::from_fn(move || {
            rest = &rest[rest.iter().position(|byte| !matches!(byte, b',' | b':' | ..=b' '))?..];
            rest.split_off(..value_len(rest)).map(Self)
        })
    }
}

fn value_len(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => {
                at += 1;
                while let Some(special) = memchr::memchr2(b'"', b'\\', &text[at..]) {
                    at += special;
                    if text[at] == b'"' {
                        break;
                    }
                    at += 2;
                }
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' | b':' | ..=b' ' if depth == 0 => break,
            _ => {}
        }
        at += 1;
    }
    at
}
