//! Reads from a scan's conditions which members of a family it can leave out.

use std::sync::Arc;

use catalog::{ColumnMap, ConstraintKind, Family};
use expr::{Expr, Op, Test};
use types::{CompareOp, Result};

use super::index_match::is_key;
use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::implies;
use crate::optimize::properties::scan_columns;
use crate::plan::{KeyTest, Pruning, Scan};

struct Reader<'a> {
    optimizer: &'a Optimizer<'a>,
    columns: ColumnSet,
    /// Every part of a partition key in the family, over the scan's columns if it reads them.
    keys: Vec<Option<Expr>>,
    values: Vec<Expr>,
}

impl Optimizer<'_> {
    /// Its `inputs` are the members that constants do not rule out.
    pub(super) fn pruning(&self, scan: &Scan, family: &Arc<Family>) -> Result<Pruning> {
        let mut stored: Vec<Expr> = Vec::new();
        let mut numbers = |member: &catalog::Member| {
            let Some(key) = &member.table.partition_key else { return Vec::new() };
            let to_root = ColumnMap::between(&member.table, family.root());
            let mut number = |part: Expr| {
                stored.iter().position(|known| *known == part).unwrap_or_else(|| {
                    stored.push(part);
                    stored.len() - 1
                })
            };
            key.parts.iter().map(|part| number(to_root.translate(part))).collect()
        };
        let keys = family.members.iter().map(&mut numbers).collect();
        let mut reader = Reader {
            optimizer: self,
            columns: scan_columns(scan),
            keys: stored.iter().map(|part| self.index_expression(part, scan)).collect(),
            values: Vec::new(),
        };
        let test = KeyTest::And(scan.filter.iter().map(|condition| reader.test(condition)).collect());
        let mut pruning = Pruning { family: family.clone(), keys, test, values: reader.values, inputs: Vec::new() };
        let constants: Vec<_> = pruning.values.iter().map(|value| value.as_constant().cloned()).collect();
        pruning.inputs = pruning.survivors(&constants)?;
        Ok(pruning)
    }

    /// Whether the scan's conditions contradict one of its table's CHECK constraints.
    pub(super) fn is_excluded_by_checks(&self, scan: &Scan) -> bool {
        scan.table.constraints.iter().any(|constraint| match &constraint.kind {
            ConstraintKind::Check(check)
                if constraint.validated && check.volatility() == functions::Volatility::Immutable =>
            {
                self.index_expression(&check.clone().negated(), scan)
                    .is_some_and(|broken| implies(&scan.filter, &broken))
            }
            _ => false,
        })
    }
}

impl Reader<'_> {
    fn test(&mut self, condition: &Expr) -> KeyTest {
        self.understood(condition).unwrap_or(KeyTest::And(Vec::new()))
    }

    fn understood(&mut self, condition: &Expr) -> Option<KeyTest> {
        if let Some(test) = self.truth(condition, true) {
            return Some(test);
        }
        match (&condition.op, &condition.args[..]) {
            (&Op::Compare(op), [left, right]) => {
                self.compare(left, op, right).or_else(|| self.compare(right, op.flipped(), left))
            }
            (&Op::Quantified { test: Test::Compare(op), all }, [key, array]) => {
                Some(KeyTest::Quantified { key: self.key(key)?, op, all, array: self.value(array)? })
            }
            (Op::IsNull, [key]) => Some(KeyTest::IsNull { key: self.key(key)?, negated: false }),
            (&Op::Is(value), [key]) => self.truth(key, value),
            (Op::Not, [inner]) => match inner.op {
                Op::IsNull => Some(KeyTest::IsNull { key: self.key(&inner.args[0])?, negated: true }),
                Op::Is(value) => {
                    let unknown = KeyTest::IsNull { key: self.key(&inner.args[0])?, negated: false };
                    Some(KeyTest::Or(vec![self.truth(&inner.args[0], !value)?, unknown]))
                }
                _ => self.truth(inner, false),
            },
            (Op::And, parts) => Some(KeyTest::And(parts.iter().map(|part| self.test(part)).collect())),
            (Op::Or, arms) => Some(KeyTest::Or(arms.iter().map(|arm| self.test(arm)).collect())),
            _ => None,
        }
    }

    fn truth(&mut self, key: &Expr, value: bool) -> Option<KeyTest> {
        self.compare(key, CompareOp::Eq, &Expr::boolean(value))
    }

    fn compare(&mut self, key: &Expr, op: CompareOp, value: &Expr) -> Option<KeyTest> {
        Some(KeyTest::Compare { key: self.key(key)?, op, value: self.value(value)? })
    }

    fn key(&self, operand: &Expr) -> Option<usize> {
        self.keys.iter().position(|key| key.as_ref().is_some_and(|key| is_key(operand, key)))
    }

    fn value(&mut self, value: &Expr) -> Option<usize> {
        (!self.columns.meets(value) && !self.optimizer.is_volatile(value)).then(|| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}
