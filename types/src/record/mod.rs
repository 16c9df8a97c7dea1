//! Row values. Each field is stored as its type's OID and a packed vector of one value.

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
