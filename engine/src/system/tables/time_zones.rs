//! The time zones that can be named.

use types::Result;
use types::datetime::MICROS_PER_SECOND;
use types::format::TimeZone;
use types::interval::Interval;

use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 12126,
    name: "pg_timezone_names",
    columns: "name text, abbrev text, utc_offset interval, is_dst bool",
    rows: zones,
}];

fn zones(rows: &mut Rows) -> Result<()> {
    let now = rows.environment.transaction_start;
    for (name, zone) in TimeZone::names().filter_map(|name| TimeZone::named(&name).map(|zone| (name, zone))) {
        let offset = Interval::from_micros(i64::from(zone.offset_at(now)) * MICROS_PER_SECOND);
        row!(rows,
            name: name,
            abbrev: zone.abbreviation_at(now),
            utc_offset: types::Value::from(offset.to_bits()),
            is_dst: zone.is_daylight_time_at(now),
        );
    }
    Ok(())
}
