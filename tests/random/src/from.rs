//! FROM clauses.

use crate::generator::{Column, Generator, Relation, Scope, names_of, qualified, result_columns};
use crate::kind::Kind;

/// Any query can afford a relation of this size.
const FEW_ROWS: usize = 12;

pub struct Source {
    pub sql: String,
    pub columns: Vec<Column>,
    /// Rows that agree in these agree in all columns.
    pub identity: Vec<String>,
    /// About the most that it has.
    pub rows: usize,
    /// Of a single relation.
    alias: Option<String>,
}

impl Source {
    fn single(sql: &str, alias: String, columns: &[Column], rows: usize) -> Self {
        let sql = format!("{sql} {alias} ({})", names_of(columns).join(", "));
        let columns = qualified(&alias, columns);
        Self { sql, identity: names_of(&columns), columns, rows, alias: Some(alias) }
    }

    pub fn of(relation: &Relation, alias: String) -> Self {
        let mut source = Self::single("", alias.clone(), &relation.columns, relation.rows);
        source.identity.truncate(if relation.has_id { 1 } else { usize::MAX });
        Self { sql: format!("{} {alias}", relation.name), ..source }
    }

    fn with(self, other: Self, sql: String, rows: usize) -> Self {
        let (columns, identity) = ([self.columns, other.columns].concat(), [self.identity, other.identity].concat());
        Self { sql, columns, identity, rows, alias: None }
    }

    fn column_names(&self) -> Vec<Column> {
        let bare = |column: &Column| {
            Some(Column::new(column.sql.strip_prefix(self.alias.as_ref()?)?[1..].into(), column.kind))
        };
        self.columns.iter().filter_map(bare).collect()
    }
}

impl Generator {
    /// The larger the budget, the larger the relation is likely to be.
    pub fn relation(&mut self, budget: usize, is_suitable: impl Fn(&Relation) -> bool) -> Option<Relation> {
        let mut fitting: Vec<_> =
            self.relations.iter().filter(|it| it.rows <= budget.max(FEW_ROWS) && is_suitable(it)).cloned().collect();
        let favoured = fitting.iter().filter(|it| it.name.starts_with("cte") || it.rows > 1000);
        fitting.extend(
            favoured.flat_map(|it| vec![it.clone(); if it.rows > 10_000 { 12 } else { 4 }]).collect::<Vec<_>>(),
        );
        (!fitting.is_empty()).then(|| self.dice.pick(&fitting))
    }

    pub fn source(&mut self, scope: &Scope, most_joins: usize) -> Source {
        self.part(|this| {
            if most_joins > 0 && scope.budget > 2 * FEW_ROWS && this.dice.chance(45) {
                return this.join(scope, most_joins - 1);
            }
            let (whole_row, mut source) = (this.dice.below(24), this.single_source(scope));
            // A function of one column has no row of its own.
            if let Some(alias) = source.alias.as_ref().filter(|_| source.columns.len() > 1) {
                let (sql, kind) = match whole_row {
                    21 => (format!("md5({alias}::text)"), Kind::Text),
                    22 => (format!("({alias} IS NOT NULL)"), Kind::Boolean),
                    23 => (format!("num_nulls({alias})"), Kind::Integer),
                    _ => return source,
                };
                source.identity.push(sql.clone());
                source.columns.push(Column { sql, kind, is_computed: true });
            }
            source
        })
    }

