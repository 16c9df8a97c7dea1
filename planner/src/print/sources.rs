//! The FROM clause of a view.

use parser::ast::{self, ExprKind, FromItem, JoinCondition, JoinKind};
use parser::quote_identifier;
use types::{Result, Type};

use super::layout::STEP;
use super::names::Range;
use super::query::{QueryPrinter, Results, joined, name_list, unprintable};
use crate::bind::resolve_type;
use crate::bind::trace::{Form, RangeId};

fn alias(range: &Range, with_columns: bool) -> String {
    let name = range.printed.as_deref().map(|name| format!(" {}", quote_identifier(name))).unwrap_or_default();
    if with_columns { format!("{name}({})", name_list(&range.column_names())) } else { name }
}

impl QueryPrinter<'_> {
    /// The name of the range's relation, which is also that of its row type.
    pub fn relation_name(&self, range: &Range) -> Option<String> {
        self.host.environment().format().names?.name_of(Type::REGCLASS, range.relation?)
    }

    /// The current query's ranges that a locking clause with these names applies to.
    pub fn lockable(&self, named: &[ast::QualifiedName]) -> Vec<String> {
        let is_meant = |range: &&Range| match named {
            [] => range.relation.is_some() || matches!(range.id, RangeId::Subquery(_)),
            _ => !range.is_anonymous && named.iter().any(|name| Some(&name.name) == range.written.as_ref()),
        };
        let names = self.names.borrow();
        names
            .last()
            .iter()
            .flat_map(|names| &names.ranges)
            .filter(is_meant)
            .filter_map(|range| range.printed.clone())
            .collect()
    }

    pub fn source(&self, item: &FromItem) -> Result<String> {
        runtime::check_stack()?;
        let range = self.range(RangeId::of(item).ok_or_else(unprintable)?)?;
        let lists_columns = |written: &Option<ast::Alias>| {
            range.renames_columns()
                || (range.relation.is_none() && written.as_ref().is_some_and(|alias| !alias.columns.is_empty()))
        };
        Ok(match item {
            FromItem::Join(join) => self.join(join, &range)?,
            FromItem::Table { table, sample } => {
                let relation = range.relation.and_then(|oid| self.database.relation(oid));
                let mut sql = String::from(if table.only && relation.is_some() { "ONLY " } else { "" });
                sql += &self.relation_name(&range).unwrap_or_else(|| quote_identifier(&table.name.name).into());
                let own_name = relation.as_ref().map_or(table.name.name.as_str(), |relation| relation.name());
                if table.alias.is_some() || range.printed.as_deref() != Some(own_name) || range.renames_columns() {
                    sql += &alias(&range, lists_columns(&table.alias));
                }
                if let Some(sample) = sample {
                    sql += &format!(
                        " TABLESAMPLE {} ({})",
                        sample.method.name,
                        joined(&sample.arguments, |each| self.written(each))?
                    );
                    if let Some(seed) = &sample.repeatable {
                        sql += &format!(" REPEATABLE ({})", self.written(seed)?);
                    }
                }
                sql
            }
            FromItem::Subquery { query, lateral, alias: written } => {
                let query = self.query(query, Results { names: &[], visible: true })?;
                format!("{}({query}){}", if *lateral { "LATERAL " } else { "" }, alias(&range, lists_columns(written)))
            }
            FromItem::Functions(item)
                if let ast::Expr { kind: ExprKind::Json(json), at, .. } = &item.functions[0].call
                    && let ast::JsonExpr::Table { input, on_error, .. } = &**json =>
            {
                let mut values = input.passing.iter().map(|(value, _)| value).chain([&input.document]);
                let is_lateral = item.lateral || values.any(|each| self.uses_own_range(&each.value));
                let table = self.json_table(input, on_error.as_ref().is_some_and(|it| it.keywords == "ERROR"), *at)?;
                let is_named = item.alias.is_some() || range.printed != range.written || range.renames_columns();
                let alias = if is_named { alias(&range, lists_columns(&item.alias)) } else { String::new() };
                format!("{}{table}{alias}", if is_lateral { "LATERAL " } else { "" })
            }
            FromItem::Functions(item) if item.column_types.is_empty() => self.functions(item)? + &alias(&range, true),
            FromItem::Functions(item) => {
                self.functions(item)? + &alias(&range, false) + &self.definitions(&item.column_types)?
            }
        })
    }

    fn definitions(&self, columns: &[ast::TypedColumn]) -> Result<String> {
        let definition = |column: &ast::TypedColumn| {
            let ty = self.printer().type_name(resolve_type(self.host, &column.type_name)?);
            if column.collation.is_some() {
                Err(unprintable())
            } else {
                Ok(format!("{} {ty}", quote_identifier(&column.name.name)))
            }
        };
        Ok(format!("({})", joined(columns, definition)?))
    }

    fn functions(&self, item: &ast::FromFunctions) -> Result<String> {
        let mut is_lateral = item.lateral;
        let calls = joined(&item.functions, |function| {
            let (call, parts) = match &function.call.kind {
                ExprKind::Function(call) if call.name.name == "unnest" && call.arguments.len() > 1 => {
                    let arrays: Vec<_> = call.arguments.iter().map(|argument| &argument.value).collect();
                    (format!("UNNEST({})", joined(&arrays, |array| self.written(array))?), arrays)
                }
                ExprKind::Cast { .. } => return Err(unprintable()),
                _ => (self.written(&function.call)?, vec![&function.call]),
            };
            is_lateral |= parts.iter().any(|part| self.uses_own_range(part));
            if function.column_types.is_empty() {
                Ok(call)
            } else {
                Ok(format!("{call} AS {}", self.definitions(&function.column_types)?))
            }
        })?;
        let is_single = matches!(&item.functions[..], [only] if only.column_types.is_empty());
        let calls = if is_single { calls } else { format!("ROWS FROM({calls})") };
        Ok(format!(
            "{}{calls}{}",
            if is_lateral { "LATERAL " } else { "" },
            if item.with_ordinality { " WITH ORDINALITY" } else { "" }
        ))
    }

    fn uses_own_range(&self, written: &ast::Expr) -> bool {
        let names = self.names.borrow();
        let is_own = |id: RangeId| names.last().is_some_and(|names| names.ranges.iter().any(|range| range.id == id));
        let forms = self.trace.value(written).map_or(&[][..], |(_, forms)| &self.trace.forms[forms.clone()]);
        forms.iter().any(|(_, form)| matches!(form, Form::Column(column) if is_own(column.range)))
    }

    fn join(&self, join: &ast::Join, range: &Range) -> Result<String> {
        let is_cross = range.merged == 0 && !matches!(join.condition, JoinCondition::On(_));
        let keyword = match join.kind {
            JoinKind::Inner if is_cross => " CROSS JOIN ",
            JoinKind::Inner => " JOIN ",
            JoinKind::Left => " LEFT JOIN ",
            JoinKind::Right => " RIGHT JOIN ",
            JoinKind::Full => " FULL JOIN ",
        };
        let mut sql = self.source(&join.left)? + &self.clause(keyword, STEP / 2);
        let right = self.source(&join.right)?;
        let is_bare_join = matches!(&join.right, FromItem::Join(inner) if inner.alias.is_none());
        sql += &if self.pretty && is_bare_join { format!("({right})") } else { right };
        match &join.condition {
            JoinCondition::On(condition) if self.pretty => sql += &format!(" ON {}", self.written(condition)?),
            JoinCondition::On(condition) => sql += &format!(" ON ({})", self.written(condition)?),
            _ if !is_cross => sql += &format!(" USING ({})", name_list(&range.column_names()[..range.merged])),
            _ if join.kind != JoinKind::Inner => sql += " ON TRUE",
            _ => {}
        }
        if let JoinCondition::Using { alias: Some(name), .. } = &join.condition {
            sql += &format!(" AS {}", quote_identifier(name));
        }
        Ok(match range.printed {
            Some(_) => format!("({sql}){}", alias(range, range.renames_columns())),
            None if self.pretty => sql,
            None => format!("({sql})"),
        })
    }
}
