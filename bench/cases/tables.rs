//! Made-up rows.

use super::{Rows, Table};

pub fn table(name: &'static str, columns: &str, values: &str, rows: f64, indexes: &'static [&'static str]) -> Table {
    let rows = Rows::Query(format!("SELECT {values} FROM range(1, {}) r(n)", rows as u64 + 1));
    Table { name, columns: columns.into(), rows, indexes }
}

pub fn sales(scale: f64, indexes: &'static [&'static str]) -> Table {
    let columns = "id bigint, customer integer, shop smallint, sold date, price numeric(10, 2), email text, memo text";
    let values = "n, hash(n, 1) % 400000, hash(n, 2) % 50, date '2022-01-01' + (hash(n, 3) % 1500)::integer,
        (hash(n, 4) % 100000 / 100)::decimal(10, 2), 'buyer' || hash(n, 5) % 250000 || '@example.com', md5(n::text)";
    table("sales", columns, values, 4e6 * scale, indexes)
}
