//! Telling statements apart, and those that need no file of their own.

use parser::ast::{self, ExprKind};
use types::{Result, Type, error};

use super::{Compiler, syntax};
use crate::tree::{Action, Loop, Reference, Returned, Sql, Statement, Target};

const CURRENT_ITEMS: [&str; 3] = ["row_count", "pg_routine_oid", "pg_context"];
const STACKED_ITEMS: [&str; 10] = [
    "returned_sqlstate",
    "message_text",
    "pg_exception_detail",
    "pg_exception_hint",
    "pg_exception_context",
    "column_name",
    "constraint_name",
    "pg_datatype_name",
    "table_name",
    "schema_name",
];

impl Compiler<'_> {
    /// Up to the word that ends their construct.
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            let ends = matches!(self.peek(), "end" | "else" | "elsif" | "elseif" | "when" | "exception");
            if ends && !self.sees_assignment() {
                return Ok(statements);
            }
            if self.eat("null") {
                self.expect(";")?;
            } else {
                statements.push(self.nested(Self::statement)?);
            }
        }
    }

    fn sees_assignment(&self) -> bool {
        let follows =
            |found: Reference| matches!(self.token(2 * found.path.len() - 1).word.as_str(), ":=" | "=" | "[" | ".");
        self.seen_reference().is_some_and(follows)
    }

    fn statement(&mut self) -> Result<Statement> {
        let label = self.label()?;
        let (line, at, word) = (self.line(), self.at(), self.peek().to_owned());
        let (activity, action) = match word.as_str() {
            "declare" | "begin" => {
                let block = self.block(label)?;
                self.expect(";")?;
                ("at statement block", Action::Block(block))
            }
            "loop" | "while" | "for" | "foreach" => {
                let (construct, kind, body) = self.any_loop(label)?;
                (Loop::activity(&kind), Action::Loop { construct, kind: Box::new(kind), body })
            }
            _ if label.is_some() => return Err(self.unexpected()),
            _ if self.sees_assignment() => ("at assignment", self.assignment()?),
            "call" => ("at CALL", self.sql_statement()?),
            "do" => ("at DO", self.sql_statement()?),
            _ => {
                self.next += 1;
                self.keyword_statement(&word, at)?
            }
        };
        Ok(Statement { place: (line, activity), action })
    }

    /// After its first word.
    fn keyword_statement(&mut self, word: &str, at: usize) -> Result<(&'static str, Action)> {
        Ok(match word {
            "if" => ("at IF", self.if_statement()?),
            "case" => ("at CASE", self.case()?),
            "exit" => ("at EXIT", self.exit(false, at)?),
            "continue" => ("at CONTINUE", self.exit(true, at)?),
            "return" => self.return_statement(at)?,
            "raise" => ("at RAISE", Action::Raise(Box::new(self.raise()?))),
            "assert" => ("at ASSERT", self.assert()?),
            "execute" => ("at EXECUTE", self.execute()?),
            "perform" if self.eat(";") => {
                ("at PERFORM", Action::Perform(self.parse("SELECT".into(), 0, at, Vec::new())?))
            }
            "perform" => ("at PERFORM", Action::Perform(Sql { is_expression: false, ..self.expression_through(";")? })),
            "get" => self.diagnostics(at)?,
            "open" => ("at OPEN", Action::Open(Box::new(self.open()?))),
            "fetch" => ("at FETCH", Action::Fetch(Box::new(self.fetch(false, at)?))),
            "move" => ("at MOVE", Action::Fetch(Box::new(self.fetch(true, at)?))),
            "close" => ("at CLOSE", self.close()?),
            "commit" => ("at COMMIT", self.end_transaction(true)?),
            "rollback" => ("at ROLLBACK", self.end_transaction(false)?),
            _ => {
                let assigns = matches!(self.peek(), ":=" | "=" | "[" | ".");
                self.next -= 1;
                match self.is_name(0) {
                    true if assigns => return Err(self.reference().err().unwrap_or_else(|| self.unexpected())),
                    true => ("at SQL statement", self.sql_statement()?),
                    false => return Err(self.unexpected()),
                }
            }
        })
    }

    fn assignment(&mut self) -> Result<Action> {
        let (at, whole) = (self.at(), self.target()?);
        let steps = if matches!(self.peek(), "[" | ".") { Some(self.skip_to(&[":=", "="], true)?) } else { None };
        self.eat_assignment();
        let mut value = self.expression_through(";")?;
        let Some(steps) = steps else { return Ok(Action::Assign { target: whole.target, part: None, value }) };
        let mut part = parser::parse_expression(&format!("$1{}", self.text_of(&steps))).map_err(|mut error| {
            error.position = Some(at);
            error
        })?;
        if let ExprKind::Indirection { base, .. } = &mut part.kind {
            **base = ast::Expr { kind: ExprKind::Column(whole.path.clone()), at: 0 };
        }
        let target = whole.target.clone();
        value.references.extend(self.references_in(steps).into_iter().chain([whole]));
        Ok(Action::Assign { target, part: Some(Box::new(part)), value })
    }

    fn if_statement(&mut self) -> Result<Action> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("elsif") || self.eat("elseif") {
            branches.push((self.expression_through("then")?, self.statements()?));
        }
        let otherwise = if self.eat("else") { self.statements()? } else { Vec::new() };
        ["end", "if", ";"].into_iter().try_for_each(|word| self.expect(word))?;
        Ok(Action::If { branches, otherwise })
    }

    fn case(&mut self) -> Result<Action> {
        const OPERAND: &str = "CASE operand";
        let operand = match self.peek() {
            "when" => None,
            _ => Some((self.expression_before(&["when"])?, self.new_variable(OPERAND, Type::RECORD)?)),
        };
        let mut branches = Vec::new();
        while self.eat("when") {
            let condition = match operand {
                None => self.expression_before(&["then"])?,
                Some((_, variable)) => {
                    let (at, tokens) = (self.at(), self.skip_to(&["then"], true)?);
                    let start = format!("{}\"{OPERAND}\" IN (", Sql::SELECT);
                    let text = format!("{start}{})", self.text_of(&tokens));
                    let mut references = self.references_in(tokens);
                    references.push(Reference {
                        path: vec![OPERAND.into()],
                        target: Target { variable, field: Some(String::new()) },
                    });
                    self.parse(text, start.len(), at, references)?
                }
            };
            self.expect("then")?;
            branches.push((condition, self.statements()?));
        }
        let otherwise = self.eat("else").then(|| self.statements()).transpose()?;
        ["end", "case", ";"].into_iter().try_for_each(|word| self.expect(word))?;
        Ok(Action::Case { operand, branches, otherwise })
    }

    fn exit(&mut self, continues: bool, at: usize) -> Result<Action> {
        let construct = self.exited(continues, at)?;
        let condition = self.eat("when").then(|| self.expression_before(&[";"])).transpose()?;
        self.expect(";").map(|()| Action::Exit { construct, continues, condition })
    }

    fn return_statement(&mut self, at: usize) -> Result<(&'static str, Action)> {
        let (returns, is_procedure) = (&self.heading.returns, self.heading.is_procedure);
        let form = if self.seen_reference().is_none() { self.eat_among(&["next", "query"]) } else { None };
        if let Some(form) = form.filter(|_| !returns.is_set) {
            return Err(
                error!(DATATYPE_MISMATCH, "cannot use RETURN {} in a non-SETOF function", form.to_uppercase()).at(at)
            );
        }
        if form == Some("query") {
            return Ok(("at RETURN QUERY", Action::ReturnQuery(self.query_through(";")?)));
        }
        let refusal = match form {
            Some(_) if self.has_outputs => {
                Some(error!(DATATYPE_MISMATCH, "RETURN NEXT cannot have a parameter in function with OUT parameters"))
            }
            Some(_) => None,
            None if returns.is_set => Some(
                error!(DATATYPE_MISMATCH, "RETURN cannot have a parameter in function returning set")
                    .hint("Use RETURN NEXT or RETURN QUERY."),
            ),
            None if is_procedure => Some(error!(SYNTAX_ERROR, "RETURN cannot have a parameter in a procedure")),
            None if matches!(returns.ty, Type::VOID | Type::EVENT_TRIGGER) => {
                Some(error!(DATATYPE_MISMATCH, "RETURN cannot have a parameter in function returning void"))
            }
            None if self.has_outputs => {
                Some(error!(DATATYPE_MISMATCH, "RETURN cannot have a parameter in function with OUT parameters"))
            }
            None => None,
        };
        let is_alone =
            |found: &Reference| found.target.field.is_none() && self.token(2 * found.path.len() - 1).word == ";";
        let value = match refusal {
            Some(_) if self.peek() == ";" => None,
            Some(refusal) => return Err(refusal.at(self.at())),
            None if self.seen_reference().as_ref().is_some_and(is_alone) => {
                Some(Returned::Variable(self.reference()?.target.variable))
            }
            None => Some(Returned::Value(Box::new(self.expression_before(&[";"])?))),
        };
        self.expect(";")?;
        Ok(if form.is_some() {
            ("at RETURN NEXT", Action::ReturnNext(value))
        } else {
            ("at RETURN", Action::Return(value))
        })
    }

    fn assert(&mut self) -> Result<Action> {
        let condition = self.expression_before(&[";", ","])?;
        let message = self.eat(",").then(|| self.expression_before(&[";"]).map(Box::new)).transpose()?;
        self.expect(";").map(|()| Action::Assert { condition, message })
    }

    fn diagnostics(&mut self, at: usize) -> Result<(&'static str, Action)> {
        let stacked = self.eat_among(&["current", "stacked"]) == Some("stacked");
        self.expect("diagnostics")?;
        let mut items = Vec::new();
        while items.is_empty() || self.eat(",") {
            let target = self.scalar_target()?;
            if !self.eat_assignment() {
                return Err(self.unexpected());
            }
            let item = self.eat_among(&CURRENT_ITEMS).or_else(|| self.eat_among(&STACKED_ITEMS));
            let item = item.ok_or_else(|| self.complain("unrecognized GET DIAGNOSTICS item"))?;
            if STACKED_ITEMS.contains(&item) != stacked && item != "pg_context" {
                let (item, area) = (item.to_uppercase(), if stacked { "STACKED" } else { "CURRENT" });
                return Err(syntax(format!("diagnostics item {item} is not allowed in GET {area} DIAGNOSTICS"), at));
            }
            items.push((target, item));
        }
        self.expect(";")?;
        Ok((
            if stacked { "at GET STACKED DIAGNOSTICS" } else { "at GET DIAGNOSTICS" },
            Action::Diagnostics { stacked, items },
        ))
    }

    fn end_transaction(&mut self, commit: bool) -> Result<Action> {
        let mut chain = false;
        if self.eat("and") {
            chain = !self.eat("no");
            self.expect("chain")?;
        }
        self.expect(";").map(|()| Action::EndTransaction { commit, chain })
    }
}
