//! The FROM clause of a view, and the names that its items are printed under.

use parser::ast::{self, ExprKind, FromItem, JoinCondition, JoinKind, QueryBody};
use parser::quote_identifier;
use types::{Result, Type};

use super::layout::STEP;
use super::query::{QueryPrinter, Results, joined, name_list, unprintable};
use crate::bind::trace::{ColumnName, place_of};
use crate::bind::{column_name, resolve_type};

/// The ranges of one query.
#[derive(Default)]
pub(super) struct Names {
    ranges: Vec<RangeName>,
    /// Whether it has more than one, counting joins.
    are_several: bool,
}

struct RangeName {
    /// What the view's text calls it.
    written: String,
    /// Unlike that of any range around it, and following any renaming.
    printed: String,
    relation: Option<types::Oid>,
    is_lockable: bool,
    columns: Vec<String>,
}

fn written_name(item: &FromItem) -> Result<(&str, Option<&ast::Alias>)> {
    let (name, alias) = match item {
        FromItem::Table { table, .. } => (table.name.name.as_str(), &table.alias),
        FromItem::Subquery { alias, .. } => ("unnamed_subquery", alias),
        FromItem::Functions(item) => (column_name(&item.functions[0].call).ok_or_else(unprintable)?, &item.alias),
        FromItem::Join(join) => ("unnamed_join", &join.alias),
    };
    Ok((alias.as_ref().map_or(name, |alias| &alias.name), alias.as_ref()))
}

