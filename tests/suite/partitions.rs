//! A partitioned table answers as a plain one with the same rows does.

use fastrand::Rng;

use crate::launch;

const LAYOUT: &str = "
    CREATE TABLE plain (id int, a int, b int);
    CREATE TABLE parted (LIKE plain) PARTITION BY RANGE (a);
    CREATE TABLE low PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (5) PARTITION BY HASH (b);
    CREATE TABLE low_0 PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE low_1 PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE high PARTITION OF parted FOR VALUES FROM (8) TO (15) PARTITION BY LIST (b);
    CREATE TABLE listed (b int, a int, id int);
    ALTER TABLE high ATTACH PARTITION listed FOR VALUES IN (1, 3, 9, NULL);
    CREATE TABLE unlisted PARTITION OF high DEFAULT;
    CREATE TABLE rest PARTITION OF parted DEFAULT;
    CREATE INDEX ON parted (a, id);
    INSERT INTO plain SELECT n, nullif(n % 19, 17), nullif(n % 13, 4) FROM generate_series(1, 500) n;
    INSERT INTO parted TABLE plain";

fn condition(random: &mut Rng, depth: usize) -> String {
    let (column, not) = (["a", "b"][random.usize(..2)], ["", "NOT"][random.usize(..2)]);
    let (op, value) = (["=", "<", "<=", ">", ">=", "<>"][random.usize(..6)], random.u32(..18));
    match random.u32(..if depth == 0 { 5 } else { 8 }) {
        0 => format!("{column} {op} {value}"),
        1 => format!("{column} {op} (SELECT {value}::bigint)"),
        2 => format!("{column} {op} {value}.5"),
        3 => format!("{column} IS {not} NULL"),
        4 => format!("{column} {not} IN ({value}, {})", random.u32(..18)),
        5 => format!("{not} ({} OR {})", condition(random, depth - 1), condition(random, depth - 1)),
        _ => format!("({} AND {})", condition(random, depth - 1), condition(random, depth - 1)),
    }
}

#[test]
fn pruning_and_row_movement_lose_no_rows() {
    let server = launch().start();
    let (mut client, mut random) = (server.connect(), Rng::with_seed(18));
    client.run(LAYOUT);
    for round in 0..120 {
        let filter = condition(&mut random, 2);
        let statement = match round % 6 {
            0 => format!("UPDATE @ SET a = (a + id) % 19, b = nullif(id % 13, a) WHERE {filter}"),
            1 => format!("SELECT a, id FROM @ WHERE {filter} ORDER BY a DESC, id DESC LIMIT 40"),
            2 => format!("SELECT n, (SELECT sum(id) FROM @ WHERE a = n AND {filter}) FROM generate_series(3, 9) n"),
            _ => format!("SELECT count(*), sum(id), sum(a * b) FROM @ WHERE {filter}"),
        };
        let [plain, parted] = ["plain", "parted"].map(|table| client.run(&statement.replace('@', table)));
        assert_eq!(parted, plain, "{statement}");
    }
}
