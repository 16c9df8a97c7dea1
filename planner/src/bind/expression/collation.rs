//! Which collation each operation on strings uses.
//!
//! A collation is part of a [`Type`]. It flows up from columns and `COLLATE` clauses, and an operation's operands are
//! then all marked with the one that wins. Nothing here runs until a query meets a collation other than the default.

use expr::{Expr, Op, Syntax, Test};
use functions::{FunctionRef, registry};
use parser::ast;
use types::collation::Collation;
use types::{Error, Result, Type, error};

use crate::bind::binder::{At, Binder};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Default,
    /// From a column or a domain.
    Implicit,
    Conflict,
    Explicit,
}

type Derivation = (Strength, Collation);

/// The functions whose results depend on the collation, by a part of their names.
const CASED: [&str; 4] = ["lower", "upper", "initcap", "casefold"];
const SEARCHING: [&str; 9] =
    ["like", "regex", "strpos", "position", "replace", "split_part", "string_to_", "starts_with", "similar"];

pub fn indeterminate(purpose: &str) -> Error {
    error!(INDETERMINATE_COLLATION, "could not determine which collation to use for {purpose}")
        .hint("Use the COLLATE clause to set the collation explicitly.")
}

fn needs_determinism(function: &str) -> Option<&'static str> {
    let purposes = [
        ("regex", "regular expressions"),
        ("iclike", "ILIKE"),
        ("icnlike", "ILIKE"),
        ("starts_with", "substring searches"),
    ];
    purposes.into_iter().find(|(part, _)| function.contains(part)).map(|(_, purpose)| purpose)
}

pub fn mismatch(kind: &str, first: Collation, second: Collation) -> Error {
    error!(COLLATION_MISMATCH, "collation mismatch between {kind} collations \"{first}\" and \"{second}\"")
}

fn merge(first: Derivation, second: Derivation) -> Result<Derivation> {
    Ok(match (first, second) {
        ((own, a), (other, b)) if own != other || a == b => {
            if own >= other {
                first
            } else {
                second
            }
        }
        ((Strength::Explicit, a), (_, b)) => return Err(mismatch("explicit", a, b)),
        ((Strength::Default, _), _) => first,
        _ => (Strength::Conflict, Collation::INDETERMINATE),
    })
}

/// The optimizer sees through a relabelling, so one that changes the order is a call.
fn with_collation(mut expr: Expr, collation: Collation, syntax: Syntax) -> Expr {
    let (own, ty) = (expr.ty.collation(), expr.ty.with_collation(collation));
    if syntax != Syntax::Collate && (own == collation || matches!(expr.op, Op::Const(_) | Op::Parameter(_))) {
        expr.ty = ty;
        return expr;
    }
    let same_order = own == collation || own.orders_by_bytes() && collation.orders_by_bytes();
    Expr::new(
        if same_order { Op::Relabel(syntax) } else { Op::Call(registry().hidden("collate"), syntax) },
        vec![expr],
        ty,
    )
}

/// An index's key, in the order of a collation.
pub fn in_collation(key: Expr, collation: Collation) -> Expr {
    let is_alike = key.ty.collation().orders_by_bytes() && collation.orders_by_bytes();
    if is_alike { key } else { with_collation(key, collation, Syntax::HiddenCast) }
}

