//! Splitting the text into statements, and telling their kinds apart.

use types::{Error, Result};

use super::Parser;
use crate::ast::{CreateTableAs, Definition, ParsedStatement, Statement, TableSource};
use crate::lexer::Kind;

/// Statements of PostgreSQL's that have no tree. One that begins with another comes before it.
const UNSUPPORTED_STATEMENTS: &str = "import foreign schema,load,security label";

/// Kinds of object that `CREATE`, `ALTER` or `DROP` cannot handle, in the same order.
const UNSUPPORTED_OBJECTS: &str = "access method,aggregate,cast,collation,constraint trigger,conversion,database,\
    default conversion,event trigger,extension,foreign data wrapper,foreign table,function,group,language,\
    large object,operator class,operator family,operator,policy,procedural language,procedure,publication,role,\
    routine,rule,schema,server,subscription,tablespace,text search configuration,text search dictionary,\
    text search parser,text search template,transform,trigger,trusted language,trusted procedural language,\
    user mapping,user";

impl Parser<'_> {
    pub fn statements(mut self) -> Result<Vec<ParsedStatement>> {
        let mut statements = Vec::with_capacity(1);
        let mut pending_notices = std::mem::take(&mut self.lexed.notices).into_iter().peekable();
        loop {
            while self.eat(";") {}
            if self.kind() == Kind::End {
                return self.lexed.error.map_or(Ok(statements), Err);
            }
            let start = self.at();
            let statement = self.statement()?;
            if !self.at_statement_end() {
                return Err(self.unexpected());
            }
            let end = self.lexed.tokens[self.next - 1].end;
            let notices = std::iter::from_fn(|| pending_notices.next_if(|(at, _)| *at < end));
            let notices = notices.map(|(_, notice)| notice).collect();
            statements.push(ParsedStatement { statement, range: start..end, notices });
        }
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        match self.peek() {
            "select" | "values" | "table" | "with" | "(" | "insert" | "update" | "delete" | "merge" => {
                self.top_level_data_statement()
            }
            "begin" | "start" | "commit" | "end" | "rollback" | "abort" | "savepoint" | "release" => {
                self.transaction_command().map(Statement::Transaction)
            }
            "set" => self.set().map(Statement::Set),
            "reset" => self.setting_or_all().map(Statement::Reset),
            "show" => self.setting_or_all().map(Statement::Show),
            "discard" => self.discard().map(Statement::Discard),
            "prepare" => self.prepare(),
            "execute" => self.execute().map(Statement::Execute),
            "deallocate" => self.deallocate(),
            "declare" => self.declare_cursor(),
            "fetch" | "move" => self.fetch(),
            "close" => self.close(),
            "listen" | "unlisten" | "notify" => self.notification(),
            "lock" => self.lock(),
            "call" => self.call_statement(),
            "do" => self.do_block(),
            "copy" => self.copy(),
            "explain" => self.explain(),
            "vacuum" | "analyze" | "analyse" => self.vacuum(),
            "alter" if self.peek_at(1) == "system" => self.alter_system(),
            "checkpoint" => {
                self.advance();
                Ok(Statement::Checkpoint)
            }
            _ => Ok(Statement::Definition(Box::new(self.definition()?))),
        }
    }

    fn top_level_data_statement(&mut self) -> Result<Statement> {
        self.into_allowed = true;
        Ok(match (self.data_statement()?, self.into.take()) {
            (Statement::Query(query), Some(table)) => {
                let source = TableSource::Query(query);
                let create = CreateTableAs { table, columns: Vec::new(), source, with_data: true, select_into: true };
                Statement::Definition(Box::new(Definition::CreateTableAs(Box::new(create))))
            }
            (statement, _) => statement,
        })
    }

    fn definition(&mut self) -> Result<Definition> {
        if let Some(definition) = self.access_definition()? {
            return Ok(Definition::Access(Box::new(definition)));
        }
        if let Some(definition) = self.create_hash_class()? {
            return Ok(definition);
        }
        if let Some(definition) = self.drop_absent()? {
            return Ok(definition);
        }
        if let Some(definition) = self.routine_definition()? {
            return Ok(Definition::Routine(Box::new(definition)));
        }
        if let Some(statement) = self.seen_phrase(UNSUPPORTED_STATEMENTS) {
            return Err(self.unsupported(statement));
        }
        match self.peek() {
            "create" | "alter" | "drop" if let Some((class, words)) = self.linguistic_class(1) => {
                self.linguistic_statement(class, words)
            }
            _ if self.sees_type_statement() => self.type_statement(),
            "create" => self.create(),
            "alter" => self.alter(),
            "drop" => self.drop_objects(),
            "truncate" => self.truncate(),
            "comment" => self.comment(),
            "cluster" => self.cluster(),
            "refresh" => self.refresh(),
            "reindex" => self.reindex(),
            _ => Err(self.unexpected()),
        }
    }

    /// The first of some comma-separated phrases that stands here, in capitals.
    pub(super) fn seen_phrase(&self, phrases: &str) -> Option<String> {
        let is_here = |phrase: &&str| phrase.split(' ').enumerate().all(|(ahead, word)| self.peek_at(ahead) == word);
        phrases.split(',').find(is_here).map(str::to_uppercase)
    }

    /// The error for one of `phrases`, which is valid after `context` but not built, or else a syntax error.
    pub(super) fn refuse(&self, context: &str, phrases: &str) -> Error {
        match self.seen_phrase(phrases) {
            Some(phrase) => self.unsupported(format!("{context} {phrase}")),
            None => self.unexpected(),
        }
    }

    pub(super) fn refuse_object(&self, verb: &str) -> Error {
        self.refuse(verb, UNSUPPORTED_OBJECTS)
    }
}
