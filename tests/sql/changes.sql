CREATE TABLE t (id int PRIMARY KEY, v varchar(3) DEFAULT 'd', n int, twice int GENERATED ALWAYS AS (n * 2) STORED);
INSERT INTO t VALUES (1, DEFAULT, 1.6), (2, 'b', DEFAULT) RETURNING *;
INSERT INTO t (n, id) SELECT '7', 3 RETURNING *;
INSERT INTO t (id, v) VALUES (4, 'long');
INSERT INTO t (id, n) VALUES (4, true);
INSERT INTO t (id, id) VALUES (4, 4);
INSERT INTO t (id) VALUES (4, 4);
INSERT INTO t (id, twice) VALUES (4, 4);

-- ON CONFLICT.
INSERT INTO t (id) VALUES (1), (4) ON CONFLICT DO NOTHING RETURNING id;
INSERT INTO t AS x (id, n) VALUES (1, 10), (5, 5) ON CONFLICT (id) DO UPDATE SET n = x.n + excluded.n
    RETURNING id, old.n, new.n, twice, old IS NULL;
INSERT INTO t (id) VALUES (1) ON CONFLICT ON CONSTRAINT t_pkey DO UPDATE SET n = 0 WHERE t.n < 0 RETURNING id;
INSERT INTO t (id) VALUES (1) ON CONFLICT (n) DO NOTHING;
INSERT INTO t (id) VALUES (1), (1) ON CONFLICT (id) DO UPDATE SET n = 0;

-- UPDATE and DELETE.
UPDATE t SET (v, n) = (SELECT 'sub', max(id) FROM t) WHERE id = 2 RETURNING WITH (OLD AS was) was.v, v, n;
UPDATE t SET n = s.n, v = DEFAULT FROM (VALUES (2, 20)) s (id, n) WHERE s.id = t.id RETURNING *;
UPDATE t SET n = 1, n = 2;
DELETE FROM t USING generate_series(4, 9) g WHERE id = g AND g < 5 RETURNING id, g, new.id;

-- MERGE.
MERGE INTO t USING (VALUES (1, 100), (2, NULL), (6, 600)) s (id, n) ON t.id = s.id
    WHEN MATCHED AND s.n IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n
    WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, s.n)
    WHEN NOT MATCHED BY SOURCE AND t.id = 3 THEN UPDATE SET v = 'old' RETURNING merge_action(), t.id, old.n, new.n;
TABLE t ORDER BY id;
MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DO NOTHING;
MERGE INTO t USING (SELECT 1) s ON false WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id);

-- Parts of arrays, identities and virtual columns.
CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY, list int[], size int GENERATED ALWAYS AS
    (coalesce(cardinality(list), 0)) VIRTUAL);
INSERT INTO a (list[1], list[2]) VALUES (1, 2) RETURNING *;
UPDATE a SET list[1] = 5, list[3:4] = '{7,8}' RETURNING *;
INSERT INTO a (id) VALUES (9);
INSERT INTO a (id) OVERRIDING SYSTEM VALUE VALUES (9) RETURNING *;
SELECT g, size FROM generate_series(1, 2) g LEFT JOIN a ON id = g ORDER BY g;

-- Row locks and cursors.
SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE;
SELECT count(*) FROM t FOR SHARE;
SELECT 1 FROM t FOR UPDATE OF missing;
BEGIN;
DECLARE c CURSOR FOR SELECT id FROM t WHERE id = 5 FOR UPDATE;
FETCH c;
DELETE FROM t WHERE CURRENT OF c RETURNING id;
COMMIT;
