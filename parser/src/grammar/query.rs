//! `SELECT`, `VALUES`, set operations and `WITH`.

use std::mem;

use std::hash::{DefaultHasher, Hash, Hasher};

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::*;
use crate::lexer::Kind;

/// Puts a clause on a query, which may have got one already inside its parentheses.
fn attach<T>(slot: &mut Option<T>, clause: T, name: &str, at: usize) -> Result<()> {
    match slot.replace(clause) {
        Some(_) => Err(syntax(format!("multiple {name} clauses not allowed"), at)),
        None => Ok(()),
    }
}

fn has_clauses(query: &Query) -> bool {
    let Query { with, order_by, limit, offset, locking, .. } = query;
    with.is_some() || !order_by.is_empty() || limit.is_some() || offset.is_some() || !locking.is_empty()
}

fn select_all_from(name: QualifiedName, only: bool) -> QueryBody {
    let items = vec![SelectItem { value: Expr { kind: ExprKind::Star(Vec::new()), at: name.at }, alias: None }];
    let from = vec![FromItem::Table { table: TableRef { name, only, alias: None }, sample: None }];
    QueryBody::Select(Box::new(Select { items, from, ..Select::default() }))
}

impl Parser<'_> {
    /// How far ahead the token after the closing parenthesis is, if one opens at `ahead`.
    pub(super) fn past_parentheses(&self, ahead: usize) -> Option<usize> {
        match self.token(ahead).kind {
            Kind::Open(Some(closer)) => Some(closer + 1 - self.next),
            _ => None,
        }
    }

    /// Whether the parentheses that open here hold a query, as in `((SELECT 1) UNION …)` but not `((SELECT 1) + 1)`.
    pub(super) fn sees_subquery(&self) -> bool {
        if self.peek() != "(" {
            return false;
        }
        let mut ahead = 1;
        while self.peek_at(ahead) == "(" {
            let continues_query = self.past_parentheses(ahead).is_none_or(|after| {
                let key = self.peek_at(after);
                matches!(key, ")" | "union" | "intersect" | "except" | "order" | "limit" | "offset" | "fetch" | "for")
            });
            if !continues_query {
                return false;
            }
            ahead += 1;
        }
        match self.peek_at(ahead) {
            "values" => self.peek_at(ahead + 1) == "(",
            key => matches!(key, "select" | "with" | "table"),
        }
    }

    pub(super) fn subquery(&mut self) -> Result<Box<Query>> {
        let first = self.next;
        let query = self.parenthesized(Self::query)?;
        let mut hasher = DefaultHasher::new();
        for token in &self.lexed.tokens[first..self.next] {
            if token.key.is_empty() { &self.text[token.start..token.end] } else { token.key }.hash(&mut hasher);
        }
        Ok(Box::new(Query { spelling: Some(hasher.finish()), ..query }))
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        let with = self.with()?;
        self.query_after(with)
    }

    pub(super) fn query_after(&mut self, with: Option<With>) -> Result<Query> {
        self.nested(|parser| {
            let mut query = parser.unions()?;
            parser.trailing_clauses(&mut query)?;
            if let Some(with) = with {
                let at = with.at;
                attach(&mut query.with, with, "WITH", at)?;
            }
            Ok(query)
        })
    }

    fn unions(&mut self) -> Result<Query> {
        let mut query = self.nested(Self::intersections)?;
        while let Some(operator) = self.eat_one_of(&[("union", SetOperator::Union), ("except", SetOperator::Except)]) {
            query = self.set_operation(query, operator, Self::intersections)?;
        }
        Ok(query)
    }

    fn intersections(&mut self) -> Result<Query> {
        let mut query = self.simple_query()?;
        while self.eat("intersect") {
            query = self.set_operation(query, SetOperator::Intersect, Self::simple_query)?;
        }
        Ok(query)
    }

    fn set_operation(
        &mut self,
        mut left: Query,
        operator: SetOperator,
        operand: fn(&mut Self) -> Result<Query>,
    ) -> Result<Query> {
        let all = self.eat_one_of(&[("all", true), ("distinct", false)]).unwrap_or(false);
        let right = self.nested(operand)?;
        if operator == SetOperator::Union
            && !has_clauses(&left)
            && let QueryBody::SetOperation { operator: SetOperator::Union, all: left_all, operands } = &mut left.body
            && *left_all == all
        {
            operands.push(right);
            return Ok(left);
        }
        self.deepen()?;
        let at = left.at;
        Ok(Query::new(QueryBody::SetOperation { operator, all, operands: vec![left, right] }, at))
    }

    fn simple_query(&mut self) -> Result<Query> {
        let at = self.at();
        if self.peek() == "(" {
            return self.parenthesized(Self::query);
        }
        let into_allowed = mem::take(&mut self.into_allowed);
        let body = if self.eat("values") {
            QueryBody::Values(self.list(|parser| parser.parenthesized_list(Self::expr))?)
        } else if self.eat("table") {
            let (name, only) = self.relation()?;
            select_all_from(name, only)
        } else {
            self.expect("select")?;
            QueryBody::Select(self.select(into_allowed)?)
        };
        Ok(Query::new(body, at))
    }

    fn select(&mut self, into_allowed: bool) -> Result<Box<Select>> {
        let mut select = Box::<Select>::default();
        if self.eat_all(&["distinct", "on"]) {
            select.distinct = Some(Distinct::On(self.parenthesized_list(Self::expr)?));
        } else if self.eat_one_of(&[("distinct", true), ("all", false)]) == Some(true) {
            select.distinct = Some(Distinct::Rows);
        }
        if select.distinct.is_some() || !self.ends_column(0) {
            select.items = self.list(Self::select_item)?;
        }
        if self.eat("into") {
            if !into_allowed {
                return Err(syntax("SELECT ... INTO is not allowed here", self.at()));
            }
            self.into = Some(self.select_into_target()?);
        }
        select.from = self.list_after(&["from"], Self::table_expression)?;
        select.filter = self.after("where", Self::expr)?;
        if self.eat_phrase(&["group", "by"])? {
            select.group_distinct = self.eat_one_of(&[("distinct", true), ("all", false)]).unwrap_or(false);
            select.group_by = self.list(Self::group_item)?;
        }
        select.having = self.after("having", Self::expr)?;
        select.windows = self.list_after(&["window"], |parser| {
            let name = parser.name()?;
            parser.expect("as")?;
            Ok(NamedWindow { name, window: parser.window()? })
        })?;
        Ok(select)
    }

    /// Whether the token at `ahead` is one that follows an output column.
    pub(super) fn ends_column(&self, ahead: usize) -> bool {
        const ENDS: [&str; 20] = [
            ",",
            ")",
            ";",
            "from",
            "into",
            "where",
            "group",
            "having",
            "window",
            "union",
            "intersect",
            "except",
            "order",
            "limit",
            "offset",
            "fetch",
            "for",
            "on",
            "returning",
            "with",
        ];
        self.token(ahead).kind == Kind::End || ENDS.contains(&self.peek_at(ahead))
    }

    pub(super) fn select_item(&mut self) -> Result<SelectItem> {
        let at = self.at();
        if self.eat("*") {
            return Ok(SelectItem { value: Expr { kind: ExprKind::Star(Vec::new()), at }, alias: None });
        }
        let outer = mem::replace(&mut self.label_depth, self.depth + 1);
        let value = self.expr()?;
        self.label_depth = outer;
        let alias = match self.kind() {
            Kind::Identifier => Some(self.take()),
            Kind::Keyword(keyword) if keyword.bare_label => Some(self.take()),
            _ => self.after("as", Self::label)?,
        };
        Ok(SelectItem { value, alias })
    }

    fn group_item(&mut self) -> Result<GroupItem> {
        if self.eat_all(&["(", ")"]) {
            Ok(GroupItem::Empty)
        } else if self.peek_at(1) == "(" && self.eat("rollup") {
            self.parenthesized_list(Self::expr).map(GroupItem::Rollup)
        } else if self.peek_at(1) == "(" && self.eat("cube") {
            self.parenthesized_list(Self::expr).map(GroupItem::Cube)
        } else if self.eat_all(&["grouping", "sets"]) {
            self.nested(|parser| parser.parenthesized_list(Self::group_item)).map(GroupItem::Sets)
        } else {
            self.expr().map(GroupItem::Expr)
        }
    }

    pub(super) fn order_by(&mut self) -> Result<Vec<SortKey>> {
        self.list_after(&["order", "by"], Self::sort_key)
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let value = self.expr()?;
        let direction = match self.descending() {
            Some(true) => Some(SortDirection::Descending),
            Some(false) => Some(SortDirection::Ascending),
            None => self.after("using", Self::operator)?.map(SortDirection::Using),
        };
        Ok(SortKey { value, direction, nulls_first: self.nulls_first() })
    }

    pub(super) fn descending(&mut self) -> Option<bool> {
        self.eat_one_of(&[("asc", false), ("desc", true)])
    }

    pub(super) fn nulls_first(&mut self) -> Option<bool> {
        let first = self.eat_all(&["nulls", "first"]);
        (first || self.eat_all(&["nulls", "last"])).then_some(first)
    }

    fn trailing_clauses(&mut self, query: &mut Query) -> Result<()> {
        let order_by = self.order_by()?;
        if let Some(first) = order_by.first() {
            if !query.order_by.is_empty() {
                return Err(syntax("multiple ORDER BY clauses not allowed", first.value.start()));
            }
            query.order_by = order_by;
        }
        let locks_first = self.peek() == "for";
        self.locking(query)?;
        let at = self.at();
        let had_limit = self.limit(query)?;
        self.offset(query)?;
        if !had_limit {
            self.limit(query)?;
        }
        if !locks_first {
            self.locking(query)?;
        }
        if query.with_ties && query.order_by.is_empty() {
            return Err(syntax("WITH TIES cannot be specified without ORDER BY clause", at));
        }
        if query.with_ties && query.locking.iter().any(|locking| locking.wait == LockWait::SkipLocked) {
            return Err(syntax("SKIP LOCKED and WITH TIES options cannot be used together", at));
        }
        Ok(())
    }

    fn limit(&mut self, query: &mut Query) -> Result<bool> {
        let at = self.at();
        let literal = |literal| Expr { kind: ExprKind::Literal(literal), at };
        let count = if self.eat("limit") {
            let count = if self.eat("all") { literal(Literal::Null) } else { self.expr()? };
            if self.peek() == "," {
                return Err(
                    syntax("LIMIT #,# syntax is not supported", at).hint("Use separate LIMIT and OFFSET clauses.")
                );
            }
            count
        } else if self.eat("fetch") {
            self.expect_one_of(&[("first", ()), ("next", ())])?;
            let count = match self.peek() {
                "row" | "rows" => literal(Literal::Integer(1)),
                "+" | "-" => self.restricted_expr()?,
                _ => self.nested(Self::primary)?,
            };
            self.expect_one_of(&[("row", ()), ("rows", ())])?;
            query.with_ties = self.eat_phrase(&["with", "ties"])?;
            if !query.with_ties {
                self.expect("only")?;
            }
            count
        } else {
            return Ok(false);
        };
        let at = count.start();
        attach(&mut query.limit, count, "LIMIT", at)?;
        Ok(true)
    }

    fn offset(&mut self, query: &mut Query) -> Result<()> {
        let Some(count) = self.after("offset", Self::expr)? else { return Ok(()) };
        self.eat_one_of(&[("row", ()), ("rows", ())]);
        let at = count.start();
        attach(&mut query.offset, count, "OFFSET", at)
    }

    fn locking(&mut self, query: &mut Query) -> Result<()> {
        if self.eat_all(&["for", "read", "only"]) {
            return Ok(());
        }
        while self.eat("for") {
            let strength = if self.eat_phrase(&["no", "key", "update"])? {
                LockStrength::NoKeyUpdate
            } else if self.eat_phrase(&["key", "share"])? {
                LockStrength::KeyShare
            } else {
                self.expect_one_of(&[("update", LockStrength::Update), ("share", LockStrength::Share)])?
            };
            let tables = self.list_after(&["of"], Self::qualified_name)?;
            let wait = match self.eat_phrase(&["skip", "locked"])? {
                true => LockWait::SkipLocked,
                false => self.eat_one_of(&[("nowait", LockWait::NoWait)]).unwrap_or(LockWait::Block),
            };
            query.locking.push(Locking { strength, tables, wait });
        }
        Ok(())
    }

    pub(super) fn with(&mut self) -> Result<Option<With>> {
        let at = self.at();
        if !self.eat("with") {
            return Ok(None);
        }
        let recursive = self.is_name(1) && self.eat("recursive");
        let into_allowed = mem::take(&mut self.into_allowed);
        let tables = self.nested(|parser| parser.list(Self::common_table))?;
        self.into_allowed = into_allowed;
        Ok(Some(With { recursive, tables, at }))
    }

    fn common_table(&mut self) -> Result<CommonTable> {
        let name = self.identifier()?;
        let columns = self.optional_names()?;
        self.expect("as")?;
        let materialized = if self.eat_phrase(&["not", "materialized"])? {
            Some(false)
        } else {
            self.eat("materialized").then_some(true)
        };
        let statement = self.parenthesized(Self::data_statement)?;
        Ok(CommonTable { name, columns, materialized, statement, search: self.search()?, cycle: self.cycle()? })
    }

    fn search(&mut self) -> Result<Option<Search>> {
        let at = self.at();
        self.after("search", |parser| {
            let breadth_first = parser.expect_one_of(&[("breadth", true), ("depth", false)])?;
            parser.expect_all(&["first", "by"])?;
            let columns = parser.list(Self::name)?;
            parser.expect("set")?;
            Ok(Search { breadth_first, columns, sequence_column: parser.name()?, at })
        })
    }

    fn cycle(&mut self) -> Result<Option<Box<Cycle>>> {
        let at = self.at();
        self.after("cycle", |parser| {
            let columns = parser.list(Self::name)?;
            parser.expect("set")?;
            let mark_column = parser.name()?;
            let boolean = |value| Expr { kind: ExprKind::Literal(Literal::Boolean(value)), at };
            let (mut mark_value, mut mark_default) = (boolean(true), boolean(false));
            if parser.eat("to") {
                mark_value = parser.cycle_mark()?;
                parser.expect("default")?;
                mark_default = parser.cycle_mark()?;
            }
            parser.expect("using")?;
            Ok(Box::new(Cycle { columns, mark_column, mark_value, mark_default, path_column: parser.name()?, at }))
        })
    }

    fn cycle_mark(&mut self) -> Result<Expr> {
        let mark = self.nested(Self::primary)?;
        let constant = if let ExprKind::Cast { operand, .. } = &mark.kind { operand } else { &mark };
        match constant.kind {
            ExprKind::Literal(_) => Ok(mark),
            _ => Err(error!(SYNTAX_ERROR, "CYCLE mark values must be constants").at(mark.at)),
        }
    }
}
