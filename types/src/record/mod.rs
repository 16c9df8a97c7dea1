//! Row values.
//!
//! A row is its type's OID, how deeply rows nest in it, for a `record` its fields' names, and then each field's type
//! and value. So it can be compared and taken apart without the catalog.
//!
//! A composite's fields keep the positions of its attributes, dropped ones included. A value that is older than an
//! attribute ends before it, which stands for NULL.

pub(crate) mod binary;
pub(crate) mod text;

use std::borrow::Cow;

use crate::array::Array;
pub use crate::datum::Datum;
use crate::format::Format;
use crate::vector::take_array;
use crate::{Batch, Oid, Result, Strings, Type, Value, Vector, bail, datum, oid};

/// In a composite, the type of the field that holds the place of a dropped attribute.
pub const DROPPED: Type = Type::VOID;

/// Rows are printed and compared by recursion, within the stack that is kept in reserve.
const MAX_DEPTH: u8 = 100;
const DEPTH_AT: usize = 4;

/// The attributes of a composite.
pub trait RowType {
    /// Dropped attributes count.
    fn width(&self) -> usize;
    /// None if it was dropped.
    fn attribute(&self, position: usize) -> Option<(&str, Type)>;
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// With no modifier, and with a collation only if that changes the order.
    pub ty: Type,
    pub value: Datum<'a>,
}

impl Field<'_> {
    pub fn null(ty: Type) -> Self {
        Self { ty: ty.plain(), value: Datum::NULL }
    }

    pub fn to_vector(self) -> Vector {
        let mut vector = Vector::with_capacity(self.ty.physical(), 1);
        self.value.push_to(&mut vector);
        vector
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// A composite, or `record`.
    pub ty: Type,
    /// Each ends in a zero.
    names: &'a [u8],
    depth: u8,
    fields: &'a [u8],
}

impl<'a> Record<'a> {
    #[inline]
    pub fn decode(mut bytes: &'a [u8]) -> Self {
        let oid = Oid(u32::from_le_bytes(take_array(&mut bytes)));
        let [depth] = take_array(&mut bytes);
        if oid != oid::RECORD {
            return Self { ty: Type::composite(oid), names: &[], depth, fields: bytes };
        }
        let len = u32::from_le_bytes(take_array(&mut bytes));
        let (names, fields) = bytes.split_at(len as usize);
        Self { ty: Type::RECORD, names, depth, fields }
    }

    /// By position, with those that hold the places of dropped attributes.
    #[inline]
    pub fn stored_fields(self) -> impl Iterator<Item = Field<'a>> {
        let mut bytes = self.fields;
        std::iter::from_fn(move || {
            (!bytes.is_empty()).then(|| Field { ty: Type::decode(&mut bytes), value: Datum::take(&mut bytes) })
        })
    }

    /// As far as the value itself tells: a composite may have gained attributes since.
    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        self.stored_fields().filter(move |field| field.ty != DROPPED || self.ty == Type::RECORD)
    }

    /// The fields that the row has today, with their names.
    pub fn named_fields(self, format: &Format<'a>) -> impl Iterator<Item = (Cow<'a, str>, Field<'a>)> + use<'a> {
        let catalog = format.names.filter(|_| self.ty.is_composite());
        let definition = catalog.and_then(|catalog| catalog.row_type(self.ty).ok());
        let mut names = self.names.split_inclusive(|&byte| byte == 0).map(|name| &name[..name.len() - 1]);
        let (mut stored, mut position) = (self.stored_fields(), 0);
        std::iter::from_fn(move || {
            loop {
                let field = stored.next();
                position += 1;
                let Some(definition) = definition else {
                    let name = names.next().map_or_else(|| format!("f{position}").into(), String::from_utf8_lossy);
                    return Some((name, field?));
                };
                if position > definition.width() {
                    return None;
                }
                if let Some((name, ty)) = definition.attribute(position - 1) {
                    return Some((name.into(), field.filter(|it| !it.value.is_null()).unwrap_or(Field::null(ty))));
                }
            }
        })
    }

    /// The same fields as a `record` with these names, which [`join_names`] made.
    pub fn write_named(self, names: &[u8], out: &mut Vec<u8>) {
        let start = RecordWriter::with_names(Type::RECORD, names, out).start;
        out[start + DEPTH_AT] = self.depth;
        out.extend_from_slice(self.fields);
    }
}

