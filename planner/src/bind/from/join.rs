//! Joins that are written out.

use expr::{Expr, Op};
use hashbrown::{HashMap, HashSet};
use parser::ast::{self, JoinCondition};
use types::{Result, bail};

use super::{Item, JoinSource, Source};
use crate::bind::binder::{Binder, Operand};
use crate::bind::clause::Clause;
use crate::bind::range::{Range, RangeColumn, RangeKind};
use crate::bind::scope::{Reach, Visible};
use crate::plan::JoinKind;

const MAX_JOIN_COLUMNS: usize = 32767;

impl Binder<'_> {
    pub fn join(&mut self, written: &ast::Join) -> Result<Item> {
        let kind = match written.kind {
            ast::JoinKind::Inner => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
        };
        let barrier = |nullable: bool| nullable.then_some("an outer join");
        let start = self.level().ranges.len();
        let left = self.behind_barrier(barrier(kind.tracks_right()), |this| this.source(&written.left))?;

        let level = self.level_mut();
        let (middle, scope, uses) = (level.ranges.len(), level.scope.len(), level.lateral_uses.len());
        let reach = if kind.tracks_right() { Reach::OuterJoin } else { Reach::Lateral };
        level.scope.extend(left.1.iter().map(|name| Visible { reach, ..*name }));
        let right = self.behind_barrier(barrier(kind.keeps_unmatched_left()), |this| this.source(&written.right))?;
        let level = self.level_mut();
        level.scope.truncate(scope);
        let lateral = level.lateral_uses[uses..].iter().any(|range| (start..middle).contains(range));
        self.complete_join(written, kind, lateral, left, right, [start, middle])
    }

    /// The two sides' ranges begin at `starts`.
    #[inline(never)]
    fn complete_join(
        &mut self,
        written: &ast::Join,
        kind: JoinKind,
        lateral: bool,
        (left, left_names): Item,
        (right, right_names): Item,
        starts: [usize; 2],
    ) -> Result<Item> {
        self.level().check_distinct_names(&left_names, &right_names)?;
        let mut names = [&left_names[..], &right_names].concat();
        let mut conditions = Vec::new();
        if let JoinCondition::On(condition) = &written.condition {
            let references = self.references.len();
            std::mem::swap(&mut self.level_mut().scope, &mut names);
            conditions = self.conditions(Clause::JoinCondition, "JOIN/ON", Some(condition))?;
            std::mem::swap(&mut self.level_mut().scope, &mut names);
            self.references.truncate(references);
        }
        if kind.keeps_unmatched_left() {
            self.make_nullable(starts[1]..self.level().ranges.len());
        }
        if kind.tracks_right() {
            self.make_nullable(starts[0]..starts[1]);
        }

        // Unless it merges or renames columns, a join needs no range: those of its sides serve.
        let mut own_range = None;
        if written.alias.is_some() || !matches!(written.condition, JoinCondition::On(_) | JoinCondition::Cross) {
            let sides = [self.columns_of(&left_names), self.columns_of(&right_names)];
            let common = match &written.condition {
                JoinCondition::Using { columns, .. } => columns.clone(),
                JoinCondition::Natural => common_names(&sides),
                JoinCondition::On(_) | JoinCondition::Cross => Vec::new(),
            };

            let columns = self.merge_columns(kind, sides, &common, &mut conditions)?;
            names.iter_mut().for_each(|name| name.columns = false);
            if let JoinCondition::Using { alias: Some(alias), .. } = &written.condition {
                let merged = Range::new(Some(alias), RangeKind::Join, columns[..common.len()].to_vec());
                let merged = Visible::name_only(self.add_range(merged));
                self.level().check_distinct_names(&names, &[merged])?;
                names.push(merged);
            }
            let mut range = Range::new(written.alias.as_ref().map(|alias| &*alias.name), RangeKind::Join, columns);
            if let Some(alias) = &written.alias {
                range.rename(&alias.columns)?;
                names.clear();
            }
            own_range = Some(self.add_range(range));
            names.extend(own_range.map(Visible::whole));
            if let Some(range) = own_range.filter(|_| self.trace.is_some()) {
                self.trace_join(written, range, &common);
            }
        }
        Ok((Source { range: own_range, ..Source::join(JoinSource { kind, lateral, left, right, conditions }) }, names))
    }

    fn columns_of(&self, names: &[Visible]) -> Vec<RangeColumn> {
        let ranges = names.iter().filter(|name| name.columns).map(|name| &self.level().ranges[name.range]);
        ranges.flat_map(Range::shown).cloned().collect()
    }

    /// The join's columns: first those that USING names, and then the others of each side.
    fn merge_columns(
        &mut self,
        kind: JoinKind,
        sides: [Vec<RangeColumn>; 2],
        common: &[String],
        conditions: &mut Vec<Expr>,
    ) -> Result<Vec<RangeColumn>> {
        let compared = sides.iter().flatten().filter(|column| common.iter().any(|name| *name == column.name));
        compared.for_each(|column| self.note_read(column.demanded));
        let mut merged = HashSet::new();
        let by_name = sides.each_ref().map(|side| values_by_name(side));
        let mut columns = Vec::new();
        for name in common {
            if !merged.insert(name.as_str()) {
                bail!(DUPLICATE_COLUMN, "column name \"{name}\" appears more than once in USING clause");
            }
            let value = |side: usize, noun: &str| match by_name[side].get(name.as_str()) {
                Some(Some(value)) => Ok(Operand { expr: (*value).clone(), at: 0 }),
                Some(None) => {
                    bail!(AMBIGUOUS_COLUMN, "common column name \"{name}\" appears more than once in {noun} table")
                }
                None => bail!(
                    UNDEFINED_COLUMN,
                    "column \"{name}\" specified in USING clause does not exist in {noun} table"
                ),
            };
            let (value, condition) =
                self.merge_column(kind, value(0, "left")?, value(1, "right")?).map_err(|mut error| {
                    error.position = None;
                    error
                })?;
            self.mark_used(&condition);
            conditions.push(condition);
            columns.push(RangeColumn::new(name, value));
        }
        columns.extend(sides.iter().flatten().filter(|column| !merged.contains(&*column.name)).cloned());
        if columns.len() > MAX_JOIN_COLUMNS {
            bail!(PROGRAM_LIMIT_EXCEEDED, "joins can have at most {MAX_JOIN_COLUMNS} columns");
        }
        Ok(columns)
    }

    /// The merged value, and the condition.
    fn merge_column(&mut self, kind: JoinKind, left: Operand, right: Operand) -> Result<(Expr, Expr)> {
        let (mut values, ty) = self.unified(vec![left.clone(), right.clone()], "JOIN/USING")?;
        let is_cast = |side: &Operand| side.ty().with_collation(ty.collation()) != ty;
        let mut value = match kind {
            JoinKind::Full => Expr::new(Op::Coalesce, values, ty),
            JoinKind::Right => values.swap_remove(1),
            JoinKind::Inner if is_cast(&left) && !is_cast(&right) => values.swap_remove(1),
            _ => values.swap_remove(0),
        };
        // The other side's collation counts in the comparison, and not for the merged column.
        self.assign_collations(&mut value)?;
        let ty = if ty.is_collatable() { ty.with_collation(value.ty.collation()) } else { ty };
        let value =
            if value.ty == ty { value } else { Expr::new(Op::Relabel(expr::Syntax::HiddenCast), vec![value], ty) };
        Ok((value, self.binary(&ast::Operator::new("="), left, right, 0)?))
    }
}

/// `None` for a name that repeats.
fn values_by_name(columns: &[RangeColumn]) -> HashMap<&str, Option<&Expr>> {
    let mut values = HashMap::new();
    for column in columns {
        values.entry(&*column.name).and_modify(|value| *value = None).or_insert(Some(&column.value));
    }
    values
}

fn common_names([left, right]: &[Vec<RangeColumn>; 2]) -> Vec<String> {
    let mut right: HashSet<&str> = right.iter().map(|column| &*column.name).collect();
    left.iter().filter(|column| right.remove(&*column.name)).map(|column| column.name.to_string()).collect()
}
