//! Defining views, and expanding them with the meaning that they had then.

use std::sync::Arc;

use catalog::{FrozenLiteral, FrozenRelation, Relation, View, ViewQuery};
use expr::Expr;
use parser::ast;
use types::{Error, Result, Type, Value, bail};

use super::binder::Binder;
use super::range::NamedRelation;
use super::select::{Rows, Wants};
use super::{Host, Parameters};
use crate::plan::ResultColumn;

/// `sql` is the text of the query alone.
pub fn define_view(host: &dyn Host, sql: &str) -> Result<(ViewQuery, Vec<ResultColumn>)> {
    let mut binder = Binder::new(host, Parameters::NONE);
    binder.definition = Some(ViewQuery { sql: sql.into(), ..ViewQuery::default() });
    let rows = binder.query(&parse_query(sql)?, Wants::default())?;
    if binder.modifying_cte {
        bail!(FEATURE_NOT_SUPPORTED, "views must not contain data-modifying statements in WITH");
    }
    let mut definition = binder.definition.unwrap_or_default();
    definition.literals.sort_by_key(|literal| literal.at);
    Ok((definition, rows.columns.into_iter().map(Into::into).collect()))
}

/// The view's own query, as a statement.
pub fn bind_view(host: &dyn Host, view: &Arc<View>) -> Result<super::Bound> {
    let mut binder = Binder::new(host, Parameters::NONE);
    let rows = binder.expand_view(view, Wants::default())?;
    binder.finish(super::Command::Select, rows)
}

pub(super) fn parse_query(sql: &str) -> Result<ast::Query> {
    match parser::parse(sql)?.pop().map(|parsed| parsed.statement) {
        Some(ast::Statement::Query(query)) => Ok(*query),
        _ => Err(Error::internal("a view's text is not a query")),
    }
}

impl Binder<'_> {
    /// Runs `bind` on the view's query, at a level that sees nothing of the statement.
    pub fn in_view<T>(
        &mut self,
        view: &Arc<View>,
        bind: impl FnOnce(&mut Self, &ast::Query) -> Result<T>,
    ) -> Result<T> {
        if self.views.iter().any(|outer| outer.oid == view.oid) {
            bail!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in rules for relation \"{}\"", view.name);
        }
        self.views.push(view.clone());
        let result =
            parse_query(&view.query.sql).and_then(|query| self.nested_in(None, None, |this| bind(this, &query)));
        self.views.pop();
        // A place in the view's text would mean nothing to the client.
        result.map_err(|mut error| {
            error.position = None;
            error
        })
    }

    pub fn expand_view(&mut self, view: &Arc<View>, wants: Wants) -> Result<Rows> {
        let mut rows = self.in_view(view, |this, query| this.query(query, wants))?;
        for ((output, column), number) in rows.columns.iter_mut().zip(&view.columns).zip(1..) {
            output.name.clone_from(&column.name);
            output.origin = Some((view.oid, number));
        }
        Ok(rows)
    }

    /// What the name at this place in the current view's text meant.
    pub fn frozen_relation(&self, at: usize) -> Option<&FrozenRelation> {
        self.views.last()?.query.relations.iter().find(|relation| relation.at == at)
    }

    pub fn frozen_schema(&self, relation: NamedRelation) -> Option<&str> {
        self.frozen_relation(relation.at).map(|frozen| frozen.schema_name.as_str())
    }

    /// Hides the columns that a view has gained since the current view was defined, and undoes renamings.
    pub fn freeze_view_columns<C>(&self, at: usize, columns: &mut Vec<C>, name_of: impl Fn(&mut C) -> &mut String) {
        let Some(frozen) = self.frozen_relation(at) else { return };
        columns.truncate(frozen.columns.len());
        columns
            .iter_mut()
            .zip(frozen.columns.iter().flatten())
            .for_each(|(column, name)| name_of(column).clone_from(name));
    }

    pub fn frozen_literal(&self, at: usize, ty: Type) -> Option<Value> {
        let literals = &self.views.last()?.query.literals;
        let here = literals[literals.partition_point(|literal| literal.at < at)..].iter();
        here.take_while(|literal| literal.at == at)
            .find(|literal| literal.ty == ty)
            .map(|literal| literal.value.clone())
    }

    /// The view that is being defined, if it is its own text that is being bound.
    pub fn own_definition(&mut self) -> Option<&mut ViewQuery> {
        self.definition.as_mut().filter(|_| self.views.is_empty())
    }

    pub fn record_literal(&mut self, at: usize, ty: Type, value: &Value) {
        if let Some(definition) = self.own_definition() {
            definition.literals.push(FrozenLiteral { at, ty, value: value.clone() });
        }
    }

    pub fn record_attribute(&mut self, ty: Type, position: usize) {
        let relation = ty.relation().and_then(|oid| self.database.relation(oid));
        let Some((definition, relation)) = self.own_definition().zip(relation) else { return };
        let known = definition.row_types.iter().position(|known| known.oid == relation.oid());
        let place = known.unwrap_or_else(|| {
            let columns = relation.columns().iter().map(|column| (!column.dropped).then(|| column.name.clone()));
            definition.row_types.push(FrozenRelation {
                oid: relation.oid(),
                columns: columns.collect(),
                ..Default::default()
            });
            definition.row_types.len() - 1
        });
        definition.row_types[place].used.push(position);
    }

    pub fn record_relation(&mut self, written: &ast::TableRef, relation: &Relation) {
        let name = &written.name;
        let Some(definition) = self.definition.as_mut().filter(|_| self.views.is_empty()) else { return };
        if definition.relations.iter().all(|known| known.at != name.at) {
            let columns = relation.columns().iter().map(|column| (!column.dropped).then(|| column.name.clone()));
            let schema = name.schema.as_ref().or(self.database.schema(relation.schema()).map(|schema| &schema.name));
            definition.relations.push(FrozenRelation {
                at: name.at,
                oid: relation.oid(),
                name: name.name.clone(),
                aliased: written.alias.is_some(),
                schema_name: schema.cloned().unwrap_or_default(),
                columns: columns.collect(),
                used: Vec::new(),
            });
        }
    }

    /// Notes which columns of the current level's relations the view that is being defined has used.
    pub fn record_used_columns(&mut self) {
        let Some(mut definition) = self.definition.take_if(|_| self.views.is_empty()) else { return };
        for range in &self.level().ranges {
            let named = |frozen: &&mut FrozenRelation| range.relation.is_some_and(|relation| relation.at == frozen.at);
            let Some(frozen) = definition.relations.iter_mut().find(named) else { continue };
            let positions = (0..frozen.columns.len()).filter(|position| frozen.columns[*position].is_some());
            let is_used = |value: &Expr| value.columns().all(|id| self.facts(id).used);
            let used = positions.zip(range.shown()).filter(|(_, column)| is_used(&column.value));
            frozen.used.extend(used.map(|(position, _)| position));
            frozen.used.sort_unstable();
            frozen.used.dedup();
        }
        self.definition = Some(definition);
    }
}
