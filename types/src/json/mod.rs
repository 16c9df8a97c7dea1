//! `json`, which is kept as it was written, and `jsonb`, which is kept in a form that needs no parsing.
//!
//! Nothing here recurses: nesting is kept on the heap.

mod builder;
mod jsonb;
mod print;
mod reader;
mod text;

pub use builder::Builder;
pub use jsonb::{Item, Jsonb, Step};
pub(crate) use print::write_comparable;
pub use print::write_string;
pub use reader::{Event, Reader, check_escapes, first_duplicate_key, unescape, validate};
pub use text::JsonText;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    String,
    Number,
    Boolean,
    Array,
    Object,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["null", "string", "number", "boolean", "array", "object"][self as usize]
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::Array | Self::Object)
    }
}
