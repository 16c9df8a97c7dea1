//! ORDER BY, DISTINCT, LIMIT and OFFSET.

use expr::Expr;
use hashbrown::HashSet;
use parser::ast::{self, SortDirection};
use types::{CompareOp, Result, SortOrder, Type, error};

use super::SelectList;
use crate::bind::binder::{At, Binder, Operand, Role, reject};
use crate::bind::clause::Clause;
use crate::bind::expression::{check_sortable, no_ordering, require_equality, require_ordering};
use crate::plan::{Aggregate, Node, Plan, SortKey};

/// A position in the select list, with where the clause named it.
#[derive(Clone, Copy)]
pub struct Key {
    entry: usize,
    order: SortOrder,
    at: usize,
}

pub struct Ordering {
    keys: Vec<Key>,
    distinct: Distinct,
}

#[derive(Clone, Copy)]
enum Distinct {
    No,
    /// On all of this many entries.
    Rows(usize),
    /// On this many leading keys.
    On(usize),
}

impl Ordering {
    pub fn used_entries(&self) -> impl Iterator<Item = usize> {
        let compared = if let Distinct::Rows(count) = self.distinct { count } else { 0 };
        (0..compared).chain(self.keys.iter().map(|key| key.entry))
    }
}

pub fn sort(input: Plan, keys: Vec<SortKey>) -> Plan {
    if keys.is_empty() { input } else { Plan::new(Node::Sort { input: Box::new(input), keys, limit: None }) }
}

