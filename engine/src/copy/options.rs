//! COPY's options, checked as PostgreSQL checks them.

use catalog::Table;
use parser::ast::{NamedOption, OptionValue};
use types::encoding::Encoding;
use types::{Error, Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    Csv,
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Header {
    None,
    Present,
    Match,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verbosity {
    Silent,
    Default,
    Verbose,
}

#[derive(Debug)]
pub(super) struct Options {
    pub form: Form,
    /// None for the client's.
    pub encoding: Option<Encoding>,
    pub header: Header,
    pub freeze: bool,
    pub delimiter: u8,
    /// Outside CSV, both are the backslash.
    pub quote: u8,
    pub escape: u8,
    pub null: String,
    pub default: Option<String>,
    pub force_quote: Columns,
    pub force_not_null: Columns,
    pub force_null: Columns,
    pub ignore_errors: bool,
    pub reject_limit: Option<u64>,
    pub verbosity: Verbosity,
}

/// An option that names columns.
#[derive(Debug)]
pub(super) struct Columns {
    option: &'static str,
    value: Option<OptionValue>,
}

const NAMES: [&str; 15] = [
    "format",
    "freeze",
    "delimiter",
    "null",
    "default",
    "header",
    "quote",
    "escape",
    "force_quote",
    "force_not_null",
    "force_null",
    "encoding",
    "on_error",
    "reject_limit",
    "log_verbosity",
];

struct Given<'a>(&'a [NamedOption]);

impl<'a> Given<'a> {
    fn new(options: &'a [NamedOption]) -> Result<Self> {
        for (index, NamedOption { name, at, .. }) in options.iter().enumerate() {
            if !NAMES.contains(&name.as_str()) {
                return Err(error!(SYNTAX_ERROR, "option \"{name}\" not recognized").at(*at));
            }
            if options[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(*at));
            }
        }
        Ok(Self(options))
    }

    fn get(&self, name: &str) -> Option<&'a NamedOption> {
        self.0.iter().find(|option| option.name.eq_ignore_ascii_case(name))
    }

    fn text(&self, name: &str) -> Result<Option<&'a str>> {
        self.get(name).map(NamedOption::text).transpose()
    }

    /// The first choice is the default. `name` is spelled as messages show it.
    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let Some(option) = self.get(name) else { return Ok(choices[0].1) };
        let word = option.text()?;
        let chosen = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(word)).map(|&(_, value)| value);
        chosen.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "COPY {name} \"{word}\" not recognized").at(option.at))
    }

    fn character(&self, name: &str, default: u8) -> Result<u8> {
        match self.text(name)?.map(str::as_bytes) {
            None => Ok(default),
            Some(&[byte]) => Ok(byte),
            Some(_) => bail!(FEATURE_NOT_SUPPORTED, "COPY {name} must be a single one-byte character"),
        }
    }

    fn columns(&self, option: &'static str) -> Result<Columns> {
        match self.get(option) {
            Some(NamedOption { name, value, at })
                if !matches!(value, Some(OptionValue::Star | OptionValue::List(_))) =>
            {
                Err(error!(INVALID_PARAMETER_VALUE, "argument to option \"{name}\" must be a list of column names")
                    .at(*at))
            }
            given => Ok(Columns { option, value: given.and_then(|option| option.value.clone()) }),
        }
    }

    fn header(&self, is_from: bool) -> Result<Header> {
        let Some(option) = self.get("header") else { return Ok(Header::None) };
        match option.boolean() {
            Ok(present) => Ok(if present { Header::Present } else { Header::None }),
            Err(_) if !option.text().is_ok_and(|word| word.eq_ignore_ascii_case("match")) => {
                bail!(SYNTAX_ERROR, "header requires a Boolean value or \"match\"")
            }
            Err(_) if is_from => Ok(Header::Match),
            Err(_) => bail!(FEATURE_NOT_SUPPORTED, "cannot use \"match\" with HEADER in COPY TO"),
        }
    }

    fn reject_limit(&self) -> Result<Option<u64>> {
        let Some(option) = self.get("reject_limit") else { return Ok(None) };
        let limit = option.text()?.parse::<i64>();
        match limit.map_err(|_| error!(SYNTAX_ERROR, "reject_limit requires a numeric value"))? {
            limit @ 1.. => Ok(Some(limit as u64)),
            limit => bail!(INVALID_PARAMETER_VALUE, "REJECT_LIMIT ({limit}) must be greater than zero"),
        }
    }

    fn encoding(&self) -> Result<Option<Encoding>> {
        let Some(name) = self.text("encoding")? else { return Ok(None) };
        let invalid =
            || error!(INVALID_PARAMETER_VALUE, "argument to option \"encoding\" must be a valid encoding name");
        Encoding::named(name).ok_or_else(invalid)?.require_support().map(Some)
    }

    /// Refuses options that do not suit the form or the direction.
    fn check_use(&self, form: Form, is_from: bool) -> Result<()> {
        let first_of = |names: &[&'static str]| names.iter().copied().find(|name| self.get(name).is_some());
        if let Some(name) = first_of(&["DELIMITER", "NULL", "DEFAULT"]).filter(|_| form == Form::Binary) {
            bail!(SYNTAX_ERROR, "cannot specify {name} in BINARY mode");
        }
        let csv_only = first_of(&["QUOTE", "ESCAPE", "FORCE_QUOTE", "FORCE_NOT_NULL", "FORCE_NULL"]);
        if let Some(name) = csv_only.filter(|_| form != Form::Csv) {
            bail!(FEATURE_NOT_SUPPORTED, "COPY {name} requires CSV mode");
        }
        if is_from && self.get("force_quote").is_some() {
            bail!(FEATURE_NOT_SUPPORTED, "COPY FORCE_QUOTE cannot be used with COPY FROM");
        }
        if let Some(name) = first_of(&["FORCE_NOT_NULL", "FORCE_NULL", "ON_ERROR"]).filter(|_| !is_from) {
            let error = error!(INVALID_PARAMETER_VALUE, "COPY {name} cannot be used with COPY TO");
            return Err(self.get("on_error").into_iter().fold(error, |error, option| error.at(option.at)));
        }
        if !is_from && self.get("default").is_some() {
            bail!(FEATURE_NOT_SUPPORTED, "COPY DEFAULT cannot be used with COPY TO");
        }
        Ok(())
    }
}

