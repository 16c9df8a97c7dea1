//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use types::Result;

use super::{Parser, syntax};
use crate::ast::*;

impl Parser<'_> {
    /// A query or a modification: what can be prepared, or stand in `WITH`.
    pub(super) fn data_statement(&mut self) -> Result<Statement> {
        let with = self.with()?;
        if matches!(self.peek(), "insert" | "update" | "delete" | "merge") {
            self.into_allowed = false;
        }
        Ok(match self.peek() {
            "insert" => Statement::Insert(self.insert(with)?),
            "update" => Statement::Update(self.update(with)?),
            "delete" => Statement::Delete(self.delete(with)?),
            "merge" => Statement::Merge(self.merge(with)?),
            _ => Statement::Query(Box::new(self.query_after(with)?)),
        })
    }

    fn target_table(&mut self) -> Result<TableRef> {
        let (name, only) = self.relation()?;
        let alias = if self.peek() == "set" { None } else { self.alias_name()? };
        Ok(TableRef { name, only, alias: alias.map(|name| Alias { name, columns: Vec::new() }) })
    }

    fn insert(&mut self, with: Option<With>) -> Result<Box<Insert>> {
        self.expect_all(&["insert", "into"])?;
        let name = self.qualified_name()?;
        let alias = self.after("as", Self::name)?.map(|name| Alias { name, columns: Vec::new() });
        let (mut columns, mut overriding, mut source) = (Vec::new(), None, None);
        if !self.eat_phrase(&["default", "values"])? {
            if !self.sees_subquery() {
                columns = self.optional_parenthesized_list(Self::column_target)?;
            }
            overriding = self.overriding()?;
            source = Some(self.query()?);
        }
        let table = TableRef { name, only: false, alias };
        let on_conflict = self.on_conflict()?;
        Ok(Box::new(Insert { with, table, columns, overriding, source, on_conflict, returning: self.returning()? }))
    }

    fn overriding(&mut self) -> Result<Option<Overriding>> {
        self.after("overriding", |parser| {
            let which =
                parser.expect_one_of(&[("system", Overriding::SystemValue), ("user", Overriding::UserValue)])?;
            parser.expect("value")?;
            Ok(which)
        })
    }

    fn column_target(&mut self) -> Result<ColumnTarget> {
        Ok(ColumnTarget { at: self.at(), name: self.name()?, path: self.indirection()? })
    }

    fn on_conflict(&mut self) -> Result<Option<Box<OnConflict>>> {
        let at = self.at();
        if !self.eat_phrase(&["on", "conflict"])? {
            return Ok(None);
        }
        let target = if self.peek() == "(" {
            Some(ConflictTarget::Index {
                at: self.at(),
                elements: self.parenthesized_list(Self::index_element)?,
                predicate: self.after("where", Self::expr)?,
            })
        } else if self.eat_phrase(&["on", "constraint"])? {
            Some(ConflictTarget::Constraint(self.identifier()?))
        } else {
            None
        };
        self.expect("do")?;
        let action = if self.eat("nothing") {
            ConflictAction::Nothing
        } else {
            self.expect("update")?;
            ConflictAction::Update { assignments: self.assignments()?, filter: self.after("where", Self::expr)? }
        };
        Ok(Some(Box::new(OnConflict { target, action, at })))
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.expect("set")?;
        self.list(|parser| {
            if parser.peek() == "(" {
                let targets = parser.parenthesized_list(Self::column_target)?;
                parser.expect("=")?;
                return Ok(Assignment::Multiple { targets, source: parser.expr()? });
            }
            let target = parser.column_target()?;
            parser.expect("=")?;
            Ok(Assignment::Single { target, value: parser.expr()? })
        })
    }

    fn returning(&mut self) -> Result<Option<Returning>> {
        if !self.eat("returning") {
            return Ok(None);
        }
        let (mut old_alias, mut new_alias) = (None, None);
        if self.eat("with") {
            self.parenthesized_list(|parser| {
                let at = parser.at();
                let row = parser.expect_one_of(&[("old", "OLD"), ("new", "NEW")])?;
                parser.expect("as")?;
                let alias = if row == "OLD" { &mut old_alias } else { &mut new_alias };
                match alias.replace(parser.identifier()?) {
                    Some(_) => Err(syntax(format!("{row} cannot be specified multiple times"), at)),
                    None => Ok(()),
                }
            })?;
        }
        Ok(Some(Returning { old_alias, new_alias, items: self.list(Self::select_item)? }))
    }

    fn row_filter(&mut self) -> Result<Option<RowFilter>> {
        self.after("where", |parser| match parser.eat_all(&["current", "of"]) {
            true => parser.identifier().map(RowFilter::CurrentOf),
            false => parser.expr().map(RowFilter::Where),
        })
    }

    fn update(&mut self, with: Option<With>) -> Result<Box<Update>> {
        self.expect("update")?;
        Ok(Box::new(Update {
            with,
            table: self.target_table()?,
            assignments: self.assignments()?,
            from: self.list_after(&["from"], Self::table_expression)?,
            filter: self.row_filter()?,
            returning: self.returning()?,
        }))
    }

    fn delete(&mut self, with: Option<With>) -> Result<Box<Delete>> {
        self.expect_all(&["delete", "from"])?;
        Ok(Box::new(Delete {
            with,
            table: self.target_table()?,
            using: self.list_after(&["using"], Self::table_expression)?,
            filter: self.row_filter()?,
            returning: self.returning()?,
        }))
    }

    fn merge(&mut self, with: Option<With>) -> Result<Box<Merge>> {
        self.expect_all(&["merge", "into"])?;
        let table = self.target_table()?;
        self.expect("using")?;
        let source = self.table_expression()?;
        self.expect("on")?;
        let on = self.expr()?;
        let mut clauses = vec![self.merge_clause()?];
        while self.peek() == "when" {
            clauses.push(self.merge_clause()?);
        }
        Ok(Box::new(Merge { with, table, source, on, clauses, returning: self.returning()? }))
    }

    fn merge_clause(&mut self) -> Result<MergeClause> {
        self.expect("when")?;
        let matched = !self.eat("not");
        self.expect("matched")?;
        let when = if matched {
            MergeMatch::Matched
        } else if self.eat("by") {
            self.expect_one_of(&[
                ("source", MergeMatch::NotMatchedBySource),
                ("target", MergeMatch::NotMatchedByTarget),
            ])?
        } else {
            MergeMatch::NotMatchedByTarget
        };
        let condition = self.after("and", Self::expr)?;
        self.expect("then")?;
        let action = if self.eat_phrase(&["do", "nothing"])? {
            MergeAction::Nothing
        } else if when == MergeMatch::NotMatchedByTarget {
            self.merge_insert()?
        } else if self.eat("delete") {
            MergeAction::Delete
        } else {
            self.expect("update")?;
            MergeAction::Update(self.assignments()?)
        };
        Ok(MergeClause { when, condition, action })
    }

    fn merge_insert(&mut self) -> Result<MergeAction> {
        self.expect("insert")?;
        if self.eat_phrase(&["default", "values"])? {
            return Ok(MergeAction::Insert { columns: Vec::new(), overriding: None, values: None });
        }
        let columns = self.optional_parenthesized_list(Self::column_target)?;
        let overriding = self.overriding()?;
        self.expect("values")?;
        Ok(MergeAction::Insert { columns, overriding, values: Some(self.parenthesized_list(Self::expr)?) })
    }
}
