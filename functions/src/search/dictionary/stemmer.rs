//! Snowball's stemmers, as near as can be to the release that PostgreSQL 18 has.
//!
//! A text has few distinct words, so each thread remembers the stems that it made last.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use types::{Result, error};

/// Longer words are surely no words, and would take a stemmer long.
const LONGEST_STEMMED: usize = 1000;
const REMEMBERED: usize = 1 << 15;
const ROOM: usize = 42;

pub(super) struct Stemmer {
    algorithm: Algorithm,
    /// From 1.
    id: u32,
}

enum Algorithm {
    /// Snowball 3 stems many English words otherwise, such as "psychologist" and "university".
    English(rust_stemmers::Stemmer),
    Other(frostem::Stemmer),
}

/// A word and then its stem.
#[derive(Clone, Copy)]
struct Remembered {
    stemmer: u32,
    ends: [u8; 2],
    bytes: [u8; ROOM],
}

thread_local! {
    static STEMS: RefCell<Vec<Remembered>> = RefCell::new(vec![Remembered { stemmer: 0, ends: [0; 2], bytes: [0; ROOM] }; REMEMBERED]);
}

impl Stemmer {
    pub fn named(language: &str) -> Result<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let algorithm = match &*language.to_ascii_lowercase() {
            "english" => Algorithm::English(rust_stemmers::Stemmer::create(rust_stemmers::Algorithm::English)),
            // Snowball 3 gave the name to another algorithm.
            "dutch" => return Self::named("dutch_porter"),
            name => Algorithm::Other(frostem::Stemmer::try_from_name(name).map_err(|_| {
                error!(
                    UNDEFINED_OBJECT,
                    "no Snowball stemmer available for language \"{language}\" and encoding \"UTF8\""
                )
            })?),
        };
        Ok(Self { algorithm, id: NEXT_ID.fetch_add(1, Relaxed) })
    }

    #[inline]
    pub fn stem(&self, word: &str, take: impl FnOnce(&str)) {
        if word.len() > LONGEST_STEMMED {
            return take(word);
        }
        STEMS.with_borrow_mut(|stems| {
            let slot = &mut stems[foldhash::fast::FixedState::default().hash_one(word) as usize % REMEMBERED];
            let [word_end, stem_end] = slot.ends.map(usize::from);
            if slot.stemmer == self.id && slot.bytes[..word_end] == *word.as_bytes() {
                return take(str::from_utf8(&slot.bytes[word_end..stem_end]).expect("a stem is text"));
            }
            let stem = match &self.algorithm {
                Algorithm::English(stemmer) => match (stemmer.stem(word), word.as_bytes()) {
                    // The one later rule that PostgreSQL has: "added" and "egging" keep their double letter.
                    (
                        stem,
                        [b'a' | b'e' | b'o', one, other, b'e', b'd', ..]
                        | [b'a' | b'e' | b'o', one, other, b'i', b'n', b'g', ..],
                    ) if stem.len() == 2 && one == other => word[..3].into(),
                    (stem, _) => stem,
                },
                Algorithm::Other(stemmer) => stemmer.stem(word),
            };
            if let Some(both) = slot.bytes.get_mut(..word.len() + stem.len()) {
                both[..word.len()].copy_from_slice(word.as_bytes());
                both[word.len()..].copy_from_slice(stem.as_bytes());
                (slot.stemmer, slot.ends) = (self.id, [word.len() as u8, both.len() as u8]);
            }
            take(&stem);
        });
    }
}
