//! A statement's text without the values in it.

use std::fmt::Write;

use crate::lexer::{Kind, Token, lex};

/// Whether the text could have a password in it, even after a misspelt keyword.
pub fn may_hold_password(sql: &str) -> bool {
    let has = |word: &str| sql.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()));
    has("password") || (has("create") || has("alter")) && lex(sql).tokens.windows(2).any(defines_role)
}

fn defines_role(words: &[Token<'_>]) -> bool {
    matches!((words[0].key, words[1].key), ("create" | "alter", "role" | "user" | "group"))
}

/// Puts a parameter in place of each constant, and of a role's password that is not quoted as one. What follows a
/// token that cannot be read is left out.
pub fn without_constants(sql: &str) -> String {
    let lexed = lex(sql);
    let parameters = lexed
        .tokens
        .iter()
        .filter_map(|token| if let Kind::Parameter(number) = token.kind { Some(number) } else { None });
    let (mut text, mut copied, mut number) =
        (String::with_capacity(sql.len()), 0, u64::from(parameters.max().unwrap_or(0)));
    let (is_for_role, mut previous) = (lexed.tokens.windows(2).any(defines_role), "");
    for token in &lexed.tokens {
        let follows_keyword = std::mem::replace(&mut previous, token.key) == "password" && is_for_role;
        if matches!(token.kind, Kind::String | Kind::BitString | Kind::Integer(_) | Kind::Numeric)
            || follows_keyword && matches!(token.kind, Kind::Identifier | Kind::Keyword(_)) && token.key != "null"
        {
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
