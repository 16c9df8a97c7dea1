//! INSERT.

use std::sync::Arc;

use catalog::Table;
use expr::Expr;
use parser::ast::{self, Overriding, QueryBody};
use types::{Result, bail, error};

use super::assignment::{Given, Slot, generated_reason};
use super::destination::{Destination, computed_column};
use crate::bind::Command;
use crate::bind::binder::{Binder, reject};
use crate::bind::clause::Clause;
use crate::bind::scope::Visible;
use crate::bind::select::{MAX_RESULT_COLUMNS, Rows, Wants};
use crate::plan::{Action, Modify, Node, Plan, Query, Target};

/// The columns that an INSERT gives values for.
pub struct InsertColumns<'a> {
    destination: &'a Destination,
    written: &'a [ast::ColumnTarget],
    overriding: Option<Overriding>,
    /// Made when the first row shows how many there are.
    slots: Option<Vec<Slot>>,
}

impl<'a> InsertColumns<'a> {
    pub fn new(destination: &'a Destination, written: &'a [ast::ColumnTarget], overriding: Option<Overriding>) -> Self {
        Self { destination, written, overriding, slots: None }
    }
}

/// Inserts a query's results into a table that has their types, by position.
pub fn insert_from(table: Arc<Table>, mut query: Query) -> Query {
    let input = std::mem::take(&mut query.root);
    let values = input.output.iter().map(|id| Expr::column(*id, query.type_of(*id))).collect();
    let target = Target { alias: table.name.clone(), table, family: None, old: Vec::new(), recheck: Vec::new() };
    let modify =
        Modify { input, target, action: Action::Insert { values, on_conflict: None }, new: Vec::new(), guard: None };
    Query { root: Plan::new(Node::Modify(Box::new(modify))).with_output(Vec::new()), results: None, ..query }
}

/// The rows of a source that is VALUES and nothing more, where `DEFAULT` may stand.
fn plain_values(query: &ast::Query) -> Option<&[Vec<ast::Expr>]> {
    let QueryBody::Values(rows) = &query.body else { return None };
    let limited = query.limit.is_some() || query.offset.is_some();
    (query.with.is_none() && query.order_by.is_empty() && !limited && query.locking.is_empty()).then_some(rows)
}

