//! Row values. Each field is stored as its type's OID and a packed vector of one value.

use crate::format::{Format, Writer, write_counted};
use crate::vector::take_array;
use crate::{Oid, Type, Vector};

/// Appends a field that holds `vector`'s value at `row`.
pub fn encode_field(ty: Type, vector: &Vector, row: usize, out: &mut Vec<u8>) {
    out.extend(ty.oid().0.to_le_bytes());
    vector.slice(row..row + 1).pack(out);
}

/// Each field's type, and a vector of its one value.
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = (Type, Vector)> {
    std::iter::from_fn(move || {
        (!bytes.is_empty()).then(|| {
            let oid = Oid(u32::from_le_bytes(take_array(&mut bytes)));
            (Type::from_oid(oid).expect("a known field type"), Vector::unpack(&mut bytes))
        })
    })
}

pub(crate) fn write_text(bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) {
    let mut text = Vec::new();
    out.push(b'(');
    for (position, (ty, field)) in fields(bytes).enumerate() {
        if position > 0 {
            out.push(b',');
        }
        if field.is_null(0) {
            continue;
        }
        text.clear();
        Writer::text(ty).write(&field, 0, format, &mut text);
        if text.is_empty() || text.iter().any(|&byte| b"\"\\(),".contains(&byte) || crate::format::is_space(byte)) {
            out.push(b'"');
            for &byte in &text {
                out.extend(std::iter::repeat_n(byte, if matches!(byte, b'"' | b'\\') { 2 } else { 1 }));
            }
            out.push(b'"');
        } else {
            out.extend_from_slice(&text);
        }
    }
    out.push(b')');
}

pub(crate) fn write_binary(bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) {
    let fields: Vec<_> = fields(bytes).collect();
    out.extend((fields.len() as i32).to_be_bytes());
    for (ty, field) in &fields {
        out.extend(ty.oid().0.to_be_bytes());
        write_counted(Writer::binary(*ty), field, 0, format, out);
    }
}
