//! How a foreign key's columns are compared with its parent's.

use types::{Category, Type};

use super::expression::casts_implicitly;

/// The type that both columns are cast to, unless they cannot be compared.
pub fn foreign_key_type(child: Type, parent: Type) -> Option<Type> {
    let (child, parent) = (child.plain(), parent.plain());
    let family = |ty: Type| match ty.info().category {
        Category::Numeric if ty.is_integer() => Some(Type::INT8),
        Category::Numeric if ty.is(Type::FLOAT4) || ty.is(Type::FLOAT8) => Some(Type::FLOAT8),
        Category::DateTime if casts_implicitly(ty, Type::TIMESTAMPTZ) => Some(Type::TIMESTAMPTZ),
        _ => None,
    };
    if casts_implicitly(child, parent) {
        return Some(parent);
    }
    // PostgreSQL has operators for any two types of one family, so there the child may be the wider.
    (family(child).is_some() && family(child) == family(parent)).then_some(child)
}
