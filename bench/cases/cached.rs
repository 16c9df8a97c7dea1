//! The suites on cached tables.

use super::tables::{sales, table};
use super::{Case, Suite, Table, Variant};

const PUSHDOWN_OFF: &[Variant] = &[Variant { name: "Pushdown off", settings: "SET enable_quals_push_down = off" }];

fn warm(cases: &[(&str, &str)]) -> Vec<Case> {
    cases.iter().map(|&(name, sql)| Case::warm(name, sql)).collect()
}

pub fn counts(scale: f64) -> Suite {
    let tables = vec![table("numbers", "rising integer, mixed integer", "n, hash(n) % 10000000", 1e7 * scale, &[])];
    let cases = warm(&[
        ("One row, in order", "SELECT count(*) FROM numbers WHERE rising = 50000"),
        ("Nearly all rows, in order", "SELECT count(*) FROM numbers WHERE rising >= 2"),
        ("One row, shuffled", "SELECT count(*) FROM numbers WHERE mixed = 50000"),
        ("Nearly all rows, shuffled", "SELECT count(*) FROM numbers WHERE mixed >= 2"),
    ]);
    Suite { name: "Counts", tables, setup: "", variants: PUSHDOWN_OFF, cases }
}

pub fn scan(scale: f64) -> Suite {
    let ranges =
        |table| format!("SELECT sum(price) FROM {table} WHERE sold < date '2022-03-01' AND price BETWEEN 10 AND 20");
    let cases = warm(&[
        ("Two ranges", &ranges("sales")),
        ("The same, with 1% of rows updated and no vacuum", &ranges("changed")),
        ("IN list", "SELECT count(*) FROM sales WHERE shop IN (3, 17, 29, 41)"),
        ("Equal text", "SELECT count(*) FROM sales WHERE email = 'buyer77@example.com'"),
        ("LIKE", "SELECT count(*) FROM sales WHERE memo LIKE '%beef%'"),
        ("Whole rows", "SELECT * FROM sales WHERE customer = 1234"),
    ]);
    let tables = vec![sales(scale, &[]), Table { name: "changed", ..sales(scale, &[]) }];
    let setup = "ALTER TABLE changed SET (autovacuum_enabled = off); UPDATE changed SET shop = 0 WHERE id % 100 = 0";
    Suite { name: "Cached scans", tables, setup, variants: PUSHDOWN_OFF, cases }
}

/// What TPC-H lacks.
pub fn reports(scale: f64) -> Suite {
    let cases = warm(&[
        ("Many groups", "SELECT max(total) FROM (SELECT sum(price) AS total FROM sales GROUP BY customer, shop) s"),
        ("String keys", "SELECT email, count(*) FROM sales GROUP BY email ORDER BY 2 DESC, 1 LIMIT 10"),
        ("count(DISTINCT)", "SELECT shop, count(DISTINCT customer), count(DISTINCT sold) FROM sales GROUP BY shop"),
        ("Join on strings", "SELECT count(*) FROM sales a JOIN sales b ON a.memo = b.memo WHERE b.shop < 10"),
        ("ROLLUP", "SELECT shop, extract(year FROM sold), sum(price) FROM sales GROUP BY ROLLUP (1, 2)"),
        ("Top 100", "SELECT id, memo FROM sales ORDER BY price DESC, id LIMIT 100"),
        ("Full sort", "SELECT id FROM sales ORDER BY email, id OFFSET 2000000 LIMIT 1"),
        (
            "Rank in each partition",
            "SELECT count(*) FROM (SELECT rank() OVER (PARTITION BY customer ORDER BY sold) AS r FROM sales) s WHERE r = 1",
        ),
        (
            "Moving sum",
            "SELECT max(total) FROM (SELECT sum(price) OVER (PARTITION BY shop ORDER BY id ROWS 20 PRECEDING) AS total FROM sales) s",
        ),
    ]);
    Suite { name: "Reports", tables: vec![sales(scale, &[])], setup: "", variants: &[], cases }
}
