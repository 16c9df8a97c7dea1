//! Which of a scan's conditions an index can answer.

use std::borrow::Cow;

use catalog::Index;
use expr::{ColumnId, Expr, Op, Syntax, Test};
use functions::index::IndexMethod;
use smallvec::SmallVec;
use types::like::Pattern;
use types::{CompareOp, Type, Value};

use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::{as_bound, as_not_null, conjuncts, has_parameter, implies};
use crate::optimize::properties::scan_column;
use crate::plan::{IndexCondition, Scan, key_operand};

#[derive(Default)]
pub(super) struct IndexMatch {
    pub conditions: Vec<IndexCondition>,
    /// The places in the scan's list of the conditions that need no further test.
    pub answered: SmallVec<[usize; 4]>,
    /// How many of the first keys are set equal to one value each.
    pub equalities: usize,
    /// The same for all the conditions that narrow the search, those that must be tested again too.
    pub used: SmallVec<[usize; 4]>,
    /// How many of the first keys bound the ranges. Conditions on later ones skip within those.
    pub bounding: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Equality,
    Null,
    List,
    Bound,
}

impl Optimizer<'_> {
    /// An index's expression in terms of the scan's columns. None if the query does not use one of those.
    pub(super) fn index_expression(&self, stored: &Expr, scan: &Scan) -> Option<Expr> {
        let column = |position: ColumnId| Some(self.column(scan_column(scan, position.0 as usize)?));
        if let Some(position) = stored.as_column() {
            return column(position);
        }
        let mut expr = stored.columns().all(|position| column(position).is_some()).then(|| stored.clone())?;
        expr.substitute(&column);
        self.simplify(&mut expr).ok().map(|()| expr)
    }

    /// None for a partial index that may lack some of the rows.
    pub(super) fn match_index(
        &self,
        index: &Index,
        scan: &Scan,
        local: &ColumnSet,
        conditions: &[Expr],
    ) -> Option<IndexMatch> {
        let mut found = IndexMatch::default();
        if let Some(predicate) = &index.predicate {
            let predicate = self.index_expression(predicate, scan)?;
            if !implies(conditions, &predicate) {
                let might_with_values = conditions.iter().any(|condition| {
                    has_parameter(condition) && ColumnSet::from_iter(predicate.columns()).meets(condition)
                });
                self.guessed_parameter.set(self.guessed_parameter.get() || might_with_values);
                return None;
            }
            found.answered.extend((0..conditions.len()).filter(|&at| conjuncts(&predicate).contains(&conditions[at])));
        }
        let mut is_bounding = true;
        for (position, key) in index.keys.iter().enumerate() {
            let Some(key) = self.index_expression(&key.expr, scan) else {
                is_bounding = false;
                continue;
            };
            if let Some(class) = (!index.is_btree()).then(|| index.search_class(position)).flatten() {
                self.match_class(class, (position, &key), local, conditions, &mut found);
                continue;
            }
            let on_key = |(at, condition)| self.role(condition, &key, local).map(|(role, test)| (role, at, test));
            let mut usable: SmallVec<[_; 2]> = conditions.iter().enumerate().filter_map(on_key).collect();
            let is_hashed = index.method == IndexMethod::Hash;
            usable.retain(|(role, ..)| !is_hashed || matches!(role, Role::Equality | Role::List));
            let best = usable.iter().map(|(role, ..)| *role).min().unwrap_or(Role::Bound);
            if best == Role::Equality {
                usable.retain(|(role, ..)| *role == best);
                usable.truncate(1);
            }
            let known = found.conditions.len();
            for (_, at, test) in usable {
                found.answered.extend((!is_hashed).then_some(at));
                found.used.push(at);
                found.conditions.push(IndexCondition::new(position, test.into_owned()));
            }
            if best == Role::Bound && !is_hashed {
                for (at, condition) in conditions.iter().enumerate() {
                    let implied = self.implied_bounds(condition, &key, local);
                    found.used.extend((!implied.is_empty()).then_some(at));
                    found
                        .conditions
                        .extend(implied.into_iter().map(|condition| IndexCondition::new(position, condition)));
                }
                if is_bounding && index.is_btree() && conditions.iter().any(|condition| condition.op == Op::Or) {
                    let keys = index.keys[position..].iter().map_while(|key| self.index_expression(&key.expr, scan));
                    let bound = self.row_bound(conditions, keys, local);
                    found.conditions.extend(bound.map(|condition| IndexCondition::new(position, condition)));
                }
            }
            found.bounding += usize::from(is_bounding && found.conditions.len() > known);
            found.equalities += usize::from(best == Role::Equality && found.equalities == position);
            is_bounding &= best != Role::Bound;
        }
        Some(found)
    }

    /// What a comparison of rows, which has been spelled out with AND and OR, says of these keys together.
    fn row_bound(&self, conditions: &[Expr], keys: impl Iterator<Item = Expr>, local: &ColumnSet) -> Option<Expr> {
        let (mut facts, mut fields, mut values, mut side) = (Cow::Borrowed(conditions), Vec::new(), Vec::new(), None);
        for key in keys.take_while(|key| !key.ty.is(Type::RECORD)) {
            let steps = facts.iter().filter_map(|fact| RowStep::of(fact, &facts, local));
            let steps = steps.filter(|step| is_key(step.operand, &key) && !self.is_volatile(step.value));
            let steps = steps.filter(|step| side.is_none_or(|side| side == step.op));
            let Some(step) = steps.max_by_key(|step| step.on_tie.is_some()) else { break };
            fields.push(step.operand.clone());
            values.push(step.value.clone());
            side = Some(step.op);
            facts = step.on_tie.map(Expr::into_conjuncts).unwrap_or_default().into();
        }
        let row = |fields| Expr::new(Op::Row, fields, Type::RECORD);
        side.filter(|_| fields.len() > 1).map(|op| Expr::compare(op, row(fields), row(values)))
    }

    /// The condition with the key first, if the index can test it.
    fn role<'e>(&self, condition: &'e Expr, key: &Expr, local: &ColumnSet) -> Option<(Role, Cow<'e, Expr>)> {
        let fixed = |value: &Expr| !local.meets(value) && !self.is_volatile(value);
        let role = match (&condition.op, &condition.args[..]) {
            (
                Op::Compare(CompareOp::Eq) | Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false },
                [a, b],
            ) if let Some(value) =
                [(a, b), (b, a)].into_iter().find(|(it, _)| is_reordered(it, key)).map(|it| it.1) =>
            {
                let role = if matches!(condition.op, Op::Compare(_)) { Role::Equality } else { Role::List };
                let test = || Expr::predicate(condition.op.clone(), vec![key.clone(), value.clone()]);
                return (fixed(value) && (role == Role::Equality || value == b)).then(|| (role, Cow::Owned(test())));
            }
            (&Op::Compare(op), [first, second]) if op != CompareOp::Ne => {
                let role = if op == CompareOp::Eq { Role::Equality } else { Role::Bound };
                if is_key(second, key) && fixed(first) {
                    return Some((role, Cow::Owned(Expr::compare(op.flipped(), second.clone(), first.clone()))));
                }
                (is_key(first, key) && fixed(second)).then_some(role)?
            }
            (Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false }, [operand, array]) => {
                (is_key(operand, key) && fixed(array)).then_some(Role::List)?
            }
            // Its values may come from outer rows, and then only the index can tell which side of each is the key.
            (Op::Or, arms) if condition != key => {
                runtime::check_stack().ok()?;
                let equality = |arm| self.role(arm, key, local).filter(|(role, _)| *role == Role::Equality);
                let tests = arms.iter().map(|arm| Some(equality(arm)?.1)).collect::<Option<Vec<_>>>()?;
                let (operand, ty) = (&tests[0].args[0], tests[0].args[1].ty.plain());
                let value = |test: &Cow<'_, Expr>| {
                    (test.args[0] == *operand && test.args[1].ty.is(ty)).then(|| test.args[1].clone())
                };
                let array = Expr::new(Op::Array, tests.iter().map(value).collect::<Option<_>>()?, ty.array()?);
                let any = Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false };
                return Some((Role::List, Cow::Owned(Expr::predicate(any, vec![operand.clone(), array]))));
            }
            (Op::IsNull, [operand]) => is_key(operand, key).then_some(Role::Null)?,
            _ if as_not_null(condition).is_some_and(|operand| is_key(operand, key)) => Role::Bound,
            _ => {
                let value = condition.op != Op::Not;
                let tested = if value { condition } else { &condition.args[0] };
                let test = || Cow::Owned(Expr::compare(CompareOp::Eq, key.clone(), Expr::boolean(value)));
                return (tested == key).then(|| (Role::Equality, test()));
            }
        };
        Some((role, Cow::Borrowed(condition)))
    }

    /// Bounds that narrow the search, though the condition must still be tested.
    fn implied_bounds(&self, condition: &Expr, key: &Expr, local: &ColumnSet) -> Vec<Expr> {
        match (&condition.op, &condition.args[..]) {
            (Op::Call(function, _), [operand, pattern]) if function.symbol == Some("~~") && is_key(operand, key) => {
                self.guessed_parameter.set(self.guessed_parameter.get() || has_parameter(pattern));
                prefix_bounds(operand, pattern).unwrap_or_default()
            }
            (Op::Call(function, _), [operand, value]) if is_reordered(operand, key) && operand.ty.is(Type::TEXT) => {
                let text = Type::TEXT.with_collation(key.ty.collation());
                let operand = Expr::new(Op::Relabel(Syntax::HiddenCast), vec![key.clone()], text);
                match function.bytewise_comparison() {
                    Some(op)
                        if key.ty.collation().orders_by_bytes() && !local.meets(value) && !self.is_volatile(value) =>
                    {
                        vec![Expr::compare(op, operand, value.clone())]
                    }
                    _ if function.symbol == Some("~~") => {
                        self.guessed_parameter.set(self.guessed_parameter.get() || has_parameter(value));
                        prefix_bounds(&operand, value).unwrap_or_default()
                    }
                    _ => Vec::new(),
                }
            }
            (Op::Or, _) => {
                let step = RowStep::of(condition, &[], local)
                    .filter(|step| is_key(step.operand, key) && !self.is_volatile(step.value));
                Vec::from_iter(step.map(|step| Expr::compare(step.op, step.operand.clone(), step.value.clone())))
            }
            _ => Vec::new(),
        }
    }
}

