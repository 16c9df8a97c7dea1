//! Configuration files, in the syntax of `postgresql.conf`.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use types::{Error, Result, bail, error};

const DEEPEST_INCLUDE: usize = 10;

/// A line that gives a setting a value.
pub(crate) struct Assignment {
    pub file: PathBuf,
    pub line: u32,
    pub name: String,
    pub value: String,
}

type Visit<'a> = dyn FnMut(Assignment) -> Result<()> + 'a;

/// Visits each assignment, those of included files too.
pub(crate) fn read(path: &Path, visit: &mut Visit<'_>) -> Result<()> {
    read_nested(path, 0, visit)
}

fn read_nested(path: &Path, depth: usize, visit: &mut Visit<'_>) -> Result<()> {
    if depth > DEEPEST_INCLUDE {
        bail!(CONFIG_FILE_ERROR, "configuration files are nested too deeply at {path:?}");
    }
    let text = fs::read_to_string(path).map_err(|cause| unreadable(path, cause))?;
    let mut read_line = |number, line| {
        let Some((name, value)) = parse_line(line)? else { return Ok(()) };
        let Some(included) = included_files(&name.to_ascii_lowercase(), path.with_file_name("").join(&value))? else {
            return visit(Assignment { file: path.into(), line: number, name: name.into(), value });
        };
        included.iter().try_for_each(|file| read_nested(file, depth + 1, visit))
    };
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        read_line(number, line)
            .map_err(|error: Error| error.context(format_args!("line {number} of configuration file {path:?}")))?;
    }
    Ok(())
}

fn unreadable(path: &Path, cause: std::io::Error) -> Error {
    error!(CONFIG_FILE_ERROR, "could not read {path:?}: {cause}")
}

/// None unless `word` is one of those that include files.
pub fn included_files(word: &str, named: PathBuf) -> Result<Option<Vec<PathBuf>>> {
    Ok(Some(match word {
        "include" => vec![named],
        "include_if_exists" => named.exists().then_some(named).into_iter().collect(),
        "include_dir" => {
            let entries = fs::read_dir(&named).map_err(|cause| unreadable(&named, cause))?.flatten();
            let is_wanted = |name: &str| name.ends_with(".conf") && !name.starts_with('.');
            let wanted = entries.filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
            let mut files: Vec<_> = wanted.map(|entry| entry.path()).collect();
            files.sort();
            files
        }
        _ => return Ok(None),
    }))
}

pub(crate) fn write(path: &Path, heading: &str, entries: &[(String, String)]) -> Result<()> {
    let mut text = format!("# {heading}\n");
    for (name, value) in entries {
        _ = writeln!(text, "{name} = '{}'", value.replace('\\', "\\\\").replace('\'', "''"));
    }
    replace_file(path, &text)
}

/// Atomically and durably.
pub fn replace_file(path: &Path, contents: &str) -> Result<()> {
    let (directory, name) = (path.with_file_name(""), path.file_name().unwrap_or_default().to_string_lossy());
    let draft = directory.join(format!(".{name}.new"));
    let replace = || {
        let mut file = fs::File::create(&draft)?;
        file.write_all(contents.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        fs::File::open(&directory)?.sync_all()
    };
    replace().map_err(|cause| std::io::Error::new(cause.kind(), format!("could not write {path:?}: {cause}")).into())
}

fn is_blank(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// `name [=] value [# comment]`
fn parse_line(line: &str) -> Result<Option<(&str, String)>> {
    if is_blank(line) {
        return Ok(None);
    }
    let (name, rest) = split_word(line.trim_start());
    let rest = rest.trim_start();
    let rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    let (value, rest) = match rest.strip_prefix('\'') {
        Some(quoted) => unquote(quoted)?,
        None if is_blank(rest) => bail!(SYNTAX_ERROR, "syntax error: \"{name}\" has no value"),
        None => {
            let (word, rest) = split_word(rest);
            (word.to_owned(), rest)
        }
    };
    if !is_blank(rest) {
        return Err(error!(SYNTAX_ERROR, "syntax error near \"{}\"", rest.trim())
            .hint("Put single quotes around a value that has spaces in it."));
    }
    Ok(Some((name, value)))
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| c.is_whitespace() || matches!(c, '=' | '#' | '\'')).unwrap_or(text.len()))
}

/// Reads up to the closing quote, and gives what follows it too.
fn unquote(text: &str) -> Result<(String, &str)> {
    let mut value = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\'' if !characters.as_str().starts_with('\'') => return Ok((value, characters.as_str())),
            '\'' => value.extend(characters.next()),
            '\\' => value.extend(characters.next().map(|escaped| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            })),
            other => value.push(other),
        }
    }
    bail!(SYNTAX_ERROR, "syntax error: unterminated quoted value")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Configuration, Source};

    #[test]
    fn lines_take_optional_equals_signs_quotes_and_comments() {
        let parsed = |line| parse_line(line).unwrap();
        assert_eq!(parsed("  # work_mem = 1MB"), None);
        assert_eq!(parsed("work_mem=1MB# small"), Some(("work_mem", "1MB".into())));
        assert_eq!(parsed("\twork_mem 1MB"), Some(("work_mem", "1MB".into())));
        assert_eq!(parsed(r"a.b = 'it''s \'# here' # c"), Some(("a.b", "it's '# here".into())));
        assert_eq!(parsed("a.b = ''"), Some(("a.b", String::new())));
        for bad in ["work_mem", "work_mem = 1 MB", "a.b = 'open"] {
            assert_eq!(parse_line(bad).unwrap_err().state, types::SqlState::SYNTAX_ERROR);
        }
    }

    #[test]
    fn every_line_of_the_sample_file_is_a_valid_setting() {
        let sample = include_str!("../../../config/forerun.conf");
        let lines = sample.lines().filter_map(|line| line.strip_prefix('#'));
        let settings: Vec<_> = lines.filter(|line| line.starts_with(char::is_alphabetic)).collect();
        assert!(settings.len() > 20);
        for line in settings {
            let (name, value) = parse_line(line).unwrap().unwrap();
            Configuration::default().set(name, &value, Source::File).unwrap();
        }
    }
}
