//! The templates of dates and times.

use types::{Result, bail};

use super::{take_keyword, take_literal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Era,
    Meridiem,
    Century,
    DayName {
        short: bool,
    },
    MonthName {
        short: bool,
    },
    RomanMonth,
    DayOfYear {
        iso: bool,
    },
    Day,
    DayOfWeek {
        iso: bool,
    },
    Week {
        iso: bool,
    },
    WeekOfMonth,
    Year {
        iso: bool,
        digits: usize,
    },
    YearWithComma,
    Month,
    Quarter,
    Julian,
    Hour24,
    Hour12,
    Minute,
    Second,
    SecondOfDay,
    Millisecond,
    Microsecond,
    /// So many digits of the second.
    Fraction(u32),
    Offset,
    Zone,
    ZoneHour,
    ZoneMinute,
    /// From here on, input must match character for character.
    Fixed,
}

/// A keyword comes before any that starts it.
const KEYWORDS: [(&str, Key); 58] = {
    use Key::*;
    [
        ("YYYY", Year { iso: false, digits: 4 }),
        ("MM", Month),
        ("DDD", DayOfYear { iso: false }),
        ("DD", Day),
        ("HH24", Hour24),
        ("MI", Minute),
        ("A.D.", Era),
        ("AD", Era),
        ("B.C.", Era),
        ("BC", Era),
        ("A.M.", Meridiem),
        ("AM", Meridiem),
        ("P.M.", Meridiem),
        ("PM", Meridiem),
        ("CC", Century),
        ("DAY", DayName { short: false }),
        ("Day", DayName { short: false }),
        ("DY", DayName { short: true }),
        ("Dy", DayName { short: true }),
        ("D", DayOfWeek { iso: false }),
        ("FF1", Fraction(1)),
        ("FF2", Fraction(2)),
        ("FF3", Fraction(3)),
        ("FF4", Fraction(4)),
        ("FF5", Fraction(5)),
        ("FF6", Fraction(6)),
        ("FX", Fixed),
        ("HH12", Hour12),
        ("HH", Hour12),
        ("IDDD", DayOfYear { iso: true }),
        ("ID", DayOfWeek { iso: true }),
        ("IW", Week { iso: true }),
        ("IYYY", Year { iso: true, digits: 4 }),
        ("IYY", Year { iso: true, digits: 3 }),
        ("IY", Year { iso: true, digits: 2 }),
        ("I", Year { iso: true, digits: 1 }),
        ("J", Julian),
        ("MONTH", MonthName { short: false }),
        ("Month", MonthName { short: false }),
        ("MON", MonthName { short: true }),
        ("Mon", MonthName { short: true }),
        ("MS", Millisecond),
        ("OF", Offset),
        ("Q", Quarter),
        ("RM", RomanMonth),
        ("SSSSS", SecondOfDay),
        ("SSSS", SecondOfDay),
        ("SS", Second),
        ("TZH", ZoneHour),
        ("TZM", ZoneMinute),
        ("TZ", Zone),
        ("US", Microsecond),
        ("WW", Week { iso: false }),
        ("W", WeekOfMonth),
        ("Y,YYY", YearWithComma),
        ("YYY", Year { iso: false, digits: 3 }),
        ("YY", Year { iso: false, digits: 2 }),
        ("Y", Year { iso: false, digits: 1 }),
    ]
};

pub(super) struct Field {
    pub key: Key,
    /// As written, which also gives the case of a name.
    pub name: Box<str>,
    /// `FM`: no padding.
    pub fill: bool,
    /// `TM`: the locale's names, which have no padding.
    pub translated: bool,
    /// `TH` or `th`, by whether it is in upper case.
    pub ordinal: Option<bool>,
}

pub(super) enum Piece {
    Field(Field),
    /// A space or a punctuation mark outside quotes.
    Separator(char),
    Text(char),
}

pub struct TimeTemplate {
    pub(super) pieces: Vec<Piece>,
    /// Input must match exactly, as the SQL standard has it.
    pub(super) strict: bool,
}

pub(super) fn is_separator(character: char) -> bool {
    character.is_ascii_punctuation() || u8::try_from(character).is_ok_and(types::format::is_space)
}

impl TimeTemplate {
    pub fn new(mut rest: &str, strict: bool) -> Result<Self> {
        let mut pieces = Vec::new();
        while !rest.is_empty() {
            let fill = take_keyword(&mut rest, "FM").is_some();
            let translated = !fill && take_keyword(&mut rest, "TM").is_some();
            let mut keywords = KEYWORDS.into_iter();
            if let Some((name, key)) = keywords.find_map(|(name, key)| Some((take_keyword(&mut rest, name)?, key))) {
                let ordinal = take_keyword(&mut rest, "TH").map(|written| written == "TH");
                rest = rest.strip_prefix("SP").filter(|_| ordinal.is_none()).unwrap_or(rest);
                pieces.push(Piece::Field(Field { key, name: name.into(), fill, translated, ordinal }));
                continue;
            }
            if let Some(other) = rest.chars().next().filter(|&next| strict && !"\"-./,':; ".contains(next)) {
                bail!(INVALID_DATETIME_FORMAT, "invalid datetime format separator: \"{other}\"");
            }
            take_literal(&mut rest, |character, quoted| {
                pieces.push(if quoted || !is_separator(character) { Piece::Text } else { Piece::Separator }(character));
            });
        }
        Ok(Self { pieces, strict })
    }

    fn has(&self, test: impl Fn(Key) -> bool) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Field(field) if test(field.key)))
    }

    pub fn has_date(&self) -> bool {
        self.has(|key| key != Key::Fixed && !key.is_of_time() && !key.is_of_zone())
    }

    pub fn has_time(&self) -> bool {
        self.has(Key::is_of_time)
    }

    pub fn has_zone(&self) -> bool {
        self.has(Key::is_of_zone)
    }
}

impl Key {
    fn is_of_time(self) -> bool {
        use Key::*;
        matches!(
            self,
            Meridiem | Hour24 | Hour12 | Minute | Second | SecondOfDay | Millisecond | Microsecond | Fraction(_)
        )
    }

    pub fn is_of_zone(self) -> bool {
        matches!(self, Self::Offset | Self::Zone | Self::ZoneHour | Self::ZoneMinute)
    }

    pub fn is_word(self) -> bool {
        use Key::*;
        matches!(
            self,
            Era | Meridiem | DayName { .. } | MonthName { .. } | RomanMonth | Offset | Zone | ZoneHour | Fixed
        )
    }

    /// Whether it belongs to the ISO week calendar or to the usual one, if it belongs to either.
    pub fn is_iso(self) -> Option<bool> {
        use Key::*;
        match self {
            DayOfYear { iso } | DayOfWeek { iso } | Week { iso } | Year { iso, .. } => Some(iso),
            Day | Month | MonthName { .. } | RomanMonth | WeekOfMonth | YearWithComma => Some(false),
            _ => None,
        }
    }
}