/// `a > x OR (a = x AND rest)` implies `a >= x`, and `rest` where they tie. So does `a > x OR rest`, beside the
/// fact that `a >= x`.
struct RowStep<'a> {
    operand: &'a Expr,
    /// `>=` or `<=`.
    op: CompareOp,
    value: &'a Expr,
    on_tie: Option<Expr>,
}

impl<'a> RowStep<'a> {
    fn of(condition: &'a Expr, facts: &[Expr], local: &ColumnSet) -> Option<Self> {
        let (first, others) = if condition.op == Op::Or { condition.args.split_first()? } else { (condition, &[][..]) };
        let (operand, strict, value) = as_bound(first, local)?;
        let op = match strict {
            CompareOp::Gt | CompareOp::Ge => CompareOp::Ge,
            CompareOp::Lt | CompareOp::Le => CompareOp::Le,
            CompareOp::Eq | CompareOp::Ne => return None,
        };
        let ties = |part: &Expr| as_bound(part, local) == Some((operand, CompareOp::Eq, value));
        let is_given = facts.iter().any(|fact| as_bound(fact, local) == Some((operand, op, value)));
        if !is_given && !others.iter().all(|arm| conjuncts(arm).iter().any(ties)) {
            return None;
        }
        let untied = |arm| Expr::and(conjuncts(arm).iter().filter(|part| !ties(part)).cloned());
        let rests: Vec<Expr> = others.iter().map(untied).collect();
        Some(Self { operand, op, value, on_tie: (strict != op && !rests.is_empty()).then(|| Expr::or(rests)) })
    }
}

