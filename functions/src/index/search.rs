//! Which rows to look at, in terms of their keys.

use std::sync::Arc;

use types::Result;

use crate::Environment;

/// Rows that are found are tested with the operator itself, unless the whole search is [`Search::Exact`].
#[derive(Clone)]
pub enum Search {
    /// The index cannot narrow the search, as for a negation.
    All,
    /// The rows that have a key in one of the ranges, which the filter accepts.
    Keys(Vec<KeyRange>, Option<KeyFilter>),
    /// [`Search::All`] if empty.
    And(Vec<Search>),
    /// No row if empty.
    Or(Vec<Search>),
    /// The rows that at least this many of the searches find.
    AtLeast(usize, Vec<Search>),
    /// The operator is true for every row that is found. It counts only at the top, and not over [`Search::All`].
    Exact(Box<Search>),
    /// It depends on the connection's settings, which may change while a plan is kept.
    Deferred(DeferredSearch),
}

pub type DeferredSearch = Arc<dyn Fn(&dyn Environment) -> Result<Search> + Send + Sync>;

pub type KeyFilter = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

#[derive(Clone)]
pub enum KeyRange {
    Equal(Vec<u8>),
    /// From the first on, up to and with all the keys that start with the second.
    Between(Vec<u8>, Vec<u8>),
}

impl KeyRange {
    pub fn ends(&self) -> [&[u8]; 2] {
        match self {
            Self::Equal(key) => [key, key],
            Self::Between(first, last) => [first, last],
        }
    }
}

impl Search {
    pub const NOTHING: Self = Self::Or(Vec::new());

    pub fn key(key: impl Into<Vec<u8>>) -> Self {
        Self::Keys(vec![KeyRange::Equal(key.into())], None)
    }

    pub fn prefix(prefix: impl Into<Vec<u8>>) -> Self {
        let prefix = prefix.into();
        Self::Keys(vec![KeyRange::Between(prefix.clone(), prefix)], None)
    }

    pub fn all_of<K: Into<Vec<u8>>>(keys: impl IntoIterator<Item = K>) -> Self {
        Self::And(keys.into_iter().map(Self::key).collect())
    }

    pub fn any_of<K: Into<Vec<u8>>>(keys: impl IntoIterator<Item = K>) -> Self {
        Self::Keys(keys.into_iter().map(|key| KeyRange::Equal(key.into())).collect(), None)
    }

    #[must_use]
    pub fn exact(self) -> Self {
        Self::Exact(Box::new(self))
    }

    /// Whether it rules out no row.
    pub fn is_everything(&self) -> bool {
        match self {
            Self::All => true,
            Self::Keys(..) | Self::Deferred(_) => false,
            Self::And(parts) => parts.iter().all(Self::is_everything),
            Self::Or(parts) => parts.iter().any(Self::is_everything),
            Self::AtLeast(count, parts) => parts.iter().filter(|part| part.is_everything()).count() >= *count,
            Self::Exact(search) => search.is_everything(),
        }
    }
}