impl Options {
    pub fn read(options: &[NamedOption], is_from: bool) -> Result<Self> {
        let given = Given::new(options)?;
        let form = given.choice("format", &[("text", Form::Text), ("csv", Form::Csv), ("binary", Form::Binary)])?;
        given.check_use(form, is_from)?;
        let (delimiter, quote, null) = if form == Form::Csv { (b',', b'"', "") } else { (b'\t', b'\\', "\\N") };
        let quote = given.character("quote", quote)?;
        let verbosities =
            [("default", Verbosity::Default), ("silent", Verbosity::Silent), ("verbose", Verbosity::Verbose)];
        let options = Self {
            form,
            encoding: given.encoding()?,
            header: given.header(is_from)?,
            freeze: given.get("freeze").map_or(Ok(false), NamedOption::boolean)?,
            delimiter: given.character("delimiter", delimiter)?,
            quote,
            escape: given.character("escape", quote)?,
            null: given.text("null")?.unwrap_or(null).to_owned(),
            default: given.text("default")?.map(str::to_owned),
            force_quote: given.columns("FORCE_QUOTE")?,
            force_not_null: given.columns("FORCE_NOT_NULL")?,
            force_null: given.columns("FORCE_NULL")?,
            ignore_errors: given.choice("ON_ERROR", &[("stop", false), ("ignore", true)])?,
            reject_limit: given.reject_limit()?,
            verbosity: given.choice("LOG_VERBOSITY", &verbosities)?,
        };
        options.check_characters()?;
        if form == Form::Binary && options.header != Header::None {
            bail!(FEATURE_NOT_SUPPORTED, "cannot specify HEADER in BINARY mode");
        }
        if form == Form::Binary && options.ignore_errors {
            bail!(SYNTAX_ERROR, "only ON_ERROR STOP is allowed in BINARY mode");
        }
        if options.freeze && !is_from {
            bail!(INVALID_PARAMETER_VALUE, "COPY FREEZE cannot be used with COPY TO");
        }
        if options.reject_limit.is_some() && !options.ignore_errors {
            bail!(INVALID_PARAMETER_VALUE, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE");
        }
        Ok(options)
    }

    /// Refuses choices that would make the data ambiguous.
    fn check_characters(&self) -> Result<()> {
        let (is_csv, delimiter) = (self.form == Form::Csv, char::from(self.delimiter));
        if matches!(delimiter, '\r' | '\n') {
            bail!(INVALID_PARAMETER_VALUE, "COPY delimiter cannot be newline or carriage return");
        }
        if !is_csv && matches!(delimiter, '\\' | '.' | 'a'..='z' | '0'..='9') {
            bail!(INVALID_PARAMETER_VALUE, "COPY delimiter cannot be \"{delimiter}\"");
        }
        if is_csv && self.delimiter == self.quote {
            bail!(INVALID_PARAMETER_VALUE, "COPY delimiter and quote must be different");
        }
        for (name, marker) in [("NULL", Some(&self.null)), ("DEFAULT", self.default.as_ref())] {
            let Some(marker) = marker else { continue };
            if marker.contains(['\r', '\n']) {
                let name = name.to_ascii_lowercase();
                bail!(INVALID_PARAMETER_VALUE, "COPY {name} representation cannot use newline or carriage return");
            }
            if marker.contains(delimiter) {
                bail!(INVALID_PARAMETER_VALUE, "COPY delimiter character must not appear in the {name} specification");
            }
            if is_csv && marker.contains(char::from(self.quote)) {
                bail!(INVALID_PARAMETER_VALUE, "CSV quote character must not appear in the {name} specification");
            }
        }
        if self.default.as_ref() == Some(&self.null) {
            bail!(FEATURE_NOT_SUPPORTED, "NULL specification and DEFAULT specification cannot be the same");
        }
        Ok(())
    }
}

impl Columns {
    /// For each of the copied columns, whether the option names it.
    pub fn flags(&self, copied: &[&str], table: Option<&Table>) -> Result<Vec<bool>> {
        let Some(OptionValue::List(names)) = &self.value else { return Ok(vec![self.value.is_some(); copied.len()]) };
        match names.iter().find(|name| !copied.contains(&name.as_str())) {
            None => Ok(copied.iter().map(|column| names.iter().any(|name| name == column)).collect()),
            Some(name) if table.and_then(|table| table.column_position(name)).is_some() => {
                bail!(INVALID_COLUMN_REFERENCE, "{} column \"{name}\" not referenced by COPY", self.option)
            }
            Some(name) => Err(missing_column(name, table)),
        }
    }
}

pub(super) fn missing_column(name: &str, table: Option<&Table>) -> Error {
    let of_table = table.map(|table| format!(" of relation \"{}\"", table.name)).unwrap_or_default();
    error!(UNDEFINED_COLUMN, "column \"{name}\"{of_table} does not exist")
}
