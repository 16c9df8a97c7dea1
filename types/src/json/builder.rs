//! Writes `jsonb`.

use smallvec::SmallVec;

use super::jsonb::{ARRAY, NUMBER, OBJECT, STRING, compare_keys};
use super::{Event, Jsonb, Kind, Reader, unescape};
use crate::numeric::{Numeric, Small};
use crate::{Result, character};

/// Appends one value. In an object, a key comes before each value, in any order, and the last of equal keys is kept.
pub struct Builder<'a> {
    out: &'a mut Vec<u8>,
    /// Of the parts of every container that is open.
    ends: SmallVec<[usize; 32]>,
    /// Where each open container starts, in `out` and in `ends`.
    open: SmallVec<[(usize, usize); 8]>,
}

impl<'a> Builder<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, ends: SmallVec::new(), open: SmallVec::new() }
    }

    /// The value that `build` makes.
    pub fn collect(build: impl FnOnce(&mut Builder<'_>) -> Result<()>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        build(&mut Builder::new(&mut bytes)).map(|()| bytes)
    }

    #[inline]
    pub fn key(&mut self, key: &[u8]) {
        self.out.extend_from_slice(key);
        self.ends.push(self.out.len());
    }

    #[inline]
    pub fn value(&mut self, value: Jsonb<'_>) {
        self.key(value.0);
    }

    #[inline]
    pub fn string(&mut self, string: &[u8]) {
        self.out.extend_from_slice(string);
        self.key(&[STRING]);
    }

    /// It is finite.
    pub fn number(&mut self, number: &Numeric) {
        number.encode(self.out);
        self.key(&[NUMBER]);
    }

    /// From a number in JSON's syntax.
    pub fn number_text(&mut self, text: &[u8]) -> Result<()> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.len() > 18 || digits.iter().any(|byte| matches!(byte, b'e' | b'E')) {
            return Numeric::parse(&String::from_utf8_lossy(text)).map(|number| self.number(&number));
        }
        let units =
            digits.iter().filter(|&&byte| byte != b'.').fold(0, |units, digit| units * 10 + i64::from(digit - b'0'));
        let scale = digits.iter().rev().position(|&byte| byte == b'.').unwrap_or(0) as u16;
        Small { units: if digits.len() < text.len() { -units } else { units }.into(), scale }.encode(self.out);
        self.key(&[NUMBER]);
        Ok(())
    }

    /// From JSON text.
    pub fn parse(&mut self, text: &[u8]) -> Result<()> {
        let mut reader = Reader::new(text);
        while let Some(event) = reader.next_event()? {
            match event {
                Event::Begin(_) => self.begin(),
                Event::End(kind) => self.end(kind)?,
                Event::Key(key) => self.key(&unescape(key).map_err(|error| reader.locate(error))?),
                Event::Scalar(Kind::String, raw) => self.string(&unescape(raw).map_err(|error| reader.locate(error))?),
                Event::Scalar(Kind::Number, text) => self.number_text(text)?,
                Event::Scalar(Kind::Boolean, text) => self.value(Jsonb::boolean(text == b"true")),
                Event::Scalar(..) => self.value(Jsonb::NULL),
            }
        }
        Ok(())
    }

    /// Opens an array or an object.
    #[inline]
    pub fn begin(&mut self) {
        self.open.push((self.out.len(), self.ends.len()));
    }

    pub fn end(&mut self, kind: Kind) -> Result<()> {
        let (start, first) = self.open.pop().expect("a container is open");
        if kind == Kind::Object {
            self.sort_members(start, first);
        }
        let (size, count) = (self.out.len() - start, self.ends.len() - first);
        character::check_size(size)?;
        let width = match size.max(count) {
            ..=0xff => 1,
            0x100..=0xffff => 2,
            _ => 4,
        };
        for number in self.ends.drain(first..).map(|end| end - start).chain([count]) {
            self.out.extend_from_slice(&(number as u32).to_le_bytes()[..width]);
        }
        self.key(&[if kind == Kind::Object { OBJECT } else { ARRAY } + width as u8]);
        Ok(())
    }

    pub fn array<'v>(&mut self, elements: impl IntoIterator<Item = Jsonb<'v>>) -> Result<()> {
        self.begin();
        elements.into_iter().for_each(|element| self.value(element));
        self.end(Kind::Array)
    }

    pub fn object<'v>(&mut self, members: impl IntoIterator<Item = (&'v [u8], Jsonb<'v>)>) -> Result<()> {
        self.begin();
        for (key, value) in members {
            self.key(key);
            self.value(value);
        }
        self.end(Kind::Object)
    }

    fn sort_members(&mut self, start: usize, first: usize) {
        let starts = [start].into_iter().chain(self.ends[first..].iter().copied().skip(1).step_by(2));
        let members = starts.zip(self.ends[first..].chunks_exact(2)).map(|(start, ends)| [start, ends[0], ends[1]]);
        let by_key = |a: &[usize; 3], b: &[usize; 3]| compare_keys(&self.out[a[0]..a[1]], &self.out[b[0]..b[1]]);
        if members.clone().is_sorted_by(|a, b| by_key(a, b).is_lt()) {
            return;
        }
        let mut members: SmallVec<[_; 16]> = members.collect();
        members.sort_unstable_by(|a, b| by_key(a, b).then(b[0].cmp(&a[0])));
        members.dedup_by(|earlier, later| by_key(earlier, later).is_eq());
        let unsorted = self.out.len();
        self.ends.truncate(first);
        for [key, value, end] in members {
            let moved = start + self.out.len() - unsorted;
            self.out.extend_from_within(key..end);
            self.ends.extend([moved + value - key, moved + end - key]);
        }
        self.out.drain(start..unsorted);
    }
}
