//! ON CONFLICT.

use std::sync::Arc;

use catalog::Index;
use expr::Expr;
use parser::ast::{self, ConflictTarget};
use types::{Result, bail, error};

use super::destination::Destination;
use crate::bind::binder::{Binder, reject};
use crate::bind::clause::Clause;
use crate::bind::scope::Visible;
use crate::bind::{collated, in_collation};
use crate::plan::{ConflictAction, OnConflict};

impl Binder<'_> {
    pub fn on_conflict(&mut self, destination: &Destination, written: &ast::OnConflict) -> Result<OnConflict> {
        let arbiters = written.target.as_ref().map_or(Ok(Vec::new()), |target| self.arbiters(destination, target))?;
        let action = self.conflict_action(destination, written)?;
        if arbiters.is_empty() && written.target.is_some() {
            bail!(
                INVALID_COLUMN_REFERENCE,
                "there is no unique or exclusion constraint matching the ON CONFLICT specification"
            );
        }
        Ok(OnConflict { arbiters, action })
    }

    fn conflict_action(&mut self, destination: &Destination, written: &ast::OnConflict) -> Result<ConflictAction> {
        let ast::ConflictAction::Update { assignments, filter } = &written.action else {
            return Ok(ConflictAction::Nothing);
        };
        if written.target.is_none() {
            return Err(error!(
                SYNTAX_ERROR,
                "ON CONFLICT DO UPDATE requires inference specification or constraint name"
            )
            .hint("For example, ON CONFLICT (column_name).")
            .at(written.at));
        }
        let table = &destination.row.table;
        let proposed = self.stored_row(table);
        let mut range = self.version_range(destination, "excluded", |offset| self.column(proposed.user(offset)));
        range.columns.truncate(range.width());
        let range = self.add_range(range);
        self.level_mut().scope.push(Visible::whole(range));
        let assignments = self.assignments(destination, assignments)?;
        let conditions = self.conditions(Clause::Where, "WHERE", filter.as_ref())?;
        self.level_mut().scope.pop();

        self.use_whole_row(&destination.row);
        self.used_attributes(&proposed, "excluded");
        let excluded = (0..table.columns.len()).map(|position| proposed.user(position)).collect();
        let condition = (!conditions.is_empty()).then(|| Expr::and(conditions));
        Ok(ConflictAction::Update { excluded, assignments, condition })
    }

    fn arbiters(&mut self, destination: &Destination, target: &ConflictTarget) -> Result<Vec<Arc<Index>>> {
        let (row, table) = (&destination.row, &destination.row.table);
        let (elements, predicate) = match target {
            ConflictTarget::Index { elements, predicate, .. } => (elements, predicate),
            ConflictTarget::Constraint(ast::Identifier { name, .. }) => {
                let Some(constraint) = table.constraint(name) else {
                    bail!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", destination.name);
                };
                let Some(index) = constraint.index().and_then(|index| table.index(index)) else {
                    bail!(WRONG_OBJECT_TYPE, "constraint in ON CONFLICT clause has no associated index");
                };
                for (demand, position) in
                    destination.demands[0].into_iter().flat_map(|it| index.columns().map(move |at| (it, at)))
                {
                    self.note_read(Some((demand, position)));
                }
                self.demand_of_destination(destination, catalog::Privileges::SELECT);
                return Ok(vec![index.clone()]);
            }
        };
        let mut keys = Vec::new();
        for element in elements {
            for (present, clause) in [(element.descending, "ASC/DESC"), (element.nulls_first, "NULLS FIRST/LAST")] {
                if present.is_some() {
                    reject!(
                        element.value.start(),
                        INVALID_COLUMN_REFERENCE,
                        "{clause} is not allowed in ON CONFLICT clause"
                    );
                }
            }
            let key = self.expression_in(Clause::IndexKey, &element.value)?.expr;
            let ty = collated(&self.database, self.host.search_path(), key.ty, element.collation.as_ref())?;
            keys.push(in_collation(key, ty.collation()));
        }
        let known = self.conditions(Clause::IndexPredicate, "WHERE", predicate.as_ref())?;

        let mut arbiters = Vec::new();
        for index in table.indexes.iter().filter(|index| index.unique) {
            let own: Vec<_> = index.keys.iter().map(|key| self.instantiate(&key.expr, Some(row))).collect();
            let required = index.predicate.as_ref().map(|it| self.instantiate(it, Some(row)).into_conjuncts());
            let same_keys = own.iter().all(|key| keys.contains(key)) && keys.iter().all(|key| own.contains(key));
            if same_keys && required.iter().flatten().all(|condition| crate::optimize::implies(&known, condition)) {
                arbiters.push(index.clone());
            }
        }
        Ok(arbiters)
    }
}
