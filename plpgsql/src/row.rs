//! A row taken apart, so that its fields can be read and set one at a time.

use std::rc::Rc;

use types::format::Format;
use types::record::{self, Record, RecordWriter};
use types::{Error, Result, Type, Value, error};

use crate::Shape;

#[derive(Clone)]
pub struct Row {
    /// A composite, or `record`.
    pub ty: Type,
    /// None for a `record` that has never been assigned.
    pub shape: Option<Shape>,
    /// None for NULL.
    pub fields: Option<Vec<Value>>,
}

impl Row {
    pub fn new(ty: Type, shape: Shape, fields: Vec<Value>) -> Self {
        Self { ty, shape: Some(shape), fields: Some(fields) }
    }

    pub fn null(ty: Type, shape: Option<Shape>) -> Self {
        Self { ty, shape, fields: None }
    }

    /// Its fields' types have no modifiers.
    pub fn decode(bytes: &[u8], format: &Format<'_>) -> Self {
        let record = Record::decode(bytes);
        let fields = record
            .named_fields(format)
            .map(|(name, field)| ((name.into_owned(), field.ty), field.to_vector().value(0)));
        let (shape, fields): (Vec<_>, _) = fields.unzip();
        Self::new(record.ty, shape.into(), fields)
    }

    pub fn encode(&self, format: &Format<'_>) -> Result<Value> {
        let (Some(shape), Some(fields)) = (&self.shape, &self.fields) else { return Ok(Value::Null) };
        let mut bytes = Vec::new();
        if self.ty.is_composite() {
            let mut fields = shape.iter().zip(fields);
            record::build(self.ty.plain(), format, &mut bytes, |_, name, ty, out| match fields.next() {
                Some(((_, held), _)) if !held.is(ty) => {
                    Err(error!(DATATYPE_MISMATCH, "type of field \"{name}\" has changed"))
                }
                field => {
                    out.push(field.map_or(&Value::Null, |(_, value)| value));
                    Ok(())
                }
            })?;
        } else {
            let names = record::join_names(shape.iter().map(|(name, _)| name.as_str()));
            let mut writer = RecordWriter::with_names(Type::RECORD, &names, &mut bytes);
            shape.iter().zip(fields).try_for_each(|((_, ty), value)| writer.push_value(*ty, value))?;
        }
        Ok(bytes.into())
    }

    pub(crate) fn field(&self, position: usize) -> Value {
        self.fields.as_ref().map_or(Value::Null, |fields| fields[position].clone())
    }

    /// `name` is the variable's.
    pub(crate) fn find(&self, name: &str, field: &str) -> Result<(usize, Type)> {
        let Some(shape) = &self.shape else {
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "record \"{name}\" is not assigned yet")
                .detail("The tuple structure of a not-yet-assigned record is indeterminate."));
        };
        let position = shape.iter().position(|(each, _)| each == field);
        let position =
            position.ok_or_else(|| error!(UNDEFINED_COLUMN, "record \"{name}\" has no field \"{field}\""))?;
        Ok((position, shape[position].1))
    }

    #[inline]
    pub(crate) fn has_shape(&self, ty: Type, shape: &Option<Shape>) -> bool {
        self.ty == ty
            && match (&self.shape, shape) {
                (Some(own), Some(other)) => Rc::ptr_eq(own, other) || own == other,
                (own, other) => own.is_none() && other.is_none(),
            }
    }

    /// Its fields, which must be of the expected types. A NULL has a NULL for each.
    pub fn conform(self, expected: &[(String, Type)], complaint: &str) -> Result<Vec<Value>> {
        let (Some(shape), Some(fields)) = (self.shape, self.fields) else {
            return Ok(vec![Value::Null; expected.len()]);
        };
        if !std::ptr::eq(&*shape, expected) {
            check_structure(&shape, expected, complaint)?;
        }
        Ok(fields)
    }
}

pub(crate) fn check_structure(given: &[(String, Type)], expected: &[(String, Type)], complaint: &str) -> Result<()> {
    let mismatch = |detail: String| Err(Error::new(types::SqlState::DATATYPE_MISMATCH, complaint).detail(detail));
    for (number, ((_, given), (name, expected))) in (1..).zip(given.iter().zip(expected)) {
        if !given.is(*expected) {
            let (given, expected) = (given.sql_name(), expected.sql_name());
            return mismatch(format!(
                "Returned type {given} does not match expected type {expected} in column \"{name}\" (position {number})."
            ));
        }
    }
    match (given.len(), expected.len()) {
        (given, expected) if given == expected => Ok(()),
        (given, expected) => {
            mismatch(format!("Number of returned columns ({given}) does not match expected column count ({expected})."))
        }
    }
}
