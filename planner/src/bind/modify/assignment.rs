//! Giving values to columns.

use catalog::Column;
use expr::{Expr, Op};
use functions::CastContext;
use hashbrown::HashMap;
use parser::ast::{self, ExprKind};
use types::{Error, Result, Type, bail, error};

use super::destination::Destination;
use crate::bind::Command;
use crate::bind::binder::{At, Binder, Operand, reject};
use crate::bind::clause::Clause;
use crate::bind::expression::Part;
use crate::bind::select::MAX_RESULT_COLUMNS;
use crate::plan::Assignment;

/// A column that is assigned to, or a part of one.
pub struct Slot {
    /// Among the destination's columns.
    pub index: usize,
    /// In the table.
    pub position: usize,
    pub part: Option<Part>,
    pub at: usize,
}

/// None for `DEFAULT`.
pub type Given = Option<Operand>;

/// Why a column takes nothing but its default, if that is so.
pub fn generated_reason(column: &Column) -> Option<String> {
    let kind = match (column.generated, column.identity) {
        (Some(_), _) => "a generated column",
        (_, Some(identity)) if identity.always => "an identity column defined as GENERATED ALWAYS",
        _ => return None,
    };
    Some(format!("Column \"{}\" is {kind}.", column.name))
}

impl Slot {
    /// The column's value, once `value` is put in this part of `before`.
    pub fn fill(&self, before: impl FnOnce() -> Expr, value: Expr) -> Expr {
        match &self.part {
            Some(part) => part.write(before(), value),
            None => value,
        }
    }
}

