//! Grouping and window functions.

use expr::{ColumnId, Expr};
use functions::FunctionRef;
use types::SortOrder;

use super::{Plan, SortKey};

/// Hashes its input, and returns groups in no order. With no keys and no sets it returns one row, even for no input.
#[derive(Clone, Debug)]
pub struct Aggregate {
    pub input: Plan,
    pub keys: Vec<(ColumnId, Expr)>,
    pub sets: Option<GroupingSets>,
    pub calls: Vec<AggregateCall>,
}

#[derive(Clone, Debug)]
pub struct GroupingSets {
    /// Each lists positions in `keys`. The other keys are NULL in its rows.
    pub sets: Vec<Vec<usize>>,
    /// An `int4` column with the position of the row's set, from which GROUPING() is computed.
    pub number: ColumnId,
}

#[derive(Clone, Debug)]
pub struct AggregateCall {
    pub column: ColumnId,
    pub function: FunctionRef,
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// Also WITHIN GROUP, whose expressions are the last of `args` too.
    pub order: Vec<(Expr, SortOrder)>,
    pub filter: Option<Expr>,
}

/// Adds columns to an input that comes sorted by `partition`, in any directions, and then by `order`.
#[derive(Clone, Debug)]
pub struct Window {
    pub input: Plan,
    pub partition: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
}

/// A window function, or an aggregate over a frame.
#[derive(Clone, Debug)]
pub struct WindowCall {
    pub column: ColumnId,
    pub function: FunctionRef,
    pub args: Vec<Expr>,
    pub filter: Option<Expr>,
    pub frame: Frame,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: FrameExclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    /// The partition's first row as a start, and its last as an end.
    Unbounded,
    CurrentRow,
    Preceding(FrameOffset),
    Following(FrameOffset),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FrameOffset {
    /// It uses no input column. For ROWS and GROUPS it is `int8`.
    pub distance: Expr,
    /// For RANGE: each row's order key, and that key moved by the distance toward this bound, cast to one type.
    pub range: Option<(Expr, Expr)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameExclusion {
    None,
    CurrentRow,
    Group,
    Ties,
}
