//! The statements of a routine's standard body and of a rule, laid out as PostgreSQL lays them out.
//!
//! Some forms have no analysed text here, or none that proves to mean the same. They are shown as they were written.

use std::sync::Arc;

use catalog::{Routine, Rule, Table, ViewQuery};
use expr::Expr;
use parser::ast::{self, FromItem, QueryBody, Statement};
use parser::quote_identifier;
use types::{Result, Type};

use super::layout::{STEP, finish};
use super::query::{QueryPrinter, Results, joined, name_list, unprintable, uses};
use crate::bind::trace::{RangeId, Trace};
use crate::bind::{self, Host};

/// `is_return` says that it was written as `RETURN expression`.
pub fn body_statement(host: &dyn Host, routine: &Routine, text: &ViewQuery, is_return: bool) -> Option<String> {
    let (trace, statement, _) = Trace::of_body(host, routine, &text.sql, Some(text)).ok()?;
    let printer = QueryPrinter { routine: Some(routine), ..QueryPrinter::new(host, &trace, false, 0) };
    printer.names.borrow_mut().push(Default::default());
    if is_return {
        printer.indentation.flatten();
    } else {
        printer.indentation.set(1);
    }
    let sql = finish(&printer.statement(&statement, false).ok()?);
    let (.., again) = Trace::of_body(host, routine, &sql, None).ok()?;
    (uses(&again) == uses(text)).then(|| if is_return { sql.replacen("SELECT", "RETURN", 1) } else { sql })
}

/// `table` may stand for a view, and `name` is the one to print for it.
pub fn rule_definition(host: &dyn Host, table: &Arc<Table>, name: &str, rule: &Rule, pretty: bool) -> String {
    let written = |part| bind::statement_sql(&host.database(), host.search_path(), part);
    let action = |it| rule_part(host, table, rule, Some(it), pretty).unwrap_or_else(|| format!(" {}", written(it)));
    let condition = rule
        .condition
        .as_ref()
        .map(|it| format!("\n   WHERE {}", rule_part(host, table, rule, None, pretty).unwrap_or_else(|| written(it))));
    let actions = match &rule.actions[..] {
        [] => "NOTHING".into(),
        [only] => action(only),
        several => format!("({})", several.iter().map(|each| action(each) + ";\n").collect::<String>()),
    };
    let (own, event, manner) =
        (quote_identifier(&rule.name), rule.event.sql(), if rule.instead { "INSTEAD " } else { "" });
    format!("CREATE RULE {own} AS\n    ON {event} TO {name}{} DO {manner}{actions};", condition.unwrap_or_default())
}

/// A rule's action, or else its condition.
fn rule_part(
    host: &dyn Host,
    table: &Arc<Table>,
    rule: &Rule,
    action: Option<&ViewQuery>,
    pretty: bool,
) -> Option<String> {
    let text = action.or(rule.condition.as_ref())?;
    let trace = bind::trace_rule(host, table, rule.event, text, action.is_some()).ok()?;
    let printer = QueryPrinter::new(host, &trace, pretty, 0);
    let versions =
        bind::rule_versions().filter(|item| RangeId::of(item).is_some_and(|id| trace.sources.contains_key(&id)));
    printer.enter_ranges(&versions.collect::<Vec<_>>()).ok()?;
    printer.names.borrow_mut().push(Default::default());
    let (sql, again);
    if action.is_some() {
        sql = finish(&printer.statement(&parser::parse(&text.sql).ok()?.pop()?.statement, true).ok()?);
        again = bind::define_rule_action(host, table, rule.event, &sql).ok()?.text;
    } else {
        printer.indentation.set(STEP);
        sql = finish(&printer.written(&parser::parse_expression(&text.sql).ok()?).ok()?);
        again = bind::define_rule_condition(host, table, rule.event, &sql).ok()?;
    }
    (uses(&again) == uses(text)).then_some(sql)
}

