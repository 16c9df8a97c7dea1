//! Partition keys and bounds as SQL.

use catalog::{ColumnMap, IndexKey, PartitionBound, PartitionKey, RangeEnd, Table};
use expr::{Expr, Op};
use types::{Result, SortOrder, Value};

use super::definitions::Printer;

impl Printer<'_> {
    pub fn partition_key(&self, table: &Table, key: &PartitionKey) -> Result<String> {
        let parts = key.parts.iter().zip(&key.classes).zip(&key.named).map(|((part, hashing), &[class, collation])| {
            let hashing = hashing.as_ref().map(|class| format!(" {}", parser::quote_identifier(&class.name)));
            let key = IndexKey { class, collation, ..IndexKey::new(part.clone(), SortOrder::ASCENDING) };
            Ok(self.key_with_class(table, &key)? + &hashing.unwrap_or_default())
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
                    let each = bound.iter().filter_map(|bound| bound.condition(&parts)).flat_map(Expr::into_conjuncts);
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
        } else if let Some(range) = bound.condition(parts) {
            not_nulls = range.into_conjuncts();
            ranges.push(Expr::and(not_nulls.split_off(parts.len())));
        }
    }
    if ranges.is_empty() {
        return PartitionBound::List(listed.clone()).condition(parts).filter(|_| !listed.is_empty());
    }
    Some(Expr::predicate(Op::And, not_nulls.into_iter().chain([Expr::or(ranges)]).collect()))
}