/// Whether the operand is the key, perhaps under casts that keep its order.
pub(super) fn is_key(operand: &Expr, key: &Expr) -> bool {
    let same =
        |a: &Expr, b: &Expr| a.op == b.op && a.args == b.args && a.ty.is(b.ty) && a.ty.collation() == b.ty.collation();
    same(operand, key) || same(key_operand(operand), key)
}

/// Whether the key is this text in another order, under which the same texts are equal.
fn is_reordered(operand: &Expr, key: &Expr) -> bool {
    let is_exact = |expr: &Expr| expr.ty.collation().is_deterministic() && expr.ty.element().is_none();
    key.before_collation().is_some_and(|text| is_key(operand, text)) && is_exact(operand) && is_exact(key)
}

/// Text sorts by its bytes, so the strings that start alike lie together.
fn prefix_bounds(operand: &Expr, pattern: &Expr) -> Option<Vec<Expr>> {
    let pattern = Pattern::new(pattern.as_constant().and_then(Value::as_str)?, false).ok()?;
    let prefix = str::from_utf8(pattern.prefix())
        .ok()
        .filter(|_| operand.ty.is(Type::TEXT) && operand.ty.collation().orders_by_bytes())?;
    let last = prefix.chars().next_back()?;
    let bound = |op, text: String| Expr::compare(op, operand.clone(), Expr::constant(text, Type::TEXT));
    let past =
        char::from_u32(last as u32 + 1).map(|next| format!("{}{next}", &prefix[..prefix.len() - last.len_utf8()]));
    Some([bound(CompareOp::Ge, prefix.into())].into_iter().chain(past.map(|past| bound(CompareOp::Lt, past))).collect())
}
