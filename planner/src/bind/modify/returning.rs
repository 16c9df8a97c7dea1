//! RETURNING, and the node that it sits on.

use expr::{ColumnId, Expr, Op, Syntax};
use functions::registry;
use parser::ast;
use types::{CompareOp, Result, Type};

use super::destination::Destination;
use crate::bind::Command;
use crate::bind::binder::{Binder, reject};
use crate::bind::clause::Clause;
use crate::bind::range::StoredRow;
use crate::bind::scope::Visible;
use crate::bind::select::{Rows, SelectList};
use crate::plan::{Action, Guard, Modify, Node, Plan, Target};

pub struct Returning {
    list: SelectList,
    /// The row as found, and as written.
    old: StoredRow,
    new: StoredRow,
    /// The row that the relation's own name means.
    shown: StoredRow,
    /// Of the views' check options.
    checks: Vec<Expr>,
    guard: Option<Box<Guard>>,
}

impl Returning {
    pub fn has_list(&self) -> bool {
        !self.list.entries.is_empty()
    }
}

impl Binder<'_> {
    pub fn returning(
        &mut self,
        destination: &Destination,
        written: Option<&ast::Returning>,
        command: Command,
    ) -> Result<Option<Returning>> {
        let Some(asked) = self.rewriting.asked.take() else { return self.own_returning(destination, written, command) };
        let own = self.own_returning(destination, written.filter(|_| asked.is_some()), command)?;
        Ok(match (own, asked) {
            (Some(own), Some(asked)) => Some(self.answer(*asked, own)),
            (own, _) => own,
        })
    }

    /// In a rule's action, whose `own` list stands for a row of the relation that `asked` is about.
    fn answer(&mut self, mut asked: Returning, own: Returning) -> Returning {
        let names = self.frozen_relation(catalog::Rule::NEW_PLACE).map(|it| it.columns.clone()).unwrap_or_default();
        let rows = [(&asked.shown, None), (&asked.old, Some(&own.old)), (&asked.new, Some(&own.new))];
        let width = asked.new.table.columns.len();
        let value_of = |id| {
            let (offset, version) = rows.iter().find_map(|(row, version)| Some((row.offset(id)?, *version)))?;
            if let Some(system) = offset.checked_sub(width) {
                return Some(self.column(ColumnId(version.unwrap_or(&own.shown).ctid().0 + system as u32)));
            }
            let entry = own.list.entries.get(names.iter().take(offset).flatten().count());
            let null = Expr::null(self.query.type_of(id));
            let mut value = entry.map_or(null.clone(), |entry| entry.value.expr.clone());
            let Some(version) = version else { return Some(value) };
            value.substitute(&|id| own.shown.offset(id).map(|offset| self.column(version.user(offset))));
            let (absent, ty) = (Expr::predicate(Op::IsNull, vec![self.column(version.ctid())]), null.ty);
            Some(Expr::new(Op::Case, vec![absent, null, value], ty))
        };
        asked.list.entries.iter_mut().for_each(|entry| entry.value.expr.substitute(&value_of));
        asked.list.entries.iter().for_each(|entry| self.mark_used(&entry.value.expr));
        Returning { list: asked.list, ..own }
    }

    fn own_returning(
        &mut self,
        destination: &Destination,
        written: Option<&ast::Returning>,
        command: Command,
    ) -> Result<Option<Returning>> {
        let is_policed = command != Command::Delete
            && !destination.step.diverts()
            && self.policed_destination(destination)?.is_some();
        if written.is_none() && !is_policed && !destination.views.iter().any(|view| view.checked) {
            return Ok(None);
        }
        let (old, new) = (&destination.row, self.stored_row(&destination.row.table));
        let checks = if command == Command::Delete { Vec::new() } else { self.view_checks(destination, &new) };
        let shown = match command {
            _ if destination.step.diverts() => self.stored_row(&old.table),
            Command::Delete => old.clone(),
            _ => new.clone(),
        };
        let Some(written) = written else {
            let guard = self.guard_new_rows(destination, command)?;
            return Ok(Some(Returning { list: SelectList::default(), old: old.clone(), new, shown, checks, guard }));
        };
        if shown.ctid() != old.ctid() {
            self.show_written_row(destination, &shown);
        }
        // The names that the statement chose come first: each hides the default of the other.
        let mut versions = [(&written.old_alias, "old", old), (&written.new_alias, "new", &new)];
        versions.sort_by_key(|(alias, ..)| alias.is_none());
        for (alias, default, row) in versions {
            let (level, name) = (self.level(), alias.as_ref().map_or(default, |alias| &alias.name));
            let taken = level.scope.iter().any(|it| it.by_name && level.ranges[it.range].name.as_deref() == Some(name));
            match alias {
                Some(alias) if taken => {
                    reject!(alias.at, DUPLICATE_ALIAS, "table name \"{name}\" specified more than once")
                }
                None if taken => continue,
                _ => {}
            }
            let mut range = self.version_range(destination, name, |offset| self.column(row.user(offset)));
            range.marker = Some(row.ctid());
            let range = self.add_range(range);
            self.make_nullable(range..range + 1);
            self.level_mut().scope.push(Visible::name_only(range));
        }
        let mut list = self.in_clause(Clause::Returning, |this| this.select_list(&written.items))?;
        if list.entries.is_empty() {
            reject!(written.items[0].value.at, SYNTAX_ERROR, "RETURNING must have at least one column");
        }
        self.resolve_unknowns(&mut list)?;
        let guard = self.guard_new_rows(destination, command)?;
        Ok(Some(Returning { list, old: old.clone(), new, shown, checks, guard }))
    }

    /// Whether MERGE deleted the row.
    fn merge_deleted(&self) -> Option<Expr> {
        let action = self.column(self.level().merge_action?);
        Some(Expr::compare(CompareOp::Eq, action, Expr::constant("DELETE", Type::TEXT)))
    }

    fn view_checks(&mut self, destination: &Destination, new: &StoredRow) -> Vec<Expr> {
        let mut checks = Vec::new();
        for view in destination.views.iter().filter(|view| view.checked && !view.conditions.is_empty()) {
            let mut visible = Expr::and(view.conditions.clone());
            visible.substitute(&|id| destination.row.offset(id).map(|offset| self.column(new.user(offset))));
            let passes = Expr::or(self.merge_deleted().into_iter().chain([visible]));
            let live: Vec<_> = new.table.live_columns().map(|(position, _)| position).collect();
            let is_shown = self.database.may_see_values(self.host.search_path().user, &new.table, &live);
            let row = live.iter().filter(|_| is_shown).map(|position| self.column(new.user(*position)));
            let args = [passes, Expr::constant(&*view.name, Type::TEXT)].into_iter().chain(row).collect();
            let check = Expr::predicate(Op::Call(registry().hidden("check_view_row"), Syntax::Function), args);
            self.mark_used(&check);
            checks.push(check);
        }
        checks
    }

    /// Makes the destination's name mean the row as written, or as found if MERGE deleted it.
    fn show_written_row(&mut self, destination: &Destination, new: &StoredRow) {
        let deleted = self.merge_deleted();
        let value = |offset| {
            let (old, new) = (self.column(destination.row.user(offset)), self.column(new.user(offset)));
            let ty = new.ty;
            deleted.as_ref().map_or(new.clone(), |deleted| Expr::new(Op::Case, vec![deleted.clone(), old, new], ty))
        };
        let found = &self.level().ranges[destination.range];
        let mut range = self.version_range(destination, found.label(), value);
        range.relation = found.relation;
        let range = self.add_range(range);
        for name in self.level_mut().scope.iter_mut().filter(|name| name.range == destination.range) {
            name.range = range;
        }
    }

    pub fn modify(&mut self, input: Plan, target: Target, action: Action, returning: Option<Returning>) -> Rows {
        let new =
            returning.as_ref().map_or(Vec::new(), |returning| self.used_attributes(&returning.new, &target.alias));
        let (list, checks, guard) = returning.map(|it| (it.list, it.checks, it.guard)).unwrap_or_default();
        let plan = Plan::new(Node::Modify(Box::new(Modify { input, target, action, new, guard })));
        let origins = self.origins(&list);
        let (plan, columns) = self.put_out(plan.filter(checks), list, origins);
        Rows::new(plan, columns)
    }
}
