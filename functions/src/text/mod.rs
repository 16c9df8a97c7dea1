//! Functions of text and of `bytea`.

mod binary;
mod build;
mod like;
mod part;
pub(crate) mod pattern;

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    part::register(registry);
    build::register(registry);
    binary::register(registry);
    like::register(registry);
    pattern::register(registry);
}
