//! Between counts of days and the calendar.
//!
//! The arithmetic starts each year in March, so that a leap day comes last, and starts counting a whole number of
//! 400-year cycles ago, so that no division meets a negative number.

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const DAY_NAMES: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

pub(super) const DAYS_PER_CYCLE: i64 = 146_097;
/// Enough for any 32-bit year.
const CYCLES_BACK: i64 = 6_000_000;
const FIRST_YEAR: i64 = 2000 - 400 * CYCLES_BACK;
/// The days from March of [`FIRST_YEAR`] to date 0.
const EPOCH: i64 = DAYS_PER_CYCLE * CYCLES_BACK - 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Civil {
    #[inline(always)]
    pub fn from_days(days: i64) -> Self {
        let quarter_days = 4 * (days + EPOCH) as u64 + 3;
        let century = quarter_days / DAYS_PER_CYCLE as u64;
        let in_century = (quarter_days % DAYS_PER_CYCLE as u64) as u32 | 3;
        let (year, day_of_year) = (in_century / 1461, in_century % 1461 / 4);
        let from_march = (5 * day_of_year + 2) / 153;
        let next_year = from_march >= 10;
        Self {
            year: (FIRST_YEAR + 100 * century as i64 + i64::from(year) + i64::from(next_year)) as i32,
            month: from_march as i32 + if next_year { -9 } else { 3 },
            day: (day_of_year - (153 * from_march + 2) / 5 + 1) as i32,
        }
    }

    /// The month is from 1 to 12. The day may run past its end.
    #[inline]
    pub fn to_days(self) -> i64 {
        let early = self.month <= 2;
        let years = (i64::from(self.year) - i64::from(early) - FIRST_YEAR) as u64;
        let from_march = i64::from(self.month + if early { 9 } else { -3 });
        let year_start = (years * 365 + years / 4 - years / 100 + years / 400) as i64;
        year_start + (153 * from_march + 2) / 5 + i64::from(self.day) - 1 - EPOCH
    }

    #[inline]
    pub fn is_valid(self) -> bool {
        (1..=12).contains(&self.month) && (1..=days_in_month(self.year, self.month)).contains(&self.day)
    }

    pub fn new_year(year: i32) -> Self {
        Self { year, month: 1, day: 1 }
    }

    /// From 1.
    pub fn day_of_year(self) -> i32 {
        (self.to_days() - Self::new_year(self.year).to_days()) as i32 + 1
    }

    /// The year within its era, BC or AD.
    pub fn era_year(self) -> i32 {
        if self.year > 0 { self.year } else { 1 - self.year }
    }

    /// A day past the end of the new month becomes its last.
    #[must_use]
    pub fn plus_months(self, months: i32) -> Self {
        let total = i64::from(self.year) * 12 + i64::from(self.month - 1) + i64::from(months);
        let (year, month) = (total.div_euclid(12) as i32, total.rem_euclid(12) as i32 + 1);
        Self { year, month, day: self.day.min(days_in_month(year, month)) }
    }
}

#[inline]
pub fn days_in_month(year: i32, month: i32) -> i32 {
    match month {
        2 => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Sunday is 0.
pub fn weekday(days: i64) -> i32 {
    (days + 6).rem_euclid(7) as i32
}

/// The ISO 8601 year and week, which are those of the week's Thursday.
pub fn iso_week(days: i64) -> (i32, i32) {
    let thursday = Civil::from_days(days - i64::from(weekday(days - 1)) + 3);
    (thursday.year, (thursday.day_of_year() - 1) / 7 + 1)
}

/// The Monday that starts an ISO 8601 week.
pub fn iso_week_start(year: i32, week: i32) -> i64 {
    let in_first_week = Civil { year, month: 1, day: 4 }.to_days();
    in_first_week - i64::from(weekday(in_first_week - 1)) + 7 * (i64::from(week) - 1)
}
