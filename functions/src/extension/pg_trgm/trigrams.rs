//! The runs of three characters in a text's words, and how alike two texts are by them.

use types::character::to_lower;
use types::search::legacy_crc;

/// Three bytes. Longer runs are hashed.
pub(super) type Trigram = [u8; 3];

pub(super) fn in_word(character: char) -> bool {
    character.is_alphabetic() || character.is_ascii_digit()
}

/// Two spaces come before a word whose start is known, and one after a word whose end is.
pub(super) fn add_word(word: &str, starts: bool, ends: bool, out: &mut Vec<Trigram>) {
    let (before, after) = (if starts { "  " } else { "" }, if ends { " " } else { "" });
    if word.is_ascii() {
        let padded = before.bytes().chain(word.bytes().map(|byte| byte.to_ascii_lowercase())).chain(after.bytes());
        let runs = padded.scan([0; 3], |run, byte| Some([run[1], run[2], byte]).inspect(|next| *run = *next));
        return out.extend(runs.skip(2));
    }
    let padded = Vec::from_iter(before.chars().chain(word.chars().map(to_lower)).chain(after.chars()));
    out.extend(padded.windows(3).map(String::from_iter).map(|run| {
        let [first, second, third, _] = legacy_crc(run.as_bytes()).to_le_bytes();
        run.as_bytes().try_into().unwrap_or([first, second, third])
    }));
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !in_word(character)).filter(|word| !word.is_empty())
}

/// As they come, with repeats.
#[inline]
pub(super) fn each(text: &str, mut visit: impl FnMut(Trigram)) {
    if !text.is_ascii() {
        let mut all = Vec::with_capacity(text.len() + 2);
        words(text).for_each(|word| add_word(word, true, true, &mut all));
        return all.into_iter().for_each(visit);
    }
    let mut run = [b' '; 3];
    for byte in text.bytes().chain([b' ']) {
        if byte.is_ascii_alphanumeric() {
            run = [run[1], run[2], byte.to_ascii_lowercase()];
            visit(run);
        } else if run[2] != b' ' {
            visit([run[1], run[2], b' ']);
            run = [b' '; 3];
        }
    }
}

/// In order, without repeats.
pub(super) fn of_text(text: &str) -> Vec<Trigram> {
    let mut all = Vec::with_capacity(text.len() + 2);
    each(text, |run| all.push(run));
    all.sort_unstable_by_key(|&[a, b, c]| u32::from_be_bytes([0, a, b, c]));
    all.dedup();
    all
}

pub(super) fn ratio(shared: usize, first: usize, second: usize) -> f32 {
    if shared == 0 { 0.0 } else { shared as f32 / (first + second - shared) as f32 }
}

pub(super) fn similarity(first: &[Trigram], second: &str) -> types::Result<f32> {
    let second = of_text(second);
    Ok(ratio(second.iter().filter(|run| first.binary_search(run).is_ok()).count(), first.len(), second.len()))
}

/// The best similarity to a stretch of the text, which if `STRICT` is whole words.
///
/// For each end the start moves to wherever is best, and never back.
pub(super) fn word_similarity<const STRICT: bool>(sought: &[Trigram], text: &str) -> types::Result<f32> {
    let (mut runs, mut word_starts) = (Vec::new(), Vec::new());
    for word in words(text) {
        word_starts.push(runs.len());
        add_word(word, true, true, &mut runs);
    }
    let is_sought = |place: usize| sought.binary_search(&runs[place]).is_ok();
    let is_bound = |place: usize| place == runs.len() || word_starts.binary_search(&place).is_ok();
    let (mut best, mut start) = (0f32, if STRICT { 0 } else { (0..runs.len()).position(is_sought).unwrap_or(0) });
    let mut seen = hashbrown::HashSet::new();
    for end in (0..runs.len()).filter(|&end| if STRICT { is_bound(end + 1) } else { is_sought(end) }) {
        runtime::check_interrupt()?;
        let (mut shared, mut own_best) = (0, -1.0);
        seen.clear();
        for first in (start..=end).rev() {
            shared += usize::from(seen.insert(runs[first]) && is_sought(first));
            let score = ratio(shared, sought.len(), seen.len());
            if score >= own_best && (!STRICT || is_bound(first)) {
                (own_best, start) = (score, first);
            }
        }
        best = best.max(own_best);
    }
    Ok(best)
}

/// Those that any text has which holds this piece. The flags say whether the piece starts the text, and ends it.
pub(super) fn add_piece(piece: &str, starts: bool, ends: bool, out: &mut Vec<Trigram>) {
    let count = piece.split(|character| !in_word(character)).count();
    for (place, word) in piece.split(|character| !in_word(character)).enumerate().filter(|(_, word)| !word.is_empty()) {
        add_word(word, starts || place > 0, ends || place + 1 < count, out);
    }
}

pub(super) fn of_like_pattern(pattern: &str) -> Vec<Trigram> {
    let (mut all, mut piece, mut starts, mut characters) = (Vec::new(), String::new(), true, pattern.chars());
    while let Some(character) = characters.next() {
        match character {
            '%' | '_' => add_piece(&std::mem::take(&mut piece), std::mem::take(&mut starts), false, &mut all),
            '\\' => piece.extend(characters.next()),
            _ => piece.push(character),
        }
    }
    add_piece(&piece, starts, true, &mut all);
    all
}