impl Binder<'_> {
    pub(super) fn collate(&mut self, operand: &ast::Expr, name: &ast::QualifiedName, at: usize) -> Result<Expr> {
        let operand = self.expression(operand)?;
        let is_literal = operand.ty() == Type::UNKNOWN;
        let expr = self.resolve_unknown(operand)?.expr;
        let frozen = self.frozen_literal(name.at, Type::REGCOLLATION).and_then(|oid| oid.as_i64());
        let known = frozen.and_then(|oid| self.database.linguistic(types::Oid(oid as u32)));
        let (schema, written) = match &known {
            Some(known) => (self.database.schema(known.schema).map(|schema| schema.name.as_str()), &known.name),
            None => (name.schema.as_deref(), &name.name),
        };
        let collation = self.host.search_path().collated(&self.database, expr.ty, schema, written).at(at)?.collation();
        self.record_literal(name.at, Type::REGCOLLATION, &collation.oid().into());
        self.has_collations |= collation != Collation::DEFAULT || !is_literal && expr.ty.collation() != collation;
        Ok(with_collation(expr, collation, Syntax::Collate))
    }

    /// For an expression whose operands have been through this already.
    #[inline]
    pub fn assign_collations(&mut self, expr: &mut Expr) -> Result<()> {
        self.has_collations |= expr.ty.collation() != Collation::DEFAULT;
        if self.has_collations { self.derive(expr).map(drop) } else { Ok(()) }
    }

    /// Gives the collation of a call's result. Aggregates and set-returning calls are no nodes of an expression.
    pub(super) fn assign_to_call(
        &mut self,
        function: &mut FunctionRef,
        args: &mut [Expr],
        returns: &mut Type,
    ) -> Result<()> {
        if self.has_collations {
            let (_, collation) = self.derive_call(function, args)?;
            *returns = if returns.is_collatable() { returns.with_collation(collation) } else { *returns };
        }
        Ok(())
    }

    /// For the operands of a comparison that is put together later.
    pub(super) fn agree_on_collation(&self, operands: &mut [Expr]) -> Result<()> {
        if self.has_collations { self.derive_compared(operands).map(drop) } else { Ok(()) }
    }

    /// The type of a column that holds each of these values.
    pub fn with_common_collation(&self, ty: Type, values: &mut [Expr]) -> Result<Type> {
        if !self.has_collations || !ty.is_collatable() {
            return Ok(ty);
        }
        let (strength, collation) = self.derive_all(values)?;
        Ok(if strength == Strength::Default { ty } else { ty.with_collation(collation) })
    }

    /// For a value that is sorted or grouped.
    pub fn require_collation(&self, key: &Expr) -> Result<()> {
        match self.last_conflict.get() {
            _ if key.ty.collation() != Collation::INDETERMINATE => Ok(()),
            Some((first, second)) if key.as_column().is_none() => Err(mismatch("implicit", first, second)
                .hint("You can choose the collation by applying the COLLATE clause to one or both expressions.")),
            _ => Err(indeterminate("string comparison")),
        }
    }

    /// Whether its collation comes from a `COLLATE` clause.
    pub fn has_explicit_collation(&self, expr: &Expr) -> bool {
        self.has_collations && matches!(self.derive(&mut expr.clone()), Ok(Some((Strength::Explicit, _))))
    }

    /// A row's field keeps its collation, which is the attribute's if the row is of a composite type.
    pub(super) fn collate_field(&self, field: &mut Expr, attribute: Option<Type>) {
        let collation = match attribute.unwrap_or(field.ty).collation() {
            Collation::DEFAULT if attribute.is_none() && !field.ty.is(Type::NAME) => self.database.info.collation,
            own => own,
        };
        if !collation.orders_by_bytes() || !field.ty.collation().orders_by_bytes() {
            mark(std::iter::once(field), collation);
        }
    }

    fn derive_compared(&self, operands: &mut [Expr]) -> Result<Derivation> {
        let derived = self.derive_all(operands)?;
        if derived.0 == Strength::Conflict {
            return Err(indeterminate("string comparison"));
        }
        mark(operands.iter_mut(), derived.1);
        Ok(derived)
    }

    fn derive_all(&self, operands: &mut [Expr]) -> Result<Derivation> {
        let mut derived = (Strength::Default, self.database.info.collation);
        for operand in operands {
            let Some(own) = self.derive(operand)? else { continue };
            let earlier = derived;
            derived = merge(earlier, own)?;
            if derived.0 == Strength::Conflict && earlier.0.max(own.0) == Strength::Implicit {
                self.last_conflict.set(Some((earlier.1, own.1)));
            }
        }
        Ok(derived)
    }

    fn derive_call(&self, function: &mut FunctionRef, args: &mut [Expr]) -> Result<Derivation> {
        let derived @ (strength, collation) = self.derive_all(args)?;
        let (name, is_built_in) = (function.name, function.routine.is_none());
        let searches = is_built_in
            && SEARCHING.iter().any(|part| name.contains(part))
            && !name.ends_with("_escape")
            && !name.starts_with("array_");
        match strength {
            Strength::Conflict if is_built_in && CASED.contains(&name) => {
                return Err(indeterminate(&format!("{name}() function")));
            }
            Strength::Conflict if searches || ["min", "max"].contains(&name) => {
                return Err(indeterminate("string comparison"));
            }
            _ if searches
                && !collation.is_deterministic()
                && let Some(purpose) = needs_determinism(name) =>
            {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "nondeterministic collations are not supported for {purpose}"
                ));
            }
            Strength::Conflict => {}
            _ if !is_built_in => *function = function.in_collation(collation),
            _ => mark(args.iter_mut().take(1), collation),
        }
        Ok(derived)
    }

    /// None for a type that has no collation.
    fn derive(&self, expr: &mut Expr) -> Result<Option<Derivation>> {
        runtime::check_stack()?;
        let own = expr.ty.collation();
        let derived = match expr.op {
            Op::Relabel(Syntax::Collate) | Op::Call(_, Syntax::Collate) => return Ok(Some((Strength::Explicit, own))),
            Op::Relabel(Syntax::HiddenCast) | Op::Call(_, Syntax::HiddenCast)
                if expr.args[0].ty.with_collation(own) == expr.ty && expr.args[0].ty != expr.ty =>
            {
                return Ok(self.derive_leaf(expr));
            }
            Op::Call(ref mut function, _) | Op::Quantified { test: Test::Call(ref mut function), .. } => {
                self.derive_call(function, &mut expr.args)?
            }
            Op::Compare(_) | Op::IsDistinct | Op::NullIf | Op::Greatest | Op::Least | Op::Quantified { .. } => {
                self.derive_compared(&mut expr.args)?
            }
            Op::Const(_) | Op::Parameter(_) | Op::Column(_) | Op::Subquery(_) | Op::Field(_) | Op::Row => {
                return Ok(self.derive_leaf(expr));
            }
            _ => self.derive_all(&mut expr.args)?,
        };
        if !expr.ty.is_collatable() {
            return Ok(None);
        }
        // A domain's collation counts as a column's does.
        if expr.ty.domain().is_some() && own != Collation::DEFAULT && derived.0 != Strength::Explicit {
            return Ok(Some((Strength::Implicit, own)));
        }
        expr.ty = expr.ty.with_collation(derived.1);
        Ok(Some(derived))
    }

    fn derive_leaf(&self, expr: &mut Expr) -> Option<Derivation> {
        let (own, default) = (expr.ty.collation(), self.database.info.collation);
        Some(match own {
            _ if !expr.ty.is_collatable() => return None,
            Collation::INDETERMINATE => (Strength::Conflict, own),
            Collation::DEFAULT if expr.ty.is(Type::NAME) => (Strength::Implicit, own),
            _ if own.oid() == Collation::DEFAULT_OID => {
                mark(std::iter::once(expr), default);
                (Strength::Default, default)
            }
            _ => (Strength::Implicit, own),
        })
    }
}

fn mark<'a>(operands: impl Iterator<Item = &'a mut Expr>, collation: Collation) {
    for operand in operands.filter(|operand| operand.ty.is_collatable() && operand.ty.collation() != collation) {
        *operand = with_collation(std::mem::replace(operand, Expr::null(Type::TEXT)), collation, Syntax::HiddenCast);
    }
}
