CREATE TABLE t (id int PRIMARY KEY, v varchar(3) DEFAULT 'd', n int, twice int GENERATED ALWAYS AS (n * 2) STORED);
--> CREATE TABLE
INSERT INTO t VALUES (1, DEFAULT, 1.6), (2, 'b', DEFAULT) RETURNING *;
--> [id|v|n|twice]
--> 1|d|2|4
--> 2|b|NULL|NULL
INSERT INTO t (n, id) SELECT '7', 3 RETURNING *;
--> [id|v|n|twice]
--> 3|d|7|14
INSERT INTO t (id, v) VALUES (4, 'long');
--> ERROR 22001: value too long for type character varying(3)
INSERT INTO t (id, n) VALUES (4, true);
--> ERROR 42804: column "n" is of type integer but expression is of type boolean
INSERT INTO t (id, id) VALUES (4, 4);
--> ERROR 42701: column "id" specified more than once
INSERT INTO t (id) VALUES (4, 4);
--> ERROR 42601: INSERT has more expressions than target columns
INSERT INTO t (id, twice) VALUES (4, 4);
--> ERROR 428C9: cannot insert a non-DEFAULT value into column "twice"
--> DETAIL: Column "twice" is a generated column.

-- ON CONFLICT.
INSERT INTO t (id) VALUES (1), (4) ON CONFLICT DO NOTHING RETURNING id;
--> [id]
--> 4
INSERT INTO t AS x (id, n) VALUES (1, 10), (5, 5) ON CONFLICT (id) DO UPDATE SET n = x.n + excluded.n
    RETURNING id, old.n, new.n, twice, old IS NULL;
--> [id|n|n|twice|?column?]
--> 1|2|12|24|f
--> 5|NULL|5|10|t
INSERT INTO t (id) VALUES (1) ON CONFLICT ON CONSTRAINT t_pkey DO UPDATE SET n = 0 WHERE t.n < 0 RETURNING id;
--> [id]
INSERT INTO t (id) VALUES (1) ON CONFLICT (n) DO NOTHING;
--> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification
INSERT INTO t (id) VALUES (1), (1) ON CONFLICT (id) DO UPDATE SET n = 0;
--> ERROR 21000: ON CONFLICT DO UPDATE command cannot affect row a second time

-- UPDATE and DELETE.
UPDATE t SET (v, n) = (SELECT 'sub', max(id) FROM t) WHERE id = 2 RETURNING WITH (OLD AS was) was.v, v, n;
--> [v|v|n]
--> b|sub|5
UPDATE t SET n = s.n, v = DEFAULT FROM (VALUES (2, 20)) s (id, n) WHERE s.id = t.id RETURNING *;
--> [id|v|n|twice|id|n]
--> 2|d|20|40|2|20
UPDATE t SET n = 1, n = 2;
--> ERROR 42601: multiple assignments to same column "n"
DELETE FROM t USING generate_series(4, 9) g WHERE id = g AND g < 5 RETURNING id, g, new.id;
--> [id|g|id]
--> 4|4|NULL

-- MERGE.
MERGE INTO t USING (VALUES (1, 100), (2, NULL), (6, 600)) s (id, n) ON t.id = s.id
    WHEN MATCHED AND s.n IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n
    WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, s.n)
    WHEN NOT MATCHED BY SOURCE AND t.id = 3 THEN UPDATE SET v = 'old' RETURNING merge_action(), t.id, old.n, new.n;
--> [merge_action|id|n|n]
--> UPDATE|3|7|7
--> UPDATE|1|12|100
--> DELETE|2|20|NULL
--> INSERT|6|NULL|600
TABLE t ORDER BY id;
--> [id|v|n|twice]
--> 1|d|100|200
--> 3|old|7|14
--> 5|d|5|10
--> 6|d|600|1200
MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DO NOTHING;
--> ERROR 42601: unreachable WHEN clause specified after unconditional WHEN clause
MERGE INTO t USING (SELECT 1) s ON false WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id);
--> ERROR 42P01: invalid reference to FROM-clause entry for table "t"
--> DETAIL: There is an entry for table "t", but it cannot be referenced from this part of the query.

-- Parts of arrays, identities and virtual columns.
CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY, list int[], size int GENERATED ALWAYS AS
    (coalesce(cardinality(list), 0)) VIRTUAL);
--> CREATE TABLE
INSERT INTO a (list[1], list[2]) VALUES (1, 2) RETURNING *;
--> [id|list|size]
--> 1|{1,2}|2
UPDATE a SET list[1] = 5, list[3:4] = '{7,8}' RETURNING *;
--> [id|list|size]
--> 1|{5,2,7,8}|4
INSERT INTO a (id) VALUES (9);
--> ERROR 428C9: cannot insert a non-DEFAULT value into column "id"
--> DETAIL: Column "id" is an identity column defined as GENERATED ALWAYS.
INSERT INTO a (id) OVERRIDING SYSTEM VALUE VALUES (9) RETURNING *;
--> [id|list|size]
--> 9|NULL|0
SELECT g, size FROM generate_series(1, 2) g LEFT JOIN a ON id = g ORDER BY g;
--> [g|size]
--> 1|4
--> 2|NULL

-- Row locks and cursors.
SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE;
--> [id]
--> 1
SELECT count(*) FROM t FOR SHARE;
--> ERROR 0A000: FOR SHARE is not allowed with aggregate functions
SELECT 1 FROM t FOR UPDATE OF missing;
--> ERROR 42P01: relation "missing" in FOR UPDATE clause not found in FROM clause
BEGIN;
--> BEGIN
DECLARE c CURSOR FOR SELECT id FROM t WHERE id = 5 FOR UPDATE;
--> DECLARE CURSOR
FETCH c;
--> [id]
--> 5
DELETE FROM t WHERE CURRENT OF c RETURNING id;
--> [id]
--> 5
COMMIT;
--> COMMIT

CREATE TABLE ended AS SELECT 1 AS n;
--> SELECT 1
UPDATE ended SET n = 2 RETURNING old.xmax = new.xmin, new.xmax;
--> [?column?|xmax]
--> t|0
DELETE FROM ended RETURNING xmax = pg_current_xact_id()::xid;
--> [?column?]
--> t
