//! The kinds of value, with the few literals of each that all data and statements share, so that they often match.

/// A family of types that mix freely.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Text,
    Numeric,
    Boolean,
    Float,
    Date,
    Timestamp,
    Padded,
    Array,
    Json,
    Interval,
    Enum,
    Uuid,
    Range,
}

use Kind::{Array, Boolean, Date, Enum, Float, Integer, Interval, Json, Numeric, Padded, Range, Text, Timestamp, Uuid};

impl Kind {
    /// The common ones come several times.
    pub const WEIGHTED: [Self; 26] = [
        Integer, Integer, Integer, Integer, Integer, Integer, Integer, Text, Text, Text, Numeric, Numeric, Boolean,
        Boolean, Float, Date, Timestamp, Padded, Array, Json, Interval, Enum, Uuid, Range, Integer, Text,
    ];

    /// The first is the type of its literals.
    pub fn types(self) -> &'static [&'static str] {
        match self {
            Integer => &["int", "bigint", "int", "smallint", "bigint", "whole"],
            Text => &["text", "varchar(60)"],
            Numeric => &["numeric", "numeric(12, 2)", "numeric(30, 2)"],
            Boolean => &["boolean"],
            Float => &["float8", "float4"],
            Date => &["date"],
            Timestamp => &["timestamp", "timestamptz"],
            Padded => &["char(3)"],
            Array => &["int[]"],
            Json => &["jsonb"],
            Interval => &["interval"],
            Enum => &["mood"],
            Uuid => &["uuid"],
            Range => &["int4range"],
        }
    }

    pub fn name(self) -> &'static str {
        self.types()[0]
    }

    /// Columns of one kind have like names, so that USING finds some.
    pub fn column(self, number: usize) -> String {
        format!("{}{number}", ["i", "t", "n", "b", "f", "d", "s", "p", "a", "j", "v", "e", "u", "g"][self as usize])
    }

    /// In text form, without quotes. No two are equal.
    pub fn values(self) -> &'static [&'static str] {
        match self {
            Integer => &["0", "1", "2", "3", "4", "5", "7", "-1", "-3", "10", "42", "100"],
            Text => &[
                "a",
                "",
                "b",
                "ab",
                "A",
                "abc",
                "a b",
                "é",
                "1",
                "a_c%",
                "a rather long string",
                "a rather long string too",
            ],
            Numeric => &["0.00", "1.00", "2.00", "0.50", "-1.25", "2.50", "3.00", "99.99", "-0.01", "123456.78"],
            Boolean => &["true", "false"],
            Float => &["0", "1", "0.5", "-2.25", "3", "100", "0.1", "NaN", "Infinity"],
            Date => &["2024-01-01", "2024-01-02", "2024-02-29", "2023-12-31", "1999-12-31", "2024-03-31", "2024-03-10"],
            Timestamp => &[
                "2024-01-01 00:00:00",
                "2024-01-01 12:30:00",
                "2024-01-02 00:00:00",
                "2024-02-29 23:59:59.5",
                "1999-12-31 06:00:00",
                "2024-03-10 02:30:00",
                "2024-03-10 07:15:00",
                "2024-11-03 01:30:00",
                "2024-11-03 05:30:00",
            ],
            Interval => &["00:00:00", "1 day", "01:30:00", "1 mon", "-2 days", "1 year 1 day 00:00:01"],
            Enum => &["sad", "fine", "glad", "awed"],
            Uuid => &[
                "00000000-0000-0000-0000-000000000000",
                "00000000-0000-0000-0000-000000000001",
                "7fffffff-0000-4000-8000-000000000000",
                "ffffffff-ffff-ffff-ffff-ffffffffffff",
            ],
            Range => &["empty", "[1,3)", "[2,5)", "[3,4)", "[5,)", "(,2)", "(,)"],
            Padded => &["a", "b", "ab", "abc", ""],
            Array => &["{}", "{1}", "{1,2}", "{2,1}", "{1,2,3}", "{NULL}", "{3,NULL,5}", "{0,0}"],
            Json => &[
                "{}",
                "1",
                "null",
                "\"a\"",
                "[1, 2]",
                "{\"a\": 1}",
                "{\"a\": 2, \"b\": \"ab\"}",
                "{\"a\": {\"b\": [1]}}",
                "[\"a\", {\"a\": 1}]",
            ],
        }
    }

    /// Equal values can look different, as 1.0 and 1.00 or 0 and -0 do, and a server may return either of them from a
    /// group or a sort. This gives each value one form.
    pub fn canonical(self, sql: String, variant: bool) -> String {
        match self {
            Numeric if variant => format!("({sql})::numeric(18, 2)"),
            Numeric => format!("round({sql}, 2)"),
            Float => format!("({sql} + 0::float8)"),
            Interval => format!("justify_interval({sql})"),
            _ => sql,
        }
    }
}
