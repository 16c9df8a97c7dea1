//! A statement's text without the values in it.

use std::fmt::Write;

use crate::lexer::{Kind, lex};

/// Puts a parameter in place of each constant. What follows a token that cannot be read is left out.
pub fn without_constants(sql: &str) -> String {
    let lexed = lex(sql);
    let parameters = lexed
        .tokens
        .iter()
        .filter_map(|token| if let Kind::Parameter(number) = token.kind { Some(number) } else { None });
    let (mut text, mut copied, mut number) =
        (String::with_capacity(sql.len()), 0, u64::from(parameters.max().unwrap_or(0)));
    for token in &lexed.tokens {
        if matches!(token.kind, Kind::String | Kind::BitString | Kind::Integer(_) | Kind::Numeric) {
            number += 1;
            _ = write!(text, "{}${number}", &sql[copied..token.start]);
            copied = token.end;
        }
    }
    match lexed.error {
        Some(_) => text + &sql[copied..lexed.tokens.iter().rev().nth(1).map_or(0, |token| token.end)] + " ...",
        None => text + &sql[copied..],
    }
}
