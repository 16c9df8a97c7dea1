//! A trigger's `WHEN` condition.

use std::sync::Arc;

use catalog::{Relation, RowPart, Trigger, TriggerColumn, TriggerEvent, TriggerTiming};
use expr::{Expr, Op};
use parser::ast;
use types::{Error, Result, Type, error};

use super::binder::Binder;
use super::clause::Clause;
use super::range::{NamedRelation, Range, RangeKind, StoredRow};
use super::scope::Visible;
use super::{Host, Parameters};

/// In the result, columns are [`TriggerColumn`]s.
pub fn bind_trigger_condition(
    host: &dyn Host,
    written: &ast::Expr,
    relation: &Relation,
    trigger: &Trigger,
) -> Result<Expr> {
    let mut table = match relation {
        Relation::Table(table) => catalog::Table::clone(table),
        Relation::View(view) => view.as_table(),
        _ => return Err(Error::internal("only tables and views have triggers")),
    };
    let (mut binder, mut sides) = (Binder::new(host, Parameters::NONE), Vec::new());
    binder.level_mut().clause = Clause::TriggerWhen;
    for name in ["old", "new"] {
        if name == "new" && trigger.timing == TriggerTiming::Before {
            // Without their formulas, virtual columns stay visible and can be refused.
            table.columns.iter_mut().for_each(|column| column.default = None);
        }
        let row = binder.stored_row(&Arc::new(table.clone()));
        let mut range = Range::new(Some(name), RangeKind::Rows, binder.table_columns(&row, None));
        range.relation = Some(NamedRelation { oid: table.oid, schema: table.schema, aliased: true, at: 0 });
        let range = binder.add_range(range);
        binder.level_mut().scope.push(Visible::whole(range));
        sides.push(row);
    }
    let value = binder.expression(written)?;
    let mut condition = binder.boolean(value, "WHEN")?;
    for id in condition.columns() {
        let at = binder.references.iter().find(|(used, _)| *used == id).map_or(written.at, |(_, at)| *at);
        for (row, is_old) in sides.iter().zip([true, false]) {
            row.offset(id)
                .into_iter()
                .try_for_each(|offset| check_use(trigger, row, is_old, offset))
                .map_err(|it| it.at(at))?;
        }
    }
    for (row, is_old) in sides.iter().zip([true, false]) {
        keep_whole_rows(&mut condition, row, is_old);
        condition.rewrite(&mut |node| {
            if let Some(offset) = node.as_column().and_then(|id| row.offset(id)) {
                let part = if offset < table.columns.len() { RowPart::Column(offset) } else { RowPart::TableOid };
                node.op = Op::Column(TriggerColumn { is_old, part }.id());
            }
        });
    }
    Ok(condition)
}

fn check_use(trigger: &Trigger, row: &StoredRow, is_old: bool, offset: usize) -> Result<()> {
    let refuse = |whose: &str, what: &str| {
        error!(INVALID_OBJECT_DEFINITION, "{whose} trigger's WHEN condition cannot reference {what}")
    };
    let is_unfinished = !is_old && trigger.timing == TriggerTiming::Before;
    Err(match row.table.columns.get(offset) {
        _ if !trigger.for_each_row => refuse("statement", "column values"),
        _ if is_old && trigger.events.contains(&TriggerEvent::Insert) => refuse("INSERT", "OLD values"),
        _ if !is_old && trigger.events.contains(&TriggerEvent::Delete) => refuse("DELETE", "NEW values"),
        None if is_unfinished => refuse("BEFORE", "NEW system columns"),
        None if row.user(offset) != row.table_oid() => {
            Error::unsupported("this system column in a trigger's WHEN condition")
        }
        Some(column) if is_unfinished && column.generated.is_some() => refuse("BEFORE", "NEW generated columns")
            .detail(format!("Column \"{}\" is a generated column.", column.name)),
        _ => return Ok(()),
    })
}

/// The binder spells a whole row out, but a trigger's must take in the columns that are added later.
fn keep_whole_rows(condition: &mut Expr, row: &StoredRow, is_old: bool) {
    let is_its_column = |(position, field): (usize, &Expr)| {
        let column = &row.table.columns[position];
        column.dropped || column.generated.is_some() || field.as_column() == Some(row.user(position))
    };
    condition.rewrite(&mut |node| {
        if node.op == Op::Row
            && node.ty == Type::row_of(row.table.oid)
            && node.columns().any(|id| row.offset(id).is_some())
            && node.args.iter().enumerate().all(is_its_column)
        {
            *node = Expr::column(TriggerColumn { is_old, part: RowPart::Whole }.id(), node.ty);
        }
    });
}