impl Binder<'_> {
    pub fn sort_order(&mut self, key: &ast::SortKey, value: &Operand) -> Result<SortOrder> {
        let descending = match &key.direction {
            None | Some(SortDirection::Ascending) => false,
            Some(SortDirection::Descending) => true,
            Some(SortDirection::Using(operator)) => {
                let (resolved, _) = self.prepare_binary(operator, value.clone(), value.clone(), value.at)?;
                let plain = self.comparison_of(resolved.action, std::iter::once(value.ty()));
                match plain.or(CompareOp::from_symbol(&operator.symbol)) {
                    Some(op @ (CompareOp::Lt | CompareOp::Gt)) => op == CompareOp::Gt,
                    _ => {
                        return Err(error!(
                            WRONG_OBJECT_TYPE,
                            "operator {} is not a valid ordering operator", operator.symbol
                        )
                        .hint("Ordering operators must be \"<\" or \">\" members of btree operator families.")
                        .at(value.at));
                    }
                }
            }
        };
        self.require_collation(&value.expr).and_then(|()| require_ordering(value.ty())).at(value.at)?;
        let mut parts = self.element_shape(&value.expr).into_iter().flat_map(|shape| shape.to_vec()).map(|(_, ty)| ty);
        let is_unordered = |ty: Type| {
            !check_sortable(ty) || ty.is_composite() && self.database.type_contains(ty, |part| !check_sortable(part))
        };
        if is_unordered(value.ty()) || parts.any(is_unordered) {
            return Err(no_ordering(value.ty()).at(value.at));
        }
        Ok(SortOrder { descending, nulls_first: key.nulls_first.unwrap_or(descending) })
    }

    pub fn order_by(&mut self, written: &[ast::SortKey], list: &mut SelectList) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        let mut seen = HashSet::new();
        for key in written {
            let (entry, at) = (self.entry_for(&key.value, "ORDER BY", list)?, key.value.start());
            let order = self.sort_order(key, &Operand { at, ..list.entries[entry].value.clone() })?;
            if seen.insert(entry) {
                keys.push(Key { entry, order, at });
            }
        }
        Ok(keys)
    }

    pub fn distinct(
        &mut self,
        written: Option<&ast::Distinct>,
        keys: Vec<Key>,
        list: &mut SelectList,
    ) -> Result<Ordering> {
        match written {
            None => Ok(Ordering { keys, distinct: Distinct::No }),
            Some(ast::Distinct::On(written)) => self.distinct_on(written, keys, list),
            Some(ast::Distinct::Rows) => {
                if let Some(key) = keys.iter().find(|key| key.entry >= list.results) {
                    reject!(
                        key.at,
                        INVALID_COLUMN_REFERENCE,
                        "for SELECT DISTINCT, ORDER BY expressions must appear in select list"
                    );
                }
                self.resolve_unknowns(list)?;
                for entry in &list.entries[..list.results] {
                    self.require_collation(&entry.value.expr).at(entry.value.at)?;
                    require_equality(entry.value.ty()).at(entry.value.at)?;
                }
                Ok(Ordering { keys, distinct: Distinct::Rows(list.results) })
            }
        }
    }

    fn distinct_on(&mut self, written: &[ast::Expr], mut keys: Vec<Key>, list: &mut SelectList) -> Result<Ordering> {
        let mut on = Vec::new();
        let mut entries = HashSet::new();
        for each in written {
            let (entry, at) = (self.entry_for(each, "DISTINCT ON", list)?, each.start());
            require_equality(list.entries[entry].value.ty()).at(at)?;
            on.extend(entries.insert(entry).then_some(Key { entry, order: SortOrder::ASCENDING, at }));
        }
        let leading: HashSet<_> =
            keys.iter().map(|key| key.entry).take_while(|entry| entries.contains(entry)).collect();
        on.retain(|key| !leading.contains(&key.entry));
        if let Some(key) = on.first().filter(|_| leading.len() < keys.len()) {
            reject!(
                key.at,
                INVALID_COLUMN_REFERENCE,
                "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
            );
        }
        keys.extend(on);
        Ok(Ordering { keys, distinct: Distinct::On(entries.len()) })
    }

    /// Computes the keys, and the results that are `early`, and replaces them in the list by their columns. With
    /// `recompute`, the results stay as they are.
    pub fn sort_and_distinct(
        &mut self,
        plan: Plan,
        ordering: &Ordering,
        list: &mut SelectList,
        early: impl Fn(&Self, &Expr) -> bool,
        recompute: bool,
    ) -> (Plan, Vec<SortKey>) {
        if ordering.used_entries().next().is_none() {
            return (plan, Vec::new());
        }
        let mut needed = vec![false; list.entries.len()];
        ordering.used_entries().for_each(|entry| needed[entry] = true);
        let mut projection = Vec::new();
        let mut columns = vec![None; needed.len()];
        for (position, entry) in list.entries.iter_mut().enumerate() {
            let expr = &mut entry.value.expr;
            let worthwhile = position < list.results && !expr.args.is_empty() && early(self, expr);
            if needed[position] || worthwhile {
                let id = self.materialize(expr.clone(), &mut projection);
                columns[position] = Some(id);
                if !recompute || expr.volatility() == functions::Volatility::Volatile {
                    *expr = self.column(id);
                }
            }
        }
        let mut plan = plan.project(projection);

        if let Distinct::Rows(count) = ordering.distinct {
            let mut keys = Vec::new();
            for (entry, column) in list.entries[..count].iter_mut().zip(&mut columns) {
                let id = self.column_for(&entry.value.expr);
                keys.push((id, std::mem::replace(&mut entry.value.expr, self.column(id))));
                *column = Some(id);
            }
            plan = Plan::new(Node::Aggregate(Box::new(Aggregate { input: plan, keys, sets: None, calls: Vec::new() })));
        }
        let key = |key: &Key| Some(SortKey { column: columns[key.entry]?, order: key.order });
        let keys: Vec<_> = ordering.keys.iter().filter_map(key).collect();
        plan = sort(plan, keys.clone());
        if let Distinct::On(count) = ordering.distinct {
            let keys = keys[..count].iter().map(|key| key.column).collect();
            plan = Plan::new(Node::Unique { input: Box::new(plan), keys });
        }
        (plan, keys)
    }

    pub fn row_count(&mut self, clause: Clause, written: Option<&ast::Expr>, with_ties: bool) -> Result<Option<Expr>> {
        let Some(written) = written else { return Ok(None) };
        if with_ties && written.kind == ast::ExprKind::Literal(ast::Literal::Null) {
            types::bail!(
                INVALID_ROW_COUNT_IN_LIMIT_CLAUSE,
                "row count cannot be null in FETCH FIRST ... WITH TIES clause"
            );
        }
        let count = self.expression_in(clause, written)?;
        self.fixed_value(count, Type::INT8, clause.name()).map(Some)
    }

    /// A value that must be the same for all of the current level's rows.
    pub fn fixed_value(&mut self, value: Operand, ty: Type, construct: &str) -> Result<Expr> {
        let at = value.at;
        let expr = self.require_type(value, ty, construct)?;
        if self.has_role(Role::Plain, &expr) {
            reject!(at, INVALID_COLUMN_REFERENCE, "argument of {construct} must not contain variables");
        }
        Ok(expr)
    }
}
