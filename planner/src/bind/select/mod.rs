//! Queries.

mod grouping;
mod grouping_sets;
mod list;
mod locking;
mod ordering;
mod set_calls;
mod set_operation;
mod values;
mod window;
mod window_plan;

use expr::{ColumnId, Expr};
use functions::Volatility;
use parser::ast;
use types::{Oid, Result, Type};

use super::binder::{Binder, Operand, Role, reject};
use super::clause::Clause;
use super::from::Source;
use super::range::{Range, RangeKind};
use super::scope::Visible;
use crate::plan::{CteId, LockedTable, Node, Plan, ResultColumn};

pub use list::SelectList;
pub use locking::{RowLock, RowLocks};
pub use window::Windows;

pub const MAX_RESULT_COLUMNS: usize = 1664;

/// A bound query. Its plan puts out its columns in order, each under an id of its own.
#[derive(Default)]
pub struct Rows {
    pub plan: Plan,
    pub columns: Vec<Output>,
    /// The locks that it leaves to the enclosing query. If there are any, the plan puts out their columns too.
    pub locks: Vec<LockedTable>,
    /// For a cursor: tables, and the further columns of the plan's top node that hold their `ctid`s.
    pub positions: Vec<(Oid, ColumnId)>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub id: ColumnId,
    pub ty: Type,
    pub origin: Option<(Oid, i16)>,
    pub at: usize,
    /// A literal or a parameter that awaits its type. The column itself then holds nothing.
    pub untyped: Option<Expr>,
    /// Its collation comes from a `COLLATE` clause.
    pub is_collated: bool,
}

/// What a query's surroundings ask of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wants {
    /// To leave literals in the select list without a type.
    pub untyped: bool,
    pub lock: Option<RowLock>,
    /// It is the definition of this CTE, in `WITH RECURSIVE`.
    pub defines: Option<CteId>,
    /// To put out this working table's hidden columns after its own.
    pub carry: Option<CteId>,
    pub positions: bool,
    /// If it is a rule's action or gives that its rows, to join OLD and NEW to its FROM clause.
    pub fed: bool,
}

impl Output {
    pub fn new(name: impl Into<String>, id: ColumnId, ty: Type, at: usize) -> Self {
        Self { name: name.into(), id, ty, origin: None, at, untyped: None, is_collated: false }
    }

    pub fn value(&self) -> Expr {
        self.untyped.clone().unwrap_or_else(|| Expr::column(self.id, self.ty))
    }

    pub fn operand(&self) -> Operand {
        Operand { expr: self.value(), at: self.at }
    }
}

impl From<Output> for ResultColumn {
    fn from(output: Output) -> Self {
        Self { name: output.name, ty: output.ty, origin: output.origin }
    }
}

impl Rows {
    pub fn new(plan: Plan, columns: Vec<Output>) -> Self {
        let plan = plan.with_output(columns.iter().map(|column| column.id).collect());
        Self { plan, columns, locks: Vec::new(), positions: Vec::new() }
    }
}

