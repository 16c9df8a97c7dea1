//! Partition keys and bounds as SQL.

use catalog::{ColumnMap, IndexKey, PartitionBound, PartitionKey, RangeEnd, Table};
use expr::{Expr, Op};
use types::{CompareOp, Result, SortOrder, Value};

use super::definitions::Printer;

impl Printer<'_> {
    pub fn partition_key(&self, table: &Table, key: &PartitionKey) -> Result<String> {
        let parts = key.parts.iter().zip(&key.classes).map(|(part, class)| {
            let class = class.as_ref().map(|class| format!(" {}", parser::quote_identifier(&class.name)));
            Ok(self.key(table, &IndexKey::new(part.clone(), SortOrder::ASCENDING))? + &class.unwrap_or_default())
        });
        Ok(format!("{} ({})", key.strategy.name().to_uppercase(), parts.collect::<Result<Vec<_>>>()?.join(", ")))
    }

    /// None unless the table is a partition.
    pub fn partition_bound(&self, table: &Table) -> Option<String> {
        let key = self.environment.catalog().partition_ancestors(table).next()?.partition_key.as_ref()?;
        let value = |part: &Expr, value: &Value| planner::print::literal(value, part.ty, self.environment).0;
        let end = |end: &[RangeEnd]| {
            let each = key.parts.iter().zip(end).map(|(part, end)| match end {
                RangeEnd::Min => "MINVALUE".into(),
                RangeEnd::At(at) => value(part, at),
                RangeEnd::Max => "MAXVALUE".into(),
            });
            each.collect::<Vec<_>>().join(", ")
        };
        Some(match table.bound.as_ref()? {
            PartitionBound::Default => "DEFAULT".into(),
            PartitionBound::List(values) => {
                format!(
                    "FOR VALUES IN ({})",
                    values.iter().map(|each| value(&key.parts[0], each)).collect::<Vec<_>>().join(", ")
                )
            }
            PartitionBound::Range { from, to } => format!("FOR VALUES FROM ({}) TO ({})", end(from), end(to)),
            PartitionBound::Hash { modulus, remainder } => {
                format!("FOR VALUES WITH (modulus {modulus}, remainder {remainder})")
            }
        })
    }

    /// The condition that a partition's rows meet. None if there is none.
    pub fn partition_constraint(&self, table: &Table) -> Result<Option<String>> {
        let (database, mut conditions, mut child) = (self.environment.catalog(), Vec::new(), table);
        for parent in database.partition_ancestors(table) {
            let columns = ColumnMap::between(parent, table);
            let parts: Vec<_> =
                parent.partition_key.iter().flat_map(|key| &key.parts).map(|part| columns.translate(part)).collect();
            let own = match &child.bound {
                Some(PartitionBound::Hash { modulus, remainder }) => {
                    let parts =
                        parts.iter().map(|part| self.expression(part, table)).collect::<Result<Vec<_>>>()?.join(", ");
                    vec![format!("satisfies_hash_partition('{}'::oid, {modulus}, {remainder}, {parts})", parent.oid)]
                }
                Some(PartitionBound::Default) => {
                    let family = database.family(parent);
                    let in_order = family.iter().flat_map(|family| &family.members[0].partitions);
                    let others = in_order.flat_map(|all| &all.tables).filter_map(|other| other.bound.as_ref());
                    let taken = any_bound(&parts, others);
                    taken.into_iter().map(|taken| self.expression(&taken.negated(), table)).collect::<Result<_>>()?
                }
                bound => {
                    let each = bound.iter().filter_map(|bound| condition(&parts, bound)).flat_map(Expr::into_conjuncts);
                    each.map(|each| self.expression(&each, table)).collect::<Result<_>>()?
                }
            };
            conditions.splice(..0, own);
            child = parent;
        }
        Ok(if conditions.len() > 1 { Some(format!("({})", conditions.join(" AND "))) } else { conditions.pop() })
    }
}

/// That a row is within one of these lists or ranges. None if there are none.
fn any_bound<'a>(parts: &[Expr], bounds: impl Iterator<Item = &'a PartitionBound>) -> Option<Expr> {
    let (mut listed, mut ranges, mut not_nulls) = (Vec::new(), Vec::new(), Vec::new());
    for bound in bounds {
        if let PartitionBound::List(values) = bound {
            listed.extend_from_slice(values);
        } else if let Some(range) = condition(parts, bound) {
            not_nulls = range.into_conjuncts();
            ranges.push(Expr::and(not_nulls.split_off(parts.len())));
        }
    }
    if ranges.is_empty() {
        return condition(parts, &PartitionBound::List(listed.clone())).filter(|_| !listed.is_empty());
    }
    Some(Expr::predicate(Op::And, not_nulls.into_iter().chain([Expr::or(ranges)]).collect()))
}

/// For a list or a range.
fn condition(parts: &[Expr], bound: &PartitionBound) -> Option<Expr> {
    let is_null = |part: &Expr| Expr::predicate(Op::IsNull, vec![part.clone()]);
    match bound {
        PartitionBound::List(values) => {
            let (key, present) = (&parts[0], values.iter().filter(|value| !value.is_null()));
            let mut listed: Vec<_> = present.map(|value| Expr::constant(value.clone(), key.ty)).collect();
            let equal = match key.ty.array().filter(|_| listed.len() > 1) {
                Some(array) => {
                    let any = Op::Quantified { test: expr::Test::Compare(CompareOp::Eq), all: false };
                    vec![Expr::predicate(any, vec![key.clone(), Expr::new(Op::Array, listed, array)])]
                }
                None => listed.drain(..).map(|value| Expr::compare(CompareOp::Eq, key.clone(), value)).collect(),
            };
            Some(match values.iter().any(Value::is_null) {
                true => Expr::or([is_null(key)].into_iter().chain(equal)),
                false => Expr::and([is_null(key).negated(), Expr::or(equal)]),
            })
        }
        PartitionBound::Range { from, to } => {
            let same =
                from.iter().zip(to).take_while(|(from, to)| from == to && matches!(from, RangeEnd::At(_))).count();
            let equal = parts.iter().zip(&from[..same]).filter_map(|(part, end)| compare(part, CompareOp::Eq, end));
            let ends = [(from, true), (to, false)]
                .map(|(end, is_lower)| range_condition(&parts[same..], &end[same..], is_lower));
            Some(Expr::and(
                parts.iter().map(|part| is_null(part).negated()).chain(equal).chain(ends.into_iter().flatten()),
            ))
        }
        PartitionBound::Default | PartitionBound::Hash { .. } => None,
    }
}

fn compare(part: &Expr, op: CompareOp, end: &RangeEnd) -> Option<Expr> {
    let RangeEnd::At(value) = end else { return None };
    Some(Expr::compare(op, part.clone(), Expr::constant(value.clone(), part.ty)))
}

fn range_condition(parts: &[Expr], end: &[RangeEnd], is_lower: bool) -> Option<Expr> {
    let values = end.iter().take_while(|each| matches!(each, RangeEnd::At(_))).count();
    let arm = |at: usize| {
        let op = match (is_lower, end.get(at + 1)) {
            (true, None | Some(RangeEnd::Min)) => CompareOp::Ge,
            (true, _) => CompareOp::Gt,
            (false, Some(RangeEnd::Max)) => CompareOp::Le,
            (false, _) => CompareOp::Lt,
        };
        Expr::and(
            (0..=at).filter_map(|part| compare(&parts[part], if part < at { CompareOp::Eq } else { op }, &end[part])),
        )
    };
    (values > 0).then(|| Expr::or((0..values).map(arm)))
}
