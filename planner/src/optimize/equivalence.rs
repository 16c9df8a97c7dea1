//! Conditions that follow from others, and that can be tested earlier than those.

use expr::{Expr, Op, Test};
use hashbrown::{HashMap, HashSet};
use types::CompareOp;

use super::Optimizer;
use super::column_set::ColumnSet;
use super::conditions::{as_equality, conjuncts, has_subplan, is_harmless, key_column};
use crate::plan::{Node, Plan, key_operand};

impl Optimizer<'_> {
    /// From `a = b AND b = c AND a < 5`, also `b < 5` and `c < 5`. `local` has the columns that vary from row to row.
    pub(super) fn implied_by_equalities(&self, conditions: &[Expr], local: &ColumnSet) -> Vec<Expr> {
        let is_member = |expr: &Expr| key_column(expr).is_some_and(|id| local.contains(id));
        let mut equals: HashMap<_, Vec<_>> = HashMap::new();
        for (a, b) in conditions.iter().filter_map(as_equality).filter(|(a, b)| is_member(a) && is_member(b)) {
            equals.entry(key_column(a)).or_default().push((a, b));
            equals.entry(key_column(b)).or_default().push((b, a));
        }
        let mut implied = Vec::new();
        for condition in conditions.iter().filter(|_| !equals.is_empty()) {
            let Some(restriction) = self.as_restriction(condition, local) else { continue };
            let mut reached: HashSet<_> = HashSet::from([key_column(&restriction.args[0])]);
            let mut pending = vec![restriction];
            while let Some(known) = pending.pop() {
                for (from, to) in equals.get(&key_column(&known.args[0])).into_iter().flatten() {
                    if !reached.contains(&key_column(to))
                        && let Some(new) = self.transfer(&known, from, to)
                    {
                        reached.insert(key_column(to));
                        pending.push(new.clone());
                        implied.push(new);
                    }
                }
            }
        }
        let mut seen: HashSet<&Expr> = conditions.iter().filter(|_| !implied.is_empty()).collect();
        implied.iter().filter(|new| seen.insert(new)).cloned().collect()
    }

    /// What a join's equalities and the filters inside its left side say of the right rows that can match.
    pub(super) fn implied_for_right(&self, left: &Plan, right: &ColumnSet, conditions: &[Expr]) -> Vec<Expr> {
        let mut implied = Vec::new();
        for (from, to) in conditions.iter().filter_map(as_equality).flat_map(|(a, b)| [(a, b), (b, a)]) {
            let Some(id) = key_column(from).filter(|_| key_column(to).is_some_and(|id| right.contains(id))) else {
                continue;
            };
            for plan in left.nodes() {
                if let Node::Scan(scan) = &plan.node
                    && scan.attribute(id).is_some()
                {
                    let visible_only_there = |known: &Expr| known.args[1].columns().next().is_some();
                    let known = scan.filter.iter().filter_map(|each| self.as_restriction(each, &ColumnSet::of(&[id])));
                    let known = known.filter(|known| !visible_only_there(known));
                    implied.extend(known.filter_map(|known| self.transfer(&known, from, to)));
                }
            }
        }
        implied
    }

    /// `column op value` or `column = ANY (values)`, with the column first.
    fn as_restriction(&self, condition: &Expr, local: &ColumnSet) -> Option<Expr> {
        let is_key = |expr: &Expr| key_column(expr).is_some_and(|id| local.contains(id));
        let is_fixed = |expr: &Expr| !local.meets(expr) && !self.is_volatile(expr) && !has_subplan(expr);
        match (&condition.op, &condition.args[..]) {
            (Op::Compare(CompareOp::Ne), _) => None,
            (Op::Compare(_) | Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false }, [key, value])
                if is_key(key) && is_fixed(value) =>
            {
                Some(condition.clone())
            }
            (Op::Compare(op), [value, key]) if is_key(key) && is_fixed(value) => {
                Some(Expr::compare(op.flipped(), key.clone(), value.clone()))
            }
            _ => None,
        }
    }

    /// Restates a restriction of the column under `from` for `to`, which equals it.
    fn transfer(&self, known: &Expr, from: &Expr, to: &Expr) -> Option<Expr> {
        let (key, value) = (&known.args[0], &known.args[1]);
        if key.ty.is(from.ty) {
            return Some(Expr::predicate(known.op.clone(), vec![to.clone(), value.clone()]));
        }
        // The equality is of a wider type, so the value takes the column's casts.
        let Op::Compare(op) = known.op else { return None };
        let mut widened = from.clone();
        widened.substitute(&|_| Some(value.clone()));
        (key.ty.is(key_operand(from).ty) && self.simplify(&mut widened).is_ok())
            .then(|| Expr::compare(op, to.clone(), widened))
    }

    /// From `(a AND x) OR (b AND y)`, `a OR b`, where `a` and `b` do not use the `other` side of a join.
    pub(super) fn implied_by_alternatives(&self, condition: &Expr, other: &ColumnSet) -> Option<Expr> {
        if condition.op != Op::Or {
            return None;
        }
        let usable = |part: &&Expr| !other.meets(part) && is_harmless(part) && !self.is_volatile(part);
        let of_arm = |arm| {
            let parts: Vec<Expr> = conjuncts(arm).iter().filter(usable).cloned().collect();
            (!parts.is_empty()).then(|| Expr::and(parts))
        };
        let mut implied = Expr::or(condition.args.iter().map(of_arm).collect::<Option<Vec<_>>>()?);
        self.simplify(&mut implied).ok().map(|()| implied)
    }
}
