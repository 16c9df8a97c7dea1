//! Objects' definitions as SQL.

use std::fmt::{self, Write};

use catalog::{Constraint, ConstraintKind, ForeignKey, Index, IndexKey, ReferentialAction, Relation, Table};
use expr::{Expr, Op, Syntax};
use parser::quote_identifier;
use types::{Oid, Result};

use super::names::{qualified_name, relation_name};
use crate::Environment;

/// What a `pg_node_tree` holds: not an expression, but where in the catalog to find one. So `pg_get_expr` never has to
/// trust a tree that a client supplied.
pub(super) enum StoredExpression {
    Default { relation: Oid, position: usize },
    Check { table: Oid, constraint: Oid },
    Keys { index: Oid },
    DomainDefault { domain: Oid },
    Predicate { index: Oid },
    When { trigger: Oid },
    Policy { policy: Oid, is_check: bool },
    PartitionKey { table: Oid },
    PartitionBound { table: Oid },
    ParameterDefaults { routine: Oid },
    Statistics { hint: Oid },
}

impl fmt::Display for StoredExpression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default { relation, position } => write!(f, "{{DEFAULT {relation} {position}}}"),
            Self::Check { table, constraint } => write!(f, "{{CHECK {table} {constraint}}}"),
            Self::Statistics { hint } => write!(f, "{{STATISTICS {hint}}}"),
            Self::DomainDefault { domain } => write!(f, "{{DOMAIN {domain}}}"),
            Self::PartitionKey { table } => write!(f, "{{PARTKEY {table}}}"),
            Self::PartitionBound { table } => write!(f, "{{PARTBOUND {table}}}"),
            Self::ParameterDefaults { routine } => write!(f, "{{DEFAULTS {routine}}}"),
            Self::Keys { index } => write!(f, "{{KEYS {index}}}"),
            Self::Policy { policy, is_check } => write!(f, "{{POLICY {policy} {}}}", u8::from(*is_check)),
            Self::When { trigger } => write!(f, "{{WHEN {trigger}}}"),
            Self::Predicate { index } => write!(f, "{{PREDICATE {index}}}"),
        }
    }
}

impl StoredExpression {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix('{')?.strip_suffix('}')?.split(' ');
        let kind = words.next()?;
        let mut number = || words.next()?.parse().ok();
        Some(match kind {
            "DEFAULT" => Self::Default { relation: Oid(number()?), position: number()? as usize },
            "CHECK" => Self::Check { table: Oid(number()?), constraint: Oid(number()?) },
            "STATISTICS" => Self::Statistics { hint: Oid(number()?) },
            "DOMAIN" => Self::DomainDefault { domain: Oid(number()?) },
            "PARTKEY" => Self::PartitionKey { table: Oid(number()?) },
            "PARTBOUND" => Self::PartitionBound { table: Oid(number()?) },
            "DEFAULTS" => Self::ParameterDefaults { routine: Oid(number()?) },
            "KEYS" => Self::Keys { index: Oid(number()?) },
            "POLICY" => Self::Policy { policy: Oid(number()?), is_check: number()? == 1 },
            "WHEN" => Self::When { trigger: Oid(number()?) },
            "PREDICATE" => Self::Predicate { index: Oid(number()?) },
            _ => return None,
        })
    }
}

pub(super) struct Printer<'a> {
    pub environment: &'a Environment,
    pub pretty: bool,
}

fn column_list(table: &Table, positions: impl IntoIterator<Item = usize>) -> String {
    let names: Vec<_> = positions.into_iter().map(|position| quote_identifier(&table.columns[position].name)).collect();
    names.join(", ")
}

fn include_clause(table: &Table, index: &Index) -> String {
    match index.include.is_empty() {
        true => String::new(),
        false => format!(" INCLUDE ({})", column_list(table, index.include.iter().copied())),
    }
}

fn add_options(sql: &mut String, index: &Index) {
    if !index.options.0.is_empty() {
        let option = |(name, value): &(String, String)| match quote_identifier(value) == *value {
            true => format!("{name}={value}"),
            false => format!("{name}={}", types::quote::quote_literal(value)),
        };
        let _ = write!(sql, " WITH ({})", index.options.0.iter().map(option).collect::<Vec<_>>().join(", "));
    }
}

fn nulls_clause(index: &Index) -> &'static str {
    if index.nulls_not_distinct { " NULLS NOT DISTINCT" } else { "" }
}

