//! `CREATE TABLE`, with `LIKE` and `AS`.

use std::borrow::Cow;
use std::sync::Arc;

use catalog::{Address, Column, ColumnMap, ConstraintKind, Index, Persistence, Relation, Table};
use parser::ast::{self, LikeProperty, ObjectKind, OnCommit, TableElement, TableSource};
use planner::bind;
use storage::LockMode;
use types::{Result, bail, error};

use super::table_edit::TableEdit;
use super::{column, constraint, index, lineage, lookup, options, sequence};
use crate::Context;

/// `None` if the table exists already and may.
pub(super) fn begin(cx: &mut Context, new: &ast::NewTable) -> Result<Option<TableEdit>> {
    let place = lookup::place_for(cx, &new.name, new.persistence)?;
    if new.on_commit.is_some() && place.persistence != Persistence::Temporary {
        bail!(INVALID_TABLE_DEFINITION, "ON COMMIT can only be used on temporary tables");
    }
    if !lookup::claim_name(cx, place.schema, &new.name.name, new.if_not_exists)? {
        return Ok(None);
    }
    options::check_access_method(ObjectKind::Table, new.access_method.as_deref())?;
    options::check_tablespace(new.tablespace.as_deref())?;
    let table = Table {
        oid: cx.new_oid()?,
        name: new.name.name.clone(),
        schema: place.schema,
        owner: cx.user(),
        persistence: place.persistence,
        options: options::parse(ObjectKind::Table, &new.options)?,
        file: lookup::new_file(cx, place.persistence)?,
        on_commit: match new.on_commit {
            None | Some(OnCommit::PreserveRows) => catalog::OnCommit::PreserveRows,
            Some(OnCommit::DeleteRows) => catalog::OnCommit::DeleteRows,
            Some(OnCommit::Drop) => catalog::OnCommit::Drop,
        },
        ..Table::default()
    };
    cx.lock_relation(table.oid, LockMode::AccessExclusive)?;
    Ok(Some(TableEdit::create(table)))
}

pub(super) fn create(cx: &mut Context, create: &ast::CreateTable) -> Result<()> {
    let Some(mut edit) = begin(cx, &create.table)? else { return Ok(()) };
    let mut heritage = lineage::Heritage::begin(cx, &mut edit, &create.lineage)?;
    if let Some(name) = &create.of_type {
        super::typed_table::begin(cx, &mut edit, name, &create.elements)?;
    }
    // Expressions may name any column, and the table itself, so those come first.
    let (mut columns, mut constraints, mut copies) = (Vec::new(), Vec::new(), Vec::new());
    for element in &create.elements {
        match element {
            TableElement::Column(definition) => {
                columns.push((column::declare(cx, &mut edit, definition)?, Cow::Borrowed(definition)));
                constraints.extend(&definition.constraints);
            }
            TableElement::ColumnOptions { name, constraints: own } => {
                let Some(position) = edit.table.column_position(&name.name) else {
                    bail!(UNDEFINED_COLUMN, "column \"{}\" does not exist", name.name);
                };
                if columns.iter().any(|(earlier, _)| *earlier == position) {
                    bail!(DUPLICATE_COLUMN, "column \"{}\" specified more than once", name.name);
                }
                columns.push((position, Cow::Owned(column::options_as_definition(name, own))));
                constraints.extend(own);
            }
            TableElement::Constraint(constraint) => constraints.push(constraint),
            TableElement::Like { source, including } => copies.push(Like::new(cx, &mut edit, source, including)?),
        }
    }
    edit.save(cx)?;
    edit.reserved_names = constraints.iter().filter_map(|constraint| constraint.name.clone()).collect();
    for copy in &copies {
        copy.copy_defaults(cx, &mut edit)?;
    }
    for (position, definition) in columns {
        heritage.check_column(cx, &edit, position, &definition.constraints)?;
        column::define(cx, &mut edit, position, &definition)?;
    }
    column::check_generated(&edit.table)?;
    heritage.define_key(cx, &mut edit)?;
    constraint::add_all(cx, &mut edit, &constraints)?;
    for copy in &copies {
        copy.copy_constraints(cx, &mut edit)?;
    }
    heritage.finish(cx, edit)
}

pub(super) fn source(cx: &mut Context, create: &ast::CreateTableAs) -> Result<planner::plan::Query> {
    match &create.source {
        TableSource::Query(query) => cx.bind("CREATE TABLE AS", &ast::Statement::Query(query.clone())),
        TableSource::Execute(execute) => cx.bind_execute(execute),
    }
}

/// Gives the number of rows, unless the query was not run.
pub(super) fn create_as(cx: &mut Context, create: &ast::CreateTableAs) -> Result<Option<u64>> {
    let query = source(cx, create)?;
    let Some(results) = &query.results else { bail!(WRONG_OBJECT_TYPE, "prepared statement is not a SELECT") };
    let Some(mut edit) = begin(cx, &create.table)? else { return Ok(None) };
    if create.columns.len() > results.len() {
        bail!(SYNTAX_ERROR, "too many column names were specified");
    }
    for (position, result) in results.iter().enumerate() {
        let name = create.columns.get(position).unwrap_or(&result.name);
        column::append(&mut edit, Column::new(name, result.ty))?;
    }
    let table = edit.finish(cx)?;
    if !create.with_data {
        return Ok(None);
    }
    cx.run(bind::insert_from(table, query), &mut |_, _| Ok(())).map(Some)
}

