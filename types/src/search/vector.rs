//! A document, as its lexemes in order, each with its positions.
//!
//! It is stored as a count, the offset of each entry's end, and the entries, so that a lexeme can be found without
//! decoding the others. An entry is the length of its lexeme, the lexeme and the positions. All are little-endian.

use std::cmp::Reverse;

use super::{MAX_LEXEME_BYTES, MAX_TOTAL_BYTES, receive_lexeme, syntax_error, take_lexeme, weight_of, write_lexeme};
use crate::format::{Format, Message, write_integer};
use crate::scalar::{Scalar, bad_binary};
use crate::{Result, Type, Value, Vector, bail};

/// Two bits of weight, and then the place in the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(u16);

impl Position {
    pub const MAX: u16 = (1 << 14) - 1;

    pub fn new(place: usize, weight: u8) -> Self {
        Self(u16::from(weight) << 14 | place.min(Self::MAX.into()) as u16)
    }

    pub fn place(self) -> u16 {
        self.0 & Self::MAX
    }

    pub fn weight(self) -> u8 {
        (self.0 >> 14) as u8
    }

    pub fn letter(self) -> char {
        char::from(b'D' - self.weight())
    }
}

/// A stored `tsvector`, read in place.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    ends: &'a [[u8; 4]],
    entries: &'a [u8],
}

impl<'a> Document<'a> {
    pub fn new(stored: &'a [u8]) -> Self {
        let (count, rest) =
            stored.split_first_chunk().map_or((0, stored), |(count, rest)| (u32::from_le_bytes(*count), rest));
        let (ends, entries) = rest.split_at(count as usize * 4);
        Self { ends: ends.as_chunks().0, entries }
    }

    pub fn len(self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    fn entry(self, index: usize) -> (&'a [u8], &'a [u8]) {
        let end = |index: usize| u32::from_le_bytes(self.ends[index]) as usize;
        let entry = &self.entries[index.checked_sub(1).map_or(0, end)..end(index)];
        entry[2..].split_at(u16::from_le_bytes([entry[0], entry[1]]).into())
    }

    pub fn lexeme(self, index: usize) -> &'a [u8] {
        self.entry(index).0
    }

    pub fn positions(self, index: usize) -> impl ExactSizeIterator<Item = Position> + Clone + use<'a> {
        self.entry(index).1.as_chunks().0.iter().map(|&bytes| Position(u16::from_le_bytes(bytes)))
    }

    /// The entries whose lexeme is this one, or starts with it.
    pub fn find(self, lexeme: &[u8], prefix: bool) -> std::ops::Range<usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.lexeme(middle) < lexeme { low = middle + 1 } else { high = middle }
        }
        let fits =
            |&index: &usize| if prefix { self.lexeme(index).starts_with(lexeme) } else { self.lexeme(index) == lexeme };
        low..low + (low..self.len()).take_while(fits).count()
    }

    /// Bytes that sort as PostgreSQL sorts documents, which is first by the room that they take there.
    pub(crate) fn write_comparable(self, out: &mut Vec<u8>) {
        let size =
            (0..self.len()).map(|index| self.entry(index)).fold(0, |size, (lexeme, positions)| match positions {
                [] => size + lexeme.len(),
                _ => (size + lexeme.len()).next_multiple_of(2) + 2 + positions.len(),
            });
        out.extend([size + 4 * self.len(), self.len()].into_iter().flat_map(|size| (size as u32).to_be_bytes()));
        for index in 0..self.len() {
            let positions = self.positions(index);
            out.push((positions.len() == 0).into());
            out.extend_from_slice(self.lexeme(index));
            out.push(0);
            let numbers = [positions.len() as u16].into_iter().chain(positions.map(|it| it.0.rotate_left(2)));
            out.extend(numbers.flat_map(|number| (!number).to_be_bytes()));
        }
    }
}

/// Makes a stored `tsvector` from its entries, which come in order.
pub struct DocumentWriter {
    head: Vec<u8>,
    entries: Vec<u8>,
    longest: usize,
}

impl DocumentWriter {
    /// About this many will come.
    pub fn for_lexemes(count: usize) -> Self {
        let mut head = Vec::with_capacity(4 + 20 * count);
        head.extend([0; 4]);
        Self { head, entries: Vec::with_capacity(16 * count), longest: 0 }
    }

    /// Positions come in order. Of two at one place, the first stays.
    #[inline]
    pub fn push(&mut self, lexeme: &[u8], positions: impl Iterator<Item = Position>) {
        self.longest = self.longest.max(lexeme.len());
        self.entries.extend((lexeme.len() as u16).to_le_bytes());
        self.entries.extend_from_slice(lexeme);
        let mut last = None;
        for position in
            positions.filter(|it| last.replace(it.place()) != Some(it.place())).take(TsVector::MAX_POSITIONS)
        {
            self.entries.extend(position.0.to_le_bytes());
        }
        self.head.extend((self.entries.len() as u32).to_le_bytes());
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        check_sizes(self.longest, self.entries.len() - 2 * self.count()).map(|()| self.into_stored())
    }

