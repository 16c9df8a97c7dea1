//! Rows as values.

use std::rc::Rc;

use expr::{ColumnId, Expr, Op};
use parser::ast::{self, ExprKind, Indirection};
use types::{Result, Type, bail};

use super::Locals;
use crate::bind::binder::{Binder, Operand, reject};
use crate::bind::scope::ambiguous_column;
use crate::bind::select::MAX_RESULT_COLUMNS;

/// The names and types of a record's fields, which the type `record` does not tell.
pub type Shape = Rc<[(String, Type)]>;

impl Binder<'_> {
    pub fn shape_of(&self, expr: &Expr) -> Option<Shape> {
        if expr.ty == Type::RECORD { self.element_shape(expr) } else { None }
    }

    /// Of a record, or of the records in an array.
    pub fn element_shape(&self, expr: &Expr) -> Option<Shape> {
        if !matches!(expr.ty, Type::RECORD | Type::RECORD_ARRAY) {
            return None;
        }
        self.shapes.get(expr).cloned().or_else(|| match &expr.op {
            Op::Row => {
                Some(expr.args.iter().zip(1..).map(|(field, number)| (format!("f{number}"), field.ty)).collect())
            }
            Op::Call(function, _) if !function.columns.is_empty() => {
                Some(function.columns.iter().map(|(name, ty)| (name.to_string(), *ty)).collect())
            }
            Op::Let(_) => self.element_shape(&expr.args[1]),
            _ => None,
        })
    }

    pub fn copy_shape(&mut self, expr: &Expr, to: ColumnId) {
        if let Some(shape) = self.element_shape(expr) {
            self.shapes.insert(self.column(to), shape);
        }
    }

    /// Each field's name and value, if they are known.
    pub fn split_record(&mut self, record: Expr, locals: &mut Locals) -> Option<Vec<(String, Expr)>> {
        let shape = self.shape_of(&record)?;
        let names = shape.iter().map(|(name, _)| name.clone());
        if record.op == Op::Row {
            return Some(names.zip(record.args).collect());
        }
        let record = self.share(record, locals);
        Some(names.zip((0..shape.len()).map(|position| field_at(record.clone(), &shape, position))).collect())
    }

    pub fn field(&mut self, record: Expr, name: &str) -> Result<Expr> {
        let ty = record.ty;
        if ty != Type::RECORD {
            bail!(WRONG_OBJECT_TYPE, "column notation .{name} applied to type {ty}, which is not a composite type");
        }
        let shape = self.shape_of(&record).unwrap_or_default();
        let mut named = (0..shape.len()).filter(|position| shape[*position].0 == name);
        match (named.next(), named.next()) {
            (Some(position), None) => Ok(field_at(record, &shape, position)),
            (Some(_), Some(_)) => Err(ambiguous_column(name)),
            (None, _) => bail!(UNDEFINED_COLUMN, "could not identify column \"{name}\" in record data type"),
        }
    }

    /// The named values that `t.*` or `(record).*` stands for in a list. None for any other expression.
    pub fn expansion(&mut self, written: &ast::Expr) -> Result<Option<Vec<(String, Operand)>>> {
        let (base, path) = match &written.kind {
            ExprKind::Star(qualifiers) => return self.expand_star(qualifiers, written.at).map(Some),
            ExprKind::Indirection { base, path } if path.last() == Some(&Indirection::AllFields) => (base, path),
            _ => return Ok(None),
        };
        let (record, at) = (self.indirection(base, &path[..path.len() - 1])?, written.at);
        let Some(shape) = self.shape_of(&record) else {
            match record.ty {
                Type::RECORD => bail!(WRONG_OBJECT_TYPE, "record type has not been registered"),
                ty => bail!(WRONG_OBJECT_TYPE, "type {ty} is not composite"),
            }
        };
        let field = |position: usize| match record.op {
            Op::Row => record.args[position].clone(),
            _ => field_at(record.clone(), &shape, position),
        };
        let named =
            shape.iter().enumerate().map(|(position, (name, _))| (name.clone(), Operand { expr: field(position), at }));
        Ok(Some(named.collect()))
    }

    /// A list in which `t.*` is expanded.
    pub fn expanded_list(&mut self, written: &[ast::Expr]) -> Result<Vec<Operand>> {
        let mut values = Vec::with_capacity(written.len());
        for each in written {
            match self.expansion(each)? {
                Some(fields) => values.extend(fields.into_iter().map(|(_, field)| field)),
                None => values.push(self.expression(each)?),
            }
        }
        Ok(values)
    }

    pub fn row_fields(&mut self, written: &[ast::Expr], at: usize) -> Result<Vec<Operand>> {
        let fields = self.expanded_list(written)?;
        if fields.len() > MAX_RESULT_COLUMNS {
            reject!(at, TOO_MANY_COLUMNS, "ROW expressions can have at most {MAX_RESULT_COLUMNS} entries");
        }
        Ok(fields)
    }

    pub fn row_of(&mut self, fields: Vec<Operand>) -> Result<Expr> {
        let fields = fields.into_iter().map(|field| self.of_any_type(field)).collect::<Result<_>>()?;
        Ok(Expr::new(Op::Row, fields, Type::RECORD))
    }

    pub fn row_constructor(&mut self, written: &[ast::Expr], at: usize) -> Result<Expr> {
        let fields = self.row_fields(written, at)?;
        self.row_of(fields)
    }
}

fn field_at(mut record: Expr, shape: &Shape, position: usize) -> Expr {
    match record.op {
        Op::Row => record.args.swap_remove(position),
        _ => Expr::new(Op::Field(position as u32), vec![record], shape[position].1),
    }
}
