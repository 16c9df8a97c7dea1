//! Statements about collations, and about text search's configurations and dictionaries.

use super::{QualifiedName, RoleName};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinguisticClass {
    Collation,
    Configuration,
    Dictionary,
}

/// `name [= value]`.
#[derive(Clone, Debug, PartialEq)]
pub struct LinguisticOption {
    pub name: String,
    /// A string or a number is a name of one part.
    pub value: Option<QualifiedName>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LinguisticStatement {
    pub class: LinguisticClass,
    pub action: LinguisticAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinguisticAction {
    /// `FROM other` arrives as the option `from`.
    Create {
        name: QualifiedName,
        if_not_exists: bool,
        options: Vec<LinguisticOption>,
    },
    Alter {
        name: QualifiedName,
        change: LinguisticChange,
    },
    Drop {
        names: Vec<QualifiedName>,
        if_exists: bool,
        cascade: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinguisticChange {
    Rename(String),
    Owner(RoleName),
    Schema(String),
    RefreshVersion,
    Options(Vec<LinguisticOption>),
    /// `ADD MAPPING`, or `ALTER MAPPING` if it `overrides`.
    Map {
        tokens: Vec<String>,
        dictionaries: Vec<QualifiedName>,
        overrides: bool,
    },
    /// No tokens stand for all.
    Replace {
        tokens: Vec<String>,
        old: QualifiedName,
        new: QualifiedName,
    },
    Unmap {
        tokens: Vec<String>,
        if_exists: bool,
    },
}

impl LinguisticStatement {
    pub fn tag(&self) -> &'static str {
        let tags = match self.action {
            LinguisticAction::Create { .. } => {
                ["CREATE COLLATION", "CREATE TEXT SEARCH CONFIGURATION", "CREATE TEXT SEARCH DICTIONARY"]
            }
            LinguisticAction::Alter { .. } => {
                ["ALTER COLLATION", "ALTER TEXT SEARCH CONFIGURATION", "ALTER TEXT SEARCH DICTIONARY"]
            }
            LinguisticAction::Drop { .. } => {
                ["DROP COLLATION", "DROP TEXT SEARCH CONFIGURATION", "DROP TEXT SEARCH DICTIONARY"]
            }
        };
        tags[self.class as usize]
    }
}
