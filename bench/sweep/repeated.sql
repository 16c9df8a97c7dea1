CREATE TABLE items AS SELECT n AS id, n % 100 AS g, md5(n::text) AS memo FROM generate_series(1, 100000) n;
ALTER TABLE items ADD PRIMARY KEY (id);
CREATE TABLE log (id integer PRIMARY KEY, memo text);
CREATE TABLE days (day integer, id integer, memo text, PRIMARY KEY (day, id)) PARTITION BY LIST (day);
{{500;CREATE TABLE day# PARTITION OF days FOR VALUES IN (#)}};
INSERT INTO days SELECT id % 500, id, memo FROM items;
CREATE VIEW layer0 AS TABLE items;
DO $$ BEGIN FOR n IN 1..50 LOOP
    EXECUTE format('CREATE VIEW layer%s AS SELECT id, g + 1 AS g, memo FROM layer%s WHERE g >= 0', n, n - 1);
END LOOP; END $$;
CREATE TABLE blobs AS SELECT g, string_agg(memo, ' ' ORDER BY id) AS body FROM items GROUP BY g;

-- An IN list of 10,000 numbers
SELECT count(*) FROM items WHERE id IN ({{10000,#7}});
-- An IN list of 10,000 strings
SELECT count(*) FROM items WHERE memo IN ({{10000,'x#'}});
-- 1,000 conditions joined by OR
SELECT count(*) FROM items WHERE false {{1000 OR (id = #3 AND g > 1)}};
-- A join to 5,000 VALUES
SELECT count(*) FROM items JOIN (VALUES {{5000,(#1, 'a#')}}) v (id, name) USING (id);
-- UNION ALL of 300 queries
SELECT 0 {{300 UNION ALL SELECT g FROM items WHERE id = #}};
-- A join of 12 tables
SELECT count(*) FROM items {{11 JOIN items t# USING (id)}} WHERE id = 5;
-- A count of neighbours for each row
SELECT sum((SELECT count(*) FROM items near WHERE near.id BETWEEN items.id AND items.id + 10)) FROM items;
-- The first ten by row_number
SELECT memo FROM (SELECT memo, row_number() OVER (ORDER BY id) AS n FROM items) numbered WHERE n <= 10;
-- A view 50 deep
SELECT * FROM layer50 WHERE id = 77;
-- One partition of 500
SELECT memo FROM days WHERE day = 7 AND id = 507;
-- All 500 partitions
SELECT count(*) FROM days WHERE id = 507;
-- 100 values of 33 kB
SELECT body FROM blobs;
-- The starts of 100 values of 33 kB
SELECT left(body, 20) FROM blobs;
-- INSERT of 10,000 VALUES
-- before: TRUNCATE log
INSERT INTO log VALUES {{10000,(#, 'entry #')}};
-- 5,000 INSERTs in a transaction
-- before: TRUNCATE log
{{5000;INSERT INTO log VALUES (#, 'entry #')}};
-- 5,000 UPDATEs in a transaction
{{5000;UPDATE items SET g = g + 1 WHERE id = #}};
-- 2,000 UPDATEs of one row in a transaction
{{2000;UPDATE items SET g = # WHERE id = 9}};
-- 2,000 jobs through a queue, each in its own transaction
-- before: TRUNCATE log
{{2000;BEGIN; SET LOCAL synchronous_commit = off; INSERT INTO log VALUES (#); DELETE FROM log WHERE id = (SELECT min(id) FROM log); COMMIT}};
-- 3,000 nested savepoints
-- before: TRUNCATE log
BEGIN; {{3000;SAVEPOINT s#; INSERT INTO log VALUES (#)}}; COMMIT;
-- 3,000 savepoints rolled back
BEGIN; {{3000;SAVEPOINT s; UPDATE items SET g = 0 WHERE id = #; ROLLBACK TO s; RELEASE s}}; COMMIT;
-- 200 tables made and dropped
{{200;CREATE TABLE t# (id serial PRIMARY KEY, memo text); ALTER TABLE t# ADD n integer; DROP TABLE t#}};
-- A temporary table made, filled and dropped
CREATE TEMP TABLE scratch ON COMMIT DROP AS SELECT * FROM items WHERE id < 100;
-- TRUNCATE
-- before: INSERT INTO log VALUES (-1) ON CONFLICT DO NOTHING
TRUNCATE log;
-- The columns of a table, from information_schema
SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'items';
-- 10,000 advisory locks
SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 10000) n;
