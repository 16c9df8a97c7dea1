//! CASE, COALESCE, GREATEST, LEAST and NULLIF.

use expr::{Expr, Op};
use parser::ast;
use types::{CompareOp, Result, Type, error};

use super::operator::{check_sortable, resolve};
use super::{Locals, common_modifier, common_type};
use crate::bind::binder::{At, Binder, Operand, Role, reject};

impl Binder<'_> {
    pub fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseBranch],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let mut locals = Locals::default();
        let operand = match operand {
            Some(operand) => {
                let operand = self.expression(operand)?;
                let operand = self.resolve_unknown(operand)?;
                self.refuse_sets(&operand, "CASE")?;
                Some(self.share_operand(operand, &mut locals))
            }
            None => None,
        };
        let equals = ast::Operator::new("=");
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for branch in branches {
            let mut condition = self.expression(&branch.when)?;
            if let Some(operand) = &operand {
                condition.expr = self.binary(&equals, operand.clone(), condition.clone(), branch.at)?;
            }
            conditions.push(self.boolean(condition, "CASE/WHEN")?);
            results.push(self.expression(&branch.then)?);
        }
        let otherwise = match otherwise {
            Some(otherwise) => self.expression(otherwise)?,
            None => Operand { expr: Expr::null(Type::UNKNOWN), at: self.leftmost },
        };
        // The ELSE result has the first say in the type.
        let all = || std::iter::once(&otherwise).chain(&results);
        let ty = common_type("CASE", all().map(|result| (result.ty(), result.at)))?;
        all().try_for_each(|result| self.refuse_sets(result, "CASE"))?;
        let ty = common_modifier(ty, all().map(Operand::ty));
        let otherwise = self.cast_to_common(otherwise, ty, "CASE/ELSE")?;
        let mut args = Vec::with_capacity(2 * results.len() + 1);
        for (condition, result) in conditions.into_iter().zip(results) {
            args.extend([condition, self.cast_to_common(result, ty, "CASE/WHEN")?]);
        }
        args.push(otherwise);
        Ok(locals.around(Expr::new(Op::Case, args, ty)))
    }

    pub fn choice(&mut self, op: Op, construct: &str, operands: &[ast::Expr]) -> Result<Expr> {
        let operands = self.expressions(operands)?;
        if op == Op::Coalesce {
            operands.iter().try_for_each(|operand| self.refuse_sets(operand, construct))?;
        }
        let (args, ty) = self.unified(operands, construct)?;
        if op != Op::Coalesce && !check_sortable(ty) {
            reject!(self.leftmost, UNDEFINED_FUNCTION, "could not identify a comparison function for type {ty}");
        }
        Ok(Expr::new(op, args, ty))
    }

    /// The result has the type that `=` takes on its left, even if the two are compared as a wider one.
    pub fn null_if(&mut self, left: &ast::Expr, right: &ast::Expr, at: usize) -> Result<Expr> {
        let (left, right) = (self.expression(left)?, self.expression(right)?);
        let resolved = resolve(&ast::Operator::new("="), &[left.ty(), right.ty()]).at(at)?;
        let left = Operand { at: left.at, expr: self.implicit(left, resolved.operands[0])? };
        let (right, ty) = (self.operand_for(&resolved, 1, right)?, left.ty());
        if right.ty.is(ty) {
            return Ok(Expr::new(Op::NullIf, vec![left.expr, right], ty));
        }
        let mut locals = Locals::default();
        let left = self.share_operand(left, &mut locals);
        let equal = Expr::compare(CompareOp::Eq, self.operand_for(&resolved, 0, left.clone())?, right);
        Ok(locals.around(Expr::new(Op::Case, vec![equal, Expr::null(ty), left.expr], ty)))
    }

    /// Set-returning calls run before the expression around them, so they cannot be conditional.
    fn refuse_sets(&self, operand: &Operand, construct: &str) -> Result<()> {
        if !self.level().set_calls.is_empty() && self.has_role(Role::SetCall, &operand.expr) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {construct}")
                .hint("You might be able to move the set-returning function into a LATERAL FROM item.")
                .at(operand.at));
        }
        Ok(())
    }
}
