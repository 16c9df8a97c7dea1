//! The suites on tables that must be read from the disk.

use super::tables::{sales, table};
use super::{Case, PREFETCH_OFF, Suite, Variant};

const BY_INDEX: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off";

/// The first case is the best for prefetching. Those from "Cached" on are where it could do harm.
pub fn prefetch(scale: f64) -> Suite {
    let columns = "id integer, jittered integer, scattered uuid, memo text";
    let values = "n, n + hash(n) % 600, md5(n::text)::uuid, repeat(md5(n::text), 4)";
    let tables = vec![table("notes", columns, values, 3e6 * scale, &["id", "jittered", "scattered"])];
    let rows = |clauses: &str| format!("SELECT count(memo) FROM (SELECT memo FROM notes {clauses}) s");
    let in_order = rows("ORDER BY id LIMIT 500000");
    let joined =
        "SELECT count(memo) FROM generate_series(1, 5000) n JOIN notes ON scattered = md5((n * 53)::text)::uuid";
    let unmatched = "SELECT length(a.memo) FROM notes a WHERE NOT EXISTS (SELECT FROM notes b WHERE b.jittered = a.id AND b.memo > '')
                     ORDER BY a.id LIMIT 100";
    let firsts = "SELECT count((SELECT memo FROM notes WHERE id >= n * 20 ORDER BY id LIMIT 1)) FROM generate_series(1, 20000) n";
    let evict_some = "SELECT pg_buffercache_evict(bufferid) FROM pg_buffercache
                      WHERE relfilenode = pg_relation_filenode('notes') AND relblocknumber % 64 = 0";
    let mut cases = vec![
        Case::cold("10,000 rows by a random key", rows("ORDER BY scattered LIMIT 10000")),
        Case::cold("5,000 lookups in a nested loop", joined),
        Case::cold("500,000 rows in page order", &in_order),
        Case::cold("The same, descending", rows("ORDER BY id DESC LIMIT 500000")),
        Case::cold("The same, jittered over neighbouring pages", rows("ORDER BY jittered LIMIT 500000")),
        Case::warm("Cached", &in_order),
        Case { before: evict_some.into(), ..Case::warm("One miss in 64 pages", &in_order) },
        Case::warm("20,000 times LIMIT 1, cached", firsts),
        Case::cold("LIMIT 1", rows("ORDER BY scattered LIMIT 1")),
    ];
    cases.iter_mut().for_each(|case| case.settings = BY_INDEX);
    let settings = "SET enable_hashjoin = off; SET enable_nestloop = off";
    cases.push(Case { settings, ..Case::cold("A merge anti-join that stops early", unmatched) });
    Suite { name: "Index scans", tables, setup: "", variants: PREFETCH_OFF, cases }
}

/// Each access path is also forced, to show how near the planner's choice is to the best.
pub fn plans(scale: f64) -> Suite {
    let variants = &[
        Variant { name: "Sequential", settings: "SET enable_indexscan = off; SET enable_bitmapscan = off" },
        Variant { name: "Index", settings: "SET enable_seqscan = off; SET enable_bitmapscan = off" },
        Variant { name: "Bitmap", settings: "SET enable_seqscan = off; SET enable_indexscan = off" },
    ];
    let shares = [0.001, 0.01, 0.1, 1.0, 10.0, 100.0];
    let sql = |percent: f64| format!("SELECT sum(price) FROM sales WHERE customer < {:.0}", 4000.0 * percent);
    let cached = shares.map(|percent| Case::warm(format!("{percent}% of rows, cached"), sql(percent)));
    let cold = shares.map(|percent| Case::cold(format!("{percent}% of rows, cold"), sql(percent)));
    let (tables, cases) = (vec![sales(scale, &["customer"])], cached.into_iter().chain(cold).collect());
    Suite { name: "Choice of plan", tables, setup: "", variants, cases }
}
