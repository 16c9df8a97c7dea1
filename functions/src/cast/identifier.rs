//! Casts among the string types, and between numbers and the types that identify things.

use types::character::{clip_name, trim_padding};
use types::format::{Writer, parse_char};
use types::named::*;
use types::{Result, Type, error};

use super::CastContext::{Assignment, Explicit, Implicit};
use super::{Cast, CastMethod};
use crate::kernel::{spread, write_rows};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    strings(registry);
    objects(registry);
}

fn strings(registry: &mut Registry) {
    for (source, target) in [(TEXT, VARCHAR), (VARCHAR, TEXT), (NAME, TEXT), (PG_NODE_TREE, TEXT)] {
        registry.relabel(source, target, Implicit);
    }
    registry.relabel(NAME, VARCHAR, Assignment);
    // The bytes stay, but their padding no longer counts, and the optimizer would see through a relabelling.
    for (source, context) in [(TEXT, Implicit), (VARCHAR, Implicit), (NAME, Assignment)] {
        registry.conversion(source, BPCHAR, context).infallible().strict_batch(|call| Ok(spread(call, 0).into_owned()));
    }
    for target in [TEXT, VARCHAR] {
        registry
            .conversion(BPCHAR, target, Implicit)
            .infallible()
            .strict_batch(|call| Ok(types::order::comparable(BPCHAR, &spread(call, 0)).into_owned()));
    }
    for ty in [TEXT, VARCHAR, BPCHAR] {
        registry.conversion(ty, NAME, Implicit).infallible().writes(
            move |text: &str, out: &mut Vec<u8>| -> Result<()> {
                let name = clip_name(text).as_bytes();
                out.extend_from_slice(if ty == BPCHAR { trim_padding(name) } else { name });
                Ok(())
            },
        );
        registry.conversion(ty, CHAR, Assignment).infallible().rows(parse_char);
        registry
            .conversion(CHAR, ty, if ty == TEXT { Implicit } else { Assignment })
            .infallible()
            .strict_batch(char_to_text);
        registry.conversion(BOOL, ty, Assignment).infallible().rows(|value: bool| if value { "true" } else { "false" });
    }
    registry.conversion(CHAR, INT4, Explicit).map(|value: i16| i32::from(value as i8));
    registry.conversion(INT4, CHAR, Explicit).checked(
        |value: i32| (i16::from(value as u8), i8::try_from(value).is_err()),
        |_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "\"char\" out of range"),
    );
}

fn char_to_text(call: &Call<'_>) -> Result<types::Vector> {
    write_rows(call, |row, out| {
        let (vector, at) = row.slot();
        (!vector.is_null(at)).then(|| Writer::text(CHAR).write(vector, at, row.format(), out)).map(Ok)
    })
}

fn objects(registry: &mut Registry) {
    registry.conversion(INT2, OID, Implicit).map(|value: i16| i64::from(value as u32));
    registry.conversion(INT4, OID, Implicit).map(|value: i32| i64::from(value as u32));
    registry.conversion(INT8, OID, Implicit).checked(
        |value: i64| (value, u32::try_from(value).is_err()),
        |_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "OID out of range"),
    );
    registry.conversion(OID, INT4, Assignment).map(|oid: i64| oid as i32);
    registry.relabel(OID, INT8, Assignment);
    registry.conversion(XID8, XID, Explicit).map(|xid: i64| i64::from(xid as u32));
    for reference in Type::OBJECT_REFERENCES {
        registry.relabel(OID, reference, Implicit);
        registry.relabel(reference, OID, Implicit);
        for integer in [INT2, INT4, INT8] {
            registry.add_cast(Cast { target: reference, ..registry.casts[&(integer.oid(), OID.oid())] });
        }
        for integer in [INT4, INT8] {
            registry.add_cast(Cast { source: reference, ..registry.casts[&(OID.oid(), integer.oid())] });
        }
    }
    for (one, other) in [(REGPROC, REGPROCEDURE), (REGOPER, REGOPERATOR)] {
        registry.relabel(one, other, Implicit);
        registry.relabel(other, one, Implicit);
    }
    for source in [TEXT, VARCHAR] {
        let method = CastMethod::Call(registry.hidden("stable_text_cast"));
        registry.add_cast(Cast { source, target: REGCLASS, context: Implicit, method });
    }
}
