//! A path's canonical text, which reads back as the same tree.

use super::{Accessor, Expr, LAST_LEVEL, Path, SIGN};
use crate::json::{Jsonb, Kind, write_string};

impl Path {
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.strict { b"strict " } else { b"" });
        write(&self.expr, true, out);
    }
}

fn precedence(expr: &Expr) -> u8 {
    match expr {
        Expr::Binary(operator, ..) => operator.precedence(),
        Expr::Sign { .. } => SIGN,
        _ => SIGN + 1,
    }
}

fn between(before: &str, expr: &Expr, after: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(before.as_bytes());
    write(expr, false, out);
    out.extend_from_slice(after.as_bytes());
}

/// `bracketed` is heeded by operators alone.
fn write(expr: &Expr, bracketed: bool, out: &mut Vec<u8>) {
    let operand = |operand: &Expr, out: &mut Vec<u8>| write(operand, precedence(operand) <= precedence(expr), out);
    match expr {
        Expr::Binary(..) | Expr::Sign { .. } | Expr::LikeRegex { .. } if bracketed => between("(", expr, ")", out),
        Expr::Root => out.push(b'$'),
        Expr::Current => out.push(b'@'),
        Expr::Last => out.extend_from_slice(b"last"),
        Expr::Variable(name) => {
            out.push(b'$');
            write_string(name.as_bytes(), out);
        }
        Expr::Literal(value) => Jsonb(value).write_text(out),
        Expr::Chain(start, accessors) => {
            let is_number = matches!(&**start, Expr::Literal(value) if Jsonb(value).kind() == Kind::Number);
            if is_number || start.is_predicate() {
                between("(", start, ")", out)
            } else {
                write(start, true, out)
            }
            accessors.iter().for_each(|accessor| write_accessor(accessor, out));
        }
        Expr::Sign { negative, operand: signed } => {
            out.push(if *negative { b'-' } else { b'+' });
            operand(signed, out);
        }
        Expr::Binary(operator, left, right) => {
            operand(left, out);
            out.extend(format!(" {} ", operator.symbol()).bytes());
            operand(right, out);
        }
        Expr::Not(inner) => between("!(", inner, ")", out),
        Expr::IsUnknown(inner) => between("(", inner, ") is unknown", out),
        Expr::Exists(inner) => between("exists (", inner, ")", out),
        Expr::LikeRegex { operand: text, pattern, flags } => {
            operand(text, out);
            out.extend_from_slice(b" like_regex ");
            write_string(pattern.as_bytes(), out);
            if !flags.is_empty() {
                out.extend(format!(" flag \"{flags}\"").bytes());
            }
        }
    }
}

fn write_accessor(accessor: &Accessor, out: &mut Vec<u8>) {
    let level = |level: u32| if level == LAST_LEVEL { "last".into() } else { level.to_string() };
    match accessor {
        Accessor::Member(key) => {
            out.push(b'.');
            write_string(key.as_bytes(), out);
        }
        Accessor::AllMembers => out.extend_from_slice(b".*"),
        Accessor::AllElements => out.extend_from_slice(b"[*]"),
        Accessor::Elements(subscripts) => {
            for (position, (first, last)) in subscripts.iter().enumerate() {
                between(if position == 0 { "[" } else { "," }, first, "", out);
                last.iter().for_each(|last| between(" to ", last, "", out));
            }
            out.push(b']');
        }
        Accessor::Descendants(0, LAST_LEVEL) => out.extend_from_slice(b".**"),
        &Accessor::Descendants(first, last) if first == last => out.extend(format!(".**{{{}}}", level(first)).bytes()),
        &Accessor::Descendants(first, last) => {
            out.extend(format!(".**{{{} to {}}}", level(first), level(last)).bytes())
        }
        Accessor::Filter(condition) => between("?(", condition, ")", out),
        Accessor::Method(method, arguments) => {
            out.extend(format!(".{}(", method.name()).bytes());
            for (position, argument) in arguments.iter().enumerate() {
                out.extend((position > 0).then_some(b','));
                Jsonb(argument).write_text(out);
            }
            out.push(b')');
        }
    }
}
