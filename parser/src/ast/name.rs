//! Names of objects and types, and the generic options that many statements take.

use std::fmt;

use super::Expr;

#[derive(Clone, Debug, PartialEq)]
pub struct Identifier {
    pub name: String,
    pub at: usize,
}

/// `[[database.]schema.]name`
#[derive(Clone, Debug, PartialEq)]
pub struct QualifiedName {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: String,
    /// A utility statement wrote `ONLY` before it, to leave out the table's descendants.
    pub only: bool,
    pub at: usize,
}

impl QualifiedName {
    pub fn bare(name: impl Into<String>, at: usize) -> Self {
        Self { database: None, schema: None, name: name.into(), only: false, at }
    }

    /// A name in `pg_catalog`, which is what SQL's special syntax stands for.
    pub fn system(name: impl Into<String>, at: usize) -> Self {
        Self { schema: Some("pg_catalog".into()), ..Self::bare(name, at) }
    }
}

/// Dotted and unquoted, as error messages show it.
impl fmt::Display for QualifiedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for qualifier in [&self.database, &self.schema].into_iter().flatten() {
            write!(f, "{qualifier}.")?;
        }
        f.write_str(&self.name)
    }
}

/// SQL's own spellings arrive under their catalog names: `double precision` is `pg_catalog.float8`, and a plain
/// `char` is `pg_catalog.bpchar` with the modifier 1.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeName {
    pub name: QualifiedName,
    /// For `interval`, PostgreSQL's mask of fields and then the precision.
    pub modifiers: Vec<Expr>,
    pub is_array: bool,
}

impl TypeName {
    pub fn system(name: &str, at: usize) -> Self {
        Self { name: QualifiedName::system(name, at), modifiers: Vec::new(), is_array: false }
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.is_array { "[]" } else { "" })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum RoleName {
    Named(String),
    CurrentUser,
    SessionUser,
}

/// `name [value]`. The older keyword forms of `COPY`, `EXPLAIN` and `VACUUM` arrive as their equivalents in this form.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedOption {
    /// A storage parameter keeps its prefix: `toast.autovacuum_enabled`.
    pub name: String,
    pub value: Option<OptionValue>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OptionValue {
    /// A string or a word.
    Text(String),
    /// With its sign, in decimal.
    Number(String),
    Star,
    List(Vec<String>),
    Default,
}

impl NamedOption {
    /// An option without a value is true.
    pub fn boolean(&self) -> types::Result<bool> {
        match &self.value {
            None => return Ok(true),
            Some(OptionValue::Number(number)) if number == "0" || number == "1" => return Ok(number == "1"),
            Some(OptionValue::Text(word)) => match word.to_ascii_lowercase().as_str() {
                "true" | "on" => return Ok(true),
                "false" | "off" => return Ok(false),
                _ => {}
            },
            Some(_) => {}
        }
        Err(types::error!(SYNTAX_ERROR, "{} requires a Boolean value", self.name))
    }

    pub fn text(&self) -> types::Result<&str> {
        match &self.value {
            Some(OptionValue::Text(text) | OptionValue::Number(text)) => Ok(text),
            Some(OptionValue::Star) => Ok("*"),
            Some(OptionValue::Default) => Ok("default"),
            Some(OptionValue::List(_)) | None => Err(types::error!(SYNTAX_ERROR, "{} requires a parameter", self.name)),
        }
    }

    pub fn integer(&self) -> types::Result<i64> {
        match &self.value {
            Some(OptionValue::Number(number)) => number.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| types::error!(SYNTAX_ERROR, "{} requires an integer value", self.name))
    }
}
