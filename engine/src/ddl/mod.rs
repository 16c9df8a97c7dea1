//! Statements that define, change and drop objects.
//!
//! Each locks what it names, checks it, and puts changed objects into the transaction's view of the catalog. New
//! contents always go to a new file. So a rollback has nothing to undo here: it forgets the objects and the files.

mod absent;
mod access;
mod alter_column;
mod alter_relation;
mod cluster;
mod column;
mod comment;
mod concurrently;
mod constraint;
mod create_table;
mod dependents;
mod drop;
mod foreign_key;
mod hash_class;
mod index;
mod index_method;
mod lineage;
mod linguistic;
mod lookup;
mod materialized_view;
mod naming;
mod options;
mod proof;
mod rename;
mod rewrite;
mod routine;
mod rule;
mod schema;
mod sequence;
mod sequence_values;
mod statistics;
mod table_edit;
mod temporary;
mod trigger;
mod truncate;
mod tuning;
mod typed_table;
mod types;
mod view;

use ::types::{Error, Result};
use parser::ast::Definition;

pub(crate) use self::types::put_checked;
pub(crate) use access::{keep_role, put_guarded, role_uses, store_grants};
pub(crate) use dependents::describe;
pub(crate) use index::{build as build_index, column_names as index_column_names};
pub(crate) use lineage::descendants;
pub(crate) use lookup::{new_file, undefined_relation};
pub(crate) use lookup::{role, undefined_column};
pub(crate) use rewrite::rewrite_table;
pub(crate) use routine::{Language, find_callee, find_language, in_source};
pub(crate) use sequence_values::{SequenceMemory, current_value, next_value, set_value};
pub(crate) use temporary::{before_commit, drop_temporary_objects};

use crate::{Context, Tag};

pub(crate) fn execute(cx: &mut Context, definition: &Definition) -> Result<Tag> {
    match definition {
        Definition::Type(statement) => types::execute(cx, statement)?,
        Definition::Access(definition) => access::execute(cx, definition)?,
        Definition::Routine(definition) => routine::execute(cx, definition)?,
        Definition::CreateSchema(create) => schema::create_schema(cx, create)?,
        Definition::CreateTable(create) => create_table::create(cx, create)?,
        Definition::CreateTableAs(create) => {
            if let Some(rows) = create_table::create_as(cx, create)? {
                return Ok(Tag::rows("SELECT", rows));
            }
        }
        Definition::CreateMaterializedView(create) => {
            if let Some(rows) = materialized_view::create(cx, create)? {
                return Ok(Tag::rows("SELECT", rows));
            }
        }
        Definition::Refresh { name, concurrently, with_data } => {
            materialized_view::refresh(cx, name, *concurrently, *with_data)?
        }
        Definition::Comment { on, text } => comment::comment(cx, on, text.as_deref())?,
        Definition::DropAbsent(statement) => absent::drop(cx, statement)?,
        Definition::Cluster(statement) => cluster::cluster(cx, statement)?,
        Definition::CreateStatistics(create) => statistics::create(cx, create)?,
        Definition::AlterStatistics { name, if_exists, change } => statistics::alter(cx, name, *if_exists, change)?,
        Definition::SetSchemaOwner { name, owner } => schema::set_owner(cx, name, owner)?,
        Definition::CreateIndex(create) => index::create(cx, create)?,
        Definition::CreateView(create) => view::create(cx, create)?,
        Definition::CreateSequence(create) => sequence::create(cx, create)?,
        Definition::CreateExtension(create) => schema::create_extension(cx, create)?,
        Definition::AlterRelation(alter) => alter_relation::alter(cx, alter)?,
        Definition::AlterSequence { name, if_exists, options } => sequence::alter(cx, name, *if_exists, options)?,
        Definition::RenameSchema { name, new_name } => schema::rename(cx, name, new_name)?,
        Definition::CreateHashClass { name, ty, function } => hash_class::create(cx, name, ty, function)?,
        Definition::Rule(definition) => rule::execute(cx, definition)?,
        Definition::Linguistic(statement) => linguistic::execute(cx, statement)?,
        Definition::Trigger(definition) => trigger::execute(cx, definition)?,
        Definition::Drop(objects) => drop::drop_named(cx, objects)?,
        Definition::Truncate { tables, restart_identity, cascade } => {
            truncate::truncate(cx, tables, *restart_identity, *cascade)?;
        }
        Definition::Reindex { target, options } => index::reindex(cx, target, options)?,
        Definition::CreateDatabase { .. } | Definition::AlterDatabase { .. } | Definition::DropDatabase { .. } => {
            return Err(Error::internal("databases are not defined inside a database"));
        }
    }
    Ok(Tag::new(definition.tag()))
}

/// The query whose rows a statement would store.
pub(crate) fn source_of(cx: &mut Context, definition: &Definition) -> Result<planner::plan::Query> {
    match definition {
        Definition::CreateTableAs(create) => create_table::source(cx, create),
        Definition::CreateMaterializedView(create) => {
            cx.bind("CREATE MATERIALIZED VIEW", &parser::parse(&create.sql)?.remove(0).statement)
        }
        Definition::Refresh { name, .. } => {
            let view = materialized_view::open(cx, name, storage::LockMode::AccessShare)?;
            materialized_view::bind_query(cx, &view)
        }
        _ => Err(Error::unsupported("EXPLAIN of this statement")),
    }
}

/// Sends an error as the notice that `IF EXISTS` or `IF NOT EXISTS` turns it into, or else returns it.
fn skip_or_fail(cx: &mut Context, skip: bool, error: Error) -> Result<()> {
    if !skip {
        return Err(error);
    }
    let mut notice = Error::notice(format!("{}, skipping", error.message));
    if error.message.ends_with("already exists") {
        notice.state = error.state;
    }
    cx.notice(notice);
    Ok(())
}
