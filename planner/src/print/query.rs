//! A view's query as SQL, laid out as PostgreSQL lays it out.
//!
//! The clauses come from the syntax tree, and the expressions from what they were bound to.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use catalog::{Database, View};
use expr::Expr;
use parser::ast::{self, ExprKind, GroupItem, QueryBody, SetOperator, SortDirection};
use parser::quote_identifier;
use types::{Error, Result, Type};

use super::layout::{Indentation, LINE_BREAK, STEP, finish};
use super::names::Names;
use crate::bind::trace::{Form, Trace};
use crate::bind::{self, Host};

pub(super) struct QueryPrinter<'a> {
    pub host: &'a dyn Host,
    pub database: Arc<Database>,
    pub trace: &'a Trace,
    pub pretty: bool,
    /// Lists break their lines past this column.
    pub width: usize,
    pub indentation: Indentation,
    /// Of the queries that are being printed, outermost first.
    pub names: RefCell<Vec<Names>>,
    /// The forms that the expression which is being printed made.
    pub near: Cell<(usize, usize)>,
    /// The one whose body this is.
    pub routine: Option<&'a catalog::Routine>,
}

/// What a query's results are called.
#[derive(Clone, Copy)]
pub(super) struct Results<'a> {
    /// In place of the query's own.
    pub names: &'a [String],
    /// Whether anything can refer to them.
    pub visible: bool,
}

/// A view's definition, as `pg_get_viewdef` gives it.
pub fn view_definition(host: &dyn Host, view: &Arc<View>, pretty: bool, width: usize) -> Result<String> {
    match analysed(host, view, pretty, width) {
        Ok(sql) => Ok(sql + ";"),
        // The few constructs that have no analysed form here come out as they were written.
        Err(_) => runtime::check_interrupt().map(|()| bind::view_sql(&host.database(), host.search_path(), view)),
    }
}

/// A policy's condition is kept as the WHERE clause of a query on its table.
pub fn policy_condition(host: &dyn Host, stored: &catalog::ViewQuery, pretty: bool) -> Result<String> {
    let sql = view_definition(host, &Arc::new(View { query: stored.clone(), ..View::default() }), pretty, 0)?;
    let condition =
        sql.split_once("\n  WHERE ").or(sql.split_once(" WHERE ")).map_or(&*sql, |(_, condition)| condition);
    // A subquery was indented as a part of that clause.
    Ok(condition.trim_end_matches(';').replace("\n        ", "\n"))
}

fn analysed(host: &dyn Host, view: &Arc<View>, pretty: bool, width: usize) -> Result<String> {
    let (trace, query) = Trace::of(host, view)?;
    let printer = QueryPrinter::new(host, &trace, pretty, width);
    let names: Vec<_> = view.columns.iter().map(|column| column.name.clone()).collect();
    let sql = finish(&printer.query(&query, Results { names: &names, visible: true })?);
    // A dump depends on this text, so it must prove to use the same columns and give the same types.
    let (again, results) = bind::define_view(host, &sql)?;
    let has_same_types = results.iter().map(|result| result.ty).eq(view.columns.iter().map(|column| column.ty));
    let is_system_view = view.oid < types::Oid::FIRST_USER;
    if is_system_view || (has_same_types && uses(&again) == uses(&view.query)) { Ok(sql) } else { Err(unprintable()) }
}

/// The relations that a text names, each with the columns that it uses.
pub(super) fn uses(query: &catalog::ViewQuery) -> Vec<(types::Oid, Vec<usize>)> {
    let mut uses: Vec<_> = query.relations.iter().map(|relation| (relation.oid, relation.used.clone())).collect();
    uses.sort_unstable();
    uses
}

pub(super) fn unprintable() -> Error {
    Error::unsupported("printing this query in analysed form")
}

