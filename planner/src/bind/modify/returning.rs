//! RETURNING, and the node that it sits on.

use expr::{Expr, Op};
use parser::ast;
use types::{CompareOp, Result, Type};

use super::destination::Destination;
use crate::bind::Command;
use crate::bind::binder::{Binder, reject};
use crate::bind::clause::Clause;
use crate::bind::range::StoredRow;
use crate::bind::scope::Visible;
use crate::bind::select::{Rows, SelectList};
use crate::plan::{Action, Modify, Node, Plan, Target};

pub struct Returning {
    list: SelectList,
    /// The row as written.
    new: StoredRow,
}

impl Binder<'_> {
    pub fn returning(
        &mut self,
        destination: &Destination,
        written: Option<&ast::Returning>,
        command: Command,
    ) -> Result<Option<Returning>> {
        let Some(written) = written else { return Ok(None) };
        let (old, new) = (&destination.row, self.stored_row(&destination.row.table));
        if command != Command::Delete {
            self.show_written_row(destination, &new);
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
        Ok(Some(Returning { list, new }))
    }

    /// Makes the destination's name mean the row as written, or as found if MERGE deleted it.
    fn show_written_row(&mut self, destination: &Destination, new: &StoredRow) {
        let deleted = self
            .level()
            .merge_action
            .map(|action| Expr::compare(CompareOp::Eq, self.column(action), Expr::constant("DELETE", Type::TEXT)));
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
        let plan = Plan::new(Node::Modify(Box::new(Modify { input, target, action, new })));
        let list = returning.map(|returning| returning.list).unwrap_or_default();
        let origins = self.origins(&list);
        let (plan, columns) = self.put_out(plan, list, origins);
        Rows::new(plan, columns)
    }
}
