//! INSERT, UPDATE, DELETE and MERGE. No row is offered twice, and no unique key changes to one that is in use, so the
//! order of the rows decides nothing.

use crate::from::Source;
use crate::generator::{Column, Generator, Relation, Scope, names_of, qualified, result_columns};
use crate::kind::Kind;

impl Generator {
    /// The statement, and the relation that it changes.
    pub fn change(&mut self, scope: &Scope) -> (String, Relation) {
        let table = self.relation(scope.budget.min(5000), |it| it.has_id).expect("there are small tables");
        let target = Source::of(&table, "target".into());
        let inner = scope.over(&target.columns, table.rows);
        let (choice, mut returned) = (self.dice.below(8), inner.clone());
        let statement = self.part(|this| match choice {
            0 => format!("DELETE FROM {} WHERE {}", target.sql, this.condition(&inner)),
            1 => {
                let other = this.source(&Scope { local: Vec::new(), ..inner.clone() }, 1);
                format!(
                    "DELETE FROM {} USING {} WHERE {}",
                    target.sql,
                    other.sql,
                    this.link(&target.columns, &other.columns)
                )
            }
            2 => format!(
                "UPDATE {} SET {} WHERE {}",
                target.sql,
                this.set_clause(&table, &inner),
                this.condition(&inner)
            ),
            3 => {
                let (other, columns) = this.keyed_rows(scope);
                returned.local.extend(columns);
                let (set, condition) = (this.set_clause(&table, &returned), this.condition(&returned));
                format!("UPDATE {} SET {set} FROM {other} WHERE source.i0 = target.id AND {condition}", target.sql)
            }
            4 | 5 => this.insert(&table, scope, &inner),
            _ => this.merge(&table, scope, &mut returned),
        });
        returned.local.extend(["old", "new"].into_iter().flat_map(|version| qualified(version, &table.columns)));
        let kinds = self.several(3, |this| this.kind_in(&returned));
        let items =
            self.part(|this| kinds.iter().map(|&kind| this.value(kind, &returned, 1)).collect::<Vec<_>>().join(", "));
        let statement = match self.dice.below(4) {
            0 => statement,
            1 => format!(
                "WITH changed AS ({statement} RETURNING {items}) SELECT *, (SELECT count(*) FROM {}) FROM changed",
                table.name
            ),
            _ => format!("{statement} RETURNING {items}"),
        };
        (statement, table)
    }

    /// A FROM item, `source`, whose first column is an integer that no two rows share.
    fn keyed_rows(&mut self, scope: &Scope) -> (String, Vec<Column>) {
        let kinds = [vec![Kind::Integer], self.several(3, Self::kind)].concat();
        let (columns, query) = (result_columns(&kinds), self.query(&kinds, &scope.for_subquery()));
        let names = names_of(&columns).join(", ");
        let sql = format!(
            "(SELECT DISTINCT ON (i0) * FROM ({}) offered ({names}) WHERE i0 IS NOT NULL ORDER BY {names}) source",
            query.sql
        );
        (sql, qualified("source", &columns))
    }

    fn written_columns(&mut self, table: &Relation) -> Vec<Column> {
        let mut columns = self.several(3, |this| this.dice.pick(&table.columns[1..]));
        columns.sort_by(|one, other| one.sql.cmp(&other.sql));
        columns.dedup_by(|one, other| one.sql == other.sql);
        columns
    }

    /// Not for MERGE, where PostgreSQL mixes up the rows of several subqueries.
    fn set_clause(&mut self, table: &Relation, scope: &Scope) -> String {
        let from_row = self.maybe(10, |this| {
            let columns = this.written_columns(table);
            let kinds: Vec<_> = columns.iter().map(|column| column.kind).collect();
            format!("({}) = ({})", names_of(&columns).join(", "), this.single_row(&kinds, &scope.for_subquery()))
        });
        from_row.unwrap_or_else(|| self.assignments(table, scope))
    }

    fn assignments(&mut self, table: &Relation, scope: &Scope) -> String {
        self.part(|this| {
            let columns = this.written_columns(table);
            let moves = this.clause(8, |_| ", id = target.id + 1000000".into());
            let assignment = |column: &Column| {
                let value = this.maybe(92, |this| this.value(column.kind, scope, 2));
                format!("{} = {}", column.sql, value.as_deref().unwrap_or("DEFAULT"))
            };
            columns.iter().map(assignment).collect::<Vec<_>>().join(", ") + &moves
        })
    }

    /// The names and the values of an INSERT, after the id.
    fn inserted(&mut self, table: &Relation, scope: &Scope) -> (String, String) {
        let columns = self.written_columns(table);
        let values =
            self.part(|this| columns.iter().map(|column| this.value(column.kind, scope, 1)).collect::<Vec<_>>());
        (names_of(&columns).join(", "), values.join(", "))
    }

    fn insert(&mut self, table: &Relation, scope: &Scope, over_target: &Scope) -> String {
        let (source, columns) = self.keyed_rows(scope);
        let (names, values) = self.inserted(table, &scope.over(&columns, 50));
        let mut both = over_target.clone();
        both.local.extend(qualified("excluded", &table.columns));
        let conflict = self.clause(if table.is_writable { 85 } else { 0 }, |this| match this.dice.below(4) {
            0 => " ON CONFLICT DO NOTHING".into(),
            _ => {
                let filter = this.clause(40, |this| format!(" WHERE {}", this.condition(&both)));
                format!(" ON CONFLICT (id) DO UPDATE SET {}{filter}", this.set_clause(table, &both))
            }
        });
        format!("INSERT INTO {} AS target (id, {names}) SELECT source.i0, {values} FROM {source}{conflict}", table.name)
    }

    /// Adds the source's columns to `both`, which has the target's.
    fn merge(&mut self, table: &Relation, scope: &Scope, both: &mut Scope) -> String {
        let (source, columns) = self.keyed_rows(scope);
        let (over_target, over_source) = (both.clone(), scope.over(&columns, 50));
        both.local.extend(columns);
        let mut ended = Vec::new();
        let clauses = self.several(5, |this| {
            let (when, scope) = this.dice.pick(&[
                ("MATCHED", &*both),
                ("NOT MATCHED", &over_source),
                ("NOT MATCHED BY SOURCE", &over_target),
            ]);
            if ended.contains(&when) {
                return String::new();
            }
            let condition = this.clause(55, |this| format!(" AND {}", this.condition(scope)));
            ended.extend(condition.is_empty().then_some(when));
            let action = match this.dice.below(6) {
                5 => "DO NOTHING".into(),
                _ if when == "NOT MATCHED" => {
                    let (names, values) = this.inserted(table, scope);
                    format!("INSERT (id, {names}) VALUES (source.i0, {values})")
                }
                0 => "DELETE".into(),
                _ => format!("UPDATE SET {}", this.assignments(table, scope)),
            };
            format!(" WHEN {when}{condition} THEN {action}")
        });
        format!("MERGE INTO {} target USING {source} ON source.i0 = target.id{}", table.name, clauses.concat())
    }
}
