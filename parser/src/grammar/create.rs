//! `CREATE` of everything but tables and sequences, and `DROP`.

use types::{Result, error};

use super::Parser;
use crate::ast::*;
use crate::quote_identifier;

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Definition> {
        self.expect("create")?;
        let or_replace = self.eat_phrase(&["or", "replace"])?;
        let persistence = self.persistence()?;
        let is_plain = !or_replace && persistence == Persistence::Permanent;
        match self.peek() {
            "trigger" | "constraint" if persistence == Persistence::Permanent => self.create_trigger(or_replace),
            "rule" if persistence == Persistence::Permanent => self.create_rule(or_replace),
            "view" | "recursive" => self.create_view(persistence, or_replace),
            "table" if !or_replace => self.create_table(persistence),
            "sequence" if !or_replace => self.create_sequence(persistence),
            "index" | "unique" if is_plain => self.create_index(),
            "materialized" if !or_replace => self.create_materialized_view(persistence),
            "statistics" if is_plain => self.create_statistics(),
            "schema" if is_plain => self.create_schema(),
            "database" if is_plain => self.create_database(),
            "extension" if is_plain => self.create_extension(),
            _ => Err(self.refuse_object("CREATE")),
        }
    }

    pub(super) fn persistence(&mut self) -> Result<Persistence> {
        let temporary = [("temp", Persistence::Temporary), ("temporary", Persistence::Temporary)];
        if self.eat("local") || self.eat("global") {
            self.expect_one_of(&temporary)
        } else if self.eat("unlogged") {
            Ok(Persistence::Unlogged)
        } else {
            Ok(self.eat_one_of(&temporary).unwrap_or(Persistence::Permanent))
        }
    }

    fn create_database(&mut self) -> Result<Definition> {
        self.advance();
        Ok(Definition::CreateDatabase { name: self.name()?, options: self.database_options()? })
    }

    pub(super) fn database_options(&mut self) -> Result<Vec<NamedOption>> {
        self.eat("with");
        let mut options = Vec::new();
        while !self.at_statement_end() {
            let at = self.at();
            let name =
                if self.eat_phrase(&["connection", "limit"])? { "connection_limit".into() } else { self.name()? };
            self.eat("=");
            options.push(NamedOption { name, value: Some(self.option_value()?), at });
        }
        Ok(options)
    }

    fn create_schema(&mut self) -> Result<Definition> {
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let name = if self.peek() == "authorization" { None } else { Some(self.name()?) };
        let owner = self.after("authorization", Self::role_name)?;
        let mut elements = Vec::new();
        while !self.at_statement_end() {
            if if_not_exists && self.peek() == "create" {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "CREATE SCHEMA IF NOT EXISTS cannot include schema elements"
                )
                .at(self.at()));
            }
            if self.peek() != "create" || matches!(self.peek_at(1), "schema" | "database" | "extension") {
                return Err(self.refuse("CREATE SCHEMA with", "grant"));
            }
            elements.push(self.create()?);
        }
        Ok(Definition::CreateSchema(CreateSchema { name, owner, if_not_exists, elements }))
    }

    fn create_extension(&mut self) -> Result<Definition> {
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let mut create = CreateExtension { name: self.name()?, if_not_exists, schema: None, version: None };
        self.eat("with");
        // No extension requires another, so `CASCADE` has nothing to do.
        loop {
            if self.eat("schema") {
                create.schema = Some(self.name()?);
            } else if self.eat("version") {
                create.version = Some(self.word_or_string()?);
            } else if !self.eat("cascade") {
                return Ok(Definition::CreateExtension(create));
            }
        }
    }

    fn create_index(&mut self) -> Result<Definition> {
        let unique = self.eat("unique");
        self.expect("index")?;
        let concurrently = self.eat("concurrently");
        let if_not_exists = self.if_not_exists()?;
        let name = if if_not_exists || self.peek() != "on" { Some(self.name()?) } else { None };
        self.expect("on")?;
        Ok(Definition::CreateIndex(CreateIndex {
            name,
            unique,
            concurrently,
            if_not_exists,
            table: self.relation_name()?,
            access_method: self.after("using", Self::name)?,
            elements: self.parenthesized_list(Self::index_element)?,
            include: self
                .after("include", |parser| parser.parenthesized_list(Self::index_element))?
                .unwrap_or_default(),
            nulls_not_distinct: self.nulls_not_distinct()?,
            options: self.with_storage_parameters()?,
            tablespace: self.after("tablespace", Self::name)?,
            predicate: self.after("where", Self::expr)?,
        }))
    }

    pub(super) fn nulls_not_distinct(&mut self) -> Result<bool> {
        if !self.eat("nulls") {
            return Ok(false);
        }
        let negated = self.eat("not");
        self.expect("distinct")?;
        Ok(negated)
    }

    pub(super) fn index_element(&mut self) -> Result<IndexElement> {
        let value = self.index_value()?;
        Ok(IndexElement { descending: self.descending(), nulls_first: self.nulls_first(), ..value })
    }

    pub(super) fn column_or_expression(&mut self) -> Result<Expr> {
        Ok(if self.peek() == "(" {
            self.parenthesized(Self::expr)?
        } else if let Some(call) = self.optional_call()? {
            call
        } else {
            Expr { at: self.at(), kind: ExprKind::Column(vec![self.name()?]) }
        })
    }

    /// An element without a direction.
    pub(super) fn index_value(&mut self) -> Result<IndexElement> {
        let value = self.column_or_expression()?;
        let collation = self.after("collate", Self::qualified_name)?;
        let has_class = self.is_name(0) && !(self.peek() == "nulls" && matches!(self.peek_at(1), "first" | "last"));
        let operator_class = if has_class { Some(self.qualified_name()?) } else { None };
        let class_options = if has_class && self.peek() == "(" { self.storage_parameters()? } else { Vec::new() };
        // The expression's outermost COLLATE is the key's.
        let (value, collation) = match value.kind {
            ExprKind::Collate { operand, collation: own } => (*operand, collation.or(Some(*own))),
            _ => (value, collation),
        };
        Ok(IndexElement { value, collation, operator_class, class_options, descending: None, nulls_first: None })
    }

    fn create_view(&mut self, persistence: Persistence, or_replace: bool) -> Result<Definition> {
        let recursive = self.eat("recursive");
        self.expect("view")?;
        let name = self.qualified_name()?;
        let columns = if recursive { self.parenthesized_list(Self::name)? } else { self.optional_names()? };
        let mut options = self.with_storage_parameters()?;
        self.expect("as")?;
        let start = self.at();
        self.query()?;
        let mut sql = self.text[start..self.lexed.tokens[self.next - 1].end].to_owned();
        let at = self.at();
        if self.eat("with") {
            let scope = self.eat_one_of(&[("local", "local"), ("cascaded", "cascaded")]).unwrap_or("cascaded");
            self.expect_all(&["check", "option"])?;
            options.push(NamedOption { name: "check_option".into(), value: Some(OptionValue::Text(scope.into())), at });
        }
        if recursive {
            let name = quote_identifier(&name.name);
            let columns = columns.iter().map(|column| quote_identifier(column)).collect::<Vec<_>>().join(", ");
            sql = format!("WITH RECURSIVE {name}({columns}) AS ({sql}) SELECT {columns} FROM {name}");
        }
        let sql_at = (!recursive).then_some(start);
        let create = CreateView { name, persistence, or_replace, columns, options, sql, sql_at };
        Ok(Definition::CreateView(Box::new(create)))
    }

    pub(super) fn relation_kind(&mut self) -> Option<ObjectKind> {
        if self.eat_all(&["materialized", "view"]) {
            return Some(ObjectKind::MaterializedView);
        }
        self.eat_one_of(&[
            ("table", ObjectKind::Table),
            ("index", ObjectKind::Index),
            ("view", ObjectKind::View),
            ("sequence", ObjectKind::Sequence),
        ])
    }

    pub(super) fn drop_objects(&mut self) -> Result<Definition> {
        self.advance();
        if self.eat("rule") {
            return self.drop_rule();
        }
        if self.eat("trigger") {
            return self.drop_trigger();
        }
        if self.eat("database") {
            return self.drop_database();
        }
        let kind = (self.relation_kind())
            .or_else(|| {
                self.eat_one_of(&[
                    ("schema", ObjectKind::Schema),
                    ("extension", ObjectKind::Extension),
                    ("statistics", ObjectKind::Statistics),
                ])
            })
            .ok_or_else(|| self.refuse_object("DROP"))?;
        let concurrently = kind == ObjectKind::Index && self.eat("concurrently");
        let if_exists = self.if_exists();
        let names = self.list(|parser| match kind {
            ObjectKind::Schema | ObjectKind::Extension => {
                parser.identifier().map(|identifier| QualifiedName::bare(identifier.name, identifier.at))
            }
            _ => parser.qualified_name(),
        })?;
        Ok(Definition::Drop(DropObjects { kind, names, if_exists, cascade: self.cascade(), concurrently }))
    }

    fn drop_database(&mut self) -> Result<Definition> {
        let if_exists = self.if_exists();
        let name = self.name()?;
        let force = self.eat("with") || self.peek() == "(";
        if force {
            self.parenthesized_list(|parser| parser.expect("force"))?;
        }
        Ok(Definition::DropDatabase { name, if_exists, force })
    }
}
