//! Assignment to a part of a value: `a[1].b[2:3] = …`.

use expr::{ColumnId, Expr, Op, Syntax};
use functions::CastContext;
use parser::ast::Indirection;
use types::{Error, Result, Type, bail};

use super::array::{Subscripts, hidden_call, steps};
use super::coerce::cast;
use crate::bind::binder::{Binder, Role};

/// The way from a value to the part that is assigned.
#[derive(Clone)]
pub struct Part {
    steps: Vec<Step>,
    pub ty: Type,
    /// What messages call it: the last field on the way, or else the value itself.
    pub name: String,
    pub is_field: bool,
}

#[derive(Clone)]
struct Step {
    container: Type,
    /// Names the container, which is both read and written.
    local: ColumnId,
    selector: Selector,
}

#[derive(Clone)]
enum Selector {
    Subscripts(Subscripts),
    Field(usize, Type),
}

impl Binder<'_> {
    /// `path` is not empty.
    pub fn part(&mut self, name: &str, whole: Type, path: &[Indirection]) -> Result<Part> {
        let mut part = Part { steps: Vec::new(), ty: whole, name: name.into(), is_field: false };
        for written in steps(path) {
            let (container, name) = (part.ty, &part.name);
            let selector = match &written[0] {
                Indirection::AllFields => bail!(FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here"),
                Indirection::Field(field) => {
                    let refusal = format!("cannot assign to field \"{field}\" of column \"{name}\" because");
                    if !container.is_composite() {
                        bail!(DATATYPE_MISMATCH, "{refusal} its type {container} is not a composite type");
                    }
                    let Some((position, _, ty)) = self.attributes(container).into_iter().find(|it| it.1 == *field)
                    else {
                        bail!(UNDEFINED_COLUMN, "{refusal} there is no such column in data type {container}");
                    };
                    (part.ty, part.name, part.is_field) = (ty, field.clone(), true);
                    Selector::Field(position, ty)
                }
                _ => {
                    let subscripts = self.subscripts(container, written)?;
                    (part.ty, part.is_field) = (subscripts.part, false);
                    Selector::Subscripts(subscripts)
                }
            };
            part.steps.push(Step { container, local: self.new_column_as(container, Role::Local), selector });
        }
        Ok(part)
    }
}

impl Part {
    /// `whole` with `value` in this part.
    pub fn write(&self, mut whole: Expr, value: Expr) -> Expr {
        // A domain's constraints must hold after the last of several assignments, not between them.
        if matches!(whole.op, Op::Call(function, _) if function.hidden && function.name == "check_domain") {
            whole = whole.args.swap_remove(0);
        }
        write(&self.steps, whole, value)
    }

    pub fn mismatch(&self, from: Type) -> Error {
        let Self { name, ty, .. } = self;
        let wanted = match self.is_field {
            true => format!("subfield \"{name}\" is of type {ty}"),
            false => format!("subscripted assignment to \"{name}\" requires type {ty}"),
        };
        types::error!(DATATYPE_MISMATCH, "{wanted} but expression is of type {from}")
    }
}

fn write(steps: &[Step], container: Expr, value: Expr) -> Expr {
    let Some((step, rest)) = steps.split_first() else { return value };
    let (base, shared) = (step.container.base(), Expr::column(step.local, container.ty));
    let replace = |container: Expr, value: Expr| match &step.selector {
        Selector::Subscripts(subscripts) => subscripts.clone().write(container, value, base),
        Selector::Field(position, _) => {
            hidden_call("assign_field", [container, value, Expr::constant(*position as i32, Type::INT4)], base)
        }
    };
    let written = if rest.is_empty() {
        replace(container, value)
    } else {
        let inner = match &step.selector {
            Selector::Subscripts(subscripts) => subscripts.clone().read(shared.clone()),
            Selector::Field(position, ty) => Expr::new(Op::Field(*position as u32), vec![shared.clone()], *ty),
        };
        Expr::new(Op::Let(step.local), vec![container, replace(shared, write(rest, inner, value))], base)
    };
    cast(written, step.container, CastContext::Assignment, Syntax::ImplicitCast)
        .expect("a base type casts to its domain")
}
