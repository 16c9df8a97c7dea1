//! Joins.

use expr::{ColumnId, Expr};

use super::Plan;

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub method: JoinMethod,
    pub left: Plan,
    pub right: Plan,
    /// For hash and merge joins only.
    pub keys: Vec<JoinKey>,
    /// What else a pair of rows must pass to match, in order.
    pub conditions: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
    RightSemi,
    RightAnti,
    /// Like `Left`, but a second match is an error: a scalar subquery.
    Single,
    /// Each left row once, with this column saying whether it has a match: EXISTS as a value.
    Mark(ColumnId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinMethod {
    /// Holds the right side's rows, and pairs each left row with them all.
    NestedLoop,
    /// Runs the right side, which uses the left's columns, for each left row. It keeps the left's order. Not for kinds
    /// that track the right side's rows.
    Lateral,
    /// Like `Lateral` for a whole batch of left rows at once. The right side is an index scan, which uses the left's
    /// columns in its index conditions alone.
    IndexLookup,
    /// Builds a table of the right side, and probes it with the left. An integer key also filters the left side's scan.
    Hash,
    /// Both sides come sorted by the keys, ascending with NULLs last.
    Merge,
}

/// Two expressions of one type, which must be equal.
#[derive(Clone, Debug)]
pub struct JoinKey {
    pub left: Expr,
    pub right: Expr,
    /// IS NOT DISTINCT FROM.
    pub nulls_match: bool,
}

impl JoinKind {
    pub fn returns_left(self) -> bool {
        !matches!(self, Self::RightSemi | Self::RightAnti)
    }

    pub fn returns_right(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti | Self::Mark(_))
    }

    /// Whether a left row with no match is returned.
    pub fn keeps_unmatched_left(self) -> bool {
        matches!(self, Self::Left | Self::Full | Self::Anti | Self::Single | Self::Mark(_))
    }

    /// Whether the result depends on which right rows found a match.
    pub fn tracks_right(self) -> bool {
        matches!(self, Self::Right | Self::Full | Self::RightSemi | Self::RightAnti)
    }
}
