//! Rows as values.

use std::rc::Rc;

use expr::{ColumnId, Expr, Op, Syntax};
use functions::CastContext;
use parser::ast::{self, ExprKind, Indirection};
use types::{CompareOp, Result, Type, bail};

use super::Locals;
use crate::bind::binder::{Binder, Operand, reject};
use crate::bind::scope::{RangeAddress, ambiguous_column};
use crate::bind::select::MAX_RESULT_COLUMNS;

/// The names and types of a record's fields, which the type `record` does not tell.
pub type Shape = Rc<[(String, Type)]>;

impl Binder<'_> {
    pub fn shape_of(&self, expr: &Expr) -> Option<Shape> {
        if expr.ty.is_composite() {
            return Some(self.attributes(expr.ty).into_iter().map(|(_, name, ty)| (name, ty)).collect());
        }
        if expr.ty == Type::RECORD { self.element_shape(expr) } else { None }
    }

    /// A composite's attributes, with their positions. In a view, those that it had when the view was defined.
    pub fn attributes(&self, ty: Type) -> Vec<(usize, String, Type)> {
        let Some(definition) = self.database.row_type(ty) else { return Vec::new() };
        let frozen =
            self.views.last().and_then(|view| view.query.row_types.iter().find(|it| Some(it.oid) == ty.relation()));
        let attribute = |position: usize| {
            let (name, ty) = definition.attribute(position)?;
            Some((position, frozen.map_or(Some(name.into()), |it| it.columns.get(position)?.clone())?, ty))
        };
        (0..definition.width()).filter_map(attribute).collect()
    }

    /// The field at this place in the record's shape.
    fn field_at(&mut self, record: &Expr, shape: &Shape, place: usize) -> Expr {
        let mut position = place;
        if record.ty.is_composite() {
            position = self.attributes(record.ty)[place].0;
            self.record_attribute(record.ty, position);
        }
        match written_fields(record) {
            Some(fields) => fields[position].clone(),
            None => Expr::new(Op::Field(position as u32), vec![record.clone()], shape[place].1),
        }
    }

    /// A row of a composite type, from a value for each attribute that has not been dropped.
    pub fn composite_row(&self, ty: Type, values: Vec<Expr>) -> Expr {
        let (definition, mut values) = (self.database.row_type(ty), values.into_iter());
        let field = |attribute: Option<(&str, Type)>| match attribute {
            Some((_, ty)) => {
                let mut value = values.next().unwrap_or_else(|| Expr::null(ty));
                self.collate_field(&mut value, Some(ty));
                value
            }
            None => Expr::null(types::record::DROPPED),
        };
        let attributes = definition.iter().flat_map(|it| (0..it.width()).map(|position| it.attribute(position)));
        Expr::new(Op::Row, attributes.map(field).collect(), ty.plain())
    }

    /// A `record` whose value carries the names of its fields, as JSON needs them.
    pub fn named_row(&mut self, mut values: Vec<Expr>, shape: Shape) -> Expr {
        values.iter_mut().for_each(|value| self.collate_field(value, None));
        let names = Expr::constant(types::record::join_names(shape.iter().map(|(name, _)| name.as_str())), Type::BYTEA);
        let call = Op::Call(functions::registry().hidden("name_fields"), Syntax::HiddenCast);
        let row = Expr::new(call, vec![Expr::new(Op::Row, values, Type::RECORD), names], Type::RECORD);
        self.shapes.insert(row.clone(), shape);
        row
    }

    /// Casts each field of a row that is written out.
    pub fn cast_row(&mut self, fields: &[Expr], to: Type, context: CastContext, at: usize) -> Result<Expr> {
        let (attributes, refuse) =
            (self.attributes(to), |detail: &str| functions::record::cast_error(to, detail).at(at));
        if fields.len() != attributes.len() {
            return Err(refuse(if fields.len() < attributes.len() {
                "Input has too few columns."
            } else {
                "Input has too many columns."
            }));
        }
        let mut values = Vec::with_capacity(fields.len());
        for ((field, (_, _, ty)), column) in fields.iter().zip(attributes).zip(1..) {
            let expr = match (&field.op, &field.args[..]) {
                (Op::Relabel(Syntax::HiddenCast), [literal]) if literal.ty == Type::UNKNOWN => literal.clone(),
                _ => field.clone(),
            };
            if let (Op::Parameter(index), Type::UNKNOWN) = (&expr.op, expr.ty) {
                self.parameters.forget_untyped_use(*index);
            }
            let from = expr.ty;
            // Literals that a view has frozen are told apart by their places.
            let value = self.coerce(Operand { expr, at: at + column - 1 }, ty, context)?;
            values.push(value.ok_or_else(|| refuse(&format!("Cannot cast type {from} to {ty} in column {column}.")))?);
        }
        Ok(self.composite_row(to, values))
    }

    /// Rows compare field by field, so their fields must agree.
    pub fn check_rows_alike(&self, left: &Expr, right: &Expr, op: CompareOp) -> Result<()> {
        let (Some(left), Some(right)) = (self.shape_of(left), self.shape_of(right)) else { return Ok(()) };
        let [left, right] = [left, right].map(|shape| shape.iter().map(|(_, ty)| *ty).collect::<Vec<_>>());
        functions::record::check_alike(&left, &right)?;
        let clash = |(left, right): (&Type, &Type)| {
            let both = [left.collation(), right.collation()];
            both[0].oid() != both[1].oid() && !both.iter().all(|collation| collation.orders_by_bytes())
        };
        if left.iter().zip(&right).any(clash) {
            return Err(super::collation::indeterminate("string comparison"));
        }
        left.into_iter().try_for_each(|ty| super::operator::check_elements_compare(ty, op))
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
        let record = if written_fields(&record).is_some() { record } else { self.share(record, locals) };
        Some(
            shape
                .iter()
                .enumerate()
                .map(|(place, (name, _))| (name.clone(), self.field_at(&record, &shape, place)))
                .collect(),
        )
    }

    pub fn field(&mut self, record: Expr, name: &str) -> Result<Expr> {
        let ty = record.ty;
        if !ty.is_row() {
            bail!(WRONG_OBJECT_TYPE, "column notation .{name} applied to type {ty}, which is not a composite type");
        }
        let shape = self.shape_of(&record).unwrap_or_default();
        let mut named = (0..shape.len()).filter(|position| shape[*position].0 == name);
        match (named.next(), named.next()) {
            (Some(place), None) => Ok(self.field_at(&record, &shape, place)),
            (Some(_), Some(_)) => Err(ambiguous_column(name)),
            (None, _) if ty.is_composite() => bail!(UNDEFINED_COLUMN, "column \"{name}\" not found in data type {ty}"),
            (None, _) => bail!(UNDEFINED_COLUMN, "could not identify column \"{name}\" in record data type"),
        }
    }

    /// `t.name` where `t` has no such column, which means `name(t)`.
    pub fn call_on_row(&mut self, range: RangeAddress, name: &str, at: usize) -> Option<Expr> {
        let references = self.references.len();
        let row = Operand { expr: self.whole_row(range, at).ok().filter(|row| row.ty.is_row())?, at };
        let call = ast::FunctionCall::new(ast::QualifiedName::bare(name, at), Vec::new());
        self.complete_call(&call, vec![row], references, at).ok()
    }

    /// The named values that `t.*` or `(record).*` stands for in a list. None for any other expression.
    pub fn expansion(&mut self, written: &ast::Expr) -> Result<Option<Vec<(String, Operand)>>> {
        let (base, path) = match &written.kind {
            ExprKind::Star(qualifiers) if let Some(fields) = self.expand_variable(qualifiers, written.at)? => {
                return Ok(Some(fields));
            }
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
        let named = shape.iter().enumerate();
        let named =
            named.map(|(place, (name, _))| (name.clone(), Operand { expr: self.field_at(&record, &shape, place), at }));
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
        // A literal is text here, but a cast of the row can still give it another type.
        let field = |field: Operand| match (&field.expr.op, field.ty()) {
            (Op::Const(_), Type::UNKNOWN) => {
                let ty = Type::TEXT.with_collation(self.database.info.collation);
                Ok(Expr::new(Op::Relabel(Syntax::HiddenCast), vec![field.expr], ty))
            }
            _ => self.of_any_type(field),
        };
        let mut fields: Vec<Expr> = fields.into_iter().map(field).collect::<Result<_>>()?;
        fields.iter_mut().for_each(|field| self.collate_field(field, None));
        Ok(Expr::new(Op::Row, fields, Type::RECORD))
    }

    pub fn row_constructor(&mut self, written: &[ast::Expr], at: usize) -> Result<Expr> {
        let fields = self.row_fields(written, at)?;
        self.row_of(fields)
    }
}

/// The operands of a row that is written out.
pub fn written_fields(row: &Expr) -> Option<&[Expr]> {
    match row.op {
        Op::Row => Some(&row.args),
        Op::Call(function, _) if function.hidden && function.name == "name_fields" => written_fields(&row.args[0]),
        _ => None,
    }
}
