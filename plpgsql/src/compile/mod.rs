//! From a body's text to its tree: recursive descent over SQL's tokens.

mod block;
mod cursor;
mod loops;
mod raise;
mod scope;
mod sql;
mod statement;

use std::rc::Rc;

use parser::TokenKind;
use planner::bind::Conflict;
use types::collation::Collation;
use types::{Error, Oid, Result, Type, error};

use self::scope::Scope;
use crate::tree::{Construct, Function, Returns, TRIGGER_VARIABLES, Variable, VariableId};
use crate::{Names, Shape};

/// The words that cannot name a variable without quotes.
const RESERVED: [&str; 22] = [
    "all", "begin", "by", "case", "declare", "else", "end", "for", "foreach", "from", "if", "in", "into", "loop",
    "not", "null", "or", "then", "to", "using", "when", "while",
];
/// How deeply statements may nest.
const MAX_DEPTH: usize = 500;

/// What a body is compiled for. No type is polymorphic.
pub struct Heading<'a> {
    pub name: &'a str,
    /// What error contexts call it.
    pub title: String,
    pub oid: Oid,
    pub parameters: Vec<Parameter<'a>>,
    pub returns: Returns,
    /// That of the call, which strings take unless they name another.
    pub collation: Collation,
    pub is_procedure: bool,
    /// Its result was declared polymorphic, so it has the variable `$0`.
    pub is_polymorphic: bool,
    /// A trigger's transition tables.
    pub tables: Vec<(String, Shape)>,
    /// It is being created, so the optional checks apply.
    pub is_new: bool,
}

pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    pub ty: Type,
    pub is_input: bool,
    pub is_output: bool,
}

struct Token {
    kind: TokenKind,
    /// A word that has no quotes, an operator or punctuation. Otherwise empty.
    word: String,
    /// A name, `$1`, or a literal's value.
    value: String,
    start: usize,
    end: usize,
}

struct Compiler<'a> {
    names: &'a mut dyn Names,
    heading: &'a Heading<'a>,
    source: &'a str,
    line_ends: Vec<usize>,
    /// The last is the end of the text.
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    variables: Vec<Variable>,
    scopes: Vec<Scope>,
    constructs: Construct,
    has_outputs: bool,
}

/// An error's position is a byte of `source`.
pub fn compile(names: &mut dyn Names, heading: &Heading<'_>, source: &str) -> Result<Function> {
    let lexed = parser::lex(source);
    lexed.error.map_or(Ok(()), Err)?;
    let token = |token: parser::Token<'_>| {
        let is_word = matches!(token.kind, TokenKind::Identifier | TokenKind::Keyword(_))
            && !source[token.start..token.end].ends_with(['"', '\'']);
        let word = if is_word { token.value.clone() } else { token.key.into() };
        let value = if let TokenKind::Parameter(number) = token.kind { format!("${number}") } else { token.value };
        Token { kind: token.kind, word, value, start: token.start, end: token.end }
    };
    let mut compiler = Compiler {
        names,
        heading,
        source,
        line_ends: source.match_indices('\n').map(|(at, _)| at).collect(),
        tokens: lexed.tokens.into_iter().map(token).collect(),
        next: 0,
        depth: 0,
        variables: Vec::new(),
        scopes: Vec::new(),
        constructs: 0,
        has_outputs: heading.parameters.iter().any(|parameter| parameter.is_output),
    };
    compiler.function().map_err(|error| match error.position {
        Some(_) => error,
        None => error.context(format_args!(
            "compilation of PL/pgSQL function \"{}\" near line {}",
            heading.name,
            compiler.line()
        )),
    })
}

fn syntax(message: impl Into<String>, at: usize) -> Error {
    Error::new(types::SqlState::SYNTAX_ERROR, message).at(at)
}

