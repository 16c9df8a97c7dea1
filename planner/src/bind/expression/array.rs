//! Array constructors and subscripts.

use expr::{Expr, Op, Syntax};
use functions::array::{OPEN_LOWER, OPEN_UPPER};
use functions::{CastContext, registry};
use parser::ast::{self, ExprKind, Indirection};
use types::array::{Array, MAX_DIMENSIONS};
use types::{Result, Type, Vector, bail, error};

use super::coerce::casts_implicitly;
use super::overload::array_of;
use crate::bind::binder::{At, Binder, Operand, reject};

/// Bound subscripts: one for each dimension, or two for each if they make a slice.
#[derive(Clone)]
pub struct Subscripts {
    /// The hidden functions that read and assign the part.
    functions: [&'static str; 2],
    bounds: Vec<Expr>,
    /// The type of what they select.
    pub part: Type,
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

pub fn hidden_call(name: &str, args: impl IntoIterator<Item = Expr>, ty: Type) -> Expr {
    Expr::new(Op::Call(registry().hidden(name), Syntax::Function), args.into_iter().collect(), ty)
}

/// Each field alone, and each run of subscripts together.
pub fn steps(path: &[Indirection]) -> impl Iterator<Item = &[Indirection]> {
    let is_subscript = |step: &Indirection| matches!(step, Indirection::Subscript(_) | Indirection::Slice { .. });
    path.chunk_by(move |one, next| is_subscript(one) && is_subscript(next))
}

impl Subscripts {
    pub fn read(self, container: Expr) -> Expr {
        hidden_call(self.functions[0], [container].into_iter().chain(self.bounds), self.part)
    }

    /// `container` with that part replaced.
    pub fn write(self, container: Expr, value: Expr, ty: Type) -> Expr {
        hidden_call(self.functions[1], [container, value].into_iter().chain(self.bounds), ty)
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
            && (!expr.ty.is_composite() || expr.op == Op::Row)
            && self.shape_of(&expr).is_some_and(|shape| shape.iter().all(|(field, _)| field != name))
        {
            return Err(self.missing_column(names.last(), name).at(at));
        }
        for steps in steps(path) {
            expr = match &steps[0] {
                Indirection::Field(name) => self.field(expr, name).at(at)?,
                Indirection::AllFields => {
                    reject!(at, FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here")
                }
                _ if expr.ty == Type::NAME => self.name_character(expr, steps)?,
                _ => {
                    let shape = self.element_shape(&expr);
                    let part = self.subscripts(expr.ty, steps).at(at)?.read(expr);
                    self.shapes.extend(shape.map(|shape| (part.clone(), shape)));
                    part
                }
            };
        }
        Ok(expr)
    }

    /// A `name` is subscripted from 0 like an array of `"char"`, which some clients' catalog queries rely on.
    fn name_character(&mut self, name: Expr, steps: &[Indirection]) -> Result<Expr> {
        let mut subscripts = self.subscripts(Type::CHAR_ARRAY, steps)?;
        let Some(index) = subscripts.bounds.pop().filter(|_| subscripts.bounds.is_empty()) else {
            bail!(FEATURE_NOT_SUPPORTED, "slices of fixed-length arrays not implemented");
        };
        let one = Expr::constant(1, Type::INT4);
        let start = self.call_built_in("int4pl", vec![index, one.clone()])?;
        let expr = self.call_built_in("substr", vec![name, start, one])?;
        self.explicit(Operand { expr, at: 0 }, Type::CHAR, 0)
    }

    /// Each is an integer or a text.
    fn jsonb_subscripts(&mut self, steps: &[Indirection]) -> Result<Subscripts> {
        let mut bounds = Vec::new();
        for step in steps {
            let Indirection::Subscript(written) = step else {
                let at = if let Indirection::Slice { lower, upper } = step {
                    upper.as_ref().or(lower.as_ref())
                } else {
                    None
                };
                let error = error!(DATATYPE_MISMATCH, "jsonb subscript does not support slices");
                return Err(at.map_or(error.clone(), |bound| error.at(bound.start())));
            };
            let subscript = self.expression(written)?;
            let Some(ty) = [Type::TEXT, Type::INT4].into_iter().find(|&ty| casts_implicitly(subscript.ty(), ty)) else {
                return Err(error!(DATATYPE_MISMATCH, "subscript type {} is not supported", subscript.ty())
                    .hint("jsonb subscript must be coercible to either integer or text.")
                    .at(subscript.at));
            };
            bounds.push(self.implicit(subscript, ty)?);
        }
        Ok(Subscripts { functions: ["jsonb_element", "jsonb_assign"], bounds, part: Type::JSONB })
    }

    pub fn subscripts(&mut self, container: Type, steps: &[Indirection]) -> Result<Subscripts> {
        if container.is(Type::JSONB) {
            return self.jsonb_subscripts(steps);
        }
        if container.is(Type::HSTORE) {
            let [Indirection::Subscript(key)] = steps else {
                bail!(FEATURE_NOT_SUPPORTED, "hstore allows only one subscript");
            };
            let key = self.expression(key)?;
            let bounds = vec![self.implicit(key, Type::TEXT)?];
            return Ok(Subscripts { functions: ["hstore_element", "hstore_assign"], bounds, part: Type::TEXT });
        }
        let coordinates = match container.plain() {
            Type::POINT => Some((["point_subscript", "assign_coordinate"], Type::FLOAT8)),
            Type::LINE => Some((["line_subscript", "assign_coordinate"], Type::FLOAT8)),
            Type::LSEG | Type::BOX => Some((["ends_subscript", "assign_coordinate"], Type::POINT)),
            _ => None,
        };
        if let Some((functions, part)) = coordinates {
            let [Indirection::Subscript(index)] = steps else {
                bail!(FEATURE_NOT_SUPPORTED, "slices of fixed-length arrays not implemented");
            };
            return Ok(Subscripts { functions, bounds: vec![self.subscript(index)?], part });
        }
        let Some(element) = container.element() else {
            bail!(DATATYPE_MISMATCH, "cannot subscript type {container} because it does not support subscripting");
        };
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
                    for (bound, open) in [(lower, OPEN_LOWER), (upper, OPEN_UPPER)] {
                        let open = Ok(Expr::constant(open, Type::INT4));
                        bounds.push(bound.as_ref().map_or(open, |bound| self.subscript(bound))?);
                    }
                }
                Indirection::Field(_) | Indirection::AllFields => unreachable!("the steps are subscripts"),
            }
        }
        Ok(match slice {
            true => Subscripts { functions: ["array_slice", "array_assign_slice"], bounds, part: array_of(element)? },
            false => Subscripts { functions: ["array_element", "array_assign_element"], bounds, part: element },
        })
    }

    fn subscript(&mut self, written: &ast::Expr) -> Result<Expr> {
        let index = self.expression(written)?;
        let mismatch = |at| error!(DATATYPE_MISMATCH, "array subscript must have type integer").at(at);
        let at = index.at;
        self.coerce(index, Type::INT4, CastContext::Assignment)?.ok_or_else(|| mismatch(at))
    }
}
