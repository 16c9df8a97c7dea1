//! Small random changes to an input that was valid.

use fastrand::Rng;

const AWKWARD_TEXT: &str = "0 9 - + . , : é 😀 \\ \" ' ( ) [ ] { } \\u \\ud83d 0x 1e _ NULL NaN infinity 00000000000 \
    32768 2147483647 2147483648 9223372036854775807 18446744073709551616 1e999";
const AWKWARD_BYTES: &[&[u8]] =
    &[b"\0", b"\x01", b"\x7f", b"\x80", b"\xff", b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\x80\0\0\0"];

/// Replaces up to three short runs, each with nothing, a piece of a donor, or what `awkward` gives.
fn splice<T: Clone>(random: &mut Rng, mut input: Vec<T>, donor: &[T], awkward: impl Fn(&mut Rng) -> Vec<T>) -> Vec<T> {
    let run = |random: &mut Rng, len: usize, longest: usize| {
        let start = random.usize(..=len);
        start..len.min(start + random.usize(..=longest))
    };
    for _ in 0..*random.choice(&[1, 1, 1, 2, 3]).unwrap() {
        let added = match random.u8(..4) {
            0 => Vec::new(),
            1 => awkward(random),
            _ => donor[run(random, donor.len(), 4)].to_vec(),
        };
        let mut removed = run(random, input.len(), 2);
        if random.bool() {
            // Binary forms need their length to stay.
            removed.end = input.len().min(removed.start + added.len());
        }
        input.splice(removed, added);
    }
    input
}

fn awkward_word(random: &mut Rng) -> &'static str {
    random.choice(Vec::from_iter(AWKWARD_TEXT.split(' '))).unwrap()
}

pub fn text(random: &mut Rng, input: &str, donor: &str) -> String {
    let awkward = |random: &mut Rng| awkward_word(random).chars().collect();
    splice(random, input.chars().collect(), &Vec::from_iter(donor.chars()), awkward).into_iter().collect()
}

pub fn bytes(random: &mut Rng, input: &[u8]) -> Vec<u8> {
    splice(random, input.to_vec(), input, |random| random.choice(AWKWARD_BYTES).unwrap().to_vec())
}

/// Changes whole words, so that most results get past the lexer.
pub fn words(random: &mut Rng, input: &str, donor: &str) -> String {
    splice(random, split(input), &split(donor), |random| vec![" ", awkward_word(random), " "]).concat()
}

/// Words, numbers, strings and single marks, each with the spaces after it.
fn split(mut text: &str) -> Vec<&str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let rest = match first {
            '\'' => text[1..].split_once('\'').map_or("", |(_, rest)| rest),
            _ if is_word(first) => text.trim_start_matches(is_word),
            _ => &text[first.len_utf8()..],
        };
        let word;
        (word, text) = text.split_at(text.len() - rest.trim_start().len());
        words.push(word);
    }
    words
}
