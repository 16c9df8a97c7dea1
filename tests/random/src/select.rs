//! Queries. Whatever keeps only some rows of an order sorts by every result.

use crate::from::Source;
use crate::generator::{Column, Generator, Relation, Scope, names_of, result_columns};
use crate::kind::Kind;

pub struct Query {
    pub sql: String,
    /// About the most that it returns.
    pub rows: usize,
    /// Whether it fixes the order of all its rows.
    pub is_ordered: bool,
}

impl Generator {
    pub fn query(&mut self, kinds: &[Kind], scope: &Scope) -> Query {
        self.part(|this| {
            let known = this.relations.len();
            let with = this.clause(if scope.depth > 0 { 12 } else { 0 }, |this| this.with(scope));
            let query = this.body(kinds, scope);
            this.relations.truncate(known);
            Query { sql: with + &query.sql, ..query }
        })
    }

    fn body(&mut self, kinds: &[Kind], scope: &Scope) -> Query {
        let (choice, mut leading) = (self.dice.below(20), None);
        let Query { mut sql, mut rows, .. } = self.part(|this| match choice {
            14..=16 if scope.depth > 0 => this.set_operation(kinds, scope),
            17 => this.select("DISTINCT ", kinds, scope),
            18 => {
                let position = *leading.insert(1 + this.dice.below(kinds.len()));
                this.select(&format!("DISTINCT ON ({position}) "), kinds, scope)
            }
            19 => this.first_rows(kinds, scope),
            _ => this.select("", kinds, scope),
        });
        let is_ordered = self.dice.chance(30) || leading.is_some();
        if is_ordered {
            sql += &self.total_order(kinds.len(), leading);
            sql += &self.clause(60, |this| {
                let count = this.dice.pick_literal(&[1, 2, 3, 5, 0, 10, 2100]);
                rows = rows.min(count);
                format!(" LIMIT {count}{}", this.dice.pick(&["", "", " OFFSET 1", " OFFSET 3"]))
            });
        } else {
            let has_empty_group = sql.contains("GROUP BY ()");
            sql += &self.clause(8, |this| match this.dice.below(3) {
                // With ties, PostgreSQL's shortcut for min and max fails on a second row.
                choice if choice == 0 || has_empty_group => " OFFSET 0".into(),
                _ => format!(" ORDER BY 1{} FETCH FIRST 2 ROWS WITH TIES", this.direction()),
            });
        }
        Query { sql, rows, is_ordered }
    }

    fn total_order(&mut self, width: usize, leading: Option<usize>) -> String {
        self.part(|this| {
            let first = leading.unwrap_or_else(|| 1 + this.dice.below(width));
            let positions = [first].into_iter().chain((1..=width).filter(|&position| position != first));
            let keys: Vec<_> = positions.map(|position| format!("{position}{}", this.direction())).collect();
            format!(" ORDER BY {}", keys.join(", "))
        })
    }