pub(super) fn name_list(names: &[String]) -> String {
    names.iter().map(|name| quote_identifier(name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn joined<T>(items: impl IntoIterator<Item = T>, print: impl FnMut(T) -> Result<String>) -> Result<String> {
    Ok(items.into_iter().map(print).collect::<Result<Vec<_>>>()?.join(", "))
}

fn has_own_clauses(query: &ast::Query) -> bool {
    let is_limited = query.limit.is_some() || query.offset.is_some();
    query.with.is_some() || !query.order_by.is_empty() || !query.locking.is_empty() || is_limited
}

impl<'a> QueryPrinter<'a> {
    pub fn new(host: &'a dyn Host, trace: &'a Trace, pretty: bool, width: usize) -> Self {
        let (indentation, names, near) = Default::default();
        Self { host, database: host.database(), trace, pretty, width, indentation, names, near, routine: None }
    }

    pub fn add_sources(&self, sql: &mut String, keyword: &str, items: &[ast::FromItem]) -> Result<()> {
        for (place, item) in items.iter().enumerate() {
            if place == 0 {
                *sql += &(self.clause(keyword, 2) + &self.source(item)?);
            } else {
                *sql += ", ";
                self.wrap(sql, &self.source(item)?, false);
            }
        }
        Ok(())
    }

    /// A new line for a keyword that stands to the left of its clause.
    pub fn clause(&self, keyword: &str, further: i32) -> String {
        self.indentation.line(keyword, -STEP, STEP, further)
    }

    /// Adds an item to a list, on a new line if it does not fit.
    pub fn wrap(&self, sql: &mut String, item: &str, must_break: bool) {
        let used = sql.rsplit([LINE_BREAK, '\n']).next().map_or(0, str::len);
        if !item.starts_with(LINE_BREAK) && (must_break || used + item.len() > self.width) {
            *sql += &self.clause("", STEP / 2);
        }
        *sql += item;
    }

    pub fn query(&self, query: &ast::Query, results: Results) -> Result<String> {
        runtime::check_stack()?;
        let level = self.indentation.level();
        self.enter(query)?;
        let mut sql = query.with.as_ref().map_or(Ok(String::new()), |with| self.with(with))?;
        sql += &match &query.body {
            QueryBody::Select(select) => self.select(select, query.at, results)?,
            QueryBody::Values(rows) => self.values(rows)?,
            QueryBody::SetOperation { operator, all, operands } => {
                self.set_operation(*operator, *all, operands, results)?
            }
        };
        if !query.order_by.is_empty() {
            let by_number = !matches!(query.body, QueryBody::Select(_));
            sql += &self.clause(" ORDER BY ", 1);
            sql += &joined(&query.order_by, |key| self.sorted(key, self.list_key(&key.value, query.at, by_number)?))?;
        }
        if let Some(offset) = &query.offset {
            sql += &(self.clause(" OFFSET ", 0) + &self.written(offset)?);
        }
        match &query.limit {
            None => {}
            Some(count) if query.with_ties => {
                sql += &format!("{}({}) ROWS WITH TIES", self.clause(" FETCH FIRST ", 0), self.written(count)?);
            }
            Some(count) if count.kind == ExprKind::Literal(ast::Literal::Null) => sql += &self.clause(" LIMIT ALL", 0),
            Some(count) => sql += &(self.clause(" LIMIT ", 0) + &self.written(count)?),
        }
        query.locking.iter().for_each(|locking| sql += &self.locking(locking));
        self.names.borrow_mut().pop();
        self.indentation.set(level);
        Ok(sql)
    }

    fn with(&self, with: &ast::With) -> Result<String> {
        self.indentation.shift(STEP);
        let tables = joined(&with.tables, |table| {
            let ast::Statement::Query(query) = &table.statement else { return Err(unprintable()) };
            let mut sql = quote_identifier(&table.name.name).into_owned();
            if !table.columns.is_empty() {
                sql += &format!("({})", name_list(&table.columns));
            }
            sql += table
                .materialized
                .map_or(" AS (", |is| if is { " AS MATERIALIZED (" } else { " AS NOT MATERIALIZED (" });
            sql += &self.indentation.line("", 0, 0, 0);
            sql += &self.query(query, Results { names: &[], visible: true })?;
            sql += &self.indentation.line(")", 0, 0, 0);
            if let Some(search) = &table.search {
                let order = if search.breadth_first { "BREADTH" } else { "DEPTH" };
                let (columns, sequence) = (name_list(&search.columns), quote_identifier(&search.sequence_column));
                sql += &format!(" SEARCH {order} FIRST BY {columns} SET {sequence}");
            }
            if let Some(cycle) = &table.cycle {
                sql += &format!(" CYCLE {} SET {}", name_list(&cycle.columns), quote_identifier(&cycle.mark_column));
                if cycle.mark_value.kind != ExprKind::Literal(ast::Literal::Boolean(true)) {
                    sql += &format!(
                        " TO {} DEFAULT {}",
                        self.written(&cycle.mark_value)?,
                        self.written(&cycle.mark_default)?
                    );
                }
                sql += &format!(" USING {}", quote_identifier(&cycle.path_column));
            }
            Ok(sql)
        })?;
        let recursive = if with.recursive { "RECURSIVE " } else { "" };
        Ok(format!(" WITH {recursive}{tables}{}", self.indentation.line("", -STEP, 0, 0)))
    }

    fn values(&self, rows: &[Vec<ast::Expr>]) -> Result<String> {
        self.indentation.shift(STEP);
        let row = |row: &Vec<ast::Expr>| {
            let values: Result<Vec<_>> =
                row.iter().map(|written| self.with_value(written, |value| self.printer().value(value))).collect();
            Ok(format!("({})", values?.join(",")))
        };
        Ok(format!(" VALUES {}", joined(rows, row)?))
    }

    fn set_operation(
        &self,
        operator: SetOperator,
        all: bool,
        operands: &[ast::Query],
        results: Results,
    ) -> Result<String> {
        let mut sql = String::new();
        for (place, operand) in operands.iter().enumerate() {
            let results = Results { visible: results.visible && place == 0, ..results };
            if place > 0 {
                let keyword = format!("{operator:?}{}", if all { " ALL" } else { "" }).to_uppercase();
                sql += &if sql.ends_with(") ") { keyword } else { self.indentation.line(&keyword, 0, 0, 0) };
            }
            let start =
                |step| if place > 0 || step > 0 { self.indentation.line("", step, 0, 0) } else { String::new() };
            sql += &match &operand.body {
                _ if has_own_clauses(operand) => format!("{}({})", start(0), self.query(operand, results)?),
                QueryBody::SetOperation { operator: inner, all: inner_all, operands } => {
                    let print = || self.set_operation(*inner, *inner_all, operands, results);
                    match place {
                        0 if (*inner, *inner_all) == (operator, all) => print()?,
                        0 => format!("({}{}{}", start(STEP), print()?, self.indentation.line(") ", -STEP, 0, 0)),
                        _ => format!(" ({}{}{}", start(STEP), print()?, self.indentation.line(")", -STEP, 0, 0)),
                    }
                }
                _ => start(0) + &self.query(operand, results)?,
            };
        }
        Ok(sql)
    }

    fn select(&self, select: &ast::Select, at: usize, results: Results) -> Result<String> {
        self.indentation.shift(STEP);
        let mut sql = String::from(if self.indentation.is_flat() { "SELECT" } else { " SELECT" });
        match &select.distinct {
            None => {}
            Some(ast::Distinct::Rows) => sql += " DISTINCT",
            Some(ast::Distinct::On(keys)) => {
                sql += &format!(" DISTINCT ON ({})", joined(keys, |key| self.list_key(key, at, false))?)
            }
        }
        self.select_list(&mut sql, at, results)?;
        self.add_sources(&mut sql, " FROM ", &select.from)?;
        if let Some(filter) = &select.filter {
            sql += &(self.clause(" WHERE ", 1) + &self.written(filter)?);
        }
        if !select.group_by.is_empty() {
            sql += &self.clause(if select.group_distinct { " GROUP BY DISTINCT " } else { " GROUP BY " }, 1);
            sql += &joined(&select.group_by, |item| self.group(item, at, false))?;
        }
        if let Some(having) = &select.having {
            sql += &(self.clause(" HAVING ", 0) + &self.written(having)?);
        }
        if !select.windows.is_empty() {
            sql += &self.clause(" WINDOW ", 1);
            sql += &joined(&select.windows, |named| {
                Ok(format!("{} AS {}", quote_identifier(&named.name), self.window(&named.window)?))
            })?;
        }
        Ok(sql)
    }

    fn select_list(&self, sql: &mut String, at: usize, results: Results) -> Result<()> {
        let list = self.trace.lists.get(&at).ok_or_else(unprintable)?;
        let mut was_tall = false;
        let names =
            list.results.iter().enumerate().map(|(place, (name, ..))| results.names.get(place).unwrap_or(name).clone());
        self.names.borrow_mut().last_mut().into_iter().for_each(|own| own.results = names.clone().collect());
        for (place, (own_name, value, at)) in list.results.iter().enumerate() {
            let name = results.names.get(place).unwrap_or(own_name);
            let mut item = self.within(0..list.end, || self.printer().value(&self.typed(value, *at)))?;
            let implied = match self.within(0..list.end, || self.form(value)) {
                Some(Form::Column(column)) => Some(self.column_name(column)?.1),
                _ => (!results.visible).then(|| "?column?".to_owned()),
            };
            let is_returned = self.indentation.is_flat() && !results.visible && self.names.borrow().len() == 2;
            if implied.as_ref() != Some(name) && !is_returned {
                item += &format!(" AS {}", quote_identifier(name));
            }
            if place == 0 {
                *sql += &format!(" {item}");
            } else {
                *sql += ", ";
                self.wrap(sql, &item, was_tall);
            }
            was_tall = item.trim_start_matches(LINE_BREAK).contains(LINE_BREAK);
        }
        Ok(())
    }

    /// With the type that an untyped literal came to have.
    pub fn typed(&self, value: &Expr, at: usize) -> Expr {
        self.trace.literals.get(&at).filter(|_| value.ty == Type::UNKNOWN).unwrap_or(value).clone()
    }

    pub fn within<T>(&self, forms: Range<usize>, print: impl FnOnce() -> T) -> T {
        let outer = self.near.replace((forms.start, forms.end));
        let printed = print();
        self.near.set(outer);
        printed
    }

    /// An item of a clause that may name a result of the query at `at`.
    fn list_key(&self, written: &ast::Expr, at: usize, by_number: bool) -> Result<String> {
        let (place, value) = self.trace.keys.get(&written.at).ok_or_else(unprintable)?;
        let Some(list) = self.trace.lists.get(&at).filter(|_| !by_number) else { return Ok((place + 1).to_string()) };
        self.within(self.trace.value(written).map_or(0..list.end, |(_, forms)| forms.clone()), || {
            // A bare name would mean the result that has it.
            if let Some(Form::Column(column)) = self.form(value)
                && let (Some(range), name) = self.column_name(column)?
                && self.names.borrow().last().is_some_and(|own| {
                    own.results
                        .iter()
                        .zip(&list.results)
                        .any(|(other, (_, result, _))| *other == name && result != value)
                })
            {
                return Ok(format!("{}.{}", quote_identifier(&range), quote_identifier(&name)));
            }
            self.key(value)
        })
    }

    /// A value to sort, group or partition by.
    pub fn key(&self, value: &Expr) -> Result<String> {
        let sql = self.expression(value)?;
        Ok(match self.form(value) {
            Some(Form::Column(_) | Form::WholeRow(_)) => sql,
            // A bare number would mean a position.
            _ if value.as_constant().is_some() && !sql.contains("::") => {
                format!("{sql}::{}", self.printer().type_name(value.ty))
            }
            _ if value.as_constant().is_some() => sql,
            Some(Form::Written(ast::Expr { kind: ExprKind::Function(_), .. })) => format!("({sql})"),
            _ if self.pretty || super::cast_syntax(value).is_some() && matches!(value.op, expr::Op::Call(..)) => {
                format!("({sql})")
            }
            _ => sql,
        })
    }

    pub fn sorted(&self, key: &ast::SortKey, value: String) -> Result<String> {
        let descending = match &key.direction {
            None | Some(SortDirection::Ascending) => false,
            Some(SortDirection::Descending) => true,
            Some(SortDirection::Using(operator)) if ["<", ">"].contains(&operator.symbol.as_str()) => {
                operator.symbol == ">"
            }
            Some(SortDirection::Using(operator)) => {
                let first = key.nulls_first.unwrap_or(operator.symbol.contains('>'));
                return Ok(format!("{value} USING {} NULLS {}", operator.symbol, if first { "FIRST" } else { "LAST" }));
            }
        };
        Ok(value
            + super::order_suffix(types::SortOrder { descending, nulls_first: key.nulls_first.unwrap_or(descending) }))
    }

    fn group(&self, item: &GroupItem, at: usize, in_set: bool) -> Result<String> {
        let keys = |written: &ast::Expr, enclose_one: bool| match &written.kind {
            ExprKind::Row { fields, explicit: false } => {
                Ok(format!("({})", joined(fields, |key| self.list_key(key, at, false))?))
            }
            _ if enclose_one => Ok(format!("({})", self.list_key(written, at, false)?)),
            _ => self.list_key(written, at, false),
        };
        Ok(match item {
            GroupItem::Expr(written) => keys(written, in_set)?,
            GroupItem::Empty => "()".into(),
            GroupItem::Rollup(items) => format!("ROLLUP({})", joined(items, |item| keys(item, false))?),
            GroupItem::Cube(items) => format!("CUBE({})", joined(items, |item| keys(item, false))?),
            GroupItem::Sets(items) => format!("GROUPING SETS ({})", joined(items, |item| self.group(item, at, true))?),
        })
    }

    fn locking(&self, locking: &ast::Locking) -> String {
        let keyword = match locking.strength {
            ast::LockStrength::KeyShare => " FOR KEY SHARE",
            ast::LockStrength::Share => " FOR SHARE",
            ast::LockStrength::NoKeyUpdate => " FOR NO KEY UPDATE",
            ast::LockStrength::Update => " FOR UPDATE",
        };
        let wait = match locking.wait {
            ast::LockWait::Block => "",
            ast::LockWait::SkipLocked => " SKIP LOCKED",
            ast::LockWait::NoWait => " NOWAIT",
        };
        let ranges = self.lockable(&locking.tables);
        ranges.iter().map(|range| format!("{} OF {}{wait}", self.clause(keyword, 0), quote_identifier(range))).collect()
    }
}
