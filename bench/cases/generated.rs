//! The suites on made-up rows.

use super::{Case, Rows, Suite, Table};

fn table(name: &'static str, columns: &str, values: &str, rows: f64, indexes: &'static [&'static str]) -> Table {
    let rows = Rows::Query(format!("SELECT {values} FROM range(1, {}) r(n)", rows as u64 + 1));
    Table { name, columns: columns.into(), rows, indexes }
}

fn sales(scale: f64, indexes: &'static [&'static str]) -> Table {
    let columns = "id bigint, customer integer, shop smallint, sold date, price numeric(10, 2), email text, memo text";
    let values = "n, hash(n, 1) % 400000, hash(n, 2) % 50, date '2022-01-01' + (hash(n, 3) % 1500)::integer,
        (hash(n, 4) % 100000 / 100)::decimal(10, 2), 'buyer' || hash(n, 5) % 250000 || '@example.com', md5(n::text)";
    table("sales", columns, values, 4e6 * scale, indexes)
}

fn warm(cases: &[(&str, &str)]) -> Vec<Case> {
    cases.iter().map(|&(name, sql)| Case::warm(name, sql)).collect()
}

pub fn scan(scale: f64) -> Suite {
    let tables = vec![
        table("numbers", "rising integer, mixed integer", "n, hash(n) % 10000000", 1e7 * scale, &[]),
        sales(scale, &[]),
    ];
    let cases = warm(&[
        ("One row, in order", "SELECT count(*) FROM numbers WHERE rising = 50000"),
        ("Nearly all rows, in order", "SELECT count(*) FROM numbers WHERE rising >= 2"),
        ("One row, shuffled", "SELECT count(*) FROM numbers WHERE mixed = 50000"),
        ("Nearly all rows, shuffled", "SELECT sum(mixed) FROM numbers WHERE mixed >= 2"),
        ("Two ranges", "SELECT sum(price) FROM sales WHERE sold < date '2022-03-01' AND price BETWEEN 10 AND 20"),
        ("IN list", "SELECT count(*) FROM sales WHERE shop IN (3, 17, 29, 41)"),
        ("LIKE", "SELECT count(*) FROM sales WHERE memo LIKE '%beef%'"),
        ("Whole rows", "SELECT * FROM sales WHERE customer = 1234"),
    ]);
    Suite { name: "Cached scans", tables, settings: "", switch: Some("enable_quals_push_down"), cases }
}

pub fn prefetch(scale: f64) -> Suite {
    let cold = |name: &str, clauses: &str| Case {
        cold: Some("sales"),
        ..Case::warm(name, format!("SELECT count(memo) FROM (SELECT * FROM sales {clauses}) s"))
    };
    let cases = vec![
        cold("10,000 scattered rows", "ORDER BY customer LIMIT 10000"),
        cold("10,000 scattered rows, backward", "ORDER BY customer DESC LIMIT 10000"),
        cold("10 scattered rows", "ORDER BY customer LIMIT 10"),
        cold("500,000 rows in page order", "ORDER BY id LIMIT 500000"),
        cold("500,000 rows in page order, backward", "ORDER BY id DESC LIMIT 500000"),
    ];
    Suite {
        name: "Cold index scans",
        tables: vec![sales(scale, &["id", "customer"])],
        settings: "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off",
        switch: Some("enable_indexscan_prefetch"),
        cases,
    }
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
    Suite { name: "Reports", tables: vec![sales(scale, &[])], settings: "", switch: None, cases }
}
