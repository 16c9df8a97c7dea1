//! Variables and labels, and what their names mean where.

use parser::TokenKind;
use types::{Category, Result, Type, error};

use super::{Compiler, syntax};
use crate::tree::{Construct, Reference, Target, Variable, VariableId};

pub(super) struct Scope {
    label: Option<String>,
    pub names: Vec<(String, VariableId)>,
    /// With whether it is a loop.
    construct: Option<(Construct, bool)>,
}

impl Scope {
    pub fn new(label: Option<String>) -> Self {
        Self { label, names: Vec::new(), construct: None }
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn find(&self, name: &str) -> Option<VariableId> {
        self.names.iter().rev().find(|(each, _)| each == name).map(|(_, variable)| *variable)
    }
}

impl Compiler<'_> {
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the routine is a scope")
    }

    /// Starts a block or a loop.
    pub(super) fn enter(&mut self, label: Option<String>, is_loop: bool) -> Construct {
        self.constructs += 1;
        self.scopes.push(Scope { construct: Some((self.constructs, is_loop)), ..Scope::new(label) });
        self.constructs
    }

    /// Ends it, after the label that may follow its `END`.
    pub(super) fn leave(&mut self) -> Result<()> {
        let label = self.scopes.pop().and_then(|scope| scope.label);
        if !self.is_name(0) {
            return Ok(());
        }
        let (at, end) = (self.at(), self.name()?);
        match label {
            Some(label) if label == end => Ok(()),
            Some(label) => Err(syntax(format!("end label \"{end}\" differs from block's label \"{label}\""), at)),
            None => Err(syntax(format!("end label \"{end}\" specified for unlabeled block"), at)),
        }
    }

    /// `<<label>>`
    pub(super) fn label(&mut self) -> Result<Option<String>> {
        if !self.eat("<<") {
            return Ok(None);
        }
        let label = self.name()?;
        self.expect(">>").map(|()| Some(label))
    }

    /// What an `EXIT` or a `CONTINUE` at `at` leaves, by the label that stands here if any does.
    pub(super) fn exited(&mut self, continues: bool, at: usize) -> Result<Construct> {
        let label_at = self.at();
        let label = self.is_name(0).then(|| self.name()).transpose()?;
        let mut constructs = self.scopes.iter().rev().filter_map(|scope| Some((&scope.label, scope.construct?)));
        let Some(label) = label else {
            let outside = match continues {
                true => "CONTINUE cannot be used outside a loop",
                false => "EXIT cannot be used outside a loop, unless it has a label",
            };
            return constructs
                .find(|(_, (_, is_loop))| *is_loop)
                .map(|(_, found)| found.0)
                .ok_or_else(|| syntax(outside, at));
        };
        match constructs.find(|(each, _)| each.as_ref() == Some(&label)) {
            Some((_, (_, false))) if continues => {
                Err(syntax(format!("block label \"{label}\" cannot be used in CONTINUE"), label_at))
            }
            Some((_, (construct, _))) => Ok(construct),
            None => Err(syntax(
                format!("there is no label \"{label}\" attached to any block or loop enclosing this statement"),
                label_at,
            )),
        }
    }

    /// One that no name finds yet.
    pub(super) fn new_variable(&mut self, name: &str, ty: Type) -> Result<VariableId> {
        if ty.info().category == Category::Pseudo && !ty.is(Type::RECORD) && !ty.is(Type::RECORD_ARRAY) {
            return Err(match name.starts_with('$') {
                true => error!(FEATURE_NOT_SUPPORTED, "PL/pgSQL functions cannot accept type {ty}"),
                false => error!(FEATURE_NOT_SUPPORTED, "variable \"{name}\" has pseudo-type {ty}"),
            });
        }
        let takes_collation = ty.is_collatable() && self.heading.collation != types::collation::Collation::DEFAULT;
        let variable = Variable {
            name: name.into(),
            ty: if takes_collation { ty.with_collation(self.heading.collation) } else { ty },
            fields: ty.is_composite().then(|| self.names.fields_of(ty)).transpose()?,
            is_constant: false,
            not_null: false,
            is_used: false,
            default: None,
            cursor: None,
            line: self.line(),
        };
        self.variables.push(variable);
        Ok(self.variables.len() - 1)
    }

    pub(super) fn declare(&mut self, name: &str, ty: Type) -> Result<VariableId> {
        let variable = self.new_variable(name, ty)?;
        self.scope().names.push((name.into(), variable));
        Ok(variable)
    }

    /// The dotted names that start at this token.
    pub(super) fn names_at(&self, first: usize) -> Vec<String> {
        let is_name = |at: usize| {
            matches!(self.tokens[at].kind, TokenKind::Identifier | TokenKind::Keyword(_) | TokenKind::Parameter(_))
        };
        let places = (first..self.tokens.len()).step_by(2).take(4);
        let joined = places.take_while(|&at| is_name(at) && (at == first || self.tokens[at - 1].word == "."));
        joined.map(|at| self.tokens[at].value.clone()).collect()
    }

    /// The variable, or the field of one, that some dotted names start with.
    pub(super) fn resolve(&self, names: &[String]) -> Option<Reference> {
        let first = names.first()?;
        let (variable, used) = self.scopes.iter().rev().find_map(|scope| {
            let fits =
                |used: usize, variable: &VariableId| names.len() == used || self.variables[*variable].ty.is_row();
            let plain = scope.find(first).filter(|found| fits(1, found)).map(|found| (found, 1));
            let is_label = scope.label.as_ref() == Some(first);
            plain.or_else(|| Some((scope.find(names.get(1).filter(|_| is_label)?).filter(|found| fits(2, found))?, 2)))
        })?;
        let field = names.get(used).cloned();
        let path = names[..used + usize::from(field.is_some())].to_vec();
        Some(Reference { path, target: Target { variable, field } })
    }

    /// The variable or field that is named here, without consuming it.
    pub(super) fn seen_reference(&self) -> Option<Reference> {
        self.resolve(&self.names_at(self.next)).filter(|_| self.is_name(0))
    }

    pub(super) fn reference(&mut self) -> Result<Reference> {
        let Some(reference) = self.seen_reference() else {
            return Err(match self.is_name(0) {
                true => {
                    syntax(format!("\"{}\" is not a known variable", self.names_at(self.next).join(".")), self.at())
                }
                false => self.unexpected(),
            });
        };
        self.next += 2 * reference.path.len() - 1;
        self.variables[reference.target.variable].is_used = true;
        Ok(reference)
    }

    /// Something to assign to.
    pub(super) fn target(&mut self) -> Result<Reference> {
        let (at, reference) = (self.at(), self.reference()?);
        let variable = &self.variables[reference.target.variable];
        if variable.is_constant {
            return Err(error!(ERROR_IN_ASSIGNMENT, "variable \"{}\" is declared CONSTANT", variable.name).at(at));
        }
        Ok(reference)
    }

    pub(super) fn is_row(&self, target: &Target) -> bool {
        target.field.is_none() && self.variables[target.variable].ty.is_row()
    }

    pub(super) fn scalar_target(&mut self) -> Result<Target> {
        let (at, reference) = (self.at(), self.target()?);
        if self.is_row(&reference.target) {
            return Err(syntax(format!("\"{}\" is not a scalar variable", reference.path.join(".")), at));
        }
        Ok(reference.target)
    }

    /// One row, or a list of scalars.
    pub(super) fn targets(&mut self) -> Result<Vec<Target>> {
        let mut targets = vec![self.target()?.target];
        if self.is_row(&targets[0]) && self.peek() == "," {
            return Err(syntax("record variable cannot be part of multiple-item INTO list", self.at()));
        }
        while self.eat(",") {
            targets.push(self.scalar_target()?);
        }
        Ok(targets)
    }
}
