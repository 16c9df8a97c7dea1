//! The GROUP BY clause, with ROLLUP, CUBE and GROUPING SETS multiplied out.

use std::collections::BTreeMap;

use expr::Expr;
use hashbrown::HashSet;
use parser::ast::{self, ExprKind, GroupItem};
use types::{Result, bail};

use super::SelectList;
use crate::bind::binder::{At, Binder, Operand, Role, reject};
use crate::bind::expression::require_equality;

const MAX_GROUPING_SETS: usize = 4096;
const MAX_CUBE_ELEMENTS: usize = 12;

/// Positions among the keys.
type Set = Vec<usize>;

#[derive(Default)]
pub struct Groups {
    pub keys: Vec<Expr>,
    /// By position in the select list. Two results with one value are two keys, of which a set may have just one.
    pub by_entry: BTreeMap<usize, usize>,
    /// A plain GROUP BY has one. Each is in order.
    pub sets: Vec<Set>,
}

fn check_count(sets: usize) -> Result<()> {
    if sets > MAX_GROUPING_SETS {
        bail!(STATEMENT_TOO_COMPLEX, "too many grouping sets present (maximum {MAX_GROUPING_SETS})");
    }
    Ok(())
}

impl Binder<'_> {
    pub fn group_by(&mut self, select: &ast::Select, list: &mut SelectList) -> Result<Groups> {
        let mut groups = Groups::default();
        if select.group_by.is_empty() {
            return Ok(groups);
        }
        let mut sets = vec![Set::new()];
        for item in &select.group_by {
            let choices = self.sets_of(item, list, &mut groups)?;
            check_count(sets.len() * choices.len())?;
            match &choices[..] {
                [only] => sets.iter_mut().for_each(|set| set.extend(only)),
                _ => {
                    sets =
                        sets.iter().flat_map(|set| choices.iter().map(move |more| [&set[..], more].concat())).collect()
                }
            }
        }
        for set in &mut sets {
            set.sort_unstable();
            set.dedup();
        }
        if select.group_distinct {
            let mut seen = HashSet::new();
            sets.retain(|set| seen.insert(set.clone()));
        }
        Ok(Groups { sets, ..groups })
    }

    fn sets_of(&mut self, item: &GroupItem, list: &mut SelectList, groups: &mut Groups) -> Result<Vec<Set>> {
        runtime::check_stack()?;
        let mut units = |written: &[ast::Expr]| -> Result<Vec<Set>> {
            written.iter().map(|unit| self.group_keys(unit, list, groups)).collect()
        };
        Ok(match item {
            GroupItem::Empty => vec![Set::new()],
            GroupItem::Expr(written) => units(std::slice::from_ref(written))?,
            GroupItem::Rollup(written) => {
                check_count(written.len() + 1)?;
                let units = units(written)?;
                (0..=units.len()).rev().map(|count| units[..count].concat()).collect()
            }
            GroupItem::Cube(written) if written.len() > MAX_CUBE_ELEMENTS => {
                reject!(written[0].start(), TOO_MANY_COLUMNS, "CUBE is limited to {MAX_CUBE_ELEMENTS} elements")
            }
            GroupItem::Cube(written) => {
                let units = units(written)?;
                let chosen = |mask: usize| (0..units.len()).filter(move |bit| mask >> bit & 1 == 1);
                (0..1 << units.len())
                    .rev()
                    .map(|mask| chosen(mask).flat_map(|bit| units[bit].clone()).collect())
                    .collect()
            }
            GroupItem::Sets(items) => {
                let mut sets = Vec::new();
                for item in items {
                    sets.extend(self.sets_of(item, list, groups)?);
                    check_count(sets.len())?;
                }
                sets
            }
        })
    }

    /// Of one expression, or of a list in parentheses.
    fn group_keys(&mut self, written: &ast::Expr, list: &mut SelectList, groups: &mut Groups) -> Result<Set> {
        if let ExprKind::Row { fields, explicit: false } = &written.kind {
            runtime::check_stack()?;
            let sets: Vec<_> =
                fields.iter().map(|field| self.group_keys(field, list, groups)).collect::<Result<_>>()?;
            return Ok(sets.concat());
        }
        let entry = self.entry_for(written, "GROUP BY", list)?;
        let Operand { expr, at } = &list.entries[entry].value;
        if self.has_role(Role::Aggregate, expr) {
            reject!(*at, GROUPING_ERROR, "aggregate functions are not allowed in GROUP BY");
        }
        if self.has_role(Role::Window, expr) {
            reject!(*at, WINDOWING_ERROR, "window functions are not allowed in GROUP BY");
        }
        self.require_collation(expr).and_then(|()| require_equality(expr.ty)).at(written.start())?;
        let key = *groups.by_entry.entry(entry).or_insert(groups.keys.len());
        if key == groups.keys.len() {
            groups.keys.push(expr.clone());
        }
        Ok(vec![key])
    }
}
