-- Names of columns and tables.
CREATE TABLE t (a int, b text);
CREATE TABLE u (a int, c text);
INSERT INTO t VALUES (1, 'one'), (2, 'two');
INSERT INTO u VALUES (2, 'deux'), (3, 'trois');
SELECT t.a, public.t.b, postgres.public.t.a FROM t ORDER BY 1;
SELECT x, b FROM t AS r (x) ORDER BY x DESC;
SELECT a FROM t, u;
SELECT t.a FROM t AS r;
SELECT v.a FROM t;
SELECT t.c FROM t;
SELECT 1 FROM t, t;
SELECT 1 FROM t AS r (x, y, z);
SELECT 1 FROM t, (SELECT t.a) s;
SELECT *;

-- ORDER BY prefers a result's name, and GROUP BY a column of the input.
SELECT -a AS a FROM t ORDER BY a;
SELECT a / 3 AS a, count(*) FROM t GROUP BY a ORDER BY 1;
SELECT a AS x, b AS x FROM t ORDER BY x;
SELECT a FROM t ORDER BY 2;

-- Whole rows and their fields.
SELECT t, (t).b, (t.*)::text FROM t ORDER BY a;
SELECT (r).* FROM (SELECT t AS r FROM t) s ORDER BY 1;
SELECT t.a, u, u IS NULL FROM t LEFT JOIN u ON t.a = u.a ORDER BY 1;
SELECT (ROW(1, 2)).f2;
SELECT (t).missing FROM t;

-- System columns.
SELECT tableoid::regclass, ctid IS NOT NULL, xmin = xmin FROM t WHERE a = 1;
SELECT b FROM t WHERE ctid = (SELECT ctid FROM t WHERE a = 2);
UPDATE t SET ctid = '(0,1)';

-- Collations.
SELECT x FROM (VALUES ('b'), ('B'), ('a')) v (x) ORDER BY x COLLATE "C";
SELECT 1 COLLATE "C";
SELECT 'a' COLLATE missing;
