//! Whatever plan is chosen, the rows are the same.

use fastrand::Rng;
use harness::Client;
use random_queries::{CASES_PER_SCHEMA, Comparison, Schema, Verdict};

use crate::launch;

const SWITCHES: [&str; 8] =
    ["seqscan", "indexscan", "indexonlyscan", "bitmapscan", "sort", "hashjoin", "nestloop", "quals_push_down"];

/// Writes a query twice. In the second form every table is behind a LIMIT and every subquery is volatile, so that
/// nothing can be pushed down, looked up or turned into a join.
struct Writer {
    random: Rng,
    aliases: usize,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn column(&mut self, scope: &[String]) -> String {
        format!("{}.{}", self.pick(scope), self.pick(&["id", "a", "a", "b", "c"]))
    }

    fn from(&mut self, tables: usize, depth: usize) -> (String, Vec<String>) {
        let (mut text, mut scope) = (String::new(), Vec::new());
        for _ in 0..tables {
            self.aliases += 1;
            let alias = [format!("x{}", self.aliases)];
            let table = format!("{{{}}} {}", self.pick(&["large", "medium", "small"]), alias[0]);
            text += &if scope.is_empty() {
                table
            } else {
                let kind = self.pick(&["", "", "LEFT", "LEFT", "RIGHT", "FULL"]);
                format!(" {kind} JOIN {table} ON {}", self.link(&alias, &scope, depth))
            };
            scope.extend(alias);
        }
        (text, scope)
    }

    fn link(&mut self, inner: &[String], outer: &[String], depth: usize) -> String {
        let equality = format!("{} = {}", self.column(inner), self.column(outer));
        let scope = self.pick(&[inner, outer, &[inner, outer].concat()]).to_vec();
        if self.random.bool() { equality } else { format!("{equality} AND {}", self.condition(&scope, depth)) }
    }

    /// Its FROM and WHERE, and one of its columns.
    fn subquery(&mut self, outer: &[String], depth: usize) -> (String, String) {
        let tables = self.pick(&[1, 1, 2]);
        let (from, scope) = self.from(tables, 0);
        (format!("FROM {from} WHERE {} {{volatile}}", self.link(&scope, outer, depth - 1)), self.column(&scope))
    }

    fn condition(&mut self, scope: &[String], depth: usize) -> String {
        let (column, value) = (self.column(scope), self.random.u32(..12));
        let (op, not) = (self.pick(&["=", "=", "<", ">=", "<>"]), self.pick(&["", "NOT"]));
        match self.random.u32(..if depth == 0 { 6 } else { 11 }) {
            0 | 1 => format!("{column} {op} {value}"),
            2 => format!("{column} IS {not} NULL"),
            3 => format!("{column} {not} IN ({value}, 2, {})", self.pick(&["7", "NULL"])),
            4 => format!("coalesce({column}, 1) {op} {}", self.column(scope)),
            5 => format!("({column}, {}) > ({value}, 3)", self.column(scope)),
            6 | 7 => format!("{not} ({} OR {})", self.condition(scope, depth - 1), self.condition(scope, depth - 1)),
            8 => format!("{not} EXISTS (SELECT {})", self.subquery(scope, depth).0),
            choice => {
                let ((rest, inner), call) = (self.subquery(scope, depth), self.pick(&["count", "max", "sum"]));
                match choice {
                    9 => format!("{column} {not} IN (SELECT {inner} {rest})"),
                    _ => format!("{column} {op} (SELECT {call}({inner}) {rest})"),
                }
            }
        }
    }

