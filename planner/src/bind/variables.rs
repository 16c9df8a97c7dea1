//! The names that a routine's statement has beyond those of its own FROM clause.

use std::rc::Rc;

use expr::{Expr, Op};
use functions::registry;
use parser::ast;
use types::{Result, SqlState, Type, error};

use super::binder::{At, Binder, Operand, reject};
use super::expression::Shape;
use super::from::Source;
use super::range::RangeKind;
use super::scope::ambiguous_column;
use super::select::{Output, Rows};
use crate::plan::{ExpandSets, Node, Plan, SetCall};

#[derive(Debug, Default)]
pub struct Variables {
    pub names: Vec<Variable>,
    pub conflict: Conflict,
    /// A trigger's transition tables, each with its columns.
    pub tables: Vec<(String, Shape)>,
}

#[derive(Debug)]
pub struct Variable {
    /// As it may be written: `x`, `block.x`, `row.field` or `$1`.
    pub path: Vec<String>,
    /// The parameter that has its value, from 0, or what to say if it is used.
    pub parameter: Result<u32>,
    /// For a value of type `record`.
    pub fields: Option<Shape>,
}

/// What a name means if it is both a variable's and a column's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Conflict {
    #[default]
    Error,
    UseVariable,
    UseColumn,
}

impl Binder<'_> {
    /// Views that the statement uses do not see them.
    fn visible_variables(&self) -> Option<Rc<Variables>> {
        self.variables.as_ref().filter(|_| self.views.len() == self.own_views).cloned()
    }

    /// None if the names start with no variable's.
    pub fn variable(&mut self, names: &[String], at: usize) -> Option<Result<Expr>> {
        let variables = self.visible_variables()?;
        let matching = variables.names.iter().filter(|variable| names.starts_with(&variable.path));
        let variable = matching.max_by_key(|variable| variable.path.len())?;
        let value = variable.parameter.clone().and_then(|index| self.parameters.reference(index + 1, at));
        if let (Ok(value), Some(fields)) = (&value, &variable.fields) {
            self.shapes.insert(value.clone(), fields.clone());
        }
        match &names[variable.path.len()..] {
            [] => Some(value),
            [field] => self.field(value.ok()?, field).ok().map(Ok),
            _ => None,
        }
    }

    pub fn parameter(&mut self, number: u32, at: usize) -> Result<Expr> {
        if self.visible_variables().is_none_or(|variables| variables.names.is_empty()) {
            return self.parameters.reference(number, at);
        }
        let missing = || Err(error!(UNDEFINED_PARAMETER, "there is no parameter ${number}").at(at));
        self.variable(&[format!("${number}")], at).unwrap_or_else(missing)
    }

    /// A column, a whole row or a variable.
    pub fn name_reference(&mut self, names: &[String], at: usize) -> Result<Expr> {
        let Some(variable) = self.variable(names, at) else { return self.column_reference(names, at) };
        let conflict = self.variables.as_ref().map(|variables| variables.conflict).unwrap_or_default();
        if conflict == Conflict::UseVariable && variable.is_ok() {
            return variable;
        }
        match self.column_reference(names, at) {
            Err(error) if matches!(error.state, SqlState::UNDEFINED_COLUMN | SqlState::UNDEFINED_TABLE) => variable,
            Ok(_) if conflict == Conflict::Error && variable.is_ok() => Err(ambiguous_column(&names.join("."))
                .detail("It could refer to either a PL/pgSQL variable or a table column.")
                .at(at)),
            column => column,
        }
    }

    /// The variable before `.*`, unless a range has that name.
    pub fn starred_variable(&mut self, qualifiers: &[String], at: usize) -> Result<Option<Expr>> {
        let variable = self.variable(qualifiers, at);
        variable.filter(|_| self.require_range(qualifiers, None, at).is_err()).transpose()
    }

    /// The fields that `variable.*` stands for in a list.
    pub fn expand_variable(&mut self, qualifiers: &[String], at: usize) -> Result<Option<Vec<(String, Operand)>>> {
        let Some(record) = self.starred_variable(qualifiers, at)? else { return Ok(None) };
        let Some(fields) = self.split_record(record, &mut Default::default()) else {
            reject!(at, OBJECT_NOT_IN_PREREQUISITE_STATE, "record \"{}\" is not assigned yet", qualifiers.join("."));
        };
        Ok(Some(fields.into_iter().map(|(name, expr)| (name, Operand { expr, at })).collect()))
    }

    /// The name of the cursor after `CURRENT OF`, which a variable may hold.
    pub fn cursor_name(&mut self, written: &ast::Identifier) -> Expr {
        match self.variable(std::slice::from_ref(&written.name), written.at) {
            Some(Ok(variable)) if variable.ty == Type::REFCURSOR => Expr { ty: Type::TEXT, ..variable },
            _ => Expr::constant(&*written.name, Type::TEXT),
        }
    }

    pub fn is_transition_table(&self, name: &ast::QualifiedName) -> bool {
        let has = |variables: Rc<Variables>| variables.tables.iter().any(|(table, _)| *table == name.name);
        name.schema.is_none() && self.visible_variables().is_some_and(has)
    }

    pub fn transition_source(&mut self, written: &ast::TableRef, alias: &str) -> Result<Source> {
        let (name, at) = (&written.name.name, written.name.at);
        let variables = self.visible_variables().unwrap_or_default();
        let columns = variables.tables.iter().filter(|(table, _)| table == name).flat_map(|(_, columns)| &columns[..]);
        let outputs: Vec<_> = columns.map(|(name, ty)| Output::new(name, self.new_column(*ty), *ty, at)).collect();
        outputs.iter().for_each(|output| self.name_column(output.id, Some(alias), &output.name));
        let call = SetCall {
            function: registry().hidden("transition_table"),
            args: vec![Expr::new(Op::Const(name.as_str().into()), Vec::new(), Type::TEXT)],
            columns: outputs.iter().map(|output| output.id).collect(),
        };
        let scan = ExpandSets { input: Plan::unit(), calls: vec![call], ordinality: None, alias: Some(alias.into()) };
        let rows = Rows::new(Plan::new(Node::ExpandSets(Box::new(scan))), outputs);
        self.rows_source(rows, Some(alias), RangeKind::Rows, written.alias.as_ref()).at(at)
    }
}
