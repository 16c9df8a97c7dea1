//! The syntax that `pg_hba.conf` and `pg_ident.conf` share: lines of fields, each a list of words.

use std::path::{Path, PathBuf};

use regex::Regex;
use types::{Error, Result, bail, error};

const DEEPEST_INCLUDE: usize = 10;

/// A line that has fields, and where it stands.
pub struct Entry {
    pub file: PathBuf,
    pub line: u32,
    pub fields: Vec<Field>,
}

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

/// The lines of `text`, which is that of `file`, with the files that it includes or names after `@` in their places.
pub fn entries(text: &str, file: &Path) -> Result<Vec<Entry>> {
    nested_entries(text, file, 0)
}

fn nested_entries(text: &str, file: &Path, depth: usize) -> Result<Vec<Entry>> {
    let read = |path: &Path| {
        if depth >= DEEPEST_INCLUDE {
            bail!(CONFIG_FILE_ERROR, "files are nested too deeply at {path:?}");
        }
        let text = std::fs::read_to_string(path).map_err(|cause| unreadable(path, &cause))?;
        nested_entries(&text, path, depth + 1)
    };
    let beside = |name: &str| file.with_file_name("").join(name);
    let expand = |word: Word| match word.text.strip_prefix('@').filter(|_| !word.is_quoted) {
        Some(name) => Ok(read(&beside(name))?.into_iter().flat_map(|entry| entry.fields).flatten().collect()),
        None => Ok(vec![word]),
    };
    let of_line = |number: u32, line: &str| -> Result<Vec<Entry>> {
        let expand_field = |field: Field| Ok(field.into_iter().map(expand).collect::<Result<Vec<Field>>>()?.concat());
        let fields: Vec<Field> = fields(line)?.into_iter().map(expand_field).collect::<Result<_>>()?;
        let included = match &fields[..] {
            [] => Some(Vec::new()),
            [word, name] if word.len() == 1 && name.len() == 1 => {
                engine::included_files(&word[0].text, beside(&name[0].text))?
            }
            _ => None,
        };
        let Some(included) = included else { return Ok(vec![Entry { file: file.into(), line: number, fields }]) };
        Ok(included.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    };
    let mut all = Vec::new();
    for (number, line) in lines(text) {
        all.extend(of_line(number, &line).map_err(|error| locate(error, file, number))?);
    }
    Ok(all)
}

pub fn unreadable(file: &Path, cause: &std::io::Error) -> Error {
    error!(CONFIG_FILE_ERROR, "could not read {file:?}: {cause}")
}

pub fn locate(error: Error, file: &Path, line: u32) -> Error {
    error.context(format_args!("line {line} of configuration file {file:?}"))
}

/// Each line with its number, joined with those that a final backslash continues it on.
fn lines(text: &str) -> Vec<(u32, String)> {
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

fn fields(line: &str) -> Result<Vec<Field>> {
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
    Ok(fields)
}

/// The next field, which must have one word.
pub fn single(fields: &mut impl Iterator<Item = Field>, what: &str) -> Result<Word> {
    let field = fields.next().ok_or_else(|| error!(CONFIG_FILE_ERROR, "end-of-line before {what}"))?;
    let [word] = field.try_into().map_err(|_| error!(CONFIG_FILE_ERROR, "multiple values specified for {what}"))?;
    Ok(word)
}