impl QueryPrinter<'_> {
    fn statement(&self, statement: &Statement, shows_names: bool) -> Result<String> {
        match statement {
            Statement::Query(query) => self.query(query, Results { names: &[], visible: shows_names }),
            Statement::Insert(it) if it.with.is_none() && it.on_conflict.is_none() && it.returning.is_none() => {
                self.insert(it)
            }
            Statement::Update(it) if it.with.is_none() && it.returning.is_none() => {
                let target = self.enter_target(&it.table, &it.from)?;
                let assignments = joined(&it.assignments, |assignment| {
                    let ast::Assignment::Single { target: column, value } = assignment else {
                        return Err(unprintable());
                    };
                    let (name, ty) = self.target_column(&it.table, Some(column), 0)?;
                    Ok(format!("{} = {}", quote_identifier(&name), self.assigned(value, ty)?))
                })?;
                Ok(format!(" UPDATE {target} SET {assignments}{}", self.rows(" FROM ", &it.from, it.filter.as_ref())?))
            }
            Statement::Delete(it) if it.with.is_none() && it.returning.is_none() => {
                let target = self.enter_target(&it.table, &it.using)?;
                Ok(format!(" DELETE FROM {target}{}", self.rows(" USING ", &it.using, it.filter.as_ref())?))
            }
            _ => Err(unprintable()),
        }
    }

    fn enter_target(&self, table: &ast::TableRef, others: &[FromItem]) -> Result<String> {
        let target = FromItem::Table { table: table.clone(), sample: None };
        self.enter_ranges(&[std::slice::from_ref(&target), others].concat())?;
        self.indentation.shift(STEP);
        self.source(&target)
    }

    /// The present name and the type of the column that is named, or else of the one at this place.
    fn target_column(
        &self,
        table: &ast::TableRef,
        named: Option<&ast::ColumnTarget>,
        place: usize,
    ) -> Result<(String, Type)> {
        let source = self.trace.sources.get(&RangeId::Named(table.name.at)).ok_or_else(unprintable)?;
        let place = match named {
            Some(column) => {
                source.columns.iter().position(|name| *name == column.name).filter(|_| column.path.is_empty())
            }
            None => Some(place),
        };
        let relation = source.relation.and_then(|oid| self.database.relation(oid)).ok_or_else(unprintable)?;
        let column = place.and_then(|place| relation.columns().iter().filter(|column| !column.dropped).nth(place));
        column.map(|column| (column.name.clone(), column.ty)).ok_or_else(unprintable)
    }

    fn assigned(&self, written: &ast::Expr, ty: Type) -> Result<String> {
        if written.kind == ast::ExprKind::Default {
            return Ok("DEFAULT".into());
        }
        self.with_value(written, |value| match value.as_constant().filter(|_| value.ty == Type::UNKNOWN) {
            Some(literal) => {
                let read = |text| types::format::parse_text(ty.plain(), text, &self.host.environment().format());
                self.expression(&Expr::constant(literal.as_str().map(read).transpose()?, ty.plain()))
            }
            None => self.printer().value(value),
        })
    }

    fn rows(&self, keyword: &str, others: &[FromItem], filter: Option<&ast::RowFilter>) -> Result<String> {
        let mut sql = String::new();
        self.add_sources(&mut sql, keyword, others)?;
        match filter {
            Some(ast::RowFilter::Where(filter)) => Ok(sql + &self.clause(" WHERE ", 1) + &self.written(filter)?),
            Some(ast::RowFilter::CurrentOf(_)) => Err(unprintable()),
            None => Ok(sql),
        }
    }

    fn insert(&self, written: &ast::Insert) -> Result<String> {
        if written.table.alias.is_some() {
            return Err(unprintable());
        }
        let target = self.enter_target(&written.table, &[])?;
        let Some(source) = &written.source else { return Ok(format!(" INSERT INTO {target} DEFAULT VALUES")) };
        let width = match &source.body {
            _ if !written.columns.is_empty() => written.columns.len(),
            QueryBody::Values(rows) => rows[0].len(),
            _ => self.trace.lists.get(&source.at).ok_or_else(unprintable)?.results.len(),
        };
        let columns = (0..width).map(|place| self.target_column(&written.table, written.columns.get(place), place));
        let (names, types): (Vec<_>, Vec<_>) = columns.collect::<Result<_>>()?;
        let overriding = match written.overriding {
            None => "",
            Some(ast::Overriding::SystemValue) => "OVERRIDING SYSTEM VALUE ",
            Some(ast::Overriding::UserValue) => "OVERRIDING USER VALUE ",
        };
        let values = |row: &[ast::Expr], separator| {
            let values = row.iter().zip(&types).map(|(value, ty)| self.assigned(value, *ty));
            Ok(format!("({})", values.collect::<Result<Vec<_>>>()?.join(separator)))
        };
        let rows = match &source.body {
            QueryBody::Values(rows) if *source == ast::Query::new(source.body.clone(), source.at) => match &rows[..] {
                [only] => self.clause("VALUES ", 2) + &values(only, ", ")?,
                _ => format!("VALUES {}", joined(rows, |row| values(row, ","))?),
            },
            _ => self.query(source, Results { names: &[], visible: false })?,
        };
        Ok(format!(" INSERT INTO {target} ({}) {overriding}{rows}", name_list(&names)))
    }

    /// A routine's parameter, which has the routine's name before it wherever a column could have its own.
    pub fn parameter(&self, index: u32) -> Option<String> {
        let routine = self.routine?;
        let name = quote_identifier(routine.inputs().nth(index as usize)?.name.as_deref()?);
        let has_ranges = self.names.borrow().iter().any(|names| !names.ranges.is_empty());
        Some(if has_ranges { format!("{}.{name}", quote_identifier(&routine.name)) } else { name.into() })
    }
}
