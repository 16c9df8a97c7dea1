//! What messages call the types that users define.
//!
//! An error may be raised where no catalog is at hand, so catalogs publish their types' names here. A name is known for
//! as long as some catalog holds it, and the newest is used. Results never depend on this: they ask their own catalog.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Oid, Type};

#[derive(Default)]
struct Published {
    /// Oldest first.
    names: HashMap<Oid, SmallVec<[Weak<str>; 1]>>,
    /// The size at which the entries that nobody holds are next removed.
    sweep_at: usize,
}

static PUBLISHED: LazyLock<Mutex<Published>> = LazyLock::new(Mutex::default);

impl Type {
    /// Messages use `name` until the result is dropped.
    pub fn publish_name(self, name: &str) -> Arc<str> {
        let Published { names, sweep_at } = &mut *PUBLISHED.lock().unwrap_or_else(PoisonError::into_inner);
        if names.len() >= *sweep_at {
            names.retain(|_, names| names.iter().any(|name| name.strong_count() > 0));
            *sweep_at = 2 * names.len() + 64;
        }
        let names = names.entry(self.catalog_oid()).or_default();
        let held = names.iter().filter_map(Weak::upgrade).find(|held| **held == *name).unwrap_or_else(|| name.into());
        names.retain(|other| other.upgrade().is_some_and(|other| *other != *name));
        names.push(Arc::downgrade(&held));
        held
    }

    pub(super) fn write_defined_name(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(element) = self.element().filter(|_| self.domain().is_none()) {
            return write!(f, "{element}[]");
        }
        let oid = self.catalog_oid();
        let published = PUBLISHED.lock().unwrap_or_else(PoisonError::into_inner);
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        match published.names.get(&oid).and_then(|names| names.iter().rev().find_map(Weak::upgrade)) {
            Some(name) if name.bytes().all(is_plain) => f.write_str(&name),
            Some(name) => write!(f, "\"{}\"", name.replace('"', "\"\"")),
            None => write!(f, "{oid}"),
        }
    }
}
