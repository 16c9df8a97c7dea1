//! The plan tree, which the binder makes, the optimizer improves and the executor runs.
//!
//! There is one tree for all three. What the binder makes can already run, with sequential scans, nested loops and
//! subplans, and each pass of the optimizer keeps that true. Only the scan of a family of tables must be expanded first.
//!
//! Columns are named by [`ColumnId`]. A node's expressions may use its inputs' `output` columns; any other column is
//! the current value from an enclosing lateral join or subquery.

mod aggregate;
mod append;
pub mod clamp;
mod join;
mod modify;
mod query;
mod scan;
mod scan_key;
mod walk;

use expr::{ColumnId, Expr};
use functions::FunctionRef;
use types::SortOrder;

pub use aggregate::{
    Aggregate, AggregateCall, Frame, FrameBound, FrameExclusion, FrameOffset, FrameUnit, GroupingSets, Window,
    WindowCall,
};
pub use append::{AppendOrder, KeyTest, Pruning};
pub use join::{Join, JoinKey, JoinKind, JoinMethod};
pub use modify::{
    Action, Assignment, ConflictAction, Guard, LockRows, LockStrength, LockWait, LockedTable, MergeAction, MergeClause,
    MergeWhen, Modify, OnConflict, Target,
};
pub use query::{ColumnInfo, Query, ResultColumn, Subquery, SubqueryKind};
pub use scan::{
    Access, Attribute, Bitmap, BitmapAccess, BitmapNode, IndexAccess, IndexCondition, Nearest, Sample, SampleMethod,
    Scan,
};
pub use scan_key::{KeyShape, key_operand};

#[derive(Clone, Debug)]
pub struct Plan {
    pub node: Node,
    /// Any of [`Node::available`], in any order. Only at the root of a query or below a set operation may one repeat.
    pub output: Vec<ColumnId>,
    pub estimate: Estimate,
}

/// In PostgreSQL's units, for one run of the node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub rows: f64,
    pub width: f64,
    pub startup_cost: f64,
    pub total_cost: f64,
}

/// Names a common table expression, or a recursive one's working table, within a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CteId(pub u32);

#[derive(Clone, Debug)]
pub enum Node {
    Scan(Box<Scan>),
    /// With one row of no columns, the input of a SELECT that has no FROM. With no rows, an empty relation.
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    /// Each condition is tested only on the rows that passed those before it.
    Filter {
        input: Box<Plan>,
        conditions: Vec<Expr>,
    },
    /// Adds columns to the input's. They cannot use one another.
    Project {
        input: Box<Plan>,
        columns: Vec<(ColumnId, Expr)>,
    },
    ExpandSets(Box<ExpandSets>),
    Join(Box<Join>),
    /// Also DISTINCT, with no calls.
    Aggregate(Box<Aggregate>),
    Window(Box<Window>),
    /// With `limit`, only that many first rows will be read; NULL is no limit.
    Sort {
        input: Box<Plan>,
        keys: Vec<SortKey>,
        limit: Option<Expr>,
    },
    /// Keeps the first of each run of rows with equal keys: DISTINCT ON.
    Unique {
        input: Box<Plan>,
        keys: Vec<ColumnId>,
    },
    /// The counts are `int8`. With `ties`, rows that equal the last one in those columns come too.
    Limit {
        input: Box<Plan>,
        count: Option<Expr>,
        offset: Option<Expr>,
        ties: Vec<ColumnId>,
    },
    /// UNION ALL. Each input's `output` matches `columns` by position.
    Append {
        inputs: Vec<Plan>,
        columns: Vec<ColumnId>,
        order: AppendOrder,
        /// Leaves inputs out when the plan runs.
        pruning: Option<Box<Pruning>>,
    },
    /// INTERSECT, or EXCEPT. Each input's `output` matches `columns` by position.
    SetOp {
        left: Box<Plan>,
        right: Box<Plan>,
        except: bool,
        all: bool,
        columns: Vec<ColumnId>,
    },
    /// Runs `input`, in which (and in whose subqueries) `definition` may be read. The definition runs once and as far
    /// as it is read, or to its end if it changes a table.
    With {
        id: CteId,
        name: String,
        definition: Box<Plan>,
        input: Box<Plan>,
    },
    /// Reads a definition or a working table, whose `output` matches `columns` by position.
    CteScan {
        id: CteId,
        name: String,
        alias: String,
        columns: Vec<ColumnId>,
    },
    /// Returns `seed`, and then runs `step` on its own last rows, read as `id`, until it gives none.
    RecursiveUnion {
        id: CteId,
        seed: Box<Plan>,
        step: Box<Plan>,
        all: bool,
        columns: Vec<ColumnId>,
    },
    LockRows(Box<LockRows>),
    Modify(Box<Modify>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub column: ColumnId,
    pub order: SortOrder,
}

/// Calls set-returning functions side by side for each input row, padding the shorter results with NULLs.
#[derive(Clone, Debug)]
pub struct ExpandSets {
    pub input: Plan,
    pub calls: Vec<SetCall>,
    pub ordinality: Option<ColumnId>,
    /// For functions in FROM, whose input is [`Plan::unit`].
    pub alias: Option<String>,
}

#[derive(Clone, Debug)]
pub struct SetCall {
    pub function: FunctionRef,
    pub args: Vec<Expr>,
    /// One for each column that the function returns.
    pub columns: Vec<ColumnId>,
}

impl Plan {
    /// Only leakproof conditions pass below it. It is a limit that limits nothing.
    #[must_use]
    pub fn barrier(self) -> Self {
        Self::new(Node::Limit { input: Box::new(self), count: None, offset: None, ties: Vec::new() })
    }

    pub fn is_barrier(&self) -> bool {
        matches!(self.node, Node::Limit { count: None, offset: None, .. })
    }

    /// Puts out every available column.
    pub fn new(node: Node) -> Self {
        Self { output: node.available(), node, estimate: Estimate::default() }
    }

    pub fn append(inputs: Vec<Self>, columns: Vec<ColumnId>) -> Self {
        Self::new(Node::Append { inputs, columns, order: AppendOrder::Any, pruning: None })
    }

    /// One row of no columns.
    pub fn unit() -> Self {
        Self::new(Node::Values { columns: Vec::new(), rows: vec![Vec::new()] })
    }

    #[must_use]
    pub fn with_output(self, output: Vec<ColumnId>) -> Self {
        Self { output, ..self }
    }

    #[must_use]
    pub fn filter(self, conditions: Vec<Expr>) -> Self {
        if conditions.is_empty() { self } else { Self::new(Node::Filter { input: Box::new(self), conditions }) }
    }

    #[must_use]
    pub fn project(self, columns: Vec<(ColumnId, Expr)>) -> Self {
        if columns.is_empty() { self } else { Self::new(Node::Project { input: Box::new(self), columns }) }
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self::unit()
    }
}
