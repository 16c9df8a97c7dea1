//! A regular expression that only one string matches is a test of equality, which can be looked up.

use expr::{Expr, Op};
use types::CompareOp;

pub(super) fn as_equality(test: &Expr) -> Option<Expr> {
    let (Op::Call(function, _), [text, pattern]) = (&test.op, &test.args[..]) else { return None };
    if !matches!(function.name, "textregexeq" | "nameregexeq") || !text.ty.collation().orders_by_bytes() {
        return None;
    }
    let anchored = pattern.as_constant()?.as_str()?.strip_prefix('^')?.strip_suffix('$')?;
    let only = anchored.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(anchored);
    let is_plain = only.chars().all(|character| character.is_alphanumeric() || matches!(character, '_' | ' ' | '-'));
    is_plain.then(|| Expr::compare(CompareOp::Eq, text.clone(), Expr::constant(only, text.ty.plain())))
}
