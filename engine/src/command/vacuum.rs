//! VACUUM and ANALYZE.

use catalog::{Relation, Table, TableKind};
use parser::ast::{NamedOption, Vacuum};
use storage::LockMode;
use storage::am::Table as _;
use types::{Error, Oid, Result, Severity, SqlState, bail, error};

use crate::environment::relation_tag;
use crate::monitor::{Chore, Work};
use crate::transaction::warning;
use crate::{Context, ddl, maintenance};

#[derive(Default)]
struct Options {
    vacuum: bool,
    analyze: bool,
    full: bool,
    verbose: bool,
    skip_locked: bool,
    no_tables: bool,
    keep_size: bool,
    /// Only out-of-line values were asked for, and they have no table of their own.
    skips_main: bool,
}

impl Options {
    fn read(is_vacuum: bool, given: &[NamedOption]) -> Result<Self> {
        let mut options = Self { vacuum: is_vacuum, analyze: !is_vacuum, ..Self::default() };
        // Why VACUUM FULL would not take them.
        let mut against_full = None;
        for option in given {
            match option.name.as_str() {
                "verbose" => options.verbose = option.boolean()?,
                "skip_locked" => options.skip_locked = option.boolean()?,
                "buffer_usage_limit" => {
                    option.text()?;
                    against_full.get_or_insert("BUFFER_USAGE_LIMIT cannot be specified for VACUUM FULL");
                }
                name if !is_vacuum => {
                    return Err(error!(SYNTAX_ERROR, "unrecognized ANALYZE option \"{name}\"").at(option.at));
                }
                "analyze" => options.analyze = option.boolean()?,
                "truncate" => options.keep_size = !option.boolean()?,
                "full" => options.full = option.boolean()?,
                "only_database_stats" => options.no_tables = option.boolean()?,
                "process_main" => options.skips_main = !option.boolean()?,
                // These tune how PostgreSQL goes about it, and leave the same rows.
                "process_toast" if !option.boolean()? => against_full = Some("PROCESS_TOAST required with VACUUM FULL"),
                "parallel" => match option.text().ok().and_then(|workers| workers.parse().ok()) {
                    Some(0) => {}
                    Some(1..=1024) => against_full = Some("VACUUM FULL cannot be performed in parallel"),
                    _ => {
                        let error = error!(SYNTAX_ERROR, "parallel workers for vacuum must be between 0 and 1024");
                        return Err(error.at(option.at));
                    }
                },
                "freeze" | "disable_page_skipping" | "process_toast" | "skip_database_stats" => _ = option.boolean()?,
                "index_cleanup" => {}
                name => return Err(error!(SYNTAX_ERROR, "unrecognized VACUUM option \"{name}\"").at(option.at)),
            }
        }
        match against_full {
            Some(conflict) if options.full && !(options.analyze && conflict.starts_with("BUFFER")) => {
                bail!(FEATURE_NOT_SUPPORTED, "{conflict}")
            }
            _ => Ok(options),
        }
    }
}

