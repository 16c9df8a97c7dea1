//! What each piece of a view's text was bound to, kept so that the view can be printed with its meaning spelled out.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use std::sync::Arc;

use catalog::{Routine, View, ViewQuery};
use expr::Expr;
use functions::FunctionRef;
use hashbrown::HashMap;
use parser::ast::{self, ExprKind, FromItem};
use types::{Oid, Result};

use super::binder::Binder;
use super::range::RangeKind;
use super::scope::RangeAddress;
use super::{Host, Parameters};

/// Pieces are known by their places in the text, because the binder may work on copies of them.
#[derive(Default)]
pub struct Trace {
    /// Each expression's value before any cast that its use adds, and the part of `forms` that binding it made.
    values: HashMap<(usize, Discriminant<ExprKind>), (Expr, Range<usize>)>,
    /// The values that do not show how they were written.
    pub forms: Vec<(Expr, Form)>,
    /// A call's function, and its arguments as it takes them.
    pub calls: HashMap<usize, (FunctionRef, Vec<Expr>)>,
    pub lists: HashMap<usize, List>,
    /// What an item of ORDER BY, GROUP BY or DISTINCT ON means: its place in the select list, and its value.
    pub keys: HashMap<usize, (usize, Expr)>,
    /// The literals that got their types from a set operation or from the other rows of VALUES.
    pub literals: HashMap<usize, Expr>,
    pub sources: HashMap<RangeId, Source>,
    /// The columns that each join merges.
    pub merged: HashMap<RangeId, Vec<String>>,
    /// Of the ranges of the queries that are being bound.
    ids: HashMap<RangeAddress, RangeId>,
}

pub enum Form {
    Column(ColumnName),
    /// All of a range's columns, as one value.
    WholeRow(RangeId),
    Written(ast::Expr),
}

pub struct ColumnName {
    pub range: RangeId,
    pub position: usize,
    pub name: String,
}

pub struct List {
    /// Each result's name, value and place.
    pub results: Vec<(String, Expr, usize)>,
    /// How many forms there were after it was bound.
    pub end: usize,
}

pub struct Source {
    pub relation: Option<Oid>,
    pub columns: Vec<String>,
}

impl Trace {
    pub fn of(host: &dyn Host, view: &Arc<View>) -> Result<(Self, ast::Query)> {
        let mut binder = Binder::new(host, Parameters::NONE);
        binder.trace = Some(Box::default());
        let query = binder.in_view(view, |this, query| this.query(query, Default::default()).map(|_| query.clone()))?;
        Ok((*binder.trace.unwrap_or_default(), query))
    }

    /// Of a statement of a routine's standard body. Without `frozen`, it also gives what the statement's names mean now.
    pub fn of_body(
        host: &dyn Host,
        routine: &Routine,
        sql: &str,
        frozen: Option<&ViewQuery>,
    ) -> Result<(Self, ast::Statement, ViewQuery)> {
        let statement =
            parser::parse(sql)?.pop().ok_or_else(|| types::Error::internal("a statement is empty"))?.statement;
        let types: Vec<_> = routine.input_types().into_iter().map(Some).collect();
        let mut binder = Binder::new(host, Parameters { types: &types, open: false });
        (binder.trace, binder.variables) = (Some(Box::default()), Some(super::routine_variables(routine)));
        binder.definition = frozen.is_none().then(|| ViewQuery { sql: sql.into(), ..ViewQuery::default() });
        binder.freeze(frozen);
        binder.rewriting.top += 1;
        binder.nested_in(None, None, |this| this.statement(&statement))?;
        Ok((*binder.trace.unwrap_or_default(), statement, binder.definition.unwrap_or_default()))
    }

    pub fn value(&self, written: &ast::Expr) -> Option<&(Expr, Range<usize>)> {
        self.values.get(&(written.at, discriminant(&written.kind)))
    }
}

/// An item of a FROM clause, by its place in the text. A join has that of its right side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RangeId {
    Named(usize),
    Subquery(usize),
    Join(usize),
}

impl RangeId {
    pub fn of(item: &FromItem) -> Option<Self> {
        match item {
            FromItem::Table { table, .. } => Some(Self::Named(table.name.at)),
            FromItem::Subquery { query, .. } => Some(Self::Subquery(query.at)),
            FromItem::Functions(item) => Some(Self::Named(item.functions.first()?.call.at)),
            FromItem::Join(join) => Self::of_join(join),
        }
    }

    fn of_join(join: &ast::Join) -> Option<Self> {
        let mut first = &join.right;
        while let FromItem::Join(inner) = first {
            first = &inner.left;
        }
        let (Self::Named(at) | Self::Subquery(at) | Self::Join(at)) = Self::of(first)?;
        Some(Self::Join(at))
    }
}

