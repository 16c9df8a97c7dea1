//! Random tables, with their rows, indexes and views.

use std::collections::HashSet;

use crate::dice::Dice;
use crate::generator::{Column, Generator, Relation, Scope, names_of, result_columns};
use crate::kind::Kind;

/// Enough for several batches, and enough for a scan to be shared among workers.
const MEDIUM_ROWS: usize = 2_600;
const LARGE_ROWS: usize = 40_000;

/// The types and functions that expressions use.
const PRELUDE: [&str; 7] = [
    "DROP SCHEMA public CASCADE",
    "CREATE SCHEMA public",
    "CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad', 'awed')",
    "CREATE TYPE pair AS (n bigint, t text)",
    "CREATE DOMAIN whole AS bigint CHECK (VALUE <> -987654321)",
    "CREATE FUNCTION inlined(a bigint, b bigint) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN coalesce(a, 2) + b % 2",
    "CREATE FUNCTION called(a bigint) RETURNS bigint LANGUAGE plpgsql STABLE STRICT AS 'BEGIN RETURN a % 5; END'",
];

pub struct Schema {
    pub statements: Vec<String>,
    pub(crate) relations: Vec<Relation>,
    /// How many of its cases may read a large table. With none, there is no such table.
    pub(crate) large_percent: usize,
}

impl Schema {
    pub fn generate(seed: u64, large_percent: usize) -> Self {
        let mut generator = Generator::new(Dice::new(!seed, HashSet::new()), Vec::new());
        let mut statements = PRELUDE.map(String::from).to_vec();
        let smallest = generator.dice.pick(&[1, 3, 0]);
        let sizes = [6, 9, smallest, 12, 60, MEDIUM_ROWS].into_iter().chain((large_percent > 0).then_some(LARGE_ROWS));
        for (number, rows) in sizes.enumerate() {
            generator.table(format!("tab{number}"), rows, &mut statements);
        }
        statements.extend((0..2).map(|number| generator.query_view(format!("view{number}"))));
        statements.push(generator.updatable_view("view2".into()));
        Self { statements, relations: generator.relations, large_percent }
    }
}

impl Generator {
    fn table(&mut self, name: String, rows: usize, statements: &mut Vec<String>) {
        let mut columns = vec![Column::new("id".into(), Kind::Integer)];
        let key = self.dice.pick(&["PRIMARY KEY", "PRIMARY KEY", "UNIQUE NOT NULL", "UNIQUE", ""]);
        let (mut definitions, mut values) =
            (vec![format!("id {} {key}", self.dice.pick(&["int", "bigint"]))], vec!["g".to_owned()]);
        for position in 0..4 + self.dice.below(4) {
            let kind = if position == 0 { Kind::Integer } else { self.kind() };
            let column = kind.column(columns.iter().skip(1).filter(|column| column.kind == kind).count());
            let (ty, is_nullable) = (self.dice.pick(kind.types()), !self.dice.chance(20));
            let default = if is_nullable && self.dice.chance(70) {
                String::new()
            } else {
                format!(" DEFAULT '{}'", self.dice.pick(kind.values()))
            };
            let collation = if kind == Kind::Text && self.dice.chance(25) { " COLLATE \"en-x-icu\"" } else { "" };
            definitions
                .push(format!("{column} {ty}{collation}{default}{}", if is_nullable { "" } else { " NOT NULL" }));
            values.push(self.column_data(kind, is_nullable, rows));
            columns.push(Column::new(column, kind));
        }
        let partitioning =
            if self.dice.chance(25) { self.partitioning(&name, rows, key.is_empty()) } else { String::new() };
        statements.push(format!("CREATE TABLE {name} ({}){partitioning}", definitions.join(", ")));
        statements
            .push(format!("INSERT INTO {name} SELECT {} FROM generate_series(1::bigint, {rows}) g", values.join(", ")));
        statements.extend((0..self.dice.below(4)).map(|_| self.index(&name, &columns[1..])));
        if self.dice.chance(35) {
            statements.push(self.alteration(&name, &mut columns));
        }
        if partitioning.is_empty() && key.is_empty() && self.dice.chance(60) {
            statements.push(format!("CREATE TABLE {name}_heir (extra int) INHERITS ({name})"));
            let columns = names_of(&columns).join(", ");
            let moved = format!("DELETE FROM ONLY {name} WHERE id % 3 = 1 RETURNING *");
            statements.push(format!("WITH moved AS ({moved}) INSERT INTO {name}_heir ({columns}) SELECT * FROM moved"));
        }
        let upkeep = [
            format!("VACUUM {name}"),
            format!("UPDATE {name} SET i0 = i0 + 1 WHERE id % 53 = 2"),
            format!("DELETE FROM {name} WHERE id % 47 = 5"),
            format!("ANALYZE {name}"),
        ];
        statements.extend(upkeep.into_iter().filter(|_| self.dice.chance(55)));
        self.relations.push(Relation { name, columns, has_id: true, rows, is_writable: !key.is_empty() });
    }

    /// Leaves the stored rows with fewer or more columns than the table has.
    fn alteration(&mut self, table: &str, columns: &mut Vec<Column>) -> String {
        let (kind, dropped) = (self.kind(), columns.remove(2 + self.dice.below(2)).sql);
        let (added, value) = (kind.column(9), self.dice.pick(kind.values()));
        columns.push(Column::new(added.clone(), kind));
        format!("ALTER TABLE {table} DROP {dropped}, ADD {added} {} DEFAULT '{value}'", kind.name())
    }