    fn set_operation(&mut self, kinds: &[Kind], scope: &Scope) -> Query {
        let inner = Scope { depth: scope.depth - 1, budget: scope.budget / 2, ..scope.clone() };
        let [left, right] = [0, 1].map(|_| self.query(kinds, &inner));
        let operator =
            self.dice.pick(&["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]);
        Query {
            sql: format!("({}) {operator} ({})", left.sql, right.sql),
            rows: left.rows + right.rows,
            is_ordered: false,
        }
    }

    /// FROM and WHERE, the scope that they open, the columns that tell its rows apart, and how many those are.
    fn rows(&mut self, scope: &Scope) -> (String, Scope, Vec<String>, usize) {
        let source = self.source(scope, 3);
        let inner = scope.over(&source.columns, source.rows);
        let mut conditions = self.maybe(55, |this| this.several(2, |this| this.condition(&inner))).unwrap_or_default();
        conditions.extend(
            self.maybe(if scope.outer.is_empty() { 0 } else { 60 }, |this| this.link(&inner.local, &scope.outer)),
        );
        let filter = if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
        (format!(" FROM {}{filter}", source.sql), inner, source.identity, source.rows)
    }

    fn select(&mut self, distinct: &str, kinds: &[Kind], scope: &Scope) -> Query {
        let (mut rest, mut inner, mut identity, rows) = self.rows(scope);
        let mut prepared = Vec::new();
        if let Some((clause, columns)) =
            self.maybe(if rows > 1000 { 55 } else { 25 }, |this| this.grouping(kinds, &inner))
        {
            prepared = columns[columns.len() - kinds.len()..].to_vec();
            (identity, inner.local) = (names_of(&columns), columns);
            rest += &clause;
            rest += &self.clause(25, |this| format!(" HAVING {}", this.condition(&inner)));
        }
        if let Some(calls) = self.maybe(15, |this| this.window_calls(kinds, &inner, &identity)) {
            inner.local.extend(calls.iter().cloned());
            prepared = calls;
        }
        let item = |(position, result): (usize, Column)| {
            let value = self.part(|this| match (prepared.get(position), this.dice.below(20), result.kind) {
                (Some(column), ..=9, _) => column.sql.clone(),
                (None, 19, Kind::Integer) => format!("unnest({})", this.expression(Kind::Array, &inner, 1)),
                _ => this.value(result.kind, &inner, 2),
            });
            format!("{value} AS {}", result.sql)
        };
        let items: Vec<_> = result_columns(kinds).into_iter().enumerate().map(item).collect();
        Query { sql: format!("SELECT {distinct}{}{rest}", items.join(", ")), rows, is_ordered: false }
    }

    /// Chooses rows by an order that the results do not show.
    fn first_rows(&mut self, kinds: &[Kind], scope: &Scope) -> Query {
        let (rest, inner, identity, rows) = self.rows(scope);
        let leading = self.maybe(70, |this| this.dice.pick(&inner.local).sql);
        let keys: Vec<_> = leading.into_iter().chain(identity).map(|key| key + self.direction()).collect();
        let item = |result: Column| format!("{} AS result_{}", self.value(result.kind, &inner, 2), result.sql);
        let items: Vec<_> = result_columns(kinds).into_iter().map(item).collect();
        let count = self.literal(Kind::Integer);
        let sql = format!("SELECT {}{rest} ORDER BY {} LIMIT abs({count})", items.join(", "), keys.join(", "));
        Query { sql: format!("SELECT * FROM ({sql}) first_rows"), rows, is_ordered: false }
    }

    /// A query with at most one row.
    pub fn single_row(&mut self, kinds: &[Kind], scope: &Scope) -> String {
        self.part(|this| match this.dice.below(10) {
            ..=4 => {
                let (rest, inner, ..) = this.rows(scope);
                let calls: Vec<_> = kinds.iter().map(|&kind| this.aggregate(kind, &inner)).collect();
                format!("SELECT {}{rest}", names_of(&calls).join(", "))
            }
            5 | 6 if let Some(table) = this.relation(scope.budget, |it| it.has_id) => {
                let source = Source::of(&table, this.alias("r"));
                let id = this.expression(Kind::Integer, &Scope { local: scope.outer.clone(), ..Scope::default() }, 1);
                let inner = scope.over(&source.columns, 1);
                let values: Vec<_> = kinds.iter().map(|&kind| this.value(kind, &inner, 1)).collect();
                format!("SELECT {} FROM {} WHERE {} = {id}", values.join(", "), source.sql, source.identity[0])
            }
            _ => format!("{}{} LIMIT 1", this.select("", kinds, scope).sql, this.total_order(kinds.len(), None)),
        })
    }

    fn with(&mut self, scope: &Scope) -> String {
        let inner = Scope { depth: scope.depth - 1, budget: scope.budget / 3, ..scope.clone() };
        let definitions = self.several(2, |this| {
            let (name, mut kinds) = (this.alias("cte"), this.several(3, Self::kind));
            let (sql, rows) = match this.dice.below(6) {
                4.. => {
                    kinds.insert(0, Kind::Integer);
                    (format!("({})", this.recursion(&name, &kinds, &inner)), 40)
                }
                choice => {
                    let query = this.query(&kinds, &inner);
                    (format!("{}({})", ["", "", "MATERIALIZED ", "NOT MATERIALIZED "][choice], query.sql), query.rows)
                }
            };
            let columns = result_columns(&kinds);
            let definition = format!("{name} ({}) AS {sql}", names_of(&columns).join(", "));
            this.relations.push(Relation { name, columns, has_id: false, rows, is_writable: false });
            definition
        });
        format!("WITH RECURSIVE {} ", definitions.join(", "))
    }

    /// The first column counts the rounds.
    fn recursion(&mut self, name: &str, kinds: &[Kind], scope: &Scope) -> String {
        let list = |this: &mut Self, scope: &Scope| -> String {
            kinds[1..].iter().map(|&kind| format!(", ({})::{}", this.value(kind, scope, 1), kind.name())).collect()
        };
        let small = Scope { budget: 12, ..scope.clone() };
        let (rest, seed, ..) = self.rows(&small);
        let seed = format!("SELECT 0{}{rest}", self.part(|this| list(this, &seed)));
        let working =
            Relation { name: name.into(), columns: result_columns(kinds), has_id: false, rows: 12, is_writable: false };
        let working = Source::of(&working, self.alias("r"));
        let (other, join) = (self.source(&small, 0), self.dice.pick(&["JOIN", "LEFT JOIN"]));
        let link = self.link(&working.columns, &other.columns);
        let step = self.part(|this| list(this, &small.over(&[&working.columns[..], &other.columns].concat(), 12)));
        let (round, all) = (&working.columns[0].sql, self.dice.pick(&["", "", "ALL "]));
        let rounds = if all.is_empty() { 4 } else { 2 };
        format!(
            "{seed} UNION {all}SELECT {round} + 1{step} FROM {} {join} {} ON {link} WHERE {round} < {rounds}",
            working.sql, other.sql
        )
    }
}