/// One `LIKE` clause, whose columns have been added.
struct Like<'a> {
    source: Relation,
    including: &'a [LikeProperty],
    columns: ColumnMap,
}

impl<'a> Like<'a> {
    fn new(
        cx: &mut Context,
        edit: &mut TableEdit,
        name: &ast::QualifiedName,
        including: &'a [LikeProperty],
    ) -> Result<Self> {
        let source = cx.lock_named(name, LockMode::AccessShare)?;
        let source = source.ok_or_else(|| lookup::undefined_relation(cx, name).at(name.at))?;
        cx.require(source.oid(), catalog::Privileges::SELECT | catalog::Privileges::USAGE)?;
        if matches!(source, Relation::Index(_) | Relation::Sequence(_)) {
            return Err(error!(WRONG_OBJECT_TYPE, "relation \"{}\" is invalid in LIKE clause", source.name())
                .detail(lookup::not_supported_for(&source))
                .at(name.at));
        }
        let mut positions = Vec::new();
        for column in source.columns() {
            positions.push(None);
            if !column.dropped {
                let mut copy = Column { collation: column.collation, ..Column::new(&column.name, column.ty) };
                copy.tuning.storage = column.tuning.storage.filter(|_| including.contains(&LikeProperty::Storage));
                copy.tuning.compression =
                    column.tuning.compression.filter(|_| including.contains(&LikeProperty::Compression));
                positions.pop();
                positions.push(Some(column::append(edit, copy)?));
            }
        }
        Ok(Self { source, including, columns: ColumnMap(positions, edit.table.oid) })
    }

    fn copy_defaults(&self, cx: &mut Context, edit: &mut TableEdit) -> Result<()> {
        for (from, column) in self.source.columns().iter().enumerate().filter(|(_, column)| !column.dropped) {
            let position = self.columns.position(from);
            let property = if column.generated.is_some() { LikeProperty::Generated } else { LikeProperty::Defaults };
            if self.including.contains(&property) {
                let copy = &mut edit.table.columns[position];
                copy.default = column.default.as_ref().map(|default| self.columns.translate(default));
                copy.generated = column.generated;
            }
            let to = Address::Column { relation: edit.table.oid, position };
            self.copy_comment(cx, Address::Column { relation: self.source.oid(), position: from }, to)?;
            if let Some(identity) = column.identity.filter(|_| self.including.contains(&LikeProperty::Identity)) {
                let options = cx.catalog().sequence(identity.sequence).map(|original| sequence::options_of(original));
                column::add_identity(cx, edit, position, identity.always, &options.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn copy_comment(&self, cx: &mut Context, from: Address, to: Address) -> Result<()> {
        if self.including.contains(&LikeProperty::Comments) { super::comment::copy(cx, from, to) } else { Ok(()) }
    }

    fn copy_constraints(&self, cx: &mut Context, edit: &mut TableEdit) -> Result<()> {
        let Relation::Table(source) = &self.source else { return Ok(()) };
        for original in &source.constraints {
            let name = Some(original.name.as_str());
            match &original.kind {
                ConstraintKind::NotNull { column } => {
                    let attributes =
                        ast::ConstraintAttributes { no_inherit: original.no_inherit, ..Default::default() };
                    lineage::declare_not_null(cx, edit, name, self.columns.position(*column), attributes)?;
                }
                ConstraintKind::Check(check) if self.including.contains(&LikeProperty::Constraints) => {
                    let attributes =
                        ast::ConstraintAttributes { no_inherit: original.no_inherit, ..Default::default() };
                    lineage::declare_check(cx, edit, name, self.columns.translate(check), attributes)?;
                }
                _ => continue,
            }
            if let Some(copy) = edit.table.constraints.iter_mut().find(|copy| copy.name == original.name) {
                (copy.enforced, copy.validated) = (original.enforced, original.enforced);
                let to = Address::Constraint { table: edit.table.oid, oid: copy.oid };
                self.copy_comment(cx, Address::Constraint { table: source.oid, oid: original.oid }, to)?;
            }
        }
        if self.including.contains(&LikeProperty::Indexes) {
            source.indexes.iter().try_for_each(|index| self.copy_index(cx, edit, source, index))?;
        }
        if self.including.contains(&LikeProperty::Statistics) {
            for hint in cx.catalog().statistics_hints().filter(|hint| hint.table == source.oid) {
                let copy = super::statistics::copy(cx, hint, &self.columns, &edit.table)?;
                self.copy_comment(cx, Address::Object(hint.oid), Address::Object(copy))?;
            }
        }
        Ok(())
    }

    fn copy_index(&self, cx: &mut Context, edit: &mut TableEdit, source: &Table, original: &Arc<Index>) -> Result<()> {
        let mut copy = Index { parent: None, ..Index::clone(original) };
        for expr in copy.keys.iter_mut().map(|key| &mut key.expr).chain(&mut copy.predicate) {
            *expr = self.columns.translate(expr);
        }
        copy.include.iter_mut().for_each(|position| *position = self.columns.position(*position));
        match source.constraints.iter().find(|constraint| constraint.index() == Some(original.oid)) {
            Some(key) => constraint::add_key(
                cx,
                edit,
                None,
                matches!(key.kind, ConstraintKind::PrimaryKey { .. }),
                key.deferral,
                copy,
            ),
            None => index::add(cx, edit, None, copy),
        }?;
        let added = edit.unbuilt_indexes.last().copied();
        added.map_or(Ok(()), |added| self.copy_comment(cx, Address::Object(original.oid), Address::Object(added)))
    }
}
