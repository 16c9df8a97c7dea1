//! Casts, and the choice of one type for several values.

use expr::{Expr, Op, Syntax};
use functions::{CastContext, CastMethod, registry};
use parser::ast;
use types::{Category, Error, Result, Type, error, format};

use super::written_fields;
use crate::bind::binder::{At, Binder, Operand, Role, reject};

/// None if there is no such cast.
pub fn assignment_cast(expr: Expr, to: Type) -> Option<Expr> {
    cast(expr, to, CastContext::Assignment, Syntax::ImplicitCast)
}

/// A `to` without a modifier keeps that of an operand which has the type already.
pub fn cast(expr: Expr, to: Type, context: CastContext, syntax: Syntax) -> Option<Expr> {
    // A composite is a `record` as it stands.
    if expr.ty == to || expr.ty.plain() == to || to == Type::RECORD && expr.ty.is_composite() {
        return Some(expr);
    }
    let steps = registry().cast_steps(expr.ty, to, context)?;
    let last = steps.len().saturating_sub(1);
    Some(steps.into_iter().enumerate().fold(expr, |operand, (step, (method, ty))| {
        let syntax = if step == last { syntax } else { Syntax::HiddenCast };
        let op = match method {
            CastMethod::Relabel => Op::Relabel(syntax),
            CastMethod::Call(function) => Op::Call(function, syntax),
        };
        Expr::new(op, vec![operand], ty)
    }))
}

pub fn casts_implicitly(from: Type, to: Type) -> bool {
    from.is(to)
        || from == Type::UNKNOWN
        || registry().cast(from, to).is_some_and(|cast| cast.context == CastContext::Implicit)
}

/// The type that all will be cast to, or else the first two that cannot be matched and the position of the second.
pub fn unify(types: impl IntoIterator<Item = Type>) -> Result<Type, (Type, Type, usize)> {
    let mut chosen = Type::UNKNOWN;
    for (position, ty) in types.into_iter().map(Type::plain).enumerate() {
        if ty == Type::UNKNOWN || ty == chosen {
            continue;
        }
        if chosen == Type::UNKNOWN {
            chosen = ty;
        } else if ty.is_row() && chosen.is_row() {
            chosen = if chosen == Type::RECORD { ty } else { chosen };
        } else if ty.info().category != chosen.info().category {
            return Err((chosen, ty, position));
        } else if !chosen.info().preferred && casts_implicitly(chosen, ty) && !casts_implicitly(ty, chosen) {
            chosen = ty;
        }
    }
    Ok(if chosen == Type::UNKNOWN { Type::TEXT } else { chosen })
}

/// Of values with these types and places.
pub fn common_type(construct: &str, values: impl Iterator<Item = (Type, usize)> + Clone) -> Result<Type> {
    unify(values.clone().map(|(ty, _)| ty)).map_err(|(first, second, position)| {
        let at = values.clone().nth(position).map_or(0, |(_, at)| at);
        error!(DATATYPE_MISMATCH, "{construct} types {first} and {second} cannot be matched").at(at)
    })
}

/// `ty`, with a modifier if all of the values have the same one, and with their collation.
pub fn common_modifier(ty: Type, types: impl Iterator<Item = Type>) -> Type {
    use types::collation::Collation;
    let (mut common, mut collation) = (None, Collation::DEFAULT);
    for each in types {
        let bare = each.with_collation(Collation::DEFAULT);
        common = Some(if bare.is(ty) && common.is_none_or(|common| common == bare) { bare } else { ty.plain() });
        collation = match each.collation() {
            own if own == collation || own == Collation::DEFAULT || !ty.is_collatable() => collation,
            Collation::INDETERMINATE => Collation::INDETERMINATE,
            _ if collation == Collation::INDETERMINATE => collation,
            own if collation.oid() == Collation::DEFAULT_OID => own,
            own if own.oid() == Collation::DEFAULT_OID => collation,
            _ => Collation::INDETERMINATE,
        };
    }
    common.unwrap_or(ty.plain()).with_collation(collation)
}

