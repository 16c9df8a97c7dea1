//! A transaction's changes.

use imbl::OrdMap;
use types::Oid;

use crate::{Object, ObjectKey};

/// The last state of each object that was changed. A clone is cheap, and is all that a savepoint needs.
#[derive(Clone, Debug, Default)]
pub struct Delta(OrdMap<ObjectKey, Option<Object>>);

impl Delta {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Records a new or changed object, or with `None` a dropped one.
    pub fn set(&mut self, key: ObjectKey, object: Option<Object>) {
        self.0.insert(key, object);
    }

    pub fn put(&mut self, database: Oid, object: impl Into<Object>) {
        let object = object.into();
        self.set(object.key(database), Some(object));
    }

    /// A database comes before its contents.
    pub fn changes(&self) -> impl Iterator<Item = (ObjectKey, Option<&Object>)> {
        self.0.iter().map(|(key, object)| (*key, object.as_ref()))
    }
}
