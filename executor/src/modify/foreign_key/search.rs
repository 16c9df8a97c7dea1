//! Finding keys in a table that may be partitioned.

use std::sync::Arc;

use catalog::{Database, Family, Table};
use storage::{LockMode, Snapshot};
use types::{Batch, Result, Type};

use super::finder::{Finder, KeyReader, Keys, Take};
use crate::Statement;
use crate::modify::after::Session;

pub(super) struct Search {
    /// For the table itself, which has no rows if it is partitioned.
    whole: Finder,
    pub family: Option<Arc<Family>>,
    /// By member, for those that have been searched.
    partitions: Vec<Option<Finder>>,
    mode: LockMode,
}

/// Rows of a table's heirs take no part in its foreign keys.
fn partitions_of(database: &Database, table: &Arc<Table>) -> Option<Arc<Family>> {
    table.is_partitioned().then(|| database.family(table)).flatten()
}

impl Search {
    /// The table is locked in `mode`, and partitions will be too.
    pub fn new(
        session: &dyn Session,
        database: &Database,
        table: &Arc<Table>,
        (columns, types): (&[usize], &[Type]),
        mode: LockMode,
    ) -> Result<Self> {
        let family = partitions_of(database, table);
        let partitions = family.iter().flat_map(|family| &family.members).map(|_| None).collect();
        Ok(Self { whole: Finder::new(KeyReader::new(session, table, columns, types)?), family, partitions, mode })
    }

    pub fn reader(&self) -> &KeyReader {
        &self.whole.reader
    }

    /// Whether it was made for the table as it is now.
    pub fn is_for(&self, database: &Database, table: &Arc<Table>) -> bool {
        let family = self.family.iter().zip(partitions_of(database, table));
        Arc::ptr_eq(&self.reader().table, table) && family.into_iter().all(|(own, now)| Arc::ptr_eq(own, &now))
    }

    pub fn find(
        &mut self,
        statement: &Statement,
        session: &dyn Session,
        snapshot: &Snapshot,
        keys: &Keys,
        take: Take<'_>,
    ) -> Result<()> {
        let Some(family) = self.family.clone() else {
            return self.whole.find(statement, session, snapshot, keys, None, take);
        };
        let mut pending = vec![(0, (0..keys.len() as u32).collect::<Vec<_>>())];
        while let Some((place, chosen)) = pending.pop() {
            let member = &family.members[place];
            if member.table.is_partitioned() {
                let shares = member.children.iter().copied().zip(self.share_out(&family, place, keys, &chosen)?);
                pending.extend(shares.rev().filter(|(_, share)| !share.is_empty()));
                continue;
            }
            let database = session.lock_table(member.table.oid, self.mode)?;
            let Some(table) = database.table(member.table.oid) else { continue };
            let finder = match &mut self.partitions[place] {
                Some(kept) if Arc::ptr_eq(&kept.reader.table, table) => kept,
                slot => {
                    let whole = &self.whole.reader;
                    let columns: Vec<_> =
                        whole.columns.iter().map(|&position| member.columns.position(position)).collect();
                    let types: Vec<_> = whole.casts.iter().map(|cast| cast.ty.plain()).collect();
                    slot.insert(Finder::new(KeyReader::new(session, table, &columns, &types)?))
                }
            };
            finder.find(statement, session, snapshot, keys, Some(&chosen), take)?;
        }
        Ok(())
    }

    /// For each partition of a member, the keys that could be in it.
    fn share_out(&self, family: &Family, place: usize, keys: &Keys, chosen: &[u32]) -> Result<Vec<Vec<u32>>> {
        let (member, reader) = (&family.members[place], self.reader());
        let part_of = |expr: &expr::Expr| {
            let position = expr.as_column()?.0 as usize;
            let part = reader.columns.iter().position(|&column| member.columns.position(column) == position);
            part.filter(|&part| reader.can_narrow(part))
        };
        let parts =
            member.table.partition_key.iter().flat_map(|key| &key.parts).map(part_of).collect::<Option<Vec<_>>>();
        let Some((parts, partitions)) =
            parts.zip(member.partitions.as_ref().filter(|it| !it.has_classes.contains(&true)))
        else {
            return Ok(vec![chosen.to_vec(); member.children.len()]);
        };
        let values =
            parts.into_iter().map(|part| reader.wanted_values(part, keys, Some(chosen))).collect::<Result<_>>()?;
        let mut shares = vec![Vec::new(); member.children.len()];
        for (&key, number) in chosen.iter().zip(partitions.route(&Batch::new(values, chosen.len()))) {
            number.into_iter().for_each(|number| shares[number].push(key));
        }
        Ok(shares)
    }
}
