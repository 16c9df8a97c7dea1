//! `btree_gin` adds no function. The index methods take any type that sorts, once a database has it.

pub(super) fn register(_: &mut crate::Registry) {}
