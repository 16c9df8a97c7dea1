//! The forms of enums, rows, ranges, domains and JSON, which need the catalog or hold other values.

use super::{Format, check_utf8, fill_bytes, json};
use crate::enumeration::{self, Label, Labels};
use crate::record::RowType;
use crate::{Category, Error, Result, Type, Vector, range, record};

/// What can change about the types that users define.
pub trait TypeCatalog: Sync {
    fn labels(&self, ty: Type) -> Result<&Labels>;
    /// The label may be newer than the statement's catalog, because its snapshot can be.
    fn write_label(&self, ty: Type, key: &[u8], out: &mut Vec<u8>);
    /// Whether this transaction added the label to an enum that it did not create.
    fn is_new_label(&self, ty: Type, label: &Label) -> bool;
    /// Fails when the stack is nearly used up, which bounds recursion through nested types.
    fn row_type(&self, ty: Type) -> Result<&dyn RowType>;
    /// Tests every value against the constraints of a domain, and of those that it is over.
    fn check_domain(&self, ty: Type, values: &Vector) -> Result<()>;
    /// As a cast would name it, with any modifier.
    fn type_named(&self, text: &str) -> Result<Type>;
    fn type_with_oid(&self, oid: crate::Oid) -> Option<Type>;
    /// The values as `json`, if a user has defined that cast with a function.
    fn cast_to_json(&self, ty: Type, values: &Vector) -> Option<Result<Vector>>;
    /// Refuses a bad pattern of a path's `like_regex`.
    fn check_path_pattern(&self, pattern: &str, flags: &str) -> Result<()>;
}

impl<'a> Format<'a> {
    pub fn catalog(&self) -> Result<&'a dyn TypeCatalog> {
        self.names.map(|names| names as &dyn TypeCatalog).ok_or_else(|| Error::internal("this type needs a catalog"))
    }

    /// With its modifier, and quoted and qualified so that it reads back as the same type.
    pub fn type_name(&self, ty: Type) -> String {
        let catalog = self.names.filter(|_| !ty.is_built_in() || ty.extension().is_some());
        catalog.and_then(|names| names.name_of(Type::REGTYPE, ty.catalog_oid())).unwrap_or_else(|| ty.sql_name())
    }
}

pub(super) type Write = fn(Type, &Vector, usize, &Format<'_>, &mut Vec<u8>);

/// But for `json` itself, which is text.
fn is_json(ty: Type) -> bool {
    ty.is(Type::JSONB) || ty.is(Type::JSONPATH)
}

/// Whether its forms are those of this module.
#[inline]
pub(super) fn is_container(ty: Type) -> bool {
    is_json(ty) || ty.is_row() || matches!(ty.info().category, Category::Enum | Category::Range)
}

pub(super) fn writer(ty: Type, binary: bool) -> Write {
    match (ty.info().category, binary) {
        (_, false) if is_json(ty) => json::write_text,
        (_, true) if is_json(ty) => json::write_binary,
        (Category::Enum, _) => |ty, vector, row, format, out| {
            format.names.iter().for_each(|catalog| catalog.write_label(ty, vector.strings().get(row), out));
        },
        (Category::Range, false) => {
            |ty, it, row, format, out| range::text::write(ty, it.strings().get(row), format, out)
        }
        (Category::Range, true) => {
            |ty, it, row, format, out| range::binary::write(ty, it.strings().get(row), format, out)
        }
        (_, false) => |_, it, row, format, out| record::text::write(it.strings().get(row), format, out),
        (_, true) => |_, it, row, format, out| record::binary::write(it.strings().get(row), format, out),
    }
}

pub(super) fn read_text(ty: Type, fields: &[Option<&str>], format: &Format<'_>, out: &mut Vector) -> Result<()> {
    let parse = match ty.info().category {
        _ if is_json(ty) => json::parse,
        Category::Enum => enumeration::parse,
        Category::Range => range::text::parse,
        Category::Composite => record::text::parse,
        _ => |ty, _: &str, _: &Format<'_>, _: &mut Vec<u8>| Err(super::refuse_input(ty)),
    };
    fill_bytes(fields, out, |text, writer| writer.push_with(|out| parse(ty, text, format, out)))
}

pub(super) fn read_binary(ty: Type, fields: &[Option<&[u8]>], format: &Format<'_>, out: &mut Vector) -> Result<()> {
    let read = |bytes, out: &mut Vec<u8>| match ty.info().category {
        _ if is_json(ty) => json::read(ty, bytes, format, out),
        Category::Enum => enumeration::parse(ty, check_utf8(bytes)?, format, out),
        Category::Range => range::binary::read(ty, bytes, format, out),
        Category::Composite => record::binary::read(ty, bytes, format, out),
        _ => Err(super::refuse_input(ty)),
    };
    fill_bytes(fields, out, |bytes, writer| writer.push_with(|out| read(bytes, out)))
}

/// Has `read` append values of a domain's base type, and keeps those before the first that the domain refuses.
#[cold]
pub(super) fn read_domain(
    ty: Type,
    format: &Format<'_>,
    out: &mut Vector,
    read: impl FnOnce(&mut Vector) -> Result<()>,
) -> Result<()> {
    let (catalog, start) = (format.catalog()?, out.len());
    let result = read(out);
    if catalog.check_domain(ty, &out.slice(start..out.len())).is_err() {
        for row in start..out.len() {
            catalog.check_domain(ty, &out.slice(row..row + 1)).inspect_err(|_| out.truncate(row))?;
        }
    }
    result
}