    fn count(&self) -> usize {
        self.head.len() / 4 - 1
    }

    fn into_stored(mut self) -> Vec<u8> {
        let count = self.count() as u32;
        self.head[..4].copy_from_slice(&count.to_le_bytes());
        self.head.extend_from_slice(&self.entries);
        self.head
    }
}

fn check_sizes(longest: usize, total: usize) -> Result<()> {
    if longest > MAX_LEXEME_BYTES {
        bail!(PROGRAM_LIMIT_EXCEEDED, "word is too long ({longest} bytes, max {MAX_LEXEME_BYTES} bytes)");
    } else if total > MAX_TOTAL_BYTES {
        bail!(PROGRAM_LIMIT_EXCEEDED, "string is too long for tsvector ({total} bytes, max {MAX_TOTAL_BYTES} bytes)");
    }
    Ok(())
}

/// Lexemes in order and without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TsVector(pub Vec<(String, Vec<Position>)>);

impl TsVector {
    const MAX_POSITIONS: usize = 256;

    /// From entries in any order. Of two positions at one place, the heavier stays.
    pub fn new(mut entries: Vec<(String, Vec<Position>)>) -> Result<Self> {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1.append(&mut later.1)).is_some());
        let (mut longest, mut total) = (0, 0);
        for (lexeme, positions) in &mut entries {
            longest = lexeme.len().max(longest);
            positions.sort_by_key(|position| (position.place(), Reverse(position.weight())));
            positions.dedup_by_key(|position| position.place());
            positions.truncate(Self::MAX_POSITIONS);
            total += lexeme.len() + 2 * positions.len();
        }
        check_sizes(longest, total).map(|()| Self(entries))
    }
}

/// `1,5A,9`. None is a syntax error.
fn parse_positions(list: &str, whole: &str) -> Result<Option<Vec<Position>>> {
    let mut positions = Vec::new();
    for written in list.split(',') {
        let (digits, letters) = written.split_at(written.bytes().take_while(u8::is_ascii_digit).count());
        let mut weights = letters.chars().map(|letter| if letter == '*' { Some(3) } else { weight_of(letter) });
        let weight = weights.try_fold(0, |earlier, weight| weight.filter(|_| earlier == 0));
        match (digits.parse().unwrap_or(usize::MAX), weight.filter(|_| !digits.is_empty())) {
            (0, _) => bail!(SYNTAX_ERROR, "wrong position info in tsvector: \"{whole}\""),
            (place, Some(weight)) => positions.push(Position::new(place, weight)),
            (_, None) => return Ok(None),
        }
    }
    Ok(Some(positions))
}

impl Scalar for TsVector {
    fn at(vector: &Vector, row: usize) -> Self {
        let document = Document::new(vector.strings().get(row));
        let entry =
            |index| (String::from_utf8_lossy(document.lexeme(index)).into(), document.positions(index).collect());
        Self((0..document.len()).map(entry).collect())
    }

    fn to_value(&self) -> Value {
        let mut writer = DocumentWriter::for_lexemes(self.0.len());
        self.0.iter().for_each(|(lexeme, positions)| writer.push(lexeme.as_bytes(), positions.iter().copied()));
        writer.into_stored().into()
    }

    fn parse(_: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let (mut rest, mut entries) = (text.trim_start(), Vec::new());
        while !rest.is_empty() {
            let lexeme = take_lexeme(&mut rest, text, |_| false)?;
            let mut positions = Some(Vec::new());
            if let Some(after) = rest.strip_prefix(':') {
                let list;
                (list, rest) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
                positions = parse_positions(list, text)?;
            }
            entries.push(lexeme.zip(positions).ok_or_else(|| syntax_error("tsvector", text))?);
            rest = rest.trim_start();
        }
        Self::new(entries)
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        for (index, (lexeme, positions)) in self.0.iter().enumerate() {
            out.extend((index > 0).then_some(b' '));
            write_lexeme(lexeme.as_bytes(), out);
            for (index, position) in positions.iter().enumerate() {
                out.push(if index == 0 { b':' } else { b',' });
                write_integer(position.place(), out);
                out.extend((position.weight() > 0).then_some(position.letter() as u8));
            }
        }
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        let count = usize::try_from(message.integer()?).map_err(|_| bad_binary("invalid size of tsvector"))?;
        let entry = |_| {
            let (lexeme, count) = (receive_lexeme(message)?, u16::from_be_bytes(message.take()?));
            Ok((
                lexeme,
                (0..count).map(|_| message.take().map(u16::from_be_bytes).map(Position)).collect::<Result<_>>()?,
            ))
        };
        Self::new((0..count).map(entry).collect::<Result<_>>()?)
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend((self.0.len() as u32).to_be_bytes());
        for (lexeme, positions) in &self.0 {
            out.extend(lexeme.bytes().chain([0]).chain((positions.len() as u16).to_be_bytes()));
            out.extend(positions.iter().flat_map(|position| position.0.to_be_bytes()));
        }
    }
}