impl Binder<'_> {
    pub fn query(&mut self, query: &ast::Query, wants: Wants) -> Result<Rows> {
        self.with(&query.with, |this| {
            this.level_mut().locks = RowLocks::new(&query.locking, wants.lock);
            match &query.body {
                ast::QueryBody::Select(select) => this.select(select, query, wants),
                ast::QueryBody::Values(rows) => {
                    let rows = this.values(rows)?;
                    this.order_rows(rows, Some("*VALUES*"), query)
                }
                ast::QueryBody::SetOperation { operator, all, operands } => {
                    let rows = this.set_operation(*operator, *all, operands, query, wants)?;
                    this.order_rows(rows, None, query)
                }
            }
        })
    }

    /// Applies ORDER BY and LIMIT to VALUES or, without a name, to a set operation.
    fn order_rows(&mut self, rows: Rows, name: Option<&str>, query: &ast::Query) -> Result<Rows> {
        if query.order_by.is_empty() && query.limit.is_none() && query.offset.is_none() {
            return Ok(rows);
        }
        let columns = self.adopt(rows.columns);
        let range = self.add_range(Range::new(name, RangeKind::Rows, columns));
        self.level_mut().scope.push(Visible::whole(range));
        let list = match self.range((self.depth(), range)).width() {
            0 => SelectList::default(),
            _ => SelectList::of(self.expand_star(&[], query.at)?),
        };
        let list = SelectList { closed: name.is_none(), ..list };
        self.select_from(Source::plan(rows.plan, range), list, &ast::Select::default(), query, Wants::default())
    }

    fn select(&mut self, select: &ast::Select, query: &ast::Query, wants: Wants) -> Result<Rows> {
        let first = if wants.fed { self.fed_source()? } else { None };
        let source = self.sources(&select.from, first)?;
        self.level_mut().aggregates.compares_results = !select.group_by.is_empty() || select.distinct.is_some();
        self.named_windows(&select.windows)?;
        let mut list = self.in_clause(Clause::SelectList, |this| this.select_list(&select.items))?;
        if let Some(working_table) = wants.carry {
            self.carry_hidden_columns(working_table, &mut list)?;
        }
        self.select_from(source, list, select, query, wants)
    }

    // Kept apart so that its large frame is not on the stack while subqueries in FROM are bound.
    #[inline(never)]
    fn select_from(
        &mut self,
        source: Source,
        mut list: SelectList,
        select: &ast::Select,
        query: &ast::Query,
        wants: Wants,
    ) -> Result<Rows> {
        let references = self.references.len();
        let conditions = self.conditions(Clause::Where, "WHERE", select.filter.as_ref())?;
        self.references.truncate(references);
        let mut having = self.conditions(Clause::Having, "HAVING", select.having.as_ref())?;
        let order = self.order_by(&query.order_by, &mut list)?;
        let groups = self.group_by(select, &mut list)?;
        let ordering = self.distinct(select.distinct.as_ref(), order, &mut list)?;
        let count = self.row_count(Clause::Limit, query.limit.as_ref(), query.with_ties)?;
        let offset = self.row_count(Clause::Offset, query.offset.as_ref(), false)?;
        if !wants.untyped {
            self.resolve_unknowns(&mut list)?;
        }
        if self.trace.is_some() && matches!(query.body, ast::QueryBody::Select(_)) {
            self.trace_list(query.at, &list);
        }
        let origins = self.origins(&list);

        let first_aggregate = self.level().aggregates.first_at;
        let grouped = first_aggregate.is_some() || !select.group_by.is_empty() || select.having.is_some();
        let limited = count.is_some() || offset.is_some();
        if let Some(at) = first_aggregate
            && self.level().ranges.iter().any(|range| matches!(range.kind, RangeKind::WorkingTable(_)))
        {
            reject!(at, INVALID_RECURSION, "aggregate functions are not allowed in a recursive query's recursive term");
        }
        let merges_rows = self.merging_clause(select);
        let mut locks = self.locked_tables(&source, &conditions, merges_rows)?;
        let positions =
            if wants.positions && merges_rows.is_none() { self.cursor_positions(&locks) } else { Vec::new() };

        let mut plan = self.lower(source)?.filter(conditions);
        if grouped {
            plan = self.aggregate(plan, groups, &mut list, &mut having)?.filter(having);
        }
        plan = self.compute_windows(plan)?;
        // All calls run in step, so if the sort needs one, they all come before it.
        if ordering.used_entries().any(|entry| self.has_role(Role::SetCall, &list.entries[entry].value.expr)) {
            plan = self.expand_sets(plan);
        }

        // What is left until after the sort and the locks is computed only for the rows that are returned, in their
        // order and from their newest versions.
        let early = |this: &Self, expr: &Expr| {
            let costly = limited && expr.has_subquery();
            locks.is_empty()
                && !costly
                && expr.volatility() != Volatility::Volatile
                && !this.has_role(Role::SetCall, expr)
        };
        let (mut plan, sort_keys) = self.sort_and_distinct(plan, &ordering, &mut list, early, !locks.is_empty());
        let passes_rows_through = !limited && query.locking.is_empty() && list.is_plain();
        if !locks.is_empty() && !passes_rows_through {
            plan = locking::lock_rows(plan, std::mem::take(&mut locks));
        }
        plan = self.expand_sets(plan);
        let (mut plan, columns) = self.put_out(plan, list, origins);
        if limited {
            let ties = if query.with_ties { sort_keys.iter().map(|key| key.column).collect() } else { Vec::new() };
            plan = Plan::new(Node::Limit { input: Box::new(plan), count, offset, ties });
        }
        let rows = if locks.is_empty() {
            Rows::new(plan, columns)
        } else {
            Rows { plan, columns, locks, positions: Vec::new() }
        };
        Ok(Rows { positions, ..rows })
    }

    /// What keeps a result row from being one row of each table, as errors name it.
    fn merging_clause(&self, select: &ast::Select) -> Option<&'static str> {
        let level = self.level();
        let clauses = [
            (select.distinct.is_some(), "DISTINCT clause"),
            (!select.group_by.is_empty(), "GROUP BY clause"),
            (select.having.is_some(), "HAVING clause"),
            (level.aggregates.first_at.is_some(), "aggregate functions"),
            (!level.windows.is_empty(), "window functions"),
            (!level.set_calls.is_empty(), "set-returning functions in the target list"),
        ];
        clauses.into_iter().find_map(|(present, name)| present.then_some(name))
    }
}
