//! Tables, views and sequences by name.

use std::sync::Arc;

use catalog::Privileges;
use catalog::{Family, Relation, Sequence, Table, TableKind};
use expr::Expr;
use parser::ast;
use types::{Error, Result, Type, bail, error};

use super::{Source, SourceKind};
use crate::bind::RelationLock;
use crate::bind::binder::{At, Binder, reject};
use crate::bind::clause::Clause;
use crate::bind::expression::{built_in, widen};
use crate::bind::range::{NamedRelation, Range, RangeKind};
use crate::bind::select::{Output, Rows, Wants};
use crate::plan::{Access, ExpandSets, Node, Plan, Sample, SampleMethod, SetCall};

pub fn range_name(table: &ast::TableRef) -> &str {
    table.alias.as_ref().map_or(&table.name.name, |alias| &alias.name)
}

pub fn named_relation(written: &ast::TableRef, relation: &Relation) -> NamedRelation {
    NamedRelation {
        oid: relation.oid(),
        schema: relation.schema(),
        aliased: written.alias.is_some(),
        at: written.name.at,
    }
}

pub fn cannot_open_index(name: &str) -> Error {
    error!(WRONG_OBJECT_TYPE, "cannot open relation \"{name}\"").detail("This operation is not supported for indexes.")
}

