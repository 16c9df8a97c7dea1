//! The syntax that `pg_hba.conf` and `pg_ident.conf` share: lines of fields, each a list of words.

use regex::Regex;
use types::{Result, bail, error};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub text: String,
    /// Then it is never a keyword.
    pub is_quoted: bool,
}

pub type Field = Vec<Word>;

impl Word {
    pub fn is(&self, keyword: &str) -> bool {
        !self.is_quoted && self.text == keyword
    }

    /// A word that starts with a slash is a regular expression.
    pub fn pattern(&self) -> Result<Option<Regex>> {
        let compile = |pattern| {
            Regex::new(pattern)
                .map_err(|cause| error!(CONFIG_FILE_ERROR, "invalid regular expression \"{pattern}\": {cause}"))
        };
        self.text.strip_prefix('/').map(compile).transpose()
    }
}

/// Each line with its number, joined with those that a final backslash continues it on.
pub fn lines(text: &str) -> Vec<(u32, String)> {
    let (mut lines, mut continues) = (Vec::<(u32, String)>::new(), false);
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let part = line.strip_suffix('\\');
        match lines.last_mut().filter(|_| continues) {
            Some((_, joined)) => joined.push_str(part.unwrap_or(line)),
            None => lines.push((number, part.unwrap_or(line).into())),
        }
        continues = part.is_some();
    }
    lines
}

pub fn fields(line: &str) -> Result<Vec<Field>> {
    let (mut fields, mut word) = (Vec::<Field>::new(), None::<Word>);
    let (mut in_quotes, mut follows_comma) = (false, false);
    let mut characters = line.chars().chain([' ']).peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if in_quotes && characters.next_if_eq(&'"').is_some() => word.get_or_insert_default().text.push('"'),
            '"' => {
                in_quotes = !in_quotes;
                word.get_or_insert(Word { is_quoted: true, ..Word::default() });
            }
            ' ' | '\t' | '\r' | ',' | '#' if !in_quotes => {
                if let Some(word) = word.take() {
                    match fields.last_mut().filter(|_| follows_comma) {
                        Some(field) => field.push(word),
                        None => fields.push(vec![word]),
                    }
                    follows_comma = character == ',';
                }
                if character == '#' {
                    break;
                }
            }
            other => word.get_or_insert_default().text.push(other),
        }
    }
    if in_quotes {
        bail!(CONFIG_FILE_ERROR, "a quotation mark is not closed");
    }
    if let Some(word) = fields.iter().flatten().find(|word| !word.is_quoted && word.text.starts_with('@')) {
        bail!(FEATURE_NOT_SUPPORTED, "a file of names, such as \"{}\", is not supported", word.text);
    }
    Ok(fields)
}

/// The next field, which must have one word.
pub fn single(fields: &mut impl Iterator<Item = Field>, what: &str) -> Result<Word> {
    let field = fields.next().ok_or_else(|| error!(CONFIG_FILE_ERROR, "end-of-line before {what}"))?;
    let [word] = field.try_into().map_err(|_| error!(CONFIG_FILE_ERROR, "multiple values specified for {what}"))?;
    Ok(word)
}