impl Context<'_> {
    /// Outside a block, each table gets a transaction of its own, so that locks do not pile up.
    pub(super) fn vacuum(&mut self, statement: &Vacuum) -> Result<()> {
        let options = Options::read(statement.is_vacuum, &statement.options)?;
        let top_level = self.require_top_level("VACUUM");
        let is_alone = top_level.is_ok();
        if options.vacuum {
            top_level?;
        }
        for oid in self.vacuum_targets(statement, &options)? {
            if let Some(table) = self.catalog().table(oid).filter(|_| !self.may_maintain(oid)) {
                let verb = if options.vacuum { "vacuum" } else { "analyze" };
                self.notice(warning(
                    SqlState::WARNING,
                    format!("permission denied to {verb} \"{}\", skipping it", table.name),
                ));
                continue;
            }
            if is_alone {
                self.commit_and_continue()?;
            }
            let mode = if options.full { LockMode::AccessExclusive } else { LockMode::ShareUpdateExclusive };
            if !options.skip_locked {
                self.lock_relation(oid, mode)?;
            } else if !self.try_lock_relation(oid, mode)? {
                let name = self.catalog().table(oid).map(|table| table.name.clone()).unwrap_or_default();
                let verb = if options.vacuum { "vacuum" } else { "analyze" };
                self.notice(warning(
                    SqlState::LOCK_NOT_AVAILABLE,
                    format!("skipping {verb} of \"{name}\" --- lock not available"),
                ));
                continue;
            }
            if options.full && !options.skips_main && self.catalog().table(oid).is_some() {
                let _shown = self.show_progress(Work::Rewrite(None), oid, 0);
                ddl::rewrite_table(self, oid, None)?;
                self.commit_and_continue()?;
                self.lock_relation(oid, LockMode::ShareUpdateExclusive)?;
            }
            if let Some(table) = self.catalog().table(oid) {
                self.maintain(table, &options)?;
            }
        }
        self.connection.cluster.save_statistics()
    }

    fn vacuum_targets(&mut self, statement: &Vacuum, options: &Options) -> Result<Vec<Oid>> {
        let is_heap = |relation: &Relation| matches!(relation, Relation::Table(table) if table.kind == TableKind::Heap);
        if statement.tables.is_empty() {
            let (catalog, path) = (self.catalog(), self.search_path());
            let wanted =
                |relation: &Relation| !options.no_tables && is_heap(relation) && path.check_access(relation).is_ok();
            return Ok(catalog.relations().filter(wanted).map(|table| table.oid()).collect());
        }
        if options.no_tables {
            bail!(FEATURE_NOT_SUPPORTED, "ONLY_DATABASE_STATS cannot be specified with a list of tables");
        }
        let mut targets = Vec::new();
        for target in &statement.tables {
            if !target.columns.is_empty() && !options.analyze {
                bail!(FEATURE_NOT_SUPPORTED, "ANALYZE option must be specified when a column list is provided");
            }
            let relation = self.find_relation(&target.name)?.ok_or_else(|| self.no_such_relation(&target.name))?;
            let name = relation.name();
            let Relation::Table(table) = &relation else {
                let verb = if options.vacuum { "vacuum" } else { "analyze" };
                let message = format!("skipping \"{name}\" --- cannot {verb} non-tables or special system tables");
                self.notice(warning(SqlState::WARNING, message));
                continue;
            };
            if let Some(column) = target.columns.iter().find(|column| table.column_position(column).is_none()) {
                bail!(UNDEFINED_COLUMN, "column \"{column}\" of relation \"{name}\" does not exist");
            }
            let mut seen = hashbrown::HashSet::new();
            if let Some(column) = target.columns.iter().find(|column| !seen.insert(*column)) {
                bail!(DUPLICATE_COLUMN, "column \"{column}\" of relation \"{name}\" appears more than once");
            }
            targets.extend(is_heap(&relation).then_some(table.oid));
            if let Some(family) = self.catalog().family(table).filter(|_| !target.name.only) {
                let is_ours = |child: &&std::sync::Arc<Table>| {
                    self.search_path().check_access(&Relation::Table((*child).clone())).is_ok()
                };
                targets.extend(family.descendants().filter(is_ours).map(|child| child.oid));
            }
        }
        Ok(targets)
    }

    fn maintain(&mut self, table: &Table, options: &Options) -> Result<()> {
        let (cluster, prefetcher) = (self.connection.cluster.clone(), self.prefetcher().clone());
        let heap = cluster.open_heap(self.database(), table)?;
        let (mut said, which, changes) = (Vec::new(), (self.database(), table.oid), heap.size().changes);
        if options.vacuum && !options.skips_main {
            let memory = self.settings().maintenance_work_mem;
            let shown = self.show_progress(Work::Vacuum, table.oid, heap.size().pages);
            let vacuum = || maintenance::vacuum(&cluster.storage, table, &heap, &prefetcher, memory);
            let report = cluster.visit(which, Chore::Vacuum, changes, vacuum)?;
            drop(shown);
            if !options.keep_size
                && heap.surplus_pages()? > 0
                && self.try_lock_relation(table.oid, LockMode::AccessExclusive)?
            {
                let shrunk = heap.shrink();
                self.transaction().unlock(relation_tag(self.database(), table.oid), LockMode::AccessExclusive);
                shrunk?;
            }
            said.push(format!(
                "vacuumed \"{}\": {} pages visited, {} dead rows removed, {} not yet removable",
                table.name, report.pages_visited, report.slots_freed, report.rows_kept
            ));
        }
        if options.analyze {
            let _shown = self.show_progress(Work::Analyze, table.oid, 0);
            let state = cluster.tables.state(self.database(), table);
            let sample = || state.sample(table, &heap, &self.transaction().snapshot(), &prefetcher);
            let rows = cluster.visit(which, Chore::Analyze, changes, sample)?.rows;
            said.push(format!("analyzed \"{}\": about {rows} rows", table.name));
        }
        for message in said.into_iter().filter(|_| options.verbose) {
            self.notice(Error::notice(message).severity(Severity::Info));
        }
        Ok(())
    }
}