impl QueryPrinter<'_> {
    /// Names a query's ranges. The caller pops them.
    pub fn enter(&self, query: &ast::Query) -> Result<()> {
        self.names.borrow_mut().push(Names::default());
        let QueryBody::Select(select) = &query.body else { return Ok(()) };
        select.from.iter().try_for_each(|item| self.name_ranges(item))
    }

    fn name_ranges(&self, item: &FromItem) -> Result<()> {
        runtime::check_stack()?;
        let (written, alias) = written_name(item)?;
        let mut range = RangeName {
            written: written.into(),
            printed: written.into(),
            relation: None,
            is_lockable: false,
            columns: Vec::new(),
        };
        if let FromItem::Join(join) = item {
            self.name_ranges(&join.left)?;
            self.name_ranges(&join.right)?;
            if let JoinCondition::Using { alias: Some(name), .. } = &join.condition {
                (range.written, range.printed) = (name.clone(), name.clone());
            } else if alias.is_none() {
                return Ok(());
            }
        } else {
            let source = place_of(item).and_then(|at| self.trace.sources.get(&at)).ok_or_else(unprintable)?;
            (range.relation, range.columns) = (source.relation, source.columns.clone());
            range.is_lockable = source.relation.is_some() || matches!(item, FromItem::Subquery { .. });
            if let Some(relation) = source.relation.and_then(|oid| self.database.relation(oid)) {
                let renamed =
                    range.columns.iter_mut().zip(&source.positions).skip(alias.map_or(0, |alias| alias.columns.len()));
                for (name, column) in
                    renamed.filter_map(|(name, position)| Some((name, relation.columns().get((*position)?)?)))
                {
                    name.clone_from(&column.name);
                }
                range.printed = alias.map_or(relation.name(), |alias| &alias.name).into();
            }
        }
        let mut names = self.names.borrow_mut();
        let is_free = |name: &String| names.iter().flat_map(|names| &names.ranges).all(|other| other.printed != *name);
        let numbered = (1..).map(|number| format!("{}_{number}", range.printed));
        range.printed = std::iter::once(range.printed.clone()).chain(numbered).find(is_free).unwrap_or_default();
        let own = names.last_mut().ok_or_else(unprintable)?;
        own.are_several = !own.ranges.is_empty();
        own.ranges.push(range);
        Ok(())
    }

    fn with_range<T>(&self, written: &str, read: impl FnOnce(&RangeName) -> T) -> Option<T> {
        self.names
            .borrow()
            .iter()
            .rev()
            .flat_map(|names| &names.ranges)
            .find(|range| range.written == written)
            .map(read)
    }

    pub fn range_name(&self, written: &str) -> Option<String> {
        self.with_range(written, |range| range.printed.clone())
    }

    pub fn row_type_of(&self, written: &str) -> Option<String> {
        self.host
            .environment()
            .format()
            .names?
            .name_of(Type::REGCLASS, self.with_range(written, |range| range.relation)??)
    }

    /// The range's name, if it has one, and the column's.
    pub fn column_name(&self, column: &ColumnName) -> (Option<String>, String) {
        let current = |range: &RangeName| {
            (Some(range.printed.clone()), range.columns.get(column.position).unwrap_or(&column.name).clone())
        };
        let found = column.range.as_ref().and_then(|written| self.with_range(written, current));
        found.unwrap_or_else(|| (None, column.name.clone()))
    }

    pub fn qualifies_columns(&self) -> bool {
        !matches!(&self.names.borrow()[..], [only] if !only.are_several)
    }

    /// The current query's ranges that a locking clause with these names applies to.
    pub fn lockable(&self, named: &[ast::QualifiedName]) -> Vec<String> {
        let is_meant = |range: &&RangeName| {
            range.is_lockable && (named.is_empty() || named.iter().any(|name| name.name == range.written))
        };
        let names = self.names.borrow();
        names
            .last()
            .iter()
            .flat_map(|names| &names.ranges)
            .filter(is_meant)
            .map(|range| range.printed.clone())
            .collect()
    }

    pub fn source(&self, item: &FromItem) -> Result<String> {
        runtime::check_stack()?;
        let (written, alias) = written_name(item)?;
        if let FromItem::Join(join) = item {
            return self.join(join);
        }
        let (printed, columns, relation) = self
            .with_range(written, |range| (range.printed.clone(), range.columns.clone(), range.relation))
            .ok_or_else(unprintable)?;
        let renames_columns = alias.is_some_and(|alias| !alias.columns.is_empty());
        let alias_sql = |with_columns: bool| {
            let columns = if with_columns { format!("({})", name_list(&columns)) } else { String::new() };
            format!(" {}{columns}", quote_identifier(&printed))
        };
        Ok(match item {
            FromItem::Table { table, sample } => {
                let relation = relation.and_then(|oid| self.database.relation(oid));
                let mut sql = String::from(if table.only && relation.is_some() { "ONLY " } else { "" });
                sql += &self.row_type_of(written).unwrap_or_else(|| quote_identifier(&table.name.name).into());
                if alias.is_some() || printed != relation.as_ref().map_or(written, |relation| relation.name()) {
                    sql += &alias_sql(renames_columns);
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
            FromItem::Subquery { query, lateral, .. } => {
                let query = self.query(query, Results { names: &[], visible: true })?;
                format!("{}({query}){}", if *lateral { "LATERAL " } else { "" }, alias_sql(renames_columns))
            }
            FromItem::Functions(item) if item.column_types.is_empty() => self.functions(item)? + &alias_sql(true),
            FromItem::Functions(item) => {
                self.functions(item)? + &alias_sql(false) + &self.definitions(&item.column_types)?
            }
            _ => return Err(unprintable()),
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
        let is_own =
            |name: &String| names.last().is_some_and(|names| names.ranges.iter().any(|range| range.written == *name));
        let forms = self.trace.value(written).map_or(&[][..], |(_, forms)| &self.trace.forms[forms.clone()]);
        forms.iter().any(|(_, form)| matches!(form, crate::bind::trace::Form::Column(column) if column.range.as_ref().is_none_or(is_own)))
    }

    fn join(&self, join: &ast::Join) -> Result<String> {
        let merged = match &join.condition {
            JoinCondition::Using { columns, .. } => &columns[..],
            JoinCondition::Natural => {
                place_of(&join.right).and_then(|at| self.trace.merged.get(&at)).ok_or_else(unprintable)?
            }
            JoinCondition::On(_) | JoinCondition::Cross => &[],
        };
        let is_cross = merged.is_empty() && !matches!(join.condition, JoinCondition::On(_));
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
            _ if !is_cross => sql += &format!(" USING ({})", name_list(merged)),
            _ if join.kind != JoinKind::Inner => sql += " ON TRUE",
            _ => {}
        }
        let printed = |name: &String| {
            self.range_name(name).map(|name| quote_identifier(&name).into_owned()).ok_or_else(unprintable)
        };
        if let JoinCondition::Using { alias: Some(name), .. } = &join.condition {
            sql += &format!(" AS {}", printed(name)?);
        }
        Ok(match &join.alias {
            Some(alias) if alias.columns.is_empty() => format!("({sql}) {}", printed(&alias.name)?),
            Some(alias) => format!("({sql}) {}({})", printed(&alias.name)?, name_list(&alias.columns)),
            None if self.pretty => sql,
            None => format!("({sql})"),
        })
    }
}
