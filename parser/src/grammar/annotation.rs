//! `COMMENT`, `CLUSTER`, and the statements about materialized views, statistics and databases' properties.

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::*;
use crate::identifier::qualify;

impl Parser<'_> {
    pub(super) fn comment(&mut self) -> Result<Definition> {
        self.expect_all(&["comment", "on"])?;
        let on = self.object_name()?;
        self.expect("is")?;
        let text = if self.eat("null") { None } else { Some(self.string()?) };
        Ok(Definition::Comment { on, text })
    }

    fn object_name(&mut self) -> Result<ObjectName> {
        let at = self.at();
        Ok(if let Some(kind) = self.relation_kind() {
            ObjectName::Named(kind, self.qualified_name()?)
        } else if self.eat("statistics") {
            ObjectName::Named(ObjectKind::Statistics, self.qualified_name()?)
        } else if let Some(kind) =
            self.eat_one_of(&[("schema", ObjectKind::Schema), ("extension", ObjectKind::Extension)])
        {
            ObjectName::Named(kind, QualifiedName::bare(self.name()?, at))
        } else if let Some(is_domain) = self.eat_one_of(&[("type", false), ("domain", true)]) {
            ObjectName::Type { name: self.type_name()?, is_domain }
        } else if self.eat("column") {
            let mut parts = self.dotted_names()?;
            let name = parts.pop().filter(|_| !parts.is_empty());
            let name = name.ok_or_else(|| error!(SYNTAX_ERROR, "column name must be qualified"))?;
            ObjectName::Column { relation: qualify(parts, at)?, name }
        } else if self.eat("constraint") {
            let name = self.name()?;
            self.expect("on")?;
            match self.peek_at(1) != "is" && self.eat("domain") {
                true => ObjectName::DomainConstraint { domain: self.type_name()?, name },
                false => ObjectName::Constraint { table: self.qualified_name()?, name },
            }
        } else if self.eat("database") {
            ObjectName::Database(self.name()?)
        } else if self.sees_routine_noun(0) {
            ObjectName::Routine(Box::new(self.routine_ref()?))
        } else if self.eat("rule") {
            self.trigger_on_relation().map(|(name, relation)| ObjectName::Rule { name, relation })?
        } else if self.eat("trigger") {
            self.trigger_on_relation().map(|(name, relation)| ObjectName::Trigger { name, relation })?
        } else if self.eat("policy") {
            self.trigger_on_relation().map(|(name, relation)| ObjectName::Policy { name, relation })?
        } else if let Some((class, words)) = self.linguistic_class(0) {
            self.next += words;
            ObjectName::Linguistic(class, self.qualified_name()?)
        } else if self.eat("role") {
            ObjectName::Role(self.name()?)
        } else {
            return Err(self.refuse_object("COMMENT ON"));
        })
    }

    pub(super) fn cluster(&mut self) -> Result<Definition> {
        self.advance();
        let mut options = self.utility_options()?;
        self.flag_option("verbose", &mut options);
        let (table, index) = if self.at_statement_end() {
            (None, None)
        } else if self.peek_at(1) == "on" {
            let index = self.name()?;
            self.advance();
            (Some(self.qualified_name()?), Some(index))
        } else {
            (Some(self.qualified_name()?), self.after("using", Self::name)?)
        };
        Ok(Definition::Cluster(Cluster { table, index, options }))
    }

    pub(super) fn create_materialized_view(&mut self, persistence: Persistence) -> Result<Definition> {
        if persistence == Persistence::Temporary {
            return Err(self.unexpected());
        }
        self.expect_all(&["materialized", "view"])?;
        let if_not_exists = self.if_not_exists()?;
        let (name, columns) = (self.qualified_name()?, self.optional_names()?);
        let table = NewTable {
            access_method: self.after("using", Self::name)?,
            options: self.with_storage_parameters()?,
            tablespace: self.after("tablespace", Self::name)?,
            ..super::table::new_table(name, persistence, if_not_exists)
        };
        self.expect("as")?;
        let sql_at = self.at();
        self.query()?;
        let sql = self.text[sql_at..self.lexed.tokens[self.next - 1].end].to_owned();
        let create = CreateMaterializedView { table, columns, sql, sql_at, with_data: self.with_data()? };
        Ok(Definition::CreateMaterializedView(Box::new(create)))
    }

    pub(super) fn with_data(&mut self) -> Result<bool> {
        if !self.eat("with") {
            return Ok(true);
        }
        let with_data = !self.eat("no");
        self.expect("data").map(|()| with_data)
    }

    pub(super) fn refresh(&mut self) -> Result<Definition> {
        self.expect_all(&["refresh", "materialized", "view"])?;
        let concurrently = self.eat("concurrently");
        Ok(Definition::Refresh { name: self.qualified_name()?, concurrently, with_data: self.with_data()? })
    }

    pub(super) fn create_statistics(&mut self) -> Result<Definition> {
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let is_named = if_not_exists || !matches!(self.peek(), "on" | "(");
        let name = if is_named { Some(self.qualified_name()?) } else { None };
        let kinds = self.optional_names()?;
        self.expect("on")?;
        let keys = self.list(Self::column_or_expression)?;
        self.expect("from")?;
        let table = self.qualified_name()?;
        if !self.at_statement_end() {
            return Err(error!(FEATURE_NOT_SUPPORTED, "only a single relation is allowed in CREATE STATISTICS"));
        }
        Ok(Definition::CreateStatistics(CreateStatistics { name, if_not_exists, kinds, keys, table }))
    }

    /// The forms of `ALTER` for what is not a relation, if one of those that are known here stands next.
    pub(super) fn alter_container(&mut self) -> Result<Option<Definition>> {
        Ok(Some(if self.eat("statistics") {
            let (if_exists, name) = (self.if_exists(), self.qualified_name()?);
            let change = if self.eat_phrase(&["rename", "to"])? {
                StatisticsChange::Rename(self.name()?)
            } else if self.eat_phrase(&["owner", "to"])? {
                StatisticsChange::SetOwner(self.role_name()?)
            } else if self.eat_all(&["set", "schema"]) {
                StatisticsChange::SetSchema(self.name()?)
            } else {
                self.expect_all(&["set", "statistics"])?;
                StatisticsChange::SetTarget(self.statistics_target()?)
            };
            Definition::AlterStatistics { name, if_exists, change }
        } else if self.peek_at(2) == "owner" && self.eat("schema") {
            let name = self.name()?;
            self.expect_all(&["owner", "to"])?;
            Definition::SetSchemaOwner { name, owner: self.role_name()? }
        } else if (!matches!(self.peek_at(2), "set" | "reset") || self.peek_at(3) == "tablespace")
            && self.eat("database")
        {
            let name = self.name()?;
            let change = if self.eat_phrase(&["rename", "to"])? {
                DatabaseChange::Rename(self.name()?)
            } else if self.eat_all(&["owner", "to"]) {
                DatabaseChange::SetOwner(self.role_name()?)
            } else if self.eat_phrase(&["refresh", "collation", "version"])? {
                DatabaseChange::Options(Vec::new())
            } else {
                self.eat("set");
                DatabaseChange::Options(self.database_options()?)
            };
            Definition::AlterDatabase { name, change }
        } else {
            return Ok(None);
        }))
    }

    pub(super) fn statistics_target(&mut self) -> Result<i64> {
        if self.eat("default") {
            return Ok(-1);
        }
        let sign = self.eat_one_of(&[("-", -1), ("+", 1)]).unwrap_or(1);
        Ok(sign * i64::from(self.small_integer()?))
    }

    /// `STORAGE …` or `COMPRESSION …`, if it is there.
    pub(super) fn storage_choice(&mut self) -> Result<Option<ColumnTuning>> {
        let Some(is_storage) = self.eat_one_of(&[("storage", true), ("compression", false)]) else { return Ok(None) };
        let choice = if self.eat("default") { None } else { Some(self.name()?) };
        Ok(Some(if is_storage { ColumnTuning::Storage(choice) } else { ColumnTuning::Compression(choice) }))
    }

    /// After `ALTER COLUMN name`.
    pub(super) fn column_tuning(&mut self) -> Result<Option<ColumnTuning>> {
        Ok(Some(if self.eat_all(&["set", "statistics"]) {
            ColumnTuning::Statistics(self.statistics_target()?)
        } else if matches!(self.peek_at(1), "storage" | "compression") && self.eat("set") {
            return self.storage_choice();
        } else if self.peek_at(1) == "(" && self.eat("set") {
            ColumnTuning::SetOptions(self.storage_parameters()?)
        } else if self.eat("reset") {
            ColumnTuning::ResetOptions(self.storage_parameters()?)
        } else {
            return Ok(None);
        }))
    }

    /// `number SET STATISTICS target`, after an index's `ALTER COLUMN`.
    pub(super) fn key_statistics(&mut self) -> Result<AlterAction> {
        let at = self.at();
        let number = self.small_integer()?;
        if !(1..=i32::from(i16::MAX)).contains(&number) {
            return Err(error!(INVALID_PARAMETER_VALUE, "column number must be in range from 1 to 32767").at(at));
        }
        self.expect_all(&["set", "statistics"])?;
        Ok(AlterAction::SetKeyStatistics { place: number as usize - 1, target: self.statistics_target()? })
    }

    /// The actions that set a property of the whole relation.
    pub(super) fn relation_property(&mut self) -> Result<Option<AlterAction>> {
        if let Some(action) = self.row_security_action()? {
            return Ok(Some(action));
        }
        Ok(Some(if self.eat_all(&["set", "logged"]) {
            AlterAction::SetLogged(true)
        } else if self.eat_all(&["set", "unlogged"]) {
            AlterAction::SetLogged(false)
        } else if self.eat_all(&["set", "tablespace"]) {
            AlterAction::SetTablespace(self.name()?)
        } else if self.eat_all(&["set", "access", "method"]) {
            AlterAction::SetAccessMethod(if self.eat("default") { None } else { Some(self.name()?) })
        } else if self.eat_all(&["set", "without", "oids"]) {
            AlterAction::SetOptions(Vec::new())
        } else if self.eat_all(&["set", "without", "cluster"]) {
            AlterAction::ClusterOn(None)
        } else if self.eat("of") {
            AlterAction::SetRowType(Some(self.qualified_name()?))
        } else if self.eat_all(&["not", "of"]) {
            AlterAction::SetRowType(None)
        } else if self.eat_phrase(&["cluster", "on"])? {
            AlterAction::ClusterOn(Some(self.name()?))
        } else if self.eat_phrase(&["replica", "identity"])? {
            let at = self.at();
            AlterAction::SetReplicaIdentity(match self.label()?.as_str() {
                "default" => ReplicaIdentity::Default,
                "nothing" => ReplicaIdentity::Nothing,
                "full" => ReplicaIdentity::Full,
                "using" => self.expect("index").and_then(|()| self.name()).map(ReplicaIdentity::Index)?,
                other => return Err(syntax(format!("syntax error at or near \"{other}\""), at)),
            })
        } else {
            return Ok(None);
        }))
    }
}