    fn query(&mut self) -> [String; 2] {
        let tables = self.random.usize(1..=3);
        let (from, scope) = self.from(tables, 0);
        let (first, second, condition) = (self.column(&scope), self.column(&scope), self.condition(&scope, 2));
        let (list, tail) = match self.random.u32(..4) {
            0 => (format!("min({first}), max({second})"), String::new()),
            1 => (first, format!("ORDER BY 1 {} LIMIT 7", self.pick(&["", "DESC", "NULLS FIRST"]))),
            _ => (format!("{first}, {second}, count(*)"), "GROUP BY 1, 2 ORDER BY 1, 2".into()),
        };
        let template = format!("SELECT {list} FROM {from} WHERE {condition} {tail}");
        [("$", ""), ("(SELECT * FROM $ LIMIT 1000)", "AND random() < 2")].map(|(form, volatile)| {
            let with_table = |text: String, name: &str| text.replace(&format!("{{{name}}}"), &form.replace('$', name));
            ["large", "medium", "small"].into_iter().fold(template.replace("{volatile}", volatile), with_table)
        })
    }
}

fn switch_off(client: &mut Client, switches: impl Iterator<Item = &'static str>) -> String {
    let settings: String = switches.map(|name| format!("; SET enable_{name} = off")).collect();
    client.run(&format!("RESET ALL{settings}"));
    settings
}

#[test]
fn random_queries_give_the_same_rows_under_every_switch_and_unoptimized() {
    let server = launch().start();
    let mut client = server.connect();
    for (name, rows) in [("large", 120), ("medium", 25), ("small", 5)] {
        client.run(&format!(
            "CREATE TABLE {name} (id int PRIMARY KEY, a int, b bigint NOT NULL, c smallint);
             INSERT INTO {name} SELECT i, nullif(i * 7 % 31, 4), i * 5 % 13, nullif(i % 5, 2) FROM generate_series(1, {rows}) i;
             CREATE INDEX ON {name} (a); CREATE INDEX ON {name} (b DESC, c); CREATE INDEX ON {name} (c) WHERE a > 3;
             ANALYZE {name}"
        ));
    }
    let mut writer = Writer { random: Rng::with_seed(1), aliases: 0 };
    let mut with_rows = 0;
    for round in 0..250 {
        let [query, fenced] = writer.query();
        switch_off(&mut client, [].into_iter());
        let expected = client.run(&fenced);
        with_rows += usize::from(!expected.is_empty());
        assert_eq!(client.run(&query), expected, "{query}");
        let chosen = SWITCHES.into_iter().enumerate().filter(|(at, _)| *at == round % 8 || writer.random.u32(..4) == 0);
        let settings = switch_off(&mut client, chosen.map(|(_, name)| name));
        assert_eq!(client.run(&query), expected, "{query}{settings}");
    }
    assert!(with_rows > 150, "only {with_rows} queries had rows");
}

#[test]
fn very_many_tables_are_joined_without_a_cross_product() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id int PRIMARY KEY, next int); INSERT INTO t SELECT i, i % 50 + 1 FROM generate_series(1, 50) i");
    for count in [9, 64, 150] {
        let tables: Vec<String> = (0..count).map(|at| format!("t t{at}")).collect();
        let links: String = (1..count).rev().map(|at| format!(" AND t{}.next = t{at}.id", at - 1)).collect();
        let query = format!("SELECT t{}.id FROM {} WHERE t0.id = 1{links}", count - 1, tables.join(", "));
        assert_eq!(client.run(&query), ((count - 1) % 50 + 1).to_string());
    }
}

#[test]
fn random_statements_agree_under_any_settings() {
    let server = launch().set("statement_timeout=20s").start();
    let mut comparison = Comparison { tested: server.connect(), reference: server.connect() };
    let mut agreed = 0;
    for number in 0..2 {
        let schema = Schema::generate(number, 0);
        schema.statements.iter().for_each(|statement| _ = comparison.tested.run(statement));
        for seed in (number * CASES_PER_SCHEMA..).take(200) {
            match comparison.check(&schema, seed) {
                (Verdict::Differ(how), script) => panic!("seed {seed} differs: {how}\n{script}"),
                (Verdict::Agree, _) => agreed += 1,
                _ => {}
            }
        }
    }
    assert!(agreed > 370, "only {agreed} cases ran to their end");
}
