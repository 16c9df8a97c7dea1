//! The FROM clause.

mod function;
mod join;
mod relation;

use expr::Expr;
use parser::ast::{self, FromItem};
use types::{Result, bail};

use super::binder::Binder;
use super::range::{Range, RangeKind};
use super::scope::{Reach, Visible};
use super::select::{Rows, Wants};
use crate::plan::{Access, Join, JoinKind, JoinMethod, Node, Plan, Scan};

pub use relation::{cannot_open_index, named_relation, range_name};

/// Each item makes the plan one node deeper.
const MAX_FROM_ITEMS: usize = 1000;

/// A FROM clause. It becomes a plan only when the rest of the query has said which columns it uses.
pub struct Source {
    kind: SourceKind,
    range: Option<usize>,
}

enum SourceKind {
    Table(Access),
    Plan(Plan),
    Join(Box<JoinSource>),
}

pub struct JoinSource {
    pub kind: JoinKind,
    pub lateral: bool,
    pub left: Source,
    pub right: Source,
    pub conditions: Vec<Expr>,
}

/// An item, and the names that it brings.
pub type Item = (Source, Vec<Visible>);

impl Source {
    pub fn plan(plan: Plan, range: usize) -> Self {
        Self { kind: SourceKind::Plan(plan), range: Some(range) }
    }

    /// A scan of a range that has a stored row.
    pub fn table(range: usize) -> Self {
        Self { kind: SourceKind::Table(Access::Sequential), range: Some(range) }
    }

    fn join(join: JoinSource) -> Self {
        Self { kind: SourceKind::Join(Box::new(join)), range: None }
    }

    /// Every pair of the two's rows.
    pub fn with(self, right: Self) -> Self {
        Self::join(JoinSource { kind: JoinKind::Inner, lateral: false, left: self, right, conditions: Vec::new() })
    }

    /// `conditions`, and those of the joins that every row has passed.
    pub fn recheck(&self, conditions: &[Expr]) -> Vec<Expr> {
        let mut all = conditions.to_vec();
        let mut pending = vec![self];
        while let Some(source) = pending.pop() {
            let SourceKind::Join(join) = &source.kind else { continue };
            match join.kind {
                JoinKind::Inner => {
                    all.extend_from_slice(&join.conditions);
                    pending.extend([&join.left, &join.right]);
                }
                JoinKind::Left => pending.push(&join.left),
                JoinKind::Right => pending.push(&join.right),
                _ => {}
            }
        }
        all
    }
}

pub fn join_plans(kind: JoinKind, lateral: bool, left: Plan, right: Plan, conditions: Vec<Expr>) -> Plan {
    let method = if lateral { JoinMethod::Lateral } else { JoinMethod::NestedLoop };
    Plan::new(Node::Join(Box::new(Join { kind, method, left, right, keys: Vec::new(), conditions })))
}

impl Binder<'_> {
    /// Joins the items to one another and to `first`, and brings their names into scope.
    pub fn sources(&mut self, items: &[FromItem], mut first: Option<Source>) -> Result<Source> {
        if items.len() > MAX_FROM_ITEMS {
            bail!(STATEMENT_TOO_COMPLEX, "a FROM clause can have at most {MAX_FROM_ITEMS} items");
        }
        for item in items {
            let earlier = 0..self.level().ranges.len();
            let uses = self.level().lateral_uses.len();
            let (right, names) = self.source(item)?;
            let level = self.level_mut();
            level.check_distinct_names(&level.scope, &names)?;
            level.scope.extend(names.into_iter().map(|name| Visible { reach: Reach::Lateral, ..name }));
            let lateral = level.lateral_uses[uses..].iter().any(|range| earlier.contains(range));
            first = Some(match first {
                None => right,
                Some(left) => {
                    Source::join(JoinSource { kind: JoinKind::Inner, lateral, left, right, conditions: Vec::new() })
                }
            });
        }
        self.level_mut().scope.iter_mut().for_each(|name| name.reach = Reach::Anywhere);
        Ok(first.unwrap_or_else(|| Source { kind: SourceKind::Plan(Plan::unit()), range: None }))
    }

    pub fn source(&mut self, item: &FromItem) -> Result<Item> {
        runtime::check_stack()?;
        let source = match item {
            FromItem::Join(join) => return self.join(join),
            FromItem::Table { table, sample } => self.named_source(table, sample.as_deref())?,
            FromItem::Subquery { query, lateral, alias } => self.subquery_source(query, *lateral, alias.as_ref())?,
            FromItem::Functions(functions) => self.laterally(true, |this| this.function_source(functions))?,
        };
        if let Some(range) = source.range.filter(|_| self.trace.is_some()) {
            self.trace_source(item, range);
        }
        let names = source.range.map(Visible::whole).into_iter().collect();
        Ok((source, names))
    }

    fn laterally<T>(&mut self, lateral: bool, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.level_mut().in_lateral = lateral;
        let result = bind(self);
        self.level_mut().in_lateral = false;
        result
    }

    fn subquery_source(&mut self, query: &ast::Query, lateral: bool, alias: Option<&ast::Alias>) -> Result<Source> {
        let name = alias.map(|alias| alias.name.as_str());
        let wants = Wants { lock: self.level().locks.of(name), ..Wants::default() };
        let rows = self.laterally(lateral, |this| this.query(query, wants))?;
        self.rows_source(rows, name, RangeKind::Rows, alias)
    }

    pub fn rows_source(
        &mut self,
        rows: Rows,
        name: Option<&str>,
        kind: RangeKind,
        alias: Option<&ast::Alias>,
    ) -> Result<Source> {
        let mut range = Range::new(name, kind, self.adopt(rows.columns));
        range.rename(alias.map_or(&[], |alias| &alias.columns))?;
        let range = self.add_range(range);
        if !rows.locks.is_empty() {
            self.level_mut().locks.subqueries.push((range, rows.locks));
        }
        Ok(Source::plan(rows.plan, range))
    }

    pub fn lower(&mut self, source: Source) -> Result<Plan> {
        runtime::check_stack()?;
        let range = source.range.map(|range| &self.level().ranges[range]);
        let marker = range.and_then(|range| range.marker);
        let plan = match (source.kind, range) {
            (SourceKind::Plan(plan), _) => plan,
            (SourceKind::Join(join), _) => {
                let JoinSource { kind, lateral, left, right, conditions } = *join;
                join_plans(kind, lateral, self.lower(left)?, self.lower(right)?, conditions)
            }
            (SourceKind::Table(access), Some(range @ Range { stored: Some(row), .. })) => {
                let (row, alias, guards) = (row.clone(), range.label().to_owned(), range.guards.clone());
                let columns = self.used_attributes(&row, &alias);
                let scan = Scan {
                    table: row.table,
                    family: row.family,
                    alias,
                    columns,
                    access,
                    pushed: Vec::new(),
                    filter: Vec::new(),
                };
                let guards = guards.into_iter().filter(|conditions| !conditions.is_empty());
                guards.fold(Plan::new(Node::Scan(Box::new(scan))), |plan, conditions| plan.filter(conditions).barrier())
            }
            (SourceKind::Table(_), _) => return Err(types::Error::internal("a scan has no table")),
        };
        Ok(plan.project(marker.map(|marker| (marker, Expr::boolean(true))).into_iter().collect()))
    }
}
