//! Prepared statements, cursors, notifications, `LOCK`, `EXPLAIN` and maintenance.

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::*;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn prepare(&mut self) -> Result<Statement> {
        self.advance();
        if self.peek() == "transaction" && self.token(1).kind == Kind::String {
            self.advance();
            return self.string().map(|_| Statement::Transaction(TransactionCommand::Prepare));
        }
        let name = self.name()?;
        let parameter_types = self.optional_parenthesized_list(Self::type_name)?;
        self.expect("as")?;
        Ok(Statement::Prepare(Box::new(Prepare { name, parameter_types, statement: self.data_statement()? })))
    }

    pub(super) fn execute(&mut self) -> Result<Execute> {
        self.expect("execute")?;
        Ok(Execute { name: self.name()?, arguments: self.optional_parenthesized_list(Self::expr)? })
    }

    fn name_or(&mut self, all: &str) -> Result<Option<String>> {
        if self.eat(all) { Ok(None) } else { self.name().map(Some) }
    }

    pub(super) fn deallocate(&mut self) -> Result<Statement> {
        self.advance();
        if self.is_name(1) || self.peek_at(1) == "all" {
            self.eat("prepare");
        }
        self.name_or("all").map(Statement::Deallocate)
    }

    pub(super) fn close(&mut self) -> Result<Statement> {
        self.advance();
        self.name_or("all").map(Statement::Close)
    }

    pub(super) fn notification(&mut self) -> Result<Statement> {
        if self.eat("listen") {
            return self.name().map(Statement::Listen);
        }
        if self.eat("unlisten") {
            return self.name_or("*").map(Statement::Unlisten);
        }
        self.advance();
        Ok(Statement::Notify { channel: self.name()?, payload: self.after(",", Self::string)? })
    }

    pub(super) fn declare_cursor(&mut self) -> Result<Statement> {
        self.advance();
        let name = self.name()?;
        let (mut binary, mut scroll, mut insensitive) = (false, None, None);
        while !self.eat("cursor") {
            let (choice, value, both) = if self.eat("binary") {
                binary = true;
                continue;
            } else if let Some(value) = self.eat_one_of(&[("insensitive", true), ("asensitive", false)]) {
                (&mut insensitive, value, "ASENSITIVE and INSENSITIVE")
            } else {
                let value = !self.eat("no");
                self.expect("scroll")?;
                (&mut scroll, value, "SCROLL and NO SCROLL")
            };
            if choice.replace(value) == Some(!value) {
                return Err(error!(INVALID_CURSOR_DEFINITION, "cannot specify both {both}"));
            }
        }
        let hold = !self.eat_phrase(&["without", "hold"])? && self.eat_phrase(&["with", "hold"])?;
        self.expect("for")?;
        Ok(Statement::DeclareCursor(Box::new(DeclareCursor { name, binary, scroll, hold, query: self.query()? })))
    }

    pub(super) fn fetch(&mut self) -> Result<Statement> {
        let is_move = self.expect_one_of(&[("move", true), ("fetch", false)])?;
        // A lone word is the cursor's name, even if it is `next`.
        let is_lone = self.token(1).kind == Kind::End || self.peek_at(1) == ";";
        let direction = if is_lone { FetchDirection::Forward(1) } else { self.fetch_direction()? };
        self.eat_one_of(&[("from", ()), ("in", ())]);
        Ok(Statement::Fetch(Fetch { cursor: self.name()?, direction, is_move }))
    }

    fn fetch_direction(&mut self) -> Result<FetchDirection> {
        use FetchDirection::*;
        let fixed = [("next", Forward(1)), ("prior", Backward(1)), ("first", Absolute(1)), ("last", Absolute(-1))];
        if let Some(direction) = self.eat_one_of(&fixed) {
            return Ok(direction);
        }
        if let Some(absolute) = self.eat_one_of(&[("absolute", true), ("relative", false)]) {
            return self.row_count().map(if absolute { Absolute } else { Relative });
        }
        let backward = self.eat_one_of(&[("forward", false), ("backward", true)]) == Some(true);
        let count = match self.sees_number() {
            true => self.row_count()?,
            false => self.eat_one_of(&[("all", i64::MAX)]).unwrap_or(1),
        };
        Ok(if backward { Backward(count) } else { Forward(count) })
    }

    fn row_count(&mut self) -> Result<i64> {
        let sign = self.eat_one_of(&[("-", -1), ("+", 1)]).unwrap_or(1);
        Ok(sign * i64::from(self.small_integer()?))
    }

    pub(super) fn lock(&mut self) -> Result<Statement> {
        self.advance();
        self.eat("table");
        let tables = self.list(Self::relation_name)?;
        let mode = self.after("in", Self::lock_mode)?.unwrap_or(TableLockMode::AccessExclusive);
        Ok(Statement::Lock(Lock { tables, mode, no_wait: self.eat("nowait") }))
    }

    fn lock_mode(&mut self) -> Result<TableLockMode> {
        use TableLockMode::*;
        let mode = if self.eat("access") {
            self.expect_one_of(&[("share", AccessShare), ("exclusive", AccessExclusive)])?
        } else if self.eat("row") {
            self.expect_one_of(&[("share", RowShare), ("exclusive", RowExclusive)])?
        } else if self.eat_all(&["share", "update", "exclusive"]) {
            ShareUpdateExclusive
        } else if self.eat_all(&["share", "row", "exclusive"]) {
            ShareRowExclusive
        } else {
            self.expect_one_of(&[("share", Share), ("exclusive", Exclusive)])?
        };
        self.expect("mode")?;
        Ok(mode)
    }

    pub(super) fn explain(&mut self) -> Result<Statement> {
        self.advance();
        let mut options = if self.sees_subquery() { Vec::new() } else { self.utility_options()? };
        if options.is_empty() {
            self.flag_option("analyze", &mut options);
            self.flag_option("verbose", &mut options);
        }
        let (first, at) = (self.peek(), self.at());
        const EXPLAINABLE: &str =
            "select,values,table,with,(,insert,update,delete,merge,execute,declare,create,refresh";
        if self.seen_phrase(EXPLAINABLE).is_none() {
            return Err(self.unexpected());
        }
        match self.statement()? {
            Statement::Definition(definition)
                if !matches!(
                    *definition,
                    Definition::CreateTableAs(_) | Definition::CreateMaterializedView(_) | Definition::Refresh { .. }
                ) =>
            {
                Err(syntax(format!("syntax error at or near \"{}\"", &self.text[at..at + first.len()]), at))
            }
            statement => Ok(Statement::Explain(Box::new(Explain { options, statement }))),
        }
    }

    pub(super) fn vacuum(&mut self) -> Result<Statement> {
        let is_vacuum = self.peek() == "vacuum";
        self.advance();
        let mut options = self.utility_options()?;
        if options.is_empty() {
            let flags: &[&str] = if is_vacuum { &["full", "freeze", "verbose", "analyze"] } else { &["verbose"] };
            for flag in flags {
                self.flag_option(flag, &mut options);
            }
        }
        let mut tables = Vec::new();
        if !self.at_statement_end() {
            tables = self
                .list(|parser| Ok(VacuumTable { name: parser.relation_name()?, columns: parser.optional_names()? }))?;
        }
        Ok(Statement::Vacuum(Vacuum { is_vacuum, options, tables }))
    }

    pub(super) fn truncate(&mut self) -> Result<Definition> {
        self.advance();
        self.eat("table");
        let tables = self.list(Self::relation_name)?;
        let restart_identity =
            !self.eat_phrase(&["continue", "identity"])? && self.eat_phrase(&["restart", "identity"])?;
        Ok(Definition::Truncate { tables, restart_identity, cascade: self.cascade() })
    }

    pub(super) fn reindex(&mut self) -> Result<Definition> {
        self.advance();
        let mut options = self.utility_options()?;
        let kind = self.peek();
        if !matches!(kind, "index" | "table" | "schema" | "database" | "system") {
            return Err(self.unexpected());
        }
        self.advance();
        self.flag_option("concurrently", &mut options);
        let target = match kind {
            "index" => ReindexTarget::Index(self.qualified_name()?),
            "table" => ReindexTarget::Table(self.qualified_name()?),
            "schema" => ReindexTarget::Schema(self.name()?),
            "system" => ReindexTarget::System(self.is_name(0).then(|| self.take())),
            _ => ReindexTarget::Database(self.is_name(0).then(|| self.take())),
        };
        Ok(Definition::Reindex { target, options })
    }
}
