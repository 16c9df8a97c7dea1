//! Hints for a file that was saved otherwise than COPY was told.

use types::{Error, SqlState};

use super::options::{Form, Options};

const DELIMITERS: [(u8, &str); 4] = [(b',', "','"), (b';', "';'"), (b'\t', "E'\\t'"), (b'|', "'|'")];

/// `start` is where the data that was being read begins.
pub(super) fn about_encoding(error: Error, start: &[u8]) -> Error {
    let is_wide = matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..]);
    match error.state {
        SqlState::CHARACTER_NOT_IN_REPERTOIRE | SqlState::UNTRANSLATABLE_CHARACTER => error.hint(match is_wide {
            true => "The data looks like UTF-16. Save it as UTF-8.",
            false => "If the data is in another encoding, name it with an option such as ENCODING 'WIN1252'.",
        }),
        _ => error,
    }
}

/// For a line that was refused, and should have had this many fields.
pub(super) fn about_delimiter(error: Error, line: &[u8], fields: usize, options: &Options) -> Error {
    let is_enough = |delimiter: u8| memchr::memchr_iter(delimiter, line).count() + 1 >= fields;
    match DELIMITERS.iter().find(|(other, _)| is_enough(*other)).filter(|_| !is_enough(options.delimiter)) {
        Some((b',', _)) if options.form == Form::Text => {
            error.hint("The line has commas between its fields. Try FORMAT csv.")
        }
        Some((_, spelling)) => error.hint(format!("The line has another delimiter. Try DELIMITER {spelling}.")),
        None => error,
    }
}