    fn single_source(&mut self, scope: &Scope) -> Source {
        let (alias, mut inner) = (self.alias("r"), scope.for_subquery());
        inner.outer.extend(scope.lateral.iter().cloned());
        let sideways = Scope { local: inner.outer.clone(), ..Scope::default() };
        match self.dice.below(20) {
            12..=16 if scope.depth > 0 => {
                let kinds = self.several(4, Self::kind);
                let query = self.query(&kinds, &inner);
                Source::single(&format!("LATERAL ({})", query.sql), alias, &result_columns(&kinds), query.rows)
            }
            17 => {
                let kinds = self.several(3, Self::kind);
                Source::single(
                    &format!("LATERAL ({})", self.values(&kinds, &sideways)),
                    alias,
                    &result_columns(&kinds),
                    3,
                )
            }
            18 => {
                let call = format!("generate_series(1, {} % 4)", self.expression(Kind::Integer, &sideways, 0));
                Source::single(&call, alias, &result_columns(&[Kind::Integer]), 3)
            }
            19 => {
                let call = format!("unnest({}) WITH ORDINALITY", self.expression(Kind::Array, &sideways, 1));
                Source::single(&call, alias, &result_columns(&[Kind::Integer; 2]), 3)
            }
            11 => {
                let kinds = self.several(3, Self::kind);
                let values =
                    self.part(|this| kinds.iter().map(|&kind| this.value(kind, &sideways, 1)).collect::<Vec<_>>());
                let filter = self.clause(30, |this| format!(" WHERE {}", this.condition(&sideways)));
                Source::single(
                    &format!("LATERAL (SELECT {}{filter})", values.join(", ")),
                    alias,
                    &result_columns(&kinds),
                    1,
                )
            }
            _ => Source::of(&self.relation(scope.budget, |_| true).expect("there are small tables"), alias),
        }
    }

    pub fn values(&mut self, kinds: &[Kind], scope: &Scope) -> String {
        let row = |this: &mut Self| kinds.iter().map(|&kind| this.value(kind, scope, 0)).collect::<Vec<_>>().join(", ");
        format!("VALUES ({})", self.several(4, row).join("), ("))
    }

    fn join(&mut self, scope: &Scope, most_joins: usize) -> Source {
        let left = self.source(scope, most_joins);
        let kind = self.dice.pick(&[
            "JOIN",
            "JOIN",
            "JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "RIGHT JOIN",
            "FULL JOIN",
            "CROSS JOIN",
        ]);
        let by_id = self.maybe(if left.rows > 100 { 60 } else { 20 }, |this| {
            Some((this.column_of(Kind::Integer, &left.columns)?, this.relation(scope.budget, |it| it.has_id)?))
        });
        if let Some((column, table)) = by_id.flatten().filter(|_| kind != "CROSS JOIN") {
            let right = Source::of(&table, self.alias("r"));
            let (condition, rows) = (format!("{column} = {}", right.identity[0]), left.rows + right.rows);
            return self.joined_on(left, kind, right, condition, rows, scope);
        }
        let mut inner = Scope { budget: scope.budget / left.rows.max(1), ..scope.clone() };
        if self.dice.chance(50) && !matches!(kind, "RIGHT JOIN" | "FULL JOIN") {
            inner.lateral.extend(left.columns.iter().cloned());
        }
        let right = self.source(&inner, most_joins.min(1));
        let rows = left.rows.max(1) * right.rows.max(1);
        if kind == "CROSS JOIN" {
            let sql = format!("({} CROSS JOIN {})", left.sql, right.sql);
            return left.with(right, sql, rows);
        }
        let (names, others) = (left.column_names(), names_of(&right.column_names()));
        let shared: Vec<_> = names.into_iter().filter(|column| others.contains(&column.sql)).collect();
        if self.dice.chance(20) && !shared.is_empty() {
            let (column, alias) = (self.dice.pick(&shared), self.alias("u"));
            let sql = format!("({} {kind} {} USING ({}) AS {alias})", left.sql, right.sql, column.sql);
            let mut source = left.with(right, sql, rows);
            source.columns.extend(qualified(&alias, &[column]));
            return source;
        }
        let condition = self.link_by(kind == "FULL JOIN", &left.columns, &right.columns);
        self.joined_on(left, kind, right, condition, rows / 2, scope)
    }

    fn joined_on(
        &mut self,
        left: Source,
        kind: &str,
        right: Source,
        link: String,
        rows: usize,
        scope: &Scope,
    ) -> Source {
        let both = scope.over(&[&left.columns[..], &right.columns].concat(), rows);
        let more = self.clause(40, |this| match this.dice.below(8) {
            ..=1 => format!(" AND {}", this.link(&left.columns, &right.columns)),
            2 if kind != "FULL JOIN" && rows < 500 => format!(" OR {}", this.condition(&both)),
            _ => format!(" AND {}", this.condition(&both)),
        });
        let sql = format!("({} {kind} {} ON {link}{more})", left.sql, right.sql);
        left.with(right, sql, rows)
    }
}
