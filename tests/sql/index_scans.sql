CREATE TABLE t (id int, a int, b text, note json, ratio float4, amount numeric);
--> CREATE TABLE
INSERT INTO t SELECT i, i % 3, 'b' || i % 4, ('{"n": ' || i || '}')::json, -(i % 5) / 2.0, round(i / 2.0, i % 3) FROM generate_series(1, 24) i;
--> INSERT 0 24
CREATE UNIQUE INDEX covering ON t (id) INCLUDE (note, ratio, amount);
--> CREATE INDEX
CREATE INDEX pair ON t (a, b DESC) WITH (deduplicate_items = off);
--> CREATE INDEX
CREATE INDEX partial ON t (upper(b)) WHERE a = 1;
--> CREATE INDEX
VACUUM ANALYZE t;
--> VACUUM
SET enable_seqscan = off;
--> SET
SELECT id, note, ratio, amount FROM t WHERE id BETWEEN 4 AND 8 ORDER BY id DESC;
--> [id|note|ratio|amount]
--> 8|{"n": 8}|-1.5|4.00
--> 7|{"n": 7}|-1|3.5
--> 6|{"n": 6}|-0.5|3
--> 5|{"n": 5}|0|2.50
--> 4|{"n": 4}|-2|2.0
UPDATE t SET amount = 1.000 WHERE id = 6;
--> UPDATE 1
SELECT id, amount FROM t WHERE id IN (5, 6, 7) AND ratio < 0 ORDER BY id;
--> [id|amount]
--> 6|1.000
--> 7|3.5
INSERT INTO t (id, amount) VALUES (6, 2);
--> ERROR 23505: duplicate key value violates unique constraint "covering"
--> DETAIL: Key (id)=(6) already exists.
INSERT INTO t (id, amount) VALUES (30, 2), (30, 1);
--> ERROR 23505: duplicate key value violates unique constraint "covering"
--> DETAIL: Key (id)=(30) already exists.
INSERT INTO t (id, amount) VALUES (6, 2), (31, 1), (31, 0) ON CONFLICT (id) DO NOTHING RETURNING id, amount;
--> [id|amount]
--> 31|1
CREATE UNIQUE INDEX ON t (a) INCLUDE (id) WHERE a = 2;
--> ERROR 23505: could not create unique index "t_a_id_idx"
--> DETAIL: Key (a)=(2) is duplicated.
SELECT a, b, count(*) FROM t WHERE b IN ('b1', 'b3') GROUP BY a, b ORDER BY a, b;
--> [a|b|count]
--> 0|b1|2
--> 0|b3|2
--> 1|b1|2
--> 1|b3|2
--> 2|b1|2
--> 2|b3|2
SELECT id FROM t WHERE upper(b) = 'B2' AND a = 1 ORDER BY id;
--> [id]
--> 10
--> 22
SELECT id FROM t WHERE id = 3 OR a = 2 AND b = 'b0' OR id > 23 ORDER BY id;
--> [id]
--> 3
--> 8
--> 20
--> 24
--> 31
SELECT id FROM t WHERE id < 3.5::float8 OR id >= 'NaN'::float8 ORDER BY id;
--> [id]
--> 1
--> 2
--> 3
SELECT count(*) FROM t WHERE id < 'Infinity'::float8 AND id > '-Infinity'::float8 AND (a > 0) IS NOT TRUE;
--> [count]
--> 9
ALTER INDEX pair SET (deduplicate_items = on);
--> ALTER INDEX
REINDEX INDEX pair;
--> REINDEX
BEGIN;
--> BEGIN
DECLARE c SCROLL CURSOR FOR SELECT a, b FROM t WHERE b >= 'b2' ORDER BY a, b DESC;
--> DECLARE CURSOR
FETCH 5 FROM c;
--> [a|b]
--> 0|b3
--> 0|b3
--> 0|b2
--> 0|b2
--> 1|b3
FETCH BACKWARD 3 FROM c;
--> [a|b]
--> 0|b2
--> 0|b2
--> 0|b3
COMMIT;
--> COMMIT
SELECT n, EXISTS (SELECT FROM t WHERE t.id >= n AND b = 'b1' AND a = 0) FROM generate_series(20, 23) n;
--> [n|exists]
--> 20|t
--> 21|t
--> 22|f
--> 23|f
SELECT n, (SELECT id FROM t WHERE id > 24 / n ORDER BY id LIMIT 1) FROM (VALUES (24), (12), (0)) v (n) LIMIT 2;
--> [n|id]
--> 24|2
--> 12|3
SELECT count(*), min(id) FROM t WHERE ctid = ANY (ARRAY(SELECT ctid FROM t WHERE id > 22 ORDER BY id LIMIT 2));
--> [count|min]
--> 2|23
SELECT count(*) FROM t WHERE ctid >= '(0,0)' AND ctid < '(9,0)';
--> [count]
--> 25

