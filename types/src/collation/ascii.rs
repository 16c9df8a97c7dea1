//! ICU's sort keys for printable ASCII, from a table that is learned from the collator.
//!
//! A key is each character's primary weight, then the secondary weights and the tertiary ones, with a separator between
//! levels and each run of common weights shortened to its length. A locale has a table only if that reproduces its keys.

use icu_collator::CollatorBorrowed;
use smallvec::SmallVec;

const PRINTABLE: std::ops::RangeInclusive<u8> = b' '..=b'~';
const SEPARATOR: u8 = 1;
const COMMON: u8 = 5;
/// How far a run's byte lies from either end of its level's range, at most.
const SECONDARY_SPAN: u8 = 0x20;
const TERTIARY_SPAN: u8 = 0x60;

#[derive(Clone, Copy)]
struct Weights {
    primary: [u8; 4],
    primary_len: u8,
    tertiary: u8,
}

pub(super) struct AsciiKeys {
    weights: Vec<Weights>,
    levels: usize,
}

pub(super) fn collator_key(collator: &CollatorBorrowed<'_>, text: &[u8]) -> SmallVec<[u8; 128]> {
    let mut key = SmallVec::new();
    _ = collator.write_sort_key_utf8_to(text, &mut key);
    key
}

/// The part of a key that leaves out accents and case.
pub(super) fn primary_level(key: &[u8]) -> &[u8] {
    key.split(|&byte| byte == SEPARATOR).next().unwrap_or_default()
}

impl AsciiKeys {
    pub fn learn(collator: &CollatorBorrowed<'_>) -> Option<Self> {
        let weigh = |character: u8| {
            let (key, mut primary) = (collator_key(collator, &[character]), [0; 4]);
            let own = primary_level(&key);
            primary.get_mut(..own.len())?.copy_from_slice(own);
            Some(Weights { primary, primary_len: own.len() as u8, tertiary: *key.last()? })
        };
        let levels = collator_key(collator, b"a").split(|&byte| byte == SEPARATOR).count();
        let table = Self { weights: PRINTABLE.map(weigh).collect::<Option<_>>()?, levels };
        // Pairs show contractions and numeric order, and the long texts show the runs.
        let pairs = PRINTABLE.flat_map(|first| PRINTABLE.map(move |second| vec![first, second]));
        let long = [0, 1, 33, 34, 97, 98, 200].map(|run| [vec![b'a'; run], vec![b'B'], vec![b'c'; run]].concat());
        let mut key = Vec::new();
        let mut agrees = |text: Vec<u8>| {
            key.clear();
            table.write(&text, &mut key) && *key == *collator_key(collator, &text)
        };
        long.into_iter().chain(pairs).all(&mut agrees).then_some(table)
    }

    /// False, with nothing written, if the text has another character.
    pub fn write(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        if !text.iter().fold(true, |all, byte| all & PRINTABLE.contains(byte)) {
            return false;
        }
        let weights = || text.iter().map(|byte| self.weights[usize::from(byte - PRINTABLE.start())]);
        let mut end = out.len();
        out.resize(end + 4 * text.len(), 0);
        for Weights { primary, primary_len, .. } in weights() {
            out[end..end + 4].copy_from_slice(&primary);
            end += usize::from(primary_len);
        }
        out.truncate(end);
        if self.levels > 1 {
            out.push(SEPARATOR);
            write_run(text.len(), SECONDARY_SPAN, true, out);
        }
        if self.levels > 2 {
            out.push(SEPARATOR);
            let mut run = 0;
            for Weights { tertiary, .. } in weights() {
                if tertiary == COMMON {
                    run += 1;
                } else {
                    write_run(std::mem::take(&mut run), TERTIARY_SPAN, false, out);
                    out.push(tertiary);
                }
            }
            write_run(run, TERTIARY_SPAN, true, out);
        }
        true
    }
}

/// A longer run sorts later at the end of a level, and earlier before a higher weight.
fn write_run(len: usize, span: u8, ends_level: bool, out: &mut Vec<u8>) {
    let (Some(further), full) = (len.checked_sub(1), usize::from(span) + 1) else { return };
    out.extend(std::iter::repeat_n(COMMON + span, further / full));
    let rest = (further % full) as u8;
    out.push(if ends_level { COMMON + rest } else { COMMON + 2 * span - rest });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collation::{Provider, Rules, built_ins};

    #[test]
    fn table_gives_the_collators_own_keys() {
        let special = ["und-u-ks-level1", "und-u-ks-level2", "und-u-kn", "und-u-ka-shifted", "und-u-kf-upper"];
        let built_in = built_ins().iter().map(|(.., rules)| rules.locale.as_str()).filter(|name| name.len() == 2);
        let (mut random, mut served) = (fastrand::Rng::with_seed(7), Vec::new());
        for locale in built_in.chain(special) {
            let rules = Rules { provider: Provider::Icu, locale: locale.into(), deterministic: true };
            let collator = rules.prepare().unwrap().1.unwrap();
            let Some(table) = AsciiKeys::learn(&collator) else { continue };
            served.push(locale);
            for round in 0..200 {
                let characters = if round % 2 == 0 { PRINTABLE } else { b'a'..=b'z' };
                let text: Vec<u8> = (0..random.usize(..120)).map(|_| random.u8(characters.clone())).collect();
                let mut key = Vec::new();
                assert!(table.write(&text, &mut key));
                assert_eq!(*key, *collator_key(&collator, &text), "{locale}: {}", text.escape_ascii());
            }
        }
        assert!(["en", "de", "fr", "und-u-ks-level2"].iter().all(|locale| served.contains(locale)), "{served:?}");
        assert!(!["cs", "hu", "da", "und-u-kn"].iter().any(|locale| served.contains(locale)), "{served:?}");
    }
}
