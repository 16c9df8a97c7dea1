//! What each piece of a view's text was bound to, kept so that the view can be printed with its meaning spelled out.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use std::sync::Arc;

use catalog::View;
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
    pub sources: HashMap<usize, Source>,
    /// The columns that a natural join merges, by the place of its right side.
    pub merged: HashMap<usize, Vec<String>>,
}

pub enum Form {
    Column(ColumnName),
    /// All of a range's columns, as one value.
    WholeRow(String),
    Written(ast::Expr),
}

pub struct ColumnName {
    /// As the text names it. `None` for a column that only a join has.
    pub range: Option<String>,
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
    /// The positions in the relation of those columns.
    pub positions: Vec<Option<usize>>,
}

impl Trace {
    pub fn of(host: &dyn Host, view: &Arc<View>) -> Result<(Self, ast::Query)> {
        let mut binder = Binder::new(host, Parameters::NONE);
        binder.trace = Some(Box::default());
        let query = binder.in_view(view, |this, query| this.query(query, Default::default()).map(|_| query.clone()))?;
        Ok((*binder.trace.unwrap_or_default(), query))
    }

    pub fn value(&self, written: &ast::Expr) -> Option<&(Expr, Range<usize>)> {
        self.values.get(&(written.at, discriminant(&written.kind)))
    }
}

/// The place of an item's first name or keyword.
pub fn place_of(item: &FromItem) -> Option<usize> {
    match item {
        FromItem::Table { table, .. } => Some(table.name.at),
        FromItem::Subquery { query, .. } => Some(query.at),
        FromItem::Functions(item) => Some(item.functions[0].call.at),
        FromItem::Join(join) => place_of(&join.left),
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

    #[cold]
    pub fn trace_column(&mut self, (level, range): RangeAddress, position: usize) {
        let ranges = &self.levels[level].ranges;
        let column = &ranges[range].columns[position];
        let is_anonymous_join = |range: &super::range::Range| range.kind == RangeKind::Join && range.name.is_none();
        let beneath = ranges[..range].iter().rev().filter(|each| !is_anonymous_join(each)).find_map(|each| {
            Some((each, each.columns.iter().position(|other| other.value == *column.value.without_relabel())?))
        });
        let owner = if is_anonymous_join(&ranges[range]) { beneath } else { Some((&ranges[range], position)) };
        let name = match owner {
            Some((range, position)) => ColumnName {
                range: Some(range.label().into()),
                position,
                name: range.columns[position].name.to_string(),
            },
            None => ColumnName { range: None, position, name: column.name.to_string() },
        };
        let form = (column.value.clone(), Form::Column(name));
        if let Some(trace) = self.tracing() {
            trace.forms.push(form);
        }
    }

    pub fn trace_whole_row(&mut self, address: RangeAddress, row: &Expr) {
        let name = self.range(address).label().to_owned();
        if let Some(trace) = self.tracing() {
            trace.forms.push((row.clone(), Form::WholeRow(name)));
        }
    }

    #[cold]
    pub fn trace_list(&mut self, at: usize, list: &super::select::SelectList) {
        let Some(trace) = self.tracing() else { return };
        let results = list.entries[..list.results]
            .iter()
            .map(|entry| (entry.name.clone(), entry.value.expr.clone(), entry.value.at));
        trace.lists.insert(at, List { results: results.collect(), end: trace.forms.len() });
    }

    #[cold]
    pub fn trace_source(&mut self, item: &FromItem, range: usize) {
        let range = &self.level().ranges[range];
        let position = |value: &Expr| Some(self.facts(value.as_column()?).origin?.1 as usize - 1);
        let source = Source {
            relation: range.relation.map(|relation| relation.oid),
            columns: range.shown().iter().map(|column| column.name.to_string()).collect(),
            positions: range
                .shown()
                .iter()
                .map(|column| range.relation.and_then(|_| position(&column.value)))
                .collect(),
        };
        if let (Some(trace), Some(at)) = (self.tracing(), place_of(item)) {
            trace.sources.insert(at, source);
        }
    }
}
