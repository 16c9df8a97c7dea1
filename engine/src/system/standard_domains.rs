//! The domains of `information_schema`, to which clients cast in their queries of the catalog.

use catalog::{Constraint, ConstraintKind, Domain, Object, TypeKind, UserType, oids};
use expr::{ColumnId, Expr};
use types::{CompareOp, Oid, Type};

pub(super) fn all() -> impl Iterator<Item = Object> {
    let value = |ty| Expr::column(ColumnId(0), ty);
    let three_characters = Type::VARCHAR.with_modifiers(&[3]).expect("a valid length");
    let is = |word: &str| Expr::compare(CompareOp::Eq, value(three_characters), Expr::constant(word, Type::VARCHAR));
    let is_cardinal = Expr::compare(CompareOp::Ge, value(Type::INT4), Expr::constant(0, Type::INT4));
    let domains = [
        ("cardinal_number", Type::INT4, Some(("cardinal_number_domain_check", is_cardinal))),
        ("character_data", Type::VARCHAR, None),
        ("sql_identifier", Type::NAME, None),
        ("time_stamp", Type::TIMESTAMPTZ.with_typmod(2), None),
        ("yes_or_no", three_characters, Some(("yes_or_no_check", Expr::or(["YES", "NO"].map(is))))),
    ];
    let first = (Oid::RESERVED.start..).step_by(2 * Oid::STEP as usize);
    domains.into_iter().zip(first).map(|((name, base, check), oid)| {
        let check =
            check.map(|(name, test)| Constraint::new(Oid(oid + Oid::STEP), name.into(), ConstraintKind::Check(test)));
        let domain = Domain { base, default: None, constraints: check.into_iter().collect(), collation: Oid::INVALID };
        let (schema, owner, kind) = (oids::INFORMATION_SCHEMA, oids::SUPERUSER, TypeKind::Domain(domain));
        UserType { oid: Oid(oid), name: name.into(), schema, owner, temporary: false, kind }.into()
    })
}