impl Compiler<'_> {
    fn function(&mut self) -> Result<Function> {
        let heading = self.heading;
        self.scopes.push(Scope::new(Some(heading.name.into())));
        let (inputs, outputs) = self.parameters()?;
        let found = self.declare("found", Type::BOOL)?;
        let special: &[_] = match heading.returns.ty {
            Type::TRIGGER => &[&[("new", Type::RECORD), ("old", Type::RECORD)], &TRIGGER_VARIABLES[..]].concat(),
            Type::EVENT_TRIGGER => &[("tg_event", Type::TEXT), ("tg_tag", Type::TEXT)],
            ty if heading.is_polymorphic => &[("$0", ty)],
            _ => &[],
        };
        special.iter().try_for_each(|(name, ty)| self.declare(name, *ty).map(drop))?;
        let (conflict, print_strict_params) = self.options()?;
        let label = self.label()?;
        let body = self.block(label)?;
        self.eat(";");
        if self.token(0).kind != TokenKind::End {
            return Err(self.unexpected());
        }
        Ok(Function {
            title: Rc::from(heading.title.as_str()),
            oid: heading.oid,
            returns: heading.returns.clone(),
            variables: std::mem::take(&mut self.variables),
            tables: heading.tables.clone(),
            inputs,
            outputs,
            found,
            conflict,
            print_strict_params,
            body,
        })
    }

    fn parameters(&mut self) -> Result<(Vec<VariableId>, Vec<VariableId>)> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (number, parameter) in (1..).zip(&self.heading.parameters) {
            let variable = self.declare(&format!("${number}"), parameter.ty)?;
            if let Some(name) = parameter.name {
                if self.scope().has(name) {
                    return Err(error!(INVALID_FUNCTION_DEFINITION, "parameter name \"{name}\" used more than once"));
                }
                self.variables[variable].name = name.into();
                self.scope().names.push((name.into(), variable));
            }
            inputs.extend(parameter.is_input.then_some(variable));
            outputs.extend(parameter.is_output.then_some(variable));
        }
        Ok((inputs, outputs))
    }

    /// `#variable_conflict` and `#print_strict_params`, or else the settings of those names.
    fn options(&mut self) -> Result<(Conflict, bool)> {
        let conflicts =
            [("error", Conflict::Error), ("use_variable", Conflict::UseVariable), ("use_column", Conflict::UseColumn)];
        let setting = self.names.setting("plpgsql.variable_conflict");
        let mut conflict = conflicts.iter().find(|(name, _)| *name == setting).map(|(_, it)| *it).unwrap_or_default();
        let mut print_strict_params = self.names.setting("plpgsql.print_strict_params") == "on";
        while self.eat("#") {
            if self.eat("variable_conflict") {
                conflict = self.eat_one_of(&conflicts).ok_or_else(|| self.unexpected())?;
            } else {
                self.expect("print_strict_params")?;
                let value = self.eat_one_of(&[("on", true), ("off", false)]);
                let unknown =
                    || error!(INTERNAL_ERROR, "unrecognized print_strict_params option {}", self.token(0).value);
                print_strict_params = value.ok_or_else(unknown)?;
            }
        }
        Ok((conflict, print_strict_params))
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &str {
        &self.token(0).word
    }

    fn at(&self) -> usize {
        self.token(0).start
    }

    fn line(&self) -> u32 {
        self.line_ends.partition_point(|&end| end < self.at()) as u32 + 1
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == word;
        self.next += usize::from(found);
        found
    }

    fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(word, _)| self.eat(word)).map(|(_, value)| *value)
    }

    /// The word itself, if it is one of these.
    fn eat_among(&mut self, words: &[&'static str]) -> Option<&'static str> {
        words.iter().copied().find(|word| self.eat(word))
    }

    fn eat_assignment(&mut self) -> bool {
        self.eat(":=") || self.eat("=")
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn is_name(&self, ahead: usize) -> bool {
        let token = self.token(ahead);
        matches!(token.kind, TokenKind::Identifier | TokenKind::Keyword(_) | TokenKind::Parameter(_))
            && !RESERVED.contains(&token.word.as_str())
    }

    fn name(&mut self) -> Result<String> {
        if !self.is_name(0) {
            return Err(self.unexpected());
        }
        self.next += 1;
        Ok(self.tokens[self.next - 1].value.clone())
    }

    fn string(&mut self) -> Option<String> {
        let value = (self.token(0).kind == TokenKind::String).then(|| self.token(0).value.clone())?;
        self.next += 1;
        Some(value)
    }

    fn unexpected(&self) -> Error {
        self.complain("syntax error")
    }

    /// An error that quotes the current token.
    fn complain(&self, problem: &str) -> Error {
        let Token { kind, start, end, .. } = *self.token(0);
        match kind {
            TokenKind::End => syntax(format!("{problem} at end of input"), start),
            _ => syntax(format!("{problem} at or near \"{}\"", &self.source[start..end]), start),
        }
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        runtime::check_stack()?;
        if self.depth == MAX_DEPTH {
            return Err(
                error!(STATEMENT_TOO_COMPLEX, "statements cannot be nested more than {MAX_DEPTH} deep").at(self.at())
            );
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }
}
