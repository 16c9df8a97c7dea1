//! The binary form of rows: the number of fields, and then each one's type, length and value.

use super::Record;
use crate::format::{Format, Message, Writer, read_binary_column, write_counted};
use crate::{Oid, Result, Type, bail};

pub(crate) fn write(bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) {
    let record = Record::decode(bytes);
    let fields: Vec<_> = record.named_fields(format).map(|(_, field)| field).collect();
    // Clients check each OID against the attribute's, which may be a domain's.
    let definition = format.names.filter(|_| record.ty.is_composite()).and_then(|it| it.row_type(record.ty).ok());
    let mut declared = definition.iter().flat_map(|it| (0..it.width()).filter_map(|position| it.attribute(position)));
    out.extend((fields.len() as i32).to_be_bytes());
    for field in fields {
        let ty = declared.next().map_or(field.ty, |(_, ty)| ty);
        out.extend(ty.catalog_oid().0.to_be_bytes());
        write_counted(Writer::binary(ty), &field.to_vector(), 0, format, out);
    }
}

pub(crate) fn read(ty: Type, bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    let (mut message, definition) = (Message(bytes), format.catalog()?.row_type(ty)?);
    let wanted = (0..definition.width()).filter_map(|position| definition.attribute(position)).count();
    let count = message.integer()?;
    if count as usize != wanted {
        bail!(DATATYPE_MISMATCH, "wrong number of columns: {count}, expected {wanted}");
    }
    super::build(ty, format, out, |position, _, ty, value| {
        let (sent, wanted) = (Oid(message.integer()? as u32), ty.catalog_oid());
        if sent != wanted && sent < Oid::FIRST_USER && wanted < Oid::FIRST_USER {
            let (name, column) = (Type::from_oid(sent).map_or("???", |ty| ty.info().display), position + 1);
            bail!(
                DATATYPE_MISMATCH,
                "binary data has type {sent} ({name}) instead of expected {wanted} ({ty}) in record column {column}"
            );
        }
        read_binary_column(ty, &[message.counted()?], format, value)
    })?;
    message.finish()
}