impl Binder<'_> {
    /// None if the context allows no such cast.
    pub fn coerce(&mut self, value: Operand, to: Type, context: CastContext) -> Result<Option<Expr>> {
        let syntax = if context == CastContext::Explicit { Syntax::ExplicitCast } else { Syntax::ImplicitCast };
        if let Some(found) = self.user_cast(value.ty().plain(), to.plain(), context) {
            return self.apply_cast(&found, value.expr, to, context, syntax).map(Some);
        }
        let expr = match &value.expr.op {
            _ if to.is_composite()
                && let Some(fields) = written_fields(&value.expr).filter(|_| value.ty() == Type::RECORD) =>
            {
                runtime::check_stack()?;
                self.cast_row(fields, to, context, value.at)?
            }
            _ if self.descends_from(value.ty(), to) => {
                let Some(row) = self.row_as_ancestor(value.expr, to) else { return Ok(None) };
                row
            }
            _ if value.ty() != Type::UNKNOWN || to == Type::UNKNOWN => value.expr,
            Op::Parameter(index) => self.parameters.deduce(*index, to.plain(), value.at)?,
            Op::Const(text) => match text.as_str() {
                Some(text) => self.read_literal(text, to, value.at)?,
                None => Expr::null(to.base()),
            },
            _ => value.expr,
        };
        Ok(cast(expr, to, context, syntax))
    }

    fn read_literal(&mut self, text: &str, to: Type, at: usize) -> Result<Expr> {
        // An interval's fields decide how its text is read. Other modifiers are applied by a cast.
        let ty = if to.is(Type::INTERVAL) { to.base() } else { to.plain() };
        if ty.is(Type::RECORD) {
            reject!(at, FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented");
        }
        if let Some(value) = self.frozen_literal(at, ty) {
            return Ok(Expr::constant(value, ty));
        }
        let value = format::parse_text(ty, text, &self.host.environment().format()).at(at)?;
        if format::input_is_stable(ty) {
            // An enum's labels are part of the catalog, whose version a cached plan is tied to.
            self.reusable &= ty.element().unwrap_or(ty).is_enum();
            self.record_literal(at, ty, &value);
        }
        Ok(Expr::constant(value, ty))
    }

    /// For a cast that overload resolution has found possible.
    pub fn implicit(&mut self, value: Operand, to: Type) -> Result<Expr> {
        let from = value.ty();
        let cast = self.coerce(value, to, CastContext::Implicit)?;
        cast.ok_or_else(|| Error::internal(format!("failed to find conversion function from {from} to {to}")))
    }

    pub fn explicit(&mut self, value: Operand, to: Type, at: usize) -> Result<Expr> {
        let from = value.ty();
        if to.info().category == Category::Pseudo
            && !matches!(to.plain(), Type::RECORD | Type::RECORD_ARRAY | Type::VOID)
        {
            return Err(Error::unsupported(format_args!("a cast to {to}")).at(at));
        }
        match self.coerce(value, to, CastContext::Explicit)? {
            Some(expr) if expr.ty == to || to == Type::RECORD => Ok(expr),
            Some(expr) => Ok(Expr::new(Op::Relabel(Syntax::ExplicitCast), vec![expr], to)),
            None => reject!(at, CANNOT_COERCE, "cannot cast type {from} to {to}"),
        }
    }

    pub fn written_cast(&mut self, operand: &ast::Expr, target: &ast::TypeName, at: usize) -> Result<Expr> {
        self.leftmost = self.leftmost.min(target.name.at);
        let to = self.resolve_type(target)?;
        let value = match (&operand.kind, to.element()) {
            (ast::ExprKind::Array(elements), Some(element)) => {
                self.leftmost = self.leftmost.min(operand.at);
                Operand { expr: self.array_constructor(elements, Some(element), operand.at)?, at: operand.at }
            }
            _ => self.expression(operand)?,
        };
        self.explicit(value, to, at)
    }

    /// For a construct that takes one type only.
    pub fn require_type(&mut self, value: Operand, to: Type, construct: &str) -> Result<Expr> {
        let (from, at) = (value.ty(), value.at);
        let Some(expr) = self.coerce(value, to, CastContext::Assignment)? else {
            reject!(at, DATATYPE_MISMATCH, "argument of {construct} must be type {to}, not type {from}");
        };
        if !self.level().set_calls.is_empty() && self.has_role(Role::SetCall, &expr) {
            reject!(at, DATATYPE_MISMATCH, "argument of {construct} must not return a set");
        }
        Ok(expr)
    }

    pub fn boolean(&mut self, value: Operand, construct: &str) -> Result<Expr> {
        self.require_type(value, Type::BOOL, construct)
    }

    /// Makes `text` of what nothing has given a type.
    pub fn resolve_unknown(&mut self, value: Operand) -> Result<Operand> {
        let at = value.at;
        if value.ty() == Type::UNKNOWN {
            let mut expr = self.implicit(value, Type::TEXT)?;
            self.assign_collations(&mut expr)?;
            Ok(Operand { expr, at })
        } else {
            Ok(value)
        }
    }

    /// For a use that takes any type, and so says nothing about a parameter's.
    pub fn of_any_type(&mut self, value: Operand) -> Result<Expr> {
        if let (Op::Parameter(index), Type::UNKNOWN) = (&value.expr.op, value.ty()) {
            self.parameters.note_untyped_use(*index, value.at);
            return Ok(value.expr);
        }
        Ok(self.resolve_unknown(value)?.expr)
    }

    pub fn cast_to_common(&mut self, value: Operand, to: Type, construct: &str) -> Result<Expr> {
        let (from, at) = (value.ty(), value.at);
        match self.coerce(value, to.plain(), CastContext::Implicit)? {
            Some(expr) => Ok(expr),
            None => reject!(at, CANNOT_COERCE, "{construct} could not convert type {from} to {to}"),
        }
    }

    /// Casts the values to their common type, and returns that too.
    pub fn unified(&mut self, values: Vec<Operand>, construct: &str) -> Result<(Vec<Expr>, Type)> {
        let ty = common_type(construct, values.iter().map(|value| (value.ty(), value.at)))?;
        let cast: Vec<_> =
            values.into_iter().map(|value| self.cast_to_common(value, ty, construct)).collect::<Result<_>>()?;
        let ty = common_modifier(ty, cast.iter().map(|expr| expr.ty));
        let ty = crate::bind::collated(&self.database, self.host.search_path(), ty, None)?;
        Ok((cast, ty))
    }
}
