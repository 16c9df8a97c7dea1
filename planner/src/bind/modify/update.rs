//! UPDATE and DELETE.

use expr::{Expr, Op, Syntax};
use parser::ast::{self, RowFilter};
use types::{CompareOp, Result, Type, bail};

use super::destination::Destination;
use crate::bind::Command;
use crate::bind::binder::Binder;
use crate::bind::clause::Clause;
use crate::bind::expression::built_in;
use crate::bind::from::Source;
use crate::bind::scope::{Reach, Visible};
use crate::bind::select::Rows;
use crate::plan::Action;

/// The rows that a statement is to change.
struct Found {
    destination: Destination,
    source: Source,
    conditions: Vec<Expr>,
}

impl Binder<'_> {
    pub fn update(&mut self, written: &ast::Update) -> Result<Rows> {
        let found = self.find_rows(&written.table, &written.from, written.filter.as_ref(), Command::Update)?;
        let assignments = self.assignments(&found.destination, &written.assignments)?;
        if self.definition.is_none() {
            self.use_whole_row(&found.destination.row);
        }
        self.change_rows(found, Action::Update(assignments), written.returning.as_ref(), Command::Update)
    }

    pub fn delete(&mut self, written: &ast::Delete) -> Result<Rows> {
        let found = self.find_rows(&written.table, &written.using, written.filter.as_ref(), Command::Delete)?;
        self.use_place(&found.destination.row);
        self.change_rows(found, Action::Delete, written.returning.as_ref(), Command::Delete)
    }

    fn find_rows(
        &mut self,
        table: &ast::TableRef,
        others: &[ast::FromItem],
        filter: Option<&RowFilter>,
        command: Command,
    ) -> Result<Found> {
        let destination = self.destination(table, command)?;
        self.trace_table(table, destination.range);
        self.level_mut().scope.push(Visible { reach: Reach::Target, ..Visible::whole(destination.range) });
        let first = match self.fed_source()? {
            fed if destination.step.diverts() => fed,
            Some(fed) => Some(destination.source().with(fed)),
            None => Some(destination.source()),
        };
        let source = self.sources(others, first)?;
        let mut conditions = destination.conditions();
        match filter {
            None => {}
            Some(RowFilter::Where(filter)) => {
                conditions.extend(self.conditions(Clause::Where, "WHERE", Some(filter))?)
            }
            Some(RowFilter::CurrentOf(_))
                if !destination.views.is_empty() || destination.row.table.stands_for_view() =>
            {
                bail!(FEATURE_NOT_SUPPORTED, "WHERE CURRENT OF on a view is not implemented")
            }
            Some(RowFilter::CurrentOf(cursor)) => {
                let function = Op::Call(built_in("pg_cursor_ctid", &[Type::TEXT, Type::OID])?, Syntax::Function);
                let row = &destination.row;
                let table = row
                    .family
                    .as_ref()
                    .map_or(Expr::constant(row.table.oid, Type::OID), |_| self.column(row.table_oid()));
                let args = vec![self.cursor_name(cursor), table];
                let position = Expr::new(function, args, Type::TID);
                conditions.push(Expr::compare(CompareOp::Eq, self.column(destination.row.ctid()), position));
            }
        }
        Ok(Found { destination, source, conditions })
    }

    fn change_rows(
        &mut self,
        mut found: Found,
        action: Action,
        returning: Option<&ast::Returning>,
        command: Command,
    ) -> Result<Rows> {
        let returning = self.returning(&found.destination, returning, command)?;
        let policies = self.guard_destination(&found.destination, command)?;
        let new = |this: &Self| {
            let (Action::Update(assignments), row) = (&action, &found.destination.row) else { return Vec::new() };
            let mut values: Vec<_> = (0..row.table.columns.len()).map(|at| this.column(row.user(at))).collect();
            assignments.iter().for_each(|each| values[each.position] = each.value.clone());
            values
        };
        if found.destination.step.diverts() {
            let (new, input) = (new(self), self.lower(found.source)?);
            return self.divert(&found.destination, command, (input, found.conditions), new, returning);
        }
        found.conditions.extend(self.exceptions(&found.destination, command, new, returning.as_ref())?);
        let target = self.target(&found.destination, [policies, found.source.recheck(&found.conditions)].concat());
        let input = self.lower(found.source)?.filter(found.conditions);
        Ok(self.modify(input, target, action, returning))
    }
}
