//! Array constructors and subscripts.

use expr::{Expr, Op, Syntax};
use functions::{CastContext, registry};
use parser::ast::{self, ExprKind, Indirection};
use types::array::{Array, MAX_DIMENSIONS};
use types::{Result, Type, Vector, bail, error};

use super::overload::array_of;
use crate::bind::binder::{At, Binder, Operand, reject};

/// Bound subscripts: one for each dimension, or two for each if they make a slice.
#[derive(Clone)]
pub struct Subscripts {
    slice: bool,
    bounds: Vec<Expr>,
}

/// A constant if all the elements are.
pub fn array_of_values(elements: Vec<Expr>, element: Type) -> Result<Expr> {
    let ty = array_of(element.plain())?;
    if elements.iter().any(|each| each.as_constant().is_none()) {
        return Ok(Expr::new(Op::Array, elements, ty));
    }
    let values = Vector::from_values(element.plain().physical(), elements.iter().filter_map(Expr::as_constant));
    Ok(Expr::constant(Array::list(element, values).to_value(), ty))
}

fn element_type(array: Type) -> Result<Type> {
    let unfit = || error!(DATATYPE_MISMATCH, "cannot subscript type {array} because it does not support subscripting");
    array.element().ok_or_else(unfit)
}

fn hidden_call(name: &str, args: impl Iterator<Item = Expr>, ty: Type) -> Expr {
    Expr::new(Op::Call(registry().hidden(name), Syntax::Function), args.collect(), ty)
}

impl Subscripts {
    /// The type of the part of `array` that they select.
    pub fn part_type(&self, array: Type) -> Result<Type> {
        let element = element_type(array)?;
        if self.slice { array_of(element) } else { Ok(element) }
    }

    fn read(self, array: Expr) -> Result<Expr> {
        let ty = self.part_type(array.ty)?;
        let name = if self.slice { "array_slice" } else { "array_element" };
        Ok(hidden_call(name, [array].into_iter().chain(self.bounds), ty))
    }

    /// `array` with that part replaced.
    pub fn write(self, array: Expr, value: Expr) -> Expr {
        let (name, ty) = (if self.slice { "array_assign_slice" } else { "array_assign_element" }, array.ty);
        hidden_call(name, [array, value].into_iter().chain(self.bounds), ty)
    }
}

impl Binder<'_> {
    /// `element` is the type that a cast around the constructor asks for.
    pub fn array_constructor(&mut self, written: &[ast::Expr], element: Option<Type>, at: usize) -> Result<Expr> {
        runtime::check_stack()?;
        let mut operands = Vec::with_capacity(written.len());
        for each in written {
            operands.push(match &each.kind {
                ExprKind::Array(inner) => {
                    Operand { expr: self.array_constructor(inner, element, each.at)?, at: each.at }
                }
                _ => self.expression(each)?,
            });
        }
        let nested = operands.iter().any(|operand| operand.ty().element().is_some() && operand.ty().array().is_none());
        let (args, ty) = match element {
            Some(element) => {
                let ty = if nested { array_of(element)? } else { element };
                let cast = operands.into_iter().map(|each| self.explicit(each.clone(), ty, each.at));
                (cast.collect::<Result<_>>()?, ty)
            }
            None if operands.is_empty() => {
                return Err(error!(INDETERMINATE_DATATYPE, "cannot determine type of empty array")
                    .hint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
                    .at(at));
            }
            None => self.unified(operands, "ARRAY")?,
        };
        let array = Expr::new(Op::Array, args, if nested { ty } else { array_of(ty).at(at)? });
        if let Some(shape) = array.args.first().and_then(|first| self.shape_of(first)) {
            self.shapes.insert(array.clone(), shape);
        }
        Ok(array)
    }

    pub fn indirection(&mut self, base: &ast::Expr, path: &[Indirection]) -> Result<Expr> {
        let Operand { mut expr, at } = self.expression(base)?;
        if let (ExprKind::Column(names) | ExprKind::Star(names), [Indirection::Field(name), ..]) = (&base.kind, path)
            && expr.as_column().is_none()
            && self.shape_of(&expr).is_some_and(|shape| shape.iter().all(|(field, _)| field != name))
        {
            return Err(self.missing_column(names.last(), name).at(at));
        }
        let is_subscript = |step: &Indirection| matches!(step, Indirection::Subscript(_) | Indirection::Slice { .. });
        for steps in path.chunk_by(|one, next| is_subscript(one) && is_subscript(next)) {
            expr = match &steps[0] {
                Indirection::Field(name) => self.field(expr, name).at(at)?,
                Indirection::AllFields => {
                    reject!(at, FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here")
                }
                _ if expr.ty == Type::NAME => self.name_character(expr, steps)?,
                _ => {
                    element_type(expr.ty).at(at)?;
                    let shape = self.element_shape(&expr);
                    let part = self.subscripts(steps)?.read(expr)?;
                    self.shapes.extend(shape.map(|shape| (part.clone(), shape)));
                    part
                }
            };
        }
        Ok(expr)
    }

    /// A `name` is subscripted from 0 like an array of `"char"`, which some clients' catalog queries rely on.
    fn name_character(&mut self, name: Expr, steps: &[Indirection]) -> Result<Expr> {
        let mut subscripts = self.subscripts(steps)?;
        let Some(index) = subscripts.bounds.pop().filter(|_| subscripts.bounds.is_empty()) else {
            bail!(FEATURE_NOT_SUPPORTED, "slices of fixed-length arrays not implemented");
        };
        let one = Expr::constant(1, Type::INT4);
        let start = self.call_built_in("int4pl", vec![index, one.clone()])?;
        let expr = self.call_built_in("substr", vec![name, start, one])?;
        self.explicit(Operand { expr, at: 0 }, Type::CHAR, 0)
    }

    pub fn subscripts(&mut self, steps: &[Indirection]) -> Result<Subscripts> {
        if steps.len() > MAX_DIMENSIONS {
            let count = steps.len();
            bail!(
                PROGRAM_LIMIT_EXCEEDED,
                "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
            );
        }
        let slice = steps.iter().any(|step| matches!(step, Indirection::Slice { .. }));
        let mut bounds = Vec::new();
        for step in steps {
            match step {
                Indirection::Subscript(index) => {
                    bounds.extend(slice.then(|| Expr::constant(1, Type::INT4)));
                    bounds.push(self.subscript(index)?);
                }
                Indirection::Slice { lower, upper } => {
                    for (bound, open) in [(lower, i32::MIN), (upper, i32::MAX)] {
                        let open = Ok(Expr::constant(open, Type::INT4));
                        bounds.push(bound.as_ref().map_or(open, |bound| self.subscript(bound))?);
                    }
                }
                Indirection::Field(_) | Indirection::AllFields => {
                    return Err(types::Error::unsupported("assignment to a field"));
                }
            }
        }
        Ok(Subscripts { slice, bounds })
    }

    fn subscript(&mut self, written: &ast::Expr) -> Result<Expr> {
        let index = self.expression(written)?;
        let mismatch = |at| error!(DATATYPE_MISMATCH, "array subscript must have type integer").at(at);
        let at = index.at;
        self.coerce(index, Type::INT4, CastContext::Assignment)?.ok_or_else(|| mismatch(at))
    }
}
