//! Checking all of a table's rows against a foreign key.

use std::sync::Arc;

use catalog::{Constraint, Table};
use storage::am::ScanRequest;
use types::{BATCH_ROWS, Result};

use super::child::{ParentSearch, orphans};
use crate::Statement;

/// It locks no rows: the constraint is in force for other transactions already, or they are locked out.
pub fn validate_foreign_key(
    statement: &Statement,
    child: &Arc<Table>,
    parent: &Arc<Table>,
    constraint: &Constraint,
) -> Result<()> {
    let Some(key) = constraint.foreign_key() else { return Ok(()) };
    let (relations, snapshot) = (&*statement.relations, &statement.transaction().snapshot());
    let reader = ParentSearch::new(relations, child, parent, key)?.child;
    let request =
        ScanRequest { snapshot, prefetcher: &statement.prefetcher, columns: &reader.scan_columns(), keys: &[] };
    let mut scan = reader.heap.begin_scan(request)?;
    let workers = statement.limits.workers.min(runtime::workers());
    let parts = if workers > 1 { scan.split(workers) } else { None }.unwrap_or_else(|| vec![scan]);
    let check = |mut scan: Box<dyn storage::am::Scan>| {
        let mut search = ParentSearch::new(relations, child, parent, key)?;
        while let Some(stored) = scan.next(16 * BATCH_ROWS)? {
            let keys = search.child.keys(statement, &stored)?;
            let mut found = vec![false; keys.len()];
            search.parent.find(statement, relations, snapshot, &keys, &mut |_, matches| {
                matches.iter().for_each(|each| found[each.key as usize] = true);
                Ok(())
            })?;
            if let Some(row) = orphans(key, &keys, &found).next() {
                return Err(search.violation(statement, constraint, &stored, row));
            }
        }
        Ok(())
    };
    runtime::parallel(parts, check).map(drop)
}
