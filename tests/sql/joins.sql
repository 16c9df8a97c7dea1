CREATE TABLE l (k int, a text);
--> CREATE TABLE
CREATE TABLE r (k bigint, b text);
--> CREATE TABLE
INSERT INTO l VALUES (1, 'a1'), (2, 'a2'), (NULL, 'an');
--> INSERT 0 3
INSERT INTO r VALUES (2, 'b2'), (3, 'b3'), (NULL, 'bn');
--> INSERT 0 3
SELECT * FROM l JOIN r ON l.k = r.k;
--> [k|a|k|b]
--> 2|a2|2|b2
SELECT * FROM l LEFT JOIN r USING (k) ORDER BY a;
--> [k|a|b]
--> 1|a1|NULL
--> 2|a2|b2
--> NULL|an|NULL
SELECT * FROM l RIGHT JOIN r USING (k) ORDER BY b;
--> [k|a|b]
--> 2|a2|b2
--> 3|NULL|b3
--> NULL|NULL|bn
SELECT k, l.k, r.k FROM l NATURAL FULL JOIN r ORDER BY a, b;
--> [k|k|k]
--> 1|1|NULL
--> 2|2|2
--> NULL|NULL|NULL
--> 3|NULL|3
--> NULL|NULL|NULL
SELECT count(*) FROM l CROSS JOIN r;
--> [count]
--> 9
SELECT j.k, a FROM l JOIN r USING (k) AS j;
--> [k|a]
--> 2|a2
SELECT j.x, j.b FROM (l JOIN r USING (k)) AS j (x);
--> [x|b]
--> 2|b2
SELECT l.k FROM (l JOIN r USING (k)) AS j;
--> ERROR 42P01: invalid reference to FROM-clause entry for table "l"
--> DETAIL: There is an entry for table "l", but it cannot be referenced from this part of the query.
SELECT 1 FROM l JOIN r USING (a);
--> ERROR 42703: column "a" specified in USING clause does not exist in right table
SELECT 1 FROM l JOIN r USING (k, k);
--> ERROR 42701: column name "k" appears more than once in USING clause
SELECT 1 FROM l, r JOIN r r2 ON l.k = r2.k;
--> ERROR 42P01: invalid reference to FROM-clause entry for table "l"
--> DETAIL: There is an entry for table "l", but it cannot be referenced from this part of the query.

-- A constant on the far side of an outer join becomes NULL too.
SELECT a, one FROM l LEFT JOIN (SELECT k, 1 AS one FROM r) s USING (k) ORDER BY a;
--> [a|one]
--> a1|NULL
--> a2|1
--> an|NULL

-- LATERAL.
SELECT a, b FROM l, LATERAL (SELECT b FROM r WHERE r.k > l.k ORDER BY b LIMIT 1) s ORDER BY a;
--> [a|b]
--> a1|b2
--> a2|b3
SELECT a, n FROM l LEFT JOIN generate_series(1, l.k) n ON true ORDER BY a, n;
--> [a|n]
--> a1|1
--> a2|1
--> a2|2
--> an|NULL
SELECT a, x, y FROM l, LATERAL (VALUES (k + 1)) v (x) JOIN LATERAL (SELECT x + k AS y) w ON true ORDER BY a;
--> [a|x|y]
--> a1|2|3
--> a2|3|5
--> an|NULL|NULL
SELECT 1 FROM l RIGHT JOIN LATERAL (SELECT l.k) s ON true;
--> ERROR 42P10: invalid reference to FROM-clause entry for table "l"
--> DETAIL: The combining JOIN type must be INNER or LEFT for a LATERAL reference.

-- Functions in FROM.
SELECT * FROM unnest(ARRAY['x', 'y']) WITH ORDINALITY;
--> [unnest|ordinality]
--> x|1
--> y|2
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['x']) AS u (n, s);
--> [n|s]
--> 1|x
--> 2|NULL
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('a')) WITH ORDINALITY;
--> [generate_series|upper|ordinality]
--> 1|A|1
--> 2|NULL|2
SELECT f FROM abs(-3) f;
--> [f]
--> 3
SELECT * FROM abs(generate_series(1, 2));
--> ERROR 0A000: set-returning functions must appear at top level of FROM

-- TABLESAMPLE.
SELECT count(*) FROM l TABLESAMPLE BERNOULLI (100) REPEATABLE (1);
--> [count]
--> 3
SELECT count(*) FROM l TABLESAMPLE SYSTEM (0);
--> [count]
--> 0
SELECT 1 FROM l TABLESAMPLE missing (1);
--> ERROR 42704: tablesample method missing does not exist

SELECT count(*), count(a), count(b) FROM generate_series(1, 3000) a FULL JOIN generate_series(1, 2000) b ON false;
--> [count|count|count]
--> 5000|3000|2000
