//! Functions of text and of `bytea`.

mod binary;
mod build;
mod case;
mod format;
mod identifier;
pub(crate) mod like;
mod part;
pub(crate) mod pattern;
pub(crate) mod search;
mod unicode;

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    part::register(registry);
    build::register(registry);
    binary::register(registry);
    case::register(registry);
    identifier::register(registry);
    unicode::register(registry);
    like::register(registry);
    pattern::register(registry);
}