impl Binder<'_> {
    pub fn insert(&mut self, written: &ast::Insert) -> Result<Rows> {
        let mut destination = self.destination(&written.table, Command::Insert)?;
        self.trace_table(&written.table, destination.range);
        destination.upserts = written.on_conflict.as_ref().is_some_and(|it| it.action != ast::ConflictAction::Nothing);
        let mut columns = InsertColumns::new(&destination, &written.columns, written.overriding);
        let (input, given) = match written.source.as_ref().map(|query| (query, plain_values(query))) {
            None => (self.fed_plan()?.unwrap_or_default(), Vec::new()),
            Some((_, Some([row]))) => {
                let input = self.fed_plan()?.unwrap_or_default();
                let given = self.in_clause(Clause::InsertedRow, |this| this.given_values(row))?;
                let values = self.inserted_row(&mut columns, given)?;
                (self.expand_sets(input), values)
            }
            Some((_, Some(rows))) => {
                let feed = self.fed_plan()?;
                let (rows, values) = self.inserted_rows(&mut columns, rows)?;
                (Self::for_each_fed(feed, rows), values)
            }
            Some((query, None)) => {
                let rows = self.fed_query(query, Wants { untyped: true, ..Wants::default() })?;
                let given = rows.columns.iter().map(|column| Some(column.operand())).collect();
                self.adopt(rows.columns);
                (rows.plan, self.inserted_row(&mut columns, given)?)
            }
        };
        let values = self.complete_row(&columns, given)?;

        self.level_mut().scope.push(Visible::whole(destination.range));
        let is_ruled = |command| !self.rules(destination.row.table.oid, command).is_empty();
        if written.on_conflict.is_some() && (is_ruled(Command::Insert) || is_ruled(Command::Update)) {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "INSERT with ON CONFLICT clause cannot be used with table that has INSERT or UPDATE rules"
            );
        }
        let mut on_conflict = written.on_conflict.as_ref().map(|it| self.on_conflict(&destination, it)).transpose()?;
        let returning = self.returning(&destination, written.returning.as_ref(), Command::Insert)?;
        if destination.step.diverts() {
            return self.divert(&destination, Command::Insert, (input, Vec::new()), values, returning);
        }
        let input =
            input.filter(self.exceptions(&destination, Command::Insert, |_| values.clone(), returning.as_ref())?);
        self.guard_conflict(&destination, on_conflict.as_mut())?;
        let target = self.target(&destination, Vec::new());
        Ok(self.modify(input, target, Action::Insert { values, on_conflict }, returning))
    }

    fn inserted_rows(
        &mut self,
        columns: &mut InsertColumns<'_>,
        written: &[Vec<ast::Expr>],
    ) -> Result<(Plan, Vec<Expr>)> {
        let mut rows: Vec<Vec<Expr>> = Vec::with_capacity(written.len());
        for row in written {
            runtime::check_interrupt()?;
            let given = self.in_clause(Clause::Values, |this| this.given_values(row))?;
            if rows.first().is_some_and(|first| first.len() != given.len()) {
                reject!(row[0].start(), SYNTAX_ERROR, "VALUES lists must all be the same length");
            }
            rows.push(self.inserted_row(columns, given)?);
        }
        let mut ids = Vec::new();
        for (position, first) in rows[0].iter().enumerate() {
            let same = rows.iter().all(|row| row[position].ty == first.ty);
            ids.push(self.new_column(if same { first.ty } else { first.ty.plain() }));
        }
        let values = ids.iter().map(|id| self.column(*id)).collect();
        Ok((Plan::new(Node::Values { columns: ids, rows }), values))
    }

    fn slots(&mut self, columns: &InsertColumns<'_>, given: &[Given]) -> Result<Vec<Slot>> {
        let InsertColumns { destination, written, .. } = *columns;
        if written.len() > MAX_RESULT_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_RESULT_COLUMNS} entries");
        }
        let mut slots = Vec::with_capacity(given.len());
        // For each column that has been named, whether only parts of it have.
        let mut named = vec![None; if written.is_empty() { 0 } else { destination.columns.len() }];
        for target in written {
            let slot = self.in_clause(Clause::Values, |this| this.slot(destination, target, Command::Insert))?;
            if named[slot.index].replace(slot.part.is_some()).is_some_and(|parts| !parts || slot.part.is_none()) {
                reject!(target.at, DUPLICATE_COLUMN, "column \"{}\" specified more than once", target.name);
            }
            slots.push(slot);
        }
        if written.is_empty() {
            for index in 0..destination.columns.len().min(given.len()) {
                slots.push(Slot {
                    index,
                    position: self.table_position(destination, index, Command::Insert)?,
                    part: None,
                    at: 0,
                });
            }
        }
        if let Some(extra) = given.get(slots.len()) {
            let mut error = error!(SYNTAX_ERROR, "INSERT has more expressions than target columns");
            error.position = extra.as_ref().map(|value| value.at);
            return Err(error);
        }
        if let Some(slot) = slots.get(given.len()) {
            let error = error!(SYNTAX_ERROR, "INSERT has more target columns than expressions").at(slot.at);
            let is_row =
                matches!(given, [Some(only)] if only.expr.op == expr::Op::Row && only.expr.args.len() == slots.len());
            let hint = "The insertion source is a row expression containing the same number of columns expected by the \
                        INSERT. Did you accidentally use extra parentheses?";
            return Err(if is_row { error.hint(hint) } else { error });
        }
        Ok(slots)
    }

    /// A value for each slot.
    pub fn inserted_row(&mut self, columns: &mut InsertColumns<'_>, given: Vec<Given>) -> Result<Vec<Expr>> {
        if columns.slots.is_none() {
            columns.slots = Some(self.slots(columns, &given)?);
        }
        let mut values = Vec::with_capacity(given.len());
        for (slot, mut value) in columns.slots.iter().flatten().zip(given) {
            let column = &columns.destination.row.table.columns[slot.position];
            match (column.identity, columns.overriding) {
                (Some(_), Some(Overriding::SystemValue)) => {}
                (Some(_), Some(Overriding::UserValue)) => {
                    // It is still cast, which may give a parameter its type.
                    self.slot_value(columns.destination, slot, value.take())?;
                }
                _ => {
                    if let Some(reason) = generated_reason(column).filter(|_| value.is_some()) {
                        let error = error!(
                            GENERATED_ALWAYS,
                            "cannot insert a non-DEFAULT value into column \"{}\"", column.name
                        );
                        let error = error.detail(reason);
                        return Err(if column.identity.is_some() {
                            error.hint("Use OVERRIDING SYSTEM VALUE to override.")
                        } else {
                            error
                        });
                    }
                }
            }
            values.push(self.slot_value(columns.destination, slot, value)?);
        }
        Ok(values)
    }

    /// A value for each column of the table, given those of the slots.
    pub fn complete_row(&mut self, columns: &InsertColumns<'_>, given: Vec<Expr>) -> Result<Vec<Expr>> {
        let (destination, table) = (columns.destination, &columns.destination.row.table);
        let mut values: Vec<Option<Expr>> = vec![None; table.columns.len()];
        for (slot, value) in columns.slots.iter().flatten().zip(given) {
            let (before, column) = (values[slot.position].take(), &table.columns[slot.position]);
            if before.is_some() && slot.part.is_none() {
                bail!(SYNTAX_ERROR, "multiple assignments to same column \"{}\"", column.name);
            }
            values[slot.position] = Some(slot.fill(|| before.unwrap_or_else(|| Expr::null(column.ty)), value));
        }
        for view in destination.views.iter().rev() {
            for (name, position, default) in &view.defaults {
                let position = position.ok_or_else(|| computed_column(&view.name, name, destination.command))?;
                if values[position].is_none() {
                    values[position] = Some(self.view_default(default, &table.columns[position])?);
                }
            }
        }
        let complete = |(position, value): (usize, Option<Expr>)| {
            value.map_or_else(|| self.table_default(&table.columns[position]), Ok)
        };
        values.into_iter().enumerate().map(complete).collect()
    }
}
