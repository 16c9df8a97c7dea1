//! The 22 queries of TPC-H. The rows and the query templates come from the `tpchgen` crate.

use tpchgen::csv::{CustomerCsv, LineItemCsv, NationCsv, OrderCsv, PartCsv, PartSuppCsv, RegionCsv, SupplierCsv};
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator, PartSuppGenerator,
    RegionGenerator, SupplierGenerator,
};
use tpchgen::q_and_a::queries;

use super::{Case, PREFETCH_OFF, Rows, Suite, Table};

/// Each query's parameters, which are not the specification's validation values, and its limit.
const QUERIES: [(&str, &str); 22] = [
    ("75", "ALL"),
    ("31|STEEL|ASIA", "100"),
    ("MACHINERY|1995-03-09", "10"),
    ("1996-02-01", "ALL"),
    ("EUROPE|1996-01-01", "ALL"),
    ("1995-01-01|0.04|25", "ALL"),
    ("JAPAN|PERU", "ALL"),
    ("INDIA|ASIA|SMALL PLATED TIN", "ALL"),
    ("plum", "ALL"),
    ("1994-06-01", "20"),
    ("KENYA|0.0001", "ALL"),
    ("AIR|TRUCK|1996-01-01", "ALL"),
    ("pending|deposits", "ALL"),
    ("1993-04-01", "ALL"),
    ("1994-08-01", "ALL"),
    ("Brand#21|LARGE BRUSHED|2|7|18|26|31|40|44|50", "ALL"),
    ("Brand#52|LG CAN", "ALL"),
    ("313", "100"),
    ("Brand#41|Brand#15|Brand#33|6|17|24", "ALL"),
    ("ivory|1996-01-01|EGYPT", "ALL"),
    ("VIETNAM", "100"),
    ("11|14|20|25|27|32|33", "ALL"),
];

pub fn tpch(scale: f64) -> Suite {
    macro_rules! table {
        ($name:literal, $generator:ident, $csv:ident, $indexes:expr) => {
            Table {
                name: $name,
                columns: $csv::header().split(',').map(column).collect::<Vec<_>>().join(", "),
                rows: Rows::Lines(Box::new(move || {
                    Box::new($generator::new(scale, 1, 1).iter().map(|row| $csv::new(row).to_string()))
                })),
                indexes: $indexes,
            }
        };
    }
    let tables = vec![
        table!("region", RegionGenerator, RegionCsv, &["r_regionkey"]),
        table!("nation", NationGenerator, NationCsv, &["n_nationkey"]),
        table!("supplier", SupplierGenerator, SupplierCsv, &["s_suppkey"]),
        table!("customer", CustomerGenerator, CustomerCsv, &["c_custkey"]),
        table!("part", PartGenerator, PartCsv, &["p_partkey"]),
        table!("partsupp", PartSuppGenerator, PartSuppCsv, &["ps_partkey, ps_suppkey", "ps_suppkey"]),
        table!("orders", OrderGenerator, OrderCsv, &["o_orderkey", "o_custkey"]),
        table!(
            "lineitem",
            LineItemGenerator,
            LineItemCsv,
            &["l_orderkey, l_linenumber", "l_partkey, l_suppkey", "l_shipdate"]
        ),
    ];
    let cases = (1..)
        .zip(QUERIES)
        .map(|(number, (values, limit))| Case::warm(format!("Q{number}"), query(number, values, limit)));
    Suite { name: "TPC-H", tables, setup: "", variants: &[], cases: cases.collect() }
}

/// Q2, whose nested loops make the most of prefetching across outer rows.
pub fn cold_tpch(scale: f64) -> Suite {
    let Suite { mut tables, cases, .. } = tpch(scale);
    tables.retain(|table| !["customer", "orders", "lineitem"].contains(&table.name));
    let settings = "SET enable_hashjoin = off; SET enable_mergejoin = off";
    let cases =
        vec![Case::cold("Q2", &cases[1].sql), Case { settings, ..Case::cold("Q2 by nested loops", &cases[1].sql) }];
    Suite { name: "Cold TPC-H", tables, setup: "", variants: PREFETCH_OFF, cases }
}

fn column(name: &str) -> String {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let ty = match () {
        () if ends_with(&["key", "size", "availqty", "linenumber", "shippriority"]) => "integer",
        () if ends_with(&["price", "acctbal", "cost", "quantity", "discount", "tax"]) => "numeric(15, 2)",
        () if ends_with(&["date"]) => "date",
        () if ends_with(&["flag", "status"]) => "char(1)",
        () => "text",
    };
    format!("{name} {ty} NOT NULL")
}

fn query(number: i32, values: &str, limit: &str) -> String {
    let mut sql = queries::query(number).expect("there are 22").replace(" day (3)", " day").replace(":s", "");
    let values: Vec<_> = values.split('|').collect();
    for (index, value) in values.iter().enumerate().rev() {
        sql = sql.replace(&format!(":{}", index + 1), value);
    }
    let statements: Vec<_> = sql.split(';').map(str::trim).collect();
    // One query comes with a view, which becomes a WITH clause.
    match statements[0].strip_prefix("create view").and_then(|view| view.split_once(") as")) {
        Some((head, definition)) => format!("WITH {head}) AS ({definition}) {} LIMIT {limit}", statements[1]),
        None => format!("{} LIMIT {limit}", statements[0]),
    }
}
