-- Names of columns and tables.
CREATE TABLE t (a int, b text);
--> CREATE TABLE
CREATE TABLE u (a int, c text);
--> CREATE TABLE
INSERT INTO t VALUES (1, 'one'), (2, 'two');
--> INSERT 0 2
INSERT INTO u VALUES (2, 'deux'), (3, 'trois');
--> INSERT 0 2
SELECT t.a, public.t.b, postgres.public.t.a FROM t ORDER BY 1;
--> ERROR 0A000: cross-database references are not implemented: postgres.public.t.a
SELECT x, b FROM t AS r (x) ORDER BY x DESC;
--> [x|b]
--> 2|two
--> 1|one
SELECT a FROM t, u;
--> ERROR 42702: column reference "a" is ambiguous
SELECT t.a FROM t AS r;
--> ERROR 42P01: invalid reference to FROM-clause entry for table "t"
SELECT v.a FROM t;
--> ERROR 42P01: missing FROM-clause entry for table "v"
SELECT t.c FROM t;
--> ERROR 42703: column t.c does not exist
SELECT 1 FROM t, t;
--> ERROR 42712: table name "t" specified more than once
SELECT 1 FROM t AS r (x, y, z);
--> ERROR 42P10: table "r" has 2 columns available but 3 columns specified
SELECT 1 FROM t, (SELECT t.a) s;
--> ERROR 42P01: invalid reference to FROM-clause entry for table "t"
--> DETAIL: There is an entry for table "t", but it cannot be referenced from this part of the query.
SELECT *;
--> ERROR 42601: SELECT * with no tables specified is not valid

-- ORDER BY prefers a result's name, and GROUP BY a column of the input.
SELECT -a AS a FROM t ORDER BY a;
--> [a]
--> -2
--> -1
SELECT a / 3 AS a, count(*) FROM t GROUP BY a ORDER BY 1;
--> [a|count]
--> 0|1
--> 0|1
SELECT a AS x, b AS x FROM t ORDER BY x;
--> ERROR 42702: ORDER BY "x" is ambiguous
SELECT a FROM t ORDER BY 2;
--> ERROR 42P10: ORDER BY position 2 is not in select list

-- Whole rows and their fields.
SELECT t, (t).b, (t.*)::text FROM t ORDER BY a;
--> [t|b|t]
--> (1,one)|one|(1,one)
--> (2,two)|two|(2,two)
SELECT (r).* FROM (SELECT t AS r FROM t) s ORDER BY 1;
--> [a|b]
--> 1|one
--> 2|two
SELECT t.a, u, u IS NULL FROM t LEFT JOIN u ON t.a = u.a ORDER BY 1;
--> [a|u|?column?]
--> 1|NULL|t
--> 2|(2,deux)|f
SELECT (ROW(1, 2)).f2;
--> [f2]
--> 2
SELECT (t).missing FROM t;
--> ERROR 42703: column t.missing does not exist

-- System columns.
SELECT tableoid::regclass, ctid IS NOT NULL, xmin = xmin FROM t WHERE a = 1;
--> [tableoid|?column?|?column?]
--> t|t|t
SELECT ctid, '(0,0)'::tid, '(7,65535)'::tid FROM t WHERE ctid = '(0,1)';
--> [ctid|tid|tid]
--> (0,1)|(0,0)|(7,65535)
SELECT b FROM t WHERE ctid = (SELECT ctid FROM t WHERE a = 2);
--> [b]
--> two
UPDATE t SET ctid = '(0,1)';
--> ERROR 0A000: cannot assign to system column "ctid"

-- Collations.
SELECT x FROM (VALUES ('b'), ('B'), ('a')) v (x) ORDER BY x COLLATE "C";
--> [x]
--> B
--> a
--> b
SELECT 1 COLLATE "C";
--> ERROR 42804: collations are not supported by type integer
SELECT 'a' COLLATE missing;
--> ERROR 42704: collation "missing" for encoding "UTF8" does not exist
