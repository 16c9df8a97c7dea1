//! Partitioning and inheritance.

use types::{Result, bail, error};

use super::{Parser, syntax};
use crate::ast::{Lineage, LineageChange, PartitionBound, PartitionBoundKind, PartitionBy, PartitionStrategy};

impl Parser<'_> {
    /// What follows a table's elements. `lineage` has the parent already if that came from `PARTITION OF`.
    pub(super) fn lineage(&mut self, mut lineage: Lineage) -> Result<Lineage> {
        if !lineage.parents.is_empty() {
            lineage.bound = Some(self.partition_bound()?);
        } else if self.eat("inherits") {
            lineage.parents = self.parenthesized_list(Self::qualified_name)?;
        }
        if self.eat_phrase(&["partition", "by"])? {
            let at = self.at();
            let strategy = match self.name()?.to_lowercase().as_str() {
                "range" => PartitionStrategy::Range,
                "list" => PartitionStrategy::List,
                "hash" => PartitionStrategy::Hash,
                other => {
                    return Err(
                        error!(INVALID_PARAMETER_VALUE, "unrecognized partitioning strategy \"{other}\"").at(at)
                    );
                }
            };
            lineage.partition_by = Some(PartitionBy { strategy, parts: self.parenthesized_list(Self::index_value)? });
        }
        Ok(lineage)
    }

    fn partition_bound(&mut self) -> Result<PartitionBound> {
        if self.peek() == "default" {
            let at = self.at();
            self.advance();
            return Ok(PartitionBound { kind: PartitionBoundKind::Default, at });
        }
        self.expect_all(&["for", "values"])?;
        let at = self.at();
        let kind = if self.eat("in") {
            PartitionBoundKind::List(self.parenthesized_list(Self::expr)?)
        } else if self.eat("from") {
            let from = self.parenthesized_list(Self::expr)?;
            self.expect("to")?;
            PartitionBoundKind::Range { from, to: self.parenthesized_list(Self::expr)? }
        } else {
            self.expect("with")?;
            self.hash_bound(at)?
        };
        Ok(PartitionBound { kind, at })
    }

    fn hash_bound(&mut self, at: usize) -> Result<PartitionBoundKind> {
        let (mut modulus, mut remainder) = (None, None);
        for (at, name, value) in
            self.parenthesized_list(|parser| Ok((parser.at(), parser.name()?, parser.small_integer()?)))?
        {
            let slot = match name.as_str() {
                "modulus" => &mut modulus,
                "remainder" => &mut remainder,
                _ => return Err(syntax(format!("unrecognized hash partition bound specification \"{name}\""), at)),
            };
            if slot.replace(value).is_some() {
                bail!(DUPLICATE_OBJECT, "{name} for hash partition provided more than once");
            }
        }
        let missing = |name| syntax(format!("{name} for hash partition must be specified"), at);
        Ok(PartitionBoundKind::Hash {
            modulus: modulus.ok_or_else(|| missing("modulus"))?,
            remainder: remainder.ok_or_else(|| missing("remainder"))?,
        })
    }

    /// `ATTACH PARTITION` or `DETACH PARTITION`, either of which is its statement's only action.
    pub(super) fn partition_change(&mut self, of_index: bool) -> Result<Option<LineageChange>> {
        if self.eat_phrase(&["attach", "partition"])? {
            let partition = self.qualified_name()?;
            let bound = (!of_index).then(|| self.partition_bound()).transpose()?;
            return Ok(Some(LineageChange::Attach { partition, bound }));
        }
        if of_index || !self.eat_phrase(&["detach", "partition"])? {
            return Ok(None);
        }
        let (partition, concurrently) = (self.qualified_name()?, self.eat("concurrently"));
        Ok(Some(LineageChange::Detach { partition, concurrently, finalize: !concurrently && self.eat("finalize") }))
    }

    pub(super) fn inheritance_change(&mut self) -> Result<Option<LineageChange>> {
        if self.eat_all(&["no", "inherit"]) {
            return self.qualified_name().map(LineageChange::NoInherit).map(Some);
        }
        Ok(self.after("inherit", Self::qualified_name)?.map(LineageChange::Inherit))
    }
}