    /// An expression over the row's number, `g`.
    fn column_data(&mut self, kind: Kind, is_nullable: bool, rows: usize) -> String {
        let mut scattered =
            || format!("(g * g + g * {} + {}) % 99991", 1000 + self.dice.below(50_000), self.dice.below(9000));
        let (choice, nulls) = (scattered(), scattered());
        let value = match kind {
            Kind::Integer if rows > 50 && self.dice.chance(25) => format!("g / {}", 3 + rows / 500),
            Kind::Integer if rows > 50 && self.dice.chance(50) => format!("{choice} % {}", rows.min(20_000)),
            Kind::Text if rows > 50 && self.dice.chance(40) => {
                format!("left(md5(({choice} % 900)::text), 1 + g::int % 20)")
            }
            _ => {
                let values: Vec<_> = kind.values().iter().map(|value| format!("'{value}'")).collect();
                let choice = format!("1 + {choice} % {}", values.len());
                format!("(ARRAY[{}])[{choice}]::{}", values.join(", "), kind.name())
            }
        };
        if is_nullable && self.dice.chance(85) { format!("CASE WHEN {nulls} % 6 > 0 THEN {value} END") } else { value }
    }

    /// The end of CREATE TABLE, and the statements that make the partitions. A unique key must be the partition key.
    fn partitioning(&mut self, table: &str, rows: usize, any_key: bool) -> String {
        let (key, middle) = if any_key { ("i0", 4) } else { ("id", rows / 2 + 3) };
        let (method, bounds) = match self.dice.below(3) {
            0 => (
                "RANGE",
                [
                    "FOR VALUES FROM (MINVALUE) TO (2)".into(),
                    format!("FOR VALUES FROM (2) TO ({middle})"),
                    "DEFAULT".into(),
                ],
            ),
            1 => ("LIST", ["FOR VALUES IN (1, 3, NULL)", "FOR VALUES IN (2, 5, 7)", "DEFAULT"].map(String::from)),
            _ => ("HASH", [0, 1, 2].map(|rest| format!("FOR VALUES WITH (MODULUS 3, REMAINDER {rest})"))),
        };
        // A partition's columns need not be where its parent's are.
        let attached = format!(
            "; CREATE TABLE {table}_0 (gone int, LIKE {table} INCLUDING DEFAULTS); ALTER TABLE {table}_0 DROP gone; \
             ALTER TABLE {table} ATTACH PARTITION {table}_0 {}",
            bounds[0]
        );
        let partitions = bounds
            .iter()
            .enumerate()
            .skip(1)
            .map(|(number, bound)| format!("; CREATE TABLE {table}_{number} PARTITION OF {table} {bound}"));
        format!(" PARTITION BY {method} ({key}){attached}{}", partitions.collect::<String>())
    }

    fn index(&mut self, table: &str, columns: &[Column]) -> String {
        let (Column { sql: first, kind, .. }, second) = (self.dice.pick(columns), self.dice.pick(columns).sql);
        let definition = match (self.dice.below(9), kind) {
            (0..=5, Kind::Array | Kind::Json) => format!("USING gin ({first})"),
            (0..=5, Kind::Range) => format!("USING gist ({first})"),
            (0, _) => format!("USING hash ({first})"),
            (1, kind) if !matches!(kind, Kind::Boolean | Kind::Enum) => {
                format!("USING brin ({first}) WITH (pages_per_range = 1)")
            }
            (2, Kind::Text) => format!("(lower({first}))"),
            (2, Kind::Integer) => format!("(abs({first}))"),
            (3, _) => format!("({first}) WHERE {}", self.dice.pick(&["i0 > 2", "i0 IS NOT NULL", "i0 IN (1, 2, 3)"])),
            (4, _) => format!("({first}) INCLUDE ({second})"),
            (5 | 6, _) => format!("({first}{}, {second}{})", self.direction(), self.direction()),
            _ => format!("({first}{})", self.direction()),
        };
        format!("CREATE INDEX ON {table} {definition}")
    }

    /// It reads one or two small tables, and has no expression that could fail.
    fn query_view(&mut self, name: String) -> String {
        let [one, other] = [0, 1].map(|_| format!("tab{}", self.dice.below(4)));
        let query = match self.dice.below(4) {
            0 => format!("SELECT x.id, coalesce(y.i0, 0) FROM {one} x LEFT JOIN {other} y ON y.id = x.i0"),
            1 => format!("SELECT i0, count(*) FROM {one} GROUP BY i0"),
            2 => format!("SELECT id, i0 FROM {one} UNION ALL SELECT i0, 1 FROM {other}"),
            _ => format!("SELECT i0, rank() OVER (PARTITION BY i0 ORDER BY id) FROM {one}"),
        };
        let columns = result_columns(&[Kind::Integer; 2]);
        let statement = format!("CREATE VIEW {name} ({}) AS {query}", names_of(&columns).join(", "));
        self.relations.push(Relation { name, columns, has_id: false, rows: 12, is_writable: false });
        statement
    }

    fn updatable_view(&mut self, name: String) -> String {
        let table = self.relations[self.dice.below(5)].clone();
        let condition = self.restriction(&Scope { local: table.columns.clone(), ..Scope::default() });
        let option = self.dice.pick(&["", " WITH (security_barrier)", " WITH (check_option = local)"]);
        let statement =
            format!("CREATE VIEW {name}{option} AS SELECT * FROM {} WHERE id % 3 > 0 OR {condition}", table.name);
        self.relations.push(Relation { name, ..table });
        statement
    }
}
