//! SQL text to syntax trees.
//!
//! `lexer` turns the output of `sqlparser`'s tokenizer into PostgreSQL's tokens, and `grammar` descends over them
//! without backtracking. Valid syntax that has no tree yet is refused with 0A000, and anything else with 42601.

pub mod ast;
mod constants;
mod grammar;
mod identifier;
mod keywords;
mod lexer;

pub use constants::{may_hold_password, without_constants};
use grammar::Parser;
pub use identifier::{
    MAX_IDENTIFIER_BYTES, parse_qualified_name, quote_identifier, split_identifiers, truncate_identifier,
};
pub use keywords::{KeywordClass, KeywordInfo, keywords};
pub use lexer::{Kind as TokenKind, Lexed, Token, lex};
use types::Result;

/// How deeply a statement may nest. Each link of a chain such as `a + b + c` counts, but those of `AND`, `OR` and
/// `UNION` do not.
pub const MAX_DEPTH: usize = 4000;

/// Parses every statement of a query string. Empty statements are left out.
pub fn parse(sql: &str) -> Result<Vec<ast::ParsedStatement>> {
    Parser::new(sql).statements()
}

pub fn parse_expression(sql: &str) -> Result<ast::Expr> {
    Parser::new(sql).whole(Parser::expr)
}

pub fn parse_type_name(sql: &str) -> Result<ast::TypeName> {
    Parser::new(sql).whole(Parser::type_name)
}

fn too_deep(at: usize) -> types::Error {
    types::error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
        .detail(format!("A statement may nest at most {MAX_DEPTH} levels deep."))
        .at(at)
}