impl Binder<'_> {
    pub fn slot(&mut self, destination: &Destination, target: &ast::ColumnTarget, command: Command) -> Result<Slot> {
        let index = self.assigned_column(destination, target, command)?;
        let position = self.table_position(destination, index, command)?;
        let (name, ty) = (&target.name, destination.row.table.columns[position].ty);
        let part = (!target.path.is_empty()).then(|| self.part(name, ty, &target.path)).transpose().at(target.at)?;
        Ok(Slot { index, position, part, at: target.at })
    }

    /// A list in which `DEFAULT` may stand.
    pub fn given_values(&mut self, written: &[ast::Expr]) -> Result<Vec<Given>> {
        let mut values = Vec::with_capacity(written.len());
        for each in written {
            match self.expansion(each)? {
                Some(fields) => values.extend(fields.into_iter().map(|(_, field)| Some(field))),
                None => values.push(self.given_value(each)?),
            }
        }
        Ok(values)
    }

    fn given_value(&mut self, written: &ast::Expr) -> Result<Given> {
        (written.kind != ExprKind::Default).then(|| self.expression(written)).transpose()
    }

    /// A view's default, as the value of the table's column.
    pub fn view_default(&mut self, default: &Expr, column: &Column) -> Result<Expr> {
        if let Some(reason) = generated_reason(column) {
            let name = &column.name;
            return Err(
                error!(GENERATED_ALWAYS, "cannot insert a non-DEFAULT value into column \"{name}\"").detail(reason)
            );
        }
        Ok(self.instantiate(default, None))
    }

    /// The value for a slot, cast to its type.
    pub fn slot_value(&mut self, destination: &Destination, slot: &Slot, given: Given) -> Result<Expr> {
        if self.definition.is_some() {
            self.facts_mut(destination.row.user(slot.position)).used = true;
        }
        let column = &destination.row.table.columns[slot.position];
        let ty = slot.part.as_ref().map_or(column.ty, |part| part.ty);
        let value = match given {
            Some(value) => value,
            None if let Some(part) = &slot.part => {
                let part = if part.is_field { "a subfield" } else { "an array element" };
                reject!(slot.at, FEATURE_NOT_SUPPORTED, "cannot set {part} to DEFAULT")
            }
            None if let Some(default) = &destination.columns[slot.index].default => {
                return self.view_default(default, column);
            }
            // The table's default is for new rows: in PostgreSQL an update sees only those of the view that it names.
            None if !destination.views.is_empty() && self.level().clause == Clause::Update => {
                Operand { expr: Expr::null(Type::UNKNOWN), at: slot.at }
            }
            None => {
                let mut inner = destination.views.iter().rev().flat_map(|view| &view.defaults);
                return match inner.find(|(_, position, _)| *position == Some(slot.position)) {
                    Some((.., default)) => self.view_default(default, column),
                    None => self.table_default(column),
                };
            }
        };
        let (from, at) = (value.ty(), value.at);
        self.coerce(value, ty, CastContext::Assignment)?.ok_or_else(|| {
            let name = &self.level().ranges[destination.range].columns[slot.index].name;
            let error = match &slot.part {
                Some(part) => part.mismatch(from),
                None => error!(DATATYPE_MISMATCH, "column \"{name}\" is of type {ty} but expression is of type {from}"),
            };
            error.hint("You will need to rewrite or cast the expression.").at(at)
        })
    }

    /// A SET clause.
    pub fn assignments(&mut self, destination: &Destination, written: &[ast::Assignment]) -> Result<Vec<Assignment>> {
        self.in_clause(Clause::Update, |this| {
            let mut given = Vec::with_capacity(written.len());
            for assignment in written {
                match assignment {
                    ast::Assignment::Single { target, value } => given.push((target, this.given_value(value)?)),
                    ast::Assignment::Multiple { targets, source } => {
                        given.extend(targets.iter().zip(this.row_of_values(source, targets.len())?));
                    }
                }
            }
            this.assign(destination, given)
        })
    }

    fn row_of_values(&mut self, source: &ast::Expr, wanted: usize) -> Result<Vec<Given>> {
        let at = source.at;
        let values = match &source.kind {
            ExprKind::Row { fields, .. } => self.given_values(fields)?,
            ExprKind::Subquery(query) => {
                let row = self.row_subquery(query, at)?;
                let shape = self.shape_of(&row).ok_or_else(|| Error::internal("a subquery's row has no shape"))?;
                let field =
                    |((_, ty), position): (&(String, _), u32)| Expr::new(Op::Field(position), vec![row.clone()], *ty);
                shape.iter().zip(0..).map(|each| Some(Operand { expr: field(each), at })).collect()
            }
            _ => reject!(
                source.start(),
                FEATURE_NOT_SUPPORTED,
                "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"
            ),
        };
        if values.len() != wanted {
            reject!(at, SYNTAX_ERROR, "number of columns does not match number of values");
        }
        Ok(values)
    }

    fn assign(
        &mut self,
        destination: &Destination,
        given: Vec<(&ast::ColumnTarget, Given)>,
    ) -> Result<Vec<Assignment>> {
        if given.len() > MAX_RESULT_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_RESULT_COLUMNS} entries");
        }
        let mut assignments: Vec<Assignment> = Vec::with_capacity(given.len());
        // For each column, whether only parts of it are assigned.
        let mut assigned = HashMap::new();
        for (target, value) in given {
            let slot = self.slot(destination, target, Command::Update)?;
            let (position, column) = (slot.position, &destination.row.table.columns[slot.position]);
            if let Some(reason) = generated_reason(column).filter(|_| value.is_some()) {
                return Err(error!(GENERATED_ALWAYS, "column \"{}\" can only be updated to DEFAULT", column.name)
                    .detail(reason));
            }
            let value = self.slot_value(destination, &slot, value)?;
            match assigned.insert(position, slot.part.is_some()) {
                None if column.generated.is_some() => {}
                None => {
                    let value = slot.fill(|| self.column(destination.row.user(position)), value);
                    assignments.push(Assignment { position, value });
                }
                Some(true) if slot.part.is_some() => {
                    for earlier in assignments.iter_mut().filter(|earlier| earlier.position == position) {
                        let before = std::mem::replace(&mut earlier.value, Expr::null(column.ty));
                        earlier.value = slot.fill(|| before, value.clone());
                    }
                }
                Some(_) => bail!(SYNTAX_ERROR, "multiple assignments to same column \"{}\"", column.name),
            }
        }
        Ok(assignments)
    }
}
