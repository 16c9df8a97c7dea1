//! Makes values fit a type's modifier.

use types::array::Array;
use types::format::push_fitted;
use types::interval::Interval;
use types::named::ANY;
use types::{Data, Result, Strings, Vector, datetime, oid};

use crate::kernel::{self, map_rows, spread};
use crate::{Call, Registry, number};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("apply_modifier", [ANY], ANY).hidden().strict_batch(|call| fit(call, false));
    registry.scalar("collate", [ANY], ANY).hidden().infallible().strict_batch(|call| Ok(spread(call, 0).into_owned()));
    registry.scalar("force_modifier", [ANY], ANY).hidden().strict_batch(|call| fit(call, true));
}

fn fit(call: &Call<'_>, explicit: bool) -> Result<Vector> {
    let ty = call.returns.base();
    match (ty.oid(), ty.max_characters(), ty.element()) {
        (oid::NUMERIC, ..) => number::fit_numeric(call),
        (oid::TIME | oid::TIMESTAMP | oid::TIMESTAMPTZ, ..) => {
            Ok(kernel::map(call, |micros| datetime::fit(micros, ty)))
        }
        (oid::TIMETZ, ..) => map_rows(call, |row| Some(row.take::<datetime::TimeTz>()?.fit(ty))),
        (oid::BIT | oid::VARBIT, ..) => {
            map_rows(call, |row| Some(row.take::<types::scalar::Bits>()?.fit(ty, explicit)))
        }
        (oid::INTERVAL, ..) => map_rows(call, |row| Some(row.take::<Interval>()?.fit(ty))),
        (_, Some(limit), _) => {
            let texts = spread(call, 0);
            let mut lengths = texts.strings().views().iter().map(|view| view.len());
            if ty.oid() == oid::VARCHAR && lengths.all(|len| len <= limit) {
                return Ok(texts.into_owned());
            }
            let mut strings = Strings::with_capacity(call.len);
            let mut writer = strings.writer();
            for (row, text) in texts.strings().iter().enumerate() {
                if texts.is_null(row) { writer.push(&[]) } else { push_fitted(text, ty, limit, explicit, &mut writer)? }
            }
            Ok(Vector { data: Data::Bytes(strings), nulls: texts.nulls.clone() })
        }
        (.., Some(element)) => map_rows(call, |row| {
            let array = row.take::<Array>()?;
            let (args, len) = (&[&array.values], array.values.len());
            let values = fit(&Call { args, arg_types: &[array.element], returns: element, len, ..*call }, explicit);
            Some(values.map(|values| Array { values, ..array }))
        }),
        _ => Ok(spread(call, 0).into_owned()),
    }
}