-- Merge joins over indexes, and joins through a bitmap.
SET enable_hashjoin = off;
--> SET
SET enable_nestloop = off;
--> SET
SET enable_sort = off;
--> SET
SELECT count(*), sum(u.id) FROM t JOIN t u ON u.a = t.id WHERE u.b = 'b1';
--> [count|sum]
--> 4|36
SELECT count(*) FROM t WHERE NOT EXISTS (SELECT FROM t u WHERE u.id = t.a);
--> [count]
--> 9
RESET enable_nestloop;
--> RESET
RESET enable_sort;
--> RESET
SELECT n, count(id) FROM generate_series(1, 4) n LEFT JOIN t ON id = n OR a = n GROUP BY n ORDER BY n;
--> [n|count]
--> 1|8
--> 2|8
--> 3|1
--> 4|1

-- Local times against instants, across a change of the clocks, and dates that no timestamp reaches.
CREATE TABLE moments AS SELECT at, at::date AS day FROM generate_series(timestamp '2024-03-09', '2024-03-12', '20 min') at;
--> SELECT 217
INSERT INTO moments (day) VALUES ('5874897-12-31'), ('infinity');
--> INSERT 0 2
SET TIME ZONE 'America/New_York';
--> SET
SELECT count(*) FROM moments WHERE at > timestamptz '2024-03-10 07:10Z';
--> [count]
--> 137
SELECT at FROM moments WHERE at = timestamptz '2024-03-10 07:20Z' ORDER BY at;
--> [at]
--> 2024-03-10 02:20:00
--> 2024-03-10 03:20:00
SELECT count(*) FROM moments WHERE day <= timestamptz '2024-03-11 04:00Z';
--> [count]
--> 216
SELECT day FROM moments WHERE day > timestamp '294276-12-31' AND day > now() ORDER BY day;
--> [day]
--> 5874897-12-31
--> infinity
CREATE INDEX ON moments (at);
--> CREATE INDEX
SELECT count(*) FROM moments WHERE at BETWEEN timestamptz '2024-03-09 20:00Z' AND timestamptz '2024-03-10 12:00Z';
--> [count]
--> 52
CREATE INDEX ON moments (day);
--> CREATE INDEX
SELECT count(*) FILTER (WHERE at >= ANY (days)) AS any_local, count(*) FILTER (WHERE at < ALL (days[2:])) AS all_local,
    count(*) FILTER (WHERE at::timestamptz = ANY (days)) AS any_instant, count(*) FILTER (WHERE day = ANY (ARRAY[at, NULL])) AS any_day
FROM moments, (SELECT concat('{2024-03-11,5874897-12-31,infinity}')::date[] OFFSET 0) list (days);
--> [any_local|all_local|any_instant|any_day]
--> 73|217|1|4
SELECT at FROM moments WHERE at = ANY ('{5874897-12-31,2024-03-11,NULL}'::date[]);
--> [at]
--> 2024-03-11 00:00:00
SELECT count(*) FROM moments WHERE at IN (SELECT day FROM moments);
--> [count]
--> 4
SELECT now() < ALL ('{{294276-12-31 23:59},{infinity}}'::timestamp[]) AS before, timestamp 'infinity' > ALL ('{5874897-12-31}'::date[]) AS after;
--> [before|after]
--> t|t
SELECT count(*) FROM moments WHERE day BETWEEN timestamptz '2024-03-10 05:00Z' AND timestamptz '2024-03-11 03:59Z';
--> [count]
--> 72
SELECT n, 1 <> (SELECT id::int8 FROM t WHERE id > n ORDER BY id LIMIT 1) FROM generate_series(100, 101) n;
--> [n|?column?]
--> 100|NULL
--> 101|NULL

-- A constant is shown as it was written, though it is compared as a wider type.
CREATE TABLE wide_keys (id bigint PRIMARY KEY, other bigint);
--> CREATE TABLE
SET enable_seqscan = off;
--> SET
EXPLAIN (COSTS OFF) SELECT * FROM wide_keys WHERE id = 5;
--> [QUERY PLAN]
--> Index Scan using wide_keys_pkey on wide_keys
-->   Index Cond: (id = 5)

-- An OR of equalities with outer values is a list of keys.
CREATE TABLE heap_nodes AS SELECT n AS id, n % 7 AS tag FROM generate_series(1, 3000) n;
--> SELECT 3000
ALTER TABLE heap_nodes ADD PRIMARY KEY (id);
--> ALTER TABLE
ANALYZE heap_nodes;
--> ANALYZE
SELECT v.a, v.b, array_agg(id ORDER BY id) FROM (VALUES (1, 2), (5, 5), (NULL, 9), (4000, 3)) v(a, b)
    JOIN heap_nodes ON id IN (a * 2, b * 2) OR a = id GROUP BY 1, 2 ORDER BY 1;
--> [a|b|array_agg]
--> 1|2|{1,2,4}
--> 5|5|{5,10}
--> 4000|3|{6}
--> NULL|9|{18}