pub fn join_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    names.into_iter().flat_map(|name| name.bytes().chain([0])).collect()
}

/// Appends a row, one field at a time.
pub struct RecordWriter<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
}

impl<'a> RecordWriter<'a> {
    pub fn new(ty: Type, out: &'a mut Vec<u8>) -> Self {
        Self::with_names(ty, &[], out)
    }

    /// Only a `record` keeps the names.
    pub fn with_names(ty: Type, names: &[u8], out: &'a mut Vec<u8>) -> Self {
        let start = out.len();
        out.extend(ty.oid().0.to_le_bytes());
        out.push(1);
        if !ty.is_composite() {
            out.extend((names.len() as u32).to_le_bytes());
            out.extend_from_slice(names);
        }
        Self { out, start }
    }

    pub fn push(&mut self, ty: Type, vector: &Vector, row: usize) -> Result<()> {
        self.add(ty, |out| datum::encode_row(vector, row, out))
    }

    pub fn push_value(&mut self, ty: Type, value: &Value) -> Result<()> {
        self.add(ty, |out| datum::encode_value(value, out))
    }

    pub fn push_field(&mut self, field: Field<'_>) -> Result<()> {
        self.add(field.ty, |out| field.value.encode(out))
    }

    #[inline]
    fn add(&mut self, ty: Type, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        ty.encode_collated(self.out);
        let value = self.out.len();
        encode(self.out);
        if !ty.is_built_in() || ty.is(Type::RECORD) || ty.is(Type::RECORD_ARRAY) {
            let depth = Datum::take(&mut &self.out[value..]).as_bytes().map_or(0, |bytes| depth_of(ty, bytes));
            if depth >= MAX_DEPTH {
                bail!(STATEMENT_TOO_COMPLEX, "rows cannot be nested more than {MAX_DEPTH} deep");
            }
            let own = &mut self.out[self.start + DEPTH_AT];
            *own = (depth + 1).max(*own);
        }
        crate::character::check_size(self.out.len() - self.start)
    }
}

fn depth_of(ty: Type, bytes: &[u8]) -> u8 {
    match ty.element() {
        _ if ty.is_row() => bytes[DEPTH_AT],
        Some(element) if element.is_row() || element.element().is_some() => {
            let values = Array::decode(bytes).values;
            let present = (0..values.len()).filter(|&row| !values.is_null(row));
            present.map(|row| depth_of(element, values.strings().get(row))).max().unwrap_or(0)
        }
        _ => 0,
    }
}

/// Each field's type, and a vector of its one value.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = (Type, Vector)> {
    Record::decode(bytes).fields().map(|field| (field.ty, field.to_vector()))
}

/// Appends a value of the composite `ty`. `read` makes each attribute's, from its position, name and type.
pub fn build(
    ty: Type,
    format: &Format<'_>,
    out: &mut Vec<u8>,
    mut read: impl FnMut(usize, &str, Type, &mut Vector) -> Result<()>,
) -> Result<()> {
    let definition = format.catalog()?.row_type(ty)?;
    let mut writer = RecordWriter::new(ty, out);
    for position in 0..definition.width() {
        match definition.attribute(position) {
            Some((name, ty)) => {
                let mut value = Vector::with_capacity(ty.physical(), 1);
                read(position, name, ty, &mut value)?;
                writer.push(ty, &value, 0)?;
            }
            None => writer.push_field(Field::null(DROPPED))?,
        }
    }
    Ok(())
}

/// A value of the composite `ty` for each row of the batch, which has a column for each attribute.
pub fn from_columns(ty: Type, format: &Format<'_>, batch: &Batch) -> Result<Vector> {
    let (definition, mut rows) = (format.catalog()?.row_type(ty)?, Strings::with_capacity(batch.len));
    let mut writer = rows.writer();
    for row in 0..batch.len {
        writer.push_with(|out| {
            let (mut record, mut columns) = (RecordWriter::new(ty, out), batch.columns.iter());
            (0..definition.width()).try_for_each(|position| match definition.attribute(position) {
                Some((_, ty)) => record.push(ty, columns.next().expect("a column for each attribute"), row),
                None => record.push_field(Field::null(DROPPED)),
            })
        })?;
    }
    Ok(rows.into())
}