impl Printer<'_> {
    pub fn expression(&self, expr: &Expr, table: &Table) -> Result<String> {
        planner::print::stored_expression(expr, Some(table), self.pretty, self.environment)
    }

    /// `None` if it is no longer there.
    pub fn stored(&self, stored: &StoredExpression) -> Result<Option<String>> {
        if let StoredExpression::Policy { policy, is_check } = *stored
            && let Some(catalog::Object::Policy(policy)) = self.environment.catalog().object(policy)
        {
            let (host, condition) =
                (super::routines::Inspector(self.environment), if is_check { &policy.check } else { &policy.using });
            return condition
                .as_ref()
                .map(|condition| planner::print::policy_condition(&host, condition, self.pretty))
                .transpose();
        }
        if let StoredExpression::ParameterDefaults { routine } = *stored
            && let Some(routine) = self.environment.catalog().routine(routine)
        {
            let shown = super::callables::Shown(self.environment, routine);
            let defaults = routine.parameters.iter().filter_map(|parameter| shown.default(parameter).transpose());
            return Ok(Some(defaults.collect::<Result<Vec<_>>>()?.join(", ")));
        }
        if let StoredExpression::Default { relation, position } = *stored
            && let Some(view) = self.environment.catalog().view(relation)
        {
            let default = view.columns.get(position).and_then(|column| column.default.as_ref());
            return default
                .map(|value| planner::print::stored_expression(value, None, self.pretty, self.environment))
                .transpose();
        }
        if let StoredExpression::DomainDefault { domain } = *stored {
            let default = self.environment.catalog().user_type(domain).and_then(|it| it.domain()?.default.as_ref());
            return default.map(|value| self.expression(value, &Table::default())).transpose();
        }
        if let StoredExpression::PartitionBound { table } = *stored {
            return Ok(self.environment.catalog().table(table).and_then(|table| self.partition_bound(table)));
        }
        if let StoredExpression::Check { constraint, .. } = *stored
            && let Some((catalog::Object::Type(defined), constraint)) =
                self.environment.catalog().constraint(constraint)
            && let (Some(domain), ConstraintKind::Check(condition)) = (defined.domain(), &constraint.kind)
        {
            return self.expression(condition, &domain.value_table()).map(Some);
        }
        let Some((table, expressions)) = self.find(stored) else { return Ok(None) };
        let printed = expressions.into_iter().map(|expr| self.expression(expr, table)).collect::<Result<Vec<_>>>()?;
        Ok(Some(printed.join(", ")))
    }

    fn find(&self, stored: &StoredExpression) -> Option<(&Table, Vec<&Expr>)> {
        let database = self.environment.catalog();
        match *stored {
            StoredExpression::Default { relation, position } => {
                let table = database.table(relation)?;
                Some((table, vec![table.columns.get(position)?.default.as_ref()?]))
            }
            StoredExpression::Check { table, constraint } => {
                let table = database.table(table)?;
                match &table.constraints.iter().find(|each| each.oid == constraint)?.kind {
                    ConstraintKind::Check(condition) => Some((table, vec![condition])),
                    _ => None,
                }
            }
            StoredExpression::DomainDefault { .. } => None,
            StoredExpression::PartitionBound { .. } => None,
            StoredExpression::PartitionKey { table } => {
                let table = database.table(table)?;
                Some((
                    table,
                    table.partition_key.as_ref()?.parts.iter().filter(|part| part.as_column().is_none()).collect(),
                ))
            }
            StoredExpression::ParameterDefaults { .. } | StoredExpression::Policy { .. } => None,
            StoredExpression::Keys { index } => {
                let index = database.index(index)?;
                let computed = index.keys.iter().filter(|key| key.named_column().is_none());
                Some((database.table(index.table)?, computed.map(|key| &key.expr).collect()))
            }
            StoredExpression::Statistics { hint } => {
                let hint = database.statistics(hint)?;
                Some((database.table(hint.table)?, hint.expressions.iter().collect()))
            }
            // It has two rows, so it is printed only as part of its trigger.
            StoredExpression::When { .. } => None,
            StoredExpression::Predicate { index } => {
                let index = database.index(index)?;
                Some((database.table(index.table)?, vec![index.predicate.as_ref()?]))
            }
        }
    }

    pub fn key(&self, table: &Table, key: &IndexKey) -> Result<String> {
        // A key's own collation is printed after it.
        let expr = key.expr.before_collation().filter(|_| !matches!(key.expr.op, Op::Call(_, Syntax::Collate)));
        let expr =
            expr.map_or(&key.expr, |text| if key.named_column().is_some() { text.without_relabel() } else { text });
        let text = self.expression(expr, table)?;
        Ok(match expr.op {
            Op::Column(_) | Op::Call(_, Syntax::Function) | Op::Coalesce | Op::NullIf | Op::Greatest | Op::Least => {
                text
            }
            _ => format!("({text})"),
        })
    }

    /// One column of an index, counted from 0. Empty past the last.
    pub fn index_column(&self, table: &Table, index: &Index, place: usize) -> Result<String> {
        match index.keys.get(place) {
            Some(key) => self.key(table, key),
            None => Ok(column_list(table, index.include.get(place - index.keys.len()).copied())),
        }
    }

    pub fn index(&self, table: &std::sync::Arc<Table>, index: &Index) -> Result<String> {
        let (database, relation) = (self.environment.catalog(), Relation::Table(table.clone()));
        let table_name = match self.pretty {
            true => relation_name(database, self.environment.search_path(), &relation),
            false => qualified_name(database, &relation),
        };
        let only = if table.is_partitioned() { "ONLY " } else { "" };
        let (keys, method) = (self.decorated_keys(table, index)?, index.method.name());
        let mut sql = format!(
            "CREATE {}INDEX {} ON {only}{table_name} USING {method} ({}){}{}",
            if index.unique || index.without_overlaps { "UNIQUE " } else { "" },
            quote_identifier(&index.name),
            keys.join(", "),
            include_clause(table, index),
            nulls_clause(index),
        );
        add_options(&mut sql, index);
        if let Some(predicate) = &index.predicate {
            let _ = write!(sql, " WHERE {}", self.expression(predicate, table)?);
        }
        Ok(sql)
    }

    /// With its collation and its B-tree class, unless those go without saying.
    pub fn key_with_class(&self, table: &Table, key: &IndexKey) -> Result<String> {
        let mut text = self.key(table, key)?;
        let inherited = key.named_column().map_or(Oid::INVALID, |position| table.columns[position].collation);
        if key.collation != inherited
            && (inherited, key.collation) != (Oid::INVALID, types::Type::TEXT.collation().oid())
            && let Some(name) = super::name_of(self.environment, types::Type::REGCOLLATION, key.collation)
        {
            let _ = write!(text, " COLLATE {name}");
        }
        if let Some(class) = super::operator_classes::ALL.iter().find(|class| class.oid == key.class) {
            let _ = write!(text, " {}", class.name);
        }
        Ok(text)
    }

    fn decorated_keys(&self, table: &Table, index: &Index) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        for (position, key) in index.keys.iter().enumerate() {
            let order = planner::print::order_suffix(key.order);
            let mut text = self.key_with_class(table, key)?;
            let options = &key.search_class.options.0;
            let class = super::search_classes::of_key(index, position);
            if let Some(class) = class.filter(|class| !class.is_default || !options.is_empty()) {
                let (database, path) = (self.environment.catalog(), self.environment.search_path());
                let schema = database
                    .schema(class.schema(database))
                    .filter(|schema| path.effective(database).all(|oid| oid != schema.oid));
                let qualifier = schema.map(|schema| format!("{}.", quote_identifier(&schema.name))).unwrap_or_default();
                let _ = write!(text, " {qualifier}{}", class.name);
                if !options.is_empty() {
                    let written = options.iter().map(|(name, value)| format!("{name}='{value}'"));
                    let _ = write!(text, " ({})", Vec::from_iter(written).join(", "));
                }
            }
            keys.push(text + order);
        }
        Ok(keys)
    }

    fn exclusion(&self, table: &Table, index: &Index) -> Result<String> {
        let elements = self.decorated_keys(table, index)?.into_iter().zip(&index.exclusion);
        let elements: Vec<_> = elements.map(|(key, operator)| format!("{key} WITH {}", operator.symbol)).collect();
        let mut sql =
            format!("EXCLUDE USING {} ({}){}", index.method.name(), elements.join(", "), include_clause(table, index));
        add_options(&mut sql, index);
        if let Some(predicate) = &index.predicate {
            let _ = write!(sql, " WHERE ({})", self.expression(predicate, table)?);
        }
        Ok(sql)
    }

    fn foreign_key(&self, table: &Table, key: &ForeignKey) -> String {
        let database = self.environment.catalog();
        let Some(parent) = database.table(key.parent) else { return String::new() };
        let mut sql = format!(
            "FOREIGN KEY ({}) REFERENCES {}({}){}",
            column_list(table, key.columns.iter().copied()),
            relation_name(database, self.environment.search_path(), &Relation::Table(parent.clone())),
            column_list(parent, key.parent_columns.iter().copied()),
            if key.match_full { " MATCH FULL" } else { "" },
        );
        for (event, action) in [("UPDATE", key.on_update), ("DELETE", key.on_delete)] {
            if action != ReferentialAction::NoAction {
                let _ = write!(sql, " ON {event} {}", action.sql());
            }
        }
        if !key.delete_sets.is_empty() {
            let _ = write!(sql, " ({})", column_list(table, key.delete_sets.iter().copied()));
        }
        sql
    }

    pub fn constraint_of(&self, owner: &catalog::Object, constraint: &Constraint) -> Result<String> {
        match owner {
            catalog::Object::Table(table) => self.constraint(table, constraint),
            catalog::Object::Type(defined)
                if let (Some(domain), ConstraintKind::Check(_)) = (defined.domain(), &constraint.kind) =>
            {
                self.constraint(&domain.value_table(), constraint)
            }
            _ => Ok("NOT NULL".into()),
        }
    }

    fn constraint(&self, table: &Table, constraint: &Constraint) -> Result<String> {
        let key = |kind: &str, index: Oid| {
            table.all_indexes().find(|each| each.oid == index).map_or_else(String::new, |index| {
                let columns = column_list(table, index.keys.iter().filter_map(IndexKey::column));
                let period = if index.without_overlaps { " WITHOUT OVERLAPS" } else { "" };
                format!("{kind}{} ({columns}{period}){}", nulls_clause(index), include_clause(table, index))
            })
        };
        let sql = match &constraint.kind {
            ConstraintKind::Check(condition) => format!("CHECK ({})", self.expression(condition, table)?),
            ConstraintKind::NotNull { column } => format!("NOT NULL {}", column_list(table, [*column])),
            ConstraintKind::PrimaryKey { index } => key("PRIMARY KEY", *index),
            ConstraintKind::Unique { index } => {
                match table.index(*index).filter(|index| index.is_exclusion_constraint()) {
                    Some(index) => self.exclusion(table, index)?,
                    None => key("UNIQUE", *index),
                }
            }
            ConstraintKind::ForeignKey(key) => self.foreign_key(table, key),
        };
        Ok(sql
            + constraint.deferral.clause()
            + if constraint.no_inherit { " NO INHERIT" } else { "" }
            + if !constraint.enforced {
                " NOT ENFORCED"
            } else if !constraint.validated {
                " NOT VALID"
            } else {
                ""
            })
    }

    /// The whole statement, or else only its keys.
    pub fn statistics(&self, hint: &catalog::StatisticsHint, whole: bool) -> Result<String> {
        let database = self.environment.catalog();
        let Some(table) = database.table(hint.table) else { return Ok(String::new()) };
        let mut keys: Vec<_> = hint.columns.iter().map(|&position| column_list(table, [position])).collect();
        for expr in &hint.expressions {
            keys.push(self.key(table, &IndexKey::new(expr.clone(), types::SortOrder::ASCENDING))?);
        }
        if !whole {
            return Ok(keys.join(", "));
        }
        let kinds = catalog::StatisticsHint::KINDS.iter().filter(|(_, letter)| hint.kinds.contains(letter));
        let kinds: Vec<_> = kinds.map(|(name, _)| *name).collect();
        let kinds = if matches!(kinds.len(), 1 | 2) { format!(" ({})", kinds.join(", ")) } else { String::new() };
        let schema = database.schema(hint.schema).map_or("", |schema| &schema.name);
        let table = relation_name(database, self.environment.search_path(), &Relation::Table(table.clone()));
        let (schema, name) = (quote_identifier(schema), quote_identifier(&hint.name));
        Ok(format!("CREATE STATISTICS {schema}.{name}{kinds} ON {} FROM {table}", keys.join(", ")))
    }
}
