//! The whole engine on the fake disk, which imagines power losses and killed processes in the middle of DDL.

use std::sync::Arc;

use bytes::Bytes;
use engine::{Client, Cluster, Configuration, Formats, Founder, Login, ResultColumn, Rows, SUPERUSER, Source, Tag};
use runtime::disk::FakeDisk;
use runtime::{IoMethod, Runtime};
use types::{Error, Result};

/// Everything that the statements change. An index counts once it is valid.
const SHAPE: &str = "
CREATE FUNCTION shape() RETURNS SETOF text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE r record; contents text;
BEGIN
  FOR r IN SELECT oid, relkind, relispopulated AND relpersistence = 'p' AS is_kept FROM pg_class
           WHERE oid >= 16384 AND oid NOT IN (SELECT indexrelid FROM pg_index WHERE NOT indisvalid) ORDER BY oid LOOP
    contents := NULL;
    IF r.relkind IN ('r', 'p', 'v', 'm') AND r.is_kept THEN
      EXECUTE format('SELECT md5(string_agg(x::text, '''' ORDER BY x::text)) FROM %s x WHERE id > 0', r.oid::regclass) INTO contents;
    END IF;
    RETURN NEXT concat_ws(' ', r.oid::regclass, r.is_kept, contents, pg_get_indexdef(r.oid), obj_description(r.oid, 'pg_class'));
  END LOOP;
  RETURN QUERY SELECT concat_ws(' ', attrelid, attname, atttypid) FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0
    AND attrelid NOT IN (SELECT indexrelid FROM pg_index) ORDER BY 1;
  RETURN QUERY SELECT pg_get_constraintdef(oid) FROM pg_constraint ORDER BY 1;
  RETURN QUERY SELECT concat(inhrelid, '<', inhparent) FROM pg_inherits ORDER BY 1;
  RETURN QUERY SELECT datname::text FROM pg_database ORDER BY 1;
END $$";

const STATEMENTS: &[&str] = &[
    "CREATE TABLE t AS SELECT i AS id, i % 7 AS n, repeat('x', i % 90) AS note FROM generate_series(1, 600) i",
    "ALTER TABLE t ADD PRIMARY KEY (id), ADD CHECK (n >= 0), ADD flag bool DEFAULT true",
    "CREATE INDEX CONCURRENTLY by_n ON t (n, id)",
    "ALTER TABLE t ALTER n TYPE numeric USING n + 0.5, ADD serial_number serial, DROP flag",
    "REINDEX TABLE CONCURRENTLY t",
    "CLUSTER t USING by_n",
    "CREATE MATERIALIZED VIEW m AS SELECT id, n FROM t; CREATE VIEW v AS TABLE m; COMMENT ON VIEW v IS 'of m'",
    "DELETE FROM t WHERE id % 3 = 0; REFRESH MATERIALIZED VIEW m",
    "DROP INDEX CONCURRENTLY by_n",
    "CREATE TABLE p (LIKE t) PARTITION BY RANGE (id); ALTER TABLE p ADD PRIMARY KEY (id);
     CREATE TABLE rest PARTITION OF p FOR VALUES FROM (1000) TO (2000); ALTER TABLE p ATTACH PARTITION t FOR VALUES FROM (0) TO (1000)",
    "ALTER TABLE p DETACH PARTITION t CONCURRENTLY",
    "CREATE DATABASE copy",
    "ALTER TABLE t SET UNLOGGED; ALTER TABLE t SET LOGGED; ALTER TABLE t RENAME TO u",
    "TRUNCATE u; INSERT INTO u VALUES (1, 1)",
    "DROP DATABASE copy",
    "DROP TABLE u, p CASCADE",
];
const CRASHES_IN_EACH: usize = 3;

#[derive(Default)]
struct Lines(Vec<u8>);

impl Client for Lines {
    fn rows(&mut self, rows: &Rows<'_>) -> Result<()> {
        (0..rows.count()).try_for_each(|row| rows.write(0, row, &mut self.0).map(|()| self.0.push(b'\n')))
    }

    fn describe(&mut self, _: &[ResultColumn], _: &Formats) {}
    fn complete(&mut self, _: Tag) {}
    fn empty_query(&mut self) {}
    fn notice(&mut self, _: &Error) {}
    fn parameter_status(&mut self, _: &str, _: &str) {}
    fn notification(&mut self, _: u32, _: &str, _: &str) {}

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn copy_in(&mut self, _: bool, _: usize) -> Result<()> {
        unreachable!()
    }

    fn copy_read(&mut self) -> Result<Option<Bytes>> {
        unreachable!()
    }

    fn copy_out(&mut self, _: bool, _: usize) -> Result<()> {
        unreachable!()
    }

    fn copy_write(&mut self, _: &[u8]) -> Result<()> {
        unreachable!()
    }

    fn copy_done(&mut self) -> Result<()> {
        unreachable!()
    }
}

fn open(disk: &Arc<FakeDisk>, workers: &Runtime) -> Arc<Cluster> {
    let mut configuration = Configuration::default();
    let settings =
        [("data_directory", "/fake"), ("shared_buffers", "1MB"), ("max_wal_size", "32MB"), ("autovacuum", "off")];
    for (name, value) in settings {
        configuration.set(name, value, Source::CommandLine).unwrap();
    }
    configuration.founder = Some(Founder { name: SUPERUSER.into(), verifier: None });
    configuration.disk = Some(disk.clone());
    Cluster::open(configuration, workers).unwrap()
}

fn run(cluster: &Arc<Cluster>, workers: &Runtime, sql: &str) -> String {
    workers.run(|| {
        let (mut connection, mut lines) =
            (cluster.connect(Login::new(SUPERUSER, "postgres")).unwrap(), Lines::default());
        connection.query(sql, &mut lines).unwrap_or_else(|error| panic!("{sql}: {error:?}"));
        connection.wait_durable();
        connection.close(&mut lines);
        String::from_utf8(lines.0).unwrap()
    })
}

#[test]
fn a_crash_at_any_write_of_any_definition_leaves_the_schema_before_it_or_after_it() {
    let (workers, disk) = (&Runtime::start(1, IoMethod::Sync).unwrap(), FakeDisk::new(7));
    let (cluster, mut random) = (open(&disk, workers), fastrand::Rng::with_seed(7));
    let (mut before, mut outcomes) = (run(&cluster, workers, &format!("{SHAPE}; SELECT shape()")), [0; 2]);
    for statement in STATEMENTS {
        disk.imagine_crashes(1.0);
        run(&cluster, workers, statement);
        // It puts writes after the commit too.
        if random.bool() {
            run(&cluster, workers, "CHECKPOINT");
        }
        disk.imagine_crashes(0.0);
        let after = run(&cluster, workers, "SELECT shape()");
        for crashed in random.choose_multiple(disk.take_crashes(), CRASHES_IN_EACH) {
            let recovered = open(&crashed, workers);
            let found = run(&recovered, workers, "SELECT shape()");
            assert!(found == before || found == after, "{statement}\nleft\n{found}\nin place of\n{after}");
            let faults = workers.run(|| recovered.check(&mut |what, error| panic!("{statement}: {what}: {error:?}")));
            assert_eq!(faults.unwrap().faults, 0);
            outcomes[usize::from(found == after)] += 1;
            recovered.close().unwrap();
        }
        before = after;
    }
    cluster.close().unwrap();
    assert!(outcomes.iter().all(|&count| count >= 5), "{outcomes:?}");
}
