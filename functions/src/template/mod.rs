//! `to_char`, `to_date`, `to_timestamp` and `to_number`: values to and from text, by a template.

mod number;
mod number_read;
mod time;
mod time_print;
mod time_read;

use types::datetime::{checked_date, is_finite};
use types::format::Format;
use types::interval::Interval;
use types::named::*;
use types::numeric::Numeric;
use types::{Result, Vector, error};

pub use time::TimeTemplate;
pub use time_read::Reading;

use crate::kernel::{Memo, Row, map_rows, write_rows};
use crate::{Call, Registry};
use number::{Number, NumberTemplate};
use time_print::Moment;

pub(crate) fn register(registry: &mut Registry) {
    for ty in [TIMESTAMP, TIMESTAMPTZ, INTERVAL] {
        registry.scalar("to_char", [ty, TEXT], TEXT).stable().strict_batch(print_times);
    }
    for ty in [INT4, INT8, FLOAT4, FLOAT8, NUMERIC] {
        registry.scalar("to_char", [ty, TEXT], TEXT).stable().strict_batch(print_numbers);
    }
    registry.scalar("to_number", [TEXT, TEXT], NUMERIC).stable().strict_batch(read_numbers);
    registry.scalar("to_date", [TEXT, TEXT], DATE).stable().strict_batch(|call| {
        read_times(call, |reading, text, _| {
            checked_date(reading.days).map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "date out of range: \"{text}\""))
        })
    });
    registry
        .scalar("to_timestamp", [TEXT, TEXT], TIMESTAMPTZ)
        .stable()
        .strict_batch(|call| read_times(call, |reading, _, format| reading.instant(&format.settings.time_zone)));
}

pub(crate) fn print_timestamp(at: i64, zone: &types::datetime::TimeZone, template: &str) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    TimeTemplate::new(template, false)?.print(&Moment::of_timestamp(at, Some(zone)), &mut text).map(|()| text)
}

fn print_times(call: &Call<'_>) -> Result<Vector> {
    let (ty, mut parsed) = (call.arg_types[0].plain(), Memo::default());
    write_rows(call, |row, out| {
        let zone = Some(&row.format().settings.time_zone).filter(|_| ty == TIMESTAMPTZ);
        let moment = match ty {
            INTERVAL => Moment::of_interval(row.take::<Interval>().filter(|span| span.is_finite())?),
            _ => Moment::of_timestamp(row.take::<i64>().filter(|&at| is_finite(at))?, zone),
        };
        let text = row.take::<&str>().filter(|text| !text.is_empty())?;
        Some(parsed.get(text, || TimeTemplate::new(text, false)).and_then(|template| template.print(&moment, out)))
    })
}

fn read_times<R: crate::kernel::Output>(
    call: &Call<'_>,
    finish: impl Fn(Reading, &str, &Format<'_>) -> Result<R>,
) -> Result<Vector> {
    let mut parsed = Memo::default();
    map_rows(call, |row| {
        let (text, template, format) = (row.take::<&str>()?, row.take::<&str>()?, row.format());
        let template = parsed.get(template, || TimeTemplate::new(template, false));
        Some(template.and_then(|template| finish(template.read(text, &format.settings.time_zone)?, text, format)))
    })
}

fn take_number(row: &mut Row<'_>) -> Option<Number> {
    Some(match row.next_type().plain() {
        INT4 => Number::Exact(i64::from(row.take::<i32>()?).into()),
        INT8 => Number::Exact(row.take::<i64>()?.into()),
        FLOAT4 => Number::Float(row.take::<f32>()?.into(), f32::DIGITS as usize),
        FLOAT8 => Number::Float(row.take::<f64>()?, f64::DIGITS as usize),
        _ => Number::Exact(row.take::<Numeric>()?),
    })
}

fn print_numbers(call: &Call<'_>) -> Result<Vector> {
    let mut parsed = Memo::default();
    write_rows(call, |row, out| {
        let (number, text) = (take_number(row)?, row.take::<&str>()?);
        Some(parsed.get(text, || NumberTemplate::new(text)).and_then(|template| template.print(number, out)))
    })
}

fn read_numbers(call: &Call<'_>) -> Result<Vector> {
    let mut parsed = Memo::default();
    map_rows(call, |row| {
        let (text, template) = (row.take::<&str>()?, row.take::<&str>().filter(|template| !template.is_empty())?);
        Some(parsed.get(template, || NumberTemplate::new(template)).and_then(|template| template.read(text)))
    })
}

/// Takes one character of a template, or a quoted run of them. Says of each whether it was quoted.
fn take_literal(rest: &mut &str, mut push: impl FnMut(char, bool)) {
    let mut characters = rest.chars();
    match characters.next() {
        Some('"') => {
            while let Some(character) = characters.next().filter(|&character| character != '"') {
                push(if character == '\\' { characters.next().unwrap_or('\\') } else { character }, true);
            }
        }
        Some('\\') if characters.as_str().starts_with('"') => push(characters.next().unwrap_or('"'), false),
        Some(character) => push(character, false),
        None => {}
    }
    *rest = characters.as_str();
}

/// Takes a keyword that is written all in upper case or all in lower case, and gives it as written.
fn take_keyword<'a>(rest: &mut &'a str, keyword: &str) -> Option<&'a str> {
    let (written, after) = rest.split_at_checked(keyword.len())?;
    let lower = || written.bytes().eq(keyword.bytes().map(|byte| byte.to_ascii_lowercase()));
    (written == keyword || lower()).then(|| *rest = after).map(|()| written)
}

/// What follows digits to make an ordinal number.
fn ordinal_suffix(digits: &[u8], upper: bool) -> &'static [u8] {
    let suffixes: [&[u8]; 2] = match digits {
        [.., b'1', _] => [b"th", b"TH"],
        [.., b'1'] => [b"st", b"ST"],
        [.., b'2'] => [b"nd", b"ND"],
        [.., b'3'] => [b"rd", b"RD"],
        _ => [b"th", b"TH"],
    };
    suffixes[usize::from(upper)]
}

fn roman(mut value: i64) -> String {
    const NUMERALS: [&str; 13] = ["M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"];
    let mut text = String::new();
    for (numeral, worth) in NUMERALS.iter().zip([1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1]) {
        text += &numeral.repeat((value / worth) as usize);
        value %= worth;
    }
    text
}
