//! The binary form of arrays: a header, each dimension, then each element after its length.

use super::{Array, Dimension, MAX_DIMENSIONS, element_count};
use crate::format::{Format, Message, Writer, read_binary_column, write_counted};
use crate::{Oid, Result, Type, Vector, bail};

/// `element` may be a domain over what the array holds.
pub(crate) fn write(array: &Array, element: Type, format: &Format<'_>, out: &mut Vec<u8>) {
    let header = [array.dimensions.len() as i32, array.values.has_nulls().into(), element.catalog_oid().0 as i32];
    let bounds = array.dimensions.iter().flat_map(|dimension| [dimension.len, dimension.lower]);
    out.extend(header.into_iter().chain(bounds).flat_map(i32::to_be_bytes));
    let writer = Writer::binary(array.element);
    (0..array.values.len()).for_each(|row| write_counted(writer, &array.values, row, format, out));
}

pub(crate) fn read(element: Type, bytes: &[u8], format: &Format<'_>) -> Result<Array> {
    let mut message = Message(bytes);
    let (count, flags, sent) = (message.integer()?, message.integer()?, Oid(message.integer()? as u32));
    if count < 0 {
        bail!(INVALID_BINARY_REPRESENTATION, "invalid number of dimensions: {count}");
    }
    if count as usize > MAX_DIMENSIONS {
        bail!(
            PROGRAM_LIMIT_EXCEEDED,
            "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
        );
    }
    if !matches!(flags, 0 | 1) {
        bail!(INVALID_BINARY_REPRESENTATION, "invalid array flags");
    }
    if sent != element.oid() && sent < Oid::FIRST_USER && element.is_built_in() {
        let (name, wanted) = (Type::from_oid(sent).map_or("???", |ty| ty.info().display), element.oid());
        bail!(
            DATATYPE_MISMATCH,
            "binary data has array element type {sent} ({name}) instead of expected {wanted} ({element})"
        );
    }
    let dimensions = (0..count).map(|_| Ok(Dimension { len: message.integer()?, lower: message.integer()? }));
    let dimensions = dimensions.collect::<Result<Vec<_>>>()?;
    let fields = (0..element_count(&dimensions)?).map(|_| message.counted());
    let fields = fields.collect::<Result<Vec<_>>>()?;
    message.finish()?;
    let mut values = Vector::new(element.physical());
    read_binary_column(element, &fields, format, &mut values)?;
    Ok(Array::shaped(element, &dimensions, values))
}