impl Binder<'_> {
    /// The trace, if it is the traced view's own text that is being bound.
    #[inline]
    pub fn tracing(&mut self) -> Option<&mut Trace> {
        self.trace.as_deref_mut().filter(|_| self.views.len() == 1)
    }

    /// Whether expressions should keep the form that PostgreSQL prints, though another would run faster.
    pub fn keeps_form(&self) -> bool {
        use super::clause::Clause::{Check, Default, Generated, IndexKey, IndexPredicate};
        self.trace.is_some() || matches!(self.level().clause, Check | Default | Generated | IndexKey | IndexPredicate)
    }

    #[cold]
    pub fn traced_expression(&mut self, written: &ast::Expr) -> Result<Expr> {
        let start = self.tracing().map_or(0, |trace| trace.forms.len());
        let value = self.unplaced(written)?;
        let Some(trace) = self.tracing() else { return Ok(value) };
        let hides_form = match &written.kind {
            ExprKind::Case { operand, .. } => operand.is_some(),
            ExprKind::Function(_) => trace.calls.contains_key(&written.at),
            ExprKind::Indirection { path, .. } => path.iter().all(|step| matches!(step, ast::Indirection::Field(_))),
            ExprKind::Json(json) => matches!(**json, ast::JsonExpr::Construct { .. }),
            ExprKind::Exists(_)
            | ExprKind::Subquery(_)
            | ExprKind::ArraySubquery(_)
            | ExprKind::QuantifiedSubquery { .. }
            | ExprKind::Grouping(_) => true,
            _ => false,
        };
        if hides_form {
            trace.forms.push((value.clone(), Form::Written(written.clone())));
        }
        trace.values.insert((written.at, discriminant(&written.kind)), (value.clone(), start..trace.forms.len()));
        Ok(value)
    }

    /// A join without an alias is not named: its column is that of a side, unless it is merged from both.
    #[cold]
    pub fn trace_column(&mut self, (level, range): RangeAddress, position: usize) {
        let Some(trace) = self.trace.as_deref_mut().filter(|_| self.views.len() == 1) else { return };
        let ranges = &self.levels[level].ranges;
        let column = &ranges[range].columns[position];
        let place_in = |index: usize| {
            let found = ranges[index].columns.iter().position(|other| other.value == *column.value.without_relabel());
            let position = if index == range { position } else { found? };
            Some(ColumnName {
                range: *trace.ids.get(&(level, index))?,
                position,
                name: ranges[index].columns[position].name.to_string(),
            })
        };
        let named =
            (0..=range).rev().filter(|&index| ranges[index].kind != RangeKind::Join || ranges[index].name.is_some());
        if let Some(name) =
            named.chain([range, range + 1].into_iter().filter(|&index| index < ranges.len())).find_map(place_in)
        {
            trace.forms.push((column.value.clone(), Form::Column(name)));
        }
    }

    pub fn trace_whole_row(&mut self, address: RangeAddress, row: &Expr) {
        if let Some(trace) = self.tracing() {
            trace.forms.extend(trace.ids.get(&address).map(|id| (row.clone(), Form::WholeRow(*id))));
        }
    }

    /// `range` is the join's own. The one before it may be that of the alias after `USING`, which has no id.
    #[cold]
    pub fn trace_join(&mut self, join: &ast::Join, range: usize, merged: &[String]) {
        let level = self.depth();
        let (Some(trace), Some(id)) = (self.tracing(), RangeId::of_join(join)) else { return };
        if matches!(join.condition, ast::JoinCondition::Using { alias: Some(_), .. }) {
            trace.ids.remove(&(level, range - 1));
        }
        trace.ids.insert((level, range), id);
        trace.merged.insert(id, merged.to_vec());
    }

    #[cold]
    pub fn trace_list(&mut self, at: usize, list: &super::select::SelectList) {
        let Some(trace) = self.tracing() else { return };
        let results = list.entries[..list.results - list.carried]
            .iter()
            .map(|entry| (entry.name.clone(), entry.value.expr.clone(), entry.value.at));
        trace.lists.insert(at, List { results: results.collect(), end: trace.forms.len() });
    }

    /// For a table that is named outside any FROM clause.
    pub fn trace_table(&mut self, table: &ast::TableRef, range: usize) {
        if self.trace.is_some() {
            self.trace_source(&FromItem::Table { table: table.clone(), sample: None }, range);
        }
    }

    #[cold]
    pub fn trace_source(&mut self, item: &FromItem, range: usize) {
        let (address, range) = ((self.depth(), range), &self.level().ranges[range]);
        let source = Source {
            relation: range.relation.map(|relation| relation.oid),
            columns: range.shown().iter().map(|column| column.name.to_string()).collect(),
        };
        if let (Some(trace), Some(id)) = (self.tracing(), RangeId::of(item)) {
            trace.ids.insert(address, id);
            trace.sources.insert(id, source);
        }
    }
}
