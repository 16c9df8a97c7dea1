//! Conversions that come from the catalog. A table's row stands in for a row of any table that it inherits from, and
//! for the composite that it is of.

use expr::{Expr, Op};
use functions::CastContext;
use types::{Oid, Type};

use super::overload::{Choice, choose};
use super::{Locals, written_fields};
use crate::bind::binder::Binder;

impl Binder<'_> {
    pub fn descends_from(&self, row: Type, ancestor: Type) -> bool {
        if !row.is_composite() || !ancestor.is_composite() {
            return false;
        }
        let (mut pending, mut seen) = (Vec::from_iter(row.relation()), hashbrown::HashSet::<Oid>::new());
        while let Some(oid) = pending.pop() {
            let Some(table) = self.database.table(oid).filter(|_| seen.insert(oid)) else { continue };
            for above in table.parents.iter().copied().chain(table.of_type) {
                if Some(above) == ancestor.relation() {
                    return true;
                }
                pending.push(above);
            }
        }
        false
    }

    /// The ancestor's columns are found by their names, because the two may hold them in different orders.
    pub fn row_as_ancestor(&mut self, row: Expr, ancestor: Type) -> Option<Expr> {
        let (own, wanted) = (self.database.row_type(row.ty)?, self.database.row_type(ancestor)?);
        let source_of = |(name, ty): (&str, Type)| {
            let is_it = |position: &usize| own.attribute(*position).is_some_and(|(other, _)| other == name);
            Some(((0..own.width()).find(is_it)?, ty))
        };
        let attributes = (0..wanted.width()).filter_map(|position| wanted.attribute(position));
        let sources: Vec<_> = attributes.map(source_of).collect::<Option<_>>()?;
        sources.iter().for_each(|(position, _)| self.record_attribute(row.ty, *position));
        if let Some(fields) = written_fields(&row) {
            return Some(self.composite_row(ancestor, sources.iter().map(|(at, _)| fields[*at].clone()).collect()));
        }
        let mut locals = Locals::default();
        let (row, ty) = (self.share(row, &mut locals), ancestor.plain());
        let fields = sources.iter().map(|(at, ty)| Expr::new(Op::Field(*at as u32), vec![row.clone()], *ty)).collect();
        let arms = vec![Expr::new(Op::IsNull, vec![row], Type::BOOL), Expr::null(ty), self.composite_row(ty, fields)];
        Some(locals.around(Expr::new(Op::Case, arms, ty)))
    }

    /// As [`choose`], but if no signature fits, rows may stand in for their ancestors, and users' implicit casts count.
    pub fn choose_converting(&self, signatures: &[&[Type]], args: &[Type]) -> Choice {
        let usual = choose(signatures, args);
        if usual != Choice::None {
            return usual;
        }
        let fits = |declared: &[Type]| {
            declared.len() == args.len() && choose(&[declared], &self.converted(args, declared)) != Choice::None
        };
        let fitting = (0..signatures.len()).filter(|index| fits(signatures[*index]));
        let exact = |index: &usize| args.iter().zip(signatures[*index]).filter(|(arg, ty)| arg.is(**ty)).count();
        let best = fitting.clone().map(|index| exact(&index)).max();
        let mut closest = fitting.filter(|index| Some(exact(index)) == best);
        match (closest.next(), closest.next()) {
            (None, _) => Choice::None,
            (Some(only), None) => Choice::One(only),
            _ => Choice::Ambiguous,
        }
    }

    /// The arguments' types, after the conversions that the catalog offers towards the declared ones.
    pub fn converted(&self, args: &[Type], declared: &[Type]) -> Vec<Type> {
        let converts =
            |from, to| self.descends_from(from, to) || self.user_cast(from, to, CastContext::Implicit).is_some();
        args.iter().zip(declared).map(|(&arg, &ty)| if converts(arg, ty) { ty } else { arg }).collect()
    }
}
