//! Finds one text in another as a collation sees them. Under a nondeterministic one, a match may have other bytes and
//! another length than what is sought.

use std::ops::Range;

use memchr::memmem;
use types::collation::Collation;
use types::{Result, bail};

use crate::Call;

/// A contraction can give a text fewer weights than its beginning has, but not by more bytes than this.
const CONTRACTION_SLACK: usize = 8;

/// Its first argument has the call's collation.
pub(crate) fn collation_of(call: &Call<'_>) -> Collation {
    call.arg_types[0].collation()
}

/// Shows `visit` the matches from left to right, until it gives false. An empty text matches nowhere.
#[inline]
pub(crate) fn each_match(
    collation: Collation,
    text: &[u8],
    sought: &[u8],
    mut visit: impl FnMut(Range<usize>) -> Result<bool>,
) -> Result<()> {
    let loose = (!collation.is_deterministic()).then(|| Loose::new(collation, sought));
    let mut from = 0;
    while !sought.is_empty() {
        let found = match &loose {
            Some(loose) => loose.find(text, from)?,
            None => find(&text[from..], sought).map(|at| from + at..from + at + sought.len()),
        };
        match found {
            Some(found) if visit(found.clone())? => from = found.end,
            _ => break,
        }
    }
    Ok(())
}

/// Shows `visit` the pieces between the matches, until it gives false.
#[inline]
pub(crate) fn each_piece<'t>(
    collation: Collation,
    text: &'t [u8],
    delimiter: &[u8],
    mut visit: impl FnMut(&'t [u8]) -> bool,
) -> Result<()> {
    let mut start = Some(0);
    each_match(collation, text, delimiter, |found| {
        start = start.filter(|&start| visit(&text[start..found.start])).map(|_| found.end);
        Ok(start.is_some())
    })?;
    start.map(|start| visit(&text[start..]));
    Ok(())
}

#[inline]
fn find(text: &[u8], sought: &[u8]) -> Option<usize> {
    match sought {
        &[byte] => memchr::memchr(byte, text),
        _ => memmem::find(text, sought),
    }
}

/// The places from `start` on that lie between characters, the end included.
fn boundaries(text: &[u8], start: usize) -> impl Iterator<Item = usize> {
    (start..=text.len()).filter(|&at| text.get(at).is_none_or(|&byte| types::character::starts_character(byte)))
}

struct Loose {
    collation: Collation,
    key: Vec<u8>,
}

impl Loose {
    fn new(collation: Collation, sought: &[u8]) -> Self {
        let mut key = Vec::new();
        collation.write_key(sought, &mut key);
        Self { collation, key }
    }

    /// Where the matches that begin at `start` end, shortest first.
    fn ends(&self, text: &[u8], start: usize) -> Result<Vec<usize>> {
        let (mut ends, mut key) = (Vec::new(), Vec::new());
        let longest = Collation::primary_len(&self.key) + CONTRACTION_SLACK;
        for end in boundaries(text, start) {
            runtime::check_interrupt()?;
            key.clear();
            self.collation.write_key(&text[start..end], &mut key);
            if key == self.key {
                ends.push(end);
            } else if Collation::primary_len(&key) > longest {
                break;
            }
        }
        Ok(ends)
    }

    /// The first match that is not empty, as long as it can be.
    fn find(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        for start in boundaries(text, from) {
            if let Some(end) = self.ends(text, start)?.pop().filter(|&end| end > start) {
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }
}

/// LIKE, where each run of literal characters may match any text that the collation finds equal.
pub(super) fn is_loosely_like(collation: Collation, text: &[u8], pattern: &str) -> Result<bool> {
    // Where in the text the pattern so far can end, in order.
    let mut reached = vec![0];
    let (mut characters, mut literal) = (pattern.chars(), String::new());
    loop {
        let wildcard = match characters.next() {
            Some('\\') => {
                let Some(escaped) = characters.next() else {
                    bail!(INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character");
                };
                literal.push(escaped);
                continue;
            }
            Some(plain) if !matches!(plain, '%' | '_') => {
                literal.push(plain);
                continue;
            }
            wildcard => wildcard,
        };
        if !literal.is_empty() {
            let sought = Loose::new(collation, std::mem::take(&mut literal).as_bytes());
            reached = reached.iter().map(|&start| sought.ends(text, start)).collect::<Result<Vec<_>>>()?.concat();
            reached.sort_unstable();
            reached.dedup();
        }
        reached = match (wildcard, reached.first()) {
            (None, _) | (_, None) => return Ok(reached.last() == Some(&text.len())),
            (Some('%'), Some(&first)) => boundaries(text, first).collect(),
            _ => reached.iter().filter_map(|&start| boundaries(text, start).nth(1)).collect(),
        };
    }
}
