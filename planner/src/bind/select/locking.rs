//! FOR UPDATE and its kin.

use expr::{ColumnId, Expr};
use parser::ast;
use types::{Oid, Result, bail};

use crate::bind::binder::{Binder, reject};
use crate::bind::from::Source;
use crate::bind::range::RangeKind;
use crate::plan::{LockRows, LockStrength, LockWait, LockedTable, Node, Plan, Target};

#[derive(Clone, Copy, Debug)]
pub struct RowLock {
    strength: LockStrength,
    wait: LockWait,
}

/// The locks of one level.
#[derive(Default)]
pub struct RowLocks {
    written: Vec<ast::Locking>,
    /// From a clause that named this query in its FROM.
    inherited: Option<RowLock>,
    /// The ranges that are tables to lock.
    pub tables: Vec<(usize, RowLock)>,
    /// The ranges that are subqueries, with the locks that they leave to this level.
    pub subqueries: Vec<(usize, Vec<LockedTable>)>,
}

impl RowLock {
    fn new(written: &ast::Locking) -> Self {
        let strength = match written.strength {
            ast::LockStrength::KeyShare => LockStrength::KeyShare,
            ast::LockStrength::Share => LockStrength::Share,
            ast::LockStrength::NoKeyUpdate => LockStrength::NoKeyUpdate,
            ast::LockStrength::Update => LockStrength::Update,
        };
        let wait = match written.wait {
            ast::LockWait::Block => LockWait::Wait,
            ast::LockWait::SkipLocked => LockWait::SkipLocked,
            ast::LockWait::NoWait => LockWait::NoWait,
        };
        Self { strength, wait }
    }

    pub fn statement(self) -> &'static str {
        match self.strength {
            LockStrength::KeyShare => "SELECT FOR KEY SHARE",
            LockStrength::Share => "SELECT FOR SHARE",
            LockStrength::NoKeyUpdate => "SELECT FOR NO KEY UPDATE",
            LockStrength::Update => "SELECT FOR UPDATE",
        }
    }

    fn clause(self) -> &'static str {
        self.statement().trim_start_matches("SELECT ")
    }
}

impl RowLocks {
    pub fn new(written: &[ast::Locking], inherited: Option<RowLock>) -> Self {
        Self { written: written.to_vec(), inherited, ..Self::default() }
    }

    /// The strongest of those that apply to the FROM item with this name.
    pub fn of(&self, name: Option<&str>) -> Option<RowLock> {
        let applies =
            |it: &&ast::Locking| it.tables.is_empty() || it.tables.iter().any(|table| Some(&*table.name) == name);
        let all = self.written.iter().filter(applies).map(RowLock::new).chain(self.inherited);
        all.reduce(|one, other| RowLock { strength: one.strength.max(other.strength), wait: one.wait.max(other.wait) })
    }

    fn first(&self) -> Option<RowLock> {
        self.written.first().map(RowLock::new).or(self.inherited)
    }
}

pub fn lock_rows(input: Plan, tables: Vec<LockedTable>) -> Plan {
    Plan::new(Node::LockRows(Box::new(LockRows { input, tables })))
}

impl Binder<'_> {
    pub fn refuse_locks(&self, reason: &str, even_inherited: bool) -> Result<()> {
        let locks = &self.level().locks;
        match locks.first().filter(|_| even_inherited || !locks.written.is_empty()) {
            Some(lock) => bail!(FEATURE_NOT_SUPPORTED, "{} {reason}", lock.clause()),
            None => Ok(()),
        }
    }

    pub fn locked_tables(
        &mut self,
        source: &Source,
        conditions: &[Expr],
        merging: Option<&str>,
    ) -> Result<Vec<LockedTable>> {
        let Some(first) = self.level().locks.first() else { return Ok(Vec::new()) };
        if let Some(clause) = merging {
            bail!(FEATURE_NOT_SUPPORTED, "{} is not allowed with {clause}", first.clause());
        }
        let locks = std::mem::take(&mut self.level_mut().locks);
        locks.written.iter().try_for_each(|written| self.check_locked_names(written))?;
        let ranges = locks.tables.iter().map(|(range, _)| range).chain(locks.subqueries.iter().map(|(range, _)| range));
        if ranges.into_iter().any(|range| self.level().ranges[*range].nullable) {
            bail!(FEATURE_NOT_SUPPORTED, "{} cannot be applied to the nullable side of an outer join", first.clause());
        }

        let recheck = source.recheck(conditions);
        let mut tables = Vec::new();
        for (range, RowLock { strength, wait }) in locks.tables {
            let range = &self.level().ranges[range];
            let policies = range.guards.concat();
            let (Some(row), alias) = (range.stored.clone(), range.label().to_owned()) else { continue };
            self.use_place(&row);
            let target = Target {
                old: self.used_attributes(&row, &alias),
                table: row.table,
                family: row.family,
                alias,
                recheck: policies,
            };
            tables.push(LockedTable { target, strength, wait });
        }
        tables.extend(locks.subqueries.into_iter().flat_map(|(_, tables)| tables));
        tables.iter_mut().for_each(|table| table.target.recheck.extend_from_slice(&recheck));
        Ok(tables)
    }

    fn check_locked_names(&self, written: &ast::Locking) -> Result<()> {
        let clause = RowLock::new(written).clause();
        for ast::QualifiedName { schema, name, at, .. } in &written.tables {
            if schema.is_some() {
                reject!(*at, SYNTAX_ERROR, "{clause} must specify unqualified relation names");
            }
            let Some(range) = self.level().ranges.iter().find(|range| range.name.as_ref() == Some(name)) else {
                reject!(*at, UNDEFINED_TABLE, "relation \"{name}\" in {clause} clause not found in FROM clause");
            };
            let what = match range.kind {
                RangeKind::Rows => continue,
                RangeKind::Join => "a join",
                RangeKind::Functions | RangeKind::ScalarFunction => "a function",
                RangeKind::Cte | RangeKind::WorkingTable(_) => "a WITH query",
            };
            reject!(*at, FEATURE_NOT_SUPPORTED, "{clause} cannot be applied to {what}");
        }
        Ok(())
    }

    /// The rows that `CURRENT OF` can mean: those that the cursor locks, or else that of its only table. Each table comes
    /// twice, with its `ctid` and with its `tableoid`.
    pub fn cursor_positions(&mut self, locks: &[LockedTable]) -> Vec<(Oid, ColumnId)> {
        let locked = |id| locks.iter().any(|table| table.target.old.iter().any(|(column, _)| *column == id));
        let is_alone = locks.is_empty() && self.level().ranges.len() == 1;
        let rows = self.level().ranges.iter().filter_map(|range| range.stored.as_ref());
        let rows = rows.filter(|row| row.table.kind == catalog::TableKind::Heap && (is_alone || locked(row.ctid())));
        let positions: Vec<_> =
            rows.flat_map(|row| [row.ctid(), row.table_oid()].map(|id| (row.table.oid, id))).collect();
        positions.iter().for_each(|(_, id)| self.facts_mut(*id).used = true);
        positions
    }
}
