//! Functions on enums.

use types::array::Array;
use types::enumeration::{Label, check_usable};
use types::format::Format;
use types::named::*;
use types::{Result, Strings, bail};

use crate::{Call, Registry};

pub(crate) fn register(registry: &mut Registry) {
    for (name, last) in [("enum_first", false), ("enum_last", true)] {
        registry
            .scalar(name, [ANYENUM], ANYENUM)
            .stable()
            .rows(move |call: &Call, format: &Format, _: Option<&[u8]>| end(call, format, last));
    }
    registry
        .scalar("enum_range", [ANYENUM], ANYARRAY)
        .stable()
        .rows(|call: &Call, format: &Format, _: Option<&[u8]>| range(call, format, None, None));
    registry.scalar("enum_range", [ANYENUM; 2], ANYARRAY).stable().rows(range);
}

fn end(call: &Call<'_>, format: &Format<'_>, last: bool) -> Result<Vec<u8>> {
    let (ty, labels) = (call.arg_types[0], &format.catalog()?.labels(call.arg_types[0])?.0);
    let Some(label) = (if last { labels.last() } else { labels.first() }) else {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "enum {ty} contains no values");
    };
    check_usable(ty, label, format).map(|()| label.key.clone())
}

fn range(call: &Call<'_>, format: &Format<'_>, first: Option<&[u8]>, last: Option<&[u8]>) -> Result<Array> {
    let (ty, labels) = (call.arg_types[0], &format.catalog()?.labels(call.arg_types[0])?.0);
    let is_within =
        |it: &&Label| first.is_none_or(|first| *first <= *it.key) && last.is_none_or(|last| *it.key <= *last);
    let keys = labels.iter().filter(is_within).map(|label| check_usable(ty, label, format).map(|()| &label.key));
    Ok(Array::list(ty, keys.collect::<Result<Strings>>()?.into()))
}
