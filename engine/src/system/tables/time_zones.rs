//! The time zones that can be named.

use types::datetime::MICROS_PER_SECOND;
use types::format::TimeZone;
use types::interval::Interval;
use types::{Result, Value};

use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 12122,
    name: "pg_timezone_abbrevs",
    columns: "abbrev text, utc_offset interval, is_dst bool",
    rows: abbreviations,
}];

fn offset(zone: &TimeZone, instant: i64) -> Value {
    Interval::from_micros(i64::from(zone.offset_at(instant)) * MICROS_PER_SECOND).to_bits().into()
}

fn abbreviations(rows: &mut Rows) -> Result<()> {
    let now = rows.environment.transaction_start;
    for (word, is_dst) in TimeZone::abbreviations() {
        let Some(zone) = TimeZone::abbreviated(word) else { continue };
        row!(rows, abbrev: word.to_uppercase(), utc_offset: offset(&zone, now), is_dst: is_dst);
    }
    Ok(())
}
