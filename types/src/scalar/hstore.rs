//! `hstore`: text keys with text values, stored in its binary form.

use super::{Scalar, bad_binary, sent};
use crate::format::{Format, Message, check_utf8};
use crate::{Result, Type, Value, Vector, bail, error};

/// Shorter keys come first, and none repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hstore(pub Vec<(String, Option<String>)>);

impl Hstore {
    /// Of two pairs with one key, the first stays.
    pub fn new(pairs: impl IntoIterator<Item = (String, Option<String>)>) -> Self {
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(pairs)
    }

    pub fn get(&self, key: &str) -> Option<Option<&str>> {
        let place = self.0.binary_search_by(|(own, _)| (own.len(), own.as_str()).cmp(&(key.len(), key))).ok()?;
        Some(self.0[place].1.as_deref())
    }

    /// The pairs of a stored value, read in place.
    pub fn stored_pairs(stored: &[u8]) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        let mut message = Message(stored.get(4..).unwrap_or_default());
        std::iter::from_fn(move || Some((message.counted().ok()??, message.counted().ok()?)))
    }
}

/// A key or a value, and whether it was in quotes. None is a syntax error.
fn take_word(rest: &mut &str, end: char) -> Option<(String, bool)> {
    let quoted = rest.strip_prefix('"').map(|after| *rest = after).is_some();
    let mut word = String::new();
    loop {
        let mut characters = rest.chars();
        match characters.next() {
            Some('\\') => word.push(characters.next()?),
            Some('"') if quoted => return Some((word, true)).inspect(|_| *rest = characters.as_str()),
            Some(next) if quoted || !next.is_ascii_whitespace() && (next != end || end == ',' && word.is_empty()) => {
                word.push(next)
            }
            _ => return (!quoted && !word.is_empty()).then_some((word, false)),
        }
        *rest = characters.as_str();
    }
}

fn take_pair(rest: &mut &str) -> Option<(String, Option<String>)> {
    let take_mark = |rest: &mut &str, mark: &str| {
        *rest = rest.trim_ascii_start();
        rest.strip_prefix(mark).map(|after| *rest = after.trim_ascii_start())
    };
    let (key, _) = take_word(rest, '=')?;
    take_mark(rest, "=>")?;
    let (value, quoted) = take_word(rest, ',')?;
    take_mark(rest, ",").or(rest.is_empty().then_some(()))?;
    Some((key, Some(value).filter(|value| quoted || !value.eq_ignore_ascii_case("null"))))
}

fn write_quoted(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend(text.bytes().flat_map(|byte| matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte])));
    out.push(b'"');
}

impl Scalar for Hstore {
    fn at(vector: &Vector, row: usize) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self(Self::stored_pairs(vector.strings().get(row)).map(|(key, value)| (text(key), value.map(text))).collect())
    }

    fn to_value(&self) -> Value {
        sent(self, Type::HSTORE)
    }

    fn parse(_: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let (mut rest, mut pairs) = (text.trim_ascii_start(), Vec::new());
        while !rest.is_empty() {
            pairs.push(take_pair(&mut rest).ok_or_else(|| match rest.chars().next() {
                Some(near) => error!(
                    SYNTAX_ERROR,
                    "syntax error in hstore, near \"{near}\" at position {}",
                    text.len() - rest.len()
                ),
                None => error!(SYNTAX_ERROR, "syntax error in hstore: unexpected end of string"),
            })?);
        }
        Ok(Self::new(pairs))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        for (position, (key, value)) in self.0.iter().enumerate() {
            out.extend_from_slice(if position > 0 { b", " } else { b"" });
            write_quoted(key, out);
            out.extend_from_slice(if value.is_some() { b"=>" } else { b"=>NULL" });
            value.iter().for_each(|value| write_quoted(value, out));
        }
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        let count = usize::try_from(message.integer()?).map_err(|_| bad_binary("invalid number of pairs in hstore"))?;
        let mut text = || message.counted()?.map(|bytes| check_utf8(bytes).map(String::from)).transpose();
        let pair = |_| match (text()?, text()?) {
            (Some(key), value) => Ok((key, value)),
            (None, _) => bail!(NULL_VALUE_NOT_ALLOWED, "null value not allowed for hstore key"),
        };
        (0..count).map(pair).collect::<Result<Vec<_>>>().map(Self::new)
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend((self.0.len() as u32).to_be_bytes());
        for text in self.0.iter().flat_map(|(key, value)| [Some(key), value.as_ref()]) {
            out.extend(text.map_or(-1, |text| text.len() as i32).to_be_bytes());
            out.extend_from_slice(text.map_or(b"", |text| text.as_bytes()));
        }
    }
}