impl Binder<'_> {
    /// A view keeps its meaning under any name of the database.
    pub fn is_this_database(&self, name: &str) -> bool {
        name == self.database.info.name || !self.views.is_empty()
    }

    pub fn check_database(&self, name: &ast::QualifiedName) -> Result<()> {
        if name.database.as_ref().is_some_and(|database| !self.is_this_database(database)) {
            reject!(name.at, FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\"");
        }
        Ok(())
    }

    fn find_relation(&self, name: &ast::QualifiedName) -> Option<Relation> {
        if let Some(frozen) = self.frozen_relation(name.at) {
            return self.database.relation(frozen.oid);
        }
        let system_schema = (!self.views.is_empty()).then_some("pg_catalog");
        self.host.search_path().find_relation(&self.database, name.schema.as_deref().or(system_schema), &name.name)
    }

    /// Locks it. While that waits, the name may come to mean another relation, which is then locked in turn.
    pub fn open(&mut self, written: &ast::TableRef, mode: RelationLock) -> Result<Relation> {
        let name = &written.name;
        if self.is_transition_table(name) {
            bail!(FEATURE_NOT_SUPPORTED, "relation \"{name}\" cannot be the target of a modifying statement");
        }
        self.check_database(name)?;
        let mut locked = None;
        let relation = loop {
            let Some(relation) = self.find_relation(name) else {
                self.host.search_path().check_usage(&self.database, name.schema.as_deref()).at(name.at)?;
                let name = ast::QualifiedName { database: None, ..name.clone() };
                return Err(self
                    .explain_hidden_cte(&name, error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"))
                    .at(name.at));
            };
            if matches!(&relation, Relation::Table(table) if table.kind == TableKind::Composite) {
                return Err(error!(WRONG_OBJECT_TYPE, "cannot open relation \"{}\"", relation.name())
                    .detail("This operation is not supported for composite types.")
                    .at(name.at));
            }
            if locked.replace(relation.oid()) == Some(relation.oid()) {
                break relation;
            }
            self.host.search_path().check_access(&relation).at(name.at)?;
            self.host.lock(relation.oid(), mode)?;
            let before = std::mem::replace(&mut self.database, self.host.database());
            if before.version() == self.database.version() {
                break relation;
            }
        };
        if let Relation::Table(table) = &relation
            && let Some(materialization) = &table.materialization
        {
            let name = &table.name;
            match mode {
                RelationLock::RowExclusive => bail!(WRONG_OBJECT_TYPE, "cannot change materialized view \"{name}\""),
                RelationLock::RowShare => bail!(WRONG_OBJECT_TYPE, "cannot lock rows in materialized view \"{name}\""),
                RelationLock::AccessShare
                    if !materialization.populated && self.definition.is_none() && self.trace.is_none() =>
                {
                    return Err(error!(
                        OBJECT_NOT_IN_PREREQUISITE_STATE,
                        "materialized view \"{name}\" has not been populated"
                    )
                    .hint("Use the REFRESH MATERIALIZED VIEW command."));
                }
                RelationLock::AccessShare => {}
            }
        }
        self.relations.push((relation.oid(), mode));
        self.record_relation(written, &relation);
        Ok(relation)
    }

    /// Locks the table's descendants, but for other connections' temporary tables. While that waits, a partitioned
    /// table may gain more. A parent keeps the heirs that it had, as in PostgreSQL.
    pub fn open_family(&mut self, table: &Arc<Table>, mode: RelationLock) -> Result<Option<Arc<Family>>> {
        let mut locked = hashbrown::HashSet::new();
        while let Some(mut family) = self.database.family(table) {
            let is_ours =
                |member: &Arc<Table>| self.host.search_path().check_access(&Relation::Table(member.clone())).is_ok();
            if !family.descendants().all(is_ours) {
                family = Arc::new(Family::new(&self.database, table, &is_ours));
            }
            family
                .descendants()
                .filter(|member| locked.insert(member.oid))
                .try_for_each(|member| self.host.lock(member.oid, mode))?;
            let before = std::mem::replace(&mut self.database, self.host.database());
            let is_unchanged = before.version() == self.database.version();
            if is_unchanged || !table.is_partitioned() {
                if !is_unchanged {
                    family = Arc::new(family.renewed(&self.database)?);
                }
                self.relations.extend(family.descendants().map(|member| (member.oid, mode)));
                return Ok(Some(family));
            }
        }
        Ok(None)
    }

    /// With `descendants`, their rows count too, and they are locked in that mode.
    pub fn table_range(
        &mut self,
        table: &Arc<Table>,
        written: &ast::TableRef,
        descendants: Option<RelationLock>,
    ) -> Result<Range> {
        let mut row = self.stored_row(table);
        row.family = descendants.map_or(Ok(None), |mode| self.open_family(table, mode))?;
        let frozen = self.frozen_relation(written.name.at).map(|frozen| frozen.columns.clone());
        let mut range =
            Range::new(Some(range_name(written)), RangeKind::Rows, self.table_columns(&row, frozen.as_deref()));
        if let Some(alias) = &written.alias {
            range.rename(&alias.columns)?;
        }
        if frozen.is_some() {
            // Dropped columns go only now, so that an alias's names fall where they always did.
            let is_dropped =
                |id| row.offset(id).and_then(|position| table.columns.get(position)).is_some_and(|it| it.dropped);
            range.columns.retain(|column| !column.value.as_column().is_some_and(is_dropped));
        }
        range.stored = Some(row);
        Ok(range)
    }

    pub fn named_source(&mut self, written: &ast::TableRef, sample: Option<&ast::TableSample>) -> Result<Source> {
        let (name, at) = (range_name(written), written.name.at);
        let no_sample = || match sample {
            Some(_) => reject!(
                at,
                FEATURE_NOT_SUPPORTED,
                "TABLESAMPLE clause can only be applied to tables and materialized views"
            ),
            None => Ok(()),
        };
        if let Some(cte) = self.find_cte(&written.name) {
            no_sample()?;
            return self.cte_source(cte, written);
        }
        if self.is_transition_table(&written.name) {
            no_sample()?;
            return self.transition_source(written, name);
        }
        let lock = self.level().locks.of(Some(name));
        let mode = lock.map_or(RelationLock::AccessShare, |_| RelationLock::RowShare);
        let relation = self.open(written, mode)?;
        let privileges = Privileges::SELECT | Privileges::UPDATE.when(lock.is_some());
        let demand = self.demand(&relation, privileges);
        let mut gained = Vec::new();
        let source = match &relation {
            Relation::Table(table) => {
                let mut range = self.table_range(table, written, (!written.only).then_some(mode))?;
                if let Some(row) = range.stored.as_ref().filter(|_| table.row_security.enabled) {
                    range.guards.push(self.policy_filter(row, demand, privileges)?);
                }
                let range = self.add_range(range);
                if let Some(lock) = lock.filter(|_| table.kind == TableKind::Heap) {
                    self.level_mut().locks.tables.push((range, lock));
                    self.note_write(&relation, lock.statement());
                }
                let access = match sample {
                    Some(sample) if table.kind == TableKind::Heap => Access::Sample(self.sample(sample)?),
                    _ => no_sample().map(|()| Access::Sequential)?,
                };
                Source { kind: SourceKind::Table(access), range: Some(range) }
            }
            Relation::View(view) => {
                no_sample()?;
                let mut rows = self.expand_view(view, Wants { lock, ..Wants::default() })?;
                let known = self.frozen_relation(at).map_or(usize::MAX, |frozen| frozen.columns.len());
                gained = self.adopt(rows.columns.split_off(known.min(rows.columns.len())));
                self.freeze_view_columns(at, &mut rows.columns, |column| &mut column.name);
                if view.has_option("security_barrier") {
                    rows.plan = rows.plan.barrier();
                }
                self.rows_source(rows, Some(name), RangeKind::Rows, written.alias.as_ref())?
            }
            Relation::Sequence(sequence) if lock.is_some() => {
                bail!(WRONG_OBJECT_TYPE, "cannot lock rows in sequence \"{}\"", sequence.name)
            }
            Relation::Sequence(sequence) => {
                no_sample()?;
                let rows = self.sequence_rows(sequence, name)?;
                self.rows_source(rows, Some(name), RangeKind::Rows, written.alias.as_ref())?
            }
            Relation::Index(index) => return Err(cannot_open_index(&index.name).at(at)),
        };
        if let Some(range) = source.range {
            let range = &mut self.level_mut().ranges[range];
            range.relation = Some(named_relation(written, &relation));
            range.gained = gained;
            range.watch_columns(&relation, demand);
        }
        Ok(source)
    }

    pub fn note_write(&mut self, relation: &Relation, statement: &'static str) {
        if !relation.is_temporary() {
            self.writes.get_or_insert(statement);
        }
    }

    fn sequence_rows(&mut self, sequence: &Sequence, alias: &str) -> Result<Rows> {
        let function = built_in("pg_get_sequence_data", &[Type::REGCLASS])?;
        let [value, logged, called] = [("last_value", Type::INT8), ("log_cnt", Type::INT8), ("is_called", Type::BOOL)]
            .map(|(name, ty)| Output::new(name, self.new_column(ty), ty, 0));
        let args = vec![Expr::constant(sequence.oid, Type::REGCLASS)];
        let calls = vec![SetCall { function, args, columns: vec![value.id, called.id] }];
        let scan = ExpandSets { input: Plan::unit(), calls, ordinality: None, alias: Some(alias.into()) };
        let plan =
            Plan::new(Node::ExpandSets(Box::new(scan))).project(vec![(logged.id, Expr::constant(0i64, Type::INT8))]);
        Ok(Rows::new(plan, vec![value, logged, called]))
    }

    fn sample(&mut self, written: &ast::TableSample) -> Result<Sample> {
        let name = &written.method;
        let method = match name.name.as_str() {
            "system" => SampleMethod::System,
            "bernoulli" => SampleMethod::Bernoulli,
            _ => reject!(name.at, UNDEFINED_OBJECT, "tablesample method {name} does not exist"),
        };
        let [percent] = &written.arguments[..] else {
            let count = written.arguments.len();
            reject!(
                name.at,
                INVALID_TABLESAMPLE_ARGUMENT,
                "tablesample method {name} requires 1 argument, not {count}"
            );
        };
        let mut number = |written, ty, construct| {
            let value = self.expression_in(Clause::FromFunction, written)?;
            if !self.level().set_calls.is_empty() {
                reject!(value.at, DATATYPE_MISMATCH, "argument of {construct} must not return a set");
            }
            widen(self.require_type(value, ty, construct)?, Type::FLOAT8)
        };
        let percent = number(percent, Type::FLOAT4, "TABLESAMPLE")?;
        let seed = written.repeatable.as_ref().map(|seed| number(seed, Type::FLOAT8, "REPEATABLE")).transpose()?;
        Ok(Sample { method, percent, seed })
    }
}
