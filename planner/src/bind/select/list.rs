//! The select list, and the expressions that other clauses add to it.

use expr::{ColumnId, Expr};
use hashbrown::{HashMap, HashSet};
use parser::ast::{self, ExprKind, Literal};
use types::{Oid, Result, Type, bail, error};

use super::{MAX_RESULT_COLUMNS, Output};
use crate::bind::binder::{Binder, Operand, reject};
use crate::bind::clause::Clause;
use crate::bind::expression::column_name;
use crate::bind::range::RangeKind;
use crate::plan::{CteId, Plan};

#[derive(Default)]
pub struct SelectList {
    /// The results, and then what is only sorted or grouped by.
    pub entries: Vec<Entry>,
    pub results: usize,
    /// How many of the results, the last ones, are a working table's hidden columns.
    pub carried: usize,
    /// Whether clauses may name results only.
    pub closed: bool,
    /// The first entry with each value, once one has been looked for.
    pub by_value: Option<HashMap<Expr, usize>>,
}

pub struct Entry {
    pub name: String,
    pub value: Operand,
}

impl SelectList {
    pub fn of(results: Vec<(String, Operand)>) -> Self {
        let entries: Vec<_> = results.into_iter().map(|(name, value)| Entry { name, value }).collect();
        Self { results: entries.len(), entries, ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        self.entries[..self.results].iter().all(|entry| entry.value.expr.as_column().is_some())
    }

    fn find_or_add(&mut self, value: Operand) -> usize {
        let all = self.entries.iter().enumerate().rev().map(|(position, entry)| (entry.value.expr.clone(), position));
        let by_value = self.by_value.get_or_insert_with(|| all.collect());
        let position = *by_value.entry(value.expr.clone()).or_insert(self.entries.len());
        if position == self.entries.len() {
            self.entries.push(Entry { name: String::new(), value });
        }
        position
    }
}

impl Binder<'_> {
    pub fn select_list(&mut self, items: &[ast::SelectItem]) -> Result<SelectList> {
        let mut results = Vec::with_capacity(items.len());
        for item in items {
            match self.expansion(&item.value)? {
                Some(columns) => results.extend(columns),
                None => {
                    let name = item.alias.as_deref().or_else(|| column_name(&item.value)).unwrap_or("?column?");
                    results.push((name.to_owned(), self.expression(&item.value)?));
                }
            }
            if results.len() > MAX_RESULT_COLUMNS {
                bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_RESULT_COLUMNS} entries");
            }
        }
        Ok(SelectList::of(results))
    }

    pub fn carry_hidden_columns(&mut self, working_table: CteId, list: &mut SelectList) -> Result<()> {
        let found = self.level().ranges.iter().find(|range| range.kind == RangeKind::WorkingTable(working_table));
        let Some(range) = found else {
            let name = &self.ctes[working_table.0 as usize].name;
            bail!(
                FEATURE_NOT_SUPPORTED,
                "with a SEARCH or CYCLE clause, the recursive reference to WITH query \"{name}\" must be at the top level \
                 of its right-hand SELECT"
            );
        };
        for column in &range.columns[range.width()..] {
            list.entries
                .push(Entry { name: column.name.to_string(), value: Operand { expr: column.value.clone(), at: 0 } });
        }
        (list.carried, list.results) = (list.entries.len() - list.results, list.entries.len());
        Ok(())
    }

    /// The entry that an item of ORDER BY, GROUP BY or DISTINCT ON means: by name, by number or by value.
    pub fn entry_for(&mut self, written: &ast::Expr, construct: &str, list: &mut SelectList) -> Result<usize> {
        let position = self.find_entry(written, construct, list)?;
        let entry = &mut list.entries[position];
        if entry.value.ty() == Type::UNKNOWN {
            entry.value = self.resolve_unknown(entry.value.clone())?;
        }
        if let Some(trace) = self.tracing() {
            trace.keys.insert(written.at, (position, entry.value.expr.clone()));
        }
        Ok(position)
    }

    fn find_entry(&mut self, written: &ast::Expr, construct: &str, list: &mut SelectList) -> Result<usize> {
        let (at, results) = (written.at, &list.entries[..list.results]);
        let grouping = construct == "GROUP BY";
        match &written.kind {
            // GROUP BY prefers a column of the input to a result of the same name.
            ExprKind::Column(names) if names.len() == 1 && !(grouping && self.has_local_column(&names[0], at)?) => {
                let mut named = results.iter().enumerate().filter(|(_, entry)| entry.name == names[0]);
                if let Some((position, first)) = named.next() {
                    if named.any(|(_, other)| other.value.expr != first.value.expr) {
                        reject!(at, AMBIGUOUS_COLUMN, "{construct} \"{}\" is ambiguous", names[0]);
                    }
                    return Ok(position);
                }
            }
            ExprKind::Literal(Literal::Integer(number)) if i32::try_from(*number).is_ok() => {
                if !(1..=results.len() as i64).contains(number) {
                    reject!(at, INVALID_COLUMN_REFERENCE, "{construct} position {number} is not in select list");
                }
                return Ok(*number as usize - 1);
            }
            ExprKind::Literal(_) => reject!(at, SYNTAX_ERROR, "non-integer constant in {construct}"),
            _ => {}
        }
        let value = self.expression_in(if grouping { Clause::GroupBy } else { Clause::OrderBy }, written)?;
        let at = value.at;
        let position = list.find_or_add(value);
        if position >= list.results && list.closed {
            return Err(error!(FEATURE_NOT_SUPPORTED, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause")
                .detail("Only result column names can be used, not expressions or functions.")
                .hint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.")
                .at(at));
        }
        if position >= MAX_RESULT_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_RESULT_COLUMNS} entries");
        }
        Ok(position)
    }

    pub fn resolve_unknowns(&mut self, list: &mut SelectList) -> Result<()> {
        for entry in list.entries.iter_mut().filter(|entry| entry.value.ty() == Type::UNKNOWN) {
            entry.value = self.resolve_unknown(entry.value.clone())?;
        }
        Ok(())
    }

    pub fn origins(&self, list: &SelectList) -> Vec<Option<(Oid, i16)>> {
        list.entries[..list.results].iter().map(|entry| self.facts(entry.value.expr.as_column()?).origin).collect()
    }

    /// Computes the results, each in a column of its own.
    pub fn put_out(&mut self, plan: Plan, list: SelectList, origins: Vec<Option<(Oid, i16)>>) -> (Plan, Vec<Output>) {
        let mut projection = Vec::new();
        let mut taken = HashSet::<ColumnId>::new();
        let several = origins.len() > 1;
        let put_out = |(Entry { name, value: Operand { mut expr, at } }, origin)| {
            let untyped = (expr.ty == Type::UNKNOWN).then(|| std::mem::replace(&mut expr, Expr::null(Type::TEXT)));
            let (ty, is_collated) = (expr.ty, self.has_explicit_collation(&expr));
            let id = if several && expr.as_column().is_some_and(|id| !taken.insert(id)) {
                let id = self.column_for(&expr);
                projection.push((id, expr));
                id
            } else {
                self.materialize(expr, &mut projection)
            };
            Output { name, id, ty, origin, at, untyped, is_collated }
        };
        let columns = list.entries.into_iter().zip(origins).map(put_out).collect();
        (plan.project(projection), columns)
    }
}
